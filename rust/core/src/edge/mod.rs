//! The edge routines.
