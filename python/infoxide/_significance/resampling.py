"""Runs statistics over rearrangements of the rows, and turns them into a p-value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._inputs import check_count

Null: TypeAlias = Literal["permute", "shift"] | None
Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.uint32]
"""(count, n): in each rearrangement, the row whose value of the moved variable each row takes."""
Draw: TypeAlias = Callable[[int, int], Rows]
"""Gives rearrangements by the number of the first, and their count."""
Statistic: TypeAlias = Callable[[Rows], Floats]

MOST_RESAMPLES = 10**8
#: A round holds about this many rows, which bounds memory.
_ROWS_PER_ROUND = 1 << 22
_FIRST_ROUND = 64
#: A p-value that rests on this many larger values is known well enough to be passed over.
_ENOUGH = 20
#: Values that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class SignificanceResult:
    """The outcome of a test.

    Attributes
    ----------
    statistic : float
        The value for the data as they are.
    pvalue : float
        ``(1 + count) / (1 + n_resamples)``, counting the resamples that reach the statistic.
    null_distribution : ndarray
        The value for each resample.
    """

    statistic: float
    pvalue: float
    null_distribution: Floats = field(repr=False)


def check_resamples(n_resamples: int) -> int:
    if check_count("n_resamples", n_resamples) > MOST_RESAMPLES:
        raise ValueError(f"n_resamples must be at most {MOST_RESAMPLES:,}; got {n_resamples:,}")
    return int(n_resamples)


def resample(
    statistics: Sequence[Statistic], draw: Draw, n: int, n_resamples: int, *, hasty: bool = False
) -> Floats:
    """The observed value, and then each resample's. Several statistics count as their largest.

    With `hasty` it stops once the p-value is clearly large, as in Besag and Clifford's test.
    """
    from .._progress import bar

    most = min(max(_ROWS_PER_ROUND // n // 32, 1) * 32, 4096)
    values = np.empty((len(statistics), n_resamples + 1))
    done = 0
    with bar("resamples", n_resamples + 1) as progress:
        while done <= n_resamples:
            size = min(most, max(_FIRST_ROUND, 3 * done)) if hasty else most
            size = min(size, n_resamples + 1 - done)
            if done:
                rows = draw(done - 1, size)
            else:
                rows = np.vstack([np.arange(n, dtype=np.uint32), draw(0, size - 1)])
            values[:, done : done + size] = [statistic(rows) for statistic in statistics]
            done += size
            progress.update(size)
            if hasty and _reaching(_largest(values[:, :done])) > _ENOUGH:
                break
    return _largest(values[:, :done])


def _largest(values: Floats) -> Floats:
    """The maximum, once each statistic has the centre and spread of the first that varies.

    The observed value is treated like the others, so the test stays exact.
    """
    spreads = values.std(axis=1, keepdims=True)
    varies = spreads[:, 0] > _ROUNDING * abs(values).max(axis=1)
    if varies.sum() < 2:
        return values[varies.argmax()]
    values, spreads = values[varies], spreads[varies]
    means = values.mean(axis=1, keepdims=True)
    return ((values - means) / spreads).max(axis=0) * spreads[0] + means[0]


def _reaching(values: Floats) -> int:
    """How many values reach the first, itself included."""
    return int((values >= values[0] - _ROUNDING * max(abs(values[0]), 1e-3)).sum())


def conclude(values: Floats, unit: float = 1.0) -> SignificanceResult:
    pvalue = _reaching(values) / len(values)
    return SignificanceResult(float(values[0]) / unit, pvalue, values[1:] / unit)
