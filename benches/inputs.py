"""The awkward data and the containers that `every_call.py` and `sweep.py` time calls on."""

import time
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import torch

BUDGET = 0.02  # seconds of repeats for each timing


def low_rank(rng, n):
    mixing = np.random.default_rng(0).normal(size=(2, 8))
    return rng.normal(size=(n, 2)) @ mixing + 0.01 * rng.normal(size=(n, 8))


#: How to draw a variable, and what is then done to it.
DATA = {
    "tied": (lambda rng, n: rng.normal(size=(n, 1)), partial(np.round, decimals=1)),
    "skewed": (lambda rng, n: rng.normal(size=(n, 3)), lambda x: np.exp(1.5 * x)),
    "low-rank": (low_rank, np.positive),
    "wide": (lambda rng, n: rng.normal(size=(n, 40)), np.positive),
}


def sample(kind, n):
    rng, (draw, distort) = np.random.default_rng(1), DATA[kind]
    x, noise = draw(rng, n), draw(rng, n)
    return distort(x), distort(0.8 * x + 0.6 * noise)


def frame(library, array):
    if array.ndim == 1:
        return library.Series(array)
    return library.DataFrame({f"c{j}": column for j, column in enumerate(array.T)})


def single(array):
    return array.astype(np.float32) if array.dtype.kind == "f" else array


CONTAINERS = {
    "float64": np.asarray,
    "float32": single,
    "pandas": partial(frame, pd),
    "polars": partial(frame, pl),
    "tensor": lambda array: torch.from_numpy(single(array)),
}


def both(x, y):
    return x, y


def only_x(x, y):
    return (x,)


def scalars(x, y):
    return x[:, 0].copy(), y[:, 0].copy()


def three(x, y):
    return x[:, :1].copy(), y[:, :1].copy(), np.roll(x[:, -2:], 1, axis=0)


def table(x, y):
    return (np.hstack([x[:, :4], y[:, :4]]),)


def features(x, y):
    return x, y[:, 0].copy()


def classes(x, y):
    return x, np.digitize(y[:, 0], np.quantile(y[:, 0], [0.25, 0.5, 0.75]))


def counts(x, y):
    return [np.unique(each.round(1), return_inverse=True)[1] for each in scalars(x, y)]


def covariances(x, y):
    return [np.atleast_2d(np.cov(each.T)) + np.eye(each.shape[1]) for each in (x, y)]


def best_time(function, arguments, budget=BUDGET):
    best, end = np.inf, time.perf_counter() + budget
    while (start := time.perf_counter()) < end or best == np.inf:
        function(*arguments)
        best = min(best, time.perf_counter() - start)
    return best
