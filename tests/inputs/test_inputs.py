"""The door: the same data give the same bits in every container, and bad data a clear error."""

import datetime
import decimal
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import infoxide as ix
from infoxide._estimators import METHODS
from infoxide._inputs import Kind, rank_together, read_paired

N = 1200
_rng = np.random.default_rng(0)
LEVELS = _rng.integers(100, size=N)
CLASSES = _rng.integers(4, size=N)
WORDS = np.array(["ant", "bee", "cat", "\u72ac"])[CLASSES]
TARGET = LEVELS / 30 + CLASSES % 2 + _rng.normal(size=N)
GAPS = _rng.random(N) < 0.1
FLOATS = LEVELS.astype(float)
VECTORS = np.c_[FLOATS, CLASSES]
DAYS = np.datetime64("2020-01-01") + LEVELS
Animal = enum.Enum("Animal", "a b c d")
quick = settings(
    max_examples=25, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
)  # shrinking would take minutes where the default trains


def holes(values):
    return [None if gap else value for gap, value in zip(GAPS, values.tolist(), strict=True)]


CONTINUOUS_INPUTS = {
    **{dtype: FLOATS.astype(dtype) for dtype in ("f2", "f4", ">f8", "longdouble", "O")},
    "unaligned": np.frombuffer(b"." + FLOATS.tobytes(), offset=1),
    "list": FLOATS.tolist(),
    "tuple of rows": tuple((value,) for value in FLOATS),
    "four axes": FLOATS.reshape(N, 1, 1, 1),
    "nothing masked": np.ma.masked_less(FLOATS, 0),
    "records": np.rec.fromarrays([FLOATS], names="a"),
    "dict": {"a": FLOATS},
    "decimals": [decimal.Decimal(int(level)) / 10 for level in LEVELS],
    "days": DAYS,
    "dates": DAYS.tolist(),
    "durations": LEVELS.astype("m8[ns]"),
    "timedeltas": [datetime.timedelta(hours=int(level)) for level in LEVELS],
    "pandas": pd.Series(FLOATS),
    "pandas frame": pd.DataFrame({0: FLOATS}),
    "pandas column levels": pd.DataFrame({("a", "mean"): FLOATS}),
    "pandas index": pd.Index(FLOATS),
    "pandas objects": pd.Series(FLOATS, dtype=object),
    "pandas nullable": pd.Series(FLOATS, dtype="Float32"),
    "pandas sparse": pd.Series(FLOATS, dtype="Sparse[float]"),
    "pandas arrow": pd.Series(FLOATS, dtype="double[pyarrow]"),
    "pandas zoned": pd.Series(DAYS).dt.tz_localize(datetime.timezone(datetime.timedelta(hours=2))),
    "pandas periods": pd.Series(DAYS).dt.to_period("D"),
    "polars": pl.Series(FLOATS),
    "polars dates": pl.DataFrame({"a": DAYS}),
    "polars times": pl.Series([datetime.time(v // 60, v % 60) for v in LEVELS.tolist()]),
    "polars decimals": pl.Series(LEVELS).cast(pl.Decimal(9, 2)),
    "polars arrays": pl.Series(FLOATS[:, None]),
    "polars lists": pl.Series(FLOATS[:, None].tolist()),
    "arrow": pa.table({"a": FLOATS}),
    "arrow array": pa.array(FLOATS),
    "arrow batch": pa.record_batch({"a": FLOATS}),
    "arrow runs": pc.run_end_encode(FLOATS),
    "arrow struct": pa.array([{"a": value} for value in FLOATS]),
    "arrow tensors": pa.FixedShapeTensorArray.from_numpy_ndarray(FLOATS.reshape(N, 1, 1)),
    "arrow zoned": pa.array(DAYS.astype("M8[s]"), pa.timestamp("s", "Asia/Tokyo")),
    "arrow halves": pa.array(FLOATS.astype("f2")),
    "polars struct": pl.DataFrame({"a": FLOATS}).to_struct(),
    "pandas arrow dates": pd.Index(DAYS.tolist(), dtype="date32[pyarrow]"),
    "pandas zoned index": pd.DatetimeIndex(DAYS, tz="Asia/Tokyo"),
    "pandas levels": pd.MultiIndex.from_arrays([FLOATS]),
    "list of tensors": list(torch.tensor(FLOATS[:, None], dtype=torch.bfloat16).requires_grad_()),
    "tensor": torch.tensor(FLOATS, requires_grad=True),
    "bfloat16": torch.tensor(FLOATS, dtype=torch.bfloat16),
}
LABELS = {
    "strings": WORDS,
    "strided strings": np.repeat(WORDS, 2)[::2],
    "bytes": np.char.encode(WORDS, "utf-8"),
    "list": WORDS.tolist(),
    "objects": WORDS.astype(object),
    "enums": [Animal(code + 1) for code in CLASSES],
    "marked floats": ix.labels(CLASSES / 7),
    "marked tensor": ix.labels(torch.tensor(CLASSES)),
    "marked series": ix.labels(pd.Series(CLASSES)),
    "pandas": pd.Series(WORDS),
    "pandas objects": pd.Series(WORDS, dtype=object),
    "pandas categories": pd.Series(CLASSES * 1.5, dtype="category"),
    "pandas categorical": pd.Categorical(CLASSES, categories=range(9)),
    "pandas bins": pd.cut(pd.Series(CLASSES), 4),
    "pandas intervals": pd.Series(pd.IntervalIndex.from_arrays(CLASSES, CLASSES + 1)),
    "polars": pl.Series(WORDS),
    "polars categories": pl.Series(WORDS).cast(pl.Categorical),
    "polars enum": pl.Series(WORDS).cast(pl.Enum(np.unique(WORDS).tolist())),
    "arrow": pa.table({"a": WORDS}),
    "arrow views": pa.array(WORDS.tolist(), pa.string_view()),
    "arrow dictionary array": pa.array(CLASSES).dictionary_encode(),
    "arrow dictionary batch": pa.record_batch({"a": pa.array(CLASSES).dictionary_encode()}),
    "arrow dictionary chunks": pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in np.split(CLASSES, 400)]
    ),
    "pandas arrow dictionary": pd.arrays.ArrowExtensionArray(pa.array(CLASSES).dictionary_encode()),
    "pandas arrow strings": pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
    "numpy strings": WORDS.astype("T"),
    "arrow dictionary": pa.table({"a": pa.array(CLASSES).dictionary_encode()}),
}
INTEGERS = {
    **{dtype: LEVELS.astype(dtype) for dtype in ("i1", "u1", ">i2", "u4", "u8", "O")},
    "beyond int64": LEVELS.astype("u8") + np.uint64(2**63 - 50),
    "pandas nullable": pd.Series(LEVELS, dtype="UInt8"),
    "polars": pl.Series(LEVELS, dtype=pl.Int16),
    "polars wide": pl.DataFrame({"a": LEVELS}).cast(pl.Int128),
    "tensor": torch.tensor(LEVELS),
}
WITH_GAPS = {
    "NaN": (np.where(GAPS, np.nan, FLOATS), FLOATS),
    "None": (holes(FLOATS), FLOATS),
    "masked infinity": (np.ma.masked_invalid(np.where(GAPS, np.inf, FLOATS)), FLOATS),
    "NaT": (np.where(GAPS, np.datetime64("NaT"), DAYS), FLOATS),
    "pandas integers": (pd.Series(holes(LEVELS + 2**60), dtype="Int64"), LEVELS),
    "pandas integer array": (pd.array(holes(LEVELS + 2**60), dtype="Int64"), LEVELS),
    "pandas booleans": (pd.Series(holes(CLASSES > 1), dtype="boolean"), CLASSES > 1),
    "pandas strings": (pd.Series(holes(WORDS)), WORDS),
    "pandas objects": (pd.Series(holes(WORDS), dtype=object), WORDS),
    "pandas categories": (pd.Series(holes(WORDS), dtype="category"), WORDS),
    "polars NaN": (pl.Series(np.where(GAPS, np.nan, FLOATS)), FLOATS),
    "polars integers": (pl.Series(holes(LEVELS + 2**60)), LEVELS),
    "polars strings": (pl.Series(holes(WORDS)), WORDS),
    "arrow strings": (pa.table({"a": holes(WORDS)}), WORDS),
    "arrow integers": (pa.array(holes(LEVELS + 2**60)), LEVELS),
    "arrow booleans": (pa.record_batch({"a": holes(CLASSES > 1)}), CLASSES > 1),
    "arrow dictionary": (pa.array(holes(CLASSES)).dictionary_encode(), WORDS),
    "arrow encoded null": (pa.array(holes(CLASSES)).dictionary_encode("encode"), WORDS),
    "arrow struct": (pa.array(holes(np.array([{"a": v} for v in FLOATS]))), FLOATS),
    "pandas integer index": (pd.Index(holes(LEVELS + 2**60), dtype="Int64"), LEVELS),
    "pandas arrow integers": (pd.Series(holes(LEVELS + 2**60), dtype="int64[pyarrow]"), LEVELS),
    "list of vectors": (holes(VECTORS), VECTORS),
    "pandas vectors": (pd.Series(holes(VECTORS)), VECTORS),
    "pandas reindexed vectors": (pd.Series(list(VECTORS))[~GAPS].reindex(range(N)), VECTORS),
    "pandas tensors": (pd.Series(holes(VECTORS)).map(torch.tensor, na_action="ignore"), VECTORS),
    "pandas arrow vectors": (pd.arrays.ArrowExtensionArray(pa.array(holes(VECTORS))), VECTORS),
    "polars vectors": (pl.Series(holes(VECTORS)), VECTORS),
    "polars arrays": (pl.Series(holes(VECTORS), dtype=pl.Array(pl.Float64, 2)), VECTORS),
    "arrow vectors": (pa.array(holes(VECTORS), pa.list_(pa.float64(), 2)), VECTORS),
    "a gap in a vector": (
        [[None if g else a, b] for g, (a, b) in zip(GAPS, VECTORS, strict=True)],
        VECTORS,
    ),
    "marked NaN": (ix.labels(np.where(GAPS, np.nan, CLASSES)), WORDS),
}


def cases(kind, table, plain):
    return [pytest.param(data, kind, plain, id=f"{kind.name} {key}") for key, data in table.items()]


@pytest.mark.parametrize(
    ("data", "kind", "plain"),
    cases(Kind.CONTINUOUS, CONTINUOUS_INPUTS, FLOATS)
    + cases(Kind.CATEGORICAL, LABELS, ix.labels(CLASSES))
    + cases(Kind.INTEGER, INTEGERS, LEVELS),
)
def test_every_container_gives_the_same_bits(data, kind, plain):
    [[column]] = read_paired({"x": data})
    assert column.kind is kind
    assert ix.mutual_info(data, TARGET) == ix.mutual_info(plain, TARGET)


@pytest.mark.parametrize("case", WITH_GAPS)
def test_gaps_are_refused_or_omitted(case):
    data, plain = WITH_GAPS[case]
    with pytest.raises(ValueError, match=f"{GAPS.sum()} missing.*row {GAPS.argmax()}.*nan_policy"):
        ix.mutual_info(data, TARGET)
    omitted = ix.mutual_info(data, TARGET, nan_policy="omit")
    assert omitted == ix.mutual_info(plain[~GAPS], TARGET[~GAPS])


@pytest.mark.parametrize("library", [pd, pl])
def test_two_samples_are_matched_by_name_and_by_label(library):
    first = library.DataFrame({"word": WORDS[:600], "size": TARGET[:600]})
    second = library.DataFrame({"size": TARGET[600:] + 1, "word": WORDS[600:]})
    codes = [
        {"c": ix.labels(c), "t": t}
        for c, t in zip(*(np.split(v, 2) for v in (CLASSES, TARGET)), strict=True)
    ]
    codes[1]["t"] = codes[1]["t"] + 1
    assert ix.divergence(first, second) == ix.divergence(*codes)
    with pytest.raises(ValueError, match="must match"):
        ix.divergence(first, library.DataFrame({"other": TARGET, "word": WORDS}))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("odd", [0, 9, 149, 299])
@pytest.mark.parametrize("values", [["a", "b"], [True, False], np.float32([0.1, 0.2])])
def test_a_wide_mixed_frame_is_read_like_its_columns(library, odd, values):
    rng = np.random.default_rng(odd)
    columns = {f"c{j}": rng.normal(size=30) for j in range(300)}
    columns |= {f"c{j}": rng.integers(9, size=30) for j in range(20, 30)}
    columns[f"c{odd}"], columns["c200"][3] = rng.choice(values, 30), np.nan
    found, expected = (read_paired({"x": x})[0] for x in (library.DataFrame(columns), columns))
    rank_together([column for column in found if column.missing is None])
    for ours, alone in zip(found, expected, strict=True):
        assert (ours.name, ours.kind) == (alone.name, alone.kind)
        assert ours.is_categorical or ours.values.dtype == alone.values.dtype
        np.testing.assert_array_equal(ours.missing, alone.missing)
        if ours.missing is None:
            np.testing.assert_array_equal(ours.ranks.order(), alone.ranks.order())


def test_two_samples_meet_in_one_unit():
    later = DAYS + 10
    assert ix.divergence(DAYS, later.astype("M8[ns]")) == pytest.approx(
        ix.divergence(DAYS.astype("M8[ns]"), later.astype("M8[ns]"))
    )
    big = 2**60 + CLASSES
    some = np.r_[:99, np.flatnonzero(CLASSES == 0)]
    assert ix.divergence(big.astype("u8"), big[some]) == ix.divergence(CLASSES, CLASSES[some]) > 0


def test_integers_in_given_and_entropy_are_categorical_where_they_repeat():
    assert ix.entropy(CLASSES * 1000) == ix.entropy(WORDS)
    fine = (1000 * TARGET).astype(int)
    assert ix.entropy(fine) == ix.entropy(fine * 1.0)
    assert ix.mutual_info(FLOATS, TARGET, given=CLASSES) == ix.mutual_info(
        FLOATS, TARGET, given=WORDS
    )
    assert ix.entropy(np.c_[LEVELS, fine]) == pytest.approx(
        ix.entropy(np.c_[FLOATS, fine]), abs=0.1
    )


def test_a_long_periodic_column_is_judged_without_coding_it():
    [[column]] = read_paired({"x": np.tile(np.arange(8, dtype="u1"), 2**20)})
    assert column.read_as(Kind.CATEGORICAL).glimpse.classes == 8


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "got NoneType"),
        (3.0, "got float"),
        ("text", "got str"),
        ({1.0, 2.0}, "got set"),
        (iter(FLOATS), "must be an array"),
        ({}, "no columns"),
        (pd.DataFrame(index=range(N)), "no columns"),
        (np.empty((N, 0)), "empty"),
        ([[1.0], [1.0, 2.0]], "unequal length"),
        (pl.Series([[1.0], [1.0, 2.0]] * (N // 2)), "unequal length"),
        ([1.0, "a"] * (N // 2), "float, str"),
        ([10**30] * N, "beyond 64 bits"),
        (FLOATS[None], "first axis"),
        ([None, [1.0], [1.0, 2.0]], "unequal length"),
        (pa.table({"a": FLOATS}).to_reader(), "read_all"),
        (pl.LazyFrame({"a": FLOATS}), "collect"),
        (pd.DataFrame(np.ones((N, 2)), columns=["a", "a"]), "named 'a'"),
        (torch.tensor(FLOATS).to_sparse(), "sparse"),
        (pd.DataFrame({"a": FLOATS, "b": np.where(GAPS, -np.inf, 0)}), r"x\['b'\] is infinite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_are_named(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ix.mutual_info(data, TARGET)


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"alpha": np.nan},
        {"alpha": "2"},
        {"base": 1},
        {"nan_policy": "drop"},
        {"rng": -1},
        {"rng": 0.5},
        {"method": "ksg"},
        {"method": ix.KNN},
    ],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must be"):
        ix.mutual_info(FLOATS, TARGET, **options)


def test_options_do_what_they_say():
    nats = ix.mutual_info(FLOATS, TARGET)
    assert ix.mutual_info(FLOATS, TARGET, base=2) == pytest.approx(nats / np.log(2))
    seeds = [0, 1, None, np.random.default_rng(0)]
    values = [ix.mutual_info(FLOATS, TARGET, rng=rng) for rng in seeds]
    assert len(set(values)) == 4
    assert values == pytest.approx([nats] * 4, abs=0.05)


DTYPES = st.sampled_from(["?", "i1", "u8", "i8", "f2", "f4", "f8", ">f8", "U2", "M8[s]"])


@st.composite
def tables(draw, count):
    rows = draw(st.sampled_from([1, 2, 5, 6, 12, 40, 120]))
    shapes = st.sampled_from([(rows,), (rows, 2), (rows, 3)])
    finite = {"allow_nan": False, "allow_infinity": False}
    return [draw(arrays.arrays(draw(DTYPES), draw(shapes), elements=finite)) for _ in range(count)]


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize(
    "method", ["auto", *(ix.Critic(0.01) if each is ix.Critic else each.name for each in METHODS)]
)
@quick
@given(tables(3), st.sampled_from([1, 1, 0.5, 2]))
def test_any_data_give_a_finite_number_or_a_clear_error(method, data, alpha):
    x, y, z = data
    before = [each.tobytes() for each in data]
    calls = [
        (ix.entropy, [x], {}),
        (ix.entropy, [x], {"given": z}),
        (ix.mutual_info, [x, y], {}),
        (ix.mutual_info, [x, y], {"given": z}),
        (ix.total_correlation, data, {}),
        (ix.divergence, np.array_split(x, 2), {}),
        (ix.divergence, [x, y], {}),
    ]
    for call, arguments, options in calls:
        try:
            value = call(*arguments, alpha=alpha, method=method, **options)
        except (ValueError, TypeError) as error:
            # Ours name a remedy or a requirement. Those that leak from NumPy do not.
            assert any(word in str(error) for word in (";", "needs", ". Use", "is empty")), error  # noqa: PT017
        else:
            assert type(value) is float
            assert np.isfinite(value)
    assert [each.tobytes() for each in data] == before


@pytest.mark.filterwarnings("ignore::infoxide.EstimateWarning")
@pytest.mark.parametrize(("digits", "power"), [(0, 0), (1, -200), (9, 200)])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_dependence_ignores_increasing_maps_and_the_order_of_arguments(digits, power, dims):
    x, noise = np.random.default_rng(0).normal(size=(2, 150, dims))
    x, y = x.round(digits), (x + noise).round(digits)
    # A few whole values would otherwise count as categories.
    plain, mapped = (map(ix.continuous, pair) for pair in [(x, y), (np.exp(y), x**3 * 10.0**power)])
    assert ix.mutual_info(*plain) == ix.mutual_info(*mapped)


HOURS = pd.date_range("2020", periods=N, freq="h", tz="UTC")
DATES = pd.date_range("2020", periods=N)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pd.RangeIndex(N), pd.Index(range(N), dtype="Int64")),
        (pd.Index(range(N), dtype="int32[pyarrow]"), pd.Index(np.arange(N, dtype=float))),
        (pd.Index(holes(LEVELS), dtype="Int64"), pd.Index(np.where(GAPS, np.nan, LEVELS))),
        (pd.CategoricalIndex(WORDS), pd.Index(WORDS, dtype=pd.ArrowDtype(pa.string()))),
        (HOURS, HOURS.tz_convert("Asia/Tokyo").as_unit("s")),
        (HOURS, HOURS.astype("timestamp[ms, tz=UTC][pyarrow]")),
        (DATES, pd.Index(DATES.date)),
        (
            pd.MultiIndex.from_arrays([LEVELS, HOURS]),
            pd.MultiIndex.from_arrays([pd.array(LEVELS), HOURS.tz_convert("Asia/Tokyo")]),
        ),
    ],
)
def test_indexes_are_compared_by_value(first, second):
    x = pd.Series(FLOATS, first)
    assert ix.mutual_info(x, pd.Series(TARGET, second)) == ix.mutual_info(FLOATS, TARGET)
    with pytest.raises(ValueError, match="different indexes"):
        ix.mutual_info(x, pd.Series(TARGET, second[::-1]))


def test_one_clock_time_in_two_zones_is_two_times():
    elsewhere = HOURS.tz_localize(None).tz_localize("Asia/Tokyo")
    with pytest.raises(ValueError, match="different indexes"):
        ix.mutual_info(pd.Series(FLOATS, HOURS), pd.Series(TARGET, elsewhere))


@pytest.mark.parametrize("seed", [np.random.SeedSequence, np.random.PCG64, lambda n: [n, 7]])
@pytest.mark.parametrize(
    "call",
    [
        lambda rng: ix.mutual_info(FLOATS, TARGET, rng=rng),
        lambda rng: ix.standard_error(ix.mutual_info, FLOATS, TARGET, rng=rng),
        lambda rng: ix.datasets.gaussian_pair(1.0).sample(5, rng=rng)[0].tolist(),
    ],
)
def test_rng_takes_whatever_numpy_takes(call, seed):
    assert call(seed(1)) == call(np.random.default_rng(seed(1))) != call(seed(2))
    with pytest.raises(TypeError, match="rng must be"):
        call("one")
