"""Tells a trend, such as sorting leaves, from the wandering of a series with memory.

Rows that are sorted by a column which was not passed show steps, a smooth curve or a season, plus
noise. A stationary series or a random walk can look like that too. So a trend counts only if it
describes the rows more briefly than an autoregression or a noisy walk does, by minimum description
length.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native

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
    may_be_walk: Callable[[], bool] = lambda: False  # slow, and seldom asked


def trends(series: Floats, *, steps: bool) -> Iterator[Trend]:
    """The trends that some standardised series have."""
    variances, axes = np.linalg.eigh(series @ series.T / series.shape[1])
    white = (axes / np.sqrt(variances + 0.01)) @ axes.T @ series  # so that near copies count once
    fits = [Trend("curve", *fit) for fit in _polynomials(white)]
    fits += [Trend("steps", *fit) for fit in (_steps(white) if steps else ())]
    lengths = [fit.cost + sum(map(_autoregression_length, fit.left)) for fit in fits]
    if min(lengths) + _MARGIN < sum(map(_autoregression_length, white)):
        may_be_walk = partial(_may_be_walk, white, fits)
        yield fits[lengths.index(min(lengths))]._replace(may_be_walk=may_be_walk)
    if (left := _without_seasons(series)) is not None:
        yield Trend("season", left)


def _autoregression_length(values: Floats) -> float:
    """A series' description length in nats, less a constant.

    The predictors are the means of the last 1, 2, 4, ... values, which suit any memory.
    """
    n = len(values)
    sums, spans = values.cumsum(), 2 ** np.arange(max(n // 8, 2).bit_length())
    terms, so_far = np.empty((len(spans) + 2, n)), sums[: spans[-1]] / np.arange(1, spans[-1] + 1)
    terms[0], terms[-1] = 1, values
    for means, span in zip(terms[1:], spans.tolist(), strict=False):
        means[1 : span + 1] = so_far[:span]
        np.subtract(sums[span:-1], sums[: -span - 1], out=means[span + 1 :])
        means[span + 1 :] *= 1 / span
    terms = terms[:, min(n // 16 + 1, 64) :]  # once warmed up
    gram = terms @ terms.T + n * _ROUND_OFF * np.eye(len(terms))
    left = (np.linalg.cholesky(gram)[-1, ::-1] ** 2).cumsum()[-2::-1]  # after each further term
    return float((n / 2 * np.log(left / n) + np.arange(len(left)) * math.log(n) / 2).min())


def _may_be_walk(series: Floats, fits: list[Trend]) -> bool:
    """Whether random walks under white noise describe the series as briefly as any trend does.

    An autoregression needs many terms for those, so that a curve would win too easily. Their
    cosine coefficients are independent.
    """
    n = series.shape[1]
    if n < _FEWEST_FOR_WALK:
        return False
    lefts = np.array([series, *(fit.left for fit in fits)])
    cosines = np.fft.rfft(np.concatenate([lefts, lefts[..., ::-1]], axis=-1))[..., 1:n]
    precisions, log_volumes = _noisy_walks(n)
    squares = (cosines.real**2 + cosines.imag**2 + _ROUND_OFF).reshape(-1, n - 1) @ precisions
    lengths = ((n - 1) * np.log(squares) + log_volumes).min(axis=1) / 2
    alone, *around = lengths.reshape(len(lefts), -1).sum(axis=1)
    return bool(np.add(around, [fit.cost for fit in fits]).min() + _WALK_MARGIN >= alone)


@lru_cache(maxsize=2)
def _noisy_walks(n: int) -> tuple[Floats, Floats]:
    """For walks under more and more noise: the inverse spectra, and the sums of their logs."""
    ratios = np.append(0, np.geomspace(1 / n**2, 100, 40))  # steps over noise, in variance
    spectra = 1 + ratios / (2 * np.sin(np.arange(1, n)[:, None] * np.pi / (2 * n))) ** 2
    return 1 / spectra, np.log(spectra).sum(axis=0)


@lru_cache(maxsize=2)
def _orthonormal_polynomials(n: int) -> Floats:
    most = min(_MOST_DEGREE, int(1.5 * math.sqrt(n)))
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), most).T
    return np.linalg.inv(np.linalg.cholesky(terms @ terms.T)) @ terms


def _polynomials(series: Floats) -> Iterator[tuple[Floats, float]]:
    """The remainders of a few polynomials in time, and the nats that describe each polynomial."""
    count, n = series.shape
    basis = _orthonormal_polynomials(n)
    weights = series @ basis.T
    squares = (series**2).sum(axis=1, keepdims=True) - (weights**2).cumsum(axis=1)
    costs = count * np.arange(len(basis)) * _NATS_PER_DEGREE
    lengths = n / 2 * np.log(squares.clip(min=n * _ROUND_OFF)).sum(axis=0) + costs
    # The best degree under white noise is too high if the remainder has memory.
    best = max(int(lengths.argmin()), 1)
    for degree in (*(each for each in (1, 3, 7, 14) if each < best), best):
        yield series - weights[:, : degree + 1] @ basis[: degree + 1], costs[degree]


def _steps(series: Floats) -> list[tuple[Floats, float]]:
    """The same for constant pieces, if any are found."""
    if not (found := _native.steps(np.ascontiguousarray(series))):
        return []
    (starts, cost), n = found, series.shape[1]
    sizes = np.diff(starts, append=n)
    left = series - (np.add.reduceat(series, starts, axis=1) / sizes).repeat(sizes, axis=1)
    # Short pieces fit a walk with sudden jumps too, but leave some of its memory.
    if n < _SHORT_PIECE * len(starts) and autocorrelation(left)[:, 1].mean() > 0:
        return []
    return [(left, cost)]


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
