//! Neighbours in many dimensions, or for a large k.
//!
//! Brute force within a query's own block bounds its radius. Only the points in the box of that
//! radius can be nearer, and the bit sets of [`super::boxes`] list those.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::boxes::{BLOCK, Blocks, Boxes, SHAPE, task_size};
use super::line::{larger, smaller};
use super::partition::Partition;
use super::{Axis, ByRow, FAR};
use crate::memory::reserve;
use crate::{Job, Result, simd};

/// One coordinate of a block's points. The padding keeps axes out of each other's cache sets.
type Coordinates = [f64; BLOCK + 8];

/// The k smallest of the distances offered so far, among a few more.
struct Smallest {
    kept: Vec<f64>,
    /// At least the k-th smallest distance.
    bound: f64,
    k: usize,
}

impl Smallest {
    fn new(k: usize) -> Self {
        Self { kept: Vec::with_capacity(2 * k), bound: FAR / 2.0, k }
    }

    #[inline(always)]
    fn offer(&mut self, distance: f64) {
        if distance >= self.bound {
            return;
        }
        if self.k <= 16 {
            self.insert(distance);
        } else {
            self.kept.push(distance);
            if self.kept.len() == 2 * self.k {
                self.tighten();
            }
        }
    }

    /// Keeps a short list sorted, without branches.
    #[inline(always)]
    fn insert(&mut self, mut distance: f64) {
        self.kept.resize(self.k, self.bound);
        for kept in &mut self.kept {
            (*kept, distance) = (smaller(*kept, distance), larger(*kept, distance));
        }
        self.bound = self.kept[self.k - 1];
    }

    /// Lowers the bound to the k-th smallest distance itself.
    fn tighten(&mut self) -> f64 {
        if self.k > 16 && self.kept.len() >= self.k {
            // Distances are not negative, so their bits sort as they do.
            self.bound = *self.kept.select_nth_unstable_by_key(self.k - 1, |d| d.to_bits()).1;
            self.kept.truncate(self.k);
        }
        self.bound
    }
}

fn coordinates(job: &Job, partition: &Partition) -> Result<Vec<Vec<Coordinates>>> {
    job.map(0..partition.cells(), |block| {
        let mut axes = vec![[FAR; BLOCK + 8]; partition.axes.len()];
        for (axis, slots) in axes.iter_mut().enumerate() {
            let values = partition.values(axis, partition.ids(block));
            slots[..values.len()].copy_from_slice(&values);
        }
        Ok(axes)
    })
}

/// The distance to each query's k-th nearest point. Without `queries`, a point counts itself.
pub fn radii(job: &Job, points: &[&Axis], queries: Option<&[&Axis]>, k: usize) -> Result<Vec<f64>> {
    let blocks = Blocks::new(job, points)?;
    let coordinates = coordinates(job, &blocks.partition)?;
    let other = queries.map(|axes| Partition::new(job, axes, SHAPE)).transpose()?;
    let queries = other.as_ref().unwrap_or(&blocks.partition);
    let found = ByRow::new(queries.lists[0].len());
    let (dimensions, cells) = (points.len(), blocks.partition.cells());
    // The blocks that bound a query's radius: its own, and enough after it to hold 2k points.
    let width = (2 * k).div_ceil(BLOCK).min(cells);
    let seeds = |query: &[f64]| -> Range<usize> {
        let first = blocks.partition.locate(|axis| query[axis]).min(cells - width);
        first..first + width
    };

    let size = task_size(job, queries.lists[0].len(), 2 * (dimensions + k) + 16);
    job.map(queries.lists[0].chunks(size), |ids| {
let _room = reserve(16 * ids.len() * (dimensions + k))?;
        let mut rows = vec![0.0; ids.len() * dimensions];
        for axis in 0..dimensions {
            for (row, value) in rows.chunks_mut(dimensions).zip(queries.values(axis, ids)) {
                row[axis] = value;
            }
        }
        let mut searches = Vec::with_capacity(ids.len());
        for query in rows.chunks(dimensions) {
            if searches.len() % 64 == 0 {
                job.check()?;
            }
            let (mut smallest, seeds) = (Smallest::new(k), seeds(query));
            for block in seeds.clone() {
                let size = blocks.partition.cell(block).len();
                dispatch!(simd::level(), simd => scan(simd, query, &coordinates[block], size, &mut smallest));
            }
            smallest.tighten();
            searches.push((query, seeds, smallest));
        }
        if width < cells {
            let boxes = Boxes::new(points, queries, ids, |_, index| searches[index].2.bound);
            blocks.visit(job, &boxes, |block, indices, members| {
                for (&index, members) in indices.iter().zip(members) {
                    let (query, seeds, smallest) = &mut searches[index as usize];
                    if !seeds.contains(&block) {
                        members.for_each(|slot| smallest.offer(distance(query, &coordinates[block], slot)));
                    }
                }
            })?;
        }
        for (&id, (_, _, smallest)) in ids.iter().zip(&mut searches) {
            found.set(queries.row(id), smallest.tighten());
        }
        Ok(())
    })?;
    Ok(found.finish())
}

