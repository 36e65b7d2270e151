//! KSG for each pair of single columns.

use super::plane::Plane;
use super::table::{Levels, Table};
use super::{Axis, Dependence, Options, Variant};
use crate::memory::reserve;
use crate::{Job, Result, pairwise};

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Numbers(&'a Axis),
    Classes(&'a [u32]),
}

impl Column<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(axis) => axis.len(),
            Self::Classes(codes) => codes.len(),
        }
    }
}

/// [`Dependence::estimate`] of each pair, to the bit, or NaN where both hold classes. See
/// [`pairwise::matrix`] for the layout.
pub fn matrix<'a>(
    job: &Job,
    xs: &[Column<'a>],
    ys: Option<&[Column<'a>]>,
    options: Options,
) -> Result<Vec<f64>> {
    let rows = xs[0].rows();
    let prepare = |&column: &Column<'a>| match column {
        Column::Classes(codes) if options.variant == Variant::Ksg1 => {
            reserve(16 * rows).map(|_room| (column, Some(Levels::of_classes(codes))))
        }
        _ => Ok((column, None)),
    };
    let (xs, ys) = (job.map(xs, prepare)?, ys.map(|ys| job.map(ys, prepare)).transpose()?);
    pairwise::matrix(job, &xs, ys.as_deref(), rows, |(table, plane): &mut (Table, Plane), x, y| {
        let ((first, own), second) = match (x.0, y.0) {
            (_, Column::Numbers(axis)) => (x, axis),
            (Column::Numbers(axis), _) => (y, axis),
            _ => return Ok(f64::NAN),
        };
        let (axes, classes, levels) = match *first {
            Column::Numbers(axis) => (Some(axis), None, axis.levels()),
            Column::Classes(codes) => (None, Some(codes), own.as_ref()),
        };
        if let (Some(x), Some(y), Variant::Ksg1) = (levels, second.levels(), options.variant)
            && let Some(found) = table.estimate(job, [x, y], options.k, false)?
        {
            return Ok(found.value);
        }
        if let (Some(x), Variant::Ksg1) = (axes, options.variant)
            && let Some(found) = plane.estimate(job, [x, second], options.k, false)?
        {
            return Ok(found.value);
        }
        let variables = vec![Vec::from_iter(axes), vec![second]];
        let pair = Dependence { variables, given: vec![], classes, strata: None, sampling: None };
        Ok(pair.unstratified(job, options)?.value)
    })
}
