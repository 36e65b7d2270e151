"""The encodings of integer-valued columns that KSG can skip in a pair of single columns.

- Where every value is common, a row's neighbours share its value, so the numbers' order adds
  nothing to the categories. That fails if the other column has many classes, which split the rows.
- Of two categorical columns one becomes an axis, in an arbitrary order. The order of its numbers
  serves as well, so two columns need not both be tried as categories.
"""

import numpy as np

from ..._inputs import Column, Kind, Variable, both_encodings

#: For each neighbour that is sought: the rows of a common value, and of a cell of a dense table.
_ROWS_PER_VALUE, _ROWS_PER_CELL = 16, 2


def has_many_classes(column: Column, k: int) -> bool:
    """Whether its table with a column like itself would be sparse."""
    if column.kind is Kind.CONTINUOUS:
        return False
    seen = column.read_as(Kind.CATEGORICAL).glimpse
    return seen.classes**2 * _ROWS_PER_CELL * k > len(seen)


def common_values_as_classes(columns: Variable, k: int) -> Variable:
    def encoded(column: Column) -> Column:
        classes = column.read_as(Kind.CATEGORICAL)
        is_common = np.bincount(classes.glimpse.codes).min() >= _ROWS_PER_VALUE * k
        return classes if is_common else column

    if any(has_many_classes(column, k) for column in columns):
        return columns
    return tuple([encoded(c) if c.kind is Kind.INTEGER else c for c in columns])


def also_numeric(columns: Variable) -> set[Column]:
    """The categorical encodings of those columns that are tried as numbers too."""
    return {c.read_as(Kind.CATEGORICAL) for c in columns if len(both_encodings((c,))) > 1}
