//! The estimators of Kraskov, Stögbauer and Grassberger, with Frenzel and Pompe's conditioning and
//! Ross's treatment of classes, as one formula.
//!
//! Each row has a box that reaches its k-th neighbour in the joint space. With m variables, and
//! ψ(S) the digamma of the number of rows in the box's projection onto a subspace S, the row's
//! pointwise value is ψ(joint) + (m - 1) ψ(given) - Σ ψ(variable, given). The estimate is the mean
//! of these. A subspace that includes a categorical variable counts only the rows of the same
//! class.
//!
//! With a [`Sampling`], no count includes the rows that depend on the row in question, each term
//! gains the log of the mean weight of the rows that it counts, and the mean is weighted.
//!
//! This file divides the rows into strata, and `formula` does the rest. A plain pair of columns goes
//! through `pairs`: to `table` if both are heavily tied, and otherwise to `plane`.

mod faces;
mod formula;
mod gaps;
mod pairs;
mod plane;
mod table;
mod terms;

use super::{Axis, Classes, Sampling, scatter};
use crate::memory::reserve;
use crate::{Job, Result};
pub use gaps::{Incomplete, matrix_with_gaps};
use pairs::Pairs;
pub use pairs::{Column, matrix};
pub(super) use table::Levels;
pub(super) use terms::term;

/// Strata with fewer rows are left out of the mean.
const SMALLEST_STRATUM: usize = 4;
/// A stratum takes one neighbour for this many rows, up to k, since the bias grows with k / n.
const ROWS_PER_NEIGHBOUR: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    /// The box is a cube, and counts are strict.
    Ksg1,
    /// The box shrinks to the neighbours in each variable, and counts include its faces.
    Ksg2,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub k: usize,
    pub variant: Variant,
    /// Whether to keep each row's value.
    pub pointwise: bool,
}

pub struct Dependence<'a> {
    pub variables: Vec<Vec<&'a Axis>>,
    pub given: Vec<&'a Axis>,
    /// The classes of the first variable, which then needs no axes.
    pub classes: Option<&'a [u32]>,
    /// The classes of the conditioning variables, numbered from 0 without gaps.
    pub strata: Option<&'a [u32]>,
    /// None for independent rows of equal weight.
    pub sampling: Option<&'a Sampling>,
}

pub struct Estimate {
    /// NaN if all rows are left out.
    pub value: f64,
    /// How far the value is below the most that the estimator could give on these rows.
    pub headroom: f64,
    /// NaN for a row that is left out: it has no weight, no usable neighbour or too small a
    /// stratum.
    pub pointwise: Option<Vec<f64>>,
    /// The number or weight of the other rows.
    weight: f64,
}

impl Dependence<'_> {
    /// Without strata or a sampling, this needs more than k rows.
    pub fn estimate(&self, job: &Job, options: Options) -> Result<Estimate> {
        if let Some((x, y)) = self.as_plain_pair() {
            return Pairs::default().estimate(job, &x, y, options);
        }
        if self.strata.is_none() && self.sampling.is_none_or(Sampling::includes_all) {
            return self.unstratified(job, options);
        }
        let count = self.strata.and_then(|codes| codes.iter().max()).map_or(1, |&last| last + 1);
        // Rows without weight go to one more stratum, which is not used.
        let code = |row| match self.sampling.is_none_or(|sampling| sampling.includes(row)) {
            true => self.strata.map_or(0, |codes| codes[row]),
            false => count,
        };
        let _room = reserve(self.rows() * if options.pointwise { 32 } else { 16 })?;
        let strata = Classes::new((0..self.rows()).map(code), count as usize + 1);
        let usable: Vec<_> =
            (0..count as usize).filter(|&s| strata.rows(s).len() >= SMALLEST_STRATUM).collect();
        let parts = self.split(job, &strata)?;
        let estimates = job.map(&usable, |&stratum| {
            let rows = strata.rows(stratum);
            let classes = self
                .classes
                .map(|codes| rows.iter().map(|&r| codes[r as usize]).collect::<Vec<_>>());
            let sampling = self.sampling_of(rows)?;
            let part = self.part(&parts, stratum, sampling.as_ref());
            let most = self.strata.map_or(options.k, |_| rows.len() / ROWS_PER_NEIGHBOUR);
            Dependence { classes: classes.as_deref(), ..part }
                .unstratified(job, Options { k: most.clamp(1, options.k), ..options })
        })?;

        let counted = || estimates.iter().filter(|estimate| estimate.weight > 0.0);
        let weight: f64 = counted().map(|estimate| estimate.weight).sum();
        let mean = |field: fn(&Estimate) -> f64| {
            counted().map(|estimate| estimate.weight * field(estimate)).sum::<f64>() / weight
        };
        let (value, headroom) = (mean(|e| e.value), mean(|e| e.headroom));
        let pointwise = options.pointwise.then(|| {
            let mut whole = vec![f64::NAN; self.rows()];
            for (&stratum, estimate) in usable.iter().zip(estimates) {
                scatter(&mut whole, strata.rows(stratum), estimate.pointwise.unwrap_or_default());
            }
            whole
        });
        Ok(Estimate { value, headroom, pointwise, weight })
    }

    fn as_plain_pair(&self) -> Option<(Column<'_>, &Axis)> {
        let is_plain = self.given.is_empty() && self.strata.is_none() && self.sampling.is_none();
        let ([first, second], true) = (&self.variables[..], is_plain) else { return None };
        match (&first[..], self.classes, &second[..]) {
            (&[x], None, &[y]) => Some((Column::Numbers(x), y)),
            ([], Some(codes), &[y]) => Some((Column::of_classes(codes), y)),
            _ => None,
        }
    }

    pub fn rows(&self) -> usize {
        self.groups().flatten().next().expect("a continuous column").len()
    }

    /// The variables, and last the conditioning variables.
    fn groups(&self) -> impl Iterator<Item = &[&Axis]> {
        self.variables.iter().map(Vec::as_slice).chain([&self.given[..]])
    }

    fn joint(&self) -> Vec<&Axis> {
        self.groups().flatten().copied().collect()
    }

    /// For each axis of the joint space, its part in each class.
    fn split(&self, job: &Job, classes: &Classes) -> Result<Vec<Vec<Axis>>> {
        job.map(self.joint(), |axis| {
            let _room = reserve(28 * axis.len() + 512 * classes.count())?;
            Ok(axis.split(classes))
        })
    }

    fn sampling_of(&self, rows: &[u32]) -> Result<Option<Sampling>> {
        let among = |all: &Sampling| reserve(32 * rows.len()).map(|_room| all.between(rows, rows));
        self.sampling.map(among).transpose()
    }

    /// The same problem on one class of `split`, without categorical variables.
    fn part<'p>(
        &self,
        parts: &'p [Vec<Axis>],
        class: usize,
        sampling: Option<&'p Sampling>,
    ) -> Dependence<'p> {
        let mut axes = parts.iter().map(|parts| &parts[class]);
        let mut variables: Vec<Vec<_>> =
            self.groups().map(|group| axes.by_ref().take(group.len()).collect()).collect();
        let given = variables.pop().expect("the last group");
        Dependence { variables, given, classes: None, strata: None, sampling }
    }
}
