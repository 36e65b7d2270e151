"""The default for signed sums of mutual informations."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .._estimators import Chain, Copula, Dependence, Estimate, Gaussian, LogBilinear, Method
from .._estimators.common.diagnostics import is_smooth, looks_normal
from .._estimators.common.moments import scored, standardized
from .._estimators.higher_order import Measure, signed_sum
from .._estimators.joint_mixture import JointMixture
from .._inputs import Column, Kind, Options
from .._utils.blas import one_blas_thread
from .rule import Auto

#: A mixture is tried from so many rows for each column, and in up to so many columns.
_ROWS_PER_COLUMN, _MOST_COLUMNS = 50, 32
#: It is also fitted to the values themselves, if none is this many standard deviations out.
_FARTHEST = 5
#: The share of the total correlation that it must account for.
_LEAST_SHARE = 0.75
#: A column is heavily tied if one value holds this share of the rows.
_HEAVY_SHARE = 0.25


def higher_order(
    measure: Measure, method: Method, problem: Dependence, options: Options
) -> Estimate:
    """Separate estimates fall further short the more columns they have, which biases their sum.

    So by default one model serves all the terms, if it accounts for the total correlation.
    """
    separately = partial(method.unclipped().best_dependence, options=options)
    if isinstance(method, Auto) and all(map(_is_numeric, problem.columns())):
        is_normal, can_mix = _looks_normal(problem), _can_mix(problem)
        if is_normal or can_mix:
            total, noise = separately(problem), math.sqrt(len(problem.variables) / problem.rows)
            least = total.value - 2 * noise
            normal = partial(Gaussian().best_dependence, options=options)
            if is_normal and normal(problem).value > least:
                return replace(signed_sum(measure, normal, problem), method=Gaussian())
            can_mix = can_mix and not _ties_are_modelled(problem, total)
            if can_mix and (found := _by_mixture(measure, problem, options, least)):
                return replace(
                    found, method=method, saturated=total.saturated, warnings=total.warnings
                )
    return replace(signed_sum(measure, separately, problem), method=method)


def _is_numeric(column: Column) -> bool:
    return column.kind is Kind.CONTINUOUS or is_smooth(column)


def _looks_normal(problem: Dependence) -> bool:
    columns = tuple(problem.columns())
    is_plain = problem.structure.is_plain and problem.rows > 2 * problem.width + 3
    return is_plain and all(map(is_smooth, columns)) and looks_normal(scored(columns))


def _ties_are_modelled(problem: Dependence, total: Estimate) -> bool:
    """Where columns are heavily tied, these models find a third more than a mixture does."""
    terms = total.method.terms if isinstance(total.method, Chain) else total.method
    widest = terms[0] if isinstance(terms, tuple) else terms
    largest = max(np.bincount(column.ranks.level_of_rows()).max() for column in problem.columns())
    return isinstance(widest, Copula | LogBilinear) and largest > _HEAVY_SHARE * problem.rows


def _can_mix(problem: Dependence) -> bool:
    """In three columns, nearest neighbours need no model."""
    rows = problem.structure.effective_rows(problem.rows)
    return 3 < problem.width <= min(rows / _ROWS_PER_COLUMN, _MOST_COLUMNS)


@one_blas_thread()
def _by_mixture(
    measure: Measure, problem: Dependence, options: Options, total: float
) -> Estimate | None:
    """Normal scores tame tails and ties, but they also close the gaps between clusters."""
    columns = tuple(problem.columns())
    farthest = abs(standardized(columns)[0]).max() * math.sqrt(problem.rows)
    is_tame = farthest < _FARTHEST and all(map(is_smooth, columns))
    models = [JointMixture(problem, options, on_scores=each) for each in {True, not is_tame}]
    best = max(models, key=lambda model: model.dependence(problem).value)
    if best.dependence(problem).value < _LEAST_SHARE * total:
        return None
    return signed_sum(measure, best.dependence, problem)
