//! Normal scores as 32-bit integers, of which a SIMD register holds twice as many as of floats.
//!
//! Rounding moves a score by under 1e-8, and all later arithmetic is exact. The noise that breaks
//! ties is finer than that, so it is stretched.

use std::ops::Range;

use fearless_simd::{i32x8, prelude::*, u32x16};

use crate::marginals::jitter;

/// With more rows, the stretched ties would no longer be narrow beside the gaps between levels.
pub const MOST_ROWS: usize = 1 << 18;
const UNIT: f64 = (1 << 26) as f64;
/// Tied rows lie at least this far apart on average.
const TIE_SPACING: usize = 64;
const WINDOW: usize = 8;
/// Marks a bucket with several values, which must be searched.
const SHARED: u32 = 1 << 31;
/// The centres that are counted together.
pub const BATCH: usize = 32;

pub struct Lattice {
    /// Ascending, and then a window of values that nothing reaches.
    values: Vec<i32>,
    /// For each bucket of 2^`shift` integers from the least value on, and one more: its first
    /// position, shifted, plus the room above its value. Adding a place in the bucket to that
    /// carries into the position just if the value is below that place.
    buckets: Vec<u32>,
    shift: u32,
    /// The mean number of rows that share a row's level.
    pub crowding: f64,
    /// The positions of the largest level. Empty without ties.
    pub mode: Range<usize>,
}

impl Lattice {
    pub fn of_untied(scores: &[f64]) -> Self {
        Self::new(scores.iter().map(|&score| round(score * UNIT)).collect(), 1.0, 0..0)
    }

    /// From scores with noise, and the size and the score of each level.
    pub fn of_tied(mut noisy: &[f64], sizes: &[u32], scores: &[f64]) -> Self {
        let (rows, mut values) = (noisy.len(), Vec::with_capacity(noisy.len() + WINDOW));
        let mut mode = 0..0;
        for (&size, &score) in sizes.iter().zip(scores) {
            if size as usize > mode.len() {
                mode = values.len()..values.len() + size as usize;
            }
            let run = noisy.split_off(..size as usize).expect("a value for each row");
            let half = (TIE_SPACING * (run.len() + WINDOW) / 2) as f64;
            let stretch = if size > 1 { half / jitter(run.len(), rows) } else { 0.0 };
            values.extend(run.iter().map(|value| round(score * UNIT + (value - score) * stretch)));
        }
        let crowding = sizes.iter().map(|&size| f64::from(size).powi(2)).sum::<f64>() / rows as f64;
        Self::new(values, crowding, mode)
    }

    fn new(mut values: Vec<i32>, crowding: f64, mode: Range<usize>) -> Self {
        let (rows, least) = (values.len(), values[0]);
        let range = values[rows - 1].abs_diff(least);
        // Untied scores lie at least √(2π) / n apart, so no two share a bucket.
        let shift = ((2.5 * UNIT) as u32 / rows as u32).ilog2();
        let (mut buckets, low) = (vec![0; ((range + 1) >> shift) as usize + 2], (1 << shift) - 1);
        let bucket = |value: &i32| (value.abs_diff(least) >> shift) as usize;
        (1..).zip(&values).for_each(|(end, value)| buckets[bucket(value) + 1] = end << shift);
        buckets.iter_mut().fold(0, |before, start| {
            *start = before.max(*start);
            *start
        });
        for run in values.chunk_by(|a, b| bucket(a) == bucket(b)) {
            buckets[bucket(&run[0])] |=
                if let [only] = run { !only.abs_diff(least) & low } else { SHARED };
        }
        values.extend([i32::MAX; WINDOW]);
        Self { values, buckets, shift, crowding, mode }
    }

    pub fn values(&self) -> &[i32] {
        &self.values[..self.values.len() - WINDOW]
    }

    /// For each centre, the number of values with `|value - centre| < radius`. The centre's own
    /// value always counts. The slices must go on to a whole number of batches.
    #[inline(always)]
    pub fn count<S: Simd>(&self, simd: S, centres: &[i32], radii: &[i32], counts: &mut [u32]) {
        let batches = centres.as_chunks::<BATCH>().0.iter().zip(radii.as_chunks::<BATCH>().0);
        for ((centres, radii), counts) in batches.zip(counts.as_chunks_mut::<BATCH>().0) {
            let mut limits = [0; 2 * BATCH];
            for i in 0..BATCH {
                let reach = radii[i].max(1) - 1;
                (limits[i], limits[BATCH + i]) = (centres[i] - reach, centres[i] + reach + 1);
            }
            let below = self.below(simd, &limits);
            (0..BATCH).for_each(|i| counts[i] = below[BATCH + i] - below[i]);
        }
    }

    /// The number of values below each limit.
    #[inline(always)]
    fn below<S: Simd>(&self, simd: S, limits: &[i32; 2 * BATCH]) -> [u32; 2 * BATCH] {
        let (&Self { shift, .. }, values) = (self, self.values());
        let (least, end) = (values[0], values[values.len() - 1] + 1);
        let (mut places, mut found) = ([0; 2 * BATCH], [0; 2 * BATCH]);
        for i in 0..2 * BATCH {
            places[i] = (limits[i].max(least).min(end) - least).cast_unsigned();
            found[i] = places[i] >> shift;
        }
        found.iter_mut().for_each(|found| *found = self.buckets[*found as usize]);
        let mut shared = 0;
        for (first, lanes) in (0..).step_by(16).zip(found.chunks_exact(16)) {
            shared |= u32x16::from_slice(simd, lanes).simd_ge(SHARED).to_bitmask() << first;
        }
        for (found, place) in found.iter_mut().zip(places) {
            *found = ((*found & !SHARED) + (place & ((1 << shift) - 1))) >> shift;
        }
        while shared != 0 {
            let i = shared.trailing_zeros() as usize;
            shared &= shared - 1;
            let rest = &self.values[found[i] as usize..];
            let window = i32x8::from_slice(simd, &rest[..WINDOW]);
            found[i] += match window.simd_lt(limits[i]).to_bitmask().count_ones() as usize {
                WINDOW => {
                    let end = (self.buckets[(places[i] >> shift) as usize + 1] & !SHARED) >> shift;
                    rest[..(end - found[i]) as usize].partition_point(|&value| value < limits[i])
                }
                passed => passed,
            } as u32;
        }
        found
    }
}

/// Adding this constant leaves the nearest integer in the low bits, with no call to the C library.
fn round(value: f64) -> i32 {
    (value + (3u64 << 51) as f64).to_bits() as i32
}
