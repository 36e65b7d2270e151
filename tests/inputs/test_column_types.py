"""Columns whose meaning has to be worked out: integers, times, names, round-off and products."""

import math
import uuid

import numpy as np
import pandas as pd
import pytest

import infoxide as ix

approx = pytest.approx
N = 2000
x, e, u = np.random.default_rng(1).normal(size=(3, N))
y = 0.8 * x + 0.6 * e


def groups(count):
    """Shuffled ids, and an effect of each that the ids' order says nothing about."""
    rng = np.random.default_rng(count)
    ids = rng.permutation(N) % count
    return ids, 2 * rng.normal(size=count)[ids]


def test_given_ids_with_small_classes_are_categorical():
    ids, effect = groups(180)
    value = ix.mutual_info(effect + x, effect + u, given=ids)
    assert value == ix.mutual_info(effect + x, effect + u, given=ids.astype(str))
    assert value == approx(0, abs=0.08)
    assert ix.entropy(effect + x, given=ids) == approx(1.419, abs=0.1)
    assert ix.mutual_info_scores(np.c_[effect + x, e], effect + u, given=ids)[0] == value


def test_given_ids_that_act_on_the_scale_are_categorical():
    ids, effect = groups(180)
    assert ix.mutual_info(np.exp(effect) * x, np.exp(effect) * u, given=ids) == approx(0, abs=0.08)


