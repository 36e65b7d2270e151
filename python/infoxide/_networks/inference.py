"""From the columns of a `Series` to the lagged columns that predict each of them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._inputs import Column, Kind, Series, Variable
from .._utils.blas import one_blas_thread
from .._utils.executors import Executor, run_tasks, task_size
from .._utils.memory import require_bytes
from .._utils.progress import bar
from .channels import Channel, Lagged, channel_of
from .selection import Pool, Selection
from .siblings import Siblings, Term
from .timeline import Timeline

#: The furthest that `history="auto"` looks back, and the least that a network's targets do.
LONGEST_HISTORY, _LEAST_REACH = 20, 10
#: For each step: the bytes of a channel, and those of the regressions of one thread.
_CHANNEL_BYTES, _MODEL_BYTES = 100, 2000


@dataclass(frozen=True, eq=False)
class Inference:
    """The search of each target of a network. `series` holds its nodes, then the covariates."""

    series: Series
    max_lag: int
    level: float
    skipped: NDArray[np.bool_] | None = None  # see `Timeline`

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker prepares the channels again, which is quicker than to send them."""
        return Inference, (self.series, self.max_lag, self.level, self.skipped)

    @cached_property
    def timeline(self) -> Timeline:
        reach = min(max(2 * self.max_lag, _LEAST_REACH), self.series.longest // 4)
        return replace(Timeline.of(self.series, max(reach, self.max_lag)), skipped=self.skipped)

    @cached_property
    def columns(self) -> Variable:
        """The nodes, the covariates, and the time, which accounts for trends."""
        nodes, given = self.series.variables
        return (*nodes, *given, Column("time", self.timeline.times, Kind.CONTINUOUS))

    @cached_property
    def channels(self) -> list[Channel | None]:
        size = _CHANNEL_BYTES * len(self.columns) + _MODEL_BYTES * _native.num_threads()
        require_bytes(size * self.timeline.length, "this network", "pass fewer series or rows")
        return [channel_of(column, self.timeline) for column in self.columns]

    @cached_property
    def _pools(self) -> tuple[Pool, list[Pool]]:
        nodes = len(self.series.variables[0])
        parts = self.channels[:nodes], self.channels[nodes:-1], self.channels[-1:]
        lags = range(1, self.max_lag + 1), range(self.max_lag + 1), range(1)
        sources, *covariates = map(Pool, ([*filter(None, part)] for part in parts), lags)
        return sources, [pool for pool in covariates if pool.channels]

    def terms_of(self, targets: Sequence[int]) -> list[list[Term]]:
        return [self._terms(self.channels[target]) for target in targets]

    def _terms(self, target: Channel | None) -> list[Term]:
        if target is None:
            return []
        sources, covariates = self._pools
        alone = len(sources.channels) == 1
        found = Selection(target, covariates, None if alone else sources, self.level).run()
        return [
            Term(
                self.channels.index(each.channel),
                each.lag,
                found.pvalue(each) if found.is_source(each) else None,
            )
            for each in found.chosen
        ]

    def run(self, executor: Executor) -> list[list[Term]]:
        """The terms of each target."""
        siblings = Siblings(self.columns, self.timeline, self.max_lag, self.level)
        return siblings.replaced([*self._search(executor)])

    def _search(self, executor: Executor) -> Iterator[list[Term]]:
        """Without an executor, targets share the threads."""
        nodes = len(self.series.variables[0])
        size = 1 if executor is None else task_size(nodes, 1)
        tasks = [range(start, min(start + size, nodes)) for start in range(0, nodes, size)]
        with ExitStack() as stack:
            if executor is None and (threads := _native.num_threads()) > 1:
                from concurrent.futures import ThreadPoolExecutor

                executor = stack.enter_context(ThreadPoolExecutor(threads))
            progress = stack.enter_context(bar("inferring a network", nodes))
            for found in run_tasks(self.terms_of, tasks, executor):
                progress.update(len(found))
                yield from found


def relevant_past(series: Series, target: Variable, given: Variable) -> list[tuple[Column, int]]:
    """The columns and lags of a target and of `given` that predict the target, and lag 1."""
    timeline = Timeline.of(series, max(min(LONGEST_HISTORY, series.longest // 4), 1))
    columns = (*target, *given)
    found = {(index, 1) for index in range(len(columns))}
    with one_blas_thread():
        channels = [channel_of(column, timeline) for column in columns]
        for channel in filter(None, channels[: len(target)]):
            others = [each for each in channels if each and each is not channel]
            covariates = [Pool(others, range(1, timeline.margin + 1))] if others else []
            chosen: list[Lagged] = Selection(channel, covariates).run().chosen
            found |= {(channels.index(each.channel), each.lag) for each in chosen}
    return [(columns[index], lag) for index, lag in sorted(found)]
