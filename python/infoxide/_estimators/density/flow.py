"""A change of variables that is built step by step, and the densities that can end it."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..common.moments import FLAT, Floats, log_determinant_excess
from .margins import compressed, fit_margins

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_EXTREME_QUANTILE = 1e-9
_CHECKED_ROWS, _MOST_TIED = 512, 0.05
_RIDGES = np.geomspace(1e-10, 1e3, 27)


class UnsuitedError(Exception):
    """A model does not apply to these rows."""


class DeterminedError(Exception):
    """A model predicts a column exactly, so the rows have no density."""


@dataclass(frozen=True)
class Flow:
    """Rows on their way through a model. Only the first `fitted` of them are fitted."""

    values: Floats  # (columns, rows)
    fitted: int
    #: The features of what is conditioned on, each variable's as (features, rows).
    context: tuple[Floats, ...]
    seed: int
    #: The log Jacobian so far, in a term for each column. In the end it is the log density.
    logs: Floats
    #: What estimating the parameters is expected to cost a held-out row, in nats.
    cost: float = 0.0
    #: Earlier coordinates, of which each of the values depends only on those up to its own.
    inputs: Floats | None = None

    @property
    def seen(self) -> Floats:
        return self.values[:, : self.fitted]

    @property
    def has_collapsed(self) -> bool:
        """Whether rounding error has tied many values, as centring on a huge outlier's mean does.

        Such ties would pass for a very high density.
        """
        ordered = np.sort(self.seen[:, :_CHECKED_ROWS])
        return bool((ordered[:, 1:] == ordered[:, :-1]).mean(axis=1).max() > _MOST_TIED)

    def then(self, values: Floats, logs: Floats | float, parameters: float = 0) -> "Flow":
        """After one more step. Each parameter costs half a nat over the rows (Akaike)."""
        cost = self.cost + parameters / (2 * self.fitted)
        return replace(self, values=values, logs=self.logs + logs, cost=cost)


def regress(flow: Flow) -> Flow:
    """Subtract a ridge regression on the context, tuned by generalised cross-validation."""
    if not flow.context:
        return flow
    rows, features = flow.fitted, np.vstack(flow.context)
    features -= features[:, :rows].mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(features[:, :rows] @ features[:, :rows].T)
    variances = variances.clip(0)
    centred = flow.seen - flow.seen.mean(axis=1, keepdims=True)
    products = (centred @ features[:, :rows].T) @ axes
    inverses = 1 / (variances + _RIDGES[:, None] * rows)
    kept = variances * inverses
    errors = (centred**2).sum(axis=1) - (inverses * (2 - kept)) @ products.T**2
    freedom = (rows - 1 - 1.2 * kept.sum(axis=1, keepdims=True)).clip(1e-9)
    best = (errors.clip(FLAT * (centred**2).sum(axis=1)) / freedom**2).argmin(axis=0)
    return flow.then(flow.values - (products * inverses[best]) @ axes.T @ features, 0.0)


@lru_cache(maxsize=4096)
def fitting_cost(dims: int, rows: int) -> float:
    """The mean divergence of a normal distribution from the fit to a sample of it."""
    inflation = (rows + 1) / rows * (rows - 1) / (rows - dims - 2)
    log_ratio = log_determinant_excess(dims, rows - 1) - dims * math.log(rows - 1)
    return (dims * (inflation - 1) + log_ratio) / 2


def whiten(flow: Flow) -> Flow:
    """Decorrelate the columns in turn. Correlations that are mostly noise are shrunk to 0."""
    dims, rows = flow.seen.shape
    centred = flow.values - flow.seen.mean(axis=1, keepdims=True)
    scales = np.sqrt((centred[:, :rows] ** 2).sum(axis=1, keepdims=True) / (rows - 1))
    centred /= scales
    correlations = centred[:, :rows] @ centred[:, :rows].T / (rows - 1)
    noise = dims * (dims - 1) / rows / max((correlations**2).sum() - dims, FLAT)
    shrinks = noise > 0.9 or rows < 2 * dims + 10
    weight = min(noise, 1) if shrinks else FLAT  # as Ledoit and Wolf's, for normal columns
    factor = np.linalg.cholesky((1 - weight) * correlations + weight * np.eye(dims))
    logs = -np.log(scales * np.diagonal(factor)[:, None])
    whitened = flow.then(np.linalg.inv(factor) @ centred, logs)
    cost = dims * fitting_cost(1, rows) if shrinks else fitting_cost(dims, rows)
    return replace(whitened, cost=flow.cost + cost)


def gaussianize(flow: Flow) -> Flow:
    """Map each column to a standard normal one."""
    from scipy.special import ndtri

    margins = fit_margins(flow.values, flow.fitted)
    scores = ndtri(margins.quantiles.clip(_EXTREME_QUANTILE, 1 - _EXTREME_QUANTILE))
    logs = margins.log_densities + scores**2 / 2 + LOG_ROOT_TWO_PI
    return flow.then(scores, logs, margins.parameters - 2 * len(scores))


def break_sticks(flow: Flow) -> Flow:
    """From positive parts to their total, and the logit of each one's share of those before it.

    These are independent for Dirichlet and gamma distributions.
    """
    if len(flow.values) < 2 or flow.values.min() <= 0:
        raise UnsuitedError("needs several columns of positive numbers")
    parts, totals = np.log(flow.values), np.cumsum(flow.values, axis=0)
    log_totals = np.log(totals)
    values = np.vstack([totals[-1], parts[1:] - log_totals[:-1]])
    logs = np.vstack([np.zeros(parts.shape[1]), log_totals[1:] - log_totals[:-1] - parts[1:]])
    return flow.then(values, logs)


def normal(flow: Flow) -> Flow:
    """End with independent standard normal columns."""
    return flow.then(flow.values, -(flow.values**2) / 2 - LOG_ROOT_TWO_PI)


def heavy_tails(flow: Flow) -> Flow:
    """End with independent Cauchy columns, on a log scale far from their medians."""
    values, log_jacobians = compressed(flow.values, flow.fitted)
    return flow.then(flow.values, log_jacobians - np.log1p(values**2) - math.log(math.pi))


def independent(flow: Flow) -> Flow:
    """End with independent columns of any shape."""
    margins = fit_margins(flow.values, flow.fitted)
    return flow.then(flow.values, margins.log_densities, margins.parameters - 2 * len(flow.values))


def spherical(flow: Flow) -> Flow:
    """End with a density that depends on the distance from 0 alone."""
    dims = len(flow.values)
    log_radii = np.log((flow.values**2).sum(axis=0, keepdims=True).clip(1e-300)) / 2
    log_area = math.log(2) + dims / 2 * math.log(math.pi) - math.lgamma(dims / 2)
    margins = fit_margins(log_radii, flow.fitted)
    logs = np.zeros_like(flow.values)
    logs[:1] = margins.log_densities - dims * log_radii - log_area
    return flow.then(flow.values, logs, margins.parameters - 1)
