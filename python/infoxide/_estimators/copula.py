"""Dependence under a Gaussian or Student copula, scored on held-out rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._inputs import check_flag
from .common.canonical import canonical_variates
from .common.contrastive import corrected
from .common.cross_fitting import Rows
from .common.diagnostics import is_smooth
from .common.moments import Floats, symmetric_whitener, whitener
from .common.screening import pair_strengths, shows_nonlinear_dependence
from .common.views import MOST_COMPONENTS, Views
from .estimate import Estimate
from .held_out import HeldOut
from .latent_copula import LatentFit

_FREEDOMS = [48, 16, 8, 5.6, 4, 2.8, 2, 1.4, 1, 0.7]
#: A model is refuted if mismatched pairs take this many nats from its score.
_REFUTED = 0.1
_MOST_SHARED = 6


@dataclass(frozen=True)
class Copula(HeldOut):
    r"""A Gaussian or Student copula, fitted on some rows and scored on the others.

    It suits monotone dependence and shared volatility in many columns. Canonical correlation
    analysis finds the directions that x and y share, and the likelihood picks Student's degrees of
    freedom. With $T$ the model's log density ratio, the estimate is the Donsker-Varadhan bound

    $$I(x; y) \ge E_{p(x, y)} T - \log E_{p(x) p(y)} e^T.$$

    The last term is 0 if the model is right. So unlike `Gaussian`, it does not take shared
    clusters for strong dependence. It cannot exceed the log of the number of mismatched pairs,
    which is 12 nats for 1,000 rows.

    Parameters
    ----------
    latent : bool
        For counts, ratings, flags and censored values, in up to 32 columns. Each value then stands
        for an interval of a latent normal variable, and the copula has their polychoric
        correlations. The estimate is still of the observed columns, and at most 9 nats.

    References
    ----------
    Olsson (1979). Maximum likelihood estimation of the polychoric correlation coefficient.
    Psychometrika 44.

    Poole et al. (2019). On variational bounds of mutual information. ICML.

    Examples
    --------
    >>> import infoxide as ix
    >>> task = ix.datasets.beyond_normal()["student-5-df2"]
    >>> round(task.value, 2), round(ix.mutual_info(*task.sample(10_000), method=ix.Copula()), 2)
    (0.45, 0.45)
    """

    latent: bool = False

    name: ClassVar[str] = "copula"

    def __post_init__(self) -> None:
        check_flag("latent", self.latent)

    def score(self, views: Views) -> Estimate:
        found = (LatentFit if self.latent else fit_copula)(views).estimate
        return found if found.value > 0 else views.nothing_found()  # T = 0 is the better model


def fit_copula(views: Views) -> "CopulaFit":
    """Heavy tails within x or y can favour Student's copula, though the two share no scale."""
    fit = CopulaFit(views, student=True)
    if math.isinf(fit.freedom) or fit.is_complete:
        return fit
    normal = CopulaFit(views, student=False)
    return normal if normal.is_complete or normal.estimate.value > fit.estimate.value else fit


