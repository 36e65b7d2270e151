//! The estimate within one stratum: the rows' boxes, the counts in their projections, and the mean.

use super::terms::{Terms, digamma_sum, term};
use super::{Dependence, Estimate, Options, Variant};
use crate::memory::reserve;
use crate::neighbors::counts::{counts, masses};
use crate::neighbors::line::radii_in_classes;
use crate::neighbors::{Axis, ByRow, Classes, Exclusion, radii, radii_excluding, scatter, wide};
use crate::{Job, Result};

/// Where classes have fewer rows than this on average, a search for each is mostly its set-up.
const SMALL_CLASS: usize = 64;
const FEW_NEIGHBOURS: usize = 16;

/// Each row's box: one radius, or one for each variable and for the conditioning variables.
/// It has no bounds if the row has no usable neighbour in its class. The row's terms then cancel.
struct Shape(Vec<Vec<f64>>);

impl Shape {
    fn radii(&self, group: usize) -> &[f64] {
        &self.0[if self.0.len() > 1 { group } else { 0 }]
    }
}

/// [`Dependence::class_by_class`] for classes against one column, in one pass.
fn among_small_classes(
    axis: &Axis,
    classes: &Classes,
    options: Options,
) -> (Shape, Terms, Option<Terms>) {
    let rows = vec![0.0; if options.pointwise { axis.len() } else { 0 }];
    let mut terms = [rows.clone(), rows].map(|rows| Terms { sum: 0.0, rows });
    for rows in (0..classes.count()).map(|class| classes.rows(class)).filter(|rows| rows.len() > 1)
    {
        for (terms, count) in terms.iter_mut().zip([options.k.min(rows.len() - 1), rows.len()]) {
            let value = term(count as u32, 1);
            terms.sum += rows.len() as f64 * value;
            if options.pointwise {
                scatter(&mut terms.rows, rows, std::iter::repeat(value));
            }
        }
    }
    let [joint, first] = terms;
    (Shape(vec![radii_in_classes(axis, classes, options.k)]), joint, Some(first))
}

