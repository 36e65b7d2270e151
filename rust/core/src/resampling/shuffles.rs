//! Random permutations: within strata, or among each row's neighbours.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::marginals::scramble;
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
