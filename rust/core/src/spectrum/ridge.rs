//! Ridge regression on products of two kernels: its moments, and its normal equations.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array1, Array2, ArrayView2};

use super::product::{add_lower_product, mirror};
use crate::{Job, Result, simd};

/// The rows whose kernels stay in the cache, and the most tasks, which each keep their own sums.
const STRIP: usize = 256;
const MOST_TASKS: usize = 32;
/// The entries of a row of the Cholesky factor that are found together.
const WIDTH: usize = 32;

/// For kernels K and L between some centres and all rows: the row sums of `K * L`, `K K'` and `L L'`.
pub type Moments = (Array1<f64>, [Array2<f64>; 2]);

/// `fill` writes K (0) or L (1) at a range of the rows.
pub fn moments(
    job: &Job,
    centres: usize,
    rows: usize,
    fill: impl Fn(usize, std::ops::Range<usize>, &mut [f64]) -> Result<()> + Sync,
) -> Result<Moments> {
    let height = rows.div_ceil(rows.div_ceil(2 * STRIP).min(MOST_TASKS));
    let mut parts = job.map((0..rows).step_by(height), |first| {
        let mut joint = Array1::zeros(centres);
        let mut squares = [(); 2].map(|()| Array2::zeros((centres, centres)));
        let mut buffers = [(); 2].map(|()| vec![0.0; centres * STRIP.min(rows)]);
        let end = rows.min(first + height);
        for start in (first..end).step_by(STRIP) {
            let len = STRIP.min(end - start);
            for (which, buffer) in buffers.iter_mut().enumerate() {
                fill(which, start..start + len, &mut buffer[..centres * len])?;
            }
            let blocks = buffers.each_ref().map(|buffer| {
                ArrayView2::from_shape((centres, len), buffer).expect("room for a strip")
            });
            for (centre, sum) in joint.iter_mut().enumerate() {
                *sum += blocks[0].row(centre).dot(&blocks[1].row(centre));
            }
            for (square, block) in squares.iter_mut().zip(blocks) {
                add_lower_product(job, square.view_mut(), block, block.t())?;
            }
        }
        Ok((joint, squares))
    })?;
    let (mut joint, mut squares) = parts.pop().expect("a row");
    for (more, others) in &parts {
        joint += more;
        squares.iter_mut().zip(others).for_each(|(square, other)| *square += other);
    }
    squares.iter_mut().for_each(mirror);
    Ok((joint, squares))
}

/// Solves `(matrix + ridge I) x = target` by Cholesky's method, if the sum is positive definite.
pub fn solve(matrix: &[f64], ridge: f64, target: &[f64]) -> Option<Vec<f64>> {
    let n = target.len();
    // The target is one more column, so factoring does its forward substitution too.
    let stride = (n + 1).next_multiple_of(WIDTH);
    let mut factor = vec![0.0; n * stride];
    for (i, (row, entries)) in factor.chunks_mut(stride).zip(matrix.chunks(n)).enumerate() {
        row[i..n].copy_from_slice(&entries[i..]);
        (row[i], row[n]) = (row[i] + ridge, target[i]);
    }
    dispatch!(simd::level(), simd => factor_in_place(simd, &mut factor, stride))?;
    let mut solution = vec![0.0; n];
    for (i, row) in factor.chunks(stride).enumerate().rev() {
        let known = ndarray::aview1(&row[i + 1..n]).dot(&ndarray::aview1(&solution[i + 1..]));
        solution[i] = (row[n] - known) / row[i];
    }
    Some(solution)
}

#[simd]
fn factor_in_place<S: Simd>(simd: S, factor: &mut [f64], stride: usize) -> Option<()> {
    for i in 0..factor.len() / stride {
        let (above, row) = factor[..(i + 1) * stride].split_at_mut(i * stride);
        for start in (i / WIDTH * WIDTH..stride).step_by(WIDTH) {
            let mut sums = [f64x8::splat(simd, 0.0); WIDTH / 8];
            for earlier in above.chunks_exact(stride) {
                for (sum, entries) in sums.iter_mut().zip(earlier[start..][..WIDTH].chunks_exact(8))
                {
                    *sum = f64x8::from_slice(simd, entries).mul_add(earlier[i], *sum);
                }
            }
            for (entries, sum) in row[start..].chunks_exact_mut(8).zip(sums) {
                (f64x8::from_slice(simd, entries) - sum).store_slice(entries);
            }
        }
        let scale = (row[i] > 0.0).then(|| row[i].sqrt().recip())?;
        row[i..].iter_mut().for_each(|entry| *entry *= scale);
    }
    Some(())
}
