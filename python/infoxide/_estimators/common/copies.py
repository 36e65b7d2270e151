"""Telling copied rows from rounded ones. The default merges them, and named methods warn."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import Column, Kind, evenness, joint_codes, numeric_of, rank_together
from .codes import has_arbitrary_order, may_be_codes, overdispersion

Indices = NDArray[np.intp]

_FEWEST_LEVELS = 50
_MOST_FACTORS, _MOST_INPUTS = 8, 4
_NEXT_LEVELS = 8
_FEW_CLASSES, _PILE = 20, 4
_MANY_COLUMNS, _FEW_COPIES = 8, 5
#: A row with this many times the copies of the tenth commonest is a point mass, and no copy.
_POINT_MASS = 10
COPIES_REMEDY = (
    'Copies, as from resampling, distort this estimator: use method="auto", or drop them'
)


def is_unevenly_spaced(column: Column) -> bool:
    """Rounding that leaves many ties also leaves evenly spaced values."""
    return column.ranks.levels >= _FEWEST_LEVELS and evenness(column) < 0.07


def _copies_in_one(column: Column) -> int:
    levels, rows = column.ranks.levels, len(column)
    suspect = levels < 0.8 * rows and not column.ranks.point_mass() and is_unevenly_spaced(column)
    return rows - levels if suspect else 0


def _finest(columns: Sequence[Column]) -> Column:
    return max(columns, key=lambda column: column.ranks.levels)


def _follow_from_a_grid(columns: Sequence[Column]) -> bool:
    """Whether the rows repeat because one evenly spaced column mostly decides the rest.

    Dates do, and classes beside their predictions. Copies would leave its counts uneven, and share
    a value among several originals.
    """
    finest = _finest(columns)
    if (even := evenness(finest)) <= 0.5:
        return False
    if joint_codes(columns).classes == finest.ranks.levels:  # as on the diagonal of a matrix
        return True
    levels, counts = _cells(columns, finest)
    sizes, commonest = np.bincount(levels, counts), np.zeros(finest.ranks.levels, np.intp)
    np.maximum.at(commonest, levels, counts)
    rivals = np.bincount(levels, 2 * counts >= commonest[levels]) - 1
    if np.mean(rivals == 0) > 1.1 - even / 2:  # the fuller the grid, the more originals meet
        return True
    # The variance of the counts over their mean is 1 for draws, and the copies of a row otherwise.
    sums, copies = sizes[1:] + sizes[:-1], np.average(counts, weights=counts)
    dispersion, noise = (np.diff(sizes) ** 2).sum() / sums.sum(), np.linalg.norm(sums) / sums.sum()
    return bool(even > 0.9 and dispersion * math.exp(5 * noise) < (1 + copies) / 2)


def _follow_from_a_table(columns: Sequence[Column]) -> bool:
    """Whether the rows repeat because some columns, which match only by chance, decide the rest.

    Copies match in every set of columns.
    """
    finest = _finest(columns)
    rest = sorted((c for c in columns if c is not finest), key=lambda c: -c.ranks.levels)
    if len(rest) < 2 or joint_codes([finest, rest[0]]).classes < 1.1 * finest.ranks.levels:
        return False  # where one column decides the next, they match beyond chance
    matches, by_chance, pairs = _matches(rest, finest)
    copied, copies = (matches - by_chance) / max(pairs - by_chance, 1), 1 + matches / len(finest)
    for count in range(1, min(len(rest), 3)):
        for others in combinations(rest[:_MOST_INPUTS], count):
            matches, by_chance, _ = _matches(others, finest)
            expected, noise = copied * (pairs - by_chance), copies * math.sqrt(3 * by_chance)
            if matches - by_chance < expected - max(expected / 2, 3.5 * noise):
                return True
    return False


def _follow_from_codes(columns: Sequence[Column]) -> bool:
    """Whether the rows may repeat because the finest column names classes that predict the rest.

    Among many columns, copies show all the same: the coarser columns alone single them out.
    """
    finest, cells = _finest(columns), joint_codes(columns)
    if not any(may_be_codes(c, cells) for c in columns if c.ranks.levels == finest.ranks.levels):
        return False
    different = {column.ranks.fingerprint: column for column in columns}.values()
    if len(different) < _MANY_COLUMNS:
        return True
    coarser = joint_codes(sorted(different, key=lambda column: column.ranks.levels)[:-2])
    return cells.classes - coarser.classes > 0.01 * (len(cells) - cells.classes)


def _cells(columns: Sequence[Column], finest: Column) -> tuple[Indices, Indices]:
    """For each distinct row, its level of the finest column and its count."""
    _, rows, counts = np.unique(joint_codes(columns).codes, return_index=True, return_counts=True)
    return finest.ranks.level_of_rows().astype(np.intp)[rows], counts


def _matches(others: Sequence[Column], finest: Column) -> tuple[float, float, float]:
    """Of the pairs of rows at one level: those that match, those that would by chance, and all."""
    stride = finest.ranks.levels + _NEXT_LEVELS
    cells = joint_codes(others).codes * np.int64(stride) + finest.ranks.level_of_rows()
    keys, counts = np.unique(cells, return_counts=True)
    levels = keys % stride
    in_level = np.bincount(levels, counts)[levels]
    alike, nearby = _nearby(keys, counts) - counts, _nearby(levels, counts) - in_level
    pairs = counts * (in_level - 1)
    return float(counts @ (counts - 1)), (pairs * alike / nearby).sum(), pairs.sum()


def _follow_from_a_factor(columns: Sequence[Column]) -> bool:
    """Whether the rows repeat because the finest column is another times a coarse factor.

    Revenue and price do, where quantities are few. The factor in its place shows if more is amiss.
    """
    finest = _finest(columns)
    rest = [column for column in columns if column is not finest]
    for column in numeric_of(rest)[:_MOST_FACTORS]:
        with np.errstate(all="ignore"):
            ratios = np.nan_to_num(finest.floats() / column.floats(), posinf=0, neginf=0)
        factor = Column(finest.name, ratios, Kind.CONTINUOUS)
        if 1 < factor.ranks.levels < 0.8 * finest.ranks.levels:
            distinct = {each.ranks.fingerprint: each.ranks for each in (factor, *rest)}
            return not _native.repeated_rows([[*distinct.values()]])[0]
    return False


def _copies(tables: Sequence[Sequence[Column]]) -> list[int]:
    """For each set of ranked columns, how many rows look copied rather than rounded."""
    counts = [0] * len(tables)
    suspects = [
        index
        for index, columns in enumerate(tables)
        if all(column.ranks.levels < len(column) for column in columns)
        and not _finest(columns).is_categorical
    ]
    ranks = [[column.ranks for column in tables[index]] for index in suspects]
    reasons = _follow_from_a_grid, _follow_from_codes, _follow_from_a_table, _follow_from_a_factor
    for index, copies in zip(suspects, _native.repeated_rows(ranks) if ranks else (), strict=True):
        columns = tables[index]
        if len(columns) == 1:
            counts[index] = _copies_in_one(columns[0])
        elif copies:
            counts[index] = 0 if any(explains(columns) for explains in reasons) else copies
    return counts


def has_copies(columns: Sequence[Column]) -> bool:
    """Whether more rows repeat than rounding explains. One column without ties settles it."""
    numeric = numeric_of(columns)
    if not numeric or numeric[0].glimpse.ranks.levels == len(numeric[0].glimpse):
        return False
    rank_together(columns)
    return _has_copies_throughout(columns) or _oversampled_rows(columns) is not None


def _has_copies_throughout(columns: Sequence[Column]) -> bool:
    return _copies([columns])[0] > 0 or _tie_only_together(columns)


def _oversampled_rows(columns: Sequence[Column]) -> NDArray[np.bool_] | None:
    """Beside one rounded column: the rows of classes that pile up on a few scattered values of it.

    Rounding would fill the values in between too, as it does in the other classes.
    """
    finest = _finest(numeric_of(columns))
    others = [column for column in columns if column is not finest]
    count = finest.ranks.levels
    if not others or count < _FEWEST_LEVELS or _finest(others).ranks.levels > _FEW_CLASSES:
        return None
    if (classes := joint_codes(others)).classes > _FEW_CLASSES:
        return None
    cells = classes.codes * np.int64(count) + finest.ranks.level_of_rows()
    table = np.bincount(cells, minlength=classes.classes * count).reshape(-1, count)
    is_shared, is_copied = np.count_nonzero(table, axis=0) > 1, np.zeros(len(table), bool)
    for index, counts in enumerate(table):
        piles = np.flatnonzero(counts >= _PILE)
        if len(piles) >= _POINT_MASS and counts[piles].sum() > 0.9 * counts.sum():
            gaps = np.diff(piles)
            is_scattered = np.bincount(gaps).max() < 0.7 * len(gaps)
            is_copied[index] = is_scattered and is_shared[piles].mean() > 0.5
    if not 0 < is_copied.sum() < len(table):
        return None
    are_codes = finest.kind is not Kind.CONTINUOUS and overdispersion(table[~is_copied].sum(axis=0))
    return None if are_codes else is_copied[classes.codes]


def _tie_only_together(columns: Sequence[Column]) -> bool:
    """Whether many continuous columns tie in the same few rows, and nowhere else."""
    fine = [column.ranks.levels for column in columns if column.kind is Kind.CONTINUOUS]
    most, rows = max(fine, default=0), len(columns[0])
    if fine.count(most) < _MANY_COLUMNS or not rows / _FEW_COPIES <= most < rows:
        return False
    return joint_codes(columns).classes == most


def has_copies_alone(column: Column) -> bool:
    """Whether a column repeats values that are too finely spaced to have been rounded."""
    return column.kind is Kind.CONTINUOUS and _copies_in_one(column) > 0


def repeated_row_warnings(tables: Sequence[Sequence[Column]]) -> list[tuple[str, ...]]:
    """For each set of ranked columns, a warning if its rows look copied rather than rounded."""
    warnings: list[tuple[str, ...]] = [()] * len(tables)
    for index, copies in enumerate(_copies(tables)):
        if copies:
            columns = tables[index]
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
    if not has_arbitrary_order(_finest(numeric)):
        return ()
    names = " and ".join(dict.fromkeys([numeric[0].name, numeric[-1].name]))
    return (
        f"{rows - kept:,} of {rows:,} rows repeat the integers in {names}, and were taken for "
        "copies, as from a bootstrap. If the integers are codes for classes, the estimate is far "
        "too low: wrap them in ix.labels. If they are amounts, wrap them in ix.continuous",
    )


def distinct_rows(
    columns: Sequence[Column], apart: Sequence[NDArray[Any]] = ()
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each set of copies, and each row's place among those.

    Rows that differ in any of the codes `apart` are no copies. Nor are the rows of a point mass.
    Rounded rows also agree by chance, which is evidence, so as many of them stay distinct.
    """
    oversampled = None if _has_copies_throughout(columns) else _oversampled_rows(columns)
    columns = [*columns, *(Column("", each, Kind.CATEGORICAL) for each in apart)]
    codes = joint_codes(columns).codes
    counts = np.bincount(codes)
    if oversampled is None:
        is_mass = counts > _POINT_MASS * np.sort(counts)[-min(_POINT_MASS, len(counts))]
        originals = np.where(is_mass, counts, _originals(columns, codes, counts))
    else:
        originals = np.where(np.bincount(codes, oversampled), 1, counts)
    # The rows of a cell are divided among its originals.
    order = np.argsort(codes, kind="stable")
    starts = (counts.cumsum() - counts)[codes[order]]
    firsts = np.empty(len(codes), np.intp)
    firsts[order] = order[starts + (np.arange(len(codes)) - starts) % originals[codes[order]]]
    return np.unique(firsts, return_inverse=True)


