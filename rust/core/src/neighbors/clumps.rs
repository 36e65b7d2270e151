//! How many neighbours reach as far as k independent ones, where dependent rows lie close together.
//!
//! A clump is a compact group, or one pass of a smooth series. Its size at some radius is measured
//! around a few rows, as the number of rows within that radius on which they depend, beyond what
//! so many independent rows would put there.

use super::line::{larger, smaller};
use super::{Axis, Exclusion, Sampling};
use crate::memory::reserve;
use crate::{Job, Result};

const PROBES: usize = 32;
/// The numbers of neighbours that are tried rise geometrically, in this many steps.
const STEPS: usize = 23;

struct Points<'a> {
    axes: &'a [&'a Axis],
    /// Rows that differ in any of these are infinitely far apart.
    classes: &'a [&'a [u32]],
    exclusion: &'a Exclusion,
}

impl Points<'_> {
    /// From `probe` to each of some rows.
    fn distances(&self, probe: u32, rows: &[u32]) -> Vec<f64> {
        let mut distances = vec![0.0; rows.len()];
        for axis in self.axes {
            let (values, positions) = (axis.line.values(), axis.positions());
            let at = |row: u32| values[positions[row as usize] as usize];
            let own = at(probe);
            for (distance, &row) in distances.iter_mut().zip(rows) {
                *distance = larger(*distance, (at(row) - own).abs());
            }
        }
        for codes in self.classes {
            for (distance, &row) in distances.iter_mut().zip(rows) {
                let is_apart = codes[row as usize] != codes[probe as usize];
                *distance = if is_apart { f64::INFINITY } else { *distance };
            }
        }
        distances
    }

    /// The ascending distances to the nearest rows that `probe` does not exclude. They are sought
    /// in an ever wider stretch of the first axis.
    fn nearest(&self, probe: u32, count: usize) -> Vec<f64> {
        let (axis, excluded) = (self.axes[0], self.exclusion.excluded(probe));
        let (values, centre) = (axis.line.values(), axis.positions()[probe as usize] as usize);
        let mut reach = (axis.len() * count).isqrt() * 3 / 4;
        loop {
            let gap =
                |end: Option<&f64>| end.map_or(f64::INFINITY, |end| (end - values[centre]).abs());
            let below = centre.checked_sub(reach + 1).map(|position| &values[position]);
            let bound = smaller(gap(below), gap(values.get(centre + reach + 1)));
            let rows =
                &axis.order[centre.saturating_sub(reach)..axis.len().min(centre + reach + 1)];
            let (mut found, mut len) = (self.distances(probe, rows), 0);
            for (at, &row) in rows.iter().enumerate() {
                found[len] = found[at];
                len += usize::from(
                    (found[at] <= bound) & !excluded.contains(&self.exclusion.index(row)),
                );
            }
            if len >= count || rows.len() == axis.len() {
                found.truncate(len);
                found.resize(len.max(count), f64::INFINITY);
                found.select_nth_unstable_by_key(count - 1, |distance| distance.to_bits());
                found.truncate(count);
                found.sort_unstable_by_key(|distance| distance.to_bits());
                return found;
            }
            reach = 2 * reach + 1;
        }
    }

    /// The size of a probe's clump, out to each of the rising `counts` of neighbours.
    fn sizes(&self, probe: u32, counts: &[usize]) -> Vec<f64> {
        let excluded = self.exclusion.excluded(probe);
        let own = &self.exclusion.order()[excluded.start as usize..excluded.end as usize];
        let (others, own) = (self.axes[0].len() - own.len(), self.distances(probe, own));
        let radii = self.nearest(probe, counts[counts.len() - 1]);
        let size = |&count: &usize| {
            let inside = own.iter().filter(|&&distance| distance < radii[count - 1]).count();
            inside.max(1) as f64 - (count * (own.len() - 1)) as f64 / others.max(1) as f64
        };
        counts.iter().map(size).collect()
    }
}

/// The number of neighbours, up to `most`, that reaches to the middle of the k-th clump.
pub fn neighbors_in_clumps(
    job: &Job,
    axes: &[&Axis],
    classes: &[&[u32]],
    sampling: &Sampling,
    k: f64,
    most: usize,
) -> Result<usize> {
    let (points, rows) = (Points { axes, classes, exclusion: &sampling.exclusion }, axes[0].len());
    let _room = reserve(rows * (4 * axes.len() + 16 * job.threads()))?;
    let count = |step: usize| ((most as f64).powf(step as f64 / STEPS as f64) + 1e-9) as usize;
    let mut counts = Vec::from_iter((0..=STEPS).map(count));
    counts.dedup();
    // A few neighbours are usually enough, and are far quicker to find.
    let round = |count: &usize| (count / 2).max(1).ilog(8);
    for counts in counts.chunk_by(|a, b| round(a) == round(b)) {
        let probe = |index: usize| ((2 * index + 1) * rows / (2 * PROBES)) as u32;
        let sizes = job.map(0..PROBES, |index| Ok(points.sizes(probe(index), counts)))?;
        for (step, &count) in counts.iter().enumerate() {
            let clump = sizes.iter().map(|sizes| sizes[step]).sum::<f64>() / PROBES as f64;
            let needed = clump.max(1.0) * (k - 0.5) + 0.5;
            if needed <= count as f64 {
                return Ok(needed.round_ties_even() as usize);
            }
        }
    }
    Ok(most)
}
