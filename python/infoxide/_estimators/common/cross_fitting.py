"""Folds for the models that are fitted on some rows and scored on others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._inputs import RowStructure

Rows = NDArray[np.intp]

_MOST_FITTED, _MOST_HELD_OUT = 50_000, 100_000
#: Models that are slow to score take so many rows of each fold.
MOST_SCORED = 12_800
#: With this many rows, half of them fit a model nearly as well as three quarters.
_PLENTY = 66_000
_VALIDATION_PARTS = 8
_FEWEST_HEAVY = 50


@dataclass(frozen=True)
class Fold:
    """Three sets of rows that are independent of each other."""

    training: Rows
    validation: Rows  # stops a network's training. A closed form is fitted on these rows too
    held_out: Rows

    @property
    def fitted(self) -> Rows:
        return np.concatenate([self.training, self.validation])


def make_folds(rows: int, structure: RowStructure, random: "np.random.Generator") -> list[Fold]:
    """Folds that hold every row out once, unless there are very many rows."""
    folds = []
    for fitted, held_out in structure.folds(rows, 4 if rows < _PLENTY else 2, random):
        if structure.weights is not None:
            fitted = _thinned(fitted, structure.weights[fitted], random)
        fitted = fitted[:_MOST_FITTED]
        training = validation = fitted
        if len(fitted) > 1:
            inner = structure.take(fitted).folds(len(fitted), _VALIDATION_PARTS, random)
            training, validation = (fitted[part] for part in inner[0])
        folds.append(Fold(training, validation, held_out[:_MOST_HELD_OUT]))
    return folds


def _thinned(rows: Rows, weights: NDArray[np.float64], random: "np.random.Generator") -> Rows:
    """Rows kept with a chance in proportion to their weight, so that models need no weights.

    The heaviest rows, with a tenth of the weight, are all kept. That can only loosen a bound.
    """
    ordered = np.sort(weights)
    light = np.searchsorted(np.cumsum(ordered), 0.9 * ordered.sum())
    heavy = ordered[min(light, len(rows) - 1 - min(_FEWEST_HEAVY, len(rows) // 4))]
    return rows[random.random(len(rows)) * heavy < weights]
