"""Mutual information on a scale from 0 to 1."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .._estimators import Method
from .._estimators.batch import pose_and_estimate
from .._inputs import (
    Options,
    RowStructure,
    Sample,
    Variable,
    as_categories,
    check_choice,
    has_classes,
)
from .estimate import Unit

Normalized: TypeAlias = Literal["correlation", "min", "mean", "max", "y"] | None

_ENTROPIES: dict[str, Callable[[Any, Any], Any]] = {
    "min": np.minimum,
    "mean": lambda x, y: (x + y) / 2,
    "max": np.maximum,
    "y": lambda x, y: y + np.zeros_like(x),
}


def check_normalized(normalized: Normalized, base: float | None, alpha: float = 1) -> None:
    if normalized is None:
        return
    check_choice("normalized", normalized, ("correlation", *_ENTROPIES, None))
    if base is not None:
        raise ValueError("a normalized value has no unit, so it takes no base=")
    if alpha != 1:
        raise ValueError(f"normalized= needs alpha=1; got alpha={alpha:g}")


def normalizer(
    normalized: str,
    sides: Sequence[Iterable[Variable]],
    given: Variable,
    structure: RowStructure,
    method: Method,
    options: Options,
) -> Unit:
    """The unit of a matrix with a row for each x and a column for each y of `sides`."""
    if normalized == "correlation":
        return Unit(None)
    (xs, x_names), (ys, y_names) = (
        _entropies(side, given, structure, method, options) for side in sides
    )
    entropies = _ENTROPIES[normalized](xs[:, None], ys)
    if np.isinf(entropies).any():
        raise ValueError(
            f"normalized={normalized!r} is a share of a categorical variable's entropy, but "
            f'{(y_names + x_names)[0]} is continuous; use normalized="correlation", or ix.labels '
            "if it holds categories"
        )
    # A constant has no entropy, and shares none.
    entropies = np.where(entropies > 0, entropies, np.inf)
    return Unit(entropies.item() if entropies.size == 1 else entropies, is_share=True)


def _entropies(
    variables: Iterable[Variable],
    given: Variable,
    structure: RowStructure,
    method: Method,
    options: Options,
) -> tuple[Any, list[str]]:
    """Each variable's entropy, and the names of the continuous columns, whose entropy is infinite.

    It is what the variable shares with itself by the same method, so that a copy scores 1.
    """
    entropies, continuous = [], []
    for variable in variables:
        if names := [c.name for c in variable if not (c.is_constant or has_classes(c))]:
            continuous += names
            entropies.append(math.inf)
        else:
            itself = Sample([*[as_categories(variable)] * 2, given], structure)
            entropies.append(pose_and_estimate(method, options, [itself])[0].value)
    return np.array(entropies), continuous
