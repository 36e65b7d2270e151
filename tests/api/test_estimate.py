"""`ix.estimate` and `normalized=`."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import infoxide as ix

X, NOISE, OTHER = np.random.default_rng(0).normal(size=(3, 1000, 4))
Y = 0.8 * X + 0.6 * NOISE
SHARED = -math.log(0.6)
FINE, COARSE = (np.digitize(X[:, 0], cuts).astype(str) for cuts in ([-1, 0, 1], [0]))

CALLS = {
    "neighbours": (ix.mutual_info, (X[:, 0], Y[:, 0]), {}),
    "counts": (ix.mutual_info, (FINE, Y[:, 0] > 0), {"base": 2}),
    "Gaussian copula": (ix.mutual_info, (X, Y), {}),
    "conditional": (ix.mutual_info, (X[:, 0], Y[:, 0]), {"given": OTHER}),
    "held out": (ix.mutual_info, (X, Y), {"method": "copula"}),
    "total correlation": (ix.total_correlation, (np.c_[X[:, :2], Y[:, :2]],), {}),
    "transfer entropy": (ix.transfer_entropy, (X[1:, 0], Y[:-1, 0]), {"history": 2}),
    "share": (ix.mutual_info, (FINE, Y[:, 0] > 0), {"normalized": "mean"}),
}


@pytest.mark.parametrize("case", CALLS)
def test_the_value_is_the_calls_and_the_mean_of_the_pointwise_values(case):
    quantity, data, options = CALLS[case]
    found = ix.estimate(quantity, *data, **options)
    assert found.value == quantity(*data, **options) == float(found)
    assert found.pointwise.shape == (len(data[0]),)
    assert np.nanmean(found.pointwise) == pytest.approx(found.value, abs=1e-9)
    assert 0 < found.stderr < 0.1


def test_pointwise_values_follow_the_true_density_ratio():
    x, y = X[:, 0], Y[:, 0]
    truth = SHARED + y**2 / 2 - NOISE[:, 0] ** 2 / 2
    found = ix.estimate(ix.mutual_info, x, y, method=ix.Gaussian("raw"))
    assert np.corrcoef(found.pointwise, truth)[0, 1] > 0.99


def test_rows_that_are_left_out_have_no_pointwise_value():
    x = np.where(np.arange(1000) % 100 == 7, np.nan, X[:, 0])
    found = ix.estimate(ix.mutual_info, x, Y[:, 0], nan_policy="omit")
    assert (np.isnan(found.pointwise) == np.isnan(x)).all()
    found = ix.estimate(ix.divergence, x, Y[:, 0] + 1, nan_policy="omit")
    assert (np.isnan(found.pointwise) == np.isnan(x)).all()
    found = ix.estimate(ix.divergence, X[:, 0], Y[:, 0] + 1, weights=(1.0 * (x == x), None))
    assert (np.isnan(found.pointwise) == np.isnan(x)).all()
    trials = (ix.trials(each[:, 0].reshape(10, 100)) for each in (X, Y))
    found = ix.estimate(ix.transfer_entropy, *trials, lag=3)
    assert (np.isnan(found.pointwise) == (np.arange(1000) % 100 < 3)).all()


@pytest.mark.parametrize(
    ("task", "method"),
    [
        (ix.datasets.gaussian_pair(0.0), "auto"),
        (ix.datasets.gaussian_pair(0.6), "auto"),
        (ix.datasets.gaussian_pair(1.0, dim=5), "gaussian"),
        (ix.datasets.noisy_labels(5), "auto"),
    ],
)
def test_the_interval_covers_the_truth_and_is_no_wider_than_it_must_be(task, method):
    samples = (task.sample(400, rng=seed) for seed in range(150))
    found = [ix.estimate(ix.mutual_info, *sample, method=method) for sample in samples]
    intervals = np.array([each.confidence_interval() for each in found])
    assert np.mean((intervals[:, 0] <= task.value) & (task.value <= intervals[:, 1])) >= 0.91
    rmse = np.sqrt(np.mean([(each.value - task.value) ** 2 for each in found]))
    assert np.median([each.stderr for each in found]) < 2 * rmse


@pytest.mark.parametrize(("quantity", "data"), [(ix.entropy, [X]), (ix.divergence, [X, Y])])
def test_a_named_method_is_reported(quantity, data):
    assert ix.estimate(quantity, *data, method="gaussian").method == ix.Gaussian()


def test_a_bound_has_a_one_sided_interval():
    found = ix.estimate(ix.mutual_info, X, COARSE, method="kernel-cca")
    assert found.kind == "lower bound"
    assert found.confidence_interval()[1] == math.inf


def test_a_method_without_pointwise_values_still_has_a_standard_error():
    found = ix.estimate(ix.mutual_info, X[:, 0], Y[:, 0], method="edge")
    assert found.pointwise is None
    assert found.stderr == ix.standard_error(ix.mutual_info, X[:, 0], Y[:, 0], method="edge")


def test_the_correlation_scale_gives_back_a_normal_correlation():
    found = ix.estimate(ix.mutual_info, X[:, 0], np.exp(Y[:, 0]), normalized="correlation")
    low, high = found.confidence_interval()
    assert 0.7 < low < 0.8 < high < 0.9
    matrix = ix.mutual_info_matrix(X[:, :2], Y[:, :2], normalized="correlation", method="gaussian")
    assert matrix == pytest.approx(0.8 * np.eye(2), abs=0.07)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("min", "min"), ("mean", "arithmetic"), ("max", "max")]
)
def test_shares_of_entropy_match_scikit_learn(ours, theirs):
    other, plain = (Y[:, 0] > 0.5).astype(str), ix.Discrete(correction=None)
    expected = normalized_mutual_info_score(FINE, other, average_method=theirs)
    assert ix.mutual_info(FINE, other, normalized=ours, method=plain) == pytest.approx(expected)
    frame = pd.DataFrame({"fine": FINE, "other": other, "constant": "a"})
    matrix = ix.mutual_info_matrix(frame, normalized=ours, method=plain).to_numpy()
    assert matrix == pytest.approx(np.array([[1, expected, 0], [expected, 1, 0], [0, 0, 0]]))


def test_the_interval_of_a_correlation_is_that_of_the_nats():
    x, y = np.random.default_rng(0).normal(size=(2, 400))
    nats = np.array(ix.estimate(ix.mutual_info, x, y + x / 5).confidence_interval(0.9))
    found = ix.estimate(ix.mutual_info, x, y + x / 5, normalized="correlation")
    assert found.confidence_interval(0.9) == pytest.approx(np.sqrt(1 - np.exp(-2 * nats)))


def test_a_share_of_y_needs_only_y_to_be_categorical():
    scores = ix.mutual_info_scores(X[:, :2], COARSE, normalized="y")
    assert scores == pytest.approx([1, 0], abs=0.04)
    assert ix.mutual_info(FINE, COARSE, normalized="y") == pytest.approx(1, abs=0.005)


REFUSED = {
    "is continuous": lambda: ix.mutual_info(X[:, 0], COARSE, normalized="mean"),
    "normalized must be one of": lambda: ix.mutual_info(FINE, COARSE, normalized=True),
    "takes no base": lambda: ix.mutual_info(FINE, COARSE, normalized="min", base=2),
    "estimates one number": lambda: ix.estimate(ix.mutual_info_matrix, X),
    "at one lag": lambda: ix.estimate(ix.transfer_entropy, X[:, 0], Y[:, 0], lag=[1, 2]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_has_no_meaning_is_refused(message):
    with pytest.raises((ValueError, TypeError), match=message):
        REFUSED[message]()


@pytest.mark.parametrize(("rows", "columns"), [(120, 1), (200, 2)])
def test_a_method_that_refuses_subsamples_still_has_a_standard_error(rows, columns):
    x, noise = np.random.default_rng(0).normal(size=(2, 20, rows, columns))
    pairs = zip(x, x + 2 * noise, strict=True)
    found = [ix.estimate(ix.mutual_info, *pair, method="edge") for pair in pairs]
    spread = np.std([each.value for each in found])
    assert 0.7 < np.mean([each.stderr for each in found]) / spread < 1.7
