//! Exact counts of cell keys: in a plain table where the grid is small, and hashed where it is not.

use std::ops::Range;

use super::grid::Grid;
use crate::Result;
use crate::memory::reserve;

/// 2^64 over the golden ratio.
pub const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
/// A plain table is used if it has at most this many cells for each that will be occupied, or
/// a few for each row.
const PLAIN_SPARSITY: u64 = 64;
const MAX_PLAIN_CELLS: u64 = 1 << 25;
/// A hashed table of this size stays in a core's own cache.
const CACHED_SLOTS: usize = 1 << 15;
/// The most bytes that a hashed table takes for each cell.
pub const HASHED_BYTES: usize = 4 * size_of::<Cell>();

/// An occupied cell.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Cell {
    pub key: u64,
    pub count: u32,
}

/// Open addressing, at most half full. A count of 0 marks a free slot.
pub struct Hashed {
    slots: Vec<Cell>,
    used: usize,
}

impl Hashed {
    pub fn with_room(cells: usize) -> Self {
        Self { slots: vec![Cell::default(); (2 * cells + 2).next_power_of_two()], used: 0 }
    }

    fn home(&self, key: u64) -> usize {
        (key.wrapping_mul(MIXER) >> (u64::BITS - self.slots.len().trailing_zeros())) as usize
    }

    /// The count of `key`, which the caller must leave above 0. There must be room for it.
    #[inline(always)]
    pub fn entry(&mut self, key: u64) -> &mut u32 {
        let mask = self.slots.len() - 1;
        let mut at = self.home(key);
        // Free or equal, in one branch: a new key is no surprise to the processor.
        while (self.slots[at].key ^ key).min(self.slots[at].count.into()) != 0 {
            at = (at + 1) & mask;
        }
        let slot = &mut self.slots[at];
        self.used += usize::from(slot.count == 0);
        slot.key = key;
        &mut slot.count
    }

    fn add(&mut self, keys: &[u64]) {
        if 2 * (self.used + keys.len()) > self.slots.len() {
            let old = std::mem::replace(self, Self::with_room(self.used + keys.len()));
            for cell in old.cells() {
                *self.entry(cell.key) = cell.count;
            }
        }
        if self.slots.len() > CACHED_SLOTS {
            // These loads overlap, where those below wait on a branch.
            std::hint::black_box(
                keys.iter().fold(0, |any, &key| any | self.slots[self.home(key)].count),
            );
        }
        for &key in keys {
            *self.entry(key) += 1;
        }
    }

    fn cells(mut self) -> Vec<Cell> {
        let mut kept = 0;
        for at in 0..self.slots.len() {
            let cell = self.slots[at];
            self.slots[kept] = cell;
            kept += usize::from(cell.count > 0);
        }
        self.slots.truncate(kept);
        self.slots
    }
}

/// One byte for each cell, to stay in the cache. A full byte goes back to 1, and notes its key.
pub struct Plain {
    counts: Vec<u8>,
    carries: Vec<u32>,
}

impl Plain {
    const WORD: usize = 64;

    fn add(&mut self, keys: &[u64]) {
        let counts = &mut self.counts[..];
        for &key in keys {
            let count = &mut counts[key as usize];
            *count = count.checked_add(1).unwrap_or_else(|| carry(&mut self.carries, key));
        }
    }

    fn cells(mut self) -> Result<Vec<Cell>> {
        let words = self.counts.as_chunks::<{ Self::WORD }>().0;
        let len = words.iter().map(|counts| bits_of(counts, 0).count_zeros() as usize).sum();
        let _room = reserve(len * size_of::<Cell>())?;
        let mut cells = Vec::with_capacity(len);
        for (word, counts) in words.iter().enumerate() {
            let mut occupied = !bits_of(counts, 0);
            while occupied != 0 {
                let at = occupied.trailing_zeros() as usize;
                cells.push(Cell { key: (word * Self::WORD + at) as u64, count: counts[at].into() });
                occupied &= occupied - 1;
            }
        }
        self.carries.sort_unstable();
        let mut rest = cells.iter_mut();
        for carries in self.carries.chunk_by(|a, b| a == b) {
            if let Some(cell) = rest.find(|cell| cell.key == u64::from(carries[0])) {
                cell.count += carries.len() as u32 * u32::from(u8::MAX);
            }
        }
        Ok(cells)
    }
}

