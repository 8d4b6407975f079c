"""The share of variance, the adjusted p-value, and the kind and location of each effect."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.inference.blocks import Blocks
from mirror_core.inference.features import Observations, compute_group_means
from mirror_core.inference.model_terms import encode_levels
from mirror_core.inference.parameter_tests import ParameterTest, run_parameter_test
from mirror_core.inference.peaks import Peak
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL, adjust_holm
from mirror_core.inference.rate_profile import RateProfile, estimate_rate_profile
from mirror_core.inference.variance_partition import VariancePartition, partition_variance
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.result_registry import register_result
from mirror_core.runtime.threads import limit_blas_threads
from mirror_core.runtime.workers import open_executor, run_tasks

type Action = Literal["moves", "spreads", "moves and spreads", "reshapes", "empties"]

# Location or dispersion dominates when its sum of squares is this many times the other's.
_DOMINANCE_RATIO = 3
_MIN_PERMUTATION_COUNT, _PERMUTATIONS_PER_TEST = 999, 100
_MIN_DOMINANT_SHARE, _MAX_DOMINANT_LEVELS = 0.5, 12
_MIN_IRREGULAR_LEVELS = 6
# Each thread holds several copies of the vectors.
_MAX_THREAD_COUNT = 4


@register_result
@dataclass(frozen=True)
class Effect:
    share: float
    """Of the change that is not noise."""
    p_value: float | None
    """Adjusted for the number of parameters. None if the design confounds this parameter."""
    detected: bool
    action: Action | None
    """What a detected parameter mainly does to the distribution of responses."""
    irregular: bool = False
    """Whether settings differ along this parameter, but in no consistent pattern."""
    changes_empty_share: bool = False
    size: float | None = None
    """The shift between the two most distant levels, in standard deviations along it."""
    profile: RateProfile | None = field(default=None, repr=False, compare=False)
    """For a detected numeric parameter, where in its range it acts."""

    @property
    def peak(self) -> Peak | None:
        return self.profile.overall.peak if self.profile else None

    def to_json(self) -> dict[str, Any]:
        record = {name: value for name, value in vars(self).items() if name != "profile"}
        return record | {"peak": self.peak.to_json() if self.peak else None}


@register_result
@dataclass(frozen=True, eq=False)
class Effects:
    parameters: dict[str, Effect]
    interaction_share: float | None
    """The rest of the change that is not noise; None when the design cannot show it."""
    noise_share: float | None
    """Of all the differences between the sets' blocks."""
    prompt_sensitivity: dict[str, float]
    """With several prompts, how far the settings move each one's responses, beyond noise."""
    has_interaction: bool = False
    """Whether a test shows that the main effects leave more than sampling noise."""
    dominant_category: str | None = None
    within: dict[int, dict[str, Effect]] = field(default_factory=dict)
    """The other parameters' effects at each level of `dominant_category`.

    A level is keyed by its first setting, so that stored results hold no label.
    """

    @property
    def anything_detected(self) -> bool:
        return any(effect.detected for effect in self.parameters.values())

    @property
    def shows_differences(self) -> bool:
        """Whether any test found settings that differ, consistently or not."""
        return any(effect.detected or effect.irregular for effect in self.parameters.values())

    def to_json(self) -> dict[str, Any]:
        return {
            "effects": {name: effect.to_json() for name, effect in self.parameters.items()},
            "interaction_share": self.interaction_share,
            "noise_share": self.noise_share,
            "prompt_sensitivity": self.prompt_sensitivity,
        }


