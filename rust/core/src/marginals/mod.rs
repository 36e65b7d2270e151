//! What is done to one column at a time: sorting, ranking, coding classes and breaking ties.

mod affine;
mod codes;
mod gaussianize;
mod normal;
mod ranks;
mod repeats;
mod round_off;
mod serial;
mod sort;
mod steps;
mod ties;

pub use affine::{affine_residuals, standardize};
pub use codes::{encode, scramble};
pub use gaussianize::{Piece, gaussianize};
pub use normal::{normal_quantile, untied_scores};
pub use ranks::Ranks;
pub use repeats::repeats_beyond_chance;
pub use serial::serial_score;
pub use sort::{Keys, float_key, integer_key};
pub use steps::{Steps, steps};
pub use ties::{SortedColumn, jitter, point_mass};
