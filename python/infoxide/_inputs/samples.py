"""Several arguments read together: their lengths and missing values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .column_types import block_columns, typed_columns
from .columns import Column, Variable, exact_floats, joint_codes, take, take_each
from .containers import Kind, Marked, as_frame, has_no_columns, read
from .indexes import check_aligned
from .plain_frames import plain_names
from .row_options import read_pooled_structure, read_structure
from .rows import INDEPENDENT, RowStructure
from .trials import trial_lengths

#: So few integer columns in one conditioning array are not pixels, and may hold ids.
_FEW_COLUMNS = 8
#: A column of two samples takes the first of these kinds that it has in either.
_PRECEDENCE = (Kind.CATEGORICAL, Kind.CONTINUOUS, Kind.ORDINAL, Kind.INTEGER)


class EstimationError(ValueError):
    """These columns cannot support an estimate. A batch call reports NaN, and goes on."""


class Sample(NamedTuple):
    """Variables whose rows belong together, and how those rows depend on each other."""

    variables: Sequence[Variable]
    structure: RowStructure = INDEPENDENT

    def usable_rows(self, omit: bool) -> NDArray[np.bool_] | None:
        """Those with weight and no missing value, or None for all. Only `omit` allows gaps."""
        weights = self.structure.weights
        usable = None if weights is None or weights.all() else weights > 0
        for column in chain(*self.variables):
            if column.missing is None:
                continue
            if not omit:
                raise ValueError(
                    f"{_describe_gaps(column.name, column.missing)}; pass "
                    'nan_policy="omit" to skip such rows'
                )
            usable = ~column.missing if usable is None else usable & ~column.missing
        return usable

    def take(self, rows: NDArray[Any] | slice) -> "Sample":
        return Sample(take_each(self.variables, rows), self.structure.take(rows))

    def complete(self, omit: bool) -> "Sample":
        """The sample on its `usable_rows`."""
        usable = self.usable_rows(omit)
        return self if usable is None else self.take(usable)


def read_sample(
    arguments: Mapping[str, Any],
    groups: Any = None,
    weights: Any = None,
    theiler: Any = None,
    *,
    apart: str | Iterable[str] = (),
) -> Sample:
    """`read_paired`, with the structure that the keywords and any `ix.trials` describe."""
    lengths = trial_lengths(arguments)
    variables = read_paired(arguments, apart=apart)
    structure = read_structure(len(variables[0][0]), lengths, groups, weights, theiler)
    if lengths is None and (groups is not None or weights is not None):
        check_aligned({**arguments, "groups": groups, "weights": weights})
    return Sample(variables, structure)


def read_paired(
    arguments: Mapping[str, Any], *, apart: str | Iterable[str] = (), coded: bool = True
) -> list[Variable]:
    """The columns of arguments whose rows belong together. Only `given` may have none.

    Each column of the arguments named `apart` is a variable of its own, so integers there may be
    class codes. Missing values remain: see `complete_rows`.
    """
    names = [apart] if isinstance(apart, str) else apart
    most_apart = {"given": _FEW_COLUMNS, **dict.fromkeys(names, math.inf)}
    variables = [
        ()
        if name == "given" and has_no_columns(data)
        else typed_columns(read(data, name, coded=coded), most_apart=most_apart.get(name, 1))
        for name, data in arguments.items()
    ]
    first = variables[0][0]
    for column in chain(*variables):
        if len(column.values) != len(first.values):
            raise ValueError(
                f"{first.name} has {len(first):,} rows but {column.name} has {len(column):,}; "
                "the first axis must list the same samples"
                + (", so wrap every argument in ix.trials" if trial_lengths(arguments) else "")
            )
    check_aligned(
        {name: arguments[name] for name, v in zip(arguments, variables, strict=True) if v}
    )
    return variables


def complete_rows(variables: Sequence[Variable], omit: bool) -> Sequence[Variable]:
    """Drop the rows where any column is missing, or without `omit`, refuse them."""
    return Sample(variables).complete(omit).variables


def check_rows(variable: Variable) -> None:
    """No method can estimate anything from fewer than two rows."""
    if (rows := len(variable[0])) < 2:
        raise EstimationError(
            f"{variable[0].name} has {rows} complete row{'s' * (rows != 1)}, too few for an "
            "estimate; the first axis must list the samples"
        )


def refuse_ids(variable: Variable) -> None:
    for column in variable:
        if column.is_categorical and all(c.classes == len(c) > 1 for c in (column.glimpse, column)):
            raise EstimationError(
                f"every value of {column.name} is distinct, as in an id column, so it says nothing "
                "about other rows; drop it, or cast it to float if it is continuous"
            )


def _describe_gaps(name: str, missing: Any) -> str:
    return (
        f"{name} has {missing.sum():,} missing or NaN values, the first at row {missing.argmax()}"
    )


def read_two_samples(
    x: Any,
    y: Any,
    omit: bool | None,
    groups: Any = None,
    weights: Any = None,
    theiler: Any = None,
    names: tuple[str, str] = ("x", "y"),
) -> tuple[Variable, int, RowStructure]:
    """`read_unpaired`, with the structure of the pooled rows. Rows of weight 0 are dropped.

    With `omit=None`, missing values stay.
    """
    first, second = (
        read_paired({n: d}, coded=False)[0] for n, d in zip(names, (x, y), strict=True)
    )
    rows = len(first[0]), len(second[0])
    lengths = trial_lengths({"x": x}), trial_lengths({"y": y})
    structure = read_pooled_structure(rows, lengths, groups, weights, theiler)
    halves = (first, slice(rows[0])), (second, slice(rows[0], None))
    usable = [
        Sample([] if omit is None else [each], structure.take(part)).usable_rows(bool(omit))
        for each, part in halves
    ]
    if usable[0] is not None or usable[1] is not None:
        kept = [np.ones(n, bool) if u is None else u for u, n in zip(usable, rows, strict=True)]
        first, second = take(first, kept[0]), take(second, kept[1])
        structure = structure.take(np.concatenate(kept))
    return *_pooled(x, y, first, second, arguments=names), structure


def read_unpaired(x: Any, y: Any, omit: bool, *, any_rows: bool = False) -> tuple[Variable, int]:
    """Two samples of the same columns, as x's rows above y's, and the number of x's rows.

    Columns that have names on both sides are matched by them. A sample needs two rows, unless
    `any_rows` will do.
    """
    first, second = (
        complete_rows(read_paired({name: data}, coded=False), omit)[0]
        for name, data in (("x", x), ("y", y))
    )
    return _pooled(x, y, first, second, any_rows)


def _pooled(
    x: Any,
    y: Any,
    first: Variable,
    second: Variable,
    any_rows: bool = False,
    arguments: tuple[str, str] = ("x", "y"),
) -> tuple[Variable, int]:
    if not any_rows:
        check_rows(first)
        check_rows(second)
    one, other = arguments
    if len(first) != len(second):
        raise ValueError(
            f"{one} has {len(first)} columns but {other} has {len(second)}; they must match"
        )
    names, other_names = column_names(x), column_names(y)
    if names is not None and other_names is not None and names != other_names:
        by_name = {column.name.removeprefix(other): column for column in second}
        wanted = [column.name.removeprefix(one) for column in first]
        if set(wanted) != set(by_name):
            raise ValueError(
                f"{one} has the columns {names} but {other} has {other_names}; they must match"
            )
        second = tuple(by_name[name] for name in wanted)
    return tuple(map(_stack, first, second)), len(first[0])


def column_names(data: Any) -> list[Any] | None:
    if isinstance(data, Marked):
        return column_names(data.values)
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names)
    if (names := plain_names(data)) is not None:
        return names or None
    frame = as_frame(data)
    return None if frame is None or len(frame.shape) == 1 else list(frame.columns)


def _contents(column: Column) -> str | None:
    """What sort of values it holds, or None for objects of several sorts."""
    if column.time_unit is not None:
        return "dates" if column.time_unit.kind == "M" else "durations"
    if column.values.dtype.kind in "biuf":
        return "numbers"
    for sort, family in (("text", str), ("bytes", bytes)):
        if all(isinstance(value, family) for value in column.values[:100]):
            return sort
    return None


def _stack(x: Column, y: Column) -> Column:
    if x.missing is not None or y.missing is not None:
        return _stack_with_gaps(x, y)
    name = f"{x.name} and {y.name}"
    if x.kind is y.kind and x.values.dtype == y.values.dtype and x.values.dtype.kind == "f":
        return Column(name, np.concatenate((x.values, y.values)), x.kind)
    kind = min(x.kind, y.kind, key=_PRECEDENCE.index)
    if {x.kind, y.kind} == {Kind.CATEGORICAL, Kind.CONTINUOUS}:
        marked, other = (x, y) if x.is_categorical else (y, x)
        raise TypeError(
            f"{marked.name} is categorical but {other.name} continuous; they must match, so wrap "
            "both in ix.labels(...), or cast both to float"
        )
    held = _contents(x), _contents(y)
    if held[0] != held[1] and (None not in held or {"dates", "durations"} & {*held}):
        first, second = (each or "other objects" for each in held)
        raise TypeError(f"{x.name} holds {first} but {y.name} {second}; they must match")
    if x.time_unit is not None and y.time_unit is not None:
        times = _in_one_unit([x.values.view(x.time_unit), y.values.view(y.time_unit)], name)
        return Column(name, times.view(np.int64), kind, None, times.dtype)
    parts = _equally_precise([x.values, y.values])
    dtype: Any = None if held == ("numbers", "numbers") else object
    if dtype is None and {part.dtype.kind for part in parts} == {"i", "u"}:
        # uint64 and signed integers would meet as floats.
        dtype = np.int64 if max(part.max() for part in parts) < 2**63 else np.float64
    return Column(name, np.concatenate(parts, dtype=dtype, casting="unsafe"), kind)


def _equally_precise(parts: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Floats rounded to the narrower type, or float32's 0.1 would differ from float64's."""
    if parts[0].dtype == parts[1].dtype or any(part.dtype.kind != "f" for part in parts):
        return parts
    narrow, wide = sorted(parts, key=lambda part: part.itemsize)
    with np.errstate(over="ignore"):
        rounded = wide.astype(narrow.dtype)
    # Only values that the narrow sample holds are rounded, so the rest keep their digits.
    matched = np.where(np.isin(rounded, narrow), rounded, wide)
    return [matched if part is wide else part for part in parts]


