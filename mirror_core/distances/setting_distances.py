"""Distances between a study's settings: corrected for sample size, then pooled over prompts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.distances.config import DistanceConfig
from mirror_core.distances.memory import DistanceMemory
from mirror_core.distances.prompt_pooling import PromptDistances, pool_prompts
from mirror_core.distances.size_correction import (
    compute_corrected_matrix,
    compute_corrected_row,
    compute_sample_keys,
    take_subsample,
)
from mirror_core.runtime.notes import Note
from mirror_core.runtime.progress import Progress, ignore_progress, scale_progress


@dataclass(frozen=True, eq=False)
class SettingDistances:
    prompts: tuple[PromptDistances, ...]
    setting_count: int

    @classmethod
    def from_responses(
        cls,
        sets: ResponseSets,
        config: DistanceConfig,
        progress: Progress = ignore_progress,
        known: DistanceMemory | None = None,
    ) -> Self:
        """Measure `sets`. `known`, from another study's `to_memory`, does not change the result."""
        prompts = []
        for index, cells in enumerate(sets.cells):
            samples = [sets.embedded[rows] for rows in cells.values()]
            prompt_progress = scale_progress(progress, "Distances", index, len(sets.cells))
            squared, size = compute_corrected_matrix(samples, config, prompt_progress, known)
            prompts.append(PromptDistances(np.array(list(cells)), squared, size))
        return cls(tuple(prompts), len(sets))

    def to_memory(self, sets: ResponseSets, config: DistanceConfig) -> DistanceMemory:
        """Key these distances by the content of the `sets` that `config` measured."""
        memory = DistanceMemory()
        for prompt, cells in zip(self.prompts, sets.cells, strict=True):
            samples = [sets.embedded[rows] for rows in cells.values()]
            memory.add_matrix(compute_sample_keys(samples, config), prompt.squared)
        return memory

    @cached_property
    def matrix(self) -> np.ndarray:
        """(m, m) distances. A pair with no common prompt gets its shortest-path distance."""
        distances = np.sqrt(self._pooled[0])
        is_missing = np.isnan(distances)
        if is_missing.any():
            from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

            paths = shortest_path(csgraph_from_dense(distances, null_value=None, nan_null=True))
            distances[is_missing] = paths[is_missing]
        return distances

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        return pool_prompts(self.prompts, self.setting_count)

    def compute_row(
        self, sets: ResponseSets, new_set: ResponseSets, config: DistanceConfig
    ) -> np.ndarray:
        """Return the (m,) distances from `new_set` to `sets`, at the study's sample size."""
        total, scale = np.zeros(self.setting_count), np.zeros(self.setting_count)
        for index in np.unique(new_set.prompt_index):
            prompt, sample = self.prompts[index], new_set.embedded[new_set.prompt_index == index]
            columns = [
                take_subsample(sets.embedded[rows], prompt.size)
                for rows in sets.cells[index].values()
            ]
            total[prompt.members] += compute_corrected_row(
                sample, columns, prompt.squared, prompt.size, config
            )
            scale[prompt.members] += self._pooled[1][index]
        shares_prompt = scale > 0
        distances = np.sqrt(total[shares_prompt] / scale[shares_prompt])
        row = (distances[:, None] + self.matrix[shares_prompt]).min(axis=0)
        row[shares_prompt] = distances
        return row

    def get_row_notes(self, new_set: ResponseSets) -> tuple[Note, ...]:
        sizes = np.bincount(new_set.prompt_index, minlength=len(self.prompts))
        if all(size in (0, prompt.size) for size, prompt in zip(sizes, self.prompts, strict=True)):
            return ()
        return (
            Note(
                "new_set_size_corrected",
                t"The set's size differs from the study's, so its distances were corrected for "
                t"size.",
            ),
        )

    def get_notes(self, sets: ResponseSets) -> list[Note]:
        notes = []
        if any(
            set(cell_sizes) != {prompt.size}
            for prompt, cell_sizes in zip(self.prompts, sets.cell_sizes, strict=True)
        ):
            sizes = [prompt.size for prompt in self.prompts]
            min_size, max_size = min(sizes), max(sizes)
            size_range = t"{min_size}" if min_size == max_size else t"{min_size} to {max_size}"
            notes.append(
                Note(
                    "unequal_set_sizes",
                    t"Sets differ in size, which would pass for a change of setting, so distances "
                    t"are taken at {size_range} responses"
                    t"{' per prompt' if len(self.prompts) > 1 else ''}: larger sets are "
                    t"subsampled, and much smaller ones are corrected for their size.",
                    min_size=min_size,
                    max_size=max_size,
                )
            )
        if any(len(prompt.members) < self.setting_count for prompt in self.prompts):
            notes.append(
                Note(
                    "incomplete_prompts",
                    t"Not every setting answered every prompt. Each pair is compared on the "
                    t"prompts that the two share, allowing for each prompt's scale.",
                )
            )
        if pair_count := int(np.isnan(self._pooled[0]).sum()) // 2:
            notes.append(
                Note(
                    "pairs_without_common_prompt",
                    t"{pair_count} pairs of settings share no prompt. Their distances are upper "
                    t"bounds, found through other settings.",
                )
            )
        return notes
