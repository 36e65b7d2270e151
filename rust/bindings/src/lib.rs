//! `infoxide._native`: checks layouts, drops the GIL and maps errors. One file for each area.

mod axes;
mod call;
mod config;
mod counts;
mod critic;
mod edge;
mod gram;
mod kernels;
mod marginals;
mod neighbors;
mod resampling;
mod spectrum;
mod subsets;
mod transport;

use pyo3::prelude::*;

/// Keeps freed memory for a moment, and asks for huge pages. With the system's allocator, page
/// faults on fresh buffers take a third of a large call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    config::register(module)?;
    counts::register(module)?;
    critic::register(module)?;
    gram::register(module)?;
    kernels::register(module)?;
    spectrum::register(module)?;
    edge::register(module)?;
    marginals::register(module)?;
    axes::register(module)?;
    neighbors::register(module)?;
    resampling::register(module)?;
    subsets::register(module)?;
    transport::register(module)?;
    Ok(())
}