#[cold]
fn carry(carries: &mut Vec<u32>, key: u64) -> u8 {
    carries.push(key as u32);
    1
}

/// One bit for each byte that holds this count.
fn bits_of(counts: &[u8; Plain::WORD], count: u8) -> u64 {
    use fearless_simd::{Level, dispatch, prelude::*, u8x64};
    dispatch!(Level::baseline(), simd => u8x64::from_slice(simd, counts).simd_eq(count).to_bitmask())
}

pub enum Counter {
    Plain(Plain),
    Hashed(Hashed),
}

impl Counter {
    /// `expected` is a guess of the number of occupied cells.
    pub fn new(grid: &Grid, rows: usize, expected: usize) -> Result<Self> {
        if grid.cells > MAX_PLAIN_CELLS.min((PLAIN_SPARSITY * expected as u64).max(4 * rows as u64))
        {
            let _room = reserve(HASHED_BYTES * expected)?;
            return Ok(Self::Hashed(Hashed::with_room(expected)));
        }
        let _room = reserve(grid.cells as usize)?;
        let counts = vec![0; (grid.cells as usize).next_multiple_of(Plain::WORD)];
        Ok(Self::Plain(Plain { counts, carries: Vec::new() }))
    }

    pub fn add(&mut self, grid: &Grid, columns: &[&[u32]]) -> Result<()> {
        let rows = columns.first().map_or(0, |codes| codes.len());
        let _room = match self {
            Self::Hashed(table) if 2 * (table.used + rows) > table.slots.len() => {
                reserve(HASHED_BYTES * (table.used + rows))?
            }
            _ => reserve(0)?,
        };
        grid.for_keys(columns, |keys| match self {
            Self::Plain(table) => table.add(keys),
            Self::Hashed(table) => table.add(keys),
        });
        Ok(())
    }

    /// The number of cells with one row, and that of all occupied cells.
    pub fn occupancy(self) -> Result<(usize, usize)> {
        match self {
            Self::Plain(Plain { counts, carries }) if carries.is_empty() => {
                let holding = |count| -> usize {
                    let words = counts.as_chunks().0.iter();
                    words.map(|word| bits_of(word, count).count_ones() as usize).sum()
                };
                Ok((holding(1), counts.len() - holding(0)))
            }
            _ => self
                .cells()
                .map(|cells| (cells.iter().filter(|cell| cell.count == 1).count(), cells.len())),
        }
    }

    pub fn cells(self) -> Result<Vec<Cell>> {
        match self {
            Self::Plain(table) => table.cells(),
            Self::Hashed(table) => Ok(table.cells()),
        }
    }
}

/// Divides by a multiplication where that is exact, as it is for keys of up to 32 bits.
struct Divisor {
    value: u64,
    reciprocal: Option<u128>,
}

impl Divisor {
    fn new(value: u64, keys: u64) -> Self {
        Self { value, reciprocal: (keys < 1 << 32).then(|| u128::from(u64::MAX / value) + 1) }
    }

    #[inline(always)]
    fn quotient(&self, key: u64) -> u64 {
        self.reciprocal.map_or_else(|| key / self.value, |r| ((u128::from(key) * r) >> 64) as u64)
    }

    #[inline(always)]
    fn remainder(&self, key: u64) -> u64 {
        key - self.quotient(key) * self.value
    }
}

/// The counts, some of them 0, of the cells that `axes` span with the grid's last axes, `given`.
pub fn marginal(grid: &Grid, cells: &[Cell], axes: Range<usize>, given: Range<usize>) -> Vec<u32> {
    let (below, size) = (grid.span(axes.end..grid.axes.len()), grid.span(axes.clone()));
    let given = grid.span(given);
    let [below, within, last] = [below, size, given].map(|span| Divisor::new(span, grid.cells));
    let key_of = |cell: &Cell| {
        let upper = below.quotient(cell.key);
        let digits =
            if axes.start > 0 || axes.is_empty() { within.remainder(upper) } else { upper };
        if given > 1 { digits * given + last.remainder(cell.key) } else { digits }
    };
    if size * given <= 8 * cells.len() as u64 {
        let mut counts = vec![0; (size * given) as usize];
        for cell in cells {
            counts[key_of(cell) as usize] += cell.count;
        }
        return counts;
    }
    let mut table = Hashed::with_room(cells.len());
    for cell in cells {
        *table.entry(key_of(cell)) += cell.count;
    }
    table.cells().iter().map(|cell| cell.count).collect()
}
