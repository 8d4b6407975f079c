"""The models that calibrated recovery fits to the reference sets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import FloatArray
from mirror_core.inference.duplicates import find_independent_rows
from mirror_core.recovery.calibrated.copies import compute_collision_rates
from mirror_core.recovery.calibrated.dispersion import DispersionTest
from mirror_core.recovery.calibrated.empty_share import EmptyShareTest
from mirror_core.recovery.calibrated.gaussian_process import GaussianProcess, KernelInputs
from mirror_core.recovery.calibrated.goodness_of_fit import MeanTest
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.recovery.calibrated.likelihood import SyntheticLikelihood
from mirror_core.recovery.calibrated.moments import MomentScores
from mirror_core.recovery.calibrated.novelty import NoveltyDetector
from mirror_core.recovery.calibrated.parameter_points import (
    ParameterPoints,
    assign_sites,
    locate_sites,
)
from mirror_core.recovery.calibrated.parameter_space import ParameterSpace, Scale
from mirror_core.recovery.calibrated.scoring import ScoredResponses, Scorer
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.progress import Progress, ignore_progress, scale_progress
from mirror_core.runtime.result_registry import register_result
from mirror_core.runtime.threads import limit_blas_threads

# The gain in log posterior that another scale needs over the linear one, and rank over log.
_SCALE_EVIDENCE = 0.5


@register_result
@dataclass(frozen=True, eq=False)
class Calibration:
    scales: dict[str, Scale]
    sites: ParameterPoints
    scorer: Scorer
    moments: MomentScores | None
    prompt_shares: FloatArray
    prompt_effects: FloatArray | None
    """(prompts, s) on the scores. None in a calibration for new prompts."""
    likelihood: SyntheticLikelihood | None
    """None if no score predicts any parameter."""
    summary_test: MeanTest
    feature_test: MeanTest
    dispersion_test: DispersionTest
    empty_share_test: EmptyShareTest
    novelty: NoveltyDetector | None
    collision_rates: FloatArray

    @staticmethod
    def is_possible(sets: ResponseSets, design: Design) -> bool:
        """Whether any site has replicates, from which to estimate the noise."""
        warped = ParameterSpace.from_design(design).warped
        return bool(assign_sites(sets, warped).counts.max() > 1)

    @classmethod
    def fit(
        cls,
        sets: ResponseSets,
        design: Design,
        use_text: bool = True,
        cross_prompt: bool = False,
        progress: Progress = ignore_progress,
    ) -> Self:
        """With `cross_prompt`, fit for responses to prompts that `sets` does not have."""
        space = ParameterSpace.from_design(design)
        all_sets, all_grouping = sets, assign_sites(sets, space.warped)
        if all_grouping.counts.max() < 2:
            raise MirrorError(
                "too_few_to_calibrate",
                t"The study has too few responses to measure their noise. Collect several per "
                t"setting, or use Algorithm 2 ({Option('method', 'mirror')}).",
            )
        sets, grouping = _remove_pseudoreplicates(all_sets, all_grouping)
        scorer, scored = Scorer.fit_transform(
            sets,
            space.warped,
            use_text,
            cross_prompt,
            scale_progress(progress, "Calibration", 0, 2),
        )
        progress("Calibration", 1, 2)
        moments = None if cross_prompt else MomentScores.fit(sets)
        scores = stack_scores(scored.scores, moments, sets)
        effects = None if cross_prompt else grouping.fit_prompt_effects(scores)
        scores = scores if effects is None else scores - effects[grouping.prompt]
        log_precision = _compute_log_precision(sets, grouping)
        with limit_blas_threads():
            space = _select_scales(space, sets, grouping, scored, log_precision)
            sites = locate_sites(space.warped, sets.set_index, grouping)
            inputs = KernelInputs(sites, sites)
            likelihood = None
            if scores.shape[1]:
                likelihood = SyntheticLikelihood.fit(
                    inputs, scores, grouping, log_precision, scorer.level_effects
                )
            whitener = scorer.summary_whitener[: scored.scores.shape[1]]
            shifts, roughness = (
                scorer.level_effects.shift_covariances,
                scorer.level_effects.roughness,
            )
            level_errors = roughness * np.einsum("ast,st->a", shifts, whitener @ whitener.T)
            summary_test, feature_test = (
                MeanTest.fit(inputs, values, grouping, log_precision, errors, cross_prompt)
                for values, errors in [
                    (scored.summaries, level_errors),
                    (scored.features, 0 * level_errors),
                ]
            )
        progress("Calibration", 2, 2)
        return cls(
            *(dict(space.scales), sites, scorer, moments, grouping.prompt_shares, effects),
            *(likelihood, summary_test, feature_test, DispersionTest.fit(scores, grouping)),
            EmptyShareTest.fit(all_sets, space, sites, all_grouping),
            NoveltyDetector.fit(sets) if sets.texts is not None and not cross_prompt else None,
            compute_collision_rates(sets, grouping),
        )


def stack_scores(
    scores: FloatArray, moments: MomentScores | None, sets: ResponseSets
) -> FloatArray:
    scores = scores.astype(float)
    return np.column_stack([moments.transform(sets), scores]) if moments else scores


def _remove_pseudoreplicates(
    sets: ResponseSets, grouping: Grouping
) -> tuple[ResponseSets, Grouping]:
    is_independent = find_independent_rows(sets)
    site, prompt = grouping.site[is_independent], grouping.prompt[is_independent]
    if is_independent.all() or np.bincount(site).max() < 2:
        return sets, grouping
    shares = np.bincount(prompt, minlength=len(sets.prompts)) / len(prompt)
    return sets.take(is_independent), Grouping(site, prompt, shares)


def _select_scales(
    space: ParameterSpace,
    sets: ResponseSets,
    grouping: Grouping,
    scored: ScoredResponses,
    log_precision: FloatArray,
) -> ParameterSpace:
    """Choose each axis's scale in turn, by the Gaussian process posterior of the mean summaries."""
    alternatives = [
        (name, scale) for name in space.scales for scale in space.list_alternative_scales(name)
    ]
    if not alternatives:
        return space
    values = scored.summaries - grouping.fit_prompt_effects(scored.summaries)[grouping.prompt]
    means = grouping.compute_site_means(values)
    noise = np.square(grouping.compute_residuals(values)[0]).mean() / grouping.counts

    def compute_objective(candidate: ParameterSpace) -> float:
        sites = locate_sites(candidate.warped, sets.set_index, grouping)
        model = GaussianProcess.fit(KernelInputs(sites, sites), means, noise, log_precision)
        return model.negative_log_posterior

    best_objective = compute_objective(space)
    for name, scale in alternatives:
        candidate = space.with_scale(name, scale)
        if (objective := compute_objective(candidate)) < best_objective - _SCALE_EVIDENCE:
            space, best_objective = candidate, objective
    return space


def _compute_log_precision(sets: ResponseSets, grouping: Grouping) -> FloatArray:
    """(m,) log of the pooled variance of the vectors over each site's own."""
    residuals, site = grouping.compute_residuals(sets.embedded)
    squares = np.einsum("nq,nq->n", residuals, residuals)
    pooled, site_count = float(squares.mean()) or 1.0, len(grouping.counts)
    # One pooled pseudo-observation keeps the variance of a small site above zero.
    sums, counts = np.bincount(site, squares, site_count), np.bincount(site, None, site_count)
    return np.log(pooled / ((sums + pooled) / (counts + 1))).clip(-3, 3)
