"""The terms that a regression on the conditioning variables may use.

Each kind of term has a quick screen, which looks at the residuals and proposes the terms that seem
to be missing. So where a straight line is enough, no curve is ever computed.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..._inputs import Variable, categorical_of, joint_codes, normal_scores, numeric_of, varying
from .least_squares import LeastSquares, excess
from .moments import Floats, standardized, whitener

#: A column with more classes than this is a factor only, and takes no part in products.
_FEW_CLASSES = 12
#: Knots, and the bins of the screen for curves, are evenly spaced between these normal scores.
_REACH = 3.2
_MOST_KNOTS = 256
_MOST_SURFACE_COLUMNS = 5
_MOST_PAIRED_COLUMNS = 128
#: A ridge's own terms take up an error of this angle in its direction.
_CONVERGED = 0.02


class Proposal(NamedTuple):
    """Blocks of terms of one kind, from the smallest to the largest."""

    blocks: Iterable[Floats]
    searched: int = 1  # among how many it was the best
    columns: tuple[int, ...] = ()  # those in which it is not linear
    patience: int = 3  # how many blocks are worth trying, if none is significant


class _Ridge(NamedTuple):
    target: int
    direction: Floats


class Terms:
    """The conditioning variables, in the forms that the screens share."""

    def __init__(self, given: Variable) -> None:
        self.rows = rows = len(given[0])
        numeric, categorical = numeric_of(varying(given)), categorical_of(varying(given))
        classes = [
            column.codes == np.arange(column.classes == 2, column.classes)[:, None]
            for column in categorical
            if column.classes <= _FEW_CLASSES
        ]
        flags = unit_variance(np.vstack([np.empty((0, rows)), *classes]))
        self.raw = self.scores = flags
        if numeric:
            self.raw = np.vstack([standardized(numeric)[0] * math.sqrt(rows), flags])
            self.scores = np.vstack([unit_variance(normal_scores(numeric).T), flags])
        self._numeric = len(numeric)
        #: Whether slopes alone can fit any function, as they can for one column's classes.
        self.are_linear = not numeric and len(classes) == 1
        repeated = [c for c in numeric if _FEW_CLASSES < c.ranks.levels <= rows / 3]
        joint = [joint_codes(categorical)] if len(categorical) > 1 else []
        #: Whatever may have an effect for each of its values. Numbers that repeat may be ids.
        self.factors = [
            *(c.codes for c in categorical if c.classes > _FEW_CLASSES),
            *(c.codes for c in joint if 3 * c.classes <= rows),
            *(c.codes for c in repeated[:_FEW_CLASSES]),
        ]
        self._finest = min(2 ** int(math.log2(max(rows / 3, 4))), _MOST_KNOTS)

    @cached_property
    def linear(self) -> Floats:
        """The columns or, if there are too many for the rows, their principal components."""
        if 2 * len(self.raw) <= self.rows:
            return self.raw
        return principal_components(self.raw, self.rows // 4)

    def lines(self, noise: Floats) -> Iterator[Proposal]:
        """The best single column, and all columns as they are and as normal scores."""
        if not len(self.raw):
            return
        for columns in (self.raw, self.scores):
            chi_squares = np.square(columns @ noise.T) / self.rows
            best = int(chi_squares.max(axis=1).argmax())
            if self._is_promising(chi_squares[best].max(), 1, chi_squares.size):
                yield Proposal([columns[best : best + 1]], len(columns))
            if len(columns) > 1 and self._is_promising(chi_squares.sum(0).max(), len(columns), 1):
                yield Proposal([self.linear if columns is self.raw else columns])

    def curves(self, noise: Floats, fitted: Floats) -> Iterator[Proposal]:
        """A spline or a step, in one column or in the fit so far; and a cubic in every column."""
        width = self._numeric  # an indicator has no curve
        for axes in filter(len, (self.raw[:width], fitted)):
            of_columns = axes is not fitted
            bins = self._bins if of_columns else self._bins_of(fitted)
            chi_squares, freedoms = _binned(bins, noise, self._finest)
            chi_squares = chi_squares.max(axis=1)
            if of_columns and width > 1 and self._is_promising(chi_squares[0].sum(), 3 * width, 1):
                powers = (np.vstack([axes ** (1 + p) for p in range(top)]) for top in (2, 3))
                yield Proposal(powers)
            margins = self._margin(chi_squares, freedoms, len(axes))
            if margins.max() > 0:
                level, axis = divmod(int(margins.argmax()), len(axes))
                columns = (axis,) if of_columns else ()
                intervals = min(8 << level, self._finest)
                yield Proposal(_splines(axes[axis], intervals), len(axes), columns, intervals)
                yield Proposal([_step(axes[axis], noise)], 10 * len(axes), columns)

    def interactions(self, noise: Floats) -> Iterator[Proposal]:
        """A product or a surface in two columns, and all products."""
        width = len(self.raw)
        if not 1 < width <= _MOST_PAIRED_COLUMNS:
            return
        factors, variances = self._multiplicands
        single, noise = factors.astype(np.float32), noise.astype(np.float32)
        sums = np.array([(single * row) @ single.T for row in noise])
        chi_squares = sums**2 / variances
        if self._numeric < width:  # few rows are in two rare classes, and their noise may be large
            squares = single**2
            local = np.array([(squares * row**2) @ squares.T for row in noise])
            chi_squares = sums**2 / np.maximum(variances, local)
        i, j = divmod(int(chi_squares.max(axis=0).argmax()), len(factors))
        searched, pair = len(factors) ** 2 // 2, (i % width, j % width)
        if self._is_promising(chi_squares.max(), 1, searched * len(noise)):
            for both in (self.raw[pair, :], factors[(i, j), :]):
                yield Proposal([np.vstack([both, both[0] * both[1]])], searched, pair)
            if pair[0] != pair[1]:  # in one column, a spline does as well
                yield Proposal(self._surfaces(pair), searched, pair)
        total = np.triu(chi_squares[:, :width, :width]).sum(axis=(1, 2)).max()
        pairs = width * (width + 1) // 2
        if self._is_promising(total, pairs, len(noise)):
            first, second = np.triu_indices(width if pairs <= _MOST_KNOTS else 0)
            quadratic = np.vstack([self.raw, self.raw[first] * self.raw[second]])
            yield Proposal([quadratic], 1, tuple(range(width)))

    def ridges(self, fit: LeastSquares, noise: Floats, fitted: Floats) -> Iterator[Proposal]:
        """A curve along any direction. It has no screen, so it is for where others have passed."""
        width = len(self.raw)
        if not 1 < width <= min(_MOST_PAIRED_COLUMNS, self.rows / 5):
            return
        # The principal Hessian direction (Li 1992) shows a curve that has no slope.
        curvatures, axes = np.linalg.eigh([(self.scores * row) @ self.scores.T for row in noise])
        target, axis = divmod(int(abs(curvatures).argmax()), width)
        starts = [_Ridge(target, axes[target, :, axis])]
        if len(fitted):
            chi_squares, _ = _binned(self._bins_of(fitted) * 8 // self._finest, noise, 8)
            target = int(chi_squares[-1].diagonal().argmax())
            slopes = np.linalg.lstsq(self.raw @ self.raw.T, self.raw @ fitted[target], 1e-9)[0]
            starts.append(_Ridge(target, slopes))
        yield Proposal(self._ridges(fit, starts), width, (), 2)

    def surfaces(self, noise: Floats, curved: Iterable[int]) -> Iterator[Proposal]:
        """A surface in all columns, if they are few, and in those that have needed curves."""
        width, curved = len(self.raw), tuple(sorted(curved))
        if 1 < len(curved) <= _MOST_SURFACE_COLUMNS:
            yield Proposal(self._surfaces(curved), 1, curved)
        if 1 < width <= _MOST_SURFACE_COLUMNS and len(curved) < width:
            cells, count = self._cells
            sums = np.array([np.bincount(cells, row, len(count)) for row in noise])
            chi_square = (sums**2 / np.maximum(count, 1)).sum(axis=1).max()
            if curved or self._is_promising(chi_square, int((count > 0).sum()) - 1, len(noise)):
                yield Proposal(self._surfaces(range(width)), 1, tuple(range(width)))

    def _is_promising(self, chi_square: float, terms: int, searched: int) -> bool:
        return bool(self._margin(chi_square, terms, searched) > 0)

    def _margin(self, chi_square: Any, terms: Any, searched: int) -> Any:
        """Among few rows, a signal inflates the noise that it is measured against."""
        unexplained = np.maximum(1 - 2 * (chi_square - terms) / self.rows, 0.1)
        return excess(chi_square / unexplained, terms, searched)

    @cached_property
    def _bins(self) -> NDArray[np.intp]:
        return self._bins_of(self.scores[: self._numeric])

    def _bins_of(self, scores: Floats) -> NDArray[np.intp]:
        places = (scores + _REACH) * (self._finest / 2 / _REACH)
        return places.clip(0, self._finest - 1).astype(np.intp)

    @cached_property
    def _cells(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each row's cell in a grid over all columns, and the size of each cell."""
        side = 2 * max(round(min(self.rows / 8, 400) ** (1 / len(self.scores)) / 2), 1)
        places = ((np.tanh(0.85 * self.scores) + 1) * (side / 2.000001)).astype(np.intp)
        cells = np.ravel_multi_index(tuple(places), (side,) * len(places))
        return cells, np.bincount(cells)

    @cached_property
    def _multiplicands(self) -> tuple[Floats, Floats]:
        """The scores and their sizes, and the sum of squares of each product of two."""
        factors = self.scores
        if 4 * len(factors) <= _MOST_PAIRED_COLUMNS and self._numeric:
            factors = np.vstack([factors, unit_variance(abs(factors[: self._numeric]))])
        squares = factors**2
        variances = squares @ squares.T + 1
        np.fill_diagonal(variances, 2 * self.rows)
        return factors, variances

    def _surfaces(self, columns: Iterable[int]) -> Iterator[Floats]:
        """Multiquadric radial basis functions, about more and more of the rows."""
        points = self.raw[sorted(set(columns))]
        low, middle, high = np.quantile(points, [0.1, 0.5, 0.9], axis=1)[..., None]
        points = np.arcsinh((points - middle) / np.where(high > low, high - low, 1))
        squares = np.square(points).sum(axis=0)
        gaps = squares.copy()
        # A row of `left` times a column of `right` is a squared distance.
        ones = np.ones(self.rows)
        left, right = np.vstack([-2 * points, ones, squares]).T, np.vstack([points, squares, ones])
        centres: list[int] = []
        for count in (16, 32, 64, 128, 256):
            while len(centres) < count:  # each as far as can be from those before
                centres.append(row := int(gaps.argmax()))
                np.minimum(gaps, left[row] @ right, out=gaps)
            block = left[centres] @ right
            block += 4 * gaps.max() + 1e-6
            yield np.sqrt(block, out=block)

    def _ridges(self, fit: LeastSquares, starts: list[_Ridge]) -> Iterator[Floats]:
        """Finer and finer splines, along the direction that does best with the coarsest."""
        coarse = [self._pursued(fit, start, 6, 4) for start in starts]
        terms, ridge = max(coarse, key=lambda each: fit.gain(each[0])[0])
        yield terms
        for intervals, steps in ((12, 2), (24, 2), (48, 1)):
            terms, ridge = self._pursued(fit, ridge, intervals, steps)
            yield terms

    def _pursued(
        self, fit: LeastSquares, start: _Ridge, intervals: int, steps: int
    ) -> tuple[Floats, _Ridge]:
        """Projection pursuit: a spline along a direction, which Gauss-Newton steps improve.

        The terms of the next step come with it, and take up what error is left in the direction.
        """
        target, direction = start
        for _ in range(steps):
            index = direction @ self.raw
            terms = spline = _spline(index, intervals)
            grid = np.unique(_knots(index, 4 * intervals))
            if len(grid) < 3:
                break
            order, curve = index.argsort(), fit.coefficients(spline, target) @ spline
            slope = np.gradient(np.interp(grid, index[order], curve[order]), grid)
            curve[order] = np.interp(index[order], grid, slope)
            terms = np.vstack([spline, curve * self.raw])
            step = fit.coefficients(terms, target)[len(spline) :]
            step -= direction * (step @ direction) / (direction @ direction)
            stride = float(np.linalg.norm(step) / np.linalg.norm(direction))
            direction = direction + step / max(1, 2 * stride)
            if stride < _CONVERGED:
                break
        return terms, _Ridge(target, direction)


