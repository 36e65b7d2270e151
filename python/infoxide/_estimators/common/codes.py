"""Whether integers are amounts or arbitrary codes for classes, judged by their frequencies.

Neighbouring amounts are about equally common. Codes need not be, unless they are sorted by size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind

#: The rank correlation between neighbouring frequencies is above this if they vary smoothly.
_SMOOTH = 0.6
#: The bins of a histogram that shows the shape of the frequencies.
_BINS, _BINS_OF_HUMP = 20, 8


def _histogram(counts: NDArray[Any], bins: int) -> NDArray[np.float64]:
    edges = np.linspace(0, len(counts), min(bins, len(counts)) + 1).astype(np.intp)
    return np.add.reduceat(counts, edges[:-1]) / np.diff(edges)


def _vary_smoothly(counts: NDArray[Any]) -> bool:
    """Whether neighbouring values are about equally common, beside all the others."""
    ordered = np.sort(counts)
    ranks = ordered.searchsorted(counts) + ordered.searchsorted(counts, "right") - len(counts)
    ranks = ranks.astype(float)
    return bool(ranks[1:] @ ranks[:-1] > _SMOOTH * ranks @ ranks)


def _has_shape_of_amounts(column: Column, counts: NDArray[Any]) -> bool:
    """Whether its histogram is smooth, and not merely as that of codes sorted by size is."""
    shape = _histogram(counts, _BINS)
    is_consecutive = np.ptp(column.floats()) < 1.2 * len(counts)
    return _vary_smoothly(shape) and not (is_consecutive and 2 * shape[0] > shape.max())


def has_arbitrary_order(column: Column) -> bool:
    """Whether it has many integer values, whose frequencies show no sign of an order."""
    if column.kind is not Kind.INTEGER or column.ranks.levels < _BINS:
        return False
    counts = np.bincount(column.ranks.level_of_rows())
    return not (_vary_smoothly(counts) or _has_shape_of_amounts(column, counts))


def rises_and_falls(counts: NDArray[Any]) -> bool:
    """Whether the frequencies of a column's values have one hump, as only those of amounts do."""
    shape = _histogram(counts, _BINS_OF_HUMP)
    peak, slopes = shape.argmax(), np.diff(shape) / shape.max()
    is_single = (slopes[:peak] > -0.05).all() and (slopes[peak:] < 0.05).all()
    return bool(is_single and 2 * max(shape[0], shape[-1]) < shape[peak])
