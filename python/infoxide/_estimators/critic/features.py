"""From columns to what the critic sees."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Unanswerable, Variable, normal_scores
from ..base import Dependence, describe
from ..gaussian.moments import Floats, residuals
from ..signs import is_smooth

#: The commonest classes get an indicator each, and the rest share the absence of one.
_MOST_CLASSES = 256
_MOST_INTEGERS = 32
#: With `_RIDGE`, this keeps whitening from stretching a rare class more than tenfold.
_INDICATOR = 0.3
_RIDGE = 1e-3
#: Beyond this, whitening would mix too much noise into each column.
_MOST_WHITENED = 300


def can_condition(given: Variable) -> bool:
    """Whether each given class gets an indicator, and has rows enough to learn from."""
    return all(c.classes <= min(_MOST_CLASSES, len(c) / 20) for c in given if c.is_labels)


def check_given(problem: Dependence, method: str) -> None:
    if not can_condition(problem.given):
        raise Unanswerable(
            f"the classes of {describe(problem.given)} are too small, or too many, for "
            f'method="{method}" to condition on; merge classes, or use "knn"'
        )


def _indicators(column: Column) -> Floats:
    commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:_MOST_CLASSES]
    return (column.codes == commonest[:, None]) * _INDICATOR


def _possible_labels(variable: Variable) -> Iterator[Column]:
    """Integer measurements whose values repeat, unless there are so many that they are pixels."""
    integers = [c for c in variable if not c.is_labels and c.values.dtype.kind in "iu"]
    room = _MOST_CLASSES if len(integers) <= _MOST_INTEGERS else 0
    for column in sorted(integers, key=lambda column: column.ranks.levels):
        if 2 < column.ranks.levels <= min(room, len(column) / 20):
            room -= column.ranks.levels
            yield column


def encoded(variable: Variable) -> Floats:
    """A centred row for each measurement's normal scores, and then for each class."""
    measured = [column for column in variable if not column.is_labels]
    parts = [_indicators(column) for column in variable if column.is_labels]
    parts += map(_indicators, _possible_labels(variable))
    if measured:
        scores = normal_scores(measured).T
        # Turned so that a column and its negative train alike.
        scores *= np.sign(scores[np.arange(len(scores)), (scores != 0).argmax(axis=1)])[:, None]
        parts.insert(0, scores)
    rows = np.vstack(parts)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows


def beyond(variable: Variable, known: Floats) -> Floats:
    """`encoded`, less what `known` predicts linearly, which is no news once that is given.

    Coarse columns stay as they are, since subtracting would smear their values.
    """
    rows = encoded(variable)
    smooth = np.flatnonzero([is_smooth(column) for column in variable if not column.is_labels])
    left = residuals(rows[smooth], known)[0]
    rows[smooth] = left / np.maximum(left.std(axis=1, keepdims=True), 1e-3)
    return rows


def inputs(*variables: Floats) -> NDArray[np.float32]:
    """The samples of the variables side by side: each whitened, and then its log radius.

    Symmetric whitening keeps each column near its own axis. The radius shows a scale that many
    columns share, which no few directions could.
    """
    parts = []
    for rows in variables:
        if len(rows) <= min(_MOST_WHITENED, rows.shape[1] // 4):
            variances, axes = np.linalg.eigh(rows @ rows.T / rows.shape[1])
            rows = (axes / np.sqrt(variances + _RIDGE)) @ axes.T @ rows
        parts.append(rows)
        if len(rows) > 1:
            radius = np.log(np.einsum("ij,ij->j", rows, rows) + 0.1)
            parts.append((radius[None] - radius.mean()) / (radius.std() + 0.01))
    return np.ascontiguousarray(np.vstack(parts, dtype=np.float32).T)
