"""KSG for a block of pairs of columns, with the same bits as one pair at a time."""

import math
from collections.abc import Container
from itertools import compress
from typing import Any

import numpy as np

from ... import _native
from ..._inputs import Column, Options, Variable, categorical_of, numeric_of, rank_together
from ..common.blocks import Floats, filled, leave, with_gaps_last
from . import ksg

#: Within this many nats of log(rows / k), an estimate may need a warning.
_NEAR_SATURATION = 0.6


def block(
    xs: Variable, ys: Variable | None, k: int, variant: int, marginals: str, options: Options
) -> Floats:
    """The estimates, with NaN for two categorical columns and where a warning may be due."""
    if (rows := len(xs[0])) <= k:
        return filled(xs, ys)
    numeric = numeric_of((*xs, *(ys or ())))
    axes = ksg.axes_of([[column] for column in numeric], marginals, options)
    axis_of = {column: axis for column, [axis] in zip(numeric, axes, strict=True)}

    def packed(columns: Variable) -> list[Any]:
        return [c.codes if c.is_categorical else axis_of[c] for c in columns]

    def orders(columns: Variable, unique: int) -> Any:
        prints = [unique if c.is_categorical else c.ranks.fingerprint for c in columns]
        return np.array(prints, np.uint64)

    values = _native.ksg_matrix(packed(xs), packed(ys) if ys else None, k, variant)
    if ys is None:  # a column's ties must be broken in two different ways
        tied = [i for i, c in enumerate(xs) if not c.is_categorical and c.ranks.levels < rows]
        twins = ksg.axes_of([[xs[i], xs[i]] for i in tied], marginals, options)
        found = _native.ksg([([[x], [y]], [], None, None, None) for x, y in twins], k, variant)
        values[tied, tied] = [value for value, _, _ in found]
    high = values >= max(math.log(rows / k) - _NEAR_SATURATION * variant, 1)
    return leave(values, high | (orders(xs, 0)[:, None] == orders(ys or xs, 1)), ys)


def with_gaps(xs: Variable, ys: Variable | None, k: int, variant: int, options: Options) -> Floats:
    """As `block` on normal scores. However few its rows, a pair under 1 nat needs no warning."""

    def packed(columns: Variable) -> list[Any]:
        rank_together(column.present for column in numeric_of(columns))
        return [(with_gaps_last(c, as_classes=c.is_categorical), c.is_categorical) for c in columns]

    sides = packed(xs), packed(ys) if ys else None
    values = _native.ksg_matrix_with_gaps(*sides, k, variant, options.seed % 2**64)
    return leave(values, values >= 1, ys)


def of_categories(
    xs: Variable,
    ys: Variable | None,
    k: int,
    variant: int,
    options: Options,
    also_numeric: Container[Column],
) -> Floats:
    """Of two categorical columns, one splits the rows, and the other becomes an axis.

    Two that are `also_numeric` get minus infinity: see `encodings.py`.
    """
    if len(xs[0]) <= k:
        return filled(xs, ys)

    def split(first: Variable, second: Variable) -> Floats:
        values = filled(first, second, -np.inf)
        down, across = (np.array([c in also_numeric for c in side]) for side in (first, second))
        for rows, columns in ((~down, np.ones_like(across)), (down, ~across)):
            if rows.any() and columns.any():
                axes = ksg.axes_of([[c] for c in compress(second, columns)], "auto", options)
                codes = [column.codes for column in compress(first, rows)]
                found = _native.ksg_matrix(codes, [axis for [axis] in axes], k, variant)
                values[np.ix_(rows, columns)] = found
        return values

    columns = sorted(categorical_of((*xs, *(ys or ()))), key=ksg.splitting_order)
    place = {column: index for index, column in enumerate(columns)}
    down, across = (np.array([place[column] for column in side]) for side in (xs, ys or xs))
    by_xs = split(xs, ys or xs)
    return np.where(down[:, None] <= across, by_xs, (by_xs if ys is None else split(ys, xs)).T)
