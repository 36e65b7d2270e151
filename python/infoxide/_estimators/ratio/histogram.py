"""Divergences of one column, or of a few categorical ones, from counts in bins."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._inputs import Column, EstimationError, Options, Variable, as_categories, joint_codes
from ..base import Method
from ..common.moments import Floats
from ..common.two_samples import copy_warnings, equally_rounded
from ..discrete import renyi
from ..estimate import Estimate
from ..problems import Divergence
from .binning import (
    CLEAR,
    Binnings,
    Counts,
    binnings_of_both,
    has_new_category,
    least_size,
    sparse_starts,
)
from .bounds import LOG_TWO, largest_log_ratio, lies_beyond, lower_bound
from .structured import binned_log_ratios

#: A bin with too few rows biases the chi-square statistic upward, so it is charged this much.
_SMALL_BIN_COST = 2.0


@dataclass(frozen=True)
class Histogram(Method):
    r"""The divergence between two samples of one column, or of categories, from counts in bins.

    Binning can only lower a divergence, $D(p \| q) \ge \sum_b p_b \log(p_b / q_b)$, so the estimate
    is a lower bound. The bins are quantiles of the pooled sample, finer in the tails, and rare
    categories share one. Of several widths it takes the one that shows the largest difference, and
    it corrects the counts for their noise. The estimate is exactly 0 where no width shows a clear
    difference. For weighted or dependent rows, the noise is measured between independent blocks.

    References
    ----------
    Cover and Thomas (2006). Elements of Information Theory, 2nd edition. Wiley.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, y = np.random.default_rng(1).normal(size=(2, 20_000))
    >>> round(ix.divergence(x, y + 1, method=ix.Histogram()), 1)
    0.5
    """

    name: ClassVar[str] = "histogram"
    quantities: ClassVar[frozenset[str]] = frozenset({"divergence"})
    renyi_quantities: ClassVar[frozenset[str]] = quantities
    structured_quantities: ClassVar[frozenset[str]] = quantities

    def encoding(self, variable: Variable) -> Variable:
        return variable

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        column, alpha = as_one_column(problem, options), options.alpha
        if not problem.structure.is_plain:
            ratios = binned_log_ratios(problem, column, options, full_reference=True)
            return replace(ratios.divergence(alpha), method=self)
        x_rows, y_rows = problem.x_rows, problem.y_rows
        ways, in_x, in_y, beyond = _best_bins(column, x_rows)
        if not column.is_categorical:
            in_x, in_y = np.add.reduceat([in_x, in_y], sparse_starts(in_y), axis=1)
        renyi.check_order(alpha, in_x.max(), corrected=True)
        logs, seen = np.zeros(len(in_x)), in_x > 0
        logs[seen] = renyi.log_ratios(in_x, in_y, alpha, corrected=True)
        most = largest_log_ratio(y_rows)
        logs = logs.clip(max=most if alpha >= 1 else most / (1 - alpha))
        value = renyi.power_mean(logs[seen], in_x[seen], alpha - 1)
        powers = np.exp((alpha - 1) * (logs - value))
        own = logs if alpha == 1 else alpha * powers / (alpha - 1)
        other = np.where(seen, powers * np.exp(logs), 0)
        # The noise of empty reference bins counts too.
        variance = _variance(own, in_x) + _variance(other, in_y + seen * (in_y == 0))
        error = math.sqrt(variance + (4 * _null_deviation(len(in_x), x_rows, y_rows)) ** 2)
        is_apart = lies_beyond(beyond, min(x_rows, y_rows))
        is_apart |= alpha >= 1 and column.is_categorical and has_new_category(column, x_rows)
        pointwise = (
            logs[ways.bins(in_x + in_y)[:x_rows]] if options.pointwise and alpha == 1 else None
        )
        found = lower_bound(value, error, pointwise, bool(is_apart))
        copies = copy_warnings(problem.pooled, x_rows)
        return replace(found, method=self, warnings=found.warnings + copies)

    def jensen_shannon(self, problem: Divergence, options: Options) -> Estimate:
        column = as_one_column(problem, options)
        if not problem.structure.is_plain:
            ratios = binned_log_ratios(problem, column, options, full_reference=False)
            return replace(ratios.jensen_shannon(), method=self)
        _, in_x, in_y, _ = _best_bins(column, problem.x_rows)
        own, other = _halves(in_x, in_y)
        null = _null_deviation(len(in_x), problem.x_rows, problem.y_rows)
        error = math.sqrt(_variance(own, in_x) + _variance(other, in_y) + null**2)
        value = float(np.clip(_jensen_shannon(in_x, in_y), 0, LOG_TWO))
        return Estimate(value, error, "lower bound", method=self, limits=(0, LOG_TWO))


def as_one_column(problem: Divergence, options: Options) -> Column:
    if len(problem.pooled) == 1:
        [column] = problem.pooled
        return column if column.is_categorical else equally_rounded(column, problem.x_rows, options)
    columns = as_categories(problem.pooled)
    if not all(column.is_categorical for column in columns):
        raise EstimationError(
            f"ix.Histogram takes one column, or several categorical ones, and x has {len(columns)} "
            'with continuous ones among them; use method="critic"'
        )
    return joint_codes(columns)


def _best_bins(column: Column, x_rows: int) -> tuple[Binnings, Counts, Counts, float]:
    """Jensen and Shannon's divergence chooses for all, since it has the least noise.

    The last result is x's share in bins that y lacks. Unusually fine bins would lack it by chance.
    """
    ways, usual = binnings_of_both(column, x_rows)
    counts, least = ways.counts(x_rows), least_size(len(column), x_rows)
    unit, clearest, scores = (1 / x_rows + 1 / (len(column) - x_rows)) / 8, 0.0, [0.0]
    for in_x, in_y in counts[1:]:
        value, freedom = _jensen_shannon(in_x, in_y), max(len(in_x) - 1, 1)
        value -= _SMALL_BIN_COST * unit * np.count_nonzero(in_x + in_y < least)
        clearest = max(clearest, chi_square_score(value / unit + freedom, freedom))
        scores.append(value - unit * math.sqrt(freedom / 2))
    index = int(np.argmax(scores)) if clearest > CLEAR else 0
    in_x, in_y = counts[min(index, usual)]
    return ways, *counts[index], in_x[in_y == 0].sum() / x_rows


def chi_square_score(statistic: Any, freedom: int) -> Any:
    """A nearly standard normal form of a chi-square statistic, by Wilson and Hilferty."""
    return (np.cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) * math.sqrt(4.5 * freedom)


def _halves(in_x: Counts, in_y: Counts) -> tuple[Floats, Floats]:
    """Half of log(2 p / (p + q)) for each sample. Half of each row is left out of its own bin,
    which removes the bias of counting to second order."""

    def half(own: Counts, other: Counts) -> Floats:
        share = np.maximum(own - 0.5, 0.5) / (own.sum() - 0.5)
        return np.log(2 * share / (share + other / other.sum())) / 2

    return half(in_x, in_y), half(in_y, in_x)


def _jensen_shannon(in_x: Counts, in_y: Counts) -> float:
    own, other = _halves(in_x, in_y)
    return float((in_x * own).sum() / in_x.sum() + (in_y * other).sum() / in_y.sum())


def _null_deviation(bins: int, x_rows: int, y_rows: int) -> float:
    """The standard deviation of Jensen and Shannon's divergence between samples that are alike."""
    return math.sqrt(2 * (bins - 1)) * (1 / x_rows + 1 / y_rows) / 8


def _variance(values: Floats, counts: Counts) -> float:
    """Of the mean of a value for each bin, over a sample with these counts."""
    rows = counts.sum()
    return float(((values - (values * counts).sum() / rows) ** 2 * counts).sum() / rows**2)
