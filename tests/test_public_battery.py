"""Every public call, on every form of data and option: a right value, or a clear error.

A new public name needs a case in `public_calls.py`.
"""

import dataclasses
import dis
import inspect
import random
import traceback
import warnings
from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from matplotlib.axes import Axes
from scipy import sparse

from public_calls import CASES, PUBLIC, RESULTS

NULLABLE = {"f": "Float64", "i": "Int64", "b": "boolean"}
MIXES = 12
WITH_DATA = [case for case in CASES if case.data]


def table(a):
    return a.reshape(len(a), -1)


def named(a):
    return {f"c{index}": column for index, column in enumerate(table(a).T)}


def frame(library, a):
    return library.Series(a) if a.ndim == 1 else library.DataFrame(named(a))


def unaligned(a):
    return np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


def floats_as(dtype):
    return lambda a: a.astype(dtype) if a.dtype.kind == "f" else a


def tensor(a):
    return torch.tensor(a, dtype=torch.float32 if a.dtype == np.float64 else None)


def with_entry(value, dtype=float):
    def change(a):
        a = a.astype(dtype)
        a.flat[a.size // 2] = value
        return a

    return change


def scaled(factor):
    return lambda a: a * factor if a.dtype.kind == "f" else a


#: The same values, held in another way.
FORMS = {
    "float32": floats_as(np.float32),
    "float16": floats_as(np.float16),
    "long double": floats_as(np.longdouble),
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "backwards": lambda a: a[::-1].copy()[::-1],
    "unaligned and read-only": unaligned,
    "masked nowhere": lambda a: np.ma.masked_array(a, False),
    "objects": lambda a: a.astype(object),
    "list": np.ndarray.tolist,
    "pandas": lambda a: frame(pd, a),
    "nullable pandas": lambda a: frame(pd, a).astype(NULLABLE[a.dtype.kind]),
    "pandas with dates for an index": lambda a: frame(pd, a).set_axis(
        pd.date_range("2020", periods=len(a))
    ),
    "polars": lambda a: frame(pl, a),
    "dict": named,
    "structured": lambda a: np.rec.fromarrays(table(a).T),
    "tensor": torch.tensor,
    "tensor with gradients": lambda a: torch.tensor(a, requires_grad=a.dtype == float),
    "strided tensor": lambda a: tensor(np.repeat(a, 2, axis=0))[::2],
    "half tensor": lambda a: torch.tensor(floats_as(np.float16)(a)),
}
#: What no function can use.
JUNK = {
    "no rows": lambda a: a[:0],
    "complex": lambda a: a + 1j,
    "None": lambda a: None,
    "a file name": lambda a: "data.csv",
    "a generator": lambda a: (row for row in a),
    "ragged rows": lambda a: [[1.0, 2.0], [3.0]] * (len(a) // 2),
    "other objects": lambda a: np.full(a.shape, object()),
}
GAPS = {
    "NaN": with_entry(np.nan),
    "infinity": with_entry(np.inf),
    "a masked entry": lambda a: np.ma.masked_invalid(with_entry(np.nan)(a)),
    "None in an entry": with_entry(None, object),
}
#: What some functions can use.
ODD = {
    "a number": lambda a: 1.5,
    "one row": lambda a: a[:1],
    "two rows": lambda a: a[:2],
    "no columns": lambda a: table(a)[:, :0],
    "another axis": lambda a: a[..., None],
    "constant": np.ones_like,
    "zeros": np.zeros_like,
    "nearly constant": lambda a: with_entry(2)(np.ones_like(a)),
    "integers": lambda a: (30 * a).astype(np.int16),
    "unsigned integers": lambda a: (30 * a + 128).astype(np.uint8),
    "booleans": lambda a: a > 0,
    "strings": lambda a: np.where(a > 0, "yes", "no"),
    "dates": lambda a: (30 * a).astype(int).astype("M8[D]"),
    "sparse": lambda a: sparse.csr_array(table(a)),
    "large": scaled(1e6),
    "small": scaled(1e-12),
}
#: Beyond float32, so not for tensors.
EXTREME = {
    "huge": scaled(2.0**1021),
    "large enough to overflow a square": scaled(1e160),
    "tiny": scaled(1e-300),
    "subnormal": scaled(2.0**-1060),
    "an outlier": with_entry(1e300),
    "an offset": lambda a: a + 1e15,
    "huge integers": lambda a: (a * 2.0**59).astype(np.int64),
}
#: No option takes the first few. Some take the others.
WRONG_OPTIONS = [object(), np.nan, 1j]
ODD_OPTIONS = ["nonsense", None, -1, 0, 2.5, np.inf, 1e-9, [], [1, 2], np.ones(2)]
#: Options that are not ours to judge: any text, scikit-learn's own, and objects used as they come.
UNCHECKED = {
    "unit",
    "quantity",
    "copy",
    "random_state",
    "ax",
    "corex",
    "generator",
    "family",
    "cache",
    "input_layer",
}


def numbers(result):
    """All the numbers in a result, end to end."""
    if isinstance(result, Axes):
        return np.array([*result.get_xlim(), *result.get_ylim()])
    if isinstance(result, torch.Tensor):
        return result.detach().double().numpy().ravel()
    if isinstance(result, pl.DataFrame):
        return result.select(pl.selectors.numeric()).to_numpy().ravel()
    if isinstance(result, np.ndarray) and result.dtype.names:
        return numbers([result[name] for name in result.dtype.names])
    if isinstance(result, Real | np.ndarray | pd.Series | pd.DataFrame):
        values = np.asarray(result)
        return values.astype(float).ravel() if values.dtype.kind in "biuf" else np.empty(0)
    if dataclasses.is_dataclass(result):
        return numbers([getattr(result, field.name) for field in dataclasses.fields(result)])
    if isinstance(result, Mapping | list | tuple):
        parts = result.values() if isinstance(result, Mapping) else result
        return np.concatenate([np.empty(0), *map(numbers, parts)])
    return np.empty(0)


def is_clear(error, case):
    """Whether we or our Rust core raised it on purpose, or left the check to its usual owner."""
    steps = [error.__traceback__]
    while steps[-1].tb_next:
        steps.append(steps[-1].tb_next)
    packages = [step.tb_frame.f_globals["__name__"].partition(".")[0] for step in steps]
    if "infoxide" not in packages:
        return packages[-1] == "sklearn"  # its check of an estimator's parameters
    below = packages[len(packages) - packages[::-1].index("infoxide") :]
    if below:
        return "sklearn" in below or (case.takes == "layers" and below[0] == "torch")
    if dis.opname[steps[-1].tb_frame.f_code.co_code[steps[-1].tb_lasti]] == "RAISE_VARARGS":
        return isinstance(error, ValueError | TypeError)
    return isinstance(error, ValueError) and "_native." in traceback.extract_tb(steps[-1])[0].line


class Trial:
    """Makes varied calls, and collects those that go wrong, so that a failure shows them all."""

    def __init__(self, case):
        self.case, self.faults = case, []
        self.in_torch = case.takes in ("tensors", "layers")
        self.odd = ODD if self.in_torch or case.takes == "plots" else ODD | EXTREME
        self.random = random.Random(str(case))
        self.clean = [self.held(a) for a in case.data]

    def held(self, a):
        plain = type(a) is np.ndarray and a.dtype.kind in "biufc"
        return tensor(a) if self.in_torch and plain else a

    def run(self, what, data, options=None, *, refusal="may", expected=None, gaps=False):
        try:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("error")
                warnings.simplefilter("always", UserWarning)
                values = numbers(self.case(data, **options or {}))
        except Exception as error:
            if refusal == "never" or not is_clear(error, self.case):
                place = traceback.extract_tb(error.__traceback__)
                place = [f for f in place if "infoxide" in f.filename][-1:] or place[-1:]
                where = f"{place[0].filename.rpartition('infoxide/')[2]}:{place[0].lineno}"
                self.faults.append(f"{what}: {error!r:.130} at {where}")
            return None
        if refusal == "must":
            self.faults.append(f"{what}: accepted")
        elif np.isnan(values).any() and not (gaps or warned or what in self.case.tolerates):
            self.faults.append(f"{what}: a silent NaN")
        elif expected is not None and not (
            values.shape == expected.shape and np.allclose(values, expected, 5e-3, 1e-4, True)
        ):
            self.faults.append(f"{what}: {values[:4]} for {expected[:4]}")
        return values

    def each_argument(self, name, change, **checks):
        for index, a in enumerate(self.case.data):
            is_given = self.case.given and index == len(self.clean) - 1
            if name in self.case.tolerates or (name == "None" and is_given):
                continue
            data = [*self.clean[:index], self.held(change(a)), *self.clean[index + 1 :]]
            self.run(f"{name} as argument {index}", data, **checks)


@pytest.fixture
def trial(case, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # an odd string is a valid folder for a cache
    return Trial(case)


def test_every_public_name_has_a_case():
    known = {*RESULTS, *(case.exported for case in CASES)}
    assert [name for name, each in PUBLIC.items() if callable(each) and each not in known] == []


@pytest.mark.parametrize("case", WITH_DATA, ids=str)
def test_the_same_values_give_the_same_result(case, trial):
    expected = trial.run("clean", trial.clean, refusal="never")
    before = [a.copy() for a in case.data]
    for name, form in FORMS.items():
        if not trial.in_torch or "tensor" in name or name in ("float32", "list", "pandas"):
            refusal = "never" if case.takes == "samples" else "may"
            trial.run(name, [*map(form, case.data)], refusal=refusal, expected=expected)
    unindexed = [name for name in FORMS if "index" not in name]
    for _ in range(MIXES if case.takes == "samples" and len(case.data) > 1 else 0):
        names = trial.random.choices(unindexed, k=len(case.data))
        data = [FORMS[name](a) for name, a in zip(names, case.data, strict=True)]
        trial.run(" with ".join(names), data, expected=expected)
    for factor in (2.0**1000, 2.0**-1060) if case.ranked else ():
        data = [*map(scaled(factor), case.data)]
        trial.run(f"times {factor}", data, refusal="never", expected=expected)
    assert trial.faults == []
    assert all(map(np.array_equal, case.data, before))


@pytest.mark.parametrize("case", WITH_DATA, ids=str)
def test_bad_data_are_refused(case, trial):
    for name, change in JUNK.items():
        trial.each_argument(name, change, refusal="must")
    for name, change in GAPS.items():
        passes = trial.in_torch or case.takes == "plots"
        trial.each_argument(name, change, refusal="may" if passes else "must", gaps=passes)
    if case.paired and len(case.data) > 1:
        trial.each_argument("a row short", lambda a: a[:-1], refusal="must")
    assert trial.faults == []


@pytest.mark.parametrize("case", WITH_DATA, ids=str)
def test_odd_data_give_a_number_or_a_clear_error(case, trial):
    for name, change in trial.odd.items():
        trial.run(name, [trial.held(change(a)) for a in case.data])
        if len(case.data) > 1:
            trial.each_argument(name, change)
    for _ in range(MIXES if len(case.data) > 1 else 0):
        names = trial.random.choices([*trial.odd], k=len(case.data))
        data = [trial.held(trial.odd[name](a)) for name, a in zip(names, case.data, strict=True)]
        trial.run(" with ".join(names), data)
    assert trial.faults == []


@pytest.mark.parametrize("case", {case.subject: case for case in CASES[::-1]}.values(), ids=str)
def test_wrong_options_are_refused(case, trial):
    trial.run("clean", trial.clean, refusal="never")
    parameters = inspect.signature(case.public).parameters.values()
    names = [p.name for p in parameters if p.default is not p.empty or p.name in case.options]
    for name in (name for name in names if name not in UNCHECKED):
        for value in WRONG_OPTIONS:
            trial.run(f"{name}={value!r:.9}", trial.clean, {name: value}, refusal="must")
        for value in ODD_OPTIONS:
            trial.run(f"{name}={value!r}", trial.clean, {name: value})
        if isinstance(default := inspect.signature(case.public).parameters[name].default, bool):
            trial.run(f"{name}={not default}", trial.clean, {name: not default})
    assert trial.faults == []
