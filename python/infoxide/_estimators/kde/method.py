"""The method object: each quantity as a mean of log densities."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, Literal

import numpy as np

from ..._backends import log_power_mean
from ..._inputs import (
    EstimationError,
    Options,
    Variable,
    categorical_of,
    check_choice,
    class_codes,
    normal_scores,
    numeric_of,
)
from ..base import QUANTITIES, Method
from ..common.copies import repeated_row_warnings
from ..common.dequantize import dequantized_axes, refuse_point_masses
from ..common.moments import products, whitener
from ..common.redundancy import no_density, share_an_order
from ..common.two_samples import comparable
from ..discrete import Discrete
from ..estimate import Estimate
from ..problems import Dependence, Divergence, Entropy, describe, saturation_warning
from .parzen import Floats, Parzen, Sample, likely_width

_LEAST_ROWS = 5
_MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class KDE(Method):
    r"""Leave-one-out estimates from Gaussian kernel densities, in time quadratic in the rows.

    $$H = -\frac1n \sum_i \log \frac{1}{n - 1} \sum_{j \ne i} N(x_i - x_j; 0, s^2)$$

    The other quantities take ratios of such densities. It is accurate in a few dimensions.

    Categorical columns take the equality kernel, and by themselves are left to `Discrete`.

    Parameters
    ----------
    bandwidth : "auto" or float
        The kernel's standard deviation. A number gives the textbook estimate; for entropy and
        divergence it is in the columns' own units. ``"auto"`` standardizes the data, chooses a
        width by likelihood, and corrects each density for its noise.
    marginals : {"auto", "raw"}
        Whether dependence is measured between normal scores or, with a numeric `bandwidth`, the
        columns as they are.

    References
    ----------
    Parzen (1962). On estimation of a probability density function and mode. Annals of Mathematical
    Statistics 33, 1065.

    Examples
    --------
    >>> import infoxide as ix
    >>> x, y = ix.datasets.gaussian_pair(0.5).sample(5_000)
    >>> round(ix.mutual_info(x, y, method=ix.KDE()), 1)
    0.5
    """

    bandwidth: float | Literal["auto"] = "auto"
    marginals: Literal["auto", "raw"] = "auto"

    name: ClassVar[str] = "kde"
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES

    def __post_init__(self) -> None:
        check_choice("marginals", self.marginals, ("auto", "raw"))
        width = self.bandwidth
        if isinstance(width, str) and width == "auto":
            if self.marginals == "raw":
                raise ValueError('marginals="raw" needs a bandwidth in the units of the columns')
        elif isinstance(width, bool) or not (isinstance(width, Real) and 0 < width < math.inf):
            raise ValueError(f'bandwidth must be "auto" or a positive number; got {width!r}')

    def _parzen(self, sample: Sample, options: Options, *, scores: bool = False) -> Parzen:
        if self.bandwidth == "auto":
            return Parzen(likely_width(sample, options, scores=scores), automatic=True)
        return Parzen(float(self.bandwidth), automatic=False)

    def dependence(self, problem: Dependence, options: Options) -> Estimate:
        if problem.are_categorical:
            return Discrete().dependence(problem, options)
        _check_rows(problem, problem.rows)
        count, power = len(problem.variables), options.alpha - 1
        variables = (*problem.variables, problem.given) if problem.given else problem.variables
        samples = [_sample(variable, scores=self.marginals == "auto") for variable in variables]
        joint = np.vstack([rows for rows, _ in samples]), class_codes(problem.columns())
        parzen = self._parzen(joint, options, scores=True)
        given = list(range(count, len(samples)))
        subsets = [[*range(len(samples))], *([index, *given] for index in range(count))]
        signs = [1] + [-1] * count
        if given:
            subsets, signs = [*subsets, given], [*signs, count - 1]
        logs = parzen.log_shares(samples, subsets, [sign * power for sign in signs])
        with np.errstate(invalid="ignore"):
            product = logs[1 : count + 1].sum(axis=0) - (count - 1) * logs[count + 1 :].sum(axis=0)
            ratios = parzen.log_ratios(logs[0], product, len(joint[0]), power)
        if parzen.sparse and joint[1] is not None:
            raise EstimationError(
                f'the classes among {problem} are too small for method="kde"; merge some, or use '
                'method="knn"'
            )
        [repeats] = repeated_row_warnings([[*problem.columns()]])
        value = float(log_power_mean(ratios, power))
        exact = share_an_order(problem.variables, problem.given, fewest_levels=problem.rows)
        saturation = (saturation_warning(problem),) if exact else ()
        return _checked(value, parzen, problem, repeats + saturation)

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        x = problem.x
        if not (numeric := numeric_of(x)):
            return Discrete().entropy(problem, options)
        _check_rows(describe(x), len(x[0]))
        refuse_point_masses(numeric)
        log_stretch: Floats | float = 0.0
        if self.bandwidth == "auto":
            (rows, log_stretch), codes = _tamed(x, options), class_codes(x)
            if len(rows) < min(len(numeric), len(x[0]) - 1):
                raise no_density(x)
        else:
            rows, codes = _sample(x, scores=False)
        parzen, power = self._parzen((rows, codes), options), options.alpha - 1
        [logs] = parzen.log_shares([(rows, codes)], [[0]], [power])
        value = parzen.log_volume(len(rows)) - log_power_mean(logs + log_stretch, power)
        return _checked(float(value), parzen, describe(x), *repeated_row_warnings([x]))

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        pooled, x_rows = problem.pooled, problem.x_rows
        if not numeric_of(pooled):
            return Discrete().divergence(problem, options)
        _check_rows("x and y", min(x_rows, len(pooled[0]) - x_rows))
        _check_rows("x and y", len(pooled[0]))
        numeric, warnings = comparable(numeric_of(pooled), x_rows, options)
        pooled = numeric + categorical_of(pooled)
        rows, codes = _sample(pooled, scores=False)
        if self.bandwidth == "auto":
            rows = _tamed(pooled, options)[0]
        x, y = (
            (rows[:, part], None if codes is None else codes[part])
            for part in (slice(x_rows), slice(x_rows, None))
        )
        parzen, power = self._parzen(x, options), options.alpha - 1
        [own] = parzen.log_shares([x], [[0]], [power])
        [other] = parzen.log_shares([x], [[0]], [-power], others=[y])
        with np.errstate(invalid="ignore"):
            value = log_power_mean(own - other, power)
        return _checked(float(value), parzen, "x and y", warnings)


def _sample(variable: Variable, *, scores: bool) -> Sample:
    numeric = numeric_of(variable)
    if numeric and scores:
        rows = normal_scores(numeric).T
    else:
        rows = np.array([column.floats() for column in numeric]).reshape(-1, len(variable[0]))
    return rows, class_codes(variable)


def _tamed(variable: Variable, options: Options) -> tuple[Floats, Floats | float]:
    """Roughly normal, sphered columns, and the log of how much volumes grew at each row."""
    axes, log_scale = dequantized_axes(numeric_of(variable), "auto", options)
    columns, units = zip(*[axis.between_deciles() for axis in axes], strict=True)
    rows = np.array(columns)
    bulk = rows.clip(-2, 3)
    bulk -= bulk.sum(axis=1, keepdims=True) / bulk.shape[1]
    sphere = whitener(products(bulk) / rows.shape[1])
    log_scale += sum([math.log(math.hypot(*row)) for row in sphere.tolist()])
    log_scale -= sum(map(math.log, units))
    return sphere @ rows, sum(axis.log_slopes() for axis in axes) + log_scale


def _check_rows(subject: object, rows: int) -> None:
    if not _LEAST_ROWS <= rows <= _MOST_ROWS:
        remedy = '; use method="knn"' if rows > _MOST_ROWS else "; add rows"
        raise EstimationError(
            f'method="kde" takes from {_LEAST_ROWS} to {_MOST_ROWS:,} rows, and found {rows:,} in '
            f"{subject}{remedy}"
        )


def _checked(
    value: float, parzen: Parzen, subject: object, cautions: tuple[str, ...] = ()
) -> Estimate:
    if not math.isfinite(value):
        raise EstimationError(
            f"some rows of {subject} have no other row of their class within reach, so their "
            'density is 0; use bandwidth="auto", or method="knn"'
        )
    if not (parzen.sparse or parzen.wide):
        return Estimate(value, warnings=cautions)
    caution = (
        f"the rows of {subject} lie too far apart for kernels, so the estimate is unreliable: "
        'the classes are too small, or the columns too many, for method="kde"'
    )
    return Estimate(value, warnings=(*cautions, caution))
