"""Procrustes comparison of a mirror with one under another distance or embedding model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from mirror_core.embedding import EmbedderIdentity
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study.fitting import fit
from mirror_core.study.study import Study

_VERDICTS_BY_MIN_SHARE = (
    (0.95, "agree closely"),
    (0.8, "agree in outline"),
    (0.5, "agree only in part"),
    (0.0, "disagree"),
)


@dataclass(frozen=True, eq=False)
class Agreement:
    shape: float | None
    """The share of the first mirror's variance that the second reproduces after rotation and
    scaling. None with fewer than three settings, or when either mirror is a single point."""
    correlation: float | None
    """Pearson's correlation of the two studies' distances, over all pairs of settings."""
    aligned: NDArray[np.float64]
    """(m, at least 3) the second mirror, rotated and scaled onto the first."""
    sentence: str


def refit(
    study: Study,
    *,
    distance: str | None = None,
    model: str | EmbedderIdentity | None = None,
    progress: Progress = ignore_progress,
) -> Study:
    """Fit the same responses with the same choices. They are embedded again only for `model`."""
    sets = study.responses
    if model is not None:
        if sets.texts is None:
            raise MirrorError(
                "no_text",
                t"This study has vectors but no text, so no other model can embed it. "
                t"Fit it again with a text column.",
            )
        sets = replace(sets, vectors=None, columns=replace(sets.columns, vectors=None))
    refitted = fit(
        sets,
        model=model or study.embedder,
        distance=distance or study.distance_config.metric,
        name=study.name,
        scheduler=study.distance_config.scheduler,
        cache=study.distance_config.cache,
        progress=progress,
    )
    return replace(
        refitted, choices=study.choices, presentation=study.presentation, decision=study.decision
    )


def agreement(first: Study, second: Study, dimension: int | None = None) -> Agreement:
    """Compare two mirrors of the same settings, by default in the dimension of `first`.

    Orthogonal Procrustes analysis with isotropic scaling; see
    `scipy.linalg.orthogonal_procrustes`.
    """
    if not first.responses.settings.equals(second.responses.settings):
        raise MirrorError(
            "different_settings",
            t"These studies have different settings. Compare a study with its refit.",
        )
    dimension = dimension or first.dimension
    # Axes with similar eigenvalues can swap, so the second mirror may use one more.
    axes = np.arange(max(3, dimension + 1))
    target, source = (study.scaling.get_coordinates(len(axes)) for study in (first, second))
    is_compared = axes < dimension
    rotation, _ = orthogonal_procrustes(source * (axes <= dimension), target * is_compared)
    rotated = source @ rotation
    actual, expected = rotated[:, is_compared], target[:, is_compared]
    scale = (actual * expected).sum() / (np.square(actual).sum() or 1)
    residuals = np.linalg.norm(scale * actual - expected, axis=1)
    if len(target) < 3 or not (target.any() and source.any()):
        sentence = "Comparing mirrors needs at least three settings whose responses vary."
        return Agreement(None, None, scale * rotated, sentence)

    share = max(0.0, float(1 - residuals @ residuals / np.square(expected).sum()))
    pairs = np.triu_indices(len(target), 1)
    distances = np.array([first.distances[pairs], second.distances[pairs]])
    correlation = float(np.corrcoef(distances)[0, 1]) if np.ptp(distances, axis=1).all() else None
    verdict = next(text for minimum, text in _VERDICTS_BY_MIN_SHARE if round(share, 2) >= minimum)
    sentence = (
        f"The two mirrors {verdict}: rotated and scaled, the second reproduces {share:.0%} of the "
        "first one's shape."
    )
    return Agreement(share, correlation, scale * rotated, sentence)
