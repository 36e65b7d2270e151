"""Chooses the lagged variables that predict a target: forward selection, then pruning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .channels import Channel, Features, Lagged, stacked_probes
from .model import Model
from .score_test import best_pair, log_pvalue, screen

#: The level for a target's own past and for covariates. To miss one is worse than to add one.
_LENIENT = 0.05
#: A step tests at most this many candidates, among those that the screen puts this near the level.
_TESTS_PER_STEP, _NEAR = 4, math.log(30)
#: Pairs are screened only among this many candidates, and take this share of the level.
_MOST_PAIRED, _PAIR_SHARE = 256, 0.05
#: Minus the log p-value for each row, of a source that explains about a fifth of what is left.
STRONG = 0.1
#: A target stops gaining predictors at either limit.
_ROWS_PER_VARIABLE, _MOST_VARIABLES = 15, 40


@dataclass(frozen=True, eq=False)
class Pool:
    """Some channels, at each of some lags."""

    channels: Sequence[Channel]
    lags: range

    @cached_property
    def probes(self) -> Features:
        return stacked_probes(self.channels)

    @cached_property
    def members(self) -> list[Lagged]:
        return [Lagged(channel, lag) for channel in self.channels for lag in self.lags]


class Selection:
    """For one target. Its last value is always kept, since a source may act only together with it.

    `sources` may hold the target, which does not count there.
    """

    def __init__(
        self,
        target: Channel,
        covariates: Sequence[Pool] = (),
        sources: Pool | None = None,
        level: float = _LENIENT,
    ) -> None:
        self._target, self._sources, self._level = target, sources, level
        self._pools = [Pool([target], range(1, target.timeline.margin + 1)), *covariates]
        #: The log of the p-value that each candidate must beat (Bonferroni's correction).
        self._cutoffs = {
            each: math.log(_LENIENT / len(pool.members))
            for pool in self._pools
            for each in pool.members
        }
        if sources:
            others = [each for each in sources.members if each.channel is not target]
            self._cutoffs |= dict.fromkeys(
                others, math.log(level * (1 - _PAIR_SHARE) / len(others))
            )
            self._pools.append(sources)
        self.chosen = [Lagged(target, 1)]
        self._tried = {*self.chosen}
        self._log_pvalues: dict[tuple[Lagged, frozenset[Lagged]], float] = {}
        self._pair_margins: dict[Lagged, float] = {}

    def run(self) -> "Selection":
        self._grow()
        self._settle()
        for suspect in self.chosen[1:]:
            if suspect in self.chosen and self._is_proxy(suspect):
                self._settle()
        return self

    def _settle(self) -> None:
        while self._prune() and self._grow():
            pass

    def _is_proxy(self, suspect: Lagged) -> bool:
        """Replace a source if a search without it finds others that leave it nothing to add.

        A precise stand-in for the sum of several sources hides each of them from a greedy search.
        """
        if not self.is_source(suspect) or self._margin(suspect) > -STRONG * suspect.present.sum():
            return False
        if not Model(self._target, self.chosen).is_testable:  # the target is explained in full
            return False
        before = self.chosen, self._tried
        self.chosen = [each for each in self.chosen if each != suspect]
        self._tried = {*before[0]}
        if self._grow() and self._margin(suspect) >= 0:
            return True
        self.chosen, self._tried = before
        return False

    def is_source(self, variable: Lagged) -> bool:
        channels = self._sources.channels if self._sources else ()
        return variable.channel is not self._target and variable.channel in channels

    def pvalue(self, source: Lagged) -> float:
        """Given the others that are chosen, and adjusted for the number of candidates."""
        margin = max(self._margin(source), self._pair_margins.get(source, -math.inf))
        return self._level * math.exp(margin)

    def _margin(self, variable: Lagged, model: Model | None = None) -> float:
        """The log of its p-value over its cutoff, given the other chosen variables."""
        others = [each for each in self.chosen if each != variable]
        if (key := (variable, frozenset(others))) not in self._log_pvalues:
            self._log_pvalues[key] = log_pvalue(model or Model(self._target, others), variable)
        return self._log_pvalues[key] - self._cutoffs[variable]

    def _grow(self) -> bool:
        before = len(self.chosen)
        while len(self.chosen) < _MOST_VARIABLES:
            model = Model(self._target, [*self.chosen])
            if not model.is_testable or model.rows < _ROWS_PER_VARIABLE * len(self.chosen):
                break
            if not (found := self._next(model) or self._next_pair(model)):
                break
            self.chosen += found
            self._tried.update(found)
        return len(self.chosen) > before

    def _next(self, model: Model) -> list[Lagged]:
        candidates, margins = [], []
        for pool in self._pools:
            rough = screen(model, pool.channels, pool.probes, pool.lags).ravel()
            for index in np.flatnonzero(rough < 0):
                each = pool.members[index]
                is_repeat = pool is self._sources and each.channel is self._target
                if not is_repeat and each not in self._tried:
                    candidates.append(each)
                    margins.append(rough[index] - self._cutoffs[each])
        for index in np.argsort(margins, kind="stable")[:_TESTS_PER_STEP]:
            if margins[index] < _NEAR and self._margin(candidates[index], model) < 0:
                return [candidates[index]]
        return []

    def _next_pair(self, model: Model) -> list[Lagged]:
        """Two variables that tell nothing apart, as the inputs of XOR."""
        members = self._sources.members if self._sources else []
        candidates = [each for each in members if each not in self._tried]
        if len(candidates) < 2 or len(members) > _MOST_PAIRED:
            return []
        *pair, found = best_pair(model, candidates)
        cutoff = math.log(self._level * _PAIR_SHARE / math.comb(len(candidates), 2))
        if found >= cutoff:
            return []
        self._pair_margins |= dict.fromkeys(pair, found - cutoff)
        return pair

    def _prune(self) -> bool:
        before = len(self.chosen)
        while len(self.chosen) > 1:
            weakest = max(self.chosen[1:], key=self._margin)
            if self._margin(weakest) < 0:
                break
            self.chosen.remove(weakest)
        return len(self.chosen) < before
