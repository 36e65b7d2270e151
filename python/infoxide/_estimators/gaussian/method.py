"""The method object, and the closed forms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import ClassVar, Literal

import numpy as np

from ..._inputs import (
    Column,
    EstimationError,
    Options,
    Variable,
    by_length,
    check_choice,
    check_flag,
    numeric_of,
)
from ..base import QUANTITIES, Vectorized, with_pointwise
from ..common import moments
from ..common.blocks import filled, on_chosen, over_encodings
from ..common.copies import repeated_row_warnings
from ..common.dequantize import refuse_point_masses
from ..common.moments import FLAT, Floats, log_determinant_excess, whitener, width
from ..common.redundancy import no_density
from ..discrete import Discrete
from ..estimate import Estimate
from ..problems import Dependence, Divergence, Entropy, describe, saturation_warning
from . import matrix

_MOST_CLASSES = 256


@dataclass(frozen=True)
class Gaussian(Vectorized):
    r"""Closed forms for a normal distribution with the sample's covariance.

    $$I = \frac12 \log \frac{\det \Sigma_x \det \Sigma_y}{\det \Sigma_{xy}}, \qquad H = \frac12
    \log\det(2 \pi e \Sigma)$$

    It needs only more rows than columns, but sees only linear dependence: between normal scores, by
    default (a Gaussian copula), so that any monotone relation between two columns counts. Entropy
    and divergence always use the columns as they are. In dependence, categorical columns become an
    indicator for each class, and by themselves are left to `Discrete`.

    Parameters
    ----------
    marginals : {"auto", "raw"}
        Whether dependence is measured between normal scores or the columns as they are.
    corrected : bool
        Whether to subtract the bias. For normal data that is exact at ``alpha=1``.

    References
    ----------
    Ince et al. (2017). A statistical framework for neuroimaging data analysis based on mutual
    information estimated via a Gaussian copula. Human Brain Mapping 38, 1541.

    Examples
    --------
    >>> import infoxide as ix
    >>> x, y = ix.datasets.gaussian_pair(10.0, dim=20).sample(5_000)
    >>> round(ix.mutual_info(x, y, method=ix.Gaussian()))
    10
    """

    marginals: Literal["auto", "raw"] = "auto"
    corrected: bool = True

    name: ClassVar[str] = "gaussian"
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES

    def __post_init__(self) -> None:
        check_choice("marginals", self.marginals, ("auto", "raw"))
        check_flag("corrected", self.corrected)

    def check(self, problem: Dependence, options: Options) -> None:
        columns = [*problem.columns()]
        classes = sorted([column.classes for column in columns if column.is_categorical])
        if len(classes) == len(columns):
            return
        # The indicators of two rare classes that coincide by chance look like strong dependence.
        too_many = (
            len(classes) > 1 and classes[-2] > 2 and 20 * classes[-2] * classes[-1] > problem.rows
        )
        if too_many or (classes and classes[-1] > _MOST_CLASSES):
            raise EstimationError(
                f'there are too many classes in {problem} for method="gaussian" '
                f'({classes[-1]:,}); merge some, or use method="knn"'
            )
        _check_rows(problem, problem.rows, len(columns) - len(classes) + sum(classes))

    def dependences(self, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
        row_of: dict[Column, Floats] = {}
        for alike in by_length(numeric_of(c for problem in problems for c in problem.columns())):
            row_of.update(zip(alike, self._rows(alike), strict=True))
        estimates = [self._estimate(problem, row_of, options) for problem in problems]
        if self.marginals == "auto":
            tables = [[*problem.columns()] for problem in problems]
            for index, repeats in enumerate(repeated_row_warnings(tables)):
                if repeats:
                    estimates[index] = replace(
                        estimates[index], warnings=estimates[index].warnings + repeats
                    )
        return estimates

    def matrix(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        if (rows := len(xs[0])) < 5:
            return filled(xs, ys)

        def bias(dims: int) -> float:
            return self.corrected * _dependence_bias((1, dims), rows - 1)

        def block(xs: Variable, ys: Variable | None) -> Floats:
            values = matrix.block(xs, ys, self._rows, bias, _MOST_CLASSES)
            counts = partial(Discrete().matrix, options=options)
            return on_chosen(counts, xs, ys, lambda column: column.is_categorical, values)

        return over_encodings(block, xs, ys)

    def with_error(self, found: Estimate, problem: Dependence) -> Estimate:
        if problem.are_categorical:
            return Discrete().with_error(found, problem)
        if any(column.is_categorical for column in problem.columns()):
            return found

        def squares(columns: Variable) -> Floats | float:
            """Each row's squared Mahalanobis distance."""
            if not columns:
                return 0.0
            rows = self._rows(columns)
            return np.square(whitener(moments.products(rows)) @ rows).sum(axis=0) * problem.rows

        apart = sum(squares(variable + problem.given) for variable in problem.variables)
        together = squares((*problem.columns(),)) + (len(problem.variables) - 1) * squares(
            problem.given
        )
        widths = [*map(len, problem.variables)]
        pairs = (sum(widths) ** 2 - sum(each**2 for each in widths)) / 2
        noise = math.sqrt(pairs / 2) / (problem.rows - problem.width)
        return with_pointwise(found, problem, np.asarray(apart - together) / 2, noise)

    def _rows(self, columns: Sequence[Column]) -> Floats:
        raw = self.marginals == "raw"
        return moments.standardized(columns)[0] if raw else moments.scored(columns)

    def _estimate(
        self, problem: Dependence, row_of: dict[Column, Floats], options: Options
    ) -> Estimate:
        if problem.are_categorical:
            return Discrete().dependence(problem, options)
        spectrum, ranks, freedom = _whitened_spectrum(problem, row_of, options.alpha)
        value = _from_identity(spectrum, options.alpha)
        if math.isinf(value):
            raise _too_high(options.alpha, spectrum[-1], problem)
        if self.corrected:
            value -= options.alpha * _dependence_bias(ranks, freedom)
        if len(problem.variables) == 2:
            for variable in problem.variables:
                if all(column.is_categorical for column in variable) and value > 0:
                    limit = (
                        Discrete(None).entropy(Entropy(variable), replace(options, alpha=1)).value
                    )
                    if options.alpha <= 1 and value > limit:
                        return Estimate(limit)
        if spectrum and spectrum[0] <= FLAT:
            return Estimate(value, saturated=True, warnings=(saturation_warning(problem),))
        return Estimate(value)

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        x = problem.x
        _check_numeric(x, "entropy")
        rows, dims, alpha = len(x[0]), len(x), options.alpha
        _check_rows(describe(x), rows, dims)
        refuse_point_masses(x)
        unit_rows, log_lengths = moments.standardized(x)
        spectrum = np.linalg.eigvalsh(moments.products(unit_rows))
        if spectrum[0] <= FLAT * dims:
            raise no_density(x)
        log_determinant = np.log(spectrum).sum() + 2 * log_lengths.sum() - self._excess(dims, rows)
        shape = 1 if alpha == 1 else math.log(alpha) / (alpha - 1)
        value = float(log_determinant + dims * (math.log(2 * math.pi) + shape)) / 2
        if not options.pointwise:
            return Estimate(value)
        halves = rows * ((whitener(moments.products(unit_rows)) @ unit_rows) ** 2).sum(axis=0) / 2
        pointwise = value + halves - halves.mean() if alpha == 1 else None
        error = problem.structure.standard_error(halves)
        return Estimate(
            value, error, "upper bound" if alpha == 1 else "neither", pointwise=pointwise
        )

    def _excess(self, dims: int, rows: int) -> float:
        if self.corrected:
            return log_determinant_excess(dims, rows - 1)
        return dims * math.log(rows - 1)

    def conditional_entropy(self, problem: Entropy, options: Options) -> Estimate:
        """Conditioning narrows a normal distribution by the same factor at every order."""
        raw, shannon = replace(self, marginals="raw"), replace(options, alpha=1)
        return raw.less_shared(self.entropy(problem, options), problem, shannon)

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        pooled, x_rows = problem.pooled, problem.x_rows
        _check_numeric(pooled, "divergence")
        y_rows, alpha = len(pooled[0]) - x_rows, options.alpha
        _check_rows("x and y", min(x_rows, y_rows), len(pooled))
        spectrum, gaps = _relative_to_second(moments.standardized(pooled)[0], x_rows)
        dims, mixed = len(spectrum), alpha + (1 - alpha) * spectrum
        if mixed[-1] <= 0:
            raise _too_high(alpha, spectrum[-1], "x and y")
        value = _from_identity(spectrum.tolist(), alpha) + alpha * (gaps**2 / mixed).sum() / 2
        if alpha == 1:
            value += (spectrum - 1).sum() / 2
        if not self.corrected:
            return Estimate(float(value))
        # The inverse of y's covariance is too large by this factor, and the gap carries noise.
        inflation = (y_rows - 1) / (y_rows - dims - 2)
        # At other orders, the bias is taken where the two distributions are equal.
        trace, gap = dims, dims / x_rows + dims / y_rows
        if alpha == 1:
            trace, gap = spectrum.sum() / inflation, (gaps**2).sum() / inflation
        bias = (inflation - 1) * (trace + gap) + trace / x_rows + dims / y_rows
        for rows, sign in ((y_rows, 1), (x_rows, -1)):
            bias += sign * (self._excess(dims, rows) - dims * math.log(rows - 1))
        return Estimate(float(value - alpha * bias / 2))


