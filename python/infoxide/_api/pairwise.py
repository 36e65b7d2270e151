"""Many mutual informations in one call, which prepares each column once."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from .._auto.methods import read_method
from .._estimators import Method
from .._estimators.pairs import Columns, Pairs, take_rows
from .._inputs import (
    NanPolicy,
    Options,
    Sample,
    Seed,
    SparseColumns,
    Variable,
    is_sparse,
    read_options,
    read_sample,
)
from .._significance import Null, conclude_pairs, read_test
from .._utils.executors import Executor, check_executor
from .labelled import label_matrix, label_scores
from .normalized import Normalized, check_normalized, normalizer


def mutual_info_scores(
    X: Any,
    y: Any,
    *,
    given: Any = None,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    normalized: Normalized = None,
    pvalue: bool = False,
    null: Null = None,
    n_resamples: int = 999,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    executor: Executor = None,
) -> Any:
    """Estimate the mutual information $I(X_j; y)$ between each column of X and y.

    Parameters
    ----------
    X : array_like, DataFrame, tensor or SciPy sparse array
        One column for each score. A sparse table is never made dense as a whole.
    y, given, method, groups, weights, theiler, normalized, base, nan_policy, rng
        As in `mutual_info`. Missing values are omitted for each column separately.
    pvalue : bool
        Whether to test each column too, and return a `Significance`.
    null, n_resamples
        As in `independence_test`. A test stops early once its p-value is clearly large.
    executor : concurrent.futures.Executor, optional
        Spreads the work over processes or machines, with the same result.

    Returns
    -------
    ndarray, Series or DataFrame
        What `mutual_info` gives for each column. A pandas frame gives a Series, and other frames
        one of their own kind, with the columns ``column`` and ``mutual_info``. A column that cannot
        be scored, such as an id, gets NaN and a warning.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69,
    066138.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> X = np.random.default_rng(1).normal(size=(5_000, 3))
    >>> int(ix.mutual_info_scores(X, X[:, 2] ** 2 + 0.3 * X[:, 0]).argmax())
    2
    """
    options = read_options(base=base, nan_policy=nan_policy, rng=rng)
    plan = read_test(pvalue, method, null, n_resamples, options)
    check_executor(executor)
    check_normalized(normalized, base)
    pairs = _read_pairs({"X": X}, {"y": y, "given": given}, (groups, weights, theiler), options)
    estimator = read_method(method, "mutual_info", 1, pairs.structure)
    estimates = _estimate(pairs, estimator, normalized, options, executor)
    return conclude_pairs(estimates, pairs, plan, executor, lambda m: label_scores(m[:, 0], X))


def mutual_info_matrix(
    X: Any,
    Y: Any = None,
    *,
    given: Any = None,
    method: str | Method = "auto",
    groups: Any = None,
    weights: Any = None,
    theiler: int | None = None,
    normalized: Normalized = None,
    pvalue: bool = False,
    null: Null = None,
    n_resamples: int = 999,
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    executor: Executor = None,
) -> Any:
    """Estimate the mutual information $I(X_i; Y_j)$ between every pair of columns.

    The result takes 8 bytes an entry, and little else grows with the number of pairs.

    Parameters
    ----------
    X, Y : array_like, DataFrame, tensor or SciPy sparse array
        Tables with the same rows. Without Y, the columns of X are paired with each other. A sparse
        table is never made dense as a whole.
    given, method, groups, weights, theiler, normalized, base, nan_policy, rng
        As in `mutual_info`. Missing values are omitted for each pair separately.
    pvalue, null, n_resamples, executor
        As in `mutual_info_scores`. Without Y, the diagonal is not tested.

    Returns
    -------
    ndarray or DataFrame
        A row for each column of X, and a column for each of Y, labelled if either is a frame.
        Without Y it is symmetric. On its diagonal, a categorical column has its entropy, and a
        continuous one the estimator's upper limit. A column that cannot be scored, such as an id,
        gets NaN and a warning.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69,
    066138.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> X = np.random.default_rng(1).normal(size=(1_000, 3))
    >>> ix.mutual_info_matrix(X).shape
    (3, 3)
    >>> ix.mutual_info_matrix(X, np.sign(X[:, :2])).round(1) + 0
    array([[0.7, 0. ],
           [0. , 0.7],
           [0. , 0. ]])
    """
    options = read_options(base=base, nan_policy=nan_policy, rng=rng)
    plan = read_test(pvalue, method, null, n_resamples, options)
    check_executor(executor)
    check_normalized(normalized, base)
    tables = {"X": X} if Y is None else {"X": X, "Y": Y}
    pairs = _read_pairs(tables, {"given": given}, (groups, weights, theiler), options)
    estimator = read_method(method, "mutual_info", 1, pairs.structure)
    estimates = _estimate(pairs, estimator, normalized, options, executor)
    return conclude_pairs(estimates, pairs, plan, executor, partial(label_matrix, X=X, Y=Y))


def _estimate(
    pairs: Pairs, method: Method, normalized: Normalized, options: Options, executor: Executor
) -> Any:
    if normalized is None:
        return pairs.estimate(method, options, executor)
    sides = [_variables(pairs.xs), _variables(pairs.xs if pairs.ys is None else pairs.ys)]
    sides[1] = [sum(sides[1], ())] if pairs.joint else sides[1]
    normalize = normalizer(normalized, sides, pairs.given, pairs.structure, method, options)
    return normalize(pairs.estimate(method, options, executor))


def _variables(columns: Columns) -> Iterable[Variable]:
    if isinstance(columns, SparseColumns):
        return (columns.dense(slice(index, index + 1)) for index in range(len(columns)))
    return ((column,) for column in columns)


def _read_pairs(
    tables: dict[str, Any], shared: dict[str, Any], rows: tuple[Any, Any, Any], options: Options
) -> Pairs:
    """`tables` have a variable in each column. `shared` ends with the conditioning variables."""
    sparse = {name: SparseColumns.read(X, name) for name, X in tables.items() if is_sparse(X)}
    first_columns = {name: columns.dense(slice(1)) for name, columns in sparse.items()}
    sample = read_sample(tables | first_columns | shared, *rows, apart=tables)
    if not options.omit_missing:
        sample.usable_rows(omit=False)  # refuses gaps before any work
    # Rows that every pair would drop are dropped once.
    common = Sample(sample.variables[len(tables) :], sample.structure)
    kept = common.usable_rows(options.omit_missing)
    sides: list[Columns] = []
    for name, columns in zip(tables, sample.variables, strict=False):
        side = sparse.get(name, columns)
        sides.append(side if kept is None else take_rows(side, kept))
    (*target, given), structure = common if kept is None else common.take(kept)
    count = len(sample.variables[0][0]) if kept is None else int(kept.sum())
    ys = target[0] if target else sides[1] if len(sides) > 1 else None
    return Pairs(sides[0], ys, given, structure, count, joint=bool(target))
