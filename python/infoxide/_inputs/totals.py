"""Tells a running total from a column by which the rows were sorted.

Both only rise, by uneven steps. But whatever depends on a sorted column repeats its unevenness,
while another total, or a random walk, has an unevenness of its own.
"""

import math
from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from .columns import Column, Variable
from .trends import Floats

#: A column with fewer values is a few classes, whatever its order.
_FEWEST_LEVELS = 24
_MOST_COLUMNS = 8
_ROUND_OFF = 1e-14
#: This serial score, which is known already, clears most independent rows.
_ORDERED = 3
#: The longest lag of a difference, as a share of the rows.
_REACH = 1 / 40
#: Third differences grow as a power of their lag: 0 for noise, 0.5 for a sum, and 3 for a curve.
_LEAST_POWER, _MOST_POWER = 0.15, 2.2
#: The correlation of signs that counts, in a long sample and in a short one.
_LEAST_AGREEMENT, _MOST_AGREEMENT = 0.25, 0.8


def is_monotone(column: Column) -> bool:
    """Whether it nearly always steps one way, as the first or a later key of a sort does."""
    if column.is_categorical:
        return False
    steps = np.diff(column.ranks.level_of_rows().astype(np.int64))
    fewer, more = sorted((np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)))
    return bool(9 * fewer <= more)


def is_running_total(column: Column) -> bool:
    """Whether it could be one. So could a sorted sample."""
    return column.serial_score > _ORDERED and is_monotone(column) and _is_sum(column)


def unrelated_sums(variables: Sequence[Variable], wanders: Callable[[Column], bool]) -> set[Column]:
    """The running totals, and the totals or walks in other variables that do not follow them."""
    totals = [[*filter(is_running_total, each[:_MOST_COLUMNS])] for each in variables]
    found = set()
    for first, second in permutations(range(len(variables)), 2):
        for other in variables[second][:_MOST_COLUMNS] if totals[first] else ():
            is_sum = other in totals[second] or (wanders(other) and _is_sum(other))
            if is_sum and not any(_follows(other, total) for total in totals[first]):
                found |= {other, *totals[first]}
    return found


def _lags(*columns: Column) -> tuple[int, int, int]:
    """From the mean distance between changes of value, up to a small part of the sample."""
    n = len(columns[0])
    changes = min(np.count_nonzero(np.diff(each.ranks.level_of_rows())) for each in columns)
    shortest = round(n / changes)
    longest = min(max(int(_REACH * n), 9 * shortest), n // 6)
    return shortest, round(math.sqrt(shortest * longest)), longest


def _values(column: Column) -> Floats:
    values = column.floats()
    return values / abs(values).max()


def _unevenness(values: Floats, lag: int) -> Floats:
    """Third differences, which a smooth trend hardly moves, in the direction of that trend."""
    whole, middle = values[3 * lag :] - values[: -3 * lag], values[lag:] - values[:-lag]
    third = whole - 3 * middle[lag:-lag]
    return np.where(abs(third) > _ROUND_OFF, third, 0) * np.sign(whole)


def _is_sum(column: Column) -> bool:
    """Whether its unevenness builds up from step to step, beyond what rounding leaves."""
    if column.is_categorical or column.ranks.levels < _FEWEST_LEVELS:
        return False
    values, lags = _values(column), _lags(column)
    ordered = (np.sort(abs(_unevenness(values, lag))) for lag in lags)
    sizes = [each[: len(each) * 9 // 10].mean() for each in ordered]  # without the outliers
    steps = np.unique(np.append(0, abs(np.diff(values))))
    gaps = np.diff(steps)
    if not min(sizes) or sizes[-1] <= 2 * gaps[gaps > _ROUND_OFF].min(initial=1):
        return False
    near, far = np.diff(np.log(sizes)) / np.diff(np.log(lags))
    return bool(min(near, (near + far) / 2) > _LEAST_POWER and max(near, far) < _MOST_POWER)


def _follows(column: Column, total: Column) -> bool:
    own, other = _values(column), _values(total)
    for lag in _lags(column, total):
        signs = np.sign(_unevenness(own, lag) * _unevenness(other, lag))
        clear = np.clip(3.5 * math.sqrt(lag / len(signs)), _LEAST_AGREEMENT, _MOST_AGREEMENT)
        if signs.sum() > clear * np.count_nonzero(signs):
            return True
    return False
