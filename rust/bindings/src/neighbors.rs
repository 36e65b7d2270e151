//! Bindings of the neighbour searches. `_native.pyi` documents them.

use infoxide_core::memory::reserve;
use infoxide_core::neighbors::{self, Dependence, Exclusion, Options, Variant};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::axes::{Axis, Floats, borrow};
use crate::call::{Matrix, run, to_matrix, values};
use crate::counts::{Coded, classes};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sampling>()?;
    module.add_class::<Neighborhoods>()?;
    module.add_function(wrap_pyfunction!(design_effect, module)?)?;
    module.add_function(wrap_pyfunction!(neighbors_in_clumps, module)?)?;
    module.add_function(wrap_pyfunction!(ksg_matrix_with_gaps, module)?)?;
    module.add_function(wrap_pyfunction!(radii, module)?)?;
    module.add_function(wrap_pyfunction!(two_sample_radii, module)?)?;
    module.add_function(wrap_pyfunction!(ksg_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(ksg, module)?)
}

const STAGE: &str = "neighbours";

type Codes<'py> = Option<PyReadonlyArray1<'py, u32>>;

/// Threads share a search by its rows, so further axes of a few rows are little reason to wake one.
fn size(axes: &[&neighbors::Axis]) -> usize {
    axes.first().map_or(0, |axis| axis.order.len()) * (axes.len().min(8) + axes.len() / 16)
}

fn require_rows(name: &str, found: usize, rows: usize) -> PyResult<()> {
    match found == rows {
        true => Ok(()),
        false => Err(PyValueError::new_err(format!(
            "{name} has {found} rows, but the data have {rows}; describe each row once"
        ))),
    }
}

#[pyclass(frozen, module = "infoxide._native")]
struct Sampling(neighbors::Sampling);

#[pymethods]
impl Sampling {
    #[new]
    #[pyo3(signature = (rows, *, groups=None, times=None, window=0, weights=None))]
    fn new(
        py: Python<'_>,
        rows: usize,
        groups: Codes<'_>,
        times: Option<PyReadonlyArray1<'_, i64>>,
        window: u64,
        weights: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<Self> {
        let groups = groups.as_ref().map(values).transpose()?;
        let times = times.as_ref().map(values).transpose()?;
        let weights = weights.as_ref().map(values).transpose()?;
        require_rows("groups", groups.map_or(rows, <[_]>::len), rows)?;
        require_rows("times", times.map_or(rows, <[_]>::len), rows)?;
        require_rows("weights", weights.map_or(rows, <[_]>::len), rows)?;
        if window > 0 && times.is_none() {
            return Err(PyValueError::new_err("window is set, but times is not; pass both"));
        }
        let key = |row: usize| (groups.map_or(0, |all| all[row]), times.map_or(0, |all| all[row]));
        run(py, STAGE, |_| {
            let _room = reserve(40 * rows)?;
            let exclusion = match (groups, times) {
                (None, None) => Exclusion::independent(rows),
                _ => Exclusion::new(rows, key, window),
            };
            neighbors::Sampling::new(exclusion, weights).map(Self)
        })
    }
}

fn sampling_of<'a>(
    sampling: &'a Option<Bound<'_, Sampling>>,
    rows: usize,
) -> PyResult<Option<&'a neighbors::Sampling>> {
    let sampling = sampling.as_ref().map(|sampling| &sampling.get().0);
    require_rows("sampling", sampling.map_or(rows, neighbors::Sampling::rows), rows)?;
    Ok(sampling)
}

#[pyfunction]
fn design_effect(
    py: Python<'_>,
    axes: Vec<Bound<'_, Axis>>,
    sampling: Bound<'_, Sampling>,
) -> PyResult<f64> {
    let (axes, sampling) = (borrow(&axes), &sampling.get().0);
    require_rows("sampling", sampling.rows(), axes[0].order.len())?;
    run(py, STAGE, |job| neighbors::design_effect(job.sized(size(&axes)), &axes, sampling))
}

#[pyfunction]
fn neighbors_in_clumps(
    py: Python<'_>,
    axes: Vec<Bound<'_, Axis>>,
    classes: Vec<PyReadonlyArray1<'_, u32>>,
    sampling: Bound<'_, Sampling>,
    k: f64,
    most: usize,
) -> PyResult<usize> {
    let (axes, sampling) = (borrow(&axes), &sampling.get().0);
    let classes = classes.iter().map(values).collect::<PyResult<Vec<_>>>()?;
    require_rows("sampling", sampling.rows(), axes[0].order.len())?;
    run(py, STAGE, |job| {
        neighbors::neighbors_in_clumps(job.sized(size(&axes)), &axes, &classes, sampling, k, most)
    })
}

#[pyclass(frozen, get_all, module = "infoxide._native")]
struct Neighborhoods {
    radii: Py<PyArray1<f64>>,
    usable: Py<PyArray1<u32>>,
    log_weights: Option<Py<PyArray1<f64>>>,
}

impl Neighborhoods {
    fn new(py: Python<'_>, found: neighbors::Neighborhoods) -> Self {
        Self {
            radii: found.radii.into_pyarray(py).unbind(),
            usable: found.usable.into_pyarray(py).unbind(),
            log_weights: found.log_weights.map(|logs| logs.into_pyarray(py).unbind()),
        }
    }
}

