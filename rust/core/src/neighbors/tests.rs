//! Every search against brute force, on data with ties, skew and wide ranges of scale.

use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::*;
use crate::fuzz;
use crate::marginals::{Ranks, scramble};

const SHAPES: [fn(f64) -> f64; 6] = [
    |u| u,
    |u| (5.0 * u).round(),
    |u| (u - 0.9).max(0.0),
    |u| (200.0 * (u - 0.5)).exp(),
    |u| 1e9 + (30.0 * u).round() / 10.0 + u * 1e-6,
    |_| 1.0,
];

fn sample(seed: u64, n: usize, dimensions: usize) -> Vec<Vec<f64>> {
    let column = |axis: u64| {
        // The first seeds take one shape for all axes, and later ones a mix.
        let shape = SHAPES[if seed < 6 { seed } else { scramble(seed + axis) % 6 } as usize];
        let draw = |row| {
            scramble(scramble(seed << 32 | n as u64) ^ axis << 32 ^ row) as f64 / u64::MAX as f64
        };
        (0..n as u64).map(|row| shape(draw(row))).collect()
    };
    (0..dimensions as u64).map(column).collect()
}

fn axes(job: &Job, columns: &[Vec<f64>]) -> Vec<Axis> {
    let axis = |column: &Vec<f64>| {
        let order = Ranks::new(job, &&column[..]).unwrap().order;
        Axis::new(
            Arc::new(Line::new(order.iter().map(|&row| column[row as usize]).collect())),
            order,
        )
    };
    columns.iter().map(axis).collect()
}

fn distances(points: &[Vec<f64>], queries: &[Vec<f64>], query: usize) -> Vec<f64> {
    let mut distances = vec![0.0f64; points[0].len()];
    for (points, queries) in points.iter().zip(queries) {
        distances
            .iter_mut()
            .zip(points)
            .for_each(|(d, point)| *d = d.max((point - queries[query]).abs()));
    }
    distances
}

fn nth(mut distances: Vec<f64>, index: usize) -> f64 {
    *distances.select_nth_unstable_by(index, f64::total_cmp).1
}

fn compare(job: &Job, points: &[Vec<f64>], others: &[Vec<f64>], k: usize) {
    let dimensions = points.len();
    let context = format!("n {}, {dimensions} dimensions, k {k}", points[0].len());
    let (sorted, sorted_others) = (axes(job, points), axes(job, others));
    let (sorted, sorted_others): (Vec<_>, Vec<_>) =
        (sorted.iter().collect(), sorted_others.iter().collect());

    let across = radii(job, &sorted, Some(&sorted_others), k).unwrap();
    let expected: Vec<_> =
        (0..others[0].len()).map(|q| nth(distances(points, others, q), k - 1)).collect();
    assert_eq!(across, expected, "{context}");

    let own = radii(job, &sorted, None, k).unwrap();
    let wider: Vec<_> = own.iter().enumerate().map(|(i, r)| r * (1 + i % 3) as f64).collect();
    let groups = [0..dimensions.div_ceil(2), dimensions / 2..dimensions];
    let extents = wide::extents(job, &sorted, &groups, &own).unwrap();
    let mut expected_counts = Vec::new();
    for (row, &radius) in own.iter().enumerate() {
        let joint = distances(points, points, row);
        for (group, extents) in groups.iter().zip(&extents) {
            let part = &points[group.clone()];
            let inside =
                distances(part, part, row).into_iter().zip(&joint).filter(|pair| *pair.1 <= radius);
            assert_eq!(extents[row], inside.fold(0.0, |most, pair| pair.0.max(most)), "{context}");
        }
        expected_counts.push(joint.iter().filter(|&&d| d < wider[row]).count() as u32);
        assert_eq!(radius, nth(joint, k), "{context}");
    }
    let mut counts = match sorted[..] {
        [axis] => line::counts(job, axis, &wider, <[u32]>::to_vec).unwrap().concat(),
        _ => boxes::counts(job, &sorted, &vec![&wider[..]; dimensions]).unwrap(),
    };
    counts.sort_unstable();
    expected_counts.sort_unstable();
    assert_eq!(counts, expected_counts, "{context}");
}

