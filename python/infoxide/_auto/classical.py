"""The classical estimators that the default uses, and the ranges in which it trusts them."""

import math
from dataclasses import replace
from typing import Any

from .._estimators import KNN, Dependence, Discrete, Estimate, Gaussian
from .._estimators.common.codes import has_arbitrary_order
from .._estimators.common.diagnostics import is_smooth, is_within_reach, looks_normal, rows_repeat
from .._estimators.common.moments import scored
from .._estimators.discrete.coverage import ROWS_PER_CELL, WEAK
from .._estimators.discrete.method import joint_variables
from .._inputs import Column, Kind, Options, Variable, joint_codes, singleton_share

#: With fewer rows than this, no correction for chance is possible.
TINY = 20
#: In three columns, KSG's bias is small up to this many nats, and on long data further.
MODERATE = 0.7


def strong_from(rows: int) -> float:
    """The nats from which ranks and nearest neighbours no longer resolve a pair's dependence."""
    return max(math.log(rows) - 4.5, 2.0)


def is_strong(nats: float, rows: int) -> bool:
    return nats >= strong_from(rows)


def neighbors_suffice(problem: Dependence, near: Estimate) -> bool:
    """For up to three columns: whether KSG's `near` is in range, or nothing could do better."""
    if problem.width == 2:
        (x,), (y,) = problem.variables
        is_diagonal = x is y  # of a matrix
        if is_diagonal or x.is_categorical or y.is_categorical:
            return True
        return not is_strong(near.value, problem.rows)
    # The bias grows about as (exp(2 I) / rows)^(2/3).
    return near.value < max(math.log(problem.rows / 700) / 2, MODERATE)


def by_counts(problem: Dependence, options: Options) -> tuple[Estimate | None, bool]:
    """The estimate from counts if every column can be counted, and whether that settles it.

    It does not where most rows match no other, or where the order of whole numbers may help.
    """
    if any(column.kind is Kind.CONTINUOUS for column in problem.columns()):
        return None, False
    [table] = Discrete().encodings(problem)
    cells = math.prod(column.classes for column in table.columns())
    has_no_order = all(
        c.is_categorical or c.read_as(Kind.CATEGORICAL).classes == 2 for c in problem.columns()
    )
    is_tiny = problem.rows < TINY and cells <= 4 * problem.rows
    if has_no_order and (is_tiny or any(map(_is_factorial, table.variables))):
        return replace(Discrete(None).best_dependence(problem, options), warnings=()), True
    is_dense = cells * ROWS_PER_CELL <= problem.rows
    has_repeats = is_dense or any(singleton_share(each) < 0.9 for each in table.variables)
    if not (has_no_order or is_dense) or not (has_repeats or problem.width == 2):
        return None, False
    counted = Discrete(
        "coverage" if options.alpha == 1 and not is_dense else "adjusted"
    ).best_dependence(problem, options)
    if is_dense or problem.width == 2 or all(map(rows_repeat, joint_variables(table))):
        return _unless_sparse(table, counted), True
    return replace(counted, kind="lower bound", warnings=()), False


def as_codes(pair: Dependence, near: Estimate, options: Options) -> Estimate | None:
    """For a pair whose integers name classes: the counts, if they find more than KSG's `near`."""
    columns = tuple(pair.columns())
    if not (all(map(is_countable, columns)) and any(map(has_arbitrary_order, columns))):
        return None
    [table] = Discrete().encodings(pair)
    counted, _ = by_counts(table, options)
    return counted if counted and beats_neighbors(counted.value, near.value, pair.rows) else None


def is_countable(column: Column) -> bool:
    if column.kind is Kind.CONTINUOUS:
        return False
    return column.read_as(Kind.CATEGORICAL).classes < 0.8 * len(column)


def beats_neighbors(counted: Any, near: Any, rows: int) -> Any:
    """By more than the noise of KSG and the bias of a sparse table. For numbers or matrices."""
    return counted > 1.15 * near + 2 / math.sqrt(rows)


def _is_factorial(variable: Variable) -> bool:
    """Whether it lists every combination of its columns once, as a truth table does."""
    rows = len(variable[0])
    is_full = len(variable) > 1 and math.prod(column.classes for column in variable) == rows
    return is_full and joint_codes(variable).classes == rows


def _unless_sparse(table: Dependence, counted: Estimate) -> Estimate:
    """The correction for chance is exact only under independence. Sparse tables need more."""
    columns = tuple(table.columns())
    cells = math.prod(column.classes for column in columns)
    if counted.value < WEAK or cells * ROWS_PER_CELL <= table.rows:
        return counted
    once = singleton_share(columns)
    counted = replace(counted, stderr=math.hypot(counted.stderr, once / 3))
    if once < 0.5:
        return counted
    warning = (
        f"{table.rows:,} rows are too few for the classes of {table}: many match no other row, so "
        "the size of the dependence is uncertain; merge rare classes"
    )
    return replace(counted, warnings=(*counted.warnings, warning))


def at_other_orders(problem: Dependence, options: Options) -> Estimate:
    """Renyi's dependence, for which there is no held-out bound."""
    counted, is_settled = by_counts(problem, options)
    if counted and (is_settled or problem.are_categorical):
        return counted
    columns = tuple(problem.columns())
    if len(columns) > 3 and all(map(is_smooth, columns)) and looks_normal(scored(columns)):
        return Gaussian().best_dependence(problem, options)
    found = KNN().best_dependence(problem, options)
    if is_within_reach(columns):
        return found
    warning = (
        f"at alpha={options.alpha:g}, {problem.rows:,} rows are too few for the {len(columns):,} "
        f"columns of {problem}, so the estimate may be far off; use alpha=1, or fewer columns"
    )
    return replace(found, warnings=(*found.warnings, warning))
