"""Neighbour estimators, through the public calls, against the packaged peers and the baselines."""

from functools import partial

import ennemi
import infomeasure
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.special import digamma
from sklearn import feature_selection

import infoxide as ix
from baselines import ksg_scipy, ksg_torch, rust_peer

K = 4


def pair(n, d):
    x, noise = np.random.default_rng(1).normal(size=(2, n, d))
    return x, 0.8 * x + 0.6 * noise


def infomeasure_ksg(x, y, **options):
    return infomeasure.mutual_information(x, y, approach="ksg", k=K, **options)


@pytest.mark.parametrize(("n", "target"), [(1_000, 5), (100_000, 10), (1_000_000, 15)])
def bench_scalar_pair(race, n, target):
    x, y = pair(n, 1)
    peers = {"SciPy trees": partial(ksg_scipy, x, y)} | rust_peer("mutual_info", x, y)
    if n <= 100_000:  # these only fall further behind
        peers |= {
            "scikit-learn": partial(
                feature_selection.mutual_info_regression, x, y[:, 0], n_neighbors=K
            ),
            "ennemi": partial(ennemi.estimate_mi, y[:, 0], x[:, 0], k=K),
            "infomeasure": partial(infomeasure_ksg, x, y),
        }
    ours = partial(ix.mutual_info, x, y, method="knn")
    race(f"MI, 1 + 1, n = {n:,}", ours, peers, target=target, atol=0.03)


@pytest.mark.parametrize(("d", "n"), [(2, 100_000), (4, 20_000), (16, 10_000), (128, 5_000)])
def bench_vector_pair(race, d, n):
    x, y = pair(n, d)
    peers = {"SciPy trees": partial(ksg_scipy, x, y)} if d <= 4 else {}
    if d >= 4:
        peers["torch brute force"] = partial(ksg_torch, x, y)
    peers |= rust_peer("mutual_info", x, y)
    ours = partial(ix.mutual_info, x, y, method="knn")
    race(f"MI, {d} + {d}, n = {n:,}", ours, peers, target=10, atol=0.05)


def frenzel_pompe_scipy(x, y, z):
    joint = np.hstack([x, y, z])
    radii = np.nextafter(cKDTree(joint).query(joint, k=[K + 1], p=np.inf, workers=-1)[0][:, 0], 0)

    def term(*parts):
        a = np.hstack(parts)
        if a.shape[1] == 1:
            ordered, inner = np.sort(a[:, 0]), radii * (1 - 1e-10)
            return digamma(
                np.searchsorted(ordered, a[:, 0] + inner)
                - np.searchsorted(ordered, a[:, 0] - inner)
            )
        tree = cKDTree(a, leafsize=32)
        return digamma(tree.query_ball_point(a, radii, p=np.inf, return_length=True, workers=-1))

    return digamma(K) + np.mean(term(z) - term(x, z) - term(y, z))


@pytest.mark.parametrize("d", [1, 2, 3])
def bench_conditional(race, d):
    z = np.random.default_rng(2).normal(size=(20_000, d))
    x, y = ((v + 0.5 * z[:, :1]) / 1.25**0.5 for v in pair(len(z), 1))
    peers = {
        "SciPy trees": partial(frenzel_pompe_scipy, x, y, z),
        "ennemi": partial(ennemi.estimate_mi, y[:, 0], x[:, 0], cond=z, k=K),
    } | rust_peer("conditional_mutual_info", x, y, z)
    ours = partial(ix.mutual_info, x, y, given=z, method="knn")
    race(f"conditional MI, 1 + 1 given {d}, n = 20,000", ours, peers, target=10, atol=0.03)


def features(n, d):
    rng = np.random.default_rng(3)
    y, weights = rng.normal(size=n), np.linspace(0, 0.9, d)
    return weights * y[:, None] + np.sqrt(1 - weights**2) * rng.normal(size=(n, d)), y


def bench_scores_against_numbers(race):
    X, y = features(20_000, 100)
    peers = {
        "scikit-learn": partial(
            feature_selection.mutual_info_regression, X, y, n_neighbors=K, n_jobs=-1
        ),
        "ennemi": lambda: ennemi.estimate_mi(y, X, k=K)[0],
        "SciPy trees": lambda: [ksg_scipy(column[:, None], y[:, None]) for column in X.T],
    } | rust_peer("of_pairs", np.c_[X, y], [(index, 100) for index in range(100)])
    ours = partial(ix.mutual_info_scores, X, y, method="knn")
    race("scores, 20,000 x 100, against a continuous target", ours, peers, target=20, atol=0.03)


