//! The rows in each row's box: how many, and their weight. A box has one radius for each axis.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::boxes::{self, Members};
use super::sampling::Mass;
use super::sliding::{self, running_sums};
use super::{Axis, Exclusion, line, scattered};
use crate::memory::reserve;
use crate::{Job, Result, simd};

/// So few rows are sooner compared in all pairs than indexed.
const FEW_ROWS: usize = 192;

/// Calls `tally(rows, counts)` for groups of rows that do not depend on the threads. A count
/// includes the row itself, though perhaps not if a radius is 0, and no other row that it excludes.
pub fn counts<T: Send>(
    job: &Job,
    axes: &[&Axis],
    radii: &[&[f64]],
    exclusion: Option<&Exclusion>,
    tally: impl Fn(&[u32], &[u32]) -> T + Sync,
) -> Result<Vec<T>> {
    let with_itself = |rows: &[u32], counts: &mut [u32]| {
        if exclusion.is_some() {
            counts.iter_mut().for_each(|count| *count += 1);
        }
        tally(rows, counts)
    };
    match (axes, exclusion) {
        ([axis], None) => {
            let _room = reserve(8 * axis.len())?;
            line::intervals_of_rows(job, axis, radii[0], |rows, low, high| {
                high.iter_mut().zip(low).for_each(|(high, low)| *high = high.wrapping_sub(*low));
                tally(rows, high)
            })
        }
        ([axis], Some(exclusion)) => sliding::counts(job, axis, radii[0], exclusion, with_itself),
        ([first, ..], None) if first.len() <= FEW_ROWS => {
            let _room = reserve(16 * FEW_ROWS * axes.len())?;
            let by_row = dispatch!(simd::level(), simd => in_all_pairs(simd, axes, radii));
            let counts = first.order.iter().map(|&row| by_row[row as usize] as u32);
            Ok(vec![tally(&first.order, &Vec::from_iter(counts))])
        }
        _ => {
            const GROUP: usize = 1 << 14;
            let add = |count: &mut u32, members: &Members, _: &[()]| *count += members.count();
            let (rows, mut counts) = boxes::fold(job, axes, None, radii, exclusion, drop, add)?;
            job.map(rows.chunks(GROUP).zip(counts.chunks_mut(GROUP)), |(rows, counts)| {
                Ok(with_itself(rows, counts))
            })
        }
    }
}

/// [`counts`] by brute force, for eight boxes and eight points at a time.
#[simd]
fn in_all_pairs<S: Simd>(simd: S, axes: &[&Axis], radii: &[&[f64]]) -> [f64; FEW_ROWS] {
    // For each eight rows and each axis: the values, and the radii.
    let mut groups = vec![[[0.0; 8]; 2]; axes[0].len().div_ceil(8) * axes.len()];
    for (index, (axis, radii)) in axes.iter().zip(radii).enumerate() {
        for (&row, &value) in axis.order.iter().zip(axis.line.values()) {
            groups[row as usize / 8 * axes.len() + index][0][row as usize % 8] = value;
        }
        for (group, radii) in radii.chunks(8).enumerate() {
            groups[group * axes.len() + index][1].iter_mut().zip(radii).for_each(|(a, b)| *a = *b);
        }
    }
    let mut counts = [0.0; FEW_ROWS];
    for (boxes, counts) in groups.chunks_exact(axes.len()).zip(counts.chunks_exact_mut(8)) {
        let mut count = f64x8::splat(simd, 0.0);
        for (points, start) in groups.chunks_exact(axes.len()).zip((0..).step_by(8)) {
            let mut excess = [f64x8::splat(simd, -1.0); 8];
            for ([centres, radii], [values, _]) in boxes.iter().zip(points) {
                let (centres, radii) =
                    (f64x8::from_slice(simd, centres), f64x8::from_slice(simd, radii));
                for (excess, &value) in excess.iter_mut().zip(values) {
                    *excess = excess.max((centres - value).abs() - radii);
                }
            }
            for (lane, excess) in excess.into_iter().enumerate() {
                count = excess
                    .simd_lt(0.0)
                    .select(count + f64::from(start + lane < axes[0].len()), count);
            }
        }
        count.store_slice(counts);
    }
    counts
}

