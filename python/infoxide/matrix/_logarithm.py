"""The matrix logarithm on tensors, with a gradient that repeated eigenvalues do not disturb."""

from typing import Any

import torch
from torch import Tensor

from ._bregman import positive_part


class Logarithm(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(matrix)
        logs = positive_part(torch, values)[1].log()  # 0 on the null space
        return (vectors * logs[..., None, :]) @ vectors.mT

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        # Daleckii and Krein: in the eigenbasis, each entry takes the slope between two eigenvalues.
        values, vectors = torch.linalg.eigh(ctx.saved_tensors[0])
        kept, values = positive_part(torch, values)
        first, second = values[..., :, None], values[..., None, :]
        low = torch.minimum(first, second)
        gap = (first - second).abs() / low
        apart = torch.where(gap > 1e-8, gap, 1)
        slopes = torch.where(gap > 1e-8, apart.log1p() / apart, 1 - gap / 2) / low
        # Between the range and the null space, where the logarithm counts as 0.
        inside = kept[..., :, None] & kept[..., None, :]
        edge = values.log() / values
        slopes = torch.where(inside, slopes, edge[..., :, None] + edge[..., None, :])
        return vectors @ (slopes * (vectors.mT @ upstream @ vectors)) @ vectors.mT
