//! KSG for two columns of normal scores, in integers throughout.
//!
//! This is the commonest problem, and all that a matrix holds. Each strip is searched and counted
//! while it is in the cache, and nothing is put back in the order of the rows.
//!
//! Sparse columns have most rows in one cell, where both are at their mode. Those rows are not
//! searched for: their mean term is known, as in `table`.

use fearless_simd::{dispatch, prelude::*};

use super::Estimate;
use super::terms::{WHOLE_UNIT, term, whole_digammas};
use crate::memory::reserve;
use crate::neighbors::lattice::{BATCH, Lattice, MOST_ROWS};
use crate::neighbors::pack::{Coordinate, MOST};
use crate::neighbors::strips::{self, MARGIN, Strips, pad, slots};
use crate::neighbors::{Axis, ByRow, chunks};
use crate::{Job, Result, simd};

/// A row that is searched for scans a share of the rows tied with it. Past this many of those, over
/// the root of the number of rows, the search by bands is quicker.
const MOST_CROWDING: f64 = 32.0;
/// Over a smaller share of the rows, scores are so evenly spaced that rounding makes distances tie.
const LEAST_SHARE: f64 = 1.0 / 400.0;
const ROWS_PER_TASK: usize = 2048;
const FAR: i32 = <i32 as Coordinate>::FAR;
const LANES: usize = <i32 as Coordinate>::LANES;

/// The points in their strips. A matrix uses the same buffers for all its pairs.
#[derive(Default)]
pub struct Plane {
    xs: Vec<i32>,
    ys: Vec<i32>,
    rows: Vec<u32>,
    /// `xs`, but `FAR` in the cell of the modes.
    queries: Vec<i32>,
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
        let _room = reserve(if (ROWS_PER_TASK..=MOST_ROWS).contains(&n) { 64 * n } else { 0 })?;
        let [Some(first), Some(second)] = axes.map(|axis| Some((axis, axis.lattice()?))) else {
            return Ok(None);
        };
        // Ties cost less along the strips than across them.
        let [x, y] =
            if first.1.crowding > second.1.crowding { [second, first] } else { [first, second] };
        let modes = [x.1.mode.len(), y.1.mode.len()];
        let searched = ((2 * n - modes[0] - modes[1]) as f64 / n as f64).min(1.0);
        if k > MOST || searched * y.1.crowding > MOST_CROWDING * (n as f64).sqrt() {
            return Ok(None);
        }
        // A pack of more lanes scans more of the next strips, so there are fewer of those.
        let width = strips::width(2 * n, k);
        self.fill(x, y, width);
        let in_cell = Some(self.skip_cell([x.1, y.1])).filter(|&rows| rows > k);
        let Self { xs, ys, rows, queries } = &*self;
        let queries = if in_cell.is_some() { queries } else { xs };
        let strips = Strips { width, sorted: x.1.values(), xs, ys, queries, excluding: None };

