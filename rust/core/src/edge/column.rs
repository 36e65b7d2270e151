//! Codes for a column's values, which do not depend on its units, skew or outliers.
//!
//! A value's normal score comes from its rank in a bounded sample, and is rounded to a fine
//! lattice. Categories and point masses ("atoms") have codes of their own, which no grid merges
//! with another.

use std::sync::{LazyLock, OnceLock};

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::search::Intervals;

/// The lattice's spacing, in normal scores.
pub const STEP: f64 = 1.0 / 120.0;
/// Lattice points: enough to reach the sample's extremes.
const POINTS: usize = 1000;
/// A value is an atom if it fills one part in this many of the column.
const ATOM_PARTS: usize = 5;
const BLOCK: usize = 512;

/// The normal distribution function at the upper end of each lattice point's interval.
static SHARE_BELOW: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut total = 0.0;
    let add = |point| {
        total += (-score_at(point).powi(2) / 2.0).exp();
        total
    };
    let sums: Vec<f64> = (0..POINTS).map(add).collect();
    sums.iter().map(|sum| sum / total).collect()
});

fn score_at(point: usize) -> f64 {
    (point as f64 - (POINTS - 1) as f64 / 2.0) * STEP
}

/// A column that stays where it is, read as integer keys that are ordered like its values.
pub trait Source: Sync {
    fn rows(&self) -> usize;
    /// The keys of consecutive rows.
    fn read(&self, start: usize, keys: &mut [i64]);
    fn gather(&self, rows: &[u32]) -> Vec<i64>;
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub source: &'a dyn Source,
    /// For a categorical column, whose keys run from 0, the number of classes.
    pub classes: Option<u32>,
}

/// One random row from each of `size` equal stretches, so that sorted or periodic data do no harm.
pub struct Sample(Vec<u32>);

impl Sample {
    pub fn new(rows: usize, size: usize, seed: u64) -> Self {
        if rows <= size {
            return Self((0..rows as u32).collect());
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let start = |stretch: usize| (stretch as u64 * rows as u64 / size as u64) as u32;
        Self((0..size).map(|i| rng.random_range(start(i)..start(i + 1))).collect())
    }
}

/// What the sample says of one code.
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub share: f64,
    pub score: f64,
}

/// Neighbouring values of the sorted sample that share a code.
struct Run {
    first: i64,
    /// Its lattice point, and those at its lowest and highest rank.
    point: usize,
    span: (usize, usize),
    level: Level,
    atom: bool,
    /// Whether it holds several values.
    merged: bool,
}

fn runs(sorted: &[i64]) -> Vec<Run> {
    let (rows, shares) = (sorted.len() as f64, &*SHARE_BELOW);
    let climb = |from: usize, rank: f64| {
        (from..POINTS - 1).find(|&point| rank < shares[point] * rows).unwrap_or(POINTS - 1)
    };
    let mut runs: Vec<Run> = Vec::with_capacity(POINTS);
    let (mut rank, mut low) = (0.0, 0);
    for equal in sorted.chunk_by(|a, b| a == b) {
        let count = equal.len() as f64;
        let point = climb(low, rank + count / 2.0);
        rank += count;
        let high = climb(point, rank);
        let atom = equal.len() * ATOM_PARTS >= sorted.len();
        let level = Level { share: count / rows, score: score_at(point) };
        match runs.last_mut() {
            Some(last) if last.point == point && !last.atom && !atom => {
                last.level.share += level.share;
                last.merged = true;
                last.span.1 = high;
            }
            _ => runs.push(Run {
                first: equal[0],
                point,
                span: (low, high),
                level,
                atom,
                merged: false,
            }),
        }
        low = high;
    }
    runs
}

pub struct Column<'a> {
    source: &'a dyn Source,
    /// None for a categorical column.
    intervals: Option<Intervals>,
    /// Codes below this are classes or atoms. The rest count lattice points.
    pub atoms: u32,
    /// One more than the highest code.
    pub codes: u32,
    /// The level of each code. Empty for a categorical column.
    pub levels: Vec<Level>,
    /// Over the levels below each code: the sums of share, share * score and share * score².
    pub moments: Vec<[f64; 3]>,
    /// The variance within the stretch of normal scores that each value stands for.
    pub rounding_variance: f64,
    /// The share of rows whose code stands for several values.
    pub merged: f64,
    /// The codes of the sample's rows.
    pub sample: Vec<u32>,
    centred: OnceLock<Vec<f32>>,
    held: Option<Vec<u32>>,
}

