"""Nested ways to bin a column of two pooled samples. No edge depends on a row's sample."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind

Counts = NDArray[np.int64]

#: A bin should hold about this many rows of the smaller sample, if the two are alike.
_FEWEST, _FEWEST_OF_Y = 2.5, 6
#: A smaller bin, down to this many pooled rows, is kept where a full one would swallow it.
_SMALLEST = 5
_WIDEST_STEP, _REACH = 2.0, 6.0  # in normal scores
#: Of the widest step: usually, and where the samples alternate within the finest usual bins.
_MOST_HALVINGS, _MOST_FINE_HALVINGS = 7, 12
#: The z-statistics at which some binning shows that the samples differ, and that finer ones may.
CLEAR, _CLEAR_RUNS = 3.0, 3.5
_LAG = 12


@dataclass(frozen=True)
class Binnings:
    """Rows in an order, and for each binning, the places in it at which the bins start and end."""

    order: NDArray[Any]
    edges: list[NDArray[np.int64]]

    def counts(self, x_rows: int) -> list[tuple[Counts, Counts]]:
        """Each binning's counts of x and of y."""
        every = np.unique(np.concatenate(self.edges))
        within = np.add.reduceat(self.order < x_rows, every[:-1], dtype=np.int64)
        before = np.append(0, np.cumsum(within))
        totals = [before[np.searchsorted(every, edges)] for edges in self.edges]
        return [
            (in_x := total[1:] - total[:-1], edges[1:] - edges[:-1] - in_x)
            for total, edges in zip(totals, self.edges, strict=True)
        ]

    def bins(self, sizes: Counts) -> NDArray[np.intp]:
        """Each row's bin, from the sizes of the bins."""
        bins = np.empty(len(self.order), np.intp)
        bins[self.order] = np.repeat(np.arange(len(sizes)), sizes)
        return bins


def sparse_starts(in_y: NDArray[Any]) -> NDArray[np.intp]:
    """Where bins start, once those are joined that have too little of y to show a high ratio."""
    blocks, is_full = (np.cumsum(in_y) - in_y) // _FEWEST_OF_Y, in_y >= _FEWEST_OF_Y
    return np.flatnonzero(np.append(True, (blocks[1:] > blocks[:-1]) | is_full[1:]))


def least_size(rows: int, x_rows: int) -> float:
    """The fewest pooled rows that make a bin."""
    return _FEWEST * rows / min(x_rows, rows - x_rows)


def binnings_of_both(column: Column, x_rows: int) -> tuple[Binnings, int]:
    """The usual binnings, then finer ones if those show more, and the last usual one's index."""
    ways = binnings(column, x_rows)
    last = len(ways.edges) - 1
    if not column.is_categorical and _has_runs(ways.order < x_rows, ways.edges[last]):
        finer = binnings(column, x_rows, fine=True).edges[last:]
        return Binnings(ways.order, ways.edges + finer), last
    return ways, last


def _has_runs(in_x: NDArray[np.bool_], edges: NDArray[np.int64]) -> bool:
    """Whether nearby rows are too often of one sample: in one bin (a spike), or in all (a comb).

    The rows are `_LAG` ranks apart, so that a few near copies of each row do not count.
    """
    starts, sizes = edges[:-1], np.diff(edges)
    share = np.add.reduceat(in_x, starts, dtype=np.int64) / sizes
    excess = np.zeros(len(in_x) + _LAG, np.float32)
    own = np.subtract(in_x, np.repeat(share.astype(np.float32), sizes), out=excess[:-_LAG])
    squares, near, far = (
        np.add.reduceat(own * excess[lag : lag + len(own)], starts) for lag in (0, 1, _LAG)
    )
    alike = (near.sum() / (squares.sum() + 1)) ** 2
    variances = (1 + squares**2 / sizes) * (1 + alike) / (1 - alike)  # Bartlett's formula
    scores = far.sum() / math.sqrt(variances.sum()), (far / np.sqrt(variances)).max()
    return bool(max(scores) > _CLEAR_RUNS)