def _stack_with_gaps(x: Column, y: Column) -> Column:
    """A column that has no value in one sample takes its type from the other."""
    gaps = [np.zeros(len(c), bool) if c.missing is None else c.missing for c in (x, y)]
    present = [c.take(~gap) for c, gap in zip((x, y), gaps, strict=True) if not gap.all()]
    missing = np.concatenate(gaps)
    if not present:
        return Column(x.name, missing, Kind.CATEGORICAL)
    stacked = _stack(*present) if len(present) == 2 else present[0]
    return replace(stacked, values=stacked.values[np.cumsum(~missing) - 1], missing=missing)


def refuse_text(*arguments: Any) -> None:
    if any(isinstance(each, str | bytes) for each in arguments):
        raise TypeError(
            "a string is one value, not a sample; pass list(text) for its characters, or "
            "text.split() for its words"
        )


def refuse_probabilities(data: Any, columns: Variable, cuts: list[int], call: str) -> None:
    """Refuse one column whose samples, which `cuts` divide, each add up to 1."""
    values = columns[0].values
    if len(columns) > 1 or values.dtype.kind != "f" or isinstance(data, Marked):
        return
    if 0 <= values[0] < 1 and 0 <= values.min() <= values.max() < 1:
        sums = np.add.reduceat(values, [0, *cuts], dtype=float)
        if abs(sums - 1).max() < 1e-6:
            raise ValueError(
                f"the values of {columns[0].name} add up to 1, like probabilities, but a sample is "
                f"needed; use {call}, or if they are a sample, wrap them in ix.continuous(...)"
            )


