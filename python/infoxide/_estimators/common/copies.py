"""Telling copied rows from rounded or related ones. The default merges them; named methods warn.

Rows repeat beyond chance if they were copied, but also if some columns decide the others, as a
date does its month. So the repeats count as copies only if copying accounts for all that is seen.
"""

import math
from collections.abc import Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import (
    Column,
    Kind,
    evenness,
    joint_codes,
    numeric_of,
    rank_together,
    row_of_each_class,
    take,
)
from .codes import has_arbitrary_order, rises_and_falls
from .originals import Cells, Floats, finest, is_mass

_FEWEST_LEVELS = 50
#: So many of the finest columns are checked for their frequencies, and so many for a factor.
_MOST_CHECKED, _MOST_FACTORS = 3, 8
_MANY_COLUMNS = 8
#: A rounded product shows its factor only if that has at most so many values.
_FEW_FACTORS = 12
#: A smaller share of copied rows hardly moves a classical estimate.
_FEW_COPIES = 0.02
#: A sample's dispersion is 1. That of merged rows may be off by this factor, being estimated.
_TOLERANCE = 1.5
#: Resampling gives a typical row at most so many copies, with a relative variance of at most this.
_MOST_COPIES, _MOST_VARIANCE = 5.5, 0.9
#: The log-likelihood ratio that it takes to merge rows of what may be codes.
_PROOF = 3
#: An outcome varies within items if it does so at least this often, relative to all rows.
_VARIES = 0.1
#: A column that is not rounded has a lower `evenness`.
_UNEVEN = 0.07
COPIES_REMEDY = (
    'Copies, as from resampling, distort this estimator: use method="auto", or drop them'
)


def has_copies(columns: Sequence[Column]) -> bool:
    """Whether some rows are copies of others. One column without ties settles it."""
    numeric = numeric_of(columns)
    if numeric and numeric[0].glimpse.ranks.levels == len(numeric[0].glimpse):
        return False
    if len(columns) >= _MANY_COLUMNS:
        return _copies_in_many(columns) > 0
    rank_together(columns if numeric else ())
    return bool(numeric) and _copies([columns])[0] > 0


def _copies(tables: Sequence[Sequence[Column]]) -> list[int]:
    """For each set of ranked columns, how many rows are copies."""
    counts, suspects = [0] * len(tables), []
    for index, columns in enumerate(tables):
        if any(column.ranks.levels == len(column) for column in columns):
            continue
        if len(columns) >= _MANY_COLUMNS:
            counts[index] = _copies_in_many(columns)
        elif len(_different(columns)) == 1:  # as on the diagonal of a matrix
            counts[index] = min(map(_copies_in_one, dict.fromkeys(columns)))
        else:
            suspects.append(index)
    for index in compress(suspects, _repeat_beyond_chance([tables[i] for i in suspects])):
        counts[index] = _copies_in_several(tables[index])
    return counts


def _repeat_beyond_chance(
    tables: Sequence[Sequence[Column]], anchor: int | None = None
) -> list[bool]:
    ranks = [[column.ranks for column in columns] for columns in tables]
    return _native.repeats_beyond_chance(ranks, anchor) if ranks else []


def _copies_in_one(column: Column) -> int:
    levels, rows = column.ranks.levels, len(column)
    if column.is_categorical or levels >= 0.8 * rows or column.ranks.point_mass():
        return 0
    return rows - levels if is_unevenly_spaced(column) else 0


def is_unevenly_spaced(column: Column) -> bool:
    """Rounding that leaves many ties also leaves evenly spaced values."""
    return column.ranks.levels >= _FEWEST_LEVELS and evenness(column) < _UNEVEN


def _copies_in_many(columns: Sequence[Column]) -> int:
    """Rows that agree by chance leave more that nearly agree. Copies do not, however coarse."""
    joint = columns[0]
    for column in columns[1:]:
        if (joint := joint_codes([joint, column])).classes == len(joint):
            return 0
    rank_together(columns)
    counts = np.bincount(joint.codes)
    if np.median(counts) < _MOST_COPIES and _agree_wholly(columns, joint):
        return int((counts[~is_mass(counts)] - 1).sum())
    return _copies_in_several(columns) if _repeat_beyond_chance([columns])[0] else 0


