//! Gaussian and equality kernels, computed tile by tile so that no n x n matrix need exist.

// Loops over registers use indices, which the compiler unrolls more reliably than iterators.
#![allow(clippy::needless_range_loop)]

mod dense;
mod faint;
mod gradient;
mod kernel;
mod means;
mod median;
mod nearest;
mod pairs;
mod products;
mod real;
mod ring;
mod shift;
mod sweep;
mod tile;

pub use gradient::Gradient;
pub use kernel::{Kernel, Sample};
pub use means::RowMeans;
pub use median::median_pair;
pub use nearest::nearest;
pub use real::{Real, exp2};
pub use shift::Shifts;
pub use sweep::map_if_large;
pub use tile::{SIDE, Tile};
