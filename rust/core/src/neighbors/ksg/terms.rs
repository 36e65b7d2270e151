//! The digamma terms of the estimators.

use std::sync::LazyLock;

/// One term of the formula, at all rows.
#[derive(Default)]
pub struct Terms {
    /// Without any weights.
    pub sum: f64,
    /// Empty unless pointwise values or weights need them.
    pub rows: Vec<f64>,
}

/// ψ of a count in a box whose size was fitted on `sides` sides. An empty box was not fitted.
#[inline(always)]
pub fn term(count: u32, sides: usize) -> f64 {
    let fitted = if count == 0 { 0.0 } else { (sides - 1) as f64 / f64::from(count) };
    digamma(&DIGAMMAS, count) - fitted
}

/// ψ(0) stands as ψ(1): a row always counts itself, even in a box of no size.
static DIGAMMAS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let mut table = vec![-EULER; 1 << 14];
    for count in 2..table.len() {
        table[count] = match count {
            ..100 => table[count - 1] + 1.0 / (count - 1) as f64,
            _ => digamma(&[], count as u32),
        };
    }
    table
});

/// From the table, or past its end by the asymptotic series, which is exact to rounding from 100
/// on.
#[inline(always)]
fn digamma(table: &[f64], count: u32) -> f64 {
    table.get(count as usize).copied().unwrap_or_else(|| {
        let (x, t) = (f64::from(count), f64::from(count).powi(-2));
        x.ln() - 0.5 / x - t * (1.0 / 12.0 - t * (1.0 / 120.0 - t / 252.0))
    })
}

/// ψ of a count and of the next two.
#[inline(always)]
pub fn three_digammas(count: u32) -> [f64; 3] {
    let tabled = DIGAMMAS.get(count as usize..).and_then(<[f64]>::first_chunk).copied();
    tabled.unwrap_or_else(|| [0, 1, 2].map(|step| term(count + step, 1)))
}

pub fn digamma_sum(counts: &[u32]) -> f64 {
    let (table, mut sums) = (&DIGAMMAS[..], [0.0; 4]);
    for counts in counts.chunks(4) {
        sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += digamma(table, count));
    }
    sums.iter().sum()
}

/// Sums in whole multiples of 1 / `WHOLE_UNIT` do not depend on the order of their terms.
pub const WHOLE_UNIT: f64 = (1u64 << 44) as f64;

/// [`digamma_sum`] of up to 2^15 counts, in those multiples.
pub fn whole_digammas(counts: &[u32]) -> i64 {
    fn whole(count: u32) -> i64 {
        (term(count, 1) * WHOLE_UNIT).round() as i64
    }
    static TABLE: LazyLock<Vec<i64>> = LazyLock::new(|| (0..1 << 14).map(whole).collect());
    let table = &TABLE[..];
    counts.iter().map(|&count| table.get(count as usize).map_or_else(|| whole(count), |&t| t)).sum()
}
