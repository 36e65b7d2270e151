//! How the rows were sampled: which depend on each other, and what each weighs.
//!
//! Weighting multiplies a density at a point by the mean weight of the rows there, over the mean
//! weight of all. So each estimator adds the logarithm of such means to its unweighted terms.

use super::Exclusion;
use super::ksg::term;
use crate::counts::digamma_plus_log;
use crate::{Error, Result};

/// What all weights add up to. They are integers, so that a sum stays exact when a large weight is
/// taken out of it again.
const TOTAL: f64 = (1u64 << 62) as f64;

pub struct Sampling {
    pub(super) exclusion: Exclusion,
    /// One for each point.
    pub(super) weights: Option<Vec<u64>>,
}

impl Sampling {
    pub fn new(exclusion: Exclusion, weights: Option<&[f64]>) -> Result<Self> {
        Ok(Self { exclusion, weights: weights.map(to_integers).transpose()? })
    }

    pub fn rows(&self) -> usize {
        self.exclusion.order().len()
    }

    /// As [`Exclusion::between`].
    pub(super) fn between(&self, points: &[u32], queries: &[u32]) -> Self {
        let pick = |all: &Vec<u64>| points.iter().map(|&row| all[row as usize]).collect();
        Self {
            exclusion: self.exclusion.between(points, queries),
            weights: self.weights.as_ref().map(pick),
        }
    }

    /// Whether a row has weight. The others take no part in anything.
    pub(super) fn includes(&self, row: usize) -> bool {
        self.weights.as_ref().is_none_or(|weights| weights[row] > 0)
    }

    pub(super) fn includes_all(&self) -> bool {
        self.weights.as_ref().is_none_or(|weights| !weights.contains(&0))
    }
}

fn to_integers(weights: &[f64]) -> Result<Vec<u64>> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 || !weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::Invalid(
            "weights has a negative or non-finite value, or only zeros; \
             pass finite weights of at least 0, some of them above it"
                .into(),
        ));
    }
    let scale = TOTAL / weights.iter().map(|weight| weight / largest).sum::<f64>();
    let round = |&weight: &f64| ((weight / largest * scale) as u64).max(u64::from(weight > 0.0));
    Ok(weights.iter().map(round).collect())
}

/// The number of some rows, and the sum of their weights.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Mass {
    pub count: u32,
    pub weight: u64,
}

impl Mass {
    /// The mass of a box without the row at its centre, which only an empty box lacks.
    pub(super) fn without(self, own: u64) -> Self {
        Self { count: self.count.saturating_sub(1), weight: self.weight.saturating_sub(own) }
    }

    pub(super) fn mean(self) -> f64 {
        self.weight as f64 / f64::from(self.count)
    }

    /// The logarithm of the mean weight around a row of weight `own`, from its neighbours'.
    ///
    /// It is what ψ(count + 1) gains when the neighbours are counted in units of `own`. The row
    /// itself then counts about half, which cancels the logarithm's bias of order 1 / count if the
    /// weights are noisy. Equal weights give exactly their logarithm.
    pub(super) fn log_mean_around(self, own: u64) -> f64 {
        let own = own as f64;
        digamma_plus_log(self.weight as f64 / own + 1.0, own) - term(self.count + 1, 1)
    }

    /// The logarithm of the mean weight, less its bias of order 1 / count, given the sum of the
    /// squared weights. This is for the neighbours of a row from another sample.
    pub(super) fn log_mean(self, squares: f64) -> f64 {
        let (weight, count) = (self.weight as f64, f64::from(self.count));
        let relative_variance = count * squares / (weight * weight) - 1.0;
        self.mean().ln() + 0.5 * relative_variance / (count - 1.0).max(1.0)
    }
}
