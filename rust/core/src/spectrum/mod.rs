//! The spectrum routines.
