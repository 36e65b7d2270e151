"""The Cauchy-Schwarz loss for deep clustering."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..._backends import Backend, Call, Variable, read_paired
from ..._backends.torch_gram import is_transformed
from .. import _loss_inputs

_FLOOR = 1e-9  # keeps the cosine of an empty cluster finite
_BLOCK = 1024  # rows of the Gram matrix held at once on a CPU; a GPU takes 8 times as many


def clustering_loss(
    input: Tensor,
    features: Tensor,
    *,
    bandwidth: float | Tensor | str = "auto",
    backend: Backend = "auto",
) -> Tensor:
    """The loss of deep divergence-based clustering (Kampffmeyer et al., 2019).

    With P the softmax of `input` and K the Gram matrix of `features`, it is the sum of three terms
    between 0 and 1. The first is the mean cosine between two columns of P in the inner product K,
    which falls as the clusters' Cauchy-Schwarz divergence grows. The second is the mean inner
    product of two rows of P. The third is the first for ``exp(-|P_i - corner_a|**2)``, which draws
    each row of P to a corner of the simplex.

    It has local minima: train from several starts, and keep the model with the least loss.

    Parameters
    ----------
    input : Tensor of shape (n, clusters)
        Logits.
    features : Tensor of shape (n, ...)
        The rows to compare: usually the network's last hidden layer, after batch normalisation.
    bandwidth : float, Tensor or str
        The kernel's width, or a rule of `ix.kernel.select_bandwidth`. "auto" is 0.39 times
        the median distance, without gradient.
    backend : {"auto", "native", "torch"}
        Second derivatives need "torch".

    Returns
    -------
    Tensor
        A scalar between 0 and 3.

    Examples
    --------
    >>> import torch, infoxide as ix
    >>> points = torch.tensor([0.0, 0.1, 5.0, 5.1])
    >>> right, wrong = 9 * torch.eye(2)[[0, 0, 1, 1]], 9 * torch.eye(2)[[0, 1, 0, 1]]
    >>> [round(ix.nn.functional.clustering_loss(z, points).item(), 1) for z in (right, wrong)]
    [0.7, 2.3]
    """
    scores = _loss_inputs.logits(input)
    if scores.ndim != 2:
        raise ValueError(
            f"input must hold logits of shape (n, clusters); got {tuple(scores.shape)}"
        )
    n, clusters = scores.shape
    features = _loss_inputs.features(features, n)
    shares = _loss_inputs.finite(scores.softmax(1), input=scores)
    if n == 1:
        return _loss_inputs.lone_row(shares)
    width = _loss_inputs.feature_bandwidth(features, bandwidth, backend)
    call, (variable,) = read_paired({"features": features}, width, False, backend)
    with torch.autocast(scores.device.type, enabled=False):
        squares = shares.square().sum(1, keepdim=True)
        corners = (2 * shares - squares - 1).exp()
        weights = torch.cat([shares, corners], 1).to(variable.points.dtype)
        products = _inner_products(call, variable, weights)
        products = products.view(2, clusters, 2, clusters).diagonal(0, 0, 2)
    norms = (products.diagonal(0, 0, 1).T + _FLOOR).rsqrt()
    cosines = (products * norms * norms[:, None]).movedim(2, 0).triu(1).sum() / math.comb(
        clusters, 2
    )
    overlap = (shares.sum(0).square().sum() - squares.sum()) / (n * (n - 1))
    return (cosines + overlap).to(scores.dtype)


def _inner_products(call: Call, variable: Variable, weights: Tensor) -> Tensor:
    """``weights.T @ K @ weights``. Large Gram matrices K go block by block, and are not stored."""

    def block(rows: slice, columns: slice) -> Tensor:
        gram = call.gram(variable.take(rows), None if rows == columns else variable.take(columns))
        part = weights[rows].T @ (gram @ weights[columns])
        return part if rows == columns else part + part.T

    side = _BLOCK if weights.is_cpu else 8 * _BLOCK
    if variable.n <= side or is_transformed():
        return weights.T @ (call.gram(variable) @ weights)
    cuts = [slice(start, start + side) for start in range(0, variable.n, side)]
    options: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": False}
    pairs = [(rows, columns) for k, rows in enumerate(cuts) for columns in cuts[k:]]
    return torch.stack([checkpoint(block, *pair, **options) for pair in pairs]).sum(0)
