"""P-values for the calls that make many estimates."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._estimators import Method, Unanswerable
from .._inputs import Options, check_choice
from .._solve import Question, warn
from .dependence import Plan, read_plan, resample_dependence
from .resampling import Floats, Null, conclude


class Significance(NamedTuple):
    """Estimates with their p-values. All three have the shape and labels of the estimates.

    Attributes
    ----------
    estimate
        What the call returns without ``pvalue=True``.
    pvalue
        For each estimate alone.
    qvalue
        The p-values, adjusted by Benjamini and Hochberg's method. Of the links with
        ``qvalue <= 0.05``, about one in twenty or fewer is false.
    """

    estimate: Any
    pvalue: Any
    qvalue: Any


def read_test(
    pvalue: bool, method: str | Method, null: Null, n_resamples: int, options: Options
) -> Plan | None:
    """The test that a batch call was asked for, if any."""
    check_choice("pvalue", bool(pvalue) if isinstance(pvalue, np.bool_) else pvalue, (False, True))
    plan = read_plan(method, null, n_resamples, options)
    return replace(plan, hasty=True) if pvalue else None


def pvalues(
    estimates: Floats,
    questions: Iterable[Question | None],
    plan: Plan,
    arrange: Callable[[Floats], Any],
) -> Significance:
    """Test each question that has an estimate, and `arrange` all three results for the caller."""
    from scipy.stats import false_discovery_control  # slow to import

    from .._progress import bar

    found = np.full(len(estimates), np.nan)
    with bar("tests", len(estimates)) as progress:
        for index, question in enumerate(questions):
            if question is not None and not np.isnan(estimates[index]):
                try:
                    found[index] = conclude(resample_dependence(question, plan)).pvalue
                except Unanswerable as refusal:
                    warn([f"reporting NaN as a p-value: {refusal}"])
            progress.update()
    adjusted, tested = found.copy(), ~np.isnan(found)
    adjusted[tested] = false_discovery_control(found[tested])
    return Significance(arrange(estimates), arrange(found), arrange(adjusted))
