//! Neighbours in a few dimensions. The eight points of a leaf search the tree together, one in each
//! SIMD lane, and keep their k smallest distances sorted with minima and maxima alone.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::line::larger;
use super::partition::{Partition, Shape, locate};
use super::{Axis, ByRow, FAR, chunks};
use crate::{Job, Result, simd};

const LANES: usize = 8;
const SHAPE: Shape = Shape { cell: LANES, packed: 16 * LANES };
const FEW: usize = 4;
const MOST: usize = 12;

pub fn suits(dimensions: usize, k: usize) -> bool {
    dimensions <= 5 && k <= MOST
}

pub fn radii(job: &Job, points: &[&Axis], queries: Option<&[&Axis]>, k: usize, found: &ByRow) -> Result<()> {
    let search = match points.len() {
        2 => search::<2>,
        3 => search::<3>,
        4 => search::<4>,
        _ => search::<5>,
    };
    search(job, points, queries, k, found)
}

#[derive(Clone, Copy)]
struct Node<const D: usize> {
    low: [f64; D],
    high: [f64; D],
    parent: u32,
    sibling: u32,
}

/// The coordinates of a leaf's points. Spare lanes are `FAR`.
type Leaf<const D: usize> = [[f64; LANES]; D];

struct Tree<'a, const D: usize> {
    partition: Partition<'a>,
    leaves: Vec<Leaf<D>>,
    nodes: Vec<Node<D>>,
}

impl<'a, const D: usize> Tree<'a, D> {
    fn new(job: &Job, axes: &'a [&'a Axis]) -> Result<Self> {
        const CHUNK: usize = 1024;
        let partition = Partition::new(job, axes, SHAPE)?;
        let cells = partition.cells();
        let mut leaves = vec![[[0.0; LANES]; D]; cells];
        let mut nodes = vec![Node { low: [0.0; D], high: [0.0; D], parent: 0, sibling: 0 }; 2 * cells - 1];
        let parts = leaves.chunks_mut(CHUNK).zip(nodes.chunks_mut(2 * CHUNK)).enumerate();
        job.map(parts, |(chunk, (leaves, nodes))| {
            for ((cell, leaf), node) in (chunk * CHUNK..).zip(leaves).zip(nodes.iter_mut().step_by(2)) {
                let range = partition.cell(cell);
                for (axis, lanes) in leaf.iter_mut().enumerate() {
                    *lanes = [FAR; LANES];
                    for (lane, &id) in lanes.iter_mut().zip(partition.ids(cell)) {
                        *lane = partition.value(axis, id);
                    }
                    node.low[axis] = partition.value(axis, partition.lists[axis][range.start]);
                    node.high[axis] = partition.value(axis, partition.lists[axis][range.end - 1]);
                }
            }
            Ok(())
        })?;
        let mut tree = Self { partition, leaves, nodes };
        tree.enclose(tree.partition.root);
        Ok(tree)
    }

    /// Fills in the boxes and links from a node down.
    fn enclose(&mut self, node: u32) {
        if node % 2 == 0 {
            return;
        }
        let [left, right] = self.partition.forks[node as usize / 2].children;
        let [a, b] = [(left, right), (right, left)].map(|(child, sibling)| {
            self.enclose(child);
            let child = &mut self.nodes[child as usize];
            (child.parent, child.sibling) = (node, sibling);
            *child
        });
        let both = &mut self.nodes[node as usize];
        both.low = from_fn(|axis| -larger(-a.low[axis], -b.low[axis]));
        both.high = from_fn(|axis| larger(a.high[axis], b.high[axis]));
    }
}

fn search<const D: usize>(job: &Job, points: &[&Axis], queries: Option<&[&Axis]>, k: usize, found: &ByRow) -> Result<()> {
    let tree = Tree::<D>::new(job, points)?;
    let other = queries.map(|axes| Tree::<D>::new(job, axes)).transpose()?;
    let queries = other.as_ref().unwrap_or(&tree);
    job.map(chunks(queries.leaves.len(), 32), |leaves| {
        dispatch!(simd::level(), simd => if k <= FEW {
            search_leaves::<_, D, FEW>(simd, &tree, queries, leaves, k, found);
        } else {
            search_leaves::<_, D, MOST>(simd, &tree, queries, leaves, k, found);
        });
        Ok(())
    })?;
    Ok(())
}

