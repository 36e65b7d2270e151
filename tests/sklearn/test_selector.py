"""The feature selector: what it picks, what it reads, and its place in scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import infoxide as ix
from infoxide.sklearn import MutualInfoSelector

a, b, c, d, e = np.random.default_rng(0).normal(size=(5, 1_500))
COLUMNS = {
    "id": [f"row {i}" for i in range(1_500)],
    "word": [None if v > 2 else "up" if v > 0 else "down" for v in a],
    "noise": d,
    "often missing": np.where(b > 0, np.nan, e),
    "constant": np.ones(1_500),
    "time": (c * 1e12).astype("datetime64[ns]"),
}
TARGET = (a > 0) + 1.0 * (b > 0) + c / 2 > 1
USEFUL = ["word", "often missing", "time"]


@parametrize_with_checks([MutualInfoSelector(2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", ["cmim", "mrmr"])
@pytest.mark.parametrize("classify", [False, True])
def test_eight_sources_are_found_among_near_copies(criterion, classify):
    rng = np.random.default_rng(1)
    sources = rng.normal(size=(5_000, 8))
    copies = np.repeat(sources, 5, axis=1) + 0.1 * rng.normal(size=(5_000, 40))
    X = np.c_[copies, rng.normal(size=(5_000, 60))]
    y = sources @ np.linspace(1, 1.5, 8) + 0.5 * rng.normal(size=5_000)
    chosen = MutualInfoSelector(8, criterion=criterion).fit(X, y > 0 if classify else y).selected_
    assert sorted(chosen // 5) == list(range(8))


@pytest.mark.parametrize("criterion", ["cmim", "jmi", "mrmr", "mim"])
def test_each_criterion_is_its_definition(criterion):
    rng = np.random.default_rng(1)
    X = (rng.integers(2, size=(900, 7)) + rng.integers(2, size=(900, 1))).astype(str)
    y = (X.astype(int) @ np.arange(7) + rng.normal(size=900) * 3) > 21

    def merit(column, chosen):
        alone = ix.mutual_info(column, y)
        if not chosen or criterion == "mim":
            return alone
        if criterion == "mrmr":
            return alone - np.mean([ix.mutual_info(column, X[:, s]) for s in chosen])
        terms = [ix.mutual_info(column, y, given=X[:, s]) for s in chosen]
        return min(terms) if criterion == "cmim" else np.mean(terms)

    chosen, gains = [], []
    for _ in range(4):
        gain, best = max((merit(X[:, i], chosen), i) for i in range(7) if i not in chosen)
        chosen.append(best)
        gains.append(gain)
    selector = MutualInfoSelector(4, criterion=criterion).fit(X, y)
    assert selector.selected_.tolist() == chosen
    assert selector.gains_ == pytest.approx(gains)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_names_and_types(frame):
    X = frame(COLUMNS)
    selector = MutualInfoSelector(3).fit(X, TARGET)
    assert selector.get_feature_names_out().tolist() == USEFUL
    assert selector.transform(X).equals(X[USEFUL])
    assert selector.scores_[[0, 4]].tolist() == [0, 0]
    for name, kind in [("pandas", pd.DataFrame), ("polars", pl.DataFrame)]:
        found = selector.set_output(transform=name).transform(X)
        assert isinstance(found, kind)
        assert list(found.columns) == USEFUL
    with pytest.raises(ValueError, match="feature names"):
        selector.transform(X[list(COLUMNS)[::-1]])


def test_it_works_in_a_cross_validated_pipeline():
    X = pd.DataFrame(COLUMNS).astype({"word": "category"}).assign(time=c)
    model = make_pipeline(MutualInfoSelector(3), HistGradientBoostingClassifier(max_iter=10))
    assert cross_val_score(model, X, TARGET, cv=3).min() > 0.8  # trees see the gaps too


def test_units_outliers_and_spelling_change_nothing():
    X, y = np.c_[a, b, c, d], a + b**2
    expected = MutualInfoSelector(2).fit(X, y)
    changed = np.c_[1e-30 * a, b + 1e6, np.exp(9 * c), d]
    assert np.array_equal(MutualInfoSelector(2).fit(changed, y**3).scores_, expected.scores_)
    codes = np.random.default_rng(1).integers(60, size=1_500)
    pairs = [{"class": kind, "noise": d} for kind in (codes, codes.astype(str))]
    scores = [MutualInfoSelector(1).fit(pd.DataFrame(X), a[codes] > 0).scores_ for X in pairs]
    assert np.array_equal(*scores)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"criterion": "best"}, a, "criterion must be"),
        ({"n_features_to_select": 0}, a, "at least 1"),
        ({}, np.where(a > 2, np.nan, a), "y has missing"),
        ({}, a[1:], "1,500 rows"),
        ({}, a.astype(str), "id column"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(ValueError, match=message):
        MutualInfoSelector(**options).fit(pd.DataFrame(COLUMNS), y)


@pytest.mark.parametrize("library", [pd, pl])
def test_inverse_transform_keeps_times_and_gaps(library):
    days, size, noise = np.random.default_rng(0).integers(100, size=(3, 500))
    times = np.datetime64("2020-01-01", "us") + days.astype("m8[D]")
    X = library.DataFrame({"time": times, "noise": noise, "size": np.r_[np.nan, size[1:]]})
    selector = MutualInfoSelector(2).fit(X, 1.0 * days + size)
    whole = selector.inverse_transform(selector.transform(X))
    assert whole[:, 0].tolist() == times.tolist()
    assert whole[1:, 1:].tolist() == [[0, each] for each in size[1:]]
    with pytest.raises(ValueError, match="the 2 columns"):
        selector.inverse_transform(X)


def test_groups_choose_the_columns_that_serve_new_subjects():
    rng, subject = np.random.default_rng(0), np.arange(60).repeat(20)
    signal = rng.normal(size=1_200)
    y = 2 * rng.normal(size=60)[subject] + signal
    X = pd.DataFrame(
        {"id": subject.astype(str), "trait": rng.normal(size=60)[subject], "signal": signal}
    )
    selector = MutualInfoSelector(1)
    assert selector.fit(X[["id", "signal"]], y).selected_.tolist() == [0]
    assert selector.fit(X, y).selected_.tolist() == [2]  # the trait shows the subjects
    assert selector.fit(X, y, groups=subject).selected_.tolist() == [2]
    assert selector.scores_[:2].max() < 0.04
    scores = ix.sklearn.mutual_info_regression(X.iloc[:, 1:], y, groups=subject)
    assert scores[0] < 0.05 < scores[1]


def test_sample_weights_choose_for_the_weighted_rows():
    X = np.random.default_rng(0).normal(size=(2_000, 3))
    is_rare = X[:, 2] > 1
    y, weights = np.where(is_rare, X[:, 1], X[:, 0]) > 0, np.where(is_rare, 50, 1)
    for options, best in (({}, 0), ({"sample_weight": weights}, 1)):
        assert MutualInfoSelector(1).fit(X, y, **options).selected_.tolist() == [best]
        assert ix.sklearn.mutual_info_classif(X, y, **options).argmax() == best


def test_an_oversampled_class_does_not_make_noise_a_feature():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(2_000), rng.integers(20, size=1_900)]
    X, y = rng.normal(size=(2_000, 10))[rows], rows < 20
    assert MutualInfoSelector(1).fit(X, y).scores_.mean() < 0.04
