"""How the default and the tests find out what the caller has not said about the rows.

Exact copies become weights, memory becomes a Theiler window, and the runs of a trait become
groups. Named methods skip this.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._inputs import (
    INDEPENDENT,
    NO_MEMORY,
    Column,
    EstimationError,
    Kind,
    Memory,
    Options,
    RowStructure,
    Variable,
    categorical_of,
    has_order,
    hidden_subjects,
    is_running_total,
    memories_beside_totals,
    memory_of,
    memory_within_runs,
    runs_of_trait,
    singleton_share,
    sort_keys,
    take,
    varying,
)
from .base import Method
from .common.close_columns import with_residuals
from .common.copies import COPIES_REMEDY, has_copies, has_copies_alone, merged_integer_warnings
from .common.originals import distinct_rows
from .estimate import Estimate, credited
from .problems import Dependence, Divergence, Entropy
from .spurious import stands_clear, unless_chance_of_groups

Problem = TypeVar("Problem", Dependence, Entropy, Divergence)
Rows = NDArray[np.intp]

#: A window is at most this share of a series, which must keep most of its rows as evidence.
_WIDEST_WINDOW = 1 / 25
#: With this many trials, a window may span a whole one, and no memory is as long as the sample.
_MANY_TRIALS = 5
#: In nats: an estimate that does no harm if it is spurious.
_HARMLESS = 0.1
#: A column may hide the memory of this share of its variance, such as a drift from another column.
_HIDDEN = 0.1
_SUBSAMPLES, _FEWEST_THINNED = 8, 100


class Examined(NamedTuple, Generic[Problem]):
    problem: Problem
    #: If copies were merged, the new row of each original one.
    merged: Rows | None = None
    #: Whether the memory is as long as the sample, so that no window can contain it.
    is_long: bool = False
    #: As measured, before the window was limited.
    memory: Memory = NO_MEMORY


def estimate_on_rows(
    method: Method,
    solve: Callable[[Problem, Options], Estimate],
    problem: Problem,
    options: Options,
) -> Estimate:
    """`solve(problem, options)`, after a look at the rows if the method takes one."""
    if not method.examines_rows:
        return credited(solve(problem, options), method)
    found = examine(problem)
    if options.alpha != 1 and not found.problem.structure.is_plain:
        return _on_subsamples(solve, found.problem, options)
    estimate = restore(found, solve(found.problem, options), options)
    if is_spurious(found, estimate, options):
        raise EstimationError(long_memory_message(str(problem)))
    return estimate


def examine(problem: Problem) -> Examined[Problem]:
    """The problem with its copies merged and its memory measured. Plain rows leave it as it is."""
    if problem.structure.examined:
        return Examined(problem)
    problem, merged = _without_copies(problem)
    structure, memory = problem.structure, NO_MEMORY
    if not structure.knows_memory and (subjects := _subjects(problem)) is not None:
        structure = replace(structure, groups=subjects, knows_memory=True)
    if not structure.knows_memory:
        memory = _memory(problem)
    if memory.window:
        structure = with_window(structure, problem, memory.window)
    if not structure.is_plain:
        problem = replace(problem, structure=replace(structure, examined=True))
    return Examined(problem, merged, memory.is_long and _trials(structure) < _MANY_TRIALS, memory)


def restore(found: Examined[Any], estimate: Estimate, options: Options) -> Estimate:
    """The estimate to report: with a value for each original row, and no advice to merge copies."""
    if found.problem.structure.groups is not None and isinstance(found.problem, Dependence):
        estimate = unless_chance_of_groups(found.problem, estimate, options)
    if found.merged is not None and estimate.pointwise is not None:
        rows = found.merged[found.merged < len(estimate.pointwise)]  # a divergence has only x's
        estimate = replace(estimate, pointwise=estimate.pointwise[rows])
    if estimate.warnings:
        kept = tuple(text for text in estimate.warnings if COPIES_REMEDY not in text)
        estimate = replace(estimate, warnings=kept)
    if found.merged is not None and isinstance(problem := found.problem, Dependence):
        doubts = merged_integer_warnings(_columns(problem), len(found.merged), problem.rows)
        estimate = replace(estimate, warnings=estimate.warnings + doubts)
    return estimate


def _columns(problem: Dependence | Entropy | Divergence) -> Variable:
    if isinstance(problem, Dependence):
        return tuple(problem.columns())
    return problem.x + problem.given if isinstance(problem, Entropy) else problem.pooled


def on_rows(problem: Problem, rows: Rows) -> Problem:
    """The problem on some of its rows, which are in rising order."""
    changes: dict[str, Any]
    if isinstance(problem, Divergence):
        changes = {
            "pooled": take(problem.pooled, rows),
            "x_rows": int(rows.searchsorted(problem.x_rows)),
        }
    elif isinstance(problem, Entropy):
        changes = {"x": take(problem.x, rows), "given": take(problem.given, rows)}
    else:
        variables = tuple(take(each, rows) for each in problem.variables)
        changes = {"variables": variables, "given": take(problem.given, rows)}
    return replace(problem, structure=problem.structure.take(rows), **changes)


def _without_copies(problem: Problem) -> tuple[Problem, Rows | None]:
    """Copies in different groups, or in different samples, stay apart."""
    columns, structure = _columns(problem), problem.structure
    if not has_copies(columns) or (not isinstance(problem, Dependence) and _are_codes(columns)):
        return problem, None
    apart = []
    if isinstance(problem, Divergence):
        samples = [varying(take(columns, rows)) for rows in _halves(problem)]
        if not any(map(has_copies, samples)):  # the samples merely overlap
            return problem, None
        apart.append(np.arange(problem.rows) < problem.x_rows)
    kept, merged, structure = merge_copies(columns, structure, apart)
    return replace(on_rows(problem, kept), structure=structure), merged


def merge_copies(
    columns: Variable, structure: RowStructure, apart: Sequence[NDArray[Any]] = ()
) -> tuple[Rows, Rows, RowStructure]:
    """The rows to keep, each row's place among them, and their structure with the new weights."""
    groups = [] if structure.groups is None else [structure.groups]
    kept, merged = distinct_rows(columns, [*apart, *groups])
    weights = np.bincount(merged, structure.weights)
    relative = None if weights.min() == weights.max() else weights / weights.mean()
    return kept, merged, replace(structure.take(kept), weights=relative)


