//! The search among strips, in any type of coordinate.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::neighbors::Exclusion;
use crate::neighbors::pack::{Coordinate, Excluded, FEW, MOST, Pack};
use crate::simd;

/// Points at `FAR` on either end of a strip stop each scan.
pub const MARGIN: usize = 32;
/// Points are offered to a pack this many at a time.
const STEP: usize = 4;

/// The slots of a strip of `width` points, with its margins.
#[inline(always)]
pub fn slots(width: usize, strip: usize) -> Range<usize> {
    let stride = width + 2 * MARGIN;
    strip * stride..(strip + 1) * stride
}

/// Fills the slots of one strip that its `len` points leave over.
pub fn pad<T: Coordinate>(xs: &mut [T], ys: &mut [T], len: usize) {
    for (values, first) in [(xs, T::FAR), (ys, T::default() - T::FAR)] {
        values[..MARGIN].fill(first);
        values[MARGIN + len..].fill(T::FAR);
    }
}

/// The rows of the slots, and their indices in an exclusion.
#[derive(Clone, Copy)]
pub struct Excluding<'a, T> {
    pub exclusion: &'a Exclusion,
    pub rows: &'a [u32],
    pub indices: &'a [T],
}

#[derive(Clone, Copy)]
pub struct Strips<'a, T> {
    /// The points in a strip: a multiple of the lanes.
    pub width: usize,
    /// The x axis.
    pub sorted: &'a [T],
    /// Strip after strip, each between its margins.
    pub xs: &'a [T],
    pub ys: &'a [T],
    /// `xs`, but `FAR` at points whose radius is not wanted. They get a negative one.
    pub queries: &'a [T],
    pub excluding: Option<Excluding<'a, T>>,
}

/// One strip with its margins, as a pack sees it.
#[derive(Clone, Copy)]
struct Strip<'a, S: Simd, T: Coordinate> {
    xs: &'a [T],
    ys: &'a [T],
    hidden: Option<(Excluded<S, T>, &'a [T])>,
}

impl<T: Coordinate> Strips<'_, T> {
    /// Writes the radii of a strip's points to the start of `radii`, which has `width` places.
    /// With an exclusion, returns the number of scans, and stops once they are above the `limit`.
    pub fn search(&self, strip: usize, k: usize, limit: usize, radii: &mut [T]) -> usize {
        dispatch!(simd::level(), simd => match (k <= FEW, self.excluding) {
            (true, None) => search::<_, T, FEW, false>(simd, self, strip, k, limit, radii),
            (false, None) => search::<_, T, MOST, false>(simd, self, strip, k, limit, radii),
            (true, Some(_)) => search::<_, T, FEW, true>(simd, self, strip, k, limit, radii),
            (false, Some(_)) => search::<_, T, MOST, true>(simd, self, strip, k, limit, radii),
        })
    }

    #[inline(always)]
    fn strip<S: Simd>(&self, strip: usize, excluded: Option<Excluded<S, T>>) -> Strip<'_, S, T> {
        let slots = slots(self.width, strip);
        let hidden = excluded.zip(self.excluding);
        let hidden = hidden.map(|(excluded, all)| (excluded, &all.indices[slots.clone()]));
        Strip { xs: &self.xs[slots.clone()], ys: &self.ys[slots], hidden }
    }
}

