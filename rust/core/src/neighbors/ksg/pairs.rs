//! KSG for pairs of single columns with plain rows: one pair, or a matrix of them.

use std::sync::OnceLock;

use super::plane::Plane;
use super::table::{self, Levels, Table};
use super::{Axis, Dependence, Estimate, Options, Variant};
use crate::memory::reserve;
use crate::{Job, Result, pairwise};

/// With fewer rows, the levels of a pair are too small to reserve.
const MANY_ROWS: usize = 1 << 12;

pub enum Column<'a> {
    Numbers(&'a Axis),
    Classes(&'a [u32], OnceLock<Levels>),
}

impl<'a> Column<'a> {
    pub fn of_classes(codes: &'a [u32]) -> Self {
        Self::Classes(codes, OnceLock::new())
    }

    fn rows(&self) -> usize {
        match self {
            Self::Numbers(axis) => axis.len(),
            Self::Classes(codes, _) => codes.len(),
        }
    }

    /// Its levels, unless a table of them and `others` would be too large.
    fn levels_beside(&self, others: usize) -> Option<&Levels> {
        let suits = |count: usize| table::suits(count, others, self.rows());
        match self {
            Self::Numbers(axis) => {
                axis.level_count().filter(|&count| suits(count)).and_then(|_| axis.levels())
            }
            Self::Classes(codes, levels) => Some(levels.get_or_init(|| Levels::of_classes(codes)))
                .filter(|own| suits(own.count())),
        }
    }
}

/// The buffers that successive pairs share.
#[derive(Default)]
pub(super) struct Pairs {
    table: Option<Table>,
    plane: Plane,
}

impl Pairs {
    /// By a table if both are heavily tied, or else by a plane, or else by the general formula.
    pub fn estimate(
        &mut self,
        job: &Job,
        x: &Column,
        y: &Axis,
        options: Options,
    ) -> Result<Estimate> {
        let Options { k, variant, pointwise } = options;
        if let (Variant::Ksg1, Some(count)) = (variant, y.level_count()) {
            let _room = (y.len() > MANY_ROWS).then(|| reserve(20 * y.len())).transpose()?;
            if let Some(levels) = x.levels_beside(count).and_then(|x| Some([x, y.levels()?])) {
                return self.table.get_or_insert_default().estimate(job, levels, k, pointwise);
            }
        }
        let (axis, classes) = match *x {
            Column::Numbers(axis) => (Some(axis), None),
            Column::Classes(codes, _) => (None, Some(codes)),
        };
        if let (Variant::Ksg1, Some(x)) = (variant, axis)
            && let Some(found) = self.plane.estimate(job, [x, y], k, pointwise)?
        {
            return Ok(found);
        }
        self.plane = Plane::default(); // frees its buffers
        let variables = vec![Vec::from_iter(axis), vec![y]];
        Dependence { variables, given: vec![], classes, strata: None, sampling: None }
            .unstratified(job, options)
    }
}

/// [`Dependence::estimate`] of each pair, or NaN where both hold classes. See [`pairwise::matrix`]
/// for the layout.
pub fn matrix<'a>(
    job: &Job,
    xs: &[Column<'a>],
    ys: Option<&[Column<'a>]>,
    options: Options,
) -> Result<Vec<f64>> {
    pairwise::matrix(job, xs, ys, xs[0].rows(), |pairs: &mut Pairs, x, y| match (x, y) {
        (other, Column::Numbers(axis)) | (Column::Numbers(axis), other) => {
            Ok(pairs.estimate(job, other, axis, options)?.value)
        }
        _ => Ok(f64::NAN),
    })
}
