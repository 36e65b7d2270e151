//! A query in each SIMD lane. They keep their k smallest distances sorted with minima and maxima
//! alone.

use std::ops::Range;

use fearless_simd::{SimdElement, f64x8, i32x16, prelude::*};

use super::{Exclusion, FAR};

pub const LANES: usize = 8;
/// The two sizes of K that are compiled.
pub const FEW: usize = 4;
pub const MOST: usize = 12;

/// A type of coordinate, and a register of them.
pub trait Coordinate: SimdElement + Send + Sync {
    type Lanes<S: Simd>: SimdBase<S, Element = Self>;
    const LANES: usize;
    /// Stands in for infinity. Its difference from any value does not overflow.
    const FAR: Self;

    fn of(index: u32) -> Self;

    /// The first values of a slice.
    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[Self]) -> Self::Lanes<S> {
        Self::Lanes::from_slice(simd, &values[..Self::LANES])
    }
}

impl Coordinate for f64 {
    type Lanes<S: Simd> = f64x8<S>;
    const LANES: usize = LANES;
    const FAR: Self = FAR;

    #[inline(always)]
    fn of(index: u32) -> Self {
        index.into()
    }
}

impl Coordinate for i32 {
    type Lanes<S: Simd> = i32x16<S>;
    const LANES: usize = 16;
    const FAR: Self = i32::MAX / 2;

    #[inline(always)]
    fn of(index: u32) -> Self {
        index.cast_signed()
    }
}

pub struct Pack<S: Simd, const D: usize, const K: usize, T: Coordinate = f64> {
    pub coordinates: [T::Lanes<S>; D],
    nearest: [T::Lanes<S>; K],
}

impl<S: Simd, const D: usize, const K: usize, T: Coordinate> Pack<S, D, K, T> {
    /// Lanes whose coordinates are `FAR` are spare.
    #[inline(always)]
    pub fn new(simd: S, lanes: [&[T]; D], k: usize) -> Self {
        // Spare lanes, and the ranks that a smaller k leaves over, start out as near as can be.
        let none = T::Lanes::splat(simd, T::default() - T::of(1));
        let mut pack = Self { coordinates: [none; D], nearest: [none; K] };
        for (coordinates, lanes) in pack.coordinates.iter_mut().zip(lanes) {
            *coordinates = T::load(simd, lanes);
        }
        let far = T::Lanes::splat(simd, T::FAR / T::of(2));
        let open = pack.coordinates[0].simd_lt(T::FAR).select(far, none);
        for (rank, nearest) in pack.nearest.iter_mut().enumerate() {
            *nearest = if rank + k < K { none } else { open };
        }
        pack
    }

    /// Each query's k-th smallest distance so far.
    #[inline(always)]
    pub fn radii(&self) -> T::Lanes<S> {
        self.nearest[K - 1]
    }

    #[inline(always)]
    pub fn distances(&self, point: [T; D]) -> T::Lanes<S> {
        let mut distances = (self.coordinates[0] - point[0]).abs();
        for (&coordinates, &value) in self.coordinates[1..].iter().zip(&point[1..]) {
            distances = distances.max((coordinates - value).abs());
        }
        distances
    }

    #[inline(always)]
    pub fn offer(&mut self, distances: T::Lanes<S>) {
        insert(&mut self.nearest, distances);
    }

    /// Whether some query's distance to something is less than its radius.
    #[inline(always)]
    pub fn reaches(&self, gaps: T::Lanes<S>) -> bool {
        gaps.simd_lt(self.radii()).any_true()
    }
}

/// Puts each lane's distance into that lane's ascending list, and drops the last.
#[inline(always)]
pub fn insert<S: Simd, V: SimdBase<S>>(nearest: &mut [V], distances: V) {
    for rank in (1..nearest.len()).rev() {
        nearest[rank] = nearest[rank].min(distances.max(nearest[rank - 1]));
    }
    nearest[0] = nearest[0].min(distances);
}

/// The indices that each lane's query excludes.
#[derive(Clone, Copy)]
pub struct Excluded<S: Simd, T: Coordinate = f64> {
    pub start: T::Lanes<S>,
    pub end: T::Lanes<S>,
}

impl<S: Simd, T: Coordinate> Excluded<S, T> {
    /// From the queries' rows. Spare lanes exclude nothing.
    #[inline(always)]
    pub fn new(simd: S, exclusion: &Exclusion, rows: impl Iterator<Item = u32>) -> Self {
        let [mut start, mut end] = [T::Lanes::splat(simd, T::default()); 2];
        for (lane, row) in (0..T::LANES).zip(rows) {
            let excluded = exclusion.excluded(row);
            (start[lane], end[lane]) = (T::of(excluded.start), T::of(excluded.end));
        }
        Self { start, end }
    }

    /// The same in all lanes.
    #[inline(always)]
    pub fn splat(simd: S, range: Range<u32>) -> Self {
        Self {
            start: T::Lanes::splat(simd, T::of(range.start)),
            end: T::Lanes::splat(simd, T::of(range.end)),
        }
    }

    /// Makes the distances `FAR` in the lanes that exclude all indices from `first` to `last`.
    #[inline(always)]
    pub fn hide(
        self,
        distances: T::Lanes<S>,
        first: T::Lanes<S>,
        last: T::Lanes<S>,
    ) -> T::Lanes<S> {
        let hidden = self.start.simd_le(first) & last.simd_lt(self.end);
        hidden.select(T::Lanes::splat(distances.token(), T::FAR), distances)
    }
}
