//! Bindings that rank, code and score columns.

use infoxide_core::marginals::{self, Keys, float_key, integer_key, untied_scores};
use infoxide_core::memory::reserve;
use numpy::ndarray::{ArrayView1, s};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::call::{run, to_python, values};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Ranks>()?;
    module.add_function(wrap_pyfunction!(rank, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(encode_each, module)?)?;
    module.add_function(wrap_pyfunction!(scramble, module)?)?;
    module.add_function(wrap_pyfunction!(normal_scores, module)?)?;
    module.add_function(wrap_pyfunction!(affine_residuals, module)?)?;
    module.add_function(wrap_pyfunction!(standardize, module)?)?;
    module.add_function(wrap_pyfunction!(serial_score, module)?)?;
    module.add_function(wrap_pyfunction!(steps, module)?)?;
    module.add_function(wrap_pyfunction!(repeats_beyond_chance, module)?)
}

/// A column of any stride.
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Singles(PyReadonlyArray1<'py, f32>),
    Integers(PyReadonlyArray1<'py, i64>),
}

/// The derived form would build an exception for each column of integers.
impl<'py> FromPyObject<'_, 'py> for Column<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(floats) = array.cast::<PyArray1<f64>>() {
            Self::Floats(floats.try_readonly()?)
        } else if let Ok(singles) = array.cast::<PyArray1<f32>>() {
            Self::Singles(singles.try_readonly()?)
        } else {
            Self::Integers(array.extract()?)
        })
    }
}

enum View<'a> {
    Floats(ArrayView1<'a, f64>),
    Singles(ArrayView1<'a, f32>),
    Integers(ArrayView1<'a, i64>),
}

impl Column<'_> {
    fn view(&self) -> View<'_> {
        match self {
            Self::Floats(array) => View::Floats(array.as_array()),
            Self::Singles(array) => View::Singles(array.as_array()),
            Self::Integers(array) => View::Integers(array.as_array()),
        }
    }
}

fn fill<T: Copy>(view: &ArrayView1<T>, start: usize, keys: &mut [u64], key: impl Fn(T) -> u64) {
    let part = view.slice(s![start..start + keys.len()]);
    numpy::ndarray::Zip::from(keys).and(part).for_each(|slot, &value| *slot = key(value));
}

impl Keys for View<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Floats(view) => view.len(),
            Self::Singles(view) => view.len(),
            Self::Integers(view) => view.len(),
        }
    }

    fn fill(&self, start: usize, keys: &mut [u64]) {
        match self {
            Self::Floats(view) => fill(view, start, keys, float_key),
            Self::Singles(view) => fill(view, start, keys, |value| float_key(value.into())),
            Self::Integers(view) => fill(view, start, keys, integer_key),
        }
    }
}

#[pyclass(frozen, module = "infoxide._native")]
pub struct Ranks(pub marginals::Ranks);

pub fn borrow<'a>(columns: &'a [Bound<'_, Ranks>]) -> Vec<&'a marginals::Ranks> {
    columns.iter().map(|ranks| &ranks.get().0).collect()
}

#[pymethods]
impl Ranks {
    #[getter]
    fn levels(&self) -> usize {
        self.0.levels()
    }

    #[getter]
    fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    #[getter]
    fn ends(&self) -> (u32, u32) {
        (self.0.order[0], self.0.order[self.0.rows() - 1])
    }

    fn order<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, &self.0.order)
    }

    fn level_of_rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let _room = reserve(4 * self.0.rows()).map_err(to_python)?;
        let mut levels = vec![0; self.0.rows()];
        self.0.by_row(|level| level as u32, &mut levels);
        Ok(levels.into_pyarray(py))
    }

    fn point_mass(&self) -> Option<(u32, usize)> {
        marginals::point_mass(&self.0)
    }
}

#[pyfunction]
fn rank(py: Python<'_>, columns: Vec<Column<'_>>) -> PyResult<Vec<Ranks>> {
    let views: Vec<_> = columns.iter().map(Column::view).collect();
    run(py, "ranking", |job| {
        // A short column takes little longer to rank than to hand to a thread.
        job.sized(views.iter().map(|view| view.rows().saturating_sub(75)).sum()).map(
            &views,
            |view| {
                let ranks = marginals::Ranks::new(job, view)?;
                Ok(Ranks(match view {
                    View::Floats(values) => ranks.tie_round_off(|row| values[row]),
                    View::Singles(values) => ranks.tie_round_off(|row| values[row].into()),
                    View::Integers(_) => ranks,
                }))
            },
        )
    })
}

