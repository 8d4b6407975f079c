"""The interactive mirror: linked 3D panels, hover, playback and the responses drawer.

The browser draws every change of view itself and then reports its state, which is kept in the URL.
"""

import zlib
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import streamlit as st

from mirror_core.explore.previews import select_preview_prompt
from mirror_core.plots.camera import is_rough
from mirror_core.plots.export import EXPORT_SETTINGS
from mirror_core.plots.marks import PIN_STYLES, Overlay
from mirror_core.plots.mesh_parts import has_all_slices
from mirror_core.plots.mirror_space import is_one_dimensional
from mirror_core.plots.parameter_surface import SURFACE_NAMES
from mirror_core.sentences.naming import describe_embedder
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui.components import viewer_scene
from mirror_core.ui.components.viewer_scene import SceneOptions, encode_scene, precompute_scene
from mirror_core.ui.state import query_parameters, session

type State = dict[str, Any]

_ASSETS = files("mirror_core.ui") / "assets"
_HTML = (_ASSETS / "viewer" / "viewer.html").read_text("utf-8")
_MODULES = (
    *("projection", "surfaces", "marks", "frames", "specs", "picture"),
    *("panel", "playback", "drawer", "viewer"),
)
_SCRIPT = "\n".join(
    path.read_text("utf-8")
    for path in [_ASSETS / "download.js", *(_ASSETS / "viewer" / f"{m}.js" for m in _MODULES)]
)


def render_mirror(
    study: Study,
    key: str,
    *,
    colours: Sequence[str] | None = None,
    overlay: Overlay | None = None,
    height: int | str = 460,
    controls: bool = False,
    autoplay: str | None = None,
    show: str | None = None,
    on_click: Callable[[int], None] | None = session.select_setting,
    preview_axes: int = 0,
) -> None:
    """Draw the mirror, with one panel for each parameter in `colours` (by default, all).

    `height` is in pixels, or a CSS length. `autoplay` names a parameter to sweep in a loop. `show`
    is "space" or "surface" (over the parameters); by default it suits the study. With
    `preview_axes`, the height follows the dimension under the pointer in a scree plot. With
    `controls`, the view comes from the URL, and `complete_scene` must end the page.
    """
    name = f"viewer-{zlib.crc32(key.encode(errors='replace'))}"
    overlay = overlay or (session.build_overlay() if on_click else Overlay())
    state = _read_state(study) if controls else _get_default_state(study)
    if not controls:
        state |= {"colours": colours, "setting": next(iter(overlay.selected), None)}
        state |= {"show": show or state["show"], "uncertainty": overlay.uncertainty}
    options = _get_scene_options(study, state)
    if preview_axes:
        state["height"] = f"axis:{min(study.dimension, preview_axes)}"
        options = _get_preview_options(study, state["surface"], preview_axes)
    elif controls:
        options = viewer_scene.add_cached_data(study, options)
    else:
        options = options._replace(has_effects=compute_effects.is_cached(study))

    def handle_view_change() -> None:
        view = st.session_state[name].get("view") or {}
        if controls:
            _write_state(study, view)
        if on_click and isinstance(index := view.get("setting"), int):
            on_click(index)

    has_details = controls and state["setting"] is not None and study.responses.texts is not None
    data = {
        "key": key,
        "scene": encode_scene(study, options),
        "state": state,
        "revision": ((st.session_state.get(name) or {}).get("view") or {}).get("revision", 0),
        "details": viewer_scene.list_responses(study, state["setting"], state["prompt"])
        if has_details
        else None,
        "pins": [
            {
                "label": pin.label,
                "colour": PIN_STYLES[pin.kind][0],
                "values": viewer_scene.locate_pin(
                    study, pin.setting, pin.coordinates, options.axis_count
                ),
            }
            for pin in overlay.pins
        ],
        "flagged": [int(index) for index in overlay.flagged],
        "height": f"{height}px" if isinstance(height, int) else height,
        "controls": controls,
        "clickable": on_click is not None,
        "autoplay": autoplay,
        "followsPointer": bool(preview_axes),
        "cameraId": f"{session.get_camera_id()} viewer",
        "credit": describe_embedder(study),
        "exportSettings": EXPORT_SETTINGS,
    }
    component = st.components.v2.component("viewer", html=_HTML, js=_SCRIPT, isolate_styles=False)
    component(key=name, data=data, on_view_change=handle_view_change)


def complete_scene(study: Study) -> None:
    """Compute what the first picture did not wait for, and rerun the page to send it."""
    if precompute_scene(study):
        st.rerun()


def precompute_preview(study: Study, axis_count: int) -> None:
    """Cache the scene for `preview_axes=axis_count`. This needs no session."""
    encode_scene(study, _get_preview_options(study, _select_surface(study), axis_count))


def _get_preview_options(study: Study, surface: str, axis_count: int) -> SceneOptions:
    return SceneOptions(max(3, axis_count), surface, select_preview_prompt(study), is_preview=True)


def _select_surface(study: Study, is_chosen: bool = False) -> str:
    """A rough surface is smoothed until the user has chosen a kind."""
    return "spline" if not is_chosen and is_rough(study) else study.choices.surface


def _get_scene_options(study: Study, state: State) -> SceneOptions:
    return SceneOptions(
        axis_count=viewer_scene.count_axes(study),
        surface=state["surface"],
        prompt=state["prompt"],
        anchor=None if has_all_slices(study.mirror.design) else state["setting"],
        word=state["word"] if state["colour"] == "word" else "",
    )


def _get_default_state(study: Study) -> State:
    return {
        "show": "surface" if is_one_dimensional(study) else "space",
        "flat": False,
        "colour": None,
        "word": "",
        "height": "axis:1",
        "space": 0,
        "pair": 0,
        "both": False,
        "uncertainty": False,
        "responses": "typical",
        "prompt": select_preview_prompt(study),
        "surface": _select_surface(study, query_parameters.get_value("surface") is not None),
        "setting": None,
    }


def _get_url_key(name: str) -> str:
    """Prefix the keys whose names other pages use with another meaning."""
    return f"mirror {name}" if name in ("prompt", "responses") else name


def _read_state(study: Study) -> State:
    """Read the view from the URL, with the default in place of any invalid value."""
    state = _get_default_state(study)
    choices = {
        "show": ("space", "surface"),
        "responses": ("typical", "unusual"),
        "prompt": range(len(study.responses.prompts)),
        "surface": (),
    }
    for name, default in state.items():
        value = query_parameters.get_value(_get_url_key(name))
        if name == "word" and value is not None:
            value = str(value)
        is_valid_type = type(value) is (str if default is None else type(default))
        if is_valid_type and value in choices.get(name, [value]):
            state[name] = value
    return state | {"setting": session.get_selected_index()}


def _write_state(study: Study, view: State) -> None:
    defaults = _get_default_state(study)
    for name, default in defaults.items():
        if name not in ("surface", "setting"):
            value = view.get(name, default)
            query_parameters.set_value(_get_url_key(name), None if value == default else value)
    if view.get("surface") in set(SURFACE_NAMES) - {defaults["surface"]}:
        session.update_choices(surface=view["surface"])
