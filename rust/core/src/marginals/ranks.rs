//! A column's order and ties.

use std::ops::Range;
use std::sync::Arc;

use super::round_off::round_off;
use super::sort::argsort;
use super::{Keys, normal_quantile, scramble};
use crate::memory::reserve;
use crate::{Job, Result};

/// A level is a distinct value: a run of positions in `order`.
pub struct Ranks {
    /// The rows by ascending value. Tied rows keep their order.
    pub order: Arc<Vec<u32>>,
    /// Where each level starts, and then n. Empty if no values tie.
    starts: Vec<u32>,
    /// Equal for columns with equal ranks, and if no values tie, for reversed ranks too.
    pub fingerprint: u64,
}

impl Ranks {
    pub fn new(job: &Job, column: &dyn Keys) -> Result<Self> {
        let _room = reserve(28 * column.rows())?;
        let (order, tied) = argsort(job, column)?;
        Ok(Self::from_sorted(order, &tied))
    }

    /// Where some values tie exactly, also ties those that differ only by round-off.
    pub fn tie_round_off(self, of_row: impl Fn(usize) -> f64) -> Self {
        if !self.has_ties() {
            return self;
        }
        let levels = self.at_levels(of_row);
        let Some(limit) = round_off(&levels) else { return self };
        let (mut order, mut tied) = (self.order.to_vec(), vec![true; self.rows()]);
        let mut level = 0;
        for cluster in levels.chunk_by(|low, high| high - low < limit) {
            let start = self.run(level).start;
            level += cluster.len();
            order[start..self.run(level - 1).end].sort_unstable();
            tied[start] = false;
        }
        Self::from_sorted(order, &tied)
    }

    /// `tied` marks the positions whose value is that of the one before.
    pub fn from_sorted(order: Vec<u32>, tied: &[bool]) -> Self {
        let ties = tied.iter().filter(|&&tied| tied).count();
        let (mut starts, mut fingerprint) = (Vec::new(), 0u64);
        if ties > 0 {
            starts.resize(order.len() - ties + 1, 0);
            let mut level = 0;
            for ((position, &row), &tied) in (0..).zip(&order).zip(tied) {
                starts[level] = position;
                level += usize::from(!tied);
                fingerprint =
                    fingerprint.wrapping_add(scramble((level as u64) << 32 | u64::from(row)));
            }
            starts[level] = order.len() as u32;
        } else {
            let step = order.len() / 64 + 1;
            let hash = |sum, &row| scramble(sum) ^ u64::from(row);
            let (up, down) = (order.iter().step_by(step), order.iter().rev().step_by(step));
            let (up, down) = up.zip(down).fold((0, 0), |(a, b), (c, d)| (hash(a, c), hash(b, d)));
            fingerprint = up.wrapping_add(down);
        }
        Self { order: Arc::new(order), starts, fingerprint }
    }

    pub fn rows(&self) -> usize {
        self.order.len()
    }

    pub fn has_ties(&self) -> bool {
        !self.starts.is_empty()
    }

    pub fn levels(&self) -> usize {
        if self.has_ties() { self.starts.len() - 1 } else { self.rows() }
    }

    /// The positions that a level holds.
    #[inline]
    pub fn run(&self, level: usize) -> Range<usize> {
        match self.starts.get(level..level + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => level..level + 1,
        }
    }

    pub fn runs(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.levels()).map(|level| self.run(level))
    }

    /// The normal score of a level's mid-rank, given those of as many distinct values.
    #[inline]
    pub fn score(&self, level: usize, untied: &[f64]) -> f64 {
        match self.run(level) {
            run if run.len() % 2 == 1 => untied[run.start + run.len() / 2],
            run => normal_quantile(run.start + run.end, 2 * self.rows()),
        }
    }

    /// The value of each level, taken from the value nearest to 0 where that is exact. An offset
    /// would otherwise leave too few digits for the noise that breaks ties.
    pub fn values(&self, of_row: impl Fn(usize) -> f64) -> Vec<f64> {
        let at = |position: usize| of_row(self.order[position] as usize);
        let (least, most) = (at(0), at(self.rows() - 1));
        let origin = match least > 0.0 {
            true if most <= 2.0 * least => least,
            false if least >= 2.0 * most => most,
            _ => 0.0,
        };
        self.at_levels(|row| of_row(row) - origin)
    }

    /// `of_row` at each level's first row. The loops are short, so that many loads overlap.
    fn at_levels(&self, of_row: impl Fn(usize) -> f64) -> Vec<f64> {
        match self.starts.split_last() {
            None => self.order.iter().map(|&row| of_row(row as usize)).collect(),
            Some((_, starts)) => {
                starts.iter().map(|&start| of_row(self.order[start as usize] as usize)).collect()
            }
        }
    }

    /// Writes `of_level(level)` at each row.
    pub fn by_row<T: Copy>(&self, of_level: impl Fn(usize) -> T, rows: &mut [T]) {
        if !self.has_ties() {
            return (0..)
                .zip(&*self.order)
                .for_each(|(at, &row)| rows[row as usize] = of_level(at));
        }
        for (level, run) in self.runs().enumerate() {
            let value = of_level(level);
            self.order[run].iter().for_each(|&row| rows[row as usize] = value);
        }
    }
}
