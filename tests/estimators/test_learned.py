"""The estimators for many columns, against known values."""

import math

import numpy as np
import pytest

import infoxide as ix
from infoxide._estimators.common.contrastive import density_ratios

N = 3000
_rng = np.random.default_rng(0)
X, NOISE, OTHER = _rng.normal(size=(3, N, 12))
Y = 0.8 * X + 0.6 * NOISE
SHARED = -math.log(0.6)  # between matching columns of X and Y
TURN = np.linalg.qr(_rng.normal(size=(12, 12)))[0]


def near(value, tolerance=0.07):
    return pytest.approx(value, abs=tolerance)


def flipped(column):
    """A one-to-one map of the rows that hides column 0 from any one-column view."""
    return np.c_[column * np.sign(OTHER[:, 1]), OTHER[:, 1:]]


KNOWN = {
    "linear": (X[:, :2], Y[:, :2], 2 * SHARED),
    "turned and skewed": (np.exp(X @ TURN), Y[:, 0], SHARED),
    "interaction": (flipped(X[:, 0]), Y[:, 0], SHARED),
    "turned parity": (X @ TURN, (X[:, 0] * X[:, 1] > 0) ^ (_rng.random(N) < 0.2), 0.193),
    "classes": (X, np.array(list("abcd"))[2 * (Y[:, 0] > 0) + (Y[:, 1] > 0)], 2 * 0.267),
    "shared scale": (*ix.datasets.beyond_normal()["student-5-df2"].sample(N), 0.448),
}


@pytest.mark.parametrize("case", KNOWN)
def test_the_critic_finds_known_values(case):
    *data, truth = KNOWN[case]
    assert ix.mutual_info(*data, method=ix.Critic(0.5)) == near(truth)


SHAPES = {
    "curve": lambda z: np.cos(z[:, :1] * np.arange(1, 7)),
    "heavy tails": lambda z: z[:, 1:6] / z[:, :1],
    "point masses": lambda z: np.maximum(z + z[:, :1] - 1, 0),
    "labels": lambda z: ix.labels((3 * z[:, :4]).round()),
}


