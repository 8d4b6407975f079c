"""Figures on the page. Unlike st.plotly_chart, these keep their camera and report clicks in 3D."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.components.v1 import declare_component

from mirror_core.plots import style
from mirror_core.plots.export import EXPORT_SETTINGS
from mirror_core.sentences.naming import describe_embedder
from mirror_core.ui.state import query_parameters, session

_ASSETS = files("mirror_core.ui") / "assets"
_HTML = (_ASSETS / "chart.html").read_text("utf-8")
_SCRIPT = "\n".join(
    (_ASSETS / f"{name}.js").read_text("utf-8")
    for name in ("picking", "canvas", "warmup", "download", "navigation", "chart")
)


def render_chart(
    figure: go.Figure | Callable[[bool], go.Figure],
    key: str,
    *,
    height: int | str = 360,
    on_click: Callable[[int], None] | None = session.select_setting,
    camera: str | None = None,
) -> None:
    """Draw a figure with its heading, its caption and a download button.

    For a figure that may be 3D, pass a function of `flat`. `height` is in pixels, or a CSS length.
    `on_click` gets the clicked setting or dimension. Charts of one `camera` rotate together.
    """
    if isinstance(figure, go.Figure):
        plotted, mode = figure, None
    else:
        plotted = figure(is_flat())
        mode = "3D" if style.is_3d(plotted) else "2D" if style.is_flattened(plotted) else None
    name = f"chart-{zlib.crc32(key.encode(errors='replace'))}"

    def handle_click() -> None:
        if on_click and isinstance(index := st.session_state[name].get("click"), int):
            on_click(index)

    def handle_view_change() -> None:
        requested_view = st.session_state[name].get("flat")
        if requested_view == "always":
            st.session_state["no WebGL"] = True
        else:
            query_parameters.set_value("flat", True if requested_view == "2D" else None)

    entry = st.session_state.get("entry") if session.get_study_id() else None
    data = {
        "key": key,
        "figure": plotted.to_json(),
        "height": f"{height}px" if isinstance(height, int) else height,
        "view": mode,
        "camera": camera or f"{session.get_camera_id()} {key}",
        "clickable": on_click is not None,
        "credit": style.escape_text(describe_embedder(entry.study), 60) if entry else "",
        "exportSettings": EXPORT_SETTINGS,
        "textColour": style.TEXT_COLOUR,
        "backgroundColour": style.BACKGROUND_COLOUR,
    }
    _mount_component(name, data, on_click_change=handle_click, on_flat_change=handle_view_change)


def is_flat() -> bool:
    """Whether 3D figures are replaced by their 2D alternatives."""
    return bool(query_parameters.get_value("flat") or st.session_state.get("no WebGL"))


def get_viewport_height(reserved: int = 260) -> str:
    """Return a CSS height: the viewport's, less `reserved` pixels."""
    return f"clamp(340px, 100vh - {reserved}px, 820px)"


def preload_plotly() -> None:
    """Have the browser fetch plotly.js before the first figure needs it."""
    _mount_component("chart-preload", {"fontFamily": style.FONT_FAMILY})


def _mount_component(name: str, data: dict[str, Any], **callbacks: Any) -> None:
    # Declaring a component is how Streamlit serves a directory: here, the installed plotly.js.
    library = declare_component("plotly", path=str(files("plotly") / "package_data"))
    component = st.components.v2.component("chart", html=_HTML, js=_SCRIPT, isolate_styles=False)
    library_url = f"component/{library.name}/plotly.min.js"
    component(key=name, data=data | {"library": library_url}, **callbacks)
