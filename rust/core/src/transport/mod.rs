//! Exact optimal transport between two samples of equal weights, by the network simplex method.
//!
//! Pivots search only a shortlist of each source's cheapest arcs. A pass over all pairs then renews
//! the list, until it finds no negative reduced cost, which proves the plan optimal. The first list
//! comes from the potentials of a subsample's plan. Costs are integers, so no rounding builds up.

mod distances;
mod tree;

use std::array::from_fn;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::marginals::scramble;
use crate::memory::reserve;
use crate::{Job, Result, simd};
pub use distances::distances;
use tree::Tree;

/// A source lists its best target in each of this many interleaved sets.
const LISTED: usize = 8;
/// The fewest sources among which a pivot chooses.
const BLOCK: usize = 16;
/// The sources in one task.
const BAND: usize = 128;
/// The subsample takes one row in this many, if there are `SUBSAMPLED_FROM` sources.
const STRIDE: usize = 3;
const SUBSAMPLED_FROM: usize = 48;
/// A cycle that gains no more than this gains only the rounding of its costs, as along a line.
const ROUNDING: i64 = 32;

/// A cost from 0 to 1 in units of 2⁻⁴⁷, in which a path of 60,000 arcs cannot overflow.
#[inline(always)]
fn fixed(cost: f64) -> i64 {
    ((cost + 32.0).to_bits() - 32f64.to_bits()) as i64
}

/// The listed arcs of one source.
#[derive(Clone, Copy)]
struct Arcs {
    source: u32,
    targets: [u32; LISTED],
    costs: [i64; LISTED],
}

impl Arcs {
    #[inline(always)]
    fn reduced(&self, tree: &Tree) -> [i64; LISTED] {
        let own = tree.of_source(self.source as usize);
        from_fn(|lane| self.costs[lane] - own + tree.potentials[self.targets[lane] as usize])
    }

    /// The least reduced cost, but for that of the arc on which the source hangs.
    fn slack(&self, tree: &Tree) -> i64 {
        let parent = tree.parent(self.source as usize);
        let others = self.reduced(tree).into_iter().zip(self.targets).filter(|&(_, t)| t != parent);
        others.map(|(reduced, _)| reduced).min().unwrap_or(i64::MAX)
    }
}

/// The source, target and mass of each move of a cheapest plan, for n rows of `m` costs from 0 to 1.
/// A source has the mass m, and a target n. It is quickest with more sources than targets.
pub fn plan(job: &Job, costs: &[f64], m: usize) -> Result<Vec<[u64; 3]>> {
    let _room = reserve(4 * costs.len() + 320 * (costs.len() / m + m))?;
    Ok(solve(job, costs, m)?.moves().collect())
}

fn solve(job: &Job, costs: &[f64], m: usize) -> Result<Tree> {
    let n = costs.len() / m;
    let mut tree = Tree::star(n, first_potentials(job, costs, m)?);
    let (block, enough) = (BLOCK + (m / LISTED).isqrt(), 4 * (n * m).isqrt());
    for round in 0.. {
        let targets = &tree.potentials[n..n + m];
        let lists = job.map(costs.chunks(BAND * m).enumerate(), |(band, costs)| {
            Ok(dispatch!(simd::level(), simd => shortlist(simd, costs, targets, band * BAND, n, round)))
        })?;
        let (mut list, mut pivots) = (lists.concat(), 0);
        while let more @ 1.. = sweep(job, &mut tree, &list, block)? {
            pivots += more;
            if list.len() > enough {
                keep_undecided(&mut list, &tree, enough);
            }
        }
        if pivots == 0 {
            break;
        }
    }
    Ok(tree)
}

/// Pivots on the best arc of each `block` of sources, if it gains. Returns the number of pivots.
fn sweep(job: &Job, tree: &mut Tree, list: &[Arcs], block: usize) -> Result<usize> {
    let mut pivots = 0;
    for (index, sources) in list.chunks(block).enumerate() {
        let least = |arcs: &Arcs| arcs.reduced(tree).into_iter().fold(i64::MAX, i64::min);
        let priced = sources.iter().map(|arcs| (least(arcs), arcs));
        let (reduced, arcs) = priced.min_by_key(|(reduced, _)| *reduced).expect("a source");
        if reduced < -ROUNDING {
            let lane = arcs.reduced(tree).iter().position(|&each| each == reduced).expect("found");
            tree.pivot(arcs.source as usize, arcs.targets[lane] as usize, reduced);
            pivots += 1;
        }
        if index % 256 == 0 {
            job.check()?;
        }
    }
    Ok(pivots)
}

