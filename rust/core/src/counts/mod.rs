//! Entropy and mutual information of categorical variables, from the sizes of their classes.

mod chance;
mod cross;
mod matrix;
mod means;
mod table;

use crate::{Job, Result};
use chance::Chance;
pub use cross::Coded;
pub use matrix::{mutual_info_matrix, mutual_info_matrix_with_gaps};
pub use means::between_classes;
pub use table::{Classes, group};
use table::{Sizes, Table};

/// How the bias of counting is removed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Correction {
    None,
    MillerMadow,
    /// The digamma function of each count in place of its logarithm.
    Digamma,
    /// [`Correction::Digamma`], with mutual information rescaled so that shuffled data give 0.
    Adjusted,
}

impl Correction {
    /// What stands for `count * ln(count)`.
    fn term(self, count: u32) -> f64 {
        let count = f64::from(count);
        match self {
            Self::None => count * count.ln(),
            Self::MillerMadow => count * count.ln() - 0.5,
            Self::Digamma | Self::Adjusted => count * digamma(count),
        }
    }
}

/// The terms of a table with some number of rows, as whole numbers. Their sums are exact, so the
/// order of the cells cannot matter.
#[derive(Clone, Copy)]
struct Scale {
    correction: Correction,
    /// What stands for 1: a power of two that leaves room for the largest sum.
    unit: f64,
    /// The term of all the rows.
    whole: i64,
}

impl Scale {
    fn new(rows: u32, correction: Correction) -> Self {
        let unit = (1u64 << (56 - rows.ilog2())) as f64;
        Self { correction, unit, whole: (correction.term(rows) * unit) as i64 }
    }

    fn term(self, count: u32) -> i64 {
        if count == 0 { 0 } else { (self.correction.term(count) * self.unit) as i64 }
    }

    fn within(self, sizes: &Sizes) -> i64 {
        sizes.iter().map(|(size, many)| i64::from(many) * self.term(size)).sum()
    }

    fn entropy(self, sizes: &[u32]) -> f64 {
        let sizes = Sizes::new(sizes);
        self.total_entropy(self.within(&sizes)) / f64::from(sizes.rows())
    }

    /// The entropy of classes whose terms add up to `within`, times their number of rows.
    fn total_entropy(self, within: i64) -> f64 {
        (self.whole - within) as f64 / self.unit
    }
}

/// What one variable's class sizes contribute to a mutual information.
struct Margin {
    sizes: Sizes,
    within: i64,
    chance: Option<Chance>,
}

impl Margin {
    fn new(job: &Job, sizes: &[u32], scale: Scale) -> Result<Self> {
        let sizes = Sizes::new(sizes);
        let adjusts = scale.correction == Correction::Adjusted;
        let chance = adjusts.then(|| Chance::new(job, &sizes)).transpose()?;
        Ok(Self { within: scale.within(&sizes), sizes, chance })
    }
}

pub(crate) fn digamma(x: f64) -> f64 {
    digamma_plus_log(x, 1.0)
}

/// ψ(x) + ln(factor), with one logarithm for both.
#[inline(always)]
pub(crate) fn digamma_plus_log(mut x: f64, factor: f64) -> f64 {
    let mut shift = 0.0;
    if x < 10.0 {
        // The sum of 1 / (x + i) for i below 10, taken in pairs from both ends.
        let pairs = [0.0, 8.0, 14.0, 18.0, 20.0].map(|offset| 1.0 / (x * (x + 9.0) + offset));
        (shift, x) = ((2.0 * x + 9.0) * pairs.iter().sum::<f64>(), x + 10.0);
    }
    const SERIES: [f64; 6] =
        [-691.0 / 32760.0, 1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];
    let inverse = 1.0 / x;
    let series = SERIES.iter().fold(0.0, |sum, term| (sum + term) * (inverse * inverse));
    (x * factor).ln() - 0.5 * inverse - series - shift
}

pub fn entropy(job: &Job, x: Classes, correction: Correction) -> Result<f64> {
    Ok(Scale::new(x.codes.len() as u32, correction).entropy(&x.sizes(job)?))
}

/// I(x; y), or I(x; y | given). The bits do not depend on the order of x and y.
///
/// Classes must be numbered by first appearance, so that equal variables have equal codes.
pub fn mutual_info(
    job: &Job,
    x: Classes,
    y: Classes,
    given: Option<Classes>,
    correction: Correction,
) -> Result<f64> {
    let same = x.codes == y.codes;
    if same && given.is_none() {
        return entropy(job, x, correction);
    }
    // Any variable is a function of a class that occurs once, so such classes are no evidence.
    let pools = correction == Correction::Adjusted && !same;
    let pooled = job.map([x, y], |side| {
        Ok(if pools { pool_singletons(side.codes, &side.sizes(job)?) } else { None })
    })?;
    let [x, y] = [(x, &pooled[0]), (y, &pooled[1])].map(|(variable, codes)| {
        codes.as_ref().map_or(variable, |codes| Classes { codes, ..variable })
    });
    let sums = match given {
        Some(given) => sum_strata(job, x, y, given, correction)?,
        None => Sums::of_table(job, &Table::new(job, x, y)?, correction)?,
    };
    let rows = x.codes.len() as f64;
    Ok(sums.estimate(rows, rows.ln()))
}

