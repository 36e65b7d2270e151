//! Square tiles of a matrix, and the register-blocked product that fills them.

use std::ops::{Deref, DerefMut};

use fearless_simd::{dispatch, prelude::*};

use super::real::{Real, Vector, load, splat, store};
use crate::simd;

/// Rows and columns in a tile. Several tiles fit in the first-level cache together.
pub const SIDE: usize = 32;

/// Keeps vector loads within cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<A>(pub A);

impl<A> Deref for Aligned<A> {
    type Target = A;

    #[inline(always)]
    fn deref(&self) -> &A {
        &self.0
    }
}

impl<A> DerefMut for Aligned<A> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut A {
        &mut self.0
    }
}

/// One value for each point of a block.
pub(super) type Line<T> = Aligned<[T; SIDE]>;
/// One value for each pair of points from two blocks.
pub type Tile<T> = Aligned<[[T; SIDE]; SIDE]>;

impl<T: Real> Line<T> {
    pub(super) fn zeros(count: usize) -> Vec<Self> {
        vec![Aligned([T::default(); SIDE]); count]
    }
}

impl<T: Real> Default for Tile<T> {
    fn default() -> Self {
        Aligned([[T::default(); SIDE]; SIDE])
    }
}

impl<T: Real> Tile<T> {
    /// Becomes the transpose of `source`.
    pub(super) fn mirror(&mut self, source: &Self) {
        dispatch!(simd::level(), simd => transpose(simd, source, self));
    }

    pub(super) fn add(&mut self, more: &Self) {
        let pairs = self.as_flattened_mut().iter_mut().zip(more.as_flattened());
        pairs.for_each(|(total, &more)| *total += more);
    }

    pub(super) fn fill_diagonal(&mut self, value: T) {
        (0..SIDE).for_each(|r| self[r][r] = value);
    }
}

#[inline(always)]
fn transpose<T: Real, S: Simd>(simd: S, source: &Tile<T>, target: &mut Tile<T>) {
    let lanes = Vector::<T, S>::LEN;
    for top in (0..SIDE / lanes).map(|v| v * lanes) {
        for left in (0..SIDE / lanes).map(|v| v * lanes) {
            let mut square = [splat(simd, T::default()); SIDE / 2];
            for r in 0..lanes {
                square[r] = load(simd, &source[top + r], left);
            }
            for _ in 0..lanes.ilog2() {
                let before = square;
                for r in 0..lanes / 2 {
                    (square[2 * r], square[2 * r + 1]) =
                        before[r].interleave(before[r + lanes / 2]);
                }
            }
            for c in 0..lanes {
                store(square[c], &mut target[left + c], top);
            }
        }
    }
}

/// Adds `more` to `total`, line by line.
pub(super) fn add_lines<T: Real>(total: &mut [Line<T>], more: &[Line<T>]) {
    dispatch!(simd::level(), simd => add_vectors(simd, total, more));
}

/// Left to itself, the compiler would vectorise across the lines, with gathers.
#[inline(always)]
fn add_vectors<T: Real, S: Simd>(simd: S, total: &mut [Line<T>], more: &[Line<T>]) {
    let lanes = Vector::<T, S>::LEN;
    for (total, more) in total.iter_mut().zip(more) {
        for at in (0..SIDE / lanes).map(|v| v * lanes) {
            store(load(simd, &total.0, at) + load(simd, &more.0, at), &mut total.0, at);
        }
    }
}

/// The rows of the part of a tile that stays in registers. It is two vectors wide.
pub(super) const DEPTH: usize = 4;
pub(super) type Registers<T, S> = [[Vector<T, S>; 2]; DEPTH];

/// For each of `scalars` and each lane of `line` from `at` on, adds their product to `sums`, or
/// with `DIFFERENCES` their squared difference.
#[inline(always)]
pub(super) fn accumulate<T: Real, S: Simd, const DIFFERENCES: bool>(
    simd: S,
    sums: &mut Registers<T, S>,
    scalars: [T; DEPTH],
    line: &[T; SIDE],
    at: usize,
) {
    let lanes = [load(simd, line, at), load(simd, line, at + Vector::<T, S>::LEN)];
    for r in 0..DEPTH {
        let scalar = splat(simd, scalars[r]);
        for v in 0..2 {
            let gap = scalar - lanes[v];
            let (a, b) = if DIFFERENCES { (gap, gap) } else { (scalar, lanes[v]) };
            sums[r][v] = a.mul_add(b, sums[r][v]);
        }
    }
}
