"""One call's choice of array library and backend, and the primitives that follow from it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._extras import needs_extra
from . import native_gram
from .variable import Array, Subsets, Variable


class Call:
    """How a measure computes, given the `tensors` among its arguments and the `backend` asked for.

    Attributes
    ----------
    xp : module
        NumPy or torch: the library of all arrays in this call.
    tensors : bool
        Whether that is torch.
    native : bool
        Whether the primitives run in Rust.
    concrete : bool
        Whether Python can read values, which it cannot under ``torch.compile`` or ``torch.func``.
    """

    xp: Any
    _primitives: Any

    def __init__(self, tensors: Sequence[Array], backend: str) -> None:
        if backend not in ("auto", "native", "torch"):
            raise ValueError(f"backend must be 'auto', 'native' or 'torch'; got {backend!r}")
        self.tensors = bool(tensors) or backend == "torch"
        self.native, self.concrete = not self.tensors, True
        self.device, self.dtype = "cpu", None
        self.xp, self._primitives = np, native_gram
        if self.tensors:
            self._use_torch(tensors, backend)

    def _use_torch(self, tensors: Sequence[Array], backend: str) -> None:
        if not tensors:
            with needs_extra("torch", "backend='torch'"):
                import torch
        import torch

        from . import native_autograd, torch_gram

        self.xp = torch
        self.concrete = torch_gram.values_are_readable()
        if tensors:
            self.device, self.dtype = torch_gram.placement(tensors)
        reachable = self.concrete and all(tensor.is_cpu for tensor in tensors)
        if backend == "native" and not reachable:
            raise ValueError(
                "backend='native' needs CPU tensors, outside torch.compile and torch.func; "
                "use backend='auto'"
            )
        self.native = reachable and backend != "torch"
        self._primitives = native_autograd if self.native else torch_gram

    @property
    def double(self) -> Any:
        """The dtype of sums: float64, on every device that has it."""
        return self.xp.float32 if str(self.device).startswith("mps") else self.xp.float64

    def array(self, values: Array, dtype: Any = None) -> Array:
        """`values` as one of this call's arrays. A tensor keeps its gradient."""
        if not self.tensors:
            return np.asarray(values, dtype)
        if isinstance(values, self.xp.Tensor):
            return values if dtype is None or values.dtype == dtype else values.to(dtype)
        return self.xp.tensor(np.ascontiguousarray(values), dtype=dtype, device=self.device)

    def detach(self, values: Array) -> Array:
        return values.detach() if self.tensors else values

    def result(self, values: Array) -> Array:
        """What the caller gets: a tensor in the arguments' dtype, or else a float or an array."""
        if self.dtype is not None:
            return self.array(values, self.dtype)
        values = np.asarray(values, np.float64)
        return float(values) if values.ndim == 0 else values

    def log_mean_exp(self, values: Array) -> Array:
        """The logarithm of the mean of exp(`values`) over the last axis."""
        if self.tensors:
            total = values.logsumexp(-1)
        else:
            peak = np.nan_to_num(values.max(-1, keepdims=True))
            with np.errstate(divide="ignore", over="ignore"):
                total = np.log(np.exp(values - peak).sum(-1)) + peak[..., 0]
        return total - math.log(values.shape[-1])

    def median_distance(self, points: Array) -> Array:
        """The lower median of the non-zero distances, or 0. Differentiable through its pair."""
        return self._primitives.median_distance(points)

    def nearest(self, points: Array, k: int) -> Array:
        """(..., n, k) indices of each point's nearest distinct points, padded with its own."""
        return self.array(self._primitives.nearest(self.detach(points), k))

    def gram(self, rows: Variable, columns: Variable | None = None) -> Array:
        """The (..., n, m) kernel matrix. `columns` shares the bandwidth of `rows`."""
        if rows.matrix is not None:
            return rows.matrix
        return self._primitives.gram(rows, columns)

    def row_means(
        self,
        rows: Sequence[Variable],
        columns: Sequence[Variable] | None,
        subsets: Subsets,
        skip_diagonal: bool = False,
    ) -> Array:
        """For each subset, the mean of each row of its kernels' product: (subsets, ..., n).

        `columns` has a variable for each of `rows`. None means the rows, at half the cost. With
        `skip_diagonal`, row i leaves out column i. Memory is linear in n, forward and backward.
        """
        if any(variable.matrix is not None for variable in rows):
            return self._dense_row_means(rows, subsets, skip_diagonal)
        return self._primitives.row_means(rows, columns, subsets, skip_diagonal, False)

    def log_row_means(
        self,
        rows: Sequence[Variable],
        columns: Sequence[Variable] | None,
        subsets: Subsets,
        skip_diagonal: bool = False,
    ) -> Array:
        """The logarithms of `row_means`, which stay accurate however small the means are.

        A row that shares its label with no column gets -inf, and no gradient.
        """
        if all(variable.matrix is None for variable in rows):
            return self._primitives.row_means(rows, columns, subsets, skip_diagonal, True)
        means = self._dense_row_means(rows, subsets, skip_diagonal)
        if self.concrete and not (means > 0).all():
            raise ValueError(
                "this measure takes logarithms of a precomputed Gram matrix's row means, and some "
                "are not positive; use a kernel with positive values"
            )
        return self.xp.log(means)

    def _dense_row_means(self, rows: Sequence[Variable], subsets: Subsets, skip: bool) -> Array:
        grams = [self.array(self.gram(variable), self.double) for variable in rows]
        means = []
        for first, *others in subsets:
            product = math.prod((grams[k] for k in others), start=grams[first])
            sums = product.sum(-1) - product.diagonal(0, -2, -1) if skip else product.sum(-1)
            means.append(sums / (rows[0].n - skip))
        return self.xp.stack(means)
