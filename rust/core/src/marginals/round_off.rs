//! Values that would tie but for floating-point round-off, such as differences of prices.

/// More levels than this in one cluster are real structure.
const MOST_IN_CLUSTER: usize = 256;

/// The widest gap that is only round-off, if ascending `levels` fall into tight clusters that lie
/// far apart: about a million times their width, or 256 times for values from float32.
pub fn round_off(levels: &[f64]) -> Option<f64> {
    let exponent = |gap: f64| (gap.to_bits() >> 52) as usize;
    let gaps = || levels.windows(2).map(|pair| pair[1] - pair[0]);
    let mut seen = [0u64; 32];
    gaps().map(exponent).for_each(|bits| seen[bits / 64 % 32] |= 1 << (bits % 64));
    let single = levels.iter().all(|&level| f64::from(level as f32) == level);
    let void = if single { 8 } else { 20 };
    let found: Vec<_> = (0..seen.len())
        .filter(|&word| seen[word] != 0)
        .flat_map(|word| 64 * word..64 * (word + 1))
        .filter(|bits| seen[bits / 64] >> (bits % 64) & 1 == 1)
        .collect();
    let mut limits = found
        .windows(2)
        .rev()
        .filter(|pair| pair[1] - pair[0] > void)
        .map(|pair| f64::from_bits((pair[0] as u64 + 1) << 52));
    // Whole numbers carry no round-off.
    let whole = || levels.iter().all(|level| level.fract() == 0.0);
    limits.find(|&limit| {
        let sizes = levels.chunk_by(|low, high| high - low < limit).map(<[f64]>::len);
        let (clusters, largest) =
            sizes.fold((0, 0), |(n, most), size| (n + usize::from(size > 1), size.max(most)));
        // One cluster alone is the body of the data, beside an outlier.
        clusters >= if single { 4 } else { 2 } && largest <= MOST_IN_CLUSTER && !whole()
    })
}