def binnings(column: Column, x_rows: int, *, fine: bool = False) -> Binnings:
    """From one bin to the finest. Numbers get bins of equal width in their normal scores."""
    rows, least = len(column), least_size(len(column), x_rows)
    if column.is_categorical:
        return _of_categories(column, least)
    halvings = int(np.clip(math.log2(rows) / 2 - 2.4, 2, _MOST_HALVINGS))
    if fine:
        halvings = int(np.clip(math.log2(0.4 * rows / least), halvings, _MOST_FINE_HALVINGS))
    cuts = [(_shares(level) * rows).round().astype(np.int64) for level in range(halvings + 1)]
    between = np.sort([x_rows, rows - x_rows])  # where disjoint samples meet
    cuts = [between[:1], between[1:], *cuts[:-1], np.sort(np.append(cuts[-1], between))]
    if column.ranks.levels < rows:
        sizes = np.bincount(column.ranks.level_of_rows())
        ends = np.append(0, np.cumsum(sizes))
        # Tied rows share a bin, and a point mass has one of its own.
        masses = np.flatnonzero(sizes >= 10 * rows / len(sizes))
        inside = [np.searchsorted(ends, each, "right").clip(max=len(sizes)) for each in cuts]
        cuts = [
            ends[np.unique(np.concatenate([at - (sizes[at - 1] >= least), at, masses, masses + 1]))]
            for at in inside
        ]
        if column.kind is not Kind.CONTINUOUS or len(sizes) * least < rows:
            cuts.append(ends)  # the values may be codes, whose order says nothing
    edges = [_spaced(each.tolist(), rows, least) for each in cuts]
    return Binnings(column.ranks.order(), [np.array([0, rows]), *edges])


@cache
def _shares(halvings: int) -> NDArray[np.float64]:
    step = _WIDEST_STEP / 2**halvings
    scores = np.arange(-_REACH, _REACH + step / 2, step)
    return np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in scores])


def _spaced(cuts: list[int], rows: int, least: float) -> NDArray[np.int64]:
    """The edges of bins of `least` rows, and of smaller ones beside those.

    A small sample's new category may be a small part of the pooled rows, and still all of its own.
    """
    edges = [0]
    for cut, following in pairwise([*cuts, rows]):
        before, after = cut - edges[-1], rows - cut
        if min(before, after) >= least or (
            min(before, after) >= _SMALLEST and max(before, following - cut) >= least
        ):
            edges.append(cut)
    return np.array([*edges, rows])


def _of_categories(column: Column, least: float) -> Binnings:
    """The rare classes share a bin. Each binning counts more of them as rare than the next."""
    sizes = np.bincount(column.codes)
    by_size = np.argsort(sizes, kind="stable")
    places = np.empty(len(sizes), np.min_scalar_type(len(sizes)))
    places[by_size] = np.arange(len(sizes))
    ends = np.cumsum(sizes[by_size])
    firsts = np.searchsorted(sizes[by_size], [64 * least, 8 * least, least])
    cuts = [ends[max(first - 1, 0) :].tolist() for first in np.unique(firsts)]
    if least > _SMALLEST:  # the finest keeps rare classes of different sizes apart
        changes = np.flatnonzero(np.diff(sizes[by_size][: firsts[-1]]))
        cuts.append(ends[changes].tolist() + cuts[-1])
    edges = [_spaced(each, len(column), least) for each in cuts]
    return Binnings(
        np.argsort(places[column.codes], kind="stable"), [np.array([0, len(column)]), *edges]
    )


def rare_share(column: Column, x_rows: int) -> float:
    """The share of x's rows whose class is too rare to count: in the pooled sample, or in y."""
    in_x, in_y = _class_counts(column, x_rows)
    is_rare = (in_x + in_y < least_size(len(column), x_rows)) | (in_y < _FEWEST)
    return float(in_x[is_rare].sum() / x_rows)


def _class_counts(column: Column, x_rows: int) -> list[Counts]:
    return [
        np.bincount(part, minlength=column.classes) for part in np.split(column.codes, [x_rows])
    ]


def has_new_category(column: Column, x_rows: int) -> bool:
    """Whether y lacks a class of which it would have had ten rows, at x's rate."""
    in_x, in_y = _class_counts(column, x_rows)
    return bool(in_x[in_y == 0].max(initial=0) * min((len(column) - x_rows) / x_rows, 1) >= 10)
