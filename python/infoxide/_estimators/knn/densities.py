"""Entropy and divergence, Shannon's and Renyi's, from the volumes of neighbourhoods."""

import math

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import (
    Column,
    EstimationError,
    Kind,
    Options,
    Variable,
    categorical_of,
    joint_codes,
    numeric_of,
)
from ..common.copies import repeated_row_warnings
from ..common.dequantize import dequantized_axes
from ..common.point_masses import dequantize_point_masses
from ..common.redundancy import refuse_redundant
from ..common.special import digamma_gap, digamma_of_counts
from ..common.two_samples import comparable
from ..estimate import Estimate
from ..problems import Entropy
from .ksg import check_enough_rows

_CLASS_GAP = 1e295  # farther than any two values can be


def log_mean_exp(values: NDArray[np.float64]) -> float:
    peak = values.max()
    return float(peak + np.log(np.exp(values - peak).mean()))


def log_radii(radii: NDArray[np.float64]) -> NDArray[np.float64]:
    """In place. Rows that float64 cannot tell apart count as the nearest that it can."""
    if radii.min() == 0:
        radii[radii == 0] = radii[radii > 0].min(initial=1.0)
    return np.log(radii, out=radii)


def check_alpha(alpha: float, low: float, high: float, quantity: str, k: int) -> None:
    if not low < alpha < high:
        wider = f"ix.KNN(k={math.floor(2 * abs(alpha - 1)) + 1})"
        raise ValueError(
            f"{quantity} by k={k} neighbours needs {low:g} < alpha < {high:g}; got "
            f'alpha={alpha:g}, so pass method={wider} or "kde"'
        )


def entropy(problem: Entropy, k: int, marginals: str, options: Options) -> Estimate:
    """Kozachenko and Leonenko's estimator, or for Renyi's entropy, Leonenko et al.'s."""
    n, structure, alpha = problem.rows, problem.structure, options.alpha
    check_enough_rows(str(problem), n, k)
    if alpha != 1:
        check_alpha(alpha, 0, (k + 2) / 2, "entropy", k)  # beyond it the variance is infinite
    x, log_widths = dequantize_point_masses(problem.x, options)
    refuse_redundant(x)
    axes, log_scale = dequantized_axes(x, marginals, options)
    if (sampling := structure.sampling(n)) is not None:
        k = min(round(k * _native.design_effect(axes, sampling)), n - 1)
    found = _native.radii(axes, k, sampling)
    # Minus each row's log density, but for the Jacobians of the axes.
    losses = len(x) * log_radii(found.radii)
    losses += len(x) * math.log(2) - log_scale - sum(log_widths)
    if sampling is None:
        losses += digamma_gap(n, k)
    else:
        losses += digamma_of_counts(found.usable + 1) - digamma_of_counts(found.usable.clip(1, k))
        losses -= 0 if found.log_weights is None else found.log_weights
    warnings = repeated_row_warnings([problem.x])[0] if structure.is_plain else ()
    value = float(losses.sum()) / n - sum([axis.mean_log_slope for axis in axes])
    if alpha == 1 and sampling is None and not options.pointwise:
        return Estimate(value, warnings=warnings)
    losses -= sum(axis.log_slopes() for axis in axes)
    if alpha == 1:
        value = value if sampling is None else structure.mean(losses)
        return Estimate(
            value, structure.standard_error(losses), pointwise=losses, warnings=warnings
        )
    exponents = (1 - alpha) * (losses + math.log(n - 1) - digamma_gap(n, k))
    peak = float(np.nanmax(exponents))
    mean = structure.mean(powers := np.exp(exponents - peak))
    log_moment = peak + math.log(mean) + math.lgamma(k) - math.lgamma(k + 1 - alpha)
    error = structure.standard_error(powers) / mean / abs(1 - alpha) * max(alpha, 1)
    return Estimate(log_moment / (1 - alpha), error, warnings=warnings)


def from_ratios(log_ratios: NDArray[np.float64], k: int, alpha: float) -> float:
    """Divergence from the neighbours' log(p / q): Wang et al., or Póczos and Schneider."""
    if alpha == 1:
        return float(log_ratios.sum()) / len(log_ratios)
    log_bias = math.lgamma(k + 1 - alpha) + math.lgamma(k + alpha - 1) - 2 * math.lgamma(k)
    return (log_mean_exp((alpha - 1) * log_ratios) - log_bias) / (alpha - 1)