/// For each row, the mass of those in its box that it does not exclude. Without axes, of all those.
pub fn masses(
    job: &Job,
    axes: &[&Axis],
    radii: &[&[f64]],
    exclusion: &Exclusion,
    weights: &[u64],
) -> Result<Vec<Mass>> {
    let _room = reserve(48 * weights.len())?;
    match axes {
        [] => Ok(usable_masses(exclusion, weights)),
        [axis] if exclusion.is_independent() => on_line(job, axis, radii[0], weights),
        [axis] => {
            let counts = sliding::counts(job, axis, radii[0], exclusion, |_, all| all.to_vec())?;
            let sums = sliding::weights(job, axis, radii[0], exclusion, weights)?;
            let mass = |(count, weight)| Mass { count, weight };
            let masses = counts.into_iter().flatten().zip(sums).map(mass);
            Ok(scattered(axis.len(), Mass::default(), exclusion.order(), masses))
        }
        _ => {
            let found = moments(job, axes, None, radii, exclusion, weights)?;
            Ok(found.into_iter().map(|(mass, _)| mass).collect())
        }
    }
}

/// [`masses`] of independent rows on one axis, which are differences of running sums.
fn on_line(job: &Job, axis: &Axis, radii: &[f64], weights: &[u64]) -> Result<Vec<Mass>> {
    let below = running_sums(axis.order.iter().map(|&row| weights[row as usize]));
    let found = line::intervals_of_rows(job, axis, radii, |_, low, high| {
        let mass = |(&low, &high): (&u32, &u32)| {
            let high = high.max(low);
            Mass { count: high - low, weight: below[high as usize] - below[low as usize] }
        };
        Vec::from_iter(low.iter().zip(&*high).map(mass))
    })?;
    let own = below.windows(2).map(|sums| sums[1] - sums[0]);
    let others = found.into_iter().flatten().zip(own).map(|(mass, own)| mass.without(own));
    Ok(scattered(axis.len(), Mass::default(), &axis.order, others))
}

/// For each query, the mass of all the points that it does not exclude.
pub fn usable_masses(exclusion: &Exclusion, weights: &[u64]) -> Vec<Mass> {
    let mut by_index = vec![0; weights.len()];
    (0..).zip(weights).for_each(|(row, &weight)| by_index[exclusion.index(row) as usize] = weight);
    let below = running_sums(by_index.into_iter());
    let mass = |(query, count)| {
        let excluded = exclusion.excluded(query);
        let excluded = below[excluded.end as usize] - below[excluded.start as usize];
        Mass { count, weight: below[weights.len()] - excluded }
    };
    (0..).zip(exclusion.usable()).map(mass).collect()
}

/// For each query, the mass of the points in its box. With `queries` of their own, also the sum of
/// those points' squared weights.
pub fn moments(
    job: &Job,
    points: &[&Axis],
    queries: Option<&[&Axis]>,
    radii: &[&[f64]],
    exclusion: &Exclusion,
    weights: &[u64],
) -> Result<Vec<(Mass, f64)>> {
    let add = |total: &mut (Mass, f64), members: &Members, weights: &[u64]| {
        let (mut mass, mut squares) = *total;
        mass.count += members.count();
        members.for_each(|slot| {
            let weight = weights[slot];
            mass.weight += weight;
            squares += (weight as f64).powi(2);
        });
        *total = (mass, squares);
    };
    let weight = |row: u32| weights[row as usize];
    // It is quicker to count a row in its own box, and take it out, than to exclude it.
    let is_alone = queries.is_none() && exclusion.is_independent();
    let exclusion = Some(exclusion).filter(|_| !is_alone);
    let (rows, found) = boxes::fold(job, points, queries, radii, exclusion, weight, add)?;
    let found = found.into_iter().zip(&rows).map(|((mass, squares), &row)| match is_alone {
        true => (mass.without(weight(row)), f64::NAN),
        false => (mass, squares),
    });
    Ok(scattered(rows.len(), Default::default(), &rows, found))
}
