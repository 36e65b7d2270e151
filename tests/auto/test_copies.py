"""The default merges copied rows, and leaves those that repeat for another reason."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import infoxide as ix
from infoxide._estimators.common.copies import has_copies
from infoxide._inputs import read_paired

TRUE_NATS = -math.log(0.6)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_copies_are_weight_and_no_evidence(random):
    table = random.normal(size=(1_500, 2))
    x, y = table[random.integers(1_500, size=3_000)].T
    assert ix.mutual_info(x, y) == pytest.approx(0, abs=0.05)
    assert ix.mutual_info_matrix(np.c_[x, y])[0, 1] == ix.mutual_info(x, y)
    found = ix.estimate(ix.mutual_info, x, 0.8 * x + 0.6 * y)
    assert found.value == pytest.approx(TRUE_NATS, abs=0.06)
    assert found.pointwise.shape == (3_000,)
    assert found.pointwise.mean() == pytest.approx(found.value)


def test_an_oversampled_class_is_a_weighted_one(random):
    rows = np.r_[np.arange(3_000), random.integers(100, size=2_800)]
    noise, is_rare = random.normal(size=(3_000, 3)), np.arange(3_000) < 100
    found = ix.mutual_info_scores((noise + np.outer(is_rare, [0, 0, 20]))[rows], is_rare[rows])
    assert found == pytest.approx([0, 0, math.log(2)], abs=0.07)


def test_copies_are_found_in_rounded_columns_too(random):
    rows = np.r_[np.arange(3_000), random.integers(60, size=2_800)]
    noise, is_rare = random.normal(size=(3_000, 4))[rows], rows < 60
    assert ix.mutual_info(noise[:, 0].round(2), is_rare) < 0.06
    for scores in (ix.mutual_info_scores, ix.sklearn.mutual_info_classif):
        assert scores(noise.round(1), is_rare).max() < 0.06
    found = ix.mutual_info_scores(noise.round(1), is_rare, pvalue=True, n_resamples=99)
    assert found.qvalue.min() > 0.05


def test_ties_are_left_as_they_are(random):
    x, noise = random.normal(size=(2, 3_000))
    y = 0.8 * x + 0.6 * noise
    for pair in ((x.round(1), y.round(1)), (x.clip(0), y.clip(0)), (x.round(2), y > 1.5)):
        assert not has_copies(sum(read_paired(dict(zip("xy", pair, strict=True))), ()))


FORMS = {
    "integers": lambda codes: codes,
    "whole floats": lambda codes: codes * 1.0,
    "tenths": lambda codes: codes / 10,
    "words": lambda codes: codes.astype(str),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("values", [20, 30])
def test_a_table_of_codes_holds_no_copies(random, form, values):
    x, z, stray = random.integers(values, size=(3, 3_000))
    y = random.permutation(values)[(x + z) % values]
    noisy = np.where(random.random(3_000) < 0.3, stray, y)
    shares = 0.3 / values + 0.7 * (np.arange(values) == 0)
    found = [ix.mutual_info(form(x), form(v), given=form(z)) for v in (y, x + z, noisy, stray)]
    assert found[:2] == pytest.approx([math.log(values)] * 2, abs=0.1)
    assert found[2] == pytest.approx(shares @ np.log(values * shares), rel=0.1)  # a sparse table
    assert found[3] < 0.04


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("accuracy", [0.95, 0.6, 0.3])
@pytest.mark.parametrize("skew", [0, 0.8])
def test_classes_and_their_predictions_are_no_copies(random, form, accuracy, skew):
    shares = random.permutation(np.arange(1, 41) ** -float(skew))
    shares /= shares.sum()
    joint = shares[:, None] * (accuracy * np.eye(40) + (1 - accuracy) / 40)
    x, y = np.divmod(random.choice(40**2, 6_000, p=joint.ravel()), 40)
    truth = (joint * np.log(joint / np.outer(shares, joint.sum(axis=0)))).sum()
    assert ix.mutual_info(form(x), form(y)) == pytest.approx(truth, abs=0.1)
    assert ix.mutual_info_scores(form(x)[:, None], form(y))[0] == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("width", [2, 3])
def test_copied_rows_of_integers_are_still_found(random, width):
    table = random.integers(50, size=(300, width))
    for rows in (random.integers(300, size=1_500), np.arange(300).repeat(3)):
        x, y = table[rows, 0], table[rows, 1:]
        assert ix.mutual_info(ix.continuous(x), ix.continuous(y)) < 0.1
        with warnings.catch_warnings(action="ignore"):
            assert ix.mutual_info(x, y) < 0.1


@pytest.mark.parametrize("call", [ix.mutual_info, ix.mutual_info_scores])
def test_integers_that_may_be_codes_or_copies_say_so(random, call):
    x, y = random.integers(50, size=(2, 300)).repeat(3, axis=1)
    with pytest.warns(ix.EstimateWarning, match="taken for copies.*ix.labels"):
        call(x[:, None], y)


@pytest.mark.parametrize("values", [2, 5, 17])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_copies_show_in_many_coarse_columns(random, form, values):
    answers, is_rare = form(random.integers(values, size=(400, 36))), np.arange(400) < 20
    rows = random.permutation(np.r_[:400, random.integers(20, size=360)])
    with warnings.catch_warnings(action="ignore"):
        assert ix.mutual_info(answers[rows], is_rare[rows]) < 0.3  # unmerged, log(2)
        found = ix.mutual_info_scores(answers[rows], is_rare[rows], pvalue=True, n_resamples=39)
    assert np.mean(found.pvalue < 0.05) < 0.2


@pytest.mark.parametrize("agreement", [0.9, 0.98, 1])
def test_many_raters_who_agree_make_no_copies(random, agreement):
    truth, guesses = random.integers(30, size=(2_000, 1)), random.integers(30, size=(2_000, 12))
    ratings = np.where(random.random(guesses.shape) < agreement, truth, guesses)
    for table in (ratings, ratings.astype(str), np.eye(30, dtype=bool)[truth[:, 0]]):
        assert not has_copies(read_paired({"x": table})[0])


@pytest.mark.parametrize("part", ["day", "day_of_week"])
def test_a_date_tells_its_parts(random, part):
    dates = pd.Timestamp("2021") + pd.to_timedelta(random.integers(365, size=6_000), "D")
    parts = getattr(dates, part).to_numpy()
    for form in (dates.to_numpy(), dates.strftime("%Y%m%d").astype(int).to_numpy()):
        assert ix.mutual_info(form, parts) == pytest.approx(ix.entropy(ix.labels(parts)), abs=0.1)


@pytest.mark.filterwarnings("ignore:.*too few for the classes")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("largest", [100, 99_999])
def test_ids_that_go_together_tell_as_much_as_words(seed, largest):
    random = np.random.default_rng(seed)
    ids, shares = random.permutation(largest)[:100], random.dirichlet(np.ones(100))
    ends, traffic = random.choice(ids, (2, 400), p=shares), random.lognormal(0, 1.2, 400)
    routes = random.choice(ends, 5_000, p=traffic / traffic.sum(), axis=1)
    for x, y in (routes, (routes[0], routes[0] % 7)):
        assert ix.mutual_info(x, y) == pytest.approx(
            ix.mutual_info(x.astype(str), y.astype(str)), rel=0.12
        )


def test_row_numbers_hide_no_copies(random):
    table = np.c_[np.arange(1_000), random.normal(size=(1_000, 3))]
    assert has_copies(read_paired({"x": table[random.integers(1_000, size=1_000)]})[0])


@pytest.mark.parametrize("unit", [1, 0.1])
def test_copies_show_among_values_heaped_on_round_numbers(random, unit):
    ages = random.normal(50, 15, (2, 1_500)).round()
    heaped = unit * np.where(random.random(ages.shape) < 0.5, 5 * (ages / 5).round(), ages)
    assert ix.mutual_info(*heaped[:, random.integers(1_500, size=3_000)]) < 0.1


@pytest.mark.parametrize(("width", "digits"), [(1, 9), (2, 9), (2, 2), (8, 4)])
@pytest.mark.parametrize("sites", [30, 100])
def test_visits_to_a_site_are_no_copies(random, sites, width, digits):
    traits, site = (
        random.normal(size=(sites, width)).round(digits),
        random.integers(sites, size=4_000),
    )
    chances = np.resize([0.1, 0.9], sites)
    truth = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)
    found = ix.mutual_info(traits[site], random.random(4_000) < chances[site])
    assert found == pytest.approx(truth, abs=0.05)
    assert ix.mutual_info(traits[site], random.random(4_000) < 0.3) < 0.02


def test_copied_visits_show_in_a_finer_outcome(random):
    traits = random.normal(size=(300, 2))[random.integers(300, size=1_500)]
    table = np.c_[traits, random.normal(size=1_500).round(1)]
    assert not has_copies(read_paired({"x": table})[0])
    assert has_copies(read_paired({"x": table[random.integers(1_500, size=1_500)]})[0])


@pytest.mark.parametrize("dense_values", [1 << 23, 1])
def test_copies_are_merged_in_a_sparse_table_too(random, monkeypatch, dense_values):
    monkeypatch.setattr("infoxide._estimators.pairs._DENSE_VALUES", dense_values)
    rows = np.r_[:400, random.integers(20, size=360)]
    counts, is_rare = random.poisson(0.7, (400, 40))[rows], rows < 20
    found = ix.mutual_info_scores(sparse.csr_array(counts), is_rare)
    assert found == pytest.approx(ix.mutual_info_scores(counts, is_rare))
    found = ix.mutual_info_scores(sparse.csr_array(counts), is_rare, pvalue=True, n_resamples=39)
    assert np.mean(found.pvalue < 0.05) < 0.2


@pytest.mark.filterwarnings("ignore:39 resamples")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_show_in_many_columns_that_are_mostly_zero(random, form):
    rows = np.r_[:600, random.integers(30, size=540)]
    counts = random.poisson(0.04, (600, 200))[rows]
    found = ix.mutual_info_scores(form(counts), rows < 30, pvalue=True, n_resamples=39)
    assert np.mean(found.pvalue < 0.05) < 0.1


def test_empty_rows_are_no_copies(random):
    counts = random.poisson(0.3, (600, 100)) * (random.random((600, 1)) < 0.9)
    assert not has_copies(read_paired({"x": counts})[0])


@pytest.mark.parametrize("rows", [300, 2_000])
def test_a_price_and_its_discounts_in_cents_are_no_copies(random, rows):
    price = random.choice(random.lognormal(3, 1, 40).round(2), rows)
    paid = (price * random.choice([1, 0.9, 0.75], rows)).round(2)
    assert not has_copies(read_paired({"x": np.c_[price, paid]})[0])
    fine = np.c_[price, paid, random.normal(size=rows)][random.integers(rows, size=rows)]
    assert has_copies(read_paired({"x": fine})[0])
