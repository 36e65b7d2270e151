"""Entropy by nearest neighbours, and the range in which the default trusts it.

Their bias grows with their number k, so the change from 4 to 16 of them, the drift, shows it.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._estimators import (
    KNN,
    Density,
    Dependence,
    Discrete,
    Entropy,
    Estimate,
    EstimationError,
    Gaussian,
    Method,
)
from .._estimators.chain import total
from .._estimators.common.diagnostics import has_normal_scores, is_smooth, looks_normal
from .._estimators.common.latent import can_be_latent
from .._estimators.common.moments import scored
from .._estimators.common.point_masses import at_joint_mass
from .._estimators.density import FEWEST_ROWS, Fits, can_count, is_continuous
from .._estimators.joint_density import JointLatent
from .._inputs import (
    Column,
    Kind,
    Options,
    Variable,
    as_categories,
    integers_as,
    numeric_of,
    one_encoding,
    singleton_share,
    take,
)
from .._utils.blas import one_blas_thread

#: Neighbours are tried in up to this many columns.
NARROW = 4
#: They are trusted where the drift is less than this.
_STEADY, _CHECKED_ROWS = 0.025, 4096
#: From so many rows, they also vouch for a model that comes this near to their estimate.
_VOUCHING_ROWS, AGREE = 200, 0.04
#: A statistic this many standard errors from 0 is rare among the few of a narrow table.
_SUSPECT = 3.2
#: Counts underestimate once more than this share of the rows match no other row.
_ALL_SEEN = 0.02


def is_countable(x: Variable) -> bool:
    return not any(map(is_continuous, x)) and (len(x) == 1 or can_count(as_categories(x)))


def by_neighbors(problem: Entropy, options: Options, auto: Method) -> tuple[Estimate | None, bool]:
    """An estimate, unless the columns do not suit neighbours, and whether that settles it."""
    x, alpha = problem.x, options.alpha
    if len(x) > NARROW or problem.rows < FEWEST_ROWS:
        return None, False
    can_vouch = len(x) > 1 and alpha == 1 and problem.rows >= _VOUCHING_ROWS
    if can_vouch and _is_mixed(x):
        with suppress(EstimationError):
            return _of_mixed_columns(problem, replace(options, pointwise=True), auto)
    if not all(map(is_continuous, x)) or at_joint_mass(x) is not None:
        return None, False
    if len(x) == 1 and alpha < 0.5 and not x[0].ranks.point_mass():
        return _with_tails(_capped(problem, options), x[0], alpha, auto), True
    if len(x) == 1 or not 0.5 <= alpha <= 2 or abs(drift := _drift(problem, options)) < _STEADY:
        return _capped(problem, options), True
    found = _capped(problem, options := replace(options, pointwise=True))
    # In a few hundred rows, neighbours alone cannot tell an ellipsoid from a normal distribution.
    if can_vouch and looks_normal(scored(x), _SUSPECT):
        fitted = _model_near(found, drift, problem, options, auto)
        return fitted or found, bool(fitted)
    return found, False


def _is_mixed(x: Variable) -> bool:
    """Whether the columns have neither a smooth density nor a table that counts can fill."""
    if any(map(is_continuous, x)):
        return not all(is_continuous(column) and has_normal_scores(column) for column in x)
    return bool(numeric_of(x)) and singleton_share(x) >= _ALL_SEEN


def _drift(problem: Entropy, options: Options) -> float:
    rows = options.generator("steady").permutation(problem.rows)[:_CHECKED_ROWS]
    part = Entropy(take(problem.x, rows), (), problem.structure.take(rows))
    try:
        few, many = (by_method(KNN(k), part, replace(options, alpha=1)).value for k in (4, 16))
    except EstimationError:
        return math.inf
    return many - few


def _of_mixed_columns(problem: Entropy, options: Options, auto: Method) -> tuple[Estimate, bool]:
    """Neighbours find the total correlation of columns of any type."""
    shared, coarser = (KNN(k).best_dependence(_as_table(problem), options) for k in (4, 16))
    found, drift = _less_shared(shared, problem, options, auto), shared.value - coarser.value
    fitted = _model_near(found, drift, problem, options, auto)
    return fitted or found, bool(fitted) or abs(drift) < _STEADY + 2 / math.sqrt(problem.rows)


def _as_table(problem: Entropy) -> Dependence:
    return Dependence(tuple((c,) for c in one_encoding(problem.x, 20)), (), problem.structure)


def _less_shared(shared: Estimate, problem: Entropy, options: Options, auto: Method) -> Estimate:
    """The columns' own entropies, less their total correlation."""
    own = [auto.entropy(replace(problem, x=(column,)), options) for column in problem.x]
    found = total([*own, shared], [1] * len(own) + [-1])
    error = 0.0 if found.pointwise is None else problem.structure.standard_error(found.pointwise)
    limits = (-math.inf if any(map(is_continuous, problem.x)) else 0, math.inf)
    error = math.hypot(error, shared.stderr)
    return replace(found, stderr=error, kind="neither", method=auto, limits=limits)


