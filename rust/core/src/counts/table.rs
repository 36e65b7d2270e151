//! Counting classes, and pairs of classes.

use crate::{Job, Result};

const CHUNK: usize = 1 << 17;
/// Tables up to this size are counted chunk by chunk, on all threads.
const SMALL: usize = CHUNK / 8;

/// Each row's class, as a code below `count`.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    pub codes: &'a [u32],
    pub count: usize,
}

impl Classes<'_> {
    pub fn sizes(&self, job: &Job) -> Result<Vec<u32>> {
        tally(job, self.codes.len(), self.count, |rows, sizes| {
            self.codes[rows].iter().for_each(|&code| sizes[code as usize] += 1);
        })
    }
}

/// `cells` counters, to which `count` adds each range of rows.
fn tally(
    job: &Job,
    rows: usize,
    cells: usize,
    count: impl Fn(std::ops::Range<usize>, &mut [u32]) + Sync,
) -> Result<Vec<u32>> {
    let mut totals = vec![0; cells];
    let chunks = (0..rows).step_by(CHUNK).map(|start| start..rows.min(start + CHUNK));
    if cells > SMALL || rows <= CHUNK {
        for chunk in chunks {
            count(chunk, &mut totals);
            job.check()?;
        }
        return Ok(totals);
    }
    let parts = job.map(chunks, |chunk| {
        let mut part = vec![0; cells];
        count(chunk, &mut part);
        Ok(part)
    })?;
    for part in parts {
        totals.iter_mut().zip(part).for_each(|(total, count)| *total += count);
    }
    Ok(totals)
}

/// `values`, sorted by the class of their rows.
pub fn group(values: &[u32], by: Classes, sizes: &[u32]) -> Vec<u32> {
    let starts = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
    let mut next: Vec<u32> = starts.collect();
    let mut grouped = vec![0; values.len()];
    for (&value, &code) in values.iter().zip(by.codes) {
        grouped[next[code as usize] as usize] = value;
        next[code as usize] += 1;
    }
    grouped
}

/// The sizes that classes have, ascending, each with its number of classes.
/// Sums over it do not depend on how the classes are numbered.
pub struct Sizes(Vec<(u32, u32)>);

impl Sizes {
    pub fn new(sizes: &[u32]) -> Self {
        // Small sizes are many, and are counted. Large ones are few, and are sorted.
        let (mut small, mut large) = (vec![0; sizes.len().min(1024) + 1], Vec::new());
        for &size in sizes {
            match small.get_mut(size as usize) {
                Some(many) => *many += 1,
                None => large.push(size),
            }
        }
        large.sort_unstable();
        let small = (0..).zip(small).filter(|&(size, many)| size > 0 && many > 0);
        let large = large.chunk_by(u32::eq).map(|run| (run[0], run.len() as u32));
        Self(small.chain(large).collect())
    }

    pub fn as_slice(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.iter().copied()
    }

    pub fn rows(&self) -> u32 {
        self.iter().map(|(size, many)| size * many).sum()
    }
}

/// A contingency table: the size of each class of x and of y, and those of the cells.
pub struct Table {
    pub x: Vec<u32>,
    pub y: Vec<u32>,
    pub cells: Sizes,
}

impl Table {
    pub fn new(job: &Job, x: Classes, y: Classes) -> Result<Self> {
        if Self::is_dense(x, y) { Self::dense(job, x, y) } else { Self::sparse(job, x, y) }
    }

    /// Whether the table is small enough to hold whole.
    pub fn is_dense(x: Classes, y: Classes) -> bool {
        x.count * y.count <= 2 * x.codes.len() + 64
    }

    fn dense(job: &Job, x: Classes, y: Classes) -> Result<Self> {
        let cells = tally(job, x.codes.len(), x.count * y.count, |rows, cells| {
            for (&i, &j) in x.codes[rows.clone()].iter().zip(&y.codes[rows]) {
                cells[i as usize * y.count + j as usize] += 1;
            }
        })?;
        Ok(Self::of_cells(&cells, y.count))
    }

    /// The cells of the table in each class of `given`, unless they are too many to hold whole.
    pub fn cells_within(
        job: &Job,
        x: Classes,
        y: Classes,
        given: Classes,
    ) -> Result<Option<Vec<u32>>> {
        let size = x.count * y.count;
        let count = |rows: std::ops::Range<usize>, cells: &mut [u32]| {
            let pairs = x.codes[rows.clone()].iter().zip(&y.codes[rows.clone()]);
            for ((&i, &j), &class) in pairs.zip(&given.codes[rows]) {
                cells[class as usize * size + i as usize * y.count + j as usize] += 1;
            }
        };
        let is_dense = size.saturating_mul(given.count) <= 2 * x.codes.len();
        is_dense.then(|| tally(job, x.codes.len(), size * given.count, count)).transpose()
    }

    pub fn of_cells(cells: &[u32], width: usize) -> Self {
        let mut y_sizes = vec![0; width];
        let add_row = |row: &[u32]| {
            y_sizes.iter_mut().zip(row).for_each(|(size, count)| *size += count);
            row.iter().sum()
        };
        let x_sizes = cells.chunks(width).map(add_row).collect();
        Self { x: x_sizes, y: y_sizes, cells: Sizes::new(cells) }
    }

    /// Counts one row of the table at a time, so memory does not grow with its empty cells.
    fn sparse(job: &Job, x: Classes, y: Classes) -> Result<Self> {
        let x_sizes = x.sizes(job)?;
        let mut cells = group(y.codes, x, &x_sizes);
        job.check()?;
        let (mut row, mut rest) = (vec![0; y.count], &mut cells[..]);
        for &size in &x_sizes {
            let codes;
            (codes, rest) = rest.split_at_mut(size as usize);
            codes.iter().for_each(|&code| row[code as usize] += 1);
            // A cell's first code becomes its size, and its others 0.
            codes.iter_mut().for_each(|code| *code = std::mem::take(&mut row[*code as usize]));
        }
        Ok(Self { x: x_sizes, y: y.sizes(job)?, cells: Sizes::new(&cells) })
    }
}
