//! KSG for each pair of columns with missing values, on the rows that the two have in common.
//!
//! Each column is sorted once. A pair's ranks then follow by leaving rows out.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::pairs::{Column, Pairs};
use super::{Axis, Options};
use crate::counts::{Classes, group};
use crate::marginals::{Ranks, encode, untied_scores};
use crate::memory::reserve;
use crate::neighbors::Line;
use crate::{Job, Result, pairwise};

/// A thread keeps the normal scores of this many rows in all, for pairs of equal length.
const MOST_KEPT_ROWS: usize = 1 << 19;
const LEFT_OUT: u32 = u32::MAX;

/// Each row's class or the rank of its value, and whether they are classes. The last code marks a
/// missing value.
pub type Incomplete<'a> = (Classes<'a>, bool);

struct Sorted<'a> {
    levels: Classes<'a>,
    /// The rows that have a value, ascending. None for classes.
    order: Option<Vec<u32>>,
}

impl<'a> Sorted<'a> {
    fn new(job: &Job, &(levels, is_categorical): &Incomplete<'a>) -> Result<Self> {
        let rows = levels.codes.len();
        let _room = reserve(16 * rows)?;
        let sizes = levels.sizes(job)?;
        let order = (!is_categorical).then(|| {
            let mut order = group(&Vec::from_iter(0..rows as u32), levels, &sizes);
            order.truncate(rows - sizes[levels.count - 1] as usize);
            order
        });
        Ok(Self { levels, order })
    }

    /// On the `rows` that have a place. None if it is constant there, or an id.
    fn among(&self, job: &Job, places: &[u32], rows: usize) -> Result<Option<Part>> {
        let codes = self.levels.codes;
        let Some(whole) = &self.order else {
            let kept = codes.iter().zip(places).filter(|&(_, &place)| place != LEFT_OUT);
            let (codes, count) = encode(job, &&Vec::from_iter(kept.map(|(&code, _)| code))[..])?;
            return Ok((1 < count && count < rows).then_some(Part::Classes(codes)));
        };
        let (mut order, mut levels, mut len) = (vec![0; rows + 1], vec![0; rows + 1], 0);
        for &row in whole {
            (order[len], levels[len]) = (places[row as usize], codes[row as usize]);
            len += usize::from(places[row as usize] != LEFT_OUT);
        }
        order.truncate(rows);
        let repeats = levels[..rows].windows(2).map(|pair| pair[0] == pair[1]);
        let ranks = Ranks::from_sorted(order, &Vec::from_iter([false].into_iter().chain(repeats)));
        Ok((ranks.levels() > 1).then_some(Part::Numbers(ranks)))
    }
}

enum Part {
    Numbers(Ranks),
    Classes(Vec<u32>),
}

#[derive(Default)]
struct Scratch {
    pairs: Pairs,
    /// For each row, its place among those that both columns have.
    places: Vec<u32>,
    untied: BTreeMap<usize, Arc<Line>>,
}

impl Scratch {
    /// Fills `places`, and returns the number of rows that have one.
    fn place(&mut self, x: Classes, y: Classes) -> usize {
        let mut rows = 0;
        self.places.resize(x.codes.len(), 0);
        for ((place, &a), &b) in self.places.iter_mut().zip(x.codes).zip(y.codes) {
            let is_kept = (a as usize + 1 < x.count) & (b as usize + 1 < y.count);
            *place = if is_kept { rows } else { LEFT_OUT };
            rows += u32::from(is_kept);
        }
        rows as usize
    }

    fn axis(&mut self, job: &Job, ranks: &Ranks, seed: u64) -> Result<Axis> {
        let rows = ranks.rows();
        if !self.untied.contains_key(&rows) {
            if self.untied.len() * rows > MOST_KEPT_ROWS {
                self.untied.clear();
            }
            self.untied.insert(rows, Arc::new(Line::new(untied_scores(job, rows)?)));
        }
        Axis::of_scores(job, ranks, &self.untied[&rows], seed)
    }

    fn value(
        &mut self,
        job: &Job,
        x: &Sorted,
        y: &Sorted,
        seed: u64,
        options: Options,
    ) -> Result<f64> {
        let _room = reserve(48 * x.levels.codes.len())?;
        let rows = self.place(x.levels, y.levels);
        if rows <= options.k {
            return Ok(f64::NAN);
        }
        match [x.among(job, &self.places, rows)?, y.among(job, &self.places, rows)?] {
            [Some(Part::Numbers(x)), Some(Part::Numbers(y))] if x.fingerprint != y.fingerprint => {
                let [x, y] = [self.axis(job, &x, seed)?, self.axis(job, &y, seed)?];
                Ok(self.pairs.estimate(job, &Column::Numbers(&x), &y, options)?.value)
            }
            [Some(Part::Classes(x)), Some(Part::Numbers(y))]
            | [Some(Part::Numbers(y)), Some(Part::Classes(x))] => {
                let y = self.axis(job, &y, seed)?;
                Ok(self.pairs.estimate(job, &Column::of_classes(&x), &y, options)?.value)
            }
            _ => Ok(f64::NAN),
        }
    }
}

/// [`super::matrix`] of normal scores, whose ties `seed` breaks. A pair also gets NaN if on its
/// rows, which may be too few, a column is constant, is an id, or has the other's ranks.
pub fn matrix_with_gaps<'a>(
    job: &Job,
    xs: &[Incomplete<'a>],
    ys: Option<&[Incomplete<'a>]>,
    seed: u64,
    options: Options,
) -> Result<Vec<f64>> {
    let (rows, sort) = (xs[0].0.codes.len(), |column| Sorted::new(job, column));
    let (xs, ys) = (job.map(xs, sort)?, ys.map(|ys| job.map(ys, sort)).transpose()?);
    pairwise::matrix(job, &xs, ys.as_deref(), rows, |scratch: &mut Scratch, x, y| {
        scratch.value(job, x, y, seed, options)
    })
}
