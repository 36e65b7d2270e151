//! `infoxide._native`: checks layouts, drops the GIL and maps errors. One file for each area.

mod call;
mod config;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    config::register(module)?;
    Ok(())
}
