//! Gaussian and equality kernels, computed tile by tile so that no n x n matrix need exist.

// Loops over registers use indices, which the compiler unrolls more reliably than iterators.
#![allow(clippy::needless_range_loop)]

mod dense;
mod gradient;
mod kernel;
mod means;
mod median;
mod narrowing;
mod nearest;
mod pair_blocks;
mod pairs;
mod products;
mod real;
mod shift;
mod sweep;
mod tile;
mod underflow;

pub use gradient::Gradient;
pub use kernel::{Kernel, Sample};
pub use means::RowMeans;
pub use median::median_pair;
pub use narrowing::{BANDWIDTHS, narrowing_sums};
pub use nearest::nearest;
pub use real::{Real, exp2};
pub use shift::Shifts;
pub use sweep::map_if_large;
pub use tile::{SIDE, Tile};
