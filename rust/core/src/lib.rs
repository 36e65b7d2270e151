//! The algorithms behind infoxide. Nothing here knows of Python.

pub mod counts;
pub mod critic;
pub mod edge;
mod error;
#[cfg(test)]
mod fuzz;
pub mod gram;
pub mod marginals;
pub mod memory;
pub mod neighbors;
pub mod pairwise;
pub mod resampling;
mod select;
pub mod simd;
pub mod spectrum;
pub mod subsets;
pub mod threads;
pub mod transport;

pub use error::{Error, Result};
pub use threads::Job;