@pytest.mark.parametrize(
    "method", ["copula", "log-bilinear", "kernel-cca", ix.Critic(0.2), "subset"]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_independent_data_of_any_shape_give_zero(shape, method):
    first, second = SHAPES[shape](X[:1000]), SHAPES[shape](OTHER[:1000])
    assert ix.mutual_info(first, second, method=method) == near(0, 0.04)


@pytest.mark.parametrize(("second", "truth"), [(OTHER[:, :1], 0), (Y[:, :1], SHARED)])
def test_the_critic_conditions_on_a_bent_common_cause(second, truth):
    given = NOISE[:, 1:7]
    cause = given[:, :1] * given[:, 1:2]
    value = ix.mutual_info(X[:, :1] + cause, second + cause, given=given, method="critic")
    assert value == near(truth)


def test_the_critic_gives_the_same_bits_on_any_number_of_threads():
    values = set()
    try:
        for threads in (1, 3):
            ix.set_num_threads(threads)
            values.add(ix.mutual_info(X[:500], Y[:500, 0], method="critic"))
    finally:
        ix.set_num_threads(None)
    assert len(values) == 1


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
def test_the_critic_takes_more_columns_than_rows():
    wide = np.c_[X[:300], _rng.normal(size=(300, 400))]
    assert 0.2 < ix.mutual_info(wide, Y[:300, 0], method="critic") < SHARED + 0.1


RESIDUAL = {
    "scalars": (X[:, 0], Y[:, 0], None, SHARED),
    "a class": (X[:, 0] > 0, Y[:, 0], None, 0.267),
    "strong": (X[:, 0], X[:, 0] + math.exp(-6) * NOISE[:, 0], None, 6),
    "warped": (np.tanh(X[:, 0]), np.exp(X[:, 0] + math.exp(-5) * NOISE[:, 0]), None, 5),
    "a sum": (X[:, :4], X[:, :4].sum(axis=1) / 2 + math.exp(-8) * NOISE[:, 0], None, 8),
    "given a cause": (X[:, 0] + OTHER[:, 0], Y[:, 0] + OTHER[:, 0], OTHER[:, 0], SHARED),
}


@pytest.mark.parametrize("case", RESIDUAL)
def test_the_residual_bound_is_tight(case):
    first, second, given, truth = RESIDUAL[case]
    assert ix.mutual_info(first, second, given=given, method="residual") == near(truth, 0.15)


@pytest.mark.parametrize("case", ["linear", "shared scale"])
def test_the_copula_finds_known_values(case):
    *data, truth = KNOWN[case]
    assert ix.mutual_info(*data, method="copula") == near(truth)


@pytest.mark.parametrize("count", [3, 30])
def test_clusters_are_worth_only_their_label(count):
    rng = np.random.default_rng(count)
    views = rng.normal(rng.normal(size=(2, count, 40))[:, np.arange(1500) % count], 0.1)
    assert ix.mutual_info(*views, method="gaussian") > math.log(count) + 1
    assert ix.mutual_info(*views, method="kernel-cca") == near(math.log(count), 0.1)
    assert ix.estimate(ix.mutual_info, *views, method="copula").value < math.log(count) + 0.1


@pytest.mark.parametrize("method", ["copula", "log-bilinear", "kernel-cca", ix.Critic(0.2)])
def test_weights_select_a_distribution(method):
    """Half of the rows are unrelated pairs, and have almost no weight."""
    related = np.arange(N) % 2 == 0
    second = np.where(related, Y[:, 0], OTHER[:, 0])
    value = ix.mutual_info(X[:, :3], second, weights=related + 1e-3, method=method)
    assert value == near(SHARED, 0.1)


def test_the_contrastive_bound_is_unbiased_among_few_rivals():
    """InfoNCE would give 0.29 too little where 20 rows are drawn from 10 classes."""
    rng, logs = np.random.default_rng(0), []
    for classes in rng.integers(10, size=(300, 20)):
        logs.append(np.log(density_ratios(np.float32(40 * (classes[:, None] == classes)))))
    assert np.mean(logs) == near(math.log(10), 0.05)


def test_a_subset_keeps_the_columns_that_matter():
    assert ix.mutual_info(X, Y[:, 0], method="subset") == near(SHARED)
    assert ix.mutual_info(X, Y[:, :2].sum(axis=1), method="subset") == near(SHARED)
    assert ix.mutual_info(X, Y[:, :2].sum(axis=1), method=ix.Subset(columns=2)) == near(0.193)


@pytest.mark.parametrize("given", [None, OTHER[:, :2]])
def test_a_chain_of_normal_fits_is_the_normal_fit(given):
    variables = X[:, :2], Y[:, 0], X[:, 2], Y[:, 1:4], NOISE[:, 9]
    whole, summed = (
        ix.total_correlation(*variables, given=given, method=method)
        for method in ("gaussian", ix.Chain(ix.Gaussian()))
    )
    assert summed == pytest.approx(whole, abs=1e-10)


def test_total_correlation_sees_dependence_among_three():
    third = X[:, 0] * np.sign(X[:, 1])
    table = np.c_[Y[:, 0], X[:, 1], third, OTHER[:, :3]]
    assert ix.total_correlation(table) == near(SHARED, 0.1)


REFUSED = {
    "effort must be": lambda: ix.Critic(effort=0),
    "method must be": lambda: ix.Subset(method="knn"),
    "columns must be at least 2": lambda: ix.Subset(columns=1),
    "terms must be": lambda: ix.Chain("knn"),
    "need 2": lambda: ix.total_correlation(X[:, :3], method=ix.Chain((ix.KNN(),))),
    "too few independent rows": lambda: ix.mutual_info(X[:15], Y[:15], method="critic"),
    "many values": lambda: ix.mutual_info(X.round(), Y.round(), method="residual"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_work_is_refused(message):
    with pytest.raises((ValueError, TypeError), match=message):
        REFUSED[message]()
