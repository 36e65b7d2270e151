"""A Gaussian copula for tied columns, in which a value stands for an interval of a normal one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._inputs import RowStructure, Variable
from .cross_fitting import MOST_SCORED, Fold, Rows
from .moments import Floats

#: The time for each row grows as the cube of the columns.
MOST_LATENT = 32
_PART = 2048
#: The terms of Mehler's series, and the correlations at which it is summed.
_TERMS, _CORRELATIONS = 64, np.sin(np.linspace(-np.pi / 2, np.pi / 2, 257))
#: The latent values that matter lie within this distance of 0. Their grid has this step.
_REACH, _STEP = 8, 0.005
#: The share of values that may be unrelated to the others, which bounds what an odd one can cost.
_UNRELATED = 1e-4


def can_be_latent(columns: Variable, structure: RowStructure) -> bool:
    is_ordered = all(not column.is_categorical or column.classes == 2 for column in columns)
    return is_ordered and len(columns) <= MOST_LATENT and structure.weights is None


class Margin:
    """A column's distinct values, as the intervals of a standard normal that have their shares."""

    def __init__(self, levels: Rows) -> None:
        from scipy.special import ndtri

        self.levels, counts = levels, np.bincount(levels)
        self.shares = counts / len(levels)
        self.edges = ndtri(np.append(0, counts.cumsum()) / len(levels)).clip(-_REACH, _REACH)

    def interval(self, levels: Rows) -> Floats:
        return self.edges[levels + np.arange(2)[:, None]]

    def expansion(self) -> tuple[Floats, Floats]:
        """Each row's mean latent value, and that step function's Hermite coefficients."""
        heights, is_seen = _density(self.edges), self.shares > 0
        means = -np.diff(heights) / np.where(is_seen, self.shares, 1)
        inner = np.flatnonzero(is_seen)[1:]
        places = np.rint((self.edges[inner] + _REACH) / _STEP).astype(np.intp)
        jumps = np.bincount(places, np.diff(means[is_seen]) * heights[inner])
        return means[self.levels], jumps @ _hermite()[: len(jumps)]


class Belief(NamedTuple):
    """For each row, a normal distribution for the latent values of the columns still to come."""

    means: Floats  # (columns, rows)
    covariances: Floats  # (columns, columns, rows)

    def take(self, rows: Rows) -> "Belief":
        return Belief(self.means[:, rows], self.covariances.take(rows, axis=2))

    def given(self, interval: Floats) -> tuple["Belief", Floats, Floats]:
        """Once the next column is seen: the new belief, the interval's chance, and a residual.

        The belief has the exact mean and covariance, but stays normal (Mendell and Elston 1974).
        """
        scale = np.sqrt(self.covariances[0, 0])
        chance, mean, variance = _truncated(*(interval - self.means[0]) / scale)
        slopes = self.covariances[0, 1:] / scale
        covariances = slopes[:, None] * (slopes * (variance - 1))
        covariances += self.covariances[1:, 1:]
        return Belief(self.means[1:] + slopes * mean, covariances), chance, mean

    def draw(self, margin: Margin, noise: Floats) -> Rows:
        """Levels of the next column, from standard normal noise."""
        latent = self.means[0] + np.sqrt(self.covariances[0, 0]) * noise
        return np.searchsorted(margin.edges[1:-1], latent)


