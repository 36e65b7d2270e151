"""Conditional dependence from what a regression on the conditioning variables leaves."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from .._inputs import Column, Kind, Options, Variable, check_choice
from .base import Method
from .common.detrending import detrend, has_strata
from .common.diagnostics import is_smooth
from .common.encoding import features, signed_scores
from .common.screening import telling_as_classes
from .estimate import Estimate
from .knn import KNN
from .problems import Dependence


@dataclass(frozen=True)
class Detrended(Method):
    r"""Another method's conditional estimate, once the conditioning variables are regressed out.

    For any functions $m$ and $s > 0$, replacing x by $(x - m(z)) / s(z)$ leaves $I(x; y \mid z)$ as
    it is. So each continuous column is replaced by its leave-one-out residual, with its mean and
    scale fitted by lines, splines, products and class effects. That removes the bias which strong
    confounders give to nearest neighbours. It overestimates where x and y share an effect of z that
    is too intricate to be learned from the rows.

    Parameters
    ----------
    method : method object
        What estimates the dependence of the residuals.
    conditioning : {"summary", "all"}
        What the residuals are conditioned on. The summary holds up to three fitted values: of the
        categorical columns, and of the residuals' sizes and products. It is often empty.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> z, a, b = np.random.default_rng(1).normal(size=(3, 2_000))
    >>> x, y = np.sin(5 * z) + a / 50, np.sin(5 * z) + b / 50
    >>> ix.mutual_info(x, y, given=z, method="knn") > 0.5
    True
    >>> abs(ix.mutual_info(x, y, given=z, method=ix.Detrended())) < 0.05
    True
    """

    method: Method = KNN()  # noqa: RUF009
    conditioning: Literal["summary", "all"] = "summary"

    name: ClassVar[str] = "detrended"
    structured_quantities: ClassVar[frozenset[str]] = Method.quantities

    def __post_init__(self) -> None:
        if not (isinstance(self.method, Method) and "mutual_info" in self.method.quantities):
            raise TypeError(f"method must be an object such as ix.KNN(); got {self.method!r}")
        check_choice("conditioning", self.conditioning, ("summary", "all"))

    def encodings(self, problem: Dependence) -> list[Dependence]:
        """Each takes a regression, so integers with many values are categories only for a reason.

        That is an effect of their classes beyond a smooth one, or a table that can be counted.
        """
        every = super().encodings(problem)
        if len(every) == 1 or not problem.given:
            return every
        variables = tuple(_with_amounts(each, problem) for each in problem.variables)
        tables = [each for each in every if each.are_categorical and has_strata(each.given)]
        return list(
            dict.fromkeys(super().encodings(replace(problem, variables=variables)) + tables)
        )

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        if not problem.given:
            return self.method.dependence(problem, options)
        residuals = detrend(problem, options)
        left = residuals.problem(self.conditioning)
        found = self.method.best_dependence(left, options) if left else None
        return replace(residuals.on_all_rows(found), method=self)


def _with_amounts(variable: Variable, problem: Dependence) -> Variable:
    """With the integer-valued columns as numbers, where nothing suggests that they are codes."""
    others = tuple(c for each in problem.variables if each is not variable for c in each)
    targets = features(others or variable, integers_as_classes=False)
    targets = np.hstack([targets, abs(targets)])

    def is_amount(column: Column) -> bool:
        if column.kind is not Kind.INTEGER or not is_smooth(column):
            return False
        scores = signed_scores((column,))
        curves = np.hstack([scores, *(abs(scores - knot) for knot in (-1.5, -0.7, 0, 0.7, 1.5))])
        return not telling_as_classes((column,), curves, targets)

    return tuple(c.read_as(Kind.ORDINAL) if is_amount(c) else c for c in variable)
