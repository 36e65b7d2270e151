//! The exact median of the non-zero distances, nearly always in one pass over the pairs.
//!
//! A random draw of pairs brackets the median. A census then counts the pairs that are nearer than
//! the bracket and keeps those inside it, so that the median can be selected among few.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::kernel::{Kernel, Sample};
use super::pairs::{DistinctPairs, Pair, select};
use super::real::{Real, Vector, load};
use super::sweep::{Patch, sweep};
use super::tile::{SIDE, Tile};
use crate::memory::reserve;
use crate::{Error, Job, Result, simd};

/// Up to this many pairs, selecting among all of them is quickest.
const FEW: u64 = 512;
/// The most pairs to keep. A census that would keep more thins them, and another census follows.
const ROOM: usize = 1 << 23;

/// The two points whose distance is the lower median of the non-zero distances, and that distance.
/// If all points are equal, both are point 0.
pub fn median_pair<T: Real>(job: &Job, sample: Sample<T>) -> Result<([u32; 2], f64)> {
    let pair = search(job, sample, ROOM)?;
    Ok((pair.points, pair.distance))
}

fn search<T: Real>(job: &Job, sample: Sample<T>, room: usize) -> Result<Pair> {
    let distinct = DistinctPairs::new(sample)?;
    if distinct.count == 0 {
        return Ok(Pair { distance: 0.0, points: [0, 0] });
    }
    let middle = (distinct.count - 1) / 2;
    if distinct.count <= FEW {
        return Ok(select(&mut distinct.draw(job, FEW as usize)?, middle as usize));
    }
    if sample.dims == 1 {
        let _room = reserve(16 * sample.len)?;
        return distinct.select_on_line(job, middle);
    }
    // This size balances the cost of the draw against that of the pairs in the bracket.
    let size = (distinct.count as f64).powf(2.0 / 3.0) / (1.5 + sample.dims as f64 / 32.0).sqrt();
    let mut drawn = distinct.draw(job, (size as usize).clamp(128, room / 2))?;
    let zeros = sample.len as u64 * (sample.len as u64 - 1) / 2 - distinct.count;
    let rank = zeros + middle;
    // The ranks, among all pairs, for which `drawn` stands.
    let mut ranks = zeros..zeros + distinct.count;
    // Half the standard deviations allowed for the median's place in the draw. A miss costs a
    // second census, which a small sample can afford.
    let mut reach = if sample.len < 1000 { 1.1 } else { 1.6 };
    loop {
        let share = drawn.len() as f64 / (ranks.end - ranks.start) as f64;
        let place = ((rank - ranks.start) as f64 * share) as usize;
        let margin = (reach * (drawn.len() as f64).sqrt()) as usize;
        let (first, last) = (place.saturating_sub(margin), (place + margin).min(drawn.len() - 1));
        let ends = [select(&mut drawn, first), select(&mut drawn[first..], last - first)];
        let is_tied = |end: &Pair| {
            let ties = drawn
                .iter()
                .filter(|pair| (pair.distance - end.distance).abs() < 1e-12 * end.distance);
            ties.count() > margin / 2
        };
        let expected = ((last - first) as f64 / share) as usize;
        let _room = reserve(4 * expected.min(room) * size_of::<Pair>())?;
        let bracket = Bracket {
            ends,
            tied: ends.iter().any(is_tied),
            thinning: expected.div_ceil(room).max(1),
        };
        job.check()?;
        match bracket.locate(job, sample, rank)? {
            Place::Found(pair) => return Ok(pair),
            Place::Inside(kept, inside) => (drawn, ranks) = (kept, inside),
            Place::Outside if margin < drawn.len() => reach *= 3.0,
            Place::Outside => {
                return Err(Error::Invalid(
                    "the distances span too many orders of magnitude to find their median; \
                     pass a number as the bandwidth"
                        .into(),
                ));
            }
        }
    }
}

struct Bracket {
    ends: [Pair; 2],
    /// Whether many pairs are as far apart as one of the ends. Those are counted, but not kept.
    tied: bool,
    /// One in this many of the pairs inside is kept.
    thinning: usize,
}

enum Place {
    Found(Pair),
    /// Some of the pairs inside the bracket, and the ranks for which they stand.
    Inside(Vec<Pair>, Range<u64>),
    Outside,
}

impl Bracket {
    fn locate<T: Real>(&self, job: &Job, sample: Sample<T>, rank: u64) -> Result<Place> {
        // Single precision is twice as fast, and the few pairs that it cannot rank are redone.
        // Ties are not redone, so they need whole coordinates, whose distances lie well apart.
        let unit = self.ends[0].distance;
        let is_whole = |&x: &T| x.into() == x.into() as i32 as f64;
        if sample.dims >= Kernel::<f32>::WIDE
            && (!self.tied || sample.points.iter().all(is_whole))
            && let Ok(rough) = Kernel::<f32>::new(sample, None, unit)
            && rough.is_compact()
            && (!self.tied || self.ends[1].distance.powi(2) * rough.rounding() < 0.1)
        {
            return self.locate_by(job, sample, &rough, rank);
        }
        job.check()?;
        self.locate_by(job, sample, &Kernel::<T>::new(sample, None, unit)?, rank)
    }

