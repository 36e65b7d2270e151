//! Eight queries, one in each SIMD lane, that keep their k smallest distances sorted with minima
//! and maxima alone.

use fearless_simd::{f64x8, prelude::*};

use super::FAR;

pub const LANES: usize = 8;
/// The two sizes of K that are compiled.
pub const FEW: usize = 4;
pub const MOST: usize = 12;

pub struct Pack<S: Simd, const D: usize, const K: usize> {
    pub coordinates: [f64x8<S>; D],
    nearest: [f64x8<S>; K],
}

impl<S: Simd, const D: usize, const K: usize> Pack<S, D, K> {
    /// Lanes whose coordinates are `FAR` are spare.
    #[inline(always)]
    pub fn new(simd: S, lanes: [&[f64]; D], k: usize) -> Self {
        // Spare lanes, and the ranks that a smaller k leaves over, start out as near as can be.
        let none = f64x8::splat(simd, -1.0);
        let mut pack = Self { coordinates: [none; D], nearest: [none; K] };
        for (coordinates, lanes) in pack.coordinates.iter_mut().zip(lanes) {
            *coordinates = f64x8::from_slice(simd, &lanes[..LANES]);
        }
        let open = pack.coordinates[0].simd_lt(FAR).select(f64x8::splat(simd, FAR / 2.0), none);
        for (rank, nearest) in pack.nearest.iter_mut().enumerate() {
            *nearest = if rank + k < K { none } else { open };
        }
        pack
    }

    /// Each query's k-th smallest distance so far.
    #[inline(always)]
    pub fn radii(&self) -> f64x8<S> {
        self.nearest[K - 1]
    }

    #[inline(always)]
    pub fn distances(&self, point: [f64; D]) -> f64x8<S> {
        let mut distances = (self.coordinates[0] - point[0]).abs();
        for (&coordinates, &value) in self.coordinates[1..].iter().zip(&point[1..]) {
            distances = distances.max((coordinates - value).abs());
        }
        distances
    }

    #[inline(always)]
    pub fn offer(&mut self, distances: f64x8<S>) {
        for rank in (1..K).rev() {
            self.nearest[rank] = self.nearest[rank].min(distances.max(self.nearest[rank - 1]));
        }
        self.nearest[0] = self.nearest[0].min(distances);
    }

    /// Whether some query's distance to something is less than its radius.
    #[inline(always)]
    pub fn reaches(&self, gaps: f64x8<S>) -> bool {
        gaps.simd_lt(self.radii()).any_true()
    }
}
