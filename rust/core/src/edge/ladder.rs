//! The default ensemble for a pair of continuous columns that are no longer than the sample.
//!
//! Widths come from one geometric ladder. So a column's cells and entropy on each rung serve all
//! its pairs, and a pair only counts its joint cells, on consecutive rungs.

use std::sync::OnceLock;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::column::Column;
use super::ensemble::{GRIDS, SPAN};
use super::entropy::{Profile, Tally, corrected};
use super::extrapolation::{Member, to_zero_width};
use super::family::{MAX_SINGLETONS, MAX_WIDTH, shift};
use super::grid::Axis;
use super::layout::fingerprint;
use super::sheppard::{covariance, noise};
use crate::simd;

/// The last is about as fine as the codes.
const RUNGS: usize = 49;
/// The first that can be a pair's finest. Its width is [`MAX_WIDTH`].
const FIRST: usize = GRIDS - 1;
/// The finest rung stays this far within the limits on singletons. Finer ones are no more accurate.
const MARGIN: f64 = 0.83;
/// From this many nats, the estimate gains from widths that lie between the rungs.
const STRONG: f64 = 0.75;
/// More than a continuous column has.
const MOST_CODES: usize = 1024;

/// The log of the ratio between the widths of neighbouring rungs.
fn log_ratio() -> f64 {
    SPAN.ln() / FIRST as f64
}

fn width(rung: usize) -> f64 {
    MAX_WIDTH * ((FIRST as f64 - rung as f64) * log_ratio()).exp()
}

/// A column cut at one width.
struct Rung {
    /// Each row's cell, among the `count` occupied ones.
    cells: Vec<u8>,
    count: usize,
    noise: f64,
    tally: Tally,
}

impl Rung {
    /// None if it has too many cells for a byte.
    fn new(column: &Column, axis: Axis) -> Option<Self> {
        let (mut of_code, mut sizes) = ([0; MOST_CODES], Vec::with_capacity(256));
        for codes in axis.cell_codes(column.codes) {
            let share = column.moments[codes.end][0] - column.moments[codes.start][0];
            if share > 0.0 {
                of_code[codes].fill(u8::try_from(sizes.len()).ok()?);
                sizes.push((share * column.rows() as f64 + 0.5) as u32);
            }
        }
        let cells = column.sample.iter().map(|&code| of_code[code as usize % MOST_CODES]).collect();
        let (count, tally) = (sizes.len(), Profile::new(sizes.into_iter()).tally());
        Some(Self { cells, count, noise: noise(column, axis), tally })
    }
}

/// A column as the first or the second of a pair, whose offsets differ. It is filled on demand.
struct Side<'a> {
    column: &'a Column<'a>,
    place: usize,
    phase: f64,
    rungs: [OnceLock<Option<Rung>>; RUNGS],
    /// By the finest rung: the entropies from there on.
    entropies: [OnceLock<Vec<f64>>; RUNGS],
}

impl Side<'_> {
    fn rung(&self, rung: usize) -> Option<&Rung> {
        let cut = || {
            let shift = shift(self.phase, self.place, rung);
            Rung::new(self.column, Axis::new(self.column, width(rung), shift, f64::INFINITY))
        };
        self.rungs[rung].get_or_init(cut).as_ref()
    }

    /// The rungs of an estimate, from its finest to its widest, and the entropy on each.
    fn from(&self, finest: usize) -> Option<(Vec<&Rung>, &[f64])> {
        let rungs = (0..GRIDS).map(|step| self.rung(finest - step)).collect::<Option<Vec<_>>>()?;
        let find = || corrected(&Vec::from_iter(rungs.iter().map(|rung| rung.tally)));
        let entropies = self.entropies[finest].get_or_init(find);
        Some((rungs, entropies))
    }
}

pub struct Ladder<'a> {
    sides: [Side<'a>; 2],
    variance: f64,
    fingerprint: u64,
}

