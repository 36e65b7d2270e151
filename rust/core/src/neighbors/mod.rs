//! Exact nearest neighbours and range counts in the maximum norm, and the KSG estimators on them.
//!
//! Every coordinate comes sorted, as an [`Axis`]. The search then depends on the dimension:
//!
//! | job | one axis | up to five | more, or k above 12 |
//! |---|---|---|---|
//! | distance to the k-th neighbour | a sliding window (`line`) | `strips`, `bands` or a k-d `tree` | `wide` |
//! | points within that distance | a bucket table (`line`) | bit sets (`boxes`) | `boxes` |
//!
//! All of them compare the same rounded `|a - b|`, so they agree with brute force to the bit.

mod axis;
mod bands;
mod boxes;
mod ksg;
mod line;
mod pack;
mod partition;
mod strips;
#[cfg(test)]
mod tests;
mod tree;
mod wide;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use axis::{Axis, Classes};
pub use ksg::{Dependence, Estimate, Variant};
pub use line::Line;

use crate::memory::reserve;
use crate::{Job, Result};

/// Stands in for infinity where a difference must not be NaN. Coordinates stay far below it.
const FAR: f64 = f64::MAX / 4.0;

/// For each row of `queries`, the distance to its k-th nearest row of `points`. Without `queries`,
/// the points are the queries, and none is its own neighbour. There must be k neighbours to find.
pub fn radii(job: &Job, points: &[&Axis], queries: Option<&[&Axis]>, k: usize) -> Result<Vec<f64>> {
    let own = usize::from(queries.is_none());
    assert!(k > 0 && k + own <= points[0].len(), "too few points for k = {k}");
    let rows = points[0].len() + queries.map_or(0, |queries| queries[0].len());
    let room = |bytes_per_axis| reserve(rows * (8 + bytes_per_axis * points.len()));
    if let (&[x, y], None, ..=pack::MOST) = (points, queries, k) {
        if strips::suit([x, y], k) {
            return room(14).and_then(|_room| strips::radii(job, x, y, k));
        } else if let Some(radii) = bands::radii(job, [x, y], k)? {
            return Ok(radii);
        }
    }
    match points {
        [axis] => {
            room(4).and_then(|_room| line::radii(job, axis, queries.unwrap_or(points)[0], k + own))
        }
        _ if tree::suits(points.len(), k) => {
            room(20).and_then(|_room| tree::radii(job, points, queries, k))
        }
        _ => room(36).and_then(|_room| wide::radii(job, points, queries, k + own)),
    }
}

/// One result for each row, which tasks write in whatever order they reach the rows.
struct ByRow(Vec<AtomicU64>);

impl ByRow {
    fn new(rows: usize) -> Self {
        Self((0..rows).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline(always)]
    fn set(&self, row: u32, value: f64) {
        self.0[row as usize].store(value.to_bits(), Relaxed);
    }

    fn finish(self) -> Vec<f64> {
        self.0.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect()
    }
}

/// Consecutive ranges of `size` that cover `0..len`.
fn chunks(len: usize, size: usize) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}
