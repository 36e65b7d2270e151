"""Greedy feature selection that weighs what a column adds to those already chosen."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._estimators.discrete.structured import pointwise_dependence
from .._inputs import Column, Kind, RowStructure, both_encodings, quantiles
from .._utils.executors import Executor, run_tasks, task_size

Coded = tuple[NDArray[np.uint32], int]
"""Each row's class, and the number of classes."""

_ROWS_PER_CELL = 5
_MOST_TARGET_BINS, _FEWEST_BINS, _MOST_BINS = 8, 4, 16


def _codings(column: Column, bins: int) -> list[Coded]:
    """A column as classes, in each of its encodings. Being missing is a class too."""
    present = column.present
    if not len(present):
        return [(np.zeros(len(column), np.uint32), 1)]
    binned = {
        not e.is_categorical and e.ranks.levels > bins: e for (e,) in both_encodings((present,))
    }
    found = [
        (quantiles(each) * bins if is_binned else each.codes).astype(np.int64)
        for is_binned, each in binned.items()
    ]
    if column.missing is not None:
        whole = np.full((len(found), len(column)), -1)
        whole[:, ~column.missing] = found
        found = list(whole)
    return [_native.encode(values) for values in found]


def _shared(
    structure: RowStructure, other: Coded, given: Coded | None, features: Sequence[Coded]
) -> list[float]:
    """I(feature; other | given) for each feature."""
    if not structure.is_plain:
        y, known = _column(other), _column(given) if given else None
        values = (
            pointwise_dependence([_column(x), y], known, structure, "adjusted") for x in features
        )
        # Rounded, so that the order of the rows does not decide between equal features.
        return [round(structure.mean(each), 10) for each in values]
    columns = [other, given or other, *features]
    problems = [(index, 0, 1 if given else None) for index in range(2, len(columns))]
    return _native.count_mutual_info(columns, problems, "adjusted")


def _column(coded: Coded) -> Column:
    return Column("a feature", coded[0], Kind.CATEGORICAL)


def _code_and_score(
    structure: RowStructure, bins: int, outcomes: list[Coded], columns: Sequence[Column]
) -> list[list[tuple[float, Coded]]]:
    """For each column and outcome: the most that a coding shares with it, and that coding."""
    # Fresh views, so that each column's ranks are freed once it is coded.
    codings = [_codings(column.take(slice(None)), bins) for column in columns]
    flat = [coded for found in codings for coded in found]
    scores = [iter(_shared(structure, outcome, None, flat)) for outcome in outcomes]
    return [
        [max([(next(each), coded) for coded in found], key=itemgetter(0)) for each in scores]
        for found in codings
    ]


def _for_each(
    work: Callable[[Sequence[Any]], list[Any]], columns: Sequence[Any], n: int, executor: Executor
) -> list[Any]:
    size = len(columns) if executor is None else task_size(len(columns), n)
    parts = (columns[start : start + size] for start in range(0, len(columns), size))
    return [result for found in run_tasks(work, parts, executor) for result in found]


def best_codings(
    columns: tuple[Column, ...], target: Column, structure: RowStructure, executor: Executor
) -> tuple[list[Coded], Coded, NDArray[np.float64]]:
    """The codings of the columns and the target that share most, and what each column shares."""
    n = structure.effective_rows(len(target))
    outcomes = _codings(target, min(max(round(n ** (1 / 3) / 2), 2), _MOST_TARGET_BINS))
    # Two columns and the target make a table, whose cells must not be too empty.
    bins = int((n / _ROWS_PER_CELL / min(outcomes[0][1], _MOST_TARGET_BINS)) ** 0.5)
    bins = min(max(bins, _FEWEST_BINS), _MOST_BINS)
    found = _for_each(
        partial(_code_and_score, structure, bins, outcomes), columns, len(target), executor
    )
    best = max(range(len(outcomes)), key=lambda index: max(each[index][0] for each in found))
    relevance, features = zip(*(each[best] for each in found), strict=True)
    return list(features), outcomes[best], np.array(relevance)


def choose(
    features: list[Coded],
    outcome: Coded,
    relevance: NDArray[np.float64],
    wanted: int,
    criterion: str,
    structure: RowStructure,
    executor: Executor,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The chosen columns in order, and the merit of each when it was chosen."""
    from .._utils.progress import bar

    left, merits = np.arange(len(features)), relevance.copy()
    selected: list[int] = []
    gains = []
    wanted = min(wanted, len(features))
    with bar("features", wanted) as progress:
        for step in range(wanted):
            if step and criterion != "mim":
                rest, last = [features[index] for index in left], features[selected[-1]]
                pair = (last, None) if criterion == "mrmr" else (outcome, last)
                terms = np.array(
                    _for_each(partial(_shared, structure, *pair), rest, len(last[0]), executor)
                )
                if criterion == "mrmr":
                    terms = relevance[left] - terms
                if criterion == "cmim" and step > 1:
                    merits[left] = np.minimum(merits[left], terms)
                else:
                    merits[left] += (terms - merits[left]) / step  # a running mean
            best = merits[left].argmax()
            selected.append(left[best])
            gains.append(merits[left[best]])
            left = np.delete(left, best)
            progress.update()
    return np.array(selected), np.array(gains)