class LatentNormal:
    """The polychoric correlations of some columns, fitted anew for each fold."""

    def __init__(self, columns: Variable, folds: Sequence[Fold]) -> None:
        self.margins = {c: Margin(c.ranks.level_of_rows().astype(np.intp)) for c in columns}
        self._places = {column: place for place, column in enumerate(self.margins)}
        fitted = ([Margin(m.levels[fold.fitted]) for m in self.margins.values()] for fold in folds)
        self._correlations = [*map(_polychoric, fitted)]

    def correlations(self, fold: int, columns: Variable) -> Floats:
        at = [self._places[column] for column in columns]
        return self._correlations[fold][at][:, at]

    def prior(self, fold: int, columns: Variable, count: int) -> Belief:
        covariances = self.correlations(fold, columns)[..., None].repeat(count, axis=2)
        return Belief(np.zeros((len(columns), count)), covariances)

    def posterior(self, fold: int, x: Variable, rows: Rows, y: Variable) -> Belief:
        """What x tells of y. Each row's narrow intervals come first, as they keep it normal."""
        margins = (self.margins[column] for column in x)
        intervals = np.stack([each.interval(each.levels[rows]) for each in margins], axis=1)
        order = (intervals[1] - intervals[0]).round().argsort(axis=0, kind="stable")
        at = np.vstack([order, len(x) + np.indices((len(y), len(rows)))[0]])
        belief = Belief(np.zeros(at.shape), self.correlations(fold, x + y)[at[:, None], at])
        for places in order:
            belief = belief.given(intervals[:, places, np.arange(len(rows))])[0]
        return belief

    def log_density(self, belief: Belief, columns: Variable, rows: Rows) -> Floats:
        """Of these columns under a belief about them, relative to the product of their margins."""
        total = np.zeros(len(rows))
        for margin in (self.margins[column] for column in columns):
            belief, chance, _ = belief.given(margin.interval(levels := margin.levels[rows]))
            total += np.log((1 - _UNRELATED) * chance / margin.shares[levels] + _UNRELATED)
        return total


def in_parts(by_fold: Iterable[Rows]) -> Iterator[tuple[int, Rows]]:
    """Each fold's number, with few enough of its rows at a time to hold their beliefs."""
    for fold, rows in enumerate(each[:MOST_SCORED] for each in by_fold):
        yield from ((fold, part) for part in np.array_split(rows, -(-len(rows) // _PART)))


def finest_first(columns: Variable) -> Variable:
    """The order in which beliefs stay nearest to normal."""
    return tuple(sorted(columns, key=lambda column: -column.ranks.levels))


def _polychoric(margins: list[Margin]) -> Floats:
    """The latent correlations that would give the observed covariances.

    By Mehler's formula, each covariance is a power series in the latent correlation.
    """
    scores, series = map(np.array, zip(*(each.expansion() for each in margins), strict=True))
    pairs = np.triu_indices(len(margins), 1)
    curves = np.maximum.accumulate(series[pairs[0]] * series[pairs[1]] @ _powers(), axis=1)
    observed, found = (scores @ scores.T)[pairs] / scores.shape[1], np.eye(len(margins))
    found[pairs] = found.T[pairs] = [
        np.interp(value, curve, _CORRELATIONS) if curve.any() else 0
        for value, curve in zip(observed, curves, strict=True)
    ]
    # Pairwise estimates need not fit together. A negative variance shows the size of their errors.
    variances, axes = np.linalg.eigh(found)
    axes *= np.sqrt(np.maximum(variances, max(-variances[0], 1 / scores.shape[1])))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return axes @ axes.T


@cache
def _powers() -> Floats:
    return _CORRELATIONS ** np.arange(1, _TERMS + 1)[:, None]


@cache
def _hermite() -> Floats:
    """(grid, terms): the coefficients of a unit step at each point, over the density there."""
    grid = np.arange(-_REACH, _REACH + _STEP, _STEP)
    norms = [math.factorial(order + 1) ** -0.5 for order in range(_TERMS)]
    return np.polynomial.hermite_e.hermevander(grid, _TERMS - 1) * norms


def _density(values: Floats) -> Floats:
    return np.exp(values * values / -2) / math.sqrt(2 * math.pi)


def _truncated(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """The chance, mean and variance of a standard normal between two limits."""
    from scipy.special import ndtr

    sign = np.copysign(1, -(low + high))  # only the lower tail is precise
    near = np.maximum(np.maximum(sign * low, sign * high), -_REACH)
    far = near - (high - low)
    chance, at_near, at_far = ndtr(near) - ndtr(far), _density(near), _density(far)
    mean = (at_far - at_near) / chance
    variance = 1 + (far * at_far - near * at_near) / chance - mean**2
    return chance, sign * mean, variance.clip(0, 1)
