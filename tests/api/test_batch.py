"""Scores and matrices: each entry is the single call, and frames come back labelled."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import infoxide as ix
from infoxide._estimators import batch

N = 600
_rng = np.random.default_rng(0)
x, e, u, z = _rng.normal(size=(4, N))
COLUMNS = {
    "float": x + z,
    "rounded": (x + e).round(1),
    "integer": (9 * (x + u)).astype(int),
    "word": np.where(e > 0, "a", np.where(x > 0, "b", "c")),
    "flag": u > 0,
    "constant": np.ones(N),
}
Y = x + _rng.normal(size=N)


@pytest.mark.parametrize("given", [None, z, z > 0], ids=["plain", "measured", "labels"])
@pytest.mark.parametrize("method", ["auto", "knn", "gaussian", "kde"])
def test_each_entry_is_the_single_call(method, given):
    options, columns = {"method": method, "given": given}, list(COLUMNS.values())
    scores = ix.mutual_info_scores(COLUMNS, Y, **options)
    same = partial(pytest.approx, rel=0, abs=1e-12 * (method == "gaussian"))
    assert scores.tolist() == same([ix.mutual_info(column, Y, **options) for column in columns])
    matrix = ix.mutual_info_matrix(COLUMNS, **options)
    for i, j in zip(*np.triu_indices(len(columns), 1), strict=True):
        single = ix.mutual_info(columns[i], columns[j], **options)
        assert matrix[i, j] == matrix[j, i] == same(single)


def counts_and_more(rows):
    """Sparse counts, a copy, rare classes, and columns that are mostly zeros or one sign."""
    rng = np.random.default_rng(2)
    size = rng.gamma(2, size=(rows, 1))
    counts = rng.poisson(size * [0.01, 0.1, 1, 5, 40])
    return {
        **{f"count {i}": column for i, column in enumerate(counts.T)},
        **{f"float {i}": column.astype(float) for i, column in enumerate(counts.T[1:])},
        "normalised": np.log1p(counts[:, 2] / size[:, 0]),
        "size": size[:, 0],
        "rare": rng.zipf(1.6, rows).astype(str),
        "flag": size[:, 0] > 2,
    }


METHODS = ["auto", "knn", ix.KNN(k=2, variant=2, marginals="standard"), "gaussian", "edge"]
METHODS += [ix.Discrete(each) for each in ("adjusted", "miller-madow", None)]


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("rows", [12, 700])
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_blocks_of_tied_columns_match_single_calls(method, rows):
    assert_matches_single_calls(counts_and_more(rows), method)


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize(("rows", "share"), [(12, 0.3), (700, 0.002), (700, 0.3)])
@pytest.mark.parametrize("method", [*METHODS[:3], ix.KNN(k=2, variant=2), *METHODS[5:]], ids=repr)
def test_blocks_with_gaps_match_single_calls(method, rows, share):
    rng = np.random.default_rng(6)
    table = pd.DataFrame(counts_and_more(rows)).drop(columns=["count 0", "count 1", "count 3"])
    table = table.assign(smooth=table["size"] + rng.normal(size=rows), sign=table["size"] > 1)
    table = table.assign(rounded=table["smooth"].round(), level=table["size"].round().clip(0, 3))
    table = table.astype({"count 4": "Int64", "flag": "boolean"})
    for name in table.columns.drop(["count 2", "size", "sign"]):
        table.loc[rng.random(rows) < share, name] = None
    assert_matches_single_calls(dict(table.items()), method, nan_policy="omit")


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize("kind", [int, str])
def test_blocks_given_large_classes_match_single_calls(kind):
    table = counts_and_more(700)
    given = np.random.default_rng(7).choice(3, 700, p=[0.7, 0.295, 0.005])
    table = {name: table[name] for name in list(table)[1::2]} | {"flag": table["flag"]}
    table["off in one class"] = np.where(given == 1, 0, table["float 2"] + given)
    assert_matches_single_calls(table, "auto", given=given.astype(kind))


@pytest.mark.parametrize(
    "options", [{"nan_policy": "omit"}, {"given": z > 0}], ids=["gaps", "given"]
)
def test_gaps_and_classes_leave_few_pairs_and_fit_no_model(options, monkeypatch):
    posed, pose = [], batch.pose
    monkeypatch.setattr(batch, "pose", lambda *given: posed.append(1) or pose(*given))
    monkeypatch.setattr("infoxide._auto.unconditional._by_models", None)
    table = np.random.default_rng(8).normal(size=(N, 12))
    table[:, :4], table[:, 4:8] = table[:, :4] > 0, table[:, 4:8].round(1)
    if "given" not in options:
        table[range(12), range(12)] = np.nan
    ix.mutual_info_matrix(table, **options)
    assert len(posed) <= 12


def assert_matches_single_calls(table, method, **options):
    def single(first, second):
        try:
            return ix.mutual_info(first, second, method=method, **options)
        except ValueError:
            return np.nan

    def entry(a, b):
        return np.nan if a is b and method == "auto" else single(a, b)

    singles = np.array([[entry(a, b) for b in table.values()] for a in table.values()])
    matrix = ix.mutual_info_matrix(table, method=method, **options)
    apart = ~np.eye(len(table), dtype=bool) | (method != "auto")
    exact = {"rtol": 0, "atol": 1e-9 * (method == "gaussian")}
    np.testing.assert_allclose(matrix[apart], singles[apart], **exact)
    left, right = (dict(list(table.items())[start::2]) for start in (0, 1))
    across = ix.mutual_info_matrix(left, right, method=method, **options)
    np.testing.assert_array_equal(across, matrix[::2, 1::2])
    with ThreadPoolExecutor(2) as pool:
        tiled = ix.mutual_info_matrix(table, method=method, executor=pool, **options)
    np.testing.assert_array_equal(tiled, matrix)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool])
@pytest.mark.parametrize("given", [None, z > 0], ids=["plain", "given"])
def test_a_sparse_table_gives_what_the_dense_one_does(dtype, given, monkeypatch):
    monkeypatch.setattr("infoxide._estimators.pairs._DENSE_VALUES", 5 * N)
    rates = np.exp(x)[:, None] * np.linspace(0, 1, 12)
    dense = np.random.default_rng(3).poisson(rates).astype(dtype)
    table, target = sparse.csr_array(dense), np.where(u > 1, np.nan, Y)
    options = {"given": given, "nan_policy": "omit"}
    for call, other in [(ix.mutual_info_scores, target), (ix.mutual_info_matrix, None)]:
        np.testing.assert_array_equal(call(table, other, **options), call(dense, other, **options))
    across = ix.mutual_info_matrix(dense[:, :2], ix.labels(sparse.coo_matrix(dense[:, 2:])))
    assert (across == ix.mutual_info_matrix(dense[:, :2], ix.labels(dense[:, 2:]))).all()


def test_a_sparse_table_names_its_bad_column():
    for bad, message in [(np.inf, "is infinite at row 3"), (np.nan, "has 1 missing")]:
        table = sparse.coo_array(([1.0, bad], ([0, 3], [0, 2])), shape=(N, 4))
        with pytest.raises(ValueError, match=rf"X\[:, 2\] {message}"):
            ix.mutual_info_scores(table, Y)
    with pytest.raises(ValueError, match="X has 5 rows but y has 600"):
        ix.mutual_info_scores(sparse.eye_array(5), Y)


def test_a_matrix_takes_little_more_memory_than_its_entries(monkeypatch):
    monkeypatch.setattr("infoxide._estimators.pairs._WIDEST_BLOCK", 128)
    table = np.random.default_rng(4).random((30, 1000)) < 0.5
    tracemalloc.start()
    matrix = ix.mutual_info_matrix(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * matrix.size
    assert matrix[999, 0] == matrix[0, 999] == ix.mutual_info(table[:, 0], table[:, 999])


def test_two_tables_come_back_labelled():
    frame = pd.DataFrame(COLUMNS)
    left, right = frame[["float", "word"]], frame[["rounded", "integer", "flag"]]
    expected = ix.mutual_info_matrix(frame).loc[left.columns, right.columns]
    assert ix.mutual_info_matrix(left, right).equals(expected)
    assert ix.mutual_info_matrix(left, np.c_[x, e]).index.tolist() == ["float", "word"]
    left, right = (pl.DataFrame({name: COLUMNS[name] for name in each}) for each in (left, right))
    assert ix.mutual_info_matrix(left, right).to_dict(as_series=False) == expected.to_dict("list")


def test_copied_rows_are_reported_once():
    table = np.c_[x, e, u][np.random.default_rng(5).integers(N, size=N)]
    with pytest.warns(ix.EstimateWarning, match="repeated rows") as caught:
        ix.mutual_info_matrix(table, method="knn")
    assert len(caught) == 1


def test_frames_come_back_labelled():
    scores, matrix = ix.mutual_info_scores(COLUMNS, Y), ix.mutual_info_matrix(COLUMNS)
    names = list(COLUMNS)
    assert matrix[3, 3] == pytest.approx(ix.entropy(COLUMNS["word"]), abs=1e-4)
    frame = pd.DataFrame(COLUMNS)
    assert ix.mutual_info_scores(frame, Y).equals(pd.Series(scores, names))
    assert ix.mutual_info_matrix(frame).equals(pd.DataFrame(matrix, names, names))
    frame = pl.DataFrame(COLUMNS)
    assert ix.mutual_info_scores(frame, Y).rows() == list(zip(names, scores, strict=True))
    assert ix.mutual_info_matrix(frame).equals(pl.DataFrame(matrix, names))


def test_gaps_in_y_and_in_a_column_are_omitted_together():
    table, target = np.c_[x, np.where(u > 1, np.nan, e)], np.where(z > 1, np.nan, Y)
    singles = [ix.mutual_info(column, target, nan_policy="omit") for column in table.T]
    assert ix.mutual_info_scores(table, target, nan_policy="omit").tolist() == singles
    with pytest.raises(ValueError, match="0 complete rows"):
        ix.mutual_info_scores(table, Y * np.nan, nan_policy="omit")


def test_an_empty_column_gets_nan_and_the_warning_points_at_the_caller():
    with pytest.warns(ix.EstimateWarning, match=r"X\[:, 1\] has 0 complete rows") as caught:
        scores = ix.mutual_info_scores(np.c_[x, x * np.nan], Y, nan_policy="omit")
    assert np.isnan(scores).tolist() == [False, True]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("method", ["knn", "gaussian", ix.Gaussian("raw", corrected=False)])
def test_a_matrix_of_many_columns_keeps_its_order(method):
    table = np.random.default_rng(1).normal(size=(60, 100)) + x[:60, None]
    matrix = ix.mutual_info_matrix(table, method=method, base=2)
    for i, j in [(0, 1), (3, 97), (98, 99)]:
        single = ix.mutual_info(table[:, i], table[:, j], method=method, base=2)
        assert matrix[i, j] == matrix[j, i] == pytest.approx(single, abs=1e-12)
