"""The default for a block of pairs of columns: `by_counts` where that settles it, or else KSG."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._estimators import KNN, Discrete
from .._estimators.common.blocks import Floats, by_groups, filled, leave, on_chosen, on_usable
from .._estimators.common.codes import has_arbitrary_order
from .._estimators.discrete.coverage import ROWS_PER_CELL, WEAK
from .._inputs import (
    INDEPENDENT,
    Column,
    Kind,
    Options,
    Variable,
    encode_together,
    one_encoding,
    take,
)
from .classical import TINY, beats_neighbors, is_countable, strong_from
from .conditional import POOLED_FROM, are_large_classes, rows_of_classes
from .limits import most_entropy


def default_matrix(knn: KNN, xs: Variable, ys: Variable | None, options: Options) -> Floats:
    """Columns are grouped, so that most groups need only one of the two estimators."""
    countable = [c for c in (*xs, *(ys or ())) if c.kind is not Kind.CONTINUOUS]
    if not countable:
        return _by_neighbors(knn, xs, ys, options)
    encode_together(column.read_as(Kind.CATEGORICAL) for column in countable)
    return by_groups(partial(_block, knn, options=options), xs, ys, _group)


def default_with_gaps(knn: KNN, xs: Variable, ys: Variable | None, options: Options) -> Floats:
    """Counts for dense tables, and KSG beside a continuous column. The rest are left."""

    def block(xs: Variable, ys: Variable | None) -> Floats:
        is_table = not (_is_continuous(xs[0]) or _is_continuous((ys or xs)[0]))
        return (Discrete() if is_table else knn).matrix_with_gaps(xs, ys, options)

    values = by_groups(block, xs, ys, _is_continuous)
    # The upper limit is an entropy on the pair's own rows.
    down, across = ([most_entropy((c.present,), INDEPENDENT) for c in s] for s in (xs, ys or xs))
    return leave(values, 2 * values > np.minimum.outer(down, across), ys).clip(min=0)


def default_given(xs: Variable, ys: Variable | None, given: Variable, options: Options) -> Floats:
    """`ByParts` for the pairs that `goes_by_classes`."""
    if not are_large_classes(given := one_encoding(given)):
        return filled(xs, ys)
    values, block = filled(xs, ys, 0.0), partial(default_matrix, KNN(), options=options)
    for rows in rows_of_classes(given):
        values += rows.mean() * on_usable(block, take(xs, rows), ys and take(ys, rows))
    leave(values, values >= POOLED_FROM, ys)
    return on_chosen(filled, xs, ys, lambda column: column.is_categorical, values)


def _is_continuous(column: Column) -> bool:
    return column.kind is Kind.CONTINUOUS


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
