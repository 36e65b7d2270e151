"""What an estimator is asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from numpy.typing import NDArray

from .._inputs import (
    INDEPENDENT,
    Column,
    Options,
    RowStructure,
    Sample,
    Variable,
    check_rows,
    refuse_ids,
    take_each,
    varying,
)


@dataclass(frozen=True)
class Dependence:
    """Mutual information (two variables) or total correlation (more), given a third or nothing.

    No column is constant or has missing values.
    """

    variables: tuple[Variable, ...]
    given: Variable = ()
    structure: RowStructure = INDEPENDENT

    @property
    def rows(self) -> int:
        return len(self.variables[0][0])

    def columns(self) -> Iterator[Column]:
        return chain(*self.variables, self.given)

    @property
    def width(self) -> int:
        return sum(map(len, self.variables)) + len(self.given)

    @property
    def are_categorical(self) -> bool:
        first = self.variables[0][0]
        return first.is_categorical and all(column.is_categorical for column in self.columns())

    def take(self, rows: NDArray[Any] | slice) -> "Dependence | None":
        """The problem on some of its rows, unless they leave nothing that could depend."""
        *variables, given = take_each((*self.variables, self.given), rows)
        return _of_varying(variables, given, self.structure.take(rows))

    def __str__(self) -> str:
        names = [describe(variable) for variable in self.variables]
        if len(set(names)) == 1:  # parts of one table
            return names[0]
        return " and ".join(names) if len(names) == 2 else f"{names[0]} to {names[-1]}"


@dataclass(frozen=True)
class Entropy:
    """The entropy of x, given some columns or none. No column has missing values."""

    x: Variable
    given: Variable = ()
    structure: RowStructure = INDEPENDENT

    @property
    def rows(self) -> int:
        return len(self.x[0])

    def __str__(self) -> str:
        return describe(self.x)


@dataclass(frozen=True)
class Divergence:
    """D(x || y), where x is the first `x_rows` rows of `pooled`, and y the rest.

    `structure` covers the pooled rows. No column is constant or has missing values.
    """

    pooled: Variable
    x_rows: int
    structure: RowStructure = INDEPENDENT

    @property
    def rows(self) -> int:
        return len(self.pooled[0])

    @property
    def y_rows(self) -> int:
        return self.rows - self.x_rows


def pose(sample: Sample, options: Options) -> Dependence | None:
    """The problem of some variables and, last, the conditioning variables.

    None stands for a dependence of exactly 0: fewer than two of the variables vary.
    """
    (*variables, given), structure = sample.complete(options.omit_missing)
    check_rows(variables[0])
    for variable in (*variables, given):
        refuse_ids(variable)
    return _of_varying(variables, given, structure)


def _of_varying(
    variables: Sequence[Variable], given: Variable, structure: RowStructure
) -> Dependence | None:
    kept = tuple(filter(None, map(varying, variables)))
    return Dependence(kept, varying(given), structure) if len(kept) > 1 else None


def describe(variable: Variable) -> str:
    """A variable's name in messages: its column's, or else the argument's."""
    return variable[0].name if len(variable) == 1 else variable[0].name.partition("[")[0]


def saturation_warning(problem: Dependence) -> str:
    return (
        f"among {problem}, some columns determine others, so the true value is infinite; "
        "this is the estimator's upper limit"
    )
