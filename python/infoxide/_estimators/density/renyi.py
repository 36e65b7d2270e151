"""Renyi's entropy from the distribution of a model's log density."""

import math

import numpy as np

from ..._inputs import RowStructure, Variable
from ..common.moments import Floats
from ..common.regression import regress
from ..common.regression_terms import Terms, unit_variance

#: A plain mean of powers of the density serves while its effective rows are this share of all.
_ENOUGH = 0.2
_POWERS = 40
#: Given other columns, the rows are divided into strata of about equal conditional entropy.
_MOST_STRATA, _ROWS_PER_STRATUM = 10, 150


def check_order(alpha: float, quantity: str, most: float = 2) -> None:
    if not 0.5 <= alpha <= most:
        raise ValueError(
            f"the held-out estimate of {quantity} needs 0.5 <= alpha"
            f"{'' if math.isinf(most) else f' <= {most:g}'}; got alpha={alpha:g}, so "
            'pass method="gaussian" or, for a few columns, "kde"'
        )


def gap(
    losses: Floats, alpha: float, structure: RowStructure, given: Variable = (), *, normal: bool
) -> float:
    """Renyi's entropy less Shannon's, from the terms of minus the log density at each row.

    Given other columns it is Arimoto's: a power mean of the entropies at each of their values.
    """
    scored = ~np.isnan(losses.sum(axis=0))
    losses, weights = losses[:, scored], structure.take(scored).weights
    weights = np.ones(losses.shape[1]) if weights is None else weights
    total = losses.sum(axis=0)
    strata = _strata(total, tuple(column.take(scored) for column in given))
    entropies, shares = np.array(
        [
            (_entropy(losses[:, rows], weights[rows], alpha, normal), weights[rows].sum())
            for rows in (strata == stratum for stratum in np.unique(strata))
        ]
    ).T
    power = (1 - alpha) / alpha
    return _log_means(power * entropies[None], shares) / power - float(
        np.average(total, weights=weights)
    )


def _strata(losses: Floats, given: Variable) -> Floats:
    count = min(len(losses) // _ROWS_PER_STRATUM, _MOST_STRATA)
    if not given or count < 2 or not np.ptp(losses):
        return np.zeros(len(losses))
    clipped = losses.clip(*np.quantile(losses, [0.01, 0.99]))
    fit = regress([unit_variance(clipped[None])], Terms(given), None, most_terms=40)
    fitted = fit.fitted()[0].round(9)
    return np.searchsorted(np.quantile(fitted, np.arange(1, count) / count), fitted) * 1.0


def _entropy(losses: Floats, weights: Floats, alpha: float, normal: bool) -> float:
    """In many columns a few rows carry the mean of a power of the density, so it is extrapolated.

    Each of two ways overshoots where its assumption fails, so the nearer one is taken.
    """
    if (power := 1 - alpha) > 0:
        losses = _without_misfits(losses, power)
    means = np.average(losses, axis=1, weights=weights)
    exponents = power * (losses - means[:, None])
    total = exponents.sum(axis=0, keepdims=True)
    together, apart = (np.average(e**2, axis=1, weights=weights).sum() for e in (total, exponents))
    ratio = together / apart if apart else 1.0
    if normal and ratio < 1 + 8 / math.sqrt(len(weights)):  # the terms do look independent
        return float(means.sum() + len(means) / 2 * (math.log(alpha) / (alpha - 1) - 1))
    if _is_enough(total, weights):
        return float(means.sum() + _log_means(total, weights) / power)
    # Term by term is exact for independent terms, and covariances count to second order.
    by_terms = (
        _log_means(exponents, weights) * ratio,
        _log_means(exponents * ratio, weights) / ratio,
    )
    return float(means.sum() + min(*by_terms, _by_tilting(total, weights, power)) / power)


def _without_misfits(losses: Floats, power: float) -> Floats:
    """A few rows that the model all but rules out would decide the mean of a negative power.

    So the largest terms of that mean may rise only as 1 / rank, beyond which it would be infinite.
    """
    totals = losses.sum(axis=0)
    top = np.argsort(-totals)[: len(totals).bit_length()]
    limits = totals[top[-1]] + np.log(len(top) / np.arange(1, len(top) + 1)) / power
    surprises = (losses[:, top] - losses.mean(axis=1, keepdims=True)).clip(min=1e-9)
    losses = losses.copy()
    losses[:, top] -= (totals[top] - limits).clip(min=0) * surprises / surprises.sum(axis=0)
    return losses


def _by_tilting(exponents: Floats, weights: Floats, power: float) -> float:
    """`_log_means` as far as the rows carry it, and from there on as for a gamma distribution."""
    shares = np.arange(1, _POWERS) / _POWERS
    reached = max((s for s in shares if _is_enough(s * exponents, weights)), default=shares[0])
    values, log_mean = exponents[0], _log_means(reached * exponents, weights)
    tilted = weights * np.exp(reached * values - log_mean)
    mean = np.average(values, weights=tilted)
    variance = np.average((values - mean) ** 2, weights=tilted)
    # The scale shows in how the variance grows. A log-concave density keeps it within these ends.
    scale = (math.sqrt(variance / np.average(values**2, weights=weights)) - 1) / reached
    left = 1 - reached
    end = power / (1 - power * reached)
    bend = left * min(max(scale, min(end, 0)), max(end, 0))
    curve = (-math.log1p(-bend) - bend) / bend**2 if abs(bend) > 1e-6 else 0.5
    return float(log_mean + mean * left + variance * left**2 * curve)


def _is_enough(logs: Floats, weights: Floats) -> bool:
    return 2 * _log_means(logs, weights) - _log_means(2 * logs, weights) > math.log(_ENOUGH)


def _log_means(logs: Floats, weights: Floats) -> float:
    """The sum, over the array's rows, of the log of the mean exponential."""
    peaks = logs.max(axis=1)
    means = np.average(np.exp(logs - peaks[:, None]), axis=1, weights=weights)
    return float((peaks + np.log(means)).sum())
