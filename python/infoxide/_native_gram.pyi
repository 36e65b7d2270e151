from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

_Points = tuple[NDArray[Any], NDArray[Any] | None]
_Kernel = tuple[_Points, _Points | None, list[float]]
_Options = tuple[Sequence[Sequence[int]], bool, bool]
_Derivatives = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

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
