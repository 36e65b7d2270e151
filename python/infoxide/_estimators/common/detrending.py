"""Frees the variables of a conditional problem from their conditioning variables z.

Replacing x by (x - m(z)) / s(z) leaves I(x; y | z) as it is, whatever m and s are. If the residuals
then depend on z only through a few fitted values, those can stand in for z.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, compress, islice, product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..._inputs import (
    Column,
    Kind,
    Options,
    RowStructure,
    Variable,
    class_codes,
    is_running_total,
    normal_scores,
    numeric_of,
    take,
)
from ..estimate import Estimate
from ..problems import Dependence
from .close_columns import with_residuals
from .dequantize import dequantized
from .diagnostics import is_smooth
from .encoding import class_features
from .moments import Floats, spans, standardized
from .ordering import in_order
from .redundancy import is_monotone_in
from .regression import MOST_TARGETS, Regression, regress
from .regression_terms import Terms, principal_components, unit_variance
from .slow_regression import carried, refit_if_slow

#: A summary has at most this many columns, each with this share of the first one's variance.
_MOST_SUMMARIES, _LEAST_SHARE = 3, 0.03
#: With this correlation, values and their normal scores are much the same.
_NEARLY_NORMAL = 0.99
#: A residual with less than this share of the variance is round-off, or the error of a spline.
_DETERMINED, _DETERMINED_BY_CURVES = 1e-13, 1e-7
#: The size of the trial fits to raw values and to normal scores.
_TRIAL_ROWS, _TRIAL_TERMS = 700, (70, 20)
#: A curve in a scale or a summary that so many rows would not show cannot move an estimate.
_EVIDENCE = 4000
#: The same for a mean, times the root of the rows, so that its errors still shrink as they grow.
_MEAN_EVIDENCE = 100
#: The screens may miss an effect of a residual with less than this share of its column's variance.
_THIN = 0.01
_OUTLIER = 8  # standard deviations
_MOST_PRODUCTS, _MOST_NOISE_TERMS = 6, 70


@dataclass(frozen=True)
class Residuals:
    """A problem's variables, with each continuous column replaced by its residual."""

    original: Dependence  # also given the differences of close conditioning variables
    variables: tuple[Variable, ...]  # without the columns that z determines
    #: The fitted values that the variables still follow, one in each array row.
    followed: Floats
    #: The rows with a leverage below 1, unlike a row that is alone in its class.
    informative: NDArray[np.bool_]
    is_curved: bool

    @cached_property
    def summary(self) -> Variable:
        return summarize(self.followed, self.original.given)

    def problem(self, conditioning: Literal["summary", "all"]) -> Dependence | None:
        """The problem that is left. None stands for a dependence of exactly 0."""
        given = self.summary if conditioning == "summary" else self.original.given
        left = Dependence(tuple(filter(None, self.variables)), given, self.original.structure)
        if len(left.variables) < 2:
            return None
        return left if self.informative.all() else left.take(self.informative)

    def on_all_rows(self, estimate: Estimate | None) -> Estimate:
        """The estimate for the original problem, from that for the one that is left."""
        if estimate is None:
            return Estimate(0.0, 0.0, pointwise=np.zeros(self.original.rows))
        if estimate.pointwise is None or self.informative.all():
            return estimate
        pointwise = np.full(self.original.rows, np.nan)
        pointwise[self.informative] = estimate.pointwise
        return replace(estimate, pointwise=pointwise)


def detrend(problem: Dependence, options: Options, *, for_test: bool = False) -> Residuals:
    """Regress out the mean and then the scale, and find what else the variables follow.

    Categorical columns, counts and point masses keep their values, which a subtraction would smear.
    A test notices far weaker dependence than an estimate shows, so for one every slope is fitted.
    """
    problem = replace(problem, given=with_residuals(problem.given, _THIN))
    ordered, [given] = in_order(problem.variables), in_order([problem.given])
    # A monotone function of z adds nothing to z.
    variables = [tuple(c for c in each if not is_monotone_in(c, given)) for each in ordered]
    if not any(variables):
        return Residuals(
            problem,
            tuple(variables),
            np.empty((0, problem.rows)),
            np.ones(problem.rows, bool),
            False,
        )
    fits = _Fits(variables, given, problem.structure, options, for_test)
    freed = dict(zip(map(frozenset, ordered), fits.variables(), strict=True))
    restored = tuple(freed[frozenset(each)] for each in problem.variables)
    return Residuals(
        problem, restored, fits.followed(), fits.means.slack > 1e-4, fits.means.is_curved
    )


