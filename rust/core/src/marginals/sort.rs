//! A stable radix argsort of 64-bit keys.

use fearless_simd::{dispatch, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::{Job, Result, simd};

/// Columns are cut into pieces of about this many keys, which sort within a core's cache.
const PIECE: usize = 1 << 14;
/// Rows that are dealt to the pieces together.
const PART: usize = 2 * PIECE;
const MOST_PIECES: usize = 1024;
const DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << DIGIT_BITS;
/// So few keys are sooner compared in all pairs than dealt to digits.
const FEW: usize = 256;

/// A column, as unsigned keys with the same order and ties.
pub trait Keys: Sync {
    fn rows(&self) -> usize;
    /// The keys of the rows from `start` on.
    fn fill(&self, start: usize, keys: &mut [u64]);
}

#[inline]
pub fn float_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits(); // -0.0 ties with 0.0
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

#[inline]
pub fn integer_key(value: i64) -> u64 {
    value as u64 ^ 1 << 63
}

impl Keys for &[f64] {
    fn rows(&self) -> usize {
        self.len()
    }

    fn fill(&self, start: usize, keys: &mut [u64]) {
        keys.iter_mut().zip(&self[start..]).for_each(|(key, &value)| *key = float_key(value));
    }
}

impl Keys for &[u32] {
    fn rows(&self) -> usize {
        self.len()
    }

    fn fill(&self, start: usize, keys: &mut [u64]) {
        keys.iter_mut().zip(&self[start..]).for_each(|(key, &code)| *key = code.into());
    }
}

/// The rows in ascending order, and whether each ties with the one before it.
pub fn argsort(job: &Job, column: &dyn Keys) -> Result<(Vec<u32>, Vec<bool>)> {
    let n = column.rows();
    let (mut order, mut tied) = (vec![0; n], vec![false; n]);
    if n <= 3 * PIECE {
        let mut keys = vec![0; n];
        column.fill(0, &mut keys);
        Sorter::default().sort(&keys, &mut order, &mut tied);
        return Ok((order, tied));
    }

    let splitters = Splitters::sample(column);
    let (mut dealt_keys, mut dealt_rows) = (vec![0; n], vec![0; n]);
    let parts = dealt_keys.chunks_mut(PART).zip(dealt_rows.chunks_mut(PART)).enumerate();
    let chunks =
        job.map(parts, |(part, (keys, rows))| Ok(splitters.deal(column, part * PART, keys, rows)))?;
    let (mut order_left, mut tied_left) = (&mut order[..], &mut tied[..]);
    let pieces = (0..splitters.0.len()).map(|piece| {
        let len = chunks.iter().map(|chunk| chunk.range(piece).len()).sum();
        let order = order_left.split_off_mut(..len).expect("the pieces add up to n");
        (piece, order, tied_left.split_off_mut(..len).expect("the pieces add up to n"))
    });
    let scratch = <(Sorter, Vec<u64>, Vec<u32>)>::default;
    job.map_with(pieces, scratch, |(sorter, keys, rows), (piece, order, tied)| {
        keys.clear();
        rows.clear();
        for chunk in &chunks {
            keys.extend_from_slice(&chunk.keys[chunk.range(piece)]);
            rows.extend_from_slice(&chunk.rows[chunk.range(piece)]);
        }
        sorter.sort(keys, order, tied);
        order.iter_mut().for_each(|index| *index = rows[*index as usize]);
        Ok(())
    })?;
    Ok((order, tied))
}

/// The lowest key of each piece. Their number is a power of two.
struct Splitters(Vec<u64>);

/// Some consecutive rows, grouped by piece.
struct Dealt<'a> {
    keys: &'a [u64],
    rows: &'a [u32],
    starts: Vec<usize>,
}

impl Dealt<'_> {
    fn range(&self, piece: usize) -> std::ops::Range<usize> {
        self.starts[piece]..self.starts[piece + 1]
    }
}

