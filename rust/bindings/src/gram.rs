//! Bindings of the gram routines. Every array has a leading axis of separate problems.

use std::ops::Range;

use infoxide_core::gram::{self, Gradient, Kernel, Real, Sample};
use infoxide_core::{Job, Result};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray3, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, PyTypeCheck};

use crate::call;

/// `f32` or `f64`, in an array.
pub trait Float: Real + Element + 'static {}
impl Float for f32 {}
impl Float for f64 {}

/// Points of shape (problems, n, dims), with class codes of shape (problems, n).
type Points<'py, T> = (PyReadonlyArray3<'py, T>, Option<PyReadonlyArray2<'py, i64>>);
/// A kernel's rows, its columns unless they are the rows, and a bandwidth for each problem.
pub type Arrays<'py, T> = (Points<'py, T>, Option<Points<'py, T>>, Vec<f64>);

/// Runs `$function` in the precision of `$array`.
macro_rules! in_precision {
    ($array:expr, $function:ident($($argument:expr),*)) => {
        match PyArray3::<f32>::type_check(&$array) {
            true => $function::<f32>($($argument),*),
            false => $function::<f64>($($argument),*),
        }
    };
}

/// The samples of all problems, end to end.
struct Samples<'a, T> {
    problems: usize,
    whole: Sample<'a, T>,
}

impl<'a, T: Element> Samples<'a, T> {
    fn new((points, codes): &'a Points<T>) -> PyResult<Self> {
        let &[problems, len, dims] = points.shape() else { unreachable!() };
        let codes = codes.as_ref().map(call::values).transpose()?;
        require(len > 0 && codes.is_none_or(|codes| codes.len() == problems * len))?;
        Ok(Self { problems, whole: Sample { len, dims, points: call::values(points)?, codes } })
    }

    fn get(&self, problem: usize) -> Sample<'a, T> {
        let Sample { len, dims, points, codes } = self.whole;
        let points = &points[problem * len * dims..][..len * dims];
        Sample { len, dims, points, codes: codes.map(|codes| &codes[problem * len..][..len]) }
    }
}

/// [`Arrays`], borrowed so that they can be used without the GIL.
pub struct Packed<'a, T> {
    rows: Samples<'a, T>,
    columns: Option<Samples<'a, T>>,
    bandwidths: &'a [f64],
}

impl<'a, T: Float> Packed<'a, T> {
    pub fn new((rows, columns, bandwidths): &'a Arrays<T>) -> PyResult<Self> {
        let (rows, columns) =
            (Samples::new(rows)?, columns.as_ref().map(Samples::new).transpose()?);
        let form = |side: &Samples<T>| (side.problems, side.whole.dims, side.whole.codes.is_some());
        require(
            bandwidths.len() == rows.problems && columns.iter().all(|c| form(c) == form(&rows)),
        )?;
        Ok(Self { rows, columns, bandwidths })
    }

    /// Problems, rows and columns.
    pub fn shape(&self) -> [usize; 3] {
        let columns = self.columns.as_ref().unwrap_or(&self.rows);
        [self.rows.problems, self.rows.whole.len, columns.whole.len]
    }

    pub fn is_symmetric(&self) -> bool {
        self.columns.is_none()
    }

    /// One problem's row sample, and its bandwidth.
    pub fn rows(&self, problem: usize) -> (Sample<'a, T>, f64) {
        (self.rows.get(problem), self.bandwidths[problem])
    }

    pub fn kernel(&self, problem: usize) -> Result<Kernel<T>> {
        let columns = self.columns.as_ref().map(|columns| columns.get(problem));
        let (rows, bandwidth) = self.rows(problem);
        Kernel::new(rows, columns, bandwidth)
    }

    /// One problem's kernel at a range of its columns.
    pub fn strip(&self, problem: usize, range: Range<usize>) -> Result<Kernel<T>> {
        let Sample { dims, points, codes, .. } =
            self.columns.as_ref().unwrap_or(&self.rows).get(problem);
        let (len, points) = (range.len(), &points[range.start * dims..range.end * dims]);
        let columns = Sample { len, dims, points, codes: codes.map(|codes| &codes[range]) };
        let (rows, bandwidth) = self.rows(problem);
        Kernel::new(rows, Some(columns), bandwidth)
    }
}

pub fn require(fits: bool) -> PyResult<()> {
    fits.then_some(())
        .ok_or_else(|| PyValueError::new_err("the kernels' arrays do not fit together"))
}

/// Flat arrays of the derivatives by the rows, the columns and the bandwidths.
pub type Derivatives<'py, T> =
    (Bound<'py, PyArray1<T>>, Bound<'py, PyArray1<T>>, Bound<'py, PyArray1<f64>>);

/// Joins the gradients of one kernel over all problems.
pub fn derivatives<T: Float>(
    py: Python<'_>,
    gradients: impl IntoIterator<Item = Gradient<T>>,
) -> Derivatives<'_, T> {
    let (mut rows, mut columns, mut bandwidths) = (Vec::new(), Vec::new(), Vec::new());
    for gradient in gradients {
        append(&mut rows, gradient.rows);
        append(&mut columns, gradient.columns);
        bandwidths.push(gradient.bandwidth);
    }
    (rows.into_pyarray(py), columns.into_pyarray(py), bandwidths.into_pyarray(py))
}

