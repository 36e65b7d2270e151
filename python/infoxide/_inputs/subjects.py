"""Finds subjects that were not stated, from a trait that stays the same over each one's rows."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from .columns import Column, Variable, evenness, quantiles
from .containers import Kind
from .memory import has_order
from .totals import is_monotone
from .trends import Floats

Groups = NDArray[np.uint32]

_FEWEST_SUBJECTS, _FEWEST_ROWS_EACH = 10, 3
_MOST_COLUMNS = 8
#: Von Neumann's ratio is 1 for unrelated values, and below this for values along a curve.
_ROUGH = 0.4
_EVEN = 0.7


def runs_of_trait(column: Column) -> Groups | None:
    """Each row's run, if a continuous column holds one unrelated value after another.

    Sorting by it would have put the values in order, so the rows are listed by something else.
    Values that fill a grid were chosen, as the numbers of batches are.
    """
    if column.kind is not Kind.CONTINUOUS or not has_order((column,)):
        return None
    levels = column.ranks.level_of_rows()
    changes = np.append(True, levels[1:] != levels[:-1])
    count = int(changes.sum())
    if not _FEWEST_SUBJECTS <= count <= len(column) / _FEWEST_ROWS_EACH or is_monotone(column):
        return None
    is_series = _roughness(levels[changes] * 1.0) < 1 - 3 / math.sqrt(count)
    if is_series or 2 * column.ranks.levels < count or evenness(column) > _EVEN:
        return None
    return (changes.cumsum() - 1).astype(np.uint32)


def hidden_subjects(variables: Sequence[Variable]) -> Groups | None:
    """A trait's runs, if another variable differs between them in ways that the trait misses."""
    for first, second in permutations(variables, 2):
        for trait in first[:_MOST_COLUMNS]:
            if (runs := runs_of_trait(trait)) is None:
                continue
            by_trait = _means(quantiles(trait), runs).argsort()
            for column in second[:_MOST_COLUMNS]:
                if column.is_categorical or not 0 < share_between(column, runs) < 1 - 1e-9:
                    continue
                if _roughness(_means(quantiles(column), runs)[by_trait]) > _ROUGH:
                    return runs
    return None


def share_between(column: Column, groups: Groups) -> float:
    """The share of its ranks' variance that lies between groups, or 0 if chance gives as much."""
    ranks, count = quantiles(column), np.count_nonzero(np.bincount(groups))
    share = float(_means(ranks, groups)[groups].var() / ranks.var())
    return share if share * len(ranks) > count + 3 * math.sqrt(2 * count) else 0.0


def _means(values: Floats, groups: Groups) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups).clip(min=1)


def _roughness(values: Floats) -> float:
    return float(np.mean(np.diff(values) ** 2) / (2 * values.var(ddof=1)))
