"""From columns of any type to the matrix of numbers that a model is fitted on."""

import numpy as np
from numpy.typing import NDArray

from ..._inputs import (
    Column,
    Kind,
    Variable,
    categorical_of,
    has_classes,
    normal_scores,
    numeric_of,
)

#: A variable's categorical columns share this many features.
CLASS_FEATURES = 256
#: Among more whole-numbered columns than this, as among pixels, none is shown as categories too.
MOST_CODED = 32


def class_features(column: Column, width: int = CLASS_FEATURES) -> NDArray[np.float32]:
    """A vector of length 1 for each row's class: one-hot if that fits in `width`, else random."""
    if column.classes <= width:
        table = np.eye(column.classes, dtype=np.float32)
    else:
        table = np.random.default_rng(0).standard_normal((column.classes, width), np.float32)
        table /= np.linalg.norm(table, axis=1, keepdims=True)
    return table[column.codes]


def coded_columns(variable: Variable) -> Variable:
    """The categorical columns, and the whole-numbered ones that may be class codes."""
    whole = [c for c in variable if c.kind in (Kind.INTEGER, Kind.ORDINAL)]
    codes = (
        [c for c in whole if has_classes(c) and c.classes > 2] if len(whole) <= MOST_CODED else []
    )
    return (*categorical_of(variable), *codes)


def signed_scores(columns: Variable) -> NDArray[np.float32]:
    """Normal scores, turned so that a column and its negative give the same."""
    scores = normal_scores(columns).astype(np.float32)
    scores *= np.sign(scores[(scores != 0).argmax(axis=0), np.arange(len(columns))])
    return scores


def features(variable: Variable, *, integers_as_classes: bool = True) -> NDArray[np.float32]:
    """Centred (rows, features): each numeric column's normal scores, then the classes' vectors.

    By default an integer-valued column gets both, and the model uses whichever helps.
    """
    numeric = numeric_of(variable)
    coded = coded_columns(variable) if integers_as_classes else categorical_of(variable)
    parts = [class_features(c, max(CLASS_FEATURES // len(coded), 4)) for c in coded]
    if numeric:
        parts.insert(0, signed_scores(numeric))
    matrix = np.ascontiguousarray(np.hstack(parts))
    matrix -= matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
    return matrix
