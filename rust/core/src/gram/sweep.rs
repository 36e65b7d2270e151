//! Visits the tiles of a matrix in parallel, and combines the results in a fixed order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::tile::SIDE;
use crate::{Job, Result};

/// The size of a kernel matrix. If it is symmetric, rows and columns are the same points.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub symmetric: bool,
}

/// A rectangle of tiles: one thread's piece of work.
pub(super) struct Patch {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    symmetric: bool,
}

impl Patch {
    /// Its tiles, less those below the diagonal of a symmetric matrix.
    pub fn tiles(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.rows.clone().flat_map(|i| self.columns.clone().map(move |j| (i, j)));
        all.filter(|(i, j)| !self.symmetric || i <= j)
    }
}

impl Shape {
    pub fn new(rows: usize, columns: Option<usize>) -> Self {
        Self { rows, columns: columns.unwrap_or(rows), symmetric: columns.is_none() }
    }

    pub fn row_blocks(&self) -> usize {
        self.rows.div_ceil(SIDE)
    }

    pub fn column_blocks(&self) -> usize {
        self.columns.div_ceil(SIDE)
    }

    /// Where the column blocks start, among all blocks of points.
    pub fn first_column(&self) -> usize {
        if self.symmetric { 0 } else { self.row_blocks() }
    }

    pub fn blocks(&self) -> usize {
        self.first_column() + self.column_blocks()
    }

    /// The number of tiles that a sweep visits.
    pub fn tiles(&self) -> usize {
        let (height, breadth) = (self.row_blocks(), self.column_blocks());
        if self.symmetric { height * (height + 1) / 2 } else { height * breadth }
    }

    /// How many rows and columns of a tile lie within the matrix.
    pub fn extent(&self, i: usize, j: usize) -> (usize, usize) {
        (SIDE.min(self.rows - i * SIDE), SIDE.min(self.columns - j * SIDE))
    }

    /// Patches whose sizes depend on the problem alone, so that sums do not depend on the threads.
    /// `dims` is the work for each pair: a wide problem is worth sharing out at a smaller size.
    pub fn patches(&self, dims: usize) -> Vec<Patch> {
        let (height, breadth) = (self.row_blocks(), self.column_blocks());
        let longest = height.max(breadth);
        let smallest = if dims > 32 && longest <= 8 { 2 } else { 4 };
        let side = (longest / 8).clamp(smallest, 16).max(longest / 256);
        let cuts = move |len: usize| (0..len).step_by(side).map(move |at| at..len.min(at + side));
        let symmetric = self.symmetric;
        cuts(height)
            .flat_map(|rows| cuts(breadth).map(move |columns| (rows.clone(), columns)))
            .filter(|(rows, columns)| !symmetric || rows.start <= columns.start)
            .map(|(rows, columns)| Patch { rows, columns, symmetric })
            .collect()
    }

    /// One patch for each of the row blocks, spanning all columns.
    pub fn strips(&self, blocks: impl Iterator<Item = usize>) -> Vec<Patch> {
        let strip =
            |i| Patch { rows: i..i + 1, columns: 0..self.column_blocks(), symmetric: false };
        blocks.map(strip).collect()
    }
}

/// Runs `visit` on each patch, and hands the results to `merge` in the patches' order. Each is
/// merged as soon as its turn comes, so only a few exist at a time.
pub(super) fn sweep<A: Send>(
    job: &Job,
    patches: &[Patch],
    visit: impl Fn(&Patch) -> A + Sync,
    merge: impl FnMut(&Patch, A) + Send,
) -> Result<()> {
    let queue = Mutex::new((0, BTreeMap::new(), merge));
    job.map(0..patches.len(), |index| {
        let result = visit(&patches[index]);
        let (turn, waiting, merge) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(index, result);
        while let Some(result) = waiting.remove(turn) {
            merge(&patches[*turn], result);
            *turn += 1;
        }
        Ok(())
    })?;
    Ok(())
}

/// Maps `task` over items of about `size` values each, in parallel unless that would cost more.
pub fn map_if_large<I: Send, R: Send>(
    job: &Job,
    size: usize,
    items: Vec<I>,
    task: impl Fn(I) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if size < 4096 { items.into_iter().map(task).collect() } else { job.map(items, task) }
}