def divergence(pooled: Variable, x_rows: int, k: int, marginals: str, options: Options) -> Estimate:
    y_rows = len(pooled[0]) - x_rows
    check_enough_rows("x", x_rows, k)
    check_enough_rows("y", y_rows, k)
    if options.alpha != 1:
        check_alpha(options.alpha, max(1 - k / 2, 0), 1 + k / 2, "divergence", k)
    numeric = numeric_of(pooled)
    categorical = categorical_of(pooled)
    if not numeric:
        raise ValueError('x and y are categorical, so their divergence needs method="discrete"')
    numeric, warnings = comparable(numeric, x_rows, options)
    axes, _ = dequantized_axes(numeric, marginals, options)
    usable: slice | NDArray[np.bool_] = slice(None)
    if categorical:
        class_axis, usable = _class_axis(joint_codes(categorical), x_rows, k)
        axes.append(class_axis)
    shared = _shared_rows(pooled, x_rows)
    found = _native.two_sample_radii(axes, x_rows, k, [k] if shared is None else [k, k + 1])
    own, other, *further = (neighborhoods.radii for neighborhoods in found)
    offset = math.log(y_rows / (x_rows - 1))
    if shared is not None:  # a row is not its own neighbour, in either sample
        other = np.where(shared, further[0], other)
        offset += shared.mean() * math.log1p(-1 / y_rows)
    log_ratios = len(numeric) * (log_radii(other) - log_radii(own)) + offset
    log_ratios = log_ratios[usable]
    # A ratio of densities is seen only up to about the number of rows of y.
    if np.count_nonzero(log_ratios > max(math.log(y_rows), 4 + len(numeric))) > 0.05 * x_rows:
        warnings += (
            "part of x lies where y has no rows, so the true divergence may be far higher, "
            "or infinite",
        )
    # The ratios at neighbouring rows share the noise of y, which adds as much again.
    spread = log_ratios.std() if options.pointwise else math.nan
    error = spread * math.sqrt(1 / x_rows + 1 / y_rows) * max(options.alpha, 1)
    value = from_ratios(log_ratios, k, options.alpha)
    return Estimate(value, float(error), limits=(0, math.inf), warnings=warnings)


def _class_axis(
    categories: Column, x_rows: int, k: int
) -> tuple["_native.Axis", NDArray[np.bool_]]:
    """An axis that keeps neighbours within a class, and the rows of x that have enough of them."""
    codes = categories.codes.astype(np.int64)

    def sizes() -> list[NDArray[np.int64]]:
        return [np.bincount(p, minlength=categories.classes + 1) for p in np.split(codes, [x_rows])]

    in_x, in_y = sizes()
    # At x's rate, y would have held ten rows or more of such a class.
    if (in_x[in_y == 0] * min((len(codes) - x_rows) / x_rows, 1) >= 10).any():
        raise EstimationError(
            f"x has a class of {categories.name} that y lacks, so the divergence is infinite; "
            "drop or merge that class"
        )
    scarce = (np.minimum(in_x, in_y) <= k)[codes]
    if scarce[:x_rows].mean() > 0.1:
        raise EstimationError(
            f"over a tenth of x's rows are in classes of {categories.name} that have at most k={k} "
            "rows in x or in y, so the divergence may be infinite; merge the rare classes"
        )
    codes[scarce] = categories.classes
    column = Column(categories.name, codes * _CLASS_GAP, Kind.CONTINUOUS)
    [axis] = _native.value_axes([(column.ranks, column.values, 0)], "keep", False)
    return axis, (np.minimum(*sizes()) > k)[codes[:x_rows]]


def _shared_rows(pooled: Variable, x_rows: int) -> NDArray[np.bool_] | None:
    """The rows of x that y has too, if there are more than chance ties explain."""
    n, y_rows = len(pooled[0]), len(pooled[0]) - x_rows
    levels = max(column.ranks.levels for column in pooled if not column.is_categorical)
    if not n / 8 < levels < n - 0.005 * x_rows:
        return None
    codes = joint_codes(pooled).codes if len(pooled) > 1 else pooled[0].ranks.level_of_rows()
    in_x, in_y = (np.bincount(part, minlength=n) for part in (codes[:x_rows], codes[x_rows:]))
    # By chance, two rows tie across the samples at most as often as within them.
    rate_x = (in_x @ (in_x - 1) + 2) / x_rows**2
    rate_y = (in_y @ (in_y - 1) + 2) / y_rows**2
    by_chance = math.sqrt(rate_x * rate_y) * x_rows * y_rows
    if in_x @ in_y <= 2 * by_chance + 10:
        return None
    return in_y[codes[:x_rows]] > 0