impl<'a> Ladder<'a> {
    pub fn new(column: &'a Column<'a>, seed: u64) -> Option<Box<Self>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let side = |place| Side {
            column,
            place,
            phase: rng.random(),
            rungs: [const { OnceLock::new() }; RUNGS],
            entropies: [const { OnceLock::new() }; RUNGS],
        };
        (column.is_continuous() && column.sample.len() == column.rows()).then(|| {
            let variance =
                covariance(column.centred(), column.centred(), 1) + column.rounding_variance;
            Box::new(Self {
                sides: [0, 1].map(side),
                variance,
                fingerprint: fingerprint(&[column]),
            })
        })
    }

    /// None for [`STRONG`] dependence, and where the cells would be too many or too sparse.
    pub fn estimate(&self, other: &Self) -> Option<f64> {
        let (x, y) =
            if self.fingerprint <= other.fingerprint { (self, other) } else { (other, self) };
        let sides = [&x.sides[0], &y.sides[1]];
        let rows = sides[0].column.rows();
        let squared = covariance(sides[0].column.centred(), sides[1].column.centred(), 1).powi(2);
        let unexplained = |noises: [f64; 2]| {
            1.0 - squared / ((x.variance + noises[0]) * (y.variance + noises[1]))
        };

        if unexplained([0.0; 2]) < (-2.0 * STRONG).exp() {
            return None;
        }

        let (mut tallies, mut table) = ([None; RUNGS], Vec::new());
        let mut tally = |rung: usize| {
            if tallies[rung].is_none() {
                let rungs = [sides[0].rung(rung)?, sides[1].rung(rung)?];
                tallies[rung] =
                    Some(dispatch!(simd::level(), simd => count(simd, rungs, &mut table)));
            }
            tallies[rung]
        };
        // A normal pair leaves this share of its rows alone, over the squared width.
        let normal = std::f64::consts::TAU * unexplained([0.0; 2]).sqrt() / rows as f64;
        let finest = finest_rung(normal, rows, |rung| Some(tally(rung)?.singletons()))?;
        let joint = (0..GRIDS).map(|step| tally(finest - step)).collect::<Option<Vec<_>>>()?;
        let (entropies, (xs, of_x), (ys, of_y)) =
            (corrected(&joint), sides[0].from(finest)?, sides[1].from(finest)?);
        let member = |step: usize| Member {
            width: (xs[step].noise + ys[step].noise).sqrt(),
            singletons: joint[step].singletons(),
            binned: of_x[step] + of_y[step] - entropies[step],
            binning_loss: (unexplained([xs[step].noise, ys[step].noise]) / unexplained([0.0; 2]))
                .ln()
                / 2.0,
        };
        let members: [Member; GRIDS] = std::array::from_fn(member);
        Some(to_zero_width(&members, width(finest), rows)).filter(|&value| value < STRONG)
    }
}

/// About the finest rung whose share of `singletons` is below its width, as in `family`.
///
/// That share grows as one over the squared width, at a rate that starts as a `guess`.
fn finest_rung(
    guess: f64,
    rows: usize,
    mut singletons: impl FnMut(usize) -> Option<f64>,
) -> Option<usize> {
    let predicted = |rate: f64| {
        let rate = rate / MARGIN;
        let width = rate.cbrt().max((rate / MAX_SINGLETONS).sqrt());
        (FIRST + ((MAX_WIDTH / width).ln() / log_ratio()) as usize).min(RUNGS - 1)
    };
    let (mut rung, mut next) = (0, predicted(guess));
    while next > rung {
        rung = next;
        next = predicted(singletons(rung)?.max(0.1 / rows as f64) * width(rung).powi(2));
    }
    while singletons(rung)? > MARGIN * MAX_SINGLETONS.min(width(rung)) {
        rung = Some(rung - 1).filter(|&wider| wider >= FIRST)?;
    }
    Some(rung)
}

#[simd]
fn count<S: Simd>(simd: S, [x, y]: [&Rung; 2], table: &mut Vec<[u16; 32]>) -> Tally {
    table.clear();
    table.resize((x.count * y.count).div_ceil(32), [0; 32]);
    let (cells, mut keys) = (table.as_flattened_mut(), [0u16; 256]);
    for (xs, ys) in x.cells.chunks(256).zip(y.cells.chunks(256)) {
        for ((key, &a), &b) in keys.iter_mut().zip(xs).zip(ys) {
            *key = u16::from(a) * y.count as u16 + u16::from(b);
        }
        let (groups, last) = keys[..xs.len()].as_chunks::<8>();
        groups.iter().for_each(|keys| keys.iter().for_each(|&key| cells[usize::from(key)] += 1));
        last.iter().for_each(|&key| cells[usize::from(key)] += 1);
    }
    Tally::of_table(simd, table, x.cells.len() as u32)
}
