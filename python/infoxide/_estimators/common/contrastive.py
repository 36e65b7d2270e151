"""A lower bound on mutual information from any critic, scored on rows that it has not seen.

A critic gives a score to every x with every y. The bound is the mean log of how much more it
favours a row's true partner than the others, as in InfoNCE (Oord et al. 2018).
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimate import Estimate
from .cross_fitting import MOST_SCORED, Rows
from .views import Matrix, Views

#: From a fold's number and some rows, the log-score of each row's x with each row's y.
Scores = Callable[[int, Rows], Matrix]

#: The number of negatives: for trials and weak dependence, as a rule, and near saturation.
_QUICK, _USUAL, _LARGEST = 256, 640, 2560
TRIAL_ROWS = 2048
#: The shares of pairs that may be unrelated. Allowing for them bounds what an odd row can cost.
_UNRELATED = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1])[:, None]


class Trial(NamedTuple):
    value: float
    unrelated: float


def by_distance(f: Matrix, g: Matrix) -> Matrix:
    """Minus half of the squared distances between codes, but for a constant in each row."""
    offsets = np.einsum("...j,...j", g, g)[..., None] / -2
    f, g = (
        np.concatenate(each, axis=-1)
        for each in ([f, np.ones_like(f, shape=(*f.shape[:-1], 1))], [g, offsets])
    )
    return f @ g.swapaxes(-1, -2)


def exponentials(scores: Matrix) -> Matrix:
    """In place, and relative to each row's largest."""
    scores -= scores.max(axis=-1, keepdims=True)
    return np.exp(np.maximum(scores, -30, out=scores), out=scores)


def _balancing_factors(chances: Matrix, shares: Matrix) -> Matrix:
    """By Sinkhorn's iteration: factors that give each column its share, once rows have theirs.

    It converges slowly where the dependence is strong. But the codes of x and y are then spread
    alike, so it starts from the solution for a symmetric kernel.
    """
    factors: NDArray[Any] = shares / np.sqrt(shares[..., None, :] @ chances + 1e-2)[..., 0, :]
    for _ in range(3):
        by_row = shares / (chances @ factors[..., None])[..., 0]
        factors = shares / np.maximum((by_row[..., None, :] @ chances)[..., 0, :], 1e-9)
    return factors


def matching_chances(scores: Matrix) -> Matrix:
    """In place, for a stack of blocks: the chance that each y in a block is each x's partner."""
    chances = exponentials(scores)
    chances *= _balancing_factors(chances, np.ones(scores.shape[:-1], np.float32))[..., None, :]
    chances /= chances.sum(axis=-1, keepdims=True)
    return chances


def density_ratios(scores: Matrix, weights: NDArray[np.float64] | None = None) -> Matrix:
    """p(x, y) / p(x) p(y) at the true pairs, which are on the diagonal.

    Sinkhorn's iteration supplies the terms that depend on y alone. The true partner counts half
    among the negatives, which removes the first-order bias from their finite number.
    """
    chances, count = exponentials(scores), len(scores)
    shares = np.ones(count, np.float32) if weights is None else weights.astype(np.float32)
    factors = _balancing_factors(chances, shares)
    own = chances.diagonal() * factors
    return own / (chances @ factors - own / 2) * (shares.sum() / shares - 0.5)


def _ratios(views: Views, scores: Scores, fold: int, rows: Rows, block: int) -> Matrix:
    weights = views.structure.weights
    parts = np.array_split(rows, -(-len(rows) // block))
    return np.concatenate(
        [density_ratios(scores(fold, at), None if weights is None else weights[at]) for at in parts]
    )


def _best_mixture(views: Views, ratios: Matrix, rows: Rows) -> Trial:
    weights = views.structure.take(rows).weights
    values = np.average(np.log((1 - _UNRELATED) * ratios + _UNRELATED), axis=1, weights=weights)
    best = np.nan_to_num(values, nan=-np.inf).argmax()
    return Trial(float(values[best]), float(_UNRELATED[best, 0]))


def trial(views: Views, scores: Scores, folds: Sequence[int] | None = None) -> Trial:
    """A quick score, on some of the held-out rows, by which to compare critics."""
    folds = range(len(views.folds)) if folds is None else folds
    rows = [views.folds[fold].held_out[: TRIAL_ROWS // len(folds)] for fold in folds]
    ratios = [
        _ratios(views, scores, fold, at, _QUICK) for fold, at in zip(folds, rows, strict=True)
    ]
    return _best_mixture(views, np.concatenate(ratios), np.concatenate(rows))


def contrastive_bound(views: Views, critics: Sequence[Scores]) -> Estimate:
    """The estimate from the best of a few critics."""
    scores, quick = max(((each, trial(views, each)) for each in critics), key=lambda pair: pair[1])
    block = _QUICK if quick.value < 0.7 else _USUAL if quick.value < 3 else _LARGEST
    held_out = [fold.held_out[:MOST_SCORED] for fold in views.folds]
    seen = [rows[:MOST_SCORED] for rows in views.seen]
    ratios, seen_ratios = (
        np.concatenate([_ratios(views, scores, fold, at, block) for fold, at in enumerate(rows)])
        for rows in (held_out, seen)
    )
    value, unrelated = _best_mixture(views, ratios, np.concatenate(held_out))
    pointwise = np.full(views.rows, np.nan)
    pointwise[np.concatenate(held_out)] = np.log((1 - unrelated) * ratios.astype(float) + unrelated)
    fitted = views.structure.take(np.concatenate(seen)).mean(
        np.log((1 - unrelated) * seen_ratios + unrelated)
    )
    most = math.log(min(block, *map(len, held_out)))
    # Unrelated pairs add to the gap, since a model memorises them, but hide nothing.
    saturated = value > max(most - 1, 1)
    return corrected(views, pointwise, fitted - value, 1 - unrelated, saturated=saturated)


def corrected(
    views: Views, pointwise: NDArray[np.float64], gap: float, share: float, *, saturated: bool
) -> Estimate:
    """The held-out score, plus what it loses because its model was fitted on a finite sample.

    To first order that is half of the `gap` by which the fitted rows score higher, as in Akaike's
    criterion. The step is capped by the score, so that only held-out rows can show dependence, and
    by half its variance, to which a model's errors add. Only `share` of it is taken.
    """
    value, stderr = views.structure.mean(pointwise), views.structure.standard_error(pointwise)
    variance = float(np.nanvar(pointwise))
    step = share * max(min(gap / 2, value / 3, variance / 2), 0)
    warnings: tuple[str, ...] = ()
    if saturated or (value > 3 * stderr and min(gap, variance) / 2 > 0.2 + value / 3):
        warnings = (
            f"{views.rows:,} rows are too few to show all the dependence of {views.problem}, so "
            "the estimate is a lower bound, and the true value may be far higher",
        )
    error, pointwise = math.hypot(stderr, step / 2, 2 / views.rows), pointwise + step
    return Estimate(
        value + step, error, "lower bound", saturated, pointwise=pointwise, warnings=warnings
    )