        let psi = |count: usize| term(count as u32, 1);
        let constant = psi(k) + psi(n);
        let of_cell =
            in_cell.map_or(0.0, |rows| psi(k) - psi(rows) + (psi(modes[0]) + psi(modes[1])));
        let found = ByRow::new(if pointwise { n } else { 0 });
        let tasks = chunks(n.div_ceil(width), ROWS_PER_TASK.div_ceil(width));
        let scratch = || Boxes::new(width);
        let sums = job.map_with(tasks, scratch, |boxes, task| {
            let mut sum = 0;
            for strip in task {
                strips.search(strip, k, usize::MAX, &mut boxes.radii);
                let first = slots(width, strip).start + MARGIN;
                let points = first..first + width.min(n - strip * width);
                let packs = first..first + points.len().next_multiple_of(LANES);
                let centres = [&queries[packs.clone()], &ys[packs]];
                let [along_x, along_y] = boxes.count([x.1, y.1], centres);
                sum += i128::from(whole_digammas(along_x) + whole_digammas(along_y));
                if pointwise {
                    let mut terms =
                        along_x.iter().zip(along_y).map(|(&a, &b)| term(a, 1) + term(b, 1));
                    for slot in points {
                        let own = (queries[slot] < FAR).then(|| terms.next()).flatten();
                        found.set(rows[slot], constant - own.unwrap_or(of_cell));
                    }
                }
            }
            Ok(sum)
        })?;
        let total = sums.iter().sum::<i128>() as f64 / WHOLE_UNIT;
        let marginals = (total + in_cell.unwrap_or(0) as f64 * of_cell) / n as f64;
        let is_resolved = marginals / 2.0 > (LEAST_SHARE * n as f64).ln();
        Ok(is_resolved.then(|| Estimate {
            value: constant - marginals,
            headroom: marginals - 2.0 * term(k as u32, 1),
            pointwise: pointwise.then(|| found.finish()),
            weight: n as f64,
        }))
    }

    /// Fills `queries`, if both axes have a mode. Returns the number of rows in the modes' cell.
    fn skip_cell(&mut self, lattices: [&Lattice; 2]) -> usize {
        let ends = lattices.map(|lattice| &lattice.values()[lattice.mode.clone()]);
        let [&[left, .., right], &[bottom, .., top]] = ends else { return 0 };
        self.queries.resize(self.xs.len(), 0);
        let mut rows = 0;
        dispatch!(simd::level(), _ => for ((query, &x), &y) in self.queries.iter_mut().zip(&self.xs).zip(&self.ys) {
            let is_inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top);
            *query = if is_inside { FAR } else { x };
            rows += u32::from(is_inside);
        });
        rows as usize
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

/// The boxes of one strip's points.
struct Boxes {
    radii: Vec<i32>,
    centres: [Vec<i32>; 2],
    counts: [Vec<u32>; 2],
}

impl Boxes {
    fn new(width: usize) -> Self {
        let room = (width + LANES).next_multiple_of(BATCH);
        let radii = vec![0; room];
        Self {
            centres: [radii.clone(), radii.clone()],
            radii,
            counts: [vec![0; room], vec![0; room]],
        }
    }

    /// The marginal counts of the points that are not `FAR` in x, in their order. The points are a
    /// whole number of packs.
    fn count(&mut self, lattices: [&Lattice; 2], points: [&[i32]; 2]) -> [&[u32]; 2] {
        let Self { radii, centres, counts } = self;
        let mut len = 0;
        dispatch!(simd::level(), simd => {
            for at in (0..points[0].len()).step_by(LANES) {
                let (x, radius) = (i32::load(simd, &points[0][at..]), i32::load(simd, &radii[at..]));
                let kept = x.simd_lt(FAR);
                radius.compress(kept).store_slice(&mut radii[len..len + LANES]);
                for (centres, points) in centres.iter_mut().zip(points) {
                    let lanes = i32::load(simd, &points[at..]).compress(kept);
                    lanes.store_slice(&mut centres[len..len + LANES]);
                }
                len += kept.to_bitmask().count_ones() as usize;
            }
            for side in 0..2 {
                let radii = &radii[..len.next_multiple_of(BATCH)];
                lattices[side].count(simd, &centres[side], radii, &mut counts[side]);
            }
        });
        [&counts[0][..len], &counts[1][..len]]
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
        let modes = [x, y].map(|axis| axis.lattice().unwrap().mode.clone());
        let at_mode = |axis: &Axis, side: usize, row: usize| {
            modes[side].contains(&(axis.positions()[row] as usize))
        };
        let in_cell = |&row: &usize| at_mode(x, 0, row) && at_mode(y, 1, row);
        let cell = (0..x.len()).filter(in_cell).count();
        let value = |row| {
            if cell > k && in_cell(&row) {
                let [m, n, a, b] = [cell, x.len(), modes[0].len(), modes[1].len()];
                return [(m, 1.0), (n, 1.0), (a, -1.0), (b, -1.0)]
                    .map(|(c, sign)| sign * term(c as u32, 1))
                    .iter()
                    .sum();
            }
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
            let errors = found.pointwise.unwrap().into_iter().zip(expected).map(|(a, b)| a - b);
            assert!(errors.map(f64::abs).all(|error| error < 1e-12), "n {n}, k {k}");
            assert_eq!(estimate([&y, &x]).unwrap().value, found.value);
        });
    }
}
