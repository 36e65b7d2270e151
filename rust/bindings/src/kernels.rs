//! Kernels that are packed once, and then serve both a value and its gradient.

use infoxide_core::gram::{self, Kernel, RowMeans};
use infoxide_core::{Job, Result};
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, PyTypeCheck};

use crate::call;
use crate::gram::{Arrays, Float, Packed, derivatives, require, row_points};

/// The most bytes of tiles that a call keeps for its gradient.
const KEPT: usize = 8 << 20;

/// The subsets, whether to skip the diagonal, and whether to take logarithms.
type Options = (Vec<Vec<usize>>, bool, bool);

/// For each problem, kernels of one shape.
struct Problems<T> {
    kernels: Vec<Vec<Kernel<T>>>,
    rows: usize,
    columns: usize,
    symmetric: bool,
}

enum Precision {
    Single(Problems<f32>),
    Double(Problems<f64>),
}

#[pyclass(frozen)]
pub struct Kernels(Precision);

macro_rules! forward {
    ($kernels:expr, $method:ident($($argument:expr),*)) => {
        match &$kernels.0 {
            Precision::Single(problems) => problems.$method($($argument),*),
            Precision::Double(problems) => problems.$method($($argument),*),
        }
    };
}

#[pymethods]
impl Kernels {
    /// With `keep`, small matrices are computed only once.
    #[new]
    fn new(kernels: &Bound<'_, PyAny>, keep: bool) -> PyResult<Self> {
        Ok(Self(match PyArray3::<f32>::type_check(&row_points(&kernels.get_item(0)?)?) {
            true => Precision::Single(Problems::new(kernels, keep)?),
            false => Precision::Double(Problems::new(kernels, keep)?),
        }))
    }

    fn row_means(&self, py: Python<'_>, options: Options) -> PyResult<Py<PyAny>> {
        let values =
            forward!(self, each_means(py, &options, 1, |job, _, means| means.values(job)))?;
        values.concat().into_pyarray(py).into_py_any(py)
    }

    fn row_means_gradient(
        &self,
        py: Python<'_>,
        options: Options,
        values: PyReadonlyArray1<'_, f64>,
        upstream: PyReadonlyArray1<'_, f64>,
        wanted: Vec<usize>,
    ) -> PyResult<Py<PyAny>> {
        let arrays = [call::values(&values)?, call::values(&upstream)?];
        forward!(self, row_means_gradient(py, &options, arrays, &wanted))
    }

    fn half_sum(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        forward!(self, half_sum(py))
    }

    fn products(&self, vectors: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        forward!(self, products(vectors))
    }

    fn form_gradient(
        &self,
        left: &Bound<'_, PyAny>,
        right: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        forward!(self, form_gradient(left, right))
    }
}

impl<T: Float> Problems<T> {
    fn new(kernels: &Bound<'_, PyAny>, keep: bool) -> PyResult<Self> {
        let arrays: Vec<Arrays<T>> = kernels.extract()?;
        let packed = arrays.iter().map(Packed::new).collect::<PyResult<Vec<_>>>()?;
        let form = |kernel: &Packed<T>| (kernel.shape(), kernel.is_symmetric());
        let first @ ([problems, rows, columns], symmetric) = form(&packed[0]);
        require(problems > 0 && packed.iter().all(|kernel| form(kernel) == first))?;
        let room = if keep { KEPT / (problems * packed.len()) } else { 0 };
        let dims: usize = packed.iter().map(|kernel| kernel.rows(0).0.dims + 1).sum();
        let kernels = call::run(kernels.py(), "kernels", |job| {
            job.sized(problems * rows * dims / 16).map(0..problems, |problem| {
                let build = |kernel: &Packed<T>| Ok(kernel.kernel(problem)?.keeping(room));
                gram::map_if_large(job, rows * dims, packed.iter().collect(), build)
            })
        })?;
        Ok(Self { kernels, rows, columns, symmetric })
    }

    /// Runs `work`, which costs about as much as filling the matrices `passes` times.
    fn run<R: Send>(
        &self,
        py: Python<'_>,
        passes: usize,
        work: impl FnOnce(&Job) -> Result<R> + Send,
    ) -> PyResult<R> {
        let cost: usize = self.kernels.iter().flatten().map(Kernel::cost).sum();
        call::run(py, "kernel sums", |job| work(job.sized(passes * cost)))
    }

    /// Runs `task` on the row means of each problem.
    fn each_means<R: Send>(
        &self,
        py: Python<'_>,
        &(ref subsets, skip_diagonal, log): &Options,
        passes: usize,
        task: impl Fn(&Job, usize, RowMeans<T>) -> Result<R> + Sync,
    ) -> PyResult<Vec<R>> {
        let is_known = |&k: &usize| k < self.kernels[0].len();
        require(
            !subsets.is_empty()
                && subsets.iter().all(|subset| subset.iter().max().is_some_and(is_known))
                && (!skip_diagonal || self.rows == self.columns && self.rows > 1),
        )?;
        self.run(py, passes, |job| {
            job.map(self.kernels.iter().enumerate(), |(problem, kernels)| {
                task(job, problem, RowMeans { kernels, subsets, skip_diagonal, log })
            })
        })
    }

    fn row_means_gradient(
        &self,
        py: Python<'_>,
        options: &Options,
        arrays: [&[f64]; 2],
        wanted: &[usize],
    ) -> PyResult<Py<PyAny>> {
        let passes = if wanted.len() < self.kernels[0].len() { 1 } else { 2 };
        let mut problems = self.each_means(py, options, passes, |job, problem, means| {
            let [values, upstream] =
                arrays.map(|all| &all[problem * means.size()..][..means.size()]);
            Ok(means.gradients(job, values, upstream, wanted)?.into_iter())
        })?;
        let next = |_| derivatives(py, problems.iter_mut().filter_map(Iterator::next));
        wanted.iter().map(next).collect::<Vec<_>>().into_py_any(py)
    }

    /// The lone, symmetric kernel.
    fn matrix(&self) -> PyResult<&Kernel<T>> {
        require(self.symmetric && self.kernels.len() == 1 && self.kernels[0].len() == 1)?;
        Ok(&self.kernels[0][0])
    }

    fn matrix_for(&self, vectors: &[T]) -> PyResult<&Kernel<T>> {
        require(!vectors.is_empty() && vectors.len().is_multiple_of(self.rows))?;
        self.matrix()
    }

    fn half_sum(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let kernel = self.matrix()?;
        let (sum, gradient) = self.run(py, 2, |job| kernel.half_sum(job))?;
        (sum, gradient.rows.into_pyarray(py)).into_py_any(py)
    }

    fn products(&self, vectors: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let (py, vectors): (_, PyReadonlyArray1<T>) = (vectors.py(), vectors.extract()?);
        let vectors = call::values(&vectors)?;
        let kernel = self.matrix_for(vectors)?;
        self.run(py, 2, |job| kernel.products(job, vectors))?.into_pyarray(py).into_py_any(py)
    }

    fn form_gradient(
        &self,
        left: &Bound<'_, PyAny>,
        right: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let py = left.py();
        let arrays: [PyReadonlyArray1<T>; 2] = [left.extract()?, right.extract()?];
        let (left, right) = (call::values(&arrays[0])?, call::values(&arrays[1])?);
        require(left.len() == right.len())?;
        let kernel = self.matrix_for(left)?;
        let gradient = self.run(py, 2, |job| kernel.form_gradient(job, left, right))?;
        derivatives(py, [gradient]).into_py_any(py)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Kernels>()
}
