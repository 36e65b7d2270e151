//! The codes and counts, against brute force.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::counts::marginal;
use super::grid::{Axis, Grid};
use super::search::Intervals;
use super::stream::count;
use super::*;
use crate::fuzz;

impl Source for Vec<i64> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, keys: &mut [i64]) {
        keys.copy_from_slice(&self[start..][..keys.len()]);
    }

    fn gather(&self, rows: &[u32]) -> Vec<i64> {
        rows.iter().map(|&row| self[row as usize]).collect()
    }
}

#[test]
fn the_search_finds_each_interval() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for len in [1, 2, 3, 40, 1010] {
        for crowding in [1, 20, 64] {
            let mut key = || rng.random::<i64>() >> (63 - rng.random_range(0..crowding));
            let mut starts: Vec<i64> = (0..len).map(|_| key()).chain([i64::MIN]).collect();
            starts.sort_unstable();
            let near = starts.iter().flat_map(|&start| [start.saturating_sub(1), start]);
            let keys: Vec<i64> = near.chain((0..99).map(|_| key())).chain([i64::MAX]).collect();
            let mut codes = vec![0; keys.len()];
            Intervals::new(starts.iter().copied().zip(0..).collect()).encode(&keys, &mut codes);
            for (key, code) in keys.iter().zip(codes) {
                assert_eq!(code as usize + 1, starts.partition_point(|start| start <= key));
            }
        }
    }
}

