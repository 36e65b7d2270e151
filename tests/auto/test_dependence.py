"""What the default picks for dependence, what it finds, and when it warns."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import infoxide as ix
from infoxide._auto import Auto

N = 2000
X, NOISE, OTHER = np.random.default_rng(0).normal(size=(3, N, 20))
Y = 0.8 * X + 0.6 * NOISE
BITS = X > 0
WAVES = np.sin(3 * X[:, :2]) + NOISE[:, :2] / 10

SCALE = np.sqrt(np.random.default_rng(1).chisquare(3, (N, 1)))

CHOICES = {
    "scalars": (ix.mutual_info, (X[:, 0], Y[:, 0]), ix.KNN),
    "categories": (ix.mutual_info, (BITS[:, :2], Y[:, 0] > 0), ix.Discrete),
    "categories and numbers": (ix.mutual_info, (BITS[:, 0], Y[:, :2]), ix.KNN),
    "normal": (ix.mutual_info, (X[:, :2], Y[:, :2]), ix.Gaussian),
    "wide and skewed": (ix.mutual_info, (np.exp(X), Y**3), ix.Gaussian),
    "shared scale": (ix.mutual_info, (X[:, :4] / SCALE, OTHER[:, :4] / SCALE), ix.Copula),
    "curved": (
        ix.mutual_info,
        (X[:600, :8], X[:600, 0] * X[:600, 1] + NOISE[:600, 0] / 3),
        ix.Critic,
    ),
    "one wave": (
        ix.mutual_info,
        (X[:600, :9], np.sin(9 * X[:600, 0]) + NOISE[:600, 0] / 2),
        ix.Subset,
    ),
    "near-exact": (ix.mutual_info, (np.exp(X[:, 0]), X[:, 0] + Y[:, 5] / 999), ix.Residual),
    "curved table": (ix.total_correlation, (np.c_[X[:400, :2], WAVES[:400]],), ix.Chain),
    "wide table": (ix.total_correlation, (np.c_[X[:, :6], Y[:, :6]],), ix.Gaussian),
    "constant": (ix.mutual_info, (np.ones(N), Y), ix.KNN),
}


@pytest.mark.parametrize("case", CHOICES)
def test_the_choice_can_be_pinned(case):
    quantity, data, expected = CHOICES[case]
    method = ix.select_method(quantity, *data)
    assert type(method) is expected
    assert quantity(*data, method=method) == quantity(*data)


DOUBTFUL = {
    "too few to show all": (X[:400, :6], X[:400, :6] ** 2 + NOISE[:400, :6] / 10),
    "infinite": (X[:, :3], X[:, 0] + X[:, 1]),
    "is infinite": (np.float32(X[:, :2]), np.float32(X[:, 0]) + np.float32(X[:, 1])),
    "too few for the classes": [
        *map(ix.labels, ix.datasets.noisy_labels(100, noise=0.5).sample(300))
    ],
}


@pytest.mark.parametrize("message", DOUBTFUL)
def test_doubtful_estimates_come_with_a_warning(message):
    with pytest.warns(ix.EstimateWarning, match=message):
        ix.mutual_info(*DOUBTFUL[message])


def unclipped(x, y, **options):
    return ix.mutual_info(x, y, method=Auto(clips=False), **options)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize(("rows", "count", "columns"), [(300, 3, 10), (600, 30, 40), (400, 8, 200)])
def test_two_views_of_clusters_share_only_the_cluster(rows, count, columns):
    rng = np.random.default_rng(rows)
    views = rng.normal(rng.normal(size=(2, count, columns))[:, rng.integers(count, size=rows)], 0.1)
    assert unclipped(*views) == pytest.approx(np.log(count), abs=0.15)


def test_many_small_classes_give_their_entropy_at_most():
    rng = np.random.default_rng(0)
    classes = rng.integers(150, size=1200)
    features = rng.normal(rng.normal(size=(150, 4))[classes], 0.01)
    assert unclipped(features, ix.labels(classes)) == pytest.approx(np.log(150), abs=0.15)


@pytest.mark.parametrize("warp", [np.positive, np.exp, np.tanh, lambda y: y**3])
@pytest.mark.parametrize("nats", [3, 5, 7])
def test_a_strong_monotone_pair_is_measured_in_full(warp, nats):
    x, y = X[:1000, 0], warp(X[:1000, 0] + np.exp(-nats) * NOISE[:1000, 0])
    assert ix.mutual_info(x, y) == pytest.approx(nats, abs=0.3)
    assert ix.mutual_info_scores(np.c_[x, OTHER[:1000, 0]], y)[0] == ix.mutual_info(x, y)


@pytest.mark.parametrize("method", ["auto", "knn"])
@pytest.mark.parametrize(("rows", "columns"), [(12, 100), (30, 400), (60, 1000)])
def test_few_rows_of_many_independent_columns_share_nothing(rows, columns, method):
    x, y = np.random.default_rng(0).normal(size=(2, rows, columns))
    found = ix.mutual_info(x, y, method=method)
    assert abs(found) < 1 / rows**0.5
    assert ix.mutual_info(np.exp(y), -x[:, ::-1], method=method) == pytest.approx(found)


def test_curvature_in_the_shared_directions_is_not_missed():
    """Two points of a plane have close angles. A linear fit misses much of the 1.27 nats."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1000) + np.outer([0, 1], rng.vonmises(0, 6, 1000))
    points = rng.rayleigh(size=(2, 1000, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    turn = np.linalg.qr(rng.normal(size=(7, 7)))[0]
    x, y = np.concatenate([points, rng.normal(size=(2, 1000, 5))], axis=2) @ turn
    assert ix.mutual_info(x, y, method="gaussian") < 0.85 < 0.95 < ix.mutual_info(x, y) < 1.35


def test_one_useful_column_is_found_among_thousands():
    table = np.random.default_rng(0).normal(size=(400, 2000))
    value = ix.mutual_info(table, table[:, 7] + 0.5 * NOISE[:400, 0])
    assert value == pytest.approx(np.log(5) / 2, abs=0.15)


def test_total_correlation_finds_pairs_that_are_scattered():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 3000, 13))
    table = np.hstack([a + b, a - b, rng.normal(size=(3000, 7))])[:, rng.permutation(33)]
    assert ix.total_correlation(table) == pytest.approx(13 * (1 - np.log(2)), rel=0.12)


