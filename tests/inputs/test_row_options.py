"""`groups=`, `weights=`, `theiler=` and `ix.trials`: how they are read, and what they change."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import stats

import infoxide as ix
from infoxide._inputs import read_series, read_two_samples


def subjects(seed, count=200, size=10, noise=0.05):
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(count), size)
    x, y = random.normal(size=(2, count))[:, subject] + noise * random.normal(
        size=(2, count * size)
    )
    return x, y, subject


@pytest.mark.parametrize("noise", [0.01, 0.1, 1.0])
def test_groups_are_no_evidence_for_each_other(noise):
    found = []
    for seed in range(6):
        x, y, subject = subjects(seed, noise=noise)
        found.append(
            [ix.mutual_info(x, z, groups=subject, method="knn") for z in (y, 0.8 * x + 0.6 * y)]
        )
    assert np.mean(found, axis=0) == pytest.approx([0, -math.log(0.6)], abs=0.07)


def test_counts_generalize_to_new_groups():
    found = []
    for seed in range(20):
        x, y, subject = subjects(seed, count=100)
        x, y = (ix.labels(np.digitize(each, [-0.7, 0, 0.7])) for each in (x, y))
        found.append([ix.mutual_info(x, y, groups=g, method="discrete") for g in (None, subject)])
    plain, grouped = np.mean(found, axis=0)
    assert plain > 0.03
    assert abs(grouped) < 0.012


def test_weights_give_the_weighted_distribution():
    sample = np.random.default_rng(0).normal(size=(5000, 2))
    target = stats.multivariate_normal(cov=[[0.5, 0.3], [0.3, 0.5]])
    weights = target.pdf(sample) / stats.norm.pdf(sample).prod(1)
    found = [ix.mutual_info(*sample.T, weights=weights * s, method="knn") for s in (1, 1e300)]
    assert found == pytest.approx([-math.log(0.8)] * 2, abs=0.05)


def test_whole_weights_equal_copies_in_the_plug_in_counts():
    x, y, weights = np.random.default_rng(0).integers(4, size=(3, 200))
    plug_in = ix.Discrete(correction=None)
    copies = x.repeat(weights), (x + y).repeat(weights)
    found = ix.mutual_info(x, x + y, weights=weights, method=plug_in)
    assert found == pytest.approx(ix.mutual_info(*copies, method=plug_in))
    found = ix.entropy(x, weights=weights, method=plug_in)
    assert found == pytest.approx(ix.entropy(copies[0], method=plug_in))


def test_a_row_of_weight_zero_is_absent_and_equal_weights_are_none():
    x, y, _ = subjects(0, noise=1)
    kept = np.arange(len(x)) % 3 > 0
    assert ix.mutual_info(x, y, weights=kept, method="knn") == ix.mutual_info(
        x[kept], y[kept], method="knn"
    )
    assert ix.mutual_info(x, y, weights=[3] * len(x), method="edge") == ix.mutual_info(
        x, y, method="edge"
    )


def test_batch_calls_equal_single_ones():
    x, y, subject = subjects(0, count=60)
    options = {"groups": subject, "weights": 1 + subject % 2, "method": "knn"}
    single = ix.mutual_info(x, y, **options)
    assert ix.mutual_info_scores(x, y, **options)[0] == single
    assert ix.mutual_info_matrix(np.c_[x, y], **options)[0, 1] == single
    assert ix.lagged_mutual_info(x, y, lags=0, **options) == single
    assert ix.total_correlation(x, y, **options) == single


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [-1.0] + [1.0] * 99}, "negative"),
        ({"weights": [np.nan] + [1.0] * 99, "nan_policy": "omit"}, "missing"),
        ({"weights": [np.inf] + [1.0] * 99}, "infinite"),
        ({"weights": np.zeros(100)}, "zero throughout"),
        ({"weights": np.ones(99)}, "one for each of the 100 rows"),
        ({"weights": ["a"] * 100}, "not numbers"),
        ({"groups": [None] + ["a"] * 99}, "missing"),
        ({"groups": np.zeros(100)}, "only one id"),
        ({"groups": np.arange(100) % 5, "theiler": 2}, "interleaved"),
        ({"theiler": -1}, "at least 0"),
        ({"theiler": 1.5}, "integer"),
        ({"theiler": 50}, "under 50"),
        ({"theiler": 3, "method": "edge"}, "these can: 'auto', 'knn'"),
    ],
)
def test_bad_row_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ix.mutual_info(*np.random.default_rng(0).normal(size=(2, 100)), **options)


def test_groups_must_share_the_index():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    with pytest.raises(ValueError, match="different indexes"):
        ix.mutual_info(frame.x, frame.y, groups=frame.x.round().sort_values())


@pytest.mark.parametrize("hold", [np.array, list, pd.Series, pl.Series, pd.DataFrame, torch.tensor])
def test_lags_stay_within_a_trial(hold):
    parts = [hold([0.5, 1.5, 2.5, 3.5]), hold([10.5]), hold([20.5, 21.5, 22.5])]
    series = read_series({"x": ix.trials(parts)}, weights=[1, 1, 4])
    [x] = series.variables
    (past, future), structure = series.lagged((x, [0, 1]), (x, [-1]))
    assert [c.values.tolist() for c in past + future] == [
        [1.5, 2.5, 21.5],
        [0.5, 1.5, 20.5],
        [2.5, 3.5, 22.5],
    ]
    assert (structure.groups.tolist(), structure.times.tolist()) == ([0, 0, 2], [1, 2, 1])
    assert structure.weights == pytest.approx([0.5, 0.5, 2])


def test_lags_stay_within_interleaved_groups():
    series = read_series({"x": np.arange(6.0) + 0.5}, groups=list("ababab"))
    [(now, before)], _ = series.lagged((series.variables[0], [0, 1]))
    assert (now.values - before.values).tolist() == [2] * 4


def test_trials_combine_with_other_marks():
    codes = np.random.default_rng(0).integers(30, size=(20, 50)) / 7
    expected = ix.entropy(ix.labels(codes.ravel()), method="discrete")
    for marked in (ix.trials(ix.labels(codes)), ix.labels(ix.trials(codes))):
        assert ix.entropy(marked, method="discrete") == expected


def test_unmarked_or_unequal_trials_are_named():
    x, y = np.random.default_rng(0).normal(size=(2, 10, 100))
    ragged = [x[0], x[1, :50]]
    for call in (
        lambda: ix.transfer_entropy(x, y),
        lambda: ix.transfer_entropy(ragged, ragged),
        lambda: ix.mutual_info(ragged, ragged),
        lambda: ix.mutual_info(ix.trials(x), y),
    ):
        with pytest.raises(ValueError, match=r"ix\.trials"):
            call()
    with pytest.raises(ValueError, match="different numbers or lengths"):
        ix.mutual_info(ix.trials(x), ix.trials(y.T))


def test_two_samples_share_ids_but_not_series():
    x, y = np.array([0.5, 1.5, np.nan, 2.5]), np.array([3.5, 4.5, 5.5])
    _, x_rows, structure = read_two_samples(
        x, y, True, (list("abbc"), list("cda")), (None, [1, 0, 3])
    )
    assert (x_rows, structure.groups.tolist()) == (3, [0, 1, 2, 2, 0])
    assert structure.weights[4] == pytest.approx(3 * structure.weights[3])
    _, _, structure = read_two_samples(x, y, True, theiler=1)
    assert (structure.groups.tolist(), structure.times.tolist()) == (
        [0, 0, 0, 1, 1, 1],
        [0, 1, 3, 0, 1, 2],
    )


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("option", ["weights", "groups", "theiler"])
@pytest.mark.parametrize("form", [int, str])
@pytest.mark.parametrize("agreement", [0, 0.3, 0.8])
def test_many_classes_tell_as_much_whatever_is_said_of_the_rows(agreement, form, option):
    random = np.random.default_rng(0)
    x, guesses = random.integers(100, size=(2, 2_000))
    y = random.permutation(100)[np.where(random.random(2_000) < agreement, x, guesses)]
    shares = (1 - agreement) / 100 + agreement * (np.arange(100) == 0)
    said = {"weights": random.uniform(0.5, 2, 2_000), "groups": np.arange(2_000) // 2, "theiler": 3}
    found = ix.mutual_info(x.astype(form), y.astype(form), **{option: said[option]})
    assert found == pytest.approx(shares @ np.log(100 * shares), abs=0.2)
