"""What the methods' `matrix` functions share.

A block holds a value for each of `xs` with each of `ys`. Where `ys` is None, it stands for `xs`.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Kind, Variable, both_encodings, encode_together

Floats: TypeAlias = NDArray[np.float64]
Block: TypeAlias = Callable[[Variable, Variable | None], Floats]


def filled(xs: Variable, ys: Variable | None, value: float = np.nan) -> Floats:
    return np.full((len(xs), len(xs if ys is None else ys)), value)


def on_chosen(
    block: Block,
    xs: Variable,
    ys: Variable | None,
    chosen: Callable[[Column], bool],
    rest: float | Floats,
) -> Floats:
    """The `block` of the `chosen` columns, among the values of the `rest`, which it overwrites."""
    down = [index for index, column in enumerate(xs) if chosen(column)]
    across = down if ys is None else [index for index, column in enumerate(ys) if chosen(column)]
    if len(down) == len(xs) and len(across) == len(xs if ys is None else ys):
        return block(xs, ys)
    values = rest if isinstance(rest, np.ndarray) else filled(xs, ys, rest)
    if down and across:
        others = None if ys is None else pick(ys, across)
        values[np.ix_(down, across)] = block(pick(xs, down), others)
    return values


def on_usable(block: Block, xs: Variable, ys: Variable | None) -> Floats:
    """The `block` of the columns that `pose` lets through, 0 for constant ones, and else NaN."""
    of_varying = partial(on_chosen, block, chosen=lambda column: not column.is_constant, rest=0.0)
    encode_together(c for c in (*xs, *(ys or ())) if c.is_categorical)
    return on_chosen(of_varying, xs, ys, _is_posed, np.nan)


def _is_posed(column: Column) -> bool:
    rows = len(column.values)
    return rows > 1 and not (column.is_categorical and column.classes == rows)


def with_gaps_last(column: Column, *, as_classes: bool) -> tuple[NDArray[np.uint32], int]:
    """Each row's class or rank, with one more code for the gaps, and the number of codes."""
    if as_classes:
        classes = column.present.read_as(Kind.CATEGORICAL)
        known, count = classes.codes, classes.classes
    else:
        known, count = column.present.ranks.level_of_rows(), column.present.ranks.levels
    codes = np.full(len(column), count, np.uint32)
    codes[slice(None) if column.missing is None else ~column.missing] = known
    return codes, count + 1


def by_groups(
    block: Block, xs: Variable, ys: Variable | None, key: Callable[[Column], Hashable]
) -> Floats:
    """The `block` of each pair of groups, where a group's columns share their `key`."""

    def groups(columns: Variable) -> list[list[int]]:
        found: dict[Hashable, list[int]] = {}
        for index, column in enumerate(columns):
            found.setdefault(key(column), []).append(index)
        return [*found.values()]

    down = groups(xs)
    across = down if ys is None else groups(ys)
    if len(down) == len(across) == 1:
        return block(xs, ys)
    values = filled(xs, ys)
    for (i, first), (j, second) in product(enumerate(down), enumerate(across)):
        if ys is None and i > j:
            values[np.ix_(first, second)] = values[np.ix_(second, first)].T
        else:
            others = None if ys is None and i == j else pick(ys or xs, second)
            values[np.ix_(first, second)] = block(pick(xs, first), others)
    return values


def pick(columns: Variable, indices: Sequence[int]) -> Variable:
    return tuple([columns[index] for index in indices])


def over_encodings(block: Block, xs: Variable, ys: Variable | None) -> Floats:
    """For each pair, the largest value among its `Method.encodings`, or NaN if any is NaN.

    The `block` gives an encoding that it refuses minus infinity.
    """
    integers = [column for column in (*xs, *(ys or ())) if column.kind is Kind.INTEGER]
    if not integers:
        values = block(xs, ys)
    else:
        encode_together(column.read_as(Kind.CATEGORICAL) for column in integers)
        first, down = _encodings(xs)
        second, across = (None, down) if ys is None else _encodings(ys)
        values = np.maximum.reduceat(np.maximum.reduceat(block(first, second), down), across, 1)
    values[values == -np.inf] = np.nan
    return values


def _encodings(columns: Variable) -> tuple[Variable, list[int]]:
    """Each column's encodings in turn, and where those of each column start."""
    encoded: list[Column] = []
    starts = []
    for column in columns:
        starts.append(len(encoded))
        encoded += (each for (each,) in both_encodings((column,)))
    return tuple(encoded), starts


def leave(values: Floats, special: NDArray[np.bool_], ys: Variable | None) -> Floats:
    """Leaves the `special` pairs to the single estimate, but for a column with itself."""
    if ys is None:
        np.fill_diagonal(special, False)
    values[special] = np.nan
    return values
