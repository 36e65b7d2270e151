"""Designs one test of dependence: picks the null, the variable that moves, and the statistic."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import _native
from .._auto.methods import read_method
from .._estimators import KNN, Dependence, EstimationError, Method, pose
from .._estimators.batch import Arguments, estimate_all
from .._inputs import (
    INDEPENDENT,
    Options,
    Variable,
    check_choice,
    has_order,
    joint_codes,
    numeric_of,
    take,
)
from .conditional import further_statistics, without_trends
from .kernels import hsic_statistic, matrix_statistic
from .neighbors import neighbor_statistic
from .nulls import FEW_CLASSES, ConditionalPermutation, shifts
from .resampling import Experiment, Floats, Null, Rows, Statistic, check_resamples
from .schemes import independence_scheme
from .shared_nulls import Nulls, can_share, with_shared_null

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


def read_plan(method: Any, null: Null, n_resamples: int, options: Options) -> Plan:
    check_choice("null", null, (None, "permute", "shift"))
    if not (isinstance(method, str) and method in _FOR_TESTS):
        try:
            method = read_method(method, "mutual_info")
        except ValueError as error:
            raise ValueError(f"{error}. Tests also take 'hsic' and 'matrix'") from None
        # The most accurate estimate is far from the most powerful statistic, and can be slow.
        method = "knn" if method.name == "auto" else method
    return Plan(method, null, check_resamples(n_resamples), options)


def design(arguments: Arguments, plan: Plan, nulls: Nulls | None = None) -> Experiment:
    """The tests of one batch call pass the same `nulls`, to share what they can."""
    options = plan.options
    problem, shift, swaps, is_raw = independence_scheme(
        pose(arguments, options), plan.null, options
    )
    estimator = plan.method if isinstance(plan.method, Method) else KNN(k=1)
    encodings = estimator.encodings(problem) if problem else []
    n = problem.rows if problem else len(arguments.variables[0][0])
    permutation = ConditionalPermutation((), n, options)
    if encodings and not is_raw and (encodings := without_trends(encodings, shift, options)):
        permutation = ConditionalPermutation(encodings[0].given, n, options)
        encodings = _arranged(encodings, permutation, shift)
    # The statistic needs no structure, since the null carries it.
    encodings = [replace(each, structure=INDEPENDENT) for each in encodings]
    encodings = _answerable(encodings, estimator, options)
    resamples = min(plan.n_resamples, n - 1) if shift and not swaps else plan.n_resamples
    draw = swaps or (shifts(n, resamples, options) if shift else permutation.permutations())
    further = []
    if problem and numeric_of(problem.given) and not is_raw and plan.method == "knn":
        further = further_statistics(encodings, shift, options)
    is_plain = plan.method == "knn" and not (shift or swaps or further) and len(encodings) == 1
    if nulls is not None and is_plain and can_share(encodings[0]):
        return with_shared_null(encodings[0], draw, resamples, options, nulls)
    makers = [_maker(problem, plan) for problem in encodings] + further
    slow = any(maker.func in (matrix_statistic, _estimates) for maker in makers)
    return Experiment(makers, draw, n, resamples, slow)


def _arranged(
    encodings: list[Dependence], permutation: ConditionalPermutation, shift: bool
) -> list[Dependence]:
    """With the resampled variable first, and the conditioning regressed out as far as needed."""

    def reluctance(variable: Variable) -> tuple[Any, ...]:
        """Lower for the variable that is safer to move, then quicker. The data break a tie."""
        return (
            permutation.hold_on(variable),
            len(variable),
            [c.ranks.fingerprint for c in variable],
        )

    x, y = encodings[0].variables
    order = -1 if reluctance(y) < reluctance(x) else 1
    arranged = []
    for problem in encodings:
        moved, fixed = problem.variables[::order]
        given = problem.given + (_memory(moved, fixed, problem.given) if shift else ())
        arranged.append(
            replace(problem, variables=(permutation.residual(moved, shift), fixed), given=given)
        )
    return arranged


def _memory(moved: Variable, fixed: Variable, given: Variable) -> Variable:
    """The fixed variable's previous class, where a test by shifts must be given that too.

    Two categorical series vary only while the continuous conditioning variables leave them
    uncertain, and so in the same periods, which a shift would separate. Conditioning on its past
    removes those periods.
    """
    if all(c.is_categorical for c in given) or any(c.classes > FEW_CLASSES for c in moved + fixed):
        return ()
    joint = joint_codes(fixed)
    if joint.classes > FEW_CLASSES or not has_order(fixed):
        return ()
    return (joint.take(np.arange(len(joint)) - 1),)


def _answerable(
    encodings: list[Dependence], estimator: Method, options: Options
) -> list[Dependence]:
    """The encodings that the estimator accepts."""
    usable, refusals = [], []
    for problem in encodings:
        try:
            estimator.check(problem, options)
            if not isinstance(estimator, KNN):  # which foresees all of its refusals
                estimator.dependence(problem, options)
            usable.append(problem)
        except EstimationError as refusal:
            refusals.append(refusal)
    if refusals and not usable:
        raise refusals[0]
    return usable


def _maker(problem: Dependence, plan: Plan) -> "partial[Statistic]":
    method, options = plan.method, plan.options
    lone = all(len(each) == 1 for each in problem.variables)
    if method == "knn" and lone and problem.are_categorical:
        return partial(_counts, problem)
    if isinstance(method, str):
        if method == "knn":
            return partial(neighbor_statistic, problem, None, options)
        return partial(hsic_statistic if method == "hsic" else matrix_statistic, problem)
    if isinstance(method, KNN) and method.k > _FEW_NEIGHBORS and method == KNN(k=method.k):
        return partial(neighbor_statistic, problem, method.k, options)
    return partial(_estimates, problem, method, options)


def _counts(problem: Dependence) -> Statistic:
    """What the neighbour statistic reduces to for categorical data, in linear time."""
    variables = [each for each in (*problem.variables, problem.given) if each]
    (codes, classes), *others = [(c.codes, c.classes) for c in map(joint_codes, variables)]

    def counts(rows: Rows) -> Floats:
        columns = [*others, *((moved, classes) for moved in codes[rows])]
        pairs = [(i, 0, 1 if problem.given else None) for i in range(len(others), len(columns))]
        return np.array(_native.count_mutual_info(columns, pairs, "adjusted"))

    return counts


def _estimates(problem: Dependence, method: Method, options: Options) -> Statistic:
    moved, fixed = problem.variables

    def estimates(rows: Rows) -> Floats:
        # What stays is the same object in every problem, and so is prepared only once.
        moves = (take(moved, order) for order in rows)
        found = estimate_all(
            method, [replace(problem, variables=(x, fixed)) for x in moves], options
        )
        # A resample that has no estimate counts against rejection.
        return np.nan_to_num([each.value for each in found], nan=np.log(problem.rows))

    return estimates
