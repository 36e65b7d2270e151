//! Which rows may not be each other's neighbours: a Theiler window within each group.

use std::ops::Range;

use super::axis::invert;

/// A row's *index* is its rank by group and then by time. The rows that a query excludes have
/// consecutive indices, so that every search needs only two comparisons.
///
/// The queries are the points themselves, each of which excludes itself, unless it comes from
/// [`Exclusion::between`].
pub struct Exclusion {
    /// The index of each point.
    indices: Vec<u32>,
    /// For each query, the indices that it excludes.
    excluded: Vec<Range<u32>>,
    /// The queries by index. Both ends of `excluded` rise in this order.
    order: Vec<u32>,
    fewest_usable: usize,
}

impl Exclusion {
    /// Rows exclude each other if they have the same group, and times at most `window` apart.
    pub fn new(rows: usize, group_and_time: impl Fn(usize) -> (u32, i64), window: u64) -> Self {
        let order = argsort(rows, &group_and_time);
        let keys: Vec<_> = order.iter().map(|&row| group_and_time(row as usize)).collect();
        let ends = |row: u32| {
            let (group, time) = group_and_time(row as usize);
            let ends = [time.saturating_sub_unsigned(window), time.saturating_add_unsigned(window)];
            ends.map(|time| (group, time))
        };
        Self::from_sorted(invert(&order), &keys, order, ends)
    }

    /// Each row excludes only itself.
    pub fn independent(rows: usize) -> Self {
        let order: Vec<_> = (0..rows as u32).collect();
        let excluded = order.iter().map(|&row| row..row + 1).collect();
        Self { indices: order.clone(), excluded, order, fewest_usable: rows.saturating_sub(1) }
    }

    /// The same rule between some rows as points and some as queries, each numbered as listed.
    pub(super) fn between(&self, points: &[u32], queries: &[u32]) -> Self {
        let by_index = |rows: &[u32]| argsort(rows.len(), |i| self.index(rows[i]));
        let sorted = by_index(points);
        let keys: Vec<_> = sorted.iter().map(|&i| self.index(points[i as usize])).collect();
        let ends = |i: u32| {
            let excluded = self.excluded(queries[i as usize]);
            [excluded.start, excluded.end - 1]
        };
        Self::from_sorted(invert(&sorted), &keys, by_index(queries), ends)
    }

    /// `ends` gives the first and last of the points' ascending `keys` that a query excludes.
    fn from_sorted<K: Ord>(
        indices: Vec<u32>,
        keys: &[K],
        order: Vec<u32>,
        ends: impl Fn(u32) -> [K; 2],
    ) -> Self {
        let mut excluded = vec![0..0; order.len()];
        let (mut start, mut end, mut most) = (0, 0, 0);
        for &query in &order {
            let [first, last] = ends(query);
            start += keys[start..].iter().take_while(|&key| *key < first).count();
            end += keys[end..].iter().take_while(|&key| *key <= last).count();
            excluded[query as usize] = start as u32..end as u32;
            most = most.max(end - start);
        }
        Self { indices, excluded, order, fewest_usable: keys.len() - most }
    }

    pub(super) fn order(&self) -> &[u32] {
        &self.order
    }

    #[inline(always)]
    pub(super) fn index(&self, point: u32) -> u32 {
        self.indices[point as usize]
    }

    #[inline(always)]
    pub(super) fn excluded(&self, query: u32) -> Range<u32> {
        self.excluded[query as usize].clone()
    }

    /// For each query, the number of points that it does not exclude.
    pub(super) fn usable(&self) -> impl Iterator<Item = u32> {
        self.excluded.iter().map(|range| self.indices.len() as u32 - (range.end - range.start))
    }

    /// Whether no row depends on another. The queries must be the points.
    pub(super) fn is_independent(&self) -> bool {
        self.fewest_usable + 1 == self.indices.len()
    }

    pub(super) fn fewest_usable(&self) -> usize {
        self.fewest_usable
    }
}

/// Linear in time if the keys are in order already, as those of a series are.
fn argsort<K: Ord>(len: usize, key: impl Fn(usize) -> K) -> Vec<u32> {
    let mut order: Vec<u32> = (0..len as u32).collect();
    order.sort_unstable_by_key(|&i| (key(i as usize), i));
    order
}
