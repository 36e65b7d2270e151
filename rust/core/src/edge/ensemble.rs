//! Combines the estimates of several grids.

use super::entropy::{Profile, corrected};
use super::extrapolation::{Member, to_zero_width};
use super::family::{Family, MANY_ROWS};
use super::grid::Grid;
use super::layout::Layout;
use super::sheppard::{Covariance, noise};
use super::stream::profiles;
use crate::{Job, Result};

/// Many rows bear finer cells, whose offsets matter less.
pub const GRIDS: usize = 8;
const GRIDS_FOR_MANY_ROWS: usize = 6;
/// The widest grid's width over the finest grid's.
pub const SPAN: f64 = 2.4;
/// Over the root of the sample's size: the width of a grid that resolves a pair of columns, and the
/// least gain from it that is not chance.
const PAIR_WIDTH: f64 = 12.0;
const PAIR_GAIN: f64 = 2.0;

pub enum Ensemble {
    /// Widths chosen from the data, and corrected estimates taken to a width of zero.
    Extrapolated,
    /// A weighted sum of plug-in estimates, as (width, weight).
    Weighted(Vec<(f64, f64)>),
}

fn weighted(job: &Job, layout: &Layout, seed: u64, members: &[(f64, f64)]) -> Result<Option<f64>> {
    let family = Family::new(layout, seed);
    let grids = members.iter().enumerate().map(|(i, &(width, _))| family.grid(width, i));
    let Some(grids) = grids.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let Some(profiles) = profiles(job, layout, &grids, &|_| 0)? else { return Ok(None) };
    let plug_in = |profiles: &[Profile]| -> f64 {
        let terms = layout.terms.iter().zip(profiles);
        terms.map(|(term, profile)| term.sign * profile.plug_in()).sum()
    };
    Ok(Some(members.iter().zip(&profiles).map(|(member, terms)| member.1 * plug_in(terms)).sum()))
}

/// The default estimator, set up for some columns.
struct Corrected<'a> {
    layout: Layout<'a>,
    /// One for each term.
    covariances: Vec<Covariance>,
}

impl<'a> Corrected<'a> {
    fn new(job: &Job, layout: Layout<'a>) -> Result<Self> {
        let fit = |term| Ok(Covariance::new(&layout.columns, layout.members(term)));
        Ok(Self { covariances: job.map(&layout.terms, fit)?, layout })
    }

    fn members(
        &self,
        job: &Job,
        grids: &[Grid],
        expected: &dyn Fn(usize) -> usize,
    ) -> Result<Option<Vec<Member>>> {
        let Layout { columns, terms, .. } = &self.layout;
        let Some(profiles) = profiles(job, &self.layout, grids, expected)? else { return Ok(None) };
        let tallies = |t: usize| Vec::from_iter(profiles.iter().map(|terms| terms[t].tally()));
        let entropies = Vec::from_iter((0..terms.len()).map(|t| corrected(&tallies(t))));
        let member = |(index, grid): (usize, &Grid)| {
            let axes = columns.iter().zip(&grid.axes);
            let noises: Vec<f64> = axes.map(|(column, &axis)| noise(column, axis)).collect();
            let (mut binned, mut binning_loss) = (0.0, 0.0);
            for (t, term) in terms.iter().enumerate() {
                binned += term.sign * entropies[t][index];
                binning_loss -= term.sign * self.covariances[t].added_entropy(&noises);
            }
            let width = noises.iter().sum::<f64>().sqrt();
            Member { width, singletons: profiles[index][0].singletons(), binned, binning_loss }
        };
        Ok(Some(grids.iter().enumerate().map(member).collect()))
    }

    /// The estimate on each of `grids`, which may have more axes than the two in `pair`.
    fn on_axes(&self, job: &Job, grids: &[Grid], pair: [usize; 2]) -> Result<Option<Vec<f64>>> {
        let narrow = |grid: &Grid| Grid::new(pair.map(|axis| grid.axes[axis]).to_vec());
        let grids: Vec<Grid> = grids.iter().filter_map(narrow).collect();
        let members = self.members(job, &grids, &|_| 0)?;
        Ok(members.map(|members| members.iter().map(Member::corrected).collect()))
    }