@limit_blas_threads()
def estimate_effects(
    design: Design,
    sets: ResponseSets,
    blocks: list[Blocks],
    progress: Progress = ignore_progress,
    seed: int = 0,
) -> Effects:
    """Test every parameter of `design`, at a family-wise error rate of 5% (Holm)."""
    observations = Observations.from_sets(sets, seed)
    partition = partition_variance(design, blocks)
    tests = _run_tests(design, observations, 1, progress, seed)
    parameters = _summarize_tests(design, tests, partition, 1)
    profiled = {
        name: test
        for name, test in tests.items()
        if test
        and name in design.numeric
        and parameters[name].detected
        and not parameters[name].irregular
    }
    for name, test in profiled.items():
        use_dispersion = parameters[name].action == "spreads"
        alpha = SIGNIFICANCE_LEVEL / len(profiled)
        profile = estimate_rate_profile(design, name, test, use_dispersion, alpha, seed)
        parameters[name] = replace(parameters[name], profile=profile)

    category = _find_dominant_category(design, parameters)
    within = {}
    if category is not None:
        for level in design.get_levels(category):
            setting = int((design.settings[category] == level).argmax())
            within[setting] = _estimate_within_level(
                design, category, level, observations, blocks, seed
            )
            # A level counts only for a parameter that the whole study shows (gatekeeping).
            for name in within[setting]:
                if not parameters[name].detected:
                    within[setting][name] = Effect(0.0, parameters[name].p_value, False, None)
    progress("Effects", len(tests) + 1, len(tests) + 1)

    lack_of_fit = [
        test.consistency.lack_of_fit_p_value
        for test in tests.values()
        if test and test.consistency and not test.consistency.is_saturated
    ]
    has_shares = any(effect.share or effect.detected for effect in parameters.values())
    by_prompt = partition.by_prompt if len(sets.prompts) > 1 else {}
    ranked = sorted(by_prompt, key=lambda prompt: -by_prompt[prompt])
    return Effects(
        parameters,
        None if partition.interaction is None else has_shares * partition.interaction,
        partition.noise,
        {sets.prompts[prompt]: by_prompt[prompt] for prompt in ranked},
        has_shares and any(p * len(lack_of_fit) <= SIGNIFICANCE_LEVEL for p in lack_of_fit),
        category,
        {level: effects for level, effects in within.items() if effects},
    )


def _run_tests(
    design: Design, observations: Observations, family_count: int, progress: Progress, seed: int
) -> dict[str, ParameterTest | None]:
    test_count = family_count * len(design.parameters)
    permutation_count = max(_MIN_PERMUTATION_COUNT, _PERMUTATIONS_PER_TEST * test_count - 1)
    tests: dict[str, ParameterTest | None] = {}
    tasks = [
        (name, (design, name, observations, permutation_count, seed)) for name in design.parameters
    ]

    def report_progress() -> None:
        progress("Effects", len(tests), len(tasks) + 1)

    with open_executor(None, _MAX_THREAD_COUNT) as executor:
        for name, test in run_tasks(executor, run_parameter_test, tasks, report_progress):
            tests[name] = test
    return {name: tests[name] for name in design.parameters}


def _summarize_tests(
    design: Design,
    tests: dict[str, ParameterTest | None],
    partition: VariancePartition,
    family_count: int,
) -> dict[str, Effect]:
    """Adjust by Holm's method, and by Bonferroni's for `family_count` such sets of tests."""
    tested = {name: test for name, test in tests.items() if test}
    p_values = adjust_holm({name: family_count * test.p_value for name, test in tested.items()})
    sampling_p_values = adjust_holm(
        {name: family_count * test.p_values.overall for name, test in tested.items()}
    )
    # With no effect detected, the shares would be ratios of noise to noise.
    has_shares = len(tested) < len(tests) or min(p_values.values()) <= SIGNIFICANCE_LEVEL
    effects = {}
    for index, (name, test) in enumerate(tests.items()):
        share = has_shares * float(partition.distance[index])
        if test is None:
            effects[name] = Effect(share, None, False, None)
        elif p_values[name] > SIGNIFICANCE_LEVEL:
            is_irregular = sampling_p_values[name] <= SIGNIFICANCE_LEVEL
            effects[name] = Effect(share, p_values[name], False, None, is_irregular)
        else:
            action = _classify_action(test, partition.location[index], partition.dispersion[index])
            effects[name] = Effect(
                share,
                p_values[name],
                True,
                action,
                _is_irregular_curve(design, name, test),
                test.p_values.emptiness <= SIGNIFICANCE_LEVEL,
                _estimate_shift_size(design, name, test) if action.startswith("moves") else None,
            )
    return effects


