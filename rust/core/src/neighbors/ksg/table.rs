//! KSG for two heavily tied columns, from the table of their distinct values.
//!
//! Elsewhere, ties are broken with noise. Here each row gets its mean term over all such noise,
//! which has less variance and costs only as much as the table's occupied cells.
//!
//! If a row's cell has m > k rows, its box stays within the cell, and the mean is exactly
//! ψ(m) + ψ(n) - ψ(n_x) - ψ(n_y), where n_x and n_y rows share its x and its y. Otherwise the k-th
//! neighbour lies on a face of the box, among rows that noise would put in random order. The number
//! of the face's rows that come before that neighbour is then negative hypergeometric.

use fearless_simd::{dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::Estimate;
use super::faces::{Faces, MOST};
use super::terms::term;
use crate::counts::{Coded, pool_singletons};
use crate::memory::reserve;
use crate::neighbors::line::smaller;
use crate::{Job, Result, simd};

/// A larger table takes longer than a search among the rows.
const CELLS_PER_ROW: usize = 4;
/// Terms are summed as whole multiples of 1 / `UNIT`, so that the order of x and y cannot matter.
const UNIT: f64 = (1u64 << 52) as f64;
/// The boxes of this many cells grow together.
const BATCH: usize = MOST / 2;
const LANES: usize = 16;

/// The first level of a range, and that after its last.
type Span = [u32; 2];

/// A column's distinct values, or its classes.
pub struct Levels {
    coded: Coded,
    /// The normal score of each level, between two infinities. Empty for classes.
    scores: Vec<f64>,
    /// The number of rows below each level, and then all rows.
    below: Vec<u32>,
}

impl Levels {
    /// `codes` number the ascending `scores`.
    pub fn of_numbers(codes: Vec<u32>, scores: &[f64]) -> Self {
        let padded = [&[f64::NEG_INFINITY], scores, &[f64::INFINITY]].concat();
        Self::new(Coded::new(codes, scores.len()), padded)
    }

    pub fn of_classes(codes: &[u32]) -> Self {
        let count = codes.iter().max().map_or(0, |&last| last as usize + 1);
        let coded = Coded::new(codes.to_vec(), count);
        let pooled = pool_singletons(codes, &coded.sizes).map(|codes| Coded::new(codes, count));
        Self::new(pooled.unwrap_or(coded), Vec::new())
    }

    fn new(coded: Coded, scores: Vec<f64>) -> Self {
        let mut below = vec![0; coded.sizes.len() + 1];
        (0..coded.sizes.len())
            .for_each(|level| below[level + 1] = below[level] + coded.sizes[level]);
        Self { coded, scores, below }
    }

    pub fn count(&self) -> usize {
        self.coded.sizes.len()
    }

    #[inline(always)]
    fn rows_in(&self, [start, end]: Span) -> u32 {
        self.below[end as usize] - self.below[start as usize]
    }

    /// The distances from a level to the next levels below and above a span around it.
    #[inline(always)]
    fn gaps(&self, level: u32, [start, end]: Span) -> [f64; 2] {
        let own = self.scores[level as usize + 1];
        [own - self.scores[start as usize], self.scores[end as usize + 1] - own]
    }
}

pub fn suits(x_levels: usize, y_levels: usize, rows: usize) -> bool {
    x_levels * y_levels <= (CELLS_PER_ROW * rows).min(1 << 31)
}

/// A box of cells, and the number of rows in it.
#[derive(Clone, Copy)]
struct Cells {
    spans: [Span; 2],
    rows: u32,
}

/// An occupied cell, and its last two boxes. In the end, only the outer one holds k neighbours.
struct Search {
    cell: [u32; 2],
    k: u32,
    inner: Cells,
    outer: Cells,
}

#[derive(Default)]
pub struct Table {
    cells: Vec<u32>,
    /// The number of rows below each pair of levels, with one more level in each direction.
    sums: Vec<u32>,
    /// The places of the cells with more than k rows, and of the other occupied ones.
    lists: [Vec<u32>; 2],
    searches: Vec<Search>,
    faces: Box<Faces>,
}

impl Table {
    /// The levels must be few enough for [`suits`]. Only `x` may hold classes.
    pub fn estimate(
        &mut self,
        job: &Job,
        [x, y]: [&Levels; 2],
        k: usize,
        pointwise: bool,
    ) -> Result<Estimate> {
        let (rows, width, k) = (x.coded.codes.len(), y.count(), k as u32);
        let stride = (width + 1).next_multiple_of(LANES);
        let large = x.count() * stride > 1 << 12;
        let _room = large.then(|| reserve(x.count() * (20 * width + 4 * stride))).transpose()?;
        let Self { cells, sums, lists, searches, faces } = self;
        x.coded.cross(&y.coded, cells);
        let [full, sparse] = dispatch!(simd::level(), simd => list_cells(simd, cells, k, lists));
        if !sparse.is_empty() {
            dispatch!(simd::level(), simd => accumulate(simd, cells, [x.count(), width], stride, sums));
        }

        let mut values = vec![0.0; if pointwise { cells.len() } else { 0 }];
        let (mut total, whole) = (0, term(rows as u32, 1));
        let mut record = |[a, b]: [u32; 2], value: f64| {
            let cell = a as usize * width + b as usize;
            total += i128::from(cells[cell]) * i128::from(((whole + value) * UNIT) as i64);
            if pointwise {
                values[cell] = whole + value;
            }
        };
        let at =
            |&place: &u32| ([place / width as u32, place % width as u32], cells[place as usize]);
        let in_cell = |[a, b]: [u32; 2], rows: u32| {
            term(rows, 1)
                - (term(x.coded.sizes[a as usize], 1) + term(y.coded.sizes[b as usize], 1))
        };
        full.iter().map(at).for_each(|(cell, rows)| record(cell, in_cell(cell, rows)));
        for batch in sparse.chunks(BATCH) {
            searches.clear();
            for (cell @ [a, b], rows) in batch.iter().map(at) {
                let k = if x.scores.is_empty() { k.min(x.coded.sizes[a as usize] - 1) } else { k };
                let own = Cells { spans: [[a, a + 1], [b, b + 1]], rows };
                match k {
                    // Alone in its class, a row is no evidence.
                    0 => record(cell, -whole),
                    _ if rows > k => record(cell, in_cell(cell, rows)),
                    _ => searches.push(Search { cell, k, inner: own, outer: own }),
                }
            }
            match x.scores.is_empty() {
                true => grow::<true>(sums, stride, [x, y], searches),
                false => grow::<false>(sums, stride, [x, y], searches),
            }
            for (index, search) in searches.iter().enumerate() {
                note_faces(faces, 2 * index, [x, y], search);
            }
            let means = dispatch!(simd::level(), _ => faces.mean_digammas(2 * searches.len()));
            for (search, [a, b]) in searches.iter().zip(means.as_chunks().0) {
                record(search.cell, term(search.k, 1) - (a + b));
            }
            if large {
                job.check()?;
            }
        }
        let value = total as f64 / UNIT / rows as f64;
        let at = |(&a, &b): (&u32, &u32)| values[a as usize * width + b as usize];
        Ok(Estimate {
            value,
            headroom: whole - term(k, 1) - value,
            pointwise: pointwise
                .then(|| x.coded.codes.iter().zip(&y.coded.codes).map(at).collect()),
            weight: rows as f64,
        })
    }
}

/// Fills [`Table::lists`], and pads `cells` with a vector of zeros.
#[simd]
fn list_cells<'a, S: Simd>(
    simd: S,
    cells: &mut Vec<u32>,
    k: u32,
    lists: &'a mut [Vec<u32>; 2],
) -> [&'a [u32]; 2] {
    cells.extend([0; LANES]);
    if lists[0].len() < cells.len() {
        lists.iter_mut().for_each(|list| list.resize(cells.len(), 0));
    }
    let (mut places, mut lens) = (u32x16::from_fn(simd, |lane| lane as u32), [0; 2]);
    for part in cells.as_chunks::<LANES>().0 {
        let rows = u32x16::from_slice(simd, part);
        for (side, chosen) in [rows.simd_gt(k), (rows - 1).simd_lt(k)].into_iter().enumerate() {
            places.compress(chosen).store_slice(&mut lists[side][lens[side]..][..LANES]);
            lens[side] += chosen.to_bitmask().count_ones() as usize;
        }
        places += LANES as u32;
    }
    [&lists[0][..lens[0]], &lists[1][..lens[1]]]
}

