"""The expected duration of building a study, with every stage that `Study.complete` runs."""

from mirror_core import embedding
from mirror_core.dataset.responses import ResponseSets
from mirror_core.distances import estimate_distance_seconds
from mirror_core.distances.size_correction import list_measured_sizes
from mirror_core.embedding.presets import find_preset
from mirror_core.inference.blocks import MAX_TESTED_SETTINGS

_MAX_BLOCK_PAIR_COUNT = 3e8
_DEFAULT_DIMENSION = 768
"""The embedding dimension that is assumed for a model that is not a preset."""


def estimate_fit_seconds(
    sets: ResponseSets,
    model: str | embedding.EmbedderIdentity | None = None,
    distance: str = "w1",
    prefix: str | None = None,
) -> float:
    """Estimate the wall time of `fit` and `complete` on this CPU, if no distance is cached."""
    seconds = 0.0
    if sets.vectors is None and sets.texts is not None:
        texts = sets.texts.tolist()
        identity = embedding.resolve_model(
            model or embedding.select_default_model(texts)[0], prefix
        )
        seconds += embedding.estimate_embedding_seconds(texts, identity)
        preset = find_preset(identity.model)
        dimension = preset.dimension if preset else _DEFAULT_DIMENSION
    else:
        dimension = sets.embedded.shape[1]
    prompt_sizes = list(map(list_measured_sizes, sets.cell_sizes))
    distance_seconds = sum(
        estimate_distance_seconds(sizes, dimension, distance) for sizes in prompt_sizes
    )
    # The noise floor's blocks cost as much as the sets, up to limits on settings and on pairs.
    pair_count = sum(sum(sizes) ** 2 for sizes in prompt_sizes) / 2
    block_share = min(1, (MAX_TESTED_SETTINGS / len(sets)) ** 2, _MAX_BLOCK_PAIR_COUNT / pair_count)
    return seconds + (1 + block_share) * distance_seconds + _estimate_statistics_seconds(sets)


def _estimate_statistics_seconds(sets: ResponseSets) -> float:
    """Estimate the tests, the recovery errors and the calibration, which mostly use one core.

    The coefficients approximate their CPU times on sweeps of 5,000 to 81,000 responses.
    """
    character_count = 0 if sets.texts is None else sum(map(len, sets.texts))
    calibration_seconds = 1.7e-4 * len(sets.set_index) + 6e-7 * character_count
    # The permutation tests work on one matrix per prompt, with two blocks per tested setting.
    block_count = 2 * min(len(sets), MAX_TESTED_SETTINGS)
    return 2 + calibration_seconds + len(sets.prompts) * (5e-3 + 1e-5 * block_count**2)
