//! `infoxide._native`: checks layouts, drops the GIL and maps errors. One file for each area.

mod call;
mod config;
mod counts;
mod edge;
mod gram;
mod marginals;
mod spectrum;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    config::register(module)?;
    counts::register(module)?;
    gram::register(module)?;
    spectrum::register(module)?;
    edge::register(module)?;
    marginals::register(module)?;
    Ok(())
}