/// Fills [`Table::sums`] from the padded `cells`. What lies past a line's last level is never read.
#[simd]
fn accumulate<S: Simd>(
    simd: S,
    cells: &[u32],
    [height, width]: [usize; 2],
    stride: usize,
    sums: &mut Vec<u32>,
) {
    sums.resize(sums.len().max((height + 1) * stride), 0);
    let mut lines = sums.chunks_exact_mut(stride);
    let mut above = lines.next().expect("a line of zeros");
    above.fill(0);
    for (a, line) in lines.take(height).enumerate() {
        let mut before = 0;
        for at in (0..stride).step_by(LANES) {
            let own = u32x16::from_slice(simd, &cells[a * width + at..][..LANES]);
            let mut run = own + own.shift_elements_right::<1>(0);
            run += run.shift_elements_right::<2>(0);
            run += run.shift_elements_right::<4>(0);
            run += run.shift_elements_right::<8>(0);
            let sum = u32x16::from_slice(simd, &above[at..][..LANES]) + (run - own) + before;
            sum.store_slice(&mut line[at..][..LANES]);
            before = run[LANES - 1].wrapping_add(before);
        }
        above = line;
    }
}

/// Widens each box a level at a time, until it holds k neighbours. The boxes take each step
/// together, with no branch on its outcome, so that their loads overlap.
#[inline(never)]
fn grow<const CLASSES: bool>(
    sums: &[u32],
    stride: usize,
    [x, y]: [&Levels; 2],
    searches: &mut [Search],
) {
    let below = |a: u32, b: u32| sums[a as usize * stride + b as usize];
    let mut open: [u8; BATCH] = std::array::from_fn(|index| index as u8);
    let mut len = searches.len();
    while len > 0 {
        for at in 0..std::mem::take(&mut len) {
            let index = open[at % BATCH];
            let search = &mut searches[usize::from(index)];
            let ([a, b], inner @ Cells { spans: [mut xs, ys], .. }) = (search.cell, search.outer);
            let widen = |[start, end]: Span, [low, high]: [f64; 2], radius: f64| {
                [start - u32::from(low <= radius), end + u32::from(high <= radius)]
            };
            let along_y @ [down, up] = y.gaps(b, ys);
            let mut radius = smaller(down, up);
            if !CLASSES {
                let along_x @ [left, right] = x.gaps(a, xs);
                radius = smaller(smaller(left, right), radius);
                xs = widen(xs, along_x, radius);
            }
            let ys = widen(ys, along_y, radius);
            let strip = |a: u32| below(a, ys[1]) - below(a, ys[0]);
            let rows = strip(xs[1]) - strip(xs[0]);
            (search.inner, search.outer) = (inner, Cells { spans: [xs, ys], rows });
            open[len % BATCH] = index;
            len += usize::from(rows <= search.k);
        }
    }
}

/// Notes the marginal counts, in x and then in y, of a row whose k-th neighbour is on a face of the
/// outer box.
#[inline(always)]
fn note_faces(faces: &mut Faces, at: usize, sides: [&Levels; 2], search: &Search) {
    let Search { k, inner, outer, .. } = search;
    let (on_faces, wanted) = (outer.rows - inner.rows, k + 1 - inner.rows);
    for (side, levels) in sides.into_iter().enumerate() {
        let inside = levels.rows_in(inner.spans[side]);
        faces.set(at + side, inside, levels.rows_in(outer.spans[side]) - inside, on_faces, wanted);
    }
}
