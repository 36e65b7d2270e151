"""What the data say about which estimator suits them."""

import math
from collections.abc import Iterable

import numpy as np

from .._estimators.gaussian.moments import FLAT, Floats, products
from .._inputs import Column

#: A statistic this many standard errors from 0 is no accident, even among thousands.
_CLEAR = 5.5
_MOST_ROWS = 5000


def dimension(columns: Iterable[Column]) -> float:
    """The number of columns, where one with few values counts for a fraction."""
    return sum(
        math.log(c.classes if c.is_labels else c.ranks.levels) / math.log(len(c)) for c in columns
    )


def reach(rows: int) -> float:
    """The dimension up to which nearest neighbours are accurate."""
    return max(4, 2 * math.log10(rows))


def is_smooth(column: Column) -> bool:
    """Whether a normal distribution could stand for it."""
    return not column.is_labels and column.ranks.levels >= 16 and not column.ranks.point_mass()


def looks_normal(rows: Floats) -> bool:
    """Whether the residuals of each row on those before it seem to be independent and normal.

    Bends, clusters and changing spread show in the correlations of the residuals' sizes.
    """
    if rows.shape[1] > _MOST_ROWS:
        rows = rows[:, np.random.default_rng(0).choice(rows.shape[1], _MOST_ROWS, replace=False)]
    dims, count = rows.shape
    rows = rows - rows.mean(axis=1, keepdims=True)
    scatter = products(rows)
    factor = np.linalg.cholesky(scatter + FLAT * dims * np.eye(dims))
    residuals = np.linalg.solve(factor, rows)
    sizes = abs(residuals)
    tails = sizes.sum(axis=1) - math.sqrt(count * 2 / math.pi)
    sizes -= sizes.mean(axis=1, keepdims=True)
    sizes /= math.sqrt(1 - 2 / math.pi)
    links = products(np.vstack([residuals, sizes]))[dims:] * math.sqrt(count)
    shared = np.triu(links[:, dims:], 1)
    return bool(
        abs(tails).max() < _CLEAR * math.sqrt(1 - 3 / math.pi)
        and max(abs(links[:, :dims]).max(), abs(shared).max()) < _CLEAR
        and abs(shared.sum()) < _CLEAR * dims / math.sqrt(2)
    )