impl Dependence<'_> {
    pub(super) fn unstratified(&self, job: &Job, options: Options) -> Result<Estimate> {
        let (n, m) = (self.rows(), self.variables.len());
        let by_row =
            Options { pointwise: options.pointwise || self.weights().is_some(), ..options };
        let _room = reserve(if by_row.pointwise { 8 * (m + 4) * n } else { 0 })?;
        let (shape, joint, first) = match self.classes {
            None => self.within_class(job, by_row).map(|(shape, joint)| (shape, joint, None))?,
            Some(codes) => {
                let classes = reserve(32 * n).and_then(|_room| Classes::pooled(job, codes))?;
                self.class_by_class(job, &classes, by_row)?
            }
        };
        let rest = usize::from(first.is_some())..m;
        let mut marginals = job.map(rest, |v| self.marginal(job, &shape, &[v, m], by_row))?;
        marginals.extend(first);
        // In ascending order, so that the sum does not depend on the order of the variables.
        marginals.sort_by(|a, b| a.sum.total_cmp(&b.sum));
        let given = self.marginal(job, &shape, &[m], by_row)?;

        // The value and the headroom, from the terms of one row or from their sums.
        let combine = |pick: &dyn Fn(&Terms) -> f64| {
            let marginals: f64 = marginals.iter().map(pick).sum();
            let (joint, given) = (pick(&joint), pick(&given));
            [joint + (m - 1) as f64 * given - marginals, marginals - m as f64 * joint]
        };
        let at = |row: usize| combine(&|terms| terms.rows[row]);
        let isolated = self.isolated_rows();
        let (mut weight, mut sums) = ((n - isolated.len()) as f64, combine(&|terms| terms.sum));
        if let Some(weights) = self.weights() {
            (weight, sums) = (0.0, [0.0; 2]);
            for row in (0..n).filter(|row| isolated.binary_search(row).is_err()) {
                let (own, values) = (weights[row] as f64, at(row));
                (weight, sums) = (weight + own, [0, 1].map(|i| sums[i] + own * values[i]));
            }
        }
        let pointwise = options.pointwise.then(|| {
            let mut values: Vec<_> = (0..n).map(|row| at(row)[0]).collect();
            isolated.iter().for_each(|&row| values[row] = f64::NAN);
            values
        });
        let [value, headroom] = sums.map(|sum| if weight > 0.0 { sum / weight } else { f64::NAN });
        Ok(Estimate { value, headroom, pointwise, weight })
    }

    fn exclusion(&self) -> Option<&Exclusion> {
        self.sampling.map(|sampling| &sampling.exclusion)
    }

    fn weights(&self) -> Option<&[u64]> {
        self.sampling?.weights.as_deref()
    }

    /// The rows that exclude all others, in order.
    fn isolated_rows(&self) -> Vec<usize> {
        let exclusion = self.exclusion().filter(|exclusion| exclusion.fewest_usable() == 0);
        let usable = exclusion.into_iter().flat_map(Exclusion::usable);
        usable.enumerate().filter(|&(_, usable)| usable == 0).map(|(row, _)| row).collect()
    }

    /// The rows' boxes and ψ(joint), where all rows are of one class.
    fn within_class(&self, job: &Job, options: Options) -> Result<(Shape, Terms)> {
        let (axes, k) = (self.joint(), options.k);
        let mut shape = Shape(vec![match self.exclusion() {
            None => radii(job, &axes, None, k)?,
            Some(exclusion) => radii_excluding(job, &axes, None, k, exclusion)?,
        }]);
        let mut sides = 1;
        if options.variant == Variant::Ksg2 {
            let mut end = 0;
            let range = |group: &[&Axis]| {
                end += group.len();
                end - group.len()..end
            };
            let ranges: Vec<_> = self.groups().map(range).collect();
            sides = ranges.iter().filter(|range| !range.is_empty()).count();
            shape.0 = wide::extents(job, &axes, &ranges, &shape.0[0], self.exclusion())?;
            shape.0.iter_mut().flatten().for_each(|extent| *extent = extent.next_up());
        }
        let mut joint = self.of_usable(options, |usable| term(usable.min(k as u32), sides));
        let groups = Vec::from_iter(0..=self.variables.len());
        self.add_log_weights(job, &shape, &groups, &mut joint, |_| 0.0)?;
        Ok((shape, joint))
    }

    /// The rows' boxes, ψ(joint) and ψ(first variable, given).
    fn class_by_class(
        &self,
        job: &Job,
        classes: &Classes,
        options: Options,
    ) -> Result<(Shape, Terms, Option<Terms>)> {
        let (n, m) = (self.rows(), self.variables.len());
        if let ([axis], [], None, Variant::Ksg1) =
            (&self.joint()[..], &self.variables[0][..], self.sampling, options.variant)
            && self.given.is_empty()
            && options.k <= FEW_NEIGHBOURS
            && n < SMALL_CLASS * classes.count()
        {
            return reserve(44 * n).map(|_room| among_small_classes(axis, classes, options));
        }
        let parts = self.split(job, classes)?;
        let crowded: Vec<_> = (0..classes.count()).filter(|&c| classes.rows(c).len() > 1).collect();
        let found = job.map(&crowded, |&class| {
            let sampling = self.sampling_of(classes.rows(class))?;
            let part = self.part(&parts, class, sampling.as_ref());
            let options = Options { k: options.k.min(part.rows() - 1), ..options };
            let (shape, joint) = part.within_class(job, options)?;
            let first = part.marginal(job, &shape, &[0, m], options)?;
            Ok((shape, [joint, first]))
        })?;
        let sides = if options.variant == Variant::Ksg2 { m + 1 } else { 1 };
        let _room = reserve(8 * sides * n)?;
        let mut shape = Shape(vec![vec![f64::INFINITY; n]; sides]);
        // A class of one row has only its own weight to go by.
        let own = |row: usize| self.weights().map_or(0.0, |weights| (weights[row] as f64).ln());
        let rows: Vec<_> = (0..if options.pointwise { n } else { 0 }).map(own).collect();
        let mut terms = [rows.clone(), rows].map(|rows| Terms { sum: 0.0, rows });
        for (&class, (part_shape, part_terms)) in crowded.iter().zip(found) {
            for (whole, part) in shape.0.iter_mut().zip(part_shape.0) {
                scatter(whole, classes.rows(class), part);
            }
            for (whole, part) in terms.iter_mut().zip(part_terms) {
                whole.sum += part.sum;
                scatter(&mut whole.rows, classes.rows(class), part.rows);
            }
        }
        let [joint, first] = terms;
        Ok((shape, joint, Some(first)))
    }

    /// The axes of some of the [`Dependence::groups`], each with the radii of the boxes on it.
    fn project<'s>(&self, shape: &'s Shape, groups: &[usize]) -> (Vec<&Axis>, Vec<&'s [f64]>) {
        let axes = |&group: &usize| {
            let axes = self.variables.get(group).unwrap_or(&self.given);
            axes.iter().map(move |&axis| (axis, shape.radii(group)))
        };
        groups.iter().flat_map(axes).unzip()
    }

    /// ψ of the marginal counts, in the subspace of some groups.
    fn marginal(
        &self,
        job: &Job,
        shape: &Shape,
        groups: &[usize],
        options: Options,
    ) -> Result<Terms> {
        let has_axes =
            |&&group: &&usize| !self.variables.get(group).unwrap_or(&self.given).is_empty();
        let sides = groups.iter().filter(has_axes).count();
        if sides == 0 {
            let mut terms = self.of_usable(options, |usable| term(usable + 1, 1));
            return self.add_log_weights(job, shape, groups, &mut terms, |_| 0.0).map(|()| terms);
        }
        let each = |&count: &u32| match options.variant {
            Variant::Ksg1 => term(count, 1),
            Variant::Ksg2 => term(count.saturating_sub(1), sides),
        };
        if self.weights().is_some() {
            let mut terms = Terms { sum: 0.0, rows: vec![0.0; self.rows()] };
            self.add_log_weights(job, shape, groups, &mut terms, |others| each(&(others + 1)))?;
            return Ok(terms);
        }
        let (axes, radii) = self.project(shape, groups);
        let found = ByRow::new(if options.pointwise { self.rows() } else { 0 });
        let sums = counts(job, &axes, &radii, self.exclusion(), |rows, counts| {
            if options.pointwise {
                rows.iter().zip(counts).for_each(|(&row, count)| found.set(row, each(count)));
            }
            match options.variant {
                Variant::Ksg1 => digamma_sum(counts),
                Variant::Ksg2 => counts.iter().map(each).sum(),
            }
        })?;
        Ok(Terms { sum: sums.iter().sum(), rows: found.finish() })
    }

    /// A term that depends only on the number of a row's usable neighbours.
    fn of_usable(&self, options: Options, term: impl Fn(u32) -> f64) -> Terms {
        let mut terms = Terms::default();
        let mut add_run = |usable: u32, rows: usize| {
            terms.sum += rows as f64 * term(usable);
            if options.pointwise {
                terms.rows.extend(std::iter::repeat_n(term(usable), rows));
            }
        };
        match self.exclusion() {
            None => add_run(self.rows() as u32 - 1, self.rows()),
            Some(exclusion) => Vec::from_iter(exclusion.usable())
                .chunk_by(|a, b| a == b)
                .for_each(|run| add_run(run[0], run.len())),
        }
        terms
    }

    /// Adds to each row's term the log of the mean weight in its box, in the subspace of some
    /// groups, and a term `of_count` for the number of other rows there.
    fn add_log_weights(
        &self,
        job: &Job,
        shape: &Shape,
        groups: &[usize],
        terms: &mut Terms,
        of_count: impl Fn(u32) -> f64 + Sync,
    ) -> Result<()> {
        const CHUNK: usize = 4096;
        let Some((exclusion, weights)) = self.exclusion().zip(self.weights()) else {
            return Ok(());
        };
        let (axes, radii) = self.project(shape, groups);
        let masses = masses(job, &axes, &radii, exclusion, weights)?;
        let chunks =
            terms.rows.chunks_mut(CHUNK).zip(masses.chunks(CHUNK).zip(weights.chunks(CHUNK)));
        let sums = job.map(chunks, |(terms, (masses, weights))| {
            let mut sum = 0.0;
            for (term, (mass, &own)) in terms.iter_mut().zip(masses.iter().zip(weights)) {
                let counted = of_count(mass.count);
                (*term, sum) = (*term + counted + mass.log_mean_around(own), sum + counted);
            }
            Ok(sum)
        })?;
        terms.sum += sums.iter().sum::<f64>();
        Ok(())
    }
}
