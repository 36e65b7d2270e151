//! Numbering the classes of a label column.

use super::Keys;
use crate::{Job, Result};

const CHUNK: usize = 4096;

/// A one-to-one mix of the bits (the finaliser of SplitMix64).
pub fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}

/// Each row's class, numbered by first appearance, and the number of classes.
pub fn encode(job: &Job, column: &dyn Keys) -> Result<(Vec<u32>, usize)> {
    let mut codes = vec![0u32; column.rows()];
    let mut first = [0];
    column.fill(0, &mut first);
    // Keys near the first one are their own codes, up to an offset. Others are hashed.
    let reach = codes.len().clamp(CHUNK, 1 << 30) as u64;
    let origin = first[0].wrapping_sub(reach);
    let spans = job.map(codes.chunks_mut(16 * CHUNK).enumerate(), |(chunk, codes)| {
        let (mut keys, mut low, mut high, mut far) = ([0; CHUNK], u32::MAX, 0, false);
        for (part, codes) in codes.chunks_mut(CHUNK).enumerate() {
            column.fill((16 * chunk + part) * CHUNK, &mut keys[..codes.len()]);
            for (code, key) in codes.iter_mut().zip(&keys) {
                far |= key.wrapping_sub(origin) > 2 * reach;
                *code = key.wrapping_sub(origin) as u32;
                (low, high) = (low.min(*code), high.max(*code));
            }
        }
        Ok((!far).then_some((low, high)))
    })?;
    let span = spans.into_iter().try_fold((u32::MAX, 0), |(low, high), span| {
        span.map(|span| (low.min(span.0), high.max(span.1)))
    });
    let Some((low, high)) = span else {
        let classes = encode_by_hashing(job, column, &mut codes)?;
        return Ok((codes, classes));
    };
    let (mut renumbered, mut classes) = (vec![u32::MAX; (high - low) as usize + 1], 0);
    for code in &mut codes {
        let slot = &mut renumbered[(*code - low) as usize];
        if *slot == u32::MAX {
            *slot = classes;
            classes += 1;
        }
        *code = *slot;
    }
    Ok((codes, classes as usize))
}

/// Returns the number of classes.
fn encode_by_hashing(job: &Job, column: &dyn Keys, codes: &mut [u32]) -> Result<usize> {
    const EMPTY: u32 = u32::MAX;
    // Each class's key, and an open-addressed table of the classes that is at most a quarter full.
    let (mut seen, mut table) = (Vec::new(), vec![EMPTY; CHUNK]);
    let find = |table: &[u32], seen: &[u64], key: u64| {
        let mut slot = scramble(key) as usize & (table.len() - 1);
        while table[slot] != EMPTY && seen[table[slot] as usize] != key {
            slot = (slot + 1) & (table.len() - 1);
        }
        slot
    };
    let mut keys = [0; CHUNK];
    for (part, codes) in codes.chunks_mut(CHUNK).enumerate() {
        job.check()?;
        column.fill(part * CHUNK, &mut keys[..codes.len()]);
        for (code, &key) in codes.iter_mut().zip(&keys) {
            let slot = find(&table, &seen, key);
            if table[slot] == EMPTY {
                table[slot] = seen.len() as u32;
                seen.push(key);
            }
            *code = table[slot];
            if 4 * seen.len() > table.len() {
                table = vec![EMPTY; 2 * table.len()];
                for (class, &key) in (0..).zip(&seen) {
                    let slot = find(&table, &seen, key);
                    table[slot] = class;
                }
            }
        }
    }
    Ok(seen.len())
}
