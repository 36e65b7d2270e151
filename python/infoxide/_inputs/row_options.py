"""From `groups=`, `weights=`, `theiler=` and `ix.trials` to a `RowStructure`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column_types import typed_columns
from .columns import joint_codes, row_of_each_class
from .containers import MAX_ROWS, Labels, read
from .options import check_count
from .rows import INDEPENDENT, RowStructure

Lengths = tuple[int, ...] | None


def read_structure(
    rows: int,
    lengths: Lengths = None,
    groups: Any = None,
    weights: Any = None,
    theiler: Any = None,
    *,
    weights_name: str = "weights",
) -> RowStructure:
    """What the caller has said about the rows. `lengths` are those of the trials, if any."""
    if lengths is None and groups is None and weights is None and theiler is None:
        return INDEPENDENT
    window = 0 if theiler is None else check_count("theiler", theiler, minimum=0, maximum=MAX_ROWS)
    weights = None if weights is None else read_weights(weights, weights_name, rows, lengths)
    if groups is not None:
        codes = group_codes(_for_each_row(read_groups(groups, "groups"), "groups", rows, lengths))
        if window and np.count_nonzero(np.diff(codes)) > codes.max():
            raise ValueError(
                "theiler= cannot be combined with groups whose rows are interleaved; leave it "
                "out, since all the rows of a group already count as dependent"
            )
        return RowStructure(codes, weights=weights, knows_memory=True)
    if lengths is not None and len(lengths) > 1:
        return RowStructure(*trial_times(lengths), window, weights, theiler is not None)
    if 2 * window + 1 >= rows > 1 and window:
        raise ValueError(
            f"theiler={window} leaves some of the {rows:,} rows with no independent row; it must "
            f"be under {rows // 2:,}"
        )
    times = np.arange(rows) if window else None
    return RowStructure(None, times, window, weights, theiler is not None)


def trial_times(lengths: Any) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each row's trial, and its steps since the start of that trial."""
    trial = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    return trial, np.arange(len(trial)) - (np.cumsum(lengths) - lengths)[trial]


def read_groups(groups: Any, name: str, shared: dict[Any, int] | None = None) -> NDArray[Any]:
    """A number for each row's id. Arguments whose ids are to be compared take one `shared` dict."""
    columns = typed_columns(read(Labels(groups), name, coded=shared is None))
    for column in columns:
        if column.missing is not None:
            raise ValueError(
                f"{column.name} is missing at row {column.missing.argmax()}; give every row a "
                "group, or drop such rows"
            )
    joint = joint_codes(columns)
    if shared is None:
        return joint.codes
    rows = row_of_each_class(joint)
    ids = zip(*(column.values[rows].tolist() for column in columns), strict=True)
    return np.array([shared.setdefault(each, len(shared)) for each in ids])[joint.codes]


def group_codes(ids: NDArray[Any]) -> NDArray[np.uint32]:
    """The groups, numbered by first appearance."""
    [column] = typed_columns(read(Labels(ids), "groups"))
    if column.classes < 2:
        raise ValueError(
            "groups has only one id, so no two rows are independent; leave it out, or pass finer "
            "groups"
        )
    return column.codes


def read_weights(
    weights: Any, name: str, rows: int, lengths: Lengths = None
) -> NDArray[np.float64] | None:
    """Weights of mean 1, some of which may be 0. None if they are all equal."""
    column, *others = typed_columns(read(weights, name))
    if others or column.values.dtype.kind not in "biuf" or column.time_unit is not None:
        found = f"{1 + len(others)} columns" if others else "values that are not numbers"
        error = ValueError if others else TypeError
        raise error(f"{name} must hold one number for each row; got {found}")
    if column.missing is not None:
        raise ValueError(
            f"{name} is missing or NaN at row {column.missing.argmax()}; use 0 to leave a row out"
        )
    values = _for_each_row(column.values, name, rows, lengths).astype(np.float64)
    if values.min() < 0:
        raise ValueError(f"{name} must not be negative; row {values.argmin()} is {values.min():g}")
    if values.max() == 0:
        raise ValueError(f"{name} is zero throughout; at least some rows must have weight")
    if values.min() == values.max():
        return None
    values /= values.max()  # so that their sum cannot overflow
    return values / values.mean()


def _for_each_row(values: NDArray[Any], name: str, rows: int, lengths: Lengths) -> NDArray[Any]:
    if len(values) == rows:
        return values
    if lengths is not None and len(values) == len(lengths):
        return np.repeat(values, lengths)
    each_trial = "" if lengths is None else f", or for each of the {len(lengths):,} trials"
    raise ValueError(
        f"{name} has {len(values):,} values; it needs one for each of the {rows:,} rows{each_trial}"
    )


def read_pooled_structure(
    rows: tuple[int, int], lengths: tuple[Lengths, Lengths], groups: Any, weights: Any, theiler: Any
) -> RowStructure:
    """The structure of x's rows above y's. Each sample's weights have mean 1.

    An id that both samples have is one group. Their series and trials are separate.
    """
    if lengths == (None, None) and groups is None and weights is None and theiler is None:
        return INDEPENDENT
    scaled = [
        None if each is None else read_weights(each, name, count, sizes)
        for (name, each), count, sizes in zip(
            _pair(weights, "weights", rows), rows, lengths, strict=True
        )
    ]
    if any(each is not None for each in scaled):
        weights = np.hstack(
            [np.ones(n) if w is None else w for w, n in zip(scaled, rows, strict=True)]
        )
    else:
        weights = None
    if groups is not None:
        shared: dict[Any, int] = {}
        alone = np.split(-1 - np.arange(sum(rows)), rows[:1])  # each row on its own
        ids = [
            own
            if each is None
            else _for_each_row(read_groups(each, name, shared), name, len(own), trials)
            for (name, each), own, trials in zip(
                _pair(groups, "groups", rows), alone, lengths, strict=True
            )
        ]
        return read_structure(sum(rows), None, np.concatenate(ids), weights, theiler)
    if lengths == (None, None) and not np.any(theiler):
        return read_structure(sum(rows), None, None, weights, theiler)
    runs = (*(lengths[0] or rows[:1]), *(lengths[1] or rows[1:]))
    return read_structure(sum(rows), runs, None, weights, theiler)


def is_pair(value: Any) -> bool:
    """Whether an option has a value for each of two samples."""
    return isinstance(value, tuple | list) and len(value) == 2 and not any(map(np.isscalar, value))


def _pair(value: Any, name: str, rows: tuple[int, int]) -> list[tuple[str, Any]]:
    """An option's value for x and for y, each with its name in messages."""
    if is_pair(value):
        return [(f"{name}[0]", value[0]), (f"{name}[1]", value[1])]
    if value is None or rows[0] == rows[1]:
        return [(name, value)] * 2
    raise ValueError(
        f"x has {rows[0]:,} rows and y has {rows[1]:,}, so {name} must be a pair: "
        f"({name} of x, {name} of y)"
    )
