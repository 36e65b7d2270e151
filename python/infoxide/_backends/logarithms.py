"""Means of values that are known by their logarithms."""

import math

import numpy as np

from .kernel import Array

_GEOMETRIC = 1e-8  # below this order, the limit is more accurate than the formula


def log_power_mean(logs: Array, order: float = 1) -> Array:
    """log(mean(values ** order)) / order over the last axis, and mean(logs) at order 0."""
    if abs(order) < _GEOMETRIC:
        return logs.sum(-1) / logs.shape[-1]
    powers = logs if order == 1 else order * logs
    if isinstance(powers, np.ndarray):
        peak = powers.max(-1, keepdims=True).clip(-1e300, 1e300)
        with np.errstate(divide="ignore"):
            total = np.log(np.exp(powers - peak).sum(-1)) + peak[..., 0]
    else:
        total = powers.logsumexp(-1)
    return (total - math.log(logs.shape[-1])) / order


def log_power_mean_gradient(logs: Array, order: float = 1) -> Array:
    """The derivatives of `log_power_mean` by `logs`, a NumPy array."""
    powers = (order * logs).clip(-1e300, 1e300)
    shares = np.exp(powers - powers.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)
