"""Whether series with long memory, or a few groups, share more than unrelated ones do by chance."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._inputs import (
    Column,
    EstimationError,
    Kind,
    Options,
    Variable,
    numeric_of,
    quantiles,
    share_between,
    take,
    varying,
)
from .._inputs.trends import autocorrelation
from .common.moments import Floats, scored
from .common.ordering import in_order
from .estimate import Estimate
from .knn import KNN
from .problems import Dependence

#: The lead over shifted copies that independent walks hardly ever reach: in nats, and as a factor.
_CLEAR_LEAD, _CLEAR_FACTOR = 0.08, 1.1
#: A shift is one memory length, if that lies between these shares of the series, or else the least.
_LEAST_SHIFT, _MOST_SHIFT = 1 / 50, 1 / 15
_MOST_ROWS, _MOST_COLUMNS = 3000, 8
#: Increments span this share of a shift.
_INCREMENT = 1 / 8
#: Their correlation counts from this size, and from this many standard deviations.
_LEAST_CORRELATION, _CLEAR_SCORE = 0.2, 4.5
#: Up to this many groups can line up by chance, if they hold this share of two variables' variance.
_FEW_GROUPS, _STRONG_EFFECT = 30, 0.3
#: So few cannot be paired in enough ways to show any dependence between their levels.
_TOO_FEW_GROUPS, _PAIRINGS = 5, 8
#: In nats: the least estimate that is checked, the least that is missed, and the most by chance.
_NOTICEABLE, _SUBSTANTIAL, _BEYOND_CHANCE = 0.05, 0.5, 1.0


def unless_chance_of_groups(problem: Dependence, estimate: Estimate, options: Options) -> Estimate:
    """If groups that are paired at random reach it, only dependence within them is shown."""
    groups, variables = problem.structure.groups, in_order(problem.variables)
    if groups is None or problem.structure.times is not None or problem.given:
        return estimate
    present = np.flatnonzero(np.bincount(groups))
    if len(present) > _FEW_GROUPS or not _NOTICEABLE < estimate.value < _BEYOND_CHANCE:
        return estimate
    effects = (max(share_between(c, groups) for c in each[:_MOST_COLUMNS]) for each in variables)
    if sum(effect > _STRONG_EFFECT for effect in effects) < 2:
        return estimate
    random, members = options.generator("pairings"), [np.flatnonzero(groups == g) for g in present]
    size = max(_MOST_ROWS // len(members), 1)

    def paired(*, keeps_groups: bool) -> float:
        orders = [
            np.arange(len(members)) if keeps_groups else random.permutation(len(members))
            for _ in variables
        ]
        sizes = np.array([*map(len, members)])[orders].min(axis=0).clip(max=size)
        rows = [
            np.concatenate(
                [random.permutation(members[g])[:n] for g, n in zip(o, sizes, strict=True)]
            )
            for o in orders
        ]
        parts = tuple(filter(None, map(varying, map(take, variables, rows))))
        if len(parts) > 1:
            with suppress(EstimationError):
                null = Dependence(parts, (), problem.structure.take(rows[0]))
                return KNN().best_dependence(null, replace(options, pointwise=False)).value
        return 0.0

    by_chance = [paired(keeps_groups=False) for _ in range(_PAIRINGS)]
    by_chance += [paired(keeps_groups=True)] if len(members) <= _TOO_FEW_GROUPS else []
    if _leads(estimate.value, by_chance):
        return estimate
    subjects = (Column("groups", groups, Kind.CATEGORICAL),)
    within = 0.0
    with suppress(EstimationError):
        within = KNN().best_dependence(Dependence(tuple(variables), subjects), options).value
    if (lost := estimate.value - max(within, 0)) <= 0:
        return estimate
    warning = (
        f"{len(members)} groups are too few to show that {problem} depend on each other between "
        "groups, so this is their dependence within groups; add groups"
    )
    return replace(
        estimate,
        value=max(within, 0.0),
        kind="lower bound",
        pointwise=None if estimate.pointwise is None else estimate.pointwise - lost,
        warnings=estimate.warnings + (warning,) * (lost > _SUBSTANTIAL),
    )


def _leads(own: float, others: Sequence[float]) -> bool:
    return own >= max(max(others) + _CLEAR_LEAD, max(others) * _CLEAR_FACTOR)


def stands_clear(problem: Dependence, length: int, options: Options) -> bool:
    """Spurious dependence comes from slow drift, which a short shift leaves as it is.

    `length` is that of the memory. The shift keeps a cycle, such as the day, in step. Where the
    drift hides a real dependence, the increments may still show it.
    """
    n, variables = problem.rows, in_order(problem.variables)
    unit = length if _LEAST_SHIFT <= length / n <= _MOST_SHIFT else math.ceil(_LEAST_SHIFT * n)
    cycles = _whole_cycles([column for each in variables for column in each], unit)
    unit, step = (
        min(cycles, key=lambda each: abs(each - lag), default=lag)
        for lag in (unit, math.ceil(_INCREMENT * unit))
    )
    own, *shifted = (
        _shifted(variables, problem.given, unit, count, options) for count in (0, -2, -1, 1, 2)
    )
    if _leads(own, shifted):
        return True
    return not problem.given and _move_together(variables, step)


def _whole_cycles(columns: Sequence[Column], shift: int) -> list[int]:
    """The lags at which the series' steps repeat, about as well as at any lag from `shift`."""
    n = len(columns[0])
    steps = np.diff([quantiles(column) for column in columns[:_MOST_COLUMNS]])
    found = autocorrelation(steps).mean(axis=0)[: int(_MOST_SHIFT * n) + 2]
    least = max(4.5 / math.sqrt(n), 0.7 * found[shift // 2 + 1 :].max(initial=0))
    peaks = found[1:-1] > np.maximum(found[:-2], found[2:]).clip(min=least)
    return [1 + int(lag) for lag in np.flatnonzero(peaks)]


def _shifted(
    variables: Sequence[Variable], given: Variable, unit: int, count: int, options: Options
) -> float:
    """The dependence once every other variable has moved by `count` units."""
    n = len(variables[0][0])
    rows = np.arange(2 * unit, n - 2 * unit, -(-n // _MOST_ROWS))
    parts = (varying(take(v, rows + i % 2 * count * unit)) for i, v in enumerate(variables))
    if len(kept := tuple(filter(None, parts))) < 2:
        return 0.0
    problem = Dependence(kept, varying(take(given, rows)))
    return KNN().best_dependence(problem, replace(options, pointwise=False)).value


def _move_together(variables: Sequence[Variable], step: int) -> bool:
    """Whether some increments correlate far more than they do at all circular shifts."""
    first, second = (
        _increments([column for each in variables[side::2] for column in each], step)
        for side in (0, 1)
    )
    for row in first:
        for other in second:
            shifts = np.fft.irfft(np.fft.rfft(row) * np.fft.rfft(other).conj(), len(row))
            if abs(shifts[0]) > max(_LEAST_CORRELATION, _CLEAR_SCORE * shifts.std()):
                return True
    return False


def _increments(columns: Sequence[Column], step: int) -> Sequence[Floats] | Floats:
    """As normal scores. Categories have none."""
    halves = [column.floats() / 2 for column in numeric_of(columns)[:_MOST_COLUMNS]]  # no overflow
    found = varying(Column("increments", v[step:] - v[:-step], Kind.CONTINUOUS) for v in halves)
    return scored(found) if found else []
