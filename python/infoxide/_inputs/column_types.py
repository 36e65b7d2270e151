"""Decides what each column is. Nothing outside this file guesses.

1. Booleans, strings, categoricals and `ix.labels(a)` are categorical.
2. Floats, times and `ix.continuous(a)` are continuous.
3. A column of integers is integer-valued: it may hold class codes or amounts.
4. An integer array of several columns, such as pixels, is ordinal: amounts that can be counted.
5. So is a column of floats with at most ten well-repeated whole values.
"""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from .columns import Column, Variable, categorical_of, integers_of, joint_codes
from .containers import Block, Kind

#: Values are well repeated where each has this many rows on average.
ROWS_PER_CLASS = 5
_MOST_FLOAT_CODES = 10
_FIRST_ROWS = 64


def typed_columns(blocks: Iterable[Block], *, most_apart: float = 1) -> Variable:
    """The blocks' columns. Up to `most_apart` integer columns of one array count one by one."""
    columns: list[Column] = []
    for block in blocks:
        together = block.kind is Kind.INTEGER and block.values.shape[1] > most_apart
        found = block_columns(block, Kind.ORDINAL if together else block.kind)
        for index in _may_hold_codes(block):
            if _holds_codes(found[index]):
                found[index] = found[index].read_as(Kind.ORDINAL)
        columns += found
    return tuple(columns)


def block_columns(block: Block, kind: Kind) -> list[Column]:
    values, gaps = block.values.T, block.missing
    missing = repeat(None) if gaps is None else [each if each.any() else None for each in gaps.T]
    kinds, units = repeat(kind), repeat(block.time_unit)
    return list(map(Column, block.column_names(), values, kinds, missing, units))


def _may_hold_codes(block: Block) -> Iterable[int]:
    """The float columns whose first rows are whole or missing. One row rules out most."""
    if block.kind is not Kind.CONTINUOUS or block.declared or block.values.dtype.kind != "f":
        return ()
    row = block.values[0].tolist()
    if block.missing is None and not any(map(float.is_integer, map(float, row))):
        return ()
    first = block.values[:_FIRST_ROWS]
    whole = first == np.floor(first)
    if block.missing is not None:
        whole |= block.missing[:_FIRST_ROWS]
    return np.flatnonzero(whole.all(axis=0)).tolist()


def _holds_codes(column: Column) -> bool:
    sample = column.glimpse
    values = sample.values if sample.missing is None else sample.values[~sample.missing]
    if len(set(values[:_FIRST_ROWS].tolist())) > _MOST_FLOAT_CODES:
        return False
    ordered = np.sort(values)  # quicker than the hashing of `np.unique`
    distinct = [*ordered[:1], *ordered[1:][ordered[1:] != ordered[:-1]][:_MOST_FLOAT_CODES]]
    most = min(_MOST_FLOAT_CODES, len(values) // ROWS_PER_CLASS)
    return len(distinct) <= most and all(map(float.is_integer, map(float, distinct)))


def integers_as(variable: Variable, kind: Kind) -> Variable:
    return tuple([c.read_as(kind) if c.kind is Kind.INTEGER else c for c in variable])


def as_categories(variable: Variable) -> Variable:
    """With every column that can be counted as a categorical one."""
    return tuple(
        [c if c.kind is Kind.CONTINUOUS else c.read_as(Kind.CATEGORICAL) for c in variable]
    )


def with_flags(variable: Variable) -> Variable:
    """With each column of two whole numbers as booleans, since two values have no order to lose."""

    def flag(column: Column) -> Column:
        if column.kind not in (Kind.INTEGER, Kind.ORDINAL):
            return column
        values = column.values if column.missing is None else column.values[~column.missing]
        if not len(values) or not ((values == values.min()) | (values == values.max())).all():
            return column
        return Column(column.name, column.values == values.max(), Kind.CATEGORICAL, column.missing)

    return tuple(map(flag, variable))


def both_encodings(variable: Variable) -> list[Variable]:
    """With its integer-valued columns as numbers, and as categories where their values repeat."""
    integers = [*map(_seen, integers_of(variable))]
    if not integers:
        return [variable]
    most, rows = max(column.classes for column in integers), len(integers[0])
    numbers, categories = (integers_as(variable, k) for k in (Kind.ORDINAL, Kind.CATEGORICAL))
    if len(variable) == 1 and most == 2 < rows:  # two values have no order to lose
        return [categories]
    found = [numbers, one_encoding(variable), *[categories] * (most < rows)]
    return list(dict.fromkeys(found))


def one_encoding(variable: Variable, rows_per_class: int = 8) -> Variable:
    """For where only one encoding can be tried, as among conditioning variables.

    Integer-valued columns become categories, those with fewest values first, while the joint
    classes keep `rows_per_class` on average. The rest become numbers.
    """
    if not (integers := integers_of(variable)):
        return variable
    classes = list(categorical_of(variable))
    for column in sorted(integers, key=lambda column: _seen(column).classes):
        strata = joint_codes([_seen(each) for each in (*classes, column)])
        if strata.classes * rows_per_class <= len(strata):
            classes.append(column)
    marked = tuple([c.read_as(Kind.CATEGORICAL) if c in classes else c for c in variable])
    return integers_as(marked, Kind.ORDINAL)


def has_classes(column: Column) -> bool:
    """Whether it is categorical, or holds whole numbers that repeat enough to be categories."""
    if column.kind in (Kind.CATEGORICAL, Kind.CONTINUOUS):
        return column.is_categorical
    return _seen(column).classes * ROWS_PER_CLASS <= len(column.glimpse)


def _seen(column: Column) -> Column:
    """The column as categories, or enough of its rows to judge their repeats."""
    return column.read_as(Kind.CATEGORICAL).glimpse
