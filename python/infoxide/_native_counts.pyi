from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# The codes, and the number of classes.
_Coded: TypeAlias = tuple[NDArray[np.uint32], int]

def count_entropy(x: _Coded, correction: str | None) -> float: ...
def count_mutual_info(
    columns: list[_Coded], problems: list[tuple[int, int, int | None]], correction: str | None
) -> list[float]: ...
