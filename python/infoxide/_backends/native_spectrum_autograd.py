"""Eigenvalues from Rust, forward and backward, on CPU tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .native_autograd import first_derivative_only, gradients
from .native_gram import values_of
from .native_spectrum import arguments, shaped
from .variable import Subsets, Variable


class _Eigenvalues(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, variables: Sequence[Variable], subsets: Subsets, *inputs: Any) -> Tensor:
        ctx.arguments = arguments(variables)
        ctx.decompositions = _native.Decompositions(ctx.arguments, subsets)
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(shaped(ctx.decompositions.values(), variables[0]))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        first_derivative_only()
        needed = ctx.needs_input_grad[2:]
        wanted = [any(needed[start : start + 3]) for start in range(0, len(needed), 3)]
        slopes = values_of(upstream).reshape(-1, upstream.shape[-2] * upstream.shape[-1])
        found = ctx.decompositions.pull_back(ctx.arguments, slopes, wanted)
        return None, None, *gradients(ctx.saved_tensors, [flat for each in found for flat in each])


def eigenvalues(variables: Sequence[Variable], subsets: Subsets) -> Tensor:
    """The gradient by a precomputed matrix lies in its lower triangle."""
    leaves = [leaf for v in variables for leaf in (v.points, v.bandwidth, v.matrix)]
    inputs = [leaf if isinstance(leaf, Tensor) else None for leaf in leaves]
    return _Eigenvalues.apply(variables, subsets, *inputs)
