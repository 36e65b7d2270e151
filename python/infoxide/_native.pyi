from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Indices: TypeAlias = NDArray[np.uint32]
_Reals: TypeAlias = NDArray[np.float64]

__version__: str

# config
def set_num_threads(count: int) -> None: ...
def confine_to_thread(confined: bool) -> bool: ...
def num_threads() -> int: ...
def spare_memory() -> int: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...

# marginals: columns are float64, float32 or int64, of any stride
@final
class Ranks:
    @property
    def levels(self) -> int: ...
    @property
    def fingerprint(self) -> int: ...
    @property
    def ends(self) -> tuple[int, int]: ...
    def order(self) -> _Indices: ...
    def level_of_rows(self) -> _Indices: ...
    def point_mass(self) -> tuple[int, int] | None: ...

def rank(columns: Sequence[NDArray[Any]]) -> list[Ranks]: ...
def encode(column: NDArray[Any]) -> tuple[_Indices, int]: ...
def encode_each(columns: Sequence[NDArray[Any]]) -> list[tuple[_Indices, int]]: ...
def scramble(codes: _Indices) -> NDArray[np.int64]: ...
def normal_scores(columns: Sequence[Ranks]) -> _Reals: ...
def affine_residuals(columns: _Reals) -> list[float]: ...
def standardize(columns: _Reals) -> list[float]: ...
def serial_score(levels: _Indices, categorical: bool) -> float: ...
def steps(series: _Reals) -> tuple[list[int], float] | None: ...
def repeats_beyond_chance(
    tables: Sequence[Sequence[Ranks]], anchor: int | None = None
) -> list[bool]: ...

# neighbors
@final
class Axis:
    @property
    def mean_log_slope(self) -> float: ...
    def between_deciles(self) -> tuple[_Reals, float]: ...
    def log_slopes(self) -> _Reals: ...
    def values(self) -> _Reals: ...

def score_axes(columns: Sequence[tuple[Ranks, int]], stretched: bool = False) -> list[Axis]: ...
def value_axes(
    columns: Sequence[tuple[Ranks, _Reals, int]], ties: str, gaussianized: bool
) -> list[Axis]: ...

@final
class Sampling:
    """Which rows depend on each other, and what each weighs. Make it once for many searches.

    Rows i and j exclude each other if `groups[i] == groups[j]` and
    `abs(times[i] - times[j]) <= window`. Neither is then the other's neighbour, or in its counts.
    Without `groups` all rows are one group, and without `times` all times are 0. Without both,
    the rows are independent. Rows may come in any order.

    `weights` are finite, at least 0 and of any scale. A row of weight 0 is treated as absent.
    All arrays are contiguous.
    """

    def __new__(
        cls,
        rows: int,
        *,
        groups: _Indices | None = None,
        times: NDArray[np.int64] | None = None,
        window: int = 0,
        weights: _Reals | None = None,
    ) -> Sampling: ...

def design_effect(axes: Sequence[Axis], sampling: Sampling) -> float:
    """The factor by which to multiply k under these weights, given the joint space's axes.

    It is 1 for weights that are smooth in the points, and Kish's `mean(w**2) / mean(w)**2` for
    weights that ignore them. With a smaller k, such noisy weights pass for dependence.
    """

def neighbors_in_clumps(
    axes: Sequence[Axis], classes: Sequence[_Indices], sampling: Sampling, k: float, most: int
) -> int:
    """The number of neighbours, up to `most`, that reaches the k-th clump of dependent rows.

    Neighbours agree in all `classes`.
    """

@final
class Neighborhoods:
    """For each row, the parts of its k-nearest-neighbour density estimate in d columns.

    With `k_i = minimum(k, usable)`, the log density is
    `psi(k_i) - psi(usable + 1) - d * log(2 * radii) + log_weights`. Means of it take the weights.
    """

    @property
    def radii(self) -> _Reals:
        """The distance to neighbour k_i in the maximum norm. NaN where `usable` is 0."""
    @property
    def usable(self) -> _Indices:
        """N_i: how many rows could be its neighbours. 0 for a row of weight 0."""
    @property
    def log_weights(self) -> _Reals | None:
        """The log of the mean weight nearby over that of all usable rows. None without weights."""

def radii(axes: Sequence[Axis], k: int, sampling: Sampling | None = None) -> Neighborhoods:
    """The rows among themselves. Without `sampling`, there must be more than k."""

def two_sample_radii(
    axes: Sequence[Axis],
    x_rows: int,
    own_k: int,
    other_ks: Sequence[int],
    sampling: Sampling | None = None,
) -> list[Neighborhoods]:
    """The first `x_rows` rows among themselves, and then among the rest for each of `other_ks`.

    `axes` and `sampling` cover both samples, so a group may have rows in each.
    """

# The variables, the conditioning variables, the classes that belong to the first variable, the
# strata (categorical conditioning variables, coded from 0), and the sampling.
_KsgProblem: TypeAlias = tuple[
    Sequence[Sequence[Axis]], Sequence[Axis], _Indices | None, _Indices | None, Sampling | None
]

