"""The small differences between close columns, which ranks, curves and neighbours all blur."""

import numpy as np

from ..._inputs import Column, Kind, Variable
from .diagnostics import is_smooth
from .moments import FLAT, products, standardized, whitener
from .ordering import in_order
from .redundancy import ROUND_OFF

#: With more columns, or fewer rows for each, the residuals would be little but noise.
_MOST_COLUMNS, _ROWS_PER_COLUMN = 32, 10
#: Rows with this multiple of the mean leverage are not fitted, or one typo would hide a relation.
_STRAY = 8
#: Values are kept this many central ranges away. A fill value of 1e20 would round the rest off.
_FARTHEST = 1000


def small_residuals(variable: Variable, share: float) -> dict[Column, Column]:
    """Each column's residual from those before it, if that has under a `share` of its variance."""
    if not 1 < len(variable) <= min(_MOST_COLUMNS, len(variable[0]) / _ROWS_PER_COLUMN):
        return {}
    if len(smooth := tuple(filter(is_smooth, variable))) < 2:
        return {}
    rows = standardized([*map(_clipped, smooth)])[0]
    leverages = np.square(whitener(products(rows)) @ rows).sum(axis=0)
    is_typical = leverages <= _STRAY * leverages.mean()
    typical = rows.compress(is_typical, axis=1)
    typical -= typical.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(typical, axis=1).clip(FLAT)
    if np.linalg.eigvalsh(gram := products(typical) / np.outer(lengths, lengths))[0] > share:
        return {}
    [ordered], replaced = in_order([smooth]), {}
    order = [smooth.index(column) for column in ordered]
    rows, gram = (rows / lengths[:, None])[order], gram[np.ix_(order, order)]
    for at, column in enumerate(ordered[1:], 1):
        slopes = np.linalg.lstsq(gram[:at, :at], gram[at, :at], rcond=None)[0]
        residual = rows[at] - np.einsum("i,ij->j", slopes, rows[:at])
        if ROUND_OFF**2 < residual[is_typical].var() * is_typical.sum() < share:
            replaced[column] = Column(column.name, residual, Kind.CONTINUOUS)
    return replaced


def with_residuals(variable: Variable, share: float) -> Variable:
    """The variable, followed by its `small_residuals`."""
    return variable + tuple(small_residuals(variable, share).values())


def _clipped(column: Column) -> Column:
    values, tail = column.floats(), len(column) // 20
    low, high = values[column.ranks.order()[[tail, -1 - tail]]].tolist()
    reach = _FARTHEST * (high - low)
    return Column(column.name, values.clip(low - reach, high + reach), Kind.CONTINUOUS)
