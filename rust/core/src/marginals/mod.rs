//! What is done to one column at a time: sorting, ranking, coding classes and breaking ties.

mod codes;
mod normal;
mod ranks;
mod round_off;
mod sort;
mod stretch;
mod ties;

pub use codes::{encode, scramble};
pub use normal::{normal_quantile, untied_scores};
pub use ranks::Ranks;
pub use sort::{Keys, float_key, integer_key};
pub use stretch::{Piece, stretch};
pub use ties::{Spread, point_mass, repeated_rows};
