"""A column of samples, with the forms of it that estimators share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .containers import Kind

_LONG, _GLIMPSE = 2**22, 2**20
_FEW_STRINGS = 1000
_BATCH = 128
_FLOAT, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)
_CATEGORICAL, _INTEGER = Kind.CATEGORICAL, Kind.INTEGER
#: Serial correlation is sought in so many stretches of so many rows.
_STRETCHES, _STRETCH, _RANKED_ANYWAY = 8, 1024, 2**17
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60}
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9, "ps": 1e12, "fs": 1e15, "as": 1e18}

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """Python 3.11's own holds one lock for all columns, which stalls threads and forks."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, column: Any, owner: type | None = None) -> Any:
            if column is None:
                return self
            return column.__dict__.setdefault(self._name, self._compute(column))


@dataclass(eq=False, init=False)
class Column:
    """A view of one column. Each derived form is made on first use, and kept."""

    name: str  # as the caller would write it, for messages
    values: NDArray[Any]
    kind: Kind
    missing: NDArray[np.bool_] | None = None
    time_unit: np.dtype[Any] | None = None
    #: For a lag of a series that leaves out few of its rows: that series, whose memory it has.
    unlagged: "Column | None" = field(default=None, init=False, repr=False)

    def __init__(
        self, name: str, values: Any, kind: Kind, missing: Any = None, time_unit: Any = None
    ) -> None:
        self.name, self.values, self.kind = name, values, kind
        self.missing, self.time_unit, self.is_categorical = missing, time_unit, kind is _CATEGORICAL

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        values = np.ascontiguousarray(self.values)  # which pickles with no further copy
        return Column, (self.name, values, self.kind, self.missing, self.time_unit)

    @cached_property
    def _encodings(self) -> dict[Kind, "Column"]:
        return {}

    def read_as(self, kind: Kind) -> "Column":
        """The same values as another kind. Each call gives the same object."""
        if kind is self.kind:
            return self
        if kind not in self._encodings:
            self._encodings[kind] = Column(
                self.name, self.values, kind, self.missing, self.time_unit
            )
        return self._encodings[kind]

    def take(self, rows: NDArray[Any] | slice, name: str = "") -> "Column":
        missing = None if self.missing is None else self.missing[rows]
        kept = missing if missing is not None and missing.any() else None
        return Column(name or self.name, self.values[rows], self.kind, kept, self.time_unit)

    @property
    def present(self) -> "Column":
        """The column without its gaps."""
        return self if self.missing is None else self._present

    @cached_property
    def _present(self) -> "Column":
        return self.take(~np.asarray(self.missing))

    @property
    def glimpse(self) -> "Column":
        """The column, or if it is very long, scattered rows that depend only on its length."""
        return self if len(self.values) <= _LONG else self._scattered

    @cached_property
    def _scattered(self) -> "Column":
        # Jittered, since a plain stride would see one value of a periodic column.
        step = len(self) // _GLIMPSE
        jitter = np.random.default_rng(0).integers(step, size=_GLIMPSE)
        return self.take(np.arange(_GLIMPSE) * len(self) // _GLIMPSE + jitter)

    @cached_property
    def is_constant(self) -> bool:
        values = self.values
        if values[0] != values[-1]:
            return False
        return bool((values[:64] == values[:1]).all() and (values == values[:1]).all())

    @cached_property
    def _encoded(self) -> tuple[NDArray[np.uint32], int]:
        if self.values.dtype.kind == "f":
            return _tie_round_off(self.values, *_native.encode(_sortable(self.values)))
        if self.values.dtype.kind in "biu":
            return _native.encode(_sortable(self.values))
        if self.values.dtype.kind in "US" and len(self) > _FEW_STRINGS:
            return _native.encode(_hashed(self.values))
        return _encode_objects(self.values)

    @property
    def codes(self) -> NDArray[np.uint32]:
        """Each row's class, numbered by first appearance, so that spelling does not matter."""
        return self._encoded[0]

    @property
    def classes(self) -> int:
        return self._encoded[1]

    @cached_property
    def ranks(self) -> "_native.Ranks":
        """The order and ties of the values. Categories get an arbitrary order."""
        return _native.rank([self._keys()])[0]

    def _keys(self) -> NDArray[Any]:
        if not self.is_categorical:
            return _sortable(self.values)
        # Scrambled, since the order of first appearance follows whatever the rows are sorted by.
        return _native.scramble(self.codes)

    @cached_property
    def serial_score(self) -> float:
        """The strongest short-range autocorrelation, as a z-score. See `memory.has_order`."""
        rows, categorical = len(self.values), self.is_categorical
        if rows <= _STRETCHES * _STRETCH:
            levels = self.codes if categorical else self.ranks.level_of_rows()
            return _native.serial_score(levels, categorical)
        starts = np.arange(_STRETCHES) * (rows - _STRETCH) // (_STRETCHES - 1)
        stretches = (starts[:, None] + np.arange(_STRETCH)).ravel()
        if categorical:
            return _native.serial_score(self.codes[stretches], True)
        if rows <= _RANKED_ANYWAY:
            return _native.serial_score(self.ranks.level_of_rows()[stretches], False)
        return self.take(stretches).serial_score

    @cached_property
    def memories(self) -> dict[Any, Any]:
        """What `memory.memory_of` has found, so that a batch call judges each column once."""
        return {}

    def floats(self) -> NDArray[np.float64]:
        return exact_floats(self.values, self.time_unit)


Variable = tuple[Column, ...]


def _sortable(values: NDArray[Any]) -> NDArray[Any]:
    """float64, float32 or int64 values with the same order and ties."""
    if values.dtype is _FLOAT or values.dtype is _SINGLE:
        return values
    if values.dtype == np.uint64:
        return (values ^ np.uint64(2**63)).view(np.int64)
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)