def test_the_default_stays_within_what_is_possible():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 60, 30))
    named, default = (ix.mutual_info_scores(x, y[:, 0], method=m) for m in ("knn", "auto"))
    assert named.min() < 0
    assert default == pytest.approx(named.clip(0))
    assert min(ix.mutual_info(column, y[:, 0]) for column in x.T) == 0
    assert ix.mutual_info(["a", "b"] * 20, [1, 0] * 20) == pytest.approx(np.log(2))


@pytest.mark.parametrize("rows", [15, 100])
def test_rows_that_are_all_distinct_are_no_dependence(rows):
    x, y = np.random.default_rng(0).random((2, rows, 15)) < 0.5
    assert ix.mutual_info(x, y) < 0.1 + 1 / rows**0.5


@pytest.mark.parametrize("values", [[0, 1] * 5, list("ACGT" * 5), list("aabbcc")])
def test_a_small_even_table_has_the_entropy_of_its_classes(values):
    assert ix.entropy(values) == pytest.approx(np.log(len(set(values))))


@pytest.mark.parametrize("inputs", [2, 3, 6])
def test_a_truth_table_is_taken_as_it_stands(inputs):
    table = np.array([*product([0, 1], repeat=inputs)])
    parity = table.sum(axis=1) % 2
    assert ix.mutual_info(table, parity) == pytest.approx(np.log(2))
    assert ix.mutual_info(table[:, 0], parity) == 0


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("dense-25", 0.05),
        ("sparse-5-half-cube", 0.04),
        ("student-3-df2-asinh", 0.03),
        ("additive-0.1", 0.04),
    ],
)
def test_beyond_normal_tasks_are_solved_without_training(name, tolerance, monkeypatch):
    monkeypatch.delattr(ix._native, "train_critics")
    task = ix.datasets.beyond_normal()[name]
    assert ix.mutual_info(*task.sample(10_000)) == pytest.approx(task.value, abs=tolerance)


@pytest.mark.slow
def test_the_mean_error_on_beyond_normal_is_as_the_readme_says():
    tasks = enumerate(ix.datasets.beyond_normal().values(), 100)
    errors = [ix.mutual_info(*task.sample(10_000, rng=seed)) - task.value for seed, task in tasks]
    assert np.abs(errors).mean() < 0.015


@pytest.mark.parametrize("inputs", [X, np.exp(X), abs(X) % 1], ids=["normal", "skewed", "flat"])
@pytest.mark.parametrize("columns", [1, 2, 8])
def test_a_near_exact_linear_relation_is_measured_in_full(inputs, columns):
    target = inputs[:, :2][:, :columns].sum(axis=1) + 0.002 * NOISE[:, 0]
    truth = ix.entropy(target, method="knn") - np.log(0.002 * (2 * np.pi * np.e) ** 0.5)
    assert ix.mutual_info(inputs[:, :columns], target) == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_rounding_does_not_distort_a_near_exact_relation(decimals):
    step = 10.0**-decimals
    inputs = X[:, :2].round(decimals)
    target = inputs.sum(axis=1) + step * np.random.default_rng(0).integers(3, size=N)
    truth = np.log((4 * np.pi * np.e) ** 0.5 / step / 3)
    assert ix.mutual_info(inputs, target) == pytest.approx(truth, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [0, 1])
