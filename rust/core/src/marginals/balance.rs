//! A table in the form in which a QR decomposition shows its affine relations.

use crate::Result;
use crate::memory::reserve;
use crate::select::nth_smallest;

/// A column of ones and then the `columns`, each `rows` long and of unit length unless it is 0.
/// Medians, and rows of equal size, keep an outlier from passing for a line.
pub fn balanced(columns: &[f64], rows: usize) -> Result<Vec<f64>> {
    let _room = reserve(8 * (columns.len() + 3 * rows))?;
    let (mut table, mut sizes) = (vec![1.0; rows + columns.len()], vec![1.0; rows]);
    for (values, out) in columns.chunks(rows).zip(table[rows..].chunks_mut(rows)) {
        let quarters = values.iter().map(|value| value / 4.0); // which cannot overflow
        let median = nth_smallest(quarters.clone(), rows / 2);
        let gaps = quarters.map(|value| value - median);
        let typical = match nth_smallest(gaps.clone().map(f64::abs), rows / 2) {
            0.0 => gaps.clone().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max),
            typical => typical,
        };
        for ((out, size), gap) in out.iter_mut().zip(&mut sizes).zip(gaps) {
            *out = (gap / typical).clamp(f64::MIN, f64::MAX);
            *size = out.abs().max(*size);
        }
    }
    for column in table.chunks_mut(rows) {
        column.iter_mut().zip(&sizes).for_each(|(value, size)| *value /= size);
        let length = column.iter().map(|value| value * value).sum::<f64>().sqrt();
        column.iter_mut().for_each(|value| *value /= length.max(f64::MIN_POSITIVE));
    }
    Ok(table)
}