fn append<T>(all: &mut Vec<T>, more: Vec<T>) {
    if all.is_empty() { *all = more } else { all.extend(more) }
}

pub fn row_points<'py>(kernel: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    kernel.get_item(0)?.get_item(0)
}

#[pyfunction]
fn gram_matrix(kernel: &Bound<'_, PyAny>, out: &Bound<'_, PyAny>) -> PyResult<()> {
    fn typed<T: Float>(kernel: &Bound<'_, PyAny>, out: &Bound<'_, PyAny>) -> PyResult<()> {
        let arrays: Arrays<T> = kernel.extract()?;
        let packed = Packed::new(&arrays)?;
        let mut out: numpy::PyReadwriteArray3<T> = out.extract()?;
        let [_, rows, columns] = packed.shape();
        require(out.shape() == packed.shape() && out.is_c_contiguous())?;
        let matrices = out.as_slice_mut()?.chunks_mut(rows * columns).enumerate();
        call::run(kernel.py(), "Gram matrix", |job| {
            job.map(matrices, |(problem, out)| packed.kernel(problem)?.matrix(job, out)).map(drop)
        })
    }
    in_precision!(out, typed(kernel, out))
}

#[pyfunction]
fn gram_gradient(kernel: &Bound<'_, PyAny>, weights: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    fn typed<T: Float>(
        kernel: &Bound<'_, PyAny>,
        weights: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let (arrays, weights): (Arrays<T>, PyReadonlyArray3<T>) =
            (kernel.extract()?, weights.extract()?);
        let packed = Packed::new(&arrays)?;
        let [_, rows, columns] = packed.shape();
        require(weights.shape() == packed.shape())?;
        let matrices = call::values(&weights)?.chunks(rows * columns).enumerate();
        let gradients = call::run(kernel.py(), "gradient", |job| {
            job.map(matrices, |(problem, weights)| packed.kernel(problem)?.backward(job, weights))
        })?;
        derivatives(kernel.py(), gradients).into_py_any(kernel.py())
    }
    in_precision!(weights, typed(kernel, weights))
}

/// For one problem's column points, the means of the kernel and of its mean shift towards the rows.
#[pyfunction]
fn mean_shifts(kernel: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
    fn typed<T: Float>(kernel: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let (py, arrays): (_, Arrays<T>) = (kernel.py(), kernel.extract()?);
        let packed = Packed::new(&arrays)?;
        require(packed.shape()[0] == 1)?;
        let found = call::run(py, "mean shift", |job| packed.kernel(0)?.shifts(job))?;
        (found.means.into_pyarray(py), found.offsets.into_pyarray(py)).into_py_any(py)
    }
    in_precision!(row_points(kernel)?, typed(kernel))
}

/// Runs `task` on the points of each problem of each array.
fn each_sample<T: Float, R: Send>(
    arrays: &[Bound<'_, PyAny>],
    task: impl Fn(&Job, Sample<T>) -> Result<R> + Sync,
) -> PyResult<Vec<R>> {
    let points = arrays.iter().map(|array| Ok((array.extract()?, None)));
    let points = points.collect::<PyResult<Vec<Points<T>>>>()?;
    let mut samples = Vec::new();
    for problems in points.iter().map(Samples::new) {
        let problems = problems?;
        samples.extend((0..problems.problems).map(|problem| problems.get(problem)));
    }
    // For each dimension, a pair costs about a thousandth of what sorting a value does.
    let size = |sample: &Sample<T>| (sample.len / 32).pow(2) * (sample.dims + 16) + sample.len / 2;
    call::run(arrays[0].py(), "bandwidth", |job| {
        job.sized(samples.iter().map(size).sum()).map(&samples, |&sample| task(job, sample))
    })
}

#[pyfunction]
fn median_pairs(arrays: Vec<Bound<'_, PyAny>>) -> PyResult<Vec<([u32; 2], f64)>> {
    fn typed<T: Float>(arrays: &[Bound<'_, PyAny>]) -> PyResult<Vec<([u32; 2], f64)>> {
        each_sample::<T, _>(arrays, gram::median_pair)
    }
    require(!arrays.is_empty())?;
    in_precision!(arrays[0], typed(&arrays))
}

#[pyfunction]
fn nearest_points<'py>(
    points: &Bound<'py, PyAny>,
    k: usize,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    fn typed<T: Float>(points: &Bound<'_, PyAny>, k: usize) -> PyResult<Vec<Vec<u32>>> {
        each_sample::<T, _>(std::slice::from_ref(points), |job, sample| {
            gram::nearest(job, sample, k)
        })
    }
    require(k > 0)?;
    Ok(in_precision!(points, typed(points, k))?.concat().into_pyarray(points.py()))
}

/// For the points of one problem: an array with a row for each bandwidth.
#[pyfunction]
fn narrowing_sums<'py>(points: Points<'py, f64>, widest: f64) -> PyResult<call::Matrix<'py>> {
    let (py, samples) = (points.0.py(), Samples::new(&points)?);
    require(samples.problems == 1)?;
    let sums = call::run(py, "bandwidth", |job| gram::narrowing_sums(job, samples.whole, widest))?;
    call::to_matrix(py, sums, gram::BANDWIDTHS)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(gram_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(gram_gradient, module)?)?;
    module.add_function(wrap_pyfunction!(mean_shifts, module)?)?;
    module.add_function(wrap_pyfunction!(median_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(narrowing_sums, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_points, module)?)
}
