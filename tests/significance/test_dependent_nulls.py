"""The nulls for series, groups, trials and weights."""

import numpy as np
import pytest
from scipy.signal import lfilter

import infoxide as ix
from infoxide._significance.swaps import steps_in_groups, swappable


def series(random, memory, *shape):
    return lfilter([1], [1, -memory], random.normal(size=(*shape[:-1], shape[-1] + 100)))[..., 100:]


def test_swaps_move_whole_groups_and_keep_each_step():
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(23, dtype=np.uint32).repeat(random.integers(3, 9, 23)))
    kept, swaps = swappable(groups, steps_in_groups(groups), seed=1)
    assert len(kept) > 0.8 * len(groups)
    for rows in swaps(0, 20):
        assert sorted(rows) == list(range(len(kept)))
        assert (swaps.steps[rows] == swaps.steps).all()
        assert len(set(zip(swaps.groups, swaps.groups[rows], strict=True))) == 23


def test_swaps_pass_over_gaps():
    present = np.random.default_rng(0).random((8, 30)) < 0.8
    groups, steps = np.nonzero(present)
    kept, swaps = swappable(groups.astype(np.uint32), steps, seed=1)
    for rows in swaps(0, 20):
        assert sorted(rows) == list(range(len(kept)))
        assert (swaps.steps[rows] == swaps.steps).all()


def subjects(random, effect):
    groups = np.arange(40).repeat(random.integers(3, 9, 40))
    x, y = random.normal(size=(2, 40))[:, groups] + 0.2 * random.normal(size=(2, len(groups)))
    return ix.independence_test(x, y + effect * x, groups=groups, n_resamples=19)


def walks(random, effect):
    x, y = random.normal(size=(2, 150)).cumsum(axis=1)
    return ix.independence_test(x, y + effect * x, n_resamples=19)


def evoked(random, effect):
    x, y = 2 * np.exp(-((np.arange(25) - 12) ** 2) / 20) + random.normal(size=(2, 8, 25))
    y += effect * np.roll(x, 1, axis=1)
    x, y = (ix.trials([*each[:-1], each[-1, :22]]) for each in (x, y))
    return ix.transfer_entropy(x, y, method="knn", pvalue=True, n_resamples=19)


def weighted(random, effect):
    """Selection makes x and y dependent, and the weights undo it."""
    x, y = random.normal(size=(2, 400))
    y = y + effect * x
    chances = np.where(x * y > 0, 1, 0.3)
    seen = random.random(400) < chances
    return ix.independence_test(x[seen], y[seen], weights=1 / chances[seen], n_resamples=19)


def two_runs(random, effect):
    x, y = series(random, 0.8, 2, 300)
    return ix.two_sample_test(x, y + 2 * effect, n_resamples=19)


def two_cohorts(random, effect):
    groups = np.arange(12).repeat(5), np.arange(12, 28).repeat(8)
    means = random.normal(size=28)
    x, y = (means[each] + 0.2 * random.normal(size=len(each)) for each in groups)
    return ix.two_sample_test(x, y + 2 * effect, groups=groups, n_resamples=19)


def before_and_after(random, effect):
    x, y = 3 * random.normal(size=40) + 0.3 * random.normal(size=(2, 40))
    return ix.two_sample_test(x, y + effect, groups=np.arange(40), n_resamples=19)


@pytest.mark.parametrize(
    "test", [subjects, walks, evoked, weighted, two_runs, two_cohorts, before_and_after]
)
def test_the_level_holds_and_an_effect_is_found(test):
    random = np.random.default_rng(0)
    assert 3 <= sum(test(random, 0).pvalue <= 0.1 for _ in range(100)) <= 19
    assert sum(test(random, 1).pvalue <= 0.05 for _ in range(10)) >= 8


@pytest.mark.parametrize(
    ("sets", "most"), [(40, 0.15), pytest.param(600, 0.09, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("memory", [0.95, 1])
def test_a_slow_curved_common_cause_keeps_the_level(memory, sets, most):
    noise = np.random.default_rng(0).normal(size=(sets, 3, 700))
    rejected = []
    for a, b, z in lfilter([1], [1, -memory], noise)[..., 200:]:
        effect = (z - z.mean()) ** 2 / z.std()
        test = ix.independence_test(effect + a, effect + b, given=z, n_resamples=39)
        rejected.append(test.pvalue <= 0.05)
    assert np.mean(rejected) <= most
