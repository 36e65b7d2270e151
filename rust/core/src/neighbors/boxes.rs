//! Which points lie in a box, 512 at a time.
//!
//! Along each axis, a box is an interval of positions. For a block of points, one bit set for each
//! prefix of the axis's order gives that interval's members with one exclusive or. A box's members
//! are the intersection over the axes: a few instructions for an axis and a block, and exact.
//! The rows that a query excludes are an interval too, whose members are taken out.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u32x8, u64x8};
use fearless_simd_macros::simd;

use super::partition::{Partition, Shape};
use super::{Axis, Exclusion, chunks};
use crate::memory::reserve;
use crate::{Job, Result, simd};

pub const BLOCK: usize = 512;
pub const SHAPE: Shape = Shape { cell: BLOCK, packed: usize::MAX };
const BUCKETS: usize = 1024;
/// Boxes are tested against a block's bounds on this many axes. Beyond it, next to none miss.
const PRUNING_AXES: usize = 12;

/// One bit for each slot of a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Members([u64; BLOCK / 64]);

impl Members {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        let mut words = (0..self.0.len()).fold(0u32, |set, i| set | u32::from(self.0[i] != 0) << i);
        while words != 0 {
            let index = words.trailing_zeros() as usize;
            let mut word = self.0[index];
            while word != 0 {
                visit(index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
            words &= words - 1;
        }
    }
}

/// A block's points in the order of one axis.
struct BlockAxis {
    /// Ascending positions on the axis, then `u32::MAX`.
    positions: [u32; BLOCK + 8],
    slots: [u16; BLOCK],
    /// How many positions lie before each bucket of `1 << shift` positions from the first one on.
    before: [u16; BUCKETS],
    shift: u32,
    span: Range<u32>,
}

impl BlockAxis {
    /// From the points' positions and slots, in ascending order.
    fn new(points: impl ExactSizeIterator<Item = (u32, u16)>) -> Self {
        let (mut positions, mut slots, len) = ([u32::MAX; BLOCK + 8], [0; BLOCK], points.len());
        for (step, point) in points.enumerate() {
            (positions[step], slots[step]) = point;
        }
        let span = positions[0]..positions[len - 1] + 1;
        let shift = (span.len() / BUCKETS + 1).next_power_of_two().ilog2();
        let mut before = [0; BUCKETS];
        for position in &positions[..len] {
            before[((position - span.start) >> shift) as usize] += 1;
        }
        before.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total));
        Self { positions, slots, before, shift, span }
    }

    /// How many of the block's points lie before a position.
    #[inline(always)]
    fn below<S: Simd>(&self, simd: S, position: u32) -> usize {
        let position = position.max(self.span.start).min(self.span.end);
        let mut step = usize::from(
            self.before[((position - self.span.start) >> self.shift) as usize % BUCKETS],
        );
        loop {
            let window = u32x8::from_slice(simd, &self.positions[step..step + 8]);
            let passed = window.simd_lt(position).to_bitmask();
            step += passed.count_ones() as usize;
            if passed != 0xFF {
                return step;
            }
        }
    }
}

/// A point set, in blocks.
pub struct Blocks<'a> {
    partition: &'a Partition<'a>,
    /// For each block, one for each axis.
    block_axes: Vec<Vec<BlockAxis>>,
    /// For each block, the axis of the exclusion's indices.
    index_axes: Vec<Option<Box<BlockAxis>>>,
}

/// Boxes that lie near each other: for each axis, the intervals' starts and ends.
pub struct Boxes {
    len: usize,
    low: Vec<Vec<u32>>,
    high: Vec<Vec<u32>>,
    /// The starts and ends of the indices that they exclude.
    excluded: [Vec<u32>; 2],
}

/// What holds for all of some boxes.
struct Cover {
    /// Intervals that cover them, on the pruning axes.
    intervals: Vec<Range<u32>>,
    /// Indices that all of them exclude.
    excluded: Range<u32>,
}

impl Boxes {
    /// The boxes around the `ids` of `queries`, with `|point - query| < radius(axis, index)`.
    pub fn new(
        points: &[&Axis],
        queries: &Partition,
        ids: &[u32],
        exclusion: Option<&Exclusion>,
        radius: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mut radii = Vec::new();
        let intervals = |(axis, points): (usize, &&Axis)| {
            let centres = queries.values(axis, ids);
            radii.clear();
            radii.extend((0..ids.len()).map(|index| radius(axis, index)));
            // Padded to whole vectors with intervals that meet nothing.
            let padded = ids.len().next_multiple_of(8);
            let (mut low, mut high) = (vec![u32::MAX; padded], vec![0; padded]);
            points.line.intervals(&centres, &radii, &mut low, &mut high);
            (low, high)
        };
        let (low, high) = points.iter().enumerate().map(intervals).unzip();
        let mut excluded = [Vec::new(), Vec::new()];
        if let Some(exclusion) = exclusion {
            let ranges = ids.iter().map(|&id| exclusion.excluded(queries.row(id)));
            excluded = <(Vec<_>, _)>::into(ranges.map(|range| (range.start, range.end)).unzip());
            excluded.iter_mut().for_each(|ends| ends.resize(ids.len().next_multiple_of(8), 0));
        }
        Self { len: ids.len(), low, high, excluded }
    }

