//! What the digamma estimate gives on shuffled data, averaged exactly over all shuffles.
//!
//! A row whose classes have a and b rows adds, on average, psi(n) - psi(b) less the sum over k < a
//! of miss(k) / k. Here miss(k) is the chance that k other rows, drawn without replacement, all
//! miss the class of b. That is symmetric in a and b, and the sum is short if a is the smaller.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::digamma;
use super::table::Sizes;
use crate::{Job, Result, simd};

/// Terms with a smaller chance than this are left out.
const NEGLIGIBLE: f64 = 1e-12;
const LANES: usize = 8;

/// For one variable: what each row of another variable's class adds, by that class's size from 1.
/// It covers the classes that are larger than that one, and half of those that are as large.
pub struct Chance(Vec<f64>);

impl Chance {
    pub fn new(job: &Job, sizes: &Sizes) -> Result<Self> {
        let (rows, mut by_size) = (f64::from(sizes.rows()), Vec::new());
        for sizes in sizes.as_slice().chunks(LANES) {
            dispatch!(simd::level(), simd => add_classes(simd, sizes, rows, &mut by_size));
            job.check()?;
        }
        Ok(Self(by_size))
    }

    /// This variable's part of the mean of I(x; y), times the number of rows.
    pub fn against(&self, other: &Sizes) -> f64 {
        let added =
            |(a, classes): (u32, u32)| Some(f64::from(a * classes) * self.0.get(a as usize - 1)?);
        other.iter().map_while(added).sum()
    }
}

/// Adds the terms of classes of some sizes, each in a lane of its own.
#[simd]
fn add_classes<S: Simd>(simd: S, sizes: &[(u32, u32)], rows: f64, by_size: &mut Vec<f64>) {
    let (mut b, mut shares, mut terms) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
    let whole = digamma(rows);
    for (lane, &(size, classes)) in sizes.iter().enumerate() {
        (b[lane], shares[lane]) = (size.into(), f64::from(size * classes) / rows);
        terms[lane] = whole - digamma(b[lane]);
    }
    let [b, shares, mut terms] = [b, shares, terms].map(|lanes| f64x8::from_slice(simd, &lanes));
    let (zero, mut misses) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let mut open = b.simd_gt(0.0);
    for a in 1u32.. {
        let k = f64::from(a);
        let added = open.select(b.simd_eq(k).select(shares * 0.5, shares) * terms, zero);
        if by_size.len() < a as usize {
            by_size.push(0.0);
        }
        // In a fixed order, so that the SIMD level cannot matter.
        by_size[a as usize - 1] += added.as_slice().iter().sum::<f64>();
        misses *= open.select((-b + (rows - k + 1.0)) * (rows - k).max(1.0).recip(), zero);
        terms -= misses * k.recip();
        open &= b.simd_gt(k) & misses.simd_gt(NEGLIGIBLE);
        if open.all_false() {
            break;
        }
    }
}
