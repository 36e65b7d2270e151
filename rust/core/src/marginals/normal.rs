//! Quantiles of the standard normal distribution, by Wichura's algorithm AS 241 (1988).

use crate::memory::reserve;
use crate::{Job, Result};

/// The numerator and denominator of a rational function, highest power first.
type Rational = [[f64; 8]; 2];

const CENTRE: Rational = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const TAIL: Rational = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];

#[inline]
fn evaluate(rational: &Rational, x: f64) -> f64 {
    let polynomial =
        |terms: &[f64; 8]| terms[1..].iter().fold(terms[0], |sum, term| sum * x + term);
    polynomial(&rational[0]) / polynomial(&rational[1])
}

/// The quantile at `part / whole`. Taking integers makes it exactly antisymmetric.
#[inline]
pub fn normal_quantile(part: usize, whole: usize) -> f64 {
    let centred = (2 * part as i64 - whole as i64) as f64 / (2 * whole) as f64;
    if centred.abs() <= 0.425 {
        return centred * evaluate(&CENTRE, 0.180625 - centred * centred);
    }
    // With fewer than 2^32 rows, this stays below 5, where the algorithm has a third branch.
    let depth = (-(part.min(whole - part) as f64 / whole as f64).ln()).sqrt();
    evaluate(&TAIL, depth - 1.6).copysign(centred)
}

/// The ascending normal scores of n distinct values.
pub fn untied_scores(job: &Job, n: usize) -> Result<Vec<f64>> {
    const CHUNK: usize = 8192;
    let _room = reserve(12 * n)?;
    let mut scores = vec![0.0; n];
    let (lower, upper) = scores.split_at_mut(n / 2);
    let mirrored = lower.chunks_mut(CHUNK).zip(upper[n % 2..].rchunks_mut(CHUNK));
    job.map(mirrored.enumerate(), |(chunk, (lower, upper))| {
        for ((low, high), rank) in lower.iter_mut().zip(upper.iter_mut().rev()).zip(chunk * CHUNK..)
        {
            *low = normal_quantile(2 * rank + 1, 2 * n);
            *high = -*low;
        }
        Ok(())
    })?;
    Ok(scores)
}
