"""Weighted least squares to which terms are added one block at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .moments import Floats, whitener

Codes = NDArray[np.uint32]

#: A direction with less than this share of a term's sum of squares is round-off.
_FLAT = 1e-11


def excess(chi_square: Any, terms: Any, searched: float) -> Any:
    """How far a chi-square lies above what the best of `searched` useless blocks would reach.

    The critical value is Laurent and Massart's (2000) bound on the tail.
    """
    tail = 1.5 + math.log(searched)
    return chi_square - terms - 2 * np.sqrt(terms * tail) - 2 * tail


class LeastSquares:
    """A fit of several targets by one set of terms. Each target, and each term, is an array row.

    One factor may have any number of classes, since its means are subtracted instead of solved for.
    """

    def __init__(self, targets: Floats, weights: Floats | None, memory: float = 1.0) -> None:
        """`memory` is the number of rows that count as one in the tests of significance."""
        self.rows = targets.shape[1]
        self._roots = np.ones(self.rows) if weights is None else np.sqrt(weights)
        self._is_weighted = weights is not None
        self._memory, self._design_effect = memory, float(np.mean(self._roots**4))
        self.factor: Codes | None = None
        self._basis = self._roots[None] / math.sqrt(self.rows)  # orthonormal, and weighted
        self._left = self._outside(targets * self._roots)
        self._totals = _squares(self._left)

    @property
    def terms(self) -> int:
        """The number of terms, without the factor's."""
        return len(self._basis)

    @property
    def freedom(self) -> int:
        return self.rows - self.terms - (0 if self.factor is None else len(self._masses))

    def noise(self) -> Floats:
        """The residuals, so scaled that a sum over m rows has variance m if nothing is left."""
        scores = self._left * self._roots
        is_open = _squares(self._left) > _FLAT**2 * self._totals
        return (
            scores
            * (is_open * np.sqrt(self.freedom / self._memory / (_squares(scores) + 1e-300)))[
                :, None
            ]
        )

    def residuals(self, values: Floats) -> Floats:
        return self._outside(values * self._roots) / self._roots

    def leverages(self) -> Floats:
        """Each row's share in its own fitted value."""
        own = 0 if self.factor is None else self._roots**2 / self._masses[self.factor]
        return np.einsum("ij,ij->j", self._basis, self._basis) + own

    def directions(self, terms: Floats) -> Floats:
        """An orthonormal basis of what some terms add to the fit."""
        return self._orthonormal(self._weighted(terms))

    def gain(self, terms: Floats) -> tuple[float, int]:
        """The largest likelihood-ratio statistic that some terms earn for any target, and how many
        directions they add. It takes a third of the work of finding those directions.
        """
        gram, squares, sums = self._normal_equations(terms)
        lengths = np.sqrt(squares) + 1e-150
        white = whitener(gram / lengths / lengths[:, None], _FLAT / len(terms)) / lengths
        return float(self._statistics(_squares(sums @ white.T), len(white)).max()), len(white)

    def robust_gain(self, directions: Floats) -> float:
        """The gain, deflated if the noise is largest in the rows that the directions weigh most."""
        slopes, terms = self._left @ directions.T, len(directions)
        squares = np.square(self._left)
        local = np.einsum("ij,j->i", squares, np.einsum("ij,ij->j", directions, directions))
        inflation = np.maximum(local / (terms * squares.mean(axis=1) + 1e-300), 1)
        return float((self._statistics(_squares(slopes), terms) / inflation).max())

    def factor_gain(self, codes: Codes) -> float:
        """The gain of the classes of a factor, or a little less."""
        masses = np.bincount(codes, self._roots**2)
        sums = self._class_sums(self._left, codes)
        statistics = self._statistics((sums**2 / masses).sum(axis=1), len(masses) - 1)
        return float(statistics.max() / self._design_effect)

    def add(self, directions: Floats) -> None:
        directions = self._orthonormal(directions)  # the second pass removes the first's round-off
        self._basis = np.vstack([self._basis, directions])
        self._left = self._outside(self._left)

    def add_factor(self, codes: Codes) -> None:
        if self.factor is not None:
            self.add(self.directions(np.eye(codes.max() + 1)[:, codes]))
            return
        self.factor, self._masses = codes, np.bincount(codes, self._roots**2)
        basis, self._basis = self._basis, self._basis[:0]
        self.add(self._orthonormal(basis))

    def coefficients(self, terms: Floats, target: int) -> Floats:
        """The slopes that some terms would get, if they were added."""
        gram, squares, sums = self._normal_equations(terms)
        gram.flat[:: len(gram) + 1] += 1e-9 * gram.diagonal().mean() + _FLAT * squares + 1e-300
        return np.linalg.solve(gram, sums[target])

    def _normal_equations(self, terms: Floats) -> tuple[Floats, Floats, Floats]:
        """The Gram matrix of what the fit leaves of some terms, the terms' own sums of squares, and
        their products with each target's residuals.
        """
        terms = self._weighted(terms)
        gram, inside = terms @ terms.T, terms @ self._basis.T
        if self.factor is not None:
            inside = np.hstack([inside, self._class_sums(terms, self.factor) / self._masses**0.5])
        return gram - inside @ inside.T, gram.diagonal(), self._left @ terms.T

    def _weighted(self, rows: Floats) -> Floats:
        return rows * self._roots if self._is_weighted else rows

    def _class_sums(self, rows: Floats, codes: Codes) -> Floats:
        places = codes.astype(np.intp)
        return np.array([np.bincount(places, row) for row in self._weighted(rows)])

    def _statistics(self, explained: Floats, terms: int) -> Floats:
        """With Bartlett's correction, so that they are chi-square among few rows too."""
        left = _squares(self._left)
        shares = np.where(left > _FLAT**2 * self._totals, explained / (left + 1e-300), 0)
        return (
            -(self.freedom - terms / 2 - 1) / self._memory * np.log(np.maximum(1 - shares, _FLAT))
        )

    def _outside(self, rows: Floats) -> Floats:
        if self.factor is not None:
            means = self._class_sums(rows, self.factor) / self._masses
            rows = rows - self._weighted(means.take(self.factor, axis=1))
        return rows - (rows @ self._basis.T) @ self._basis

    def _orthonormal(self, rows: Floats) -> Floats:
        if not len(rows):
            return rows
        lengths = np.sqrt(_squares(rows)) + 1e-300
        rows = self._outside(rows)
        correlations = rows @ rows.T / lengths / lengths[:, None]
        return whitener(correlations, _FLAT / len(rows)) / lengths @ rows


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
