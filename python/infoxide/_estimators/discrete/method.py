"""The method object: what it accepts, and Shannon's quantities."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from ... import _native
from ..._inputs import (
    Column,
    EstimationError,
    Kind,
    Options,
    Variable,
    as_categories,
    check_choice,
    encode_together,
    joint_codes,
    singleton_share,
)
from ..base import QUANTITIES, Vectorized, with_pointwise
from ..common.blocks import Floats, leave, on_chosen, with_gaps_last
from ..estimate import BoundKind, Estimate
from ..problems import Dependence, Divergence, Entropy, describe
from . import renyi, structured
from .coverage import ROWS_PER_CELL, dependence_by_coverage, with_unseen
from .subsets import best_subset

#: Classes of `given` with this many rows or fewer are too small to count within.
_SMALL_CLASS = 5
#: Past this share of rows that match no other, some of a variable's columns may tell more than all.
_FEW_SINGLETONS = 0.02
#: Past this share, an entropy misses a good part of what the unseen classes hold.
_MANY_SINGLETONS = 0.1


@dataclass(frozen=True)
class Discrete(Vectorized):
    r"""Estimates for categorical columns, from the counts of their classes.

    The plug-in entropy is $-\sum_c \frac{n_c}{n} \log \frac{n_c}{n}$, for $n_c$ rows in class $c$.
    It is reliable when most classes have several rows; `correction` lowers the bias where they do
    not.

    Integers, and floats that take few values, count as categories too.

    Parameters
    ----------
    correction : {"adjusted", "coverage", "digamma", "miller-madow", None}
        None is the plug-in estimate. ``"miller-madow"`` adds its first-order bias to each entropy.
        ``"digamma"`` takes the digamma function of each count in place of its logarithm.
        ``"adjusted"`` does that too, pools the classes that occur once, and rescales mutual
        information so that shuffled rows give 0 on average, and equal columns their entropy.
        ``"coverage"`` is the same, but adds to an entropy what the unseen classes hold, by Chao,
        Wang and Jost's estimator. At ``alpha != 1``, only these two and None apply.
    renyi : {"divergence", "arimoto", "sibson"}
        What `mutual_info` means at ``alpha != 1``: Renyi's divergence of the joint distribution
        from the product of its marginals, or Arimoto's or Sibson's information from x to y.

    References
    ----------
    Chao, Wang and Jost (2013). Entropy and the species accumulation curve. Methods in Ecology and
    Evolution 4, 1091.

    Examples
    --------
    >>> import infoxide as ix
    >>> round(ix.entropy(list("abcdabcd"), method=ix.Discrete(correction=None), base=2), 6)
    2.0
    """

    correction: Literal["adjusted", "coverage", "digamma", "miller-madow"] | None = "adjusted"
    renyi: Literal["divergence", "arimoto", "sibson"] = "divergence"

    name: ClassVar[str] = "discrete"
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES
    structured_quantities: ClassVar[frozenset[str]] = QUANTITIES - {"divergence"}
    minds_copies: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_choice(
            "correction", self.correction, ("adjusted", "coverage", "digamma", "miller-madow", None)
        )
        check_choice("renyi", self.renyi, ("divergence", "arimoto", "sibson"))

    def encoding(self, variable: Variable) -> Variable:
        return as_categories(variable)

    def encodings(self, problem: Dependence) -> list[Dependence]:
        *variables, given = map(as_categories, (*problem.variables, problem.given))
        return [replace(problem, variables=tuple(variables), given=given)]

    def check(self, problem: Dependence, options: Options) -> None:
        for variable in (*problem.variables, problem.given):
            _check_countable(variable)

    def dependences(self, problems: Sequence[Dependence], options: Options) -> list[Estimate]:
        joint = cache(joint_codes)
        parts = [
            ([*map(joint, problem.variables)], joint(problem.given) if problem.given else None)
            for problem in problems
        ]
        singletons, small = (
            cache(singleton_share),
            cache(lambda given: _small_classes(given, joint(given))),
        )
        if options.alpha == 1:
            values = self._shannon(parts)
            if self._in_core == "adjusted":
                for index, problem in enumerate(problems):
                    sparse = [
                        each
                        for each in joint_variables(problem)
                        if singletons(each) > _FEW_SINGLETONS
                    ]
                    if sparse and len(problem.variables) == 2:
                        lower_bound = self._from_subsets(problem, sparse, *parts[index])
                        values[index] = max(values[index], lower_bound)
        else:
            adjusted = self._adjusts(options)
            values = [
                renyi.dependence(
                    _in_order(xs) if self.renyi == "divergence" else xs,
                    given,
                    self.renyi,
                    options.alpha,
                    options.generator("shuffles") if adjusted else None,
                )
                for xs, given in parts
            ]
        estimates = []
        for value, problem, part in zip(values, problems, parts, strict=True):
            pointwise = None
            if options.alpha == 1 and not problem.structure.is_plain:
                pointwise = structured.pointwise_dependence(*part, problem.structure, self._in_core)
                if self.correction == "coverage" and value > 0:  # it takes off the same share
                    pointwise *= value / max(Discrete()._shannon([part])[0], value)
                value = problem.structure.mean(pointwise)
            cautions = small(problem.given) if problem.given else ()
            if (share := max(map(singletons, joint_variables(problem)), default=0)) > 0.5:
                cautions += (
                    f"among {problem}, {share:.0%} of the rows match no other row, so counts say "
                    'little about their dependence; use fewer columns, or method="knn"',
                )
            estimates.append(Estimate(value, pointwise=pointwise, warnings=cautions))
        return estimates

    def matrix(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        def coded(columns: Variable) -> list[tuple[Any, int]]:
            encode_together(classes := [column.read_as(Kind.CATEGORICAL) for column in columns])
            return [(column.codes, column.classes) for column in classes]

        def block(xs: Variable, ys: Variable | None) -> Floats:
            return _native.count_matrix(coded(xs), coded(ys) if ys else None, self._in_core)

        def is_countable(column: Column) -> bool:
            return column.kind is not Kind.CONTINUOUS or _is_countable(column)

        floats = (column for column in (*xs, *(ys or ())) if column.kind is Kind.CONTINUOUS)
        encode_together(column.read_as(Kind.CATEGORICAL) for column in floats)
        return on_chosen(block, xs, ys, is_countable, np.nan)

    def matrix_with_gaps(self, xs: Variable, ys: Variable | None, options: Options) -> Floats:
        """For the tables that are dense even if the gaps of the two columns lie in other rows."""

        def side(columns: Variable) -> tuple[list[tuple[Any, int]], Floats, Floats]:
            coded = [with_gaps_last(column, as_classes=True) for column in columns]
            classes = np.array([count - 1 for _, count in coded], float)
            return coded, classes, np.array([len(c) - len(c.present) for c in columns], float)

        down, heights, gaps = side(xs)
        across, widths, other_gaps = side(ys) if ys else (None, heights, gaps)
        values = _native.count_matrix(down, across, self._in_core, True)
        needed = ROWS_PER_CELL * np.outer(heights, widths) + np.add.outer(gaps, other_gaps)
        return leave(values, needed > len(xs[0]), ys)

    def with_error(self, found: Estimate, problem: Dependence) -> Estimate:
        """Under independence the estimate is a chi-square variable over twice the rows."""
        xs = [*map(joint_codes, problem.variables)]
        given = joint_codes(problem.given) if problem.given else None
        pointwise = structured.pointwise_dependence(xs, given, problem.structure, None)
        cells = joint_codes([*problem.columns()]).classes
        return with_pointwise(found, problem, pointwise, (cells / 4) ** 0.5 / problem.rows)

    def _shannon(self, parts: list[tuple[list[Column], Column | None]]) -> list[float]:
        """Total correlation adds up what each variable shares with those before it."""
        index: dict[Column, int] = {}

        def number(column: Column) -> int:
            return index.setdefault(column, len(index))

        terms = []
        for xs, given in parts:
            before, *others = xs if len(xs) == 2 else _in_order(xs)
            for count, column in enumerate(others, 1):
                terms.append(
                    (number(before), number(column), None if given is None else number(given))
                )
                if count < len(others):
                    before = joint_codes([before, column])
        columns = [(column.codes, column.classes) for column in index]
        values = iter(_native.count_mutual_info(columns, terms, self._in_core))
        sums = [sum([next(values) for _ in xs[1:]]) for xs, _ in parts]
        if self.correction != "coverage":
            return sums
        return [
            value if given else min(value, dependence_by_coverage(xs, value))
            for value, (xs, given) in zip(sums, parts, strict=True)
        ]

    def _from_subsets(
        self, problem: Dependence, sparse: list[Variable], xs: list[Column], given: Column | None
    ) -> float:
        """What a few columns of a sparsely sampled variable share with all of the other one."""
        parts = [
            ([subset, other], given)
            for variable, other in zip(problem.variables, xs[::-1], strict=True)
            if variable in sparse and (subset := best_subset(variable, other, given))
        ]
        return max(self._shannon(parts), default=-math.inf)

    def _adjusts(self, options: Options) -> bool:
        if options.alpha != 1 and self._in_core not in ("adjusted", None):
            raise ValueError(
                f"correction={self.correction!r} is for alpha=1; at alpha={options.alpha:g}, "
                'use "adjusted" or None'
            )
        return self.correction is not None

    def entropy(self, problem: Entropy, options: Options) -> Estimate:
        x, structure, alpha = problem.x, problem.structure, options.alpha
        _check_countable(x)
        joint, adjusts = joint_codes(x), self._adjusts(options)
        if alpha == 1 and not structure.is_plain:
            value = -structure.mean(structured.log_shares(x, problem.rows, structure, adjusts))
        elif alpha != 1:
            value = renyi.entropy(joint, alpha, adjusts)
        else:
            value = _native.count_entropy((joint.codes, joint.classes), self._in_core)
        share = singleton_share((joint,)) if adjusts else 0
        most = math.inf
        if self.correction == "coverage":
            sizes = np.bincount(joint.codes)
            if 1 not in sizes:  # with no rare class, none is likely to be unseen
                most = math.log(len(sizes))
            elif alpha <= 1 and structure.is_plain:
                value = with_unseen(value, sizes, alpha)
        caution = (
            f"{share:.0%} of the rows of {describe(x)} match no other row, so most classes are "
            "unseen, and the entropy may be far higher; use fewer classes or more rows"
        )
        # The correction for coverage is itself a lower bound on what is missing.
        kind: BoundKind = "lower bound" if share > _MANY_SINGLETONS and alpha < 2 else "neither"
        found = Estimate(
            min(value, most),
            kind=kind,
            limits=(0, most),
            warnings=(caution,) if share > 0.5 else (),
        )
        if not options.pointwise:
            return found
        return _with_pointwise(found, replace(problem, given=()), alpha)

    def conditional_entropy(self, problem: Entropy, options: Options) -> Estimate:
        """At `alpha != 1`, Arimoto's."""
        seen = replace(self, correction=self._in_core, renyi="arimoto")
        found = seen.less_shared(seen.entropy(problem, options), problem, options)
        return _with_pointwise(found, problem, options.alpha) if options.pointwise else found

    @property
    def _in_core(self) -> Literal["adjusted", "digamma", "miller-madow"] | None:
        return "adjusted" if self.correction == "coverage" else self.correction

    def divergence(self, problem: Divergence, options: Options) -> Estimate:
        pooled, x_rows = problem.pooled, problem.x_rows
        _check_countable(pooled)
        if self.correction == "miller-madow":
            raise ValueError('correction="miller-madow" has no divergence; use "adjusted" or None')
        joint = joint_codes(pooled)
        halves = np.split(joint.codes, [x_rows])
        in_x, in_y = (np.bincount(half, minlength=joint.classes) for half in halves)
        value = renyi.divergence(in_x, in_y, options.alpha, self._adjusts(options))
        # A class that y would have shown ten times, had it been as common there.
        absent = options.alpha >= 1 and in_x[in_y == 0].max(initial=0) * in_y.sum() >= 10 * x_rows
        if not (absent or math.isinf(value)):
            return Estimate(value)
        return Estimate(
            value, warnings=("x has categories that y lacks, so the divergence may be infinite",)
        )


