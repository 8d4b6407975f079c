"""Checks on response sets before they are embedded, and their distances afterwards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.distances.config import DistanceConfig
from mirror_core.distances.memory import DistanceMemory
from mirror_core.distances.metrics import check_sizes
from mirror_core.distances.prompt_pooling import require_shared_prompts
from mirror_core.distances.setting_distances import SettingDistances
from mirror_core.distances.size_correction import list_measured_sizes
from mirror_core.embedding.presets import DEFAULT_PRESET
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import Memo, memoize
from mirror_core.runtime.notes import Option
from mirror_core.runtime.progress import Progress
from mirror_core.study.data import StudyData


def require_fittable(sets: ResponseSets, distance: str) -> None:
    """Reject `sets` that cannot give a mirror under `distance`, before anything is embedded."""
    if len(sets) < 2:
        raise MirrorError(
            "too_few_settings",
            t"All {len(sets.set_index):,} responses come from one setting, which is too few "
            t"settings for a mirror. Add responses from at least one more setting, or name the "
            t"columns that vary with {Option('params')}.",
        )
    require_shared_prompts(sets)
    dimension = DEFAULT_PRESET.dimension if sets.vectors is None else sets.vectors.shape[1]
    for sizes in sets.cell_sizes:
        check_sizes(list_measured_sizes(sizes), dimension, distance)


def measure_sets(
    sets: ResponseSets, config: DistanceConfig, studies: Sequence[StudyData], progress: Progress
) -> tuple[DistanceConfig, SettingDistances]:
    """Measure the embedded `sets`, reusing each distance that one of `studies` holds.

    The returned configuration also reaches their distances between blocks, for the noise floor.
    """
    if not studies:
        return config, SettingDistances.from_responses(sets, config, progress)
    block_memory = merge_memories([study.distance_config.memory for study in studies])
    config = replace(config, memory=DistanceMemory(block_memory))
    known = merge_memories([index_setting_distances(study) for study in studies])
    return config, SettingDistances.from_responses(sets, config, progress, known)


@memoize()
def index_setting_distances(study: StudyData) -> DistanceMemory:
    return study.setting_distances.to_memory(study.responses, study.distance_config)


def merge_memories(memories: Sequence[DistanceMemory]) -> DistanceMemory:
    if len(memories) == 1:
        return memories[0]
    arrays = [memory.to_arrays() for memory in memories]
    return DistanceMemory.from_arrays(
        {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    )


def replace_responses[S: StudyData](study: S, sets: ResponseSets, progress: Progress) -> S:
    """Return `study` for the embedded `sets`, with an empty cache and the choices that apply."""
    require_fittable(sets, study.distance_config.metric)
    config = study.distance_config.derive_config(sets.embedded)
    config, setting_distances = measure_sets(sets, config, [study], progress)
    return replace(
        study,
        responses=sets,
        distance_config=config,
        setting_distances=setting_distances,
        choices=study.choices.restrict_to(Design.from_settings(sets.settings)),
        cache=Memo(),
        flipped_axes=(),
    )
