"""Columns as tie-free, sorted axes, on which a density can be estimated."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import Column, EstimationError, Options, Variable, in_batches, rank_together

_LARGEST = 1e280  # leaves room for differences, and for the gaps between classes


def tie_seeds(columns: Sequence[Column], options: Options) -> list[int]:
    """A seed for each ranked column's noise. The core mixes in the ranks themselves, so the seeds
    need differ only between columns that are copies, and the columns' order does not matter."""
    orders = [column.ranks.fingerprint for column in columns]
    if len(set(orders)) == len(orders):
        return [options.seed] * len(orders)
    seeds: dict[int, Iterator[int]] = defaultdict(partial(count, options.seed))
    return [next(seeds[order]) % 2**64 for order in orders]


def scaled(column: Column, marginals: str) -> tuple[NDArray[np.float64], float]:
    """A column's values, as z-scores if "standard", and the log of what they were multiplied by."""
    values, (lowest, highest) = column.floats(), column.ranks.ends
    largest = max(-values.item(lowest), values.item(highest))
    if marginals == "raw" and largest > _LARGEST:
        raise EstimationError(f'{column.name} is too large for marginals="raw"; rescale it')
    if marginals == "raw" or (marginals == "auto" and 1e-100 < largest < 1e100):
        return values, 0.0
    exponent = math.frexp(largest)[1]
    values = np.ldexp(values, -exponent)  # exact, and safe to square
    if marginals == "auto":
        return values, -exponent * math.log(2)
    deviation = values.std()
    return (values - values.mean()) / deviation, -exponent * math.log(2) - math.log(deviation)


def dequantized_axes(
    columns: Variable, marginals: str, options: Options
) -> tuple[list["_native.Axis"], float]:
    """Dequantised columns, with ties jittered within their rounding step, and their log scale.

    Under "auto", a piecewise linear map then makes each column roughly normal. The data's log
    density is that of the axes, plus the log scale, plus each axis's `log_slopes()`.
    """
    rank_together(columns)
    values, log_scales = zip(*[scaled(column, marginals) for column in columns], strict=True)
    ranks = [column.ranks for column in columns]
    prepared = list(zip(ranks, values, tie_seeds(columns, options), strict=True))
    return in_batches(_native.value_axes, prepared, "unround", marginals == "auto"), sum(log_scales)


def dequantized(
    column: Column, options: Options, *, salt: int
) -> tuple[NDArray[np.float64], float]:
    """One column's dequantised values, and their log scale."""
    values, log_scale = scaled(column, "auto")
    if column.ranks.levels == len(column):
        return values, log_scale
    [axis] = _native.value_axes([(column.ranks, values, options.seed ^ salt)], "unround", False)
    jittered = axis.values()
    return jittered + np.median(values - jittered), log_scale  # an axis may drop a large offset


def refuse_point_masses(columns: Variable) -> None:
    rank_together(columns)
    for column in columns:
        if column.ranks.levels < len(column) and (mass := column.ranks.point_mass()):
            row, count = mass
            raise EstimationError(
                f"{column.name} has a point mass: {count:,} of its {len(column):,} values are "
                f"{column.values[row]}, so it has no differential entropy; the default method "
                "gives its mixed entropy, and ix.labels(...) that of its values as categories"
            )
