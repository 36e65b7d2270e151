"""The encodings of integer-valued columns that KSG can skip in a pair of single columns.

- Where every value is common, a row's neighbours share its value, so the numbers' order adds
  nothing to the categories.
- Of two categorical columns one becomes an axis, in an arbitrary order. The order of its numbers
  serves as well, so two columns need not both be tried as categories.
"""

import numpy as np

from ..._inputs import Column, Kind, Variable, both_encodings, encode_together

#: A common value has this many rows for each neighbour that is sought.
_ROWS_PER_NEIGHBOUR = 16


def common_values_as_classes(columns: Variable, k: int) -> Variable:
    classes = {c: c.read_as(Kind.CATEGORICAL) for c in columns if c.kind is Kind.INTEGER}
    encode_together(each.glimpse for each in classes.values())
    rarest = {c: np.bincount(each.glimpse.codes).min() for c, each in classes.items()}
    return tuple(
        [classes[c] if rarest.get(c, 0) >= _ROWS_PER_NEIGHBOUR * k else c for c in columns]
    )


def also_numeric(columns: Variable) -> set[Column]:
    """The categorical encodings of those columns that are tried as numbers too."""
    return {c.read_as(Kind.CATEGORICAL) for c in columns if len(both_encodings((c,))) > 1}