    /// How much more a fine grid finds in two columns than their axes of `grid` do, past chance.
    fn gain(&self, job: &Job, grid: &Grid, pair: [usize; 2], seed: u64) -> Result<Option<f64>> {
        let root = (self.layout.rows() as f64).sqrt();
        let fine = Family::new(&self.layout, seed).grid(PAIR_WIDTH / root, 0);
        let Some(fine) = fine else { return Ok(None) };
        let fine = self.on_axes(job, &[fine], [0, 1])?;
        let coarse = self.on_axes(job, std::slice::from_ref(grid), pair)?;
        let gain = fine.zip(coarse).map(|(fine, coarse)| fine[0] - coarse[0]);
        Ok(gain.filter(|&gain| gain > PAIR_GAIN / root))
    }

    /// Two columns bear far finer cells than many do, so what the grids hide between two of them
    /// can be measured. This adds it to the members, for the disjoint pairs that gain most.
    fn restore_pairs(
        &self,
        job: &Job,
        grids: &[Grid],
        members: &mut [Member],
        seed: u64,
    ) -> Result<()> {
        let candidates = job.map(self.layout.pairs(), |pair| {
            let estimator = Self::new(job, self.layout.sampled_pair(pair))?;
            Ok(estimator.gain(job, &grids[0], pair, seed)?.map(|gain| (gain, pair, estimator)))
        })?;
        let mut candidates: Vec<_> = candidates.into_iter().flatten().collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut taken = vec![false; self.layout.columns.len()];
        candidates.retain(|&(_, [a, b], _)| {
            let free = !taken[a] && !taken[b];
            (taken[a], taken[b]) = (taken[a] || free, taken[b] || free);
            free
        });
        let estimates = job.map(&candidates, |(_, pair, estimator)| {
            Ok(estimator.estimate(job, seed)?.zip(estimator.on_axes(job, grids, *pair)?))
        })?;
        for (resolved, coarse) in estimates.into_iter().flatten() {
            for (member, coarse) in members.iter_mut().zip(coarse) {
                member.binning_loss += resolved - coarse;
            }
        }
        Ok(())
    }

    fn estimate(&self, job: &Job, seed: u64) -> Result<Option<f64>> {
        let dimension = self.layout.dimension();
        let family = Family::new(&self.layout, seed).adapted(&self.covariances[0]);
        let found = if dimension > 0 { family.finest_width(job, seed)? } else { Some((1.0, 0.0)) };
        let Some((finest, occupied)) = found else { return Ok(None) };

        let count = match dimension {
            0 => 1,
            _ if self.layout.rows() > 4 * MANY_ROWS => GRIDS_FOR_MANY_ROWS,
            _ => GRIDS,
        };
        let growth = |i: usize| SPAN.powf(i as f64 / (count - 1).max(1) as f64);
        let grids = (0..count).map(|i| family.grid(finest * growth(i), i));
        let Some(grids) = grids.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let expected = |i| (occupied / growth(i).powf(0.8 * dimension as f64)) as usize;
        let Some(mut members) = self.members(job, &grids, &expected)? else { return Ok(None) };
        self.restore_pairs(job, &grids, &mut members, seed)?;
        Ok(Some(to_zero_width(&members, finest, self.layout.rows())))
    }
}

impl Ensemble {
    pub(super) fn estimate(&self, job: &Job, layout: Layout, seed: u64) -> Result<Option<f64>> {
        match self {
            _ if layout.columns.is_empty() => Ok(Some(0.0)),
            // Too many for a key, and so for any sample. This comes before their covariance.
            _ if layout.dimension() > u64::BITS as usize => Ok(None),
            Self::Extrapolated => Corrected::new(job, layout)?.estimate(job, seed),
            Self::Weighted(members) => weighted(job, &layout, seed, members),
        }
    }
}
