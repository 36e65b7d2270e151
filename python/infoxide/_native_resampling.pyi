from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Indices: TypeAlias = NDArray[np.uint32]
_Reals: TypeAlias = NDArray[np.float64]

def shuffle_strata(
    order: _Indices, sizes: _Indices, seed: int, first: int, count: int
) -> _Indices: ...
def shuffle_locally(neighbors: _Indices, seed: int, first: int, count: int) -> _Indices: ...
def neighbor_sums(
    sides: Sequence[tuple[NDArray[np.uint8], int]],
    class_shares: NDArray[np.float32],
    block: _Indices,
    share: float,
    rows: _Indices,
) -> _Reals: ...
def kernel_factor(kernel: Any, max_rank: int, target: float) -> tuple[_Reals, bool]: ...
def factored_sums(moved: _Reals, fixed: _Reals, rows: _Indices) -> _Reals: ...
def dense_sums(
    moved: NDArray[np.float32], fixed: NDArray[np.float32], rows: _Indices
) -> _Reals: ...
def member_sums(kernel: Any, weights: _Reals) -> _Reals: ...
