"""Dependence on the small difference between close columns."""

import numpy as np
import pytest

import infoxide as ix

N = 600
level, change, noise, other, z = np.random.default_rng(3).normal(size=(5, N))
Y, TRUTH = change + noise, np.log(2) / 2


def prices(step):
    return np.exp(level)[:, None] + np.c_[np.zeros(N), step * change]


CALLS = {
    "two columns": lambda x: ix.mutual_info(x, Y),
    "beside another": lambda x: ix.mutual_info(np.c_[x, other], Y),
    "against two": lambda x: ix.mutual_info(np.c_[Y, other], x),
    "confounded": lambda x: ix.mutual_info(x + z[:, None], Y * np.exp(z) + z, given=z),
    "weighted": lambda x: ix.mutual_info(x, Y, weights=1 + (z > 0)),
    "scores": lambda x: ix.mutual_info_scores(np.c_[Y, other], x)[0],
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("step", [1e-5, 0.01])
def test_a_small_difference_is_seen(call, step):
    assert CALLS[call](prices(step)) == pytest.approx(TRUTH, abs=0.1)


def test_a_small_difference_can_tell_much():
    found = ix.mutual_info(prices(0.01), change + noise / 20)
    assert found == pytest.approx(np.log(401) / 2, abs=0.2)


def test_close_columns_show_no_dependence_that_is_absent():
    assert max(ix.mutual_info(prices(0.01), y) for y in (noise, other, z > 0)) < 0.05


def test_the_choice_can_be_pinned_and_ignores_the_order_of_columns():
    x = prices(0.01)
    found = ix.estimate(ix.mutual_info, x, Y)
    assert ix.mutual_info(x, Y, method=found.method) == pytest.approx(found.value)
    assert ix.mutual_info(Y, x[:, ::-1]) == pytest.approx(found.value)


def test_long_data_in_three_columns_need_no_training(monkeypatch):
    monkeypatch.delattr(ix._native, "train_critics")
    a, b, c = np.random.default_rng(0).normal(size=(3, 20_000))
    found = ix.estimate(ix.mutual_info, np.c_[a, b], np.tanh(a + b + c / 2))
    assert isinstance(found.method, ix.KNN)
    assert found.value == pytest.approx(np.log(3), abs=0.04)


@pytest.mark.parametrize("effect", [z, z**2])
@pytest.mark.parametrize("step", [1e-6, 0.01])
def test_a_small_difference_is_conditioned_on(effect, step):
    x, y, given = effect + change / 3, effect + noise / 3, np.c_[level, level + step * z]
    assert ix.mutual_info(x, y, given=given) < 0.06
    assert ix.mutual_info(x > 0.5, y > 0.5, given=given) < 0.06
    assert ix.independence_test(x, y, given=given).pvalue > 0.01


def test_a_drift_between_close_columns_is_memory():
    sensors = np.c_[level, level + change.cumsum() / 1000]
    assert max(ix.mutual_info(sensors, y.cumsum()) for y in (noise, other, z)) < 0.1


@pytest.mark.parametrize("typo", [4, -999, 1e20])
def test_a_few_typos_hide_no_small_difference(typo):
    x = np.c_[level, level + change / 100]
    x[[5, 300], [0, 1]] = typo
    assert ix.mutual_info(x, Y) == pytest.approx(TRUTH, abs=0.1)
    assert ix.mutual_info(change + noise / 2, change + other / 2, given=x) < 0.06