def ksg(
    problems: Sequence[_KsgProblem], k: int, variant: int, pointwise: bool = False
) -> list[tuple[float, float, _Reals | None]]:
    """Each problem's estimate, its distance below the upper limit, and perhaps each row's value.

    The estimate is the (weighted) mean of the pointwise values that are not NaN, or NaN if all are.
    Asking for them does not change its bits. A row is NaN if it has weight 0, a stratum of under
    four rows, or no usable neighbour in its stratum. With fewer than k it uses those that it has.
    With none in its own class it is no evidence, and its value is about 0.
    """

def ksg_matrix(
    xs: Sequence[Axis | _Indices], ys: Sequence[Axis | _Indices] | None, k: int, variant: int
) -> _Reals:
    """`ksg` for each of `xs` with each of `ys`, or else of `xs`. Two columns of classes get NaN."""

def ksg_matrix_with_gaps(
    xs: Sequence[tuple[_Coded, bool]],
    ys: Sequence[tuple[_Coded, bool]] | None,
    k: int,
    variant: int,
    seed: int,
) -> _Reals:
    """The same on normal scores of each pair's complete rows, or NaN where a check may be due.

    A column is its classes or ranks, with the last code for a gap, and whether it is categorical.
    """

# counts
def count_matrix(
    xs: Sequence[_Coded],
    ys: Sequence[_Coded] | None,
    correction: str | None,
    has_gaps: bool = False,
) -> _Reals:
    """With gaps, a column's last code marks them, and a pair that needs more care gets NaN."""

# The codes, and the number of classes.
_Coded: TypeAlias = tuple[_Indices, int]

def between_classes(columns: list[_Coded], table: _Reals) -> _Reals: ...
def count_entropy(x: _Coded, correction: str | None) -> float: ...
def count_mutual_info(
    columns: list[_Coded], problems: list[tuple[int, int, int | None]], correction: str | None
) -> list[float]: ...

# edge
# The bits as unsigned integers, NumPy's letter for their kind, and the class count if categorical.
_Column: TypeAlias = tuple[NDArray[Any], str, int | None]

def edge_dependence(
    columns: list[_Column],
    problems: list[tuple[list[list[int]], list[int]]],
    members: Sequence[tuple[float, float]] | None,
    seed: int,
) -> list[float | None]: ...
def edge_matrix(
    columns: list[_Column],
    height: int,
    members: Sequence[tuple[float, float]] | None,
    seed: int,
) -> _Reals:
    """The first `height` columns with the others, or with each other if they are all."""

def edge_project(
    columns: list[_Column], weights: NDArray[np.float32], seed: int
) -> NDArray[np.float32]: ...

# gram
_Points: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None]
_Kernel: TypeAlias = tuple[_Points, _Points | None, list[float]]
_Options: TypeAlias = tuple[Sequence[Sequence[int]], bool, bool]
_Derivatives: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

@final
class Kernels:
    def __new__(cls, kernels: list[_Kernel], keep: bool) -> Kernels: ...
    def row_means(self, options: _Options) -> NDArray[Any]: ...
    def row_means_gradient(
        self, options: _Options, values: NDArray[Any], upstream: NDArray[Any], wanted: list[int]
    ) -> list[_Derivatives]: ...
    def half_sum(self) -> tuple[float, NDArray[Any]]: ...
    def products(self, vectors: NDArray[Any]) -> NDArray[Any]: ...
    def form_gradient(self, left: NDArray[Any], right: NDArray[Any]) -> _Derivatives: ...

def gram_matrix(kernel: _Kernel, out: NDArray[Any]) -> None: ...
def gram_gradient(kernel: _Kernel, weights: NDArray[Any]) -> _Derivatives: ...
def mean_shifts(kernel: _Kernel) -> tuple[NDArray[Any], NDArray[Any]]: ...
def median_pairs(arrays: list[NDArray[Any]]) -> list[tuple[list[int], float]]: ...
def narrowing_sums(points: tuple[_Reals, NDArray[np.int64] | None], widest: float) -> _Reals: ...
def nearest_points(points: NDArray[Any], k: int) -> NDArray[Any]: ...

# spectrum
_Arguments: TypeAlias = Sequence[tuple[Any, _Reals | None]]

EXACT_UP_TO: int
INDEFINITE: float
NOT_SEMIDEFINITE: str

def distances(x: _Reals, y: _Reals, out: _Reals) -> None: ...
def transport_plan(costs: _Reals) -> NDArray[np.int64]: ...
def eigenvalues(matrices: Sequence[_Reals]) -> list[_Reals]: ...
def ridge_moments(kernels: Sequence[Any]) -> list[tuple[_Reals, _Reals, _Reals]]: ...
def ridge_solutions(
    matrices: _Reals, ridges: Sequence[float], targets: _Reals
) -> _Reals | None: ...
def row_products(left: _Reals, right: _Reals | None) -> _Reals: ...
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
        self, arguments: _Arguments, gradient: _Reals, wanted: Sequence[bool]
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

# critic
_Singles: TypeAlias = NDArray[np.float32]

@final
class Towers:
    def codes(self, x: _Singles, y: _Singles, rows: _Indices) -> tuple[_Singles, _Singles]: ...

def train_critics(
    x: _Singles, y: _Singles, runs: Sequence[tuple[_Indices, Sequence[float], int]], steps: int
) -> list[list[Towers]]: ...

# subsets
def extreme_subsets(
    correlation: _Reals, sizes: Sequence[int], top: int
) -> list[list[list[list[int]]]]: ...
