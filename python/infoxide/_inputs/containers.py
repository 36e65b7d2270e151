"""From arrays, lists, frames and tensors to NumPy blocks that know what their values are."""

import enum
import math
import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .objects import is_missing, typed
from .plain_frames import SHORT, parts_of, plain_table

MAX_ROWS = 2**31 - 1  # the core numbers rows with 32 bits
_FLOATS = (np.float64, np.float32)


class Kind(enum.Enum):
    CONTINUOUS = enum.auto()
    CATEGORICAL = enum.auto()
    INTEGER = enum.auto()  # class codes or amounts: see `column_types`
    ORDINAL = enum.auto()  # amounts that can also be counted


@dataclass(frozen=True)
class Marked:
    """Values whose type or layout the caller has stated."""

    values: Any


class Labels(Marked):
    """Made by `labels`."""


class Continuous(Marked):
    """Made by `continuous`."""


@dataclass(frozen=True)
class Trials(Marked):
    """Made by `trials`. Its values are the trials, end to end."""

    lengths: tuple[int, ...] = ()


def labels(a: Any) -> Labels:
    """Mark numbers as categorical: class labels, which have no order or distance.

    Booleans, strings and categoricals need no mark. Any hashable objects may be marked.

    Parameters
    ----------
    a : array_like, Series, DataFrame or tensor
        One or several columns of labels.

    Examples
    --------
    >>> import infoxide as ix
    >>> round(ix.entropy(ix.labels([0.5, 7.0] * 500), base=2), 2)
    1.0
    """
    return Labels(a.values if isinstance(a, Labels | Continuous) else a)


def continuous(a: Any) -> Continuous:
    """Mark numbers as continuous, even if they are integers or take only a few values.

    Parameters
    ----------
    a : array_like, Series, DataFrame or tensor
        One or several columns of numbers.

    Examples
    --------
    Ten values that were rounded to tens stand for a uniform distribution of width 100.

    >>> import infoxide as ix
    >>> rounded = list(range(0, 100, 10)) * 500
    >>> round(ix.entropy(rounded), 1), round(ix.entropy(ix.continuous(rounded)), 1)
    (2.3, 4.6)
    """
    return Continuous(a.values if isinstance(a, Labels | Continuous) else a)


@dataclass(slots=True)
class Block:
    """Columns of one dtype, as an (n, d) view of the caller's data where possible.

    Numbers have a real dtype, and times are their int64 counts. Categories have any dtype.
    """

    name: str
    values: NDArray[Any]
    kind: Kind
    missing: NDArray[np.bool_] | None = None  # None where nothing is missing
    time_unit: np.dtype[Any] | None = None
    keys: Sequence[Any] = ()  # a frame's names for the columns
    declared: bool = False  # whether the caller stated the kind

    def column_names(self) -> list[str]:
        if self.keys:
            return [_part_name(self.name, key) for key in self.keys]
        count = self.values.shape[1]
        return [self.name] if count == 1 else [f"{self.name}[:, {i}]" for i in range(count)]


