"""Regression whose residuals have strong memory, by generalised least squares.

A slow series holds few independent values. Plain least squares then misses weak curves and fits
others by chance, and both errors are shared by x and y. Its innovations are many, and show the
curves precisely (Cochrane and Orcutt 1949).
"""

from collections.abc import Callable

import numpy as np

from .moments import Floats
from .regression import Regression
from .regression_terms import unit_variance

#: Memory is strong from this autocorrelation at lag 1.
_STRONG = 0.5
_DEGREE, _ROWS_PER_TERM = 7, 15


def carried(rows: Floats) -> Floats:
    """Each array row's autocorrelation at lag 1, or 0 if that is negative."""
    rows = unit_variance(rows)
    return np.mean(rows[:, 1:] * rows[:, :-1], axis=1).clip(0, 0.999)


def refit_if_slow(
    fit: Callable[..., Regression], targets: list[Floats], count: int, given: Floats
) -> Regression:
    """`fit(targets)`, with the curves of the first `count` array rows taken from innovations."""
    plain = fit(targets)
    is_narrow = 0 < len(given) * _DEGREE * _ROWS_PER_TERM <= given.shape[1]
    if not (count and is_narrow) or (kept := carried(plain.errors[:count]).min()) < _STRONG:
        return plain

    def innovations(rows: Floats) -> Floats:
        left = rows[:, 1:] - kept * rows[:, :-1]
        return left - left.mean(axis=1, keepdims=True)

    chebvander = np.polynomial.chebyshev.chebvander  # which NumPy loads on first use
    curves = chebvander(given / np.sqrt(3 + given**2), _DEGREE - 2)[..., 1:].transpose(0, 2, 1)
    basis, freed = np.vstack([given, given**2, *curves]), np.vstack(targets)
    freed[:count] -= (
        np.linalg.lstsq(innovations(basis).T, innovations(freed[:count]).T)[0].T @ basis
    )
    parts = np.split(freed, np.cumsum([*map(len, targets)])[:-1])
    slow = fit(parts, memory=(1 + kept) / (1 - kept))
    # Interactions and sharp bends may need the plain fit's terms.
    return min(
        plain, slow, key=lambda each: np.log(innovations(each.errors).var(axis=1) + 1e-300).sum()
    )
