"""Feature scores with scikit-learn's arguments and conventions."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, check_random_state, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from .._auto import Auto
from .._estimators import KNN
from .._estimators.pairs import Pairs
from .._inputs import (
    Column,
    Kind,
    Seed,
    Variable,
    check_aligned,
    check_count,
    column_names,
    continuous,
    labels,
    read_options,
    read_paired,
    read_structure,
)

#: Sparse input is made dense this many values at a time.
_DENSE_VALUES = 1 << 20


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    groups: Any = None,
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """Estimate the mutual information $I(X_j; y)$ between each feature and a continuous target.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n_samples, n_features)
    y : array_like of shape (n_samples,)
    discrete_features : "auto", bool or array_like
        Which features are categorical: all, none, a mask, or their indices. ``"auto"`` means the
        columns of a sparse X that hold whole numbers, and none of a dense one.
    n_neighbors : int
    copy : bool
        Has no effect: X is never changed.
    random_state : int, numpy.random.RandomState or None
        Seeds the noise that breaks ties. None gives the same result at each call.
    n_jobs : int or None
        Has no effect: `infoxide.set_num_threads` or ``OMP_NUM_THREADS`` sets the thread count.
    groups : array_like of shape (n_samples,), optional
        Rows with one id depend on each other, and the scores are then about new groups.
    sample_weight : array_like of shape (n_samples,), optional
        Relative weights. The scores are those of the weighted distribution.

    Returns
    -------
    ndarray of shape (n_features,)
        In nats, clipped at 0. A feature that cannot be scored, such as an id, gets NaN and a
        warning, and scikit-learn's selectors rank it last.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69,
    066138.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> X = np.random.default_rng(1).normal(size=(1_000, 3))
    >>> int(ix.sklearn.mutual_info_regression(X, np.sin(3 * X[:, 1]) + X[:, 0] / 4).argmax())
    1
    """
    return _scores(
        X,
        y,
        Kind.CONTINUOUS,
        discrete_features,
        n_neighbors,
        random_state,
        n_jobs,
        groups,
        sample_weight,
    )


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    groups: Any = None,
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """Estimate the mutual information $I(X_j; y)$ between each feature and a class label.

    Parameters
    ----------
    X, y, discrete_features, n_neighbors, copy, random_state, n_jobs, groups, sample_weight
        As in `mutual_info_regression`.

    Returns
    -------
    ndarray of shape (n_features,)
        In nats, clipped at 0.

    References
    ----------
    Ross (2014). Mutual information between discrete and continuous data sets. PLoS ONE 9, e87357.

    Examples
    --------
    >>> import infoxide as ix
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> selector = SelectKBest(ix.sklearn.mutual_info_classif, k=2)
    >>> selector.fit(*load_iris(return_X_y=True)).get_support(indices=True).tolist()
    [2, 3]
    """
    return _scores(
        X,
        y,
        Kind.CATEGORICAL,
        discrete_features,
        n_neighbors,
        random_state,
        n_jobs,
        groups,
        sample_weight,
    )


def _scores(
    X: Any,
    y: Any,
    target: Kind,
    discrete: Any,
    n_neighbors: int,
    random_state: Any,
    n_jobs: Any,
    groups: Any,
    sample_weight: Any,
) -> NDArray[np.float64]:
    method = Auto(KNN(k=check_count("n_neighbors", n_neighbors)))
    options = read_options(rng=_seed(random_state))
    if not isinstance(n_jobs, Integral | None):
        raise TypeError(f"n_jobs must be an integer or None; got {n_jobs!r}")
    check_unconverted(X, y)
    names = None if sparse.issparse(X) else column_names(X)
    X, y = check_X_y(X, y, accept_sparse="csc", y_numeric=target is Kind.CONTINUOUS)
    assert_all_finite(y, input_name="y")  # None became NaN after that check
    if target is Kind.CATEGORICAL:
        check_classification_targets(y)
    [[outcome]] = read_paired({"y": labels(y) if target is Kind.CATEGORICAL else y})
    if target is Kind.CONTINUOUS and outcome.values.dtype.kind not in "biuf":
        raise TypeError("y holds strings; use mutual_info_classif for class labels")
    blocks = _features(X, _discrete_mask(discrete, X), names)
    structure = read_structure(len(y), None, groups, sample_weight, weights_name="sample_weight")
    y = (outcome.read_as(target),)
    scores = [
        Pairs(block, y, (), structure, X.shape[0], joint=True).estimate(method, options, None)
        for block in blocks
    ]
    return np.maximum(np.concatenate(scores)[:, 0], 0)


def _seed(random_state: Any) -> Seed:
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, minimum=0)
    return 0 if random_state is None else int(check_random_state(random_state).randint(2**31))


def check_unconverted(X: Any, y: Any) -> None:
    """What scikit-learn's conversion would lose."""
    if np.ma.is_masked(X) or np.ma.is_masked(y):
        raise ValueError('found masked entries; use ix.mutual_info_scores with nan_policy="omit"')
    # Pipelines renumber rows freely, but the same index in another order is a mistake.
    first, second = (getattr(data, "index", None) for data in (X, y))
    indexed = hasattr(first, "isin") and hasattr(second, "isin")
    if indexed and not first.equals(second) and first.isin(second).all():  # type: ignore[union-attr]
        check_aligned({"X": X, "y": y})


def _discrete_mask(discrete: Any, X: Any) -> NDArray[np.bool_]:
    count = X.shape[1]
    if isinstance(discrete, str) and discrete == "auto":
        if not sparse.issparse(X):
            return np.zeros(count, bool)
        # Counts are categories, as in scikit-learn. Weights, such as TF-IDF, are not.
        fractions = np.cumsum(np.append(0, X.data % 1 != 0))
        return np.asarray(np.diff(fractions[X.indptr]) == 0)
    chosen = np.asarray(discrete)
    if chosen.dtype == bool and chosen.shape in ((), (count,)):
        return np.broadcast_to(chosen, count)
    indices = chosen.dtype.kind in "iu" or chosen.size == 0
    if not (indices and chosen.ndim == 1 and ((-count <= chosen) & (chosen < count)).all()):
        raise ValueError(
            f'discrete_features must be "auto", a bool, or a mask or indices of the {count} '
            f"features; got {discrete!r}"
        )
    return np.isin(np.arange(count), chosen % count)


def _features(X: Any, discrete: NDArray[np.bool_], names: list[Any] | None) -> Iterator[Variable]:
    """The columns in blocks, so that few of a sparse matrix are dense at once."""
    step = max(_DENSE_VALUES // X.shape[0], 1) if sparse.issparse(X) else X.shape[1]
    for start in range(0, X.shape[1], step):
        block = X[:, start : start + step].toarray(order="F") if sparse.issparse(X) else X
        [columns] = read_paired({"X": continuous(block)})
        yield tuple(
            Column(
                f"X[:, {index}]" if names is None else f"X[{names[index]!r}]",
                column.values,
                Kind.CATEGORICAL if discrete[index] else Kind.CONTINUOUS,
            )
            for index, column in enumerate(columns, start)
        )