    fn cover(&self, range: Range<usize>) -> Cover {
        let part = |ends| <[u32]>::get(ends, range.clone()).unwrap_or_default().iter().copied();
        let least = |ends| part(ends).fold(u32::MAX, u32::min);
        let most = |ends| part(ends).fold(0, u32::max);
        let intervals = self.low.iter().zip(&self.high).take(PRUNING_AXES);
        Cover {
            intervals: intervals.map(|(low, high)| least(low)..most(high)).collect(),
            excluded: most(&self.excluded[0])..least(&self.excluded[1]),
        }
    }
}

impl<'a> Blocks<'a> {
    /// The partition must have the blocks' [`SHAPE`].
    pub fn new(
        job: &Job,
        partition: &'a Partition<'a>,
        exclusion: Option<&Exclusion>,
    ) -> Result<Self> {
        let axes = partition.axes;
        let mut slot_of = vec![0; axes[0].len()];
        for block in 0..partition.cells() {
            (0..).zip(partition.ids(block)).for_each(|(slot, &id)| slot_of[id as usize] = slot);
        }
        let blocks = job.map(0..partition.cells(), |block| {
            let on_axis = |axis: usize| {
                let ids = partition.lists[axis][partition.cell(block)].iter();
                BlockAxis::new(ids.map(|&id| (partition.position(axis, id), slot_of[id as usize])))
            };
            let on_indices = |exclusion: &Exclusion| {
                let indices =
                    partition.ids(block).iter().map(|&id| exclusion.index(partition.row(id)));
                let mut keys: Vec<_> =
                    (0..).zip(indices).map(|(slot, i)| u64::from(i) << 16 | slot).collect();
                keys.sort_unstable();
                Box::new(BlockAxis::new(keys.iter().map(|&key| ((key >> 16) as u32, key as u16))))
            };
            Ok(((0..axes.len()).map(on_axis).collect(), exclusion.map(on_indices)))
        })?;
        let (block_axes, index_axes) = blocks.into_iter().unzip();
        Ok(Self { partition, block_axes, index_axes })
    }

    /// Calls `visit(block, indices, members)` with the boxes that may meet each block, and the
    /// block's points in each of them.
    pub fn visit(
        &self,
        job: &Job,
        boxes: &Boxes,
        mut visit: impl FnMut(usize, &[u32], &[Members]),
    ) -> Result<()> {
        const GROUP: usize = 128;
        let whole = boxes.cover(0..boxes.len);
        let groups: Vec<_> =
            chunks(boxes.len, GROUP).map(|range| (boxes.cover(range.clone()), range)).collect();
        let mut prefixes = vec![Members::default(); BLOCK + 1];
        let (mut indices, mut members) = (Vec::new(), Vec::new());
        for (block, block_axes) in self.block_axes.iter().enumerate() {
            let index_axis = self.index_axes[block].as_deref();
            let meets = |Cover { intervals, excluded }: &Cover| {
                intervals
                    .iter()
                    .zip(block_axes)
                    .all(|(a, b)| a.start < b.span.end && b.span.start < a.end)
                    && index_axis
                        .is_none_or(|b| b.span.start < excluded.start || excluded.end < b.span.end)
            };
            if !meets(&whole) {
                continue;
            }
            job.check()?;
            indices.clear();
            for (_, range) in groups.iter().filter(|group| meets(&group.0)) {
                dispatch!(simd::level(), simd => select(simd, boxes, range.clone(), block_axes, &mut indices));
            }
            if indices.is_empty() {
                continue;
            }
            members.clear();
            members.resize(indices.len(), Members([u64::MAX; BLOCK / 64]));
            let size = self.partition.cell(block).len();
            for ((block_axis, low), high) in block_axes.iter().zip(&boxes.low).zip(&boxes.high) {
                let prefixes = &mut prefixes[..=size];
                dispatch!(simd::level(), simd => intersect::<_, true>(simd, block_axis, prefixes, [low, high], &indices, &mut members));
            }
            if let (Some(axis), [low, high]) = (index_axis, &boxes.excluded) {
                let prefixes = &mut prefixes[..=size];
                dispatch!(simd::level(), simd => intersect::<_, false>(simd, axis, prefixes, [low, high], &indices, &mut members));
            }
            visit(block, &indices, &members);
        }
        Ok(())
    }
}

