"""Special functions that scalar estimates need, without the cost of importing SciPy."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHIFT = np.arange(12)


def digamma(values: Any) -> NDArray[np.float64]:
    """For positive numbers, by the recurrence and then the asymptotic series."""
    values = np.asarray(values, float)
    far = values + len(_SHIFT)
    r = 1 / far**2
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132))))
    return np.log(far) - 0.5 / far - series - (1 / (values[..., None] + _SHIFT)).sum(axis=-1)


@lru_cache(maxsize=256)
def digamma_gap(n: int, k: int) -> float:
    """ψ(n) - ψ(k)."""
    return float(np.subtract(*digamma([n, k])))


def digamma_of_counts(counts: NDArray[Any]) -> NDArray[np.float64]:
    """From a table, since most counts are alike."""
    least = counts.min()
    return digamma(np.arange(least, counts.max() + 1))[counts - least]
