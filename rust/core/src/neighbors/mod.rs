//! Exact nearest neighbours and range counts in the maximum norm, and the KSG estimators on them.
//!
//! Every coordinate comes sorted, as an [`Axis`]. The search then depends on the dimension:
//!
//! | job | one axis | up to five | more |
//! |---|---|---|---|
//! | distance to the k-th neighbour | `line` | `strips`, `bands` or a k-d `tree` | `wide` |
//! | the same, with an [`Exclusion`] | `tree` | `strips` or `tree` | `wide` or `tree` |
//! | points within that distance | a bucket table (`line`) | bit sets (`boxes`) | `boxes` |
//! | the same, with an [`Exclusion`] | `sliding` | `boxes` | `boxes` |
//!
//! All of them compare the same rounded `|a - b|`, so they agree with brute force to the bit.
//! Among a few rows, points are counted by brute force itself.
//! A plain pair of normal scores is first rounded to a `lattice` of integers.

mod axis;
mod bands;
mod boxes;
mod clumps;
mod counts;
mod exclusion;
mod ksg;
mod lattice;
mod line;
mod neighborhoods;
mod pack;
mod partition;
mod sampling;
mod sliding;
mod strips;
#[cfg(test)]
mod tests;
mod tree;
mod wide;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use axis::{Axis, Classes};
pub use clumps::neighbors_in_clumps;
pub use exclusion::Exclusion;
pub use ksg::{Column, Dependence, Estimate, Incomplete, Options, Variant};
pub use ksg::{matrix as ksg_matrix, matrix_with_gaps as ksg_matrix_with_gaps};
pub use line::Line;
pub use neighborhoods::{Neighborhoods, design_effect, neighborhoods, two_sample_neighborhoods};
pub use sampling::Sampling;

use crate::memory::reserve;
use crate::{Job, Result};

/// Stands in for infinity where a difference must not be NaN. Coordinates stay far below it.
const FAR: f64 = f64::MAX / 4.0;

/// For each row of `queries`, the distance to its k-th nearest row of `points`. Without `queries`,
/// the points are the queries, and none is its own neighbour. There must be k neighbours to find.
fn radii(job: &Job, points: &[&Axis], queries: Option<&[&Axis]>, k: usize) -> Result<Vec<f64>> {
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
        _ if points.len() <= 6
            && (pack::MOST + 1..=tree::MOST_NEIGHBOURS).contains(&k)
            && queries.is_none() =>
        {
            let exclusion = room(12).map(|_room| Exclusion::independent(rows))?;
            radii_excluding(job, points, None, k, &exclusion)
        }
        _ => room(36).and_then(|_room| wide::radii(job, points, queries, k + own)),
    }
}

/// [`radii`] among the points that each query does not exclude. A query that has fewer than k of
/// those takes the farthest, and one that has none gets infinity.
fn radii_excluding(
    job: &Job,
    points: &[&Axis],
    queries: Option<&[&Axis]>,
    k: usize,
    exclusion: &Exclusion,
) -> Result<Vec<f64>> {
    let rows = queries.unwrap_or(points)[0].len();
    if exclusion.usable().all(|usable| usable == 0) {
        return Ok(vec![f64::INFINITY; rows]);
    }
    let all_rows = points[0].len() + queries.map_or(0, |_| rows);
    let _room = reserve(all_rows * 36 * (points.len() + 1))?;
    // These are quicker than the tree, but give up where the excluded points are the nearest.
    let quick = match (points, queries) {
        _ if exclusion.fewest_usable() < k => None,
        (_, None) if k <= pack::MOST && exclusion.is_independent() => {
            Some(radii(job, points, None, k)?)
        }
        (&[x, y], None) if k <= pack::MOST && strips::suit([x, y], k) => {
            strips::radii_excluding(job, x, y, k, exclusion)?
        }
        _ if points.len() > 5 + k / 4 || k > tree::MOST_NEIGHBOURS => {
            wide::radii_excluding(job, points, queries, k, exclusion)?
        }
        _ => None,
    };
    quick.map_or_else(|| tree::radii_excluding(job, points, queries, k, exclusion), Ok)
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

/// Writes each of the `values` at its row.
fn scatter<T>(whole: &mut [T], rows: &[u32], values: impl IntoIterator<Item = T>) {
    rows.iter().zip(values).for_each(|(&row, value)| whole[row as usize] = value);
}

/// `len` rows with the `values` at some of them, and `blank` at the others.
fn scattered<T: Clone>(
    len: usize,
    blank: T,
    rows: &[u32],
    values: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut whole = vec![blank; len];
    scatter(&mut whole, rows, values);
    whole
}

/// Consecutive ranges of `size` that cover `0..len`.
fn chunks(len: usize, size: usize) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}
