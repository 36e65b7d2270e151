"""Dependence among counts, categories and censored columns, by a log-bilinear model."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from .._inputs import Column, numeric_of
from .common.canonical import canonical_variates
from .common.contrastive import by_distance, contrastive_bound, matching_chances
from .common.cross_fitting import Rows
from .common.encoding import class_features, features
from .common.model_check import (
    DRAWS,
    MOST_SHARED,
    misses_dependence,
    repeating,
    ridge_whitener,
    rows_to_test,
)
from .common.moments import Floats
from .common.screening import telling_as_classes
from .common.views import MOST_COMPONENTS, Matrix, Views
from .estimate import Estimate
from .held_out import HeldOut

#: A value that holds this share of the rows, and this many, gets an indicator of its own.
_HEAVY_SHARE, _HEAVY_ROWS = 0.07, 100
#: Rows are matched within blocks of this size, or up to four times that where x predicts y well.
_BLOCK = 48
#: The fit takes this many rows, or more if it has many parameters.
_FITTED_ROWS, _ROWS_PER_PARAMETER, _MOST_STEPS = 4096, 150, 20
#: The length of the fit's first step, and the relative gain in likelihood at which it ends.
_FIRST_STEP, _CONVERGED = 0.1, 5e-5
#: Inverse temperatures. Where classes hardly overlap, the fit leaves the scores too small.
_SHARPNESS = (1, 1.7, 3)
#: The leading canonical pairs that the fit may curve.
_MOST_BENT = 3


@dataclass(frozen=True)
class LogBilinear(HeldOut):
    r"""A log-bilinear association model, fitted on some rows and scored on the others.

    $$\log \frac{p(x, y)}{p(x) p(y)} = f(x)^\top B g(y) + a(x) + b(y).$$

    The features f and g are normal scores, and indicators of classes and of frequent values. B has
    low rank, and a and b are whatever preserves the two marginal distributions. So it suits
    monotone dependence among counts, categories and censored columns, and it includes logistic
    regression and linear discriminant analysis. The estimate is the lower bound of `Critic`, which
    saturates near log(rows / 4), and at 8 nats.

    References
    ----------
    Dupuy and Galichon (2014). Personality traits and the marriage market. Journal of Political
    Economy 122.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> rng = np.random.default_rng(1)
    >>> x = rng.normal(size=(5_000, 4))
    >>> counts = rng.poisson(np.exp(x[:, :2] + x[:, 2:]))
    >>> round(ix.mutual_info(x, counts, method=ix.LogBilinear()), 1)
    1.2
    """

    name: ClassVar[str] = "log-bilinear"

    def score(self, views: Views) -> Estimate:
        return LogBilinearFit(views).estimate


class LogBilinearFit:
    """The model for each fold, as codes of x and y that are close for likely pairs.

    With B = U V', the codes are U' f(x) and V' g(y). Minus half their squared distance is the
    bilinear term, but for what a and b absorb. The fit starts from canonical correlation analysis.
    It then maximises the likelihood of the true pairs among all pairings in small blocks of rows,
    which needs no normalising constant.
    """

    def __init__(self, views: Views) -> None:
        self._views = views
        self._plain = [features(each, integers_as_classes=False) for each in views.variables]
        most = max(min(views.rows // 4, MOST_COMPONENTS), 1)
        sides = [self._features(index, most) for index in (0, 1)]
        #: Whether it sees all the columns, and not only their leading principal components.
        self.is_whole = all(side.shape[1] <= most for side in sides)
        sides = [
            side if side.shape[1] <= most else views.components[index][:, :most]
            for index, side in enumerate(sides)
        ]
        # The fit starts from what would be exact for normal features.
        variates, rho = canonical_variates(views, sides, 1, most)
        rho = np.minimum(rho, 0.995).astype(np.float32)
        self._block = int(_BLOCK / max(np.sqrt(1 - rho**2).prod(), 0.25))
        starts = [[side * np.sqrt(rho / (1 - rho**2)) for side in pair] for pair in variates]
        trial_blocks = self._blocks(views.folds[0].fitted[:_FITTED_ROWS])
        kept = _needed(*(side[trial_blocks] for side in starts[0]))
        self.parameters = len(kept) * sum(side.shape[1] for side in sides)
        self._codes = [[side[:, kept] for side in start] for start in starts]
        if not kept:
            return
        rows = max(_FITTED_ROWS, min(_ROWS_PER_PARAMETER * self.parameters, 4 * _FITTED_ROWS))
        for index, (fold, start) in enumerate(zip(views.folds, self._codes, strict=True)):
            inputs = [np.hstack([s, _bends(codes)]) for s, codes in zip(sides, start, strict=True)]
            self._codes[index] = _fit(inputs, start, self._blocks(fold.fitted[:rows]))

    @cached_property
    def estimate(self) -> Estimate:
        def scores(factor: float, fold: int, rows: Rows) -> Matrix:
            return by_distance(*(side[rows] * factor**0.5 for side in self._codes[fold]))

        if not self.parameters:
            return self._views.nothing_found()
        return contrastive_bound(self._views, [partial(scores, each) for each in _SHARPNESS])

    @cached_property
    def is_complete(self) -> bool:
        """Whether the model accounts for all the dependence that quick tests can see."""
        blocks = self._blocks(rows_to_test(self._views))
        return self.is_whole and not any(self._misses_some(side, blocks) for side in (0, 1))

    def _features(self, index: int, most: int) -> Matrix:
        """Numbers that repeat are also read as classes, if those tell more than their order."""
        variable, own = self._views.variables[index], self._plain[index]
        if own.shape[1] <= most:
            extended = np.hstack([own, *map(_heavy_values, numeric_of(variable))])
            own = _centred(extended) if extended.shape[1] <= min(most, len(own) / 40) else own
        telling = telling_as_classes(repeating(variable), own, self._plain[1 - index])
        return np.hstack([own, *(_centred(class_features(column)) for column in telling)])

    def _blocks(self, rows: Rows) -> Rows:
        """(blocks, size), less the few rows that are left over."""
        count = math.ceil(len(rows) / self._block)
        return rows[: len(rows) // count * count].reshape(count, -1)

    def _misses_some(self, side: int, blocks: Rows) -> bool:
        """Whether one variable, x, tells the true values of y from those that the model draws."""
        views, rows, other = self._views, blocks.ravel(), 1 - side
        y, f, g = self._plain[other], self._codes[0][side], self._codes[0][other]
        chances = matching_chances(by_distance(f[blocks], g[blocks]))
        drawn = rows[_draws(chances, views.options.generator("partners"))]
        means = (chances @ y[blocks]).reshape(len(rows), -1)
        residuals = y[np.vstack([rows, drawn])] - means  # the true ones, and then the drawn ones
        axes = np.linalg.lstsq(y[rows], g[rows, :MOST_SHARED], rcond=None)[0]
        shared = f[rows, :MOST_SHARED]
        return misses_dependence(views, views.variables[side], rows, residuals, shared, axes)


def _fit(inputs: list[Matrix], codes: list[Matrix], blocks: Rows) -> list[Matrix]:
    """Every row's codes, from the maps that make the true pairs likeliest in these blocks."""
    from scipy.linalg import block_diag
    from scipy.optimize import minimize

    whiteners = [ridge_whitener(each, 1 / len(each)) for each in inputs]
    sides = [each @ whitener for each, whitener in zip(inputs, whiteners, strict=True)]
    x, y = (side[blocks.ravel()] for side in sides)
    start = np.vstack([s.T @ c / len(s) for s, c in zip(sides, codes, strict=True)])
    # The prior is as wide as the starting coefficients are, as in empirical Bayes.
    grams = [each.T @ each for each in whiteners]
    parts = zip(grams, np.split(start, [x.shape[1]]), strict=True)
    prior = block_diag(*(gram * at.size / np.vdot(at, gram @ at) for gram, at in parts))

    def maps(change: Floats) -> Matrix:
        return start + _FIRST_STEP * change.reshape(start.shape).astype(np.float32)

    def coded(x: Matrix, y: Matrix, both: Matrix) -> list[Matrix]:
        return [x @ both[: x.shape[1]], y @ both[x.shape[1] :]]

    def loss(change: Floats) -> tuple[float, Floats]:
        both = maps(change)
        f, g = (each.reshape(*blocks.shape, -1) for each in coded(x, y, both))
        chances = matching_chances(by_distance(f, g))
        on_f = chances @ g - g
        on_g = chances.swapaxes(1, 2) @ f - f - (chances.sum(axis=1) - 1)[..., None] * g
        gradient = np.vstack([x.T @ on_f.reshape(len(x), -1), y.T @ on_g.reshape(len(y), -1)])
        value = -np.log(np.einsum("bii->bi", chances)).sum(dtype=float)
        value, gradient = value + np.vdot(both, prior @ both) / 2, gradient + prior @ both
        return value / len(x), gradient.ravel().astype(float) * _FIRST_STEP / len(x)

    limits = {"maxfun": _MOST_STEPS, "maxls": 4, "ftol": _CONVERGED}
    found = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=limits)
    return coded(sides[0], sides[1], maps(found.x))


