"""How many separate draws stand behind each set of equal rows, if some rows are copies.

Rounded rows also agree by chance, which is evidence, so as many of them must stay distinct.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind, joint_codes, numeric_of, row_of_each_class

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

#: The chance of a cell is judged from so many values on either side.
_REACH = 8
#: Columns of up to so many values may name classes that were copied at rates of their own.
_FEW_CLASSES = 20
#: A row with this many times the copies of the tenth commonest is a point mass, and no copy.
_POINT_MASS = 10


def finest(columns: Sequence[Column]) -> Column:
    return max(columns, key=lambda column: column.ranks.levels)


def is_mass(counts: Indices) -> NDArray[np.bool_]:
    return counts > _POINT_MASS * np.sort(counts)[-_POINT_MASS:][0]


def _grid_positions(column: Column) -> Indices:
    """The place of each distinct value, in steps of the commonest gap between them.

    A gap of no whole number of steps is beyond reach, as all are in a column that is not rounded.
    """
    values = np.empty(column.ranks.levels)
    values[column.ranks.level_of_rows()] = column.floats()
    gaps = np.diff(values)
    ordered = np.sort(gaps)
    step = ordered[np.argmax(ordered.searchsorted(1.02 * ordered) - np.arange(len(gaps)))]
    steps = (gaps / step).clip(max=_REACH + 1)
    is_whole = abs(steps - steps.round().clip(min=1)) < 0.05
    is_whole &= np.mean(is_whole[steps <= _REACH]) > 0.3  # by chance, a tenth are
    return np.r_[0, np.where(is_whole, steps.round(), _REACH + 1).cumsum()].astype(np.intp)


class Cells:
    """The distinct rows of a table. Each array has a value for each."""

    def __init__(self, columns: Sequence[Column]) -> None:
        joint = joint_codes(columns)
        self.codes, self.rows = joint.codes, row_of_each_class(joint)
        self.counts = np.bincount(self.codes)
        anchors = sorted(numeric_of(columns), key=lambda column: -column.ranks.levels)[:2]
        if not anchors:
            self.classes = self._codes_of([])
            self.originals = np.where(is_mass(self.counts), self.counts, 1)
            return
        few = [c for c in columns if c is not anchors[0] and c.ranks.levels <= _FEW_CLASSES]
        self.classes = self._codes_of(sorted(few, key=lambda column: column.ranks.levels)[:1])
        rests = [self._codes_of([c for c in columns if c is not each]) for each in anchors]
        chances = [
            self._equal_by_chance(anchor, rest)
            for anchor, rest in zip(anchors, rests, strict=True)
            if anchor is anchors[0] or anchor.ranks.levels > _FEW_CLASSES
        ]
        order = np.lexsort((self._levels(anchors[0]), rests[0]))
        self.originals = self._originals(np.max(chances, axis=0), order)

    def on_grid(self, column: Column) -> list[Floats]:
        """At each place of its grid: the rows, their originals, and the sum of squared copies."""
        places = _grid_positions(column)[self._levels(column)]
        weights = self.counts, self.originals, self.counts**2 / self.originals
        return [np.bincount(places, each).astype(float) for each in weights]

    def _levels(self, column: Column) -> Indices:
        return column.ranks.level_of_rows()[self.rows].astype(np.intp)

    def _codes_of(self, columns: Sequence[Column]) -> Indices:
        if not columns:
            return np.zeros(len(self.rows), np.intp)
        return joint_codes(columns).codes[self.rows].astype(np.intp)

    def _originals(self, by_chance: Floats, order: Indices) -> Indices:
        counts = self.counts
        weights = counts / (1 + by_chance)
        excess = np.bincount(self.classes, weights * (counts - 1 - by_chance))
        by_copying = (excess / np.bincount(self.classes, weights)).clip(min=1e-9)[self.classes]
        expected = (counts - 1) * (by_chance + 1e-6) / (by_chance + by_copying) / (1 + by_copying)
        # Rounded up or down so that the total is right, in an order that the values alone decide.
        found = np.empty(len(counts), np.intp)
        found[order] = 1 + np.diff(np.floor(expected[order].cumsum() + 0.5), prepend=0)
        return np.where(is_mass(self.counts), counts, found.clip(1, counts))

    def _equal_by_chance(self, anchor: Column, rest: Indices) -> Floats:
        """How many rows would equal a cell's, judged by those that differ slightly in the anchor.

        They are spread evenly over its grid, or heaped on this value as the other rows are.
        """
        counts, levels = self.counts, self._levels(anchor)
        on_grid = _nearby(_grid_positions(anchor)[levels], rest, counts) / (2 * _REACH)
        alike, in_level = _nearby(levels, rest, counts), np.bincount(levels, counts)[levels]
        nearby = _nearby(levels, 0, counts) + counts - in_level
        heaped = (in_level - counts) * alike / np.maximum(nearby - alike, 1 + nearby / 10)
        return np.maximum(on_grid, heaped)


def _nearby(places: Indices, groups: Indices | int, counts: Indices) -> Indices:
    """For each cell, the total count of the others of its group that are within reach."""
    keys = groups * (places.max() + _REACH + 1) + places
    order = keys.argsort()
    keys, sums, found = keys[order], np.r_[0, counts[order].cumsum()], np.empty_like(counts)
    low, high = (keys.searchsorted(keys + offset) for offset in (-_REACH, _REACH + 1))
    found[order] = sums[high] - sums[low]
    return found - counts


def distinct_rows(
    columns: Sequence[Column], apart: Sequence[NDArray[Any]] = ()
) -> tuple[Indices, Indices]:
    """The first row of each set of copies, and each row's place among those.

    Rows that differ in any of the codes `apart` are no copies.
    """
    cells = Cells([*columns, *(Column("", each, Kind.CATEGORICAL) for each in apart)])
    # The rows of a cell are divided among its originals.
    order = np.argsort(cells.codes, kind="stable")
    codes = cells.codes[order]
    starts = (cells.counts.cumsum() - cells.counts)[codes]
    firsts = np.empty(len(codes), np.intp)
    firsts[order] = order[starts + (np.arange(len(codes)) - starts) % cells.originals[codes]]
    return np.unique(firsts, return_inverse=True)
