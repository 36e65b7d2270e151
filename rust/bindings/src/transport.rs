//! Bindings of optimal transport.

use infoxide_core::transport;
use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use numpy::{PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::{run, values};
use crate::gram::require;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(distances, module)?)?;
    module.add_function(wrap_pyfunction!(transport_plan, module)?)
}

#[pyfunction]
fn distances(
    py: Python<'_>,
    x: PyReadonlyArray2<f64>,
    y: PyReadonlyArray2<f64>,
    mut out: PyReadwriteArray2<f64>,
) -> PyResult<()> {
    let (&[n, dims], &[m, others]) = (x.shape(), y.shape()) else { unreachable!() };
    require(dims == others && m * dims > 0 && out.shape() == [n, m] && out.is_c_contiguous())?;
    let (x, y, out) = (values(&x)?, values(&y)?, out.as_slice_mut()?);
    run(py, "distances", |job| transport::distances(job.sized(n * m * dims / 200), x, y, dims, out))
}

#[pyfunction]
fn transport_plan<'py>(
    py: Python<'py>,
    costs: PyReadonlyArray2<f64>,
) -> PyResult<Bound<'py, PyArray2<i64>>> {
    let (m, costs) = (costs.shape()[1], values(&costs)?);
    require(!costs.is_empty())?;
    let moves =
        run(py, "transport", |job| transport::plan(job.sized(costs.len() / 200), costs, m))?;
    let entries = Vec::from_iter(moves.iter().flatten().map(|&entry| entry as i64));
    entries.into_pyarray(py).reshape([moves.len(), 3])
}
