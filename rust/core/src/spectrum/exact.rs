//! Whole spectra, and the gradient of any function of them.

use ndarray::Array2;

use super::block::{Block, Variable, classes};
use super::cholesky::{Factor, negligible};
use super::eigen::{Eigenpairs, Symmetric, Tridiagonal, eigenvalues};
use super::product::{lower_product, matrix, product, rows};
use crate::gram::Gradient;
use crate::memory::reserve;
use crate::{Job, Result};

/// From this size on, a block is first tried for low rank, which scalar variables have.
const LOW_RANK_FROM: usize = 128;
/// From this many dimensions on, a Gram matrix costs less to keep than to compute twice.
const KEEP_FROM: usize = 24;

/// One diagonal block of one subset's product.
struct Part {
    index: usize,
    subset: usize,
    rows: Vec<usize>,
    /// Where its eigenvalues start, among those of all subsets.
    start: usize,
}

/// One list of variables, cut into independent eigenproblems.
struct Plan {
    subsets: Vec<Vec<usize>>,
    parts: Vec<Part>,
    grams: Vec<Option<Array2<f64>>>,
}

impl Plan {
    fn new(
        job: &Job,
        variables: &[Variable],
        subsets: &[Vec<usize>],
        reused: bool,
    ) -> Result<Self> {
        let (mut parts, mut start) = (Vec::new(), 0);
        let mut whole_uses = vec![usize::from(reused); variables.len()];
        for (subset, members) in subsets.iter().enumerate() {
            let classes = classes(variables, members);
            members.iter().for_each(|&v| whole_uses[v] += usize::from(classes.len() == 1));
            for rows in classes {
                let end = start + rows.len();
                parts.push(Part { index: parts.len(), subset, rows, start });
                start = end;
            }
        }
        let keep = |(variable, uses): (&Variable, usize)| {
            (uses > 1 && variable.sample.dims >= KEEP_FROM).then(|| variable.gram(job)).transpose()
        };
        let grams = variables.iter().zip(whole_uses).map(keep).collect::<Result<_>>()?;
        Ok(Self { subsets: subsets.to_vec(), parts, grams })
    }

    /// A part's block, perhaps `without` one variable.
    fn block<'a>(
        &'a self,
        variables: &'a [Variable],
        part: &'a Part,
        without: Option<usize>,
    ) -> Result<Block<'a>> {
        let members = self.subsets[part.subset].iter().filter(|&&v| Some(v) != without);
        let factors = members.map(|&v| {
            let kept = self.grams[v].as_ref().and_then(|gram| gram.as_slice());
            Variable { matrix: kept.or(variables[v].matrix), ..variables[v] }
        });
        Block::new(factors, &part.rows)
    }
}

/// Maps `task` over the parts. Those left over from full rounds of the threads come afterwards,
/// when they can borrow the threads that have no part.
fn map_parts<T: Send>(
    job: &Job,
    parts: &[Part],
    task: impl Fn(&Part) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (rounds, rest) = parts.split_at(parts.len() - parts.len() % job.threads());
    let mut results = job.map(rounds, &task)?;
    results.extend(job.map(rest, &task)?);
    Ok(results)
}

/// A matrix with the non-zero eigenvalues of `block`, and the factor it came from if it is smaller.
fn compress(job: &Job, block: &Block) -> Result<(Symmetric, Option<Factor>)> {
    let size = block.size();
    if size >= LOW_RANK_FROM {
        let mut factor = Factor::new(size, size / 2);
        if factor.grow(job, block, negligible(size), 1)? {
            return Ok((factor.core(job)?, Some(factor)));
        }
    }
    Ok((block.triangle(job)?, None))
}

/// A tridiagonal matrix with the non-zero eigenvalues of `block`.
pub(super) fn reduce(job: &Job, block: &Block) -> Result<Tridiagonal> {
    if block.is_flat() {
        return Ok(Tridiagonal::scalar(block.size() as f64));
    }
    Ok(compress(job, block)?.0.reduce(job)?.0)
}

fn decompose(job: &Job, block: &Block) -> Result<Eigenpairs> {
    let size = block.size();
    if block.is_flat() {
        let vectors = Array2::from_elem((1, size), (size as f64).sqrt().recip());
        return Ok(Eigenpairs { values: vec![size as f64], vectors });
    }
    let (matrix, factor) = compress(job, block)?;
    let mut pairs = Eigenpairs::of(job, matrix)?;
    if let Some(factor) = factor {
        let _room = reserve(16 * factor.rows().len())?;
        pairs.vectors = product(job, pairs.whitening().view(), factor.rows())?;
    }
    Ok(pairs)
}

/// The transpose of `vectors`, with each vector times its scale.
fn scaled_columns(vectors: &Array2<f64>, scales: &[f64]) -> Array2<f64> {
    const CACHE_LINE: usize = 8;
    let (count, size) = vectors.dim();
    let (vectors, mut entries) = (Vec::from_iter(rows(vectors)), vec![0.0; size * count]);
    for (group, (vectors, scales)) in
        vectors.chunks(CACHE_LINE).zip(scales.chunks(CACHE_LINE)).enumerate()
    {
        for (i, row) in entries.chunks_exact_mut(count).enumerate() {
            for ((entry, vector), scale) in
                row[group * CACHE_LINE..].iter_mut().zip(vectors).zip(scales)
            {
                *entry = vector[i] * scale;
            }
        }
    }
    matrix(size, count, entries)
}

