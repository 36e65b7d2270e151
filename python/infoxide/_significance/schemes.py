"""Chooses a test's null from the structure of the rows.

==========================  =================================  ===========================
the rows                    independence                       two samples
==========================  =================================  ===========================
independent or sorted       permute the rows                   permute the rows
a series                    shift circularly                   permute blocks
a random walk               shift its differences              permute blocks
groups, or trials           swap them whole                    swap them whole
groups in both samples                                         permute within each
==========================  =================================  ===========================

Copied rows count once. Weights thin the rows to an unweighted sample of their distribution.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._estimators import Dependence, Divergence, EstimationError
from .._estimators.common.diagnostics import is_smooth
from .._estimators.examine import Examined, Problem, examine, on_rows
from .._inputs import Column, Kind, Options, RowStructure, Variable, has_order, memory_of, take
from .resampling import Draw, Null
from .swaps import FEWEST_SWAPPED, Swaps, renumbered, steps_in_groups, swappable, within

#: Sorted rows are shifted too, if their trend is over within this share of them: it costs no
#: power, and such a trend may be memory after all.
_BRIEF_TREND = 1 / 25
#: Beside a series with memory, a fainter autocorrelation than the screen's already matters.
_FAINT_SCORE = 2.5
#: A block of a series is this many windows long, unless a sample would have too few blocks.
_WINDOWS_PER_BLOCK, _FEWEST_BLOCKS = 4, 8
_FEWEST_THINNED = 10
#: Rows that need no further look.
SETTLED = RowStructure(knows_memory=True, examined=True)


class Scheme(NamedTuple):
    """The rows on which a test of independence is made, and how they are rearranged."""

    problem: Dependence | None
    #: Whether rows move far, by shifts or swaps. Otherwise they are permuted among similar rows.
    moves_far: bool = False
    swaps: Swaps | None = None
    #: Whether the variables move as they are, and not as residuals.
    is_raw: bool = False


def independence_scheme(problem: Dependence | None, null: Null, options: Options) -> Scheme:
    if problem is None:
        return Scheme(None, null == "shift")
    stated = problem.structure
    found = _unweighted(problem, null is None, options)
    problem, structure = found.problem, found.problem.structure
    if null is not None:
        return Scheme(_plain(problem), null == "shift")
    if structure.groups is not None:
        return _by_groups(problem, found.is_long, options)
    if found.is_long:
        return Scheme(_plain(_differences(problem)), True)
    is_series = stated.times is not None or structure.window > 0
    if not (is_series or stated.knows_memory):
        is_series = 0 < found.memory.span <= _BRIEF_TREND * problem.rows or _has_faint_memory(
            problem
        )
    return Scheme(_plain(problem), is_series)


def _unweighted(problem: Problem, seeks_memory: bool, options: Options) -> Examined[Problem]:
    if (weights := problem.structure.weights) is not None:
        # Rejection sampling keeps a test exact, which a weighted statistic would not.
        chances = options.generator("thinning").random(problem.rows)
        kept = np.flatnonzero(chances * weights.max() < weights)
        problem = on_rows(problem, kept)
        rows = min(problem.x_rows, problem.y_rows) if isinstance(problem, Divergence) else len(kept)
        if rows < _FEWEST_THINNED:
            raise EstimationError(
                f"the weights are too uneven for a test, which would keep only {rows} rows; clip "
                "the largest"
            )
    structure = replace(problem.structure, weights=None)
    if not seeks_memory:
        structure = replace(structure, knows_memory=True)
    return examine(replace(problem, structure=structure))


def _plain(problem: Dependence) -> Dependence | None:
    """Without the weights that copies left, and without columns that have become constant."""
    unweighted = replace(problem, structure=replace(problem.structure, weights=None))
    return unweighted.take(slice(None))


def _has_faint_memory(problem: Dependence) -> bool:
    """Whether one variable has memory, and another may have some that the screen missed."""
    variables = problem.variables
    faint = (not has_order(v) and max(c.serial_score for c in v) > _FAINT_SCORE for v in variables)
    return any(faint) and any(memory_of(each, problem.given).window for each in variables)


def _each_column(problem: Dependence, change: "partial[Column]") -> Dependence:
    *variables, given = (tuple(map(change, v)) for v in (*problem.variables, problem.given))
    return replace(problem, variables=tuple(variables), given=given)


def _differences(problem: Dependence) -> Dependence:
    """Independent series have independent differences, and those of a walk are stationary.

    The change in a curved effect depends on the level of its cause too, so that stays given.
    """
    groups, rows = problem.structure.groups, np.arange(1, problem.rows)
    rows = rows if groups is None else rows[groups[1:] == groups[:-1]]
    steps = _each_column(problem, partial(_difference, rows))
    levels = take(tuple(filter(is_smooth, problem.given)), rows - 1)
    return replace(steps, given=steps.given + levels, structure=problem.structure.take(rows))


def _difference(rows: NDArray[np.intp], column: Column) -> Column:
    if column.is_categorical or not is_smooth(column):
        return column.take(rows)
    values = column.floats() / 2  # so that no difference overflows
    return Column(column.name, values[rows] - values[rows - 1], Kind.CONTINUOUS)


def _seed(options: Options) -> int:
    return int(options.generator("swaps").integers(2**63))


def _by_groups(problem: Dependence, is_long: bool, options: Options) -> Scheme:
    groups, times = problem.structure.groups, problem.structure.times
    assert groups is not None
    if times is None:
        kept, swaps = swappable(groups, steps_in_groups(groups), _seed(options))
        return Scheme(_plain(on_rows(problem, kept)), True, swaps)
    if is_long:
        return _by_groups(_differences(problem), False, options)
    kept, swaps = swappable(groups, times - times.min(), _seed(options))
    if len(swaps.strata) >= FEWEST_SWAPPED:
        problem, cells = (
            on_rows(problem, kept),
            swaps.steps * len(swaps.strata) + swaps.strata[swaps.groups],
        )
    else:
        swaps, cells = None, times  # type: ignore[assignment]
    if not all(map(is_smooth, problem.columns())):
        return Scheme(_plain(problem), True, swaps, is_raw=swaps is not None)
    if len(np.unique(groups)) > 1:
        problem = _each_column(problem, partial(_less_evoked_response, renumbered(cells)))
    return Scheme(_plain(problem), True, swaps)


def _less_evoked_response(cells: NDArray[np.uint32], column: Column) -> Column:
    """Less its mean over the trials at each step, which treats all the trials alike."""
    values = column.floats()
    values = values / abs(values).max()
    means = np.bincount(cells, values) / np.bincount(cells)
    return Column(column.name, values - means[cells], Kind.CONTINUOUS)


def two_sample_scheme(problem: Divergence, options: Options) -> tuple[Variable, int, Draw | None]:
    """The pooled rows to compare, how many are x's, and their rearrangements, if not plain ones."""
    found = _unweighted(problem, True, options)
    problem, structure = found.problem, found.problem.structure
    groups, times = structure.groups, structure.times
    if groups is None:
        return problem.pooled, problem.x_rows, None
    in_y = np.arange(problem.rows) >= problem.x_rows
    in_x_too, in_y_too = (np.isin(groups, groups[side]) for side in (~in_y, in_y))
    if (paired := in_x_too & in_y_too).mean() > 0.5:
        kept = np.flatnonzero(paired)
        draw: Draw = partial(within, renumbered(groups[kept]), _seed(options))
    else:
        # A group that is in both samples stays in one, so that the groups are independent.
        usable = ~paired | (in_y == (groups % 2 == 1))
        counts = [len(np.unique(groups[usable & side])) for side in (~in_y, in_y)]
        if times is not None and min(counts) < FEWEST_SWAPPED:
            if not structure.window:
                return problem.pooled, problem.x_rows, None
            groups, usable = _blocks(problem, found.memory.window or structure.window)
        rows = np.flatnonzero(usable)
        groups = renumbered(groups[rows])
        kept, draw = swappable(groups, steps_in_groups(groups), _seed(options), in_y[rows])
        kept = rows[kept]
    problem = on_rows(problem, kept)
    return problem.pooled, problem.x_rows, draw


def _blocks(problem: Divergence, window: int) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Each row's block, and the rows of whole blocks. A gap between blocks keeps them apart."""
    series = problem.structure.groups
    assert series is not None
    steps, sizes = steps_in_groups(series), np.bincount(series)
    longest = min(problem.x_rows, problem.y_rows) // _FEWEST_BLOCKS
    period = max(min(_WINDOWS_PER_BLOCK * window, longest), 1)
    gap = min(window, period) // 2
    blocks, places = np.divmod(steps, period)
    is_whole = blocks * period + period - gap <= sizes[series]
    return renumbered(blocks * len(sizes) + series), is_whole & (places < period - gap)
