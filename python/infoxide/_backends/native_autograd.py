"""The kernel primitives in Rust, forward and backward, on CPU tensors."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native
from . import native_gram
from .native_gram import nearest, values_of
from .variable import Array, Means, Variable

__all__ = ["gram", "median_distances", "nearest", "reduce", "row_means"]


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
    return [
        torch.from_numpy(native_gram.shaped(flat, leaf))
        if leaf is not None and leaf.requires_grad
        else None
        for leaf, flat in zip(inputs, derivatives, strict=True)
    ]


class _MedianDistances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *samples: Tensor) -> tuple[Tensor, ...]:
        ctx.pairs = native_gram.median_pairs(*samples)
        ctx.save_for_backward(*samples)
        distances = np.reshape([distance for _, distance in ctx.pairs], (len(samples), -1))
        return tuple(torch.from_numpy(each.reshape(samples[0].shape[:-2])) for each in distances)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, ...]:
        first_derivative_only()
        pairs, results = iter(ctx.pairs), []
        for points, slopes in zip(ctx.saved_tensors, upstream, strict=True):
            problems = native_gram.with_problem_axis(points)
            gradient = np.zeros(problems.shape, problems.dtype)
            for k, slope in enumerate(values_of(slopes).flat):
                (first, second), distance = next(pairs)
                if distance:
                    pull = (problems[k, first] - problems[k, second]) / distance * slope
                    gradient[k, first], gradient[k, second] = pull, -pull
            results.append(torch.from_numpy(gradient.reshape(points.shape)))
        return tuple(results)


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
    """A formula of some terms' row means. Without `slopes`, it must be the identity."""

    @staticmethod
    def forward(ctx: Any, task: tuple[Sequence[Means], Any, Any], *inputs: Any) -> Tensor:
        terms, formula, ctx.slopes = task
        ctx.calls = [native_gram.pack_means(term) for term in terms]
        flat = [_native.row_means(*arguments) for arguments in ctx.calls]
        ctx.means = list(map(native_gram.by_subset, flat, terms))
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(np.array(formula(*ctx.means)))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        slopes = [values_of(upstream)]
        if ctx.slopes:
            slopes = [each * slopes[0][..., None] for each in ctx.slopes(*ctx.means)]
        inputs, needed = ctx.saved_tensors, ctx.needs_input_grad[1:]
        results: list[Tensor | None] = []
        for (kernels, options), *arrays in zip(ctx.calls, ctx.means, slopes, strict=True):
            starts = range(len(results), len(results) + 3 * len(kernels), 3)
            wanted = [k for k, start in enumerate(starts) if any(needed[start : start + 3])]
            results += [None] * 3 * len(kernels)
            if wanted:
                values, seeds = map(native_gram.by_problem, arrays)
                found = _native.row_means_gradient(kernels, options, values, seeds, wanted)
                for k, derivatives in zip(wanted, found, strict=True):
                    place = slice(starts[k], starts[k] + 3)
                    results[place] = gradients(inputs[place], derivatives)
        return None, *results


def median_distances(*samples: Tensor) -> Sequence[Tensor]:
    return _MedianDistances.apply(*samples)


def gram(rows: Variable, columns: Variable | None) -> Tensor:
    return _Gram.apply(rows, columns, *leaves(rows, columns))


def reduce(terms: Sequence[Means], formula: Any, slopes: Any) -> Tensor:
    inputs: list[Any] = []
    for term in terms:
        for kernel in map(leaves, term.rows, term.columns or repeat(None)):
            inputs += kernel
    return _RowMeans.apply((terms, formula, slopes), *inputs)


def row_means(term: Means) -> Tensor:
    return reduce([term], lambda means: means, None)
