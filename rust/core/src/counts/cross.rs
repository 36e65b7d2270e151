//! Contingency tables of columns that are each counted against many others.
//!
//! The cells of a column's commonest class follow from the margins, so they are never counted.

use std::sync::OnceLock;

use fearless_simd::{dispatch, prelude::*, u32x16, u64x8};
use fearless_simd_macros::simd;

use crate::simd;

/// One bit for each of 512 rows.
type Block = [u64; 8];
const BLOCK_ROWS: usize = 512;
/// The bit sets of more classes would outgrow the codes.
const MOST_BIT_SETS: usize = 32;

/// A categorical column, with the forms of it that make counting quick.
pub struct Coded {
    pub codes: Vec<u32>,
    pub sizes: Vec<u32>,
    /// The commonest class.
    mode: usize,
    /// The rows outside that class, and their classes.
    others: OnceLock<Vec<(u32, u32)>>,
    /// For each class, the set of its rows. That of the commonest is left empty.
    bit_sets: OnceLock<Vec<Block>>,
}

impl Coded {
    /// `codes` are below `count`.
    pub fn new(codes: Vec<u32>, count: usize) -> Self {
        let mut sizes = vec![0; count];
        codes.iter().for_each(|&code| sizes[code as usize] += 1);
        let mode = (0..count).max_by_key(|&class| sizes[class]).unwrap_or(0);
        Self { codes, sizes, mode, others: OnceLock::new(), bit_sets: OnceLock::new() }
    }

    fn other_rows(&self) -> usize {
        self.codes.len() - self.sizes[self.mode] as usize
    }

    fn other_classes(&self) -> impl Iterator<Item = usize> + use<> {
        let mode = self.mode;
        (0..self.sizes.len() - 1).map(move |class| class + usize::from(class >= mode))
    }

    fn others(&self) -> &[(u32, u32)] {
        self.others.get_or_init(|| {
            let (mut others, mut kept) = (vec![(0, 0); self.other_rows() + 1], 0);
            for (row, &code) in (0..).zip(&self.codes) {
                others[kept] = (row, code);
                kept += usize::from(code as usize != self.mode);
            }
            others.truncate(kept);
            others
        })
    }

    fn blocks(&self) -> usize {
        self.codes.len().div_ceil(BLOCK_ROWS)
    }

    fn bit_sets(&self) -> &[Block] {
        self.bit_sets.get_or_init(|| {
            let mut sets = vec![Block::default(); self.sizes.len() * self.blocks()];
            let (words, stride) = (sets.as_flattened_mut(), 8 * self.blocks());
            dispatch!(simd::level(), simd => for (word, codes) in self.codes.chunks(64).enumerate() {
                let mut padded = [u32::MAX; 64];
                padded[..codes.len()].copy_from_slice(codes);
                for class in self.other_classes() {
                    for (first, lanes) in (0..).step_by(16).zip(padded.chunks_exact(16)) {
                        let members = u32x16::from_slice(simd, lanes).simd_eq(class as u32);
                        words[class * stride + word] |= members.to_bitmask() << first;
                    }
                }
            });
            sets
        })
    }

    /// Makes `table` the counts of each class of `self` with each of `other`, row after row.
    pub fn cross(&self, other: &Self, table: &mut Vec<u32>) {
        let width = other.sizes.len();
        table.clear();
        table.resize(self.sizes.len() * width, 0);
        let ((x, down), (y, across)) = match self.other_rows() <= other.other_rows() {
            true => ((self, width), (other, 1)),
            false => ((other, 1), (self, width)),
        };
        let cell = |a: usize, b: usize| a * down + b * across;
        let bit_work = (x.sizes.len() - 1) * (y.sizes.len() - 1) * (x.blocks() + 2);
        if bit_work < x.other_rows() && x.sizes.len().max(y.sizes.len()) <= MOST_BIT_SETS {
            dispatch!(simd::level(), simd => intersect(simd, x, y, [down, across], table));
        } else {
            for &(row, a) in x.others() {
                table[cell(a as usize, y.codes[row as usize] as usize)] += 1;
            }
        }
        for (b, &size) in y.sizes.iter().enumerate() {
            table[cell(x.mode, b)] = size;
        }
        if x.other_rows() < table.len() {
            for &(row, _) in x.others() {
                table[cell(x.mode, y.codes[row as usize] as usize)] -= 1;
            }
        } else {
            for b in 0..y.sizes.len() {
                table[cell(x.mode, b)] -= x.other_classes().map(|a| table[cell(a, b)]).sum::<u32>();
            }
        }
    }
}

/// Fills the cells of all of x's classes but the commonest.
#[simd]
fn intersect<S: Simd>(simd: S, x: &Coded, y: &Coded, steps: [usize; 2], table: &mut [u32]) {
    let (blocks, x_sets, y_sets) = (x.blocks(), x.bit_sets(), y.bit_sets());
    for a in x.other_classes() {
        let (own, mut left) = (&x_sets[a * blocks..][..blocks], x.sizes[a]);
        for b in y.other_classes() {
            let mut counts = u64x8::splat(simd, 0);
            for (first, second) in own.iter().zip(&y_sets[b * blocks..][..blocks]) {
                let both = u64x8::from_slice(simd, first) & u64x8::from_slice(simd, second);
                counts += both.count_ones();
            }
            let count = counts.reduce_sum() as u32;
            table[a * steps[0] + b * steps[1]] = count;
            left -= count;
        }
        table[a * steps[0] + y.mode * steps[1]] = left;
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::fuzz;

    #[test]
    fn fuzz_tables() {
        fuzz::run(200, |random| {
            let rows = random.random_range(1..3000);
            let [x, y] = [0; 2].map(|_| {
                let (count, share) = (1 << random.random_range(0..6), random.random());
                let code = |_| u32::from(random.random_bool(share)) * random.random_range(0..count);
                Coded::new((0..rows).map(code).collect(), count as usize)
            });
            let (mut found, mut expected) = (vec![7], vec![0; x.sizes.len() * y.sizes.len()]);
            for (&a, &b) in x.codes.iter().zip(&y.codes) {
                expected[a as usize * y.sizes.len() + b as usize] += 1;
            }
            x.cross(&y, &mut found);
            assert_eq!(found, expected);
        });
    }
}
