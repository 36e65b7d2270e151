"""One density for all the columns, from which any dependence among them can be read.

Estimates that come from one density obey the chain rule, and what it misses of a pair cancels in a
signed sum.
"""

from collections.abc import Iterator

import numpy as np

from .._inputs import Column, Options, Variable, quantiles
from .common.cross_fitting import Rows, make_folds
from .common.latent import LatentNormal, finest_first, in_parts
from .common.moments import Floats, standardized
from .common.ordering import in_order
from .density.mixture import component_count, fit_components
from .estimate import Estimate
from .problems import Dependence

#: Each fold averages this many mixtures, which smooths the chance of their starting points.
_STARTS = 3
_MOST_FITTED = 10_000


class JointDensity:
    """A model whose marginals have a closed form, scored on held-out rows."""

    def __init__(self, problem: Dependence, random: "np.random.Generator") -> None:
        self._rows, self._structure = problem.rows, problem.structure
        self._folds = make_folds(problem.rows, problem.structure, random)
        [self._columns] = in_order([tuple(problem.columns())])
        self._log_densities: dict[Variable, Floats] = {(): np.zeros(problem.rows)}

    def dependence(self, problem: Dependence) -> Estimate:
        """Among some of the columns."""
        known = self._log_density(problem.given)
        pointwise = self._log_density(tuple(problem.columns())) - known
        for variable in problem.variables:
            pointwise -= self._log_density(variable + problem.given) - known
        error = self._structure.standard_error(pointwise)
        return Estimate(self._structure.mean(pointwise), error, pointwise=pointwise)

    def _log_density(self, columns: Variable) -> Floats:
        columns = tuple(column for column in self._columns if column in columns)
        if columns not in self._log_densities:
            self._log_densities[columns] = found = np.full(self._rows, np.nan)
            for rows, logs in self._score(columns):
                found[rows] = logs
        return self._log_densities[columns]

    def _score(self, columns: Variable) -> Iterator[tuple[Rows, Floats]]:
        """Held-out rows with their log density, less a term for each column."""
        raise NotImplementedError


class JointLatent(JointDensity):
    """A latent Gaussian copula. Its total correlation of single columns is a lower bound."""

    def __init__(self, problem: Dependence, options: Options) -> None:
        super().__init__(problem, options.generator("folds"))
        self._columns = finest_first(self._columns)
        self._model = LatentNormal(self._columns, self._folds)

    def _score(self, columns: Variable) -> Iterator[tuple[Rows, Floats]]:
        for fold, rows in in_parts(fold.held_out for fold in self._folds):
            prior = self._model.prior(fold, columns, len(rows))
            yield rows, self._model.log_density(prior, columns, rows)


class JointMixture(JointDensity):
    """A normal mixture, fitted to the values or the normal scores of numeric columns."""

    def __init__(self, problem: Dependence, options: Options, *, on_scores: bool) -> None:
        super().__init__(problem, random := options.generator("joint mixture"))
        if on_scores:
            self._points = np.column_stack([_untied_scores(each, random) for each in self._columns])
        else:
            self._points = standardized(self._columns)[0].T * np.sqrt(problem.rows)
        self._fits = []
        for fold in self._folds:
            seen = self._points[fold.fitted[:_MOST_FITTED]]
            count = max(component_count(*seen.shape), 1)
            parts = [each for _ in range(_STARTS) for each in fit_components(seen, count, random)]
            sizes = np.array([each.rows for each in parts])
            means = np.array([each.mean for each in parts])
            covariances = np.array([each.factor @ each.factor.T for each in parts])
            self._fits.append((fold.held_out, sizes / sizes.sum(), means, covariances))

    def _score(self, columns: Variable) -> Iterator[tuple[Rows, Floats]]:
        from scipy.special import logsumexp

        at = [self._columns.index(column) for column in columns]
        for rows, shares, means, covariances in self._fits:
            points = self._points[rows][:, at]
            whiteners = np.linalg.inv(np.linalg.cholesky(covariances[:, at][:, :, at]))
            peaks = np.log(shares) + np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
            squares = [
                np.square(whitener @ (points - mean).T).sum(axis=0)
                for whitener, mean in zip(whiteners, means[:, at], strict=True)
            ]
            yield rows, logsumexp(peaks[:, None] - np.array(squares) / 2, axis=0)


def _untied_scores(column: Column, random: "np.random.Generator") -> Floats:
    """Normal scores with ties broken at random, which changes no information."""
    from scipy.special import ndtri

    order = np.lexsort((random.random(len(column)), quantiles(column)))
    return np.asarray(ndtri((order.argsort() + 0.5) / len(column)))
