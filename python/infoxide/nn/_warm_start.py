"""Starts a critic at the best one for Gaussian data, so that training learns only the rest."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ._bounds import NWJ, Bound
from ._critics import MAX_LINEAR_FEATURES, MIN_LOG_VARIANCE, GaussianCritic, SeparableCritic
from ._layers import Dense

MAX_ROWS = 100_000
MAX_COLUMNS = 4096  # of x and y together; the fit takes time cubic in them


class Canonical(NamedTuple):
    """Canonical pairs: ``(x - x_mean) @ x_axes`` has correlation `rho` with its like for y."""

    x_mean: Tensor
    y_mean: Tensor
    x_axes: Tensor
    y_axes: Tensor
    rho: Tensor


@torch.no_grad()
def warm_start(bound: Bound, x: Tensor, y: Tensor) -> bool:
    """Set the critic from the training rows. Tell whether a relation is too exact to resolve."""
    x, y = x[:MAX_ROWS], y[:MAX_ROWS]
    pairs = _canonical(x, y)
    critic = bound.critic
    if isinstance(critic, SeparableCritic):
        _start_separable(critic, pairs, offset=float(isinstance(bound, NWJ)))
    else:
        assert isinstance(critic, GaussianCritic)
        _start_gaussian(critic, pairs, y - pairs.y_mean)
    exact = 1 - pairs.rho.square() < 2 * math.exp(MIN_LOG_VARIANCE)
    # A label that both sides share is exact too, but it has few values and so finite information.
    shared = (x.double() @ pairs.x_axes[:, exact].double()).sum(1)
    return 5 * len(shared.round(decimals=4).unique()) > len(x)


def _start_separable(critic: SeparableCritic, pairs: Canonical, offset: float) -> None:
    _set(critic.x_linear, pairs.x_axes, -pairs.x_mean @ pairs.x_axes)
    _set(critic.y_linear, pairs.y_axes, -pairs.y_mean @ pairs.y_axes)
    critic.coupling.copy_(pairs.rho.atanh())
    for parameter in critic.x_network.last.parameters():
        parameter.zero_()
    critic.x_network.last.bias[-1] = offset
    # The free embedding of y stays random, or that of x would get no gradient.
    for parameter in critic.y_network.last.parameters():
        features, _, term = parameter.split(critic.parts)
        features.zero_()
        term.zero_()


def _start_gaussian(critic: GaussianCritic, pairs: Canonical, y_centred: Tensor) -> None:
    loadings = pairs.rho[:, None] * ((y_centred @ pairs.y_axes).T @ y_centred) / len(y_centred)
    slopes = pairs.x_axes @ loadings
    _set(critic.linear, slopes, pairs.y_mean - pairs.x_mean @ slopes)
    unexplained = y_centred.square().mean(0) - loadings.square().sum(0)
    last = critic.network.last
    last.weight.zero_()
    last.bias.zero_()
    last.bias[critic.y_dim :] = unexplained.clamp(min=math.exp(MIN_LOG_VARIANCE)).log()


def _set(layer: Dense, slopes: Tensor, intercepts: Tensor) -> None:
    layer.weight.copy_(slopes.T)
    layer.bias.copy_(intercepts)


def _canonical(x: Tensor, y: Tensor) -> Canonical:
    """Canonical correlation analysis, with each correlation as it would be on new rows."""
    (n, p), q = x.shape, y.shape[1]
    pairs = min(p, q, MAX_LINEAR_FEATURES)
    x, y = x.double(), y.double()
    x_mean, y_mean = x.mean(0), y.mean(0)
    x_axes, y_axes, rho = torch.zeros(p, pairs), torch.zeros(q, pairs), torch.zeros(pairs)
    if p + q < min(n, MAX_COLUMNS):
        x, y = x - x_mean, y - y_mean
        x_white, y_white = _whitener(x), _whitener(y)
        left, fitted, right = torch.linalg.svd(x_white.T @ (x.T @ y / n) @ y_white, False)
        x_axes, y_axes = x_white @ left[:, :pairs], y_white @ right[:pairs].T
        fitted = fitted[:pairs]
        by_chance = math.sqrt(p / n * (1 - q / n)) + math.sqrt(q / n * (1 - p / n))
        unexplained = (1 - fitted.square()) / (1 - (p + q) / n) ** 2
        rho = (1 - unexplained.clamp(math.exp(MIN_LOG_VARIANCE), 1)).sqrt() * (fitted > by_chance)
    return Canonical(*(part.float() for part in (x_mean, y_mean, x_axes, y_axes, rho)))


def _whitener(centred: Tensor) -> Tensor:
    """Drops the directions with no variance, such as the sum of one-hot columns."""
    variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
    return axes * variances.rsqrt().where(variances > 1e-6 * variances[-1].clamp(min=1e-6), 0)
