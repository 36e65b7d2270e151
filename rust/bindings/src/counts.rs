//! Bindings for the entropy and mutual information of categorical variables.

use infoxide_core::counts::{self, Classes, Correction};
use infoxide_core::memory::reserve;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Matrix, run, to_matrix, values};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(between_classes, module)?)?;
    module.add_function(wrap_pyfunction!(count_entropy, module)?)?;
    module.add_function(wrap_pyfunction!(count_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(count_mutual_info, module)?)
}

/// The codes, and the number of classes.
pub type Coded<'py> = (PyReadonlyArray1<'py, u32>, usize);

pub fn classes<'a>((codes, count): &'a Coded<'_>) -> PyResult<Classes<'a>> {
    Ok(Classes { codes: values(codes)?, count: *count })
}

fn all_classes<'a>(columns: &'a [Coded<'_>]) -> PyResult<Vec<Classes<'a>>> {
    columns.iter().map(classes).collect()
}

fn read_correction(name: Option<&str>) -> PyResult<Correction> {
    match name {
        None => Ok(Correction::None),
        Some("miller-madow") => Ok(Correction::MillerMadow),
        Some("digamma") => Ok(Correction::Digamma),
        Some("adjusted") => Ok(Correction::Adjusted),
        Some(other) => Err(PyValueError::new_err(format!("unknown correction {other:?}"))),
    }
}

#[pyfunction]
fn between_classes<'py>(
    py: Python<'py>,
    columns: Vec<Coded<'_>>,
    table: PyReadonlyArray2<'_, f64>,
) -> PyResult<Matrix<'py>> {
    let (columns, table) = (all_classes(&columns)?, values(&table)?);
    let entries = run(py, "class means", |job| counts::between_classes(job, &columns, table))?;
    to_matrix(py, entries, columns.len())
}

#[pyfunction]
fn count_entropy(py: Python<'_>, x: Coded<'_>, correction: Option<&str>) -> PyResult<f64> {
    let (x, correction) = (classes(&x)?, read_correction(correction)?);
    run(py, "counting", |job| {
        let _room = reserve(16 * x.count)?;
        counts::entropy(job, x, correction)
    })
}

#[pyfunction]
#[pyo3(signature = (xs, ys, correction, has_gaps=false))]
fn count_matrix<'py>(
    py: Python<'py>,
    xs: Vec<Coded<'_>>,
    ys: Option<Vec<Coded<'_>>>,
    correction: Option<&str>,
    has_gaps: bool,
) -> PyResult<Matrix<'py>> {
    let xs = all_classes(&xs)?;
    let ys = ys.as_deref().map(all_classes).transpose()?;
    let correction = read_correction(correction)?;
    let matrix =
        if has_gaps { counts::mutual_info_matrix_with_gaps } else { counts::mutual_info_matrix };
    let entries = run(py, "counting", |job| matrix(job, &xs, ys.as_deref(), correction))?;
    to_matrix(py, entries, xs.len())
}

/// Each problem has the indices in `columns` of x, y and the conditioning variable.
#[pyfunction]
fn count_mutual_info(
    py: Python<'_>,
    columns: Vec<Coded<'_>>,
    problems: Vec<(usize, usize, Option<usize>)>,
    correction: Option<&str>,
) -> PyResult<Vec<f64>> {
    let columns = all_classes(&columns)?;
    let correction = read_correction(correction)?;
    run(py, "counting", |job| {
        job.map(problems, |(x, y, given)| {
            let _room = reserve((if given.is_some() { 40 } else { 24 }) * columns[x].codes.len())?;
            counts::mutual_info(job, columns[x], columns[y], given.map(|z| columns[z]), correction)
        })
    })
}