/// For each problem and subset, the `n` eigenvalues of the product, in no order. They sum to `n`.
pub fn spectra(job: &Job, problems: &[Vec<Variable>], subsets: &[Vec<usize>]) -> Result<Vec<f64>> {
    let stride = subsets.len() * problems.first().map_or(0, |variables| variables[0].sample.len);
    let reduced = job.map(problems.iter().enumerate(), |(index, variables)| {
        let plan = Plan::new(job, variables, subsets, false)?;
        map_parts(job, &plan.parts, |part| {
            Ok((index * stride + part.start, reduce(job, &plan.block(variables, part, None)?)?))
        })
    })?;
    let (starts, matrices): (Vec<_>, Vec<_>) = reduced.into_iter().flatten().unzip();
    let mut out = vec![0.0; problems.len() * stride];
    for (start, values) in starts.into_iter().zip(eigenvalues(job, &matrices)?) {
        out[start..][..values.len()].copy_from_slice(&values);
    }
    Ok(out)
}

/// The eigenvalues, in no order, of matrices with contiguous rows whose largest is 1 or more.
pub fn eigenvalues_of(job: &Job, matrices: &[ndarray::ArrayView2<f64>]) -> Result<Vec<Vec<f64>>> {
    let reduced = job.map(matrices, |&matrix| {
        let _room = reserve(4 * matrix.len())?;
        Ok(Symmetric::from_lower(matrix).reduce(job)?.0)
    })?;
    eigenvalues(job, &reduced)
}

/// The derivative by one variable.
pub enum Derivative {
    Points(Gradient<f64>),
    /// By the entries below the diagonal, each of which stands for its mirror image too.
    Matrix(Vec<f64>),
}

/// One problem's spectra with their eigenvectors, which the gradient needs.
pub struct Decomposition {
    plan: Plan,
    pairs: Vec<Eigenpairs>,
}

impl Decomposition {
    pub fn new(job: &Job, variables: &[Variable], subsets: &[Vec<usize>]) -> Result<Self> {
        let plan = Plan::new(job, variables, subsets, true)?;
        let pairs = map_parts(job, &plan.parts, |part| {
            decompose(job, &plan.block(variables, part, None)?)
        })?;
        Ok(Self { plan, pairs })
    }

    /// The eigenvalues, laid out as in [`spectra`].
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.plan.parts.iter().zip(&self.pairs).flat_map(|(part, pairs)| {
            pairs.values.iter().copied().chain(std::iter::repeat(0.0)).take(part.rows.len())
        })
    }

    /// Turns derivatives by the eigenvalues into derivatives by the `wanted` variables.
    ///
    /// By the matrix they are `U' diag(gradient) U`, which repeated eigenvalues do not disturb.
    pub fn backward(
        &self,
        job: &Job,
        variables: &[Variable],
        gradient: &[f64],
        wanted: &[bool],
    ) -> Result<Vec<Option<Derivative>>> {
        let Plan { subsets, parts, .. } = &self.plan;
        let by_block = map_parts(job, parts, |part| {
            if !subsets[part.subset].iter().any(|&v| wanted[v]) {
                return Ok(None);
            }
            let vectors = &self.pairs[part.index].vectors;
            let _room = reserve(8 * (vectors.len() + vectors.ncols().pow(2)))?;
            let scaled = scaled_columns(vectors, &gradient[part.start..][..vectors.nrows()]);
            lower_product(job, scaled.view(), vectors.view()).map(Some)
        })?;
        job.map(variables.iter().enumerate(), |(v, variable)| {
            if !wanted[v] {
                return Ok(None);
            }
            let n = variable.sample.len;
            let _room = reserve(8 * n * n)?;
            let mut weights = vec![0.0; n * n];
            for (part, by_block) in parts.iter().zip(&by_block) {
                let Some(by_block) =
                    by_block.as_ref().filter(|_| subsets[part.subset].contains(&v))
                else {
                    continue;
                };
                // A Gaussian kernel takes its derivative times itself; a matrix takes it bare.
                let block = self.plan.block(variables, part, variable.matrix.map(|_| v))?;
                block.for_each_strip(job, |top, strip| {
                    for (i, entries) in (top..).zip(strip.rows()) {
                        let (gradient, row) =
                            (by_block.row(i), &mut weights[part.rows[i] * n..][..n]);
                        let [gradient, entries] = [gradient.to_slice(), entries.to_slice()]
                            .map(|row| row.expect("contiguous rows"));
                        for ((&column, derivative), entry) in
                            part.rows[..i].iter().zip(gradient).zip(entries)
                        {
                            row[column] += 2.0 * derivative * entry;
                        }
                    }
                })?;
            }
            Ok(Some(match variable.matrix {
                Some(_) => Derivative::Matrix(weights),
                None => Derivative::Points(variable.kernel()?.backward(job, &weights)?),
            }))
        })
    }
}