def _originals(
    columns: Sequence[Column], codes: NDArray[np.uint32], counts: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each cell of equal rows, how many of them probably agree by chance.

    Chance gives a cell the share of its value of the finest column that like cells have of the
    next values.
    """
    finest = _finest(numeric_of(columns))
    others = [column for column in columns if column is not finest]
    if not others:
        return np.ones(len(counts), np.intp)
    rows = np.unique(codes, return_index=True)[1]
    stride = finest.ranks.levels + _NEXT_LEVELS
    levels = finest.ranks.level_of_rows().astype(np.int64)[rows]
    keys = joint_codes(others).codes[rows] * np.int64(stride) + levels
    order, in_level = keys.argsort(), np.bincount(levels, counts)[levels]
    alike, nearby = _nearby(keys, counts) - counts, _nearby(levels, counts) - in_level
    by_chance = (in_level - counts) * alike / np.maximum(nearby - alike, 1 + nearby / 10)
    by_copying = max(np.average(counts - 1 - by_chance, weights=counts), 1e-9)
    expected = (counts - 1) * by_chance / (by_chance + by_copying) / (1 + by_copying)
    # Rounded up or down so that the total is right, in an order that the values alone decide.
    totals = np.floor(expected[order].cumsum() + 0.5)
    found = np.empty(len(counts), np.intp)
    found[order] = 1 + np.diff(totals, prepend=0)
    return found.clip(1, counts)


def _nearby(keys: NDArray[np.int64], counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """The total count of the cells whose keys are close to each one's."""
    order = keys.argsort()
    sums = np.concatenate([[0], counts[order].cumsum()])
    low, high = (np.searchsorted(keys[order], keys + e) for e in (-_NEXT_LEVELS, _NEXT_LEVELS + 1))
    return sums[high] - sums[low]


def copies_together(shuffle: NDArray[np.int64], columns: Sequence[Column]) -> NDArray[np.intp]:
    """An order of the rows, as random as `shuffle`, in which each stands beside its copies."""
    return np.argsort(shuffle[joint_codes(columns).codes], kind="stable")
