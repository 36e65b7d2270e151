"""Reads arguments as points, classes or Gram matrices.

Tensors of floats stay as they are, to keep their gradients. All else goes through `_inputs`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._inputs import (
    Marked,
    as_array,
    as_frame,
    class_codes,
    is_clean,
    is_tensor,
    plain_table,
    read_points,
    read_unpaired,
)
from .call import Call
from .kernel import Array, Kernel, Precomputed

_ASYMMETRY = 1e-3  # of a Gram matrix, relative to its largest entry: more than rounding explains


def unwrapped(data: Any) -> Any:
    """The container inside `ix.labels` or `ix.kernel.precomputed`."""
    if isinstance(data, Precomputed):
        return data.matrix
    return data.values if isinstance(data, Marked) else data


def read_sample(call: Call, name: str, data: Any, batched: bool) -> Kernel:
    """One argument, in whichever array library and precision it came."""
    if isinstance(data, Precomputed):
        return _read_gram(call, name, data.matrix, batched)
    held = unwrapped(data)
    if is_tensor(held) and held.ndim > batched and held.numel():
        if held is data and data.is_floating_point():
            return Kernel(_read_floats(call, name, data, batched))
        is_categorical = held is not data or held.dtype == call.xp.bool
        if is_categorical and not call.concrete and held.ndim == 1 + batched:
            return Kernel(held.new_empty((*held.shape, 0)), codes=held)
        is_pixels = (
            not is_categorical
            and not held.is_complex()
            and any(size > 1 for size in held.shape[1 + batched :])
        )
        if is_pixels and not call.concrete:
            return Kernel(_read_floats(call, name, held.to(call.double), batched))
    _refuse_hidden_gradients(name, held)
    rows, shape = _stacked_rows(name, data, batched)
    points, codes = read_points(rows, name)
    return _unstacked(points, codes, shape)


def _refuse_hidden_gradients(name: str, data: Any) -> None:
    """Reading a container goes through NumPy, which would cut its tensors from their graph."""
    if isinstance(data, Mapping | list | tuple):
        parts = data.values() if isinstance(data, Mapping) else data
        if any(_is_differentiated(part) for part in parts if is_tensor(part)):
            raise TypeError(
                f"{name} is a {type(data).__name__} of tensors that need gradients; join them "
                "with torch.stack or torch.cat"
            )


def _is_differentiated(tensor: Array) -> bool:
    from torch.autograd.forward_ad import unpack_dual

    return tensor.requires_grad or unpack_dual(tensor).tangent is not None


def array_or_tensor(data: Any, name: str) -> Array:
    """What can be reshaped before it is read. A tensor keeps its gradient."""
    if is_tensor(data) or isinstance(data, np.ndarray):
        return data
    _refuse_hidden_gradients(name, data)
    return as_array(data, name)


def read_together(call: Call, samples: Mapping[str, Any], batched: bool) -> dict[str, Kernel]:
    """Two samples of one variable: with columns matched by name, and classes and times shared."""
    if any(isinstance(data, Precomputed) for data in samples.values()):
        raise TypeError(
            "a divergence needs the kernel between the two samples too, so it cannot take "
            "precomputed Gram matrices; pass the samples"
        )
    samples = samples if batched else _without_names(samples)
    read = {name: read_sample(call, name, data, batched) for name, data in samples.items()}
    (x, first), (y, second) = read.items()
    if _columns(first) != _columns(second):
        raise ValueError(
            f"{x} has {_columns(first)} and {y} has {_columns(second)}; they must be samples of "
            "the same variable"
        )
    if not call.concrete or all(map(_is_plain, samples.values())):
        return read
    tables, shapes = zip(*(_stacked_rows(*each, batched) for each in samples.items()), strict=True)
    try:
        columns, n = read_unpaired(tables[0], tables[1], omit=False, any_rows=True)
    except (TypeError, ValueError) as error:
        if x != "x":
            error.add_note(f"Here x stands for {x}, and y for {y}.")
        raise
    continuous = [column.floats() for column in columns if not column.is_categorical]
    points = np.column_stack([np.empty((len(columns[0]), 0)), *continuous])
    codes = class_codes(columns)
    for name, rows, shape in zip(read, [slice(n), slice(n, None)], shapes, strict=True):
        if not is_tensor(read[name].points):
            read[name] = _unstacked(points[rows], None if codes is None else codes[rows], shape)
    return read


def _columns(variable: Kernel) -> str:
    categorical = "" if variable.codes is None else " beside categorical ones"
    return f"{variable.dims} continuous columns{categorical}"


def _without_names(samples: Mapping[str, Any]) -> Mapping[str, Any]:
    """Two frames as arrays, if their columns already match and no message will need the names."""
    x, y = map(plain_table, samples.values())
    if x and y and x[0] == y[0] and is_clean(x[1]) and is_clean(y[1]):
        return dict(zip(samples, (x[1], y[1]), strict=True))
    return samples


def _is_plain(data: Any) -> bool:
    """Whether an argument is unnamed numbers that a float holds exactly, and so need no origin."""
    if is_tensor(data):
        return data.is_floating_point()
    if not isinstance(data, np.ndarray | list | tuple):
        return False
    dtype = np.asarray(data).dtype
    return dtype.kind == "f" or (dtype.kind in "iu" and dtype.itemsize < 8)


def _stacked_rows(name: str, data: Any, batched: bool) -> tuple[Any, tuple[int, ...]]:
    """The rows of all problems end to end, and the number of problems and of rows in each."""
    if not batched:
        return data, ()
    held = unwrapped(data)
    if as_frame(held) is None:
        held = array_or_tensor(held, name)
    if as_frame(held) is not None or held.ndim < 2:
        raise ValueError(
            f"with batched=True, {name} must be an array or tensor of shape (problems, rows, ...); "
            f"got a {type(held).__name__} of shape {tuple(held.shape)}"
        )
    rows = held.reshape(held.shape[0] * held.shape[1], *held.shape[2:])
    return type(data)(rows) if isinstance(data, Marked) else rows, tuple(held.shape[:2])


def _unstacked(points: Array, codes: Array | None, shape: tuple[int, ...]) -> Kernel:
    shape = shape or (len(points),)
    codes = None if codes is None else codes.astype(np.int64).reshape(shape)
    return Kernel(points.reshape(*shape, points.shape[1]), codes=codes)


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


def _read_gram(call: Call, name: str, data: Any, batched: bool) -> Kernel:
    # In a Gram matrix, booleans and integers are numbers too.
    array = array_or_tensor(data, name)
    if is_tensor(array):
        data = array if array.is_floating_point() or array.is_complex() else array.to(call.double)
    elif array.dtype.kind in "biu":
        data = array.astype(np.float64)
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
    return Kernel(call.detach(matrix)[..., :0], matrix=matrix)