def _hashed(strings: NDArray[Any]) -> NDArray[np.int64]:
    """64-bit keys for fixed-width strings: the sum of their characters, with random weights."""
    character = np.uint32 if strings.dtype.kind == "U" else np.uint8
    units: NDArray[Any] = np.ascontiguousarray(strings).view(character).reshape(len(strings), -1)
    weights = np.random.default_rng(0).integers(2**63, size=units.shape[1]) * 2 + 1
    return np.einsum("ij,j->i", units, weights)


def _encode_objects(values: NDArray[Any]) -> tuple[NDArray[np.uint32], int]:
    identities = None
    is_long = values.dtype == object and len(values) > _FEW_STRINGS
    if is_long and 2 * len(set(map(id, values[:_FEW_STRINGS]))) < _FEW_STRINGS:
        # Rows share a few objects, so only those need hashing. The array's bytes are addresses.
        identities, objects = _native.encode(_sortable(np.frombuffer(values.tobytes(), np.intp)))
        rows = np.empty(objects, np.intp)
        rows[identities] = np.arange(len(values))
        values = values[rows]
    items = values.tolist()
    code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(code_of.__getitem__, items), np.uint32, len(items))
    return codes if identities is None else codes[identities], len(code_of)


def _tie_round_off(
    values: NDArray[Any], codes: NDArray[np.uint32], classes: int
) -> tuple[NDArray[np.uint32], int]:
    """Floats that ranks would tie, as differing only by round-off, are one class."""
    if not 2 < classes < len(values):
        return codes, classes
    levels = np.full(
        classes + 1, float(values[0])
    )  # with one exact tie, without which no round-off is merged
    levels[codes] = values
    [ranks] = _native.rank([levels])
    if ranks.levels == classes:
        return codes, classes
    merged, classes = _native.encode(ranks.level_of_rows().astype(np.int64))
    return merged[codes], classes


def exact_floats(values: NDArray[Any], time_unit: np.dtype[Any] | None) -> NDArray[np.float64]:
    """As float64, with times in seconds. Dates and huge integers are taken from their minimum."""
    if values.dtype is _FLOAT:
        return values
    if time_unit is not None:
        unit, count = np.datetime_data(time_unit)
        if time_unit.kind == "M":
            values = (values - values.min(axis=0)).view(np.uint64)
        return values * float(count * _SECONDS.get(unit, 1)) / _PER_SECOND.get(unit, 1.0)
    if values.dtype.kind in "iu" and max(-int(values.min()), int(values.max())) > 2**53:
        values = (values - values.min(axis=0)).view(np.uint64)
    return values.astype(np.float64, copy=False)


def categorical_of(columns: Iterable[Column]) -> Variable:
    return tuple([column for column in columns if column.is_categorical])


def numeric_of(columns: Iterable[Column]) -> Variable:
    return tuple([column for column in columns if not column.is_categorical])


