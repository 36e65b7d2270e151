"""The spectral primitives in Rust, on NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .native_gram import pack, values_of
from .variable import Array, Subsets, Variable


def arguments(variables: Sequence[Variable]) -> list[Any]:
    """Variables as the native module takes them, from arrays or CPU tensors."""
    return [
        (pack(v), None if v.matrix is None else values_of(v.matrix).reshape(-1, v.n, v.n))
        for v in variables
    ]


def shaped(values: Array, variable: Variable) -> Array:
    """The native module's flat eigenvalues, as (..., subsets, n)."""
    return values.reshape(*variable.points.shape[:-2], -1, variable.n)


def eigenvalues(variables: Sequence[Variable], subsets: Subsets) -> Array:
    return shaped(_native.spectra(arguments(variables), subsets), variables[0])


def approximate_entropy(
    variables: Sequence[Variable], alpha: float, tol: float
) -> tuple[Array, float]:
    """The joint entropy of each problem, and the largest error estimate among them."""
    found = _native.approximate_entropies(arguments(variables), alpha, tol)
    values, errors = np.array(found).T
    return values.reshape(variables[0].points.shape[:-2]), float(errors.max())
