//! Chooses the widths and offsets of an estimate's grids.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::column::{STEP, Sample};
use super::counts::Counter;
use super::grid::{Axis, Grid};
use super::layout::Layout;
use super::sheppard::Covariance;
use crate::memory::reserve;
use crate::{Job, Result};

/// The finest grid leaves at most this share of the rows alone in their cell. If cells of
/// `MAX_WIDTH` normal scores leave more, no estimate is made.
pub const MAX_SINGLETONS: f64 = 0.35;
pub const MAX_WIDTH: f64 = 1.5;
/// Past this many rows, the occupied cells grow as their square root, which is the paper's rate.
pub const MANY_ROWS: usize = 1 << 17;
/// Grids stop getting finer at about this many well-filled cells, which bounds the memory.
const MAX_OCCUPIED: f64 = (1 << 18) as f64;
/// With three columns or more, the few rows beyond this score would double the size of the tables.
const REACH: f64 = 3.4;
/// The most codes in a sample that tries out widths.
const MAX_TRIAL_CODES: usize = 1 << 24;

/// The offset of a grid along the continuous column with this place, as a share of a cell.
pub fn shift(phase: f64, place: usize, grid: usize) -> f64 {
    // Steps of sqrt(prime) spread the offsets evenly, in each column and between any two.
    const PRIMES: [f64; 10] = [2.0, 3.0, 7.0, 5.0, 11.0, 13.0, 19.0, 29.0, 23.0, 31.0];
    (phase + grid as f64 * PRIMES[place % PRIMES.len()].sqrt()).fract()
}

/// The grids of one estimate, which differ in width and in offset.
pub struct Family<'a> {
    layout: &'a Layout<'a>,
    /// For each column, its width over the grid's, and its offset in the first grid.
    relative_widths: Vec<f64>,
    phases: Vec<f64>,
}

impl<'a> Family<'a> {
    pub fn new(layout: &'a Layout<'a>, seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let phase = |continuous: bool| if continuous { rng.random() } else { 0.0 };
        let phases =
            layout.columns.iter().map(|column| column.is_continuous()).map(phase).collect();
        Self { layout, relative_widths: vec![1.0; layout.columns.len()], phases }
    }

    /// Narrows the cells along columns that the others predict well, at the same volume.
    pub fn adapted(mut self, joint: &Covariance) -> Self {
        let columns = &self.layout.columns;
        let continuous = || (0..columns.len()).filter(|&i| columns[i].is_continuous());
        continuous()
            .for_each(|i| self.relative_widths[i] = joint.residual_deviation(i).max(0.1).sqrt());
        let log_volume: f64 = self.relative_widths.iter().map(|width| width.ln()).sum();
        let typical = (log_volume / self.layout.dimension() as f64).exp();
        continuous().for_each(|i| self.relative_widths[i] /= typical);
        self
    }

    pub fn grid(&self, width: f64, index: usize) -> Option<Grid> {
        let reach = if self.layout.dimension() > 2 { REACH } else { f64::INFINITY };
        let mut continuous = 0;
        let axes = self.layout.columns.iter().enumerate().map(|(i, column)| {
            let shift = shift(self.phases[i], continuous, index);
            continuous += usize::from(column.is_continuous());
            Axis::new(column, width * self.relative_widths[i], shift, reach)
        });
        Grid::new(axes.collect())
    }

    /// The share of these rows that are alone at this width, and the number of occupied cells.
    fn trial(&self, width: f64, codes: &[&[u32]]) -> Result<(f64, usize)> {
        let rows = codes[0].len();
        let Some(grid) = self.grid(width, 0) else { return Ok((1.0, rows)) };
        let mut counter = Counter::new(&grid, rows, rows / 2)?;
        counter.add(&grid, codes)?;
        let (singletons, occupied) = counter.occupancy()?;
        Ok((singletons as f64 / rows as f64, occupied))
    }

    /// The finest width for all rows, judged from some of them, and the cells that it will fill.
    fn width_from(&self, codes: &[&[u32]]) -> Result<Option<(f64, f64)>> {
        let dimension = self.layout.dimension() as f64;
        // Past six columns, the correction for sparse cells errs on heavy tails.
        let most_singletons = MAX_SINGLETONS * (6.0 / dimension).min(1.0).powf(2.5);
        let (singletons, mut occupied) = self.trial(MAX_WIDTH, codes)?;
        if singletons > most_singletons {
            return Ok(None);
        }
        // Sparse cells bias in proportion to the rows that are singletons, and wide ones to their
        // width.
        let (mut fine, mut width) = (STEP, MAX_WIDTH);
        for _ in 0..7 {
            let middle = (fine * width).sqrt();
            match self.trial(middle, codes)? {
                (singletons, _) if singletons > most_singletons.min(middle * dimension / 2.0) => {
                    fine = middle
                }
                (_, cells) => (width, occupied) = (middle, cells),
            }
        }
        let occupied = occupied as f64;
        let (rows, tried) = (self.layout.rows() as f64, codes[0].len() as f64);
        let many = (MANY_ROWS as f64).clamp(tried, rows);
        let more_cells = (many / tried).powf(dimension / (dimension + 1.0)) * (rows / many).sqrt();
        let more_cells = more_cells.min((MAX_OCCUPIED / occupied).max(1.0));
        let finer = (width / more_cells.powf(1.0 / dimension)).max(STEP);
        if self.grid(finer / 1.1, 0).is_none() {
            return Ok(Some((width, occupied)));
        }
        Ok(Some((finer, occupied * more_cells)))
    }

    /// Tries ever larger samples, since one may be too sparse where all the rows are not.
    pub fn finest_width(&self, job: &Job, seed: u64) -> Result<Option<(f64, f64)>> {
        let (columns, rows) = (&self.layout.columns, self.layout.rows());
        let codes: Vec<&[u32]> = columns.iter().map(|column| &column.sample[..]).collect();
        let (mut found, mut size) = (self.width_from(&codes)?, codes[0].len());
        let most = rows.min(MAX_TRIAL_CODES / columns.len());
        while found.is_none() && size < most {
            size = most.min(8 * size);
            let sample = Sample::new(rows, size, seed);
            let codes =
                job.map(columns, |column| reserve(16 * size).map(|_room| column.gather(&sample)))?;
            found = self.width_from(&codes.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
        Ok(found)
    }
}