impl<'a> Column<'a> {
    pub fn fit(Input { source, classes }: Input<'a>, sample: &Sample) -> Self {
        let keys = source.gather(&sample.0);
        let mut column = Self {
            source,
            intervals: None,
            atoms: classes.unwrap_or(0),
            codes: classes.unwrap_or(0).max(1),
            levels: Vec::new(),
            moments: vec![[0.0; 3]],
            rounding_variance: STEP * STEP / 12.0,
            merged: 0.0,
            sample: Vec::new(),
            centred: OnceLock::new(),
            held: None,
        };
        if classes.is_none() {
            let mut sorted = keys.clone();
            sorted.sort_unstable();
            column.number(&runs(&sorted));
        }
        column.sample = column.encoded(&keys);
        column
    }

    fn number(&mut self, runs: &[Run]) {
        let points = || runs.iter().filter(|run| !run.atom).map(|run| run.point);
        let (lowest, highest) = (points().min().unwrap_or(0), points().max().unwrap_or(0));
        let atoms = runs.iter().filter(|run| run.atom).count() as u32;
        let code_at = |point: usize| atoms + (point.clamp(lowest, highest) - lowest) as u32;
        (self.atoms, self.codes) = (atoms, code_at(highest) + 1);
        self.levels = vec![Level::default(); atoms as usize];
        let unseen = |point| Level { score: score_at(point), ..Level::default() };
        self.levels.extend((lowest..=highest).map(unseen));

        let mut intervals = vec![(i64::MIN, code_at(0))];
        let mut next_atom = 0;
        for run in runs {
            let code = if run.atom { next_atom } else { code_at(run.point) };
            self.levels[code as usize] = run.level;
            intervals.push((run.first, code));
            if run.atom {
                next_atom += 1;
                // Values that the sample missed must not join the atom.
                intervals.extend(run.first.checked_add(1).map(|key| (key, code_at(run.span.1))));
            } else {
                let stretch = (run.span.1 - run.span.0).saturating_sub(1) as f64 * STEP;
                self.merged += f64::from(run.merged) * run.level.share;
                self.rounding_variance += run.level.share * stretch * stretch / 12.0;
            }
        }
        for &Level { share, score } in &self.levels {
            let [total, sum, squares] = self.moments[self.moments.len() - 1];
            self.moments.push([
                total + share,
                sum + share * score,
                squares + share * score * score,
            ]);
        }
        self.intervals = Some(Intervals::new(intervals));
    }

    pub fn rows(&self) -> usize {
        self.source.rows()
    }

    /// The scores of the sample's rows.
    pub fn scores(&self) -> impl Iterator<Item = f64> + Clone {
        self.sample.iter().map(|&code| self.levels[code as usize].score)
    }

    /// Those less their mean.
    pub fn centred(&self) -> &[f32] {
        self.centred.get_or_init(|| {
            let mean: f64 = self.levels.iter().map(|level| level.share * level.score).sum();
            self.scores().map(|score| (score - mean) as f32).collect()
        })
    }

    /// The column's own lattice point that is nearest to a score, counted from its lowest.
    pub fn point_at(&self, score: f64) -> u32 {
        let lattice = self.levels.get(self.atoms as usize..).unwrap_or_default();
        lattice.partition_point(|level| level.score <= score).saturating_sub(1) as u32
    }

    /// Whether wider cells merge its values. If not, it only divides the rows into classes.
    pub fn is_continuous(&self) -> bool {
        self.codes > self.atoms + 1
    }

    fn encode(&self, keys: &[i64], codes: &mut [u32]) {
        if let Some(intervals) = &self.intervals {
            return intervals.encode(keys, codes);
        }
        for (&key, code) in keys.iter().zip(codes) {
            *code = (key as u32).min(self.codes - 1);
        }
    }

    fn encoded(&self, keys: &[i64]) -> Vec<u32> {
        let mut codes = vec![0; keys.len()];
        self.encode(keys, &mut codes);
        codes
    }

    pub fn gather(&self, sample: &Sample) -> Vec<u32> {
        self.encoded(&self.source.gather(&sample.0))
    }

    /// The codes of consecutive rows.
    pub fn read(&self, start: usize, codes: &mut [u32]) {
        let mut keys = [0; BLOCK];
        for (block, codes) in codes.chunks_mut(BLOCK).enumerate() {
            let keys = &mut keys[..codes.len()];
            self.source.read(start + block * BLOCK, keys);
            self.encode(keys, codes);
        }
    }

    /// The codes of all rows, if they are at hand.
    pub fn held(&self) -> Option<&[u32]> {
        if self.sample.len() == self.rows() { Some(&self.sample) } else { self.held.as_deref() }
    }

    pub fn hold(&mut self) {
        if self.held().is_none() {
            let mut codes = vec![0; self.rows()];
            self.read(0, &mut codes);
            self.held = Some(codes);
        }
    }
}