def integers_of(columns: Iterable[Column]) -> Variable:
    return tuple([column for column in columns if column.kind is _INTEGER])


def take(columns: Iterable[Column], rows: NDArray[Any] | slice) -> Variable:
    return tuple([column.take(rows) for column in columns])


def take_each(variables: Sequence[Variable], rows: NDArray[Any] | slice) -> list[Variable]:
    """A column that stands in several variables, as on a matrix's diagonal, remains one object."""
    taken = {column: column.take(rows) for variable in variables for column in variable}
    return [tuple([taken[column] for column in variable]) for variable in variables]


def varying(columns: Iterable[Column]) -> Variable:
    return tuple([column for column in columns if not column.is_constant])


def by_length(columns: Iterable[Column]) -> list[list[Column]]:
    """The distinct columns, in sets of one length. Omitted rows differ from pair to pair."""
    found: dict[int, list[Column]] = {}
    for column in dict.fromkeys(columns):
        found.setdefault(len(column.values), []).append(column)
    return list(found.values())


def in_batches(native: Callable[..., list[Any]], views: Sequence[Any], *options: Any) -> list[Any]:
    """`native(views, *options)`, in parts. Rust checks each view of an array against all others."""
    if len(views) <= _BATCH:
        return native(views, *options)
    starts = range(0, len(views), _BATCH)
    return [each for start in starts for each in native(views[start : start + _BATCH], *options)]


def rank_together(columns: Iterable[Column]) -> None:
    """Fill in `Column.ranks` for many columns at once, across the cores."""
    pending = [column for column in dict.fromkeys(columns) if "ranks" not in column.__dict__]
    if pending:
        ranked = in_batches(_native.rank, [column._keys() for column in pending])
        for column, ranks in zip(pending, ranked, strict=True):
            column.ranks = ranks


def encode_together(columns: Iterable[Column]) -> None:
    """Fill in `Column.codes` for many columns of numbers at once, across the cores."""
    numbers = [c for c in columns if c.values.dtype.kind in "biuf" and "_encoded" not in vars(c)]
    found = in_batches(_native.encode_each, [_sortable(c.values) for c in numbers])
    for column, encoded in zip(numbers, found, strict=True):
        is_float = column.values.dtype.kind == "f"
        column._encoded = _tie_round_off(column.values, *encoded) if is_float else encoded


def normal_scores(columns: Sequence[Column]) -> NDArray[np.float64]:
    """The (n, d) matrix of `ndtri((midrank - 1/2) / n)`, in Fortran order. Ties stay tied."""
    rank_together(columns)
    return _native.normal_scores([column.ranks for column in columns]).T


def evenness(column: Column) -> float:
    """The share of the gaps between a column's distinct values that equal the next gap."""
    gaps = np.diff(np.unique(column.floats()))
    return float(np.mean(abs(gaps[1:] - gaps[:-1]) < 0.05 * gaps[1:]))


def quantiles(column: Column) -> NDArray[np.float64]:
    """Each row's mid-rank, as a share between 0 and 1."""
    order, n = column.ranks.order(), len(column)
    ordered = column.values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shares = np.empty(n)
    shares[order] = np.repeat((edges[1:] + edges[:-1]) / (2 * n), np.diff(edges))
    return shares


def joint_codes(columns: Sequence[Column]) -> Column:
    """One categorical column whose classes are the distinct rows of `columns`."""
    joint = columns[0].read_as(Kind.CATEGORICAL)
    for column in columns[1:]:
        pairs = joint.codes * np.int64(column.classes) + column.codes
        joint = Column(f"{joint.name}, {column.name}", pairs, Kind.CATEGORICAL)
    return joint


def row_of_each_class(column: Column) -> NDArray[np.intp]:
    """For each class, its last row."""
    rows = np.empty(column.classes, np.intp)
    rows[column.codes] = np.arange(len(column))
    return rows


def singleton_share(columns: Sequence[Column]) -> float:
    """The share of rows that match no other row."""
    joint = joint_codes(columns)
    if joint.classes * 100 <= len(joint):
        return 0.0
    return np.count_nonzero(np.bincount(joint.codes) == 1) / len(joint)


def class_codes(columns: Iterable[Column]) -> NDArray[np.uint32] | None:
    """Each row's joint class in the categorical `columns`, if there are any."""
    marked = categorical_of(columns)
    return joint_codes(marked).codes if marked else None
