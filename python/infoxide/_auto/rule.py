"""`method="auto"`: which rule takes which problem, and the limits of its estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from .._estimators import KNN, Dependence, Detrended, Estimate, Method
from .._estimators.base import QUANTITIES
from .._estimators.batch import estimate_all
from .._estimators.common.blocks import Floats, filled
from .._estimators.problems import Divergence, Entropy
from .._inputs import Options, Variable, categorical_of, singleton_share
from .classical import at_other_orders
from .conditional import ByParts, conditional_dependence, goes_by_classes
from .decorrelated import or_decorrelated
from .divergence import default_divergence, default_jensen_shannon
from .entropy import default_entropy
from .limits import clip_matrix, upper_limit
from .pairs import default_given, default_matrix, default_with_gaps
from .selection import within_limits
from .unconditional import starts_with_neighbors, unconditional_dependence


@dataclass(frozen=True)
class Auto(Method):
    """The default. Each estimate names the method that it came from."""

    knn: KNN = field(default_factory=KNN)
    clips: bool = True

    name: ClassVar[str] = "auto"
    examines_rows: ClassVar[bool] = True
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES

    def unclipped(self) -> "Auto":
        return replace(self, clips=False)

    def encodings(self, problem: Dependence) -> list[Dependence]:
        """With no conditioning, each candidate encodes integer-valued columns in its own way."""
        if not problem.given:
            return [problem]
        if goes_by_classes(strata := ByParts().encodings(problem)[0]):
            return [strata]
        # As categories, numbers that seldom repeat would be judged by a few coincidences.
        numbers, *others = Detrended().encodings(problem)
        return [numbers, *(each for each in others if _classes_repeat(each))]

    def dependence(
        self, problem: Dependence, options: Options, near: Estimate | None = None
    ) -> Estimate:
        """`near` is the estimate by nearest neighbours, if a batch has made it already."""
        if options.alpha != 1:
            found = at_other_orders(problem, options)
        else:
            found = self._by_rule(problem, options, near)
            found = or_decorrelated(found, problem, options, self._by_rule)
        if not self.clips:
            return found
        return within_limits(replace(found, limits=(0.0, upper_limit(problem, options))))

    def _by_rule(
        self, problem: Dependence, options: Options, near: Estimate | None = None
    ) -> Estimate:
        if problem.given:
            return conditional_dependence(problem, options)
        return unconditional_dependence(problem, options, knn=self.knn, near=near)

    def dependences(self, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
        """The same rule for each, with the searches for neighbours made together."""
        narrow = [options.alpha == 1 and starts_with_neighbors(each) for each in problems]
        chosen = [each for each, is_narrow in zip(problems, narrow, strict=True) if is_narrow]
        nears = (replace(e, method=self.knn) for e in estimate_all(self.knn, chosen, options))
        firsts = (next(nears) if is_narrow else None for is_narrow in narrow)
        return [
            self.dependence(each, options, None if near and math.isnan(near.value) else near)
            for each, near in zip(problems, firsts, strict=True)
        ]

    def matrix(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        values = default_matrix(self.knn, xs, ys, options)
        return clip_matrix(values, xs, ys) if self.clips else values

    def matrix_with_gaps(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        return default_with_gaps(self.knn, xs, ys, options) if self.clips else filled(xs, ys)

    def matrix_given(
        self, xs: Variable, ys: Variable | None, given: Variable, options: Options
    ) -> Floats:
        values = default_given(xs, ys, given, options)
        return clip_matrix(values, xs, ys) if self.clips else values

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        return self.conditional_entropy(replace(problem, given=()), options)

    def conditional_entropy(self, problem: Entropy, options: Options) -> Estimate:
        return default_entropy(problem, options, self.unclipped())

    def encoding(self, variable: Variable) -> Variable:
        return variable

    def jensen_shannon(self, problem: Divergence, options: Options) -> Estimate:
        return default_jensen_shannon(problem, options)

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        return default_divergence(problem, options)


def _classes_repeat(problem: Dependence) -> bool:
    columns = (column for each in problem.variables for column in categorical_of(each))
    return all(singleton_share((column,)) < 0.5 for column in columns)
