"""Mutual information for each column of one table with each of another, or of itself.

A first pass hands whole blocks of columns to `Method.matrix`. The pairs that it leaves are then
posed one by one, as in a single call. Both go tile by tile, so only the result grows with the
number of pairs.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._inputs import (
    Column,
    EstimationError,
    Kind,
    Options,
    RowStructure,
    Sample,
    SparseColumns,
    Variable,
    take,
    varying,
)
from .._utils.executors import VALUES_PER_TASK, Executor, run_tasks
from .._utils.memory import require_bytes
from .._utils.warnings import warn
from .base import Method
from .batch import Arguments, Batch, pose_and_estimate, round_size
from .common.blocks import Floats, by_groups, filled, leave, on_chosen, on_usable
from .common.copies import has_copies, merged_integer_warnings, repeated_row_warnings
from .examine import merge_copies, needs_a_look

Columns: TypeAlias = Variable | SparseColumns
Tile: TypeAlias = tuple[slice, slice]
Places: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp]]

#: A block of the first pass has at most this many columns, and if sparse, about this many values.
_WIDEST_BLOCK, _DENSE_VALUES = 2048, 1 << 23
#: However long the columns, a tile has this many, so that each serves several pairs.
_NARROWEST_TILE = 4
#: For an executor, a matrix is cut at least this often each way.
_FEWEST_CUTS = 8
#: Copied rows mostly show in this many columns, even of flags, and in this share of the rows.
_PROBED_COLUMNS, _PROBED_SHARE = 32, 0.5
_DIGESTS = 12


@dataclass(frozen=True)
class Pairs:
    xs: Columns
    #: None for `xs` again. Only the upper triangle is then computed.
    ys: Columns | None
    given: Variable
    structure: RowStructure
    rows: int
    #: Whether all of `ys` is one variable, as the target of scores is.
    joint: bool = field(default=False, kw_only=True)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.xs), 1 if self.joint else len(self.xs if self.ys is None else self.ys)

    def new_matrix(self) -> Floats:
        self._require_memory()
        return np.full(self.shape, np.nan)

    def _require_memory(self) -> None:
        what = "the pairs of {:,} and {:,} columns".format(*self.shape)
        require_bytes(8 * math.prod(self.shape), what, "pass fewer columns")

    def estimate(self, method: Method, options: Options, executor: Executor) -> Floats:
        """The matrix in the caller's unit, with its warnings. If all of it is NaN, an error."""
        if method.examines_rows and not self._copy_warnings():
            return self._estimate(method, options, executor, probes=False)
        pairs = self._merged() if method.examines_rows else self
        return pairs._estimate(method, options, executor, probes=method.minds_copies)

    def without_copies(self) -> "Pairs":
        """With rows that are copies throughout merged into weights. Rounded pairs hide them."""
        return self._merged() if self._copy_warnings() else self

    def _merged(self) -> "Pairs":
        xs, ys, seen = self.xs, self.ys, self._fullest()
        columns = varying(c for c in (*seen, *self.given) if c.missing is None)
        if not has_copies(columns):
            return self
        apart = [
            np.where(c.missing, -1, c.codes.astype(int)) for c in seen if c.missing is not None
        ]
        if len(seen) < len(xs) + len(ys or ()):
            apart += [each.codes for each in self._digests()]
        kept, _, structure = merge_copies(columns, self.structure, apart)
        warn(merged_integer_warnings(columns, self.rows, len(kept)))
        sides = take_rows(xs, kept), None if ys is None else take_rows(ys, kept)
        return Pairs(*sides, take(self.given, kept), structure, len(kept), joint=self.joint)

    def _estimate(
        self, method: Method, options: Options, executor: Executor, *, probes: bool
    ) -> Floats:
        self._require_memory()
        single = not self.joint or len(self.ys or ()) == 1
        has_blocks = single and method.has_matrix and self.rows > 1 and self.structure.is_plain
        copies = self._copy_warnings() if has_blocks and probes else ()
        if has_blocks and not (copies and method.examines_rows):
            values, notes = self._first_pass(method, options, executor), dict.fromkeys(copies)
        else:
            values, notes = self.new_matrix(), {}
        refusals: dict[str, None] = {}
        work = partial(pose_and_estimate, method, options)
        size = round_size(self.rows)
        for places, found in self.map(work, values, np.isnan, size, executor, "mutual information"):
            self.write(values, places, [each.value for each in found])
            for i, j, each in zip(*places, found, strict=True):
                if math.isnan(each.value):
                    refusals.setdefault(each.warnings[0])
                elif self.ys is not None or i != j:  # of course a column determines itself
                    notes.update(dict.fromkeys(each.warnings))
        if refusals and all(np.isnan(row).all() for row in values):
            raise EstimationError(next(iter(refusals)))
        warn(f"reporting NaN: {reason}" for reason in refusals)
        warn(notes)
        if options.nats_per_unit != 1:
            values /= options.nats_per_unit
        return values

    def map(
        self,
        work: Callable[[Iterable[Arguments]], list[Any]],
        values: Floats,
        wanted: Callable[[Floats], NDArray[np.bool_]],
        size: int,
        executor: Executor,
        label: str,
        *,
        diagonal: bool = True,
    ) -> Iterator[tuple[Places, list[Any]]]:
        """Apply `work` to the pairs whose `values` are `wanted`, up to `size` of them at a time."""

        def offsets(tile: Tile) -> Places:
            chosen = wanted(values[tile])
            on_diagonal = self.ys is None and tile[0] == tile[1]
            return np.nonzero(np.triu(chosen, 1 - diagonal) if on_diagonal else chosen)  # type: ignore[return-value]

        def keys(tile: Tile) -> Iterator[tuple[Variable, Variable]]:
            xs, ys = self._columns(tile)
            for i, j in zip(*(each.tolist() for each in offsets(tile)), strict=True):
                yield xs[i : i + 1], ys if self.joint else (ys or xs)[j : j + 1]  # type: ignore[misc]

        if not any(wanted(values[tile]).any() for tile in self._tiles(_WIDEST_BLOCK, None)):
            return
        side = max(math.isqrt(size), size // min(self.shape), 1)
        counts = [(tile, len(offsets(tile)[0])) for tile in self._tiles(side, executor)]
        tiles, sizes = [t for t, count in counts if count], [n for _, n in counts if n]
        problems = (key for tile in tiles for key in keys(tile))
        batch = Batch(
            partial(_arguments, self.given, self.structure), problems, sum(sizes), self.rows
        )
        for found, tile in zip(batch.stream(work, sizes, executor, label), tiles, strict=True):
            down, across = offsets(tile)
            yield (tile[0].start + down, tile[1].start + across), found

    def write(self, values: Floats, places: Places, found: Sequence[float] | Floats) -> None:
        values[places] = found
        if self.ys is None:
            values.T[places] = found

    def _first_pass(self, method: Method, options: Options, executor: Executor) -> Floats:
        from .._utils.progress import bar

        tiles = self._tiles(_WIDEST_BLOCK, executor)
        work = partial(_block, method, options, varying(self.given), self.structure)
        blocks = run_tasks(work, map(self._columns, tiles), executor)
        if len(tiles) == 1:
            [values] = blocks
            return np.require(values, requirements=["C", "W"])
        values = self.new_matrix()
        with bar("mutual information", len(tiles)) as progress:
            for block, tile in zip(blocks, tiles, strict=True):
                values[tile] = block
                if self.ys is None and tile[0] != tile[1]:
                    values.T[tile] = block
                progress.update()
        return values

    def _tiles(self, side: int, executor: Executor) -> list[Tile]:
        height, width = self.shape
        if any(isinstance(each, SparseColumns) for each in (self.xs, self.ys)):
            side = min(side, max(_DENSE_VALUES // max(self.rows, 1), _NARROWEST_TILE))
        if executor is not None:
            carried = max(VALUES_PER_TASK // max(self.rows, 1), _NARROWEST_TILE)
            cuts = _FEWEST_CUTS * (4 if min(height, width) == 1 else 1)
            side = max(min(side, carried, max(height, width) // cuts), 1)
        return [
            (slice(top, top + side), slice(left, left + side))
            for top in range(0, height, side)
            for left in range(top if self.ys is None else 0, width, side)
        ]

    def _columns(self, tile: Tile) -> tuple[Variable, Variable | None]:
        """A tile's two sides. On the diagonal of one table, the second is None."""
        down, across = tile
        if self.ys is None:
            return self.xs[down], None if down == across else self.xs[across]
        return self.xs[down], self.ys[slice(None) if self.joint else across]

    def _copy_warnings(self) -> tuple[str, ...]:
        """From the first columns. Those may be nearly all zeros, so whole rows are compared too."""
        sides = self.xs, self.ys or ()
        columns = _comparable([c for side in sides for c in side[:_PROBED_COLUMNS]], self.rows)
        tied = [c for c in columns if c.is_categorical or c.ranks.levels < len(c)]
        found = repeated_row_warnings([tied])[0] if len(tied) > 1 else ()
        if found or len(tied) < len(columns) or max(self.shape) <= _PROBED_COLUMNS:
            return found
        return repeated_row_warnings([digests])[0] if len(digests := self._digests()) > 1 else ()

    def _digests(self) -> Variable:
        """A few columns of classes, each of which stands for a share of a table's columns."""
        sums = (each for side in (self.xs, self.ys) if side for each in _row_sums(side))
        codes = (np.unique(each, return_inverse=True)[1] for each in sums)
        return varying(Column("the table", each, Kind.CATEGORICAL) for each in codes)

    def _fullest(self) -> list[Column]:
        """All the columns, or of a sparse table as many as may be dense at once."""
        most = max(_DENSE_VALUES // self.rows, _PROBED_COLUMNS)
        sides = self.xs, self.ys or ()
        return [c for s in sides for c in (s.fullest(most) if isinstance(s, SparseColumns) else s)]


def _comparable(columns: Iterable[Column], rows: int) -> list[Column]:
    """Those that vary, as far as their gaps leave enough rows in common."""
    kept, usable = np.ones(rows, bool), []
    for column in columns:
        common = kept if column.missing is None else kept & ~column.missing
        if column.missing is None or common.mean() >= _PROBED_SHARE:
            kept = common
            usable.append(column)
    return [c for c in (usable if kept.all() else take(usable, kept)) if _varies(c)]


def _row_sums(columns: Columns) -> Floats:
    """Over each share of the columns, with random factors, so that only equal rows agree."""
    count = len(columns)
    factors, shares = np.random.default_rng(0).random(count) / count, np.arange(count) % _DIGESTS
    if isinstance(columns, SparseColumns):
        return columns.product(factors[:, None] * np.eye(_DIGESTS)[shares]).T
    sums = np.zeros((min(count, _DIGESTS), len(columns[0])))
    for factor, share, column in zip(factors, shares, columns, strict=True):
        values = column.values if column.values.dtype.kind in "biuf" else column.codes
        gaps = column.missing
        sums[share] += factor * (values if gaps is None else np.where(gaps, -1.0, values))
    return sums


def take_rows(columns: Columns, rows: NDArray[Any]) -> Columns:
    return columns.take(rows) if isinstance(columns, SparseColumns) else take(columns, rows)


def _arguments(
    given: Variable, structure: RowStructure, pair: tuple[Variable, Variable]
) -> Arguments:
    return Sample((*pair, given), structure)


def _block(
    method: Method,
    options: Options,
    given: Variable,
    structure: RowStructure,
    sides: tuple[Variable, Variable | None],
) -> Floats:
    """The method's matrix, with NaN also for the pairs whose rows may not be plain."""

    def if_plain(values: Floats, xs: Variable, ys: Variable | None) -> Floats:
        special = needs_a_look(xs, ys, structure, given) if method.examines_rows else None
        return values if special is None else leave(values, special, ys)

    def of_complete(xs: Variable, ys: Variable | None) -> Floats:
        if given:
            return if_plain(method.matrix_given(xs, ys, given, options), xs, ys)
        return if_plain(method.matrix(xs, ys, options), xs, ys)

    def with_gaps(xs: Variable, ys: Variable | None) -> Floats:
        values = method.matrix_with_gaps(xs, ys, options)
        return if_plain(values, _present(xs), ys and _present(ys))

    def of_group(xs: Variable, ys: Variable | None) -> Floats:
        if xs[0].missing is None and (ys or xs)[0].missing is None:
            return on_usable(of_complete, xs, ys)
        return filled(xs, ys) if given else on_chosen(with_gaps, xs, ys, _varies, np.nan)

    return by_groups(of_group, *sides, lambda column: column.missing is None)


def _present(columns: Variable) -> Variable:
    return tuple([column.present for column in columns])


def _varies(column: Column) -> bool:
    return len(column.present) > 1 and not column.present.is_constant
