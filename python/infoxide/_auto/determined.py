"""Continuous columns that the conditioning variables determine have no conditional density."""

import numpy as np

from .._estimators import Dependence, Entropy
from .._estimators.common.detrending import detrend
from .._estimators.common.point_masses import at_point_masses
from .._estimators.common.redundancy import essential, no_density
from .._estimators.density import FEWEST_ROWS
from .._inputs import (
    Kind,
    Options,
    Variable,
    categorical_of,
    numeric_of,
    row_of_each_class,
    take,
    varying,
)

#: So many columns are tried by a regression with curves. All are tried by lines.
_MOST_REGRESSED = 4


def refuse_determined(problem: Entropy, options: Options) -> None:
    x = varying(column for column in problem.x if column.kind is Kind.CONTINUOUS)
    given = problem.given
    if len(x) <= _MOST_REGRESSED:  # a function such as max(z, 0) shows away from its point mass
        rows = ~np.any([np.zeros(problem.rows, bool), *map(at_point_masses, x)], axis=0)
        if FEWEST_ROWS <= rows.sum() < problem.rows:
            x, given = varying(take(x, rows)), varying(take(given, rows))
    if x and given and _is_determined(x, given, options):
        raise no_density(problem.x, problem.given)


def _is_determined(x: Variable, given: Variable, options: Options) -> bool:
    for classes in categorical_of(given):
        peers = row_of_each_class(classes)[classes.codes]
        if any((c.values == c.values[peers]).all() for c in x):
            return True
    known = numeric_of(given)
    if known and len(essential(known + x)) < len(essential(known)) + len(essential(x)):
        return True
    if len(x) > _MOST_REGRESSED or len(x[0]) < FEWEST_ROWS:
        return False
    [left] = detrend(Dependence((x,), given), options).variables
    return len(left) < len(x)
