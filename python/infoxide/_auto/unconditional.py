"""The default for mutual information and total correlation, with no conditioning.

Candidates come from the cheapest to the costliest, and the list ends once nothing is left to find.
Each is a lower bound on held-out rows, or a classical estimator within its range.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from .._estimators import (
    KNN,
    Chain,
    Copula,
    Critic,
    Dependence,
    Estimate,
    EstimationError,
    Gaussian,
    KernelCCA,
    LogBilinear,
    Method,
    Residual,
    Subset,
)
from .._estimators.chain import terms_of, total
from .._estimators.common.contrastive import TRIAL_ROWS
from .._estimators.common.diagnostics import has_normal_scores, is_tied, looks_normal
from .._estimators.common.encoding import coded_columns
from .._estimators.common.latent import can_be_latent
from .._estimators.common.moments import scored, standardized
from .._estimators.common.screening import rows_for_power
from .._estimators.common.views import Views
from .._estimators.copula import fit_copula
from .._estimators.critic import CriticFit
from .._estimators.estimate import BoundKind
from .._estimators.latent_copula import LatentFit
from .._estimators.log_bilinear import LogBilinearFit
from .._estimators.residual import regressions
from .._estimators.subset import screened
from .._inputs import Options, has_classes, numeric_of
from .._utils.blas import one_blas_thread
from .classical import MODERATE, as_codes, by_counts, is_strong, neighbors_suffice, strong_from
from .limits import upper_limit
from .selection import beats

#: Nearest neighbours compete while rows^2 * columns is below this, or in up to five columns.
_MOST_DISTANCES = 5e8
#: From this many features on one side, kernel CCA competes.
_WIDE = 16
_MOST_SCREENED = 48
#: In up to this many columns, neighbours check a model on a sample of long data too.
_FEW_COLUMNS = 10
#: With fewer rows, the tests of a model could miss much that is wrong with it.
_TESTED_ROWS = 200
#: With fewer rows, for each parameter or in all, neighbours may find more than a tied fit.
_ROWS_PER_PARAMETER, _POWERFUL_ROWS = 20, 1000
#: A lower bound replaces another, or refutes its model, if higher by so many standard errors.
_MARGIN, _REFUTES = 1.0, 3.0
_KNN = KNN()
_TIED_MODELS: list[tuple[Method, type[LatentFit | LogBilinearFit]]] = [
    (Copula(latent=True), LatentFit),
    (LogBilinear(), LogBilinearFit),
]


def starts_with_neighbors(problem: Dependence) -> bool:
    return problem.width <= 3 and not (problem.given or problem.are_categorical)


def unconditional_dependence(
    problem: Dependence,
    options: Options,
    effort: float = 1,
    knn: KNN = _KNN,
    near: Estimate | None = None,
) -> Estimate:
    """The estimate, not clipped. `effort` is the critic's, and 0 trains nothing."""
    counted, is_settled = by_counts(problem, options)
    if counted and is_settled:
        return counted
    if starts_with_neighbors(problem):
        near = near or knn.best_dependence(problem, options)
        if problem.width == 2 and (coded := as_codes(problem, near, options)):
            return coded
        if neighbors_suffice(problem, near):
            return _with_kind(near, problem)
    found = _by_models(problem, replace(options, pointwise=True), effort, counted)
    if near and near.saturated and _have_one_order(problem):  # the true value may be infinite
        return replace(found, saturated=True, warnings=near.warnings)
    return found


@one_blas_thread()
def _by_models(
    problem: Dependence, options: Options, effort: float, counted: Estimate | None
) -> Estimate:
    if len(problem.variables) > 2:
        return _by_terms(problem, options, effort)
    views = Views(problem, options)
    if not views.can_hold_out:
        return replace(KNN().best_dependence(problem, options), kind="lower bound")
    # To compete, the counts need their standard error.
    selection = _Selection(views, effort, counted and by_counts(problem, options)[0])
    for candidate in selection.candidates():
        selection.consider(candidate)
    return selection.best


def _with_kind(near: Estimate, problem: Dependence) -> Estimate:
    """KSG underestimates by roughly k / rows for each cell that it has to tell apart."""
    if math.isnan(near.stderr):
        return near
    classes = max(column.classes if column.is_categorical else 0 for column in problem.columns())
    bias = 2 * problem.width * max(math.exp(near.value), classes / 2) / problem.rows
    return replace(near, kind="lower bound") if 2 * bias > near.stderr else near


