"""The most that the dependence among some variables can be."""

import math
from dataclasses import replace

import numpy as np

from .. import _native
from .._estimators import Dependence, Discrete, Entropy, Estimate
from .._estimators.common.blocks import Floats
from .._inputs import (
    INDEPENDENT,
    Column,
    Kind,
    Options,
    RowStructure,
    Variable,
    as_categories,
    has_classes,
    numeric_of,
    read_options,
    singleton_share,
)
from .classical import TINY
from .selection import within_limits

_SHANNON = read_options()
#: More columns of whole numbers than this, as with pixels, have too many joint classes to count.
_MOST_NUMBERS = 256


def upper_limit(problem: Dependence, options: Options) -> float:
    """The sum of the variables' entropies but for the largest. A continuous one's is infinite."""
    if all(variable[0].kind is Kind.CONTINUOUS for variable in problem.variables):
        return math.inf
    each = sorted(most_entropy(v, problem.structure, options.alpha) for v in problem.variables)
    return sum(each[:-1])


def clip_matrix(values: Floats, xs: Variable, ys: Variable | None) -> Floats:
    """In place, for pairs of single columns with plain rows. Pairs without a value stay so."""
    np.maximum(values, 0, out=values, where=np.isfinite(values))
    for lines, columns in ((values, xs), (values.T, ys or ())):
        if all(column.kind is Kind.CONTINUOUS for column in columns):
            continue
        for index, highest in enumerate(np.fmax.reduce(lines, axis=1).tolist()):
            if _may_exceed_entropy(columns[index], highest):
                limit = most_entropy((columns[index],), INDEPENDENT)
                np.minimum(lines[index], limit, out=lines[index])
                if ys is None:
                    values[:, index] = values[index]
    return values


def _may_exceed_entropy(column: Column, value: float) -> bool:
    """Judged by the classes that are seen, which is far quicker than `most_entropy`."""
    if not has_classes(column):
        return False
    seen = column.read_as(Kind.CATEGORICAL)
    entropy = _native.count_entropy((seen.codes, seen.classes), "adjusted")
    return len(column) < TINY or value > min(entropy, math.log(seen.classes))


def most_entropy(variable: Variable, structure: RowStructure, alpha: float = 1) -> float:
    """The entropy of its classes. It is open-ended where unseen classes may hold many rows."""
    is_wide = len(numeric_of(variable)) > _MOST_NUMBERS
    if alpha > 1 or is_wide or not all(map(has_classes, variable)):
        return math.inf
    categories = as_categories(variable)
    if singleton_share(categories) > 0.1:
        return math.inf
    return entropy_by_counts(Entropy(categories, (), structure), _SHANNON).value


def entropy_by_counts(problem: Entropy, options: Options) -> Estimate:
    """Corrected for unseen classes, unless the rows are too few for that."""
    method = Discrete(None if problem.rows < TINY else "coverage")
    return within_limits(replace(method.entropy(problem, options), method=method))
