//! The entropy of a grid's cells, corrected for cells that hold few rows or none.
//!
//! Entropy is the sum over m of s(m) / m, where s(m) is the chance that a row is alone in its cell
//! among m others (Zhang 2012). The terms below n have unbiased estimates, whose sum is the usual
//! digamma formula. The rest follow from a gamma law for the cells' rates, fitted to the numbers of
//! cells that hold one, two and three rows.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*, u16x32};

use super::SAMPLE_ROWS;
use crate::gram::exp2;
use crate::simd;

/// Counts below this are tallied, and summed from a table.
const SMALL: usize = 256;
/// The largest dispersion (one over the shape) of that gamma law.
const MAX_DISPERSION: f64 = 1.6;
/// The series is summed up to e^REACH times n, in this many steps of log m.
const REACH: f64 = 12.0;
const STEPS: usize = 24;

static SMALL_DIGAMMAS: LazyLock<[f64; SMALL]> = LazyLock::new(|| {
    let mut value = large_digamma(SMALL as f64);
    let mut table = [0.0; SMALL];
    for count in (1..SMALL).rev() {
        value -= 1.0 / count as f64;
        table[count] = value;
    }
    table
});

/// Each count times its digamma.
static TERMS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let term = |count| f64::from(count) * digamma(count);
    (0..=SAMPLE_ROWS as u32).map(term).collect()
});

/// Each step's m / n - 1, and its width in log m. They widen, since the decay may be very slow.
static NODES: LazyLock<[[f64; STEPS]; 2]> = LazyLock::new(|| {
    let positions: [f64; STEPS] = std::array::from_fn(|step| (step as f64 + 0.5) / STEPS as f64);
    [
        positions.map(|at| (REACH * at * at).exp_m1()),
        positions.map(|at| 2.0 * at * REACH / STEPS as f64),
    ]
});

fn large_digamma(count: f64) -> f64 {
    count.ln() - (0.5 + 1.0 / (12.0 * count)) / count
}

fn digamma(count: u32) -> f64 {
    SMALL_DIGAMMAS.get(count as usize).copied().unwrap_or_else(|| large_digamma(count.into()))
}

fn log(count: u32) -> f64 {
    f64::from(count).ln()
}

/// How many cells hold each number of rows.
pub struct Profile {
    small: [u32; SMALL],
    large: Vec<u32>,
    rows: u32,
}

impl Profile {
    pub fn new(counts: impl Iterator<Item = u32>) -> Self {
        let (mut small, mut large, mut rows) = ([0; SMALL], Vec::new(), 0);
        for count in counts {
            match small.get_mut(count as usize) {
                Some(cells) => *cells += 1,
                None => large.push(count),
            }
            rows += count;
        }
        Self { small, large, rows }
    }

    /// The share of rows that are alone in their cell.
    pub fn singletons(&self) -> f64 {
        f64::from(self.small[1]) / f64::from(self.rows)
    }

    fn entropy_with(&self, log: fn(u32) -> f64) -> f64 {
        let small = (0..).zip(self.small).skip(1).filter(|&(_, cells)| cells > 0);
        let all = small.chain(self.large.iter().map(|&count| (count, 1)));
        let sum: f64 = all.map(|(count, cells)| f64::from(count * cells) * log(count)).sum();
        log(self.rows) - sum / f64::from(self.rows)
    }

    pub fn plug_in(&self) -> f64 {
        self.entropy_with(log)
    }

    pub fn tally(&self) -> Tally {
        let rare = [self.small[1], self.small[2], self.small[3]];
        Tally { seen: self.entropy_with(digamma), rare, rows: self.rows }
    }
}

/// All that the correction needs to know of a grid's cells.
#[derive(Clone, Copy)]
pub struct Tally {
    /// By the digamma formula.
    seen: f64,
    /// The numbers of cells with one, two and three rows.
    rare: [u32; 3],
    rows: u32,
}

