"""Rearrangements that break the link between two variables, and keep each one's link to `given`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._inputs import Column, Options, Variable, joint_codes, normal_scores
from .resampling import Draw, Floats, Rows

#: Runge's choice: more neighbours blur the link to `given`, and fewer cost power.
_SWAP_AMONG = 5
#: The most neighbours among which a value is ranked, to find its residual.
_RANK_AMONG = 64
_QUERIES = 1 << 15


def shifts(n: int, n_resamples: int, options: Options) -> Draw:
    """Circular shifts. Short ones count too, or the p-value would be too small."""
    random = options.generator("shifts")
    if n_resamples < n:
        offsets = 1 + random.choice(n - 1, n_resamples, replace=False)
    else:
        offsets = random.integers(n, size=n_resamples)
    twice = np.tile(np.arange(n, dtype=np.uint32), 2)
    shifted = np.lib.stride_tricks.sliding_window_view(twice, n)
    return lambda first, count: shifted[offsets[first : first + count]]


class Surroundings:
    """Which rows are alike in what is given."""

    def __init__(self, given: Variable, n: int, options: Options) -> None:
        self._options = options
        self._measured = [column for column in given if not column.is_labels]
        marked = [column for column in given if column.is_labels]
        self._strata = joint_codes(marked).codes if marked else np.zeros(n, np.uint32)

    def permutations(self) -> Draw:
        """Within the classes of given labels, and among neighbours in given measurements."""
        seed = int(self._options.generator("permutations").integers(2**63))
        if self._measured:
            return partial(_native.shuffle_locally, self._nearest, seed)
        order = np.argsort(self._strata, kind="stable").astype(np.uint32)
        sizes = np.bincount(self._strata).astype(np.uint32)
        return partial(_native.shuffle_strata, order, sizes, seed)

    def hold_on(self, variable: Variable) -> float:
        """How well the given measurements predict a variable: its correlation among neighbours."""
        if not self._measured:
            return 0.0
        scores = normal_scores(variable)
        scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
        return float((scores * scores[self._nearest[:, 1]]).mean(axis=0).max())

    def residual(self, variable: Variable) -> Variable:
        """Each column's values, dealt out again by their rank among the rows that are alike.

        The result is nearly independent of what is given, and holds what the variable adds to it.
        """
        n = len(self._strata)
        random = self._options.generator("residual")
        values = np.column_stack([self._detrended(column, random) for column in variable])
        width = min(math.ceil(2 * math.sqrt(n)), _RANK_AMONG)
        quantiles = random.random(values.shape)
        for rows, neighbors in self._neighbors(width):
            others = (neighbors != np.arange(n)[rows, None]).sum(axis=1)
            for column, found in zip(values.T, quantiles.T, strict=True):
                below = (column[neighbors] < column[rows, None]).sum(axis=1)
                found[rows] = (found[rows] + below) / (others + 1)
        places = quantiles.argsort(axis=0).argsort(axis=0)
        pairs = zip(variable, places.T, strict=True)
        return tuple(replace(c, values=c.values[c.ranks.order()[place]]) for c, place in pairs)

    def _detrended(self, column: Column, random: np.random.Generator) -> Floats:
        """Normal scores without ties, less their linear trend, which neighbours follow poorly."""
        n = len(column)
        scores = normal_scores([column])[:, 0]
        if self._measured and not column.is_labels and column.ranks.levels**2 > n:
            predictors = normal_scores(self._measured)
            predictors -= predictors.mean(axis=0)
            # einsum rounds alike at any thread count, which BLAS does not.
            scatter = np.einsum("ij,ik->jk", predictors, predictors)
            slopes = np.linalg.lstsq(scatter, np.einsum("ij,i->j", predictors, scores), rcond=1e-10)
            scores = scores - np.einsum("ij,j->i", predictors, slopes[0])
        return scores + random.random(n) / n

    @cached_property
    def _nearest(self) -> Rows:
        return np.vstack([found for _, found in self._neighbors(_SWAP_AMONG)]).astype(np.uint32)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to import

        n = len(self._strata)
        shares = np.array([quantiles(column) for column in self._measured] or [np.zeros(n)])
        # Noise deals tied rows their neighbours at random, and strata lie far apart.
        shares += self._options.generator("neighbours").random(shares.shape) * (0.1 / n)
        shares[0] += 4.0 * self._strata
        return KDTree(shares.T)

    def _neighbors(self, width: int) -> Iterator[tuple[slice, NDArray[np.intp]]]:
        """Some rows at a time. Where a stratum runs out, a row stands in for its neighbours."""
        n = len(self._strata)
        for start in range(0, n, _QUERIES):
            rows = slice(start, start + _QUERIES)
            _, found = self._tree.query(
                self._tree.data[rows],
                width,
                p=np.inf,
                distance_upper_bound=2,
                workers=_native.num_threads() if n * width > 20_000 else 1,
            )
            yield rows, np.where(found < n, found, np.arange(n)[rows, None])


def quantiles(column: Column) -> Floats:
    """Each row's mid-rank, as a share between 0 and 1."""
    order, n = column.ranks.order(), len(column)
    ordered = column.values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shares = np.empty(n)
    shares[order] = np.repeat((edges[1:] + edges[:-1]) / (2 * n), np.diff(edges))
    return shares
