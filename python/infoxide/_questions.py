"""The many questions of a batch call, worked through in parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from ._estimators import Answer, Method, Unanswerable
from ._inputs import Column, Options, Variable
from ._solve import Question, solve
from ._tasks import Executor, Result, run_tasks, task_size

#: In this process, questions are solved in rounds of about this many rows, which bounds memory.
_ROWS_PER_ROUND = 1 << 24
_MOST_PER_ROUND = 4096
#: A task prepares afresh the columns that its questions share, so it should have this many.
_FEWEST_PER_TASK = 8


@dataclass(frozen=True)
class Questions:
    """One question for each key. A task carries its keys, and `pose` with the shared data."""

    pose: Callable[[Any], Question]
    keys: Iterable[Any]
    count: int
    rows: int
    #: The keys of one task, if it may hold more of them than it could hold columns.
    per_task: int | None = None

    def solve(
        self, method: Method, options: Options, executor: Executor = None
    ) -> list[Answer | Unanswerable]:
        size = min(max(_ROWS_PER_ROUND // max(self.rows, 1), 1), _MOST_PER_ROUND)
        if executor is not None:
            size = min(size, self.per_task or task_size(self.count, self.rows, _FEWEST_PER_TASK))
        elif self.count <= size:
            return solve(map(self.pose, self.keys), method, options)
        work = partial(solve, method=method, options=options)
        return self.map(work, size, executor, "mutual information")

    def map(
        self,
        work: Callable[[Iterable[Question]], list[Result]],
        size: int,
        executor: Executor,
        label: str,
    ) -> list[Result]:
        """Apply `work` to `size` questions at a time, and join the results."""
        from ._progress import bar

        keys = iter(self.keys)
        parts = iter(lambda: list(islice(keys, size)), [])
        results: list[Result] = []
        with bar(label, self.count) as progress:
            for found in run_tasks(partial(_posed, work, self.pose), parts, executor):
                results += found
                progress.update(len(found))
        return results


def _posed(work: Callable[[Any], Result], pose: Callable[[Any], Any], keys: list[Any]) -> Result:
    return work(map(pose, keys))


def against(y: Variable, given: Variable, column: Column) -> Question:
    return (column,), y, given
