"""Lower bounds on I(y; X) for one column y and the columns X before it, from closed-form critics.

Two inequalities give them all. For any functions u of y and v of X,

    I(y; X) >= I(y; v)   and   I(y; X) >= h(u) - h(u - v) + I(u - v; X).

The functions come from least squares on a growing basis, and each row's v is fitted without that
row. The entropies are of single columns, and each remaining MI is KSG's on at most four.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, ndtri

from .... import _native
from .._families import WINDOW, Matrix, spacing_entropy

ROUNDS = 3
#: The bounds of a trace, in order. The shipped weights depend on what each one computes.
BOUNDS = (
    "Gaussian copula",
    "linear",
    *(f"{fit}, round {i + 1}" for i in range(ROUNDS) for fit in ("additive", "transformed")),
    "residual given its predicted shape",
    "residual given its predicted shape and the fit",
    "residual given two columns",
    "KSG on two canonical variates",
    "KSG on one column",
    "KSG on two columns",
    "KSG on three columns",
    "KSG on two columns, with more neighbours",
    "linear in the original units",
)
#: What follows the bounds in a trace: quantities with little noise, which show what kind of
#: dependence there is, and the size of the problem.
DIAGNOSTICS = ("nonlinear gain", "non-normality", "residual gain", "log rows", "log columns")

_COSINES = 10
_LOW = 4  # the basis functions that screen columns, and describe a residual
_NEW_COLUMNS = 3  # in each round
_NEIGHBORS, _MORE_NEIGHBORS = 4, 16
_CLEAR_GAIN = 0.1  # nats; well above the noise of a bound
_TINY = 1e-12
_NORMAL_ENTROPY = math.log(2 * math.pi * math.e) / 2  # at unit variance


class _Fit(NamedTuple):
    """A function u of y: its fit from X, the held-out residual, and the bound that they give."""

    bound: float
    prediction: Matrix
    residual: Matrix


class _Regression:
    """Least squares of several targets on a basis that grows. Arrays have their rows last."""

    def __init__(self, orthonormal: Matrix, targets: Matrix) -> None:
        self.basis, self.leverage = orthonormal, np.square(orthonormal).sum(0)
        self.aim_at(targets)

    def aim_at(self, targets: Matrix) -> None:
        self.targets, self.fitted = targets, targets @ self.basis.T @ self.basis

    def add(self, features: Matrix) -> None:
        features = features - features @ self.basis.T @ self.basis
        variances, axes = np.linalg.eigh(features @ features.T)
        new = variances > 1e-9 * features.shape[1]
        features = (axes[:, new] / np.sqrt(variances[new])).T @ features
        self.basis = np.vstack([self.basis, features])
        self.leverage = self.leverage + np.square(features).sum(0)
        self.fitted = self.fitted + self.targets @ features.T @ features

    def errors(self) -> Matrix:
        """Each row's error under the fit to all other rows."""
        return (self.targets - self.fitted) / (1 - self.leverage).clip(0.01)

    def fits(self, dither: Matrix) -> tuple[_Fit, _Fit]:
        """Of the first target plus `dither`, and of its most predictable mix with the others."""
        errors = self.errors()
        errors[0] += dither
        first = np.eye(len(errors))[0]
        mix = np.linalg.solve(errors @ errors.T + _TINY * np.eye(len(errors)), first)
        return self._fit(first, errors), self._fit(mix / mix[0], errors)

    def _fit(self, weights: Matrix, errors: Matrix) -> _Fit:
        residual = weights @ errors
        # A function of the ranks lacks the random gaps that the estimator corrects for.
        entropy = spacing_entropy(weights @ self.targets) - np.log(WINDOW) + digamma(WINDOW)
        return _Fit(entropy - spacing_entropy(residual), weights @ self.fitted, residual)

    def canonical(self) -> tuple[Matrix, float]:
        """Held-out predictions of the two most predictable mixes of targets; the first's error."""
        errors = self.errors()
        variances, weights = np.linalg.eigh(errors @ errors.T / errors.shape[1])
        return weights[:, :2].T @ (self.targets - errors), max(variances[0], _TINY)


