//! The SIMD level in use: the CPU's best, unless the caller forces a lower one.
//!
//! Dispatch inside each task, with `dispatch!(simd::level(), simd => kernel(simd, ..))`.

use std::sync::OnceLock;

use fearless_simd::Level;

use crate::{Error, Result};

static CHOSEN: OnceLock<(&str, Level)> = OnceLock::new();

/// The levels that this CPU has, by name, best first.
pub fn available() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(target_arch = "aarch64")]
    let levels = [("neon", Some(best))];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let levels = [("portable", Some(best))];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// Fixes the level for this process. Has no effect once a level is in use.
pub fn force(name: &str) -> Result<()> {
    let levels = available();
    let Some(&wanted) = levels.iter().find(|level| level.0 == name) else {
        let names: Vec<_> = levels.iter().map(|level| level.0).collect();
        return Err(Error::Invalid(format!(
            "INFOXIDE_SIMD is {name:?}, but this CPU has {}; pick one of those, or unset it",
            names.join(", ")
        )));
    };
    CHOSEN.get_or_init(|| wanted);
    Ok(())
}

fn chosen() -> (&'static str, Level) {
    *CHOSEN.get_or_init(|| available()[0])
}

pub fn level() -> Level {
    chosen().1
}

pub fn name() -> &'static str {
    chosen().0
}
