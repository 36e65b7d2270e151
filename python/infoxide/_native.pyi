from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Indices: TypeAlias = NDArray[np.uint32]
_Reals: TypeAlias = NDArray[np.float64]

__version__: str

# config
def set_num_threads(count: int) -> None: ...
def num_threads() -> int: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...

# marginals: columns are float64 or int64, of any stride
@final
class Ranks:
    @property
    def levels(self) -> int: ...
    @property
    def fingerprint(self) -> int: ...
    def order(self) -> _Indices: ...
    def level_of_rows(self) -> _Indices: ...
    def point_mass(self) -> tuple[int, int] | None: ...

def rank(columns: Sequence[NDArray[Any]]) -> list[Ranks]: ...
def encode(column: NDArray[Any]) -> tuple[_Indices, int]: ...
def scramble(codes: _Indices) -> NDArray[np.int64]: ...
def normal_scores(columns: Sequence[Ranks]) -> _Reals: ...
def repeated_rows(tables: Sequence[Sequence[Ranks]]) -> list[int]: ...

# neighbors
@final
class Axis:
    @property
    def mean_log_slope(self) -> float: ...
    def log_slopes(self) -> _Reals: ...
    def values(self) -> _Reals: ...

def score_axes(columns: Sequence[tuple[Ranks, int]]) -> list[Axis]: ...
def value_axes(
    columns: Sequence[tuple[Ranks, _Reals, int]], ties: str, stretched: bool
) -> list[Axis]: ...
def radii(axes: Sequence[Axis], k: int) -> _Reals: ...
def two_sample_radii(
    axes: Sequence[Axis], x_rows: int, own_k: int, other_ks: Sequence[int]
) -> list[_Reals]: ...
def ksg(
    problems: Sequence[
        tuple[
            Sequence[Sequence[Axis]],
            Sequence[Axis],
            _Indices | None,
            _Indices | None,
        ]
    ],
    k: int,
    variant: int,
) -> list[tuple[float, float]]: ...

# counts
# The codes, and the number of classes.
_Coded: TypeAlias = tuple[_Indices, int]

def count_entropy(x: _Coded, correction: str | None) -> float: ...
def count_mutual_info(
    columns: list[_Coded], problems: list[tuple[int, int, int | None]], correction: str | None
) -> list[float]: ...

# edge
# The bits as unsigned integers, NumPy's letter for their kind, and a label's class count.
_Column: TypeAlias = tuple[NDArray[Any], str, int | None]

def edge_dependence(
    columns: list[_Column],
    problems: list[tuple[list[list[int]], list[int]]],
    members: Sequence[tuple[float, float]] | None,
    seed: int,
) -> list[float | None]: ...
def edge_project(
    columns: list[_Column], weights: NDArray[np.float32], seed: int
) -> NDArray[np.float32]: ...

# gram
_Points: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None]
_Kernel: TypeAlias = tuple[_Points, _Points | None, list[float]]
_Options: TypeAlias = tuple[Sequence[Sequence[int]], bool, bool]
_Derivatives: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

def gram_matrix(kernel: _Kernel, out: NDArray[Any]) -> None: ...
def gram_gradient(kernel: _Kernel, weights: NDArray[Any]) -> _Derivatives: ...
def row_means(kernels: list[_Kernel], options: _Options) -> NDArray[Any]: ...
def row_means_gradient(
    kernels: list[_Kernel],
    options: _Options,
    values: NDArray[Any],
    upstream: NDArray[Any],
    wanted: list[int],
) -> list[_Derivatives]: ...
def median_pair(points: NDArray[Any]) -> list[tuple[list[int], float]]: ...
def nearest_points(points: NDArray[Any], k: int) -> NDArray[Any]: ...

# spectrum
_Arguments: TypeAlias = Sequence[tuple[Any, _Reals | None]]

EXACT_UP_TO: int
INDEFINITE: float
NOT_SEMIDEFINITE: str

def spectra(arguments: _Arguments, subsets: Sequence[Sequence[int]]) -> _Reals: ...
def approximate_entropies(
    arguments: _Arguments,
    subsets: Sequence[Sequence[int]],
    weights: Sequence[float],
    alpha: float,
    tolerance: float,
) -> list[tuple[list[float], float]]: ...

@final
class Decompositions:
    def __new__(cls, arguments: _Arguments, subsets: Sequence[Sequence[int]]) -> Decompositions: ...
    def values(self) -> _Reals: ...
    def pull_back(
        self, arguments: _Arguments, slopes: _Reals, wanted: Sequence[bool]
    ) -> list[tuple[_Reals, _Reals, _Reals]]: ...

# resampling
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
