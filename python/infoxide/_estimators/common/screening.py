"""Quick tests of independence, which tell the default where a costlier model could find more.

The matrices have a sample in each row, and columns on the scale of normal scores. Given
`drawn`, a stack of matrices like y from some model, a test looks only for what that model misses.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import combinations_with_replacement, compress

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Variable
from .contrastive import by_distance
from .views import Matrix

#: The frequencies of a column's Fourier features, or waves. The lowest acts like x and x^2.
_FREQUENCIES = np.array([0.8, 2, 3.5, 5, 6.5, 8, 9.5, 11, 12.5], np.float32)
_MOST_PRODUCTS, _MOST_VALUES = 2e9, 6e6
#: The chance of a false alarm among all pairs of columns, and the like in standard errors.
_LEVEL, _CLEAR = 0.002, 4.5
#: The degrees of the polynomials that are compared, each with the most columns that it takes.
_POLYNOMIALS = [((2, 50), (1, 64)), ((1, 64), (2, 50)), ((2, 12), (2, 12)), ((3, 20), (1, 8))]
_LINES = [((1, 160), (1, 160))]
_NEIGHBOR_ROWS, _PAIRED_ROWS = 500, 256


def pair_strengths(x: Matrix, y: Matrix, drawn: Matrix | None = None) -> Matrix:
    """For each pair of columns: how clearly they depend, where above 1 is beyond chance.

    That is the largest correlation between a wave of one and a wave of the other, over its
    Bonferroni threshold. Wide tables get fewer waves, and then fewer rows.
    """
    pairs, every = x.shape[1] * y.shape[1], 2 * len(_FREQUENCIES)
    rows = min(len(x), max(int(_MOST_PRODUCTS / (4 * every * pairs)), 2000), 10_000)
    plans = [[(every, every)], [(every, 2), (2, every)], [(2, 2)], [(1, 1)]]
    for plan in plans:
        tests = pairs * sum(a * b for a, b in plan)
        widest = max(a * x.shape[1] + b * y.shape[1] for a, b in plan)
        if tests * rows <= _MOST_PRODUCTS and widest * rows <= 4 * _MOST_VALUES:
            break
    largest = np.zeros((x.shape[1], y.shape[1]), np.float32)
    for a, b in plan:
        first, second = _waves(x, a, rows), _waves(y, b, rows, drawn)
        sums = abs(first @ second.T)
        if drawn is not None:  # the variance of the model's draws depends on x
            sums /= np.sqrt(np.maximum(np.square(first) @ np.square(second).T / rows, 1))
        np.maximum(largest, sums.reshape(a, x.shape[1], b, -1).max(axis=(0, 2)), out=largest)
    return largest / math.sqrt(2 * rows * math.log(tests / _LEVEL))


def _contrast(
    features: Callable[[Matrix], Matrix], matrix: Matrix, drawn: Matrix | None, rows: int
) -> Matrix:
    """The features of the first rows, less their mean over the draws."""
    found = features(matrix[:rows])
    if drawn is not None:
        found -= sum(features(each[:rows]) for each in drawn) / len(drawn)
    return found


def _sinusoids(matrix: Matrix, count: int) -> Matrix:
    columns, waves = matrix.T.copy(), np.empty((count, *matrix.T.shape), np.float32)
    for index, wave in enumerate(waves):
        (np.sin, np.cos)[index % 2](_FREQUENCIES[index // 2] * columns, out=wave)
    return waves.reshape(-1, len(matrix))


def _waves(matrix: Matrix, count: int, rows: int, drawn: Matrix | None = None) -> Matrix:
    """(count * columns, rows), centred. A rare value is not scaled up, as it would mislead."""
    flat = _contrast(partial(_sinusoids, count=count), matrix, drawn, rows)
    flat -= flat.mean(axis=1, keepdims=True)
    flat /= np.sqrt(np.maximum(np.einsum("ij,ij->i", flat, flat) / rows, 0.1))[:, None]
    return flat


def shows_nonlinear_dependence(x: Matrix, y: Matrix, drawn: Matrix | None = None) -> bool:
    """Whether two white, uncorrelated matrices depend on each other along any directions."""
    x, y = (np.clip(each, -3.5, 3.5, dtype=np.float32) for each in (x, y))
    drawn = None if drawn is None else drawn.clip(-3.5, 3.5)
    radii = _log_radii(x), _contrast(_log_radii, y, drawn, len(y))
    correlate = partial(_correlate, robust=drawn is not None)
    if correlate(radii[0], np.vstack([radii[1], y.T])) or correlate(x.T.copy(), radii[1]):
        return True
    if _neighbors_agree(x[:_NEIGHBOR_ROWS], y[:_NEIGHBOR_ROWS]):
        return True
    for shapes in _POLYNOMIALS + _LINES * (drawn is not None):
        terms = [
            _terms(d, min(most, m.shape[1])) for (d, most), m in zip(shapes, (x, y), strict=True)
        ]
        rows = int(_MOST_VALUES / sum(each.shape[1] for each in terms))
        of_y = partial(_monomials, terms=terms[1])
        null = drawn if len(terms[1]) > 1 else None  # a residual's mean is 0 already
        if correlate(_monomials(x[:rows], terms[0]), _contrast(of_y, y, null, rows)):
            return True
    return False


def classes_differ(columns: Iterable[Column], values: Matrix) -> Iterator[bool]:
    """For each column: whether the means of `values` differ by its classes, as variances may."""
    from scipy.sparse import csc_array

    rows, values = len(values), values - values.mean(axis=0)
    values /= math.sqrt(np.einsum("ij,ij", values, values) / rows) + 1e-30
    spread = np.square(values.T @ values / rows).sum()
    table = np.c_[np.ones(rows, np.float32), np.einsum("ij,ij->i", values, values), values]
    for column in columns:
        sums = csc_array((table[:, 0], column.codes, np.arange(rows + 1))) @ table
        sizes, squares, sums = sums[:, 0].clip(1), sums[:, 1], sums[:, 2:]
        # The products of different rows of one class have a mean of 0 if the means are equal.
        total = ((np.square(sums).sum(axis=1) - squares) / sizes).sum()
        variance = 2 * max((squares / sizes) ** 2 @ (1 - 1 / sizes), np.sum(1 - 1 / sizes))
        yield bool(total > 3.5 * math.sqrt(spread) * (math.sqrt(variance) + 2))


def telling_as_classes(columns: Variable, known: Matrix, other: Matrix) -> Variable:
    """The columns whose classes predict what a regression on `known` leaves of `other`."""
    if not columns:
        return ()
    known = np.c_[np.ones(len(known), np.float32), known]
    slopes = np.linalg.lstsq(known.T @ known, known.T @ other, rcond=1e-5)[0]
    return tuple(compress(columns, classes_differ(columns, other - known @ slopes)))


def rows_for_power(columns: int) -> int:
    """From so many rows, a cubic in these columns is noticed if it explains 5% of a variance.

    In a few columns, the waves and the neighbours notice what the polynomials miss.
    """
    return 0 if columns < 8 else math.ceil(_CLEAR * math.sqrt(2 * math.comb(columns + 2, 3)) / 0.05)


def _log_radii(matrix: Matrix) -> Matrix:
    return np.log(np.einsum("ij,ij->i", matrix, matrix) + 0.1)[None]


@lru_cache(maxsize=64)
def _terms(degree: int, columns: int) -> NDArray[np.intp]:
    return np.array([*combinations_with_replacement(range(columns), degree)]).T


def _monomials(matrix: Matrix, terms: NDArray[np.intp]) -> Matrix:
    columns = matrix.T.copy()
    products = columns[terms[0]]
    for factors in terms[1:]:
        products *= columns[factors]
    if len(terms) == 3:  # a cubic is mostly a line, which would only add noise
        products -= (products @ matrix / len(matrix)) @ columns
    return products


def _correlate(a: Matrix, b: Matrix, *, robust: bool) -> bool:
    """HSIC's test between two sets of features, one in each array row, which it centres.

    If `robust`, it allows for rows in which both are larger than in others.
    """
    rows = a.shape[1]
    own, apart, variance = np.ones(rows), 1.0, 2.0 * rows**2
    for features in (a, b):
        features -= features.mean(axis=1, keepdims=True)
        squares = np.einsum("ij,ij->j", features, features)
        own, apart = own * squares, apart * squares.mean(dtype=float)
        # Powers of a rare class's indicator are too heavy-tailed for a few rows to show.
        if robust and len(features) <= _PAIRED_ROWS:
            variance *= np.square(features @ features.T / rows, dtype=float).sum()
        else:
            few = features[:, :_PAIRED_ROWS]
            variance *= np.square(few[:, ::2].T @ few[:, 1::2], dtype=float).mean()
    if robust:
        variance *= max(own.mean() / (apart + 1e-30), 1) ** 2
    # The null distribution is skewed where features are few, and the margin allows for that.
    margin = _CLEAR * math.sqrt(variance) + _CLEAR * variance / max(own.sum(), 1e-30)
    return bool(np.square(a @ b.T, dtype=float).sum() - own.sum() > margin)


def _neighbors_agree(x: Matrix, y: Matrix) -> bool:
    """Whether rows that are nearest in x are alike in y."""
    nearness = by_distance(x, x)
    np.fill_diagonal(nearness, -np.inf)
    agreements = np.einsum("ij,ij->i", y, y[nearness.argmax(axis=1)])
    return bool(agreements.sum() > _CLEAR * math.sqrt(1.5 * agreements @ agreements))