def test_a_near_exact_relation_of_several_uniform_columns_is_measured_in_full(copies):
    x = np.random.default_rng(0).random((1000, 4))
    y = (x + NOISE[:1000, :4] / 500) @ OTHER[:4, :4]
    nats = 4 * np.log(500 / np.sqrt(2 * np.pi * np.e))
    assert ix.mutual_info(np.c_[x, x[:, :copies]], y) == pytest.approx(nats, abs=0.5)


@pytest.mark.parametrize("hidden", ["clusters", "curve"])
def test_hidden_structure_within_a_variable_is_not_regressed(hidden):
    near = X[:700, :2] + NOISE[:700, :2] / 1000, X[:700, :2] + OTHER[:700, :2] / 1000
    if hidden == "clusters":
        x, y = (each - X[:700, :2] + X[np.arange(700) % 300, :2] for each in near)
    else:
        x, y = (np.c_[each, np.sin(3 * each.sum(axis=1))] for each in near)
    with pytest.raises(ValueError, match="Gaussian copula"):
        ix.mutual_info(x, y, method="residual")


@pytest.mark.parametrize("column", [0, 3])
@pytest.mark.parametrize("outlier", [10, 1e9])
def test_an_outlier_does_not_hide_a_near_exact_relation(column, outlier):
    table = np.c_[X[:400, :3], X[:400, :3].sum(axis=1) + NOISE[:400, 0] / 1000]
    table[3, column] = 3 * outlier
    found = ix.mutual_info(table[:, :3], table[:, 3])
    assert found == pytest.approx(np.log(1000 * 3**0.5), abs=0.5)


def test_an_exact_copy_outranks_a_noisy_one():
    x = X[:400, 0]
    with pytest.warns(ix.EstimateWarning, match="infinite"):
        scores = ix.mutual_info_scores(np.c_[x + NOISE[:400, 0] / 1000, x, x**3], x)
    assert scores.argmin() == 0


def test_integers_in_a_frame_may_be_ids_or_amounts():
    ids, amounts = np.arange(N) % 40, (10 * X[:, 1]).astype(int)
    frame = pd.DataFrame({"id": ids, "amount": amounts, "a": X[:, 2], "b": X[:, 3]})
    effects = np.tile([1.0, -1.0], 20)[np.random.default_rng(0).permutation(40)]
    target = effects[ids] * X[:, 1] + NOISE[:, 0]
    assert ix.mutual_info(frame, target) == pytest.approx(np.log(2) / 2, abs=0.1)


@pytest.mark.parametrize("columns", [1, 2, 6])
def test_a_shared_outlier_is_no_linear_relation(columns):
    clean = X[:, :columns], 0.99 * X[:, 0] + 0.14 * NOISE[:, 0]
    dirty = [np.concatenate([np.full_like(side[:1], 1e9), side[1:]]) for side in clean]
    assert ix.mutual_info(*dirty) == pytest.approx(1.96, abs=0.1)


def test_the_order_and_scale_of_columns_change_nothing():
    first, second = X[:500, :4], np.c_[X[:, 0] * X[:, 1] + NOISE[:, 0] / 2, OTHER[:, :3]][:500]
    turned = ix.mutual_info(-np.exp(second), first[:, ::-1] ** 3)
    assert ix.mutual_info(first, second) == pytest.approx(turned, abs=1e-12)


def test_independent_integer_classes_give_zero_in_silence():
    for seed in range(3):
        classes = np.random.default_rng(seed).integers(5, size=N)
        assert ix.mutual_info(X[:, :12], classes) == pytest.approx(0, abs=0.02)


def test_batch_calls_agree_with_single_ones():
    scores = ix.mutual_info_scores(X[:, :2], Y[:, :4])
    assert scores.tolist() == [ix.mutual_info(X[:, index], Y[:, :4]) for index in range(2)]


def test_many_given_classes_are_no_common_cause():
    group = np.arange(6000) % 400
    rng = np.random.default_rng(0)
    first, second = 2 * rng.normal(size=(400, 2))[group] + rng.normal(size=(2, 6000, 2))
    assert ix.mutual_info(first, second, given=ix.labels(group)) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("n", "dims"), [(150, 10), (1000, 50), (4000, 10)])
def test_wide_normal_data_pass_in_silence(n, dims, seed):
    task = ix.datasets.gaussian_pair(3.0, dim=dims)
    assert ix.mutual_info(*task.sample(n, rng=seed)) == pytest.approx(3.0, abs=8 / n**0.5)


