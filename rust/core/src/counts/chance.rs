//! What the digamma estimate reads on shuffled labels, averaged exactly over all shuffles.

use super::table::Sizes;
use crate::{Job, Result};

/// Terms with a smaller chance than this are left out.
const NEGLIGIBLE: f64 = 1e-11;

/// The mean of the estimate of H(x | y), times the number of rows.
///
/// A row whose class of y has m rows adds psi(m) - psi(the size of its cell). The mean of that is
/// the sum over k < m of miss(k) / k, where miss(k) is the chance that k other rows, drawn without
/// replacement, all miss its class of x.
pub fn total_entropy_left(job: &Job, x: &Sizes, y: &Sizes) -> Result<f64> {
    let rows = f64::from(x.rows());
    // For each size of class in x, ascending: the rows outside such a class, miss(k), and the sum.
    let outside: Vec<f64> = x.iter().map(|(size, _)| rows - f64::from(size)).collect();
    let (mut miss, mut sums) = (vec![1.0; outside.len()], vec![0.0; outside.len()]);
    let (mut live, mut drawn, mut rows_in_larger) = (outside.len(), 0, rows);
    for (size, many) in y.iter() {
        while drawn + 1 < size && live > 0 {
            let k = f64::from(drawn + 1);
            let (per_row, weight) = (1.0 / (rows - k), rows_in_larger / k);
            for ((miss, sum), outside) in miss[..live].iter_mut().zip(&mut sums).zip(&outside) {
                *miss *= (outside - (k - 1.0)) * per_row;
                *sum += *miss * weight;
            }
            while live > 0 && miss[live - 1] < NEGLIGIBLE {
                live -= 1;
            }
            drawn += 1;
            if drawn % 4096 == 0 {
                job.check()?;
            }
        }
        rows_in_larger -= f64::from(size * many);
    }
    Ok(x.iter().zip(sums).map(|((size, many), sum)| f64::from(size * many) / rows * sum).sum())
}
