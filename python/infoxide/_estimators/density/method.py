"""The method object: from columns to a model's held-out score."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from ..._inputs import (
    EstimationError,
    Options,
    Variable,
    categorical_of,
    check_choice,
    numeric_of,
    varying,
)
from ..._utils.blas import one_blas_thread
from ..base import Method
from ..common.copies import repeated_row_warnings
from ..common.cross_fitting import make_folds
from ..common.moments import Floats
from ..common.redundancy import no_density
from ..estimate import Estimate
from ..problems import Entropy
from . import renyi
from .categories import can_count, counted, network_losses, split_by_size, tree_losses
from .columns import as_modelled, context_of, is_continuous, with_density
from .flow import DeterminedError, UnsuitedError
from .models import NAMES, NETWORK, Scorer

FEWEST_ROWS = 20
#: Models are compared, and networks trained, on just enough folds to hold out this many rows.
_TRIAL_ROWS = 500
#: Leaving further categorical columns out of the continuous ones' model only loosens the bound.
_MOST_CONDITIONS = 128


@dataclass(frozen=True)
class Density(Method):
    r"""Entropy from a density model that is scored on rows it has not seen.

    Any density $q$ bounds the entropy from above, $H(p) \le -E_p \log q$, so a poor model can only
    overestimate. Each quarter of the rows is scored by a fit to the rest, and the expected cost of
    estimating the parameters is subtracted. Continuous columns are modelled given the categorical
    ones. ``method="auto"`` chooses among these models.

    Parameters
    ----------
    model : str
        Of the continuous columns: ``"normal"``, ``"independent"``, ``"elliptical"``,
        ``"composition"`` (positive parts of a total), ``"mixture"`` (of normal distributions),
        ``"copula"``, ``"components"`` (ICA), ``"additive"`` (splines of the earlier columns) or
        ``"additive copula"``. An autoregressive network refines one of the last four if
        ``" network"`` follows its name.
    categories : {"counts", "network"}
        Of the categorical columns: the counts of their joint classes, or of pairs along a Chow-Liu
        tree if those are too many; or an autoregressive network.

    Notes
    -----
    At ``alpha`` from 0.5 up it gives Renyi's entropy of the fitted model, which is no bound. Given
    other columns, that is Arimoto's conditional entropy.

    References
    ----------
    Cover and Thomas (2006). Elements of Information Theory, 2nd edition. Wiley.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> cube = np.random.default_rng(1).uniform(0, 2, size=(5_000, 10))
    >>> round(ix.entropy(cube, method=ix.Density("independent"), base=2))
    10
    """

    model: str = "copula"
    categories: Literal["counts", "network"] = "counts"

    name: ClassVar[str] = "density"
    quantities: ClassVar[frozenset[str]] = frozenset({"entropy"})
    renyi_quantities: ClassVar[frozenset[str]] = quantities
    structured_quantities: ClassVar[frozenset[str]] = quantities

    def __post_init__(self) -> None:
        check_choice("model", self.model, NAMES)
        check_choice("categories", self.categories, ("counts", "network"))

    def encoding(self, variable: Variable) -> Variable:
        return variable

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        return Fits(replace(problem, given=()), options).estimate(self)

    def conditional_entropy(self, problem: Entropy, options: Options) -> Estimate:
        return Fits(problem, options).estimate(self)


class Fits:
    """The density models of one problem. Each is fitted once, however often it is asked for.

    Losses are minus the log density, as (terms, rows), and NaN at the rows that were not scored.
    """

    def __init__(self, problem: Entropy, options: Options) -> None:
        if options.alpha != 1:
            renyi.check_order(options.alpha, "entropy", most=math.inf)
        self._problem, self._alpha, self._structure = problem, options.alpha, problem.structure
        self._options = replace(options, alpha=1, pointwise=True)
        x = as_modelled(varying(problem.x))
        self.classes, self.numbers = categorical_of(x), numeric_of(x)
        self._folds = make_folds(problem.rows, problem.structure, options.generator("folds"))
        if len(self._folds) < 2 or min(len(f.fitted) for f in self._folds) < FEWEST_ROWS // 2:
            raise EstimationError(
                f"a density model needs {FEWEST_ROWS} rows that do not depend on each other, and "
                f'{problem} has too few; use method="gaussian"'
            )
        self._trial = math.ceil(_TRIAL_ROWS / len(self._folds[0].held_out))

    def trial(self, model: str) -> Estimate | None:
        """The continuous columns' score on the first folds, if the model suits them."""
        try:
            return self._scored(self._losses(model, self._trial), model)
        except UnsuitedError:
            return None

    def whole_score(self, model: str) -> Estimate:
        """The continuous columns' score on every fold."""
        return self._scored(self._refined(*self._of_numbers(model))[0], model)

    def category_trials(self) -> list[Estimate]:
        """The categorical columns' scores on the first folds, if there is a choice."""
        if self._are_counted or not split_by_size(self.classes)[0]:
            return []
        counts = np.where(np.isnan(self._learned[-1]), np.nan, self._counted)
        return [self._scored(counts, "counts"), self._scored(self._learned, "network")]

    @one_blas_thread()
    def estimate(self, method: Density) -> Estimate:
        # Each part's losses on every fold, and those of any network that refines them.
        parts: list[tuple[Floats, Floats | None]] = [(np.zeros((1, self._problem.rows)), None)]
        if self.classes:
            learns = method.categories == "network" and split_by_size(self.classes)[0]
            parts.append((self._counted, self._learned if learns else None))
        if self.numbers:
            parts.append(self._of_numbers(method.model))
        refined, variances = zip(*(self._refined(*part) for part in parts), strict=True)
        losses, x = np.vstack(refined), self._problem.x
        found = self._scored(losses, method)
        found = replace(
            found,
            stderr=math.sqrt(found.stderr**2 + sum(variances)),
            limits=(-math.inf if any(map(is_continuous, x)) else 0, math.inf),
            warnings=repeated_row_warnings([x])[0] if self._structure.is_plain else (),
        )
        if self._alpha == 1 or len(parts) == 1:
            return found
        # A network's rows alone show its spread of densities.
        finest = np.vstack([plain if better is None else better for plain, better in parts][1:])
        is_normal = method.model == "normal" and not self.classes
        gap = renyi.gap(finest, self._alpha, self._structure, self._problem.given, normal=is_normal)
        error = math.hypot(found.stderr, gap / 10)  # the tails that decide it are hardly seen
        value = found.value + gap
        if not self.numbers:  # categories have no more entropy than if they were uniform
            uniform = sum(math.log(column.classes) for column in self.classes)
            value = min(max(value, 0), max(uniform, found.value))
        return replace(found, value=value, stderr=error, kind="neither", pointwise=None)

    def _scored(self, losses: Floats, method: object) -> Estimate:
        pointwise = losses.sum(axis=0)
        value, error = self._structure.mean(pointwise), self._structure.standard_error(pointwise)
        return Estimate(value, error, "upper bound", method=method, pointwise=pointwise)

    def _refined(self, losses: Floats, better: Floats | None) -> tuple[Floats, float]:
        """`better` where it was scored and its mean gain elsewhere, and the variance that adds."""
        if better is None:
            return losses, 0.0
        gains = losses.sum(axis=0) - better.sum(axis=0)
        shifted = losses - self._structure.mean(gains) / len(losses)
        if len(shifted) != len(better):
            better = better.sum(axis=0)
        variance = self._structure.standard_error(gains) ** 2 * np.isnan(gains).mean()
        return np.where(np.isnan(gains), shifted, better), variance

    def _of_numbers(self, model: str) -> tuple[Floats, Floats | None]:
        try:
            better = self._losses(model, self._trial) if model.endswith(NETWORK) else None
            return self._losses(model.removesuffix(NETWORK), len(self._folds)), better
        except UnsuitedError as reason:
            raise EstimationError(
                f"the density model {model!r} {reason}; choose another for {self._problem}"
            ) from None

    def _losses(self, model: str, folds: int) -> Floats:
        try:
            return self._scorer.losses(model, folds)
        except DeterminedError:
            raise no_density(self._problem.x, self._problem.given) from None

    @cached_property
    def _scorer(self) -> Scorer:
        context = context_of(self.classes[:_MOST_CONDITIONS] + self._problem.given)
        values, log_scales = with_density(self.numbers, self._options)
        return Scorer(values, log_scales, context, self._folds, self._options.seed)

    @property
    def _are_counted(self) -> bool:
        return not self._problem.given and (len(self.classes) < 2 or can_count(self.classes))

    @cached_property
    def _counted(self) -> Floats:
        if len(self.classes) == 1 or can_count(self.classes):
            return counted(self.classes, self._structure, self._options)[None]
        small, large = split_by_size(self.classes)
        return tree_losses(large + small, self._folds[0], self._structure, self._options)

    @cached_property
    def _learned(self) -> Floats:
        small, large = split_by_size(self.classes)
        context, folds = context_of(large + self._problem.given), self._folds[: self._trial]
        losses = network_losses(small, context, folds, self._options.seed)
        if not large:
            return losses
        return np.vstack([tree_losses(large, folds[0], self._structure, self._options), losses])
