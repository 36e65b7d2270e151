//! The gram routines.
