"""Many mutual informations in one call, which prepares each column once."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._estimators import Answer, Method
from ._inputs import NanPolicy, Options, Seed, Variable, as_frame, read_options, read_paired
from ._methods import read_method
from ._solve import Question, solve, warn

#: Questions are solved in rounds of about this many rows, which bounds memory.
_ROWS_PER_ROUND = 1 << 24
_MOST_PER_ROUND = 4096


def mutual_info_scores(
    X: Any,
    y: Any,
    *,
    given: Any = None,
    method: str | Method = "auto",
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Any:
    """Estimate the mutual information between each column of X and y.

    Parameters
    ----------
    X : array_like, DataFrame or tensor
        One column for each score.
    y, given, method, base, nan_policy, rng
        As in `mutual_info`. Missing values are omitted for each column separately.

    Returns
    -------
    ndarray, Series or DataFrame
        What `mutual_info` gives for each column. A pandas frame gives a Series, and other frames
        one of their own kind, with the columns ``column`` and ``mutual_info``. A column that cannot
        be scored, such as an id, gets NaN and a warning.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> X = np.random.default_rng(1).normal(size=(5_000, 3))
    >>> int(ix.mutual_info_scores(X, X[:, 2] ** 2 + 0.3 * X[:, 0]).argmax())
    2
    """
    options = read_options(base=base, nan_policy=nan_policy, rng=rng)
    method = read_method(method, "mutual_info")
    columns, y, given = read_paired({"X": X, "y": y, "given": given}, apart="X")
    columns, y, given = _without_shared_gaps(columns, [y, given], options)
    questions = (((column,), y, given) for column in columns)
    answers = solve_in_rounds(questions, len(columns), len(y[0]), method, options)
    return _label_scores(report_all(answers, options), X)


def mutual_info_matrix(
    X: Any,
    *,
    given: Any = None,
    method: str | Method = "auto",
    base: float | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Any:
    """Estimate the mutual information between every pair of columns.

    Parameters
    ----------
    X : array_like, DataFrame or tensor
    given, method, base, nan_policy, rng
        As in `mutual_info`. Missing values are omitted for each pair separately.

    Returns
    -------
    ndarray or DataFrame
        A symmetric matrix, labelled if X is a frame. On the diagonal, labels have their entropy,
        and measurements the estimator's ceiling. A column that cannot be scored, such as an id,
        gets NaN and a warning.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> ix.mutual_info_matrix(np.random.default_rng(1).normal(size=(1_000, 3))).shape
    (3, 3)
    """
    options = read_options(base=base, nan_policy=nan_policy, rng=rng)
    method = read_method(method, "mutual_info")
    columns, given = read_paired({"X": X, "given": given}, apart="X")
    columns, given = _without_shared_gaps(columns, [given], options)
    if not given and (matrix := method.matrix(columns, options)) is not None:
        return _label_matrix(matrix / options.nats_per_unit, X)
    matrix = np.empty((len(columns), len(columns)))
    upper = np.triu_indices(len(columns))
    questions = (((a,), (b,), given) for a, b in combinations_with_replacement(columns, 2))
    answers = solve_in_rounds(questions, len(upper[0]), len(columns[0]), method, options)
    for index in np.flatnonzero(upper[0] == upper[1]):
        if isinstance(answer := answers[index], Answer):
            answers[index] = Answer(answer.value)  # a column determines itself: no need to say so
    matrix[upper] = matrix.T[upper] = report_all(answers, options)
    return _label_matrix(matrix, X)


def _without_shared_gaps(
    columns: Variable, shared: list[Variable], options: Options
) -> Sequence[Variable]:
    """Drop once the rows that every question would drop."""
    gaps = [c.missing for variable in shared for c in variable if c.missing is not None]
    if not (gaps and options.omit_missing):
        return [columns, *shared]
    kept = ~np.logical_or.reduce(gaps)
    return [tuple(column.take(kept) for column in variable) for variable in (columns, *shared)]


def solve_in_rounds(
    questions: Iterable[Question], count: int, rows: int, method: Method, options: Options
) -> list[Answer | ValueError]:
    size = min(max(_ROWS_PER_ROUND // max(rows, 1), 1), _MOST_PER_ROUND)
    if count <= size:
        return list(solve(questions, method, options))
    from ._progress import bar

    answers: list[Answer | ValueError] = []
    remaining = iter(questions)
    with bar("mutual information", count) as progress:
        while part := list(islice(remaining, size)):
            answers += solve(part, method, options)
            progress.update(len(part))
    return answers


def report_all(answers: Sequence[Answer | ValueError], options: Options) -> NDArray[np.float64]:
    """The values in the caller's unit. Where there is none, NaN, unless there are none at all."""
    faults = [answer for answer in answers if isinstance(answer, ValueError)]
    if len(faults) == len(answers):
        raise faults[0]
    warn(f"reporting NaN: {fault}" for fault in faults)
    warn(text for answer in answers if isinstance(answer, Answer) for text in answer.warnings)
    values = [answer.value if isinstance(answer, Answer) else np.nan for answer in answers]
    return np.array(values) / options.nats_per_unit


def _table(X: Any, columns: int) -> Any:
    """X as a narwhals DataFrame, if it is a frame with a name for each column."""
    frame = as_frame(X)
    frame = frame.to_frame() if frame is not None and len(frame.shape) == 1 else frame
    return frame if frame is not None and frame.shape[1] == columns else None


def _label_scores(scores: NDArray[np.float64], X: Any) -> Any:
    if (frame := _table(X, len(scores))) is None:
        return scores
    library = frame.implementation.to_native_namespace()
    if frame.implementation.is_pandas_like():
        return library.Series(scores, index=frame.to_native().columns, name="mutual_info")
    import narwhals as nw

    return nw.from_dict(
        {"column": frame.columns, "mutual_info": scores}, backend=library
    ).to_native()


def _label_matrix(matrix: NDArray[np.float64], X: Any) -> Any:
    if (frame := _table(X, len(matrix))) is None:
        return matrix
    library = frame.implementation.to_native_namespace()
    if frame.implementation.is_pandas_like():
        names = frame.to_native().columns
        return library.DataFrame(matrix, index=names, columns=names)
    import narwhals as nw

    return nw.from_dict(dict(zip(frame.columns, matrix, strict=True)), backend=library).to_native()
