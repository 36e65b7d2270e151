"""Dependence from a small network that learns which rows are pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from .. import _native
from .._inputs import Options, Variable, check_range
from . import ratio
from .common.contrastive import Scores, by_distance, contrastive_bound, trial
from .common.cross_fitting import Rows
from .common.moments import symmetric_whitener
from .common.views import Matrix, Views
from .estimate import Estimate
from .held_out import HeldOut
from .problems import Divergence

_Recipe: TypeAlias = tuple[float, float, float, float]
_Checkpoints: TypeAlias = list[_native.Towers]

#: The learning rate, the strength of the shrinkage, the share of the steps before it sets in, and
#: the weight decay. Wide variables try only the first two.
_RECIPES = [
    (0.01, 0.8, 0.2, 0.8),  # few rows
    (0.02, 0.7, 0.08, 0.3),  # many columns that matter
    (0.01, 0.5, 0.2, 2.0),  # dependence in the scale
    (0.003, 1.0, 0.3, 0.1),  # strong dependence
]
#: Training takes this many steps, times the root of the number of rows.
_STEPS = 20
#: Inverse temperatures. Shrinkage leaves the scores too small, and overfitting too large.
_SHARPNESS = (0.35, 0.7, 1, 1.25, 1.6)
_WIDE, _COMPONENTS, _MOST_COLUMNS = 128, 64, 1024


@dataclass(frozen=True)
class Critic(HeldOut):
    r"""Two small networks, trained in Rust, that embed the x and y of one row close together.

    With $F_{ij}$ the score of $x_i$ against $y_j$,

    $$I(x; y) \ge \operatorname{mean}_i \log \frac{e^{F_{ii}}}{\operatorname{mean}_j e^{F_{ij}}}.$$

    It suits nonlinear dependence among many columns, continuous or categorical. The estimate is a
    contrastive lower bound, like InfoNCE, on held-out rows: each quarter of the rows is scored by
    networks trained on the rest. It saturates near log(rows / 4), and at 8 nats.

    For a divergence, the critic is a classifier that tells the two samples apart.

    Parameters
    ----------
    effort : float
        A factor on the length of training, and so on the time.

    References
    ----------
    van den Oord, Li and Vinyals (2018). Representation learning with contrastive predictive coding.
    arXiv:1807.03748.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x = np.random.default_rng(1).normal(size=(3_000, 20))
    >>> y = x[:, 0] * x[:, 1] + np.random.default_rng(2).normal(size=3_000)
    >>> round(ix.mutual_info(x, y, method=ix.Critic()), 1)
    0.3
    """

    effort: float = 1.0

    name: ClassVar[str] = "critic"
    quantities: ClassVar[frozenset[str]] = HeldOut.quantities | {"divergence"}
    renyi_quantities: ClassVar[frozenset[str]] = frozenset({"divergence"})
    structured_quantities: ClassVar[frozenset[str]] = quantities

    def __post_init__(self) -> None:
        check_range("effort", self.effort, 0.01, 100)

    def encoding(self, variable: Variable) -> Variable:
        return variable

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        return ratio.divergence(problem, options, self.effort)

    def jensen_shannon(self, problem: Divergence, options: Options) -> Estimate:
        return ratio.held_out_log_ratios(problem, options, self.effort).jensen_shannon()

    def score(self, views: Views) -> Estimate:
        return CriticFit(views, self.effort).estimate()


class CriticFit:
    """Each run is trained once, however often it is asked for."""

    def __init__(self, views: Views, effort: float) -> None:
        self._views, (self._x, self._y) = views, _inputs(views)
        self._steps = math.ceil(effort * _STEPS * math.sqrt(views.rows))
        self._tried: dict[_Recipe, tuple[float, _Checkpoints]] = {}

    def first_score(self) -> float:
        """The score on the first fold's held-out rows, for a quarter of the whole cost."""
        return self._on_first_fold(_RECIPES[:2])[0]

    def estimate(self, to_beat: float = -math.inf) -> Estimate:
        """The first fold tries each recipe. Unless it falls short, the others follow the best."""
        views = self._views
        recipes = _RECIPES[:2] if views.features[1].shape[1] > _WIDE else _RECIPES
        value, first, recipe = self._on_first_fold(recipes)
        if value < to_beat:
            return views.nothing_found()
        runs = [first, *self._train([(fold, recipe) for fold in range(1, len(views.folds))])]
        # One stopping point for all folds, so that choosing it hardly inflates their scores.
        towers = max(zip(*runs, strict=True), key=lambda each: trial(views, self._critic(each)))
        return contrastive_bound(views, [self._critic(towers, each) for each in _SHARPNESS])

    def _train(self, runs: Sequence[tuple[int, _Recipe]]) -> list[_Checkpoints]:
        """Each run is a fold and a recipe."""
        folds, seed = self._views.folds, self._views.options.seed
        posed = [(folds[at].fitted.astype(np.uint32), recipe, seed ^ at) for at, recipe in runs]
        return _native.train_critics(self._x, self._y, posed, self._steps)

    def _on_first_fold(self, recipes: Sequence[_Recipe]) -> tuple[float, _Checkpoints, _Recipe]:
        """The best score, with its run and its recipe."""
        new = [recipe for recipe in recipes if recipe not in self._tried]
        for recipe, run in zip(new, self._train([(0, recipe) for recipe in new]), strict=True):
            values = (trial(self._views, self._critic([each]), [0]).value for each in run[1::2])
            self._tried[recipe] = max(values), run
        best = max(recipes, key=lambda recipe: self._tried[recipe][0])
        return *self._tried[best], best

    def _critic(self, by_fold: Sequence[_native.Towers], factor: float = 1) -> Scores:
        def scores(fold: int, rows: Rows) -> Matrix:
            f, g = by_fold[fold].codes(self._x, self._y, rows.astype(np.uint32))
            return by_distance(f * math.sqrt(factor), g * math.sqrt(factor))

        return scores


def _inputs(views: Views) -> list[Matrix]:
    """Each variable about white, and then its log radius, which shows a scale that columns share.

    Where there would be too much to learn, principal components stand for the columns.
    """
    widths = [each.shape[1] for each in views.features]
    sides = []
    for index, side in enumerate(views.features):
        rows, width = side.shape
        if width > _MOST_COLUMNS or min(widths) > _WIDE:
            side = views.components[index][:, :_COMPONENTS]
            side = side / np.sqrt(side.std(axis=0) * side[:, :8].std())
        elif width <= min(rows // 4, 300):
            # The ridge keeps a rare class from being stretched more than tenfold.
            covariance = (side.T @ side).astype(float) / rows + 0.01 * np.eye(width)
            side = side @ symmetric_whitener(covariance).astype(np.float32)
        if width > 1:
            radius = np.log(np.einsum("ij,ij->i", side, side) + 0.1)
            side = np.c_[side, (radius - radius.mean()) / (radius.std() + 0.01)]
        sides.append(np.ascontiguousarray(side, np.float32))
    return sides
