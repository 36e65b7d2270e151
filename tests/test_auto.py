"""What `method="auto"` picks, and when it warns."""

import numpy as np
import pytest

import infoxide as ix

N = 2000
_rng = np.random.default_rng(0)
X, NOISE, OTHER = _rng.normal(size=(3, N, 20))
Y = 0.8 * X + 0.6 * NOISE
BITS = X > 0
WAVES = np.sin(3 * X[:, :2]) + NOISE[:, :2] / 10

CHOICES = {
    "scalars": (ix.mutual_info, (X[:, 0], Y[:, 0]), {}, ix.KNN),
    "labels": (ix.mutual_info, (BITS[:, :2], Y[:, 0] > 0), {}, ix.Discrete),
    "labels and measurements": (ix.mutual_info, (BITS[:, 0], Y[:, :4]), {}, ix.KNN),
    "normal": (ix.mutual_info, (X[:, :2], Y[:, :2]), {}, ix.Gaussian),
    "bent": (ix.mutual_info, (X[:, :2], WAVES), {}, ix.KNN),
    "wide and skewed": (ix.mutual_info, (np.exp(X), Y**3), {}, ix.Gaussian),
    "wide given": (ix.mutual_info, (X[:, 0], Y[:, 0]), {"given": OTHER}, ix.Gaussian),
    "wide table": (ix.total_correlation, (np.c_[X, Y],), {}, ix.Gaussian),
    "entropy": (ix.entropy, (X[:, :2],), {}, ix.KNN),
    "entropy of labels": (ix.entropy, (BITS[:, :3],), {"alpha": 2}, ix.Discrete),
    "wide entropy": (ix.entropy, (X,), {"given": Y}, ix.Gaussian),
    "divergence": (ix.divergence, (X[:, 0], OTHER[:, 0] + 1), {}, ix.KNN),
    "divergence of labels": (ix.divergence, (BITS[:, 0], Y[:, 0] > 1), {}, ix.Discrete),
    "wide divergence": (ix.divergence, (X, OTHER + 0.3), {}, ix.Gaussian),
    "constant": (ix.mutual_info, (np.ones(N), Y), {}, ix.KNN),
}


@pytest.mark.parametrize("case", CHOICES)
def test_the_choice_can_be_pinned(case):
    quantity, data, options, expected = CHOICES[case]
    method = ix.select_method(quantity, *data, **options)
    assert method == expected()
    assert quantity(*data, method=method, **options) == quantity(*data, **options)


NONLINEAR = {
    "squares": X**2 + NOISE / 10,
    "one square": np.c_[X[:, 0] ** 2, NOISE[:, 1:]],
    "products": X * np.roll(X, 1, axis=1),
    "parity": np.sign(X * np.roll(X, 1, axis=1)) * abs(NOISE),
    "shared spread": NOISE * np.exp(X[:, :1]),
    "half linear": np.c_[Y[:, :10], np.cos(X[:, 10:])],
    "rectified": np.maximum(Y, 0),
    "one label": X[:, 0] * X[:, 1] > 0,
}


@pytest.mark.parametrize("case", NONLINEAR)
def test_wide_nonlinear_data_never_pass_in_silence(case):
    with pytest.warns(ix.EstimateWarning, match="may miss nonlinear structure"):
        ix.mutual_info(X, NONLINEAR[case])


def test_wide_densities_that_are_not_normal_come_with_a_warning():
    with pytest.warns(ix.EstimateWarning, match="too few for the 20 columns"):
        ix.entropy(np.tanh(X))
    with pytest.warns(ix.EstimateWarning, match="too few for the 20 columns"):
        ix.divergence(X, np.sign(OTHER) + NOISE / 9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "dims"), [(150, 10), (1000, 50), (8000, 10)])
def test_wide_normal_data_pass_in_silence(n, dims, seed):
    task = ix.datasets.gaussian_pair(3.0, dim=dims)
    assert ix.mutual_info(*task.sample(n, rng=seed)) == pytest.approx(3.0, abs=8 / n**0.5)


def test_a_bent_confounder_is_not_mistaken_for_dependence():
    cause = X[:, :1]
    first, second = cause**2 + NOISE[:, :2] / 2, cause**2 + OTHER[:, :2] / 2
    assert ix.mutual_info(first, second, given=cause, method="gaussian") > 0.5
    assert ix.mutual_info(first, second, given=cause) == pytest.approx(0, abs=0.08)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
def test_shared_clusters_are_not_mistaken_for_a_strong_linear_link():
    first, second = NOISE + 6 * BITS[:, :1], OTHER + 6 * BITS[:, :1]
    assert ix.mutual_info(first, second, method="gaussian") > 1.2
    assert ix.mutual_info(first, second) == pytest.approx(np.log(2), abs=0.08)


@pytest.mark.parametrize("bits", [BITS, BITS * 1.0])
def test_flags_count_as_wide_once_their_rows_stop_repeating(bits):
    assert ix.mutual_info(bits[:, :7], bits[:, 0]) == pytest.approx(np.log(2), abs=0.05)
    with pytest.warns(ix.EstimateWarning, match="too few for the 15 columns"):
        ix.mutual_info(bits[:, :14], bits[:, 0])


def test_select_method_names_what_it_takes():
    with pytest.raises(TypeError, match=r"ix\.mutual_info"):
        ix.select_method(ix.mutual_info_matrix, X)
    with pytest.raises(TypeError, match="takes no method="):
        ix.select_method(ix.entropy, X, method="knn")
