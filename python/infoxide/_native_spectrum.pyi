from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

_Arguments = Sequence[tuple[Any, NDArray[np.float64] | None]]
_Flat = NDArray[np.float64]

EXACT_UP_TO: int
INDEFINITE: float
NOT_SEMIDEFINITE: str

def spectra(arguments: _Arguments, subsets: Sequence[Sequence[int]]) -> _Flat: ...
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
    def values(self) -> _Flat: ...
    def pull_back(
        self, arguments: _Arguments, slopes: NDArray[np.float64], wanted: Sequence[bool]
    ) -> list[tuple[_Flat, _Flat, _Flat]]: ...
