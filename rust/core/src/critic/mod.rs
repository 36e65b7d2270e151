//! Mutual information from a critic that learns to match the rows of x with those of y.
//!
//! The rows are cut into folds, and each fold is scored by towers trained on the others.

mod matching;
mod shrink;
mod tower;
mod training;

use crate::memory::reserve;
use crate::{Error, Job, Result};
use matching::Matching;
pub use training::Sides;
use training::{CHECKPOINTS, Recipe, Towers, train};

const FOLDS: usize = 4;
/// The first fold tries each of these, and the others follow the best.
const RECIPES: [Recipe; 6] = [
    Recipe { rate: 0.003, strength: 1.0, grace: 0.3, decay: 0.1 }, // sharp links
    Recipe { rate: 0.01, strength: 1.1, grace: 0.25, decay: 0.25 }, // few columns among many
    Recipe { rate: 0.01, strength: 0.8, grace: 0.2, decay: 0.8 },  // few rows
    Recipe { rate: 0.02, strength: 0.7, grace: 0.08, decay: 0.3 }, // many columns that matter
    Recipe { rate: 0.01, strength: 1.4, grace: 0.12, decay: 0.8 }, // weak links
    Recipe { rate: 0.006, strength: 2.2, grace: 0.05, decay: 0.5 }, // weak links, heavy tails
];
/// Factors on the trained scores. Shrinkage leaves them too flat, and overfitting too sharp.
const SHARPNESS: [f32; 6] = [0.25, 0.5, 0.75, 0.9, 1.05, 1.2];
/// The share of blind guessing that is mixed in, which bounds what one odd row can cost.
const BLIND: f64 = 0.002;

/// How many rows are scored, at most, and how many of them compete for each partner.
struct Scoring {
    rows: usize,
    block: usize,
}

const QUICK: Scoring = Scoring { rows: 4096, block: 256 };
const FULL: Scoring = Scoring { rows: 51_200, block: 2560 };

/// The mean log ratio in one fold.
#[derive(Debug, Clone, Copy)]
pub struct Scores {
    pub held_out: f64,
    /// The standard error of `held_out`.
    pub error: f64,
    /// On the rows that the towers were trained on.
    pub seen: f64,
}

impl Scoring {
    fn block(&self, rows: usize) -> usize {
        let rows = rows.min(self.rows);
        rows / rows.div_ceil(self.block)
    }

    /// The mean log ratio, and its standard error.
    fn score(
        &self,
        job: &Job,
        sides: &Sides,
        (towers, sharpness): (&Towers, f32),
        rows: &[u32],
        block: usize,
    ) -> Result<(f64, f64)> {
        let _room = reserve(4 * block * (block + sides[0].ncols() + sides[1].ncols()))?;
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for batch in rows[..rows.len().min(self.rows)].chunks_exact(block) {
            job.check()?;
            let [f, g] = [0, 1].map(|side| towers[side].forward(sides[side], batch).codes);
            for log_ratio in Matching::new(f.view(), g.view(), sharpness, 3).log_ratios {
                let mixed = ((1.0 - BLIND) * f64::from(log_ratio).exp() + BLIND).ln();
                (count, sum, squares) = (count + 1.0, sum + mixed, squares + mixed * mixed);
            }
        }
        Ok((sum / count, (squares - sum * sum / count).max(0.0).sqrt() / count))
    }
}

fn best(scores: impl Iterator<Item = f64>) -> usize {
    let finite = scores.enumerate().filter(|(_, score)| score.is_finite());
    finite.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

/// Each fold's scores after at most `steps` of training.
///
/// The rows should be in random order, and the columns about white.
pub fn cross_fit(job: &Job, sides: &Sides, steps: usize, seed: u64) -> Result<Vec<Scores>> {
    let n = sides[0].nrows();
    let shaped = sides.iter().all(|side| side.nrows() == n && side.is_standard_layout());
    if !shaped || !(2 * FOLDS..=u32::MAX as usize).contains(&n) || steps == 0 {
        return Err(Error::Invalid("a critic needs two matrices with the same rows".into()));
    }
    let order = reserve(4 * n).map(|_room| Vec::from_iter(0..n as u32))?;
    let split = |fold: usize| {
        let (start, end) = (fold * n / FOLDS, (fold + 1) * n / FOLDS);
        (&order[start..end], [&order[end..], &order[..start]].concat())
    };
    // A run is the checkpoints of one training, each with its held-out score.
    let run = |fold: usize, recipe: Recipe| -> Result<Vec<(Towers, f64)>> {
        let _room = reserve(4 * n + 8192 * (sides[0].ncols() + sides[1].ncols()))?;
        let (held, seen) = split(fold);
        let trained = train(job, sides, seen, recipe, steps, seed.wrapping_add(1 + fold as u64))?;
        let scored = trained.into_iter().map(|towers| {
            let (score, _) =
                QUICK.score(job, sides, (&towers, 1.0), held, QUICK.block(held.len()))?;
            Ok((towers, score))
        });
        scored.collect()
    };
    let mut trials = job.map(RECIPES, |recipe| run(0, recipe))?;
    let winner = best(trials.iter().flatten().map(|&(_, score)| score)) / CHECKPOINTS;
    let mut runs = vec![trials.swap_remove(winner)];
    runs.extend(job.map(1..FOLDS, |fold| run(fold, RECIPES[winner]))?);
    // One stopping point for all folds, so that choosing it hardly flatters their scores.
    let stop = best((0..CHECKPOINTS).map(|at| runs.iter().map(|run| run[at].1).sum()));
    let by_sharpness = job.map(SHARPNESS, |sharpness| {
        let each = runs.iter().enumerate().map(|(fold, run)| {
            let (held, critic) = (split(fold).0, (&run[stop].0, sharpness));
            Ok(QUICK.score(job, sides, critic, held, QUICK.block(held.len()))?.0)
        });
        each.sum::<Result<f64>>()
    })?;
    let sharpness = SHARPNESS[best(by_sharpness.into_iter())];
    job.map(0..FOLDS, |fold| {
        let _room = reserve(4 * n)?;
        let ((held, seen), critic) = (split(fold), (&runs[fold][stop].0, sharpness));
        let block = FULL.block(held.len());
        let (held_out, error) = FULL.score(job, sides, critic, held, block)?;
        let (seen, _) = FULL.score(job, sides, critic, &seen, block)?;
        Ok(Scores { held_out, error, seen })
    })
}
