"""The result of every estimator."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._inputs import check_range

BoundKind: TypeAlias = Literal["lower bound", "upper bound", "neither"]
_NO_HISTORY = np.empty(0)


def as_correlation(nats: Any) -> Any:
    """The correlation of a normal pair that has this mutual information."""
    return np.sqrt(-np.expm1(-2 * np.maximum(nats, 0)))


@dataclass(frozen=True, eq=False, slots=True)
class Estimate:
    """An estimate, and what is needed to judge it. ``float(estimate)`` is its value.

    `infoxide.estimate` and the one-call estimates of `infoxide.nn` return it.

    Attributes
    ----------
    value : float
    stderr : float
        The standard error. It leaves out the bias of a bound.
    kind : {"lower bound", "upper bound", "neither"}
        Whether the value errs on a known side, on average.
    saturated : bool
        Whether the value is near the most that these rows can show, so that the truth may be far
        higher.
    method : method object or str
        The estimator that gave the value.
    pointwise : ndarray or None
        A value for each row, whose mean is the estimate. Omitted rows have NaN.
    history : ndarray
        In `infoxide.nn`: the estimate on the validation rows, at each check during training.
    terms : dict
        In `infoxide.nn`: the estimate of each term of a total correlation. A key holds the
        positions of the variables on its two sides, such as ``((0, 1), (2, 3))``.
    limits : tuple of float
        The least and the greatest value that the quantity can have on these data.
    warnings : tuple of str
        The text of each `EstimateWarning` that came with it.
    in_nats : Estimate or None
        With ``normalized="correlation"``: the estimate before it was put on that scale.

    Examples
    --------
    >>> import infoxide as ix
    >>> found = ix.estimate(ix.mutual_info, *ix.datasets.gaussian_pair(1.0).sample(5_000))
    >>> round(found.value, 1), found.stderr < 0.03, found.saturated
    (1.0, True, False)
    """

    value: float
    stderr: float = math.nan
    kind: BoundKind = "neither"
    saturated: bool = False
    history: NDArray[np.float64] = field(default_factory=lambda: _NO_HISTORY, repr=False)
    terms: dict[Any, float] = field(default_factory=dict, repr=False)
    _: KW_ONLY
    method: Any = None
    pointwise: NDArray[np.float64] | None = field(default=None, repr=False)
    limits: tuple[float, float] = field(default=(-math.inf, math.inf), repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    in_nats: "Estimate | None" = field(default=None, repr=False)

    def __float__(self) -> float:
        return float(self.value)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return ``(low, high)``, which holds the truth with about this probability.

        The interval of a bound is one-sided: its other end is one of the `limits`.
        """
        from statistics import NormalDist

        if self.in_nats:  # the scale is steep near 0, so the interval is far from symmetric
            low, high = as_correlation(self.in_nats.confidence_interval(level)).tolist()
            return low, high
        level = check_range("level", level, above=0, below=1)
        reach = self.stderr * NormalDist().inv_cdf((1 + level) / 2)
        least, most = self.limits
        low = least if self.kind == "upper bound" else max(self.value - reach, least)
        high = most if self.kind == "lower bound" else min(self.value + reach, most)
        return low, high


def credited(new: Estimate, method: Any) -> Estimate:
    """Names the method in an estimate that it has just made, unless that names another."""
    if not new.method:
        object.__setattr__(new, "method", method)  # a copy would add a twentieth to a small call
    return new
