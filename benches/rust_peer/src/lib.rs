//! infomeasure's neighbour estimators. It fixes the number of columns at compile time, so only
//! those of the benchmarks exist.

use pyo3::prelude::*;

#[pymodule]
mod infomeasure_crate {
    use infomeasure::estimators::composite_measures::kld;
    use infomeasure::estimators::entropy::Entropy;
    use infomeasure::estimators::mutual_information::MutualInformation as Mi;
    use infomeasure::estimators::traits::GlobalValue;
    use numpy::PyReadonlyArray2;
    use pyo3::prelude::*;
    use rayon::prelude::*;

    type Table<'py> = PyReadonlyArray2<'py, f64>;

    const K: usize = 4;
    const NO_NOISE: f64 = 0.0;

    /// Evaluates `$value` with the constant `D` set to the number of columns.
    macro_rules! by_width {
        ($table:expr, [$($width:literal),*], $value:expr) => {
            match $table.ncols() {
                $($width => {
                    const D: usize = $width;
                    $value
                })*
                other => panic!("not compiled for {other} columns"),
            }
        };
    }

    #[pyfunction]
    fn mutual_info(x: Table, y: Table) -> f64 {
        let sides = [x, y].map(|side| side.as_array().to_owned());
        by_width!(sides[0], [1, 2, 4, 16, 128], {
            Mi::nd_ksg::<{ 2 * D }, D, D>(&sides, K, NO_NOISE).global_value()
        })
    }

    #[pyfunction]
    fn conditional_mutual_info(x: Table, y: Table, z: Table) -> f64 {
        let [x, y, z] = [x, y, z].map(|side| side.as_array().to_owned());
        by_width!(z, [1, 2, 3], {
            Mi::nd_cmi_ksg::<1, 1, D, { D + 2 }, { D + 1 }, { D + 1 }>(&[x, y], &z, K, NO_NOISE)
                .global_value()
        })
    }

    /// The mutual information of some pairs of a table's columns, shared among the cores.
    #[pyfunction]
    fn of_pairs(table: Table, pairs: Vec<[usize; 2]>) -> Vec<f64> {
        let table = table.as_array();
        let columns = |pair: &[usize; 2]| pair.map(|index| table.column(index).to_owned());
        pairs
            .par_iter()
            .map(|pair| Mi::new_ksg(&columns(pair), K, NO_NOISE).global_value())
            .collect()
    }

    #[pyfunction]
    fn entropy(x: Table) -> f64 {
        let x = x.as_array().to_owned();
        by_width!(x, [1, 2, 4, 8], Entropy::kl_nd::<D>(x, K, NO_NOISE).global_value())
    }

    #[pyfunction]
    fn divergence(x: Table, y: Table) -> f64 {
        let sides = [x, y].map(|side| side.as_array().to_owned());
        by_width!(sides[0], [1, 2, 4, 8], {
            let [p, q] = sides.map(|side| Entropy::kl_nd::<D>(side, K, NO_NOISE));
            kld(&p, &q)
        })
    }
}
