"""Renyi's quantities from counts, and the divergence at any order."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, EstimationError, joint_codes, row_of_each_class
from ..common.special import digamma

Counts = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

#: Shuffles are repeated until they have this many rows in all, or this many of them are done.
_SHUFFLED_ROWS, _MOST_SHUFFLES = 100_000, 32


def _log_size(counts: Any, power: float, corrected: bool) -> Floats:
    """For a class that was seen from one of its rows, an estimate of its expected size.

    It is on a log scale, and unbiased once the size is raised to `power`.
    """
    counts = np.asarray(counts, float)
    if not corrected:
        return np.log(counts)
    if abs(power) < 1e-4:
        return digamma(counts - power / 2)
    from scipy.special import gammaln

    return (gammaln(counts) - gammaln(np.maximum(counts - power, 0))) / power


def power_mean(logs: Floats, weights: Counts, power: float) -> float:
    """The logarithm of the weighted mean of order `power`, given the values' logarithms."""
    shares = weights / weights.sum()
    if power == 0:
        return float((shares * logs).sum())
    peak = float(logs.max() if power > 0 else logs.min())
    if math.isinf(peak):
        return peak
    return peak + math.log1p((shares * np.expm1(power * (logs - peak))).sum()) / power


def check_order(alpha: float, largest_class: int, corrected: bool) -> None:
    if corrected and alpha >= largest_class + 1:
        raise EstimationError(
            f"alpha must be below {largest_class + 1}, since no class has more than "
            f"{largest_class} rows; got {alpha:g}. ix.Discrete(correction=None) takes any"
        )


def entropy(x: Column, alpha: float, corrected: bool) -> float:
    sizes = np.bincount(x.codes)
    check_order(alpha, sizes.max(), corrected)
    typical = power_mean(_log_size(sizes, alpha - 1, corrected), sizes, alpha - 1)
    return float(_log_size(len(x), alpha - 1, corrected)) - typical


def log_ratios(in_x: Counts, in_y: Counts, alpha: float, corrected: bool) -> Floats:
    """log(p / q) for each class that x has, from each class's count in the two samples."""

    def log_shares(counts: Counts, rows: int, power: float) -> Floats:
        return _log_size(counts, power, corrected) - _log_size(rows, power, corrected)

    seen = in_x > 0
    extra = int(corrected)  # the row of x from which a class is seen stands in y too
    with np.errstate(divide="ignore"):
        return log_shares(in_x[seen], in_x.sum(), alpha - 1) - log_shares(
            in_y[seen] + extra, in_y.sum() + extra, 1 - alpha
        )


def divergence(in_x: Counts, in_y: Counts, alpha: float, corrected: bool) -> float:
    check_order(alpha, in_x.max(), corrected)
    with np.errstate(divide="ignore"):
        return power_mean(log_ratios(in_x, in_y, alpha, corrected), in_x[in_x > 0], alpha - 1)


class _Cells:
    """The joint classes of some columns."""

    def __init__(self, columns: Sequence[Column]) -> None:
        joint = joint_codes(columns)
        self.sizes = np.bincount(joint.codes)
        self._rows = row_of_each_class(joint)

    def log_margin(self, columns: Sequence[Column]) -> Any:
        """For each cell, the log of the size of its class among some of the columns."""
        if not columns:
            return math.log(self.sizes.sum())
        codes = joint_codes(columns).codes
        return np.log(np.bincount(codes)[codes[self._rows]])

    def log_sum_of_norms(self, logs: Floats, by: Sequence[Column], alpha: float) -> float:
        """The log of the sum, over the classes of `by`, of the alpha-norm of each one's cells."""
        groups = joint_codes(by).codes[self._rows] if by else np.zeros(len(logs), np.intp)
        peaks = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(peaks, groups, logs)
        sums = np.bincount(groups, np.exp(alpha * (logs - peaks[groups])))
        return float(np.logaddexp.reduce(peaks + np.log(sums) / alpha))


def _from_product(xs: Sequence[Column], given: list[Column], alpha: float) -> float:
    cells = _Cells([*xs, *given])
    ratios = np.log(cells.sizes) + (len(xs) - 1) * cells.log_margin(given)
    ratios -= sum(cells.log_margin([x, *given]) for x in xs)
    return power_mean(ratios, cells.sizes, alpha - 1)


def _arimoto(xs: Sequence[Column], given: list[Column], alpha: float) -> float:
    def log_norms(known: list[Column]) -> float:
        cells = _Cells([xs[0], *known])
        return cells.log_sum_of_norms(np.log(cells.sizes), known, alpha)

    return (log_norms(given) - log_norms([xs[1], *given])) * alpha / (1 - alpha)


def _sibson(xs: Sequence[Column], given: list[Column], alpha: float) -> float:
    if given:
        raise ValueError('renyi="sibson" has no conditional form; use "arimoto" or "divergence"')
    cells, everything = _Cells(xs), math.log(len(xs[0]))
    tilted = np.log(cells.sizes) - everything
    tilted += (1 / alpha - 1) * (cells.log_margin(xs[:1]) - everything)
    return cells.log_sum_of_norms(tilted, xs[1:], alpha) * alpha / (alpha - 1)


_PLUG_INS: dict[str, Callable[[Sequence[Column], list[Column], float], float]] = {
    "divergence": _from_product,
    "arimoto": _arimoto,
    "sibson": _sibson,
}


def dependence(
    xs: Sequence[Column],
    strata: Column | None,
    form: str,
    alpha: float,
    shuffler: "np.random.Generator | None",
) -> float:
    """The plug-in value. With a `shuffler`, it is rescaled so that shuffled rows give 0."""
    if form != "divergence" and len(xs) > 2:
        raise ValueError(f'renyi={form!r} is for two variables; use "divergence" for more')
    given = [] if strata is None else [strata]
    plug_in, rows = _PLUG_INS[form], len(xs[0])
    observed = plug_in(xs, given, alpha)
    if shuffler is None:
        return observed
    codes = np.zeros(rows, np.uint32) if strata is None else strata.codes
    places = np.argsort(codes, kind="stable")

    def shuffled(x: Column) -> Column:
        order, source = shuffler.permutation(rows), np.empty(rows, np.intp)
        source[places] = order[np.argsort(codes[order], kind="stable")]
        return Column(x.name, x.codes[source], x.kind)

    repeats = min(_SHUFFLED_ROWS // rows + 1, _MOST_SHUFFLES)
    trials = [plug_in([xs[0], *map(shuffled, xs[1:])], given, alpha) for _ in range(repeats)]
    chance = sum(trials) / repeats
    # Dependence is greatest where every variable is a copy of one.
    limit = max(min(plug_in([x] * len(xs), given, alpha) for x in xs), observed)
    if limit <= 0:
        return 0.0
    return (observed - chance) * limit / max(limit - chance, limit / (1 + math.log(rows)))
