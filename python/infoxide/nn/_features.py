"""From columns to the float matrices that critics train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._inputs import Column, Kind, Variable, joint_codes, normal_scores
from .._readings import refuse_ids, varying

CLASS_FEATURES = 256  # shared among a variable's label columns
MIN_FINE_LEVELS = 64
MAX_AMBIGUOUS = 8  # more integer columns than this are measurements, such as pixels


class Features(NamedTuple):
    values: Tensor  # (n, d), with d = 0 for a constant
    continuous: bool  # whether some column's values seldom repeat


def encode(variable: Variable, rng: np.random.Generator, *, both_readings: bool) -> Features:
    """Normal scores for measurements, and a vector for each class of labels.

    With `both_readings`, an integer column gets both, and the critic uses whichever helps.
    """
    n = len(variable[0])
    columns = varying(variable)
    measured = [column for column in columns if not column.is_labels]
    labelled = [column for column in columns if column.is_labels]
    refuse_ids(tuple(labelled))
    ambiguous = [column for column in measured if column.kind is Kind.INTEGER]
    if both_readings and len(ambiguous) <= MAX_AMBIGUOUS:
        labelled += [column for column in ambiguous if column.classes > 2 and _repeats(column)]
    parts = [_class_vectors(c, max(CLASS_FEATURES // len(labelled), 4), rng) for c in labelled]
    if measured:
        scores = normal_scores(measured)
        parts.append(((scores - scores.mean(0)) / scores.std(0)).astype(np.float32))
    values = np.ascontiguousarray(np.hstack([np.empty((n, 0), np.float32), *parts]))
    return Features(torch.from_numpy(values), not all(map(_repeats, measured)))


def copied_rows(columns: Sequence[Column]) -> Tensor | None:
    """A number for each distinct row, if rows were copied, as resampling does.

    Rows that merely tie look different: there, no one fine measurement decides all the others.
    """
    levels = [c.classes if c.kind is Kind.MEASUREMENT else 0 for c in columns]
    if not MIN_FINE_LEVELS <= max(levels) < len(columns[0]):
        return None
    rows = joint_codes(columns)
    if 0.95 * rows.classes > max(levels):
        return None
    return torch.from_numpy(rows.codes.astype(np.int64))


def _repeats(column: Column) -> bool:
    return 5 * column.classes <= len(column)


def _class_vectors(column: Column, width: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """One-hot where that fits in `width`, and otherwise random."""
    if column.classes <= width:
        table = np.eye(column.classes, dtype=np.float32)
    else:
        table = rng.standard_normal((column.classes, width), np.float32) / np.float32(width**0.5)
    return table[column.codes]
