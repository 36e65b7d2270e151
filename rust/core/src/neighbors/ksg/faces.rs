//! The mean digamma of a marginal count, where noise orders the rows on a box's faces.

use super::terms::three_digammas;

/// The counts that are worked out together.
pub const MOST: usize = 512;

/// A field for each part of the counts, so that their arithmetic fills SIMD registers.
pub struct Faces {
    inside: [u32; MOST],
    edge: [u32; MOST],
    on_faces: [u32; MOST],
    wanted: [u32; MOST],
    means: [f64; MOST],
    spread_losses: [f64; MOST],
}

impl Default for Faces {
    fn default() -> Self {
        let ([inside, edge, on_faces, wanted], means) = ([[1; MOST]; 4], [0.0; MOST]);
        Self { inside, edge, on_faces, wanted, means, spread_losses: means }
    }
}

impl Faces {
    /// A count of the rows `inside`, and of those of the `edge` that come before the `wanted`-th of
    /// the box's rows `on_faces`.
    #[inline(always)]
    pub fn set(&mut self, at: usize, inside: u32, edge: u32, on_faces: u32, wanted: u32) {
        (self.inside[at], self.edge[at]) = (inside, edge);
        (self.on_faces[at], self.wanted[at]) = (on_faces, wanted);
    }

    /// The mean ψ of each of the first `len` counts.
    #[inline(always)]
    pub fn mean_digammas(&mut self, len: usize) -> &[f64] {
        for at in 0..len.next_multiple_of(32).min(MOST) {
            let (inside, edge) = (f64::from(self.inside[at]), f64::from(self.edge[at]));
            let (on_faces, wanted) = (f64::from(self.on_faces[at]), f64::from(self.wanted[at]));
            let in_box = f64::from(self.edge[at].min(self.on_faces[at]));
            let (outside, passed) = (edge - in_box, wanted / (on_faces + 1.0));
            let mean = inside + (wanted - 1.0) * in_box / on_faces + outside * passed;
            // As for a gamma variable with the same mean and variance.
            let dispersion = outside * passed * (1.0 - passed) * (outside + on_faces + 1.0)
                / ((on_faces + 2.0) * (mean - 0.5) * (mean - 0.5));
            self.means[at] = mean;
            self.spread_losses[at] = dispersion * (0.5 + dispersion * (1.0 / 12.0));
        }
        for (mean, loss) in self.means[..len].iter_mut().zip(&self.spread_losses) {
            *mean = between_integers(*mean) - loss;
        }
        &self.means[..len]
    }
}

/// ψ from 1 on, by the parabola through the next three integers: within 0.003 from 3 on.
#[inline(always)]
fn between_integers(x: f64) -> f64 {
    let whole = x as u32;
    let [first, second, third] = three_digammas(whole);
    let part = x - f64::from(whole);
    first + part * ((second - first) + 0.5 * (part - 1.0) * (third - 2.0 * second + first))
}
