//! Dependence from an ensemble of hashed grids (after Noshad, Zeng and Hero 2019), in linear time.
//!
//! Rows stream through three steps: `column` gives each value a code on a lattice of normal scores,
//! `grid` turns a row's codes into the key of its cell, and `counts` counts the keys. `family`
//! chooses the grids. `ensemble` corrects each one for sparse cells (`entropy`) and for the cells'
//! width (`sheppard`), and takes what is left to a width of zero (`extrapolation`).
//! A short pair of columns takes its grids from a `ladder`, which many pairs can share.

mod column;
mod counts;
mod ensemble;
mod entropy;
mod extrapolation;
mod family;
mod grid;
mod ladder;
mod layout;
mod projection;
mod search;
mod sheppard;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use column::{Input, Source};
pub use ensemble::Ensemble;
pub use projection::project;

use crate::memory::reserve;
use crate::{Error, Job, Result, pairwise};
use column::{Column, Sample};
use ladder::Ladder;
use layout::Layout;

/// The rows from which quantiles, covariances and cell widths are taken.
const SAMPLE_ROWS: usize = 1 << 15;
/// A batch holds at most this many codes, to save coding a column again for each estimate.
const HELD_CODES: usize = 1 << 26;

/// One estimate: the total correlation of `variables`, given `given`, as indices of columns.
pub struct Problem {
    pub variables: Vec<Vec<usize>>,
    pub given: Vec<usize>,
}

/// Solves each problem, in nats. None marks one whose cells are too sparse to mean anything.
pub fn dependence(
    job: &Job,
    inputs: &[Input],
    problems: &[Problem],
    ensemble: &Ensemble,
    seed: u64,
) -> Result<Vec<Option<f64>>> {
    let mut uses = vec![0; inputs.len()];
    for problem in problems {
        for &column in problem.variables.iter().flatten().chain(&problem.given) {
            let unknown = || Error::Invalid(format!("there is no column {column}"));
            *uses.get_mut(column).ok_or_else(unknown)? += 1;
        }
    }
    let columns = fit_all(job, inputs, &uses, seed)?;
    let solver = Solver::new(&columns, ensemble, seed);
    job.map(problems, |problem| solver.solve(job, problem))
}

/// [`dependence`] of the first `height` columns with the others, or with each other if they are
/// all. NaN marks a pair whose cells are too sparse. See [`pairwise::matrix`] for the layout.
pub fn matrix(
    job: &Job,
    inputs: &[Input],
    height: usize,
    ensemble: &Ensemble,
    seed: u64,
) -> Result<Vec<f64>> {
    let (rows, indices) = (common_rows(inputs)?, Vec::from_iter(0..inputs.len()));
    let (xs, ys) = indices.split_at(height);
    let uses = |index| if index < height && !ys.is_empty() { ys.len() } else { height };
    let columns = fit_all(job, inputs, &Vec::from_iter(indices.iter().copied().map(uses)), seed)?;
    let solver = Solver::new(&columns, ensemble, seed);
    pairwise::matrix(job, xs, (!ys.is_empty()).then_some(ys), rows, |_: &mut (), &x, &y| {
        let problem = Problem { variables: vec![vec![x], vec![y]], given: Vec::new() };
        Ok(solver.solve(job, &problem)?.unwrap_or(f64::NAN))
    })
}

/// Sends a pair of single columns to their ladders, and all else to the general ensemble.
struct Solver<'a> {
    columns: &'a [Column<'a>],
    ladders: Vec<OnceLock<Option<Box<Ladder<'a>>>>>,
    ensemble: &'a Ensemble,
    seed: u64,
}

impl<'a> Solver<'a> {
    fn new(columns: &'a [Column<'a>], ensemble: &'a Ensemble, seed: u64) -> Self {
        Self { columns, ladders: columns.iter().map(|_| OnceLock::new()).collect(), ensemble, seed }
    }

    fn ladder(&self, variable: &[usize]) -> Option<&Ladder<'a>> {
        let &[column] = variable else { return None };
        self.ladders[column]
            .get_or_init(|| Ladder::new(&self.columns[column], self.seed))
            .as_deref()
    }

    fn solve(&self, job: &Job, problem: &Problem) -> Result<Option<f64>> {
        if let ([x, y], [], Ensemble::Extrapolated) =
            (&problem.variables[..], &problem.given[..], self.ensemble)
            && let Some((x, y)) = self.ladder(x).zip(self.ladder(y))
            && let _room = reserve(32 * self.columns[0].sample.len())?
            && let Some(value) = x.estimate(y)
        {
            return Ok(Some(value));
        }
        self.ensemble.estimate(job, Layout::new(self.columns, problem), self.seed)
    }
}

/// `uses` is the number of estimates that each column is in.
fn fit_all<'a>(
    job: &Job,
    inputs: &[Input<'a>],
    uses: &[usize],
    seed: u64,
) -> Result<Vec<Column<'a>>> {
    let (rows, shared) = (common_rows(inputs)?, uses.iter().filter(|&&uses| uses > 1).count());
    let sample = Sample::new(rows, SAMPLE_ROWS, seed);
    job.map(inputs.iter().zip(uses), |(&input, &uses)| {
        let mut column = fit(input, &sample)?;
        if uses > 1 && shared * rows <= HELD_CODES {
            let _room = reserve(4 * rows)?;
            column.hold();
        }
        Ok(column)
    })
}

fn fit<'a>(input: Input<'a>, sample: &Sample) -> Result<Column<'a>> {
    let _room = reserve(8 * input.source.rows().min(SAMPLE_ROWS))?;
    Ok(Column::fit(input, sample))
}

fn common_rows(inputs: &[Input]) -> Result<usize> {
    let rows = inputs.first().map_or(0, |input| input.source.rows());
    if rows == 0 || inputs.iter().any(|input| input.source.rows() != rows) {
        return Err(Error::Invalid("the columns must have one length, of at least 1".into()));
    }
    if u32::try_from(rows).is_err() {
        let message = format!("EDGE counts at most {} rows; got {rows}. Pass fewer", u32::MAX);
        return Err(Error::Invalid(message));
    }
    Ok(rows)
}
