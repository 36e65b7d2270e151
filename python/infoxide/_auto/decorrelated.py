"""Dependence on the small difference between close columns, such as two days' prices.

Ranks and nearest neighbours cannot see across so thin a band. Replacing a column by what the
others leave of it widens the band, and loses no information.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from .._estimators import KNN, Dependence, Detrended, Estimate, EstimationError, Method
from .._estimators.common.close_columns import small_residuals
from .._inputs import Options, Variable

#: KSG blurs a residual with less than this share of its column's variance.
_THIN_FOR_NEIGHBORS = 0.36
#: Ranks blur one with less than this share, over the rows.
_THIN_FOR_RANKS = 5


@dataclass(frozen=True)
class Decorrelated(Method):
    """Another method's estimate, with residuals in place of the columns that others nearly fix."""

    method: Method
    share: float  # of a column's variance, below which its residual replaces it

    name: ClassVar[str] = "decorrelated"
    structured_quantities: ClassVar[frozenset[str]] = Method.quantities

    def encodings(self, problem: Dependence) -> list[Dependence]:
        return [problem]

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        found = self.method.best_dependence(_widened(problem, self.share), options)
        return replace(found, method=self)


def or_decorrelated(
    found: Estimate,
    problem: Dependence,
    options: Options,
    rule: Callable[[Dependence, Options], Estimate],
) -> Estimate:
    """`found`, unless the rule finds clearly more once close columns are decorrelated."""
    width = problem.width - len(problem.given)
    if width == len(problem.variables) or found.saturated:
        return found
    method = found.method.method if isinstance(found.method, Detrended) else found.method
    by_neighbors = width == 3 and isinstance(method, KNN)
    share = _THIN_FOR_NEIGHBORS if by_neighbors else _THIN_FOR_RANKS / problem.rows
    if (widened := _widened(problem, share)).variables != problem.variables:
        with suppress(EstimationError):
            rival = rule(widened, options)
            noise = 1 / math.sqrt(problem.structure.effective_rows(problem.rows))
            if rival.value > found.value + 1.5 * noise:
                return replace(rival, method=Decorrelated(rival.method, share))
    return found


def _widened(problem: Dependence, share: float) -> Dependence:
    return replace(problem, variables=tuple(_residuals(each, share) for each in problem.variables))


def _residuals(variable: Variable, share: float) -> Variable:
    replaced = small_residuals(variable, share)
    return tuple(replaced.get(column, column) for column in variable)
