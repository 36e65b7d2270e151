//! The pairs of distinct points in a sample, and random draws from them.

use std::cmp::Ordering;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::kernel::Sample;
use super::real::Real;
use crate::Result;

/// Two points and the distance between them.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub distance: f64,
    pub points: [u32; 2],
}

impl Pair {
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

pub(super) struct DistinctPairs<'a, T> {
    sample: Sample<'a, T>,
    /// The points, with equal ones side by side.
    order: Vec<u32>,
    /// For each place in `order`, where the later points that differ from it start.
    partners: Vec<u32>,
    pub count: u64,
}

impl<'a, T: Real> DistinctPairs<'a, T> {
    pub fn new(sample: Sample<'a, T>) -> Result<Self> {
        sample.require_finite()?;
        let point = |index: &u32| sample.point(*index as usize);
        let mut order: Vec<u32> = (0..sample.len as u32).collect();
        order.sort_unstable_by(|a, b| point(a).partial_cmp(point(b)).unwrap_or(Ordering::Equal));
        let mut partners = Vec::with_capacity(sample.len);
        for equals in order.chunk_by(|a, b| point(a) == point(b)) {
            let end = partners.len() + equals.len();
            partners.resize(end, end as u32);
        }
        let count = partners.iter().map(|&start| sample.len as u64 - u64::from(start)).sum();
        Ok(Self { sample, order, partners, count })
    }

    /// About `size` pairs, each as likely as any other. All of them, if there are no more.
    pub fn draw(&self, size: usize) -> Vec<Pair> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0x6d65_6469_616e);
        let (len, share) = (self.sample.len as u32, size as f64 / self.count as f64);
        let mut pairs = Vec::with_capacity(size + 1);
        let mut quota = 0.5;
        for (&first, &start) in self.order.iter().zip(&self.partners) {
            let pair = |place: u32| Pair::new(self.sample, [first, self.order[place as usize]]);
            if share >= 1.0 {
                pairs.extend((start..len).map(pair));
            } else {
                quota += share * f64::from(len - start);
                while (pairs.len() + 1) as f64 <= quota {
                    pairs.push(pair(rng.random_range(start..len)));
                }
            }
        }
        pairs
    }
}
