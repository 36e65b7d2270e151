//! KSG for two heavily tied columns, from the table of their distinct values.
//!
//! Elsewhere, ties are broken with noise. Here each row gets its mean term over all such noise,
//! which has less variance and costs only as much as the table's occupied cells.
//!
//! If a row's cell has m > k rows, its box stays within the cell, and the mean is exactly
//! ψ(m) + ψ(n) - ψ(n_x) - ψ(n_y), where n_x and n_y rows share its x and its y. Otherwise the k-th
//! neighbour lies on a face of the box, among rows that noise would put in random order. The number
//! of the face's rows that come before that neighbour is then negative hypergeometric.

use fearless_simd::dispatch;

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
/// The boxes of about this many cells grow together.
const BATCH: usize = MOST / 4;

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

    fn count(&self) -> usize {
        self.coded.sizes.len()
    }

    #[inline(always)]
    fn rows_in(&self, [start, end]: Span) -> u32 {
        self.below[end as usize] - self.below[start as usize]
    }

    /// The distances from a level to the next levels below and above a span around it.
    #[inline(always)]
    fn gaps(&self, level: u32, [start, end]: Span) -> [f64; 2] {
        match self.scores.get(level as usize + 1) {
            Some(own) => [own - self.scores[start as usize], self.scores[end as usize + 1] - own],
            None => [f64::INFINITY; 2],
        }
    }
}

pub fn suits(x_levels: usize, y_levels: usize, rows: usize) -> bool {
    x_levels * y_levels <= CELLS_PER_ROW * rows
}

/// An occupied cell, and the largest box around it that is known to hold too few neighbours.
#[derive(Clone, Copy, Default)]
struct Search {
    cell: [u32; 2],
    inner: [Span; 2],
    within: u32,
    k: u32,
}

/// A search that has ended, with the next box and the rows in that.
type Found = (Search, [Span; 2], u32);

#[derive(Default)]
pub struct Table {
    cells: Vec<u32>,
    /// The number of rows below each pair of levels, with one more level in each direction.
    sums: Vec<u32>,
    searches: Vec<Search>,
    found: Vec<Found>,
    faces: Box<Faces>,
}

impl Table {
    /// None if the table is too large. Only `x` may hold classes.
    pub fn estimate(
        &mut self,
        job: &Job,
        [x, y]: [&Levels; 2],
        k: usize,
        pointwise: bool,
    ) -> Result<Option<Estimate>> {
        let (rows, width) = (x.coded.codes.len(), y.count());
        if !suits(x.count(), width, rows) {
            return Ok(None);
        }
        let large = x.count() * width > 1 << 12;
        let _room = large.then(|| reserve(16 * x.count() * width)).transpose()?;
        x.coded.cross(&y.coded, &mut self.cells);
        self.accumulate(width);
        let Self { cells, sums, searches, found, faces } = self;
        searches.resize(2 * BATCH, Search::default());
        found.resize(2 * BATCH, Found::default());

        let mut values = vec![0.0; if pointwise { cells.len() } else { 0 }];
        let (mut total, whole) = (0, term(rows as u32, 1));
        let mut record = |[a, b]: [u32; 2], value: f64| {
            let cell = a as usize * width + b as usize;
            total += i128::from(cells[cell]) * i128::from(((whole + value) * UNIT) as i64);
            if pointwise {
                values[cell] = whole + value;
            }
        };
        let mut waiting = 0;
        for (a, (line, &own)) in (0..).zip(cells.chunks_exact(width).zip(&x.coded.sizes)) {
            let k =
                if x.scores.is_empty() { own.saturating_sub(1).min(k as u32) } else { k as u32 };
            for (start, part) in (0..).step_by(BATCH).zip(line.chunks(BATCH)) {
                for (b, &within) in (start..).zip(part) {
                    if within > k {
                        let margins = term(own, 1) + term(y.coded.sizes[b as usize], 1);
                        // Alone in its class, a row is no evidence.
                        record([a, b], if k == 0 { -whole } else { term(within, 1) - margins });
                    }
                    let inner = [[a, a + 1], [b, b + 1]];
                    searches[waiting] = Search { cell: [a, b], inner, within, k };
                    waiting += usize::from(within.wrapping_sub(1) < k);
                }
                let is_last = a as usize + 1 == x.count() && start as usize + BATCH >= width;
                if waiting >= BATCH || is_last {
                    grow(sums, [x, y], &mut searches[..waiting], found);
                    let found = &found[..std::mem::take(&mut waiting)];
                    for (index, each) in found.iter().enumerate() {
                        note_faces(faces, 2 * index, [x, y], each);
                    }
                    let means = dispatch!(simd::level(), _ => faces.mean_digammas(2 * found.len()));
                    for ((search, ..), [a, b]) in found.iter().zip(means.as_chunks().0) {
                        record(search.cell, term(search.k, 1) - (a + b));
                    }
                }
            }
            if large {
                job.check()?;
            }
        }
        let value = total as f64 / UNIT / rows as f64;
        let at = |(&a, &b): (&u32, &u32)| values[a as usize * width + b as usize];
        Ok(Some(Estimate {
            value,
            headroom: whole - term(k as u32, 1) - value,
            pointwise: pointwise
                .then(|| x.coded.codes.iter().zip(&y.coded.codes).map(at).collect()),
            weight: rows as f64,
        }))
    }

