"""The default with conditioning variables, against known values."""

import numpy as np
import pytest

import infoxide as ix

N = 1000
_rng = np.random.default_rng(7)
a, b, c = _rng.normal(size=(3, N))
Z = _rng.normal(size=(N, 10))
z, w, v = Z.T[:3]
FLAG = _rng.random(N) < 0.5
SUBJECT = _rng.integers(N // 10, size=N)
EFFECT = _rng.normal(size=N // 10)[SUBJECT]
PARTNER, SHARED = 0.8 * a + 0.6 * b, -np.log(0.6)

#: The conditioning variables, and their effect on both x and y.
CONFOUNDERS = {
    "sum": (Z[:, :3], z + w + v),
    "wave": (z, np.sin(12 * z)),
    "product among ten": (Z, z * Z[:, 9]),
    "skewed sum": (np.exp(Z), np.exp(Z).sum(axis=1)),
    "kink along a direction": (Z[:, :4], abs(z - 2 * w + v)),
    "step": (Z[:, :2], 3.0 * (w > 0.3)),
    "surface": (Z[:, :2], np.sin(2 * z) * np.cos(2 * w)),
    "slope that a flag reverses": ({"z": Z, "flag": FLAG}, np.where(FLAG, z, -z)),
    "ids": (SUBJECT, EFFECT),
    "ids held as floats": (SUBJECT * 1.0, EFFECT),
    "ids and a slope": ({"subject": SUBJECT.astype(str), "z": z}, EFFECT + z),
}


@pytest.mark.parametrize("case", CONFOUNDERS)
def test_a_strong_confounder_neither_makes_nor_hides_dependence(case):
    given, effect = CONFOUNDERS[case]
    x = effect + a / 10
    assert ix.mutual_info(x, effect + b / 10, given=given) < 0.08
    assert ix.mutual_info(x, effect + PARTNER / 10, given=given) == pytest.approx(SHARED, abs=0.12)


@pytest.mark.parametrize(
    "change",
    [np.exp, lambda x: x**3, lambda x: (8 * x).round(), lambda x: np.r_[1e9, x[1:]]],
    ids=["exponential", "cubic", "rounded", "outlier"],
)
def test_the_scale_of_x_and_y_does_not_matter(change):
    x, given = change(z + w + a / 3), Z[:, :3]
    assert ix.mutual_info(x, change(z + w + b / 3), given=given) < 0.08
    found = ix.mutual_info(x, change(z + w + PARTNER / 3), given=given)
    assert found == pytest.approx(SHARED, abs=0.1)


def test_a_shared_scale_is_no_dependence():
    scale = np.exp(z - w)
    assert ix.mutual_info(scale * a, scale * b) > 0.2
    assert ix.mutual_info(scale * a, scale * b, given=Z[:, :6]) < 0.06


def test_dependence_that_shows_only_given_z_is_found():
    found = ix.mutual_info(a, np.sign(z) * PARTNER, given=Z[:, :5])
    assert found == pytest.approx(SHARED, abs=0.1)
    parity = ix.mutual_info(a > 0, (a > 0) ^ (z > 0), given=Z[:, :5])
    assert parity == pytest.approx(np.log(2), abs=0.08)


def test_an_irrelevant_flag_leaves_strong_dependence_as_it_is():
    assert ix.mutual_info(a, a + 1e-4 * b, given=FLAG) == pytest.approx(np.log(1e4), abs=0.3)


@pytest.mark.parametrize("given", [Z, Z > 0], ids=["continuous", "flags"])
def test_categories_that_share_many_causes(given):
    cause = 2 * (given - given.mean()).sum(axis=1)
    assert ix.mutual_info(cause + a > 0, cause + b > 0) > 0.2
    assert ix.mutual_info(cause + a > 0, cause + b > 0, given=given) < 0.04
    assert ix.mutual_info(cause + a > 0, cause + b / 10, given=given) < 0.04


def test_a_class_that_y_reveals():
    found = ix.mutual_info(FLAG, 3 * Z.sum(axis=1) + FLAG + a / 10, given=Z)
    assert found == pytest.approx(np.log(2), abs=0.05)


def test_wide_variables():
    wide = np.c_[a, Z[:, 3:]] + 3 * np.outer(z**2, np.arange(1, 9))
    assert ix.mutual_info(wide, z**2 + b / 5, given=z) < 0.05
    assert ix.mutual_info(wide, z**2 + PARTNER / 5, given=z) == pytest.approx(SHARED, abs=0.1)


def test_total_correlation():
    found = ix.total_correlation(z + a / 10, z**2 + PARTNER / 10, z + c / 10, given=z)
    assert found == pytest.approx(SHARED, abs=0.1)


def test_what_z_determines_shares_nothing():
    assert ix.mutual_info(z + w, 3 * (z + w), given=Z[:, :2]) == 0
    assert ix.mutual_info(np.sin(3 * z), np.cos(2 * z), given=z) == 0
    assert ix.mutual_info(np.exp(z), z + a, given=Z) == 0


def test_rows_alone_in_their_class_are_left_out():
    subject = np.where(np.arange(N) % 5, SUBJECT, 1000 + np.arange(N))
    effect = 3 * np.random.default_rng(0).normal(size=2000)[subject]
    found = ix.estimate(ix.mutual_info, effect + a, effect + PARTNER, given=subject.astype(str))
    assert np.isnan(found.pointwise[::5]).all()
    assert found.value == pytest.approx(np.nanmean(found.pointwise))
    assert found.value == pytest.approx(SHARED, abs=0.12)


@pytest.mark.parametrize("size", [5, 10])
def test_rows_sorted_by_id(size):
    subject = np.arange(N) // size
    x, y = 3 * c[subject] + a, 3 * c[subject] + PARTNER
    assert ix.mutual_info(x, y, given=subject.astype(str)) == pytest.approx(SHARED, abs=0.12)


def test_weights_choose_the_distribution():
    y = z + np.where(FLAG, PARTNER, b) / 10
    found = ix.mutual_info(z + a / 10, y, given=z, weights=np.where(FLAG, 1, 1e-3))
    assert found == pytest.approx(SHARED, abs=0.12)


@pytest.mark.parametrize(
    "data",
    [
        (z + a, z + PARTNER, Z),
        (z + a > 0, z + PARTNER, z),
        (Z[:, 5:], a, FLAG),
        (a > 0, b > 0, FLAG),
    ],
    ids=["continuous", "mixed", "wide", "categorical"],
)
def test_the_estimate_is_whole_and_its_method_repeats_it(data):
    x, y, given = data
    found = ix.estimate(ix.mutual_info, x, y, given=given)
    assert 0 < found.stderr < 0.06
    assert found.pointwise.mean() == pytest.approx(found.value)
    assert max(ix.mutual_info(x, y, given=given, method=found.method), 0) == pytest.approx(
        found.value
    )
    assert ix.mutual_info(y, x, given=given) == pytest.approx(found.value)


def test_batch_calls_agree_with_the_single_call():
    X, y = np.c_[z + a / 10, z + c / 10], z + PARTNER / 10
    singles = [ix.mutual_info(column, y, given=Z) for column in X.T]
    assert ix.mutual_info_scores(X, y, given=Z) == pytest.approx(singles)


def test_an_effect_that_cannot_be_learned_is_reported():
    given, noise = np.random.default_rng(0).normal(size=(2, 2, 2 * N))
    with pytest.warns(ix.EstimateWarning, match="more intricate"):
        ix.mutual_info(*np.sin(9 * given.prod(axis=0)) + noise / 100, given=given.T)


def test_bad_options_are_named():
    with pytest.raises(TypeError, match="method must be an object"):
        ix.Detrended("knn")
    with pytest.raises(ValueError, match="conditioning must be"):
        ix.Detrended(conditioning="none")


def test_slight_noise_is_not_taken_for_a_monotone_function_of_the_condition():
    z, shared, own = np.random.default_rng(0).normal(size=(3, 1000))
    found = ix.mutual_info(z + 1e-4 * shared, 0.8 * shared + 0.6 * own, given=z)
    assert found == pytest.approx(-np.log(0.6), abs=0.1)
