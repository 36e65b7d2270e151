"""Counts, Parzen densities, "auto", the scikit-learn scores and the import."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import gaussian_kde
from sklearn import feature_selection, metrics

import infoxide as ix
import plain

RNG = np.random.default_rng(0)
NAMES = np.array([f"class {i}" for i in range(10)])


def draw(classes):
    return classes[RNG.integers(len(classes), size=(2, 10**6))]


LABELS = {
    "2 classes": lambda: RNG.integers(2, size=(2, 10**6)),
    "10 classes": lambda: RNG.integers(10, size=(2, 10**6)),
    "1,000 classes": lambda: RNG.integers(1000, size=(2, 10**6)),
    "Zipf classes": lambda: RNG.zipf(1.5, size=(2, 10**6)),
    "10 far-apart integers": lambda: draw(RNG.integers(2**60, size=10)),
    "1,000 far-apart integers": lambda: draw(RNG.integers(2**60, size=1000)),
    "10 strings": lambda: draw(NAMES),
    "10 strings as objects": lambda: draw(NAMES.astype(object)),
    "10 categories": lambda: [
        pd.Series(v, dtype="category") for v in RNG.integers(10, size=(2, 10**6))
    ],
}


@pytest.mark.parametrize("kind", LABELS)
def bench_counts(race, kind):
    x, y = LABELS[kind]()
    race(
        f"MI of labels, n = 1,000,000, {kind}",
        lambda: ix.mutual_info(x, y, method="discrete"),
        {"scikit-learn": lambda: metrics.mutual_info_score(x, y)},
        target=10,
    )


def bench_kde(race):
    x = RNG.normal(size=20_000)
    race(
        "KDE entropy, n = 20,000",
        lambda: ix.entropy(x, method="kde"),
        {"SciPy": lambda: -np.log(gaussian_kde(x)(x)).mean()},
        target=10,
        atol=0.02,
    )


SMALL = {
    "knn MI": (partial(ix.mutual_info, method="knn"), plain.ksg),
    "knn divergence": (partial(ix.divergence, method="knn"), plain.divergence),
    "gaussian MI": (partial(ix.mutual_info, method="gaussian"), plain.gaussian_mutual_info),
    "KDE entropy": (
        lambda x, y: ix.entropy(x, method="kde"),
        lambda x, y: -np.log(gaussian_kde(x.T)(x.T)).mean(),
    ),
}


@pytest.mark.parametrize("pack", [np.asarray, pd.DataFrame], ids=["array", "pandas"])
@pytest.mark.parametrize("work", SMALL)
def bench_small_call(race, work, pack):
    (ours, peer), samples = SMALL[work], [*map(pack, RNG.normal(size=(2, 100, 3)))]
    race(
        f"{work}, 100 x 3, {type(samples[0]).__name__}",
        partial(ours, *samples),
        {"plain": lambda: peer(*map(np.asarray, samples))},
        target=1,
    )


@pytest.mark.parametrize("shape", [(1000, 1), (100_000, 1), (1000, 100)])
def bench_auto(race, shape):
    table, y = RNG.normal(size=shape), RNG.normal(size=shape[0])
    call = partial(ix.mutual_info if shape[1] == 1 else ix.mutual_info_scores, table, y)
    peers = {'method="knn"': partial(call, method="knn")}
    race(f'"auto", {shape[0]:,} x {shape[1]} against a scalar', call, peers, target=0.8, atol=0.1)


@pytest.mark.parametrize("quantity", ["mutual_info", "entropy", "o_information"])
def bench_auto_on_counts(race, quantity):
    latent = 0.3 * RNG.normal(size=(2000, 6)) + RNG.normal(size=(2000, 1))
    table = np.floor(np.exp(latent))
    data = np.hsplit(table, 2) if quantity == "mutual_info" else [table[:, :4]]
    race(f'"auto", {quantity} of dependent counts', partial(getattr(ix, quantity), *data), {})


TRAINED = {
    "5 + 5 columns": ix.datasets.gaussian_pair(1.0, dim=5),
    "50 + 50 columns": ix.datasets.gaussian_pair(1.0, dim=50),
    "5 + 5 given 10": ix.datasets.gaussian_common_cause(1.0, dim=5, given_dim=10),
    "total correlation, 4 x 20": ix.datasets.gaussian_two_pairs(10.0),
}


@pytest.mark.parametrize(
    ("work", "rows"),
    [*((work, 10**4) for work in TRAINED), *(("5 + 5 columns", 10**power) for power in (3, 5, 6))],
)
def bench_auto_trained(race, work, rows):
    task = TRAINED[work]
    data = list(task.sample(rows))
    given = data.pop() if task.conditional else None
    race(
        f'"auto", {work}, {rows:,} rows',
        partial(getattr(ix, task.quantity), *data, given=given),
        {},
    )


def bench_sparse_scores(race):
    words = sparse.random_array((10_000, 1000), density=0.01, format="csr", rng=RNG).ceil()
    y = RNG.integers(10, size=10_000)
    race(
        "mutual_info_classif, sparse 10,000 x 1,000",
        lambda: ix.sklearn.mutual_info_classif(words, y),
        {"scikit-learn": lambda: feature_selection.mutual_info_classif(words, y, n_jobs=-1)},
        target=2,
        atol=0.005,
    )


def bench_import(benchmark, capsys, monkeypatch, tmp_path):
    """The import may take 50 ms beyond NumPy's, once its bytecode is cached, as pip leaves it."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    code = (
        "import numpy, time; start = time.perf_counter(); import infoxide;"
        "print(time.perf_counter() - start)"
    )
    times = []
    benchmark.pedantic(
        lambda: times.append(float(subprocess.check_output([sys.executable, "-c", code]))), rounds=5
    )
    with capsys.disabled():
        print(f"\nimport infoxide: {min(times) * 1e3:.0f} ms beyond NumPy")
    assert min(times) < 0.05
