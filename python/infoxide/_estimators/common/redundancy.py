"""Columns that others determine, and which so add no dimension to a density."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import Column, EstimationError, Variable, exact_floats, numeric_of, rank_together
from ..problems import describe

ROUND_OFF = 3e-7  # that of float32
_FIRST_LOOK = 64


def is_monotone_in(column: Column, others: Variable) -> bool:
    """Whether it has exactly the order of one of them, or its reverse."""
    # A fingerprint samples the order, so slight noise may leave it as it is.
    for other in others:
        if other.ranks.fingerprint == column.ranks.fingerprint:
            own, theirs = column.ranks.level_of_rows(), other.ranks.level_of_rows()
            if (own == theirs).all() or (own + theirs == column.ranks.levels - 1).all():
                return True
    return False


def essential(columns: Variable) -> Variable:
    """The columns that are neither affine in those before them nor monotone in one of them."""
    rows = len(columns[0])
    if len(columns) == 1 or rows < 20:
        return columns
    rank_together(columns)
    if len({column.ranks.fingerprint for column in columns}) < len(columns):
        columns = tuple(
            column
            for index, column in enumerate(columns)
            if column.ranks.levels < rows or not is_monotone_in(column, columns[index + 1 :])
        )
    if not 1 < len(columns) < rows - 1:
        return columns
    # A few rows clear most data, and all rows confirm a suspicion.
    for step in (max(rows // max(_FIRST_LOOK, 2 * len(columns)), 1), 1):
        table = np.array([_exact(c.values[::step], c.time_unit) for c in columns], float)
        _, *residuals = _native.affine_residuals(table)
        if min(residuals) > ROUND_OFF:
            return columns
    return (columns[0], *compress(columns[1:], [left > ROUND_OFF for left in residuals]))


def _exact(values: NDArray[Any], time_unit: Any) -> NDArray[Any]:
    """Narrow floats are quicker to convert all together."""
    return values if values.dtype.kind == "f" else exact_floats(values, time_unit)


def share_an_order(variables: Sequence[Variable], given: Variable, fewest_levels: int) -> bool:
    """Whether two variables hold finely resolved columns of one order, which is not given."""
    *orders, known = (
        {c.ranks.fingerprint for c in numeric_of(each) if c.ranks.levels >= fewest_levels}
        for each in (*variables, given)
    )
    found = [order for variable in orders for order in variable - known]
    return len(found) > len(set(found))


def refuse_redundant(columns: Variable) -> None:
    if len(essential(columns)) < len(columns):
        raise no_density(columns)


def no_density(columns: Variable, given: Variable = ()) -> EstimationError:
    if given:
        return EstimationError(
            f"{describe(columns)} is, at least in part, a function of {describe(given)}, so its "
            "conditional differential entropy is minus infinity; drop the columns that determine "
            "it, or wrap it in ix.labels if its values are categories"
        )
    return EstimationError(
        f"some columns of {describe(columns)} determine others, so it has no differential "
        "entropy; drop them, or use ix.matrix.entropy"
    )