def _centred(inputs: Matrix) -> Matrix:
    return inputs - inputs.mean(axis=0, dtype=float).astype(np.float32)


def _heavy_values(column: Column) -> Matrix:
    """A tie stands for a whole interval, and the best score for that is not known beforehand."""
    levels = column.ranks.level_of_rows()
    heavy = np.flatnonzero(np.bincount(levels) >= max(_HEAVY_SHARE * len(column), _HEAVY_ROWS))
    return (levels[:, None] == heavy).astype(np.float32)


def _bends(codes: Matrix) -> Matrix:
    """Features that let the leading codes curve, since a row of ties says less than other rows."""
    leading = codes[:, :_MOST_BENT]
    return _centred(np.hypot(1, leading / (leading.std(axis=0) + 1e-30)))


def _needed(f: Matrix, g: Matrix) -> list[int]:
    """The canonical pairs whose correlation the stronger ones do not already account for.

    Many are only powers of those, which the model implies, and would be slow to fit.
    """
    observed = np.einsum("bik,bik->k", f, g)
    kept = [0] if len(observed) else []
    while len(kept) < len(observed):
        chances = matching_chances(by_distance(f[..., kept], g[..., kept]))
        missed = np.flatnonzero(np.einsum("bik,bik->k", f, chances @ g) < 0.4 * observed)
        if not (more := [each for each in missed.tolist() if each not in kept]):
            break
        kept += more[: (len(kept) + 1) // 2]
    return kept


def _draws(chances: Matrix, random: "np.random.Generator") -> Rows:
    """(draws, rows): partners from each row's own block, as places among all the blocks' rows."""
    size = chances.shape[-1]
    totals = np.cumsum(chances, dtype=float)
    ends = totals[size - 1 :: size]
    starts = np.append(0, ends[:-1])
    found = np.searchsorted(totals, starts + (ends - starts) * random.random((DRAWS, len(ends))))
    return found % size + np.arange(len(ends)) // size * size
