//! The algorithms behind infoxide. Nothing here knows of Python.

mod error;
pub mod simd;
pub mod threads;

pub use error::{Error, Result};
pub use threads::Job;
