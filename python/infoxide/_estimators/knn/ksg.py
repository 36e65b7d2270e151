"""Dependence by KSG: which categorical columns split the sample, and which columns become axes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice
from operator import getitem, itemgetter
from typing import Any, NamedTuple

import numpy as np

from ... import _native
from ..._inputs import (
    Column,
    EstimationError,
    Options,
    RowStructure,
    Variable,
    categorical_of,
    in_batches,
    joint_codes,
    rank_together,
)
from ..common.copies import repeated_row_warnings
from ..common.dequantize import scaled, tie_seeds
from ..common.redundancy import share_an_order
from ..estimate import Estimate
from ..problems import Dependence, describe
from .design_effect import effective_k, with_weighted_classes

#: The core skips the rows of a smaller class of the conditioning variables.
_SMALL_STRATUM = 4
#: Nearer to its upper limit than this, in nats, an estimate is mostly bias.
_LEAST_HEADROOM = 0.5
#: With fewer pairs of rows than this for each column, distances between normal scores often tie.
_UNTIED_PAIRS = 500


class _Plan(NamedTuple):
    variables: Sequence[Variable]  # the columns that become axes, categorical ones too
    given: Variable
    classes: Column | None  # of the first variable
    strata: Column | None  # the classes of the conditioning variables

    def columns(self) -> list[Column]:
        return [*chain(*self.variables, self.given)]


def check_enough_rows(name: str, rows: int, k: int) -> None:
    if rows <= k:
        raise EstimationError(f"{name} has {rows} rows, and k={k} needs more; add rows, or lower k")


def check(problem: Dependence, k: int) -> None:
    check_enough_rows(problem.variables[0][0].name, problem.rows, k)
    if marked := categorical_of(problem.given):
        sizes = np.bincount(joint_codes(marked).codes)
        if 5 * sizes[sizes < _SMALL_STRATUM].sum() > problem.rows:
            raise EstimationError(
                f"the classes of {describe(marked)} are too small to condition on: over a fifth of "
                f"the rows are in classes of under {_SMALL_STRATUM}; merge classes, or pass ids as "
                "groups= in place of given="
            )


def _without(variable: Variable, columns: Variable) -> Variable:
    return tuple([column for column in variable if column not in columns])


def _splitter(variable: Variable) -> tuple[Column, Variable]:
    """A variable's classes, and the columns that make them."""
    marked = categorical_of(variable)
    joint = joint_codes(marked)
    if len(marked) > 1 and 4 * joint.classes > len(joint):  # most would be pooled as singletons
        joint = min(marked, key=lambda column: column.classes)
        return joint, (joint,)
    return joint, marked


def splitting_order(column: Column) -> tuple[int, bytes]:
    """A tie is broken by the data, so that the order of the variables does not matter."""
    return column.classes, column.codes.tobytes()


def _plans(problem: Dependence) -> list[_Plan]:
    """The ways to split the sample that are worth trying. Conditioning classes always do.

    A categorical column loses information as a coordinate beside other columns, so each such column
    is tried as the split. Otherwise the one with the fewest classes is used.
    """
    variables, given, strata = problem.variables, problem.given, None
    if marked := categorical_of(given):
        given, strata = _without(given, marked), joint_codes(marked)
    splitters = {i: _splitter(each) for i, each in enumerate(variables) if categorical_of(each)}
    if not splitters:
        return [_Plan(variables, given, None, strata)]
    first = min(splitters, key=lambda i: splitting_order(splitters[i][0]))
    plans = []
    for i, (classes, used) in splitters.items():
        if i == first or len(variables[i]) > 1:
            reordered = (_without(variables[i], used), *variables[:i], *variables[i + 1 :])
            plans.append(_Plan(reordered, given, classes, strata))
    return plans


