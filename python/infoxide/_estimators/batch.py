"""Many estimates of dependence in one call: a layer on top of the single estimate.

One problem that cannot be estimated must not stop the others, so here its `EstimationError`
becomes a NaN whose warning gives the reason.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import (
    Column,
    EstimationError,
    Options,
    RowStructure,
    Sample,
    Variable,
    numeric_of,
    rank_together,
)
from .._utils.executors import Executor, Result, run_tasks, task_size
from .._utils.warnings import warn
from .base import Method
from .estimate import Estimate
from .examine import examine, is_spurious, long_memory_message, restore
from .problems import Dependence, pose

#: The variables whose dependence is wanted and, last, the conditioning variables.
Arguments = Sample

#: In this process, problems are solved in rounds of about this many rows, which bounds memory.
_ROWS_PER_ROUND = 1 << 24
_MOST_PER_ROUND = 4096
#: A task prepares afresh the columns that its problems share, so it should have this many.
_FEWEST_PER_TASK = 8
_ZERO = Estimate(0.0)


@dataclass(frozen=True)
class Batch:
    """One problem for each key. A task carries its keys, and `arguments` with the shared data."""

    arguments: Callable[[Any], Arguments]
    keys: Iterable[Any]
    count: int
    rows: int

    def estimate(
        self, method: Method, options: Options, executor: Executor = None
    ) -> list[Estimate]:
        size, work = round_size(self.rows), partial(pose_and_estimate, method, options)
        if executor is None and self.count <= size:
            return work(map(self.arguments, self.keys))
        if executor is not None:
            size = min(size, task_size(self.count, self.rows, _FEWEST_PER_TASK))
        return self.map(work, repeat(size), executor, "mutual information")

    def map(
        self,
        work: Callable[[Iterable[Arguments]], list[Result]],
        sizes: Iterable[int],
        executor: Executor,
        label: str,
    ) -> list[Result]:
        """Apply `work` to runs of problems of these sizes, and join the results."""
        return list(chain.from_iterable(self.stream(work, sizes, executor, label)))

    def stream(
        self,
        work: Callable[[Iterable[Arguments]], list[Result]],
        sizes: Iterable[int],
        executor: Executor,
        label: str,
    ) -> Iterator[list[Result]]:
        """The results of each run in turn."""
        from .._utils.progress import bar

        keys = iter(self.keys)
        parts = takewhile(len, (list(islice(keys, size)) for size in sizes))
        with bar(label, self.count) as progress:
            for found in run_tasks(partial(_on_keys, work, self.arguments), parts, executor):
                yield found
                progress.update(len(found))


def round_size(rows: int) -> int:
    """How many problems to solve at a time."""
    return min(max(_ROWS_PER_ROUND // max(rows, 1), 1), _MOST_PER_ROUND)


def _on_keys(
    work: Callable[[Any], Result], arguments: Callable[[Any], Any], keys: list[Any]
) -> Result:
    return work(map(arguments, keys))


def against(y: Variable, given: Variable, structure: RowStructure, column: Column) -> Arguments:
    return Sample(((column,), y, given), structure)


def _refused(refusal: EstimationError) -> Estimate:
    return Estimate(math.nan, warnings=(str(refusal),))


def pose_and_estimate(
    method: Method, options: Options, batch: Iterable[Arguments]
) -> list[Estimate]:
    problems, settled = [], {}
    for index, arguments in enumerate(batch):
        try:
            if problem := pose(arguments, options):
                problems.append(problem)
            else:
                settled[index] = _ZERO
        except EstimationError as refusal:
            settled[index] = _refused(refusal)
    found = iter(_on_rows(method, problems, options))
    return [settled.get(index) or next(found) for index in range(len(problems) + len(settled))]


def _on_rows(method: Method, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
    """`examine.estimate_on_rows` for each problem. Dependence that may be spurious counts as 0."""
    if not method.examines_rows:
        return estimate_all(method, problems, options)
    rank_together(numeric_of(column for problem in problems for column in problem.columns()))
    examined = [examine(problem) for problem in problems]
    estimates = estimate_all(method, [each.problem for each in examined], options)
    doubt = Estimate(0.0, warnings=(f"reporting 0 where {long_memory_message('both columns')}",))
    return [
        doubt if is_spurious(found, estimate, options) else restore(found, estimate, options)
        for found, estimate in zip(examined, estimates, strict=True)
    ]


def estimate_all(
    method: Method, problems: Sequence[Dependence], options: Options
) -> list[Estimate]:
    """`method.best_dependence` for each problem, or NaN where that raises."""
    usable = [
        [p for p in method.encodings(each) if _passes(method, p, options)] for each in problems
    ]
    with suppress(EstimationError):  # a refusal that `check` did not foresee
        found = iter(method.dependences([p for each in usable for p in each], options))
        return [
            max(islice(found, len(each)), key=float) if each else _alone(method, problem, options)
            for problem, each in zip(problems, usable, strict=True)
        ]
    return [_alone(method, problem, options) for problem in problems]


def _passes(method: Method, problem: Dependence, options: Options) -> bool:
    try:
        method.check(problem, options)
    except EstimationError:
        return False
    return True


def _alone(method: Method, problem: Dependence, options: Options) -> Estimate:
    try:
        return method.best_dependence(problem, options)
    except EstimationError as refusal:
        return _refused(refusal)


def report_all(estimates: Sequence[Estimate], options: Options) -> NDArray[np.float64]:
    """The values in the caller's unit, with their warnings. If all are NaN, an error."""
    values = np.array([estimate.value for estimate in estimates])
    refused = [each.warnings[0] for each in estimates if math.isnan(each.value)]
    if len(refused) == len(values):
        raise EstimationError(refused[0])
    warn(f"reporting NaN: {reason}" for reason in refused)
    warn(text for each in estimates if not math.isnan(each.value) for text in each.warnings)
    return values / options.nats_per_unit
