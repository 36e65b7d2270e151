"""Values that many rows share exactly: a point mass, or the grid of a rounded column."""

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind, Options, Variable, joint_codes, rank_together
from .moments import Floats

#: A point mass is this many times as common as the two values on either side.
_PROMINENCE = 10
#: A grid shows in this many values, each with this many rows.
_FEWEST_ON_GRID = 5
#: Point masses that coincide matter if that holds this much information.
_LEAST_NATS = 0.02


def dequantize_point_masses(
    columns: Variable, options: Options
) -> tuple[Variable, list[Floats | float]]:
    """Columns that have a density, and in each, the log of the width that each row was given.

    Each point mass is dequantised over a gap that is opened for it. The entropy of the result,
    less the mean log width, is that of the category (which mass, or none) plus the continuous
    part's share times its differential entropy.
    """
    rank_together(columns)
    untied, rows = list(columns), len(columns[0])
    log_widths: list[Floats | float] = [0.0] * len(columns)
    for index, column in enumerate(columns):
        if column.ranks.levels == rows:
            continue
        untied[index] = column = _on_grid(column)
        if column.ranks.point_mass():
            untied[index], log_widths[index] = _dequantized(
                column, options.generator(f"mass {index}")
            )
    return tuple(untied), log_widths


def at_point_masses(column: Column) -> NDArray[np.bool_]:
    """Whether each row lies at one."""
    if column.kind is not Kind.CONTINUOUS or not column.ranks.point_mass():
        return np.zeros(len(column), bool)
    level = column.ranks.level_of_rows()
    return _stand_out(np.bincount(level))[level]


def at_joint_mass(columns: Variable) -> NDArray[np.bool_] | None:
    """The rows at which several columns have a point mass together, far more often than by chance.

    That is the commonest such set of values, as in rows that are zero throughout.
    """
    rank_together(columns)
    marked = [(c, at) for c in columns if (at := at_point_masses(c)).any()]
    if len(marked) < 2:
        return None
    levels = np.array([(c.ranks.level_of_rows() + 1) * at for c, at in marked])
    patterns = joint_codes([Column("", each, Kind.CATEGORICAL) for each in levels]).codes
    counts = np.bincount(patterns, np.count_nonzero(levels, axis=0) > 1)
    if counts.max() < _PROMINENCE:
        return None
    pattern = levels[:, (patterns == counts.argmax()).argmax()]
    agrees = (levels == pattern[:, None])[pattern > 0]
    rows = agrees.all(axis=0)
    nats = rows.mean() * (np.log(rows.mean()) - np.log(agrees.mean(axis=1)).sum())
    return rows if nats > _LEAST_NATS + 2 / np.sqrt(len(rows)) * rows.std() else None


def _stand_out(counts: NDArray[np.intp]) -> NDArray[np.bool_]:
    return counts >= _PROMINENCE * _most_nearby(counts, 2)


def _tally(column: Column) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct values in order, and their counts."""
    level, values = column.ranks.level_of_rows(), np.empty(column.ranks.levels)
    values[level] = column.floats()
    return values, np.bincount(level)


def _most_nearby(counts: NDArray[np.intp], reach: int) -> NDArray[np.intp]:
    padded, shifts = np.pad(counts, reach), set(range(2 * reach + 1)) - {reach}
    return np.maximum.reduce([padded[shift : shift + len(counts)] for shift in shifts])


def _dequantized(column: Column, random: "np.random.Generator") -> tuple[Column, Floats]:
    (values, counts), level = _tally(column), column.ranks.level_of_rows()
    is_mass = _stand_out(counts)
    rest = np.repeat(values[~is_mass], counts[~is_mass]) / 2  # halves cannot overflow
    half_range = rest[len(rest) * 9 // 10] - rest[len(rest) // 10] if len(rest) else 0
    width = half_range or np.ptp(values / 2) or 1.0
    unit = 2.0**-64 if width > 1e280 else 1.0  # leaves room for the gaps below the largest float
    values, rest, width = values * unit, rest * unit, width * unit
    # Each gap is about as dense as the continuous part.
    widths = is_mass * width * np.minimum(2 * counts / max(len(rest), 1), 4)
    if len(rest):  # a far fill value, such as 1e37, would leave no digits for the rest or its gap
        values = values.clip(2 * rest[0] - width, 2 * rest[-1] + width)
    opened = values - values[counts.argmax()] + (np.cumsum(widths) - widths)
    untied = opened[level] + widths[level] * random.random(len(level))
    log_widths = np.log(np.where(is_mass, widths, unit))
    return Column(column.name, untied, Kind.CONTINUOUS), log_widths[level]


def _on_grid(column: Column) -> Column:
    """A rounded column with its few values off the grid, as from interpolation, rounded too.

    Left as they are, they would narrow the rounding step of the values beside them.
    """
    if not _FEWEST_ON_GRID < column.ranks.levels < len(column) / 3:
        return column
    values, counts = _tally(column)
    common = (counts >= _FEWEST_ON_GRID) & (4 * counts >= _most_nearby(counts, 6))
    if common.sum() < _FEWEST_ON_GRID:
        return column
    grid, gaps = values[common], np.diff(values[common])
    with np.errstate(all="ignore"):
        steps = gaps / np.quantile(gaps, 0.25, method="lower")
        step = gaps.sum() / steps.round().sum()
        places = (values - grid[0]) / step
        is_stray = abs(places - places.round()) > 0.05
    if not (np.isfinite(places).all() and 0 < counts[is_stray].sum() < 0.25 * len(column)):
        return column
    rounded = (places.round() * step)[column.ranks.level_of_rows()]
    return Column(column.name, rounded, Kind.CONTINUOUS)
