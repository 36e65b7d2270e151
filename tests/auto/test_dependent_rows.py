"""The default on series, sorted tables, random walks and subjects."""

import math
import warnings

import numpy as np
import pytest
from scipy.signal import butter, filtfilt, lfilter
from sklearn.datasets import load_iris, load_wine

import infoxide as ix
from infoxide._inputs import has_order, memory_of, read_paired

TRUE_NATS = -math.log(0.6)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def autoregression(random, memory, *shape):
    noise = random.normal(size=(*shape[:-1], shape[-1] + 1_000))
    return lfilter([math.sqrt(1 - memory**2)], [1, -memory], noise)[..., 1_000:]


def memory(data):
    return memory_of(read_paired({"x": data})[0])


@pytest.mark.parametrize("rows", [50, 500])
def test_independent_rows_seldom_raise_an_alarm(random, rows):
    samples = random.normal(size=(500, rows))
    for kind in (samples, samples > 1.6, samples.clip(min=1), samples.round().astype(int)):
        assert sum(has_order(read_paired({"x": each})[0]) for each in kind) <= 3


def test_the_checks_change_no_result_on_independent_rows(random):
    x, noise = random.normal(size=(2, 500))
    assert ix.mutual_info(x, x + noise) == ix.mutual_info(x, x + noise, theiler=0)
    assert ix.entropy(x) == ix.entropy(x, theiler=0)


@pytest.mark.parametrize("length", [5, 20, 100])
def test_the_window_is_twice_the_memory_length(random, length):
    found = memory(autoregression(random, math.exp(-1 / length), 400 * length))
    assert found.window == pytest.approx(2 * length, rel=0.35)
    assert not found.is_sorted
    assert not found.is_long


@pytest.mark.parametrize(
    "trend",
    [
        np.linspace(0, 3, 600),
        np.sin(np.linspace(0, 20, 600)),
        np.sin(np.arange(600)),
        np.repeat([0, 2, 1], 200),
        np.random.default_rng(1).normal(size=20).repeat(30),
    ],
    ids=["line", "curve", "season", "three classes", "twenty classes"],
)
def test_sorted_rows_give_the_estimate_of_shuffled_ones(random, trend):
    x, y = np.array([trend, trend**2]) + 0.1 * random.normal(size=(2, 600))
    assert memory(x).is_sorted
    for first in (x, trend):
        assert ix.mutual_info(first, y) == ix.mutual_info(first, y, theiler=0)
    assert ix.independence_test(x, y).pvalue == 0.001


def test_a_table_sorted_by_two_columns_is_no_series(random):
    first, second = random.integers(4, size=(2, 1_000))
    order = np.lexsort((second, first))
    for hold in (ix.labels, np.float64):
        found = ix.mutual_info(hold(first[order]), hold(second[order]))
        assert found == pytest.approx(ix.mutual_info(hold(first), hold(second)), abs=0.02)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_tables_sorted_by_class_need_no_option(random, load):
    X, y = load(return_X_y=True)
    found, order = ix.mutual_info_scores(X, y, pvalue=True), random.permutation(len(y))
    assert found.pvalue.max() <= 0.01
    assert found.estimate == pytest.approx(ix.mutual_info_scores(X[order], y[order]), abs=0.08)


def test_series_share_what_their_values_do(random):
    x, y = autoregression(random, 0.98, 2, 6, 2_500)
    pairs = [*zip(x, y, strict=True)]
    assert np.mean([ix.mutual_info(a, b) for a, b in pairs]) == pytest.approx(0, abs=0.05)
    dependent = [ix.mutual_info(a, 0.8 * a + 0.6 * b) for a, b in pairs]
    assert np.mean(dependent) == pytest.approx(TRUE_NATS, abs=0.1)


def test_smooth_series_share_nothing(random):
    x, y = filtfilt(*butter(4, 0.02), random.normal(size=(2, 4_000)))[:, 500:-500]
    assert ix.mutual_info(x, y, theiler=0) > 0.25
    assert abs(ix.mutual_info(x, y)) < 0.08


def test_wide_variables_share_nothing_by_the_chance_of_a_few_groups(random):
    groups = np.arange(300) % 15
    x, y = random.normal(size=(2, 15, 30))[:, groups] + 0.3 * random.normal(size=(2, 300, 30))
    assert ix.mutual_info(x, y, groups=groups, method="kernel-cca") < 0.3


