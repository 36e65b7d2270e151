"""The errors of KSG, the critic and the default on two columns against one, by rows and nats.

Usage: python benches/auto/three_columns.py [--rows 500 2000 10000] [--seed S]
"""

import argparse
import time
import warnings
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, ndtr
from scipy.stats import differential_entropy, norm, t

import infoxide as ix

NATS = (0.8, 1.2, 1.6, 2.2, 3.0)
_DRAWS = 200_000


def normal(rng, rows):
    return rng.normal(size=(2, rows))


def uniform(rng, rows):
    return rng.uniform(-2, 2, (2, rows))


def successive(rng, rows):
    a, b = normal(rng, rows)
    return a, 0.98 * a + 0.2 * b


def student(rng, rows):
    return normal(rng, rows) / np.sqrt(rng.chisquare(2, rows) / 2)


def clusters(rng, rows):
    return 0.3 * normal(rng, rows) + 2 * rng.integers(3, size=(2, rows))


def ring(rng, rows):
    angle = rng.uniform(0, 2 * np.pi, rows)
    return np.array([np.cos(angle), np.sin(angle)]) + 0.05 * normal(rng, rows)


def counts(rng, rows):
    return np.floor(4 * np.exp(0.7 * normal(rng, rows)))


def zeros(rng, rows):
    return np.maximum(normal(rng, rows), -0.3)


def rounded(rng, rows):
    return np.round(8 * np.array(successive(rng, rows))) / 8


def one_flag(rng, rows):
    return rng.normal(size=rows), rng.choice([-1.0, 1.0], rows)


def additive(draw, mean, scale=lambda a, b: 1.0, noise=norm):
    """y is the mean plus scaled noise, so that I(x; y) = h(y) - h(noise) - E log scale."""

    def sample(rng, rows, size):
        a, b = draw(rng, rows)
        scales = size * scale(a, b)
        y = mean(a, b) + scales * noise.rvs(size=rows, random_state=rng)
        return np.c_[a, b], y, noise.entropy() + np.mean(np.log(scales))

    def truth(size):
        _, y, left = sample(np.random.default_rng(0), _DRAWS, size)
        return differential_entropy(y, window_length=30, method="ebrahimi") + 1 / 120 - left

    return lambda *arguments: sample(*arguments)[:2], truth


def graded(draw, mean, cuts):
    """y counts the cuts that the mean plus normal noise exceeds."""

    def sample(rng, rows, size):
        a, b = draw(rng, rows)
        return np.c_[a, b], np.searchsorted(cuts, mean(a, b) + size * rng.normal(size=rows))

    def truth(size):
        means = mean(*draw(np.random.default_rng(0), _DRAWS // 10))
        chances = np.diff(ndtr((cuts - means[:, None]) / size), prepend=0, append=1).clip(0)
        return entr(chances.mean(axis=0)).sum() - entr(chances).sum(axis=1).mean()

    return sample, truth


SHAPES = {
    "sum": additive(normal, np.add),
    "uniform sum": additive(uniform, np.add),
    "one column": additive(normal, lambda a, b: a**2),
    "product": additive(normal, np.multiply),
    "radius": additive(normal, np.hypot),
    "waves": additive(uniform, lambda a, b: np.sin(2 * a) + np.cos(3 * b)),
    "maximum": additive(normal, np.maximum),
    "changing scale": additive(normal, lambda a, b: a + np.tanh(b), lambda a, b: np.exp(b / 2)),
    "heavy noise": additive(normal, lambda a, b: a + abs(b), noise=t(2)),
    "heavy tails": additive(student, np.add),
    "autoregression": additive(successive, lambda a, b: 1.6 * b - 0.7 * a, noise=t(4)),
    "difference": additive(successive, lambda a, b: np.tanh(4 * (a - b))),
    "clusters": additive(clusters, lambda a, b: np.sin(a) * b),
    "ring": additive(ring, np.arctan2),
    "counts": additive(counts, lambda a, b: np.sqrt(a * b + a)),
    "zeros": additive(zeros, lambda a, b: a * (1 + b) + b),
    "flag": additive(one_flag, np.multiply),
    "rounded series": graded(rounded, lambda a, b: 1.5 * b - a / 2, np.arange(-3, 3, 0.125)),
    "grades": graded(normal, lambda a, b: a + b**2 / 2, np.arange(-3, 5, 0.15)),
}


@cache
def noise_for(shape, nats):
    truth = SHAPES[shape][1]
    return np.exp(brentq(lambda log: truth(np.exp(log)) - nats, -8, 4, xtol=1e-3))


def problems(rows, seed):
    for (at, shape), nats in product(enumerate(SHAPES), NATS):
        rng = np.random.default_rng([seed, at, rows, int(10 * nats)])
        yield shape, nats, *SHAPES[shape][0](rng, rows, noise_for(shape, nats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2_000, 10_000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=["auto", "knn", "critic"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| rows | method | {' | '.join(f'{nats} nats' for nats in NATS)} | worst | mean ms |")
    for rows, method in product(arguments.rows, arguments.methods):
        posed, start = [*problems(rows, arguments.seed)], time.process_time()
        errors = np.abs([ix.mutual_info(x, y, method=method) - nats for _, nats, x, y in posed])
        each = 1000 * (time.process_time() - start) / len(posed)
        means = " | ".join(f"{mean:.3f}" for mean in errors.reshape(-1, len(NATS)).mean(axis=0))
        print(f"| {rows:,} | {method} | {means} | {errors.max():.2f} | {each:.0f} |")


if __name__ == "__main__":
    main()