def test_given_ids_come_before_ordered_integers():
    ids, effect = groups(50)
    given = pd.DataFrame({"age": np.arange(N) // 50, "shop": ids})
    for held in (given, given.to_numpy()):
        assert ix.mutual_info(effect + x, effect + u, given=held) == approx(0, abs=0.08)


@pytest.mark.parametrize("count", [700, 1000, 1500])
@pytest.mark.parametrize("spelling", [np.asarray, ix.labels])
def test_given_ids_with_tiny_classes_are_refused(spelling, count):
    ids, effect = groups(count)
    with pytest.raises(ValueError, match="too small"):
        ix.mutual_info(effect + x, effect + u, given=spelling(ids))


@pytest.mark.parametrize("count", [700, 1000])
@pytest.mark.parametrize("spelling", [np.asarray, ix.labels])
def test_given_ids_without_an_effect_do_no_harm(spelling, count):
    ids, _ = groups(count)
    assert ix.mutual_info(x, y, given=spelling(ids)) == approx(0.511, abs=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_given_counts_and_fine_integers_stay_continuous(seed):
    rng = np.random.default_rng(seed)
    z, a, b = rng.normal(size=(3, N))
    for given in (np.round(60 * z).astype(int), rng.poisson(np.exp(3 + 1.5 * z))):
        for first, second in ((z + a, z + b), (z + 0.02 * a, np.exp(z) * b), (np.sin(3 * z), b)):
            as_floats = ix.mutual_info(first, second, given=given.astype(float))
            assert ix.mutual_info(first, second, given=given) == as_floats


@pytest.mark.parametrize("count", [150, 600])
def test_entropy_of_ids_ignores_their_spelling(count):
    rng = np.random.default_rng(0)
    ids = rng.integers(count, size=N)
    far = rng.integers(10**12, size=count)[ids]
    for spelt in (ids, 1000 * ids, far):
        assert ix.entropy(spelt) == approx(math.log(count), abs=0.05)
    assert ix.entropy({"id": far, "flag": x > 0}) == approx(math.log(2 * count), abs=0.15)


def test_entropy_of_a_few_integers_counts_them():
    assert ix.entropy([1, 1, 2, 3]) == ix.entropy(list("aabc"))


def test_divergence_of_ids_compares_them_one_by_one():
    rng = np.random.default_rng(0)
    shares = np.tile([0.15, 0.85], 150) / 150
    first, second = rng.choice(300, N, p=shares), rng.integers(300, size=N)
    assert ix.divergence(first, second) == approx(shares @ np.log(300 * shares), abs=0.08)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("method", ["auto", "discrete"])
@pytest.mark.parametrize("columns", [14, 60])
def test_many_flags_against_a_few_of_them(method, columns):
    flags = np.random.default_rng(0).random((N, columns)) < 0.5
    both = ix.labels(flags[:, 3] + 2 * flags[:, 9])
    assert ix.mutual_info(flags, flags[:, 5], method=method) == approx(math.log(2), abs=0.01)
    assert ix.mutual_info(both, flags, method=method) == approx(math.log(4), abs=0.01)
    assert ix.mutual_info(flags, x > 0, method=method) == approx(0, abs=0.03)


@pytest.mark.parametrize(
    "call",
    [
        lambda **kw: ix.mutual_info(x, y, given=u, alpha=2, **kw),
        lambda **kw: ix.mutual_info(x > 0, y, alpha=2, **kw),
        lambda **kw: ix.mutual_info(x, y, alpha=5, **kw),
    ],
)
def test_renyi_errors_name_a_method_that_works_and_none_that_was_not_asked_for(call):
    with pytest.raises(ValueError, match='"kde"') as caught:
        call()
    assert '"knn"' not in str(caught.value)
    assert math.isfinite(call(method="kde"))


@pytest.mark.parametrize("given", [[], (), {}, np.empty((N, 0)), pd.DataFrame({"a": x})[[]]])
def test_an_empty_given_conditions_on_nothing(given):
    assert ix.mutual_info(x, y, given=given) == ix.mutual_info(x, y)
    assert ix.entropy(x, given=given) == ix.entropy(x)
    assert ix.matrix.entropy(x[:50], given=given) == ix.matrix.entropy(x[:50])
    assert ix.standard_error(ix.entropy, x, given=given) == ix.standard_error(ix.entropy, x)


@pytest.mark.parametrize("dtype", ["m8[h]", "m8[s]", "m8[10ms]", "m8[ns]", "M8[m]", "M8[ns]"])
def test_times_count_in_seconds(dtype):
    hours, later = np.round(3000 * x).astype(int), np.round(3000 * e + 900).astype(int)
    times, others = (each.astype(f"{dtype[:2]}[h]") for each in (hours, later))
    times, seconds = times.astype(dtype), 3600.0 * hours
    assert ix.entropy(times) == approx(ix.entropy(seconds))
    assert ix.wasserstein(times, others) == approx(ix.wasserstein(seconds, 3600.0 * later))
    entropy = ix.kernel.quadratic_entropy(times, bandwidth=1e6)
    assert entropy == approx(ix.kernel.quadratic_entropy(seconds, bandwidth=1e6))


def test_months_count_in_seconds():
    months = np.arange("2001-01", "2001-04", dtype="M8[M]")
    assert ix.wasserstein(months[:2], months[1:]) == approx(29.5 * 86_400)


def test_times_that_no_one_unit_holds_are_refused():
    far, fine = np.array(["9999-12-31", "2000-01-01"], "M8[D]"), np.array([1, 2], "M8[ns]")
    with pytest.raises(ValueError, match="cast both"):
        ix.wasserstein(far, fine)


@pytest.mark.parametrize("measure", [ix.divergence, ix.kernel.mmd_squared, ix.wasserstein])
def test_two_samples_are_matched_by_name(measure):
    a, b, c, d = x[:200], u[:200] + 5, y[200:400], e[200:400] + 5
    expected = approx(measure(np.c_[a, b], np.c_[c, d]))
    records = np.rec.fromarrays([a, b], names="a,b")
    assert measure(records, np.rec.fromarrays([d, c], names="b,a")) == expected
    assert measure(records, pd.DataFrame({"b": d, "a": c})) == expected
    assert measure(records, {np.str_("b"): d, np.str_("a"): c}) == expected
    wide = measure({"v": np.c_[a, a**2], "b": b}, {"b": d, "v": np.c_[c, c**2]})
    assert wide == approx(measure(np.c_[a, a**2, b], np.c_[c, c**2, d]))
    with pytest.raises(ValueError, match="columns"):
        measure(records, np.rec.fromarrays([c, d], names="a,c"))


def test_kernels_take_a_frame_of_one_row():
    frames = (pd.DataFrame({"a": values}) for values in (x[:1], y))
    expected = ix.kernel.mmd_squared(x[:1], y, unbiased=False)
    assert ix.kernel.mmd_squared(*frames, unbiased=False) == approx(expected)


@pytest.mark.parametrize(
    "names",
    [
        [(1, 2), (1,), ("a", None)],
        [1, "1", 2.5],
        [uuid.UUID(int=i) for i in range(3)],
        [2**70, 2**70 + 1, 3],
        [frozenset(), frozenset({1}), 0],
    ],
)
def test_any_hashable_values_can_be_labels(names):
    codes = np.digitize(x, [-0.5, 0.5])
    values = [names[code] for code in codes]
    for held in (values, pd.Series(values, dtype=object), pd.DataFrame({"a": pd.Series(values)})):
        assert ix.mutual_info(ix.labels(held), y) == ix.mutual_info(ix.labels(codes), y)


def test_equal_strings_are_one_class_whether_or_not_they_are_one_object():
    codes = np.digitize(x, [-0.5, 0.5])
    copies = np.array([f"class {i % 3}" for i in range(6)], object)[codes + 3 * (u > 0)]
    assert ix.entropy(copies) == ix.entropy(ix.labels(codes))


def test_categories_are_compared_by_value():
    first, second = np.digitize(x, [0, 1]), np.digitize(e, [-1, 0])
    expected = ix.divergence(ix.labels(first), ix.labels(second))
    whole, floats = pd.Series(first, dtype="category"), pd.Series(1.0 * second, dtype="category")
    assert ix.divergence(whole, floats) == expected
    with pytest.raises(TypeError, match="x holds numbers but y text"):
        ix.divergence(whole, second.astype(str))


@pytest.mark.parametrize("method", ["knn", "edge", "discrete"])
def test_round_off_reveals_nothing(method):
    rng = np.random.default_rng(0)
    price, step = rng.integers(100, 10_000, 20_000) / 10, rng.integers(-2, 3, 20_000) / 10
    price = np.round(price, -1) + 0.1
    expected = ix.mutual_info(step, price, method=method)
    assert ix.mutual_info((price + step) - price, price, method=method) == expected


@pytest.mark.parametrize("prices", [60, N])
def test_a_product_is_not_taken_for_copied_rows(prices):
    rng = np.random.default_rng(0)
    price = rng.choice(np.round(rng.lognormal(3, 0.5, prices), 2), N)
    quantity = rng.integers(1, 10, N).astype(float)
    for other in (price, quantity, np.c_[price, quantity]):
        assert ix.mutual_info(price * quantity, other) > 0.3


def test_copies_of_a_product_are_still_noticed():
    rng = np.random.default_rng(0)
    price = np.exp(x)
    revenue, rows = price * rng.integers(1, 10, N), rng.integers(N, size=N)
    with pytest.warns(ix.EstimateWarning, match="repeated rows"):
        inflated = ix.mutual_info(revenue[rows], price[rows], method="knn")
    # The default counts copies as weight, with no warning.
    assert 1 < ix.mutual_info(revenue[rows], price[rows]) < math.log(9) < inflated


def test_a_point_mass_near_the_largest_float_only_changes_the_unit():
    values = np.where(u > -1, 1.9, np.tanh(x))
    expected = ix.entropy(values, method="knn") + np.mean(u <= -1) * 1023 * math.log(2)
    assert ix.entropy(values * 2.0**1023, method="knn") == approx(expected)


def test_far_apart_labels_are_numbered_by_first_appearance_past_the_first_rows():
    rng = np.random.default_rng(0)
    labels = rng.zipf(1.3, 200_000) * 2**20
    codes, classes = ix._native.encode(labels)
    expected, distinct = pd.factorize(labels)
    assert classes == len(distinct)
    np.testing.assert_array_equal(codes, expected)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("method", ["knn", "kde"])
def test_values_near_the_largest_float_do_not_pass_for_redundant_columns(method):
    values = np.where(x[:80] > 1, -1.5, 1 + e[:80] / 10)
    expected = ix.divergence(values[:40], values[40:], method=method)
    huge = np.c_[values, values] * 2.0**1023
    assert ix.divergence(huge[:40], huge[40:], method=method) == approx(expected, abs=0.2)