def _classify_action(test: ParameterTest, location: float, dispersion: float) -> Action:
    """`location` and `dispersion` are the parameter's sums of squares in those features."""
    moves = test.p_values.location <= SIGNIFICANCE_LEVEL
    spreads = test.p_values.dispersion <= SIGNIFICANCE_LEVEL and dispersion > 0
    if not moves and not spreads:
        return "empties" if test.p_values.emptiness <= SIGNIFICANCE_LEVEL else "reshapes"
    if not spreads or (moves and location > _DOMINANCE_RATIO * dispersion):
        return "moves"
    return (
        "spreads" if not moves or dispersion > _DOMINANCE_RATIO * location else "moves and spreads"
    )


def _is_irregular_curve(design: Design, name: str, test: ParameterTest) -> bool:
    """Return whether many unreplicated levels differ with neither a trend nor an outlying level."""
    consistency = test.consistency
    return bool(
        name in design.numeric
        and len(test.units.settings) >= _MIN_IRREGULAR_LEVELS
        and consistency
        and consistency.is_saturated
        and consistency.lack_of_fit_p_value <= SIGNIFICANCE_LEVEL / 10
        and consistency.p_value > 0.5
    )


def _estimate_shift_size(design: Design, name: str, test: ParameterTest) -> float | None:
    units = test.units
    residuals, freedom = units.compute_residuals(units.location)
    if test.strata is None or freedom < 1:
        return None
    levels = encode_levels(design, [name])[units.settings]
    codes = np.unique(levels, return_inverse=True)[1][units.setting_index]
    means, counts = compute_group_means(units.location, codes), np.bincount(codes)
    first = np.square(means - means.mean(axis=0)).sum(axis=1).argmax()
    second = np.square(means - means[first]).sum(axis=1).argmax()
    shift = (means[first] - means[second]).astype(float)
    bias = np.square(residuals).sum() / freedom * (1 / counts[first] + 1 / counts[second])
    variance = units.block_size * np.square(residuals @ shift).sum() / freedom
    if variance <= 1e-10 * (shift @ shift) ** 2:
        return None
    return float(np.sqrt(max(shift @ shift - bias, 0) * (shift @ shift) / variance))


def _find_dominant_category(design: Design, effects: dict[str, Effect]) -> str | None:
    for name in design.categories if len(design.parameters) > 1 else ():
        is_dominant = effects[name].detected and effects[name].share >= _MIN_DOMINANT_SHARE
        if is_dominant and len(design.get_levels(name)) <= _MAX_DOMINANT_LEVELS:
            return name
    return None


def _estimate_within_level(
    design: Design,
    category: str,
    level: str,
    observations: Observations,
    blocks: list[Blocks],
    seed: int,
) -> dict[str, Effect]:
    """Return the effects of the parameters that vary at one `level` of `category`."""
    mask = (design.settings[category] == level).to_numpy()
    settings = design.settings[mask].reset_index(drop=True)
    settings = settings.loc[:, settings.nunique(dropna=False) > 1]
    if settings.columns.empty:
        return {}
    subdesign = Design(settings, tuple(name for name in design.log if name in settings))
    subblocks = [each.select_settings(mask) for each in blocks if mask[each.settings].sum() > 1]
    level_count = len(design.get_levels(category))
    subset = observations.select_settings(mask)
    tests = _run_tests(subdesign, subset, level_count, ignore_progress, seed)
    return _summarize_tests(subdesign, tests, partition_variance(subdesign, subblocks), level_count)
