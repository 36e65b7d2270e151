"""Making two pooled samples fit for a comparison of their densities."""

import math

import numpy as np

from ..._inputs import Column, Kind, Options, Variable, numeric_of, rank_together
from ..problems import Divergence
from .copies import repeated_row_warnings
from .dequantize import dequantized
from .redundancy import essential

#: This few values are a common scale, however the samples fall on it.
_FEW_LEVELS = 20


def _halves(column: Column, x_rows: int) -> list[Column]:
    parts = {"x": slice(x_rows), "y": slice(x_rows, None)}
    return [column.take(rows, name) for name, rows in parts.items()]


def _step(whole_numbers: Column) -> int:
    values = whole_numbers.values
    return math.gcd(*(int(value) - int(values[0]) for value in np.unique(values)))


def _rounded_alike(column: Column, x_rows: int) -> bool:
    """Whether most of each sample's tied rows have values that the other sample has too."""
    if not _FEW_LEVELS < column.ranks.levels < 0.99 * len(column):
        return True
    if column.kind is not Kind.CONTINUOUS and len({*map(_step, _halves(column, x_rows))}) == 1:
        return True  # whole numbers that only one sample has are new values
    levels = column.ranks.level_of_rows()
    parts = levels[:x_rows], levels[x_rows:]
    counts = [np.bincount(part, minlength=column.ranks.levels) for part in parts]
    return all(
        own @ ((own > 1) & (other == 0)) <= 0.25 * len(part)
        for own, other, part in zip(counts, counts[::-1], parts, strict=True)
    )


def equally_rounded(column: Column, x_rows: int, options: Options) -> Column:
    """The column, or if the samples were rounded differently, each dequantised by its own step.

    A point mass stays as it is.
    """
    if _rounded_alike(column, x_rows):
        return column
    parts = []
    floats = Column(column.name, column.floats(), Kind.CONTINUOUS)
    for index, half in enumerate(_halves(floats, x_rows)):
        values = half.values
        if not half.is_constant:
            values, log_scale = dequantized(half, options, salt=index)
            values = np.ldexp(values, round(-log_scale / math.log(2)))
            if mass := half.ranks.point_mass():
                values = np.where(half.values == half.values[mass[0]], half.values, values)
        parts.append(values)
    return Column(column.name, np.concatenate(parts), Kind.CONTINUOUS)


def copy_warnings(columns: Variable, x_rows: int) -> tuple[str, ...]:
    """For each sample whose rows look copied."""
    numeric = numeric_of(columns)
    rank_together(numeric)
    if not numeric or any(column.ranks.levels >= 0.99 * len(column) for column in numeric):
        return ()
    samples = list(zip(*(_halves(column, x_rows) for column in numeric), strict=True))
    rank_together(samples[0] + samples[1])
    return sum(repeated_row_warnings(samples), ())


def comparable(
    numeric: Variable, x_rows: int, options: Options
) -> tuple[Variable, tuple[str, ...]]:
    """The pooled columns without redundant ones or a difference in rounding, and any warnings."""
    warnings = copy_warnings(numeric, x_rows)
    return tuple(equally_rounded(each, x_rows, options) for each in essential(numeric)), warnings


def are_identical(problem: Divergence) -> bool:
    """Whether the two samples are the same rows in the same order, or have no columns."""
    compared = [column.values for column in problem.pooled]
    if compared and problem.structure.weights is not None:
        compared.append(problem.structure.weights)
    rows = problem.x_rows
    return all(e[0] == e[rows] and np.array_equal(e[:rows], e[rows:]) for e in compared)


def with_gaps_as_values(columns: Variable, x_rows: int, options: Options) -> Variable:
    """With a missing value as one more category or, among numbers, as the lowest rank."""

    def filled(column: Column) -> Column:
        if column.missing is None:
            return column
        present, values = column.take(~column.missing), np.zeros(len(column), np.int64)
        if len(present) and column.is_categorical:
            values[~column.missing] = 1 + present.codes
        elif len(present):
            if 0 < (in_x := x_rows - int(column.missing[:x_rows].sum())) < len(present):
                present = equally_rounded(present, in_x, options)
            values[~column.missing] = 1 + present.ranks.level_of_rows()
        return Column(column.name, values, column.kind)

    return tuple(map(filled, columns))