def _with_pointwise(found: Estimate, problem: Entropy, alpha: float) -> Estimate:
    """The standard error has a second-order term, which is all there is for equal shares."""
    structure, cells = problem.structure, joint_codes(problem.x + problem.given)
    losses = structured.log_shares(problem.given, problem.rows, structure, corrected=False)
    losses -= structured.log_shares([cells], problem.rows, structure, corrected=False)
    powers = np.exp((1 - alpha) * (losses - structure.mean(losses)))
    influences = losses if alpha == 1 else alpha / (1 - alpha) * powers / structure.mean(powers)
    second = alpha * math.sqrt((cells.classes - 1) / 2) / structure.effective_rows(problem.rows)
    error = math.hypot(structure.standard_error(influences), second)
    pointwise = losses + (found.value - structure.mean(losses)) if alpha == 1 else None
    return replace(found, stderr=error, pointwise=pointwise)


def _is_countable(column: Column) -> bool:
    return column.is_categorical or 2 * column.read_as(Kind.CATEGORICAL).classes <= len(column)


def _check_countable(variable: Variable) -> None:
    for column in variable:
        if not _is_countable(column):
            raise EstimationError(
                f"{column.name} holds continuous values that seldom repeat, which "
                'method="discrete" cannot count; use method="knn"'
            )


def _in_order(xs: list[Column]) -> list[Column]:
    """An order that does not depend on that of the arguments."""
    return sorted(xs, key=lambda column: (column.classes, zlib.crc32(column.codes.data)))


def joint_variables(problem: Dependence) -> list[Variable]:
    """The groups of several columns whose joint classes must repeat for counts to work."""
    if len(problem.variables) > 2:
        return [sum(problem.variables, ())]
    return [variable for variable in problem.variables if len(variable) > 1]


def _small_classes(given: Variable, strata: Column) -> tuple[str, ...]:
    if strata.classes * _SMALL_CLASS * 2 <= len(strata):
        return ()
    sizes = np.bincount(strata.codes)
    if 2 * sizes[sizes <= _SMALL_CLASS].sum() <= len(strata):
        return ()
    return (
        f"the classes of {describe(given)} are too small: most have {_SMALL_CLASS} rows or fewer, "
        "so the estimate is unreliable; merge classes, or condition on fewer columns",
    )
