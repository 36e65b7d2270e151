"""Dependence under a Gaussian copula whose values are seen only as counts, ratings or flags."""

import math
from functools import cached_property

import numpy as np

from .._inputs import EstimationError, Variable
from .common.contrastive import corrected
from .common.cross_fitting import Rows
from .common.latent import MOST_LATENT, LatentNormal, can_be_latent, finest_first, in_parts
from .common.model_check import DRAWS, MOST_SHARED, misses_dependence, rows_to_test
from .common.moments import Floats
from .common.views import Views
from .estimate import Estimate

#: About so many mismatched pairs are scored. They could not refute a log ratio above their log.
_PAIRS = 12_000
_LIMIT = math.log(_PAIRS)


class LatentFit:
    """The log density ratio is log q(y | x) - log q(y), where y is the narrower variable."""

    def __init__(self, views: Views) -> None:
        if not can_be_latent(sum(views.variables, ()), views.structure):
            raise EstimationError(
                f"a latent copula takes up to {MOST_LATENT} columns of numbers or of two classes, "
                f'and no weights; use method="log-bilinear" for {views.problem}'
            )
        self._views, self._random = views, views.options.generator("partners")
        self._y, self._x = sorted(map(finest_first, views.variables), key=len)
        self._model = LatentNormal(self._x + self._y, views.folds)
        self.parameters = len(self._x) * len(self._y)

    @cached_property
    def estimate(self) -> Estimate:
        """The Donsker-Varadhan bound, whose last term counts as far as it is clearly above 0."""
        views, mismatched = self._views, []
        pointwise, seen = np.full((2, views.rows), np.nan)
        for fold, rows in in_parts(views.seen):
            [seen[rows]] = self._log_ratios(fold, rows, 0)
        for fold, rows in in_parts(fold.held_out for fold in views.folds):
            pointwise[rows], *others = self._log_ratios(fold, rows, -(-_PAIRS // views.rows))
            mismatched += others
        ratios = np.exp(np.concatenate(mismatched))
        excess = math.log(max(ratios.mean() - 2 * ratios.std() / math.sqrt(len(ratios)), 1))
        gap, saturated = views.structure.mean(seen - pointwise), np.mean(pointwise == _LIMIT) > 0.2
        return corrected(views, pointwise - excess, gap, 1, saturated=bool(saturated))

    @cached_property
    def is_complete(self) -> bool:
        """Whether the model accounts for all the dependence that quick tests can see."""
        return not (self._misses_some(self._x, self._y) or self._misses_some(self._y, self._x))

    def _log_ratios(self, fold: int, rows: Rows, strangers: int) -> Floats:
        """(1 + strangers, rows): of each x with its own y, and then with those of other rows."""
        model, y, own = self._model, self._y, np.arange(len(rows))
        shifts = np.append(0, 1 + self._random.permutation(len(rows) - 1)[:strangers])
        partners = (own + shifts[:, None]) % len(rows)
        belief = model.posterior(fold, self._x, rows, y).take(np.tile(own, len(shifts)))
        given = model.log_density(belief, y, rows[partners.ravel()]).reshape(partners.shape)
        alone = model.log_density(model.prior(fold, y, len(rows)), y, rows)
        return np.minimum(given - alone[partners], _LIMIT)

    def _misses_some(self, x: Variable, y: Variable) -> bool:
        """Whether x tells the true values of y from those that the model draws."""
        rows = rows_to_test(self._views)
        parts = [self._residuals(x, part, y) for _, part in in_parts([rows])]
        means, residuals = (np.hstack(each, dtype=np.float32) for each in zip(*parts, strict=True))
        # Each residual is given those before it, so Cholesky's factor puts the means on their axes.
        means = np.linalg.solve(np.linalg.cholesky(self._model.correlations(0, y)), means).T
        axes = np.linalg.svd(means.T @ means)[0][:, :MOST_SHARED]
        shared, axes = (each.astype(np.float32) for each in (means @ axes, axes))
        return misses_dependence(self._views, x, rows, residuals, shared, axes)

    def _residuals(self, x: Variable, rows: Rows, y: Variable) -> tuple[Floats, Floats]:
        """The latent means of y given x, and the residuals of its true values and of some draws."""
        belief, residuals = self._model.posterior(0, x, rows, y), []
        means, belief = belief.means, belief.take(np.tile(np.arange(len(rows)), 1 + DRAWS))
        for margin in (self._model.margins[column] for column in y):
            levels = belief.draw(margin, self._random.standard_normal((1 + DRAWS) * len(rows)))
            levels[: len(rows)] = margin.levels[rows]
            belief, _, residual = belief.given(margin.interval(levels))
            residuals.append(residual.reshape(-1, len(rows)))
        return means, np.dstack(residuals)
