"""Regression on the conditioning variables, by forward selection of blocks of terms.

All targets share the terms that any of them needs (double selection: Belloni, Chernozhukov and
Hansen 2014). An effect that is left in both x and y would pass for dependence, while a needless
term costs only a degree of freedom.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .least_squares import Codes, LeastSquares, excess
from .moments import Floats
from .regression_terms import Proposal, Terms, principal_components, unit_variance

#: The terms for a wider set of targets are chosen on this many principal components.
MOST_TARGETS = 4
_MOST_ROUNDS = 50
_MOST_VALUES = 1 << 26  # in all nonlinear terms together


@dataclass(frozen=True)
class Regression:
    """A fit of some targets, each of which is an array row."""

    targets: Floats
    fit: LeastSquares
    is_curved: bool

    @property
    def is_empty(self) -> bool:
        return self.fit.freedom == self.fit.rows - 1

    @cached_property
    def errors(self) -> Floats:
        """The targets less their fitted values."""
        return self.fit.residuals(self.targets)

    @cached_property
    def slack(self) -> Floats:
        """One minus each row's leverage. Where it is 0, the row has a term to itself."""
        return np.maximum(1 - self.fit.leverages(), 1e-9)

    def residuals(self) -> Floats:
        """Each row's error when it is left out of the fit, over that error's standard deviation."""
        return self.errors / np.sqrt(self.slack)

    def exchangeable_residuals(self, random: "np.random.Generator") -> Floats:
        """The errors, plus the fit of a shifted copy of them.

        That restores the degrees of freedom which the fit took, and which permuted rows would have.
        """
        shift = random.integers(self.fit.rows // 4, self.fit.rows // 2 + 1)
        noise = np.roll(self.residuals(), shift, axis=1)
        return self.errors + noise - self.fit.residuals(noise)

    def fitted(self) -> Floats:
        """From all rows. Values with each row left out would give that row's target away."""
        return self.targets - self.errors

    def is_predicted(self) -> NDArray[np.bool_]:
        """For each target, whether the terms explain more of it than chance would."""
        terms = self.fit.rows - 1 - self.fit.freedom
        left = self.errors.var(axis=1) / (self.targets.var(axis=1) + 1e-300)
        statistics = -(self.fit.freedom + terms / 2) * np.log(left.clip(1e-300, 1))
        return statistics - terms > 3 * math.sqrt(2 * terms) + 1e-6


class _Choice(NamedTuple):
    """Terms that seem significant."""

    merit: float  # how much they lower Akaike's criterion
    add: Callable[[], bool]  # which fails if they are not significant on a closer look
    columns: tuple[int, ...] | None  # those in which they are curved, or None for class effects


def regress(
    targets: Sequence[Floats],
    terms: Terms,
    weights: Floats | None,
    *,
    keep_linear: bool = False,
    most_terms: int = 400,
    memory: float = 1.0,
    evidence: float = math.inf,
) -> Regression:
    """Fit some sets of targets together, with slopes and up to `most_terms` other terms.

    `keep_linear` keeps even the slopes that are not significant. Curves are sought only if they
    would show in `evidence` rows.
    """
    leading = np.vstack([_leading(each) for each in targets])
    fit, curved, is_curved = LeastSquares(leading, weights, memory), set[int](), False
    if keep_linear and len(terms.raw):
        fit.add(fit.directions(terms.linear))
    most = min(most_terms, _MOST_VALUES // fit.rows) + len(terms.raw)
    share = min(evidence / fit.rows, 1)
    for _ in range(_MOST_ROUNDS):
        noise = fit.noise()
        blocks = partial(_significant_blocks, fit, len(noise), most)
        if _add_best(blocks(terms.lines(noise))):
            continue
        if not most_terms or (terms.are_linear and not terms.factors):
            break
        fitted, noise, blocks = leading[:0], noise * math.sqrt(share), partial(blocks, share=share)
        if len(terms.raw) > 1 and fit.terms > 1:
            # Among rows with equal terms, round-off would give the targets away.
            fitted = unit_variance(leading - fit.residuals(leading)).round(7)
        proposals = [*terms.curves(noise, fitted), *terms.interactions(noise)]
        bends = [*blocks(chain(proposals, terms.ridges(fit, noise, fitted) if proposals else ()))]
        bends += _significant_factors(fit, len(noise), most, terms.factors)
        choice = _add_best(bends) or _add_best(blocks(terms.surfaces(noise, curved)))
        if not choice:
            break
        curved.update(choice.columns or ())
        is_curved = is_curved or choice.columns is not None
    return Regression(np.vstack(targets), fit, is_curved)


def _leading(targets: Floats) -> Floats:
    if len(targets) <= MOST_TARGETS:
        return targets
    return principal_components(targets - targets.mean(axis=1, keepdims=True), MOST_TARGETS)


def _add_best(choices: Iterable[_Choice]) -> _Choice | None:
    ranked = sorted(choices, key=lambda choice: -choice.merit)
    return next((choice for choice in ranked if choice.add()), None)


def _add_block(fit: LeastSquares, block: Floats, searched: int) -> bool:
    directions = fit.directions(block)
    if not len(directions) or excess(fit.robust_gain(directions), len(directions), searched) <= 0:
        return False
    fit.add(directions)
    return True


def _add_factor(fit: LeastSquares, codes: Codes) -> bool:
    fit.add_factor(codes)
    return True


def _significant_blocks(
    fit: LeastSquares, targets: int, most: int, proposals: Iterable[Proposal], share: float = 1
) -> Iterator[_Choice]:
    """Each proposal's blocks, until a larger one is no better. A quarter of the rows stay free.

    They are judged as if by a `share` of the rows.
    """
    room = min(most - fit.terms, fit.freedom - fit.rows // 4 - 2)
    for blocks, searched, columns, patience in proposals:
        previous = -math.inf
        for tried, block in enumerate(blocks, 1):
            if len(block) > room + fit.terms:
                break
            gain, added = fit.gain(block)
            if not added:
                continue
            gain = added + share * (gain - added)
            merit = gain - 2 * added - 2 * math.log(searched)
            if added > room or merit < previous:
                break
            if excess(gain, added, searched * targets) > 0:
                previous = merit
                yield _Choice(merit, partial(_add_block, fit, block, searched * targets), columns)
            elif tried >= patience:
                break


def _significant_factors(
    fit: LeastSquares, targets: int, most: int, factors: Sequence[Codes]
) -> Iterator[_Choice]:
    room = fit.freedom - 2 if fit.factor is None else min(most - fit.terms, fit.freedom - 2)
    for codes in factors:
        classes, gain = int(codes.max()) + 1, fit.factor_gain(codes)
        if classes <= room and excess(gain, classes - 1, len(factors) * targets) > 0:
            yield _Choice(gain - 2 * classes, partial(_add_factor, fit, codes), None)
