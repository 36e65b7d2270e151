//! The means of numeric columns in the classes of categorical ones.

use fearless_simd::dispatch;

use super::Classes;
use crate::memory::reserve;
use crate::{Job, Result, simd};

/// For each of the `columns` of classes, and each column of the row-major `table`: the sum over the
/// classes of size times squared mean. No class may be empty.
pub fn between_classes(job: &Job, columns: &[Classes], table: &[f64]) -> Result<Vec<f64>> {
    let width = table.len() / columns[0].codes.len();
    let _room = reserve(8 * columns.len() * width)?;
    let mut squares = vec![0.0; columns.len() * width];
    job.map(columns.iter().zip(squares.chunks_mut(width)), |(classes, squares)| {
        let _room = reserve(8 * classes.count * width)?;
        let mut sums = vec![0.0; classes.count * width];
        dispatch!(simd::level(), _ => for (&code, row) in classes.codes.iter().zip(table.chunks(width)) {
            sums[code as usize * width..].iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        });
        for (sums, size) in sums.chunks(width).zip(classes.sizes(job)?) {
            squares.iter_mut().zip(sums).for_each(|(all, sum)| *all += sum * sum / f64::from(size));
        }
        Ok(())
    })?;
    Ok(squares)
}
