"""The frames and series that are NumPy arrays in all but name, read without narwhals."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHORT = 2**14  # rows that are cheaper to copy than to visit column by column
_WIDE = 8  # columns of one dtype that are cheaper to cut out together


def is_polars(data: Any) -> bool:
    """Asking polars for an attribute that it lacks, such as an index, takes microseconds."""
    polars = sys.modules.get("polars")
    return polars is not None and type(data) in (polars.Series, polars.DataFrame)


def plain_names(data: Any) -> list[Any] | None:
    """The distinct column names of a pandas or polars frame, or none for a series. Else None."""
    if pandas := sys.modules.get("pandas"):
        if type(data) is pandas.Series:
            return []
        if type(data) is pandas.DataFrame and (columns := data.columns).is_unique:
            names = columns.array if type(columns) is pandas.Index else columns  # may have levels
            if type(names) is pandas.arrays.ArrowStringArray:  # whose own way is via NumPy
                return names.__arrow_array__().to_pylist() or None
            return columns.tolist() or None
    if is_polars(data):
        return [] if len(data.shape) == 1 else data.columns or None
    return None


def plain_table(data: Any) -> tuple[list[Any], NDArray[Any]] | None:
    """The column names and values of a frame or series that one NumPy dtype holds."""
    if type(data) is np.ndarray or (names := plain_names(data)) is None:
        return None
    values = (_of_polars if is_polars(data) else _of_pandas)(data, bool(names))
    return None if values is None else (names, values)


def parts_of(frame: Any) -> Iterator[Any]:
    """A narwhals frame's columns in order, but runs of one dtype as their `plain_table`."""
    native, stop = frame.to_native(), 0
    if len(names := plain_names(native) or []) <= _WIDE:
        yield from frame.iter_columns()
        return
    dtypes = list(native.dtypes)
    # pandas converts a fragmented frame five times as fast as it cuts columns out of it.
    are_real = all(isinstance(each, np.dtype) and np.can_cast(each, float) for each in set(dtypes))
    whole = native.to_numpy(float) if are_real and len(native) <= SHORT else None
    for _, run in groupby(dtypes, type):
        start, stop = stop, stop + len(list(run))
        if whole is not None and dtypes[start].kind == "f":
            yield names[start:stop], whole[:, start:stop].astype(dtypes[start], copy=False)
        elif stop - start >= _WIDE and (plain := plain_table(frame[:, start:stop].to_native())):
            yield plain
        else:
            yield from map(frame.get_column, names[start:stop])


def _of_pandas(data: Any, is_frame: bool) -> NDArray[Any] | None:
    dtypes = set(data.dtypes.values) if is_frame else {data.dtype}
    if len(dtypes) > 1:
        return None
    if isinstance(dtype := dtypes.pop(), np.dtype):
        return data.values
    arrays = sys.modules["pandas"].arrays  # the nullable dtypes
    if dtype.construct_array_type() is arrays.FloatingArray and len(data) <= SHORT:
        return data.to_numpy(dtype.numpy_dtype, na_value=np.nan)
    nullable = arrays.FloatingArray, arrays.IntegerArray, arrays.BooleanArray
    if is_frame or not isinstance(data.array, nullable) or data.array.isna().any():
        return None
    return data.array.to_numpy(dtype.numpy_dtype)


def _of_polars(data: Any, is_frame: bool) -> NDArray[Any] | None:
    """Only floats can hold their own gaps."""
    if not is_frame:
        dtype = data.dtype
        if type(dtype).__name__ in ("Int128", "UInt128"):  # which NumPy lacks
            return np.array(data.to_list(), object)
        fits = dtype.is_float() or (dtype.is_integer() and not data.null_count())
        return data.to_numpy() if fits else None
    dtypes = data.dtypes
    if len(data) > SHORT or len({*map(type, dtypes)}) > 1 or not dtypes[0].is_float():
        return None
    return np.array([part.to_numpy() for part in data.get_columns()]).T
