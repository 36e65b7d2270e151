//! Shrinks a tower's first layer towards few columns and few directions of its input.
//!
//! Without this, a critic on 10,000 rows memorises 50 noise columns within a few passes.

use ndarray::ArrayViewMut2;

use super::tower::product;
use crate::spectrum::{Eigenpairs, Symmetric, add_product};
use crate::{Job, Result};

/// The cuts, in units of the drift that noise causes.
const COLUMN_CUT: f32 = 1.2;
const DIRECTION_CUT: f32 = 1.6;
/// The cut halves at this share of the largest norm, which spares the inputs that matter.
const KNEE: f32 = 0.25;

/// The share of each norm that is cut.
fn shares(norms: &[f32], cut: f32) -> impl Iterator<Item = f32> {
    let knee = KNEE * norms.iter().fold(f32::MIN_POSITIVE, |top, &norm| top.max(norm));
    norms.iter().map(move |norm| (cut / (norm * (1.0 + norm / knee))).min(0.99))
}

/// Soft-thresholds the norms of the rows of `weights`, then its singular values.
pub fn shrink(job: &Job, mut weights: ArrayViewMut2<f32>, drift: f32) -> Result<()> {
    let norms: Vec<_> = weights.rows().into_iter().map(|row| row.dot(&row).sqrt()).collect();
    for (mut row, share) in weights.rows_mut().into_iter().zip(shares(&norms, COLUMN_CUT * drift)) {
        row *= 1.0 - share;
    }
    if weights.nrows() == 1 {
        return Ok(());
    }
    let tall = weights.nrows() > weights.ncols();
    let short = if tall { weights.t() } else { weights.view() };
    let gram = product(short, short.t()).mapv(f64::from);
    let pairs = Eigenpairs::of(job, Symmetric::from_lower(gram.view()))?;
    let norms: Vec<_> = pairs.values.iter().map(|square| square.max(0.0).sqrt() as f32).collect();
    let directions = pairs.vectors.mapv(|entry| entry as f32);
    let mut cut = product(directions.view(), short);
    for (mut row, share) in cut.rows_mut().into_iter().zip(shares(&norms, DIRECTION_CUT * drift)) {
        row *= share;
    }
    let (left, right) =
        if tall { (cut.t(), directions.view()) } else { (directions.t(), cut.view()) };
    add_product(weights, -1.0, left, right);
    Ok(())
}
