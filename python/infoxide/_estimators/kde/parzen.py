"""Leave-one-out sums of Gaussian kernels, and the choice of their width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._backends import Call, Kernel
from ..._backends.bandwidths import silverman_factor
from ..._backends.native_gram import pack
from ..._inputs import Column, Kind, Options, normal_scores
from ..common.dequantize import tie_seeds
from ..common.diagnostics import most_columns

Floats = NDArray[np.float64]
#: The continuous columns as (d, n), and the joint class of any categorical ones.
Sample = tuple[Floats, NDArray[np.uint32] | None]

_CALL = Call([], "native")
#: The width is chosen on this many rows, among these multiples of Silverman's. The core needs each
#: to be √2 times the next.
_TRIAL_ROWS = 768
_FACTORS = 2 ** (np.arange(1, -11, -1) / 2)


def _kernel(sample: Sample, width: float, dtype: type) -> Kernel:
    rows, codes = sample
    points: NDArray[Any] = rows.T.astype(dtype, order="C")
    return Kernel(points, width, None if codes is None else codes.astype(np.int64))


def likely_width(sample: Sample, options: Options, *, scores: bool) -> float:
    """A width for rows of unit scale, from the leave-one-out likelihood of some of them."""
    rows, codes = sample
    dims, count = rows.shape
    if (tried := min(count, _TRIAL_ROWS)) < count:
        chosen = options.generator("bandwidth").choice(count, tried, replace=False)
        rows, codes = rows[:, chosen], None if codes is None else codes[chosen]
    if scores:  # Tied scores would draw the width to 0, so ties are broken at random.
        columns = [Column("", row, Kind.CONTINUOUS) for row in rows]
        axes = _native.score_axes(
            [*zip([c.ranks for c in columns], tie_seeds(columns, options), strict=True)]
        )
        rows = normal_scores([Column("", axis.values(), Kind.CONTINUOUS) for axis in axes]).T
    widths = _FACTORS * silverman_factor(tried, dims)
    points, _, _ = pack(_kernel((rows, codes), 1.0, np.float64))
    sums = _native.narrowing_sums(points, widths[0])
    sums.sort()
    # Less the outliers, and the rows that even the widest kernel leaves alone.
    kept = sums[:, max(tried // 50, tried - np.count_nonzero(sums[0])) :]
    with np.errstate(divide="ignore"):
        best = widths[(np.log(kept).sum(axis=1) - kept.shape[1] * dims * np.log(widths)).argmax()]
    return float(best * (tried / count) ** (1 / (dims + 4)))


def _noise(dims: int, count: int) -> float:
    """The variance of a mean of `count` kernels, over that mean."""
    return max(2 ** (-dims / 2) / count, 1e-300)


def _pseudo_share(noise: float, power: float) -> float:
    """Added to a mean, it cancels the bias that noise gives a concave function of it."""
    return noise * max(1 - power, 0.01) / 2


@dataclass
class Parzen:
    """The kernel sums of one estimate."""

    width: float
    #: Whether the data are standardized, and the sums are to be corrected for their noise.
    automatic: bool
    #: Whether most rows had too few others within reach.
    sparse: bool = field(default=False, init=False)
    #: Whether the columns were so many that any width blurs their structure.
    wide: bool = field(default=False, init=False)

    def log_shares(
        self,
        samples: Sequence[Sample],
        subsets: Sequence[Sequence[int]],
        powers: Sequence[float],
        others: Sequence[Sample] | None = None,
    ) -> Floats:
        """For each subset of the samples, the log of each row's mean kernel to the other rows.

        `powers` are those to which the means will be raised, with 0 for a logarithm.
        """
        dtype = np.float32 if self.automatic else np.float64
        rows = [_kernel(sample, self.width, dtype) for sample in samples]
        columns = None if others is None else [_kernel(each, self.width, dtype) for each in others]
        if not self.automatic:
            return _CALL.log_row_means(rows, columns, subsets, others is None)
        count = rows[0].n - 1 if columns is None else columns[0].n
        self.wide |= sum(each.dims for each in rows) > most_columns(count)
        means = _CALL.row_means(rows, columns, subsets, others is None)
        for shares, subset, power in zip(means, subsets, powers, strict=True):
            noise = _noise(sum(rows[index].dims for index in subset), count)
            self.sparse |= others is None and bool(
                2 * np.count_nonzero(shares < 2 * noise) > count + 1
            )
            shares += _pseudo_share(noise, power)
        return np.log(means)

    def log_ratios(self, log_joint: Floats, log_product: Floats, dims: int, power: float) -> Floats:
        """The log of each row's joint share over the product of its marginal ones.

        Where the joint share is mostly the pseudo-share, the product gets it too.
        """
        if not self.automatic:
            return log_joint - log_product
        noise = _noise(dims, len(log_joint) - 1)
        pseudo, joint, product = _pseudo_share(noise, power), np.exp(log_joint), np.exp(log_product)
        fading = np.exp(-2 * np.maximum(joint - pseudo, product) / noise)
        return log_joint - np.log(product + pseudo * fading)

    def log_volume(self, dims: int) -> float:
        """What turns a mean kernel into a density."""
        return dims * (math.log(2 * math.pi) / 2 + math.log(self.width))