impl Splitters {
    fn sample(column: &dyn Keys) -> Self {
        const OVERSAMPLING: usize = 16;
        let n = column.rows();
        let pieces = (n / PIECE).next_power_of_two().min(MOST_PIECES);
        let mut sample = vec![0; pieces * OVERSAMPLING];
        for (i, key) in sample.chunks_mut(1).enumerate() {
            column.fill((super::scramble(i as u64) % n as u64) as usize, key);
        }
        sample.sort_unstable();
        let mut lowest: Vec<u64> = sample.into_iter().step_by(OVERSAMPLING).collect();
        lowest[0] = 0;
        // A key that fills several pieces gets one to itself, which then needs no sorting.
        for i in (2..pieces).rev() {
            if lowest[i] == lowest[i - 1]
                && lowest.get(i + 1).is_none_or(|&next| next > lowest[i].saturating_add(1))
            {
                lowest[i] = lowest[i].saturating_add(1);
            }
        }
        Self(lowest)
    }

    fn deal<'a>(
        &self,
        column: &dyn Keys,
        start: usize,
        dealt_keys: &'a mut [u64],
        rows: &'a mut [u32],
    ) -> Dealt<'a> {
        const LANES: usize = 8;
        let mut keys = vec![0; rows.len().next_multiple_of(LANES)];
        column.fill(start, &mut keys[..rows.len()]);
        let mut lowest = [0; MOST_PIECES];
        lowest[..self.0.len()].copy_from_slice(&self.0);
        // Each halving step is taken for several keys, so that their loads overlap.
        let mut pieces = Vec::with_capacity(keys.len());
        for keys in keys.as_chunks::<LANES>().0 {
            let (mut found, mut step) = ([0; LANES], self.0.len() / 2);
            while step > 0 {
                for (at, &key) in found.iter_mut().zip(keys) {
                    let above = (*at + step) % MOST_PIECES;
                    *at = std::hint::select_unpredictable(lowest[above] <= key, above, *at);
                }
                step /= 2;
            }
            pieces.extend(found.map(|piece| piece as u16));
        }
        pieces.truncate(rows.len());
        let mut starts = vec![0; self.0.len() + 1];
        pieces.iter().for_each(|&piece| starts[usize::from(piece) + 1] += 1);
        (1..starts.len()).for_each(|piece| starts[piece] += starts[piece - 1]);
        let mut next = starts.clone();
        // Writing in order brings both into the cache far sooner than the scattered writes would.
        dealt_keys.fill(0);
        rows.fill(0);
        for ((&piece, &key), row) in pieces.iter().zip(&keys).zip(start as u32..) {
            let at = &mut next[usize::from(piece)];
            (dealt_keys[*at], rows[*at]) = (key, row);
            *at += 1;
        }
        Dealt { keys: dealt_keys, rows, starts }
    }
}

/// Scratch space. Each entry holds a key's leading bits above its index.
#[derive(Default)]
struct Sorter {
    entries: Vec<u64>,
    spare: Vec<u64>,
}

impl Sorter {
    fn sort(&mut self, keys: &[u64], order: &mut [u32], tied: &mut [bool]) {
        order.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
        self.refine(keys, order, tied);
    }

