//! A block's entropy from random probes.
//!
//! The trace of `f(K)` is that of `f(L'L)`, for a low-rank factor `L`, plus the mean of
//! `z' (f(K) - f(L'L)) z` over sign vectors `z`. Traces that are known serve as control variates.

use ndarray::{Array1, Array2};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::block::Block;
use super::cholesky::Factor;
use super::eigen::Eigenpairs;
use super::lanczos::{Krylov, Operator, Rule};
use super::product::product;
use super::renyi::{Estimate, power_log, power_log_inverse};
use crate::{Job, Result};

const SEED: u64 = 0x5be7_c0a1_9d3e_42f1;
const PROBES: usize = 48;
const MAX_ROUNDS: usize = 16;
const MIN_STEPS: usize = 3;
const MAX_STEPS: usize = 18;
/// The error estimate allows for this many standard errors.
const DEVIATIONS: f64 = 3.0;

/// What one set of probes has seen.
struct Round {
    /// The Gauss and Gauss-Radau rules for `K`.
    bounds: [Rule; 2],
    /// The exact rule for `L'L`.
    surrogate: Rule,
}

/// An entropy whose error has a part that more steps reduce, and a part that more probes do.
struct Bracket {
    value: f64,
    truncation: f64,
    noise: f64,
}

/// Stops once the error is within `tolerance`, or is seen to stay above it.
pub fn entropy(
    job: &Job,
    block: &Block,
    factor: &Factor,
    alpha: f64,
    tolerance: f64,
) -> Result<Estimate> {
    let n = block.size();
    let core = Eigenpairs::of(job, factor.core(job)?)?;
    let lift = core.whitening();
    let mut operator = Operator::new(block);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(SEED);
    let mut rounds = Vec::new();
    let mut enough = MAX_STEPS;
    loop {
        let probes =
            Array2::from_shape_simple_fn((n, PROBES), || if rng.random() { 1.0 } else { -1.0 });
        let coordinates = product(job, factor.rows(), probes.view())?;
        let mut krylov = Krylov::new(job, &probes)?;
        let (earlier, mut unchecked) = (rounds.len(), 0);
        for steps in 1..=enough {
            krylov.step(job, &mut operator)?;
            // The first round finds the number of steps, checking when that costs less than they do.
            unchecked += n * n * PROBES;
            let due = earlier == 0 && steps >= MIN_STEPS && unchecked >= 8 * krylov.size().pow(3);
            if !due && steps < enough {
                continue;
            }
            let surrogate = Rule::new(job, core.values.clone(), lift.view(), &coordinates)?;
            let bounds = krylov.rules(job)?;
            super::require_semidefinite(n, &bounds[0].nodes)?;
            rounds.truncate(earlier);
            rounds.push(Round { bounds, surrogate });
            let Bracket { truncation, noise, .. } = bracket(&rounds, n, operator.squares, alpha);
            let at_best = truncation * (steps as f64 / MAX_STEPS as f64).powi(6);
            if truncation <= (tolerance - noise).max(tolerance / 4.0) || at_best > tolerance {
                enough = steps;
                break;
            }
            unchecked = 0;
        }
        let Bracket { value, truncation, noise } = bracket(&rounds, n, operator.squares, alpha);
        let error = truncation + noise;
        // With more than n products in all, the whole spectrum would cost less.
        let most = (n / (PROBES * enough)).clamp(1, MAX_ROUNDS);
        let at_best = truncation + noise * (rounds.len() as f64 / most as f64).sqrt();
        if error <= tolerance || at_best > tolerance || !error.is_finite() {
            return Ok(Estimate { value, error });
        }
    }
}

fn bracket(rounds: &[Round], n: usize, squares: f64, alpha: f64) -> Bracket {
    let [gauss, radau] = [0, 1].map(|side| estimate(rounds, side, n, squares, alpha));
    Bracket {
        value: 0.5 * (gauss.value + radau.value),
        truncation: 0.5 * (gauss.value - radau.value).abs(),
        noise: 0.5 * (gauss.error + radau.error),
    }
}

/// The entropy by the rules on one `side`, and its sampling error.
fn estimate(rounds: &[Round], side: usize, n: usize, squares: f64, alpha: f64) -> Estimate {
    let known = &rounds[0].surrogate.nodes;
    let nodes = rounds.iter().flat_map(|round| &round.bounds[side].nodes).chain(known);
    let top = nodes.fold(0.0, |top, node| node.max(top));
    let (floor, trace) = (super::rounding(n, &[top]), n as f64);
    let share = |node: f64| node / trace;
    let term = |node: f64| {
        if node > floor { share(node) * power_log((node / top).ln(), alpha) } else { 0.0 }
    };
    let total = |f: &dyn Fn(f64) -> f64| known.iter().map(|&node| f(node)).sum::<f64>();
    let sample =
        |f: &dyn Fn(&Round) -> Array1<f64>| rounds.iter().flat_map(f).collect::<Array1<_>>();
    let probed = |f: &dyn Fn(f64) -> f64| {
        sample(&|round| round.bounds[side].apply(f) - round.surrogate.apply(f)) + total(f)
    };
    let counted = |node: f64| f64::from(node > floor) / trace;
    let controls = [
        probed(&share) - 1.0,
        probed(&|node| share(node) * node / top) - share(squares) / top,
        sample(&|round| round.surrogate.apply(counted)) - total(&counted),
    ];
    let (mean, deviation) = controlled_mean(probed(&term), controls);
    let entropy = |mean: f64| -share(top).ln() - power_log_inverse(mean, alpha);
    let margin = DEVIATIONS * deviation;
    Estimate {
        value: entropy(mean),
        error: 0.5 * (entropy(mean - margin) - entropy(mean + margin)),
    }
}

/// The mean of `values` and its standard error, by regression on controls whose true mean is 0.
fn controlled_mean(mut values: Array1<f64>, controls: [Array1<f64>; 3]) -> (f64, f64) {
    let remove = |from: &mut Array1<f64>, unit: &Array1<f64>| *from -= &(unit * from.dot(unit));
    let mut ones = Array1::ones(values.len());
    let mut units = Vec::new();
    for mut control in controls {
        units.iter().for_each(|unit| remove(&mut control, unit));
        // A control that varies by rounding alone would pass for the constant.
        if control.std(0.0) > 1e-10 {
            control /= control.dot(&control).sqrt();
            remove(&mut values, &control);
            remove(&mut ones, &control);
            units.push(control);
        }
    }
    let weight = ones.dot(&ones);
    let mean = values.dot(&ones) / weight;
    values.scaled_add(-mean, &ones);
    let freedom = (values.len() - units.len() - 1) as f64;
    (mean, (values.dot(&values) / freedom / weight).sqrt())
}
