//! One sorted coordinate of a point set, and its division into classes.

use std::sync::{Arc, OnceLock};

use super::Line;
use super::ksg::Levels;
use super::lattice::{self, Lattice};
use crate::marginals::{Ranks, SortedColumn, encode};
use crate::memory::reserve;
use crate::{Job, Result};

pub struct Axis {
    /// Columns without ties all have the same normal scores, and share one line.
    pub line: Arc<Line>,
    /// The row at each position of the line.
    pub order: Arc<Vec<u32>>,
    positions: OnceLock<Vec<u32>>,
    holds_scores: bool,
    /// For tied normal scores that a table or a lattice may take: the size and the score of each
    /// level, before any noise.
    ties: Option<(Vec<u32>, Vec<f64>)>,
    levels: OnceLock<Levels>,
}

impl Axis {
    pub fn new(line: Arc<Line>, order: Arc<Vec<u32>>) -> Self {
        let (positions, levels) = (OnceLock::new(), OnceLock::new());
        Self { line, order, positions, holds_scores: false, ties: None, levels }
    }

    /// A column's normal scores, given those of as many `untied` values. `seed` breaks the ties.
    pub fn of_scores(job: &Job, ranks: &Ranks, untied: &Arc<Line>, seed: u64) -> Result<Self> {
        if !ranks.has_ties() {
            return Ok(Self {
                holds_scores: true,
                ..Self::new(untied.clone(), ranks.order.clone())
            });
        }
        let _room = reserve(28 * ranks.rows())?;
        let level = |level| (ranks.run(level).len() as u32, ranks.score(level, untied.values()));
        let is_needed = 2 * ranks.levels() <= ranks.rows() || ranks.rows() <= lattice::MOST_ROWS;
        let ties = is_needed.then(|| (0..ranks.levels()).map(level).unzip());
        let noisy = SortedColumn::scores(job, ranks, untied.values(), seed)?;
        Ok(Self { holds_scores: true, ties, ..noisy.into() })
    }

    /// The line in integers, if it holds normal scores, and not too many.
    pub(super) fn lattice(&self) -> Option<&Lattice> {
        let round = || match &self.ties {
            Some((sizes, scores)) => Lattice::of_tied(self.line.values(), sizes, scores),
            None => Lattice::of_untied(self.line.values()),
        };
        let fits = self.holds_scores && self.len() <= lattice::MOST_ROWS;
        fits.then(|| self.line.lattice.get_or_init(round))
    }

    /// The number of distinct values, if they are heavily tied normal scores.
    pub(super) fn level_count(&self) -> Option<usize> {
        self.ties.as_ref().map(|(sizes, _)| sizes.len()).filter(|count| 2 * count <= self.len())
    }

    pub(super) fn levels(&self) -> Option<&Levels> {
        let (sizes, scores) = self.level_count().and(self.ties.as_ref())?;
        Some(self.levels.get_or_init(|| {
            let (mut codes, mut rows) = (vec![0; self.len()], self.order.iter());
            for (level, &size) in (0..).zip(sizes) {
                rows.by_ref().take(size as usize).for_each(|&row| codes[row as usize] = level);
            }
            Levels::of_numbers(codes, scores)
        }))
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    /// The position of each row on the line.
    pub(super) fn positions(&self) -> &[u32] {
        self.positions.get_or_init(|| invert(&self.order))
    }

    /// The axis of each class, whose rows are numbered as in [`Classes::rows`].
    pub fn split(&self, classes: &Classes) -> Vec<Axis> {
        let sizes = classes.starts.windows(2).map(|ends| ends[1] - ends[0]);
        let mut parts: Vec<_> =
            sizes.map(|size| (Vec::with_capacity(size), Vec::with_capacity(size))).collect();
        // Apart from the writes, so that the cache misses overlap.
        let mut members = Vec::with_capacity(256);
        for (rows, values) in self.order.chunks(256).zip(self.line.values().chunks(256)) {
            members.extend(rows.iter().map(|&row| classes.members[row as usize]));
            for ((class, local), &value) in members.drain(..).zip(values) {
                let (values, order) = &mut parts[class as usize];
                values.push(value);
                order.push(local);
            }
        }
        let axis = |(values, order)| Axis::new(Arc::new(Line::new(values)), Arc::new(order));
        parts.into_iter().map(axis).collect()
    }
}

impl From<SortedColumn> for Axis {
    fn from(column: SortedColumn) -> Self {
        Self::new(Arc::new(Line::new(column.sorted)), column.order)
    }
}

pub(super) fn invert(permutation: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    (0..).zip(permutation).for_each(|(index, &target)| inverse[target as usize] = index);
    inverse
}

/// Rows grouped by class.
pub struct Classes {
    /// Each row's class, and its number within that class.
    members: Vec<(u32, u32)>,
    rows: Vec<u32>,
    starts: Vec<usize>,
}

impl Classes {
    /// `codes` run from 0 to `count - 1`.
    pub fn new(codes: impl Iterator<Item = u32>, count: usize) -> Self {
        let mut sizes = vec![0u32; count];
        let number = |code: u32| {
            sizes[code as usize] += 1;
            (code, sizes[code as usize] - 1)
        };
        let members: Vec<_> = codes.map(number).collect();
        let mut starts = vec![0; count + 1];
        (0..count).for_each(|class| starts[class + 1] = starts[class] + sizes[class] as usize);
        let mut rows = vec![0; members.len()];
        for (row, &(class, local)) in (0..).zip(&members) {
            rows[starts[class as usize] + local as usize] = row;
        }
        Self { members, rows, starts }
    }

    /// The classes of any codes, with all those of a single row pooled into one.
    pub(super) fn pooled(job: &Job, codes: &[u32]) -> Result<Self> {
        let (codes, count) = encode(job, &codes)?;
        let classes = Self::new(codes.iter().copied(), count);
        let alone = |class: u32| classes.rows(class as usize).len() == 1;
        let Some(pool) = (0..count as u32).find(|&class| alone(class)) else { return Ok(classes) };
        let codes: Vec<u32> = codes.iter().map(|&c| if alone(c) { pool } else { c }).collect();
        let (codes, count) = encode(job, &&codes[..])?;
        Ok(Self::new(codes.into_iter(), count))
    }

    /// Frees what only [`Axis::split`] needs.
    pub(super) fn keep_rows_only(&mut self) {
        self.members = Vec::new();
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where each class starts among all rows, and then their number.
    pub(super) fn starts(&self) -> &[usize] {
        &self.starts
    }

    pub(super) fn class_of(&self, row: u32) -> usize {
        self.members[row as usize].0 as usize
    }

    pub(super) fn rows(&self, class: usize) -> &[u32] {
        &self.rows[self.starts[class]..self.starts[class + 1]]
    }
}