/// Appends the boxes of `range` that meet a block's bounds.
#[simd]
fn select<S: Simd>(
    simd: S,
    boxes: &Boxes,
    range: Range<usize>,
    block_axes: &[BlockAxis],
    indices: &mut Vec<u32>,
) {
    let lanes = u32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
    let mut len = indices.len();
    indices.resize(len + range.len() + 8, 0);
    for start in range.step_by(8) {
        let mut meets = lanes.simd_eq(lanes);
        for ((block_axis, low), high) in
            block_axes.iter().zip(&boxes.low).zip(&boxes.high).take(PRUNING_AXES)
        {
            meets &= u32x8::from_slice(simd, &low[start..start + 8]).simd_lt(block_axis.span.end)
                & u32x8::from_slice(simd, &high[start..start + 8]).simd_gt(block_axis.span.start);
        }
        (lanes + start as u32).compress(meets).store_slice(&mut indices[len..len + 8]);
        len += meets.to_bitmask().count_ones() as usize;
    }
    indices.truncate(len);
}

/// Keeps those of each box's members that are inside its interval on one axis, or outside it.
#[simd]
fn intersect<S: Simd, const INSIDE: bool>(
    simd: S,
    block_axis: &BlockAxis,
    prefixes: &mut [Members],
    [low, high]: [&[u32]; 2],
    indices: &[u32],
    members: &mut [Members],
) {
    let words = u64x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
    let mut prefix = u64x8::splat(simd, 0);
    for (stored, &slot) in prefixes[1..].iter_mut().zip(&block_axis.slots) {
        let bit = u64x8::splat(simd, 1 << (slot % 64));
        prefix |= words.simd_eq(u64::from(slot / 64)).select(bit, u64x8::splat(simd, 0));
        prefix.store_slice(&mut stored.0);
    }
    for (&index, members) in indices.iter().zip(members) {
        let before = &prefixes[block_axis.below(simd, low[index as usize])].0;
        let until = &prefixes[block_axis.below(simd, high[index as usize])].0;
        let inside = u64x8::from_slice(simd, before) ^ u64x8::from_slice(simd, until);
        let kept = if INSIDE { inside } else { !inside };
        (u64x8::from_slice(simd, &members.0) & kept).store_slice(&mut members.0);
    }
}

/// How many queries a task takes: enough to pay for each block's prefixes, within a memory bound.
/// `words` is the number of 8-byte words that a query needs. No result depends on this choice.
pub fn task_size(job: &Job, queries: usize, words: usize) -> usize {
    let most = ((1 << 21) / words).clamp(64, 1 << 13);
    let tasks = queries.div_ceil(most).next_multiple_of(job.threads());
    queries.div_ceil(tasks).max(most.min(256))
}

/// Folds the points in each query's box, which has one radius for each axis and query, by calls of
/// `add(total, members, the block's values)`, where each point has the `value` of its row. Without
/// `queries`, the points are the queries.
/// Returns the queries' rows and their totals, in an order that the queries alone decide.
pub fn fold<T: Clone + Default + Send, V: Sync>(
    job: &Job,
    points: &[&Axis],
    queries: Option<&[&Axis]>,
    radii: &[&[f64]],
    exclusion: Option<&Exclusion>,
    value: impl Fn(u32) -> V,
    add: impl Fn(&mut T, &Members, &[V]) + Sync,
) -> Result<(Vec<u32>, Vec<T>)> {
    let axes = points.len() + usize::from(exclusion.is_some());
    let rows = points[0].len() + queries.map_or(0, |queries| queries[0].len());
    let _room = reserve(rows * (8 + size_of::<(T, V)>() + 28 * axes))?;
    let partition = &Partition::new(job, points, SHAPE)?;
    let blocks = Blocks::new(job, partition, exclusion)?;
    let other = queries.map(|axes| Partition::new(job, axes, SHAPE)).transpose()?;
    let queries = other.as_ref().unwrap_or(partition);
    let point_rows = partition.rows();
    let values = Vec::from_iter(point_rows.iter().copied().map(value));
    let mut totals = vec![T::default(); queries.lists[0].len()];
    let size = task_size(job, totals.len(), axes + 8);
    job.map(queries.lists[0].chunks(size).zip(totals.chunks_mut(size)), |(ids, totals)| {
        let radius = |axis: usize, index: usize| radii[axis][queries.row(ids[index]) as usize];
        let boxes = Boxes::new(points, queries, ids, exclusion, radius);
        blocks.visit(job, &boxes, |block, indices, members| {
            let values = &values[partition.cell(block)];
            dispatch!(simd::level(), _ => for (&index, members) in indices.iter().zip(members) {
                add(&mut totals[index as usize], members, values);
            });
        })
    })?;
    Ok((other.map_or(point_rows, |other| other.rows()), totals))
}
