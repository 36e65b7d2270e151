"""Matrices of mutual information. The slow peers do some of the pairs, and are scaled up."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.special import ndtri, xlogy
from scipy.stats import rankdata

import infoxide as ix
from baselines import ksg_scipy, rust_peer

PEER_PAIRS = 40


def gene_counts(cells, genes, commonest=2.0):
    """Poisson counts with a gamma rate, a depth for each cell and a few shared programmes."""
    rng = np.random.default_rng(0)
    means = commonest * (200 / np.arange(1, genes + 1)) ** 0.75 / np.maximum(genes / 200, 1)
    programmes = rng.normal(size=(cells, 5)) @ rng.normal(scale=0.2, size=(5, genes))
    rates = means * np.exp(programmes + rng.normal(scale=0.4, size=(cells, 1)))
    return rng.poisson(rates * rng.gamma(3, 1 / 3, size=rates.shape)).astype(float)


def log_normalised(counts):
    return np.log1p(counts / counts.sum(1, keepdims=True) * 1e4)


def continuous(rows, columns):
    rng = np.random.default_rng(0)
    return rng.laplace(size=(rows, columns)) + rng.normal(size=(rows, 1)) * rng.random(columns)


TABLES = {
    "gene counts": (lambda: gene_counts(1000, 200), 150),
    "gene counts as integers": (lambda: gene_counts(1000, 200).astype(int), 75),
    "log-normalised counts": (lambda: log_normalised(gene_counts(1000, 200)), 75),
    "continuous, short": (lambda: continuous(200, 200), 40),
    "continuous": (lambda: continuous(1000, 200), 75),
    "continuous, long": (lambda: continuous(10_000, 40), 40),
}


def race_scipy(race, work, table, target):
    dense = table.toarray() if sparse.issparse(table) else table
    rng, libksg = np.random.default_rng(1), pytest.importorskip("libKSG").KSG()
    untied = dense + 1e-6 * rng.normal(size=dense.shape)  # or SciPy's KSG fails
    pairs = [rng.choice(dense.shape[1], 2, replace=False).tolist() for _ in range(PEER_PAIRS)]
    race(
        "default matrix, {:,} x {:,}, ".format(*dense.shape) + work,
        partial(ix.mutual_info_matrix, table),
        {
            "SciPy trees": lambda: [ksg_scipy(untied[:, [i]], untied[:, [j]]) for i, j in pairs],
            "libKSG": lambda: [libksg.mi(untied[:, i], untied[:, j], k=4) for i, j in pairs],
        }
        | rust_peer("of_pairs", untied, pairs),
        target=target,
        share=PEER_PAIRS / (dense.shape[1] * (dense.shape[1] - 1) / 2),
    )


@pytest.mark.parametrize("kind", TABLES)
def bench_default(race, kind):
    make, target = TABLES[kind]
    race_scipy(race, kind, make(), target)


def bench_sparse_genome(race):
    race_scipy(race, "sparse counts", sparse.csr_array(gene_counts(1000, 2000, 0.5)), 150)


def bench_sparse_log_normalised(race):
    table = sparse.csr_array(log_normalised(gene_counts(1000, 2000, 0.5))[:, ::4])
    race_scipy(race, "sparse log-normalised counts", table, 75)


def with_gaps(table, each):
    rows = np.random.default_rng(1).integers(len(table), size=(each, table.shape[1]))
    np.put_along_axis(table, rows, np.nan, axis=0)
    return table


ROWS = np.arange(1000)
OPTIONS = {
    "a gap in each column": (lambda table: with_gaps(table, 1), {"nan_policy": "omit"}),
    "a tenth missing": (lambda table: with_gaps(table, 100), {"nan_policy": "omit"}),
    "a tenth missing, rounded": (lambda t: with_gaps(t.round(1), 100), {"nan_policy": "omit"}),
    "given three classes": (np.asarray, {"given": ix.labels(ROWS % 3)}),
    "groups": (np.asarray, {"groups": ROWS // 5}),
    "weights": (np.asarray, {"weights": np.random.default_rng(2).uniform(1, 4, 1000)}),
}


@pytest.mark.parametrize("kind", OPTIONS)
def bench_options(race, kind):
    change, options = OPTIONS[kind]
    race(
        f"default matrix, 1,000 x 60, {kind}",
        partial(ix.mutual_info_matrix, change(continuous(1000, 60)), **options),
        {"the plain matrix": partial(ix.mutual_info_matrix, continuous(1000, 60))},
        target=0.1,
    )


def one_hot_product(codes, bins):
    rows, columns = codes.shape
    flags = (codes[:, :, None] == np.arange(bins)).reshape(rows, -1).astype(np.float32)
    joint = flags.T @ flags / rows
    own = xlogy(joint.diagonal(), joint.diagonal()).reshape(columns, bins).sum(1)
    terms = (joint * np.log(np.maximum(joint, 1e-30))).reshape(columns, bins, -1).sum(1)
    return terms.reshape(columns, columns, bins) @ np.ones(bins, np.float32) - own - own[:, None]


@pytest.mark.parametrize("shape", [(1000, 200), (1000, 2000), (20_000, 500)])
def bench_discrete(race, shape):
    table = continuous(*shape)
    codes = np.digitize(table, np.quantile(table, [0.25, 0.5, 0.75]))
    race(
        "discrete matrix, {:,} x {:,}, four bins".format(*shape),
        partial(ix.mutual_info_matrix, codes, method="discrete"),
        {"one-hot product in NumPy": partial(one_hot_product, codes, 4)},
        target=5,
        atol=0.01,
    )


@pytest.mark.parametrize("kind", ["gene counts", "log-normalised counts", "continuous"])
def bench_gaussian(race, kind):
    table = TABLES[kind][0]()
    upper = np.triu_indices(table.shape[1], 1)

    def in_numpy():
        scores = ndtri((rankdata(table, axis=0) - 0.5) / len(table))
        return -np.log1p(-(np.corrcoef(scores.T)[upper] ** 2)) / 2

    race(
        "Gaussian matrix, {:,} x {:,}, ".format(*table.shape) + kind,
        lambda: ix.mutual_info_matrix(table, method="gaussian")[upper],
        {"SciPy and NumPy": in_numpy},
        target=2,
        atol=1e-3,
    )


@pytest.mark.parametrize("shape", [(1000, 200), (5000, 100)])
def bench_edge(race, shape):
    matrix = partial(ix.mutual_info_matrix, continuous(*shape))
    work = "EDGE matrix, {:,} x {:,}".format(*shape)
    race(
        work, partial(matrix, method="edge"), {'ix "knn"': partial(matrix, method="knn")}, target=3
    )


@pytest.mark.filterwarnings("ignore:.*resamples are too few")
@pytest.mark.parametrize("kind", ["continuous", "gene counts", "log-normalised counts"])
def bench_pvalues(race, kind):
    table = TABLES[kind][0]()[:, ::10]
    pairs = list(combinations(table.T, 2))
    race(
        "matrix with p-values, {:,} x {:,}, ".format(*table.shape) + kind,
        partial(ix.mutual_info_matrix, table, pvalue=True),
        {"a test for each pair": lambda: [ix.independence_test(*pair) for pair in pairs[::95]]},
        share=1 / 95,
    )


def bench_memory(alone):
    setup = (
        "from scipy import sparse; rng = np.random.default_rng(0);"
        "table = sparse.random_array((1000, 20_000), density=0.02, rng=rng, format='csc');"
        "table.data = np.ceil(3 * table.data**4)"
    )
    work = "default matrix, 1,000 x 20,000, sparse counts"
    alone(work, setup, "ix.mutual_info_matrix(table)", gigabytes=6.4)
