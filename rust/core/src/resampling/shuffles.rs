//! Random permutations: within strata, or among each row's neighbours.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::marginals::scramble;
use crate::memory::reserve;
use crate::{Job, Result};

const FREE: u32 = u32::MAX;
/// After this many evictions in a row, rows fall back on themselves, which must come to an end.
const PATIENCE: usize = 64;

pub enum Shuffle<'a> {
    /// `order` lists the rows stratum by stratum, and `sizes` says how many each has.
    Strata { order: &'a [u32], sizes: &'a [u32] },
    /// Runge's local permutation, from `width` neighbours for each row, itself among them.
    Local { neighbors: &'a [u32], width: usize },
}

/// Fills `out` with permutations of `n` rows. Each depends only on `seed` and its number, which
/// counts from `first`.
pub fn shuffles(
    job: &Job,
    shuffle: &Shuffle,
    n: usize,
    seed: u64,
    first: u64,
    out: &mut [u32],
) -> Result<()> {
    job.sized(out.len()).map(out.chunks_mut(n).enumerate(), |(index, rows)| {
        let _room = reserve(8 * n)?;
        let mut random = Random::seed_from_u64(scramble(seed) ^ (first + index as u64));
        match *shuffle {
            Shuffle::Strata { order, sizes } => within_strata(order, sizes, &mut random, rows),
            Shuffle::Local { neighbors, width } => locally(neighbors, width, &mut random, rows),
        }
        Ok(())
    })?;
    Ok(())
}

fn within_strata(order: &[u32], sizes: &[u32], random: &mut Random, rows: &mut [u32]) {
    let (mut dealt, mut start) = (order.to_vec(), 0);
    for &size in sizes {
        dealt[start..][..size as usize].shuffle(random);
        start += size as usize;
    }
    order.iter().zip(dealt).for_each(|(&row, source)| rows[row as usize] = source);
}

/// In random order, each row takes a free neighbour. Where none is left, Runge repeats one; here
/// the row evicts a neighbour's taker instead, so that the moved variable keeps its ranks.
fn locally(neighbors: &[u32], width: usize, random: &mut Random, rows: &mut [u32]) {
    let mut takers = vec![FREE; rows.len()];
    let mut visits: Vec<u32> = (0..rows.len() as u32).collect();
    visits.shuffle(random);
    let mut free = vec![0; width];
    for mut row in visits {
        let mut evictions = 0;
        while row != FREE {
            let own = &neighbors[row as usize * width..][..width];
            let mut count = 0;
            for &neighbor in own {
                free[count] = neighbor;
                count += usize::from(takers[neighbor as usize] == FREE);
            }
            let choices = if count > 0 { &free[..count] } else { own };
            let source = match count == 0 && evictions >= PATIENCE {
                true => row,
                false => choices[random.random_range(0..choices.len() as u32) as usize],
            };
            rows[row as usize] = source;
            row = std::mem::replace(&mut takers[source as usize], row);
            evictions += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(shuffle: &Shuffle, n: usize, first: u64, count: usize) -> Vec<u32> {
        let mut out = vec![0; n * count];
        shuffles(&Job::new().unwrap(), shuffle, n, 7, first, &mut out).unwrap();
        out
    }

    #[test]
    fn strata_are_shuffled_evenly_and_apart() {
        let shuffle = Shuffle::Strata { order: &[4, 0, 2, 1, 3], sizes: &[3, 2] };
        let mut seen = std::collections::HashMap::new();
        for rows in draw(&shuffle, 5, 0, 12_000).chunks(5) {
            assert!((0..).zip(rows).all(|(row, source)| row % 2 == source % 2));
            *seen.entry(rows.to_vec()).or_insert(0) += 1;
        }
        assert_eq!(seen.len(), 12);
        assert!(seen.values().all(|count| (880..1120).contains(count)));
    }

    #[test]
    fn local_shuffles_are_permutations_among_neighbours() {
        // All rows compete for the first two.
        let neighbors: Vec<u32> = (0..50).flat_map(|row| [row, 0, 1, (row + 1) % 50]).collect();
        let shuffle = Shuffle::Local { neighbors: &neighbors, width: 4 };
        let all = draw(&shuffle, 50, 0, 20);
        for rows in all.chunks(50) {
            assert!(rows.iter().zip(neighbors.chunks(4)).all(|(source, own)| own.contains(source)));
            let mut sorted = rows.to_vec();
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..50));
        }
        assert_eq!(draw(&shuffle, 50, 15, 5), all[15 * 50..]);
    }
}
