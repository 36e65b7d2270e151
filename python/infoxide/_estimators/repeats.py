"""Telling copied rows from rounded ones. Copies are never removed, since either may be meant."""

from collections.abc import Sequence

import numpy as np

from .. import _native
from .._inputs import Column, joint_codes

_FEWEST_LEVELS = 50
_REMEDY = "Copies, as from resampling or oversampling, distort the estimate: drop them if so"


def _evenness(column: Column) -> float:
    """The share of the gaps between a column's distinct values that equal the next gap."""
    gaps = np.diff(np.unique(column.floats()))
    return float(np.mean(abs(gaps[1:] - gaps[:-1]) < 0.05 * gaps[1:]))


def _copies_in_one(column: Column) -> int:
    """Rounding that leaves many ties also leaves evenly spaced values."""
    levels, rows = column.ranks.levels, len(column)
    if not _FEWEST_LEVELS <= levels < 0.8 * rows or column.ranks.point_mass():
        return 0
    return rows - levels if _evenness(column) < 0.07 else 0


def _finest(columns: Sequence[Column]) -> Column:
    return max(columns, key=lambda column: column.ranks.levels)


def _follow_from_a_grid(columns: Sequence[Column]) -> bool:
    """Whether the rows repeat because one evenly spaced column decides the rest, as dates do."""
    finest = _finest(columns)
    return joint_codes(columns).classes == finest.ranks.levels and _evenness(finest) > 0.5


def repeated_row_warnings(tables: Sequence[Sequence[Column]]) -> list[tuple[str, ...]]:
    """For each set of ranked columns, a warning if its rows look copied rather than rounded."""
    warnings: list[tuple[str, ...]] = [()] * len(tables)
    suspects = [
        index
        for index, columns in enumerate(tables)
        if all(column.ranks.levels < len(column) for column in columns)
        and not _finest(columns).is_labels
    ]
    ranks = [[column.ranks for column in tables[index]] for index in suspects]
    for index, copies in zip(suspects, _native.repeated_rows(ranks) if ranks else (), strict=True):
        columns = tables[index]
        if len(columns) == 1:
            copies = _copies_in_one(columns[0])
        elif copies and _follow_from_a_grid(columns):
            continue
        if copies:
            names = " and ".join(dict.fromkeys([columns[0].name, columns[-1].name]))
            warnings[index] = (
                f"{copies:,} of {len(columns[0]):,} rows of {names} are repeated rows, more than "
                f"rounding explains. {_REMEDY}",
            )
    return warnings
