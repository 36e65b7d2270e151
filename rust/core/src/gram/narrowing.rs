//! Leave-one-out kernel sums at a whole range of bandwidths, from one pass over the distances.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::kernel::{Kernel, Sample};
use super::tile::{SIDE, Tile};
use crate::{Job, Result, simd};

pub const BANDWIDTHS: usize = 12;
/// A smaller kernel counts as 0, as it does in the single-precision sums that follow.
const LEAST: f64 = f32::MIN_POSITIVE as f64 * std::f64::consts::FRAC_1_SQRT_2;

/// For each bandwidth, each point's sum of kernels to the others. Each bandwidth is √2 times as
/// narrow as the one before, so its kernel is the square of that one's.
pub fn narrowing_sums(job: &Job, sample: Sample<f64>, widest: f64) -> Result<Vec<f64>> {
    let kernel = Kernel::<f64>::new(sample, None, widest)?;
    let blocks = kernel.shape.row_blocks();
    let sums = job.sized(4 * kernel.cost()).map_with(0..blocks, Tile::default, |tile, j| {
        let mut sums = [[0.0; SIDE]; BANDWIDTHS];
        for i in 0..blocks {
            kernel.tile(i, j, tile);
            if i == j {
                tile.fill_diagonal(0.0);
            }
            let (height, _) = kernel.shape.extent(i, j);
            dispatch!(simd::level(), simd => add_squares(simd, &mut tile[..height], &mut sums));
        }
        Ok(sums)
    })?;
    let mut all = Vec::with_capacity(BANDWIDTHS * sample.len + SIDE);
    for step in 0..BANDWIDTHS {
        sums.iter().for_each(|block| all.extend_from_slice(&block[step]));
        all.truncate((step + 1) * sample.len);
    }
    Ok(all)
}

#[simd]
fn add_squares<S: Simd>(simd: S, rows: &mut [[f64; SIDE]], sums: &mut [[f64; SIDE]; BANDWIDTHS]) {
    let zero = f64x8::splat(simd, 0.0);
    for sums in sums {
        let mut totals = [zero; SIDE / 8];
        for row in &mut *rows {
            for (total, values) in totals.iter_mut().zip(row.chunks_exact_mut(8)) {
                let kernel = f64x8::from_slice(simd, values);
                let kernel = kernel.simd_ge(LEAST).select(kernel, zero);
                *total += kernel;
                (kernel * kernel).store_slice(values);
            }
        }
        for (total, sums) in totals.into_iter().zip(sums.chunks_exact_mut(8)) {
            (total + f64x8::from_slice(simd, sums)).store_slice(sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::marginals::scramble;

    #[test]
    fn agrees_with_a_kernel_for_each_bandwidth() {
        let len = 75;
        let points =
            Vec::from_iter((0..2 * len).map(|i| (scramble(i as u64) % 999) as f64 / 500.0));
        let codes = Vec::from_iter((0..len as i64).map(|i| i % 2));
        let sample = Sample { len, dims: 2, points: &points, codes: Some(&codes) };
        let found = narrowing_sums(&Job::new().unwrap(), sample, 0.7).unwrap();
        for (index, found) in found.into_iter().enumerate() {
            let (variance, i) = (0.49 / f64::from(1 << (index / len)), index % len);
            let kernel = |j: usize| {
                let gaps = sample.point(i).iter().zip(sample.point(j)).map(|(a, b)| a - b);
                (gaps.map(|gap| gap * gap).sum::<f64>() / (-2.0 * variance)).exp()
            };
            let sum: f64 = (0..len).filter(|&j| j != i && codes[j] == codes[i]).map(kernel).sum();
            assert!((found - sum).abs() < 1e-10 * sum + 1e-36, "{found} {sum}");
        }
    }
}
