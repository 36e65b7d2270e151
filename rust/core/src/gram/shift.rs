//! The two sums of mean shift, in one pass over the kernel and in linear memory.

use fearless_simd::{dispatch, prelude::*};

use super::gradient::by_products;
use super::kernel::Kernel;
use super::real::{Real, Vector, load, store};
use super::sweep::{Patch, sweep};
use super::tile::{Line, SIDE, Tile, add_lines};
use crate::memory::reserve;
use crate::{Job, Result, simd};

/// For each column point v, means over the row points u.
pub struct Shifts {
    /// Those of k(u, v).
    pub means: Vec<f64>,
    /// Those of k(u, v) (u - v), point by point. Each is as accurate as v's own coordinates.
    pub offsets: Vec<f64>,
}

impl<T: Real> Kernel<T> {
    pub fn shifts(&self, job: &Job) -> Result<Shifts> {
        let Self { shape, dims, scale, .. } = *self;
        // Each block has a line for the kernel's sums, and then one for each dimension.
        let stride = dims + 1;
        let visit = |patch: &Patch| {
            let (mut tile, mut flipped) = (Tile::default(), Tile::default());
            let mut down = Line::zeros(patch.columns.len() * stride);
            let mut across = Line::zeros(usize::from(shape.symmetric) * patch.rows.len() * stride);
            for (i, j) in patch.tiles() {
                self.tile(i, j, &mut tile);
                let (a, b) = (self.block(i), self.block(shape.first_column() + j));
                let sums = &mut down[(j - patch.columns.start) * stride..][..stride];
                dispatch!(simd::level(), simd => add_sums(simd, &tile, a, b, sums));
                if shape.symmetric && i != j {
                    flipped.mirror(&tile);
                    let sums = &mut across[(i - patch.rows.start) * stride..][..stride];
                    dispatch!(simd::level(), simd => add_sums(simd, &flipped, b, a, sums));
                }
            }
            (down, across)
        };
        let _room = reserve(32 * shape.columns * stride)?;
        let mut lines = Line::<T>::zeros(shape.column_blocks() * stride);
        sweep(job, &shape.patches(dims), visit, |patch, (down, across)| {
            add_lines(&mut lines[patch.columns.start * stride..], &down);
            if shape.symmetric {
                add_lines(&mut lines[patch.rows.start * stride..], &across);
            }
        })?;
        let mean = |point: usize, line: usize| {
            lines[point / SIDE * stride + line][point % SIDE].into() / shape.rows as f64
        };
        let offsets = |point| (1..stride).map(move |line| mean(point, line) / scale);
        Ok(Shifts {
            means: (0..shape.columns).map(|point| mean(point, 0)).collect(),
            offsets: (0..shape.columns).flat_map(offsets).collect(),
        })
    }
}

#[inline(always)]
fn add_sums<T: Real, S: Simd>(
    simd: S,
    tile: &Tile<T>,
    from: &[Line<T>],
    to: &[Line<T>],
    sums: &mut [Line<T>],
) {
    let lanes = Vector::<T, S>::LEN;
    let negated = by_products(simd, tile, from, to, &mut sums[1..]);
    for v in 0..SIDE / lanes {
        store(load(simd, &sums[0].0, v * lanes) - negated[v], &mut sums[0].0, v * lanes);
    }
}