#[pyfunction]
#[pyo3(signature = (axes, k, sampling=None))]
fn radii(
    py: Python<'_>,
    axes: Vec<Bound<'_, Axis>>,
    k: usize,
    sampling: Option<Bound<'_, Sampling>>,
) -> PyResult<Neighborhoods> {
    let axes = borrow(&axes);
    let sampling = sampling_of(&sampling, axes[0].order.len())?;
    let found =
        run(py, STAGE, |job| neighbors::neighborhoods(job.sized(size(&axes)), &axes, k, sampling))?;
    Ok(Neighborhoods::new(py, found))
}

#[pyfunction]
#[pyo3(signature = (axes, x_rows, own_k, other_ks, sampling=None))]
fn two_sample_radii(
    py: Python<'_>,
    axes: Vec<Bound<'_, Axis>>,
    x_rows: usize,
    own_k: usize,
    other_ks: Vec<usize>,
    sampling: Option<Bound<'_, Sampling>>,
) -> PyResult<Vec<Neighborhoods>> {
    let axes = borrow(&axes);
    let sampling = sampling_of(&sampling, axes[0].order.len())?;
    let found = run(py, STAGE, |job| {
        let job = job.sized(size(&axes));
        neighbors::two_sample_neighborhoods(job, &axes, x_rows, own_k, &other_ks, sampling)
    })?;
    Ok(found.into_iter().map(|found| Neighborhoods::new(py, found)).collect())
}

/// The variables, the conditioning variables, the first variable's classes, the strata and the
/// sampling.
type Problem<'py> = (
    Vec<Vec<Bound<'py, Axis>>>,
    Vec<Bound<'py, Axis>>,
    Codes<'py>,
    Codes<'py>,
    Option<Bound<'py, Sampling>>,
);

fn options(k: usize, variant: u8, pointwise: bool) -> Options {
    Options { k, variant: if variant == 1 { Variant::Ksg1 } else { Variant::Ksg2 }, pointwise }
}

/// Each problem's estimate, headroom and pointwise values.
#[pyfunction]
#[pyo3(signature = (problems, k, variant, pointwise=false))]
fn ksg<'py>(
    py: Python<'py>,
    problems: Vec<Problem<'py>>,
    k: usize,
    variant: u8,
    pointwise: bool,
) -> PyResult<Vec<(f64, f64, Option<Floats<'py>>)>> {
    let options = options(k, variant, pointwise);
    let mut borrowed = Vec::with_capacity(problems.len());
    for (variables, given, classes, strata, sampling) in &problems {
        let problem = Dependence {
            variables: variables.iter().map(|axes| borrow(axes)).collect(),
            given: borrow(given),
            classes: classes.as_ref().map(values).transpose()?,
            strata: strata.as_ref().map(values).transpose()?,
            sampling: None,
        };
        borrowed.push(Dependence { sampling: sampling_of(sampling, problem.rows())?, ..problem });
    }
    let estimates = run(py, STAGE, |job| {
        let groups = borrowed.iter().flat_map(|p| p.variables.iter().chain([&p.given]));
        job.sized(groups.map(|axes| size(axes)).sum())
            .map(&borrowed, |problem| problem.estimate(job, options))
    })?;
    let to_python = |found: neighbors::Estimate| {
        (found.value, found.headroom, found.pointwise.map(|values| values.into_pyarray(py)))
    };
    Ok(estimates.into_iter().map(to_python).collect())
}

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(Bound<'py, Axis>),
    Classes(PyReadonlyArray1<'py, u32>),
}

fn borrow_columns<'a>(columns: &'a [Column<'_>]) -> PyResult<Vec<neighbors::Column<'a>>> {
    let each = columns.iter().map(|column| match column {
        Column::Numbers(axis) => Ok(neighbors::Column::Numbers(&axis.get().axis)),
        Column::Classes(codes) => values(codes).map(neighbors::Column::of_classes),
    });
    each.collect()
}

#[pyfunction]
fn ksg_matrix<'py>(
    py: Python<'py>,
    xs: Vec<Column<'_>>,
    ys: Option<Vec<Column<'_>>>,
    k: usize,
    variant: u8,
) -> PyResult<Matrix<'py>> {
    let (xs, ys) = (borrow_columns(&xs)?, ys.as_deref().map(borrow_columns).transpose()?);
    let options = options(k, variant, false);
    let entries = run(py, STAGE, |job| neighbors::ksg_matrix(job, &xs, ys.as_deref(), options))?;
    to_matrix(py, entries, xs.len())
}

fn borrow_levels<'a>(columns: &'a [(Coded<'_>, bool)]) -> PyResult<Vec<neighbors::Incomplete<'a>>> {
    columns.iter().map(|(coded, is_categorical)| Ok((classes(coded)?, *is_categorical))).collect()
}

#[pyfunction]
fn ksg_matrix_with_gaps<'py>(
    py: Python<'py>,
    xs: Vec<(Coded<'_>, bool)>,
    ys: Option<Vec<(Coded<'_>, bool)>>,
    k: usize,
    variant: u8,
    seed: u64,
) -> PyResult<Matrix<'py>> {
    let (xs, ys) = (borrow_levels(&xs)?, ys.as_deref().map(borrow_levels).transpose()?);
    let entries = run(py, STAGE, |job| {
        neighbors::ksg_matrix_with_gaps(job, &xs, ys.as_deref(), seed, options(k, variant, false))
    })?;
    to_matrix(py, entries, xs.len())
}