def unit_variance(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])[:, None] + 1e-300)


def principal_components(rows: Floats, count: int) -> Floats:
    """Nearly the first `count`, by a randomized range finder (Halko et al. 2011)."""
    sketch = np.random.default_rng(0).standard_normal((min(2 * count, len(rows)), len(rows))) @ rows
    sketch = sketch @ rows.T @ rows
    loadings = sketch @ rows.T
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-300
    components = whitener(loadings @ loadings.T) @ loadings @ rows
    axes = np.linalg.eigh(components @ components.T)[1]
    return axes.T[::-1][:count] @ components


def _binned(bins: NDArray[np.intp], noise: Floats, finest: int) -> tuple[Floats, Floats]:
    """The chi-square of the bins' means for 4, 8, ... bins, each target and each axis.

    Their degrees of freedom are the same for all targets.
    """
    places = (bins + finest * np.arange(len(bins))[:, None]).ravel()
    weights = [None, *(np.tile(row, len(bins)) for row in (*noise, *noise**2))]
    sums = np.array([np.bincount(places, each, finest * len(bins)) for each in weights])
    sums = sums.reshape(len(weights), len(bins), finest)
    chi_squares, freedoms = [], []
    while sums.shape[2] >= 4:
        totals, squares = sums[1 : 1 + len(noise)], sums[1 + len(noise) :]
        chi_squares.append((totals**2 / np.maximum(squares, sums[0] + 1e-9)).sum(axis=2))
        freedoms.append(np.maximum((sums[0] > 0).sum(axis=1) - 1, 1))
        sums = sums[..., ::2] + sums[..., 1::2]
    return np.array(chi_squares[::-1]), np.array(freedoms[::-1])


