"""Whether a table has changed, and in which columns."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from .._auto.methods import read_method
from .._estimators import Divergence, Estimate, EstimationError, Method
from .._estimators.common.two_samples import are_identical, with_gaps_as_values
from .._estimators.examine import estimate_on_rows
from .._inputs import (
    Options,
    Seed,
    check_choice,
    check_flag,
    read_options,
    read_two_samples,
    refuse_ids,
    refuse_probabilities,
    refuse_text,
    varying,
)
from .._significance import Significance
from .._significance.batch import with_qvalues
from .._significance.drift import drift_pvalue
from .._significance.resampling import check_resamples
from .._utils.warnings import warn
from .estimate import Posed, exactly_zero, population
from .labelled import label_scores


@population
def jensen_shannon(
    x: Any,
    y: Any,
    *,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    base: float | None = None,
    nan_policy: Literal["count", "raise", "omit"] = "count",
    rng: Seed = 0,
) -> Posed:
    r"""Estimate the Jensen-Shannon divergence between two samples' distributions.

    $JS(p, q) = \frac12 D(p \| m) + \frac12 D(q \| m)$, where $m = (p + q) / 2$. It is what a row
    tells about which sample it came from, if a fair coin chose the sample. So it is symmetric, lies
    between 0 and $\log 2$, and does not depend on the sizes of the samples.

    Parameters
    ----------
    x, y : array_like, Series, DataFrame or tensor
        Samples of the same columns, in any numbers. Frames are matched by column name. A category
        that only one sample has counts as a difference.
    nan_policy : {"count", "raise", "omit"}
        Whether a missing value counts as a value of its own, is an error, or drops its row.
    method, groups, weights, theiler, base, rng
        As in `divergence`.

    Returns
    -------
    float

    See Also
    --------
    drift_scores : the same for each column.
    two_sample_test : a p-value for the whole table.

    Notes
    -----
    The default is a lower bound, from counts in bins or from a classifier on held-out rows. It is
    exactly 0 where it finds no clear difference. SciPy's ``jensenshannon`` takes two vectors of
    probabilities, and returns the square root.

    References
    ----------
    Lin (1991). Divergence measures based on the Shannon entropy. IEEE Trans. Inf. Theory 37, 145.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> rng = np.random.default_rng(1)
    >>> round(ix.jensen_shannon(rng.normal(size=20_000), rng.normal(2, 1, 2_000)), 1)
    0.3
    """
    options = read_options(base=base, rng=rng)
    check_choice("nan_policy", nan_policy, ("count", "raise", "omit"))
    refuse_text(x, y)
    omit = None if nan_policy == "count" else nan_policy == "omit"
    problem = Divergence(*read_two_samples(x, y, omit, groups, weights, theiler))
    refuse_probabilities(
        x, problem.pooled, [problem.x_rows], "scipy.spatial.distance.jensenshannon(p, q) ** 2"
    )
    estimator = read_method(method, "divergence", 1, problem.structure)
    return Posed(partial(_jensen_shannon, problem, estimator), options)


def _jensen_shannon(problem: Divergence, method: Method, options: Options) -> Estimate:
    pooled = varying(with_gaps_as_values(problem.pooled, problem.x_rows, options))
    problem = replace(problem, pooled=method.encoding(pooled))
    if are_identical(problem):
        return exactly_zero(options)
    refuse_ids(problem.pooled)
    return estimate_on_rows(method, method.jensen_shannon, problem, options)


def drift_scores(
    reference: Any,
    current: Any,
    *,
    pvalue: bool = False,
    n_resamples: int = 999,
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    base: float | None = None,
    rng: Seed = 0,
) -> Any:
    r"""Estimate how much each column's distribution has changed between two tables.

    The score is the Jensen-Shannon divergence: 0 for no clear change, and $\log 2$ for values that
    never overlap. It is on one scale for numbers and categories, whatever their units.

    Parameters
    ----------
    reference, current : array_like, DataFrame or tensor
        Tables of the same columns, with any numbers of rows. Frames are matched by column name. A
        missing value counts as a value, and a new category as drift.
    pvalue : bool
        Whether to test each column too, and return a `Significance`.
    n_resamples : int
        The smallest possible p-value is ``1 / (1 + n_resamples)``.
    groups, weights, theiler, base, rng
        As in `divergence`.

    Returns
    -------
    ndarray, Series or DataFrame
        What `jensen_shannon` gives for each column of `reference`. A pandas frame gives a Series,
        and other frames one of their own kind, with the columns ``column`` and ``drift``. A column
        of ids gets NaN and a warning. `infoxide.plot.scores` draws the result.

    Notes
    -----
    A change in how the columns depend on each other shows in no single column, but it does in
    `jensen_shannon` of the whole tables. The test permutes the rows, or whole groups or blocks of a
    series, between the tables.

    References
    ----------
    Lin (1991). Divergence measures based on the Shannon entropy. IEEE Trans. Inf. Theory 37, 145.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> before, after = np.random.default_rng(1).normal(size=(2, 5_000, 3))
    >>> after[:, 2] += 1
    >>> ix.drift_scores(before, after).round(1).tolist()
    [0.0, 0.0, 0.1]
    """
    options = read_options(base=base, rng=rng)
    check_flag("pvalue", pvalue)
    n_resamples = check_resamples(n_resamples)
    names = "reference", "current"
    table = Divergence(*read_two_samples(reference, current, None, groups, weights, theiler, names))
    scores, pvalues = np.full((2, len(table.pooled)), np.nan)
    method, refusals = read_method("auto", "divergence"), []
    for index, column in enumerate(table.pooled):
        problem = replace(table, pooled=with_gaps_as_values((column,), table.x_rows, options))
        try:
            scores[index] = _jensen_shannon(problem, method, options).value / options.nats_per_unit
        except EstimationError as refusal:
            refusals.append(f"reporting NaN: {refusal}")
        else:
            pvalues[index] = drift_pvalue(problem, n_resamples, options) if pvalue else np.nan
    warn(refusals)
    arrange = partial(label_scores, X=reference, name="drift")
    if not pvalue:
        return arrange(scores)
    return Significance(*map(arrange, (scores, *with_qvalues(pvalues.tolist(), n_resamples))))
