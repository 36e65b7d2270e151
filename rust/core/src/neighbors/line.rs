//! Searches along one sorted axis.

use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::lattice::Lattice;
use super::{Axis, ByRow, Classes, chunks};
use crate::{Job, Result, simd};

/// A bucket with this many values gets a table of its own, up to `DEPTH` tables deep.
const CROWDED: usize = 24;
const DEPTH: usize = 4;
const BATCH: usize = 64;

/// Ascending values.
pub struct Line {
    values: Vec<f64>,
    buckets: OnceLock<Buckets>,
    /// Where the values are normal scores, those as integers.
    pub(super) lattice: OnceLock<Lattice>,
}

/// Equal slices of a range of values, and the position at which each starts.
struct Buckets {
    origin: f64,
    scale: f64,
    starts: Vec<u32>,
    /// The tables of crowded buckets, by `(start - starts[0]) / CROWDED`.
    finer: Vec<Option<Box<Buckets>>>,
}

impl Buckets {
    fn new(values: &[f64], offset: u32, depth: usize) -> Self {
        let count = values.len() * 3 / 4 + 1;
        let (origin, range) = (values[0], values[values.len() - 1] - values[0]);
        let scale = (count as f64 / range).min(f64::MAX);
        let mut table = Self { origin, scale, starts: vec![offset; count + 1], finer: Vec::new() };
        for (end, &value) in (offset + 1..).zip(values) {
            let bucket = table.bucket(value);
            table.starts[bucket + 1] = end;
        }
        let mut start = offset;
        for end in &mut table.starts {
            *end = start.max(*end);
            if (*end - start) as usize >= CROWDED && depth < DEPTH {
                let within = (start - offset) as usize..(*end - offset) as usize;
                table.finer.resize_with(within.start / CROWDED, || None);
                table.finer.push(Some(Box::new(Self::new(&values[within], start, depth + 1))));
            }
            start = *end;
        }
        table
    }

    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        let last = (self.starts.len() - 2) as f64;
        let place = (value - self.origin) * self.scale;
        // Written so that NaN gives 0.
        let place = if place > 0.0 { place } else { 0.0 };
        // Adding 2^52 leaves the nearest integer in the low bits.
        ((if place < last { place } else { last }) + (1u64 << 52) as f64).to_bits() as u32 as usize
    }

    /// A position at or shortly before the first value that is not below `value`.
    #[inline(always)]
    fn before(&self, value: f64) -> u32 {
        let mut table = self;
        loop {
            let bucket = table.bucket(value);
            let start = table.starts[bucket];
            if table.finer.is_empty() || ((table.starts[bucket + 1] - start) as usize) < CROWDED {
                return start;
            }
            match &table.finer[(start - table.starts[0]) as usize / CROWDED] {
                Some(finer) => table = finer,
                None => return start,
            }
        }
    }
}

