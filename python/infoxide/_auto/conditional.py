"""The default for conditional mutual information and conditional total correlation.

A difference of lower bounds is no bound. So the conditioning variables z are regressed out, and
what is left is estimated with as little conditioning as it needs.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._estimators import KNN, Dependence, Detrended, Discrete, Estimate, EstimationError, Method
from .._estimators.chain import terms_of
from .._estimators.common.detrending import Residuals, detrend, has_strata
from .._estimators.common.diagnostics import is_smooth, values_repeat
from .._estimators.common.ordering import in_order
from .._estimators.problems import describe
from .._inputs import (
    Kind,
    Options,
    Variable,
    categorical_of,
    class_codes,
    joint_codes,
    normal_scores,
    numeric_of,
    one_encoding,
    row_of_each_class,
)
from .selection import beats
from .unconditional import unconditional_dependence

#: KSG suits variables of this many columns in all, conditioned on this many numeric ones.
_NARROW, _FEW_GIVEN = 3, 3
#: Up to this many classes are estimated one by one, if they have this many rows on average.
_FEW_CLASSES, _ROWS_PER_CLASS = 12, 30
#: With this many rows on average, a class needs no help from the others. Each may fit a model.
_LARGE_CLASS, _MOST_LARGE_CLASSES = 200, 32
#: From this many nats, even such classes resolve continuous columns better when pooled.
POOLED_FROM = 1.0
#: From this many nats, the regression's errors and the conditioning make the estimate too low.
_STRONG = 0.3
#: An estimate, or an effect of z that is left in a residual, does no harm below this.
_HARMLESS = 0.1
_KNN = KNN()


def conditional_dependence(problem: Dependence, options: Options) -> Estimate:
    """The estimate, not clipped."""
    if problem.are_categorical and has_strata(problem.given):
        return Discrete().best_dependence(problem, options)
    variables = _varying_within_classes(problem)
    if len(variables) < 2:
        return Estimate(0.0, 0.0, method=Discrete(), pointwise=np.zeros(problem.rows))
    problem = replace(problem, variables=variables)
    if _is_diagonal(problem):
        return _KNN.best_dependence(problem, options)
    if goes_by_classes(problem):
        found = ByParts().best_dependence(problem, options)
        if found.value < POOLED_FROM or any(c.kind is not Kind.CONTINUOUS for (c,) in variables):
            return found
    options, residuals = replace(options, pointwise=True), detrend(problem, options)
    found = _estimate(residuals, "summary", options)
    # The form of the dependence may change with z in ways that the summary does not show.
    if residuals.summary != residuals.original.given and _can_keep_all(residuals.original):
        with suppress(EstimationError):
            rival = _estimate(residuals, "all", options)
            found = rival if beats(rival, found, problem.structure) else found
    counted = _by_counting_floats(problem, options)
    if counted and counted.value > found.value + _HARMLESS + 3 * counted.stderr:
        return counted
    if found.value > _HARMLESS:
        _refuse_tiny_classes(residuals)
    if found.value > _HARMLESS and _is_still_confounded(residuals, options):
        warning = (
            f"the effect of {describe(problem.given)} on {problem} is more intricate than "
            f"{problem.rows:,} rows can show. What is missed looks like dependence, so the "
            "estimate may be far too high; add rows, or condition on features that show the effect"
        )
        return replace(found, kind="upper bound", warnings=(*found.warnings, warning))
    return replace(found, kind="lower bound") if found.value > _STRONG else found


def goes_by_classes(problem: Dependence) -> bool:
    """Whether it is a pair of columns, in classes so large that each can be estimated alone."""
    is_pair = problem.width - len(problem.given) == 2 and problem.structure.is_plain
    return is_pair and not problem.are_categorical and are_large_classes(problem.given)


def are_large_classes(given: Variable) -> bool:
    if numeric_of(given):
        return False
    return joint_codes(given).classes <= min(len(given[0]) / _LARGE_CLASS, _MOST_LARGE_CLASSES)


def rows_of_classes(given: Variable) -> Iterator[NDArray[np.bool_]]:
    """For each joint class that has enough rows for an estimate."""
    codes = joint_codes(given).codes
    return (codes == code for code in np.flatnonzero(np.bincount(codes) > _KNN.k))


def _by_counting_floats(problem: Dependence, options: Options) -> Estimate | None:
    """Floats that repeat as codes do may form a table that no regression or neighbour follows."""
    floats = [column for column in problem.columns() if column.kind is Kind.CONTINUOUS]
    if not floats or not all(map(values_repeat, numeric_of(problem.columns()))):
        return None
    *variables, given = (
        tuple(column.read_as(Kind.CATEGORICAL) for column in each)
        for each in (*problem.variables, problem.given)
    )
    if has_strata(given):
        with suppress(EstimationError):
            table = replace(problem, variables=tuple(variables), given=given)
            return Discrete().best_dependence(table, options)
    return None


def _is_diagonal(problem: Dependence) -> bool:
    """A continuous column with itself, given classes, shares infinitely much. No model helps."""
    x, y, *others = sum(problem.variables, ())
    is_twice = (
        not others and x.kind is y.kind is Kind.CONTINUOUS and np.array_equal(x.values, y.values)
    )
    return is_twice and is_smooth(x) and _has_few_classes(problem)


def _varying_within_classes(problem: Dependence) -> tuple[Variable, ...]:
    """A column that is constant in each given class, like a subject's trait, tells nothing."""
    variables = problem.variables
    for classes in categorical_of(problem.given):
        peers = row_of_each_class(classes)[classes.codes]
        kept = (tuple(c for c in v if (c.values != c.values[peers]).any()) for v in variables)
        variables = tuple(filter(None, kept))
    return variables


