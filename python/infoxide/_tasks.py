"""Runs the independent tasks of one call, here or on an executor.

A task's result never depends on where it runs, or on how many threads it has.
"""

import os
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from . import _native

if TYPE_CHECKING:
    import concurrent.futures

Executor: TypeAlias = "concurrent.futures.Executor | None"
Task = TypeVar("Task")
Result = TypeVar("Result")

#: The most tasks that are out at once, which bounds the data that a scheduler holds.
_WINDOW = 256
#: A task carries about this many values, which keeps it under Dask's warning at 10 MB.
VALUES_PER_TASK = 1 << 20
#: However small the work, it is cut this finely, since a task's cost is unknown beforehand.
_FEWEST_TASKS = 32


def check_executor(executor: Executor) -> None:
    if executor is None:
        return
    import concurrent.futures

    if not isinstance(executor, concurrent.futures.Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as a ProcessPoolExecutor or "
            f"Dask's client.get_executor(); got {executor!r:.80}"
        )


def task_size(count: int, values: int, fewest: int = 1) -> int:
    """How many of `count` items, each with this many values, make one task."""
    return max(min(max(VALUES_PER_TASK // max(values, 1), fewest), -(-count // _FEWEST_TASKS)), 1)


def run_tasks(
    work: Callable[[Task], Result], tasks: Iterable[Task], executor: Executor
) -> Generator[Result, None, None]:
    """`map(work, tasks)`. For an executor, both must be picklable."""
    check_executor(executor)
    if executor is None:
        yield from map(work, tasks)
        return
    from concurrent.futures import BrokenExecutor, Future

    pending: deque[tuple[Task, Future[Result]]] = deque()
    warned = False

    def submit(task: Task) -> Future[Result]:
        try:
            return executor.submit(_Parcel(work, task))
        except BrokenExecutor as error:
            refused: Future[Result] = Future()
            refused.set_exception(error)
            return refused

    def collect() -> Result:
        nonlocal warned
        task, future = pending[0]
        try:
            result = future.result()
        except BrokenExecutor:
            # Dask runs a dead worker's tasks again, but a process pool gives up for good.
            if not warned:
                message = "a worker died and broke the executor; finishing in this process"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
                warned = True
            result = work(task)
        pending.popleft()
        return result

    try:
        for task in tasks:
            pending.append((task, submit(task)))
            if len(pending) == _WINDOW:
                yield collect()
        while pending:
            yield collect()
    finally:
        for _, future in pending:
            future.cancel()


@dataclass
class _Parcel:
    """A task that takes one core and shows no progress bar: the executor decides how many run."""

    work: Callable[[Any], Any]
    task: Any
    sender: int = field(default_factory=os.getpid)

    def __reduce__(self) -> tuple[Any, ...]:
        # Dask hands over arrays that point into its messages at any offset. Copies are aligned.
        return _unpack, ((self.work, self.task, self.sender),)

    def __call__(self) -> Any:
        from threadpoolctl import threadpool_limits

        from ._progress import hidden

        before = _native.confine_to_thread(True)
        try:
            # The limit on BLAS and OpenMP holds for a whole process, so spare the sender's.
            with hidden(), nullcontext() if os.getpid() == self.sender else threadpool_limits(1):
                return self.work(self.task)
        finally:
            _native.confine_to_thread(before)


def _unpack(contents: tuple[Any, ...]) -> _Parcel:
    return _Parcel(*deepcopy(contents))
