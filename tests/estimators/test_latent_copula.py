"""The latent copula: its parts against oracles, and its bound on data that it does not suit."""

import numpy as np
import pytest
from scipy import stats

import infoxide as ix
from infoxide._estimators.common.latent import Margin, _polychoric, _truncated

LATENT = ix.Copula(latent=True)


def test_truncated_moments():
    low, high = np.array([[-8, -1, 0.3, 5, -6], [0, 2, 0.31, 8, -5.5]])
    chance, mean, variance = _truncated(low, high)
    assert chance == pytest.approx(stats.norm.sf(low) - stats.norm.sf(high), rel=1e-6)
    assert [mean, variance] == pytest.approx(np.array(stats.truncnorm.stats(low, high)), abs=1e-6)


@pytest.mark.parametrize("rho", [-0.8, 0, 0.5, 0.95])
def test_polychoric_correlations(rho):
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 50_000).T
    margins = [Margin(np.digitize(x, [0.5])), Margin(np.digitize(y, [-1, 0, 0.3, 2]))]
    assert _polychoric(margins)[0, 1] == pytest.approx(rho, abs=0.015)


@pytest.mark.parametrize("count", [2, 5])
def test_shared_clusters_are_worth_only_their_label(count):
    random = np.random.default_rng(count)
    means = np.exp(random.uniform(0, 5, (2, count, 6)))
    x, y = random.poisson(means[:, np.arange(1500) % count])
    assert ix.mutual_info(x, y, method=LATENT) < np.log(count) + 0.1


def test_rare_flags_and_copied_columns_are_harmless():
    x, y = np.random.default_rng(0).random((2, 200, 3)) < [0.5, 0.1, 0.01]
    assert ix.mutual_info(np.c_[x, x], y, method=LATENT) == pytest.approx(0, abs=0.02)


def test_unordered_classes_are_refused():
    x = np.random.default_rng(0).normal(size=(100, 2))
    with pytest.raises(ValueError, match="log-bilinear"):
        ix.mutual_info(x[:, 0], x[:, 1].round().astype(str), method=LATENT)
