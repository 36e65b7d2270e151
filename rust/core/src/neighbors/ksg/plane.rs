//! KSG for two columns of normal scores, in integers throughout.
//!
//! This is the commonest problem, and all that a matrix holds. Each strip is searched and counted
//! while it is in the cache, and nothing is put back in the order of the rows.

use fearless_simd::dispatch;

use super::Estimate;
use super::terms::{WHOLE_UNIT, term, whole_digammas};
use crate::memory::reserve;
use crate::neighbors::lattice::{BATCH, Lattice};
use crate::neighbors::pack::MOST;
use crate::neighbors::strips::{self, MARGIN, Strips, pad, slots};
use crate::neighbors::{Axis, ByRow, chunks};
use crate::{Job, Result, simd};

/// Each row scans a share of the rows tied with it. Past this many of those, over the root of the
/// number of rows, the search by bands is quicker.
const MOST_CROWDING: f64 = 32.0;
/// Over a smaller share of the rows, scores are so evenly spaced that rounding makes distances tie.
const LEAST_SHARE: f64 = 1.0 / 400.0;
const ROWS_PER_TASK: usize = 2048;

/// The points in their strips. A matrix uses the same buffers for all its pairs.
#[derive(Default)]
pub struct Plane {
    xs: Vec<i32>,
    ys: Vec<i32>,
    rows: Vec<u32>,
}

impl Plane {
    /// None unless both axes lie on a lattice that resolves the boxes, and have no very large ties.
    pub fn estimate(
        &mut self,
        job: &Job,
        axes: [&Axis; 2],
        k: usize,
        pointwise: bool,
    ) -> Result<Option<Estimate>> {
        let n = axes[0].len();
        let _room = reserve(if n > ROWS_PER_TASK { 64 * n } else { 0 })?;
        let [Some(first), Some(second)] = axes.map(|axis| Some((axis, axis.lattice()?))) else {
            return Ok(None);
        };
        // Ties cost less along the strips than across them.
        let [x, y] =
            if first.1.crowding > second.1.crowding { [second, first] } else { [first, second] };
        if k > MOST || y.1.crowding > MOST_CROWDING * (n as f64).sqrt() {
            return Ok(None);
        }
        // A pack of more lanes scans more of the next strips, so there are fewer of those.
        let width = strips::width(2 * n, k);
        self.fill(x, y, width);
        let Self { xs, ys, rows } = &*self;
        let strips = Strips { width, sorted: x.1.values(), xs, ys, excluding: None };

        let constant = term(k as u32, 1) + term(n as u32, 1);
        let found = ByRow::new(if pointwise { n } else { 0 });
        let tasks = chunks(n.div_ceil(width), ROWS_PER_TASK.div_ceil(width));
        let room = width.next_multiple_of(BATCH);
        let scratch = || (vec![0; room], [0, 1].map(|_| vec![0; room]));
        let sums = job.map_with(tasks, scratch, |(radii, [along_x, along_y]), task| {
            let mut sum = 0;
            for strip in task {
                strips.search(strip, k, usize::MAX, radii);
                let (first, len) =
                    (slots(width, strip).start + MARGIN, width.min(n - strip * width));
                let radii = &radii[..len.next_multiple_of(BATCH)];
                dispatch!(simd::level(), simd => {
                    x.1.count(simd, &xs[first..], radii, along_x);
                    y.1.count(simd, &ys[first..], radii, along_y);
                });
                let (along_x, along_y) = (&along_x[..len], &along_y[..len]);
                if pointwise {
                    for ((&row, &a), &b) in rows[first..].iter().zip(along_x).zip(along_y) {
                        found.set(row, constant - (term(a, 1) + term(b, 1)));
                    }
                }
                sum += i128::from(whole_digammas(along_x) + whole_digammas(along_y));
            }
            Ok(sum)
        })?;
        let marginals = sums.iter().sum::<i128>() as f64 / WHOLE_UNIT / n as f64;
        let is_resolved = marginals / 2.0 > (LEAST_SHARE * n as f64).ln();
        Ok(is_resolved.then(|| Estimate {
            value: constant - marginals,
            headroom: marginals - 2.0 * term(k as u32, 1),
            pointwise: pointwise.then(|| found.finish()),
            weight: n as f64,
        }))
    }

