"""The kernel primitives in Rust, forward and backward, on CPU tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native
from . import native_gram
from .native_gram import nearest, values_of
from .variable import Array, Subsets, Variable

__all__ = ["gram", "median_distance", "nearest", "row_means"]


def first_derivative_only() -> None:
    """Call at the start of a backward pass that autograd cannot differentiate again."""
    if torch.is_grad_enabled():
        raise RuntimeError(
            "the native backend has no second derivatives, so it cannot run with "
            "create_graph=True; pass backend='torch'"
        )


def leaves(rows: Variable, columns: Variable | None = None) -> tuple[Any, Any, Any]:
    """The inputs of a kernel that can have gradients. Those that are not tensors are None."""
    bandwidth = rows.bandwidth if isinstance(rows.bandwidth, Tensor) else None
    return rows.points, None if columns is None else columns.points, bandwidth


def gradients(inputs: Sequence[Any], derivatives: Sequence[Array]) -> list[Tensor | None]:
    """The native module's derivatives by one kernel, shaped as its `leaves`."""
    shaped: list[Tensor | None] = []
    for leaf, flat in zip(inputs, derivatives, strict=True):
        if leaf is None or not leaf.requires_grad:
            shaped.append(None)
        else:
            values = flat.reshape(leaf.shape) if leaf.ndim else np.asarray(flat.sum())
            shaped.append(torch.from_numpy(values))
    return shaped


class _MedianDistance(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor) -> Tensor:
        ctx.pairs, distances = native_gram.median_pair(points)
        ctx.distances = distances.reshape(-1, 1)
        ctx.save_for_backward(points)
        return torch.from_numpy(distances)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        first_derivative_only()
        points = values_of(ctx.saved_tensors[0])
        problems = points.reshape(-1, *points.shape[-2:])
        gradient = np.zeros_like(problems)
        each, (first, second) = np.arange(len(problems)), ctx.pairs.reshape(-1, 2).T
        lengths = ctx.distances + (ctx.distances == 0)
        directions = (problems[each, first] - problems[each, second]) / lengths
        pull = directions * values_of(upstream).reshape(-1, 1)
        gradient[each, first], gradient[each, second] = pull, -pull
        return torch.from_numpy(gradient.reshape(points.shape))


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Variable, columns: Variable | None, *inputs: Any) -> Tensor:
        ctx.kernel = native_gram.pack(rows, columns)
        matrix = torch.from_numpy(native_gram.gram(rows, columns))
        ctx.save_for_backward(matrix, *inputs)
        return matrix

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        matrix, *inputs = ctx.saved_tensors
        weights = values_of(matrix * upstream).reshape(-1, *matrix.shape[-2:])
        return None, None, *gradients(inputs, _native.gram_gradient(ctx.kernel, weights))


class _RowMeans(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, first: Variable, kernels: Any, options: Any, *inputs: Any) -> Tensor:
        values = _native.row_means(kernels, options)
        ctx.arguments = kernels, options, values.reshape(len(kernels[0][2]), -1).copy()
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(native_gram.by_subset(values, first, options[0]))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        kernels, options, values = ctx.arguments
        inputs, needed = ctx.saved_tensors, ctx.needs_input_grad[3:]
        wanted = [k for k in range(len(kernels)) if any(needed[3 * k : 3 * k + 3])]
        slopes = values_of(upstream.numpy(force=True).swapaxes(0, -2)).reshape(values.shape)
        found = _native.row_means_gradient(kernels, options, values, slopes, wanted)
        results: list[Tensor | None] = [None] * len(inputs)
        for k, derivatives in zip(wanted, found, strict=True):
            results[3 * k : 3 * k + 3] = gradients(inputs[3 * k : 3 * k + 3], derivatives)
        return None, None, None, *results


def median_distance(points: Tensor) -> Tensor:
    return _MedianDistance.apply(points)


def gram(rows: Variable, columns: Variable | None) -> Tensor:
    return _Gram.apply(rows, columns, *leaves(rows, columns))


def row_means(
    rows: Sequence[Variable],
    columns: Sequence[Variable] | None,
    subsets: Subsets,
    skip_diagonal: bool,
    log: bool,
) -> Tensor:
    inputs = [leaf for each in map(leaves, rows, columns or [None] * len(rows)) for leaf in each]
    kernels = native_gram.pack_all(rows, columns)
    return _RowMeans.apply(rows[0], kernels, (subsets, skip_diagonal, log), *inputs)
