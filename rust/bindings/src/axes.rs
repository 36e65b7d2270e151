//! Bindings of the sorted axes on which the neighbour searches work.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use infoxide_core::marginals::{self, Piece, SortedColumn, gaussianize, untied_scores};
use infoxide_core::memory::reserve;
use infoxide_core::neighbors::{self, Line};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{run, to_python};
use crate::marginals::Ranks;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Axis>()?;
    module.add_function(wrap_pyfunction!(score_axes, module)?)?;
    module.add_function(wrap_pyfunction!(value_axes, module)?)
}

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "infoxide._native")]
pub struct Axis {
    pub axis: neighbors::Axis,
    /// The pieces of the map that Gaussianised it, if one did.
    pieces: Vec<Piece>,
}

pub fn borrow<'a>(axes: &'a [Bound<'_, Axis>]) -> Vec<&'a neighbors::Axis> {
    axes.iter().map(|axis| &axis.get().axis).collect()
}

#[pymethods]
impl Axis {
    #[getter]
    fn mean_log_slope(&self) -> f64 {
        let total: f64 = self.pieces.iter().map(|(range, slope)| range.len() as f64 * slope).sum();
        total / self.axis.order.len() as f64
    }

    /// The values with the first and the last decile at 0 and 1, and the distance between those.
    fn between_deciles<'py>(&self, py: Python<'py>) -> PyResult<(Floats<'py>, f64)> {
        const FARTHEST: f64 = 1e4; // an isolated row counts alike at any distance
        let sorted = self.axis.line.values();
        let [low, high] = [0.1, 0.9].map(|share| {
            let place = share * (sorted.len() - 1) as f64;
            let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
            (above - below) * place.fract() + below
        });
        let unit = if high > low { high - low } else { 1.0 };
        let values = sorted.iter().map(|value| ((value - low) / unit).clamp(-FARTHEST, FARTHEST));
        Ok((self.by_row(py, values)?, unit))
    }

    fn log_slopes<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        self.by_row(py, self.pieces.iter().flat_map(|(range, slope)| range.clone().map(|_| *slope)))
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        self.by_row(py, self.axis.line.values().iter().copied())
    }
}

impl Axis {
    fn by_row<'py>(
        &self,
        py: Python<'py>,
        sorted: impl Iterator<Item = f64>,
    ) -> PyResult<Floats<'py>> {
        let _room = reserve(8 * self.axis.order.len()).map_err(to_python)?;
        let mut rows = vec![0.0; self.axis.order.len()];
        self.axis.order.iter().zip(sorted).for_each(|(&row, value)| rows[row as usize] = value);
        Ok(rows.into_pyarray(py))
    }
}

/// Normal scores, from each column's ranks and the seed that breaks its ties.
#[pyfunction]
#[pyo3(signature = (columns, stretched=false))]
fn score_axes(
    py: Python<'_>,
    columns: Vec<(Bound<'_, Ranks>, u64)>,
    stretched: bool,
) -> PyResult<Vec<Axis>> {
    let columns: Vec<_> = columns.iter().map(|(ranks, seed)| (&ranks.get().0, *seed)).collect();
    run(py, "normal scores", |job| {
        job.sized(columns.iter().map(|(ranks, _)| ranks.rows()).sum());
        let mut lines = BTreeMap::new();
        for (ranks, _) in &columns {
            if let Entry::Vacant(entry) = lines.entry(ranks.rows()) {
                entry.insert(Arc::new(Line::new(untied_scores(job, ranks.rows())?)));
            }
        }
        let axis = |&(ranks, seed): &(&marginals::Ranks, u64)| {
            let untied = &lines[&ranks.rows()];
            let axis = if stretched {
                let _room = reserve(36 * ranks.rows())?;
                SortedColumn::stretched(job, ranks, untied.values(), seed)?.into()
            } else {
                neighbors::Axis::of_scores(job, ranks, untied, seed)?
            };
            Ok(Axis { axis, pieces: Vec::new() })
        };
        match columns.iter().any(|(ranks, _)| ranks.has_ties()) {
            true => job.map(&columns, axis),
            false => columns.iter().map(axis).collect(),
        }
    })
}

/// The columns' own values. `ties` is "jitter", "unround" or "keep".
#[pyfunction]
fn value_axes(
    py: Python<'_>,
    columns: Vec<(Bound<'_, Ranks>, PyReadonlyArray1<'_, f64>, u64)>,
    ties: &str,
    gaussianized: bool,
) -> PyResult<Vec<Axis>> {
    let columns: Vec<_> = columns
        .iter()
        .map(|(ranks, rows, seed)| (&ranks.get().0, rows.as_array(), *seed))
        .collect();
    run(py, "dequantising", |job| {
        let size = |ranks: &marginals::Ranks| ranks.rows() / if ranks.has_ties() { 1 } else { 8 };
        job.sized(columns.iter().map(|(ranks, ..)| size(ranks)).sum());
        job.map(&columns, |(ranks, rows, seed)| {
            let _room = reserve(36 * ranks.rows())?;
            let levels = ranks.values(|row| rows[row]);
            let mut column = match ties {
                _ if !ranks.has_ties() => {
                    SortedColumn { sorted: levels, order: ranks.order.clone() }
                }
                "jitter" => SortedColumn::jittered(job, ranks, &levels, *seed)?,
                "unround" => SortedColumn::dequantised(job, ranks, &levels, *seed)?,
                _ => SortedColumn::tied(ranks, &levels),
            };
            let pieces =
                if gaussianized { gaussianize(&mut column.sorted, ranks) } else { Vec::new() };
            Ok(Axis { axis: column.into(), pieces })
        })
    })
}
