//! Neighbours in the plane, where both axes are smoothly filled, as normal scores are.
//!
//! The points are cut along x into strips a few radii wide, each in the order of y. Neighbours are
//! then close by in a point's own strip, or at the same height in the next ones. This takes one
//! pass to build, and half the time of a tree to search.

mod search;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::line::{larger, smaller};
use super::pack::Coordinate;
use super::{Axis, ByRow, Exclusion, FAR, chunks};
use crate::select::nth_smallest;
use crate::{Job, Result};
use search::Excluding;
pub use search::{MARGIN, Strips, pad, slots};

/// A whole number of packs, in any type of coordinate.
const LANES: usize = <i32 as Coordinate>::LANES;
/// A strip's width, in typical radii.
const WIDTH: f64 = 3.0;
/// Strips must scan excluded points, which a tree skips. Past this many scans a row, it is quicker.
const SCANS_PER_ROW: usize = 96;

/// The number of points in a strip.
pub fn width(n: usize, k: usize) -> usize {
    ((WIDTH * ((n * k) as f64 / 4.0).sqrt()) as usize).next_multiple_of(LANES)
}

pub fn suit(axes: [&Axis; 2], k: usize) -> bool {
    is_smooth(&axes, k) || is_lattice(&axes, k)
}

/// Whether both axes are clusters of about one density, as rounded values become. Each cell of
/// such a lattice is smoothly filled. Rows elsewhere cross many strips, so they must be few.
fn is_lattice(axes: &[&Axis], k: usize) -> bool {
    const RUN: usize = 32;
    let runs = axes.iter().flat_map(|axis| axis.line.values().chunks_exact(RUN));
    let spans: Vec<f64> = runs.map(|run| run[RUN - 1] - run[0]).collect();
    let typical = nth_smallest(spans.iter().copied(), spans.len() / 2);
    let odd = spans.iter().filter(|&&span| span <= typical / 8.0 || span > typical * 64.0);
    odd.count() * RUN < (8 * width(axes[0].len(), k)).min(axes[0].len() / 32)
}

/// Whether no five strips' worth of either axis is far denser than another, away from the tails.
fn is_smooth(axes: &[&Axis], k: usize) -> bool {
    let n = axes[0].len();
    let parts = n / (5 * width(n, k));
    let spans = axes.iter().flat_map(|axis| {
        let quantile = move |part: usize| axis.line.values()[part * n / parts];
        (2..parts).map(move |part| quantile(part) - quantile(part - 1))
    });
    let (least, most) =
        spans.fold((FAR, 0.0), |(least, most), span| (smaller(least, span), larger(most, span)));
    most / 64.0 < least
}

/// The points in their strips.
struct Points<'a> {
    width: usize,
    sorted: &'a [f64],
    xs: Vec<f64>,
    ys: Vec<f64>,
    rows: Vec<u32>,
}

impl<'a> Points<'a> {
    fn new(job: &Job, x: &'a Axis, y: &Axis, width: usize) -> Result<Self> {
        let (n, sorted) = (x.len(), x.line.values());
        let (count, stride) = (n.div_ceil(width), width + 2 * MARGIN);
        let [mut xs, mut ys] = [0, 1].map(|_| vec![0.0; count * stride]);
        let mut rows = vec![0; count * stride];

        let (x_positions, mut by_y) = (x.positions(), vec![0; n]);
        job.map(by_y.chunks_mut(1 << 15).zip(y.order.chunks(1 << 15)), |(positions, rows)| {
            positions
                .iter_mut()
                .zip(rows)
                .for_each(|(position, &row)| *position = x_positions[row as usize]);
            Ok(())
        })?;
        let mut next: Vec<_> = (0..count).map(|strip| strip * stride + MARGIN).collect();
        let per_width = 1.0 / width as f64;
        for (&position, &value) in by_y.iter().zip(y.line.values()) {
            let at = &mut next[((f64::from(position) + 0.5) * per_width) as u32 as usize];
            (ys[*at], rows[*at]) = (value, position);
            *at += 1;
        }
        let strips = xs.chunks_mut(stride).zip(ys.chunks_mut(stride)).zip(rows.chunks_mut(stride));
        job.map(strips.zip(chunks(n, width)), |(((xs, ys), rows), range)| {
            let filled = MARGIN..MARGIN + range.len();
            pad(xs, ys, range.len());
            for (value, slot) in xs[filled.clone()].iter_mut().zip(&mut rows[filled]) {
                (*value, *slot) = (sorted[*slot as usize], x.order[*slot as usize]);
            }
            Ok(())
        })?;
        Ok(Self { width, sorted, xs, ys, rows })
    }

    /// None if it would take more `scans` of a point by a pack.
    fn radii(
        &self,
        job: &Job,
        k: usize,
        exclusion: Option<&Exclusion>,
        scans: usize,
    ) -> Result<Option<Vec<f64>>> {
        let Self { width, sorted, ref xs, ref ys, ref rows } = *self;
        let indices = exclusion.map_or(Vec::new(), |exclusion| {
            rows.iter().map(|&row| exclusion.index(row).into()).collect()
        });
        let excluding = exclusion.map(|exclusion| Excluding { exclusion, rows, indices: &indices });
        let strips = Strips { width, sorted, xs, ys, queries: xs, excluding };
        let (found, spent) = (ByRow::new(sorted.len()), AtomicUsize::new(0));
        let scratch = || vec![0.0; width];
        job.map_with(chunks(sorted.len(), width).enumerate(), scratch, |radii, (strip, range)| {
            let Some(left) = scans.checked_sub(spent.load(Relaxed)) else { return Ok(()) };
            spent.fetch_add(strips.search(strip, k, left, radii), Relaxed);
            let rows = &rows[slots(width, strip)][MARGIN..][..range.len()];
            rows.iter().zip(&*radii).for_each(|(&row, &radius)| found.set(row, radius));
            Ok(())
        })?;
        Ok((spent.into_inner() <= scans).then(|| found.finish()))
    }
}

pub fn radii(job: &Job, x: &Axis, y: &Axis, k: usize) -> Result<Vec<f64>> {
    in_strips(job, x, y, k, width(x.len(), k))
}

/// For points that lie in a thin line along y.
pub fn single(job: &Job, x: &Axis, y: &Axis, k: usize) -> Result<Vec<f64>> {
    in_strips(job, x, y, k, x.len().next_multiple_of(LANES))
}

fn in_strips(job: &Job, x: &Axis, y: &Axis, k: usize, width: usize) -> Result<Vec<f64>> {
    let radii = Points::new(job, x, y, width)?.radii(job, k, None, usize::MAX)?;
    Ok(radii.expect("no limit"))
}

/// None if too many excluded points lie near. Each row must have k usable neighbours.
pub fn radii_excluding(
    job: &Job,
    x: &Axis,
    y: &Axis,
    k: usize,
    exclusion: &Exclusion,
) -> Result<Option<Vec<f64>>> {
    let points = Points::new(job, x, y, width(x.len(), k))?;
    points.radii(job, k, Some(exclusion), SCANS_PER_ROW * x.len())
}
