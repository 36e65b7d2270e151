"""Mutual information and total correlation, from samples."""

from typing import Any

from .._auto.methods import read_method
from .._estimators import Method
from .._inputs import NanPolicy, Sample, Seed, read_options, read_sample
from .estimate import Posed, population, posed_dependence
from .normalized import Normalized, check_normalized, normalizer


@population
def mutual_info(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    alpha: float = 1,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    normalized: Normalized = None,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Posed:
    r"""Estimate the mutual information I(x; y), or I(x; y | given).

    $$I(X; Y) = E \log \frac{p(X, Y)}{p(X) p(Y)}$$

    It is what knowing x tells about y, and is 0 only if the two are independent.

    Parameters
    ----------
    x, y : array_like, Series, DataFrame or tensor
        Paired samples along the first axis; further axes are flattened. Booleans, strings,
        categoricals and `labels` are categorical, and floats and times are continuous. A column
        of integers is tried both ways.
    given : array_like, Series, DataFrame or tensor, optional
        What to condition on.
    alpha : float
        The order of Renyi's divergence between the joint distribution and the product of its
        marginals; 1 is Shannon's.
    method : str or method object
        The estimator: a name such as ``"knn"``, or an object with options such as ``KNN(k=8)``.
        ``"auto"`` uses counts or nearest neighbours in a few columns. In more, it fits models from
        the cheapest to the costliest, and keeps the one that scores best on held-out rows.
    groups : array_like, optional
        An id for each row, such as its subject. Rows with one id depend on each other, and the
        estimate is then about new groups.
    weights : array_like, optional
        A relative weight for each row, as from a survey. The estimate is that of the weighted
        distribution.
    theiler : int, optional
        The Theiler window: rows at most this far apart in order depend on each other. Left out,
        ``"auto"`` measures it, and named methods take 0.
    normalized : {"correlation", "min", "mean", "max", "y"}, optional
        A scale from 0 to 1. ``"correlation"`` is $\sqrt{1 - e^{-2I}}$, the correlation of a normal
        pair with this information (Linfoot 1957). The others suit categorical variables: they
        divide by the least, the mean or the greatest of the two entropies, or by that of y.
    base : float, optional
        The base of the logarithm. The default gives nats, and 2 gives bits.
    nan_policy : {"raise", "omit"}
        Whether to refuse missing values, or skip the rows that have any.
    rng : int, numpy.random.Generator or None
        Seeds the noise that breaks ties, and any training. None draws fresh entropy.

    Returns
    -------
    float
        The default stays between 0 and the entropy of a categorical variable. A named method is not
        clipped, and may give slightly less than 0. `estimate` adds a confidence interval.

    Notes
    -----
    The estimate ignores each column's units, offset, skew and outliers, and the order of x and y.
    Where the rows are too few for the number of columns or the strength of the dependence, the
    default underestimates.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69,
    066138.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, noise = np.random.default_rng(1).normal(size=(2, 20_000))
    >>> round(ix.mutual_info(x, 0.8 * x + 0.6 * noise), 1)  # -log(0.6)
    0.5
    """
    options = read_options(alpha=alpha, base=base, nan_policy=nan_policy, rng=rng)
    sample = read_sample({"x": x, "y": y, "given": given}, groups, weights, theiler)
    method = read_method(method, "mutual_info", alpha, sample.structure)
    posed = posed_dependence(sample, method, options)
    if normalized is not None:
        check_normalized(normalized, base, alpha)
        (x, y, given), structure = sample.complete(options.omit_missing)
        posed.normalized = normalizer(normalized, [[x], [y]], given, structure, method, options)
    return posed


@population
def total_correlation(
    *xs: Any,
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
    r"""Estimate the total correlation, which is all the dependence among several variables.

    $$TC(X_1, \dots, X_m) = \sum_i H(X_i) - H(X_1, \dots, X_m)$$

    The default adds up the mutual information between halves of the variables: see `Chain`.

    Parameters
    ----------
    *xs : array_like, Series, DataFrame or tensor
        The variables, paired along the first axis. A lone argument means its columns.
    given, alpha, method, groups, weights, theiler, base, nan_policy, rng
        As in `mutual_info`, which is the total correlation of two variables.

    Returns
    -------
    float

    References
    ----------
    Watanabe (1960). Information theoretical analysis of multivariate correlation. IBM Journal of
    Research and Development 4, 66.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, noise, other = np.random.default_rng(1).normal(size=(3, 20_000))
    >>> round(ix.total_correlation(x, 0.8 * x + 0.6 * noise, other), 1)
    0.5
    """
    options = read_options(alpha=alpha, base=base, nan_policy=nan_policy, rng=rng)
    sample = read_variables("total_correlation", xs, given, groups, weights, theiler)
    method = read_method(method, "total_correlation", alpha, sample.structure)
    return posed_dependence(sample, method, options)


def read_variables(
    quantity: str, xs: tuple[Any, ...], given: Any, groups: Any, weights: Any, theiler: Any
) -> Sample:
    """Several variables, or the columns of one, and then the conditioning variables."""
    if not xs:
        raise TypeError(f"{quantity} needs several variables, or one with several columns")
    if len(xs) > 1:
        arguments = {**{f"x{i + 1}": x for i, x in enumerate(xs)}, "given": given}
        return read_sample(arguments, groups, weights, theiler)
    arguments = {"x": xs[0], "given": given}
    (columns, given), structure = read_sample(arguments, groups, weights, theiler, apart="x")
    if len(columns) == 1:
        raise ValueError("x has one column; pass several variables, or one with several columns")
    return Sample([*((column,) for column in columns), given], structure)
