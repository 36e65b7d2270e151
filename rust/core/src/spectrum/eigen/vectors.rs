//! Eigenvectors of a tridiagonal matrix, by Cuppen's divide and conquer.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Axis, s};

use super::{Eigenpairs, MAX_SWEEPS_EACH, Tridiagonal, secular, wilkinson};
use crate::spectrum::product::{add_product_in_parallel, matrix, rows};
use crate::{Job, Result, simd};

/// Matrices up to this size are solved by rotations.
const LEAF: usize = 32;
/// Smaller matrices are not worth two threads.
const SHARED_FROM: usize = 96;

pub fn eigenpairs(job: &Job, matrix: &Tridiagonal) -> Result<Eigenpairs> {
    conquer(job, matrix, 0..matrix.diagonal.len(), 4.0 * matrix.rounding())
}

/// The eigenpairs of some `rows`, less the rank-one terms that couple them to the rest.
fn conquer(
    job: &Job,
    matrix: &Tridiagonal,
    rows: Range<usize>,
    tolerance: f64,
) -> Result<Eigenpairs> {
    if rows.len() <= LEAF {
        let mut diagonal = matrix.diagonal[rows.clone()].to_vec();
        diagonal[0] -= matrix.beside[rows.start].abs();
        diagonal[rows.len() - 1] -= matrix.beside.get(rows.end).map_or(0.0, |entry| entry.abs());
        let after = &matrix.beside[rows.start + 1..rows.end];
        return Ok(
            dispatch!(simd::level(), simd => rotate(simd, diagonal, after, tolerance / 4.0)),
        );
    }
    let middle = rows.start + rows.len() / 2;
    let (first, second) = (rows.start..middle, middle..rows.end);
    let half = |rows| conquer(job, matrix, rows, tolerance);
    let halves = if rows.len() < SHARED_FROM {
        vec![half(first)?, half(second)?]
    } else {
        job.map([first, second], half)?
    };
    merge(job, &halves, matrix.beside[middle], tolerance)
}

/// The implicit QL iteration. `after` holds the entry to the right of each diagonal one.
#[simd]
fn rotate<S: Simd>(_: S, mut values: Vec<f64>, after: &[f64], tolerance: f64) -> Eigenpairs {
    let size = values.len();
    let (mut off, mut rows) = ([0.0; LEAF], [[0.0; LEAF]; LEAF]);
    off[..size - 1].copy_from_slice(after);
    (0..size).for_each(|i| rows[i][i] = 1.0);
    for top in 0..size {
        for _ in 0..MAX_SWEEPS_EACH {
            let end = (top..size).find(|&i| off[i].abs() <= tolerance).unwrap_or(top);
            if end == top {
                break;
            }
            let shift = wilkinson(values[top], values[top + 1], off[top] * off[top]);
            let (mut sine, mut cosine, mut moved, mut bulge) = (1.0, 1.0, 0.0, values[end] - shift);
            for i in (top..end).rev() {
                let (across, along) = (sine * off[i], cosine * off[i]);
                let length = (across * across + bulge * bulge).sqrt();
                (sine, cosine) =
                    if length > 0.0 { (across / length, bulge / length) } else { (0.0, 1.0) };
                let below = values[i + 1] - moved;
                let turned = (values[i] - below) * sine + 2.0 * cosine * along;
                (moved, bulge) = (sine * turned, cosine * turned - along);
                (values[i + 1], off[i + 1]) = (below + moved, length);
                turn(&mut rows, [i, i + 1], cosine, sine);
            }
            values[top] -= moved;
            (off[top], off[end]) = (bulge, 0.0);
        }
    }
    Eigenpairs { values, vectors: ndarray::aview2(&rows).slice(s![..size, ..size]).to_owned() }
}

/// An eigenpair of one half, or a mixture of several with equal eigenvalues.
#[derive(Clone, Copy)]
struct Pole {
    value: f64,
    /// Its entry in the coupling vector.
    z: f64,
    row: usize,
    /// The halves in which its vector has entries.
    reaches: [bool; 2],
}

