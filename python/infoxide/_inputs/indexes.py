"""pandas indexes: whether those of several arguments agree, and the times that they hold."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .containers import Marked, is_tensor, read
from .plain_frames import is_polars

_ISO_DATE = re.compile(r"\d{4}-\d\d")


def indexes(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each pandas index among the arguments, with the name of its owner."""
    for name, data in arguments.items():
        if data is None or type(data) is np.ndarray or is_polars(data) or is_tensor(data):
            continue
        if isinstance(data, Marked):
            yield from indexes({name: data.values})
        elif isinstance(data, Mapping):
            yield from indexes({f"{name}[{key!r}]": part for key, part in data.items()})
        elif hasattr(getattr(data, "index", None), "equals"):
            yield name, data.index


def check_aligned(arguments: Mapping[str, Any]) -> None:
    """Rows are paired by position, which pandas users expect only where the indexes agree."""
    found = list(indexes(arguments))
    for name, index in found[1:]:
        if not _same_values(index, found[0][1]):
            raise ValueError(
                f"{found[0][0]} and {name} have different indexes; align them first, "
                "or pass .to_numpy() to pair the rows by position"
            )


def _same_values(first: Any, second: Any) -> bool:
    """pandas' own comparison also asks for one dtype and one time zone."""
    if first is second or (first.dtype == second.dtype and first.equals(second)):
        return True
    if (len(first), first.nlevels) != (len(second), second.nlevels):
        return False
    return all(map(_same_level, _levels(first), _levels(second)))


def _same_level(first: Any, second: Any) -> bool:
    times = _as_times(first), _as_times(second)
    if times[0] is not None and times[1] is not None:
        return bool(np.array_equal(*times, equal_nan=True))
    gaps = first.isna()
    return np.array_equal(gaps, second.isna()) and first[~gaps].tolist() == second[~gaps].tolist()


def _levels(index: Any) -> Iterator[Any]:
    return map(index.get_level_values, range(index.nlevels))


def times_of(index: Any) -> Any:
    """The first level that holds times, as a DatetimeIndex in UTC or a TimedeltaIndex, or None."""
    return next((times for times in map(_as_times, _levels(index)) if times is not None), None)


def _as_times(level: Any) -> Any:
    import pandas as pd

    if isinstance(level, pd.CategoricalIndex):
        level = pd.Index(np.asarray(level))
    if isinstance(level, pd.IntervalIndex):
        level = level.left
    first = next(iter(level.dropna()[:1]), None)
    with suppress(TypeError, ValueError):  # an index may hold anything
        if isinstance(first, str):  # as a CSV file gives its dates
            if not _ISO_DATE.match(first):
                return None
            level = pd.to_datetime(level, format="ISO8601", utc=True)
        if isinstance(level, pd.PeriodIndex):
            level = level.to_timestamp()
        block = read(level, "index")[0]
        if block.time_unit is not None:
            times = pd.Index(block.values[:, 0].view(block.time_unit))
            return times if block.missing is None else times.where(~block.missing[:, 0])
    return None