#[inline(always)]
fn distance(query: &[f64], block: &[Coordinates], slot: usize) -> f64 {
    let gaps = query.iter().zip(block).map(|(centre, axis)| (axis[slot % BLOCK] - centre).abs());
    // Bits sort as distances do, and their maximum has no latency to speak of.
    f64::from_bits(gaps.map(f64::to_bits).fold(0, u64::max))
}

/// Offers the distances from a query to the first `size` points of a block.
#[simd]
fn scan<S: Simd>(
    simd: S,
    query: &[f64],
    block: &[Coordinates],
    size: usize,
    smallest: &mut Smallest,
) {
    let mut distances = [0.0; BLOCK];
    let distances = &mut distances[..size.next_multiple_of(32)];
    let mut least = [f64x8::splat(simd, f64::INFINITY); 2];
    for (part, distances) in distances.chunks_exact_mut(32).enumerate() {
        let mut widest = [f64x8::splat(simd, 0.0); 4];
        for (&centre, axis) in query.iter().zip(block) {
            for (widest, values) in widest.iter_mut().zip(axis[32 * part..][..32].chunks_exact(8)) {
                *widest = widest.max((f64x8::from_slice(simd, values) - centre).abs());
            }
        }
        for (index, (widest, distances)) in
            widest.iter().zip(distances.chunks_exact_mut(8)).enumerate()
        {
            widest.store_slice(distances);
            least[index % 2] = least[index % 2].min(*widest);
        }
    }
    // The 16 lanes' minima belong to different points, so their k-th smallest is a bound.
    let mut limit = smallest.bound;
    if smallest.k <= 16 {
        let mut minima = [0.0; 16];
        least[0].store_slice(&mut minima[..8]);
        least[1].store_slice(&mut minima[8..]);
        for minimum in minima {
            let at_most = least[0].simd_le(minimum).to_bitmask()
                | least[1].simd_le(minimum).to_bitmask() << 8;
            let enough = at_most.count_ones() as usize >= smallest.k;
            limit = std::hint::select_unpredictable(enough & (minimum < limit), minimum, limit);
        }
    }
    for distances in distances.chunks(64) {
        let mut near = 0;
        for (index, part) in distances.chunks_exact(8).enumerate() {
            near |= f64x8::from_slice(simd, part).simd_le(limit).to_bitmask() << (8 * index);
        }
        while near != 0 {
            smallest.offer(distances[near.trailing_zeros() as usize]);
            near &= near - 1;
        }
    }
}

/// For each variable, which is a range of the axes, and each row: the variable's largest distance
/// to the points within the row's radius, that radius included.
pub fn extents(
    job: &Job,
    axes: &[&Axis],
    variables: &[Range<usize>],
    radii: &[f64],
) -> Result<Vec<Vec<f64>>> {
    let _room = reserve(radii.len() * (8 * variables.len() + 36 * axes.len()))?;
    let blocks = Blocks::new(job, axes)?;
    let partition = &blocks.partition;
    let coordinates = coordinates(job, partition)?;
    let found: Vec<_> = variables.iter().map(|_| ByRow::new(radii.len())).collect();
    let size = task_size(job, radii.len(), 3 * axes.len() + 8);
    job.map(partition.lists[0].chunks(size), |ids| {
        let radius = |_, index: usize| radii[partition.row(ids[index]) as usize].next_up();
        let mut widest = vec![0.0; ids.len() * variables.len()];
        let mut query = vec![0.0; axes.len()];
        blocks.visit(
            job,
            &Boxes::new(axes, partition, ids, radius),
            |block, indices, members| {
                for (&index, members) in indices.iter().zip(members) {
                    let widest = &mut widest[index as usize * variables.len()..];
                    let mut loaded = false;
                    members.for_each(|slot| {
                        if !std::mem::replace(&mut loaded, true) {
                            (0..axes.len())
                                .for_each(|a| query[a] = partition.value(a, ids[index as usize]));
                        }
                        for (widest, axes) in widest.iter_mut().zip(variables) {
                            let gap = distance(
                                &query[axes.clone()],
                                &coordinates[block][axes.clone()],
                                slot,
                            );
                            *widest = larger(*widest, gap);
                        }
                    });
                }
            },
        )?;
        for (&id, widest) in ids.iter().zip(widest.chunks(variables.len())) {
            found
                .iter()
                .zip(widest)
                .for_each(|(found, &extent)| found.set(partition.row(id), extent));
        }
        Ok(())
    })?;
    Ok(found.into_iter().map(ByRow::finish).collect())
}
