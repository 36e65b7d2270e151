"""Reads arguments as points, labels or Gram matrices.

Tensors of floats stay as they are, to keep their gradients. All else goes through `_inputs`.
"""

from typing import Any

import numpy as np

from .._inputs import Labels, as_frame, is_tensor, joint_codes, read_points, read_unpaired
from .call import Call
from .variable import Array, Precomputed, Variable

_ASYMMETRY = 1e-3  # of a Gram matrix, relative to its largest entry: more than rounding explains


def unwrapped(data: Any) -> Any:
    """The container inside `ix.labels` or `ix.kernel.precomputed`."""
    if isinstance(data, Precomputed):
        return data.matrix
    return data.values if isinstance(data, Labels) else data


def read_sample(call: Call, name: str, data: Any, batched: bool) -> Variable:
    """One argument, in whichever array library and precision it came."""
    if isinstance(data, Precomputed):
        return _read_gram(call, name, data.matrix, batched)
    held = unwrapped(data)
    if is_tensor(held) and held.ndim > batched and held.numel():
        if held is data and data.is_floating_point():
            return Variable(_read_floats(call, name, data, batched))
        is_labels = held is not data or held.dtype == call.xp.bool
        if is_labels and not call.concrete and held.ndim == 1 + batched:
            return Variable(held.new_empty((*held.shape, 0)), codes=held)
    rows, shape = _stacked_rows(name, data, batched)
    points, codes = read_points(rows, name)
    return _unstacked(points, codes, shape)


def read_together(call: Call, x: Any, y: Any, batched: bool) -> list[Variable]:
    """Two samples of one variable: their columns matched by name, their labels and times shared."""
    variables = [read_sample(call, "x", x, batched), read_sample(call, "y", y, batched)]
    if not call.concrete or _is_plain(x) or _is_plain(y):
        return variables
    (first, first_shape), (second, second_shape) = (_stacked_rows("x", z, batched) for z in (x, y))
    columns, n = read_unpaired(first, second, omit=False)
    measured = [column.floats() for column in columns if not column.is_labels]
    marked = [column for column in columns if column.is_labels]
    points = np.column_stack([np.empty((len(columns[0]), 0)), *measured])
    return [
        _unstacked(points[rows], joint_codes(marked).codes[rows] if marked else None, shape)
        for rows, shape in [(slice(n), first_shape), (slice(n, None), second_shape)]
    ]


def _is_plain(data: Any) -> bool:
    """Whether an argument is floats with no column names, which mean the same beside any other."""
    if is_tensor(data):
        return data.is_floating_point()
    return isinstance(data, np.ndarray | list | tuple) and np.asarray(data).dtype.kind == "f"


def _stacked_rows(name: str, data: Any, batched: bool) -> tuple[Any, tuple[int, ...]]:
    """The rows of all problems end to end, and the number of problems and of rows in each."""
    if not batched:
        return data, ()
    held = unwrapped(data)
    if not is_tensor(held) and as_frame(held) is None:
        try:
            held = np.asanyarray(held)
        except ValueError as error:
            raise ValueError(f"with batched=True, the problems in {name} need one shape") from error
    if as_frame(held) is not None or held.ndim < 2:
        raise ValueError(
            f"with batched=True, {name} must be an array or tensor of shape (problems, rows, ...); "
            f"got a {type(held).__name__} of shape {tuple(held.shape)}"
        )
    rows = held.reshape(held.shape[0] * held.shape[1], *held.shape[2:])
    return Labels(rows) if isinstance(data, Labels) else rows, tuple(held.shape[:2])


def _unstacked(points: Array, codes: Array | None, shape: tuple[int, ...]) -> Variable:
    shape = shape or (len(points),)
    codes = None if codes is None else codes.astype(np.int64).reshape(shape)
    return Variable(points.reshape(*shape, points.shape[1]), codes=codes)


def _read_floats(call: Call, name: str, tensor: Array, batched: bool) -> Array:
    if tensor.layout != call.xp.strided:
        raise TypeError(f"{name} is a sparse tensor; pass {name}.to_dense()")
    if call.concrete:
        viewable = tensor.is_cpu and tensor.itemsize >= 4
        finite = np.isfinite(tensor.numpy(force=True)) if viewable else tensor.isfinite()
        if not finite.all():
            read_points(_stacked_rows(name, tensor, batched)[0], name)  # raises, with the place
    return (
        tensor if tensor.ndim == 2 + batched else tensor.reshape(*tensor.shape[: 1 + batched], -1)
    )


def _read_gram(call: Call, name: str, data: Any, batched: bool) -> Variable:
    matrix = call.array(read_sample(call, name, data, batched).points, call.double)
    if matrix.shape[-1] != matrix.shape[-2]:
        raise ValueError(
            f"{name} is marked as a Gram matrix, but has {matrix.shape[-2]} rows and "
            f"{matrix.shape[-1]} numeric columns; it must be square (a stack needs batched=True)"
        )
    if call.concrete:
        entries = call.detach(matrix)
        if abs(entries - entries.swapaxes(-2, -1)).max() > _ASYMMETRY * abs(entries).max():
            raise ValueError(
                f"{name} is marked as a Gram matrix, but is not symmetric; pass the kernel between "
                "a sample and itself"
            )
    return Variable(call.detach(matrix)[..., :0], matrix=matrix)
