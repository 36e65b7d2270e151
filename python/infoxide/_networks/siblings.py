"""Replaces a source that only shares its own sources with the target: the target's sibling.

With little noise, a sibling predicts the target better than any global fit to their shared sources
does, so the search prefers it. Local fits are far more precise. They show whether the source's own
noise reaches the target, as it must through a true link.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from .._estimators.common.moments import Floats
from .._inputs import Variable
from .selection import STRONG
from .timeline import Timeline

#: A local fit is quadratic in at most so many variables, and linear in so many others.
_MOST_CURVED, _MOST_LINEAR = 3, 8
_ROWS_PER_FUNCTION, _MOST_QUERIES, _FEWEST_QUERIES = 4, 900, 150
#: The rank correlation from which a source's noise reaches a target, beyond its sampling error.
_PASSED_ON = 0.15


class Term(NamedTuple):
    """A predictor of a target. Only a source has a p-value."""

    column: int
    lag: int
    pvalue: float | None = None


@dataclass(frozen=True)
class Siblings:
    columns: Variable
    timeline: Timeline
    max_lag: int
    level: float

    def replaced(self, terms: Sequence[list[Term]]) -> list[list[Term]]:
        """Each target's terms, with the shared sources in place of a sibling."""
        found = [*terms]
        strong = math.exp(-STRONG * len(self.timeline.places))
        # A sibling may itself have taken an elder one for its source, so this repeats.
        for _ in range(self.max_lag):
            before = [*found]
            for target, chosen in enumerate(before):
                for term in chosen:
                    if term.pvalue is not None and term.pvalue <= strong and term in found[target]:
                        found[target] = self._without(term, target, found) or found[target]
            if found == before:
                break
        return found

    def _without(self, source: Term, target: int, terms: list[list[Term]]) -> list[Term] | None:
        earlier = [each._replace(lag=each.lag + source.lag) for each in terms[source.column]]
        shared = [each for each in earlier if each.pvalue is not None]
        if not 0 < len(shared) <= _MOST_CURVED or max(each.lag for each in shared) > self.max_lag:
            return None
        places = {each[:2] for each in shared}
        kept = [each for each in terms[target] if each != source and each[:2] not in places]
        further = [each for each in earlier if each.pvalue is None]
        used = [Term(target, 0), source, *shared, *(kept + further)[:_MOST_LINEAR]]
        if any(self.columns[each.column].is_categorical for each in used[:2]):
            return None
        values = np.array([self._lagged(each) for each in used])
        values = values[:, ~np.isnan(values).any(axis=0) & self.timeline.counted]
        if values.shape[1] < _FEWEST_QUERIES:
            return None
        both, causes, others = np.split(values, [2, 2 + len(shared)])
        errors, roughness = _local_errors(both, causes, others)
        is_chosen = [each[:2] in {term[:2] for term in terms[target]} for each in shared]
        [rival], _ = _local_errors(both[:1], np.vstack([both[1], causes[is_chosen]]), others)
        precise = roughness[1] <= np.median(roughness[1])
        errors, rival, count = errors[:, precise], rival[precise], int(precise.sum())
        wins = np.count_nonzero(abs(errors[0]) < abs(rival))
        pvalue = float(bdtrc(wins - 1, count, 0.5)) * len(terms)
        passed_on = np.asarray(np.corrcoef(errors.argsort(axis=1).argsort(axis=1)))[0, 1]
        if pvalue > self.level or abs(passed_on) > _PASSED_ON + 2 / math.sqrt(count):
            return None
        return kept + [Term(c, lag, None if c == target else pvalue) for c, lag, _ in shared]

    def _lagged(self, term: Term) -> Floats:
        """At each step after the first margin, and NaN where there is no value."""
        column, timeline = self.columns[term.column], self.timeline
        values = np.full(timeline.margin + timeline.length, np.nan)
        known = np.ones(len(column), bool) if column.missing is None else ~column.missing
        seen = column.take(known)
        numbers = seen.codes.astype(float) if seen.is_categorical else seen.floats()
        values[timeline.margin + timeline.places[known]] = numbers / (abs(numbers).max() or 1)
        return values[2 * timeline.margin - term.lag : len(values) - term.lag]


def _local_errors(targets: Floats, causes: Floats, others: Floats) -> tuple[Floats, Floats]:
    """At some rows: the errors of a fit to the row's neighbours, and their size among those."""
    rows, pairs = causes.shape[1], [*combinations_with_replacement(range(len(causes)), 2)]
    queries = np.arange(0, rows, -(-rows // _MOST_QUERIES))
    ranks = causes.argsort(axis=1).argsort(axis=1).T
    count = _ROWS_PER_FUNCTION * (1 + len(causes) + len(pairs)) + 2 * len(others)
    near = np.asarray(KDTree(ranks).query(ranks[queries], count + 1)[1])[:, 1:]
    steps = [each[near] - each[queries, None] for each in (*causes, *others)]
    design = np.stack([np.ones(near.shape), *steps, *(steps[i] * steps[j] for i, j in pairs)], 2)
    design /= np.maximum(abs(design).max(axis=1, keepdims=True), 1e-300)
    gram = design.transpose(0, 2, 1) @ design + 1e-9 * np.eye(design.shape[2])
    changes = targets.T[near] - targets.T[queries, None]
    weights = np.linalg.solve(gram, design.transpose(0, 2, 1) @ changes)
    return -weights[:, 0].T, (changes - design @ weights).std(axis=1).T
