"""Runs a method on the readings of many questions, and reports its answers."""

import sys
import warnings
from collections.abc import Iterable, Sequence

from ._estimators import Answer, Dependence, Method, Unanswerable
from ._inputs import Options, Variable, check_rows, complete_rows
from ._readings import readings, refuse_ids

#: The variables whose dependence is wanted, and last, what is given.
Question = Sequence[Variable]

_MOST_WARNINGS = 5


class EstimateWarning(UserWarning):
    """The data cannot fully support the estimate that was returned."""


def solve(
    questions: Iterable[Question], method: Method, options: Options
) -> list[Answer | Unanswerable]:
    """Each question's answer in nats, or the reason why it has none."""
    posed = [_pose(question, method, options) for question in questions]
    problems = [problem for found in posed if isinstance(found, list) for problem in found]
    answers = iter(method.dependence(problems, options) if problems else ())
    return [
        max([next(answers) for _ in found], default=Answer(0.0))
        if isinstance(found, list)
        else found
        for found in posed
    ]


def _pose(question: Question, method: Method, options: Options) -> list[Dependence] | Unanswerable:
    *variables, given = complete_rows(question, options.omit_missing)
    try:
        check_rows(variables[0])
    except Unanswerable as refusal:
        return refusal
    usable, refusals = [], []
    for problem in readings(variables, given, method):
        try:
            refuse_ids(problem.columns())
            method.check(problem, options)
            usable.append(problem)
        except Unanswerable as refusal:
            refusals.append(refusal)
    return usable if usable or not refusals else refusals[0]


def report(answer: Answer | Unanswerable, options: Options) -> float:
    """A single call's result in the caller's unit, with its warnings or its error."""
    if isinstance(answer, Unanswerable):
        raise answer
    warn(answer.warnings)
    return float(answer.value) / options.nats_per_unit


def warn(messages: Iterable[str]) -> None:
    """Issue each distinct warning, at the line that called infoxide."""
    distinct = list(dict.fromkeys(messages))
    if not distinct:
        return
    if len(distinct) > _MOST_WARNINGS:
        distinct[_MOST_WARNINGS:] = [f"and {len(distinct) - _MOST_WARNINGS} more such warnings"]
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("infoxide"):
        level, frame = level + 1, frame.f_back
    for message in distinct:
        warnings.warn(message, EstimateWarning, stacklevel=level)