/// Eight queries, and the K smallest distances that each has seen.
struct Pack<S: Simd, const D: usize, const K: usize> {
    coordinates: [f64x8<S>; D],
    nearest: [f64x8<S>; K],
}

impl<S: Simd, const D: usize, const K: usize> Pack<S, D, K> {
    /// `floors[slot]` is the least distance to report from each query to that slot's point.
    #[inline(always)]
    fn scan(&mut self, simd: S, leaf: &Leaf<D>, floors: Option<&[[f64; LANES]; LANES]>) {
        for slot in 0..LANES {
            let mut distance = (self.coordinates[0] - leaf[0][slot]).abs();
            for axis in 1..D {
                distance = distance.max((self.coordinates[axis] - leaf[axis][slot]).abs());
            }
            if let Some(floors) = floors {
                distance = distance.max(f64x8::from_slice(simd, &floors[slot]));
            }
            for rank in (1..K).rev() {
                self.nearest[rank] = self.nearest[rank].min(distance.max(self.nearest[rank - 1]));
            }
            self.nearest[0] = self.nearest[0].min(distance);
        }
    }

    /// Whether a point in the node's box could be nearer than some query's k-th neighbour so far.
    #[inline(always)]
    fn reaches(&self, simd: S, node: &Node<D>) -> bool {
        let mut gap = f64x8::splat(simd, 0.0);
        for axis in 0..D {
            let below = f64x8::splat(simd, node.low[axis]) - self.coordinates[axis];
            gap = gap.max(below.max(self.coordinates[axis] - node.high[axis]));
        }
        gap.simd_lt(self.nearest[K - 1]).any_true()
    }
}

#[simd]
fn search_leaves<S: Simd, const D: usize, const K: usize>(
    simd: S,
    tree: &Tree<D>,
    queries: &Tree<D>,
    leaves: Range<usize>,
    k: usize,
    found: &ByRow,
) {
    let not_itself: [[f64; LANES]; LANES] = from_fn(|i| from_fn(|j| if i == j { FAR } else { 0.0 }));
    let Partition { forks, root, .. } = &tree.partition;
    let mut pending: Vec<u32> = Vec::with_capacity(128);
    for leaf in leaves {
        let (lanes, own) = (&queries.leaves[leaf], &queries.nodes[2 * leaf]);
        let centre: [f64; D] = from_fn(|axis| (own.low[axis] + own.high[axis]) / 2.0);
        // Spare lanes, and the ranks that a smaller k leaves over, start out as near as can be.
        let none = f64x8::splat(simd, -1.0);
        let mut pack = Pack::<S, D, K> { coordinates: [none; D], nearest: [none; K] };
        for (coordinates, lanes) in pack.coordinates.iter_mut().zip(lanes) {
            *coordinates = f64x8::from_slice(simd, lanes);
        }
        let open = pack.coordinates[0].simd_lt(FAR).select(f64x8::splat(simd, f64::INFINITY), none);
        for rank in 0..K {
            pack.nearest[rank] = if rank + k < K { none } else { open };
        }

        let mut home = 2 * leaf as u32;
        if std::ptr::eq(tree, queries) {
            pack.scan(simd, lanes, Some(&not_itself));
        } else {
            home = 2 * locate(forks, *root, |axis| centre[axis]) as u32;
            pending.push(home);
        }
        loop {
            while let Some(node) = pending.pop() {
                if !pack.reaches(simd, &tree.nodes[node as usize]) {
                } else if node % 2 == 0 {
                    pack.scan(simd, &tree.leaves[node as usize / 2], None);
                } else {
                    let fork = &forks[node as usize / 2];
                    let near = usize::from(centre[fork.axis as usize] >= fork.value);
                    pending.extend([fork.children[1 - near], fork.children[near]]);
                }
            }
            if home == *root {
                break;
            }
            pending.push(tree.nodes[home as usize].sibling);
            home = tree.nodes[home as usize].parent;
        }

        let mut radii = [0.0; LANES];
        pack.nearest[K - 1].store_slice(&mut radii);
        for (&id, radius) in queries.partition.ids(leaf).iter().zip(radii) {
            found.set(queries.partition.row(id), radius);
        }
    }
}
