"""What a method is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from .._inputs import (
    Column,
    EstimationError,
    Kind,
    Options,
    Variable,
    both_encodings,
    integers_of,
    one_encoding,
    varying,
)
from .common.blocks import Floats, filled
from .estimate import Estimate, credited
from .problems import Dependence, Divergence, Entropy

QUANTITIES = frozenset({"entropy", "mutual_info", "total_correlation", "divergence"})


class Method:
    """An estimator with its options: a frozen dataclass that overrides what it can estimate.

    Each estimate is in nats. Data that cannot support one raise `EstimationError`.
    """

    name: ClassVar[str]
    #: Those of `QUANTITIES` that it estimates, and those that it estimates at `alpha != 1` too.
    quantities: ClassVar[frozenset[str]] = frozenset({"mutual_info", "total_correlation"})
    renyi_quantities: ClassVar[frozenset[str]] = frozenset()
    #: Those for which, at `alpha == 1`, it honours groups, weights and a Theiler window.
    structured_quantities: ClassVar[frozenset[str]] = frozenset()
    #: Whether memory and copies are sought in the rows before it sees them: see `examine`.
    examines_rows: ClassVar[bool] = False
    #: Whether its `matrix` is distorted by copied rows, so that a batch call should warn of them.
    minds_copies: ClassVar[bool] = True

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        """The estimate for a problem that is one of the method's `encodings`."""
        raise NotImplementedError

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        """H(x), whatever is given."""
        raise NotImplementedError

    def conditional_entropy(self, problem: Entropy, options: Options) -> Estimate:
        """H(x) - I(x; given), which leaves the units and ties of `given` out of the result."""
        if options.alpha != 1:
            raise ValueError(
                f"at alpha={options.alpha:g}, conditional entropy needs categorical columns alone "
                'and method="discrete", or continuous ones alone and method="gaussian"; or use '
                "alpha=1"
            )
        return self.less_shared(self.entropy(problem, options), problem, options)

    def less_shared(self, total: Estimate, problem: Entropy, options: Options) -> Estimate:
        """`total`, the entropy of x, less the information that x shares with `given`."""
        if not (changing := varying(problem.x)):
            return total
        shared = self.best_dependence(
            Dependence((changing, problem.given), (), problem.structure), options
        )
        pointwise, error = None, math.hypot(total.stderr, shared.stderr)
        if total.pointwise is not None and shared.pointwise is not None:
            pointwise = total.pointwise - shared.pointwise
            error = max(problem.structure.standard_error(pointwise), shared.stderr)
        is_bound = "lower bound" == shared.kind != total.kind or total.kind == "upper bound"
        return Estimate(
            total.value - shared.value,
            error,
            "upper bound" if is_bound else "neither",
            shared.saturated,
            method=shared.method,
            pointwise=pointwise,
            limits=total.limits,
            warnings=total.warnings + shared.warnings,
        )

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        raise NotImplementedError

    def jensen_shannon(self, problem: Divergence, options: Options) -> Estimate:
        """The information that a row holds about its sample, in equally many rows of each."""
        random, size = options.generator("balance"), min(problem.x_rows, problem.y_rows)
        x, y = (np.sort(random.permutation(n)[:size]) for n in (problem.x_rows, problem.y_rows))
        sample = Column("the sample", np.arange(problem.rows) < problem.x_rows, Kind.CATEGORICAL)
        whole = Dependence(((sample,), problem.pooled), (), problem.structure)
        balanced = whole.take(np.append(x, problem.x_rows + y))
        found = self.best_dependence(balanced, options) if balanced else Estimate(0.0, 0.0)
        return replace(found, pointwise=None, limits=(0, math.log(2)))

    def encoding(self, variable: Variable) -> Variable:
        """For entropy and divergence: each integer-valued column as categories or as numbers."""
        return one_encoding(variable, rows_per_class=20)

    def encodings(self, problem: Dependence) -> list[Dependence]:
        """The problem with its integer-valued columns as numbers, and as categories."""
        if not integers_of(problem.columns()):
            return [problem]
        choices = [both_encodings(variable) for variable in problem.variables]
        # Among many variables, trying every mix would take exponential time.
        ends = (tuple(each[end] for each in choices) for end in (0, -1))
        middle = tuple(map(one_encoding, problem.variables))
        mixes = product(*choices) if len(choices) == 2 else dict.fromkeys([*ends, middle])
        given = one_encoding(problem.given)
        return [replace(problem, variables=mix, given=given) for mix in mixes]

    def best_dependence(self, problem: Dependence, options: Options) -> Estimate:
        """The largest estimate among the `encodings`, since the wrong one hides dependence."""
        found, refusals = [], []
        for encoded in self.encodings(problem):
            try:
                found.append((self.dependence(encoded, options), encoded))
            except EstimationError as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0]
        best, encoded = max(found, key=lambda pair: pair[0].value)
        if options.pointwise and options.alpha == 1 and math.isnan(best.stderr):
            best = self.with_error(best, encoded)
        return credited(best, self)

    def unclipped(self) -> "Method":
        """The method for the terms of a sum, whose noise must not be cut off on one side."""
        return self

    def with_error(self, found: Estimate, problem: Dependence) -> Estimate:
        """An estimate of dependence with its standard error, if the method has a formula for it."""
        return with_pointwise(found, problem, found.pointwise)

    # What batch calls use. A method need override none of these.

    def check(self, problem: Dependence, options: Options) -> None:
        """Raise the `EstimationError` that `dependence` would, if that is quick to foresee."""

    def dependences(self, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
        """`dependence` for problems that passed `check`. They share a `Column` where they can."""
        return [self.dependence(problem, options) for problem in problems]

    def matrix(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        """`best_dependence` for each of `xs` with each of `ys`, or else with each other.

        The rows are plain, and no column is constant, an id or has gaps. NaN leaves a pair to
        `dependences`, as where it needs a warning.
        """
        raise NotImplementedError

    def matrix_with_gaps(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        """`matrix` for columns that may have gaps, on the complete rows of each pair."""
        return filled(xs, ys)

    def matrix_given(
        self, xs: Variable, ys: Variable | None, given: Variable, options: Options
    ) -> Floats:
        """`matrix` with conditioning variables, which have no gaps."""
        return filled(xs, ys)

    @property
    def has_matrix(self) -> bool:
        return type(self).matrix is not Method.matrix


def with_pointwise(
    found: Estimate, problem: Dependence, pointwise: NDArray[np.float64] | None, noise: float = 0
) -> Estimate:
    """The estimate with each row's value, shifted to its mean, and the standard error they give.

    `noise` is the part of the standard error that their variance does not show.
    """
    if pointwise is None:
        return found
    pointwise = pointwise + (found.value - problem.structure.mean(pointwise))
    stderr = math.hypot(problem.structure.standard_error(pointwise), noise)
    return replace(found, stderr=stderr, pointwise=pointwise)


class Vectorized(Method):
    """A method that defines `dependences`, because the core takes many problems in one call."""

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        self.check(problem, options)
        return self.dependences([problem], options)[0]
