"""The examples on Home, as pictures of their mirrors. data/draw_gallery.py draws the pictures."""

import base64
from functools import cache
from importlib.resources import files

import streamlit as st

from mirror_core import examples
from mirror_core.ui.components import text
from mirror_core.ui.state import session

_DEFAULT_SAMPLE_SIZE = 100


def list_examples() -> dict[str, examples.Example | examples.Simulation]:
    """Return the examples by study ID."""
    simulations = examples.SIMULATIONS.items()
    return {**examples.EXAMPLES, **{f"{name}-{_DEFAULT_SAMPLE_SIZE}": s for name, s in simulations}}


def get_example_description() -> str | None:
    """Return what the open study sampled, if it is an unfiltered example."""
    example = examples.EXAMPLES.get(session.get_source_id() or "")
    return example.description if example and not session.get_conditions() else None


def show_gallery() -> None:
    with st.container(key="gallery"):
        for study_id, example in list_examples().items():
            with st.container(gap=None):
                st.html(
                    f'<figure class="mirror-card"><img alt="" src="{_encode_picture(study_id)}">'
                    f"<figcaption><b>{text.escape_html(example.title)}</b>"
                    f"<span>{text.escape_html(example.description)}</span></figcaption></figure>"
                )
                # The stylesheet lays this button over the whole card.
                st.button(
                    f"Open {example.title}",
                    key=f"open-{study_id}",
                    on_click=session.open_study,
                    args=[study_id],
                )


@cache
def _encode_picture(study_id: str) -> str:
    picture = files("mirror_core.ui") / "assets" / "gallery" / f"{study_id}.webp"
    return f"data:image/webp;base64,{base64.b64encode(picture.read_bytes()).decode()}"
