"""The smooth part of a column's dependence on given measurements."""

from collections.abc import Callable, Sequence

import numpy as np

from .._inputs import Column, normal_scores, quantiles
from .resampling import Floats

#: With fewer rows for each curved term, or more columns, the trend is linear.
_ROWS_PER_TERM, _MOST_CURVED = 8, 32


class Trend:
    """Least squares on a curve for each column, and on a curve of their sum.

    It sees only ranks, where a sum of skewed or bounded columns is far from linear. A lone column
    gets a straight line: there, neighbours follow a curve more closely than these terms do.
    """

    def __init__(self, given: Sequence[Column]) -> None:
        scores = normal_scores(given)
        self._curved = 1 < len(given) <= min(len(scores) / (4 * _ROWS_PER_TERM), _MOST_CURVED)
        if self._curved:
            shares = np.column_stack([quantiles(column) for column in given])
            scores = np.hstack([scores, shares, _bends(scores)])
        self._terms, self._project = scores, _projection(scores)

    def __call__(self, values: Floats) -> Floats:
        fitted = self._project(values)
        if not self._curved:
            return fitted
        return _projection(np.hstack([self._terms, _bends(fitted[:, None])]))(values)


def _bends(values: Floats) -> Floats:
    squares = values * values
    return np.hstack([squares, squares * values])


def _projection(terms: Floats) -> Callable[[Floats], Floats]:
    terms = terms - terms.mean(axis=0)
    # einsum rounds alike at any thread count, which BLAS does not.
    inverse = np.linalg.pinv(np.einsum("ij,ik->jk", terms, terms), 1e-12, hermitian=True)

    def project(values: Floats) -> Floats:
        fitted = np.zeros(len(values))
        for _ in range(2):  # the second pass removes the rounding error of the first
            slopes = inverse @ np.einsum("ij,i->j", terms, values - fitted)
            fitted += np.einsum("ij,j->i", terms, slopes)
        return fitted

    return project