def _whitened_spectrum(
    problem: Dependence, row_of: dict[Column, Floats], alpha: float
) -> tuple[list[float], tuple[int, ...], int]:
    """Regress on the conditioning variables and whiten each variable.

    Returns the ascending eigenvalues of the joint covariance, each variable's rank, and the degrees
    of freedom. Shannon's order needs only their product, so it takes Cholesky's pivots if it can.
    """
    freedom = problem.rows - 1
    match problem.variables, problem.given:
        case ((x,), (y,)), () if x in row_of and y in row_of:
            correlation = abs(moments.dot(row_of[x], row_of[y]))
            return [1 - correlation, 1 + correlation], (1, 1), freedom

    def ordering(variable: Variable) -> list[bytes]:
        """Sorting by this makes the bits independent of the arguments' order."""
        return [(c.codes if c.is_categorical else row_of[c])[:256].tobytes() for c in variable]

    variables = sorted(problem.variables, key=ordering)
    matrix = moments.correlations([c for v in (*variables, problem.given) for c in v], row_of)
    blocks = moments.spans(sum(map(width, variable)) for variable in variables)
    if problem.given:
        end = blocks[-1].stop
        explained = whitener(matrix[end:, end:]) @ matrix[end:, :end]
        matrix, freedom = matrix[:end, :end] - explained.T @ explained, freedom - len(explained)
    if alpha == 1 and (joint := moments.pivots(matrix)) is not None:
        # The joint pivots start with the first variable's own.
        own = [joint[blocks[0]], *(np.linalg.cholesky(matrix[b, b]).diagonal() for b in blocks[1:])]
        shares = np.square(joint / np.concatenate(own))
        return sorted(shares.tolist()), tuple(map(len, own)), freedom
    whiteners = [(whitener(matrix[block, block]), block) for block in blocks]
    for _ in ("rows", "columns"):
        matrix = np.vstack([each @ matrix[block] for each, block in whiteners]).T
    return np.linalg.eigvalsh(matrix).tolist(), tuple(len(each) for each, _ in whiteners), freedom