@lru_cache(maxsize=1)
def _rank_basis(n: int) -> Matrix:
    """Orthogonal functions of the rank, of unit variance: first the normal score and its square."""
    quantiles = (np.arange(n) + 0.5) / n
    scores = ndtri(quantiles)
    cosines = np.cos(np.pi * np.outer(quantiles, np.arange(1, _COSINES + 1)))
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(n), scores, scores**2, cosines]))
    return np.ascontiguousarray((basis * np.sign(triangle.diagonal()))[:, 1:].T) * np.sqrt(n)


def _expand(column: NDArray[Any]) -> Matrix:
    """The basis functions of a column without ties."""
    ranks = np.empty(len(column), np.intp)
    ranks[column.argsort()] = np.arange(len(column))
    return _rank_basis(len(column)).take(ranks, 1)


def term_traces(sample: Matrix, rng: np.random.Generator, start: int = 1) -> Iterator[Matrix]:
    """Yield the `BOUNDS` and `DIAGNOSTICS` of each column from `start` on, given the earlier."""
    n, width = sample.shape
    if start == width:
        return
    # Each column breaks its ties in an order of its own.
    expanded = np.stack([_expand(np.lexsort([rng.random(n), c]).argsort()) for c in sample.T])
    orthonormal, triangle = np.linalg.qr(np.column_stack([np.ones(n), *expanded[:, 0]]))
    orthonormal = np.ascontiguousarray(orthonormal.T)
    # Its row j holds the partial correlations of column j, up to a factor and their signs.
    inverse = np.linalg.inv(triangle[1:, 1:] + _TINY * np.eye(len(expanded))).T
    for j, unranked in enumerate(_unranked_bounds(sample)[start:], start):
        partial = np.abs(inverse[j, :j]) / np.linalg.norm(inverse[:j, :j], axis=0)
        unexplained = triangle[j + 1, j + 1] ** 2 / n + _TINY
        gaussian = (digamma((n - 1 - j) / 2) - digamma((n - 1) / 2) - np.log(unexplained)) / 2
        bounds, diagnostics = _term(expanded[j], expanded[:j], orthonormal[: j + 1], partial, rng)
        bounds = [gaussian, *bounds]
        # A fit to the raw values counts only where it clearly beats the ranks, which is rare.
        bounds.append(unranked if unranked > max(bounds) + _CLEAR_GAIN else gaussian)
        yield np.array([*bounds, *diagnostics, np.log(n), np.log(j)])


def _unranked_bounds(sample: Matrix) -> Matrix:
    """Linear regression on the values themselves resolves relations too exact for their ranks."""
    n, width = sample.shape
    variances = (n * unexplained_shares(sample) / (n - 1 - np.arange(width))).clip(_TINY)
    entropies = np.array([spacing_entropy(column) for column in _standardized(sample).T])
    return entropies - _NORMAL_ENTROPY - np.log(variances) / 2


def unexplained_shares(sample: Matrix) -> Matrix:
    """The share of each column's variance that a linear fit to the earlier columns leaves."""
    return np.diagonal(np.linalg.qr(_standardized(sample), mode="r")) ** 2 / len(sample)


def _standardized(sample: Matrix) -> Matrix:
    scaled = sample / np.abs(sample).max(0)  # so that no square overflows
    centred = scaled - scaled.mean(0)
    return centred / centred.std(0)


