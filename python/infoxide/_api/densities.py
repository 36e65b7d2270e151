"""Entropy and divergence, from samples."""

from functools import partial
from typing import Any

from .._auto.methods import read_method
from .._estimators import Divergence, Entropy, Method
from .._estimators.common.two_samples import are_identical
from .._estimators.examine import estimate_on_rows
from .._inputs import (
    NanPolicy,
    Seed,
    check_rows,
    is_pair,
    one_encoding,
    read_options,
    read_sample,
    read_two_samples,
    refuse_ids,
    refuse_probabilities,
    refuse_text,
    varying,
)
from .estimate import Posed, exactly_zero, population


@population
def entropy(
    x: Any,
    *,
    given: Any = None,
    alpha: float = 1,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Posed:
    r"""Estimate the entropy H(x), or H(x | given), from a sample.

    Categories have Shannon's entropy $-\sum p \log p$. Continuous columns have the differential
    entropy $-\int p \log p$, which depends on their units and may be negative.

    Parameters
    ----------
    x : array_like, Series, DataFrame or tensor
        Samples along the first axis, of any mix of columns. Whole numbers that mostly repeat are
        categories. Times count in seconds.
    given : array_like, Series, DataFrame or tensor, optional
        The conditioning variables.
    alpha : float
        The order of Renyi's entropy; 1 is Shannon's. In many columns it must be at least 0.5. With
        `given`, the result is Arimoto's conditional entropy.
    method, groups, weights, theiler, base, nan_policy, rng
        As in `mutual_info`.

    Returns
    -------
    float

    Notes
    -----
    The default counts categories, with a correction for unseen ones, and takes nearest neighbours
    for a few continuous columns. For more it takes the best `Density` model on held-out rows,
    which is an upper bound.

    Rounded values are dequantised: jittered uniformly within their rounding step. A column with a
    point mass, such as rainfall with dry days, has a mixed entropy: that of being dry or wet, plus
    the share of wet days times the differential entropy of their amounts.

    References
    ----------
    Cover and Thomas (2006). Elements of Information Theory, 2nd edition. Wiley.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x = np.random.default_rng(1).normal(size=20_000)
    >>> round(ix.entropy(x), 1)  # log(2 pi e) / 2
    1.4
    """
    options = read_options(alpha=alpha, base=base, nan_policy=nan_policy, rng=rng)
    refuse_text(x)
    sample = read_sample({"x": x, "given": given}, groups, weights, theiler)
    method = read_method(method, "entropy", alpha, sample.structure)
    (columns, given), structure = sample.complete(options.omit_missing)
    check_rows(columns)
    refuse_probabilities(x, columns, [], "scipy.stats.entropy(p)")
    refuse_ids(columns + given)
    x, given = method.encoding(columns), method.encoding(one_encoding(varying(given)))
    estimator = method.conditional_entropy if given else method.entropy
    solve = partial(estimate_on_rows, method, estimator, Entropy(x, given, structure))
    return Posed(solve, options, sample)


@population
def divergence(
    x: Any,
    y: Any,
    *,
    alpha: float = 1,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Posed:
    r"""Estimate the Kullback-Leibler divergence D(x || y) between two samples' distributions.

    $D(p \| q) = E_p \log (p / q)$, where x is a sample of $p$ and y a sample of $q$.

    Parameters
    ----------
    x, y : array_like, Series, DataFrame or tensor
        Samples of the same columns, in any numbers. Frames are matched by column name.
    alpha : float
        The order of Renyi's divergence; 1 is Kullback and Leibler's. In several columns it must be
        from 0.5 to 2.
    groups, weights : pair of array_like, optional
        Those of x and those of y, as in `mutual_info`; either may be None. A single array applies
        to both, if they are equally long. An id that both have is one group.
    method, theiler, base, nan_policy, rng
        As in `mutual_info`.

    Returns
    -------
    float

    See Also
    --------
    jensen_shannon : a symmetric divergence that is always finite.

    Notes
    -----
    The default is a lower bound: from a `Histogram` for one column or a few categorical ones, and
    otherwise from classifiers on held-out rows. It is never negative, and exactly 0 where it finds
    no clear difference. It cannot exceed the log of the rows of y, and it warns where part of x
    lies beyond all rows of y.

    References
    ----------
    Cover and Thomas (2006). Elements of Information Theory, 2nd edition. Wiley.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, y = np.random.default_rng(1).normal(size=(2, 20_000))
    >>> round(ix.divergence(x, y + 1), 1)
    0.5
    """
    options = read_options(alpha=alpha, base=base, nan_policy=nan_policy, rng=rng)
    refuse_text(x, y)
    pooled, x_rows, structure = read_two_samples(
        x, y, options.omit_missing, groups, weights, theiler
    )
    method = read_method(method, "divergence", alpha, structure)
    refuse_probabilities(x, pooled, [x_rows], "scipy.stats.entropy(p, q)")
    problem = Divergence(method.encoding(varying(pooled)), x_rows, structure)
    if are_identical(problem):
        return Posed(exactly_zero, options)
    refuse_ids(problem.pooled)
    own = None  # x as it came, if some of its rows may have been left out
    if options.omit_missing or weights is not None:
        own = read_sample({"x": x}, weights=weights[0] if is_pair(weights) else weights)
    return Posed(partial(estimate_on_rows, method, method.divergence, problem), options, own)
