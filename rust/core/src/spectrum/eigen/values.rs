//! Eigenvalues of tridiagonal matrices by Reinsch's rational QL iteration, one matrix in each lane.
//!
//! A sweep is a chain of divisions, so eight matrices cost what one does. Lanes never mix: a
//! result does not depend on its neighbours.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::{MAX_SWEEPS_EACH, Tridiagonal, wilkinson};
use crate::{Error, Job, Result, simd};

const LANES: usize = 8;

type Lanes = [f64; LANES];

/// The eigenvalues of each matrix, in no particular order.
pub fn eigenvalues(job: &Job, matrices: &[Tridiagonal]) -> Result<Vec<Vec<f64>>> {
    let groups = job.map(matrices.chunks(LANES), |group| solve_group(job, group))?;
    Ok(groups.into_iter().flatten().collect())
}

fn solve_group(job: &Job, group: &[Tridiagonal]) -> Result<Vec<Vec<f64>>> {
    // Matrices end at the same row. Each row holds its diagonal entry and the square of the next.
    let size = group.iter().map(|matrix| matrix.diagonal.len()).max().unwrap_or(0);
    let mut rows = vec![[[0.0; LANES]; 2]; size];
    let mut rounding = [1.0; LANES];
    for (lane, matrix) in group.iter().enumerate() {
        let rows = &mut rows[size - matrix.diagonal.len()..];
        for (i, [diagonal, square]) in rows.iter_mut().enumerate() {
            diagonal[lane] = matrix.diagonal[i];
            square[lane] = matrix.beside.get(i + 1).map_or(0.0, |entry| entry * entry);
        }
        rounding[lane] = matrix.rounding();
    }
    let mut found: Vec<_> = group.iter().map(|m| Vec::with_capacity(m.diagonal.len())).collect();
    let mut shifted = [0.0; LANES];
    for sweeps in 0..=MAX_SWEEPS_EACH * size {
        let (mut shift, mut first) = ([0.0; LANES], size);
        for (lane, (found, matrix)) in found.iter_mut().zip(group).enumerate() {
            let mut top = size - matrix.diagonal.len() + found.len();
            while top < size && rows[top][1][lane] <= rounding[lane] * rounding[lane] {
                rows[top][1][lane] = 0.0;
                found.push(rows[top][0][lane] + shifted[lane]);
                top += 1;
            }
            if top < size {
                let [diagonal, square] = rows[top].map(|lanes| lanes[lane]);
                shift[lane] = wilkinson(diagonal, rows[top + 1][0][lane], square);
                shifted[lane] += shift[lane];
                first = first.min(top);
            }
        }
        if first == size {
            return Ok(found);
        }
        dispatch!(simd::level(), simd => sweep(simd, &mut rows[first..], shift, rounding));
        if sweeps % 256 == 255 {
            job.check()?;
        }
    }
    Err(Error::Invalid("the eigenvalues did not converge; check that the input is finite".into()))
}

/// Subtracts `shift` from the diagonal and makes one QL step.
#[simd]
fn sweep<S: Simd>(simd: S, rows: &mut [[Lanes; 2]], shift: Lanes, rounding: Lanes) {
    let load = |lanes: Lanes| f64x8::load_array(simd, lanes);
    let (shift, tiny) = (load(shift), load(rounding) * 0.01);
    let nonzero = |pivot: f64x8<S>| pivot.abs().simd_lt(tiny).select(tiny, pivot);
    let zero = f64x8::splat(simd, 0.0);
    let mut pivot = nonzero(load(rows[rows.len() - 1][0]) - shift);
    let (mut carried, mut sine) = (pivot, zero);
    for i in (1..rows.len()).rev() {
        let (diagonal, square) = (load(rows[i - 1][0]) - shift, load(rows[i - 1][1]));
        // Squares that shrink on and on would end as slow subnormal numbers.
        let square = square.simd_lt(tiny * tiny).select(zero, square);
        let product = pivot * carried;
        let radius = product + square;
        let (below, inverse) = (sine * radius, radius.recip());
        sine = square * inverse;
        rows[i] = [sine.mul_add(carried + diagonal, carried).to_array(), below.to_array()];
        pivot = nonzero(diagonal - square / pivot);
        carried = pivot * product * inverse;
    }
    rows[0] = [carried.to_array(), (sine * (pivot * carried)).to_array()];
}