def _knots(values: Floats, intervals: int) -> Floats:
    """Quantiles that are evenly spaced in normal scores, so that the tails get their share."""
    return np.sort(values)[np.rint(_shares(intervals) * (len(values) - 1)).astype(np.intp)]


@cache
def _shares(intervals: int) -> Floats:
    scores = np.linspace(-_REACH, _REACH, intervals + 1)[1:-1]
    return np.array([0, *(math.erfc(-score / math.sqrt(2)) / 2 for score in scores), 1])


def _splines(values: Floats, most: int) -> Iterator[Floats]:
    for power in range(most.bit_length()):
        yield _spline(values, 2**power)


def _spline(values: Floats, intervals: int) -> Floats:
    """The cubic B-splines, by Cox and de Boor's recursion on the four that each row touches."""
    inner = np.unique(_knots(values, intervals))
    if len(inner) < 2:
        return np.ones((1, len(values)))
    knots = np.concatenate([inner[:1].repeat(3), inner, inner[-1:].repeat(3)])
    first = np.minimum(np.searchsorted(inner, values, "right") - 1, len(inner) - 2)
    offsets = sliding_window_view(knots[1:], 6).T.take(first, axis=1)  # three on either side
    offsets -= values
    active = np.ones((1, len(values)))
    for degree in (1, 2, 3):
        below, above = offsets[3 - degree : 3], offsets[3 : 3 + degree]
        shares = active / (above - below)
        active = np.zeros((degree + 1, len(values)))
        active[:-1] = above * shares
        active[1:] -= below * shares
    basis = np.zeros((len(inner) + 2, len(values)))
    places = first * len(values) + np.arange(len(values))
    for shift, row in enumerate(active):
        basis[shift:].reshape(-1)[places] = row
    return basis


def _step(values: Floats, noise: Floats) -> Floats:
    """The indicator of the values above the best cut."""
    order, below = values.argsort(), np.arange(1, len(values))
    chi_squares = np.square(noise[:, order].cumsum(axis=1)[:, :-1]).max(axis=0)
    chi_squares *= (np.diff(values[order]) > 0) / (below * below[::-1])
    return (values > values[order[chi_squares.argmax()]])[None].astype(float)