@one_blas_thread()
def _model_near(
    near: Estimate, drift: float, problem: Entropy, options: Options, auto: Method
) -> Estimate | None:
    """A simple model that agrees with the neighbours is the more precise."""
    fitted = []
    with suppress(EstimationError):
        for found in _simple_models(problem, options, auto):
            fitted.append(found)
            if found.value < near.value + AGREE and problem.rows >= 4 * _VOUCHING_ROWS:
                break
    best = min(fitted, key=float, default=None)
    slack = AGREE + 2 / math.sqrt(problem.rows)
    return best if best and -slack - abs(drift) < best.value - near.value < slack else None


def _simple_models(problem: Entropy, options: Options, auto: Method) -> Iterator[Estimate]:
    """Integers with many values are taken as amounts. If they are codes, no model will agree."""
    x = tuple(integers_as((c,), Kind.ORDINAL)[0] if is_smooth(c) else c for c in problem.x)
    models = ["normal", "copula"] if any(map(is_continuous, x)) else []
    if can_be_latent(x, problem.structure):
        table = Dependence(tuple((column,) for column in x), (), problem.structure)
        yield _less_shared(JointLatent(table, options).dependence(table), problem, options, auto)
        models = models[:1]
    fits = Fits(replace(problem, x=x), options)
    for found in (fits.estimate(Density(model)) for model in models):
        yield found if x == problem.x else replace(found, method=auto)


def by_method(method: Method, problem: Entropy, options: Options) -> Estimate:
    encoded = replace(problem, x=method.encoding(problem.x), given=method.encoding(problem.given))
    estimator = method.conditional_entropy if problem.given else method.entropy
    return replace(estimator(encoded, options), method=method)


def of_few_rows(problem: Entropy, options: Options) -> Estimate:
    """Too few to hold any out. In several columns, only a normal fit is nearly unbiased."""
    if not (numbers := tuple(filter(is_continuous, problem.x))):
        return by_method(Discrete("coverage"), problem, options)
    found = by_method(_neighbors(options), problem, options)
    if len(numbers) == len(problem.x):
        return at_most_normal(found, problem, options) if len(numbers) > 1 else found
    alone = by_method(KNN(), Entropy(numbers), options)
    excess = alone.value - at_most_normal(alone, Entropy(numbers), options).value
    return replace(found, value=found.value - excess, pointwise=None)


def at_most_normal(
    found: Estimate, problem: Entropy, options: Options, *, corrected: bool = True
) -> Estimate:
    """No distribution has more entropy than the normal one with its covariance."""
    if all(map(is_continuous, problem.x)):
        with suppress(EstimationError):  # as for a point mass, to which that does not apply
            normal = by_method(Gaussian(corrected=corrected), problem, options)
            if normal.value < found.value:
                return replace(normal, warnings=found.warnings)
    return found


def _neighbors(options: Options) -> KNN:
    """Higher orders need more of them, for a finite variance."""
    return KNN(max(KNN.k, math.ceil(4 * (options.alpha - 1))))


def _capped(problem: Entropy, options: Options) -> Estimate:
    found = by_method(_neighbors(options), problem, options)
    has_many_values = all(column.ranks.levels > 16 for column in problem.x)
    if has_many_values and options.alpha == 1 and problem.structure.is_plain:
        return at_most_normal(found, problem, options, corrected=False)
    return found


def _with_tails(found: Estimate, column: Column, alpha: float, auto: Method) -> Estimate:
    """Low orders depend on the tails beyond the sample, which are taken as generalised Pareto.

    Two mean excesses give the shape, from -1 for an edge to 0 for an exponential. The extreme rows'
    neighbourhoods cover about two scales of the tail already.
    """
    values, rows, tails = np.sort(column.floats()), len(column), 0.0
    count = min(math.isqrt(rows), rows // 12)
    for side in (values, -values[::-1]):
        outer, inner = (np.mean(side[each] - side[:each]) for each in (count, 4 * count))
        if outer > 0:
            shape = np.clip(math.log(outer / inner, 4), -1, 0)
            scale = (1 - shape) * outer * count**shape  # at the last row
            length = max(1 / (alpha * (1 + shape) - shape) - 2, 0) * scale
            tails += length * (rows * scale) ** -alpha
    added = math.log1p(tails * math.exp((alpha - 1) * found.value)) / (1 - alpha)
    error = math.hypot(found.stderr, added / 2)
    return replace(found, value=found.value + added, stderr=error, method=auto)