#[test]
fn searches_agree_with_brute_force() {
    let job = &Job::new().unwrap();
    let cases = [
        (1, 4),
        (1, 30),
        (2, 1),
        (2, 4),
        (2, 300),
        (3, 7),
        (4, 12),
        (5, 3),
        (3, 13),
        (9, 4),
        (14, 20),
    ];
    for (seed, (dimensions, k)) in (0..9).flat_map(|seed| cases.map(|case| (seed, case))) {
        for n in [k + 1, k + 40, if (dimensions, k) == (2, 1) { 2500 } else { 1100 }] {
            println!("seed {seed}");
            compare(job, &sample(seed, n, dimensions), &sample(seed, 77, dimensions), k);
        }
    }
}

/// Sizes at the edges of blocks, scales from subnormal to huge, and columns that follow each other.
#[test]
fn fuzz_searches() {
    let job = &Job::new().unwrap();
    fuzz::run(100, |random| {
        let dimensions = *[1, 1, 2, 2, 2, 2, 3, 4, 5, 6, 13].choose(random).unwrap();
        let k = *[1, 2, 3, 4, 4, 7, 8, 9, 12, 13, 70].choose(random).unwrap();
        let edge = (1 << random.random_range(1..11)) + random.random_range(0..3) - 1;
        let n = if random.random() { edge } else { random.random_range(0..1500) }.max(k + 1);
        let rows = n + random.random_range(1..100);
        let mut columns: Vec<Vec<f64>> = Vec::new();
        let mut scale = 1.0;
        for _ in 0..dimensions {
            if random.random_ratio(1, 4) {
                scale = *[1.0, -1.0, 3.0, 1e-9, 1e-320, -1e230].choose(random).unwrap();
            }
            let shape = SHAPES[if random.random() { 0 } else { random.random_range(0..6) }];
            let mut column: Vec<_> = (0..rows).map(|_| scale * shape(random.random())).collect();
            match (random.random_range(0..8), columns.last()) {
                (0, Some(last)) => column.iter_mut().zip(last).for_each(|(x, y)| *x = y + *x / 1e3),
                (1, Some(last)) => column.copy_from_slice(last),
                (2, _) => column.sort_by(f64::total_cmp),
                (3, _) => column[random.random_range(0..rows)] = 1e280,
                _ => {}
            }
            columns.push(column);
        }
        let others: Vec<_> = columns.iter_mut().map(|column| column.split_off(n)).collect();
        compare(job, &columns, &others, k);
    });
}

#[test]
fn clusters_among_other_values_agree_with_a_tree() {
    let job = &Job::new().unwrap();
    // A value and some noise become a coordinate.
    let shapes: [fn(f64, f64) -> f64; 6] = [
        |u, _| u,
        |u, e| if u < 0.5 { e * 1e-7 } else { u },
        |u, e| if u < 0.5 { 0.5 - e * 1e-7 } else { u },
        |u, e| (9.0 * u).round() + e * 1e-6,
        |u, e| (300.0 * u).round() + e * 1e-6,
        |u, _| (u - 0.97).max(0.0),
    ];
    let (draws, mut banded) = (sample(0, 12_000, 4), 0);
    for (i, j, mix) in (0..72).map(|case| (case % 6, case / 6 % 6, [1.0, 0.3][case / 36])) {
        let rows = 0..draws[0].len();
        let x = rows.clone().map(|r| shapes[i](draws[0][r], draws[1][r])).collect();
        let y = rows.map(|r| shapes[j](mix * draws[2][r] + (1.0 - mix) * draws[0][r], draws[3][r]));
        let sorted = axes(job, &[x, y.collect()]);
        let plane = [&sorted[0], &sorted[1]];
        let expected = tree::radii(job, &plane, None, 4).unwrap();
        assert_eq!(radii(job, &plane, None, 4).unwrap(), expected, "{i}, {j}, {mix}");
        if let Some(found) = bands::radii(job, plane, 4).unwrap() {
            assert_eq!(found, expected, "{i}, {j}, {mix}");
            banded += 1;
        }
    }
    assert!(banded > 40, "{banded}");
}

#[test]
fn a_million_equal_points_are_at_distance_zero() {
    let job = &Job::new().unwrap();
    let sorted = axes(job, &sample(5, 1_000_000, 2));
    let found = radii(job, &sorted.iter().collect::<Vec<_>>(), None, 4).unwrap();
    assert!(found.iter().all(|&radius| radius == 0.0));
}
