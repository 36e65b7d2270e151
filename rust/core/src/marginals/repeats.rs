//! Whether more rows are equal than rounding explains.

use std::ops::Range;

use super::{Ranks, scramble};

/// Copied rows show at this many levels or more. A point mass shows at one.
const FEWEST_LEVELS_WITH_REPEATS: usize = 10;
/// In a column with fewer levels, agreement with the other columns is plain dependence.
const FEWEST_LEVELS: usize = 20;
/// The rows looked at: about so many in all, so many of a level, in stretches of so many levels.
const MOST_ROWS: usize = 1 << 15;
const ROWS_PER_LEVEL: usize = 256;
const STRETCH: usize = 64;

/// Rounding makes rows at the same level of the `anchor` column agree in the others about as often
/// as rows at neighbouring levels do. Copies make them agree more often. The default is the column
/// with the most levels.
pub fn repeats_beyond_chance(columns: &[&Ranks], anchor: Option<usize>) -> bool {
    let finest = (0..columns.len()).max_by_key(|&i| columns[i].levels());
    let anchor = anchor.or(finest).expect("a column");
    let (ranks, n) = (columns[anchor], columns[anchor].rows());
    if ranks.levels() < FEWEST_LEVELS || ranks.levels() * 50 > n * 49 {
        return false;
    }
    let usable: usize = ranks.runs().map(|run| run.len().min(ROWS_PER_LEVEL)).sum();
    let starts = (0..ranks.levels()).step_by(STRETCH * usable.div_ceil(MOST_ROWS));
    let levels = starts.flat_map(|start| start..ranks.levels().min(start + STRETCH));
    let (mut rows, mut sizes) = (Vec::new(), Vec::new());
    for run in levels.map(|level| ranks.run(level)) {
        let before = rows.len();
        match run.len() <= ROWS_PER_LEVEL {
            true => rows.extend_from_slice(&ranks.order[run]),
            false => rows.extend(scattered(run).iter().map(|&position| ranks.order[position])),
        }
        sizes.push(rows.len() - before);
    }
    let others = columns.iter().enumerate().filter(|&(i, _)| i != anchor).map(|(_, &each)| each);
    let mut hashes = hashes(others, &rows, n);
    let mut later = &mut hashes[..];
    let sorted = sizes.iter().map(|&size| {
        let level = later.split_off_mut(..size).expect("a hash for each row");
        level.sort_unstable();
        &*level
    });
    let levels: Vec<_> = sorted.collect();
    let inner = levels.chunks(STRETCH).flat_map(|stretch| stretch.windows(3));
    is_significant(inner.filter(|three| three[1].len() > 1).map(Agreement::at_middle).collect())
}

/// Positions from all over a run, since copies may have been appended or stand together.
fn scattered(run: Range<usize>) -> Vec<usize> {
    let draw = |index| run.start + scramble((run.start + index) as u64) as usize % run.len();
    let mut positions: Vec<_> = (0..ROWS_PER_LEVEL).map(draw).collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}

/// For each of `rows`, a hash of its levels in `columns`.
fn hashes<'a>(columns: impl Iterator<Item = &'a Ranks>, rows: &[u32], n: usize) -> Vec<u64> {
    let (mut wanted, mut hashes) = (vec![0u64; n.div_ceil(64)], vec![0u64; n]);
    rows.iter().for_each(|&row| wanted[row as usize / 64] |= 1 << (row % 64));
    for column in columns {
        for (level, run) in column.runs().enumerate() {
            for row in column.order[run].iter().map(|&row| row as usize) {
                if wanted[row / 64] >> (row % 64) & 1 == 1 {
                    hashes[row] = scramble(hashes[row]) ^ level as u64;
                }
            }
        }
    }
    rows.iter().map(|&row| hashes[row as usize]).collect()
}

/// How the rows of one level agree in the other columns.
struct Agreement {
    /// The share of the rows at the two next levels that a row agrees with.
    chance: f64,
    /// The rows at its own level that it agrees with, beyond that share.
    excess: f64,
}

impl Agreement {
    fn at_middle(three: &[&[u64]]) -> Self {
        let (own, rows) = (three[1], three[1].len() as f64);
        let across = equal_pairs(own, three[0]) + equal_pairs(own, three[2]);
        let chance = across / rows / (three[0].len() + three[2].len()) as f64;
        Self { chance, excess: equal_pairs(own, own) / rows - 1.0 - chance * (rows - 1.0) }
    }
}

fn equal_pairs(left: &[u64], right: &[u64]) -> f64 {
    let mut runs = right.chunk_by(u64::eq).peekable();
    let mut pairs = 0;
    for run in left.chunk_by(u64::eq) {
        while runs.next_if(|other| other[0] < run[0]).is_some() {}
        if let Some(other) = runs.peek().filter(|other| other[0] == run[0]) {
            pairs += run.len() * other.len();
        }
    }
    pairs as f64
}

/// By five standard errors, and by enough to matter, apart from two levels that may be masses.
fn is_significant(mut levels: Vec<Agreement>) -> bool {
    if levels.iter().filter(|level| level.excess > 0.0).count() < FEWEST_LEVELS_WITH_REPEATS {
        return false;
    }
    let kept = levels.len() - 2;
    levels.select_nth_unstable_by(kept, |a, b| a.excess.total_cmp(&b.excess));
    let excess: f64 = levels[..kept].iter().map(|level| level.excess).sum();
    let chance: f64 = levels[..kept].iter().map(|level| level.chance).sum();
    let room = kept as f64 - chance;
    excess > 0.03 * room && excess > 5.0 * (1.0 + 3.0 * chance * room / kept as f64).sqrt()
}
