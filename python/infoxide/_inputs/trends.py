"""Tells a trend, such as sorting leaves, from the wandering of a series with memory.

Rows that are sorted by a column which was not passed show steps, a smooth curve or a season, plus
noise. A stationary series or a random walk can look like that too. So a trend counts only if it
describes the rows more briefly than an autoregression or a noisy walk does, by minimum description
length.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: In nats: by how much a trend must beat the autoregression, and a random walk under noise.
_MARGIN, _WALK_MARGIN = 3.0, 1.0
#: In fewer rows such a walk imitates any sorted table, which is by far the commoner of the two.
_FEWEST_FOR_WALK = 250
#: A polynomial of this degree follows ten cycles.
_MOST_DEGREE = 36
#: A season brings the autocorrelation back to this share of its value at short lags.
REVIVAL = 0.8
#: Twice what a degree gains by chance on a random walk.
_NATS_PER_DEGREE = 2.5
_SHORT_PIECE = 20
_ROUND_OFF = 1e-12


def autocorrelation(series: Floats) -> Floats:
    """That of each row of `series`, at the lags from 0 to half its length."""
    n = series.shape[1]
    size = 1 << (3 * n // 2).bit_length()
    spectrum = np.fft.rfft(series - series.mean(axis=1, keepdims=True), size)
    sums = np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, : n // 2 + 1]
    return sums / np.maximum(sums[:, :1], 1e-300)


class Trend(NamedTuple):
    kind: Literal["curve", "steps", "season"]
    left: Floats  # what remains of the series
    cost: float = 0.0  # the nats that describe the trend
    may_be_walk: bool = False  # whether a random walk under noise describes the rows as well


def trends(series: Floats, *, steps: bool) -> Iterator[Trend]:
    """The trends that some standardised series have."""
    variances, axes = np.linalg.eigh(series @ series.T / series.shape[1])
    white = (axes / np.sqrt(variances + 0.01)) @ axes.T @ series  # so that near copies count once
    fits = [Trend("curve", *fit) for fit in _polynomials(white)]
    fits += [Trend("steps", *fit) for fit in (_steps(white) if steps else ())]
    lengths = [fit.cost + sum(map(_autoregression_length, fit.left)) for fit in fits]
    if min(lengths) + _MARGIN < sum(map(_autoregression_length, white)):
        shortest = min(fit.cost + _noisy_walk_length(fit.left) for fit in fits)
        is_long_enough = series.shape[1] >= _FEWEST_FOR_WALK
        may_be_walk = is_long_enough and shortest + _WALK_MARGIN >= _noisy_walk_length(white)
        yield fits[lengths.index(min(lengths))]._replace(may_be_walk=may_be_walk)
    if (left := _without_seasons(series)) is not None:
        yield Trend("season", left)


def _autoregression_length(values: Floats) -> float:
    """A series' description length in nats, less a constant.

    The predictors are the means of the last 1, 2, 4, ... values, which suit any memory.
    """
    n = len(values)
    sums, ends = np.concatenate([[0], values.cumsum()]), np.arange(n)
    spans = 2 ** np.arange(max(n // 8, 2).bit_length())[:, None]
    means = (sums[ends] - sums[(ends - spans).clip(min=0)]) / np.minimum(ends, spans).clip(min=1)
    terms = np.vstack([np.ones(n), means, values])[:, min(n // 16 + 1, 64) :]  # once warmed up
    gram = terms @ terms.T + n * _ROUND_OFF * np.eye(len(terms))
    left = (np.linalg.cholesky(gram)[-1, ::-1] ** 2).cumsum()[-2::-1]  # after each further term
    return float((n / 2 * np.log(left / n) + np.arange(len(left)) * math.log(n) / 2).min())


def _noisy_walk_length(series: Floats) -> float:
    """The same for random walks under white noise, whose cosine coefficients are independent.

    An autoregression needs many terms for those, so that a curve would win too easily.
    """
    n = series.shape[1]
    powers = abs(np.fft.rfft(np.hstack([series, series[:, ::-1]]))[:, 1:n]) ** 2 + _ROUND_OFF
    ratios = np.append(0, np.geomspace(1 / n**2, 100, 40))[:, None]  # steps over noise, in variance
    spectra = 1 + ratios / (2 * np.sin(np.arange(1, n) * np.pi / (2 * n))) ** 2
    lengths = ((n - 1) * np.log(powers @ (1 / spectra.T)) + np.log(spectra).sum(axis=1)) / 2
    return float(lengths.min(axis=1).sum())


def _polynomials(series: Floats) -> Iterator[tuple[Floats, float]]:
    """The remainders of a few polynomials in time, and the nats that describe each polynomial."""
    count, n = series.shape
    most = min(_MOST_DEGREE, int(1.5 * math.sqrt(n)))
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), most).T
    basis = np.linalg.inv(np.linalg.cholesky(terms @ terms.T)) @ terms
    weights = series @ basis.T
    squares = (series**2).sum(axis=1, keepdims=True) - (weights**2).cumsum(axis=1)
    costs = count * np.arange(most + 1) * _NATS_PER_DEGREE
    lengths = n / 2 * np.log(squares.clip(min=n * _ROUND_OFF)).sum(axis=0) + costs
    # The best degree under white noise is too high if the remainder has memory.
    best = max(int(lengths.argmin()), 1)
    for degree in (*(each for each in (1, 3, 7, 14) if each < best), best):
        yield series - weights[:, : degree + 1] @ basis[: degree + 1], costs[degree]


def _steps(series: Floats) -> list[tuple[Floats, float]]:
    """The same for constant pieces, found by binary segmentation of all pieces at once."""
    count, n = series.shape
    starts, rows = np.zeros(1, np.intp), np.arange(n)
    best: list[tuple[Floats, float]] = []
    shortest, pieces = math.inf, 1
    while 4 * len(starts) <= n:
        sizes = np.diff(starts, append=n)
        piece = np.repeat(np.arange(len(starts)), sizes)
        levels = np.add.reduceat(series, starts, axis=1) / sizes
        left = series - levels[:, piece]
        variances = np.square(left).mean(axis=1, keepdims=True) + _ROUND_OFF
        place = math.log(n / len(starts)) + 1
        if len(starts) > 1:
            heights = (1 + np.log1p(sizes[1:] * levels.var(axis=1)[:, None] / variances)).sum() / 2
            cost = place * (len(starts) - 1) + float(heights)
            if (length := n / 2 * np.log(variances).sum() + cost) < shortest:
                best, shortest, pieces = [(left, cost)], length, len(starts)
        before = rows - starts[piece] + 1
        gains = (left.cumsum(axis=1) ** 2 / variances).sum(axis=0) / 2
        gains *= sizes[piece] / np.maximum(before * (sizes[piece] - before), 1)
        peaks = np.maximum.reduceat(gains, starts)
        # The large steps come first, since the variance that they leave is the measure of the rest.
        cuts = np.flatnonzero(
            (gains == peaks[piece]) & (gains > max(place + count, peaks.max() / 8))
        )
        if not len(cuts):
            break
        starts = np.union1d(starts, cuts + 1)
    # Short pieces fit a walk with sudden jumps too, but leave some of its memory.
    if best and n < _SHORT_PIECE * pieces and autocorrelation(best[0][0])[:, 1].mean() > 0:
        return []
    return best


def _without_seasons(series: Floats) -> Floats | None:
    """Each series less itself some whole periods earlier, if any is periodic."""
    n = series.shape[1]
    correlations = autocorrelation(series) * n / (n - np.arange(n // 2 + 1))
    periods = n // 8 + correlations[:, n // 8 :].argmax(axis=1)
    left, found = series[:, periods.max() :].copy(), False
    for index, (each, period) in enumerate(zip(correlations, periods, strict=True)):
        least = max(REVIVAL * abs(each[1:9]).max(), 5 / math.sqrt(n))
        if each[period] >= least and each[:period].min() < 0:
            left[index] -= series[index, periods.max() - period : n - period]
            found = True
    return left if found else None
