"""Estimators built on the distance to each row's k-th nearest neighbour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal

from ..._inputs import (
    EstimationError,
    Kind,
    Options,
    Variable,
    categorical_of,
    check_choice,
    check_count,
    encode_together,
    integers_of,
    numeric_of,
    varying,
)
from ..base import QUANTITIES, Vectorized, with_pointwise
from ..common.blocks import Floats, by_groups, filled, on_chosen, over_encodings
from ..discrete import Discrete
from ..estimate import Estimate
from ..problems import Dependence, Divergence, Entropy
from . import densities, ksg, matrix, renyi
from .encodings import also_numeric, common_values_as_classes, has_many_classes


@dataclass(frozen=True)
class KNN(Vectorized):
    r"""Exact nearest-neighbour estimators, in the maximum norm.

    $$I = \psi(k) + \psi(n) - \operatorname{mean} [\psi(n_x + 1) + \psi(n_y + 1)],$$

    where $\psi$ is the digamma function, and $n_x$ and $n_y$ count the rows that are nearer, in x
    or in y alone, than a row's $k$-th neighbour is in both.

    Entropy is Kozachenko and Leonenko's, dependence is Kraskov, Stögbauer and Grassberger's (with
    Frenzel and Pompe's conditioning, and Ross's form for categories), and divergence is Wang,
    Kulkarni and Verdú's. They assume no family of distributions, and are accurate in a few
    dimensions.

    Parameters
    ----------
    k : int
        The number of neighbours. A larger k has less variance and more bias.
    variant : {1, 2}
        Which of the two KSG estimators measures dependence.
    marginals : {"auto", "standard", "raw"}
        What is done to each column first. "auto" takes normal scores for dependence, a rescaling
        that is undone for entropy, and one pooled map for divergence. "standard" takes z-scores,
        and "raw" keeps the columns' units.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69,
    066138.

    Frenzel and Pompe (2007). Partial mutual information for coupling analysis of multivariate time
    series. Physical Review Letters 99, 204101.

    Ross (2014). Mutual information between discrete and continuous data sets. PLoS ONE 9, e87357.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, noise = np.random.default_rng(1).normal(size=(2, 20_000))
    >>> round(ix.mutual_info(x, 0.8 * x + 0.6 * noise, method=ix.KNN(k=8)), 1)
    0.5
    """

    k: int = 4
    variant: Literal[1, 2] = 1
    marginals: Literal["auto", "standard", "raw"] = "auto"

    name: ClassVar[str] = "knn"
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES
    structured_quantities: ClassVar[frozenset[str]] = QUANTITIES - {"divergence"}

    def __post_init__(self) -> None:
        check_count("k", self.k)
        check_choice("variant", self.variant, (1, 2))
        check_choice("marginals", self.marginals, ("auto", "standard", "raw"))

    def encodings(self, problem: Dependence) -> list[Dependence]:
        """A pair of single columns needs fewer than all. See `encodings.py`."""
        is_pair = problem.width == 2 and problem.structure.is_plain
        if not (is_pair and integers_of(problem.columns())):
            return super().encodings(problem)
        x, y = common_values_as_classes(sum(problem.variables, ()), self.k)
        found = super().encodings(replace(problem, variables=((x,), (y,))))
        is_twofold = also_numeric((x,)) and also_numeric((y,))
        return [each for each in found if not (is_twofold and each.are_categorical)]

    def check(self, problem: Dependence, options: Options) -> None:
        ksg.check(problem, self.k)
        if options.alpha != 1:
            renyi.check(problem, self.k, options)

    def dependences(self, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
        if options.alpha != 1:
            return [renyi.dependence(problem, self.k, options) for problem in problems]
        return ksg.dependences(problems, self.k, self.variant, self.marginals, options)

    def matrix(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        block = partial(self._block, options=options)
        if not (integers := integers_of((*xs, *(ys or ())))):
            return block(xs, ys)
        encode_together(column.read_as(Kind.CATEGORICAL) for column in integers)
        return by_groups(block, xs, ys, partial(has_many_classes, k=self.k))

    def matrix_with_gaps(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        """Integers are left, since their encodings depend on each pair's rows."""
        block = partial(matrix.with_gaps, k=self.k, variant=self.variant, options=options)
        if self.marginals != "auto":
            return filled(xs, ys)
        return on_chosen(block, xs, ys, lambda column: column.kind is not Kind.INTEGER, math.nan)

    def _block(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        columns = common_values_as_classes((*xs, *(ys or ())), self.k)
        xs, ys, twofold = columns[: len(xs)], columns[len(xs) :] or None, also_numeric(columns)

        def of_categories(xs: Variable, ys: Variable | None) -> Floats:
            return matrix.of_categories(xs, ys, self.k, self.variant, options, twofold)

        def block(xs: Variable, ys: Variable | None) -> Floats:
            values = matrix.block(xs, ys, self.k, self.variant, self.marginals, options)
            return on_chosen(of_categories, xs, ys, lambda column: column.is_categorical, values)

        try:
            return over_encodings(block, xs, ys)
        except EstimationError:
            return filled(xs, ys)

    def with_error(self, found: Estimate, problem: Dependence) -> Estimate:
        """Neighbouring rows share the noise of their counts, which their variance does not show."""
        shared = (self.k * problem.structure.effective_rows(problem.rows)) ** -0.5
        return with_pointwise(found, problem, found.pointwise, 0.8 * shared)

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        """A constant column is one point mass, and adds nothing."""
        x = varying(problem.x)
        categorical, numeric = categorical_of(x), numeric_of(x)
        if numeric and not categorical:
            changing = Entropy(x, problem.given, problem.structure)
            return densities.entropy(changing, self.k, self.marginals, options)
        if categorical and options.alpha != 1:
            raise ValueError(
                f"{categorical[0].name} is categorical, so its Renyi entropy needs "
                f'method="{"kde" if numeric else "discrete"}"'
            )
        if not x:
            return Estimate(0.0, 0.0)
        # The digamma form is the one that Ross's estimator implies, so that H(x | x) is 0.
        counted = Discrete("digamma").entropy(replace(problem, x=categorical), options)
        if not numeric:
            return counted
        rest = self.conditional_entropy(Entropy(numeric, categorical, problem.structure), options)
        error = math.hypot(counted.stderr, rest.stderr)
        return Estimate(counted.value + rest.value, error, warnings=rest.warnings)

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        pooled, x_rows = problem.pooled, problem.x_rows
        return densities.divergence(pooled, x_rows, self.k, self.marginals, options)