def is_tensor(data: Any) -> bool:
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def as_frame(data: Any) -> Any:
    """The narwhals DataFrame or Series around `data`, or None if it is neither."""
    if isinstance(data, Marked):
        return as_frame(data.values)
    if isinstance(data, np.ndarray | list | tuple | Mapping) or is_tensor(data):
        return None
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(data) and not data.columns.is_unique:
        twice = data.columns[data.columns.duplicated()][0]
        raise ValueError(f"several columns are named {twice!r}; give each its own name")
    frame = nw.from_native(_as_series_or_table(data), allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("found a lazy frame; call .collect() on it first")
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def _as_series_or_table(data: Any) -> Any:
    """Wraps the containers that narwhals does not know. NumPy would lose their types and gaps."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.MultiIndex):
            return data.to_frame(index=False, name=range(data.nlevels))
        if isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
            return pandas.Series(data, copy=False)
    if arrow := sys.modules.get("pyarrow"):
        if isinstance(data, arrow.RecordBatchReader):
            raise TypeError("found a stream of record batches; call .read_all() on it first")
        if isinstance(data, arrow.RecordBatch):
            return arrow.Table.from_batches([data])
        if isinstance(data, arrow.Array):
            return arrow.chunked_array([data])
    return data


def read(data: Any, name: str, *, coded: bool = False, marked: bool = False) -> list[Block]:
    """The blocks of the argument `name`. Missing values are marked; infinite ones are errors.

    With `coded`, a frame may give numbers of its own in place of its categories. Data that are
    `marked` as categorical may hold any hashable objects.
    """
    if type(data) is np.ndarray and data.dtype.kind == "f":
        return _read_array(data, name)
    if plain := plain_table(data):
        return _read_table(*plain, name, marked)
    if isinstance(data, Trials):
        return read(data.values, name, coded=coded, marked=marked)
    if isinstance(data, Labels):
        blocks = read(data.values, name, coded=coded, marked=True)
        return [replace(block, kind=Kind.CATEGORICAL) for block in blocks]
    if isinstance(data, Continuous):
        return [_as_continuous(block) for block in read(data.values, name)]
    if isinstance(data, Mapping):
        named = ((data[key], _part_name(name, key)) for key in data)
        blocks = [b for part in named for b in read(*part, coded=coded, marked=marked)]
    elif (frame := as_frame(data)) is None:
        blocks = _read_array(as_array(data, name, marked), name, marked)
    elif len(frame.shape) == 1:
        blocks = _read_series(frame, name, coded, marked)
    else:
        blocks = []
        for part in parts_of(frame):
            if isinstance(part, tuple):
                blocks += _read_table(part[0], part[1], name, marked)
            else:
                blocks += _read_series(part, _part_name(name, part.name), coded, marked)
    if not blocks:
        raise ValueError(f"{name} has no columns")
    return blocks


def _as_continuous(block: Block) -> Block:
    if block.values.dtype.kind not in "biuf":
        raise TypeError(f"{block.name} does not hold numbers; leave out ix.continuous(...)")
    values = block.values.view(np.uint8) if block.values.dtype == bool else block.values
    return replace(block, values=values, kind=Kind.CONTINUOUS, declared=True)


def _part_name(name: str, key: Any) -> str:
    return f"{name}[{key.item() if isinstance(key, np.generic) else key!r}]"


def read_numbers(data: Any, name: str) -> NDArray[np.float64]:
    """A copy, in its own shape, of a table that is no sample. Missing values become NaN."""
    if plain := plain_table(data):
        data = plain[1]
    frame = as_frame(data)
    array = as_array(data if frame is None else frame.to_numpy(), name)
    if array.dtype.kind in "biufO":
        with suppress(TypeError, ValueError):
            values = array.astype(np.float64)
            return values if type(values) is np.ndarray else np.ma.filled(values, np.nan)
    found = f"dtype {array.dtype}" if array.ndim else type(data).__name__
    raise TypeError(f"{name} must be an array, list, frame or tensor of real numbers; got {found}")


def has_no_columns(data: Any) -> bool:
    """Whether it is None, or an empty choice of columns: `[]`, `{}`, `X[:, []]`, `frame[[]]`."""
    if isinstance(data, Marked):
        return has_no_columns(data.values)
    if isinstance(data, list | tuple | Mapping):
        return not data
    return data is None or 0 in getattr(data, "shape", ())[1:]


def _read_table(keys: list[Any], values: NDArray[Any], name: str, marked: bool) -> list[Block]:
    if not keys:
        return _read_array(values, name, marked)
    if 0 < len(values) <= SHORT and is_clean(values):
        return [Block(name, values, Kind.CONTINUOUS, keys=keys)]
    named = zip(values.T, (_part_name(name, key) for key in keys), strict=True)
    return [block for column in named for block in _read_array(*column, marked)]


def as_array(data: Any, name: str, marked: bool = False) -> NDArray[Any]:
    if is_tensor(data):
        is_strided = data.layout is sys.modules["torch"].strided
        if data.is_meta or data.is_quantized or data.is_nested or not is_strided:
            raise TypeError(f"{name} is a sparse, quantized, nested or meta tensor; make it dense")
        narrow = data.is_floating_point() and data.element_size() < 4  # NumPy has no bfloat16
        return (data.float() if narrow else data).numpy(force=True)
    if hasattr(data, "toarray"):
        raise TypeError(
            f"{name} is a sparse matrix; pass {name}.toarray(), or use "
            "ix.mutual_info_scores or ix.mutual_info_matrix, which take sparse tables"
        )
    if isinstance(data, np.ndarray):
        return data if type(data) is np.ndarray or np.ma.isMaskedArray(data) else np.asarray(data)
    if isinstance(data, list | tuple) and data and is_tensor(data[0]):
        data = [as_array(row, name) if is_tensor(row) else row for row in data]
    try:
        array = np.asarray(data)
    except ValueError as error:
        hashable = marked and all(isinstance(row, Hashable) for row in data)
        if hashable or any(map(is_missing, data)):
            return np.fromiter(data, object)
        raise ValueError(
            f"{name} has rows of unequal length; pad or trim them, or if each is a series, pass "
            f"ix.trials({name})"
        ) from error
    # One string in a list would turn all its numbers into strings.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def _read_series(series: Any, name: str, coded: bool, marked: bool) -> list[Block]:
    import narwhals as nw

    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return _read_array(native.to_numpy(), name, marked)
    if plain := plain_table(native):
        return _read_array(plain[1], name, marked)
    series = _decoded(series)
    dtype = series.dtype
    if dtype == nw.Struct:
        fields = {field.name: series.struct.field(field.name).to_native() for field in dtype.fields}
        return read(fields, name, coded=coded, marked=marked)
    are_categorical = dtype in (nw.Categorical, nw.Enum, nw.String)
    gaps = series.is_null()  # Arrow's own count misses a null among a dictionary's values
    missing = gaps.to_numpy() if gaps.any() else None
    present = series if missing is None else series.filter(~gaps)
    if dtype == nw.Datetime and dtype.time_zone is not None:
        present = present.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    values = _codes(present) if coded and are_categorical else present.to_numpy()
    if missing is not None:
        # Converting the whole series would turn integers and booleans into floats or objects.
        whole = np.ma.masked_all((len(series), *values.shape[1:]), values.dtype)
        whole.data[missing] = np.zeros((), values.dtype)
        whole[~missing] = values
        values = whole
    return _read_array(values, name, marked, are_categorical=are_categorical)


def _decoded(series: Any) -> Any:
    """An Arrow column, in pandas or not, without the encodings that hide its values or its gaps."""
    native = series.to_native()
    kind = getattr(getattr(native, "dtype", None), "pyarrow_dtype", getattr(native, "type", None))
    arrow = sys.modules.get("pyarrow")
    if not (arrow and isinstance(kind, arrow.DataType)):
        return series
    column = native if isinstance(native, arrow.ChunkedArray) else arrow.array(native)
    if isinstance(kind, arrow.BaseExtensionType):  # such as a tensor in each row
        column = column.cast(kind.storage_type)
    elif arrow.types.is_run_end_encoded(kind):
        column = import_module("pyarrow.compute").run_end_decode(column)
    elif arrow.types.is_string_view(kind):
        column = column.cast(arrow.large_string())
    return as_frame(column)


def _codes(series: Any) -> NDArray[Any]:
    """A frame numbers its categories far faster than it turns them into Python objects."""
    import narwhals as nw

    if series.implementation.is_pandas_like():
        native = series.to_native()
        return np.asarray(native.cat.codes if hasattr(native, "cat") else native.factorize()[0])
    if series.implementation.is_polars():
        series = series.cast(nw.Categorical) if series.dtype == nw.String else series
        return series.to_native().to_physical().to_numpy()
    column = series.to_native().combine_chunks()  # which gives all chunks one dictionary
    return column.dictionary_encode().indices.to_numpy()


def _read_array(
    array: NDArray[Any], name: str, marked: bool = False, *, are_categorical: bool = False
) -> list[Block]:
    """Values that `are_categorical` are taken as they are, and have no gaps but those of a mask."""
    if array.ndim == 0:
        found = type(array.item()).__name__
        raise TypeError(f"{name} must be an array, list, frame or tensor of samples; got {found}")
    if array.dtype.names:
        return read({field: array[field] for field in array.dtype.names}, name, marked=marked)
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if len(array) > MAX_ROWS:
        raise ValueError(f"{name} has {len(array):,} rows; the limit is {MAX_ROWS:,}, so subsample")
    array = array.reshape(len(array), -1)
    missing = None
    if type(array) is not np.ndarray:
        array, missing = np.ma.getdata(array), np.ma.getmaskarray(array)
    elif is_clean(array):
        return [Block(name, array, Kind.CATEGORICAL if are_categorical else Kind.CONTINUOUS)]
    block = Block(name, array, Kind.CATEGORICAL, missing)
    if array.dtype.kind in "OT" and not are_categorical:
        named = enumerate(block.column_names())
        return [each for i, key in named for each in _read_objects(block, i, key, marked)]
    if not are_categorical:
        block = _read_by_dtype(block)
    return [block if block.missing is None or block.missing.any() else replace(block, missing=None)]


def _read_by_dtype(block: Block) -> Block:
    values, missing, kind = block.values, block.missing, Kind.CONTINUOUS
    if values.dtype.kind in "bUS":
        return block
    if values.dtype.kind not in "fiumM":
        raise TypeError(
            f"{block.name} has dtype {values.dtype}; pass real numbers or categories "
            "(for complex numbers, the real and imaginary parts as two columns)"
        )
    if not (values.dtype.isnative and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="))
    absent = time_unit = None
    if values.dtype.kind in "mM":
        if np.datetime_data(values.dtype)[0] in ("Y", "M"):  # which have no fixed length
            values = values.astype(f"{values.dtype.kind}8[s]")
        absent, time_unit, values = np.isnat(values), values.dtype, values.view(np.int64)
    elif values.dtype.kind in "iu":
        kind = Kind.INTEGER
    elif not _all_finite(values):
        absent = np.isnan(values)
        infinite = ~absent & ~(np.abs(values) <= np.finfo(np.float64).max)
        if missing is not None:
            infinite &= ~missing
        if infinite.any():
            row, index = np.argwhere(infinite)[0]
            name = block.column_names()[index]
            raise ValueError(f"{name} is infinite at row {row}; clip it, or drop such rows")
    if absent is not None:
        missing = absent if missing is None else missing | absent
    return Block(block.name, values, kind, missing, time_unit)


def is_clean(values: NDArray[Any]) -> bool:
    """Whether they are finite floats that the core can take as they stand."""
    return values.dtype in _FLOATS and values.flags.aligned and _all_finite(values)


def _all_finite(values: NDArray[Any]) -> bool:
    if values.size <= SHORT and values.itemsize <= 8:
        return np.count_nonzero(np.isfinite(values)) == values.size
    # NumPy is slow over short strided rows. The extremes need no temporary array.
    narrow = values.ndim == 2 and values.shape[1] < 8 and not values.flags.forc
    parts = values.T if narrow else [values]
    return all(math.isfinite(part.min()) and math.isfinite(part.max()) for part in parts)


def _read_objects(block: Block, index: int, name: str, marked: bool) -> list[Block]:
    """A column of Python objects, as the dtype that its values share."""
    values = block.values[:, index].astype(object, copy=False)
    missing = np.zeros(len(values), bool) if block.missing is None else block.missing[:, index]
    types = set(map(type, values if block.missing is None else values[~missing]))
    if types == {str} and block.missing is None:
        return _read_array(values, name, are_categorical=True)
    if not types <= {str, bool, int, list, np.ndarray}:
        missing = missing | np.fromiter(map(is_missing, values), bool, len(values))
        types = set(map(type, values[~missing]))
    if types and all(each in (list, np.ndarray) or each.__name__ == "Tensor" for each in types):
        return _read_vectors(values, missing, name)
    column = typed(values, missing, types, name, marked)
    return _read_array(column, name, are_categorical=column.dtype == object)


def _read_vectors(values: NDArray[Any], missing: NDArray[np.bool_], name: str) -> list[Block]:
    """A column with a vector in each row, such as an embedding."""
    rows = as_array(values[~missing].tolist(), name)
    whole = np.ma.MaskedArray(np.zeros((len(values), *rows.shape[1:]), rows.dtype), True)
    whole[~missing] = rows
    blocks = _read_array(whole, name)
    return [replace(b, kind=Kind.ORDINAL) if b.kind is Kind.INTEGER else b for b in blocks]