impl Line {
    pub fn new(values: Vec<f64>) -> Self {
        Self { values, buckets: OnceLock::new(), lattice: OnceLock::new() }
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    fn buckets(&self) -> &Buckets {
        self.buckets.get_or_init(|| Buckets::new(&self.values, 0, 0))
    }

    /// Brings some positions and their buckets into the cache, by one load from each of its lines.
    fn fetch(&self, positions: Range<usize>) {
        let Some(values @ [first, .., last]) = self.values.get(positions) else { return };
        let table = self.buckets();
        let starts = &table.starts[table.bucket(*first)..table.bucket(*last)];
        black_box(values.iter().step_by(8).fold(0, |any, value| any | value.to_bits()));
        black_box(starts.iter().step_by(16).take(values.len()).fold(0, |any, start| any | start));
    }

    /// For each centre, the positions `low..high` of the values with `|value - centre| < radius`.
    pub(super) fn intervals(
        &self,
        centres: &[f64],
        radii: &[f64],
        low: &mut [u32],
        high: &mut [u32],
    ) {
        let buckets = self.buckets();
        dispatch!(simd::level(), simd => intervals(simd, &self.values, buckets, centres, radii, low, high));
    }
}

#[simd]
fn intervals<S: Simd>(
    simd: S,
    values: &[f64],
    buckets: &Buckets,
    centres: &[f64],
    radii: &[f64],
    low: &mut [u32],
    high: &mut [u32],
) {
    let (mut targets, mut slots) = ([[0.0; BATCH]; 2], [[0; BATCH]; 2]);
    for batch in chunks(centres.len(), BATCH) {
        let (centres, radii) = (&centres[batch.clone()], &radii[batch.clone()]);
        let (low, high) = (&mut low[batch.clone()], &mut high[batch]);
        // `centre + radius` rounds differently from `value - centre`, so it only gives a start.
        for i in 0..centres.len().min(BATCH) {
            let slack = 4.0 * f64::EPSILON * (centres[i].abs() + radii[i]);
            targets[0][i] = centres[i] - radii[i] - slack;
            targets[1][i] = centres[i] + radii[i] - slack;
            slots[0][i] = buckets.bucket(targets[0][i]) as u32;
            slots[1][i] = buckets.bucket(targets[1][i]) as u32;
        }
        for (side, starts) in [&mut *low, &mut *high].into_iter().enumerate() {
            if buckets.finer.is_empty() {
                starts
                    .iter_mut()
                    .zip(&slots[side])
                    .for_each(|(start, &slot)| *start = buckets.starts[slot as usize]);
            } else {
                starts
                    .iter_mut()
                    .zip(&targets[side])
                    .for_each(|(start, &target)| *start = buckets.before(target));
            }
        }
        for (((&centre, &radius), low), high) in centres.iter().zip(radii).zip(low).zip(high) {
            *low = first_beyond::<_, true>(simd, values, *low, centre, -radius);
            *high = first_beyond::<_, false>(simd, values, *high, centre, radius).max(*low);
        }
    }
}

/// The first position from `start` on where `value - centre` is above the limit, or unless
/// `STRICT`, equal to it.
#[inline(always)]
fn first_beyond<S: Simd, const STRICT: bool>(
    simd: S,
    values: &[f64],
    start: u32,
    centre: f64,
    limit: f64,
) -> u32 {
    let mut at = start as usize;
    while let Some(window) = values.get(at..at + 8) {
        let gaps = f64x8::from_slice(simd, window) - centre;
        let passed = if STRICT { gaps.simd_le(limit) } else { gaps.simd_lt(limit) }.to_bitmask();
        at += passed.count_ones() as usize;
        if passed != 0xFF {
            return at as u32;
        } else if at > start as usize + CROWDED {
            break;
        }
    }
    let passes = |value: &f64| value - centre < limit || STRICT && value - centre == limit;
    (at + values[at..].partition_point(passes)) as u32
}

/// The k nearest values are a window, which only moves up as the query does.
pub(super) fn radii(job: &Job, points: &Axis, queries: &Axis, k: usize) -> Result<Vec<f64>> {
    let values = points.line.values();
    let found = ByRow::new(queries.len());
    job.map(chunks(queries.len(), 1 << 14), |range| {
        let (centres, rows) =
            (&queries.line.values()[range.clone()], &queries.order[range.clone()]);
        if k <= 8 && std::ptr::eq(points, queries) {
            range
                .zip(rows)
                .for_each(|(position, &row)| found.set(row, own_radius(values, position, k)));
            return Ok(());
        }
        let mut start = values.partition_point(|&value| value < centres[0]).saturating_sub(k);
        for (&centre, &row) in centres.iter().zip(rows) {
            while start + k < values.len() && values[start + k] - centre <= centre - values[start] {
                start += 1;
            }
            found.set(row, (centre - values[start]).max(values[start + k - 1] - centre));
        }
        Ok(())
    })?;
    Ok(found.finish())
}

/// For each row, the distance to its k-th neighbour within its class, or to its farthest in a
/// smaller class. Infinite if it is alone. For a small k.
pub(super) fn radii_in_classes(axis: &Axis, classes: &Classes, k: usize) -> Vec<f64> {
    let mut next = classes.starts()[..classes.count()].to_vec();
    let (mut values, mut rows) = (vec![0.0; axis.len()], vec![0; axis.len()]);
    for (&row, &value) in axis.order.iter().zip(axis.line.values()) {
        let slot = &mut next[classes.class_of(row)];
        (values[*slot], rows[*slot]) = (value, row);
        *slot += 1;
    }
    let mut radii = vec![f64::INFINITY; axis.len()];
    for ends in classes.starts().windows(2).filter(|ends| ends[1] - ends[0] > 1) {
        let (values, rows) = (&values[ends[0]..ends[1]], &rows[ends[0]..ends[1]]);
        for (position, &row) in rows.iter().enumerate() {
            radii[row as usize] = own_radius(values, position, values.len().min(k + 1));
        }
    }
    radii
}

/// For a small k, trying every window around a point is quicker than branching to the best one.
#[inline(always)]
fn own_radius(values: &[f64], position: usize, k: usize) -> f64 {
    let centre = values[position];
    let around = &values[position.saturating_sub(k - 1)..values.len().min(position + k)];
    let reach =
        around.iter().zip(&around[k - 1..]).map(|(low, high)| larger(centre - low, high - centre));
    reach.fold(f64::INFINITY, smaller)
}

/// `f64::max` without its handling of NaN, so that it is one instruction.
#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(super) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// Calls `visit(rows, low, high)` for fixed groups of rows, with the positions within their radii.
pub(super) fn intervals_of_rows<T: Send>(
    job: &Job,
    axis: &Axis,
    radii: &[f64],
    visit: impl Fn(&[u32], &[u32], &mut [u32]) -> T + Sync,
) -> Result<Vec<T>> {
    const GROUP: usize = 4096;
    let scratch =
        || (vec![0.0; GROUP.min(axis.len())], [0, 1].map(|_| vec![0; GROUP.min(axis.len())]));
    job.map_with(chunks(axis.len(), GROUP), scratch, |(reach, [low, high]), range| {
        // Intervals in the plane reach about √n positions on, in an order that no prefetcher
        // follows.
        let ahead = 4 * axis.len().isqrt();
        axis.line.fetch(range.start + ahead..range.end + ahead);
        let (centres, rows) = (&axis.line.values()[range.clone()], &axis.order[range]);
        reach.iter_mut().zip(rows).for_each(|(reach, &row)| *reach = radii[row as usize]);
        axis.line.intervals(centres, reach, low, high);
        Ok(visit(rows, &low[..rows.len()], &mut high[..rows.len()]))
    })
}
