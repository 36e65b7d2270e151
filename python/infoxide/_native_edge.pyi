from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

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
