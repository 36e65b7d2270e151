//! Dense matrix products, by `matrixmultiply`. Work is cut into parts of a fixed size, so each
//! entry is summed in one order, whatever the thread count.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::gram::Real;
use crate::{Job, Result};

/// The rows, or else the columns, of the result in one task: enough to pay for packing the factors.
pub const BAND: usize = 96;
const WIDTH: usize = 128;
const PANEL: usize = WIDTH / 2;

pub fn matrix<T>(rows: usize, columns: usize, entries: Vec<T>) -> Array2<T> {
    Array2::from_shape_vec((rows, columns), entries).expect("an entry for each place")
}

pub fn rows(matrix: &Array2<f64>) -> impl Iterator<Item = &[f64]> {
    matrix.as_slice().expect("a matrix laid out by rows").chunks_exact(matrix.ncols().max(1))
}

/// `left · right`.
pub fn product(job: &Job, left: ArrayView2<f64>, right: ArrayView2<f64>) -> Result<Array2<f64>> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    add_product_in_parallel(job, out.view_mut(), 1.0, left, right)?;
    Ok(out)
}

/// The entries of a symmetric `left · right` on and below the diagonal, and some above it.
pub fn lower_product(
    job: &Job,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
) -> Result<Array2<f64>> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    add_lower_product(job, out.view_mut(), left, right)?;
    Ok(out)
}

/// Adds [`lower_product`] to `out`.
pub fn add_lower_product(
    job: &Job,
    mut out: ArrayViewMut2<f64>,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
) -> Result<()> {
    // Narrow panels waste little above the diagonal, and `right` is still packed only once.
    let panels =
        out.axis_chunks_iter_mut(Axis(1), PANEL).zip(right.axis_chunks_iter(Axis(1), PANEL));
    job.map(panels.enumerate(), |(panel, (out, right))| {
        let below = s![panel * PANEL.., ..];
        add_product(out.slice_move(below), 1.0, left.slice(below), right);
        Ok(())
    })
    .map(drop)
}

/// The dot product of each row of `left` with each row of `right`, or else of `left` itself.
pub fn row_products(
    job: &Job,
    left: ArrayView2<f64>,
    right: Option<ArrayView2<f64>>,
) -> Result<Array2<f64>> {
    if let Some(right) = right {
        return product(job, left, right.t());
    }
    let mut out = lower_product(job, left, left.t())?;
    mirror(&mut out);
    Ok(out)
}

/// Copies the lower triangle to the upper.
pub fn mirror(out: &mut Array2<f64>) {
    let width = out.ncols();
    let entries = out.as_slice_mut().expect("a new matrix");
    for i in 0..width {
        (i + 1..width).for_each(|j| entries[i * width + j] = entries[j * width + i]);
    }
}

/// [`add_product`], split along the longer side of the result.
pub fn add_product_in_parallel(
    job: &Job,
    mut out: ArrayViewMut2<f64>,
    scale: f64,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
) -> Result<()> {
    let add = |(out, left, right)| {
        add_product(out, scale, left, right);
        Ok(())
    };
    let parts: Vec<_> = if out.nrows() > out.ncols() {
        let bands = out.axis_chunks_iter_mut(Axis(0), BAND);
        bands.zip(left.axis_chunks_iter(Axis(0), BAND)).map(|(o, l)| (o, l, right.view())).collect()
    } else {
        let bands = out.axis_chunks_iter_mut(Axis(1), WIDTH);
        bands
            .zip(right.axis_chunks_iter(Axis(1), WIDTH))
            .map(|(o, r)| (o, left.view(), r))
            .collect()
    };
    job.map(parts, add).map(drop)
}

/// `out += scale · left · right`.
pub fn add_product<T: Real>(
    mut out: ArrayViewMut2<T>,
    scale: T,
    left: ArrayView2<T>,
    right: ArrayView2<T>,
) {
    general_mat_mul(scale, &left, &right, T::of(1.0), &mut out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_in_every_layout() {
        let job = Job::new().unwrap();
        let fill =
            |shape| Array2::from_shape_fn(shape, |(i, j)| ((i * 7 + j * j) % 11) as f64 - 5.0);
        for (m, k, n) in [(1, 1, 1), (7, 3, 9), (13, 300, 131), (200, 5, 17), (4, 0, 3)] {
            let (a, b, at, bt) = (fill((m, k)), fill((k, n)), fill((k, m)), fill((n, k)));
            for (left, right) in [(a.view(), b.view()), (at.t(), b.view()), (a.view(), bt.t())] {
                assert_eq!(product(&job, left, right).unwrap(), left.dot(&right));
            }
        }
    }
}
