//! The version, the thread count and the SIMD level.

use infoxide_core::{Job, memory, simd, threads};
use pyo3::prelude::*;

use crate::call::to_python;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if let Some(name) = std::env::var("INFOXIDE_SIMD").ok().filter(|name| !name.is_empty()) {
        simd::force(&name).map_err(to_python)?;
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(confine_to_thread, module)?)?;
    module.add_function(wrap_pyfunction!(num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(spare_memory, module)?)?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)
}

#[pyfunction]
fn set_num_threads(count: usize) {
    threads::set_count(count);
}

#[pyfunction]
fn confine_to_thread(confined: bool) -> bool {
    threads::confine(confined)
}

#[pyfunction]
fn num_threads() -> PyResult<usize> {
    Ok(Job::new().map_err(to_python)?.threads())
}

#[pyfunction]
fn spare_memory() -> usize {
    memory::spare()
}

#[pyfunction]
fn simd_level() -> &'static str {
    simd::name()
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::available().into_iter().map(|(name, _)| name).collect()
}
