//! The neighbour statistic of two single columns, from the table of their levels.
//!
//! With the table's running sums, the count in a box takes four loads. The cost of a rearrangement
//! is then linear in the rows, where the general scan's is quadratic.

use fearless_simd::{dispatch, prelude::*, u16x32};
use fearless_simd_macros::simd;

use super::neighbors::{FAR, Levels, Scan, wanted_rows};
use crate::{Job, Result, simd};

/// A line of running sums is padded to whole vectors.
const LANES: usize = 32;
/// No bits and then all bits: a window on it masks a line from some level on.
static STEPS: [u16; 512] = {
    let (mut steps, mut place) = ([0; 512], 256);
    while place < 512 {
        (steps[place], place) = (u16::MAX, place + 1);
    }
    steps
};
/// One task takes rearrangements with about this many rows in all.
const ROWS_PER_TASK: usize = 1 << 13;
/// A radius is first sought among this many, around that of a like cell in an earlier arrangement.
const WINDOW: u8 = 16;

/// The first level of a range, and that after its last.
type Span = [u8; 2];
/// The number of rows below each fixed and moved level. Bytes index it without a check.
type Sums = [[u16; 256]; 256];

/// A column's distinct bytes, which are numbered in rising order.
struct Side {
    count: u8,
    /// The number of distinct bytes below each of -256, -255, ...
    below: [u8; 1024],
    /// All ones, or 0 for categories, which no radius merges.
    reach: u8,
}

impl Side {
    /// None if all bytes occur.
    fn new(levels: Levels) -> Option<Self> {
        let mut present = [false; 256];
        levels.values.iter().for_each(|&value| present[usize::from(value)] = true);
        let (mut below, mut count) = ([0; 1024], 0u8);
        for (place, below) in below.iter_mut().enumerate().skip(256) {
            *below = count;
            count = count.checked_add((present.get(place - 256) == Some(&true)).into())?;
        }
        Some(Self { count, below, reach: if levels.categorical > 0 { 0 } else { u8::MAX } })
    }

    #[inline(always)]
    fn within(&self, value: u8, radius: u8) -> Span {
        let (centre, radius) = (256 + usize::from(value), usize::from(radius & self.reach));
        [self.below[centre - radius], self.below[centre + radius + 1]]
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    moved: u8,
    fixed: u8,
    radius: u8,
    rows: u16,
    wanted: u16,
}

struct Table<'a> {
    scan: &'a Scan<'a>,
    moved: Side,
    fixed: Side,
    /// The block's rows, in one run for each fixed value.
    runs: Vec<&'a [u32]>,
    rows: usize,
    share: f32,
    digammas: &'a [f64],
}

struct Scratch {
    sums: Vec<[u16; 256]>,
    cells: Vec<Cell>,
    /// The last radius in each block of cells. It changes only the time of a search.
    recent: [[u8; 64]; 64],
}

/// [`Scan::sums`], or None unless both variables are single columns and nothing is given.
pub fn sums(
    job: &Job,
    scan: &Scan,
    (block, share): (&[u32], f32),
    digammas: &[f64],
    rows: &[u32],
) -> Option<Result<Vec<f64>>> {
    let n = scan.class_shares.len();
    if [scan.moved, scan.fixed, scan.given].map(|side| side.values.len()) != [n, n, 0] {
        return None;
    }
    let (moved, fixed) = (Side::new(scan.moved)?, Side::new(scan.fixed)?);
    let mut order = block.to_vec();
    order.sort_by_key(|&row| scan.fixed.values[row as usize]);
    let value_at = |&row: &u32| scan.fixed.values[row as usize];
    let runs = order.chunk_by(|a, b| value_at(a) == value_at(b)).collect();
    let table = Table { scan, moved, fixed, runs, rows: block.len(), share, digammas };
    let tasks = rows.chunks(n * ROWS_PER_TASK.div_ceil(block.len()));
    let scratch =
        || Scratch { sums: vec![[0; 256]; 256], cells: Vec::new(), recent: [[0; 64]; 64] };
    let parts = job.map_with(tasks, scratch, |scratch, rows| {
        let each = |rows| dispatch!(simd::level(), simd => sum(simd, &table, rows, scratch));
        Ok(rows.chunks(n).map(each).collect::<Vec<_>>())
    });
    Some(parts.map(|parts| parts.concat()))
}