    /// Deals the rows to their strips, in the order of y.
    fn fill(&mut self, x: (&Axis, &Lattice), y: (&Axis, &Lattice), width: usize) {
        let (n, count) = (x.0.len(), x.0.len().div_ceil(width));
        let len = slots(width, count).start;
        self.xs.resize(len, 0);
        self.ys.resize(len, 0);
        self.rows.resize(len, 0);
        let (xs, ys, rows) = (&mut self.xs[..len], &mut self.ys[..len], &mut self.rows[..len]);
        for (strip, points) in chunks(n, width).enumerate() {
            pad(&mut xs[slots(width, strip)], &mut ys[slots(width, strip)], points.len());
        }
        let mut next: Vec<_> = (0..count).map(|strip| slots(width, strip).start + MARGIN).collect();
        let (positions, sorted, per_width) =
            (x.0.positions(), x.1.values(), (1usize << 32).div_ceil(width));
        for (&row, &value) in y.0.order.iter().zip(y.1.values()) {
            let position = positions[row as usize] as usize;
            let at = &mut next[(position * per_width) >> 32];
            (xs[*at], ys[*at], rows[*at]) = (sorted[position], value, row);
            *at += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::Rng;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::fuzz;
    use crate::marginals::{Ranks, untied_scores};
    use crate::neighbors::Line;

    const SHAPES: [fn(f64) -> f64; 6] = [
        |u| u,
        |u| (7.0 * u).round(),
        |u| (500.0 * u).round(),
        |u| u.max(0.6),
        |u| if (u - 0.5).abs() < 0.2 { 0.5 } else { u },
        |u| f64::from(u > 0.99),
    ];

    fn brute_force([x, y]: [&Axis; 2], k: usize) -> Vec<f64> {
        let gaps = |axis: &Axis, row: usize| -> Vec<u32> {
            let (values, positions) = (axis.lattice().unwrap().values(), axis.positions());
            let own = values[positions[row] as usize];
            positions.iter().map(|&position| values[position as usize].abs_diff(own)).collect()
        };
        let value = |row| {
            let gaps = [gaps(x, row), gaps(y, row)];
            let mut joint: Vec<_> = gaps[0].iter().zip(&gaps[1]).map(|(a, b)| *a.max(b)).collect();
            let radius = (*joint.select_nth_unstable(k).1).max(1);
            let [a, b] = gaps.map(|gaps| gaps.iter().filter(|&&gap| gap < radius).count() as u32);
            term(k as u32, 1) + term(x.len() as u32, 1) - (term(a, 1) + term(b, 1))
        };
        (0..x.len()).map(value).collect()
    }

    #[test]
    fn fuzz_planes() {
        let (job, plane) = (&Job::new().unwrap(), std::cell::RefCell::new(Plane::default()));
        fuzz::run(100, |random| {
            let k = random.random_range(1..=MOST);
            let most = *[20, 70, 300, 1000, 3000].choose(random).unwrap();
            let n = random.random_range(k + 1..most);
            let untied = Arc::new(Line::new(untied_scores(job, n).unwrap()));
            let shared: Vec<f64> = (0..n).map(|_| random.random()).collect();
            let [x, y] = [0, 1].map(|seed| {
                let (shape, noise) = (SHAPES.choose(random).unwrap(), [0.0, 0.01, 1.0, 1.0]);
                let noise = *noise.choose(random).unwrap();
                let draw = |u: &f64| shape(u + noise * (random.random::<f64>() - u));
                let ranks = Ranks::new(job, &&shared.iter().map(draw).collect::<Vec<_>>()[..]);
                Axis::of_scores(job, &ranks.unwrap(), &untied, seed).unwrap()
            });
            assert!(x.lattice().unwrap().values().is_sorted());
            let estimate = |axes| plane.borrow_mut().estimate(job, axes, k, true).unwrap();
            let Some(found) = estimate([&x, &y]) else { return assert!(n > 200) };
            let expected = brute_force([&x, &y], k);
            assert!((found.value - expected.iter().sum::<f64>() / n as f64).abs() < 1e-11);
            assert_eq!(found.pointwise.unwrap(), expected, "n {n}, k {k}");
            assert_eq!(estimate([&y, &x]).unwrap().value, found.value);
        });
    }
}
