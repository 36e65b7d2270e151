//! The sum of the entries of one Gram matrix, rearranged, times those of another.

use ndarray::{Array2, ArrayView2, aview2, s};

use crate::gram::{Kernel, SIDE, Tile};
use crate::spectrum::add_product;
use crate::{Job, Result};

/// The rows of a factor that are gathered at a time.
const CHUNK: usize = 512;
/// The rearrangements that share one pass over the fixed matrix.
const TOGETHER: usize = 8;

/// For Gram matrices `F F'`, given by their factors of n rows: time is linear in n.
pub fn factored_sums(
    job: &Job,
    moved: ArrayView2<f64>,
    fixed: ArrayView2<f64>,
    rows: &[u32],
) -> Result<Vec<f64>> {
    let (n, rank) = moved.dim();
    let features = moved.as_slice().expect("a factor in C order");
    let scratch = || vec![0.0; CHUNK * rank];
    job.map_with(rows.chunks(n), scratch, |gathered, rows| {
        let mut cross = Array2::zeros((rank, fixed.ncols()));
        for (start, rows) in (0..).step_by(CHUNK).zip(rows.chunks(CHUNK)) {
            for (slot, &row) in gathered.chunks_exact_mut(rank).zip(rows) {
                slot.copy_from_slice(&features[row as usize * rank..][..rank]);
            }
            let left =
                ArrayView2::from_shape((rows.len(), rank), gathered).expect("room for a chunk");
            add_product(
                cross.view_mut(),
                1.0,
                left.t(),
                fixed.slice(s![start..start + rows.len(), ..]),
            );
        }
        Ok(cross.iter().map(|entry| entry * entry).sum())
    })
}

/// For whole symmetric matrices of n x n.
pub fn dense_sums(
    job: &Job,
    moved: &[f32],
    fixed: &[f32],
    n: usize,
    rows: &[u32],
) -> Result<Vec<f64>> {
    let sums = job.map(rows.chunks(n * TOGETHER), |group| {
        let mut sums = vec![0.0; group.len() / n];
        for (i, fixed) in fixed.chunks_exact(n).enumerate() {
            for (sum, rows) in sums.iter_mut().zip(group.chunks_exact(n)) {
                let moved = &moved[rows[i] as usize * n..][..n];
                let term = |row: u32, entry: f32| f64::from(moved[row as usize] * entry);
                let ((quads, rest), (entries, last)) =
                    (rows[..i].as_chunks::<4>(), fixed[..i].as_chunks::<4>());
                let mut parts = [0.0; 4];
                for (quad, entries) in quads.iter().zip(entries) {
                    (0..4).for_each(|lane| parts[lane] += term(quad[lane], entries[lane]));
                }
                let rest = rest.iter().zip(last).map(|(&row, &entry)| term(row, entry));
                *sum += 2.0 * parts.into_iter().chain(rest).sum::<f64>() + term(rows[i], fixed[i]);
            }
        }
        Ok(sums)
    })?;
    Ok(sums.concat())
}

/// `w' K w` for each column w of `weights`. Each tile of K is computed once, and none is kept.
pub fn member_sums(job: &Job, kernel: &Kernel<f64>, weights: ArrayView2<f64>) -> Result<Vec<f64>> {
    const TILES: usize = 8;
    let (n, count) = weights.dim();
    let scratch = || (Tile::default(), Array2::zeros((SIDE, TILES * SIDE)));
    let strips = job.map_with((0..n.div_ceil(SIDE)).rev(), scratch, |(tile, panel), i| {
        let end = n.min((i + 1) * SIDE);
        let mut products = Array2::zeros((SIDE, count));
        for first in (0..=i).step_by(TILES) {
            job.check()?;
            for j in first..(first + TILES).min(i + 1) {
                kernel.tile(i, j, tile);
                let copies = if j == i { 1.0 } else { 2.0 }; // the upper triangle is the same
                let mut part = panel.slice_mut(s![.., (j - first) * SIDE..(j - first + 1) * SIDE]);
                part.zip_mut_with(&aview2(&tile[..]), |slot, entry| *slot = copies * entry);
            }
            let right = weights.slice(s![first * SIDE..end.min((first + TILES) * SIDE), ..]);
            add_product(products.view_mut(), 1.0, panel.slice(s![.., ..right.nrows()]), right);
        }
        let own = weights.slice(s![i * SIDE..end, ..]);
        Ok((&products.slice(s![..own.nrows(), ..]) * &own).sum_axis(ndarray::Axis(0)))
    })?;
    Ok((0..count).map(|column| strips.iter().map(|strip| strip[column]).sum()).collect())
}
