//! Sheppard's correction: what cells of a given width would hide if the scores were Gaussian.
//!
//! Cells at a random offset act like independent noise on each column. The covariance of the normal
//! scores, within the classes of any categorical columns, then gives the entropy that this noise
//! adds.

use std::borrow::Cow;

use fearless_simd::dispatch;

use super::column::{Column, STEP};
use super::counts::Hashed;
use super::grid::{Axis, Grid};
use crate::simd;

const ROUNDING: f64 = 1e-13;

/// The variance of the noise that has the effect of `axis` on this column.
pub fn noise(column: &Column, axis: Axis) -> f64 {
    if !column.is_continuous() {
        return 0.0;
    }
    let mut within = column.merged * STEP * STEP / 12.0;
    for codes in axis.cell_codes(column.codes) {
        let (low, high) = (column.moments[codes.start], column.moments[codes.end]);
        let (share, sum, squares) = (high[0] - low[0], high[1] - low[1], high[2] - low[2]);
        // A cell of one value must give exactly 0, which these differences do not.
        let spread = if share > 0.0 { squares - sum * sum / share } else { 0.0 };
        within += if spread > ROUNDING { spread } else { 0.0 };
    }
    let [_, mean, squares] = column.moments[column.codes as usize];
    let variance = squares - mean * mean;
    let between = (variance - within).max(f64::EPSILON);
    (within * variance / between).clamp(0.0, axis.width().powi(2) / 6.0)
}

/// The covariance of the continuous columns among some, within the classes that the others define.
pub struct Covariance {
    continuous: Vec<usize>,
    /// Its lower triangle, in a square.
    matrix: Vec<f64>,
}

/// The class of each of the sample's rows, and the number of classes.
fn classes(columns: &[&Column]) -> Option<(Vec<u32>, usize)> {
    let rows = columns.first()?.sample.len();
    let grid = Grid::new(columns.iter().map(|column| Axis::new(column, 1.0, 0.0, 0.0)).collect())?;
    let mut numbers = Hashed::with_room(rows.min(grid.cells as usize));
    let (mut of_row, mut count) = (Vec::with_capacity(rows), 0);
    let codes: Vec<&[u32]> = columns.iter().map(|column| &column.sample[..]).collect();
    grid.for_keys(&codes, |keys| {
        for &key in keys {
            let number = numbers.entry(key);
            if *number == 0 {
                count += 1;
                *number = count;
            }
            of_row.push(*number - 1);
        }
    });
    Some((of_row, count as usize))
}

/// The sample's scores, less the mean of their class.
fn residuals<'a>(column: &'a Column, classes: Option<&(Vec<u32>, usize)>) -> Cow<'a, [f32]> {
    let Some((of_row, count)) = classes else { return column.centred().into() };
    let scores = column.scores();
    let mut sums = vec![(0.0, 0.0); *count];
    for (score, &class) in scores.clone().zip(of_row) {
        let (sum, rows) = &mut sums[class as usize];
        (*sum, *rows) = (*sum + score, *rows + 1.0);
    }
    let means: Vec<f64> = sums.iter().map(|(sum, rows)| sum / rows).collect();
    scores.zip(of_row).map(|(score, &class)| (score - means[class as usize]) as f32).collect()
}

/// Of two columns' residuals, from which `spent` means were taken.
pub fn covariance(a: &[f32], b: &[f32], spent: usize) -> f64 {
    let mut sums = [0.0; 32];
    let ((whole_a, last_a), (whole_b, last_b)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    dispatch!(simd::level(), _ => for (a, b) in whole_a.iter().zip(whole_b) {
        for lane in 0..32 {
            sums[lane] += f64::from(a[lane]) * f64::from(b[lane]);
        }
    });
    let last = last_a.iter().zip(last_b).map(|(&a, &b)| f64::from(a) * f64::from(b));
    (sums.iter().sum::<f64>() + last.sum::<f64>()) / (a.len() - spent).max(1) as f64
}

impl Covariance {
    pub fn new(columns: &[&Column], members: impl Iterator<Item = usize>) -> Self {
        let (continuous, others): (Vec<_>, Vec<_>) =
            members.partition(|&i| columns[i].is_continuous());
        let classes = classes(&others.iter().map(|&i| columns[i]).collect::<Vec<_>>());
        let scores: Vec<_> =
            continuous.iter().map(|&i| residuals(columns[i], classes.as_ref())).collect();
        let spent = classes.map_or(1, |(_, count)| count);
        let size = continuous.len();
        let mut matrix = vec![0.0; size * size];
        for (i, row) in scores.iter().enumerate() {
            for (j, other) in scores[..=i].iter().enumerate() {
                matrix[i * size + j] = covariance(row, other, spent);
            }
            matrix[i * size + i] += columns[continuous[i]].rounding_variance;
        }
        Self { continuous, matrix }
    }

    /// Half the log determinant, with `noise(column)` added to the diagonal.
    fn entropy(&self, noise: impl Fn(usize) -> f64) -> f64 {
        let size = self.continuous.len();
        let mut matrix = self.matrix.clone();
        let mut entropy = 0.0;
        for (k, &column) in self.continuous.iter().enumerate() {
            let pivot = matrix[k * size + k] + noise(column);
            entropy += pivot.ln() / 2.0;
            for i in k + 1..size {
                for j in k + 1..=i {
                    matrix[i * size + j] -= matrix[i * size + k] * matrix[j * size + k] / pivot;
                }
            }
        }
        entropy
    }

    /// The entropy that noise of these variances, one for each column, adds.
    pub fn added_entropy(&self, noises: &[f64]) -> f64 {
        self.entropy(|column| noises[column]) - self.entropy(|_| 0.0)
    }

    /// The standard deviation of a continuous column, given all the others.
    pub fn residual_deviation(&self, column: usize) -> f64 {
        // Noise of variance 1 on this column alone multiplies the determinant by 1 + 1 / variance.
        let added_entropy =
            self.entropy(|other| f64::from(other == column)) - self.entropy(|_| 0.0);
        (2.0 * added_entropy).exp_m1().powf(-0.5)
    }
}
