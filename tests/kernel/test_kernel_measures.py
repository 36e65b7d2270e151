"""Every kernel measure against its textbook form, and against what is known of it."""

import numpy as np
import pytest
import torch
from scipy.stats import norm

import infoxide as ix
from kernel_harness import Battery, each_backend, gram, tensors
from kernel_oracles import DEPENDENCE, DIVERGENCES, WITH_UNITS

kernel = ix.kernel


class TestKernelMeasures(Battery):
    measures = (*DEPENDENCE, *DIVERGENCES, *WITH_UNITS)


def each(measures):
    return pytest.mark.parametrize("measure", measures, ids=lambda measure: measure.name)


@each_backend
@each(DEPENDENCE + DIVERGENCES)
def test_categorical_samples_take_the_equality_kernel(measure, backend):
    x, y = (np.array(list("abcd"))[np.digitize(s[:, 0], [-1, 0, 1])] for s in measure.samples(70))
    x[x == "a"] = "d"  # the samples' classes now differ, so their codes must be shared
    assert measure(x, y, backend=backend) == pytest.approx(measure.oracle(x, y, "median"), abs=1e-9)


@each_backend
@each(DEPENDENCE)
def test_a_precomputed_gram_stands_for_its_sample(measure, backend):
    x, y = measure.samples(12)
    value = measure(kernel.precomputed(gram(x)), y, backend=backend)
    assert value == pytest.approx(measure(x, y), abs=1e-9)

    def function(root, y):
        return measure(kernel.precomputed(root @ root.T), y, backend=backend)

    assert torch.autograd.gradcheck(function, tensors([abs(x), y]), fast_mode=True)


@each_backend
@each(DEPENDENCE + DIVERGENCES)
def test_constant_data_give_zero(measure, backend):
    x, y = measure.samples(20)
    inputs = tensors([0 * x + 0.1, y if measure in DEPENDENCE else 0 * y + 0.1])
    value = measure(*inputs, backend=backend)
    assert value.item() == pytest.approx(0, abs=0.03 if measure.name == "squared loss" else 1e-12)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(value, inputs))


def test_parzen_forms_match_numerical_integration():
    x, y = np.random.default_rng(0).normal([[0], [1]], size=(2, 30))
    grid, step = np.linspace(-9, 9, 600, retstep=True)
    windows = [norm.pdf(grid, sample[:, None], 0.5) for sample in (x, y)]
    f, g = (each.mean(0) for each in windows)
    joint, product = windows[0].T @ windows[1] / 30, np.outer(f, g)

    def angle(a, b):
        return -np.log(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))

    width = {"bandwidth": 0.5 * np.sqrt(2)}
    assert kernel.quadratic_entropy(x, **width) == pytest.approx(-np.log(f @ f * step))
    assert kernel.euclidean_divergence(x, y, **width) == pytest.approx(((f - g) ** 2).sum() * step)
    assert kernel.cs_divergence(x, y, **width) == pytest.approx(angle(f, g))
    assert kernel.quadratic_mutual_info(x, y, **width) == pytest.approx(angle(joint, product))


def test_linear_hsic_is_the_norm_of_the_cross_covariance():
    x, y = DEPENDENCE[0].samples(50)
    value = kernel.hsic(kernel.precomputed(x @ x.T), kernel.precomputed(y @ y.T), unbiased=False)
    assert value == pytest.approx((np.cov(x.T, y.T, bias=True)[:3, 3:] ** 2).sum())


def test_mmd_of_shifted_normals_at_a_size_whose_gram_matrix_is_80_gb():
    x, y = torch.randn(2, 100_000, generator=torch.Generator().manual_seed(0))
    assert kernel.mmd_squared(x, y[:20_000] + 1, bandwidth=1).item() == pytest.approx(
        0.177, abs=0.01
    )


@each_backend
@pytest.mark.parametrize("noise", [0, 1e-12, 1e-8, 1e-5, 1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("unbiased", [False, True])
def test_cka_of_a_nearly_constant_variable_is_at_most_one(backend, noise, unbiased):
    x = 1 + noise * np.random.default_rng(0).normal(size=(60, 3))
    for dtype in (torch.float32, torch.float64):
        (flat,) = tensors([x], dtype)
        value = kernel.cka(flat, flat * 1.01, bandwidth=1, unbiased=unbiased, backend=backend)
        assert 0 <= value <= 1
        assert noise < 1e-3 or value > 0.99
        assert torch.autograd.grad(value, flat)[0].isfinite().all()


def test_quadratic_entropy_is_finite_in_400_dimensions():
    x = np.random.default_rng(0).normal(size=(50, 400))
    expected = 200 * np.log(2 * np.pi * 100) - np.log(gram(x, x, 10).mean())
    assert kernel.quadratic_entropy(x, bandwidth=10) == pytest.approx(expected)
    with pytest.raises(ValueError, match="mmd_squared"):
        kernel.euclidean_divergence(x, x + 1, bandwidth=10)


def test_categorical_samples_with_no_common_class_are_infinitely_far_apart():
    assert kernel.cs_divergence(["a", "a"], ["b", "c"]) == np.inf


@pytest.mark.parametrize(("rho", "tolerance"), [(0, 0.01), (0.3, 0.02), (0.45, 0.035)])
def test_squared_loss_mutual_info_of_gaussians(rho, tolerance):
    x, noise = np.random.default_rng(1).normal(size=(2, 1000))
    y = rho * x + np.sqrt(1 - rho**2) * noise
    value = kernel.squared_loss_mutual_info(1e6 * x, y + 1e3)
    assert value == pytest.approx(rho**2 / (1 - rho**2) / 2, abs=tolerance)


@pytest.mark.parametrize("rows", [31, 32, 257, 1300, 17_000])
def test_squared_loss_mutual_info_in_strips_matches_whole_blocks(rows):
    x, noise = np.random.default_rng(rows).normal(size=(2, rows, 2))
    data = x, {"amount": x[:, 0] + noise[:, 0], "sign": noise[:, 1] > 0}
    native, whole = (
        kernel.squared_loss_mutual_info(*data, bandwidth=1.0, ridge=1e-3, backend=backend)
        for backend in ("native", "torch")
    )
    assert native == pytest.approx(float(whole), abs=1e-9)


def test_squared_loss_mutual_info_of_an_uneven_table():
    x, y = np.repeat([[False, False, True, True], [False, True, False, True]], [50, 50, 50, 350], 1)
    assert kernel.squared_loss_mutual_info(x, y) == pytest.approx(0.140625 / 2, abs=0.005)


@each_backend
def test_cross_validation_serves_batches_and_gradients(backend):
    x, noise = np.random.default_rng(0).normal(size=(2, 2, 30, 1))
    y = np.stack([x[0] ** 2, noise[1]])
    measure = kernel.squared_loss_mutual_info
    values = measure(*tensors([x, y]), batched=True, backend=backend).detach()
    np.testing.assert_allclose(values, list(map(measure, x, y)), atol=1e-7)
    assert torch.autograd.gradcheck(
        lambda *inputs: measure(*inputs, backend=backend),
        tensors([x[0], y[0] + noise[0]]),
        fast_mode=True,
    )
