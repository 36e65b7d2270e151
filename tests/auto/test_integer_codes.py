"""Integers as amounts and as codes for classes: neither reading may hide dependence."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import infoxide as ix


@pytest.fixture
def random():
    return np.random.default_rng(0)


def noisy_labelling(random, labels, shares, agreement):
    """A second labelling under other names, and the information that it shares with the first."""
    guesses = random.choice(len(shares), len(labels), p=shares)
    found = np.where(random.random(len(labels)) < agreement, labels, guesses)
    table = (1 - agreement) * np.outer(shares, shares) + agreement * np.diag(shares)
    nats = 2 * stats.entropy(shares) - stats.entropy(table.ravel())
    return random.permutation(len(shares))[found], nats


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_many_common_amounts_keep_their_order(random, method):
    x = random.integers(200, size=20_000)
    y = (x + random.integers(40, size=len(x))) % 200
    assert ix.mutual_info(x, y, method=method) == pytest.approx(np.log(5), abs=0.03)


@pytest.mark.parametrize("agreement", [0.4, 0.9])
@pytest.mark.parametrize("sizes", ["equal", "sorted", "shuffled"])
@pytest.mark.parametrize("numbers", [50, 1_000])
def test_two_labellings_are_not_taken_for_copied_rows(random, numbers, sizes, agreement):
    shares = np.ones(50) if sizes == "equal" else 1 / np.arange(3, 53)
    shares = (random.permutation(shares) if sizes == "shuffled" else shares) / shares.sum()
    x = random.choice(50, 4_000, p=shares)
    y, nats = noisy_labelling(random, x, shares, agreement)
    x = np.sort(random.permutation(numbers)[:50])[x]
    assert ix.mutual_info(x, y) == pytest.approx(nats, abs=0.15)
    assert ix.mutual_info(x, y, method="knn") == pytest.approx(nats, abs=0.15)


def test_a_table_of_labellings_is_not_taken_for_copied_rows(random):
    shares, x = np.full(30, 1 / 30), random.integers(30, size=3_000)
    others, nats = zip(*(noisy_labelling(random, x, shares, 0.9) for _ in range(9)), strict=True)
    assert ix.mutual_info_matrix(np.c_[x, *others])[0, 1:] == pytest.approx(nats, abs=0.15)


def test_a_class_that_only_some_codes_have_is_not_taken_for_an_oversampled_one(random):
    x = random.integers(100, size=1_900)
    y = np.isin(x, random.permutation(100)[:20]) & (random.random(len(x)) < 0.5)
    nats = stats.entropy([0.1, 0.9]) - 0.2 * np.log(2)
    assert ix.mutual_info(x, y) == pytest.approx(nats, abs=0.04)


@pytest.mark.filterwarnings("ignore:.*taken for copies")
@pytest.mark.parametrize("scale", [15, 100, 10_000])
@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
def test_copies_of_integer_amounts_are_still_merged(random, draw, scale):
    table = (5 * scale * getattr(random, draw)(size=(2_000, 2))).astype(int)
    x, y = table[random.integers(2_000, size=4_000)].T
    assert ix.mutual_info(x, y) < 0.08


def test_copies_in_many_columns_of_codes_are_still_merged(random):
    table = random.integers(40, size=(1_000, 10))[random.integers(1_000, size=4_000)]
    assert np.triu(ix.mutual_info_matrix(table), 1).max() < 0.1


@pytest.mark.filterwarnings("ignore:.*too few for the classes")
def test_rare_codes_tell_as_much_as_words(random):
    x = random.integers(400, size=2_000)
    y, _ = noisy_labelling(random, x, np.full(400, 1 / 400), 0.5)
    assert ix.mutual_info(x, y) == pytest.approx(ix.mutual_info(x.astype(str), y.astype(str)))


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("method", ["auto", "knn"])
def test_matrices_of_codes_and_amounts_equal_single_calls(random, method):
    x = random.integers(150, size=1_000)
    y, _ = noisy_labelling(random, x, np.full(150, 1 / 150), 0.7)
    table = np.c_[x, y, x % 2, y // 40, (x + random.integers(90, size=len(x))) // 20]
    frame = pd.DataFrame(table)
    pairs = np.triu_indices(5, 1)
    single = [ix.mutual_info(frame[i], frame[j], method=method) for i, j in np.transpose(pairs)]
    for tables in ([frame], [frame, frame], [sparse.csr_array(table)]):
        found = np.asarray(ix.mutual_info_matrix(*tables, method=method))
        assert found[pairs] == pytest.approx(single, abs=1e-12)
