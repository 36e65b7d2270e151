"""Inputs on which estimators tend to go wrong, under the defaults and by every method."""

import math

import numpy as np
import pandas as pd
import pytest

import infoxide as ix
from infoxide._estimators import METHODS

N = 2000
_rng = np.random.default_rng(0)
x, e, u = _rng.normal(size=(3, N))
y = 0.8 * x + 0.6 * e
a, b = _rng.random((2, N))
BASE = 0.511

# "residual" takes only continuous columns, and has tests of its own.
PLAIN = [method.name for method in METHODS if method not in (ix.Residual, ix.Critic)]
EVERY = ["auto", *PLAIN, ix.Critic(effort=0.2)]
MEASURING = [name for name in EVERY if name != "discrete"]
#: The methods that assume no family of distributions.
FREE = [name for name in MEASURING if name != "gaussian"]
#: Lower bounds for many columns, which need not be tight on one.
LOOSE = ("copula", "log-bilinear", "kernel-cca")
DENSITY = ["auto", "knn", "kde", "gaussian"]


def draws(seed=1):
    return np.random.default_rng(seed)


def near(value, tolerance=0.08):
    return pytest.approx(value, abs=tolerance)


def is_right(value, truth, method):
    return value < truth + 0.08 if method in LOOSE else value == near(truth)


def as_single_call(value, method):
    """Gaussian batch calls sum in another order. All others give the same bits."""
    return near(value, 1e-12) if method == "gaussian" else value


def with_value(values, value):
    return np.r_[value, values[1:]]


def sparse(seed):
    return np.where(draws(seed).random(N) < 0.98, 0, draws(seed + 9).normal(size=N))


def sorted_by_both():
    first, second = x.round(), u.round()
    order = np.lexsort((first, second))
    return first[order], second[order]


TIMES = 1_700_000_000 * 10**9 + (x * 1e4).astype(np.int64)
SAME_AS_BASE = {
    "outlier": (with_value(x, 1e6), y),
    "sentinel": (with_value(x, -9999), y),
    "one scaled": (x * 1e6, y),
    "tiny": (x * 1e-30, y * 1e-30),
    "huge": (x * 1e200, y * 1e200),
    "offset": (1.7e9 + 0.01 * x, y),
    "nanoseconds": (TIMES, y),
    "datetimes": (TIMES.view("M8[ns]"), y),
    "skewed": (np.exp(5 * x), np.exp(5 * y)),
    "rounded": (x.round(1), y.round(1)),
    "rounded and offset": (x.round(1) + 1e9, y.round(1) + 1e9),
    "float16": (x.astype(np.float16), y.astype(np.float16)),
    "uint8": ((30 * x + 128).astype(np.uint8), (30 * y + 128).astype(np.uint8)),
    "nullable": (pd.Series(x, dtype="Float64"), pd.Series((100 * y).astype(int), dtype="Int32")),
    "strided": (np.repeat(x, 2)[::2], y[::-1].copy()[::-1]),
    "big-endian": (x.astype(">f8"), y.astype(">f4")),
    "read-only": (np.broadcast_to(x, N), np.asfortranarray(y[:, None])),
}


@pytest.mark.parametrize("method", MEASURING)
@pytest.mark.parametrize("case", SAME_AS_BASE)
def test_units_and_dtypes_leave_the_base_case_alone(case, method):
    value = ix.mutual_info(*SAME_AS_BASE[case], method=method)
    assert is_right(value, BASE, method)
    if method in LOOSE and case != "uint8":  # whose values they also take as classes
        assert value == near(ix.mutual_info(x, y, method=method), 0.02)
        assert value > 0.7 * BASE


TIED = {
    "rounded to 1": (x.round(), y.round(), 0.394),
    "rectified": (np.maximum(x, 0), np.maximum(y, 0), 0.346),
    "mostly zeros": (sparse(1), sparse(2), 0),
    "sorted by both": (*sorted_by_both(), 0),
    "sign and continuous": (x > 0, y, 0.267),
    "two signs": (x > 0, y > 0, 0.186),
    "signs as strings": (np.where(x > 0, "up", "down"), np.where(y > 0, "up", "down"), 0.186),
}


@pytest.mark.parametrize("method", MEASURING)
@pytest.mark.parametrize("case", TIED)
def test_ties_and_labels(case, method):
    *data, truth = TIED[case]
    assert is_right(ix.mutual_info(*data, method=method), truth, method)


@pytest.mark.parametrize("case", ["rounded to 1", "sorted by both", "two signs"])
def test_few_values_can_be_counted(case):
    *data, truth = TIED[case]
    assert ix.mutual_info(*data, method="discrete") == near(truth)