def _agree_wholly(columns: Sequence[Column], joint: Column) -> bool:
    """Whether rows that agree in three quarters of many columns nearly always agree in all."""
    columns, distinct = _different(columns), row_of_each_class(joint)
    if (count := len(columns)) < _MANY_COLUMNS:
        return False
    quarters = [joint_codes(columns[i * count // 4 : (i + 1) * count // 4]) for i in range(4)]
    fewest = min(joint_codes(each).classes for each in combinations(take(quarters, distinct), 3))
    return joint.classes - fewest <= 0.05 * min(joint.classes, len(joint) - joint.classes)


def _different(columns: Sequence[Column]) -> list[Column]:
    """Without those that rise and fall exactly as another does."""
    return [*{column.ranks.fingerprint: column for column in columns}.values()]


def _copies_in_several(columns: Sequence[Column]) -> int:
    """For rows that repeat beyond chance."""
    if finest(columns).is_categorical:
        return 0
    by_levels = sorted(columns, key=lambda column: -column.ranks.levels)
    cells, different = Cells(columns), _different(by_levels)
    copies = int((cells.counts - cells.originals).sum())
    if copies < _FEW_COPIES * len(cells.codes):
        return 0
    fine = (c for c in numeric_of(different) if c.ranks.levels == len(cells.counts))
    if sum(c.kind is Kind.CONTINUOUS and is_unevenly_spaced(c) for c in fine) > 1:
        return copies  # whatever else the table holds, such as row numbers
    checked = {c: _frequencies(cells, c) for c in numeric_of(by_levels[:_MOST_CHECKED])}
    # The more columns agree, the more evidence it takes to doubt that the rows were copied.
    if any(max(-f.for_copies, f.too_even) > len(different) - 1 for f in checked.values()):
        return 0
    if _agree_wholly(columns, joint_codes(columns)):
        return copies
    if _follow_from_items(cells, different):
        return 0
    most = by_levels[0].ranks.levels
    codes = [f for c, f in checked.items() if f.may_be_codes and 2 * c.ranks.levels > most]
    return 0 if _follow_from_codes(cells, codes) or _follow_from_a_factor(columns) else copies


class _Frequencies(NamedTuple):
    """What the frequencies of a column's values say. The numbers are log-likelihood ratios."""

    #: Copies make neighbouring ones differ more than a sample's do. Negative if they do not.
    for_copies: float
    #: Merging must undo that and no more, whereas it leaves one row for each date of a calendar.
    too_even: float
    #: Codes differ all the same.
    too_uneven: float
    #: Whole or evenly spaced numbers may be, unless their histogram has the hump of an amount.
    may_be_codes: bool


def _frequencies(cells: Cells, column: Column) -> _Frequencies:
    def misfit(dispersion: float) -> float:
        """The log-likelihood ratio against a dispersion of 1. Overlapping bends count half."""
        return column.ranks.levels / 4 * (dispersion - 1 - math.log(max(dispersion, 1e-3)))

    counts, originals, squares = cells.on_grid(column)
    as_sample, as_copies = _dispersion(counts, counts), _dispersion(counts, squares)
    merged = _dispersion(originals, originals)
    is_numbering = not (column.floats() % 1).any() or evenness(column) > 0.8
    return _Frequencies(
        for_copies=misfit(max(as_sample, 1)) - misfit(min(as_copies, 1)),
        too_even=misfit(min(merged * _TOLERANCE, 1)) / 2,
        too_uneven=misfit(max(merged / _TOLERANCE, 1)),
        may_be_codes=is_numbering and not rises_and_falls(originals),
    )


def _dispersion(counts: Floats, variances: Floats) -> float:
    """The variance of the counts from place to place, as a multiple of the one expected."""
    bends, expected = np.diff(counts, 2) ** 2, np.convolve(variances, [1, 4, 1])[2:-2]
    ratios = bends[expected > 0] / expected[expected > 0]
    return float(ratios.clip(max=16).mean()) if len(ratios) > 3 else 1.0


def _follow_from_codes(cells: Cells, codes: Sequence[_Frequencies]) -> bool:
    """Related codes repeat rows more often than anything is resampled, so copies need proof."""
    if not codes or np.gcd.reduce(cells.counts) > 1:  # no sample repeats all its rows alike
        return False
    is_shown = sum(each.for_copies for each in codes) > _PROOF
    fits = all(each.too_uneven < 1 for each in codes) and _has_few_copies_of_each(cells)
    return not (is_shown and fits)


def _has_few_copies_of_each(cells: Cells) -> bool:
    """As resampling gives, apart from a small class that may have many."""
    counts, originals, classes = cells.counts, cells.originals, cells.classes
    copies = (np.bincount(classes, counts) / np.bincount(classes, originals))[classes]
    variance = np.mean((counts / copies - originals) ** 2 / originals)
    return bool(np.median(copies.repeat(originals)) < _MOST_COPIES and variance < _MOST_VARIANCE)


def _follow_from_items(cells: Cells, by_levels: Sequence[Column]) -> bool:
    """Whether the rows repeat because the finest columns describe recurring items, such as sites.

    Those then repeat even among distinct rows, and only an outcome's own ties can show copies.
    """
    distinct = take(by_levels, cells.rows)
    if evenness(distinct[0]) < _UNEVEN:
        width = 1
    elif len(distinct) > 2 and _repeat_beyond_chance([distinct[:2]])[0]:
        width = 2
    else:
        return False
    items = joint_codes(distinct[:width])
    for index, outcome in enumerate(distinct[width:], width):
        overall = 1 - np.square(np.bincount(outcome.codes, cells.counts) / len(cells.codes)).sum()
        if _disagreement(items, outcome, cells.counts) > _VARIES * overall:
            return outcome.is_categorical or not _repeat_beyond_chance([by_levels], index)[0]
    return False


def _disagreement(items: Column, outcome: Column, counts: NDArray[np.intp]) -> float:
    """How often two rows of an item differ in the outcome, on average over the items."""
    rows = np.bincount(items.codes, counts)
    pairs = joint_codes([items, outcome]).codes
    others = rows[items.codes] - np.bincount(pairs, counts)[pairs]
    differing, repeats = np.bincount(items.codes, counts * others), rows > 1
    return float(np.mean(differing[repeats] / (rows * (rows - 1))[repeats]))


def _follow_from_a_factor(columns: Sequence[Column]) -> bool:
    """Whether the rows repeat because the finest column is another times a coarse factor.

    Revenue and price do, where quantities are few. The factor in its place shows if more is amiss.
    """
    product = finest(columns)
    rest = [column for column in columns if column is not product]
    for column in numeric_of(rest)[:_MOST_FACTORS]:
        factor = Column(product.name, _ratios(product.floats(), column.floats()), Kind.CONTINUOUS)
        if 1 < factor.ranks.levels < 0.8 * product.ranks.levels:
            return not _repeat_beyond_chance([_different([factor, *rest])])[0]
    return False


def _ratios(product: Floats, divisor: Floats) -> Floats:
    """If a few factors give the whole product but for its rounding, as to cents, they stand in."""
    left, divisor = np.flatnonzero(divisor), np.where(divisor, divisor, 1)
    with np.errstate(all="ignore"):
        unit = next((10.0**-d for d in range(5) if (product.round(d) == product).all()), 0)
        ratios, slack = np.nan_to_num(product / divisor), 0.501 * unit / abs(divisor)
        low, high, factors = ratios - slack, ratios + slack, ratios.copy()
    for _ in range(_FEW_FACTORS):
        factors[left] = least = high[left].min(initial=np.finfo(float).max)
        if not len(left := left[low[left] > least]):
            return factors
    return ratios


def has_copies_alone(column: Column) -> bool:
    """Whether a column repeats values that are too finely spaced to have been rounded."""
    return column.kind is Kind.CONTINUOUS and _copies_in_one(column) > 0


def repeated_row_warnings(tables: Sequence[Sequence[Column]]) -> list[tuple[str, ...]]:
    """For each set of ranked columns, a warning if its rows look copied rather than rounded."""
    warnings: list[tuple[str, ...]] = [()] * len(tables)
    for index, copies in enumerate(_copies(tables)):
        if copies and copies >= _FEW_COPIES * len((columns := tables[index])[0]):
            names = " and ".join(dict.fromkeys([columns[0].name, columns[-1].name]))
            warnings[index] = (
                f"{copies:,} of {len(columns[0]):,} rows of {names} are repeated rows, more than "
                f"rounding explains. {COPIES_REMEDY}",
            )
    return warnings


def merged_integer_warnings(columns: Sequence[Column], rows: int, kept: int) -> tuple[str, ...]:
    """A few columns of integers may be related codes, whose rows repeat just as copies do."""
    numeric = numeric_of(columns)
    if len(columns) >= _MANY_COLUMNS or any(c.kind is not Kind.INTEGER for c in numeric):
        return ()
    if not (numeric and has_arbitrary_order(finest(numeric))):
        return ()
    names = " and ".join(dict.fromkeys([numeric[0].name, numeric[-1].name]))
    return (
        f"{rows - kept:,} of {rows:,} rows repeat the integers in {names}, and were taken for "
        "copies, as from a bootstrap. If the integers are codes for classes, the estimate is far "
        "too low: wrap them in ix.labels. If they are amounts, wrap them in ix.continuous",
    )


def copies_together(shuffle: NDArray[np.int64], columns: Sequence[Column]) -> NDArray[np.intp]:
    """An order of the rows, as random as `shuffle`, in which each stands beside its copies."""
    return np.argsort(shuffle[joint_codes(columns).codes], kind="stable")