#[simd]
fn sum<S: Simd>(simd: S, table: &Table, rows: &[u32], scratch: &mut Scratch) -> f64 {
    let (Table { moved, fixed, .. }, Scratch { sums, cells, recent }) = (table, scratch);
    let sums = sums.first_chunk_mut().expect("all lines");
    fill(simd, table, rows, sums, cells);
    let count = |[left, right]: Span, [low, high]: Span| {
        let at = |x: u8, y: u8| sums[usize::from(y)][usize::from(x)];
        (at(right, high) - at(left, high)) - (at(right, low) - at(left, low))
    };
    // All cells take each step of a bisection together, so that their loads overlap.
    let bisect = |cells: &mut [Cell], bits: u32| {
        for step in (0..bits).rev().map(|bit| 1 << bit) {
            for cell in cells.iter_mut() {
                let tried = cell.radius + (step - 1);
                let found = count(moved.within(cell.moved, tried), fixed.within(cell.fixed, tried));
                cell.radius += step * u8::from(found < cell.wanted);
            }
        }
    };
    let place = |cell: &Cell| (usize::from(cell.fixed / 4), usize::from(cell.moved / 4));
    let start = |cell: &Cell| {
        recent[place(cell).0][place(cell).1].saturating_sub(WINDOW / 2).min(FAR - WINDOW)
    };
    cells.iter_mut().for_each(|cell| cell.radius = start(cell));
    bisect(cells, WINDOW.ilog2());
    // A radius at either end of its window may lie beyond it.
    let (mut doubts, mut len) = (vec![0; cells.len() + 1], 0);
    for (index, cell) in cells.iter().enumerate() {
        let is_first = (cell.radius == start(cell)) & (cell.radius > 0);
        doubts[len] = index;
        len += usize::from(is_first | (cell.radius == start(cell) + (WINDOW - 1)));
    }
    let mut again = Vec::from_iter(doubts[..len].iter().map(|&at| Cell { radius: 0, ..cells[at] }));
    bisect(&mut again, u8::BITS);
    doubts.iter().zip(again).for_each(|(&at, cell)| cells[at] = cell);

    let psi = |count: u16| table.digammas[usize::from(count)];
    let mut total = 0.0;
    for cell in cells.iter() {
        let radius = cell.radius.min(FAR - 1);
        recent[place(cell).0][place(cell).1] = radius;
        let (xs, ys) = (moved.within(cell.moved, radius), fixed.within(cell.fixed, radius));
        let joint = psi(count(xs, ys)) - psi(count(xs, [0, fixed.count]));
        let rest = psi(table.rows as u16) - psi(count([0, moved.count], ys));
        total += f64::from(cell.rows) * (joint + rest);
    }
    total
}

/// Lists the occupied cells, and makes `sums` the number of rows below each pair of levels.
#[inline(always)]
fn fill<S: Simd>(simd: S, table: &Table, rows: &[u32], sums: &mut Sums, cells: &mut Vec<Cell>) {
    let Table { scan, moved, fixed, runs, .. } = table;
    let vectors = usize::from(moved.count) / LANES + 1;
    cells.clear();
    let (mut line, mut written) = ([0u16; 256], 1);
    let (mut sizes, mut sources) = ([0u16; 256], [0u32; 257]);
    let value_at = |row: u32| scan.fixed.values[row as usize];
    for &run in runs {
        let level = usize::from(fixed.within(value_at(run[0]), 0)[0]);
        sums[written..=level].iter_mut().for_each(|sums| *sums = line);
        written = level + 1;
        let mut distinct = 0;
        for &row in run {
            let source = rows[row as usize];
            let size = &mut sizes[usize::from(scan.moved.values[source as usize])];
            sources[distinct] = source;
            distinct += usize::from(*size == 0);
            *size += 1;
        }
        let peers = if fixed.reach == 0 { run.len() } else { table.rows };
        for &source in &sources[..distinct] {
            let value = scan.moved.values[source as usize];
            let rows = std::mem::take(&mut sizes[usize::from(value)]);
            let steps = &STEPS[256 - usize::from(moved.within(value, 0)[1])..][..256];
            let lanes =
                line.as_chunks_mut::<LANES>().0.iter_mut().zip(steps.as_chunks::<LANES>().0);
            for (sums, steps) in lanes.take(vectors) {
                let added = u16x32::from_slice(simd, steps) & rows;
                (u16x32::from_slice(simd, sums) + added).store_slice(sums);
            }
            let k = table.share * peers as f32;
            let wanted = wanted_rows(k, scan.class_shares[source as usize]);
            cells.push(Cell { moved: value, fixed: value_at(run[0]), radius: 0, rows, wanted });
        }
    }
    sums[written..=fixed.count.into()].iter_mut().for_each(|sums| *sums = line);
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use rand::seq::SliceRandom;

    use super::*;
    use crate::fuzz;

    /// A constant conditioning column changes nothing, but takes the general scan.
    #[test]
    fn fuzz_against_the_scan() {
        let job = Job::new().unwrap();
        fuzz::run(40, |random| {
            let n = random.random_range(2..400);
            let [x, y] = [0; 2].map(|_| {
                let step = 1 << random.random_range(0..8);
                Vec::from_iter((0..n).map(|_| random.random_range(0..FAR) / step * step))
            });
            let [moved, fixed] =
                [&x, &y].map(|values| Levels { values, categorical: random.random_range(0..2) });
            let share = |&own: &u8| match moved.categorical {
                0 => 1.0,
                _ => x.iter().filter(|&&value| value == own).count() as f32 / n as f32,
            };
            let class_shares = &Vec::from_iter(x.iter().map(share));
            let mut rows = Vec::from_iter((0..3 * n).map(|place| place % n));
            rows.chunks_mut(n as usize).for_each(|rows| rows.shuffle(random));
            let block = &rows[..random.random_range(1..=n) as usize];
            let [quick, general] = [&[][..], &vec![0; x.len()]].map(|values| {
                let given = Levels { values, categorical: 0 };
                Scan { moved, fixed, given, class_shares }.sums(&job, block, 0.2, &rows).unwrap()
            });
            assert!(quick.iter().zip(general).all(|(a, b)| (a - b).abs() < 1e-9));
        });
    }
}
