//! A value for each pair of columns.

use crate::memory::reserve;
use crate::{Job, Result};

/// One task takes pairs with about this many rows in all.
const ROWS_PER_TASK: usize = 1 << 16;
const MIRROR_TILE: usize = 32;

/// The matrix of `value(x, y)`, row after row. Without `ys`, the `xs` meet each other, and only one
/// of each two mirrored entries is computed. A pair costs about as much as a search among `rows`.
pub fn matrix<C: Sync, S: Default>(
    job: &Job,
    xs: &[C],
    ys: Option<&[C]>,
    rows: usize,
    value: impl Fn(&mut S, &C, &C) -> Result<f64> + Sync,
) -> Result<Vec<f64>> {
    let (symmetric, ys) = (ys.is_none(), ys.unwrap_or(xs));
    let (width, per_task) = (ys.len(), ROWS_PER_TASK.div_ceil(rows.max(1)));
    let _room = reserve(8 * xs.len() * width)?;
    let mut values = vec![0.0; xs.len() * width];
    job.sized(values.len() * rows);
    job.map_with(values.chunks_mut(per_task).enumerate(), S::default, |scratch, (task, part)| {
        let (mut i, mut j) = (task * per_task / width, task * per_task % width);
        for entry in part {
            if !symmetric || i <= j {
                *entry = value(scratch, &xs[i], &ys[j])?;
            }
            (i, j) = if j + 1 < width { (i, j + 1) } else { (i + 1, 0) };
        }
        Ok(())
    })?;
    if symmetric {
        mirror(&mut values, width);
    }
    Ok(values)
}

/// Copies the upper triangle to the lower, a few columns at a time for the cache's sake.
fn mirror(values: &mut [f64], width: usize) {
    for first in (0..width).step_by(MIRROR_TILE) {
        for i in first..width {
            for j in first..i.min(first + MIRROR_TILE) {
                values[i * width + j] = values[j * width + i];
            }
        }
    }
}