class CopulaFit:
    def __init__(self, views: Views, *, student: bool) -> None:
        self._views = views
        most = max(min(views.rows // 4, MOST_COMPONENTS), 1)
        #: Whether it sees all the columns, and not only their leading principal components.
        self.is_whole = all(each.shape[1] <= most for each in views.features)
        sides = [
            (each if each.shape[1] <= most else views.components[index][:, :most]).astype(float)
            for index, each in enumerate(views.features)
        ]
        self.freedom, scales = math.inf, None
        is_numeric = [*map(len, views.variables)] == [side.shape[1] for side in sides]
        if (
            student
            and is_numeric
            and self.is_whole
            and all(map(is_smooth, views.problem.columns()))
        ):
            self.freedom, sides, scales = _fit_student(sides)
        self._white = [_whitened(side, self.freedom) for side in sides]
        self._squares = [np.einsum("ij,ij->i", each, each) for each in self._white]
        self._variates = canonical_variates(views, sides, 0, MOST_COMPONENTS, scales)
        # Ranks cannot resolve a residual that is finer than a few of their steps.
        self._rho = np.minimum(
            self._variates.correlations, math.sqrt(1 - min(7 / views.rows, 0.3) ** 2)
        )
        #: The nats in the strongest direction.
        self.strongest = -math.log1p(-(self._rho.max(initial=0) ** 2)) / 2
        self._pointwise, self._gap, excess, self._saturated = self._score()
        self.is_refuted = excess > _REFUTED

    @cached_property
    def is_complete(self) -> bool:
        """Whether the model accounts for all the dependence that quick tests can see."""
        return not (self.is_refuted or self._leaves_dependence())

    @property
    def estimate(self) -> Estimate:
        """A wrong model gains nothing from more rows, so only a right one is corrected."""
        views, share = self._views, float(self.is_complete)
        return corrected(views, self._pointwise, self._gap, share, saturated=self._saturated)

    def _log_ratios(self, fold: int, rows: Rows, *, mismatched: bool = False) -> Floats:
        """T for each of these rows, or for each one's x with each one's y."""
        rho, freedom = self._rho, self.freedom
        u, v = (side[rows] for side in self._variates.by_fold[fold])
        own_u, own_v = (np.square(each) @ (rho**2 / (1 - rho**2)) for each in (u, v))
        u = u * (2 * rho / (1 - rho**2))
        x_squares, y_squares = (each[rows] for each in self._squares)
        if mismatched:
            own_u, x_squares = own_u[:, None], x_squares[:, None]
        # What the correlations add to the squared Mahalanobis distance of the pair.
        added = own_u + own_v - (u @ v.T if mismatched else np.einsum("ij,ij->i", u, v))
        constant = -np.log1p(-(rho**2)).sum() / 2
        if math.isinf(freedom):
            return constant - added / 2
        p, q = (each.shape[1] for each in self._white)
        joint = _log_student(np.maximum(x_squares + y_squares + added, 0), p + q, freedom)
        return (
            constant
            + joint
            - _log_student(x_squares, p, freedom)
            - _log_student(y_squares, q, freedom)
        )

    def _score(self) -> tuple[Floats, float, float, bool]:
        """The held-out scores, the training rows' excess, the bound's last term, and saturation."""
        views, pointwise = self._views, np.full(self._views.rows, np.nan)
        for index, fold in enumerate(views.folds):
            pointwise[fold.held_out] = self._log_ratios(index, fold.held_out)
        block = 192 if views.structure.mean(pointwise) < 2 else 768
        blocks = [(index, fold.held_out[:block]) for index, fold in enumerate(views.folds)]
        pairs = sum(len(rows) * (len(rows) - 1) for _, rows in blocks)
        limit, terms = math.log(pairs), []
        for index, rows in blocks:
            ratios = np.exp(np.minimum(self._log_ratios(index, rows, mismatched=True), limit))
            if (weights := views.structure.take(rows).weights) is not None:
                ratios *= np.outer(weights, weights)
            np.fill_diagonal(ratios, 0)
            terms.append(ratios.ravel())
        # The sum has heavy tails even if the model is right, so its largest terms are left out.
        total = np.partition(np.concatenate(terms), -3)[:-3].sum()
        excess = math.log(max(total / pairs, 1))
        saturated = bool(np.mean(pointwise > limit) > 0.2) and excess < 2
        np.minimum(pointwise, limit, out=pointwise)
        seen = np.full(views.rows, np.nan)
        for index, rows in enumerate(views.seen):
            seen[rows] = np.minimum(self._log_ratios(index, rows), limit)
        gap = views.structure.mean(seen - pointwise)
        return pointwise - excess, gap, excess, saturated

    def _leaves_dependence(self) -> bool:
        """Whether either variable still depends on the other's residual.

        If neither does, the shared directions are normal (Darmois and Skitovich) or Student's.
        """
        rows = self._views.typical_rows
        x, y = (each[rows] for each in self._white)
        pairs = [(x, y), (y, x)]
        shared = min(len(self._rho), _MOST_SHARED)
        if shared and max(x.shape[1], y.shape[1]) > shared + 2:
            # Curvature is likeliest in the shared directions, and stands out among those alone.
            left, _, right = np.linalg.svd(x.T @ y)
            u, v = x @ left[:, :shared], y @ right[:shared].T
            pairs += [(u, v), (v, u), (x, v), (y, u)]
        return any(self._residual_depends(first, second) for first, second in pairs)

    def _residual_depends(self, x: Floats, y: Floats) -> bool:
        left = self._residuals(x, y).astype(np.float32)
        known = (x * np.sqrt(_precisions(x, self.freedom))[:, None]).astype(np.float32)
        if not left.shape[1] or shows_nonlinear_dependence(known, left):
            return True
        return bool(pair_strengths(known, left).max() > 1)

    def _residuals(self, x: Floats, y: Floats) -> Floats:
        """What a regression on x leaves of y, scaled so that the model makes it independent."""
        if not len(self._rho) and math.isinf(self.freedom):
            return y  # subtracting a chance fit would smear ties, and so reveal x
        scales = np.sqrt(_precisions(x, self.freedom))[:, None]
        x, y = x * scales, y * scales
        weighted = x * _precisions(y, self.freedom + x.shape[1])[:, None]
        left = y - x @ np.linalg.lstsq(weighted.T @ x, weighted.T @ y, rcond=None)[0]
        left = _whitened(left, self.freedom + x.shape[1])
        return left * np.sqrt(_precisions(left, self.freedom + x.shape[1]))[:, None]


def _log_student(squares: Floats, dims: int, freedom: float) -> Floats:
    """The log density at these squared distances, but for terms that cancel in a ratio."""
    constant = math.lgamma((freedom + dims) / 2) - math.lgamma(freedom / 2)
    return constant - (freedom + dims) / 2 * np.log1p(squares / freedom)


def _precisions(white: Floats, freedom: float) -> Floats:
    """Each row's weight in the fit of a Student distribution."""
    if math.isinf(freedom):
        return np.ones(len(white))
    return (freedom + white.shape[1]) / (freedom + np.einsum("ij,ij->i", white, white))


def _whitened(matrix: Floats, freedom: float, start: Floats | None = None) -> Floats:
    """By the covariance, or by a few steps towards the scatter matrix of Student's likelihood."""
    white = matrix if start is None else start
    for _ in range(1 if math.isinf(freedom) or start is not None else 3):
        weights = _precisions(white, freedom)
        white = matrix @ symmetric_whitener((matrix.T * weights) @ matrix / weights.sum())
    return white


def _fit_student(sides: list[Floats]) -> tuple[float, list[Floats], Floats | None]:
    """The likeliest degrees of freedom, the columns on that scale, and each row's root weight."""
    from scipy.special import ndtr, stdtrit

    scores = np.hstack(sides)
    (rows, dims), grid = scores.shape, np.linspace(-6, 6, 97)
    axes = whitener(scores.T @ scores / rows, 1e-9).T
    if axes.shape[1] < dims:
        return math.inf, sides, None

    def quantiles(values: Floats, freedom: float) -> Floats:
        return np.sinh(np.interp(values, grid, np.arcsinh(stdtrit(freedom, ndtr(grid)))))

    few, best = scores[:: -(-rows // 2500)], math.inf
    likeliest = (np.square(few).sum() - np.square(few @ axes).sum()) / 2 + 4  # if clearly likelier
    for freedom in _FREEDOMS:
        values = quantiles(few, freedom)
        joint = _log_student(np.square(values @ axes).sum(axis=1), dims, freedom).sum()
        likelihood = joint - _log_student(values**2, 1, freedom).sum()
        if likelihood > likeliest:
            likeliest, best = likelihood, freedom
        elif freedom < _FREEDOMS[0]:
            break
    if math.isinf(best):
        return best, sides, None
    values = quantiles(scores, best)
    scales = np.sqrt(_precisions(_whitened(values, best, values @ axes), best))
    return best, np.hsplit(values, [sides[0].shape[1]]), scales
