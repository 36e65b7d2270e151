"""What columns mean to an estimate: constants, ids, and integers that may be labels."""

from collections.abc import Sequence
from itertools import product

from ._estimators import Dependence, Method, Unanswerable
from ._inputs import Column, Kind, Variable, joint_codes

#: Integers repeat enough to be labels where their classes have this many rows on average.
_ROWS_PER_CLASS = 20
#: However short the sample, this many values are classes if they repeat at all.
_FEW_CLASSES = 10


def varying(variable: Variable) -> Variable:
    return tuple([column for column in variable if not column.is_constant])


def refuse_ids(variable: Variable) -> Variable:
    for column in variable:
        if column.is_labels and all(c.classes == len(c) > 1 for c in (column.glimpse, column)):
            raise Unanswerable(
                f"every label in {column.name} is distinct, as in an id column, so it says nothing "
                "about other rows; drop it, or cast it to float if it holds measurements"
            )
    return variable


def _read_integers(variable: Variable, kind: Kind) -> Variable:
    return tuple([c.read_as(kind) if c.kind is Kind.INTEGER else c for c in variable])


def _seen(column: Column) -> Column:
    """The column as labels, or enough of its rows to judge their repeats."""
    return column.read_as(Kind.LABELS).glimpse


def settle(variable: Variable, method: Method) -> Variable:
    """Read each integer column as labels where its values repeat enough, else as measurements."""

    def read(column: Column) -> Column:
        classes = column.read_as(Kind.LABELS).classes
        rows_needed = classes * (2 if classes <= _FEW_CLASSES else _ROWS_PER_CLASS)
        return column.read_as(Kind.LABELS if rows_needed <= len(column) else Kind.MEASUREMENT)

    if method.integers is not None:
        return _read_integers(variable, method.integers)
    return tuple([read(c) if c.kind is Kind.INTEGER else c for c in variable])


def settle_given(given: Variable, method: Method) -> Variable:
    """Like `settle`, but the classes of all the labels together must stay large enough."""
    if method.integers is not None:
        return _read_integers(given, method.integers)
    marked = [column for column in given if column.is_labels]
    integers = [column for column in given if column.kind is Kind.INTEGER]
    for column in sorted(integers, key=lambda column: _seen(column).classes):
        strata = joint_codes([_seen(each) for each in (*marked, column)])
        if strata.classes * _ROWS_PER_CLASS <= len(strata):
            marked.append(column)
    given = tuple([c.read_as(Kind.LABELS) if c in marked else c for c in given])
    return _read_integers(given, Kind.MEASUREMENT)


def _alternatives(variable: Variable, method: Method, plain_pair: bool) -> list[Variable]:
    """The readings of x or y that are worth trying."""
    integers = [_seen(column) for column in variable if column.kind is Kind.INTEGER]
    if not integers:
        return [variable]
    if method.integers is not None:
        return [_read_integers(variable, method.integers)]
    most, rows = max(column.classes for column in integers), len(integers[0])
    as_labels = _read_integers(variable, Kind.LABELS)
    # Two values have no order to lose. Nor have classes so large that one other column is resolved
    # within each of them.
    if len(variable) == 1 and (
        most == 2 < rows or (plain_pair and _ROWS_PER_CLASS * most**2 <= rows)
    ):
        return [as_labels]
    found = [_read_integers(variable, Kind.MEASUREMENT)]
    if len(variable) > 1:
        found.append(settle(variable, method))
    if most < rows:
        found.append(as_labels)
    return list(dict.fromkeys(found))


class Reader:
    """Finds the readings of many questions, and judges each variable only once."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self._choices: dict[tuple[Variable, bool], list[Variable]] = {}
        self._givens: dict[Variable, Variable] = {(): ()}

    def readings(self, variables: Sequence[Variable], given: Variable) -> list[Dependence]:
        """The problems whose largest answer is the estimate. Empty if that is exactly 0."""
        if given not in self._givens:
            self._givens[given] = refuse_ids(settle_given(varying(given), self.method))
        given = self._givens[given]
        plain_pair = len(variables) == 2 == len(variables[0]) + len(variables[1]) + len(given)
        choices = [found for each in variables if (found := self.choose(each, plain_pair))]
        if len(choices) < 2:
            return []
        if len(choices) == 2:
            return [Dependence(pair, given) for pair in product(*choices)]
        # Trying every mix would take exponential time.
        mixes = (
            tuple(choice[0] for choice in choices),
            tuple(settle(each, self.method) for each in map(varying, variables) if each),
            tuple(choice[-1] for choice in choices),
        )
        return [Dependence(mix, given) for mix in dict.fromkeys(mixes)]

    def choose(self, variable: Variable, plain_pair: bool) -> list[Variable]:
        found = self._choices.get((variable, plain_pair))
        if found is None:
            columns = varying(variable)
            found = _alternatives(columns, self.method, plain_pair) if columns else []
            self._choices[variable, plain_pair] = found = list(map(refuse_ids, found))
        return found