type Encoded<'py> = (Bound<'py, PyArray1<u32>>, usize);

#[pyfunction]
fn encode<'py>(py: Python<'py>, column: Column<'_>) -> PyResult<Encoded<'py>> {
    Ok(encode_each(py, vec![column])?.remove(0))
}

#[pyfunction]
fn encode_each<'py>(py: Python<'py>, columns: Vec<Column<'_>>) -> PyResult<Vec<Encoded<'py>>> {
    let views: Vec<_> = columns.iter().map(Column::view).collect();
    let found = run(py, "coding categories", |job| {
        job.sized(views.iter().map(Keys::rows).sum())
            .map(&views, |view| marginals::encode(job, view))
    })?;
    Ok(found.into_iter().map(|(codes, classes)| (codes.into_pyarray(py), classes)).collect())
}

#[pyfunction]
fn scramble<'py>(codes: PyReadonlyArray1<'py, u32>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let keys = values(&codes)?.iter().map(|&code| marginals::scramble(code.into()) as i64);
    Ok(PyArray1::from_iter(codes.py(), keys))
}

#[pyfunction]
fn affine_residuals(py: Python<'_>, columns: PyReadonlyArray2<f64>) -> PyResult<Vec<f64>> {
    let (rows, columns) = (columns.shape()[1], values(&columns)?);
    crate::gram::require(rows > 0)?;
    run(py, "checking columns", |job| marginals::affine_residuals(job, columns, rows))
}

#[pyfunction]
fn standardize(py: Python<'_>, mut columns: PyReadwriteArray2<f64>) -> PyResult<Vec<f64>> {
    let rows = columns.shape()[1];
    crate::gram::require(rows > 0 && columns.is_c_contiguous())?;
    let columns = columns.as_slice_mut()?;
    run(py, "standardising", |job| marginals::standardize(job, columns, rows))
}

#[pyfunction]
fn serial_score(levels: PyReadonlyArray1<'_, u32>, categorical: bool) -> PyResult<f32> {
    // Classes are numbered by first appearance, which would look like a trend.
    let value = |&level: &u32| match categorical {
        true => (marginals::scramble(level.into()) >> 48) as f32,
        false => level as f32,
    };
    Ok(marginals::serial_score(values(&levels)?.iter().map(value).collect()))
}

#[pyfunction]
fn steps(series: PyReadonlyArray2<'_, f64>) -> PyResult<Option<marginals::Steps>> {
    let rows = series.shape()[1];
    crate::gram::require(rows > 0 && series.is_c_contiguous())?;
    Ok(marginals::steps(series.as_slice()?, rows))
}

#[pyfunction]
fn normal_scores<'py>(
    py: Python<'py>,
    columns: Vec<Bound<'py, Ranks>>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let columns = borrow(&columns);
    let n = columns.first().map_or(1, |ranks| ranks.rows());
    let scores = run(py, "normal scores", |job| {
        let untied = untied_scores(job, n)?;
        let _room = reserve(8 * columns.len() * n)?;
        let mut scores = vec![0.0; columns.len() * n];
        job.sized(scores.len() / 8).map(
            columns.iter().zip(scores.chunks_mut(n)),
            |(ranks, scores)| {
                ranks.by_row(|level| ranks.score(level, &untied), scores);
                Ok(())
            },
        )?;
        Ok(scores)
    })?;
    scores.into_pyarray(py).reshape([columns.len(), n])
}

#[pyfunction]
#[pyo3(signature = (tables, anchor = None))]
fn repeats_beyond_chance(
    py: Python<'_>,
    tables: Vec<Vec<Bound<'_, Ranks>>>,
    anchor: Option<usize>,
) -> PyResult<Vec<bool>> {
    let tables: Vec<_> = tables.iter().map(|columns| borrow(columns)).collect();
    run(py, "checking rows", |job| {
        job.map(&tables, |columns| {
            let _room = reserve(24 * columns.first().map_or(0, |ranks| ranks.rows()))?;
            Ok(marginals::repeats_beyond_chance(columns, anchor))
        })
    })
}
