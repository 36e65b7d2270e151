"""The default for signed sums of mutual informations."""

import math
from dataclasses import replace
from functools import partial

from .._estimators import (
    Chain,
    Copula,
    Dependence,
    Discrete,
    Estimate,
    Gaussian,
    LogBilinear,
    Method,
)
from .._estimators.common.diagnostics import (
    has_normal_scores,
    is_heavily_tied,
    is_smooth,
    is_tied,
    looks_normal,
)
from .._estimators.common.latent import can_be_latent
from .._estimators.common.moments import scored, standardized
from .._estimators.higher_order import Measure, signed_sum
from .._estimators.joint_density import JointDensity, JointLatent, JointMixture
from .._inputs import Column, Kind, Options
from .._utils.blas import one_blas_thread
from .rule import Auto
from .selection import beats

#: A mixture is tried from so many rows for each column, and in up to so many columns.
_ROWS_PER_COLUMN, _MOST_COLUMNS = 50, 32
#: It is also fitted to the values themselves, if none is this many standard deviations out.
_FARTHEST = 5
#: The share of the total correlation that it must account for.
_LEAST_SHARE = 0.75


def higher_order(
    measure: Measure, method: Method, problem: Dependence, options: Options
) -> Estimate:
    """Separate estimates fall further short the more columns they have, which biases their sum.

    So by default one model serves all the terms, if it accounts for the total correlation.
    """
    unclipped = method.unclipped()
    found = isinstance(method, Auto) and _by_one_model(measure, problem, options, unclipped)
    separately = partial(unclipped.best_dependence, options=options)
    found = found or signed_sum(measure, separately, problem)
    return replace(found, method=found.method or method)


@one_blas_thread()
def _by_one_model(
    measure: Measure, problem: Dependence, options: Options, auto: Method
) -> Estimate | None:
    columns, can_fit = tuple(problem.columns()), _can_fit(problem)
    is_normal, can_mix = _looks_normal(problem), can_fit and all(map(_is_numeric, columns))
    is_latent = can_fit and any(map(is_tied, columns)) and can_be_latent(columns, problem.structure)
    if not (is_normal or can_mix or is_latent):
        return None
    total = auto.best_dependence(problem, replace(options, pointwise=True))
    least = total.value - 2 * math.sqrt(len(problem.variables) / problem.rows)
    normal = partial(Gaussian().best_dependence, options=options)
    if is_normal and normal(problem).value > least:
        return replace(signed_sum(measure, normal, problem), method=Gaussian())
    model: JointDensity | None = None
    if is_latent and not isinstance(total.method, Discrete):
        model = _latent(problem, options, total)
    if not model and can_mix and not _ties_are_modelled(problem, total):
        model = _mixture(problem, options, least)
    if not model:
        return None
    found = signed_sum(measure, model.dependence, problem)
    return replace(found, saturated=total.saturated, warnings=total.warnings)


def _is_numeric(column: Column) -> bool:
    return column.kind is Kind.CONTINUOUS or is_smooth(column)


def _looks_normal(problem: Dependence) -> bool:
    columns = tuple(problem.columns())
    is_plain = problem.structure.is_plain and problem.rows > 2 * problem.width + 3
    return is_plain and all(map(has_normal_scores, columns)) and looks_normal(scored(columns))


def _ties_are_modelled(problem: Dependence, total: Estimate) -> bool:
    """Where columns are heavily tied, these models find a third more than a mixture does."""
    terms = total.method.terms if isinstance(total.method, Chain) else total.method
    widest = terms[0] if isinstance(terms, tuple) else terms
    return isinstance(widest, Copula | LogBilinear) and any(map(is_heavily_tied, problem.columns()))


def _can_fit(problem: Dependence) -> bool:
    """In three columns, nearest neighbours need no model."""
    rows = problem.structure.effective_rows(problem.rows)
    return 3 < problem.width <= min(rows / _ROWS_PER_COLUMN, _MOST_COLUMNS)


def _latent(problem: Dependence, options: Options, total: Estimate) -> JointLatent | None:
    """It may fall short by the cost of fitting its correlations, and by its filter's error."""
    found = (model := JointLatent(problem, options)).dependence(problem)
    allowed = replace(found, value=1.01 * found.value + problem.width**2 / problem.rows)
    return None if beats(total, allowed, problem.structure) else model


def _mixture(problem: Dependence, options: Options, total: float) -> JointMixture | None:
    """Normal scores tame tails and ties, but they also close the gaps between clusters."""
    columns = tuple(problem.columns())
    farthest = abs(standardized(columns)[0]).max() * math.sqrt(problem.rows)
    is_tame = farthest < _FARTHEST and all(map(is_smooth, columns))
    models = [JointMixture(problem, options, on_scores=each) for each in {True, not is_tame}]
    best = max(models, key=lambda model: model.dependence(problem).value)
    return best if best.dependence(problem).value >= _LEAST_SHARE * total else None