def test_a_few_groups_of_unlike_rows_hide_no_dependence(random):
    x, noise = random.normal(size=(2, 600, 2))
    found = ix.mutual_info(x, 0.8 * x + 0.6 * noise, groups=np.arange(600) % 3, method="copula")
    assert found == pytest.approx(2 * TRUE_NATS, abs=0.15)


def test_a_matrix_treats_each_pair_as_a_single_call_does(random):
    table = np.vstack([autoregression(random, 0.95, 2, 1_500), random.normal(size=1_500)])
    table = np.vstack([table, np.arange(1_500.0) // 500])
    found = ix.mutual_info_matrix(table.T)
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        assert found[i, j] == pytest.approx(ix.mutual_info(table[i], table[j]), abs=1e-9)


def test_random_walks_share_only_what_stands_clear_of_shifted_copies(random):
    for x, y in random.normal(size=(8, 2, 1_000)).cumsum(axis=2):
        try:
            outcome = ix.mutual_info(x, y) <= 0.1
        except ValueError as error:
            outcome = "differences" in str(error) and "theiler=0" in str(error)
        assert outcome
    assert ix.mutual_info(x, x + 4 * random.normal(size=1_000)) > 0.5
    source, noise = random.normal(size=(2, 1_000))
    target = np.cumsum(0.8 * np.roll(source, 1) + 0.6 * noise)
    assert ix.transfer_entropy(source, target) == pytest.approx(TRUE_NATS, abs=0.1)
    assert ix.transfer_entropy(x, y) == pytest.approx(0, abs=0.05)


def test_renyi_estimates_honour_groups(random):
    subject = np.arange(400).repeat(5)
    x, y = random.normal(size=(2, 400))[:, subject] + 0.01 * random.normal(size=(2, 2_000))
    assert abs(ix.mutual_info(x, y, groups=subject, alpha=0.8)) < 0.08


def is_about_zero_or_refused(x, y):
    try:
        return ix.mutual_info(x, y) <= 0.1
    except ValueError as error:
        return "differences" in str(error)


@pytest.mark.parametrize(
    "integrate",
    [
        lambda noise: noise.cumsum(axis=-1).cumsum(axis=-1),
        lambda noise: noise.cumsum(axis=-1).cumsum(axis=-1).cumsum(axis=-1),
        lambda noise: (noise + 0.4).cumsum(axis=-1),
        lambda noise: lfilter([1], [1, *[0] * 11, -1], noise),
    ],
    ids=["twice", "three times", "with drift", "at lag 12"],
)
def test_unrelated_integrated_series_get_no_large_estimate(random, integrate):
    pairs = integrate(random.normal(size=(6, 2, 1_500)))
    assert all(is_about_zero_or_refused(x, y) for x, y in pairs)


def test_curves_and_sorted_samples_are_no_integrated_series(random):
    for x in (np.linspace(0, 3, 500), np.sort(random.normal(size=500))):
        first, second = np.exp(x), np.cos(2 * x)
        assert ix.mutual_info(first, second) == ix.mutual_info(first, second, theiler=0)


def test_a_daily_cycle_does_not_vouch_for_the_drift_beneath_it(random):
    day = np.sin(2 * np.pi * np.arange(3_000) / 24)
    pairs = random.normal(size=(4, 2, 3_000)).cumsum(axis=-1) + 12 * day
    assert all(is_about_zero_or_refused(x, y) for x, y in pairs)


def test_walks_whose_steps_depend_are_reported_despite_their_drift(random):
    x, other = (random.normal(size=(2, 2_000)) + 0.4).cumsum(axis=-1)
    assert ix.mutual_info(x, x + other) > 0.5


@pytest.mark.parametrize(
    "groups", [np.arange(2_000) % 2, np.arange(2_000).clip(min=1_800)], ids=["two", "one of 90%"]
)
def test_large_groups_that_are_alike_hide_no_dependence(random, groups):
    x, noise = random.normal(size=(2, 2_000))
    assert ix.mutual_info(x, x + noise / 4, groups=groups) == pytest.approx(
        math.log(17) / 2, abs=0.15
    )


TOTALS = {
    "counts": lambda random: random.poisson(3, 2_000).cumsum(),
    "rare events": lambda random: random.poisson(0.1, 2_000).cumsum(),
    "a stock that runs down": lambda random: -random.lognormal(size=2_000).cumsum(),
    "a walk": lambda random: random.normal(size=2_000).cumsum(),
}


@pytest.mark.parametrize("kind", TOTALS)
def test_running_totals_are_no_sorted_rows(random, kind):
    x, y = TOTALS["counts"](random), TOTALS[kind](random)
    with pytest.raises(ValueError, match="running total"):
        ix.mutual_info(x, y)
    with pytest.warns(ix.EstimateWarning, match="reporting 0"):
        assert ix.mutual_info_scores(x[:, None], y)[0] == 0
    assert ix.mutual_info(np.diff(x), np.diff(y)) < 0.04
    assert ix.independence_test(x, y, n_resamples=99).pvalue > 0.01


@pytest.mark.parametrize("noise", [1e-3, 0.01, 0.3])
@pytest.mark.parametrize("curve", [np.exp, np.square, np.floor, lambda x: np.sin(30 * x)])
def test_a_table_sorted_by_x_keeps_its_dependence(random, curve, noise):
    drawn = np.sort(random.normal(size=1_000))
    for x in (drawn, drawn.round(2)):
        y = curve(x) + noise * random.normal(size=1_000)
        with warnings.catch_warnings(action="ignore"):
            assert ix.mutual_info(x, y) == ix.mutual_info(x, y, theiler=0)


def test_walks_under_heavy_noise_are_no_smooth_trends(random):
    pairs = random.normal(size=(15, 2, 1_000)).cumsum(axis=-1)
    pairs += 6 * random.normal(size=pairs.shape)
    assert sum(is_about_zero_or_refused(x, y) for x, y in pairs) >= 14


@pytest.mark.parametrize("subjects", [20, 40])
def test_the_runs_of_a_trait_are_subjects(random, subjects):
    subject = np.arange(subjects).repeat(30)
    traits, effects = random.normal(size=(2, 6, subjects))[..., subject]
    measured = effects + random.normal(size=effects.shape)
    found = [ix.mutual_info(*pair) for pair in zip(traits, measured, strict=True)]
    assert np.mean(found) < 0.04
    assert found[0] == ix.mutual_info(traits[0], measured[0], groups=subject)
    assert ix.mutual_info_scores(traits.T, measured[0])[0] == found[0]
    assert ix.mutual_info(traits[0], 2 * traits[0] + measured[0]) > 0.25


@pytest.mark.parametrize("step", [1.0, 0.1])
def test_numbered_batches_are_no_subjects(random, step):
    batch = random.permutation(20).repeat(30)
    y = random.normal(size=20)[batch] + 0.5 * random.normal(size=600)
    assert ix.mutual_info(step * batch, y) == ix.mutual_info(step * batch, y, theiler=0) > 0.4


def test_small_sorted_tables_are_no_noisy_walks():
    wine, (iris, species) = load_wine().data, load_iris(return_X_y=True)
    pairs = np.triu_indices(13, 1)
    found, truth = (ix.mutual_info_matrix(wine, theiler=w)[pairs] for w in (None, 0))
    assert found == pytest.approx(truth, abs=0.08)
    order = iris[:, 3].argsort(kind="stable")
    found = ix.mutual_info_scores(iris[order], species[order])
    assert found == pytest.approx(ix.mutual_info_scores(iris, species), abs=0.03)


@pytest.mark.parametrize("count", [3, 5])
def test_a_few_groups_do_not_line_up_by_chance(random, count):
    groups = np.arange(500) % count
    pairs = 5 * random.normal(size=(12, 2, count))[..., groups] + random.normal(size=(12, 2, 500))
    with warnings.catch_warnings(action="ignore"):
        assert np.mean([ix.mutual_info(x, y, groups=groups) for x, y in pairs]) < 0.03
        dependent = [ix.mutual_info(x, 0.8 * x + 0.6 * y, groups=groups) for x, y in pairs]
    assert np.mean(dependent) == pytest.approx(TRUE_NATS, abs=0.25)


def test_no_entropy_is_transferred_between_unrelated_totals(random):
    pairs = random.poisson(3, (4, 2, 2_000)).cumsum(axis=-1)
    assert max(ix.transfer_entropy(x, y) for x, y in pairs) < 0.1
