"""The default divergence, the Jensen-Shannon divergence and drift scores."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, stats
from scipy.spatial.distance import jensenshannon

import infoxide as ix

N = 3000
LOG_TWO = math.log(2)
approx = pytest.approx


@pytest.fixture
def rng():
    return np.random.default_rng(0)


SAMPLERS = {
    "scalar": lambda r, n: r.standard_cauchy(n),
    "words": lambda r, n: ix.labels(r.zipf(1.3, n)),
    "categories": lambda r, n: r.integers(10, size=(n, 6)).astype(str),
    "wide": lambda r, n: r.random((n, 100)),
    "mixed": lambda r, n: {"a": r.normal(size=n).clip(0), "b": r.integers(5, size=n).astype(str)},
}


@pytest.mark.parametrize("sizes", [(100, 2000), (2000, 100)])
@pytest.mark.parametrize("kind", SAMPLERS)
def test_two_samples_of_one_distribution(kind, sizes, rng):
    assert 0 <= ix.divergence(*(SAMPLERS[kind](rng, n) for n in sizes)) < 0.05


def bent(rng):
    x, y = rng.normal(size=(2, N, 20))
    x[:, 1] += math.sqrt(2) * np.sin(2 * x[:, 0])
    return x, y, 0.5


CHANGES = {
    "scalar": lambda r: (r.normal(1.5, 1, N), r.normal(size=N), 1.125),
    "a subgroup": lambda r: (r.random(N) / 4, r.random(N), math.log(4)),
    "shift": lambda r: (r.normal(0.1, 1, (N, 200)), r.normal(size=(N, 200)), 1),
    "scale": lambda r: (r.normal(0, 0.8, (N, 20)), r.normal(size=(N, 20)), 0.863),
    "flags": lambda r: (r.random((N, 20)) < 0.45, r.random((N, 20)) < 0.3, 0.996),
    "bend": bent,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_known_divergence_and_its_pinned_method(change, rng):
    x, y, truth = CHANGES[change](rng)
    found = ix.estimate(ix.divergence, x, y)
    assert found.value == approx(truth, abs=0.15)
    assert found.confidence_interval(0.99)[0] < truth < found.confidence_interval()[1] == math.inf
    assert found.pointwise.shape == (N,)
    assert found.pointwise.mean() == approx(found.value)
    assert ix.divergence(x, y, method=found.method) == found.value


@pytest.mark.parametrize("columns", [1, 30])
@pytest.mark.parametrize("alpha", [0.5, 2])
def test_renyi_orders(alpha, columns, rng):
    x, y = rng.normal(size=(2, N, columns))
    x += math.sqrt(0.6 / columns)
    assert ix.divergence(x, y, alpha=alpha) == approx(0.3 * alpha, rel=0.25)


@pytest.mark.parametrize("alpha", [0.1, 4])
def test_one_column_takes_other_orders(alpha, rng):
    assert ix.divergence(rng.random(N) / 2, rng.random(N), alpha=alpha) == approx(LOG_TWO, abs=0.2)


@pytest.mark.parametrize("columns", [1, 3])
def test_beyond_the_reference_it_is_a_lower_bound_that_says_so(columns, rng):
    x, y = rng.normal(size=(2, 800, columns))
    with pytest.warns(ix.EstimateWarning, match="where y has no rows.*lower bound"):
        found = ix.estimate(ix.divergence, x + 20, y)
    assert found.saturated
    assert 4 < found.value <= math.log(801)
    with pytest.warns(ix.EstimateWarning, match="where y has no rows"):
        ix.divergence({"new": x[:, 0] > 1.5, "v": x[:, 1:]} if columns > 1 else x > 1.5,
                      {"new": y[:, 0] > 9, "v": y[:, 1:]} if columns > 1 else y > 9)  # fmt: skip


def test_a_subgroup_against_the_whole_that_holds_its_rows(rng):
    whole = rng.normal(size=(N, 12))
    part = whole[whole[:, 0] * whole[:, 1] > 0]
    assert ix.divergence(part, whole) == approx(LOG_TWO, abs=0.15)
    assert ix.divergence(rng.permutation(whole), whole) == 0


def test_resampled_rows_keep_a_pointwise_value_each(rng):
    x, y = rng.normal(size=(2, 800, 3))
    found = ix.estimate(ix.divergence, rng.choice(x + 0.5, 1000), y)
    assert found.pointwise.shape == (1000,)
    assert found.pointwise.mean() == approx(found.value)
    assert found.value == approx(0.375, abs=0.15)


def test_weights_and_groups(rng):
    x, y = rng.normal(size=(2, N, 2))
    tilted = ix.divergence(x, y, weights=(np.exp(0.8 * x[:, 0]), None))
    assert tilted == approx(0.32, abs=0.08)
    subject = np.arange(2 * N) // 100
    both = 3 * rng.normal(size=(60, 8))[subject] + rng.normal(size=(2 * N, 8))
    assert ix.divergence(*np.split(both, 2), groups=np.split(subject, 2)) < 0.05


def structured(kind, rng):
    """Two standard normal samples, and what must be said about their rows."""
    x, y = rng.normal(size=(2, N))
    subject = np.arange(N) // 15
    own, other = rng.normal(size=(2, 200))[:, subject]
    if kind == "weights":
        return x - 0.7, y, {"weights": (np.exp(0.7 * x), rng.lognormal(size=N))}
    if kind == "groups":
        return 0.6 * x + 0.8 * own, 0.6 * y + 0.8 * other, {"groups": (subject, subject + 200)}
    if kind == "pairs":
        return 0.6 * x + 0.8 * own, 0.6 * y + 0.8 * own, {"groups": subject}
    return *signal.lfilter([0.6], [1, -0.8], [x, y]), {}


@pytest.mark.parametrize("kind", ["weights", "groups", "pairs", "series"])
def test_one_column_of_weighted_or_dependent_rows_is_counted_in_bins(kind, rng):
    draws = [structured(kind, rng) for _ in range(12)]
    assert sum(ix.divergence(x, y, **rows) > 0 for x, y, rows in draws) <= 1
    found = [ix.estimate(ix.divergence, x + 1, y, **rows) for x, y, rows in draws]
    assert {each.method for each in found} == {ix.Histogram()}
    values, errors = np.transpose([(each.value, each.stderr) for each in found])
    assert values.mean() == approx(0.5, abs=0.06)
    assert 0.5 < errors.mean() / values.std() < 2
    assert found[0].pointwise.shape == (N,)
    halves = [ix.jensen_shannon(x + 2, y, **rows) for x, y, rows in draws]
    assert np.mean(halves) == approx(0.337, abs=0.02)


def test_weighted_categories(rng):
    p, q = rng.dirichlet(np.full(12, 5), 2)
    x, y = rng.integers(12, size=(2, N))
    found = ix.divergence(x.astype(str), y.astype(str), weights=(p[x], q[y]))
    assert found == approx(stats.entropy(p, q), abs=0.04)


@pytest.mark.parametrize("as_categories", [False, True])
def test_weighted_samples_that_do_not_overlap(as_categories, rng):
    x, y = rng.integers(3, size=(2, N)).astype(str) if as_categories else rng.random((2, N))
    x, weights = np.char.add(x, "!") if as_categories else x + 2, rng.uniform(1, 2, N)
    assert ix.jensen_shannon(x, y, weights=weights) == approx(LOG_TWO, abs=0.005)
    with pytest.warns(ix.EstimateWarning, match="where y has no rows"):
        assert 5 < ix.divergence(x, y, weights=weights) < math.log(N)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_comb_and_a_spike_are_resolved(weighted, rng):
    weights = rng.uniform(1, 2, N) if weighted else None
    x, y = rng.integers(25, size=(2, N)) + rng.random((2, N)) / 2
    assert ix.jensen_shannon(x, y + 0.5, weights=weights) == approx(LOG_TWO, abs=0.08)
    assert ix.divergence(x, 25 * rng.random(N), weights=weights) == approx(LOG_TWO, abs=0.12)
    spiked = np.where(rng.random(N) < 0.1, 0.3 + rng.random(N) / 200, rng.random(N))
    truth = stats.entropy([0.1045, 0.8955], [0.005, 0.995])
    assert ix.divergence(spiked, rng.random(N), weights=weights) == approx(truth, abs=0.08)


@pytest.mark.parametrize("copies", [2, 4, 10])
def test_near_copies_are_no_comb(copies, rng):
    both = np.repeat(rng.normal(size=(2, N // copies)), copies, 1) + rng.normal(0, 1e-6, (2, N))
    assert ix.jensen_shannon(*rng.permuted(both, axis=1)) < 0.03


@pytest.mark.parametrize("method", ["auto", "critic", "knn"])
def test_jensen_shannon_weighs_unequal_samples_alike(method, rng):
    x, y = rng.normal(size=N), rng.normal(2, 1, 600)
    assert ix.jensen_shannon(x, y, method=method) == approx(0.337, abs=0.04)
    assert ix.jensen_shannon(y, x + 30, method=method, base=2) == approx(1, abs=0.02)


def test_jensen_shannon_of_categories_is_unbiased(rng):
    p, q = rng.dirichlet(np.full(20, 3), 2)
    draws = [
        ix.jensen_shannon(rng.choice(20, 400, p=p), rng.choice(20, 900, p=q)) for _ in range(99)
    ]
    assert np.mean(draws) == approx(jensenshannon(p, q) ** 2, abs=0.004)


def tables(rng):
    def table(n):
        return pd.DataFrame({
            "same": rng.normal(size=n),
            "moved": rng.normal(size=n),
            "gaps": rng.normal(size=n).round(1),
            "city": rng.choice(["a", "b"], n),
            "lost": rng.choice(["a", "b"], n),
            "constant": 1.5,
        })  # fmt: skip

    reference, current = table(N), table(1000)
    current["moved"] += 2
    current.loc[rng.random(1000) < 0.2, "gaps"] = np.nan
    current.loc[rng.random(1000) < 0.2, "city"] = "new"
    current["lost"] = np.nan
    return reference, current[current.columns[::-1]]


def test_drift_scores_count_gaps_and_new_categories(rng):
    reference, current = tables(rng)
    new = jensenshannon([1, 0], [0.8, 0.2]) ** 2
    found = ix.drift_scores(reference, current, pvalue=True)
    assert found.estimate.index.tolist() == reference.columns.tolist()
    assert found.estimate.tolist() == approx([0, 0.337, new, new, LOG_TWO, 0], abs=0.025)
    assert (found.qvalue < 0.05).tolist() == [False, True, True, True, True, False]
    assert found.estimate["gaps"] == ix.jensen_shannon(reference["gaps"], current["gaps"])
    assert ix.jensen_shannon(reference[["same", "gaps"]], current[["gaps", "same"]]) == approx(
        new, abs=0.025
    )


def test_drift_scores_name_their_columns_in_frames_plots_and_messages(rng):
    reference, current = (each[["same", "moved"]] for each in tables(rng))
    for convert in (pd.DataFrame, lambda frame: pl.DataFrame(frame.to_dict("list"))):
        ax = ix.plot.scores(ix.drift_scores(convert(reference), convert(current)))
        assert [tick.get_text() for tick in ax.get_yticklabels()] == ["moved", "same"]
        assert ax.get_xlabel() == "Jensen-Shannon divergence (nats)"
        plt.close(ax.figure)
    with pytest.raises(ValueError, match="reference has 2 columns but current has 1"):
        ix.drift_scores(reference, current[["same"]])
    with pytest.warns(ix.EstimateWarning, match="id column"):
        assert np.isnan(ix.drift_scores([f"a{i}" for i in range(50)], [f"b{i}" for i in range(50)]))


def test_drift_pvalues_are_valid_without_drift(rng):
    reference, current = rng.normal(size=(300, 300)), rng.normal(size=(80, 300))
    pvalues = ix.drift_scores(reference, current, pvalue=True, n_resamples=9999).pvalue
    assert stats.kstest(pvalues, "uniform", alternative="greater").pvalue > 0.01
    assert 0.01 < np.mean(pvalues <= 0.05) < 0.09


def test_drift_pvalues_move_whole_groups(rng):
    subject = np.arange(800) // 20
    both = 3 * rng.normal(size=(40, 6))[subject] + rng.normal(size=(800, 6))
    both[400:, 0] += 9
    found = ix.drift_scores(*np.split(both, 2), groups=np.split(subject, 2), pvalue=True)
    assert found.pvalue[0] < 0.01 < found.pvalue[1:].min()


@pytest.mark.parametrize(("shift", "truth", "tolerance"), [(0, 0.0, 0.01), (2, 0.337, 0.08)])
def test_a_series_with_long_memory_shows_its_shift(shift, truth, tolerance):
    noise = np.random.default_rng(0).normal(size=(5, 2, 2_700))
    pairs = signal.lfilter([math.sqrt(1 - 0.98**2)], [1, -0.98], noise)[..., 500:]
    found = [ix.jensen_shannon(x, y + shift) for x, y in pairs]
    assert np.mean(found) == approx(truth, abs=tolerance)
    assert min(found) >= truth / 4


def test_trending_series_that_clearly_differ_have_drifted():
    noise = np.random.default_rng(0).normal(size=(2, 2_000))
    x, y = signal.lfilter([0.3], [1, -0.95], noise) + np.linspace([5, 8], [15, -2], 2_000).T
    assert ix.jensen_shannon(x, y) > ix.jensen_shannon(x, y, theiler=0) / 2 > 0.1


@pytest.mark.parametrize("share", [0.3, 1])
@pytest.mark.parametrize(
    ("usual", "new"), [(["a", "b", "c"], "z"), ([1, 2, 3], 9), ([0.5, 1.5, 2.5], np.nan)]
)
def test_a_new_value_in_a_small_batch_shows_beside_a_large_reference(usual, new, share, rng):
    reference, current = rng.choice(usual, 30_000), np.resize(usual, 90)
    current[: round(90 * share)] = new
    truth = jensenshannon([1, 0], [1 - share, share]) ** 2
    assert ix.jensen_shannon(reference, rng.permutation(current)) == approx(truth, abs=0.02)


def test_a_small_batch_beyond_a_large_reference_has_the_largest_drift(rng):
    assert ix.jensen_shannon(rng.normal(size=N), rng.normal(20, 1, 12)) == approx(LOG_TWO)


def test_new_integer_codes_among_the_old_are_drift_and_coarser_rounding_is_not(rng):
    old, new = rng.permutation(5000)[:100].reshape(2, 50)
    assert ix.jensen_shannon(rng.choice(old, N), rng.choice(new, N)) == approx(LOG_TWO, abs=0.01)
    fine, coarse = rng.normal(0, 20, N).round(), 5 * rng.normal(0, 4, N).round()
    assert ix.jensen_shannon(fine.astype(int), coarse.astype(int)) == 0


def test_a_change_of_float_type_is_no_drift(rng):
    before, after = rng.normal(size=(2, N, 2)).clip(0.1, [np.inf, 0.1])
    assert ix.drift_scores(before, after.astype(np.float32)).tolist() == [0, 0]


def test_scores_with_pvalues_can_be_plotted(rng):
    before, after = (pd.DataFrame(rng.normal([0, shift], 1, (300, 2))) for shift in (0, 1))
    ax = ix.plot.scores(ix.drift_scores(before, after, pvalue=True))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1", "0"]
    plt.close(ax.figure)


def test_missing_values_count_as_drift_unless_they_are_omitted():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    y[::2] = np.nan
    assert ix.jensen_shannon(x, y) == pytest.approx(0.216, abs=0.03)
    assert ix.jensen_shannon(x, y, nan_policy="omit") == ix.jensen_shannon(x, y[1::2])
    with pytest.raises(ValueError, match="missing"):
        ix.jensen_shannon(x, y, nan_policy="raise")
