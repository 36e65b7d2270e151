"""Gaussian estimates for a block of pairs of columns, from one matrix product."""

from collections.abc import Callable, Sequence

import numpy as np

from ... import _native
from ..._inputs import Column, Variable
from ..common.blocks import Floats, filled, leave, pick
from ..common.moments import FLAT

#: Between numbers and categories, a fit that leaves less of the variance is unreliable.
_NEARLY_FLAT = 1e-6


def block(
    xs: Variable,
    ys: Variable | None,
    unit_rows: Callable[[Sequence[Column]], Floats],
    bias: Callable[[int], float],
    most_classes: int,
) -> Floats:
    """The estimates, with NaN for two categorical columns and where a warning may be due.

    `bias` takes the number of dimensions that one numeric column is fitted on.
    """
    sides = [xs] if ys is None else [xs, ys]
    numeric = [[i for i, c in enumerate(side) if not c.is_categorical] for side in sides]
    rows = [
        unit_rows([side[i] for i in at]) if at else None
        for side, at in zip(sides, numeric, strict=True)
    ]
    values = None
    if rows[0] is not None and rows[-1] is not None:
        products = _native.row_products(rows[0], None if ys is None else rows[1])
        values = _from_correlations(products, ys)
        values -= bias(1)
        if values.shape == (len(xs), len(sides[-1])):
            return values
    whole = filled(xs, ys)
    if values is not None:
        whole[np.ix_(numeric[0], numeric[-1])] = values
    for own, other, view in ((0, -1, whole), (-1, 0, whole.T))[: len(sides)]:
        marked = [i for i, column in enumerate(sides[own]) if column.is_categorical]
        if (others := rows[other]) is None or not marked:
            continue
        most = min(most_classes, len(xs[0]) - 4)
        view[np.ix_(marked, numeric[other])] = -np.inf
        if fitting := [i for i in marked if sides[own][i].classes <= most]:
            pair = pick(sides[own], fitting), pick(sides[other], numeric[other])
            found = _from_means(*pair, others, bias)
            view[np.ix_(fitting, numeric[other])] = found
        if ys is None:
            view[np.ix_(numeric[other], marked)] = view[np.ix_(marked, numeric[other])].T
    return whole


def _from_correlations(correlations: Floats, ys: Variable | None) -> Floats:
    sizes = np.abs(correlations, out=correlations)
    values = np.maximum(1 - sizes, FLAT)
    leave(values, values == FLAT, ys)
    sizes += 1
    values *= sizes
    np.log(values, out=values)
    values *= -0.5
    return values


def _from_means(
    columns: Variable, numeric: Variable, unit_rows: Floats, bias: Callable[[int], float]
) -> Floats:
    """From the share of each numeric column's variance that lies between the classes."""
    coded = [(column.codes, column.classes) for column in columns]
    left = 1 - _native.between_classes(coded, np.ascontiguousarray(unit_rows.T))
    for i, j in np.argwhere(left < _NEARLY_FLAT):
        is_itself = columns[i].values is numeric[j].values  # integers, in their two encodings
        left[i, j] = FLAT if is_itself else np.nan
    biases = [[bias(column.classes - 1)] for column in columns]
    entropies = [[_native.count_entropy(each, None)] for each in coded]
    return np.minimum(-np.log(left) / 2 - biases, entropies)