def _estimate(
    residuals: Residuals, conditioning: Literal["summary", "all"], options: Options
) -> Estimate:
    left = residuals.problem(conditioning)
    if left is None:
        found = None
    elif not left.given:
        found = unconditional_dependence(left, options)
    elif not _has_few_classes(left) and (_is_narrow(left) or not numeric_of(left.given)):
        found = _KNN.best_dependence(left, options)
    else:
        found = ByParts().best_dependence(left, options)
    method = Detrended(found.method if found else _KNN, conditioning)
    return replace(residuals.on_all_rows(found), method=method)


def _is_narrow(problem: Dependence) -> bool:
    return problem.width - len(problem.given) <= _NARROW


def _has_few_classes(problem: Dependence) -> bool:
    codes = None if numeric_of(problem.given) else class_codes(problem.given)
    return codes is not None and codes.max() < min(_FEW_CLASSES, problem.rows // _ROWS_PER_CLASS)


def _can_keep_all(problem: Dependence) -> bool:
    if not _is_narrow(problem):
        return _has_few_classes(problem)
    return len(numeric_of(problem.given)) <= _FEW_GIVEN and has_strata(problem.given)


def _refuse_tiny_classes(residuals: Residuals) -> None:
    """Ids with a few rows each, if two variables' residuals are correlated within those rows.

    They are alike where the ids' effect is left in, and mirror each other where it is subtracted.
    Rows with successive values are the baseline, since amounts make those just as alike.
    """
    left = [each[0] for each in residuals.variables if each and each[0].kind is Kind.CONTINUOUS]
    for column in residuals.original.given:
        if len(left) < 2 or column.kind is Kind.CONTINUOUS:
            continue
        if has_strata((column.read_as(Kind.CATEGORICAL),)):
            continue
        keys = column.codes if column.is_categorical else column.values
        order = np.argsort(keys, kind="stable")
        is_same = keys[order[1:]] == keys[order[:-1]]
        if not (pairs := min(is_same.sum(), (~is_same).sum())):
            continue
        scores = normal_scores(left)[order]
        products = scores[1:] * scores[:-1]
        excess = products[is_same].mean(axis=0) - products[~is_same].mean(axis=0)
        if np.count_nonzero(abs(excess) > max(_HARMLESS, 4 / math.sqrt(pairs))) > 1:
            raise EstimationError(
                f"the classes of {column.name} are too small to condition on, and their effect "
                "would pass for dependence; merge classes, or use the difference between two rows "
                "of each class"
            )


def _is_still_confounded(residuals: Residuals, options: Options) -> bool:
    """Whether curves were needed, and yet the nearest row in z predicts two of the residuals."""
    left = residuals.problem("all")
    if not (left and residuals.is_curved and 0 < len(numeric_of(left.given)) <= 2 * _FEW_GIVEN):
        return False
    columns = [each[:1] for each in left.variables if is_smooth(each[0])]
    effects = (Dependence((each, left.given), (), left.structure) for each in columns)
    clear = max(_HARMLESS, 3 / math.sqrt(left.rows))
    return sum(KNN(k=1).dependence(each, options).value > clear for each in effects) > 1


@dataclass(frozen=True)
class ByParts(Method):
    """Conditional dependence from the default's unconditional estimates.

    Given categories, it is their mean over the classes. Otherwise it is I(x; y, z) - I(x; z), with
    the narrower variable as x. That is sound once little of z is left in x and y.
    """

    name: ClassVar[str] = "by parts"
    structured_quantities: ClassVar[frozenset[str]] = Method.quantities

    def encodings(self, problem: Dependence) -> list[Dependence]:
        """Each part encodes the variables in its own way."""
        return [replace(problem, given=one_encoding(problem.given))]

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        options, pointwise = replace(options, pointwise=True), np.zeros(problem.rows)
        value, added, errors = 0.0, [], []
        for sign, rows, part in _parts(problem):
            found = unconditional_dependence(part, options)
            values = found.value if found.pointwise is None else found.pointwise
            pointwise[rows] += sign * values
            value += sign * (share := problem.structure.mean(rows)) * found.value
            errors.append(share * found.stderr)
            added += [found] * (sign > 0)
        return Estimate(
            value,
            math.hypot(*errors),
            "lower bound" if any(each.kind == "lower bound" for each in added) else "neither",
            any(each.saturated for each in added),
            pointwise=pointwise,
            warnings=tuple(dict.fromkeys(text for each in added for text in each.warnings)),
        )


def _parts(problem: Dependence) -> list[tuple[int, NDArray[np.bool_], Dependence]]:
    """Each part's sign, its rows, and its problem."""
    plain, everywhere = replace(problem, given=()), np.ones(problem.rows, bool)
    if not problem.given:
        return [(1, everywhere, plain)]
    if numeric_of(problem.given):
        return [
            (sign, everywhere, replace(plain, variables=(x, other)))
            for x, y in (in_order(term.variables) for term in terms_of(problem))
            for sign, other in ((1, y + problem.given), (-1, problem.given))
        ]
    parts = ((rows, plain.take(rows)) for rows in rows_of_classes(problem.given))
    return [(1, rows, part) for rows, part in parts if part]