/// Among many sources for each target, most have a clear choice. This keeps those that would gain
/// by a move, and fills up to `enough` with those that nearly would.
fn keep_undecided(list: &mut Vec<Arcs>, tree: &Tree, enough: usize) {
    let slacks = Vec::from_iter(list.iter().zip(0..).map(|(arcs, at)| (arcs.slack(tree), at)));
    let limit = *slacks.clone().select_nth_unstable(enough).1;
    let mut slacks = slacks.into_iter();
    list.retain(|_| slacks.next().is_some_and(|slack| slack < limit || slack.0 < -ROUNDING));
}

/// Potentials near the optimal ones, but with the targets' so low that every real arc is cheaper
/// than the way through the root.
fn first_potentials(job: &Job, costs: &[f64], m: usize) -> Result<Vec<i64>> {
    let n = costs.len() / m;
    // A few targets all stay in the subsample, which then nearly settles their potentials.
    let kept = one_in(if n >= STRIDE * m { 1 } else { STRIDE }, m);
    let mut coarse = vec![0; kept.len()];
    if n >= SUBSAMPLED_FROM {
        let rows = one_in(STRIDE, n);
        let few = rows.iter().flat_map(|i| kept.iter().map(move |j| costs[i * m + j]));
        let found = solve(job, &Vec::from_iter(few), kept.len())?.potentials;
        let targets = &found[rows.len()..];
        coarse.iter_mut().zip(targets).for_each(|(slot, found)| *slot = found - targets[0]);
    }
    let (mut sources, mut targets) = (Vec::new(), vec![i64::MIN; m]);
    for row in costs.chunks(m) {
        let known = kept.iter().zip(&coarse);
        let source = known.fold(i64::MAX, |least, (&j, target)| least.min(fixed(row[j]) + target));
        for (target, &cost) in targets.iter_mut().zip(row) {
            *target = (source - fixed(cost)).max(*target);
        }
        sources.push(source);
    }
    sources.extend(targets.iter().map(|target| target - 4 * fixed(1.0)));
    Ok(sources)
}

/// One of each `stride` indices below `len`. A plain stride would see one phase of periodic data.
fn one_in(stride: usize, len: usize) -> Vec<usize> {
    let pick = |start: usize| start + scramble(start as u64) as usize % stride.min(len - start);
    (0..len).step_by(stride).map(pick).collect()
}

/// The arcs to list for the sources from `first` on, of `n` in all.
#[simd]
fn shortlist<S: Simd>(
    _simd: S,
    costs: &[f64],
    targets: &[i64],
    first: usize,
    n: usize,
    round: usize,
) -> Vec<Arcs> {
    let m = targets.len();
    let mut arcs = Vec::with_capacity(costs.len() / m);
    for (row, source) in costs.chunks(m).zip(first..) {
        let (mut least, mut places) = ([i64::MAX; LISTED], [0; LISTED]);
        let ((sets, rest), potentials) =
            (row.as_chunks::<LISTED>(), targets.as_chunks::<LISTED>().0);
        // Each source starts elsewhere, or tied costs would give them all the same list.
        let start = (source + round) % sets.len().max(1);
        for run in [start..sets.len(), 0..start] {
            for place in run {
                for lane in 0..LISTED {
                    let price = fixed(sets[place][lane]) + potentials[place][lane];
                    places[lane] = if price < least[lane] { place } else { places[lane] };
                    least[lane] = least[lane].min(price);
                }
            }
        }
        for (lane, (&cost, potential)) in rest.iter().zip(&targets[m - rest.len()..]).enumerate() {
            if fixed(cost) + potential < least[lane] {
                places[lane] = sets.len();
            }
        }
        // With few targets, the spare lanes repeat the last.
        let chosen: [_; LISTED] = from_fn(|lane| (places[lane] * LISTED + lane).min(m - 1));
        arcs.push(Arcs {
            source: source as u32,
            targets: chosen.map(|target| (n + target) as u32),
            costs: chosen.map(|target| fixed(row[target])),
        });
    }
    arcs
}
