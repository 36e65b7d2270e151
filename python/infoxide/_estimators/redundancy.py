"""Columns that others determine, and which so add no dimension to a density."""

import numpy as np
from numpy.typing import NDArray

from .._inputs import Unanswerable, Variable, rank_together
from .base import describe

_FLAT = 3e-7  # float32's round-off
_FIRST_LOOK = 64


def _affine(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each column is an affine function of those before it."""
    with np.errstate(all="ignore"):
        # Medians, and rows of equal size, keep an outlier from passing for a line.
        values = values / 4 - np.median(values / 4, axis=0)  # quarters cannot overflow
        typical, largest = np.median(abs(values), axis=0), abs(values).max(axis=0)
        values = np.nan_to_num(values / np.where(typical > 0, typical, largest))
    rows = np.column_stack([np.ones(len(values)), values])
    rows /= abs(rows).max(axis=1, keepdims=True)
    residuals = abs(np.diagonal(np.linalg.qr(rows, mode="r")))
    return np.append(False, (residuals <= _FLAT * np.linalg.norm(rows, axis=0))[2:])


def essential(columns: Variable) -> Variable:
    """The measurements that are neither affine in those before them nor monotone in one of them."""
    rows = len(columns[0])
    if len(columns) == 1 or rows < 20:
        return columns
    rank_together(columns)
    orders = (c.ranks.fingerprint if c.ranks.levels == rows else c for c in columns)
    columns = tuple(dict(zip(orders, columns, strict=True)).values())
    if not 1 < len(columns) < rows - 1:
        return columns
    # A few rows clear most data, and all rows confirm a suspicion.
    for step in (max(rows // max(_FIRST_LOOK, 2 * len(columns)), 1), 1):
        affine = _affine(
            np.column_stack([c.take(slice(None, None, step)).floats() for c in columns])
        )
        if not affine.any():
            return columns
    return tuple(column for column, flat in zip(columns, affine, strict=True) if not flat)


def refuse_redundant(columns: Variable) -> None:
    if len(essential(columns)) < len(columns):
        raise Unanswerable(
            f"some columns of {describe(columns)} determine others, so it has no differential "
            "entropy; drop them, or use ix.matrix.entropy"
        )
