"""The rule behind `method="auto"`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from .._estimators import KNN, Answer, Dependence, Discrete, Gaussian, Method, Unanswerable
from .._estimators.base import QUANTITIES, describe
from .._estimators.discrete.method import crowds
from .._estimators.gaussian.moments import scored, standardized
from .._inputs import Options, Variable
from .signs import is_smooth, is_within_reach, looks_normal, rows_repeat

_DISCRETE, _GAUSSIAN = Discrete(), Gaussian()
#: With fewer columns than this, neighbours need no second opinion.
_WIDE = 4
#: A normal fit that finds less than this many nats says nothing of what it cannot see.
_SOME = 0.1


@dataclass(frozen=True)
class Auto(Method):
    """Counts for labels, a normal fit for wide data that allow one, and otherwise neighbours."""

    knn: KNN = field(default_factory=KNN)

    name: ClassVar[str] = "auto"
    quantities: ClassVar[frozenset[str]] = QUANTITIES
    renyi_quantities: ClassVar[frozenset[str]] = QUANTITIES

    def chose(self, method: Method, answer: Answer) -> Answer:
        """Every answer passes through here."""
        return answer

    def dependence(
        self, problems: Sequence[Dependence], options: Options
    ) -> list[Answer | Unanswerable]:
        plans = [_plan(problem, options) for problem in problems]
        pending = {}
        for method in (_DISCRETE, self.knn):
            own = (p for p, plan in zip(problems, plans, strict=True) if method.name == plan.run)
            pending[method.name] = iter(method.attempt([*own], options))
        return [
            self._conclude(plan, next(pending[plan.run]) if plan.run else None) for plan in plans
        ]

    def _conclude(
        self, plan: "_Plan", answer: Answer | Unanswerable | None
    ) -> Answer | Unanswerable:
        method: Method = _DISCRETE if plan is _COUNT else self.knn
        if plan.fit is not None:
            # Both read low where they fail, so the larger is the better.
            wins = plan.lead > 0
            if isinstance(answer, Answer):
                wins = plan.fit.value + plan.lead > answer.value
            if wins:
                method, answer = plan.fitter, plan.fit
        assert answer is not None
        if isinstance(answer, Unanswerable):
            return answer
        if plan.caution:
            answer = Answer(answer.value, answer.warnings + plan.caution)
        return self.chose(method, answer)

    def entropy(self, x: Variable, options: Options) -> Answer:
        return self._by_density(x, [], lambda method: method.entropy(x, options))

    def conditional_entropy(self, x: Variable, given: Variable, options: Options) -> Answer:
        return self._by_density(
            x + given, [], lambda method: method.conditional_entropy(x, given, options)
        )

    def divergence(self, pooled: Variable, x_rows: int, options: Options) -> Answer:
        return self._by_density(
            pooled, [x_rows], lambda method: method.divergence(pooled, x_rows, options)
        )

    def _by_density(
        self, columns: Variable, cuts: list[int], estimate: Callable[[Method], Answer]
    ) -> Answer:
        """`cuts` divide the rows into the samples."""
        if all(column.is_labels for column in columns):
            return self.chose(_DISCRETE, estimate(_DISCRETE))
        if len(columns) < _WIDE:
            return self.chose(self.knn, estimate(self.knn))
        caution = _beyond_reach(describe(columns), columns)
        if caution and all(map(is_smooth, columns)):
            samples = np.split(standardized(columns)[0], cuts, axis=1)
            if all(map(looks_normal, samples)):
                return self.chose(_GAUSSIAN, estimate(_GAUSSIAN))
        answer = estimate(self.knn)
        return self.chose(self.knn, Answer(answer.value, answer.warnings + caution))


class _Plan(NamedTuple):
    """How to answer one problem of dependence."""

    run: str | None  # the name of the method that is still to run
    fit: Answer | None = None  # a second candidate
    lead: float = 0  # how far neighbours must exceed it to win: their noise, if data look normal
    caution: tuple[str, ...] = ()
    fitter: Method = _GAUSSIAN


_COUNT, _NEIGHBORS = _Plan(Discrete.name), _Plan(KNN.name)


def _plan(problem: Dependence, options: Options) -> _Plan:
    if problem.variables[0][0].is_labels and all(c.is_labels for c in problem.columns()):
        if all(map(rows_repeat, crowds(problem))):
            return _COUNT
        # Counts pool the rows that match no other, among which neighbours may still find structure.
        counted = Answer(_DISCRETE.dependence([problem], options)[0].value)
        caution = _beyond_reach(problem, tuple(problem.columns()))
        return _Plan(KNN.name, counted, caution=caution, fitter=_DISCRETE)
    own = sum(map(len, problem.variables))
    if own + len(problem.given) < _WIDE:
        return _NEIGHBORS
    columns = tuple(problem.columns())
    plan = _Plan(KNN.name, caution=_beyond_reach(problem, columns))
    if not ((plan.caution or own >= _WIDE) and all(map(is_smooth, columns))):
        return plan
    [fit] = _GAUSSIAN.attempt([problem], options)
    if isinstance(fit, Unanswerable):
        return plan
    lead = 2 / problem.rows**0.5 if looks_normal(scored(columns)) else 0
    if lead and plan.caution and fit.value > _SOME:
        return _Plan(None, fit, lead)
    return plan._replace(fit=fit, lead=lead) if lead or _fit_is_a_floor(problem) else plan


def _fit_is_a_floor(problem: Dependence) -> bool:
    """Whether a normal fit can only read low: with nothing given, and all variables but one normal.

    Otherwise shared clusters, or a bent link to what is given, can make it read high.
    """
    odd = (len(each) > 1 and not looks_normal(scored(each)) for each in problem.variables)
    return not problem.given and sum(odd) <= 1


def _beyond_reach(subject: object, columns: Variable) -> tuple[str, ...]:
    if is_within_reach(columns):
        return ()
    return (
        f"{len(columns[0]):,} rows are too few for the {len(columns):,} columns of {subject}: "
        'method="auto" may miss nonlinear structure there, and be far off; use fewer columns, or '
        "a bound in ix.nn",
    )


@dataclass(frozen=True)
class Recorder(Auto):
    """Notes each answer's method, and drops its warnings."""

    choices: list[tuple[float, Method]] = field(default_factory=list)

    def chose(self, method: Method, answer: Answer) -> Answer:
        self.choices.append((answer.value, method))
        return Answer(answer.value)
