//! Seeded random cases, for the tests named `fuzz_*`.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub type Random = Xoshiro256PlusPlus;

/// Runs `case` on `count` seeds, times `FUZZ_SCALE`, at the level that `INFOXIDE_SIMD` names.
pub fn run(count: u64, case: impl Fn(&mut Random)) {
    if let Ok(level) = std::env::var("INFOXIDE_SIMD") {
        crate::simd::force(&level).unwrap();
    }
    let scale = std::env::var("FUZZ_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..count * scale {
        println!("seed {seed}"); // shown if the test fails
        case(&mut Random::seed_from_u64(seed));
    }
}