def _in_one_unit(parts: list[NDArray[Any]], name: str) -> NDArray[Any]:
    """Times end to end, in the finer of their units. NumPy would let them overflow silently."""
    with suppress(OverflowError):
        times = np.concatenate(parts)
        halves = zip(np.split(times, [len(parts[0])]), parts, strict=True)
        if all(np.array_equal(half.astype(part.dtype), part) for half, part in halves):
            return times
    raise ValueError(
        f"{name} have the dtypes {parts[0].dtype} and {parts[1].dtype}, and the finer cannot hold "
        "all their values; cast both to the coarser"
    )


def read_points(data: Any, name: str) -> tuple[NDArray[np.float64], NDArray[np.uint32] | None]:
    """An argument's (n, d) continuous columns, and the joint class of any categorical ones.

    For the measures that use the geometry as given, and so cannot try both encodings of an integer.
    """
    blocks = read(data, name)
    for block in blocks:
        if block.kind is Kind.INTEGER and block.values.shape[1] == 1:
            raise TypeError(
                f"{block.name} holds integers, which may be class codes or amounts; "
                "wrap it in ix.labels(...), or cast it to float"
            )
        if block.missing is not None:
            raise ValueError(
                f"{_describe_gaps(block.name, block.missing.any(axis=1))}; drop or fill those rows"
            )
    measured = [
        exact_floats(b.values, b.time_unit) for b in blocks if b.kind is not Kind.CATEGORICAL
    ]
    marked = [c for b in blocks if b.kind is Kind.CATEGORICAL for c in block_columns(b, b.kind)]
    if len(measured) != 1:
        measured = [np.hstack([np.empty((len(blocks[0].values), 0)), *measured])]
    return measured[0], joint_codes(marked).codes if marked else None
