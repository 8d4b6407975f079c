"""What `mirror fit` prints about the study that it built."""

from typing import Any

import numpy as np
import pandas as pd

from mirror_core.cli.console import print_table, print_text
from mirror_core.dataset.settings import format_value
from mirror_core.explore.findings import list_findings
from mirror_core.sentences.decisions import describe_tracking_axes
from mirror_core.sentences.dimension import describe_dimension, describe_negative_eigenvalues
from mirror_core.study.outcomes import compute_empty_shares
from mirror_core.study.statistics import get_retained_share
from mirror_core.study.study import Study


def summarize_study(study: Study) -> dict[str, Any]:
    """Return the object that `mirror fit --json` prints."""
    sets, records = study.responses, _list_setting_records(study)
    return {
        "parameters": study.design.parameters,
        "outcomes": list(sets.outcomes),
        "settings": [
            record | {"coordinates": coordinates}
            for record, coordinates in zip(records, study.mirror.coordinates.tolist(), strict=False)
        ],
        "empty_settings": records[len(sets) :],
        "eigenvalues": study.scaling.eigenvalues.tolist(),
        "dimension": study.dimension,
        "elbow": study.elbow,
        "dimensions_above_noise": study.noise.dimensions,
        "retained_share": get_retained_share(study),
        "recovery_dimension": study.recovery_dimension,
        "distance": study.distance_config.metric,
        "model": study.embedder.model if study.embedder else None,
        "notes": study.notes,
    }


def _list_setting_records(study: Study) -> list[dict[str, Any]]:
    """Describe each of `all_settings`. A mean or an interval that is undefined is None."""
    sets = study.responses
    counts = np.bincount(sets.set_index, minlength=len(sets.all_settings)).tolist()
    records: list[dict[str, Any]] = [
        {
            "parameters": sets.get_setting(index),
            "n": counts[index],
            "empty_share": share,
            "outcomes": {},
        }
        for index, share in enumerate(compute_empty_shares(study).tolist())
    ]
    for name, outcome in study.outcomes.items():
        for record, mean, interval in zip(records, outcome.means, outcome.intervals, strict=True):
            record["outcomes"][name] = {
                "mean": float(mean) if np.isfinite(mean) else None,
                "interval": interval.tolist() if np.isfinite(interval).all() else None,
            }
    return records


def print_summary(study: Study) -> None:
    sets = study.responses
    columns = [pd.Series(sets.counts, name="n"), sets.all_settings.map(format_value)]
    if len(sets.empty):
        columns.append(pd.Series(compute_empty_shares(study), name="empty").map("{:.0%}".format))
    columns += [pd.Series(study.outcomes[name].means, name=name) for name in sets.outcomes]
    columns.append(pd.DataFrame(study.mirror.coordinates).rename(columns=lambda a: f"axis {a + 1}"))
    print_table(pd.concat(columns, axis=1))
    lines = [
        *(f"{finding.sentence} {finding.detail}".strip() for finding in list_findings(study)),
        describe_dimension(study),
        describe_negative_eigenvalues(study),
        *describe_tracking_axes(study),
    ]
    print_text("\n".join(["", *filter(None, lines)]))
