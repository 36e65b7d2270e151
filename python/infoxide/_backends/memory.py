"""Refuses matrices that cannot fit in memory."""

import math
import os
from collections.abc import Sequence
from functools import cache


@cache
def _installed() -> float:
    # Windows has no sysconf, but neither does it promise memory that it lacks.
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(shape: Sequence[int], itemsize: int) -> None:
    """Raise a MemoryError if matrices of `shape` would take more than this machine has."""
    size = math.prod(shape) * itemsize
    if size > _installed():
        raise MemoryError(
            f"matrices of {shape[-2]:,} x {shape[-1]:,} would take {size / 1e9:,.0f} GB here, and "
            f"this machine has {_installed() / 1e9:,.0f} GB; use fewer rows, or a measure that "
            "needs no whole Gram matrix, as those in ix.kernel"
        )
