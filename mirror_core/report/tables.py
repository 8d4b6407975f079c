"""A study's results as tables."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from mirror_core import explore
from mirror_core.distances import METRIC_LABELS
from mirror_core.explore.decisions import summarize_decision
from mirror_core.explore.representatives import find_typical_rows
from mirror_core.explore.response_table import to_object_series
from mirror_core.recovery.results import METHODS, Validation
from mirror_core.report.results import ExportView, get_validations, prepare_view
from mirror_core.sentences.effects import summarise_effect
from mirror_core.sentences.naming import format_axis_title, get_display_name
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study

_MAX_EXPLAINED_AXES = 3


def result_tables(
    study: Study, include_text: bool = False, *, show_labels: Collection[str] = ()
) -> dict[str, pd.DataFrame]:
    """Tables by name. Those whose statistics are not computed yet are left out.

    Settings are numbered from 1, in the same way in every table. Only with `include_text` do the
    tables hold prompts, phrases and a typical response for each setting.
    """
    return build_tables(prepare_view(study, include_text, show_labels))


def build_tables(view: ExportView) -> dict[str, pd.DataFrame]:
    study = view.study
    tables = {
        "Settings": build_settings_table(view),
        "Eigenvalues": _build_eigenvalue_table(study),
        "Distances": _build_distance_table(study),
    }
    if compute_effects.is_cached(study):
        tables["Effects"] = build_effects_table(study)
        if sensitivity := study.effects.prompt_sensitivity:
            tables["Prompts"] = pd.DataFrame(
                list(sensitivity.items()), columns=["Prompt", "Sensitivity"]
            )
    tables |= summarize_decision(view.source, view.include_text).tables
    if validations := get_validations(study):
        tables["Validation"] = build_validation_table(study, validations)
        tables["Validation by setting"] = _build_held_out_table(study, validations)
    if study.responses.texts is not None:
        tables["Axis phrases"] = _build_phrase_table(study)
    tables["About"] = _build_about_table(view)
    return {name: apply_display_names(study, table) for name, table in tables.items()}


def apply_display_names(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Rename parameters and outcomes, in headings unless that would repeat one, and in cells."""
    if "Parameter" in table and "Parameter" not in study.design.parameters:
        table = table.assign(Parameter=[get_display_name(study, n) for n in table["Parameter"]])
    renamed = table.rename(columns=lambda name: format_axis_title(study, name))
    return renamed if renamed.columns.is_unique else table


def get_explained_axes(study: Study) -> range:
    return range(min(study.dimension, _MAX_EXPLAINED_AXES))


def _compute_measures(study: Study) -> pd.DataFrame:
    measures = [explore.measure(study, name) for name in explore.list_measures(study)]
    return pd.concat(measures, axis=1).dropna(axis=1, how="all")


def _build_about_table(view: ExportView) -> pd.DataFrame:
    study, embedder = view.study, view.study.embedder
    rows = {
        "Title": study.title,
        "Conclusion": study.presentation.conclusion,
        "Embedding model": embedder.model if embedder else "supplied vectors",
        "Model revision": embedder.revision if embedder else "",
        "Distance": METRIC_LABELS[study.distance_config.metric],
        "Mirror dimension": str(study.dimension),
        "Notes": " ".join(study.notes),
        "This export": " ".join(view.disclosure),
    }
    return pd.DataFrame([row for row in rows.items() if row[1]], columns=["Item", "Value"])


def build_settings_table(view: ExportView) -> pd.DataFrame:
    redacted, study = view.study, view.source
    sets, errors = redacted.responses, study.noise.errors
    columns: dict[str, Any] = {"Responses": sets.counts}
    for axis, values in enumerate(study.mirror.coordinates.T):
        columns[f"Axis {axis + 1}"] = values
        if errors is not None and axis < errors.shape[1]:
            columns[f"Axis {axis + 1} standard error"] = errors[:, axis]
    labels = explore.alike_groups(study).labels
    columns |= dict(_compute_measures(study).items())
    columns["Alike group"] = pd.Series(labels + 1, dtype="Int64").where(labels >= 0)
    columns["Off the surface"] = np.isin(range(len(sets)), explore.stray_settings(study).settings)
    if sets.texts is not None:
        columns["Typical response"] = to_object_series(sets.texts[find_typical_rows(redacted)])
    # A parameter may share a name with one of these columns, and must not be lost to it.
    parameters = sets.settings.rename(
        columns=lambda name: f"{name} (parameter)" if name in {"Setting", *columns} else name
    )
    numbers = pd.DataFrame({"Setting": np.arange(1, len(sets) + 1)})
    return pd.concat([numbers, parameters, pd.DataFrame(columns)], axis=1)


def build_effects_table(study: Study) -> pd.DataFrame:
    rows = [
        (name, effect.share, effect.p_value, effect.detected, summarise_effect(effect))
        for name, effect in study.effects.parameters.items()
    ]
    table = pd.DataFrame(rows, columns=["Parameter", "Share", "p-value", "Detected", "Action"])
    return table.astype({"p-value": float})


def build_validation_table(study: Study, validations: list[Validation]) -> pd.DataFrame:
    rows = [
        {
            "Method": METHODS[result.method],
            "Parameter": name,
            "Error (RMSE)": result.rmse.get(name, np.nan),
            "Share of range": result.relative_rmse.get(name, np.nan),
            "Interval coverage": (result.coverage or {}).get(name, np.nan),
            "Named correctly": result.accuracy.get(name, np.nan),
        }
        for result in validations
        for name in study.design.parameters
        if name in result.sets[0].estimate
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def _build_eigenvalue_table(study: Study) -> pd.DataFrame:
    values = study.scaling.eigenvalues
    table = pd.DataFrame({"Dimension": np.arange(1, len(values) + 1), "Eigenvalue": values})
    table["In the mirror"] = table["Dimension"] <= study.dimension
    if study.noise.is_measured:
        table["Above noise"] = list(map(study.noise.is_signal_axis, range(len(values))))
    return table


def _build_distance_table(study: Study) -> pd.DataFrame:
    numbers = np.arange(1, len(study.distances) + 1)
    table = pd.DataFrame(study.distances, columns=[f"To {number}" for number in numbers])
    table.insert(0, "Setting", numbers)
    return table


def _build_held_out_table(study: Study, validations: list[Validation]) -> pd.DataFrame:
    rows, numeric_names = [], study.design.numeric
    for result in validations:
        for row, recovery in zip(
            result.find_setting_rows(study.responses.settings), result.sets, strict=True
        ):
            start = METHODS[result.method], row + 1
            for name, estimate in recovery.estimate.items():
                values = recovery.group[name], estimate
                # Numbers and labels have their own columns, so that each column has one type.
                numeric = name in numeric_names
                cells = (*values, None, None) if numeric else (None, None, *values)
                rows.append(
                    (*start, name, *cells, *(recovery.interval or {}).get(name, (None, None)))
                )
    columns = [
        "Method",
        "Setting",
        "Parameter",
        "True",
        "Estimate",
        "True label",
        "Estimated label",
    ]
    table = pd.DataFrame(rows, columns=[*columns, "95% low", "95% high"])
    return table.dropna(axis=1, how="all")


def _build_phrase_table(study: Study) -> pd.DataFrame:
    rows = [
        (axis + 1, *row)
        for axis in get_explained_axes(study)
        for row in explore.explain_axis(study, axis).phrases.itertuples(index=False)
    ]
    return pd.DataFrame(
        rows, columns=["Axis", "Phrase", "End", "Share when low", "Share when high"]
    )
