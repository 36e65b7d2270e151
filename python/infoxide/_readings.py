"""What columns mean to an estimate: constants, ids, and integers that may be labels."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from ._estimators import Dependence, Method, Unanswerable
from ._inputs import Column, Kind, Variable, joint_codes

#: Integers repeat enough to be labels where their classes have this many rows on average.
_ROWS_PER_CLASS = 20


def varying(variable: Variable) -> Variable:
    return tuple(column for column in variable if not column.is_constant)


def refuse_ids(columns: Iterable[Column]) -> None:
    for column in columns:
        if column.is_labels and column.classes == len(column) > 1:
            raise Unanswerable(
                f"every label in {column.name} is distinct, as in an id column, so it says nothing "
                "about other rows; drop it, or cast it to float if it holds measurements"
            )


def _read_integers(variable: Variable, kind: Kind) -> Variable:
    return tuple(c.read_as(kind) if c.kind is Kind.INTEGER else c for c in variable)


def _classes(column: Column) -> int:
    return column.read_as(Kind.LABELS).classes


def settle(variable: Variable, method: Method, *, jointly: bool = False) -> Variable:
    """Read each integer column as labels where its values repeat enough, else as measurements.

    With `jointly`, the classes of all the labels together must stay large enough.
    """
    if method.integers is not None:
        return _read_integers(variable, method.integers)
    undecided = sorted((c for c in variable if c.kind is Kind.INTEGER), key=_classes)
    chosen = [column for column in variable if column.is_labels]
    for column in undecided:
        marked = column.read_as(Kind.LABELS)
        classes = joint_codes([*chosen, marked]).classes if jointly else marked.classes
        # However short the sample, a few values that each repeat are classes.
        few = not jointly and classes <= 10 and np.bincount(marked.codes).mean() >= 2
        if few or classes * _ROWS_PER_CLASS <= len(column):
            chosen.append(marked)
    as_labels = [c.read_as(Kind.LABELS) if c.kind is Kind.INTEGER else c for c in variable]
    settled = (
        marked if marked in chosen else c for marked, c in zip(as_labels, variable, strict=True)
    )
    return _read_integers(tuple(settled), Kind.MEASUREMENT)


def _alternatives(variable: Variable, method: Method) -> list[Variable]:
    """The readings of x or y that are worth trying."""
    if method.integers is not None or all(c.kind is not Kind.INTEGER for c in variable):
        return [settle(variable, method)]
    most = max(_classes(c) for c in variable if c.kind is Kind.INTEGER)
    as_labels = _read_integers(variable, Kind.LABELS)
    if most == 2 and len(variable) == 1:  # two values have no order to lose
        return [as_labels]
    found = [_read_integers(variable, Kind.MEASUREMENT), settle(variable, method)]
    if most < len(variable[0]):
        found.append(as_labels)
    return list(dict.fromkeys(found))


def readings(variables: Sequence[Variable], given: Variable, method: Method) -> list[Dependence]:
    """The problems whose largest answer is the estimate. None if the answer is exactly 0."""
    variables = [columns for variable in variables if (columns := varying(variable))]
    if len(variables) < 2:
        return []
    given = settle(varying(given), method, jointly=True) if given else ()
    choices = [_alternatives(variable, method) for variable in variables]
    if len(variables) == 2:
        return [Dependence(pair, given) for pair in product(*choices)]
    # Trying every mix would take exponential time.
    mixes = (
        tuple(choice[0] for choice in choices),
        tuple(settle(variable, method) for variable in variables),
        tuple(choice[-1] for choice in choices),
    )
    return [Dependence(mix, given) for mix in dict.fromkeys(mixes)]
