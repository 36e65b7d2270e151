"""Whether integers are amounts or arbitrary codes for classes, judged by their frequencies.

Neighbouring amounts are about equally common, and go with similar values of other columns. Codes
need do neither, so two of them that depend on each other repeat rows just as copying would.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind

#: The rank correlation between neighbouring frequencies is above this if they vary smoothly.
_SMOOTH = 0.6
#: The bins of a histogram that shows the shape of the frequencies.
_BINS = 20


def _frequencies(column: Column) -> NDArray[np.intp]:
    """The number of rows with each distinct value, in the order of the values."""
    return np.bincount(column.ranks.level_of_rows())


def _vary_smoothly(counts: NDArray[Any]) -> bool:
    """Whether neighbouring values are about equally common, beside all the others."""
    ordered = np.sort(counts)
    ranks = ordered.searchsorted(counts) + ordered.searchsorted(counts, "right") - len(counts)
    ranks = ranks.astype(float)
    return bool(ranks[1:] @ ranks[:-1] > _SMOOTH * ranks @ ranks)


def _has_shape_of_amounts(column: Column, counts: NDArray[Any]) -> bool:
    """Whether its histogram is smooth, and not merely as that of codes sorted by size is."""
    edges = np.linspace(0, len(counts), min(_BINS, len(counts)) + 1).astype(np.intp)
    shape = np.add.reduceat(counts, edges[:-1]) / np.diff(edges)
    is_consecutive = np.ptp(column.floats()) < 1.2 * len(counts)
    return _vary_smoothly(shape) and not (is_consecutive and 2 * shape[0] > shape.max())


def has_arbitrary_order(column: Column) -> bool:
    """Whether it has many integer values, whose frequencies show no sign of an order."""
    if column.kind is not Kind.INTEGER or column.ranks.levels < _BINS:
        return False
    counts = _frequencies(column)
    return not (_vary_smoothly(counts) or _has_shape_of_amounts(column, counts))


def overdispersion(counts: NDArray[Any]) -> float:
    """By what share neighbouring counts differ more than Poisson's would. 0 if not clearly so."""
    steps = np.sort(np.square(np.diff(counts)))[:-2]  # less those of a point mass
    excess = float(steps.sum() / (2 * counts.sum())) - 1
    return excess if excess > 2 * math.sqrt(3 / len(counts)) else 0.0


def may_be_codes(column: Column, cells: Column) -> bool:
    """Whether a table's finest column is more like codes than like amounts in copied rows.

    `cells` has one class for each distinct row of the table.
    """
    count, sizes = column.ranks.levels, np.bincount(cells.codes)
    if column.kind is Kind.CONTINUOUS or len(sizes) < 1.5 * count:
        return False
    distinct = np.bincount(column.ranks.level_of_rows(), 1 / sizes[cells.codes])
    if _has_shape_of_amounts(column, distinct):
        return False
    # Copies overdisperse the frequencies by about their number, and merging them undoes that.
    copies = sizes @ (sizes - 1) / len(column)
    if overdispersion(distinct) or overdispersion(_frequencies(column)) < copies / 4 - 0.5:
        return True
    # Nearly identical labellings pass for that, but their few distinct rows repeat very unequally.
    return bool(4 * len(sizes) < len(column) and copies > 2 * np.median(sizes))