    /// `kernel` has the nearer end as its bandwidth. Distances here are squared, and in that unit.
    fn locate_by<T: Real, K: Real>(
        &self,
        job: &Job,
        sample: Sample<T>,
        kernel: &Kernel<K>,
        rank: u64,
    ) -> Result<Place> {
        let rounding = kernel.rounding();
        let around =
            |square: f64| [square * (1.0 - 2.0 * rounding), square * (1.0 + 2.0 * rounding)];
        let (near, far) =
            (around(1.0), around((self.ends[1].distance / self.ends[0].distance).powi(2)));
        let limits = match self.tied {
            true => [near[0], near[1], far[0].max(near[1]), far[1]],
            false => [near[0], near[0], far[1], far[1]],
        };
        let Census { nearer, mut kept } = Census::take(job, kernel, limits, self.thinning)?;
        let measure = |pairs: &[Pair]| -> Vec<Pair> {
            pairs.iter().map(|pair| Pair::new(sample, pair.points)).collect()
        };
        Ok(match nearer.partition_point(|&count| count <= rank) {
            1 => Place::Found(self.ends[0]),
            3 => Place::Found(self.ends[1]),
            2 if self.thinning > 1 => {
                Place::Inside([measure(&kept), self.ends.into()].concat(), nearer[1]..nearer[2])
            }
            2 => {
                let rank = (rank - nearer[1]) as usize;
                let [low, high] = around(select(&mut kept, rank).distance);
                let below = kept[..rank].iter().filter(|pair| pair.distance < low).count();
                kept.retain(|pair| (low..=high).contains(&pair.distance));
                Place::Found(select(&mut measure(&kept), rank - below))
            }
            _ => Place::Outside,
        })
    }
}

#[derive(Default)]
struct Census {
    /// How many pairs are nearer than each of four limits.
    nearer: [u64; 4],
    /// Pairs between the middle two limits, with their squared distances in bandwidths.
    kept: Vec<Pair>,
}

impl Census {
    fn take<T: Real>(
        job: &Job,
        kernel: &Kernel<T>,
        limits: [f64; 4],
        thinning: usize,
    ) -> Result<Self> {
        let limits = limits.map(|square| T::of(-0.5 * LOG2_E * square));
        let visit = |patch: &Patch| {
            let (mut part, mut tile) = (Self::default(), Tile::default());
            let mut places = [0; SIDE * SIDE + 4];
            for (i, j) in patch.tiles() {
                kernel.exponents(i, j, &mut tile);
                if i == j {
                    (0..SIDE).for_each(|r| tile[r][..=r].fill(T::of(f64::NEG_INFINITY)));
                }
                dispatch!(simd::level(), simd => part.add(simd, [i, j], &tile, limits, &mut places));
            }
            part
        };
        let mut census = Self::default();
        sweep(job, &kernel.shape.patches(kernel.dims), visit, |_, part| {
            if thinning == 1 {
                census.kept.extend_from_slice(&part.kept);
            } else {
                let seen = (census.nearer[2] - census.nearer[1]) as usize;
                let skipped = seen.next_multiple_of(thinning) - seen;
                census.kept.extend(part.kept.iter().skip(skipped).step_by(thinning));
            }
            (0..4).for_each(|l| census.nearer[l] += part.nearer[l]);
        })?;
        Ok(census)
    }

    #[inline(always)]
    fn add<T: Real, S: Simd>(
        &mut self,
        simd: S,
        [i, j]: [usize; 2],
        tile: &Tile<T>,
        limits: [T; 4],
        places: &mut [u16; SIDE * SIDE + 4],
    ) {
        let exponents = tile.as_flattened();
        let (mut nearer, mut found) = ([0; 4], 0);
        for (run, values) in exponents.as_chunks().0.iter().enumerate() {
            let (near, far) = (above(simd, values, limits[1]), above(simd, values, limits[2]));
            let mut masks = [near, near, far, far];
            if limits[0] != limits[1] {
                masks[0] = above(simd, values, limits[0]);
                masks[3] = above(simd, values, limits[3]);
            }
            (0..4).for_each(|l| nearer[l] += masks[l].count_ones());
            // Writing places four at a time, wanted or not, makes the branch predictable.
            let mut inside = far & !near;
            let mut next = found;
            found += inside.count_ones() as usize;
            loop {
                for place in &mut places[next..next + 4] {
                    *place = (run as u32 * 64 + inside.trailing_zeros()) as u16;
                    inside &= inside.wrapping_sub(1);
                }
                next += 4;
                if inside == 0 {
                    break;
                }
            }
        }
        (0..4).for_each(|l| self.nearer[l] += u64::from(nearer[l]));
        self.kept.extend(places[..found].iter().map(|&at| usize::from(at)).map(|at| Pair {
            distance: exponents[at].into() * (-2.0 / LOG2_E),
            points: [(i * SIDE + at / SIDE) as u32, (j * SIDE + at % SIDE) as u32],
        }));
    }
}

/// One bit for each of the `values`: whether it is above `limit`.
#[inline(always)]
fn above<T: Real, S: Simd>(simd: S, values: &[T; 64], limit: T) -> u64 {
    let lanes = Vector::<T, S>::LEN;
    let mut bits = 0;
    for v in 0..64 / lanes {
        bits |= load(simd, values, v * lanes).simd_gt(limit).to_bitmask() << (v * lanes);
    }
    bits
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn thinned_censuses_still_find_the_exact_median() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for (dims, levels) in
            [(1, 1e12), (1, 9.0), (3, 1e12), (9, 1e12), (2, 3.0), (2, 40.0), (8, 2.0)]
        {
            let len = 700;
            let points: Vec<f64> =
                (0..len * dims).map(|_| (rng.random::<f64>() * levels).floor()).collect();
            let sample = Sample { len, dims, points: &points, codes: None };
            let mut all =
                DistinctPairs::new(sample).unwrap().draw(&Job::new().unwrap(), len * len).unwrap();
            let middle = (all.len() - 1) / 2;
            let found = search(&Job::new().unwrap(), sample, 600).unwrap();
            assert_eq!(found.distance, select(&mut all, middle).distance);
        }
    }
}
