"""One new set under a calibration: its deviance, and its goodness-of-fit p-values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.recovery.calibrated.calibration import Calibration, stack_scores
from mirror_core.recovery.calibrated.gaussian_process import KernelInputs
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.recovery.calibrated.likelihood import ScorePrediction
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints
from mirror_core.recovery.results import MIN_RESPONSES_FOR_VERDICT, Misfit

# Weighted Bonferroni: each test's share of the false-alarm rate.
_FEATURE_WEIGHT, _SUMMARY_WEIGHT, _DISPERSION_WEIGHT, _EMPTY_WEIGHT = 0.55, 0.3, 0.1, 0.05


@dataclass(frozen=True, eq=False)
class Candidates:
    """Points with all that the calibration predicts there, which no new set changes."""

    points: ParameterPoints
    scores: ScorePrediction | None


def predict_candidates(
    calibration: Calibration, points: ParameterPoints, is_between_levels: BoolArray | None = None
) -> Candidates:
    if calibration.likelihood is None:
        return Candidates(points, None)
    inputs = KernelInputs(points, calibration.sites)
    return Candidates(points, calibration.likelihood.predict(inputs, is_between_levels))


class Observation:
    def __init__(
        self, calibration: Calibration, responses: ResponseSets, features: FloatArray | None = None
    ) -> None:
        """`responses` is one set. It may hold only empty responses.

        `features` is their output from the calibration's feature map, if the caller has it.
        """
        self.calibration, self.count = calibration, len(responses.set_index)
        empty_count = len(responses.empty)
        self.empty_tails = calibration.empty_share_test.compute_tails(
            empty_count, empty_count + self.count
        )
        self.training_count = 0
        if not self.count:
            return
        training_rows = calibration.scorer.training_index.find_rows(responses)
        self.training_count = int((training_rows >= 0).sum())
        if features is None:
            features = calibration.scorer.feature_map.transform(responses)
        self.features = features
        scores, self.summaries = calibration.scorer.compute_scores(self.features, training_rows)
        self.scores = stack_scores(scores, calibration.moments, responses)
        if calibration.prompt_effects is not None:
            self.scores = self.scores - calibration.prompt_effects[responses.prompt_index]
        self.grouping = Grouping.from_prompts(responses.prompt_index, calibration.prompt_shares)

    @cached_property
    def whitened_features(self) -> FloatArray:
        """(n, components). Only the tests of fit need this large product."""
        return self.features @ self.calibration.scorer.feature_whitener

    def compute_deviance(self, candidates: Candidates) -> FloatArray:
        """(k,) from the scores, plus a penalty where the share of empty responses is unlikely."""
        model = self.calibration
        p_values = model.empty_share_test.compute_p_values(candidates.points, self.empty_tails)
        deviance = -2 * np.log(p_values.clip(min=1e-300))
        if self.count and model.likelihood and candidates.scores:
            imbalance = self.grouping.imbalance[0]
            deviance += model.likelihood.compute_deviance(candidates.scores, self.scores, imbalance)
        return deviance

    def test_fit(self, points: ParameterPoints) -> tuple[float, Misfit]:
        """The largest combined p-value over `points`, and the test that determines it.

        A mixture or a shortage of responses also shifts the means, so those are named first.
        """
        model = self.calibration
        empty = model.empty_share_test.compute_p_values(points, self.empty_tails) / _EMPTY_WEIGHT
        mean = dispersion = np.ones(len(points))
        if self.count >= MIN_RESPONSES_FOR_VERDICT:
            inputs = KernelInputs(points, model.sites)
            by_summary = model.summary_test.compute_p_values(inputs, self.summaries, self.grouping)
            by_feature = model.feature_test.compute_p_values(
                inputs, self.whitened_features, self.grouping
            )
            mean = np.minimum(by_summary / _SUMMARY_WEIGHT, by_feature / _FEATURE_WEIGHT)
            if model.likelihood:
                dispersion = model.dispersion_test.compute_p_values(
                    inputs, model.likelihood.predict(inputs), self.scores, self.grouping
                )
                dispersion = dispersion / _DISPERSION_WEIGHT
        combined = np.min([empty, dispersion, mean], axis=0)
        best = combined.argmax()
        cutoff = max(combined[best], SIGNIFICANCE_LEVEL)
        misfit: Misfit = "mixture" if dispersion[best] <= cutoff else "content"
        return min(1.0, float(combined[best])), "empty" if empty[best] <= cutoff else misfit

    def compute_outlier_scores(self, point: ParameterPoints) -> FloatArray:
        return self.calibration.feature_test.compute_outlier_scores(
            KernelInputs(point, self.calibration.sites),
            self.whitened_features,
            self.grouping.prompt,
        )
