//! From a row's codes to the key of its cell. Keys are mixed-radix numbers, so none collide.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::column::{Column, STEP};
use crate::simd;

/// Rows whose keys are made at once.
const BLOCK: usize = 1024;
/// Bits of a cell's position that lie after the point.
const FRACTION: u32 = 16;

/// How a grid cuts one column.
#[derive(Clone, Copy)]
pub struct Axis {
    atoms: u32,
    /// The lattice points that it tells apart. Those beyond count as these two.
    points: (u32, u32),
    scale: u32,
    offset: u32,
    cells: u32,
}

impl Axis {
    /// Cells of `width` normal scores, moved by `shift` of a cell, out to a score of `reach`.
    pub fn new(column: &Column, width: f64, shift: f64, reach: f64) -> Self {
        let fixed = |fraction: f64| (fraction * f64::from(1 << FRACTION)) as u32;
        let (scale, offset) = (fixed((STEP / width).min(1.0)).max(1), fixed(shift));
        let points = (column.point_at(-reach), column.point_at(reach));
        let axis = Self { atoms: column.atoms, points, scale, offset, cells: 0 };
        Self { cells: axis.cell(column.codes - 1) + 1, ..axis }
    }

    pub fn width(self) -> f64 {
        STEP * f64::from(1 << FRACTION) / f64::from(self.scale)
    }

    /// The codes in each cell, out of `codes` in all.
    pub fn cell_codes(self, codes: u32) -> impl Iterator<Item = Range<usize>> {
        let first = move |cell: u32| {
            let atom = cell.min(self.atoms);
            let points =
                ((cell - atom) << FRACTION).saturating_sub(self.offset).div_ceil(self.scale);
            let point = if points > 0 { self.points.0 + points } else { 0 };
            (if point > self.points.1 { codes } else { codes.min(atom + point) }) as usize
        };
        (0..self.cells).map(move |cell| first(cell)..first(cell + 1))
    }

    #[inline(always)]
    fn cell(self, code: u32) -> u32 {
        let atom = code.min(self.atoms);
        let point = (code - atom).max(self.points.0).min(self.points.1) - self.points.0;
        atom + ((point * self.scale + self.offset) >> FRACTION)
    }
}

pub struct Grid {
    pub axes: Vec<Axis>,
    pub cells: u64,
}

impl Grid {
    /// None if it has too many cells to number.
    pub fn new(axes: Vec<Axis>) -> Option<Self> {
        let cells =
            axes.iter().try_fold(1u64, |cells, axis| cells.checked_mul(axis.cells.into()))?;
        Some(Self { axes, cells })
    }

    /// The number of cells that some axes span.
    pub fn span(&self, axes: Range<usize>) -> u64 {
        self.axes[axes].iter().map(|axis| u64::from(axis.cells)).product()
    }

    /// Hands over the keys of all rows, a block at a time. The first axis is the highest digit.
    pub fn for_keys(&self, columns: &[&[u32]], mut take: impl FnMut(&[u64])) {
        let rows = columns.first().map_or(0, |codes| codes.len());
        let (mut keys, mut digits) = ([0; BLOCK], [0; BLOCK]);
        for start in (0..rows).step_by(BLOCK) {
            let len = BLOCK.min(rows - start);
            let (keys, digits) = (&mut keys[..len], &mut digits[..len]);
            dispatch!(simd::level(), simd => fill(simd, &self.axes, columns, start, digits, keys));
            take(keys);
        }
    }
}

/// Works in 32-bit lanes, and widens only when the next digit would not fit. `digits` holds zeros
/// before and after.
#[simd]
fn fill<S: Simd>(
    _: S,
    axes: &[Axis],
    columns: &[&[u32]],
    start: usize,
    digits: &mut [u32],
    keys: &mut [u64],
) {
    let (mut base, mut first) = (1u32, true);
    for (i, (&axis, codes)) in axes.iter().zip(columns).enumerate() {
        for (digit, &code) in digits.iter_mut().zip(&codes[start..]) {
            *digit = *digit * axis.cells + axis.cell(code);
        }
        base *= axis.cells;
        if axes.get(i + 1).is_some_and(|next| base.checked_mul(next.cells).is_some()) {
            continue;
        }
        for (key, digit) in keys.iter_mut().zip(digits.iter_mut()) {
            let higher = if first { 0 } else { *key * u64::from(base) };
            *key = higher + u64::from(std::mem::take(digit));
        }
        (base, first) = (1, false);
    }
}