def _term(
    y: Matrix, x: Matrix, orthonormal: Matrix, partial: Matrix, rng: np.random.Generator
) -> tuple[list[float], list[float]]:
    """The rank-based bounds, and the diagnostics. y and each column of x come expanded."""
    regression, n = _Regression(orthonormal, y), y.shape[1]
    # Noise as wide as a rank, or a close fit's residuals would lie on a lattice and lack entropy.
    dither = (rng.random(n) - 0.5) * np.sqrt(2 * np.pi) * np.exp(y[0] ** 2 / 2) / n
    fits = [regression.fits(dither)[0]]
    chosen: list[int] = []
    for round_ in range(ROUNDS):
        residual = _expand(max(fits, key=_bound).residual)
        scores = _associations(residual, x)
        # A linear relation does not show in the residual, so partial correlations rank columns too.
        new = _best(scores, chosen, _NEW_COLUMNS - 1)
        new += _best(partial if round_ else _associations(y, x), chosen + new, 1)
        chosen += new
        features = [x[i, 1:] for i in new]
        if round_ == ROUNDS - 1:
            leading = _leading(x, y, chosen)
            features += [_products(x[i], x[k]) for i, k in combinations(leading, 2)]
        if features:
            regression.add(np.vstack(features))
        fits += regression.fits(dither)
    variates, _ = regression.canonical()

    best = max(fits, key=_bound)
    residual = _expand(best.residual)[:_LOW]
    radius = np.square(orthonormal).sum(0)  # Mahalanobis's, on which a common scale acts
    # Opposite ranks have equal radii. The first column orders them, or round-off would.
    radius = np.lexsort([x[0, 0], radius.astype(np.float32)]).argsort()
    regression.add(np.vstack([_expand(best.prediction)[:_LOW], _expand(radius)[:_LOW]]))
    regression.aim_at(residual)
    shapes, shape_error = regression.canonical()

    columns = [y[0], best.residual, best.prediction, shapes[0], *variates, *x[leading, 0]]
    axes = _native.score_axes([(ranks, i) for i, ranks in enumerate(_native.rank(columns))])
    target, rest, fit, shape, first, second, *near = axes
    remainders = _ksg(rest, [[shape], [shape, fit], near[:2]], _NEIGHBORS)
    bounds = [
        *map(_bound, fits),
        *(best.bound + remainder for remainder in remainders),
        *_ksg(target, [[first, second], near[:1], near[:2], near], _NEIGHBORS),
        *_ksg(target, [near[:2]], _MORE_NEIGHBORS),
    ]
    log_stds = [np.log(fit.residual.std() + _TINY) for fit in fits]
    non_normality = _NORMAL_ENTROPY + log_stds[0] - spacing_entropy(fits[0].residual)
    return bounds, [log_stds[0] - min(log_stds[1::2]), non_normality, -np.log(shape_error) / 2]


def _bound(fit: _Fit) -> float:
    return fit.bound


def _associations(target: Matrix, x: Matrix) -> Matrix:
    """A chi-squared statistic of dependence between the target and each column."""
    return np.square(x[:, : 2 * _LOW] @ target[: 2 * _LOW].T).sum((1, 2))


def _best(scores: Matrix, taken: list[int], count: int) -> list[int]:
    return [i for i in np.argsort(-scores, kind="stable").tolist() if i not in taken][:count]


def _leading(x: Matrix, y: Matrix, chosen: list[int]) -> list[int]:
    """Three of the chosen columns, each the one that adds most to the prediction of y's basis."""
    low = x[chosen, : 2 * _LOW].reshape(-1, y.shape[1])
    stacked = np.vstack([low, y[: 2 * _LOW]])
    covariance = stacked @ stacked.T / y.shape[1] + 1e-6 * np.eye(len(stacked))
    blocks = np.arange(len(stacked)).reshape(-1, 2 * _LOW)

    def unexplained(positions: list[int]) -> float:
        given = blocks[positions].ravel()
        joint = np.concatenate([given, blocks[-1]])
        triangle = np.linalg.cholesky(covariance[np.ix_(joint, joint)])
        return float(np.log(triangle.diagonal()[len(given) :]).sum())

    found: list[int] = []
    for _ in chosen[:3]:
        others = (i for i in range(len(chosen)) if i not in found)
        found.append(min(others, key=lambda i: unexplained([*found, i])))
    return [chosen[i] for i in found]


def _products(first: Matrix, second: Matrix) -> Matrix:
    """Interactions of two columns. They are bounded, so that no row has much leverage."""
    first, second = np.tanh(first[:3] / 2), np.tanh(second[:3] / 2)
    return (first[:, None] * second).reshape(9, -1)


def _ksg(target: "_native.Axis", others: list[list["_native.Axis"]], k: int) -> list[float]:
    problems: list[Any] = [([[target], axes], [], None, None, None) for axes in others]
    return [value for value, _, _ in _native.ksg(problems, k, 1)]
