"""A person's guess at a hidden setting, scored against the estimator's."""

import numpy as np
import pandas as pd

from mirror_core.dataset.settings import Setting
from mirror_core.explore.recovery import Answer
from mirror_core.study.study import Study


def judge_guess(study: Study, answer: Answer, guess: Setting) -> str:
    """Say whether `guess` or the estimate has the smaller RMS error.

    A number's error is a share of its range. A wrong category, or a number for an unset parameter,
    has error 1.
    """
    design = study.design
    settings = pd.DataFrame([answer.truth, guess, answer.best.estimate], columns=design.parameters)
    unit = design.to_unit(settings.astype(dict.fromkeys(design.numeric, float)))
    numeric_errors = np.nan_to_num(unit[1:] - unit[0]) + (np.isnan(unit[1:]) != np.isnan(unit[0]))
    labels = settings[list(design.categories)].to_numpy()
    errors = np.column_stack([numeric_errors, (labels[1:] != labels[0]).astype(float)])
    guess_error, estimate_error = np.sqrt(np.square(errors).mean(axis=1)).round(2)
    if guess_error == estimate_error:
        return "You are both right." if guess_error == 0 else "You are both equally far off."
    winner = "You came closer" if guess_error < estimate_error else "The estimate came closer"
    if design.categories:
        return f"{winner}."
    return (
        f"{winner}: your guess is off by {guess_error:.0%} of the range, and the estimate by "
        f"{estimate_error:.0%}."
    )
