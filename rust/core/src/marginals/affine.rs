//! Affine maps of a table's columns, and how far each is from such a map of those before it.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::memory::reserve;
use crate::select::nth_smallest;
use crate::{Job, Result, simd};

/// The columns that stay in the cache while they are taken out of all later ones.
const PANEL: usize = 16;

/// For each of the `columns`, which are `rows` long, the share of its length that is left, by
/// modified Gram-Schmidt.
pub fn affine_residuals(job: &Job, columns: &[f64], rows: usize) -> Result<Vec<f64>> {
    let stride = rows.next_multiple_of(8);
    let _room = reserve(8 * stride * (columns.len() / rows + 3))?;
    let mut table = vec![0.0; stride * (columns.len() / rows + 1)];
    dispatch!(simd::level(), _ => balance(columns, rows, &mut table));
    let (mut rest, mut shares) = (&mut table[..], Vec::new());
    job.sized(columns.len() / 8);
    while !rest.is_empty() {
        let panel = rest.split_off_mut(..rest.len().min(PANEL * stride)).expect("within it");
        for start in (0..panel.len()).step_by(stride) {
            job.check()?;
            let (basis, column) = panel[..start + stride].split_at_mut(start);
            dispatch!(simd::level(), simd => {
                project_out(simd, basis, column, stride);
                let share = normalize(simd, column);
                if share == 0.0 {
                    column.fill(0.0); // its squares may only have underflowed
                }
                shares.push(share);
            });
        }
        job.map(rest.chunks_mut(PANEL * stride), |later| {
            dispatch!(simd::level(), simd => project_out(simd, panel, later, stride));
            Ok(())
        })?;
    }
    Ok(shares.split_off(1))
}

/// Writes a column of ones and then the `columns`, each of unit length unless it is 0.
/// Medians, and rows of equal size, keep an outlier from passing for a line.
#[inline(always)]
fn balance(columns: &[f64], rows: usize, table: &mut [f64]) {
    let (stride, mut sizes) = (rows.next_multiple_of(8), vec![1.0f64; rows]);
    table[..rows].fill(1.0);
    for (values, out) in columns.chunks(rows).zip(table[stride..].chunks_mut(stride)) {
        let quarters = values.iter().map(|value| value / 4.0); // which cannot overflow
        let median = nth_smallest(quarters.clone(), rows / 2);
        let gaps = quarters.map(|value| value - median);
        let typical = match nth_smallest(gaps.clone().map(f64::abs), rows / 2) {
            0.0 => gaps.clone().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max),
            typical => typical,
        };
        for ((out, size), gap) in out.iter_mut().zip(&mut sizes).zip(gaps) {
            *out = (gap / typical).clamp(f64::MIN, f64::MAX);
            *size = out.abs().max(*size);
        }
    }
    for column in table.chunks_mut(stride) {
        column.iter_mut().zip(&sizes).for_each(|(value, size)| *value /= size);
        dispatch!(simd::level(), simd => normalize(simd, column));
    }
}

/// Centres each of the `columns` and gives it unit length. Returns their lengths in between.
pub fn standardize(job: &Job, columns: &mut [f64], rows: usize) -> Result<Vec<f64>> {
    job.sized(columns.len() / 32).map(columns.chunks_mut(rows), |column| {
        Ok(dispatch!(simd::level(), _ => {
            let mean = sum(column, |value| value) / rows as f64;
            let length = sum(column, |value| (value - mean) * (value - mean)).sqrt();
            column.iter_mut().for_each(|value| *value = (*value - mean) * length.recip());
            length
        }))
    })
}

/// In lanes and in parts, which keep the rounding of a long sum small.
#[inline(always)]
pub(super) fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let mut total = 0.0;
    for part in values.chunks(4096) {
        let (mut lanes, (whole, rest)) = ([0.0; 16], part.as_chunks::<16>());
        for values in whole {
            lanes = std::array::from_fn(|lane| lanes[lane] + term(values[lane]));
        }
        total += lanes.iter().sum::<f64>() + rest.iter().map(|&value| term(value)).sum::<f64>();
    }
    total
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(8).zip(b.chunks_exact(8)) {
        sums += f64x8::from_slice(simd, a) * f64x8::from_slice(simd, b);
    }
    let sums = sums.to_array();
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// Gives it unit length unless it is 0, and returns its length before.
#[simd]
fn normalize<S: Simd>(simd: S, column: &mut [f64]) -> f64 {
    let length = dot(simd, column, column).sqrt();
    let factor = length.max(f64::MIN_POSITIVE).recip();
    column.iter_mut().for_each(|value| *value *= factor);
    length
}

#[simd]
fn project_out<S: Simd>(simd: S, basis: &[f64], columns: &mut [f64], stride: usize) {
    for unit in basis.chunks_exact(stride) {
        for column in columns.chunks_exact_mut(stride) {
            let share = dot(simd, unit, column);
            for (values, unit) in column.chunks_exact_mut(8).zip(unit.chunks_exact(8)) {
                let part = f64x8::from_slice(simd, unit) * share;
                (f64x8::from_slice(simd, values) - part).store_slice(values);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::marginals::scramble;

    #[test]
    fn only_affine_columns_leave_nothing() {
        let (rows, count, affine) = (61, 40, [2, 15, 16, 39]);
        let mut table = Vec::from_iter((0..rows * count).map(|i| scramble(i as u64) as f64));
        for (column, row) in affine.iter().flat_map(|&c| (0..rows).map(move |row| (c, row))) {
            table[column * rows + row] = 1e19 + table[row] - 2.0 * table[(column - 1) * rows + row];
        }
        let shares = affine_residuals(&Job::new().unwrap(), &table, rows).unwrap();
        for (column, share) in shares.into_iter().enumerate() {
            assert!(if affine.contains(&column) { share < 1e-13 } else { share > 0.1 }, "{column}");
        }
    }
}
