//! The columns of one estimate, in an order that ignores the order of its variables.

use std::ops::Range;

use super::Problem;
use super::column::Column;
use super::counts::MIXER;

/// One entropy in the sum that makes a total correlation: that of a variable, together with
/// `given`.
pub struct Term {
    pub variable: Range<usize>,
    pub sign: f64,
}

pub struct Layout<'a> {
    /// Those of each variable in turn, then the given ones.
    pub columns: Vec<&'a Column<'a>>,
    pub given: Range<usize>,
    /// The first is the joint entropy.
    pub terms: Vec<Term>,
    /// Whether the estimate is on the sample's rows alone.
    sampled: bool,
}

/// Tells variables apart by their ranks.
pub fn fingerprint(variable: &[&Column]) -> u64 {
    let codes = variable.iter().flat_map(|column| {
        let sample = &column.sample;
        let ranked = if column.is_continuous() { &sample[..] } else { &[] };
        ranked.iter().step_by(sample.len() / 256 + 1).chain([&column.codes])
    });
    codes.fold(0, |hash, &code| (hash.rotate_left(23) ^ u64::from(code)).wrapping_mul(MIXER))
}

impl<'a> Layout<'a> {
    pub fn new(all: &'a [Column<'a>], problem: &Problem) -> Self {
        let pick = |indices: &Vec<usize>| indices.iter().map(|&i| &all[i]).collect::<Vec<_>>();
        let mut variables: Vec<_> = problem.variables.iter().map(pick).collect();
        variables.sort_by_cached_key(|variable| fingerprint(variable));

        let mut columns = variables.concat();
        let given = columns.len()..columns.len() + problem.given.len();
        columns.extend(pick(&problem.given));
        let mut terms = vec![Term { variable: 0..given.start, sign: -1.0 }];
        let mut start = 0;
        for variable in &variables {
            terms.push(Term { variable: start..start + variable.len(), sign: 1.0 });
            start += variable.len();
        }
        if !given.is_empty() {
            terms.push(Term { variable: 0..0, sign: 1.0 - variables.len() as f64 });
        }
        Self { columns, given, terms, sampled: false }
    }

    /// The mutual information of two of the columns, on the sample's rows.
    pub fn sampled_pair(&self, pair: [usize; 2]) -> Self {
        let terms = [(0..2, -1.0), (0..1, 1.0), (1..2, 1.0)];
        let terms = terms.map(|(variable, sign)| Term { variable, sign }).into();
        Self { columns: pair.map(|i| self.columns[i]).into(), given: 2..2, terms, sampled: true }
    }

    /// The pairs of continuous columns from different variables, unless one pair is all there is.
    /// With `given` there are none, since that may be the cause of a pair's dependence.
    pub fn pairs(&self) -> Vec<[usize; 2]> {
        if self.dimension() <= 2 || !self.given.is_empty() {
            return Vec::new();
        }
        let later = |term: &Term| {
            let others = term.variable.end..self.columns.len();
            term.variable.clone().flat_map(move |a| others.clone().map(move |b| [a, b]))
        };
        let continuous = |pair: &[usize; 2]| pair.iter().all(|&i| self.columns[i].is_continuous());
        self.terms[1..].iter().flat_map(later).filter(continuous).collect()
    }

    pub fn rows(&self) -> usize {
        let rows =
            |column: &&Column| if self.sampled { column.sample.len() } else { column.rows() };
        self.columns.first().map_or(0, rows)
    }

    /// A column's codes in all the estimate's rows, if they are at hand.
    pub fn held(&self, column: &'a Column) -> Option<&'a [u32]> {
        if self.sampled { Some(&column.sample) } else { column.held() }
    }

    /// The number of continuous columns.
    pub fn dimension(&self) -> usize {
        self.columns.iter().filter(|column| column.is_continuous()).count()
    }

    pub fn members(&self, term: &Term) -> impl Iterator<Item = usize> + use<> {
        term.variable.clone().chain(self.given.clone())
    }
}
