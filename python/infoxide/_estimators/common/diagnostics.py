"""What the data say about which estimator suits them."""

import math

import numpy as np

from ..._inputs import Column, Variable, singleton_share
from .moments import FLAT, Floats, products

#: A statistic this many standard errors from 0 is significant, even among thousands.
_CLEAR = 5.5
_MOST_ROWS = 5000


def most_columns(rows: int) -> float:
    """In how many columns neighbours or kernels can still resolve a density."""
    return max(4, 2 * math.log10(rows))


def is_within_reach(columns: Variable) -> bool:
    """Whether there are rows enough for nearest neighbours to be accurate in these columns."""
    reach = most_columns(len(columns[0]))
    if len(columns) <= reach:
        return True
    # Columns with few values cost nothing while their combinations repeat.
    coarse = tuple(filter(_has_few_values, columns))
    return len(columns) - len(coarse) <= reach and (len(coarse) < 2 or rows_repeat(coarse))


def rows_repeat(columns: Variable) -> bool:
    return singleton_share(columns) <= 0.1


def _has_few_values(column: Column) -> bool:
    return column.is_categorical or column.ranks.levels < 16


def is_smooth(column: Column) -> bool:
    """Whether it has many values, and no point mass."""
    return not (_has_few_values(column) or column.ranks.point_mass())


def has_normal_scores(column: Column) -> bool:
    """Whether its ties leave its normal scores about normal. Counts that are often 0 do not."""
    return is_smooth(column) and not is_heavily_tied(column)


def values_repeat(column: Column) -> bool:
    """Whether it has rows enough for each value to be a class."""
    return 5 * column.ranks.levels <= len(column)


def is_tied(column: Column) -> bool:
    return values_repeat(column) or not is_smooth(column)


def is_heavily_tied(column: Column) -> bool:
    """Whether one value holds a quarter of the rows."""
    ranks, rows = column.ranks, len(column)
    return ranks.levels < rows and 4 * np.bincount(ranks.level_of_rows()).max() > rows


def has_normal_kurtosis(rows: Floats) -> bool:
    """Mardia's test, of the spread of the log density. That sets Renyi's orders apart."""
    dims, count = rows.shape
    axes = np.linalg.qr((rows - rows.mean(axis=1, keepdims=True)).T)[0]
    kurtosis = count * np.square(np.square(axes).sum(axis=1)).sum()
    mean = dims * (dims + 2) * (count - 1) / (count + 1)
    variance = 8 * dims * (dims + 2) * (count - 3) * ((count - dims) ** 2 - 1)
    variance /= (count + 1) ** 2 * (count + 3) * (count + 5)
    return bool(abs(math.log(kurtosis / mean)) * mean < 3 * math.sqrt(variance))


def looks_normal(rows: Floats, clear: float = _CLEAR) -> bool:
    """Whether the residuals of each row on those before it seem to be independent and normal.

    Curvature, clusters and heteroscedasticity show in the correlations of the residuals' sizes.
    """
    if rows.shape[1] > _MOST_ROWS:
        rows = rows[:, np.random.default_rng(0).choice(rows.shape[1], _MOST_ROWS, replace=False)]
    dims, count = rows.shape
    if count <= 2 * dims:  # too few to tell
        return False
    rows = rows - rows.mean(axis=1, keepdims=True)
    scatter = products(rows)
    factor = np.linalg.cholesky(scatter + FLAT * dims * np.eye(dims))
    residuals = np.linalg.solve(factor, rows)
    sizes = abs(residuals)
    tails = sizes.sum(axis=1) - math.sqrt(count * 2 / math.pi)
    sizes -= sizes.mean(axis=1, keepdims=True)
    sizes /= math.sqrt(1 - 2 / math.pi)
    z_scores = products(np.vstack([residuals, sizes]))[dims:] * math.sqrt(count)
    shared = np.triu(z_scores[:, dims:], 1)
    return bool(
        abs(tails).max() < clear * math.sqrt(1 - 3 / math.pi)
        and max(abs(z_scores[:, :dims]).max(), abs(shared).max()) < clear
        and abs(shared.sum()) < clear * dims / math.sqrt(2)
    )
