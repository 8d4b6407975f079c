"""The one decision on which settings differ, shared by `compare` and `alike_groups`.

Settings are clustered by approximate scores. Descending from the root, a cluster is a group if its
most different pairs pass the permutation test, with Bonferroni's correction for all of its pairs.
"""

from math import comb

import numpy as np
from scipy import special
from scipy.cluster.hierarchy import ClusterNode

from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import FloatArray
from mirror_core.inference.grouping import build_linkage_tree, score_setting_pairs
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.inference.two_sample import PERMUTATION_COUNT, run_two_sample_test
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study.statistics import get_independent_responses
from mirror_core.study.study import Study

_MAX_TESTED_RESPONSES, _MIN_TESTED_PER_PROMPT = 400, 20
_VERIFIED_PAIR_COUNT = 3
# A cluster of large sets with a score above this is split without a permutation test.
_DECISIVE_SCORE, _MIN_RESPONSES_FOR_SCORE = 7, 10


@memoize()
def compute_pair_p_value(study: Study, a: int, b: int, prompt: int | None) -> float | None:
    """Test settings a < b on their shared prompts, or on one. None if the samples are too small."""
    sets = get_independent_responses(study)
    prompts = [
        index
        for index, cells in enumerate(sets.cells)
        if a in cells and b in cells and prompt in (None, index)
    ]
    if not prompts:
        return None
    max_count = max(_MIN_TESTED_PER_PROMPT, _MAX_TESTED_RESPONSES // len(prompts))
    return run_two_sample_test([_sample_pair(sets, a, b, each, max_count) for each in prompts], 0)


def _sample_pair(
    sets: ResponseSets, a: int, b: int, prompt: int, max_count: int
) -> list[FloatArray]:
    """Return each side's vectors, with a last coordinate that sets empty responses apart."""
    sides = [sets.embedded[sets.cells[prompt][index]] for index in (a, b)]
    pooled = np.concatenate([side[:max_count] for side in sides])
    centre = pooled.mean(axis=0)
    empty_point = np.pad(centre, (0, 1), constant_values=np.sqrt(2 * pooled.var(axis=0).sum()) or 1)
    empty_settings = sets.empty.set_index[sets.empty.prompt_index == prompt]
    samples = []
    for index, side in zip((a, b), sides, strict=True):
        empty_count = np.count_nonzero(empty_settings == index)
        fraction = min(1, max_count / (len(side) + empty_count))
        points = np.pad(side[: round(fraction * len(side))], ((0, 0), (0, 1)))
        samples.append(
            np.vstack([points, np.tile(empty_point, (round(fraction * empty_count), 1))])
        )
    return samples


def shows_only_noise(study: Study) -> bool:
    return study.noise.is_all_noise and not study.effects.shows_differences


def find_groups(
    study: Study, member: int | None = None, progress: Progress = ignore_progress
) -> list[tuple[int, ...]]:
    """Return the groups of two or more settings; with `member`, only the one that holds it."""
    if shows_only_noise(study):
        return [tuple(range(len(study.responses)))]
    groups: list[tuple[int, ...]] = []
    stack = [_get_tree(study)[1]]
    while stack:
        progress("Groups", sum(map(len, groups)), len(study.responses))
        node = stack.pop()
        members = tuple(sorted(node.pre_order()))
        if len(members) < 2 or (member is not None and member not in members):
            continue
        if _is_homogeneous(study, members):
            groups.append(members)
        else:
            stack += [node.left, node.right]
    return groups


@memoize()
def _get_tree(study: Study) -> tuple[FloatArray, ClusterNode]:
    scores = score_setting_pairs(get_independent_responses(study), seed=0)
    return scores, build_linkage_tree(scores)


def _is_homogeneous(study: Study, members: tuple[int, ...]) -> bool:
    first, second = (np.array(members)[rows] for rows in np.triu_indices(len(members), 1))
    scores = _get_tree(study)[0][first, second]
    counts = get_independent_responses(study).counts
    is_large = np.minimum(counts[first], counts[second]) >= _MIN_RESPONSES_FOR_SCORE
    if (scores[is_large] > _DECISIVE_SCORE).any() and len(members) > 2:
        return False
    alpha = SIGNIFICANCE_LEVEL / comb(len(members), 2)
    for pair in np.argsort(-scores, kind="stable")[:_VERIFIED_PAIR_COUNT]:
        p_value = compute_pair_p_value(study, int(first[pair]), int(second[pair]), None)
        if p_value is None:
            # An untestable pair joins a group only if it looks alike.
            p_value = float(special.ndtr(-scores[pair]))
        elif p_value <= 1 / (PERMUTATION_COUNT + 1):
            # Beyond the resolution of the permutations, the approximate score decides.
            p_value = min(p_value, float(special.ndtr(-scores[pair])))
        if p_value <= alpha:
            return False
    return True
