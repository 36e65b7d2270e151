"""A SciPy sparse table, whose columns become dense only a few at a time."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column_types import typed_columns
from .columns import Variable
from .containers import Marked, read


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return bool(sparse and sparse.issparse(data.values if isinstance(data, Marked) else data))


@dataclass(frozen=True)
class SparseColumns:
    """Slices of it are the columns that the dense table would have."""

    table: Any  # compressed by columns
    name: str
    mark: type[Marked] | None

    @classmethod
    def read(cls, data: Any, name: str) -> "SparseColumns":
        table, mark = (data.values, type(data)) if isinstance(data, Marked) else (data, None)
        table = (table.reshape(-1, 1) if table.ndim == 1 else table).tocsc()
        if 0 in table.shape:
            raise ValueError(f"{name} is empty: its shape is {table.shape}")
        if (infinite := np.isinf(table.data)).any():
            entry = infinite.argmax()
            column = np.searchsorted(table.indptr, entry, side="right") - 1
            raise ValueError(
                f"{name}[:, {column}] is infinite at row {table.indices[entry]}; clip it, or drop "
                "such rows"
            )
        return cls(table, name, mark)

    def __len__(self) -> int:
        return int(self.table.shape[1])

    def __getitem__(self, chosen: slice | NDArray[np.intp]) -> Variable:
        columns = typed_columns(read(self.dense(chosen), self.name), most_apart=np.inf)
        for index, column in zip(np.arange(len(self))[chosen], columns, strict=True):
            column.name = f"{self.name}[:, {index}]"
        return columns

    def dense(self, chosen: slice | NDArray[np.intp]) -> Any:
        values = self.table[:, chosen].toarray(order="F")
        return self.mark(values) if self.mark else values

    def fullest(self, count: int) -> Variable:
        """The columns with the most entries, in their order."""
        return self[np.sort(np.argsort(-np.diff(self.table.indptr), kind="stable")[:count])]

    def product(self, factors: NDArray[np.float64]) -> NDArray[np.float64]:
        """The matrix product, in which a gap counts as -1."""
        table = self.table
        if (gaps := np.isnan(table.data)).any():
            table = table.copy()
            table.data[gaps] = -1
        return np.asarray(table @ factors)

    def take(self, rows: NDArray[Any]) -> "SparseColumns":
        return replace(self, table=self.table[rows].tocsc())