def test_a_curved_confounder_is_not_mistaken_for_dependence():
    cause = X[:, :1]
    first, second = cause**2 + NOISE[:, :2] / 2, cause**2 + OTHER[:, :2] / 2
    assert ix.mutual_info(first, second, given=cause, method="gaussian") > 0.5
    assert ix.mutual_info(first, second, given=cause) == pytest.approx(0, abs=0.08)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
def test_shared_clusters_are_not_mistaken_for_a_strong_linear_relation():
    first, second = NOISE + 6 * BITS[:, :1], OTHER + 6 * BITS[:, :1]
    assert ix.mutual_info(first, second, method="gaussian") > 1.2
    assert ix.mutual_info(first, second) == pytest.approx(np.log(2), abs=0.08)


@pytest.mark.parametrize("bits", [BITS, BITS * 1.0])
def test_a_flag_is_found_among_too_many_to_count(bits):
    assert ix.mutual_info(bits[:, :7], bits[:, 0]) == pytest.approx(np.log(2), abs=0.05)
    assert ix.mutual_info(bits[:, :18], bits[:, 0]) == pytest.approx(np.log(2), abs=0.05)
    parity = bits[:, 0] != bits[:, 1]
    assert ix.mutual_info(bits[:, :18], parity) == pytest.approx(np.log(2), abs=0.05)


def test_select_method_names_what_it_takes():
    with pytest.raises(TypeError, match=r"ix\.mutual_info"):
        ix.select_method(ix.mutual_info_matrix, X)
    with pytest.raises(TypeError, match="takes no method="):
        ix.select_method(ix.entropy, X, method="knn")


CAUSE = X[:1000, :3]
STRONG_CONFOUNDERS = {
    "wave": (CAUSE[:, 0], np.sin(3 * CAUSE[:, 0])),
    "square": (CAUSE[:, 0], CAUSE[:, 0] ** 2),
    "product": (CAUSE, CAUSE[:, 0] * CAUSE[:, 1]),
    "skewed sum": (np.exp(CAUSE / 2), np.exp(CAUSE / 2).sum(axis=1)),
}


@pytest.mark.parametrize(
    ("case", "rho"), [*((case, 0) for case in STRONG_CONFOUNDERS), ("wave", 0.7)]
)
def test_a_strong_confounder_is_no_dependence(case, rho):
    given, effect = STRONG_CONFOUNDERS[case]
    own, other = NOISE[:1000, 0], OTHER[:1000, 0]
    first, second = effect + own / 100, effect + (rho * own + (1 - rho**2) ** 0.5 * other) / 100
    truth = -np.log(1 - rho**2) / 2
    assert ix.mutual_info(first, second, given=given) == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("columns", [1, 3])
def test_a_rapidly_varying_common_cause_is_no_dependence(columns):
    cause, own, other = np.random.default_rng(1).normal(size=(3, 4000, columns))
    first, second = (np.sin(12 * cause[:, 0]) + noise[:, 0] / 8 for noise in (own, other))
    assert ix.mutual_info(first, second, given=cause, method="knn") > 0.5
    assert ix.mutual_info(first, second, given=cause) == pytest.approx(0, abs=0.1)


def test_given_classes_held_as_floats_are_no_dependence():
    group = np.arange(1000) % 30
    first, second = 3 * X[group, :1] + np.array([NOISE, OTHER])[:, :1000, :2] / 10
    assert ix.mutual_info(first, second, given=group * 1.0) == pytest.approx(0, abs=0.08)


def test_a_far_cluster_is_worth_only_its_label():
    shift = 1e4 * BITS[:1000, :1]
    value = ix.mutual_info(NOISE[:1000, :4] + shift, OTHER[:1000, :4] + shift)
    assert value == pytest.approx(np.log(2), abs=0.1)


def test_traits_of_a_subject_share_nothing_given_the_subject():
    subject = np.random.default_rng(0).integers(60, size=900)
    assert ix.mutual_info(X[subject, 0], Y[subject, 0], given=ix.labels(subject)) == 0


def test_a_joint_effect_of_four_columns_stops_no_search_early():
    random = np.random.default_rng(0)
    ratings = random.integers(5, size=(1_500, 7))
    ratings[:, 4] = ratings[:, [0, 1, 5]].sum(axis=1) % 5
    assert ix.mutual_info(ratings[:, :4], ratings[:, 4:]) == pytest.approx(np.log(5), abs=0.1)
    phases = random.random((1_500, 5))
    phases[:, 3] = (phases[:, [0, 1, 4]].sum(axis=1) + 0.3 * phases[:, 3]) % 1
    assert ix.mutual_info(phases[:, :3], phases[:, 3:]) == pytest.approx(-np.log(0.3), abs=0.3)


def test_a_sample_of_one_group_refuses_nothing():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000, 2))
    assert ix.mutual_info(x, y, groups=np.maximum(np.arange(50_000), 49_990)) < 0.02
