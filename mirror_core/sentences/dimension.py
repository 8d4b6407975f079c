"""Sentences on the noise floor and the mirror's dimension."""

from mirror_core.runtime.text import format_count
from mirror_core.sentences.naming import format_setting_name
from mirror_core.study.statistics import compute_effects, compute_spectrum
from mirror_core.study.study import Study

DISTANCE_SENTENCE = "The farther apart two settings lie, the more their responses differ."
HEIGHT_SENTENCE = "Height sums up the responses: where it is steep, they change fast."

_MIN_NEGATIVE_SHARE = 0.05


def describe_noise_floor(study: Study) -> str:
    """State whether the settings differ, in agreement with the effects if those are computed."""
    noise, count = study.noise, len(study.responses)
    effects = study.effects if compute_effects.is_cached(study) else None
    if not noise.is_measured:
        return (
            "With one distinct response per setting, differences between single settings cannot "
            "be separated from chance. Collect several independent responses per setting before "
            "trusting the mirror."
        )
    if noise.is_all_noise and effects and effects.shows_differences:
        return (
            "The settings differ, but not enough to show in the mirror, whose shape is mostly "
            "noise. More responses would bring the difference out."
        )
    if noise.is_all_noise and not study.distances.any():
        return "The settings cannot be told apart: nothing varies between their responses."
    if noise.is_all_noise:
        return (
            "The settings cannot be told apart: their responses differ no more than repeated "
            "samples of one setting would, so any shape in the mirror is noise."
        )
    if effects and not effects.shows_differences and noise.is_marginal:
        return "The mirror's shape barely stands above noise, and may be chance."
    return (
        f"The responses really do differ across the {count} settings, beyond what chance would "
        "produce."
    )


def describe_dimension(study: Study) -> str:
    """State the suggested dimension, its reason, and the share of the signal that it keeps."""
    spectrum, suggested = compute_spectrum(study), study.suggested_dimension
    subject = (
        f"{format_count(suggested, 'dimension')} {'is' if suggested == 1 else 'are'} suggested"
    )
    if spectrum is None:
        return f"{subject}, where the scree plot bends. Noise could not be measured."
    share = spectrum.get_retained_share(suggested)
    if share is None:
        return f"No dimension stands above noise, so {subject}."
    if suggested == study.noise.dimensions:
        return f"{subject}: no other stands above noise."
    reason = "to keep the categories apart" if suggested > study.elbow else "where the plot bends"
    return (
        f"{subject}, {reason}. That keeps {_format_partial_share(share)} of the signal; "
        f"{study.noise.dimensions} stand above noise."
    )


def describe_retained_share(study: Study, dimension: int) -> str | None:
    """State the share of the signal in the first `dimension` axes; None without signal."""
    spectrum = compute_spectrum(study)
    share = None if spectrum is None else spectrum.get_retained_share(dimension)
    if share is None:
        return None
    amount = "all" if share == 1 else _format_partial_share(share)
    verb = "keeps" if dimension == 1 else "keep"
    return f"{format_count(dimension, 'dimension')} {verb} {amount} of the signal."


def describe_falsely_close_pairs(study: Study, dimension: int) -> str | None:
    """Name the clearly different settings that `dimension` axes draw close; None if none."""
    spectrum = compute_spectrum(study)
    pairs = [] if spectrum is None else spectrum.find_falsely_close_pairs(dimension).tolist()
    if not pairs:
        return None
    first, second = (format_setting_name(study, index) for index in pairs[0])
    others = {1: "", 2: " So is one other pair."}.get(
        len(pairs), f" So are {len(pairs) - 1:,} other pairs."
    )
    return (
        f"In {format_count(dimension, 'dimension')}, ({first}) and ({second}) are drawn much "
        f"closer than they are.{others}"
    )


def describe_negative_eigenvalues(study: Study) -> str | None:
    """Return None unless the negative eigenvalues distort the mirror more than noise does."""
    spectrum, share = compute_spectrum(study), study.scaling.negative_share
    if spectrum is None:
        is_material = share >= _MIN_NEGATIVE_SHARE
    else:
        is_material = spectrum.has_material_negative_eigenvalues
    if not is_material:
        return None
    return (
        f"Negative eigenvalues make up {share:.0%} of the spectrum: no flat picture, of any "
        "dimension, can show these distances exactly."
    )


def _format_partial_share(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
