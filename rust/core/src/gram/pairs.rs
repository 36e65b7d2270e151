//! The pairs of distinct points in a sample, and random draws from them.

use std::cmp::Ordering;
use std::ops::Range;

use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::kernel::Sample;
use super::real::Real;
use crate::memory::reserve;
use crate::{Job, Result};

/// Two points and the distance between them.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub distance: f64,
    pub points: [u32; 2],
}

impl Pair {
    /// Stands for the pair that equal points lack.
    pub const NONE: Self = Self { distance: 0.0, points: [0, 0] };

    #[inline]
    pub fn new<T: Real>(sample: Sample<T>, points: [u32; 2]) -> Self {
        const LANES: usize = 8;
        let [a, b] = points.map(|index| sample.point(index as usize));
        let gap = |(&a, &b): (&T, &T)| a.into() - b.into();
        let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a_runs.iter().zip(b_runs) {
            (0..LANES).for_each(|c| sums[c] += gap((&a[c], &b[c])).powi(2));
        }
        let rest = a_rest.iter().zip(b_rest).map(|pair| gap(pair).powi(2));
        let square: f64 = sums.iter().sum::<f64>() + rest.sum::<f64>();
        let distance = match (1e-290..1e290).contains(&square) {
            true => square.sqrt(),
            false => a.iter().zip(b).map(gap).fold(0.0, f64::hypot),
        };
        Self { distance, points }
    }
}

/// The pair of the given rank by distance. Reorders `pairs`.
pub(super) fn select(pairs: &mut [Pair], rank: usize) -> Pair {
    // Distances are not negative, so their bits are in the same order, and compare faster.
    *pairs.select_nth_unstable_by_key(rank, |pair| pair.distance.to_bits()).1
}

/// The pairs of points that differ, or a part of those pairs.
pub(super) struct DistinctPairs<'a, T> {
    sample: Sample<'a, T>,
    /// The points, sorted by their coordinates.
    order: Vec<u32>,
    /// For each place in `order`, the later places that it pairs with.
    partners: Vec<Range<u32>>,
    pub count: u64,
}

impl<'a, T: Real> DistinctPairs<'a, T> {
    pub fn new(sample: Sample<'a, T>) -> Result<Self> {
        sample.require_finite()?;
        let _room = reserve(32 * sample.len)?;
        // The first coordinate nearly always decides, so it is sorted as an integer key.
        let key = |index: u32| {
            let bits = (sample.point(index as usize)[0].into() + 0.0).to_bits() as i64;
            (bits ^ ((bits >> 63) & i64::MAX), index)
        };
        let mut keyed: Vec<_> = (0..sample.len as u32).map(key).collect();
        keyed.sort_unstable_by_key(|&(key, _)| key);
        let point = |&(_, index): &(i64, u32)| sample.point(index as usize);
        let mut partners = Vec::with_capacity(sample.len);
        for run in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
            run.sort_unstable_by(|a, b| point(a).partial_cmp(point(b)).unwrap_or(Ordering::Equal));
            for equals in run.chunk_by(|a, b| point(a) == point(b)) {
                let end = partners.len() + equals.len();
                partners.resize(end, end as u32..sample.len as u32);
            }
        }
        let order = keyed.into_iter().map(|(_, index)| index).collect();
        Ok(Self { sample, order, count: count(&partners), partners })
    }

    /// About `size` pairs, each as likely as any other. All of them, if there are no more.
    pub fn draw(&self, job: &Job, size: usize) -> Result<Vec<Pair>> {
        let _room = reserve(size * size_of::<Pair>())?;

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.count);
        let share = size as f64 / self.count as f64;
        let mut pairs = Vec::with_capacity(size + 1);
        let mut quota = 0.5;
        for (step, (&first, partners)) in self.order.iter().zip(&self.partners).enumerate() {
            if step % 1024 == 0 {
                job.check()?;
            }
            let pair = |place: u32| Pair::new(self.sample, [first, self.order[place as usize]]);
            if share >= 1.0 {
                pairs.extend(partners.clone().map(pair));
            } else {
                quota += share * partners.len() as f64;
                let random = |_| (u64::from(rng.next_u32()) * partners.len() as u64) >> 32;
                let places = (pairs.len()..quota as usize).map(random);
                pairs.extend(places.map(|place| pair(partners.start + place as u32)));
            }
        }
        Ok(pairs)
    }

    /// The pair of the given rank by distance, for points on a line, in O(n log n) time.
    ///
    /// Each point's partners are in order of distance, so one scan splits them all at a pivot.
    pub fn select_on_line(mut self, job: &Job, mut rank: u64) -> Result<Pair> {
        const CANDIDATES: usize = 64;
        let line: Vec<f64> =
            self.order.iter().map(|&i| self.sample.points[i as usize].into()).collect();
        let nearer = |partners: &[Range<u32>], limit: f64| -> Vec<Range<u32>> {
            let mut end = 0;
            let cut = |(x, all): (&f64, &Range<u32>)| {
                end = end.max(all.start);
                while end < all.end && line[end as usize] - x < limit {
                    end += 1;
                }
                all.start..end
            };
            line.iter().zip(partners).map(cut).collect()
        };
        while self.count > 2 * line.len().max(CANDIDATES) as u64 {
            let mut drawn = self.draw(job, CANDIDATES)?;
            let place = (rank as f64 / self.count as f64 * drawn.len() as f64) as usize;
            let pivot = select(&mut drawn, place);
            let below = nearer(&self.partners, pivot.distance);
            if rank < count(&below) {
                self.partners = below;
            } else {
                let up_to = nearer(&self.partners, pivot.distance.next_up());
                if rank < count(&up_to) || pivot.distance.is_infinite() {
                    return Ok(pivot);
                }
                rank -= count(&up_to);
                self.partners.iter_mut().zip(up_to).for_each(|(all, near)| all.start = near.end);
            }
            self.count = count(&self.partners);
        }
        Ok(select(&mut self.draw(job, self.count as usize)?, rank as usize))
    }
}

fn count(partners: &[Range<u32>]) -> u64 {
    partners.iter().map(|range| range.len() as u64).sum()
}
