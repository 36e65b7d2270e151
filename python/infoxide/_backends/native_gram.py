"""The kernel primitives in Rust, on NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .memory import require_memory
from .variable import Array, Subsets, Variable

Packed = tuple[Any, Any, list[float]]


def values_of(array: Array) -> Array:
    """An array, or the memory of a CPU tensor, in C order."""
    return np.asarray(array if type(array) is np.ndarray else array.numpy(force=True), order="C")


def _with_problem_axis(points: Array) -> Array:
    points = values_of(points)
    return points[None] if points.ndim == 2 else points


def _sample(variable: Variable) -> tuple[Array, Array | None]:
    points, codes = _with_problem_axis(variable.points), variable.codes
    return points, None if codes is None else values_of(codes).reshape(points.shape[:2])


def pack(rows: Variable, columns: Variable | None = None) -> Packed:
    """A kernel as the native module takes it, from arrays or CPU tensors."""
    sample, bandwidth = _sample(rows), rows.bandwidth
    widths = [bandwidth] if isinstance(bandwidth, float) else bandwidth.tolist()
    widths = widths if isinstance(widths, list) else [widths]
    widths *= len(sample[0]) // len(widths)
    return sample, None if columns is None else _sample(columns), widths


def pack_all(rows: Sequence[Variable], columns: Sequence[Variable] | None) -> list[Packed]:
    return list(map(pack, rows, columns or [None] * len(rows)))


def median_pair(points: Array) -> tuple[Array, Array]:
    """The (..., 2) indices of the pair at the median non-zero distance, and that distance."""
    pairs, distances = zip(*_native.median_pair(_with_problem_axis(points)), strict=True)
    batch = points.shape[:-2]
    return np.array(pairs).reshape(*batch, 2), np.array(distances).reshape(batch)


def median_distance(points: Array) -> Array:
    return median_pair(points)[1]


def nearest(points: Array, k: int) -> Array:
    found = _native.nearest_points(_with_problem_axis(points), k)
    return found.astype(np.int64).reshape(*points.shape[:-1], k)


def gram(rows: Variable, columns: Variable | None) -> Array:
    kernel = pack(rows, columns)
    points = kernel[0][0]
    shape = (len(points), rows.n, (columns or rows).n)
    require_memory(shape, points.itemsize)
    matrices = np.empty(shape, points.dtype)
    _native.gram_matrix(kernel, matrices)
    return matrices[0] if rows.points.ndim == 2 else matrices


def by_subset(values: Array, rows: Variable, subsets: Subsets) -> Array:
    """The native module's flat row means, as (subsets, ..., n)."""
    return values.reshape(*rows.points.shape[:-2], len(subsets), rows.n).swapaxes(0, -2)


def row_means(
    rows: Sequence[Variable],
    columns: Sequence[Variable] | None,
    subsets: Subsets,
    skip_diagonal: bool,
    log: bool,
) -> Array:
    values = _native.row_means(pack_all(rows, columns), (subsets, skip_diagonal, log))
    return by_subset(values, rows[0], subsets)