def _from_identity(spectrum: list[float], alpha: float) -> float:
    """Renyi's divergence of a centred normal from the standard one.

    At `alpha` = 1 it leaves out half the sum of (eigenvalue - 1), which is 0 after whitening.
    """
    total = sum([math.log(max(value, FLAT)) for value in spectrum])
    if alpha != 1 and spectrum:
        if (alpha - 1) * (spectrum[-1] - 1) >= 1:
            return math.inf
        total += sum([math.log1p((1 - alpha) * (value - 1)) for value in spectrum]) / (alpha - 1)
    return -total / 2


@lru_cache(maxsize=1024)
def _dependence_bias(ranks: tuple[int, ...], freedom: int) -> float:
    apart = sum(log_determinant_excess(rank, freedom) for rank in ranks)
    return (apart - log_determinant_excess(sum(ranks), freedom)) / 2


def _relative_to_second(rows: Floats, x_rows: int) -> tuple[Floats, Floats]:
    """The first sample's variances and mean, on axes where the second is standard normal."""
    halves = np.split(rows, [x_rows], axis=1)
    means = [half.mean(axis=1) for half in halves]
    pooled = whitener(moments.products(rows))
    first, second = (
        pooled @ moments.products(half - mean[:, None]) @ pooled.T
        for half, mean in zip(halves, means, strict=True)
    )
    standard = whitener(second)
    if min(len(standard), len(whitener(first))) < len(pooled):
        raise EstimationError(
            "one of x and y is constant along a direction in which the samples differ, so no "
            "normal density fits it; use ix.kernel.mmd_squared, or ix.wasserstein"
        )
    standard *= math.sqrt(halves[1].shape[1] - 1)
    variances, axes = np.linalg.eigh(standard @ first @ standard.T / (x_rows - 1))
    return variances, axes.T @ standard @ pooled @ (means[0] - means[1])


def _check_rows(subject: object, rows: int, dims: int) -> None:
    if rows < dims + 3:
        raise EstimationError(
            f'method="gaussian" needs at least {dims + 3:,} rows for the {dims:,} columns of '
            f"{subject}, and has {rows:,}; use fewer columns, or the measures in ix.matrix"
        )


def _check_numeric(variable: Variable, quantity: str) -> None:
    for column in variable:
        if column.is_categorical:
            raise EstimationError(
                f'{column.name} is categorical, so method="gaussian" has no {quantity} for it; '
                "use the default method, or wrap it in ix.continuous if it holds amounts"
            )


def _too_high(alpha: float, largest: float, subject: object) -> EstimationError:
    return EstimationError(
        f"alpha must be between 0 and {largest / (largest - 1):.3g} for a Gaussian fit to "
        f"{subject}, beyond which the value is infinite; got {alpha:g}"
    )