def _are_codes(columns: Variable) -> bool:
    """Whether the repeats are those of ids or of a palette, which entropy and divergence count."""
    if any(column.kind is Kind.CONTINUOUS for column in columns):
        return False
    return len(columns) == 1 or singleton_share(columns) <= 0.2


def _halves(problem: Divergence) -> tuple[slice, slice]:
    return slice(problem.x_rows), slice(problem.x_rows, None)


def _trials(structure: RowStructure) -> int:
    return 1 if structure.groups is None else int(np.count_nonzero(np.bincount(structure.groups)))


def _subjects(problem: Dependence | Entropy | Divergence) -> NDArray[np.uint32] | None:
    if not isinstance(problem, Dependence) or problem.structure.times is not None:
        return None
    variables = problem.variables
    if (len(variables) == 2 and not has_order(variables[0])) or categorical_of(problem.given):
        return None
    return hidden_subjects(variables)


def _memory(problem: Dependence | Entropy | Divergence) -> Memory:
    in_trials = problem.structure.groups is not None
    if isinstance(problem, Dependence):
        variables = [with_residuals(each, _HIDDEN) for each in problem.variables]
        return shared_memory(variables, problem.given, in_trials=in_trials)
    if isinstance(problem, Entropy):
        return Memory(memory_of(problem.x, problem.given, in_trials=in_trials).window)
    if not has_order(problem.pooled):
        return NO_MEMORY
    samples = (varying(take(problem.pooled, rows)) for rows in _halves(problem))
    return Memory(max(memory_of(each, in_trials=in_trials).window for each in samples))


def shared_memory(
    variables: Sequence[Variable], given: Variable = (), *, in_trials: bool = False
) -> Memory:
    """The memory that could pass for dependence, which takes two variables whose order matters.

    A sorted variable has no memory of its own, but it lets that of another one count.
    """
    if len(variables) == 2 and not has_order(variables[0]):
        return NO_MEMORY
    if memories := memories_beside_totals(variables, given):
        window = _second_largest(memory.window for memory in memories)
        return Memory(window, sum(memory.is_long for memory in memories) > 1, span=window)
    memories = [memory_of(each, given, in_trials=in_trials) for each in variables]
    ordered = [each for each, memory in zip(variables, memories, strict=True) if any(memory)]
    if len(ordered) < 2:
        return NO_MEMORY
    memories = [memory for memory in memories if any(memory)]
    # Classes that come in runs may explain the order of the other variables.
    has_windows = any(memory.window for memory in memories) and not in_trials
    if has_windows and (runs := sort_keys([column for each in ordered for column in each])):
        memories = [
            memory_within_runs(each, given + runs) if memory.window else memory
            for each, memory in zip(ordered, memories, strict=True)
        ]
    long = sum(memory.is_long for memory in memories)
    if long == 1 and any(memory.is_sorted and not memory.window for memory in memories):
        return Memory(is_sorted=True, span=_second_largest(m.span or m.window for m in memories))
    longest = max(memory.window for memory in memories)
    reach = _second_largest(longest if m.is_sorted else m.window for m in memories)
    span = _second_largest(memory.span or memory.window for memory in memories)
    return Memory(reach, long > 1, not reach, span)