/// The codes with all classes of one row merged, if there are several.
pub(crate) fn pool_singletons(codes: &[u32], sizes: &[u32]) -> Option<Vec<u32>> {
    let mut singletons = (0..).zip(sizes).filter(|&(_, &size)| size == 1);
    singletons.next().zip(singletons.next()).map(|((pool, _), _)| {
        let merge = |&code: &u32| if sizes[code as usize] == 1 { pool } else { code };
        codes.iter().map(merge).collect()
    })
}

/// Mutual informations, each times its number of rows.
#[derive(Default)]
struct Sums {
    observed: f64,
    /// The mean over all shuffles. 0 unless the correction is [`Correction::Adjusted`].
    chance: f64,
    /// The most that these margins allow.
    upper_limit: f64,
}

impl Sums {
    fn of_table(job: &Job, table: &Table, correction: Correction) -> Result<Self> {
        let scale = Scale::new(table.cells.rows(), correction);
        let (x, y) = (Margin::new(job, &table.x, scale)?, Margin::new(job, &table.y, scale)?);
        Ok(Self::new(&x, &y, scale.within(&table.cells), scale))
    }

    /// `cells` is the sum of the table's terms.
    fn new(x: &Margin, y: &Margin, cells: i64, scale: Scale) -> Self {
        let part = |own: &Margin, other: &Margin| {
            own.chance.as_ref().map_or(0.0, |chance| chance.against(&other.sizes))
        };
        Self {
            observed: scale.total_entropy((x.within - cells) + y.within),
            chance: part(x, y) + part(y, x),
            upper_limit: scale.total_entropy(x.within.max(y.within)),
        }
    }

    /// Stretches the range from chance to the upper limit over that from 0 to the upper limit.
    fn estimate(&self, rows: f64, log_rows: f64) -> f64 {
        if self.upper_limit <= 0.0 {
            return 0.0;
        }
        // Classes of two stretch it by under ln(rows). More would only magnify noise.
        let range = (self.upper_limit - self.chance).max(self.upper_limit / (1.0 + log_rows));
        (self.observed - self.chance) / range * (self.upper_limit / rows)
    }
}

fn sum_strata(
    job: &Job,
    x: Classes,
    y: Classes,
    given: Classes,
    correction: Correction,
) -> Result<Sums> {
    let mut total = Sums::default();
    let mut add = |table: Table| {
        let stratum = Sums::of_table(job, &table, correction)?;
        total.observed += stratum.observed;
        total.chance += stratum.chance;
        total.upper_limit += stratum.upper_limit;
        job.check()
    };
    if let Some(cells) = Table::cells_within(job, x, y, given)? {
        let mut strata = cells.chunks(x.count * y.count).filter(|own| own.iter().sum::<u32>() > 1);
        return strata.try_for_each(|cells| add(Table::of_cells(cells, y.count))).map(|()| total);
    }
    let (sizes, mut start) = (given.sizes(job)?, 0);
    let mut sides = [x, y].map(|side| (group(side.codes, given, &sizes), vec![0; side.count]));
    for size in sizes {
        let rows = start..start + size as usize;
        start = rows.end;
        if size > 1 {
            let [x, y] =
                sides.each_mut().map(|(codes, map)| renumber(&mut codes[rows.clone()], map));
            add(Table::new(job, x, y)?)?;
        }
    }
    Ok(total)
}

/// Numbers the classes that occur from 0. `map` has a 0 for each class, before and after.
fn renumber<'a>(codes: &'a mut [u32], map: &mut [u32]) -> Classes<'a> {
    let mut seen = Vec::new();
    for code in codes.iter_mut() {
        let slot = &mut map[*code as usize];
        if *slot == 0 {
            seen.push(*code);
            *slot = seen.len() as u32;
        }
        *code = *slot - 1;
    }
    seen.iter().for_each(|&code| map[code as usize] = 0);
    Classes { codes, count: seen.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digamma_steps_by_reciprocals_from_eulers_constant() {
        assert!((digamma(1.0) + 0.577_215_664_901_532_9).abs() < 1e-13);
        for x in (1..40).map(f64::from) {
            assert!((digamma(x + 1.0) - digamma(x) - 1.0 / x).abs() < 1e-13);
        }
    }

    #[test]
    fn the_mean_over_all_arrangements_is_zero() {
        let job = Job::new().unwrap();
        let x = Classes { codes: &[0, 0, 0, 0, 1, 1, 1, 2, 2], count: 3 };
        let estimate = |bits: u32| {
            let codes: Vec<u32> = (0..9).map(|row| bits >> row & 1).collect();
            let y = Classes { codes: &codes, count: 2 };
            mutual_info(&job, x, y, None, Correction::Adjusted).unwrap()
        };
        let total: f64 = (0..512u32).filter(|bits| bits.count_ones() == 4).map(estimate).sum();
        assert!(total.abs() < 1e-10);
    }
}