def bench_scores_against_classes(race):
    X, y = features(20_000, 100)
    y = np.digitize(y, [-1, -0.3, 0.3, 1])
    peers = {
        "scikit-learn": partial(
            feature_selection.mutual_info_classif, X, y, n_neighbors=K, n_jobs=-1
        ),
        "ennemi": lambda: ennemi.estimate_mi(y, X, k=K, discrete_y=True)[0],
    }
    ours = partial(ix.mutual_info_scores, X, y, method="knn")
    race("scores, 20,000 x 100, against classes", ours, peers, target=30, atol=0.03)


def mean_log_radius(points, queries, k):
    return np.log(cKDTree(points).query(queries, k=[k], p=np.inf, workers=-1)[0]).mean()


SIZES = [(1, 100_000), (2, 100_000), (4, 100_000), (8, 20_000)]


@pytest.mark.parametrize(("d", "n"), SIZES)
def bench_entropy(race, d, n):
    x, _ = pair(n, d)

    def peer():
        return digamma(n) - digamma(K) + d * (np.log(2) + mean_log_radius(x, x, K + 1))

    ours = partial(ix.entropy, x, method="knn")
    peers = {"SciPy trees": peer} | rust_peer("entropy", x)
    race(f"entropy, {d} columns, n = {n:,}", ours, peers, target=5, atol=0.03)


@pytest.mark.parametrize(("d", "n"), SIZES)
def bench_divergence(race, d, n):
    x, y = np.random.default_rng(4).normal(size=(2, n, d))
    y += d**-0.5

    def peer():
        return d * (mean_log_radius(y, x, K) - mean_log_radius(x, x, K + 1)) + np.log(n / (n - 1))

    ours = partial(ix.divergence, x, y, method="knn")
    peers = {"SciPy trees": peer} | rust_peer("divergence", x, y)
    race(f"divergence, {d} columns, n = {n:,}", ours, peers, target=5, atol=0.03)


AWKWARD = {
    "rounded": lambda x, y: (x.round(1), y.round(1)),
    "one side rounded": lambda x, y: (x.round(), y),
    "half zeros": lambda x, y: (np.maximum(x, 0), np.maximum(y, 0)),
    "98% zeros": lambda x, y: (x * (x > 2), y * (y > 2)),
    "skewed": lambda x, y: (np.exp(5 * x), np.exp(5 * y)),
    "near-deterministic": lambda x, y: (x, x + 1e-3 * y),
}


@pytest.mark.parametrize(("d", "n"), [(1, 100_000), (2, 100_000), (1, 10_000_000)])
@pytest.mark.parametrize("kind", AWKWARD)
def bench_awkward_data(race, kind, d, n):
    plain = pair(n, d)
    ours = partial(ix.mutual_info, *AWKWARD[kind](*plain), method="knn")
    gaussian = {"itself, on Gaussian data": partial(ix.mutual_info, *plain, method="knn")}
    race(f"MI, {d} + {d}, n = {n:,}, {kind}", ours, gaussian, target=0.5)


@pytest.mark.parametrize("n", [10_000, 100_000, 1_000_000, 10_000_000])
def bench_growth(race, n):
    """Ten times the rows may cost 13 times the time."""
    ours, fewer = (partial(ix.mutual_info, *pair(rows, 1), method="knn") for rows in (n, n // 10))
    race(f"MI, 1 + 1, n = {n:,}", ours, {"itself, on a tenth of the rows": fewer}, target=0.077)


@pytest.mark.parametrize("rounding", ["", ".round(1)", ".clip(0)", ".clip(2)"])
def bench_memory(alone, rounding):
    setup = f"x, y = np.random.default_rng(0).normal(size=(2, 10**7)){rounding}"
    work = f"MI, 1 + 1, n = 10,000,000{rounding}"
    alone(work, setup, 'ix.mutual_info(x, y, method="knn")', gigabytes=1)
