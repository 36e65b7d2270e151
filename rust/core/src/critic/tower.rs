//! The network that maps one variable's rows to codes.
//!
//! Each layer adds a share to the code, and feeds gated units `a b / sqrt(1 + b²)` to the next.
//! Such units form products and squares exactly where they are small, and grow only linearly.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, s};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::simd;
use crate::spectrum::add_product;

const UNITS: usize = 32;
const GATED_LAYERS: usize = 3;

#[derive(Clone)]
pub struct Tower {
    /// A row for each input, then the bias. The columns give the code, each `a`, and each `b`.
    pub layers: Vec<Array2<f32>>,
    code: usize,
}

/// A batch's codes, and what the gradient needs.
pub struct Pass {
    pub codes: Array2<f32>,
    /// Each layer's input with a column of ones, and its units' slopes in `a` and `b`.
    layers: Vec<(Array2<f32>, Array2<f32>)>,
}

pub fn entries(matrix: &mut Array2<f32>) -> &mut [f32] {
    matrix.as_slice_mut().expect("a matrix laid out by rows")
}

fn rows(matrix: &mut Array2<f32>) -> impl Iterator<Item = &mut [f32]> {
    let width = matrix.ncols();
    entries(matrix).chunks_exact_mut(width)
}

pub fn product(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    add_product(out.view_mut(), 1.0, left, right);
    out
}

impl Tower {
    pub fn new(columns: usize, code: usize, random: &mut impl Rng) -> Self {
        let layers = (0..=GATED_LAYERS).map(|depth| {
            let inputs = if depth == 0 { columns } else { UNITS };
            let outputs = code + if depth < GATED_LAYERS { 2 * UNITS } else { 0 };
            Array2::from_shape_fn((inputs + 1, outputs), |(input, output)| {
                let spread = if input == inputs { 0.5 } else { (inputs as f32).sqrt().recip() };
                let damping = if output < code { 0.1 } else { 1.0 };
                random.sample::<f32, _>(StandardNormal) * spread * damping
            })
        });
        Self { layers: layers.collect(), code }
    }

    pub fn forward(&self, data: ArrayView2<f32>, batch: &[u32]) -> Pass {
        let mut input = Array2::ones((batch.len(), data.ncols() + 1));
        for (slots, &row) in rows(&mut input).zip(batch) {
            let row = data.row(row as usize);
            slots[..row.len()].copy_from_slice(row.as_slice().expect("contiguous rows"));
        }
        let mut pass = Pass { codes: Array2::zeros((batch.len(), self.code)), layers: vec![] };
        for layer in &self.layers {
            let mut sums = product(input.view(), layer.view());
            let mut units = Array2::ones((batch.len(), UNITS + 1));
            let each = rows(&mut sums).zip(rows(&mut units)).zip(rows(&mut pass.codes));
            dispatch!(simd::level(), _ => for ((sums, units), code) in each {
                let (share, gates) = sums.split_at_mut(self.code);
                code.iter_mut().zip(share).for_each(|(code, share)| *code += *share);
                let (a, b) = gates.split_at_mut(gates.len() / 2);
                for ((a, b), unit) in a.iter_mut().zip(b).zip(units) {
                    let root = (1.0 + *b * *b).sqrt().recip();
                    *unit = *a * *b * root;
                    (*a, *b) = (*b * root, *a * root * root * root);
                }
            });
            pass.layers.push((std::mem::replace(&mut input, units), sums));
        }
        pass
    }

    /// The gradient in each layer, from the gradient `pull` in the codes.
    pub fn backward(&self, pass: Pass, mut pull: Array2<f32>) -> Vec<Array2<f32>> {
        let mut on_units = Array2::zeros((pull.nrows(), UNITS));
        let mut gradients = vec![];
        for (depth, (input, mut slopes)) in pass.layers.into_iter().enumerate().rev() {
            let each = rows(&mut slopes).zip(rows(&mut on_units)).zip(rows(&mut pull));
            dispatch!(simd::level(), _ => for ((slopes, on_units), pull) in each {
                let (share, gates) = slopes.split_at_mut(self.code);
                share.copy_from_slice(pull);
                for half in gates.chunks_exact_mut(UNITS) {
                    half.iter_mut().zip(&*on_units).for_each(|(slope, pull)| *slope *= pull);
                }
            });
            gradients.push(product(input.t(), slopes.view()));
            if depth > 0 {
                on_units = product(slopes.view(), self.layers[depth].slice(s![..UNITS, ..]).t());
            }
        }
        gradients.reverse();
        gradients
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn gradients_match_finite_differences() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let tower = Tower::new(3, 4, &mut random);
        let mut draw = |shape| Array2::from_shape_fn(shape, |_| random.random::<f32>() - 0.5);
        let (data, pull, batch) = (draw((5, 3)), draw((4, 4)), [4, 0, 2, 3]);
        let gradients = tower.backward(tower.forward(data.view(), &batch), pull.clone());
        for (depth, gradient) in gradients.iter().enumerate() {
            let direction = draw(gradient.dim());
            let [down, up] = [-1e-3, 1e-3].map(|step| {
                let mut moved = tower.clone();
                moved.layers[depth].scaled_add(step, &direction);
                (moved.forward(data.view(), &batch).codes * &pull).sum()
            });
            assert!(((up - down) / 2e-3 - (gradient * &direction).sum()).abs() < 2e-3);
        }
    }
}
