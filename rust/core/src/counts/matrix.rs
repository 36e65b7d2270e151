//! Mutual information for each pair of categorical columns.

use super::table::Table;
use super::{Classes, Coded, Correction, Margin, Scale, Sums, pool_singletons};
use crate::memory::reserve;
use crate::{Job, Result, pairwise};

/// The terms of larger counts are computed as they come.
const MOST_TABULATED: usize = 1 << 14;
/// Counting this many rows takes about as long as finding the neighbours of one.
const ROWS_AT_ONCE: usize = 32;

struct Column<'a> {
    raw: Classes<'a>,
    pooled: Coded,
    margin: Margin,
    entropy: f64,
}

/// [`super::mutual_info`] of each pair, to the bit. See [`pairwise::matrix`] for the layout.
pub fn mutual_info_matrix<'a>(
    job: &Job,
    xs: &[Classes<'a>],
    ys: Option<&[Classes<'a>]>,
    correction: Correction,
) -> Result<Vec<f64>> {
    let rows = xs[0].codes.len();
    let (scale, log_rows) = (Scale::new(rows as u32, correction), (rows as f64).ln());
    let prepare = |&raw: &Classes<'a>| {
        let _room = reserve(20 * rows)?;
        let mut pooled = Coded::new(raw.codes.to_vec(), raw.count);
        let entropy = scale.entropy(&pooled.sizes);
        if correction == Correction::Adjusted
            && let Some(codes) = pool_singletons(raw.codes, &pooled.sizes)
        {
            pooled = Coded::new(codes, raw.count);
        }
        Ok(Column { raw, margin: Margin::new(job, &pooled.sizes, scale)?, pooled, entropy })
    };
    let (xs, ys) = (job.map(xs, prepare)?, ys.map(|ys| job.map(ys, prepare)).transpose()?);
    let terms: Vec<_> =
        (0..=rows.min(MOST_TABULATED) as u32).map(|count| scale.term(count)).collect();
    let term =
        |&count: &u32| terms.get(count as usize).copied().unwrap_or_else(|| scale.term(count));
    pairwise::matrix(job, &xs, ys.as_deref(), rows / ROWS_AT_ONCE, |table: &mut Vec<u32>, x, y| {
        if x.margin.within == y.margin.within && x.raw.codes == y.raw.codes {
            return Ok(x.entropy);
        }
        let cells = if Table::is_dense(x.raw, y.raw) {
            x.pooled.cross(&y.pooled, table);
            table.iter().map(term).sum()
        } else {
            let [x, y] = [x, y].map(|side| Classes { codes: &side.pooled.codes, ..side.raw });
            scale.within(&Table::new(job, x, y)?.cells)
        };
        Ok(Sums::new(&x.margin, &y.margin, cells, scale).estimate(rows as f64, log_rows))
    })
}

/// The same on the rows that each pair has in common: a column's last code marks a missing value.
/// NaN where the table is sparse, has classes to pool, or shows equal variables.
pub fn mutual_info_matrix_with_gaps<'a>(
    job: &Job,
    xs: &[Classes<'a>],
    ys: Option<&[Classes<'a>]>,
    correction: Correction,
) -> Result<Vec<f64>> {
    let rows = xs[0].codes.len();
    let prepare =
        |raw: &Classes| reserve(20 * rows).map(|_room| Coded::new(raw.codes.to_vec(), raw.count));
    let (xs, ys) = (job.map(xs, prepare)?, ys.map(|ys| job.map(ys, prepare)).transpose()?);
    pairwise::matrix(job, &xs, ys.as_deref(), rows, |cells: &mut Vec<u32>, x, y| {
        let (height, width) = (x.sizes.len(), y.sizes.len());
        if height * width > rows {
            return Ok(f64::NAN);
        }
        x.cross(y, cells);
        cells.truncate((height - 1) * width);
        cells.chunks_mut(width).for_each(|line| line[width - 1] = 0);
        let table = Table::of_cells(cells, width);
        let count =
            |sizes: &[u32], of: fn(u32) -> bool| sizes.iter().filter(|&&size| of(size)).count();
        let occupied = count(cells, |size| size > 0);
        let margins = [&table.x, &table.y];
        if margins.iter().any(|sizes| count(sizes, |size| size == 1) > 1)
            || margins.iter().all(|sizes| count(sizes, |size| size > 0) == occupied)
        {
            return Ok(f64::NAN);
        }
        let rows = f64::from(table.cells.rows());
        Ok(Sums::of_table(job, &table, correction)?.estimate(rows, rows.ln()))
    })
}
