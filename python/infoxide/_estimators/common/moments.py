"""From columns to correlation matrices, and the algebra on those."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import Column, normal_scores

Floats = NDArray[np.float64]

#: A direction with less than this share of a column's variance is round-off.
FLAT = 1e-12
_CHUNK = 1 << 21  # values multiplied at a time


def standardized(columns: Sequence[Column]) -> tuple[Floats, Floats]:
    """The columns as centred rows of length 1, and the log of each one's length before that."""
    rows = np.array([column.floats() for column in columns])
    # A power of two rescales exactly, and keeps the squares in range.
    exponents = np.frexp(np.maximum(rows.max(axis=1), -rows.min(axis=1)))[1]
    np.ldexp(rows, -exponents[:, None], out=rows)
    rows -= rows[:, :1].copy()
    return rows, np.log(_native.standardize(rows)) + exponents * math.log(2)


def scored(columns: Sequence[Column]) -> Floats:
    """The columns' normal scores, as centred rows of length 1."""
    rows = normal_scores(columns).T
    _native.standardize(rows)
    return rows


def dot(a: Floats, b: Floats) -> float:
    """Unlike that of BLAS, this sum does not depend on the thread count."""
    return float(np.einsum("i,i", a, b))


def width(column: Column) -> int:
    """A categorical column becomes one indicator for each class."""
    return column.classes if column.is_categorical else 1


def spans(widths: Iterable[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def products(rows: Sequence[Floats] | Floats) -> Floats:
    """The dot product of every pair of rows."""
    if isinstance(rows, np.ndarray):
        return rows @ rows.T
    step = max(_CHUNK // len(rows), 1024)
    if len(rows[0]) <= step:
        return products(np.array(rows))
    starts = range(0, len(rows[0]), step)
    parts = (products(np.array([row[start : start + step] for row in rows])) for start in starts)
    return sum(parts, np.zeros((len(rows), len(rows))))


def correlations(columns: Sequence[Column], row_of: dict[Column, Floats]) -> Floats:
    """The products of the continuous columns and the categorical ones' centred indicators."""
    rows = [row_of[column] for column in columns if not column.is_categorical]
    if len(rows) == len(columns):
        return products(rows)
    places = spans(map(width, columns))
    measured = [at.start for at, c in zip(places, columns, strict=True) if not c.is_categorical]
    matrix = np.empty((places[-1].stop, places[-1].stop))
    if rows:
        matrix[np.ix_(measured, measured)] = products(rows)
    labels = [
        (at, codes := c.codes.astype(np.intp), np.sqrt(np.bincount(codes)))
        for at, c in zip(places, columns, strict=True)
        if c.is_categorical
    ]
    for at, codes, roots in labels:
        for index, row in zip(measured, rows, strict=True):
            matrix[index, at] = matrix[at, index] = np.bincount(codes, row) / roots
    for (at, codes, roots), (other_at, others, other_roots) in combinations_with_replacement(
        labels, 2
    ):
        scale = np.outer(roots, other_roots)
        cells = np.bincount(codes * len(other_roots) + others, minlength=scale.size)
        matrix[at, other_at] = cells.reshape(scale.shape) / scale - scale / len(codes)
        matrix[other_at, at] = matrix[at, other_at].T
    return matrix


def whitener(covariance: Floats, flat: float = FLAT) -> Floats:
    """Rows that map onto uncorrelated coordinates of variance 1, less the flat directions."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > flat * len(covariance)
    return (directions[:, kept] / np.sqrt(variances[kept])).T


def pivots(correlations: Floats) -> Floats | None:
    """The diagonal of Cholesky's factor, or None if `whitener` would drop a direction."""
    flat = FLAT * len(correlations)
    try:
        found = np.linalg.cholesky(correlations).diagonal().astype(float)
        # With variances up to 1, all eigenvalues but the least have a product under e.
        if math.prod(found.tolist()) ** 2 <= math.e * flat:
            lowered = correlations.copy()
            lowered.flat[:: len(lowered) + 1] -= flat
            np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return None
    return found


def symmetric_whitener(covariance: Floats) -> Floats:
    """Columns that whiten, and that keep each variable near its own axis if none is flat."""
    axes = whitener(covariance, 1e-9 * covariance.diagonal().max())
    if len(axes) < len(covariance):
        return axes.T
    return axes.T @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))


@lru_cache(maxsize=1024)
def log_determinant_excess(dims: int, freedom: int) -> float:
    """The mean excess of the log-determinant of a normal sample's scatter over the covariance's."""
    from scipy.special import digamma

    return float(digamma((freedom - np.arange(dims)) / 2).sum()) + dims * math.log(2)


def residuals(rows: Floats, predictors: Floats) -> tuple[Floats, int]:
    """What least squares on centred `predictors` leaves of centred `rows`, and their rank."""
    lengths = np.linalg.norm(predictors, axis=1)
    basis = whitener(products(predictors) / np.outer(lengths, lengths)) / lengths @ predictors
    return rows - rows @ basis.T @ basis, len(basis)
