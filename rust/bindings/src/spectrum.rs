//! Bindings of the spectrum routines. Every array has a leading axis of separate problems.

use infoxide_core::spectrum::{self, Decomposition, Derivative, Variable, ridge};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::call;
use crate::gram::{Arrays, Packed, derivatives, require};

const STAGE: &str = "spectrum";

/// A kernel, and perhaps a matrix of shape (problems, n, n) in place of its Gaussian part.
type Argument<'py> = (Arrays<'py, f64>, Option<PyReadonlyArray3<'py, f64>>);

/// The variables of each problem.
fn problems<'a>(
    arguments: &'a [Argument],
    subsets: &[Vec<usize>],
) -> PyResult<Vec<Vec<Variable<'a>>>> {
    require(!arguments.is_empty() && subsets.iter().flatten().all(|&v| v < arguments.len()))?;
    let shape @ [count, n, _] = Packed::new(&arguments[0].0)?.shape();
    let mut problems = vec![Vec::new(); count];
    for (arrays, matrix) in arguments {
        let packed = Packed::new(arrays)?;
        require(
            packed.shape() == shape && matrix.iter().all(|matrix| matrix.shape() == [count, n, n]),
        )?;
        let matrices = matrix.as_ref().map(call::values).transpose()?;
        for (problem, variables) in problems.iter_mut().enumerate() {
            let (sample, bandwidth) = packed.rows(problem);
            let matrix = matrices.map(|matrices| &matrices[problem * n * n..][..n * n]);
            variables.push(Variable { sample, bandwidth, matrix });
        }
    }
    Ok(problems)
}

#[pyfunction]
fn spectra<'py>(
    py: Python<'py>,
    arguments: Vec<Argument>,
    subsets: Vec<Vec<usize>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let problems = problems(&arguments, &subsets)?;
    Ok(call::run(py, STAGE, |job| spectrum::spectra(job, &problems, &subsets))?.into_pyarray(py))
}

#[pyfunction]
fn approximate_entropies(
    py: Python<'_>,
    arguments: Vec<Argument>,
    subsets: Vec<Vec<usize>>,
    weights: Vec<f64>,
    alpha: f64,
    tolerance: f64,
) -> PyResult<Vec<(Vec<f64>, f64)>> {
    let problems = problems(&arguments, &subsets)?;
    require(weights.len() == subsets.len())?;
    // One at a time, since each may take gigabytes.
    call::run(py, STAGE, |job| {
        let each = problems.iter();
        each.map(|variables| {
            spectrum::entropies(job, variables, &subsets, &weights, alpha, tolerance)
        })
        .collect()
    })
}

/// Spectra with their eigenvectors, kept for the backward pass.
#[pyclass(frozen, module = "infoxide._native")]
struct Decompositions {
    subsets: Vec<Vec<usize>>,
    each: Vec<Decomposition>,
}

#[pymethods]
impl Decompositions {
    #[new]
    fn new(py: Python<'_>, arguments: Vec<Argument>, subsets: Vec<Vec<usize>>) -> PyResult<Self> {
        let problems = problems(&arguments, &subsets)?;
        let each = call::run(py, STAGE, |job| {
            job.map(&problems, |variables| Decomposition::new(job, variables, &subsets))
        })?;
        Ok(Self { subsets, each })
    }

    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.each.iter().flat_map(Decomposition::values))
    }

    fn pull_back(
        &self,
        py: Python<'_>,
        arguments: Vec<Argument>,
        gradient: PyReadonlyArray2<f64>,
        wanted: Vec<bool>,
    ) -> PyResult<Vec<Py<PyAny>>> {
        let problems = problems(&arguments, &self.subsets)?;
        let size = self.subsets.len() * Packed::new(&arguments[0].0)?.shape()[1];
        require(gradient.shape() == [self.each.len(), size] && wanted.len() == arguments.len())?;
        let tasks = self.each.iter().zip(&problems).zip(call::values(&gradient)?.chunks(size));
        let mut found = call::run(py, "gradient", |job| {
            job.map(tasks, |((each, variables), gradient)| {
                each.backward(job, variables, gradient, &wanted)
            })
        })?;
        let join = |v: usize| {
            let (mut gradients, mut entries) = (Vec::new(), Vec::new());
            for derivative in found.iter_mut().filter_map(|problem| problem[v].take()) {
                match derivative {
                    Derivative::Points(gradient) => gradients.push(gradient),
                    Derivative::Matrix(matrix) => entries.extend(matrix),
                }
            }
            let (points, _, bandwidths) = derivatives(py, gradients);
            (points, bandwidths, entries.into_pyarray(py)).into_py_any(py)
        };
        (0..wanted.len()).map(join).collect()
    }
}

