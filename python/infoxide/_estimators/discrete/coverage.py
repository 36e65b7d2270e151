"""The entropy of the classes that a sample has not shown."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import Column, joint_codes

_SERIES_TERMS = 4096
#: Below this many nats, or with this many rows in each cell, the correction for chance is enough.
WEAK, ROWS_PER_CELL = 0.2, 10


def dependence_by_coverage(xs: Sequence[Column], adjusted: float) -> float:
    """From entropies that allow for unseen classes, or `adjusted` where that is accurate.

    The correction for chance is exact for independent and for equal variables. Between those, it
    overestimates a sparse table, by up to log(2).
    """
    if adjusted < WEAK or ROWS_PER_CELL * math.prod(x.classes for x in xs) <= len(xs[0]):
        return adjusted
    *each, together = (
        _native.count_entropy((x.codes, x.classes), "digamma")
        + unseen_entropy(np.bincount(x.codes))
        for x in (*xs, joint_codes(xs))
    )
    return max(sum(each) - together, adjusted - math.log(2), WEAK)


def with_unseen(entropy: float, sizes: NDArray[np.intp], alpha: float) -> float:
    """An entropy of order up to 1, with what the classes that were not seen add to it."""
    unseen, power = unseen_entropy(sizes, alpha), 1 - alpha
    if not power:
        return entropy + unseen
    return entropy + math.log1p(power * unseen * math.exp(-power * entropy)) / power


def unseen_entropy(sizes: NDArray[np.intp], alpha: float = 1) -> float:
    """What the classes that were not seen add to the digamma estimate (Chao, Wang and Jost 2013).

    Their share and number are estimated from the classes that were seen once and twice. At other
    orders, it is what they add to Tsallis's entropy.
    """
    rows, once, twice = int(sizes.sum()), int((sizes == 1).sum()), int((sizes == 2).sum())
    if once < 2:
        return 0.0
    rate = 2 * twice / ((rows - 1) * once) if twice else 2 / ((rows - 1) * (once - 1))
    # The sum over j >= 1 of (1 + rate)^-j / (rows - 1 + j)^alpha, as an integral on a log scale.
    decay = math.log1p(rate)
    logs, step = np.linspace(math.log(0.5), math.log(1 + 40 / decay), _SERIES_TERMS, retstep=True)
    steps = np.exp(logs[:-1] + step / 2)
    terms = np.exp(-decay * steps) * steps / (rows - 1 + steps) ** alpha
    return once / rows * float(terms.sum() * step) / math.gamma(2 - alpha)