#[simd]
fn search<S: Simd, T: Coordinate, const K: usize, const EXCLUDES: bool>(
    simd: S,
    strips: &Strips<T>,
    strip: usize,
    k: usize,
    limit: usize,
    radii: &mut [T],
) -> usize {
    let (Strips { width, sorted, .. }, lanes) = (*strips, T::LANES);
    let (xs, ys) = (&strips.queries[slots(width, strip)], &strips.ys[slots(width, strip)]);
    let end = MARGIN + width.min(sorted.len() - strip * width);
    // Where the last pack stood in each strip. Packs come in the order of y, so these only rise.
    let mut heights = vec![MARGIN as u32; sorted.len().div_ceil(width)];
    let mut scans = 0;
    for (start, radii) in (MARGIN..end).step_by(lanes).zip(radii.chunks_exact_mut(lanes)) {
        let mut pack = Pack::<S, 2, K, T>::new(simd, [&xs[start..], &ys[start..]], k);
        let [x, y] = pack.coordinates;
        if !x.simd_lt(T::FAR).any_true() {
            pack.radii().store_slice(radii);
            continue;
        }
        let excluded = match strips.excluding {
            Some(Excluding { exclusion, rows, .. }) if EXCLUDES => {
                let rows = &rows[slots(width, strip)][start..][..lanes];
                Some(Excluded::new(simd, exclusion, rows.iter().copied()))
            }
            _ => None,
        };
        let own = strips.strip(strip, excluded);

        // In its own strip, each lane walks outwards from its own point.
        let (mut below, mut above) = (start, start);
        for _ in 0..2 {
            below = walk(simd, &mut pack, own, below, -1).0;
            above = walk(simd, &mut pack, own, above, 1).0;
        }
        for (mut at, step) in [(below, -1), (above, 1)] {
            let mut rise = (T::load(simd, &ys[at..]) - y).abs();
            while pack.reaches(rise) {
                (at, rise) = walk(simd, &mut pack, own, at, step);
                scans += STEP;
            }
        }

        let height = ys[(end - 1).min(start + lanes / 2)];
        for upwards in [false, true] {
            for distance in 1.. {
                let other = if upwards { strip + distance } else { strip.wrapping_sub(distance) };
                let Some(anchor) = heights.get_mut(other) else { break };
                let edge = sorted[if upwards { other * width } else { (other + 1) * width - 1 }];
                let across = (x - edge).abs();
                if !pack.reaches(across) {
                    break;
                }
                let other = strips.strip(other, excluded);
                let middle = first_at(simd, other.ys, *anchor as usize, height);
                *anchor = middle as u32;
                let around = middle - lanes / 2 - STEP..middle + lanes / 2 + STEP;
                for first in around.clone().step_by(STEP) {
                    scan(simd, &mut pack, other, first);
                }
                scans += extend(simd, &mut pack, other, across, around);
            }
        }
        pack.radii().store_slice(radii);
        if EXCLUDES && scans > limit {
            break;
        }
    }
    if EXCLUDES { scans } else { 0 }
}

/// The first slot from `start` on that is not below `height`.
#[inline(always)]
fn first_at<S: Simd, T: Coordinate>(simd: S, ys: &[T], mut start: usize, height: T) -> usize {
    loop {
        let mut passed = 0;
        for at in [start, start + T::LANES] {
            passed += T::load(simd, &ys[at..]).simd_lt(height).to_bitmask().count_ones() as usize;
        }
        start += passed;
        if passed < 2 * T::LANES {
            return start;
        }
    }
}

/// Offers each lane the next points on from `at`. Returns the last place, and its rise in y.
#[inline(always)]
fn walk<S: Simd, T: Coordinate, const K: usize>(
    simd: S,
    pack: &mut Pack<S, 2, K, T>,
    Strip { xs, ys, hidden }: Strip<S, T>,
    at: usize,
    step: isize,
) -> (usize, T::Lanes<S>) {
    let [x, y] = pack.coordinates;
    let (first, len) = (if step < 0 { at - STEP } else { at + 1 }, T::LANES + STEP - 1);
    let (xs, ys) = (&xs[first..][..len], &ys[first..][..len]);
    let mut rises = [y; STEP];
    for (shift, rise) in rises.iter_mut().enumerate() {
        *rise = (T::load(simd, &ys[shift..]) - y).abs();
        let mut distances = rise.max((T::load(simd, &xs[shift..]) - x).abs());
        if let Some((excluded, indices)) = hidden {
            let indices = T::load(simd, &indices[first..][..len][shift..]);
            distances = excluded.hide(distances, indices, indices);
        }
        pack.offer(distances);
    }
    if step < 0 { (first, rises[0]) } else { (first + STEP - 1, rises[STEP - 1]) }
}

/// Offers all lanes the same points.
#[inline(always)]
fn scan<S: Simd, T: Coordinate, const K: usize>(
    simd: S,
    pack: &mut Pack<S, 2, K, T>,
    Strip { xs, ys, hidden }: Strip<S, T>,
    start: usize,
) {
    for (slot, (&x, &y)) in xs[start..][..STEP].iter().zip(&ys[start..][..STEP]).enumerate() {
        let mut distances = pack.distances([x, y]);
        if let Some((excluded, indices)) = hidden {
            let index = T::Lanes::splat(simd, indices[start..][..STEP][slot]);
            distances = excluded.hide(distances, index, index);
        }
        pack.offer(distances);
    }
}

/// Scans a strip outwards from the slots `done`, while a point could be in reach. No point of the
/// strip is nearer than `across`. Returns the number of slots in the end.
#[inline(always)]
fn extend<S: Simd, T: Coordinate, const K: usize>(
    simd: S,
    pack: &mut Pack<S, 2, K, T>,
    strip: Strip<S, T>,
    across: T::Lanes<S>,
    mut done: Range<usize>,
) -> usize {
    let (y, ys) = (pack.coordinates[1], strip.ys);
    while pack.reaches(across.max(y - ys[done.start - 1])) {
        done.start -= STEP;
        scan(simd, pack, strip, done.start);
    }
    while pack.reaches(across.max(T::Lanes::splat(simd, ys[done.end]) - y)) {
        scan(simd, pack, strip, done.end);
        done.end += STEP;
    }
    done.len()
}
