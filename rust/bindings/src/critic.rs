//! The binding of the cross-fitted critic.

use infoxide_core::critic;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::call::run;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cross_fit, module)?)
}

/// For each fold: the held-out score, its standard error, and the score on seen rows.
#[pyfunction]
fn cross_fit(
    py: Python<'_>,
    x: PyReadonlyArray2<f32>,
    y: PyReadonlyArray2<f32>,
    steps: usize,
    seed: u64,
) -> PyResult<Vec<[f64; 3]>> {
    let sides = [x.as_array(), y.as_array()];
    let folds = run(py, "training a critic", |job| critic::cross_fit(job, &sides, steps, seed))?;
    Ok(folds.iter().map(|fold| [fold.held_out, fold.error, fold.seen]).collect())
}