def _second_largest(values: Iterable[int]) -> int:
    return sorted(values)[-2]


def with_window(structure: RowStructure, problem: Any, window: int) -> RowStructure:
    """The rows as series with this window, or the widest that they can afford."""
    rows, groups, times = problem.rows, structure.groups, structure.times
    if isinstance(problem, Divergence):
        rows = min(problem.x_rows, problem.y_rows)
        if groups is None:
            groups = (np.arange(problem.rows) >= problem.x_rows).astype(np.uint32)
            times = np.concatenate([np.arange(problem.x_rows), np.arange(problem.y_rows)])
    times = np.arange(rows) if times is None else times
    many = _trials(structure) >= _MANY_TRIALS
    widest = int(np.ptp(times)) if many else int(_WIDEST_WINDOW * rows)
    window = max(min(window, widest), 1)
    return replace(structure, groups=groups, times=times, window=window, knows_memory=True)


def needs_a_look(
    xs: Variable, ys: Variable | None, structure: RowStructure, given: Variable = ()
) -> NDArray[np.bool_] | None:
    """For a block of pairs of columns: those whose rows may not be plain, or None if none.

    Each column is judged once. Columns that are constant or have gaps must be left out.
    """

    def judge(columns: Variable, may_matter: bool = True) -> list[NDArray[np.bool_]]:
        in_trials, seeks = structure.groups is not None, may_matter and not structure.knows_memory
        memories = [
            memory_of((c,), given, in_trials=in_trials) if seeks else NO_MEMORY for c in columns
        ]
        suspects = [seeks and _may_be_total_or_trait(c) for c in columns]
        ordered = np.logical_or(suspects, [any(m) for m in memories])
        remembers = np.logical_or(suspects, [m.window > 0 for m in memories])
        copied = [has_copies_alone(column) for column in columns]
        return [np.array(each, bool) for each in (ordered, remembers, copied)]

    across = judge(xs if ys is None else ys)
    down = across if ys is None else judge(xs, bool(across[0].any()))
    if not any(each.any() for each in (*down[1:], *across[1:])):
        return None
    found = np.outer(down[0], across[1]) | np.outer(down[1], across[0])
    return found | np.logical_or.outer(down[2], across[2])


def _may_be_total_or_trait(column: Column) -> bool:
    return is_running_total(column) or runs_of_trait(column) is not None


def is_spurious(found: Examined[Any], estimate: Estimate, options: Options) -> bool:
    """Whether series with long memory share no more than unrelated ones could."""
    matters = found.is_long and estimate.value > _HARMLESS
    return matters and not stands_clear(found.problem, found.memory.window // 2, options)


def long_memory_message(subject: str) -> str:
    return (
        f"the memory of {subject} is about as long as the sample, as in a random walk or a running "
        "total, and shifted copies show as much dependence, so it may be spurious. Take "
        "differences first (np.diff), or pass theiler=0 if the rows are independent and merely "
        "sorted"
    )


def _on_subsamples(
    solve: Callable[[Problem, Options], Estimate], problem: Problem, options: Options
) -> Estimate:
    """The mean over subsamples of plain rows, for estimators that know nothing of structure."""
    structure, random = problem.structure, options.generator("plain subsamples")
    if structure.window:
        structure = replace(
            structure, window=min(structure.window, problem.rows // _FEWEST_THINNED)
        )
    found = []
    for _ in range(_SUBSAMPLES):
        part = on_rows(problem, structure.plain_rows(problem.rows, random))
        found.append(solve(replace(part, structure=INDEPENDENT), options))
    value = float(np.mean([each.value for each in found]))
    return restore(Examined(problem), replace(found[0], value=value, pointwise=None), options)
