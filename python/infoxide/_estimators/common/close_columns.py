"""The small differences between close columns, which ranks, curves and neighbours all blur."""

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind, Variable
from .diagnostics import is_smooth
from .moments import FLAT, Floats, products, standardized, whitener
from .ordering import in_order
from .redundancy import ROUND_OFF

#: With more columns, or fewer rows for each, the residuals would be little but noise.
_MOST_COLUMNS, _ROWS_PER_COLUMN = 32, 10
#: Rows with this multiple of the mean leverage are not fitted, or one typo would hide a relation.
_STRAY = 8
#: Values are clipped at this many central ranges, or a fill value of 1e20 would round off the rest.
_FARTHEST = 1000
_SCREENED_ROWS = 2000


def small_residuals(variable: Variable, share: float) -> dict[Column, Column]:
    """Each column's residual from those before it, if that has under a `share` of its variance."""
    if not 1 < len(variable) <= min(_MOST_COLUMNS, len(variable[0]) / _ROWS_PER_COLUMN):
        return {}
    if len(smooth := tuple(filter(is_smooth, variable))) < 2:
        return {}
    n, random = len(smooth[0]), np.random.default_rng(0)
    sample = random.integers(n, size=_SCREENED_ROWS) if n > _SCREENED_ROWS else slice(None)
    if np.linalg.eigvalsh(_on_typical_rows([c.floats()[sample] for c in smooth])[2])[0] > share:
        return {}
    [ordered], replaced = in_order([smooth]), {}
    rows, is_typical, gram = _on_typical_rows([column.floats() for column in ordered])
    for at, column in enumerate(ordered[1:], 1):
        slopes = np.linalg.lstsq(gram[:at, :at], gram[at, :at], rcond=None)[0]
        residual = rows[at] - np.einsum("i,ij->j", slopes, rows[:at])
        if ROUND_OFF**2 < residual[is_typical].var() * is_typical.sum() < share:
            replaced[column] = Column(column.name, residual, Kind.CONTINUOUS)
    return replaced


def with_residuals(variable: Variable, share: float) -> Variable:
    """The variable, followed by its `small_residuals`."""
    return variable + tuple(small_residuals(variable, share).values())


def _on_typical_rows(columns: list[Floats]) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """The columns scaled by their typical rows, which rows those are, and their correlations."""
    rows = standardized([*map(_clipped, columns)])[0]
    leverages = np.square(whitener(products(rows)) @ rows).sum(axis=0)
    is_typical = leverages <= _STRAY * leverages.mean()
    typical = rows.compress(is_typical, axis=1)
    typical -= typical.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(typical, axis=1, keepdims=True).clip(FLAT)
    return rows / lengths, is_typical, products(typical / lengths)


def _clipped(values: Floats) -> Column:
    tail = len(values) // 20
    low, high = np.sort(values)[[tail, -1 - tail]].tolist()
    reach = _FARTHEST * (high - low)
    return Column("", values.clip(low - reach, high + reach), Kind.CONTINUOUS)
