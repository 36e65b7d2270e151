//! Neighbours in the plane, where large clusters of tied values lie among other values.
//!
//! Each axis is cut into bands at the clusters' ends. A pair of bands holds a patch that is
//! smoothly filled or a thin line, and either suits strips. Few rows have neighbours elsewhere.

use super::line::smaller;
use super::{Axis, Classes, strips, tree};
use crate::memory::reserve;
use crate::select::nth_smallest;
use crate::{Job, Result};

/// A cluster holds at least one row in this many, within `TIGHT` of the axis's range.
const SHARE: usize = 64;
const TIGHT: f64 = 1e-5;
/// In a thin line, no more than this many rows fit in its thickness.
const THIN: usize = 32;

/// The positions at which bands start, and then n.
fn edges(values: &[f64]) -> Vec<usize> {
    let (n, mut edges) = (values.len(), vec![0]);
    let (width, step) = (TIGHT * (values[n - 1] - values[0]), n / SHARE + 1);
    for probe in (0..n - step).step_by(step) {
        if probe >= edges[edges.len() - 1] && values[probe + step] - values[probe] <= width {
            let start = values.partition_point(|&value| value < values[probe] - width);
            edges.push(start.max(edges[edges.len() - 1]));
            edges.push(values.partition_point(|&value| value <= values[probe] + width));
        }
    }
    edges.push(n);
    edges.dedup();
    edges
}

/// None if there are no clusters, or too many rows have neighbours outside their patch.
pub fn radii(job: &Job, axes: [&Axis; 2], k: usize) -> Result<Option<Vec<f64>>> {
    let n = axes[0].len();
    let edges = axes.map(|axis| edges(axis.line.values()));
    let counts = [0, 1].map(|a| edges[a].len() - 1);
    if counts == [1, 1] {
        return Ok(None);
    }
    let _room = reserve(76 * n)?;
    let bands = job.map(axes.iter().zip(&edges), |(axis, edges)| {
        let mut bands = vec![0u8; n];
        for (band, ends) in (0..).zip(edges.windows(2)).skip(1) {
            axis.order[ends[0]..ends[1]].iter().for_each(|&row| bands[row as usize] = band);
        }
        Ok(bands)
    })?;
    let code = |(&x, &y): (&u8, &u8)| u32::from(x) * counts[1] as u32 + u32::from(y);
    let mut classes = Classes::new(bands[0].iter().zip(&bands[1]).map(code), counts[0] * counts[1]);
    drop(bands);
    let sizes = (0..classes.count()).map(|patch| classes.rows(patch).len());
    if sizes.filter(|&size| size <= k).sum::<usize>() > 8 {
        return Ok(None);
    }
    let parts = job.map(axes, |axis| Ok(axis.split(&classes)))?;
    classes.keep_rows_only();
    let patches: Vec<_> = parts[0].iter().zip(&parts[1]).map(|(x, y)| [x, y]).collect();
    let mut found = job.map(&patches, |&patch| within(job, patch, k))?;

    let mut budget = 8 * n;
    for (index, (patch, radii)) in patches.iter().zip(&mut found).enumerate() {
        // On each axis, the nearest values of other bands.
        let fences = [(0, index / counts[1]), (1, index % counts[1])].map(|(a, band)| {
            let value = |position: usize| axes[a].line.values().get(position).copied();
            let below = value(edges[a][band].wrapping_sub(1)).unwrap_or(f64::NEG_INFINITY);
            [below, value(edges[a][band + 1]).unwrap_or(f64::INFINITY)]
        });
        let room = |a: usize, value: f64| smaller(value - fences[a][0], fences[a][1] - value);
        let ends = |a: usize| ends(patch[a]).into_iter().flatten().map(move |end| room(a, end));
        let least = ends(0).chain(ends(1)).fold(f64::INFINITY, smaller);
        for (row, radius) in radii.iter_mut().enumerate().filter(|(_, radius)| **radius > least) {
            let point = patch.map(|axis| value(axis, row as u32));
            if *radius > smaller(room(0, point[0]), room(1, point[1])) {
                job.check()?;
                let Some(nearer) = across(&patches, point, *radius, k, &mut budget) else {
                    return Ok(None);
                };
                *radius = nearer;
            }
        }
    }
    drop(parts);
    let mut radii = vec![0.0; n];
    for (patch, found) in found.into_iter().enumerate() {
        classes.rows(patch).iter().zip(found).for_each(|(&row, r)| radii[row as usize] = r);
    }
    Ok(Some(radii))
}

fn ends(axis: &Axis) -> Option<[f64; 2]> {
    Some([*axis.line.values().first()?, *axis.line.values().last()?])
}

fn value(axis: &Axis, row: u32) -> f64 {
    axis.line.values()[axis.positions()[row as usize] as usize]
}

/// The radii among one patch's rows.
fn within(job: &Job, [x, y]: [&Axis; 2], k: usize) -> Result<Vec<f64>> {
    if x.len() <= k {
        return Ok(vec![f64::INFINITY; x.len()]);
    }
    for (across, along) in [(x, y), (y, x)] {
        let [low, high] = ends(across).unwrap_or_default();
        if along.line.values().chunks_exact(THIN).all(|run| run[THIN - 1] - run[0] > high - low) {
            return strips::single(job, across, along, k);
        }
    }
    match strips::suit([x, y], k) {
        true => strips::radii(job, x, y, k),
        false => tree::radii(job, &[x, y], None, k),
    }
}

/// A row's radius among all patches, given a bound on it. None once the budget of rows is spent.
fn across(
    patches: &[[&Axis; 2]],
    point: [f64; 2],
    bound: f64,
    k: usize,
    budget: &mut usize,
) -> Option<f64> {
    let mut distances = Vec::new();
    *budget = budget.checked_sub(patches.len())?;
    for &[x, y] in patches {
        if ends(x).is_some_and(|[low, high]| low - point[0] <= bound && point[0] - high <= bound) {
            let heights = y.line.values();
            let start = heights.partition_point(|&height| point[1] - height > bound);
            let end = heights.partition_point(|&height| height - point[1] <= bound);
            *budget = budget.checked_sub(end - start)?;
            let distance = |at: usize| {
                (value(x, y.order[at]) - point[0]).abs().max((heights[at] - point[1]).abs())
            };
            distances.extend((start..end).map(distance));
        }
    }
    Some(nth_smallest(distances.into_iter(), k)) // the row itself is the nearest
}
