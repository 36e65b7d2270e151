"""HSIC and MMD against tiled torch, HSIC's gradient against autograd, and the median's cost."""

from functools import partial

import numpy as np
import ot
import pytest
import torch

import infoxide as ix
import plain
from baselines import hsic_torch

SIZES = [(10_000, 8, 4), (4096, 64, 2)]


def pair(*shape):
    x, noise = np.random.default_rng(0).normal(size=(2, *shape))
    return x, 0.6 * x + noise


def mmd_torch(x, y, bandwidth):
    """Biased squared MMD in cache-sized tiles, as `hsic_torch` does it."""

    def mean(a, b):
        half_a, half_b = (a * a).sum(1) / 2, (b * b).sum(1) / 2
        tiles = zip(a.split(128), half_a.split(128), strict=True)
        sums = [torch.addmm(-half_b, u, b.T).sub_(h[:, None]).exp_().sum() for u, h in tiles]
        return sum(sums) / (len(a) * len(b))

    a, b = torch.from_numpy(x) / bandwidth, torch.from_numpy(y) / bandwidth
    return float(mean(a, a) + mean(b, b) - 2 * mean(a, b))


def hsic_autograd(x, y, bandwidth):
    """Biased HSIC from whole Gram matrices, without the usual products by the centring matrix."""

    def gram(points):
        points = points / bandwidth
        half = (points * points).sum(1) / 2
        return (points @ points.T - half[:, None] - half).exp()

    first, second = gram(x), gram(y)
    a, b = first.mean(1), second.mean(1)
    return (first * second).mean() + a.mean() * b.mean() - 2 * (a * b).mean()


@pytest.mark.parametrize(("n", "dims", "target"), SIZES)
@pytest.mark.parametrize(
    ("name", "measure", "peer"),
    [("HSIC", ix.kernel.hsic, hsic_torch), ("MMD", ix.kernel.mmd_squared, mmd_torch)],
    ids=["hsic", "mmd"],
)
def bench_value(race, name, measure, peer, n, dims, target):
    x, y = pair(n, dims)
    width = dims**0.5
    race(
        f"{name}, {n:,} x {dims}",
        lambda: measure(x, y, unbiased=False, bandwidth=width),
        {"tiled torch": lambda: peer(x, y, width)},
        target=target,
        atol=1e-12,
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=["float64", "float32"])
@pytest.mark.parametrize("dims", [8, 64])
@pytest.mark.parametrize("n", [128, 256, 512])
def bench_gradient(race, n, dims, dtype):
    inputs = [torch.tensor(each, dtype=dtype, requires_grad=True) for each in pair(n, dims)]
    width = dims**0.5

    def ours():
        value = ix.kernel.hsic(*inputs, unbiased=False, bandwidth=width)
        return torch.autograd.grad(value, inputs)[0]

    race(
        f"HSIC forward and backward, {n} x {dims}, {str(dtype).removeprefix('torch.')}",
        ours,
        {"torch autograd": lambda: torch.autograd.grad(hsic_autograd(*inputs, width), inputs)[0]},
        target=3 if dtype == torch.float64 else None,
        atol=1e-12 if dtype == torch.float64 else 1e-7,
    )


SHAPES = [(256, 8), (10_000, 1), (10_000, 8), (4096, 64), (256, 32, 8), (256, 64, 8)]
DATA = {"Gaussian": np.positive, "skewed": lambda x: np.exp(2 * x), "tied": np.round}


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def bench_median(race, shape, kind):
    (x, y), batched = map(DATA[kind], pair(*shape)), len(shape) == 3
    widths = tuple(ix.kernel.select_bandwidth(each, batched=batched) for each in (x, y))
    hsic = partial(ix.kernel.hsic, x, y, batched=batched)
    race(
        f"HSIC with the median rule, {' x '.join(map(str, shape))}, {kind}",
        hsic,
        {"infoxide, given the bandwidths": partial(hsic, bandwidth=widths)},
        target=0.5,
        atol=1e-12,
    )


@pytest.mark.parametrize("shape", [(1000, 3), (10_000, 3), (10_000, 40)])
def bench_squared_loss(race, shape):
    x, noise = np.random.default_rng(0).normal(size=(2, *shape))
    y, width = 0.5 * x + noise, 2 * shape[1] ** 0.5
    race(
        "squared-loss MI, {:,} x {}".format(*shape),
        lambda: ix.kernel.squared_loss_mutual_info(x, y, bandwidth=width, ridge=0.01),
        {"NumPy": lambda: plain.squared_loss_mutual_info(x, y, width, 0.01)},
        target=2,
        atol=0.01,
    )


@pytest.mark.parametrize(
    ("n", "m", "dims", "shift"),
    [
        (1000, 1000, 3, 0),
        (1000, 1000, 40, 0),
        (1000, 901, 2, 2),
        (3000, 3000, 3, 0),
        (5000, 100, 3, 0),
    ],
)
def bench_wasserstein(race, n, m, dims, shift):
    x, y = np.split(np.random.default_rng(0).laplace(size=(n + m, dims)), [n])
    y += shift
    race(
        f"Wasserstein, {n:,} and {m:,} x {dims}, shifted by {shift}",
        lambda: ix.wasserstein(x, y),
        {"POT": lambda: ot.emd2([], [], ot.dist(x, y, "euclidean"), numItermax=10**8)},
        target=2,
        atol=1e-6,
    )