#[pyfunction]
fn row_products<'py>(
    py: Python<'py>,
    left: PyReadonlyArray2<f64>,
    right: Option<PyReadonlyArray2<f64>>,
) -> PyResult<call::Matrix<'py>> {
    let (left, right) = (left.as_array(), right.as_ref().map(|right| right.as_array()));
    let products = call::run(py, "products", |job| spectrum::row_products(job, left, right))?;
    Ok(products.into_pyarray(py))
}

#[pyfunction]
fn eigenvalues<'py>(
    py: Python<'py>,
    matrices: Vec<PyReadonlyArray2<f64>>,
) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
    require(matrices.iter().all(|m| m.is_c_contiguous() && m.shape()[0] == m.shape()[1]))?;
    let matrices = Vec::from_iter(matrices.iter().map(|matrix| matrix.as_array()));
    let found = call::run(py, STAGE, |job| spectrum::eigenvalues_of(job, &matrices))?;
    Ok(found.into_iter().map(|values| values.into_pyarray(py)).collect())
}

/// For each problem, the moments of two kernels whose rows are the centres.
#[pyfunction]
fn ridge_moments(py: Python<'_>, kernels: [Arrays<f64>; 2]) -> PyResult<Vec<Py<PyAny>>> {
    let packed = [Packed::new(&kernels[0])?, Packed::new(&kernels[1])?];
    let [problems, centres, rows] = packed[0].shape();
    require(packed[0].shape() == packed[1].shape())?;
    let found = call::run(py, "moments", |job| {
        job.sized(problems * centres * rows / 10).map(0..problems, |problem| {
            ridge::moments(job, centres, rows, |which, rows, out| {
                packed[which].strip(problem, rows)?.matrix(job, out)
            })
        })
    })?;
    let arrays = |(joint, [first, second]): ridge::Moments| {
        (joint.into_pyarray(py), first.into_pyarray(py), second.into_pyarray(py)).into_py_any(py)
    };
    found.into_iter().map(arrays).collect()
}

/// The solutions end to end, for each row of `ridges`, which has one for each problem.
#[pyfunction]
fn ridge_solutions<'py>(
    py: Python<'py>,
    matrices: PyReadonlyArray3<f64>,
    ridges: Vec<f64>,
    targets: PyReadonlyArray2<f64>,
) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
    let &[problems, n] = targets.shape() else { unreachable!() };
    require(problems * n > 0 && matrices.shape() == [problems, n, n])?;
    let (matrices, targets) = (call::values(&matrices)?, call::values(&targets)?);
    let found = call::run(py, "ridge regression", |job| {
        job.map(ridges.iter().enumerate(), |(index, &ridge)| {
            let start = index % problems * n;
            Ok(ridge::solve(&matrices[start * n..][..n * n], ridge, &targets[start..][..n]))
        })
    })?;
    Ok(found.into_iter().collect::<Option<Vec<_>>>().map(|each| each.concat().into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("EXACT_UP_TO", spectrum::EXACT_UP_TO)?;
    module.add("INDEFINITE", spectrum::INDEFINITE)?;
    module.add("NOT_SEMIDEFINITE", spectrum::NOT_SEMIDEFINITE)?;
    module.add_class::<Decompositions>()?;
    module.add_function(wrap_pyfunction!(spectra, module)?)?;
    module.add_function(wrap_pyfunction!(eigenvalues, module)?)?;
    module.add_function(wrap_pyfunction!(ridge_moments, module)?)?;
    module.add_function(wrap_pyfunction!(ridge_solutions, module)?)?;
    module.add_function(wrap_pyfunction!(row_products, module)?)?;
    module.add_function(wrap_pyfunction!(approximate_entropies, module)?)
}
