//! Spectra of Hadamard products of Gram matrices, and the entropies of those too large for one.

mod block;
mod budget;
mod cholesky;
mod eigen;
mod exact;
mod lanczos;
mod power_log;
mod product;
mod renyi;
pub mod ridge;
mod stochastic;

pub use block::Variable;
pub use cholesky::factor;
pub(crate) use eigen::{Eigenpairs, Symmetric};
pub use exact::{Decomposition, Derivative, eigenvalues_of, spectra};
pub(crate) use product::add_product;
pub use product::row_products;
pub use renyi::{EXACT_UP_TO, entropies};

use crate::{Error, Result};

/// An eigenvalue below this share of the trace is not rounding, even in single precision.
pub const INDEFINITE: f64 = -1e-4;
pub const NOT_SEMIDEFINITE: &str = "a precomputed matrix has a negative eigenvalue, so it is no \
    Gram matrix; pass the similarities of a positive semidefinite kernel, not distances";

fn require_semidefinite(size: usize, values: &[f64]) -> Result<()> {
    let fits = values.iter().all(|&value| value >= INDEFINITE * size as f64);
    fits.then_some(()).ok_or_else(|| Error::Invalid(NOT_SEMIDEFINITE.into()))
}

fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| value.max(largest))
}
