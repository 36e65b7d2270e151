"""Tests one question of dependence: picks the null, the variable that moves, and the statistic."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._estimators import KNN, Answer, Dependence, Method, Unanswerable
from .._estimators.base import describe
from .._estimators.repeats import repeated_row_warnings
from .._inputs import Options, Variable, check_choice, check_rows, complete_rows, rank_together
from .._methods import read_method
from .._readings import Reader
from .._solve import Question, warn
from .kernels import hsic_statistic, matrix_statistic
from .neighbors import neighbor_statistic
from .nulls import Surroundings, shifts
from .resampling import Floats, Null, Rows, Statistic, check_resamples, resample
from .serial import is_serial

#: Up to this k, the estimator's own searches are quick, and bytes would be too coarse.
_FEW_NEIGHBORS = 16
_FOR_TESTS = ("knn", "hsic", "matrix")


@dataclass(frozen=True)
class Plan:
    """The checked options of a test."""

    method: str | Method  # one of `_FOR_TESTS`, or an estimator
    null: Null
    n_resamples: int
    options: Options
    hasty: bool = False


def read_plan(method: Any, null: Null, n_resamples: int, options: Options) -> Plan:
    check_choice("null", null, (None, "permute", "shift"))
    if isinstance(method, str) and method in ("auto", *_FOR_TESTS):
        method = "knn" if method == "auto" else method
    else:
        try:
            method = read_method(method, "mutual_info")
        except ValueError as error:
            raise ValueError(f"{error}. Tests also take 'hsic' and 'matrix'") from None
    return Plan(method, null, check_resamples(n_resamples), options)


def resample_dependence(question: Question, plan: Plan) -> Floats:
    """The statistic, and then its null distribution."""
    x, y, given = complete_rows(question, plan.options.omit_missing)
    check_rows(x)
    if given and plan.method == "hsic":
        raise ValueError('method="hsic" has no conditional form; use "knn", "matrix" or "edge"')
    estimator = plan.method if isinstance(plan.method, Method) else KNN(k=1)
    readings = Reader(estimator).readings([x, y], given)
    if not readings:
        return np.zeros(plan.n_resamples + 1)
    x, y = readings[0].variables
    n, given = len(x[0]), readings[0].given
    if plan.null is None and is_serial(y) and is_serial(x):
        raise ValueError(
            f"{describe(x)} and {describe(y)} are both serially correlated; pass "
            'null="shift" if they are time series, or null="permute" if the rows are '
            "independent and merely sorted"
        )
    surroundings = Surroundings(given, n, plan.options)
    if _rank_to_move(y, surroundings) < _rank_to_move(x, surroundings):
        readings = [Dependence(problem.variables[::-1], given) for problem in readings]
    if plan.null == "shift":
        draw = shifts(n, plan.n_resamples, plan.options)
    else:
        draw = surroundings.permutations()
    readings = _answerable(readings, estimator, plan)
    if given and (plan.null == "shift" or RES and plan.method == "knn"):
        readings = [
            replace(problem, variables=(surroundings.residual(moved), fixed))
            for problem in readings
            for moved, fixed in [problem.variables]
        ]
    statistics = [_statistic(problem, plan) for problem in readings]
    return resample(statistics, draw, n, plan.n_resamples, hasty=plan.hasty)
RES = False


def _rank_to_move(variable: Variable, surroundings: Surroundings) -> tuple[Any, ...]:
    """Lower for the variable that is safer to move, then quicker. The data settle a draw."""
    rank_together(variable)
    fingerprints = [column.ranks.fingerprint for column in variable]
    return surroundings.hold_on(variable), len(variable), fingerprints


def _answerable(readings: list[Dependence], estimator: Method, plan: Plan) -> list[Dependence]:
    """The readings that the estimator accepts, after the warnings that concern a test."""
    answers = estimator.attempt(readings, plan.options)
    usable = [p for p, answer in zip(readings, answers, strict=True) if isinstance(answer, Answer)]
    if not usable:
        raise next(answer for answer in answers if isinstance(answer, Unanswerable))
    rank_together(columns := list(usable[0].columns()))
    warn(*repeated_row_warnings([columns]))
    return usable


def _statistic(problem: Dependence, plan: Plan) -> Statistic:
    method, options = plan.method, plan.options
    if isinstance(method, str):
        if method == "knn":
            return neighbor_statistic(problem, None, options)
        return hsic_statistic(problem) if method == "hsic" else matrix_statistic(problem)
    if isinstance(method, KNN) and method.k > _FEW_NEIGHBORS and method == KNN(k=method.k):
        return neighbor_statistic(problem, method.k, options)
    moved, fixed = problem.variables

    def estimates(rows: Rows) -> Floats:
        # What stays is the same object in every problem, and so is prepared only once.
        moves = (tuple(column.take(order) for column in moved) for order in rows)
        answers = method.dependence([Dependence((x, fixed), problem.given) for x in moves], options)
        if isinstance(answers[0], Unanswerable) and (rows[0] == np.arange(problem.rows)).all():
            raise answers[0]
        # A resample that has no estimate counts against rejection.
        return np.array([a.value if isinstance(a, Answer) else np.log(problem.rows) for a in answers])

    return estimates