impl Tally {
    /// From all cells of a grid on at most [`SAMPLE_ROWS`], padded to whole vectors.
    #[inline(always)]
    pub fn of_table<S: Simd>(simd: S, cells: &[[u16; 32]], rows: u32) -> Self {
        let (mut common, mut len, mut rare) = (vec![0; rows as usize / 4 + 32], 0, [0; 3]);
        for part in cells {
            let lanes = u16x32::from_slice(simd, part);
            for (count, cells) in (1..).zip(&mut rare) {
                *cells += lanes.simd_eq(count).to_bitmask().count_ones();
            }
            // Most cells are empty or rare, and need no look-up.
            let is_common = lanes.simd_gt(3);
            lanes.compress(is_common).store_slice(&mut common[len..][..32]);
            len += is_common.to_bitmask().count_ones() as usize;
        }
        let (terms, mut sums) = (&TERMS[..], [0.0; 4]);
        for counts in common[..len].chunks(4) {
            sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += terms[usize::from(count)]);
        }
        let of_rare: f64 =
            (1..).zip(rare).map(|(count, cells)| f64::from(cells) * terms[count]).sum();
        Self {
            seen: digamma(rows) - (sums.iter().sum::<f64>() + of_rare) / f64::from(rows),
            rare,
            rows,
        }
    }

    /// The share of rows that are alone in their cell.
    pub fn singletons(&self) -> f64 {
        f64::from(self.rare[0]) / f64::from(self.rows)
    }

    fn rare(&self) -> [f64; 3] {
        [self.rare[0], self.rare[1] + 1, self.rare[2]].map(f64::from)
    }
}

/// The entropies of the same columns on several grids.
pub fn corrected(tallies: &[Tally]) -> Vec<f64> {
    let (dispersion, nodes) = (dispersion(tallies), &*NODES);
    let mut decays = vec![0.0; (STEPS * tallies.len()).next_multiple_of(128)];
    dispatch!(simd::level(), _ => for (decays, tally) in decays.as_chunks_mut::<STEPS>().0.iter_mut().zip(tallies) {
        let [ones, twos, _] = tally.rare();
        let (scale, power) = (2.0 * twos / ones.max(1.0) * dispersion, -1.0 / dispersion);
        for (decay, more) in decays.iter_mut().zip(nodes[0]) {
            *decay = power * log2(1.0 + more * scale);
        }
    });
    exp2(&mut decays);
    let unseen = |decays: &[f64]| decays.iter().zip(nodes[1]).map(|(a, b)| a * b).sum::<f64>();
    let both = tallies.iter().zip(decays.chunks(STEPS));
    both.map(|(tally, decays)| tally.seen + tally.singletons() * unseen(decays)).collect()
}

/// One for all grids, since each grid's own would be noisy.
fn dispersion(tallies: &[Tally]) -> f64 {
    let (mut curvature, mut weight) = (0.0, 0.0);
    for [ones, twos, threes] in tallies.iter().map(Tally::rare) {
        curvature += 1.5 * threes * ones / twos;
        weight += twos;
    }
    (curvature / weight - 1.0).clamp(1e-3, MAX_DISPERSION)
}

/// From 1 on, to ten digits, in steps that the compiler can vectorise.
#[inline(always)]
fn log2(x: f64) -> f64 {
    let exponent = (x.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let rest = f64::from_bits(x.to_bits() - (exponent << 52));
    let s = (rest - 1.0) / (rest + 1.0);
    let atanh =
        [11.0, 9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(0.0, |sum, odd| sum * (s * s) + 1.0 / odd);
    f64::from(exponent as i32) + 2.0 * LOG2_E * s * atanh
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::fuzz;

    #[test]
    fn fuzz_logarithms_and_tables() {
        fuzz::run(100, |random| {
            let x = random.random_range(0.0..30.0f64).exp();
            assert!((log2(x) - x.log2()).abs() < 1e-10);
            let most = 1 << random.random_range(1..9);
            let cells = [[0; 32]; 3].map(|part| part.map(|_| random.random_range(0..most)));
            let profile = Profile::new(cells.as_flattened().iter().map(|&count| count.into()));
            let found =
                dispatch!(simd::level(), simd => Tally::of_table(simd, &cells, profile.rows));
            assert_eq!(found.rare, profile.tally().rare);
            assert!((found.seen - profile.tally().seen).abs() < 1e-12);
        });
    }
}
