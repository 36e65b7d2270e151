"""The kernel primitives in Rust, forward and backward, on CPU tensors."""

import math
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native
from . import native_gram
from .kernel import Array, Kernel, Means
from .native_gram import nearest, values_of

__all__ = ["gram", "median_distances", "nearest", "reduce", "row_means"]

PullBack = Callable[[Array], Sequence[Tensor | None]]
"""Turns the derivatives by a step's value, a NumPy array, into those by its inputs."""
Computation = Callable[[], tuple[Array, PullBack]]


def first_derivative_only() -> None:
    """Call at the start of a backward pass that autograd cannot differentiate again."""
    if torch.is_grad_enabled():
        raise RuntimeError(
            "the native backend has no second derivatives, so it cannot run with "
            'create_graph=True; pass backend="torch"'
        )


def leaves(rows: Kernel, columns: Kernel | None = None) -> tuple[Any, Any, Any]:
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
        for points, weights in zip(ctx.saved_tensors, upstream, strict=True):
            problems = native_gram.with_problem_axis(points)
            gradient = np.zeros(problems.shape, problems.dtype)
            for k, weight in enumerate(values_of(weights).flat):
                (first, second), distance = next(pairs)
                if distance:
                    part = (problems[k, first] - problems[k, second]) / distance * weight
                    gradient[k, first], gradient[k, second] = part, -part
            results.append(torch.from_numpy(gradient.reshape(points.shape)))
        return tuple(results)


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Kernel, columns: Kernel | None, *inputs: Any) -> Tensor:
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


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute: Computation, *inputs: Tensor | None) -> Tensor:
        ctx.compute = compute
        value, ctx.pull_back = compute()
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(value)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        _ = ctx.saved_tensors  # raises if one has been changed in place
        # Frees what the forward pass stored, since a loss may be kept for long after its step.
        pull_back, ctx.pull_back = ctx.pull_back or ctx.compute()[1], None
        return None, *pull_back(values_of(upstream))


def step(compute: Computation, *inputs: Tensor | None) -> Tensor:
    """`compute` as a single autograd step, whose gradients are those of the `inputs`."""
    return _Step.apply(compute, *inputs)


def needs_gradient(*inputs: Tensor | None) -> bool:
    return torch.is_grad_enabled() and True in [x is not None and x.requires_grad for x in inputs]


class _LogMean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, bandwidth: float, factor: float) -> Tensor:
        values = values_of(points)
        half, gradient = _native.Kernels(
            [((values[None], None), None, [bandwidth])], False
        ).half_sum()
        ctx.gradient, ctx.scale = gradient.reshape(values.shape), factor / half
        value = factor * math.log(2 * half / len(values) ** 2)
        return torch.from_numpy(np.array(value, values.dtype))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        return torch.from_numpy(ctx.gradient * (ctx.scale * upstream.item())), None, None


def log_mean(points: Tensor, bandwidth: float, factor: float) -> Tensor:
    """`factor` times the logarithm of the mean of the Gram matrix of (n, d) points.

    Every entry has the same weight, so a single pass gives the gradient too.
    """
    return _LogMean.apply(points, bandwidth, factor)


def median_distances(*samples: Tensor) -> Sequence[Tensor]:
    if not needs_gradient(*samples):
        return [torch.from_numpy(np.asarray(d)) for d in native_gram.median_distances(*samples)]
    return _MedianDistances.apply(*samples)


def gram(rows: Kernel, columns: Kernel | None) -> Tensor:
    if not needs_gradient(*(inputs := leaves(rows, columns))):
        return torch.from_numpy(native_gram.gram(rows, columns))
    return _Gram.apply(rows, columns, *inputs)


def reduce(
    terms: Sequence[Means], formula: Any, gradient: Any, factor: float = 1.0, single: bool = False
) -> Tensor:
    """`factor` times a formula of the terms' row means. No `gradient` means the identity.

    The result is in float64, or with `single` in float32.
    """
    # For each term, the kernels that need a gradient, and where their leaves lie in `inputs`.
    learned: list[dict[int, slice]] = []
    inputs: list[Tensor | None] = []
    for term in terms:
        learned.append({})
        for k, kernel in enumerate(map(leaves, term.rows, term.columns or repeat(None))):
            if needs_gradient(*kernel):
                learned[-1][k] = slice(len(inputs), len(inputs) + len(kernel))
            inputs += kernel

    def compute() -> tuple[Array, PullBack]:
        passes, means = [], []
        for term, wanted in zip(terms, learned, strict=True):
            kernels = native_gram.kernels_of(term, bool(wanted))
            flat = kernels.row_means(term[2:])
            passes.append((kernels, term[2:], flat, wanted))
            means.append(native_gram.by_subset(flat, term))

        def pull_back(upstream: Array) -> list[Tensor | None]:
            scale = factor * (
                upstream[..., None].astype(float) if upstream.ndim else float(upstream)
            )
            results: list[Tensor | None] = [None] * len(inputs)
            for t, each in enumerate(gradient(*means) if gradient else [None]):
                kernels, options, flat, wanted = passes[t]
                if wanted:
                    seed = native_gram.by_problem(upstream if each is None else each * scale)
                    found = kernels.row_means_gradient(options, flat, seed, list(wanted))
                    for place, derivatives in zip(wanted.values(), found, strict=True):
                        results[place] = gradients(inputs[place], derivatives)
            return results

        return np.array(formula(*means) * factor, np.float32 if single else float), pull_back

    return step(compute, *inputs) if any(learned) else torch.from_numpy(compute()[0])


def row_means(term: Means) -> Tensor:
    return reduce([term], lambda means: means, None)