fn merge(job: &Job, halves: &[Eigenpairs], coupling: f64, tolerance: f64) -> Result<Eigenpairs> {
    let middle = halves[0].values.len();
    let size = middle + halves[1].values.len();
    let ranges = [0..middle, middle..size];
    let mut vectors = vec![vec![0.0; size]; size];
    let mut poles = Vec::with_capacity(size);
    let root = coupling.abs().sqrt();
    let edges = [(middle - 1, root), (0, root.copysign(coupling))];
    for (side, (half, (edge, scale))) in halves.iter().zip(edges).enumerate() {
        for ((row, &value), vector) in
            ranges[side].clone().zip(&half.values).zip(rows(&half.vectors))
        {
            vectors[row][ranges[side].clone()].copy_from_slice(vector);
            poles.push(Pole {
                value,
                z: vector[edge] * scale,
                row,
                reaches: [side == 0, side == 1],
            });
        }
    }
    poles.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let (coupled, settled) = deflate(poles, &mut vectors, root, tolerance);

    let (at, z): (Vec<_>, Vec<_>) = coupled.iter().map(|pole| (pole.value, pole.z)).unzip();
    let (mut values, mixing) = secular::solve(&at, &z);
    let mut merged = Array2::zeros((size, size));
    let (mut mixed, mut unmixed) = merged.view_mut().split_at(Axis(0), coupled.len());
    for (side, range) in ranges.into_iter().enumerate() {
        let present: Vec<_> = (0..coupled.len()).filter(|&i| coupled[i].reaches[side]).collect();
        let mut weights = Vec::with_capacity(coupled.len() * present.len());
        rows(&mixing).for_each(|row| weights.extend(present.iter().map(|&i| row[i])));
        let sources: Vec<_> =
            present.iter().map(|&i| &vectors[coupled[i].row][range.clone()]).collect();
        let weights = matrix(coupled.len(), present.len(), weights);
        let sources = matrix(present.len(), range.len(), sources.concat());
        let out = mixed.slice_mut(s![.., range]);
        add_product_in_parallel(job, out, 1.0, weights.view(), sources.view())?;
    }
    for (pole, mut vector) in settled.iter().zip(unmixed.rows_mut()) {
        values.push(pole.value);
        vector.assign(&ndarray::aview1(&vectors[pole.row]));
    }
    Ok(Eigenpairs { values, vectors: merged })
}

/// Splits rising poles into those that the coupling moves, and those that it leaves alone.
fn deflate(
    poles: Vec<Pole>,
    vectors: &mut [Vec<f64>],
    root: f64,
    tolerance: f64,
) -> (Vec<Pole>, Vec<Pole>) {
    let (mut coupled, mut settled) = (Vec::with_capacity(poles.len()), Vec::new());
    for mut pole in poles {
        if (pole.z * root).abs() <= tolerance {
            settled.push(pole);
            continue;
        }
        // Of two close eigenvalues, a rotation frees one.
        let close = |last: &mut Pole| {
            let (gap, squares) = (pole.value - last.value, pole.z * pole.z + last.z * last.z);
            (gap * pole.z * last.z).abs() <= tolerance * squares
        };
        if let Some(last) = coupled.pop_if(close) {
            let length = pole.z.hypot(last.z);
            let (cosine, sine) = (pole.z / length, last.z / length);
            turn(vectors, [last.row, pole.row], cosine, sine);
            let shift = sine * sine * (pole.value - last.value);
            settled.push(Pole { value: last.value + shift, ..last });
            let reaches = [0, 1].map(|side| pole.reaches[side] || last.reaches[side]);
            pole = Pole { value: (pole.value - shift).max(last.value), z: length, reaches, ..pole };
        }
        coupled.push(pole);
    }
    (coupled, settled)
}

#[inline(always)]
fn turn(rows: &mut [impl AsMut<[f64]>], pair: [usize; 2], cosine: f64, sine: f64) {
    let [first, second] = rows.get_disjoint_mut(pair).expect("two rows");
    for (a, b) in first.as_mut().iter_mut().zip(second.as_mut()) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}
