"""How well each estimator recovers the study's own settings when they are hidden."""

import streamlit as st

from mirror_core import plots
from mirror_core.recovery.results import METHODS, Validation
from mirror_core.report.results import can_leave_one_out, describe_validation
from mirror_core.report.tables import build_validation_table
from mirror_core.sentences.recovery import describe_coverage, describe_generalization
from mirror_core.study.recovery import can_calibrate, validate_calibration
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, text
from mirror_core.ui.state import jobs, session, statistics

_COLUMN_COUNT = 3


def render_view(study: Study) -> None:
    lead, validations = st.container(), []
    if can_calibrate(study) and statistics.ensure_results(
        study, validate_calibration, is_deferred=True
    ):
        validations.append(study.validate())
        _render_figures(study, validations[-1])
    if can_leave_one_out(study):
        key = session.get_study_id(), "leave one out", study.choices
        if result := jobs.run_job(
            key, METHODS["mirror"], lambda progress: study.validate("mirror", progress)
        ):
            validations.append(result)
            _render_figures(study, result)
    with lead:
        if validations:
            text.show_lead(describe_validation(study, validations[0]))
        else:
            text.show_lead(
                "Accuracy is measured by hiding each setting and recovering it from the rest."
            )
    if validations:
        table = build_validation_table(study, validations)
        shares = st.column_config.NumberColumn(format="percent")
        formats = dict.fromkeys(table.columns[2:], shares)
        formats["Error (RMSE)"] = st.column_config.NumberColumn(format="%.3g")
        st.dataframe(table, hide_index=True, column_config=formats, placeholder="")


def _render_figures(study: Study, result: Validation) -> None:
    figures = [
        plots.validation(study, result, name, session.build_overlay())
        for name in result.sets[0].estimate
    ]
    figures += filter(None, [plots.interval_widths(study, result)])
    for index, figure in enumerate(figures):
        if index % _COLUMN_COUNT == 0:
            columns = st.columns(2 if len(figures) < _COLUMN_COUNT else _COLUMN_COUNT, gap="medium")
        with columns[index % _COLUMN_COUNT]:
            charts.render_chart(
                figure,
                f"{result.method} {index}",
                height=f"min({charts.get_viewport_height(460)}, 440px)",
            )
    text.show_bullets(
        filter(
            None,
            [
                describe_coverage(result, study),
                *describe_generalization(result, study),
                *result.notes,
            ],
        )
    )
