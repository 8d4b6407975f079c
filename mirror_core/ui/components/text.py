"""Text on the page. Nothing passed to these functions is interpreted as Markdown or HTML.

A `Note` or a `MirrorError` is worded with the names of the app's controls.
"""

import html
import re
from collections.abc import Iterable, Mapping

import streamlit as st

from mirror_core.runtime.notes import Option, render_message
from mirror_core.runtime.text import replace_surrogates

type Message = str | Exception

# Any other control is labelled with its keyword, capitalised.
_CONTROL_LABELS = {
    "params": "Parameter",
    "outcomes": "Outcome",
    "model": "Embedding model",
    "log": "On a log scale",
    "surface_params": "Draw a surface over",
    "by": "Split by",
    "split": "Split text files",
    "where": "Filter",
}


def show_lead(message: Message) -> None:
    """Show the sentence that opens a page."""
    _show_element("lead", message)


def show_heading(message: Message) -> None:
    _show_element("heading", message, "h3")


def show_paragraph(message: Message) -> None:
    _show_element("plain", message)


def show_caption(message: Message) -> None:
    _show_element("caption", message)


def show_note(message: Message) -> None:
    _show_element("box note", message)


def show_warning(message: Message) -> None:
    _show_element("box warning", message)


def show_error(message: Message) -> None:
    _show_element("box error", message)


def show_bullets(messages: Iterable[Message]) -> None:
    if items := "".join(f"<li>{escape_html(message)}</li>" for message in messages):
        st.html(f'<ul class="mirror-bullets">{items}</ul>')
    else:
        # Streamlit identifies elements by index, so the charts below would otherwise be remounted.
        st.empty()


def show_definitions(definitions: Mapping[str, Message]) -> None:
    rows = (
        f"<dt>{escape_html(term)}</dt><dd>{escape_html(value)}</dd>"
        for term, value in definitions.items()
    )
    st.html(f'<dl class="mirror-definitions">{"".join(rows)}</dl>')


def format_control(option: Option) -> str:
    """Name `option` as a control of the app."""
    label = _CONTROL_LABELS.get(option.name, option.name.replace("_", " ").capitalize())
    return f"“{label}”" if option.value is None else f"“{label}: {option.value or 'None'}”"


def format_message(message: Message) -> str:
    """Return the app's wording of `message`, with lone surrogates replaced."""
    return replace_surrogates(render_message(message, format_control))


def format_label(value: object) -> str:
    """Return `value` as a code span, for labels and options that Streamlit renders as Markdown."""
    line = " ".join(format_message(value if isinstance(value, str) else str(value)).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line or '(blank)'} {fence}"


def escape_html(message: Message) -> str:
    # Streamlit dedents lines, and HTML has no NUL character.
    return html.escape(format_message(message)).replace("\n", "&#10;").replace("\0", "␀")


def _show_element(styles: str, message: Message, tag: str = "p") -> None:
    classes = " ".join(f"mirror-{style}" for style in styles.split())
    st.html(f'<{tag} class="{classes}">{escape_html(message)}</{tag}>')
