//! What a k-nearest-neighbour density estimate needs to know at each row.

use super::counts::{moments, usable_masses};
use super::sampling::Mass;
use super::{Axis, Classes, Exclusion, Sampling, radii, radii_excluding, scattered};
use crate::memory::reserve;
use crate::{Job, Result};

/// One value for each query. A query with no weight, or no usable point, has a radius of NaN.
pub struct Neighborhoods {
    /// The distance to the k-th nearest usable point, or to the last if there are fewer.
    pub radii: Vec<f64>,
    /// The number of points that have weight, and that the query does not exclude.
    pub usable: Vec<u32>,
    /// With weights: the log of the mean weight within the radius, over that of all usable points.
    pub log_weights: Option<Vec<f64>>,
}

/// The neighbourhoods of the rows among themselves.
pub fn neighborhoods(
    job: &Job,
    axes: &[&Axis],
    k: usize,
    sampling: Option<&Sampling>,
) -> Result<Neighborhoods> {
    if sampling.is_none_or(Sampling::includes_all) {
        return search(job, axes, None, k, sampling);
    }
    Ok(two_sample_neighborhoods(job, axes, axes[0].len(), k, &[], sampling)?.remove(0))
}

/// Those of the first `x_rows` rows: among themselves, then among the rest for each of `other_ks`.
pub fn two_sample_neighborhoods(
    job: &Job,
    axes: &[&Axis],
    x_rows: usize,
    own_k: usize,
    other_ks: &[usize],
    sampling: Option<&Sampling>,
) -> Result<Vec<Neighborhoods>> {
    let n = axes[0].len();
    let room = reserve((16 + 28 * axes.len() + sampling.map_or(0, |_| 48)) * n)?;
    let sample = |row: usize| match sampling.is_none_or(|sampling| sampling.includes(row)) {
        true => u32::from(row >= x_rows),
        false => 2,
    };
    let samples = Classes::new((0..n).map(sample), 3);
    job.check()?;
    let parts = job.map(axes, |axis| Ok(axis.split(&samples)))?;
    let [x, y] = [0, 1].map(|sample| parts.iter().map(|parts| &parts[sample]).collect::<Vec<_>>());
    let [own, across] = [0, 1].map(|sample| {
        sampling.map(|sampling| sampling.between(samples.rows(sample), samples.rows(0)))
    });
    drop(room);
    let own = search(job, &x, None, own_k, own.as_ref());
    let others = other_ks.iter().map(|&k| search(job, &y, Some(&x), k, across.as_ref()));
    [own].into_iter().chain(others).map(|found| Ok(found?.at(samples.rows(0), x_rows))).collect()
}

/// Kish's design effect within neighbourhoods: k neighbours are worth k over this many of equal
/// weight. It is E[w²] / E[w E[w | point]], and so 1 for weights that are smooth in the points.
pub fn design_effect(job: &Job, axes: &[&Axis], sampling: &Sampling) -> Result<f64> {
    let Some(weights) = &sampling.weights else { return Ok(1.0) };
    let _room = reserve((48 + 28 * axes.len()) * weights.len())?;
    if !sampling.includes_all() {
        let present = Classes::new(weights.iter().map(|&weight| u32::from(weight == 0)), 2);
        let parts = job.map(axes, |axis| Ok(axis.split(&present).swap_remove(0)))?;
        let sampling = sampling.between(present.rows(0), present.rows(0));
        return design_effect(job, &Vec::from_iter(&parts), &sampling);
    }
    let radii = radii_excluding(job, axes, None, 4, &sampling.exclusion)?;
    let near = within(job, axes, None, &radii, &sampling.exclusion, weights)?;
    let (mut squares, mut products) = (0.0, 0.0);
    for (&own, (near, _)) in weights.iter().zip(near).filter(|(_, (near, _))| near.count > 0) {
        squares += (own as f64).powi(2);
        products += own as f64 * near.mean();
    }
    Ok((squares / products).max(1.0).min(weights.len() as f64))
}

/// The [`moments`] of each query's neighbours, up to and including its radius.
fn within(
    job: &Job,
    points: &[&Axis],
    queries: Option<&[&Axis]>,
    radii: &[f64],
    exclusion: &Exclusion,
    weights: &[u64],
) -> Result<Vec<(Mass, f64)>> {
    let closed: Vec<_> = radii.iter().map(|radius| radius.next_up()).collect();
    moments(job, points, queries, &vec![&closed[..]; points.len()], exclusion, weights)
}

/// All rows must have weight.
fn search(
    job: &Job,
    points: &[&Axis],
    queries: Option<&[&Axis]>,
    k: usize,
    sampling: Option<&Sampling>,
) -> Result<Neighborhoods> {
    let rows = queries.unwrap_or(points)[0].len();
    let Some(Sampling { exclusion, weights }) = sampling else {
        let radii = radii(job, points, queries, k)?;
        let usable = (points[0].len() - usize::from(queries.is_none())) as u32;
        let usable = reserve(4 * rows).map(|_room| vec![usable; rows])?;
        return Ok(Neighborhoods { radii, usable, log_weights: None });
    };
    let mut radii = radii_excluding(job, points, queries, k, exclusion)?;
    let _room = reserve(rows * if weights.is_some() { 96 } else { 4 })?;
    let log_weights = |weights: &Vec<u64>| {
        if rows == 0 || weights.is_empty() {
            return Ok(vec![f64::NAN; rows]);
        }
        let near = within(job, points, queries, &radii, exclusion, weights)?;
        let all = usable_masses(exclusion, weights);
        let ratio = |row: usize| match (near[row], queries) {
            ((near, _), None) => {
                near.log_mean_around(weights[row]) - all[row].log_mean_around(weights[row])
            }
            ((near, squares), Some(_)) => near.log_mean(squares) - all[row].mean().ln(),
        };
        Ok((0..rows).map(ratio).collect())
    };
    let log_weights = weights.as_ref().map(log_weights).transpose()?;
    radii.iter_mut().filter(|radius| radius.is_infinite()).for_each(|radius| *radius = f64::NAN);
    Ok(Neighborhoods { radii, usable: exclusion.usable().collect(), log_weights })
}

impl Neighborhoods {
    /// The same values at some of `len` rows.
    fn at(self, rows: &[u32], len: usize) -> Self {
        if rows.len() == len {
            return self;
        }
        Self {
            radii: scattered(len, f64::NAN, rows, self.radii),
            usable: scattered(len, 0, rows, self.usable),
            log_weights: self.log_weights.map(|logs| scattered(len, f64::NAN, rows, logs)),
        }
    }
}
