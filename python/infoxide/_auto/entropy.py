"""The default estimator of entropy. The first of these that is within its range answers.

1. At Renyi's orders, which depend on rows too rare to be seen: the formula, for normal data.
2. Nearest neighbours, in a few columns, or a simple model that agrees with them.
3. The chain rule, where columns share a point mass.
4. Counts, where rows repeat.
5. The density model that does best on held-out rows.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._estimators import (
    Density,
    Difference,
    Discrete,
    Entropy,
    Estimate,
    EstimationError,
    Gaussian,
    Method,
)
from .._estimators.common.diagnostics import has_normal_kurtosis, is_smooth, looks_normal
from .._estimators.common.moments import Floats, standardized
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
    varying,
)
from .._utils.blas import one_blas_thread
from .determined import refuse_determined
from .limits import entropy_by_counts
from .neighbor_entropy import (
    AGREE,
    NARROW,
    at_most_normal,
    by_method,
    by_neighbors,
    is_countable,
    of_few_rows,
)
from .selection import beats, select, within_limits

#: A model that does this many standard errors worse on all rows than in its trial gets a rival.
_FAR_WORSE = 3.0


def default_entropy(problem: Entropy, options: Options, auto: Method) -> Estimate:
    """H(x | given). `auto` estimates the mutual information between the two."""
    if not varying(problem.x):
        return Estimate(0.0, 0.0, method=Discrete(), limits=(0, 0))
    _refuse_few_rows(problem)
    if problem.given:
        refuse_determined(problem, options)
        split = _by_joint_mass(problem, options, auto)
        return split or within_limits(_conditional(problem, options, auto))
    problem = replace(problem, x=varying(problem.x))
    if options.alpha != 1 and _is_normal(problem, options, auto):
        return by_method(Gaussian(), problem, options)
    near, is_settled = by_neighbors(problem, options, auto)
    if near and is_settled:
        return near
    if split := _by_joint_mass(problem, options, auto):
        return split
    if is_countable(problem.x):
        return entropy_by_counts(replace(problem, x=as_categories(problem.x)), options)
    if problem.rows < FEWEST_ROWS:
        return of_few_rows(problem, options)
    found = select(filter(None, [_by_models(problem, options), near]), problem.structure, sign=-1)
    # With so few rows for each column, a fold cannot learn the covariance.
    is_short = problem.rows < 3 * len(problem.x) + 15 and problem.structure.is_plain
    return at_most_normal(found, problem, options) if is_short else found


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


def _is_normal(problem: Entropy, options: Options, auto: Method) -> bool:
    """Whether several columns look normal, and Shannon's entropy finds nothing clearly better."""
    x, structure = problem.x, problem.structure
    if len(x) < 2 or options.alpha < 0.5 or not structure.is_plain:
        return False
    if not all(is_continuous(c) and is_smooth(c) for c in x):
        return False
    if not (looks_normal(values := standardized(x)[0]) and has_normal_kurtosis(values)):
        return False
    options = replace(options, alpha=1, pointwise=True)
    best, normal = default_entropy(problem, options, auto), by_method(Gaussian(), problem, options)
    return not beats(replace(best, value=best.value + AGREE), normal, structure, sign=-1)


def _by_joint_mass(problem: Entropy, options: Options, auto: Method) -> Estimate | None:
    """The chain rule: whether a row lies at a point mass of several columns, and then the rest."""
    structure, power = problem.structure, 1 - options.alpha
    if (problem.given and power) or (at_mass := at_joint_mass(problem.x)) is None:
        return None
    options = replace(options, pointwise=True)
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
    fitted, best = by_method(found.method, problem, shannon), _conditional(problem, shannon, auto)
    missed = fitted.value - best.value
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
        return by_method(Discrete(), problem, options)
    if options.alpha != 1:
        return _conditional_at_other_orders(problem, options, auto)
    candidates, options = [], replace(options, pointwise=True)
    if len(columns) > 2 and problem.rows >= FEWEST_ROWS:
        with suppress(EstimationError):
            candidates.append(_by_models(problem, options))
    if len(problem.x) <= NARROW or not candidates:
        alone = default_entropy(replace(problem, given=()), options, auto)
        found = auto.less_shared(alone, problem, options)
        candidates.append(replace(found, method=Difference(alone.method, found.method or auto)))
    return select(candidates, problem.structure, sign=-1)
