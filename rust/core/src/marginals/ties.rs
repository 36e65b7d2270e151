//! Ties: breaking them with noise, and telling rounding from point masses.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Ranks, scramble};
use crate::{Job, Result};

/// Ascending values, and the row of each.
pub struct SortedColumn {
    pub sorted: Vec<f64>,
    pub order: Arc<Vec<u32>>,
}

impl SortedColumn {
    /// Normal scores, with noise on tied values that is far narrower than the gaps between levels.
    pub fn scores(job: &Job, ranks: &Ranks, untied: &[f64], seed: u64) -> Result<Self> {
        Self::new(job, ranks, seed, |level| {
            let score = ranks.score(level, untied);
            let half = jitter(ranks.run(level).len(), ranks.rows());
            (score - half, score + half)
        })
    }

    /// Normal scores times a factor near 1 that the ranks decide. All columns have the same scores,
    /// so among many the largest difference is often the same for several rows, and KSG would take
    /// such ties for dependence.
    pub fn stretched(job: &Job, ranks: &Ranks, untied: &[f64], seed: u64) -> Result<Self> {
        let factor = 1.0 + 1e-6 * ranks.fingerprint as f64 / 2f64.powi(64);
        if !ranks.has_ties() {
            let sorted = untied.iter().map(|score| score * factor).collect();
            return Ok(Self { sorted, order: ranks.order.clone() });
        }
        let levels = (0..ranks.levels()).map(|level| ranks.score(level, untied) * factor);
        Self::jittered(job, ranks, &Vec::from_iter(levels), seed)
    }

    /// Ascending `levels`, with noise as narrow for their range as that of
    /// [`SortedColumn::scores`].
    pub fn jittered(job: &Job, ranks: &Ranks, levels: &[f64], seed: u64) -> Result<Self> {
        let scale = (levels[levels.len() - 1] - levels[0]) / 4.0;
        Self::new(job, ranks, seed, |level| {
            let (below, above) = gaps(levels, level);
            let half =
                (scale * jitter(ranks.run(level).len(), ranks.rows())).min(below.min(above) / 4.0);
            (levels[level] - half, levels[level] + half)
        })
    }

    /// Ascending `levels`, with each tied value drawn uniformly from the step that it was rounded
    /// to.
    pub fn dequantised(job: &Job, ranks: &Ranks, levels: &[f64], seed: u64) -> Result<Self> {
        Self::new(job, ranks, seed, |level| {
            // A gap much wider than the other one spans steps that happen to be empty.
            let (below, above) = gaps(levels, level);
            let step = |gap: f64, other: f64| if gap > 1.5 * other { other } else { gap };
            let half = f64::from(ranks.run(level).len() > 1) / 2.0;
            (levels[level] - half * step(below, above), levels[level] + half * step(above, below))
        })
    }

    /// Ascending `levels`, with their ties left as they are.
    pub fn tied(ranks: &Ranks, levels: &[f64]) -> Self {
        let sorted = ranks.runs().zip(levels).flat_map(|(run, &value)| run.map(move |_| value));
        Self { sorted: sorted.collect(), order: ranks.order.clone() }
    }

    /// Draws each level's values uniformly from its `interval`, and deals them out at random.
    fn new(
        job: &Job,
        ranks: &Ranks,
        seed: u64,
        interval: impl Fn(usize) -> (f64, f64),
    ) -> Result<Self> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(scramble(seed) ^ ranks.fingerprint);
        let mut order = ranks.order.clone();
        let mut sorted = vec![0.0; ranks.rows()];
        let mut lower_bound = f64::NEG_INFINITY; // keeps rounding from undoing the order
        for (level, run) in ranks.runs().enumerate() {
            let (low, high) = interval(level);
            if run.len() == 1 {
                lower_bound = low.max(lower_bound);
                sorted[run.start] = lower_bound;
                continue;
            }
            if run.len() > 1000 {
                job.check()?;
            }
            Arc::make_mut(&mut order)[run.clone()].shuffle(&mut random);
            // Running sums of exponential gaps are sorted uniform draws.
            let mut total = 0.0;
            let mut advance = || {
                total += random.sample::<f64, _>(rand_distr::Exp1);
                total
            };
            sorted[run.clone()].fill_with(&mut advance);
            let scale = (high - low) / advance();
            sorted[run.clone()]
                .iter_mut()
                .for_each(|value| *value = lower_bound.max(low + *value * scale));
            lower_bound = sorted[run.end - 1];
        }
        Ok(Self { sorted, order })
    }
}

/// Half the width of the noise on `count` tied rows: 0.01 / n in all, or what keeps them distinct.
pub fn jitter(count: usize, rows: usize) -> f64 {
    match count {
        1 => 0.0,
        _ => (0.005 / rows as f64).max(count as f64 * 1e-13),
    }
}

/// The distances to the levels below and above. An end level has one, which stands for both.
fn gaps(levels: &[f64], level: usize) -> (f64, f64) {
    let gap = |upper: usize| Some(levels.get(upper)? - levels.get(upper.checked_sub(1)?)?);
    let (below, above) = (gap(level), gap(level + 1));
    (below.or(above).unwrap_or(1.0), above.or(below).unwrap_or(1.0))
}

/// A row and the count of a value that is ten times as common as the values around it, if any.
/// Masses of under one row in 1,000 are passed over: they cannot move an estimate.
pub fn point_mass(ranks: &Ranks) -> Option<(u32, usize)> {
    let count = |level| ranks.run(level).len();
    let stands_out = |&level: &usize| {
        let around = level.saturating_sub(2)..ranks.levels().min(level + 3);
        count(level) * 1000 > ranks.rows()
            && around.filter(|&other| other != level).all(|other| count(level) >= 10 * count(other))
    };
    let level = (0..ranks.levels()).find(stands_out)?;
    Some((ranks.order[ranks.run(level).start], count(level)))
}