class _Fits:
    """The regressions of the means, of the scales, and of what is left.

    Each list has an entry for each variable, and each array a row for each column.
    """

    def __init__(
        self,
        variables: list[Variable],
        given: Variable,
        structure: RowStructure,
        options: Options,
        for_test: bool,
    ) -> None:
        self._variables, self._terms, self._weights = variables, Terms(given), structure.weights
        self._smooth = [tuple(filter(is_smooth, each)) for each in variables]
        self._coarse = [tuple(c for c in each if not is_smooth(c)) for each in variables]
        rows, blocks = self._terms.rows, spans(map(len, self._smooth))
        raw = _untied(sum(self._smooth, ()), rows, options)
        values = _on_best_scales(raw, blocks, given, self._terms)
        if any(map(is_running_total, given)):  # the ranks of two totals both just count the rows
            totals = [*map(is_running_total, sum(self._smooth, ()))]
            values[totals] = raw[totals]
        indicators = [_indicators(each, rows) for each in self._coarse]
        targets = [*_split(values, blocks), *filter(len, indicators)]
        fit = partial(regress, terms=self._terms, weights=self._weights, keep_linear=for_test)
        self._evidence = math.inf if for_test else _EVIDENCE
        if not (len(raw) or for_test) and len(numeric_of(given)) <= 1 and has_strata(given):
            self.means = fit(targets, most_terms=0)
            if self.means.is_predicted().any():  # no better fit would give a narrower summary
                self._is_rescaled, self._moments = False, None
                return
        evidence = self._evidence
        if len(raw):
            evidence = max(evidence, _MEAN_EVIDENCE * math.sqrt(structure.effective_rows(rows)))
        fit = partial(fit, evidence=evidence)
        means = refit_if_slow(fit, targets, len(raw), self._terms.raw) if for_test else fit(targets)
        self.means = means
        residuals, errors = means.residuals()[: len(raw)], means.errors[len(raw) :]
        least = _DETERMINED_BY_CURVES if means.is_curved else _DETERMINED
        self._is_open = [residuals[block].var(axis=1) > least for block in blocks]
        if for_test:
            random = options.generator("detrending")
            residuals[blocks[0]] = means.exchangeable_residuals(random)[blocks[0]]
        self._residuals = [
            residuals[b][kept] for b, kept in zip(blocks, self._is_open, strict=True)
        ]
        self._class_errors = [errors[block] for block in spans(map(len, indicators))]
        self._moments = self._fit_noise(self._sizes_and_products())
        self._is_rescaled = bool(self._moments) and self._rescale()
        if self._is_rescaled:
            self._moments = self._fit_noise(self._sizes_and_products())

    def variables(self) -> list[Variable]:
        if not any(self._smooth) or (self.means.is_empty and not self._is_rescaled):
            return self._variables
        parts = zip(self._smooth, self._is_open, self._residuals, self._coarse, strict=True)
        return [
            (*map(_column, (c.name for c in compress(smooth, is_open)), residuals), *coarse)
            for smooth, is_open, residuals, coarse in parts
        ]

    def followed(self) -> Floats:
        first = sum(map(len, self._smooth))
        fits = [self.means.fitted()[first:][self.means.is_predicted()[first:]]]
        if self._moments:
            fits.append(self._moments.fitted()[self._moments.is_predicted()])
        return np.vstack(fits)

    def _fit_noise(self, targets: list[Floats]) -> Regression | None:
        """A fit with few terms, or None if z predicts none of the targets."""
        if not (targets := [*filter(len, targets)]):
            return None
        # Volatility clusters must not be taken for an effect of z, so autocorrelation counts.
        kept = carried(np.vstack(targets)).max()
        memory, most = (1 + kept) / (1 - kept), min(self._terms.rows // 10, _MOST_NOISE_TERMS)
        found = regress(
            targets,
            self._terms,
            self._weights,
            most_terms=most,
            memory=memory,
            evidence=self._evidence,
        )
        return None if found.is_empty else found

    def _rescale(self) -> bool:
        """Divide the residuals by their fitted scale, and say whether that changed any."""
        sizes = [_log_sizes(part) for part in self._residuals]
        if not (scale_fit := self._fit_noise(sizes)):
            return False
        logs = scale_fit.fitted() * scale_fit.is_predicted()[:, None]
        for part, block in zip(self._residuals, spans(map(len, sizes)), strict=True):
            part /= np.exp(logs[block])
        return bool(logs.any())

    def _sizes_and_products(self) -> list[Floats]:
        """The sizes of the residuals' normal scores, and some products across the variables."""
        scores = [_scores(part) for part in self._residuals]
        sizes = [abs(s) if len(s) <= MOST_TARGETS else abs(s).mean(axis=0)[None] for s in scores]
        factors = [[*np.tanh(s), *e] for s, e in zip(scores, self._class_errors, strict=True)]
        pairs = (pair for x, y in combinations(factors, 2) for pair in product(x, y))
        products = [(a * b)[None] for a, b in islice(pairs, _MOST_PRODUCTS)]
        return [unit_variance(each) for each in (*sizes, *products)]


def summarize(fits: Floats, given: Variable) -> Variable:
    """A few columns that hold the fitted values, or the conditioning variables if no more."""
    if not len(fits):
        return ()
    if len(fits) > 1:
        fits = principal_components(fits - fits.mean(axis=1, keepdims=True), _MOST_SUMMARIES)
        fits = fits[fits.var(axis=1) >= _LEAST_SHARE * fits[0].var()]
    if len(numeric_of(given)) <= len(fits) and has_strata(given):
        return given
    return tuple(_column("the fit by given", row.round(9)) for row in fits)


def has_strata(given: Variable) -> bool:
    """Whether nearly all rows have enough others in their class to find neighbours among them."""
    codes = class_codes(given)
    return codes is None or bool(np.quantile(np.bincount(codes)[codes], 0.1) >= 4)


def _column(name: str, values: Floats) -> Column:
    return Column(name, values, Kind.CONTINUOUS)


def _scores(rows: Floats) -> Floats:
    return unit_variance(normal_scores([_column("", row) for row in rows]).T) if len(rows) else rows


def _split(rows: Floats, blocks: list[slice]) -> list[Floats]:
    return [rows[block] for block in blocks if block.stop > block.start]


def _untied(columns: Variable, rows: int, options: Options) -> Floats:
    """Z-scores, dequantised by uniform noise within the rounding step. That changes no information.

    Residuals of values on a grid would reveal their fit, and so seem to depend on each other.
    """
    if not columns:
        return np.empty((0, rows))
    untied = (dequantized(column, options, salt=at)[0] for at, column in enumerate(columns))
    return standardized([_column("", values) for values in untied])[0] * math.sqrt(rows)


def _indicators(columns: Variable, rows: int) -> Floats:
    """What stands for the columns that keep their values: each class's indicator, or scores."""
    parts: list[NDArray[Any]]
    parts = [class_features(c, 32).T[c.classes == 2 :] for c in columns if c.is_categorical]
    if numeric := numeric_of(columns):
        parts.append(normal_scores(numeric).T)
    return unit_variance(np.vstack([np.empty((0, rows)), *parts]))


def _on_best_scales(raw: Floats, blocks: list[slice], given: Variable, terms: Terms) -> Floats:
    """Each column as it is or as normal scores, whichever loses more entropy to a trial fit.

    An effect that adds to the noise needs the first, and one that multiplies it the second. A
    difference of entropies has no units, so the two can be compared.
    """
    if not len(raw):
        return raw
    scores, rows = _scores(raw), raw.shape[1]
    is_skewed = np.einsum("ij,ij->i", raw, scores) < _NEARLY_NORMAL * rows
    if not is_skewed.any():
        return raw
    trial = np.arange(rows)
    if rows > _TRIAL_ROWS:
        extremes = abs(raw).argmax(axis=1)[:_TRIAL_ROWS]
        trial = np.union1d(trial[:: math.ceil(rows / _TRIAL_ROWS)], extremes)
        terms = Terms(take(given, trial))
    removed = []
    for values, most in zip((raw[:, trial], scores[:, trial]), _TRIAL_TERMS, strict=True):
        fit = regress(_split(values, blocks), terms, None, most_terms=most)
        removed.append(_entropy_removed(values, fit.residuals()))
    # A tie goes to the raw values, which have no noise from ranking, unless they have outliers.
    margins = np.where(abs(raw).max(axis=1) < _OUTLIER, 1, -1) / math.sqrt(len(trial))
    return np.where((is_skewed & (removed[1] > removed[0] + margins))[:, None], scores, raw)


def _entropy_removed(values: Floats, residuals: Floats) -> Floats:
    """By Vasicek's estimator: the mean log of the gaps between quantiles."""
    rows = values.shape[1]
    marks = np.linspace(0.5, rows - 1.5, min(math.isqrt(rows), 40) + 1).astype(np.intp)
    before, after = (np.diff(np.sort(each)[:, marks]) + 1e-300 for each in (values, residuals))
    return np.log(before / after).mean(axis=1)


def _log_sizes(part: Floats) -> Floats:
    """For each column, or for a wide variable as a whole. Small sizes are padded."""
    if not len(part):
        return part
    sizes = np.log(abs(part) + np.quantile(abs(part), 0.15, axis=1, keepdims=True) + 1e-300)
    sizes -= sizes.mean(axis=1, keepdims=True)
    return sizes if len(sizes) <= MOST_TARGETS else sizes.mean(axis=0, keepdims=True)
