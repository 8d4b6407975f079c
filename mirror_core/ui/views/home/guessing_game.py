"""Hide and recover: the audience guesses a held-out setting from its responses."""

import random

import numpy as np
import pandas as pd
import streamlit as st

from mirror_core import explore, plots
from mirror_core.dataset.settings import Setting
from mirror_core.explore.guesses import judge_guess
from mirror_core.plots import exploring
from mirror_core.plots.recovery import build_answer_pins
from mirror_core.sentences.naming import format_setting_name
from mirror_core.sentences.recovery import describe_recovery
from mirror_core.study.recovery import can_calibrate
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, response_cards, sliders, text
from mirror_core.ui.state import jobs, session
from mirror_core.ui.views.recover import sources

_GUESS_KEY, _STATE_KEY = "guess", "guessing game"
_CHART_HEIGHT = "max(280px, 100vh - 230px)"
_RESPONSE_COUNT = 3


def is_playable(study: Study) -> bool:
    return len(study.responses) > 2 and (can_calibrate(study) or bool(study.mirror.surfaces))


def reset_game(study: Study) -> None:
    st.session_state.pop(_STATE_KEY, None)
    sliders.clear_setting_controls(study.design, _GUESS_KEY)


def render_game(study: Study) -> None:
    # The hidden setting stays out of the URL, which would reveal it.
    state = st.session_state.get(_STATE_KEY)
    if not state or state["study"] != session.get_study_id():
        state = {
            "study": session.get_study_id(),
            "index": _select_setting(study),
            "revealed": False,
        }
        st.session_state[_STATE_KEY] = state
    job = sources.build_hold_out_job(study, state["index"])
    jobs.schedule_view_job(*job)
    headline = st.container()
    response_column, chart_column = st.columns(2, gap="large")
    with response_column:
        table = explore.typical_responses(study, state["index"], _RESPONSE_COUNT)
        response_cards.render_responses(table)
        guess = sliders.render_setting_controls(study, _GUESS_KEY, disabled=state["revealed"])
        if state["revealed"]:
            st.button("Hide another", on_click=reset_game, args=[study])
        else:
            st.button("Reveal", type="primary", on_click=state.update, args=[{"revealed": True}])
    with headline:
        answer = jobs.run_job(*job) if state["revealed"] else None
        if answer:
            text.show_lead(f"It was {format_setting_name(study, state['index'])}.")
            verdicts = [
                judge_guess(study, answer, guess),
                *describe_recovery(answer.best, study)[-1:],
            ]
            text.show_paragraph(" ".join(verdicts))
        else:
            text.show_lead("One setting is hidden. Can you tell which from its responses?")
    with chart_column:
        _render_guess_chart(study, guess, answer)


def _render_guess_chart(study: Study, guess: Setting, answer: explore.Answer | None) -> None:
    pin = plots.Pin("Your guess", guess, kind="guess")
    if answer:
        pins = [pin, *(each for each in build_answer_pins(study, answer) if each.kind != "guess")]
        figure = plots.region(study, answer.best, overlay=plots.Overlay(pins=tuple(pins)))
        charts.render_chart(figure, "guess", height=_CHART_HEIGHT, on_click=None)
        return

    def set_guess(index: int) -> None:
        sliders.set_setting_controls(_GUESS_KEY, study.responses.get_setting(index))

    figure = exploring.plot_setting_map(study, plots.Overlay(pins=(pin,)))
    charts.render_chart(figure, "guess", height=_CHART_HEIGHT, on_click=set_guess)


def _select_setting(study: Study) -> int:
    """Prefer a setting that the others can reach: not a corner, nor a category's only one."""
    design = study.design
    is_inner = ((design.unit > 0) & (design.unit < 1)).any(axis=1)
    is_repeated = pd.DataFrame(design.codes).apply(lambda codes: codes.duplicated(keep=False))
    scores = 4 * design.is_complete + 2 * is_repeated.to_numpy(bool).all(axis=1) + is_inner
    return random.choice(np.flatnonzero(scores == scores.max()).tolist())
