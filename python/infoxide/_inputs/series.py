"""Series and trials, and the lagged rows that are cut from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.warnings import warn
from .column_types import with_flags
from .columns import Column, Variable
from .containers import is_tensor
from .indexes import indexes, times_of
from .row_options import trial_times
from .rows import RowStructure
from .samples import Sample, read_sample
from .trials import trial_lengths


@dataclass(frozen=True, eq=False)
class Series:
    """Variables whose rows are equal steps in time. Gaps are rows with missing values."""

    variables: Sequence[Variable]
    structure: RowStructure
    #: The length of each trial or group, or of the one series.
    lengths: NDArray[np.int64]
    #: The rows, trial by trial. None if that is their order already.
    order: NDArray[np.intp] | None = None

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    def with_flags(self) -> "Series":
        """Types each column of two values once, so that its lags need no other encoding."""
        return replace(self, variables=[with_flags(variable) for variable in self.variables])

    def lagged(self, *terms: tuple[Variable, Iterable[int]]) -> Sample:
        """One variable for each term, which is some columns and the lags at which to read them.

        A variable lists all its columns at the first lag, then all at the second, and so on. There
        is a row for each time at which every lag, and lag 0, stays within the trial. The row has
        that time's group and weight. Missing values remain: see `Sample.complete`.
        """
        wanted = [(variable, list(lags)) for variable, lags in terms]
        every_lag = {0, *(lag for _, lags in wanted for lag in lags)}
        rows = self._rows_at(every_lag)
        variables = [
            tuple(_at_lag(column, rows[lag]) for lag in lags for column in variable)
            for variable, lags in wanted
        ]
        return Sample(variables, self.structure.take(rows[0]))

    def lagged_given(
        self, *terms: tuple[Variable, Iterable[int]], given: Iterable[tuple[Column, int]]
    ) -> Sample:
        """`lagged`, with a last variable whose columns each have a lag of their own."""
        variables, structure = self.lagged(*terms, *(((column,), [lag]) for column, lag in given))
        known = tuple(column for variable in variables[len(terms) :] for column in variable)
        return Sample([*variables[: len(terms)], known], structure)

    def placed(self, longest_lag: int, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The lagged rows' values on the original rows. The first of each trial get NaN."""
        placed = np.full(int(self.lengths.sum()), np.nan)
        placed[self._rows_at({0, longest_lag})[0]] = values
        return placed

    def _rows_at(self, lags: set[int]) -> Mapping[int, NDArray[np.intp] | slice]:
        first, last = max(lags), min(lags)
        if len(self.lengths) == 1:  # slices give views
            count = max(self.longest - first + last, 0)
            return {lag: slice(first - lag, first - lag + count) for lag in lags}
        trial, times = trial_times(self.lengths)
        now = np.flatnonzero((times >= first) & (times < self.lengths[trial] + last))
        return {lag: now - lag if self.order is None else self.order[now - lag] for lag in lags}


def _at_lag(column: Column, rows: NDArray[np.intp] | slice) -> Column:
    lagged = column.take(rows)
    if isinstance(rows, slice) and column.missing is None and len(lagged) > 0.9 * len(column):
        lagged.unlagged = column
    return lagged


def read_series(
    arguments: Mapping[str, Any],
    groups: Any = None,
    weights: Any = None,
    theiler: Any = None,
    *,
    apart: str | tuple[str, ...] = (),
) -> Series:
    """As `read_sample`, for calls that take lags. Each trial, or else each group, is a series."""
    for name, data in arguments.items():
        _refuse_bare_trials(name, data, name == apart)
    variables, structure = read_sample(arguments, groups, weights, theiler, apart=apart)
    rows, order = len(variables[0][0]), None
    lengths = np.array(trial_lengths(arguments) or [rows])
    if structure.groups is None:
        structure = replace(structure, times=np.arange(rows))
    elif len(lengths) == 1:
        lengths, order = np.bincount(structure.groups), np.argsort(structure.groups, kind="stable")
    # A lag counts rows, so an index of times must agree with their order and spacing.
    for name, index in islice(indexes(arguments), 1):  # they are all equal
        index = index if order is None else index[order]
        if (times := times_of(index)) is not None:
            _check_times(name, index, times, lengths)
    return Series(variables, structure, lengths, order)


def _refuse_bare_trials(name: str, data: Any, is_network: bool) -> None:
    shape: Any
    if isinstance(data, list | tuple) and data and hasattr(data[0], "__len__"):
        shape = (len(data), 0 if isinstance(data[0], str | bytes) else len(data[0]))
    else:
        shape = data.shape if isinstance(data, np.ndarray) or is_tensor(data) else ()
    if is_network and len(shape) > 2 and shape[2] > 1:
        raise ValueError(
            f"{name} has the shape {tuple(shape)}. If that is (trials, time, series), pass "
            f"ix.trials({name}); else reshape it to (time, series)"
        )
    # No history of so many channels can be estimated from so few steps. A network picks a few.
    if len(shape) > 1 and shape[1] >= max(shape[0] / (1 if is_network else 5), 10):
        raise ValueError(
            f"{name} would be {shape[0]:,} steps in time of {shape[1]:,} channels. If it is "
            f"{shape[0]:,} trials, pass ix.trials({name}); if time is its second axis, transpose "
            f"it; and if it is as it should be, pass ix.continuous({name}) or a frame"
        )


def _check_times(name: str, index: Any, times: Any, lengths: NDArray[np.int64]) -> None:
    known = ~times.isna()
    steps = np.diff(times.asi8[known])[np.diff(trial_times(lengths)[0][known]) == 0]
    # Trials that are joined end to end step back too, but seldom.
    if 3 * (steps < 0).sum() > (steps != 0).sum():
        raise ValueError(
            f"the index of {name} does not run forward in time, so a lag would point the "
            "wrong way; call .sort_index() first"
        )
    steps = steps[steps > 0]
    gaps = int((steps > 1.5 * np.median(steps)).sum()) if len(steps) > 1 else 0
    # A frequency, such as business days, vouches for the steps. Periods have one regardless.
    declared = index.inferred_type != "period" and getattr(index, "freq", None)
    if gaps and not declared:
        warn([
            f"the index of {name} skips times in {gaps:,} places, and a lag counts rows; mark "
            'the gaps with .resample() and pass nan_policy="omit", or pass .to_numpy()'
        ])  # fmt: skip