def _have_one_order(problem: Dependence) -> bool:
    return len({column.ranks.fingerprint for column in problem.columns()}) == 1


def _by_neighbors(problem: Dependence, options: Options) -> Estimate | None:
    """As a lower bound, where it is cheap."""
    if problem.width > 5 and problem.rows**2 * problem.width > _MOST_DISTANCES:
        return None
    # Among many classes with some mislabelled rows, more neighbours overestimate.
    knn = KNN(k=1) if any(all(map(has_classes, v)) for v in problem.variables) else _KNN
    return replace(knn.best_dependence(problem, options), kind="lower bound")


class _Selection:
    def __init__(self, views: Views, effort: float, first: Estimate | None) -> None:
        self.views, self.effort = views, effort
        self.problem, self.options = views.problem, views.options
        self.best = first or replace(views.nothing_found(), method=Copula())

    def consider(self, rival: Estimate) -> None:
        """It must be clearly higher, and not merely by an uncertain correction."""
        is_surer = rival.value - 2 * rival.stderr > self.best.value - 2 * self.best.stderr
        if is_surer and beats(rival, self.best, self.views.structure, margin=_MARGIN):
            self.best = rival

    def candidates(self) -> Iterator[Estimate]:
        views, problem = self.views, self.problem
        columns = tuple(problem.columns())
        # The plain copula is slow for many integer codes, and loses much of heavily tied columns.
        starts_tied = any(numeric_of(coded_columns(each)) for each in views.variables) or (
            self._can_be_latent and not all(map(has_normal_scores, columns))
        )
        if starts_tied and (yield from self._for_ties()):
            return
        fit = fit_copula(views)
        # With more parameters than this, a fit to all the columns is noisier than the sample.
        is_precise = fit.is_whole and math.prod(map(len, views.variables)) <= 3 * views.rows
        copula = replace(fit.estimate, method=Copula())
        normal = iter(()) if fit.is_refuted else self._normal_fits(fit.strongest)
        is_complete = fit.is_complete
        if is_complete and fit.is_whole:
            widest = max(each.shape[1] for each in views.features)
            is_complete = not self._others_find_more(copula, widest)
        if is_complete and is_precise and not is_strong(fit.strongest, views.rows):
            found = next(normal, copula) if math.isinf(fit.freedom) else copula
            is_tested = views.rows >= _TESTED_ROWS and all(map(has_normal_scores, columns))
            is_tested &= found is not copula or math.isfinite(fit.freedom)  # one side is normal
            kind: BoundKind = "neither" if is_tested and not found.saturated else "lower bound"
            self.best = replace(found, kind=kind, warnings=found.warnings * found.saturated)
            return
        yield copula
        yield from (replace(found, kind="lower bound") for found in normal)
        if not starts_tied and any(map(is_tied, columns)) and (yield from self._for_ties()):
            return
        yield from self._flexible(is_whole=fit.is_whole, is_complete=is_complete)

    def _flexible(self, *, is_whole: bool, is_complete: bool) -> Iterator[Estimate]:
        """Nothing is trained if a model has seen all the columns, and left nothing to find."""
        views, problem = self.views, self.problem
        if self._near:
            yield self._near
        yield from self._on_few_columns(trains=not is_whole)
        # Several columns on both sides take a regression each, which pays only near saturation.
        least = MODERATE if min(map(len, views.variables)) == 1 else strong_from(views.rows)
        if self.best.value > least and regressions(views):
            with suppress(EstimationError):
                yield replace(Residual().score(views), method=Residual())
        if is_complete:
            return
        if max(each.shape[1] for each in views.features) >= _WIDE:
            yield replace(KernelCCA().score(views), method=KernelCCA())
        noise = 2 / math.sqrt(views.rows)
        most = min(math.log(views.rows / 4), upper_limit(problem, self.options) - noise / 2)
        if self.effort and problem.width > 2 and self.best.value < most:
            to_beat = max(0.85 * min(self.best.value, 4) - noise, noise / 8)
            yield replace(self._critic.estimate(to_beat), method=Critic(self.effort))

    @cached_property
    def _near(self) -> Estimate | None:
        return _by_neighbors(self.problem, self.options)

    @cached_property
    def _critic(self) -> CriticFit:
        return CriticFit(self.views, self.effort)

    @cached_property
    def _can_be_latent(self) -> bool:
        views = self.views
        is_long = views.rows >= _ROWS_PER_PARAMETER * math.prod(map(len, views.variables))
        return is_long and can_be_latent(tuple(self.problem.columns()), views.structure)

    def _for_ties(self) -> Generator[Estimate, None, bool]:
        """The models of tied columns, and whether one of them leaves nothing to find."""
        views, is_complete = self.views, False
        for method, make in _TIED_MODELS[not self._can_be_latent :]:
            fit = make(views)
            yield replace(found := fit.estimate, method=method)
            is_complete = is_complete or (
                fit.is_complete
                and not self._others_find_more(found, max(map(len, views.variables)))
            )
            is_precise = views.rows >= max(_ROWS_PER_PARAMETER * fit.parameters, _POWERFUL_ROWS)
            is_precise &= not is_strong(found.value, views.rows)
            if is_complete and is_precise:
                break
        if is_complete:
            yield from (replace(e, kind="lower bound") for e in self._normal_fits(found.value))
            if not is_precise:
                yield from self._flexible(is_whole=True, is_complete=True)
        return is_complete

    def _others_find_more(self, found: Estimate, columns: int) -> bool:
        """Where the quick tests lack power, neighbours and a short training have the last word."""
        views = self.views
        if self._neighbors_refute(found if found.value > 0 else views.nothing_found()):
            return True
        if not self.effort or views.rows >= rows_for_power(columns):
            return False
        rows, pointwise = views.folds[0].held_out[:TRIAL_ROWS], found.pointwise
        known = 0.0 if pointwise is None else views.structure.take(rows).mean(pointwise[rows])
        return self._critic.first_score() > max(known, 0) + 0.5 / math.sqrt(len(rows))

    def _neighbors_refute(self, found: Estimate) -> bool:
        """In a few columns they also see joint effects that no test looks for, such as parity."""
        problem = self.problem
        if problem.rows < _POWERFUL_ROWS:
            return bool(self._near and beats(self._near, found, problem.structure, margin=_REFUTES))
        if problem.width > _FEW_COLUMNS or found.pointwise is None:
            return False
        rows = self.options.generator("refuting").permutation(problem.rows)[:_POWERFUL_ROWS]
        part, near = problem.take(rows), None
        with suppress(EstimationError):  # the sample may hold only one group
            near = part and _by_neighbors(part, self.options)
        if not (part and near):
            return False
        pointwise = found.pointwise[rows]
        found = replace(found, value=part.structure.mean(pointwise), pointwise=pointwise)
        return beats(near, found, part.structure, margin=_REFUTES)

    def _normal_fits(self, strongest: float) -> Iterator[Estimate]:
        """The Gaussian formula cannot overestimate if one of the variables is normal.

        `strongest` is about the nats in the strongest direction.
        """
        problem = self.problem
        if not problem.structure.is_plain or problem.rows < 2 * problem.width:
            return
        if any(column.is_categorical for column in problem.columns()):
            return
        smooth = [each for each in problem.variables if all(map(has_normal_scores, each))]
        if not is_strong(strongest, problem.rows):
            if any(len(each) == 1 or looks_normal(scored(each)) for each in smooth):
                yield Gaussian().best_dependence(problem, self.options)
        # Normal scores blur a near-exact relation.
        elif any(len(each) > 1 and looks_normal(standardized(each)[0]) for each in smooth):
            yield Gaussian("raw").best_dependence(problem, self.options)

    def _on_few_columns(self, *, trains: bool) -> Iterator[Estimate]:
        if self.problem.width <= 3 or not (few := screened(self.views, _MOST_SCREENED)):
            return
        if few.width <= self.problem.width / 2 and few.width < _MOST_SCREENED - 1:
            found = unconditional_dependence(few, self.options, self.effort * trains)
            method = Subset(few.width, found.method)
            yield replace(found, kind="lower bound", method=method)


def _by_terms(problem: Dependence, options: Options, effort: float) -> Estimate:
    """Total correlation, with the whole rule for each term. The terms share the training time."""
    terms = terms_of(problem)
    wide = sum(term.width > 3 for term in terms)
    each = round(effort * max(1 / (wide or 1), 0.3), 2)
    found = [unconditional_dependence(term, options, each) for term in terms]
    methods: list[Method] = [term.method for term in found]
    summed = replace(total(found), method=Chain(tuple(methods)))
    columns = tuple(problem.columns())
    if (
        problem.structure.is_plain
        and all(map(has_normal_scores, columns))
        and looks_normal(scored(columns))
    ):
        normal = Gaussian().best_dependence(problem, options)
        if abs(normal.value - summed.value) < 2 * math.sqrt(len(terms) / problem.rows):
            return normal  # it agrees, and is the more precise
    return summed
