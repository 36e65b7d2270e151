"""The default for a block of pairs of columns: `by_counts` where that settles it, or else KSG."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._estimators import KNN, Discrete
from .._estimators.common.blocks import Floats, by_groups, leave, on_chosen
from .._estimators.common.codes import has_arbitrary_order
from .._estimators.discrete.coverage import ROWS_PER_CELL, WEAK
from .._inputs import Column, Kind, Options, Variable, encode_together
from .classical import TINY, beats_neighbors, is_countable, strong_from


def default_matrix(knn: KNN, xs: Variable, ys: Variable | None, options: Options) -> Floats:
    """Columns are grouped, so that most groups need only one of the two estimators."""
    countable = [c for c in (*xs, *(ys or ())) if c.kind is not Kind.CONTINUOUS]
    if not countable:
        return _by_neighbors(knn, xs, ys, options)
    encode_together(column.read_as(Kind.CATEGORICAL) for column in countable)
    return by_groups(partial(_block, knn, options=options), xs, ys, _group)


def _classes(columns: Variable) -> tuple[Floats, NDArray[np.bool_]]:
    """Each column's number of classes (infinite if continuous), and whether it has no order."""
    counts = [
        np.inf if c.kind is Kind.CONTINUOUS else c.read_as(Kind.CATEGORICAL).classes
        for c in columns
    ]
    classes = np.array(counts, float)
    return classes, (classes == 2) | [column.is_categorical for column in columns]


def _group(column: Column) -> str:
    if column.kind is Kind.CONTINUOUS:
        return "continuous"
    classes = column.read_as(Kind.CATEGORICAL).classes
    if ROWS_PER_CELL * classes**2 <= len(column):
        return "few classes"
    return "unordered" if classes == 2 or column.is_categorical else "ordered"


def _block(knn: KNN, xs: Variable, ys: Variable | None, options: Options) -> Floats:
    rows, (down, down_unordered) = len(xs[0]), _classes(xs)
    across, across_unordered = (down, down_unordered) if ys is None else _classes(ys)
    is_dense = down[:, None] <= rows / (ROWS_PER_CELL * across)
    is_unordered = down_unordered[:, None] & across_unordered
    is_counted = is_dense | is_unordered
    if not is_counted.any():
        return _by_neighbors(knn, xs, ys, options)
    values = Discrete().matrix(xs, ys, options)
    # Tiny tables, and sparse ones with dependence, take other corrections.
    leave(values, is_unordered if rows < TINY else ~is_dense & (values >= WEAK), ys)
    if is_counted.all():
        return values
    return np.where(is_counted, values, _by_neighbors(knn, xs, ys, options))


def _by_neighbors(knn: KNN, xs: Variable, ys: Variable | None, options: Options) -> Floats:
    values = knn.matrix(xs, ys, options)
    special = values >= strong_from(rows := len(xs[0]))
    if any(has_arbitrary_order(c) and is_countable(c) for c in (*xs, *(ys or ()))):
        counted = on_chosen(partial(Discrete().matrix, options=options), xs, ys, is_countable, 0.0)
        special |= beats_neighbors(counted, values, rows)
    return leave(values, special, ys)