    /// Sorts `order` by the leading bits in which its keys differ, then each run by the next ones.
    fn refine(&mut self, keys: &[u64], order: &mut [u32], tied: &mut [bool]) {
        let key = |index: u32| keys[index as usize];
        if order.len() <= 12 {
            order.sort_by_key(|&index| key(index));
            (1..order.len()).for_each(|i| tied[i] = key(order[i]) == key(order[i - 1]));
            return;
        }
        let (low, high) =
            order.iter().fold((u64::MAX, 0), |(low, high), &i| (low.min(key(i)), high.max(key(i))));
        if low == high {
            return tied[1..].fill(true);
        }
        let bits = u64::BITS - (high - low).leading_zeros();
        // Floats within a few binades are spread evenly enough for two digits.
        let even = bits <= 54 && order.len() <= 4 * PIECE;
        let kept = match order.len() {
            ..=FEW => u32::BITS - FEW.ilog2(),
            _ if even => 2 * DIGIT_BITS,
            _ => 32,
        };
        let dropped = bits.saturating_sub(kept);
        self.entries.clear();
        self.entries.extend(order.iter().map(|&i| (key(i) - low) >> dropped << 32 | u64::from(i)));
        self.spare.resize(order.len(), 0);
        if order.len() <= FEW {
            dispatch!(simd::level(), simd => place_by_counting(simd, &self.entries, &mut self.spare));
            std::mem::swap(&mut self.entries, &mut self.spare);
        } else {
            for digit in 0..(bits - dropped).div_ceil(DIGIT_BITS) {
                distribute(&self.entries, &mut self.spare, 32 + digit * DIGIT_BITS);
                std::mem::swap(&mut self.entries, &mut self.spare);
            }
        }
        order.iter_mut().zip(&self.entries).for_each(|(slot, &entry)| *slot = entry as u32);
        for (tied, pair) in tied[1..].iter_mut().zip(self.entries.windows(2)) {
            *tied = pair[0] >> 32 == pair[1] >> 32;
        }
        let mut start = 0;
        while dropped > 0
            && let Some(gap) = tied[start + 1..].iter().position(|&tied| tied)
        {
            start += gap;
            let end = start + 1 + tied[start + 1..].iter().take_while(|&&tied| tied).count();
            self.refine(keys, &mut order[start..end], &mut tied[start..end]);
            start = end - 1;
        }
    }
}

/// Sorts a [`FEW`] entries stably: the place of each is the number of those that come before it.
#[simd]
fn place_by_counting<S: Simd>(simd: S, from: &[u64], to: &mut [u64]) {
    let mut keys = [0; FEW];
    for ((key, entry), index) in keys.iter_mut().zip(from).zip(0..) {
        *key = ((entry >> 32 << FEW.ilog2()) as i32 | index) ^ i32::MIN;
    }
    for (entries, own) in from.chunks(32).zip(keys.chunks_exact(32)) {
        let own = [i32x16::from_slice(simd, &own[..16]), i32x16::from_slice(simd, &own[16..])];
        let mut places = [i32x16::splat(simd, 0); 2];
        for &other in &keys[..from.len()] {
            for (places, own) in places.iter_mut().zip(own) {
                *places = own.simd_gt(other).select(*places + 1, *places);
            }
        }
        let places = [places[0].to_array(), places[1].to_array()];
        for (&entry, &place) in entries.iter().zip(places.as_flattened()) {
            to[place as usize] = entry;
        }
    }
}

/// One stable counting pass, by the digit at `shift`.
fn distribute(from: &[u64], to: &mut [u64], shift: u32) {
    let digit = |entry: u64| (entry >> shift) as usize % DIGITS;
    let mut next = [0u32; DIGITS];
    from.iter().for_each(|&entry| next[digit(entry)] += 1);
    next.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
    for &entry in from {
        let at = &mut next[digit(entry)];
        to[*at as usize] = entry;
        *at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::marginals::scramble;

    #[test]
    fn agrees_with_a_comparison_sort() {
        let shapes: [fn(f64) -> f64; 5] = [
            |u| u - 0.5,
            |u| (40.0 * u).round() * -0.0f64.max(u - 0.3),
            |u| (600.0 * (u - 0.5)).exp(),
            |u| if u < 0.01 { 1e300 } else { 1e9 + u * 1e-4 },
            |u| (u - 0.98).max(0.0),
        ];
        for n in [1, 13, 100, 256, 257, 5_000, 200_000] {
            for shape in shapes {
                let values: Vec<f64> =
                    (0..n).map(|i| shape(scramble(i) as f64 / u64::MAX as f64)).collect();
                let (order, tied) = argsort(&Job::new().unwrap(), &&values[..]).unwrap();
                let value = |row: u32| values[row as usize];
                let mut expected: Vec<u32> = (0..n as u32).collect();
                expected.sort_by(|&a, &b| value(a).partial_cmp(&value(b)).unwrap());
                assert_eq!(order, expected);
                assert!(
                    (0..order.len())
                        .all(|i| tied[i] == (i > 0 && value(order[i]) == value(order[i - 1])))
                );
            }
        }
    }
}
