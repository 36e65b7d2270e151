"""The default estimator of entropy: counts or neighbours where they suffice, or else a model."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._estimators import (
    KNN,
    Density,
    Dependence,
    Difference,
    Discrete,
    Entropy,
    Estimate,
    EstimationError,
    Gaussian,
    Method,
)
from .._estimators.chain import total
from .._estimators.common.diagnostics import is_smooth
from .._estimators.common.moments import Floats
from .._estimators.common.point_masses import at_joint_mass
from .._estimators.density import (
    FEWEST_ROWS,
    MODELS,
    NETWORK,
    REFINABLE,
    Fits,
    can_count,
    is_continuous,
)
from .._estimators.examine import on_rows
from .._inputs import (
    Column,
    Kind,
    Options,
    as_categories,
    integers_as,
    numeric_of,
    one_encoding,
    singleton_share,
    take,
    varying,
)
from .._utils.blas import one_blas_thread
from .determined import refuse_determined
from .limits import entropy_by_counts
from .selection import select, within_limits

#: Neighbours are tried in up to this many columns.
_NARROW = 4
#: They are trusted where four times as many of them change the estimate by less than this.
_STEADY, _CHECKED_ROWS = 0.025, 4096
#: From so many rows, they also vouch for a model that comes this near to their estimate.
_VOUCHING_ROWS, _AGREE = 200, 0.04
#: Counts underestimate once more than this share of the rows match no other row.
_ALL_SEEN = 0.02
#: A model that does this many standard errors worse on all rows than in its trial gets a rival.
_FAR_WORSE = 3.0


def default_entropy(problem: Entropy, options: Options, auto: Method) -> Estimate:
    """H(x | given). `auto` estimates the mutual information between the two."""
    if not varying(problem.x):
        return Estimate(0.0, 0.0, method=Discrete(), limits=(0, 0))
    _refuse_few_rows(problem)
    if problem.given:
        refuse_determined(problem, options)
    if len(problem.x) > 1 and (found := _by_joint_mass(problem, options, auto)):
        return found
    if problem.given:
        return within_limits(_conditional(problem, options, auto))
    problem = replace(problem, x=(x := varying(problem.x)))
    near, is_settled = _of_narrow_table(problem, options, auto)
    if near and is_settled:
        return near
    if not any(map(is_continuous, x)) and (len(x) == 1 or can_count(as_categories(x))):
        return entropy_by_counts(replace(problem, x=as_categories(x)), options)
    if problem.rows < FEWEST_ROWS:
        return _of_few_rows(problem, options)
    if len(x) > _NARROW or not all(map(is_continuous, x)):
        found = select(
            filter(None, [_by_models(problem, options), near]), problem.structure, sign=-1
        )
        # With so few rows for each column, a fold cannot learn the covariance.
        is_short = problem.rows < 3 * len(x) + 15 and problem.structure.is_plain
        return _at_most_normal(found, problem, options) if is_short else found
    if len(x) == 1 and options.alpha < 0.5 and not x[0].ranks.point_mass():
        return _with_tails(_by_neighbours(problem, options), x[0], options.alpha, auto)
    if len(x) == 1 or not 0.5 <= options.alpha <= 2 or _is_steady(problem, options):
        return _by_neighbours(problem, options)
    found = _by_neighbours(problem, replace(options, pointwise=True))
    return select([_by_models(problem, options), found], problem.structure, sign=-1)


def _refuse_few_rows(problem: Entropy) -> None:
    """Fewer rows than columns cannot show a covariance, and the bound is then tens of nats high."""
    if problem.rows >= len(problem.x) + 3:
        return
    width = sum(map(is_continuous, varying(problem.x)))
    if width > 2 and problem.rows < width + 3:
        raise EstimationError(
            f"{problem.rows:,} rows are too few for the entropy of the {width:,} continuous "
            f"columns of {problem}; add rows, use fewer columns, or use ix.matrix.entropy. "
            "method=ix.Density() gives an upper bound, which may be far too high"
        )


def _by(method: Method, problem: Entropy, options: Options) -> Estimate:
    encoded = replace(problem, x=method.encoding(problem.x), given=method.encoding(problem.given))
    estimator = method.conditional_entropy if problem.given else method.entropy
    return replace(estimator(encoded, options), method=method)


def _by_joint_mass(problem: Entropy, options: Options, auto: Method) -> Estimate | None:
    """The chain rule: whether a row lies at a point mass of several columns, and then the rest."""
    if (at_mass := at_joint_mass(problem.x)) is None or (problem.given and options.alpha != 1):
        return None
    structure, options, power = (
        problem.structure,
        replace(options, pointwise=True),
        1 - options.alpha,
    )
    sides = [np.flatnonzero(at_mass), np.flatnonzero(~at_mass)]
    shares = np.array([structure.mean(at_mass), structure.mean(~at_mass)])
    subsets = (on_rows(problem, rows) for rows in sides)
    try:
        parts = [
            default_entropy(replace(e, given=varying(e.given)), options, auto) for e in subsets
        ]
    except EstimationError:  # too few rows on one side
        return None
    values, errors = np.array([(part.value, part.stderr) for part in parts]).T
    warnings = tuple(dict.fromkeys(text for part in parts for text in part.warnings))
    if power:
        terms = options.alpha * np.log(shares) + power * values
        both = np.logaddexp(*terms)
        noise = options.alpha / power * np.sqrt((1 / shares - 1) / problem.rows)
        error = np.linalg.norm(np.exp(terms - both) * np.hypot(errors, noise))
        return Estimate(float(both / power), float(error), method=auto, warnings=warnings)
    which = replace(problem, x=(Column(str(problem), at_mass, Kind.CATEGORICAL),))
    pointwise = _pointwise(default_entropy(which, options, auto), problem.rows)
    for rows, part in zip(sides, parts, strict=True):
        pointwise[rows] += _pointwise(part, len(rows))
    return Estimate(
        structure.mean(pointwise),
        max(structure.standard_error(pointwise), float(np.linalg.norm(shares * errors))),
        "upper bound" if any(part.kind == "upper bound" for part in parts) else "neither",
        method=auto,
        pointwise=pointwise,
        warnings=warnings,
    )


def _pointwise(found: Estimate, rows: int) -> Floats:
    each = np.full(rows, np.nan) if found.pointwise is None else found.pointwise
    return np.where(np.isnan(each), found.value, each)


def _of_few_rows(problem: Entropy, options: Options) -> Estimate:
    """Too few to hold any out. In several columns, only a normal fit is nearly unbiased."""
    if not (numbers := tuple(filter(is_continuous, problem.x))):
        return _by(Discrete("coverage"), problem, options)
    found = _by(_neighbours(options), problem, options)
    if len(numbers) == len(problem.x):
        return _at_most_normal(found, problem, options) if len(numbers) > 1 else found
    alone = _by(KNN(), Entropy(numbers), options)
    excess = alone.value - _at_most_normal(alone, Entropy(numbers), options).value
    return replace(found, value=found.value - excess, pointwise=None)


def _at_most_normal(
    found: Estimate, problem: Entropy, options: Options, *, corrected: bool = True
) -> Estimate:
    """No distribution has more entropy than the normal one with its covariance."""
    if all(map(is_continuous, problem.x)):
        with suppress(EstimationError):  # as for a point mass, to which that does not apply
            normal = _by(Gaussian(corrected=corrected), problem, options)
            if normal.value < found.value:
                return replace(normal, warnings=found.warnings)
    return found


def _neighbours(options: Options) -> KNN:
    """Higher orders need more of them, for a finite variance."""
    return KNN(max(KNN.k, math.ceil(4 * (options.alpha - 1))))


def _by_neighbours(problem: Entropy, options: Options) -> Estimate:
    found = _by(_neighbours(options), problem, options)
    has_many_values = all(column.ranks.levels > 16 for column in problem.x)
    if has_many_values and options.alpha == 1 and problem.structure.is_plain:
        return _at_most_normal(found, problem, options, corrected=False)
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


def _of_narrow_table(
    problem: Entropy, options: Options, auto: Method
) -> tuple[Estimate | None, bool]:
    """An estimate for a few columns with counts or categories, and whether that settles it.

    It is the columns' own entropies less their total correlation, which neighbours find in columns
    of any type.
    """
    x, structure, noise = problem.x, problem.structure, 2 / math.sqrt(problem.rows)
    if not 1 < len(x) <= _NARROW or options.alpha != 1 or problem.rows < _VOUCHING_ROWS:
        return None, False
    kinds = set(map(is_continuous, x))
    if (
        kinds == {True}
        or not numeric_of(x)
        or (kinds == {False} and singleton_share(x) < _ALL_SEEN)
    ):
        return None, False
    options = replace(options, pointwise=True)
    table = Dependence(tuple((column,) for column in one_encoding(x, 20)), (), structure)
    with suppress(EstimationError):
        own = [default_entropy(replace(problem, x=(column,)), options, auto) for column in x]
        shared, coarser = (KNN(k).best_dependence(table, options) for k in (4, 16))
        found = total([*own, shared], [1] * len(own) + [-1])
        if True in kinds and (fitted := _simple_model_near(found, problem, options, auto)):
            return fitted, True
        error = math.hypot(structure.standard_error(_pointwise(found, problem.rows)), shared.stderr)
        limits = (-math.inf if True in kinds else 0, math.inf)
        found = replace(found, stderr=error, kind="neither", method=auto, limits=limits)
        return found, abs(coarser.value - shared.value) < _STEADY + noise
    return None, False


@one_blas_thread()
def _simple_model_near(
    found: Estimate, problem: Entropy, options: Options, auto: Method
) -> Estimate | None:
    """A model that agrees with an estimate by neighbours is the more precise.

    Integers with many values are taken as amounts. If they are codes, it will not agree.
    """
    x = tuple(integers_as((c,), Kind.ORDINAL)[0] if is_smooth(c) else c for c in problem.x)
    fits, noise = Fits(replace(problem, x=x), options), problem.rows**-0.5
    fitted = fits.estimate(Density("normal"))
    if fitted.value > found.value + _AGREE or problem.rows < 4 * _VOUCHING_ROWS:
        fitted = min(fitted, fits.estimate(Density("copula")), key=float)
    if abs(fitted.value - found.value) > _AGREE + 2 * noise:
        return None
    return fitted if x == problem.x else replace(fitted, method=auto)


def _is_steady(problem: Entropy, options: Options) -> bool:
    """The bias of a neighbour estimate grows with k, so a second k shows it."""
    rows = options.generator("steady").permutation(problem.rows)[:_CHECKED_ROWS]
    part = Entropy(take(problem.x, rows), (), problem.structure.take(rows))
    try:
        few, many = (_by(KNN(k), part, replace(options, alpha=1)).value for k in (4, 16))
    except EstimationError:
        return False
    return abs(few - many) < _STEADY


@one_blas_thread()
def _by_models(problem: Entropy, options: Options) -> Estimate:
    fits, structure = Fits(problem, options), problem.structure
    method = Density()
    if fits.classes and (trials := fits.category_trials()):
        method = replace(method, categories=select(trials, structure, sign=-1).method)
    if not fits.numbers:
        return fits.estimate(method)
    trials = [found for found in map(fits.trial, MODELS) if found]
    if refinable := [found for found in trials if found.method in REFINABLE]:
        trials += filter(None, [fits.trial(min(refinable, key=float).method + NETWORK)])
    scored: list[Estimate] = []
    while trials:
        # An outlier gives a poor model so large an error that nothing would clearly beat it.
        lowest = min(trials, key=float)
        close = [each for each in trials if not each.value > lowest.value + lowest.stderr]
        best = select(close, structure, sign=-1)
        trials = [each for each in trials if each is not best]
        # A model may fail on a later fold, or do far worse there, as where it fits an outlier.
        with suppress(EstimationError):
            scored.append(whole := fits.whole_score(best.method))
            if not whole.value > best.value + _FAR_WORSE * best.stderr:
                break
            trials = [each for each in trials if each.value < whole.value]
    return fits.estimate(replace(method, model=min(scored, key=float).method) if scored else method)


def _conditional_at_other_orders(problem: Entropy, options: Options, auto: Method) -> Estimate:
    """Arimoto's, from a model. What that misses of Shannon's entropy, it misses at any order."""
    shannon = replace(options, alpha=1)
    found = _by_models(problem, options)
    missed = _by(found.method, problem, shannon).value - _conditional(problem, shannon, auto).value
    if missed <= 0 or not any(map(is_continuous, problem.x)):
        return found
    return replace(found, value=found.value - missed, method=auto)


def _conditional(problem: Entropy, options: Options, auto: Method) -> Estimate:
    columns = problem.x + problem.given
    if not any(map(is_continuous, columns)) and (
        problem.rows < FEWEST_ROWS
        or can_count(as_categories(columns))
        or (options.alpha != 1 and len(problem.x) == 1)
    ):
        return _by(Discrete(), problem, options)
    if options.alpha != 1:
        return _conditional_at_other_orders(problem, options, auto)
    candidates, options = [], replace(options, pointwise=True)
    if len(columns) > 2 and problem.rows >= FEWEST_ROWS:
        with suppress(EstimationError):
            candidates.append(_by_models(problem, options))
    if len(problem.x) <= _NARROW or not candidates:
        alone = default_entropy(replace(problem, given=()), options, auto)
        found = auto.less_shared(alone, problem, options)
        candidates.append(replace(found, method=Difference(alone.method, found.method or auto)))
    return select(candidates, problem.structure, sign=-1)