    fn accumulate(&mut self, width: usize) {
        self.sums.clear();
        self.sums.resize((self.cells.len() / width + 1) * (width + 1), 0);
        let mut lines = self.sums.chunks_exact_mut(width + 1);
        let mut above = lines.next().expect("a line of zeros");
        for (line, cells) in lines.zip(self.cells.chunks_exact(width)) {
            let mut run = 0;
            for ((sum, above), cell) in line[1..].iter_mut().zip(&above[1..]).zip(cells) {
                run += cell;
                *sum = above + run;
            }
            above = line;
        }
    }
}

/// Widens each box a level at a time, until it holds k neighbours. The boxes take each step
/// together, with no branch on its outcome, so that their loads overlap.
fn grow(sums: &[u32], [x, y]: [&Levels; 2], searches: &mut [Search], found: &mut [Found]) {
    let (stride, mut open, mut ended) = (y.count() + 1, searches.len(), 0);
    let below = |a: u32, b: u32| sums[a as usize * stride + b as usize];
    while open > 0 {
        for index in 0..std::mem::take(&mut open) {
            let search @ Search { cell: [a, b], inner, .. } = searches[index];
            let ([left, right], [down, up]) = (x.gaps(a, inner[0]), y.gaps(b, inner[1]));
            let radius = smaller(smaller(left, right), smaller(down, up));
            let widen = |[start, end]: Span, low: f64, high: f64| {
                [start - u32::from(low <= radius), end + u32::from(high <= radius)]
            };
            let outer @ [xs, ys] = [widen(inner[0], left, right), widen(inner[1], down, up)];
            let strip = |a: u32| below(a, ys[1]) - below(a, ys[0]);
            let reached = strip(xs[1]) - strip(xs[0]);
            found[ended] = (search, outer, reached);
            searches[open] = Search { inner: outer, within: reached, ..search };
            ended += usize::from(reached > search.k);
            open += usize::from(reached <= search.k);
        }
    }
}

/// Notes the marginal counts, in x and then in y, of a row whose k-th neighbour is on a face of the
/// outer box.
#[inline(always)]
fn note_faces(
    faces: &mut Faces,
    at: usize,
    sides: [&Levels; 2],
    &(search, outer, reached): &Found,
) {
    let (on_faces, wanted) = (reached - search.within, search.k + 1 - search.within);
    for (side, levels) in sides.into_iter().enumerate() {
        let inside = levels.rows_in(search.inner[side]);
        faces.set(at + side, inside, levels.rows_in(outer[side]) - inside, on_faces, wanted);
    }
}
