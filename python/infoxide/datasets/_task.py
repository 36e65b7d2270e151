"""The type that every data set has, and the checks of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = tuple[Array, ...]

# Keeps `sample(n, rng=0)` independent of whatever else the user draws from seed 0.
_SALT = 0xDA7A5E75


def count(name: str, value: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return int(value)


def number(name: str, value: float, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}; got {value}")
    return float(value)


@dataclass(frozen=True)
class Task:
    """A distribution, and the true value of one quantity on it.

    Attributes
    ----------
    name : str
    quantity : str
        The function of infoxide that estimates `value`, such as ``"mutual_info"``.
    value : float
        The truth, in nats.
    dims : tuple of int
        The number of columns of each variable.
    conditional : bool
        Whether the last variable is to be passed as ``given=``.
    """

    name: str
    quantity: str
    value: float
    dims: tuple[int, ...]
    _draw: Callable[[np.random.Generator, int], Arrays] = field(repr=False, compare=False)
    conditional: bool = False

    def sample(self, n: int, *, rng: int | np.random.Generator | None = 0) -> Arrays:
        """Draw `n` rows of each variable.

        Parameters
        ----------
        n : int
        rng : int, numpy.random.Generator or None
            A seed, a generator to advance, or None for fresh entropy.

        Returns
        -------
        tuple of numpy.ndarray
            Measurements are float64 of shape ``(n, dim)``, labels are integers or booleans of
            shape ``(n,)``, and time series are float64 of shape ``(n,)``.
        """
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(None if rng is None else [count("rng", rng, 0), _SALT])
        return tuple(np.ascontiguousarray(part) for part in self._draw(rng, count("n", n)))
