//! Euclidean distances from differences, which keep their digits between close points.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::memory::reserve;
use crate::{Job, Result, simd};

/// The rows of y that are measured together, and the rows of x in one task.
const TILE: usize = 32;
const BAND: usize = 64;

/// Writes the distance from each row of `x` to each row of `y`, which have `dims` columns.
pub fn distances(job: &Job, x: &[f64], y: &[f64], dims: usize, out: &mut [f64]) -> Result<()> {
    let m = y.len() / dims;
    let _room = reserve(8 * y.len())?;
    let mut tiles = vec![[0.0; TILE]; m.div_ceil(TILE) * dims];
    for (j, row) in y.chunks(dims).enumerate() {
        let tile = &mut tiles[j / TILE * dims..];
        tile.iter_mut().zip(row).for_each(|(axis, &value)| axis[j % TILE] = value);
    }
    job.map(x.chunks(BAND * dims).zip(out.chunks_mut(BAND * m)), |(x, out)| {
        dispatch!(simd::level(), simd => measure(simd, x, &tiles, dims, m, out));
        Ok(())
    })
    .map(drop)
}

#[simd]
fn measure<S: Simd>(
    _simd: S,
    x: &[f64],
    tiles: &[[f64; TILE]],
    dims: usize,
    m: usize,
    out: &mut [f64],
) {
    for (tile, start) in tiles.chunks(dims).zip((0..m).step_by(TILE)) {
        for (point, out) in x.chunks(dims).zip(out.chunks_mut(m)) {
            let mut squares = [0.0; TILE];
            for (centre, axis) in point.iter().zip(tile) {
                for (square, value) in squares.iter_mut().zip(axis) {
                    *square += (value - centre) * (value - centre);
                }
            }
            for (out, square) in out[start..].iter_mut().zip(squares) {
                *out = square.sqrt();
            }
        }
    }
}
