"""The Wasserstein distance against assignments, closed forms and SciPy."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from infoxide import wasserstein
from kernel_harness import tensors

X, Y = np.random.default_rng(0).normal(size=(2, 60, 3))


def assignment_cost(x, y, p):
    costs = cdist(x, y) ** p
    return costs[linear_sum_assignment(costs)].mean()


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("dims", [1, 3])
def test_it_is_the_best_assignment(p, dims):
    x, y = X[:, :dims], Y[:20, :dims]
    cost = assignment_cost(x, np.repeat(y, 3, 0), p)
    assert wasserstein(x, y, p=p, root=False) == pytest.approx(cost)
    for unit in (1e-200, 1, 1e200):
        assert wasserstein(x * unit, y * unit, p=p) / unit == pytest.approx(cost ** (1 / p))


def test_one_column_has_no_size_limit():
    x, y = np.random.default_rng(0).normal(size=(2, 20_000))
    y = y[:19_001].round(1)
    assert wasserstein(x, y) == pytest.approx(wasserstein_distance(x, y))


def test_a_shifted_cloud_costs_the_squared_shift():
    assert wasserstein(X, X + np.array([10, 0, 0]), p=2, root=False) == pytest.approx(100)


def test_a_shared_outlier_does_not_hide_the_other_costs():
    x, y = (np.vstack([each, [[1e12, 0, 0]]]) for each in (X, Y))
    assert wasserstein(x, y, p=2, root=False) == pytest.approx(assignment_cost(X, Y, 2) * 60 / 61)
    assert wasserstein(x, x[::-1], p=2) == 0


@pytest.mark.parametrize("seed", range(60))
def test_unequal_tied_and_shifted_samples_match_the_assignment_of_their_copies(seed):
    rng = np.random.default_rng(seed)
    size, (a, b) = rng.choice([1, 2, 7, 30, 77, 150]), rng.choice([(1, 1), (2, 3), (5, 1), (1, 2)])
    dims, p, digits = rng.choice([2, 3, 40]), rng.choice([1, 2, 6]), rng.choice([-1, 0, 9])
    x, y = (
        rng.laplace(shift, 2, (size * k, dims)).round(digits)
        for shift, k in [(0, a), (seed % 3, b)]
    )
    cost = assignment_cost(np.repeat(x, b, 0), np.repeat(y, a, 0), p)
    assert wasserstein(x, y, p=p, root=False) == pytest.approx(cost, rel=1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_lopsided_samples_match_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    n, m, p = rng.integers(60, 400), rng.integers(1, 12), rng.choice([1, 2, 3])
    x, y = (rng.normal(0, 1, (rows, 2)).round(rng.choice([0, 9])) for rows in (n, m))
    margins = np.vstack([np.kron(np.eye(n), np.ones(m)), np.tile(np.eye(m), n)])
    best = linprog((cdist(x, y) ** p).ravel(), A_eq=margins, b_eq=[m] * n + [n] * m)
    assert wasserstein(y, x, p=p, root=False) == pytest.approx(best.fun / (n * m), rel=1e-9)


@pytest.mark.parametrize("p", [30, 1e3, 1e6, 1e300])
def test_high_orders_on_a_slanted_line_match_sorting(p):
    x, y = np.random.default_rng(0).normal(size=(2, 150, 1))
    slanted = wasserstein(x * [0.6, 0.8], y[:101] * [0.6, 0.8], p=p)
    assert slanted == pytest.approx(wasserstein(x, y[:101], p=p), rel=1e-9)


def test_a_huge_constant_column_changes_nothing():
    x, y = (np.c_[each, np.full(60, 1e300)] for each in (X, Y))
    assert wasserstein(x, y) == pytest.approx(wasserstein(X, Y), rel=1e-12)


def test_coprime_sizes_on_a_slanted_line_match_sorting():
    x, y = np.random.default_rng(0).normal(size=(2, 700, 1))
    slanted = wasserstein(x * [0.6, 0.8], y[:613] * [0.6, 0.8], p=2)
    assert slanted == pytest.approx(wasserstein(x, y[:613], p=2), rel=1e-9)


@pytest.mark.parametrize("p", [1, 2])
def test_gradients(p):
    assert torch.autograd.gradcheck(lambda x, y: wasserstein(x, y, p=p), tensors([X[:6], Y[:4]]))
    x, y = tensors([X, X], torch.float32)
    value = wasserstein(x, y, p=p)
    assert (value.dtype, value.item()) == (torch.float32, 0)
    assert (torch.autograd.grad(value, x)[0] == 0).all()


def test_batches():
    values = wasserstein(np.stack([X, Y]), np.stack([Y, Y + 1]), batched=True)
    np.testing.assert_allclose(values, [wasserstein(X, Y), np.sqrt(3)])


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X, Y, {"p": 0.5}, "at least 1"),
        (X, Y[:, :2], {}, "same variable"),
        (["a", "b"], ["a", "a"], {}, "categories"),
        (np.zeros((20_000, 2)), np.zeros((20_000, 2)), {}, "fewer rows"),
    ],
)
def test_bad_input(x, y, options, message):
    with pytest.raises(ValueError, match=message):
        wasserstein(x, y, **options)