#[test]
fn codes_follow_the_order_and_keep_atoms_apart() {
    // The sample cannot hold all of the values next to the atom at 0.
    let keys: Vec<i64> = (-3000..3000).chain([0; 4000]).collect();
    let input = Input { source: &keys, classes: None };
    let column = Column::fit(input, &Sample::new(keys.len(), 500, 0));
    let mut codes = vec![0; keys.len()];
    column.read(0, &mut codes);
    assert_eq!(column.atoms, 1);
    assert!(keys.iter().zip(&codes).all(|(&key, &code)| (key == 0) == (code == 0)));
    assert!(codes.iter().filter(|&&code| code > 0).is_sorted());
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, u32> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn sorted(counts: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut counts: Vec<u32> = counts.filter(|&count| count > 0).collect();
    counts.sort_unstable();
    counts
}

fn compare(layout: &Layout, grids: &[Grid]) {
    let counted = count(&Job::new().unwrap(), layout, grids, &|_| 0, |_, cells| cells).unwrap();

    let rows = layout.rows();
    let all = Sample::new(rows, rows, 0);
    let codes: Vec<Vec<u32>> = layout.columns.iter().map(|column| column.gather(&all)).collect();
    for (grid, cells) in grids.iter().zip(counted) {
        let cell_of_code = |(axis, column): (&Axis, &&Column)| -> Vec<u64> {
            let cells = (0..).zip(axis.cell_codes(column.codes));
            cells.flat_map(|(cell, codes)| codes.map(move |_| cell)).collect()
        };
        let tables: Vec<_> = grid.axes.iter().zip(&layout.columns).map(cell_of_code).collect();
        let expected = |axes: Vec<usize>| {
            let digit = |key, row: usize, i: usize| {
                key * grid.span(i..i + 1) + tables[i][codes[i][row] as usize]
            };
            tally((0..rows).map(|row| axes.iter().fold(0, |key, &i| digit(key, row, i))))
        };
        let found: BTreeMap<u64, u32> = cells.iter().map(|cell| (cell.key, cell.count)).collect();
        assert_eq!(found, expected((0..codes.len()).collect()));
        for term in &layout.terms {
            let counts = marginal(grid, &cells, term.variable.clone(), layout.given.clone());
            let expected = expected(layout.members(term).collect());
            assert_eq!(sorted(counts.into_iter()), sorted(expected.into_values()));
        }
    }
}

/// Covers several chunks, plain tables whose bytes overflow, hashed ones that grow, and 64-bit
/// keys.
#[test]
fn cell_counts_are_exact() {
    let rows = 140_001;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut draw =
        |low, high| (0..rows).map(|_| rng.random_range::<i64, _>(low..high).max(0)).collect();
    let keys: [Vec<i64>; 5] =
        [draw(0, 1 << 40), draw(-99, 99), draw(0, 7), draw(0, 999), draw(0, 1 << 20)];
    let sample = Sample::new(rows, 5000, 0);
    let fit =
        |i: usize| Column::fit(Input { source: &keys[i], classes: (i == 2).then_some(7) }, &sample);
    let columns = [0, 1, 2, 3, 4].map(fit);
    let problem = Problem { variables: vec![vec![0, 1], vec![2], vec![3]], given: vec![4] };
    let layout = Layout::new(&columns, &problem);
    let cut =
        |width| layout.columns.iter().map(|column| Axis::new(column, width, 0.3, 3.0)).collect();
    let grids = [3.0, 0.8, 0.3, 0.01].map(|width| Grid::new(cut(width)).unwrap());
    assert!(grids[3].cells > 1 << 32);
    compare(&layout, &grids);
}

#[test]
fn fuzz_cell_counts() {
    fuzz::run(100, |random| {
        let rows = 1 + random.random_range(0..1 << 14) / (1 << random.random_range(0..12));
        let mut draw = |_| {
            let classes = random.random_ratio(1, 4).then(|| random.random_range(1..300));
            let (shift, floor) =
                (random.random_range(0..64), if random.random() { i64::MIN } else { 0 });
            let key = |bits: i64| {
                classes
                    .map_or((bits >> shift).max(floor), |count: u32| bits.rem_euclid(count.into()))
            };
            (Vec::from_iter((0..rows).map(|_| key(random.random()))), classes)
        };
        let drawn: Vec<_> = (0..7).map(&mut draw).collect();
        let sample = Sample::new(rows, random.random_range(1..=2 * rows), random.random());
        let columns: Vec<_> = drawn
            .iter()
            .map(|(keys, classes)| Column::fit(Input { source: keys, classes: *classes }, &sample))
            .collect();
        let mut unused = 0..columns.len();
        let mut take = |least| Vec::from_iter(unused.by_ref().take(random.random_range(least..3)));
        let mut problem = Problem { variables: vec![take(1), take(1), take(0)], given: take(0) };
        problem.variables.retain(|variable| !variable.is_empty());
        let layout = Layout::new(&columns, &problem);
        let grid = |_| {
            let (width, reach) =
                (random.random_range(-5.0..2.0f64).exp(), random.random_range(1.0..6.0));
            let axis = |column: &&Column| Axis::new(column, width, random.random(), reach);
            Grid::new(layout.columns.iter().map(axis).collect())
        };
        compare(&layout, &Vec::from_iter((0..3).filter_map(grid)));
    });
}

#[test]
fn a_ladder_agrees_with_the_general_ensemble() {
    let (job, rows) = (Job::new().unwrap(), 20_000);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for (noise, step) in [(40.0, 1), (1.0, 1), (0.6, 1), (0.6, 300_000)] {
        let mut normal = || 1e6 * rng.sample::<f64, _>(rand_distr::StandardNormal);
        let x = Vec::from_iter((0..rows).map(|_| normal() as i64));
        let y = Vec::from_iter(x.iter().map(|x| (x + (noise * normal()) as i64).div_euclid(step)));
        let sample = Sample::new(rows, rows, 0);
        let columns = [&x, &y].map(|source| Column::fit(Input { source, classes: None }, &sample));
        let [x, y] = columns.each_ref().map(|column| Ladder::new(column, 0).unwrap());
        let problem = Problem { variables: vec![vec![0], vec![1]], given: Vec::new() };
        let general = Ensemble::Extrapolated.estimate(&job, Layout::new(&columns, &problem), 0);
        assert!((x.estimate(&y).unwrap() - general.unwrap().unwrap()).abs() < 0.01);
        assert_eq!(x.estimate(&y), y.estimate(&x));
    }
}
