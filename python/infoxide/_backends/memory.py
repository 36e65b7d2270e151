"""Refuses matrices that cannot fit in memory."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

_NEGLIGIBLE = 1 << 24  # bytes that are not worth the system calls


def _available() -> float:
    """The bytes of physical memory or, if fewer, those left under the address-space limit."""
    # Windows has no sysconf, but neither does it promise memory that it lacks.
    if sys.platform == "win32":
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    installed = page * os.sysconf("SC_PHYS_PAGES")
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return installed
    used = int(Path("/proc/self/statm").read_text().split()[0]) if sys.platform == "linux" else 0
    return min(installed, limit - page * used)


def require_memory(shape: Sequence[int], itemsize: int) -> None:
    """Raise a MemoryError if matrices of `shape` would take more than this process may use."""
    size = math.prod(shape) * itemsize
    if size > _NEGLIGIBLE and size > (available := _available()):
        raise MemoryError(
            f"matrices of {shape[-2]:,} x {shape[-1]:,} would take {size / 1e9:,.1f} GB here, and "
            f"this process may use {available / 1e9:,.1f} GB; use fewer rows, or a measure that "
            "needs no whole Gram matrix: one in ix.matrix with alpha=2, or one in ix.kernel"
        )