@pytest.mark.parametrize("method", EVERY)
def test_a_constant_column_scores_exactly_zero(method):
    table = np.c_[np.full(N, 3.0), x.round()]
    scores = ix.mutual_info_scores(table, y.round(), method=method)
    assert scores[0] == 0
    assert is_right(scores[1], 0.394, method)
    assert ix.mutual_info(table, y.round(), method=method) == as_single_call(scores[1], method)


@pytest.mark.parametrize("method", ["auto", "discrete", "knn", "kde"])
@pytest.mark.parametrize(("classes", "n"), [(2, N), (100, N), (4096, 300_000)])
def test_a_label_against_itself_has_its_entropy(classes, n, method):
    label = ix.labels(draws().permutation(n) % classes)
    assert ix.mutual_info(label, label, method=method) == near(math.log(classes))
    assert ix.entropy(label, method=method) == near(math.log(classes))


SPARSE_LABELS = {
    "singletons": (
        np.r_[np.arange(200), 200 + np.arange(N - 200) % 9],
        draws().integers(5, size=N),
    ),
    "classes of two": (np.arange(N) // 2, draws().permutation(N) // 2),
    "classes of two against five": (np.arange(N) // 2, draws().integers(5, size=N)),
    "100 by 100": tuple(draws().integers(100, size=(2, N))),
}


@pytest.mark.parametrize("method", ["auto", "discrete", "knn", "kde"])
@pytest.mark.parametrize("case", SPARSE_LABELS)
def test_independent_small_classes_give_zero(case, method):
    assert ix.mutual_info(*map(ix.labels, SPARSE_LABELS[case]), method=method) == near(0)
    assert ix.mutual_info(*SPARSE_LABELS[case], method=method) == near(0)


@pytest.mark.parametrize("method", ["auto", "knn", "gaussian"])
def test_integers_are_tried_both_ways(method):
    codes = draws().integers(200, size=N)
    effect = draws(2).normal(size=200)[codes] + e
    as_strings = ix.mutual_info(codes.astype(str), effect, method=method)
    assert ix.mutual_info(codes, effect, method=method) == as_strings == near(0.35)
    fine = (300 * x).astype(int)
    assert ix.mutual_info(fine, y, method=method) == ix.mutual_info(fine * 1.0, y, method=method)


@pytest.mark.parametrize("method", EVERY)
def test_an_id_column_is_named(method):
    frame = pd.DataFrame({"user": [f"u{i}" for i in range(N)], "level": x.round()})
    with pytest.raises(ValueError, match="every value of x is distinct"):
        ix.mutual_info(frame["user"], y > 0, method=method)
    with pytest.warns(ix.EstimateWarning, match=r"X\['user'\] is distinct"):
        scores = ix.mutual_info_scores(frame, y > 0, method=method)
    assert np.isnan(scores["user"])
    assert scores["level"] > 0.1


@pytest.mark.parametrize("method", [method for method in MEASURING if method != "auto"])
@pytest.mark.parametrize("rows", [draws().integers(N, size=N), np.arange(N) // 8])
def test_copied_rows_are_reported(rows, method):
    with pytest.warns(ix.EstimateWarning) as caught:
        ix.mutual_info(x[rows], u[rows], method=method)
    assert any("repeat" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("method", MEASURING)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_function_gives_the_upper_limit_with_a_warning(sign, method):
    with pytest.warns(ix.EstimateWarning, match="upper limit"):
        value = ix.mutual_info(x, sign * np.exp(x), method=method)
    assert 2 < value < 20
    assert ix.mutual_info_matrix(np.c_[x, u], method=method)[0, 0] > 2


@pytest.mark.parametrize("method", EVERY)
def test_identical_columns_score_alike(method):
    column, target = x.round(1), y.round(1)
    scores = ix.mutual_info_scores(np.tile(column[:, None], 10), target, method=method)
    single = as_single_call(ix.mutual_info(column, target, method=method), method)
    assert scores.tolist() == [single] * 10


def test_indexes_that_differ_are_refused():
    with pytest.raises(ValueError, match="different indexes"):
        ix.mutual_info(pd.Series(x), pd.Series(y).sort_values())


BAD = {
    "missing or NaN": (with_value(x, np.nan), y),
    "infinite at row 0": (with_value(x, np.inf), y),
    "missing": (np.ma.masked_greater(x, 2), y),
    "1,999": (x[1:], y),
    "rows": (x[:3], y[:3]),
    "empty": (x[:0], y[:0]),
    "complex": (x + 1j, y),
}


@pytest.mark.parametrize("method", MEASURING)
@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(message, method):
    with pytest.raises((ValueError, TypeError), match=message):
        ix.mutual_info(*BAD[message], method=method)


@pytest.mark.parametrize("method", MEASURING)
def test_the_scale_of_what_is_given_does_not_matter(method):
    other = draws().normal(size=N)
    assert ix.mutual_info(u + e, u + other, given=1e-3 * u, method=method) == near(0)
    value = ix.mutual_info(x, y, given=1e3 * u, method=method)
    assert is_right(value, BASE, method)
    assert value > 0.7 * BASE


@pytest.mark.parametrize("method", ["auto", "knn", "gaussian"])
def test_binary_floats_can_be_given(method):
    flags = (draws().random((N, 6)) < 0.5).astype(float)
    assert ix.mutual_info(flags.sum(1) + e, flags.sum(1) + u, given=flags, method=method) == near(0)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_one_hot_floats_keep_their_information(method):
    classes = draws().integers(10, size=N)
    assert ix.mutual_info(np.eye(10)[classes], classes + a / 2, method=method) == near(2.30)


@pytest.mark.parametrize("method", ["auto", "knn", "detrended"])
def test_given_classes_of_five_rows_can_be_enough(method):
    subject = np.random.default_rng(0).permutation(N) // 5
    first, second = 3 * x[subject] + np.random.default_rng(1).normal(size=(2, N))
    found = ix.mutual_info(first, second, given=ix.labels(subject), method=method)
    assert found == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("method", ["edge", "kde", "discrete"])
def test_given_classes_of_five_rows_are_too_small(method):
    data = (x > 0, y > 0) if method == "discrete" else (x, y)
    # As everywhere in these tests, a warning is raised as an error.
    with pytest.raises((ValueError, ix.EstimateWarning), match="too small"):
        ix.mutual_info(*data, given=ix.labels(np.arange(N) // 5), method=method)


@pytest.mark.parametrize("method", EVERY)
def test_a_gap_in_a_third_column_leaves_other_pairs_alone(method):
    table = np.c_[x, y, np.where(a < 0.2, np.nan, u)].round(1)
    matrix = ix.mutual_info_matrix(table, nan_policy="omit", method=method)
    for other, rows in ((1, a >= 0), (2, a >= 0.2)):
        single = ix.mutual_info(table[rows, 0], table[rows, other], method=method)
        assert matrix[0, other] == as_single_call(single, method)


def test_twenty_dimensions_a_side():
    wide, noise = draws().normal(size=(2, N, 20))
    assert ix.mutual_info(wide, 0.8 * wide + 0.6 * noise) == near(10.22, 0.3)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_the_sawtooth(method):
    assert ix.mutual_info((abs(2 * a - 1) + b / 4) % 1, a, method=method) == near(1.386, 0.15)


@pytest.mark.parametrize("method", DENSITY)
def test_entropy_of_rounded_and_tiny_values(method):
    assert ix.entropy(x.round(1), method=method) == near(1.419)
    assert ix.entropy(x.round(2), method=method) == near(1.419)
    assert ix.entropy(x * 1e-12, method=method) == near(-26.21)
    assert ix.entropy(x * 1e200, method=method) == near(1.419 + 200 * math.log(10))
    assert ix.divergence(x * 1e200, (u + 1) * 1e200, method=method) == near(0.5, 0.12)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_point_mass_has_the_mixed_entropy(method):
    half_normal = 1.419 - math.log(2)
    assert ix.entropy(np.maximum(x, 0), method=method) == near(math.log(2) + half_normal / 2)
    assert ix.entropy(np.full(N, 1.5), method=method) == 0


@pytest.mark.parametrize("method", ["kde", "gaussian"])
@pytest.mark.parametrize("values", [np.maximum(x, 0), np.full(N, 1.5), np.ones(6)])
def test_a_point_mass_has_no_differential_entropy(values, method):
    with pytest.raises(ValueError, match=r"no differential entropy.*ix\.labels"):
        ix.entropy(values, method=method)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("method", DENSITY)
def test_renyi_forms_stay_finite_in_400_dimensions(method):
    first, second = draws().normal(size=(2, 500, 400))
    assert math.isfinite(ix.entropy(first, alpha=2, method=method))
    assert math.isfinite(ix.divergence(first, second, alpha=0.5, method=method))


@pytest.mark.parametrize("method", [*DENSITY, "discrete"])
def test_a_sample_does_not_diverge_from_itself(method):
    assert ix.divergence(x, x, method=method) == 0
    assert ix.divergence(np.ones(50), np.ones(70), method=method) == 0
    assert ix.divergence(x.round(1), x.round(1)[::-1], method=method) == near(0)


@pytest.mark.parametrize("method", DENSITY)
def test_a_shuffled_copy_does_not_diverge(method):
    assert ix.divergence(x, draws().permutation(x), method=method) == near(0)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_many_points_that_share_a_coordinate(method):
    shared = np.c_[np.where(a < 0.5, 0, u), x]
    assert ix.mutual_info(shared, y, method=method) == near(BASE)
    equal = np.zeros(1_000_000)
    equal[:100] = x[:100]
    assert ix.mutual_info(equal, equal[::-1], method=method) == near(0)