def axes_of(
    tables: Sequence[Sequence[Column]], marginals: str, options: Options
) -> list[list["_native.Axis"]]:
    """An axis for each column of each table. Tables that share a column share its axis."""
    rank_together(chain(*tables))
    # For each way of scaling: the axis of each column and seed.
    made: dict[str, dict[tuple[Column, int], Any]] = defaultdict(dict)
    places = []
    for columns in tables:
        is_wide = len(columns) > max(2, len(columns[0].values) ** 2 / 2 / _UNTIED_PAIRS)
        numbers = made["stretched" if marginals == "auto" and is_wide else marginals]
        homes = [made["auto"] if column.is_categorical else numbers for column in columns]
        keys = [*zip(columns, tie_seeds(columns, options), strict=True)]
        for axes, key in zip(homes, keys, strict=True):
            axes[key] = None
        places.append((homes, keys))
    for scale, axes in made.items():
        if scale in ("auto", "stretched"):
            found = _native.score_axes([(c.ranks, seed) for c, seed in axes], scale != "auto")
        else:
            prepared = [(c.ranks, scaled(c, scale)[0], seed) for c, seed in axes]
            found = in_batches(_native.value_axes, prepared, "jitter", False)
        axes.update(zip(axes, found, strict=True))
    return [[*map(getitem, homes, keys)] for homes, keys in places]


def dependences(
    problems: Sequence[Dependence], k: int, variant: int, marginals: str, options: Options
) -> list[Estimate]:
    choices = [_plans(problem) for problem in problems]
    plans = [plan for found in choices for plan in found]
    tables = [plan.columns() for plan in plans]
    structures = [p.structure for p, found in zip(problems, choices, strict=True) for _ in found]
    samplings: dict[RowStructure, _native.Sampling | None] = {}
    by_k: defaultdict[int, dict[int, Any]] = defaultdict(dict)
    solved: dict[int, tuple[float, float, Any]] = {}
    for index, axes in enumerate(axes_of(tables, marginals, options)):
        plan, structure, remaining = plans[index], structures[index], iter(axes)
        variables = [[*islice(remaining, len(variable))] for variable in plan.variables]
        classes, strata = (None if c is None else c.codes for c in (plan.classes, plan.strata))
        sampling, own_k = None, k
        if not structure.is_plain:
            if structure not in samplings:
                samplings[structure] = structure.sampling(len(tables[index][0]))
            sampling, codes = samplings[structure], [c for c in (classes, strata) if c is not None]
            own_k = effective_k(k, axes, structure, sampling, codes)
        task = (variables, list(remaining), classes, strata, sampling)
        if sampling and (result := with_weighted_classes(task, k, own_k, variant, structure)):
            solved[index] = result
        else:
            by_k[own_k][index] = task
    for own_k, native in by_k.items():
        found_at_k = _native.ksg(list(native.values()), own_k, variant, options.pointwise)
        solved.update(zip(native, found_at_k, strict=True))
    results = map(solved.__getitem__, range(len(plans)))
    repeats = repeated_row_warnings([list(problem.columns()) for problem in problems])
    estimates = []
    for problem, found, repeated in zip(problems, choices, repeats, strict=True):
        value, headroom, pointwise = max(islice(results, len(found)), key=itemgetter(0))
        if math.isnan(value):
            raise EstimationError(
                f"no row of {problem} has an independent neighbour; pass finer groups, or a "
                "smaller theiler="
            )
        saturation = _saturation_warning(problem, found[0], value, headroom)
        estimates.append(
            Estimate(
                value,
                saturated=bool(saturation),
                pointwise=pointwise,
                warnings=repeated + saturation,
            )
        )
    return estimates


def _saturation_warning(
    problem: Dependence, plan: _Plan, value: float, headroom: float
) -> tuple[str, ...]:
    if value < 1 or not (
        (headroom < _LEAST_HEADROOM and plan.classes is None)
        or share_an_order(plan.variables, plan.given, fewest_levels=problem.rows // 4 + 1)
    ):
        return ()
    return (
        f"the estimate for {problem} is at the estimator's upper limit for {problem.rows:,} rows. "
        "One nearly determines the other, and the true value may be far higher, or infinite",
    )
