"""Greedy feature selection that weighs what a column adds to those already chosen."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native
from .._inputs import Column, Kind, as_frame, check_choice, check_count, read_paired
from .._significance.nulls import quantiles
from ._scores import check_unconverted

Coded = tuple[NDArray[np.uint32], int]
"""Each row's class, and the number of classes."""

_ROWS_PER_CELL = 5
_MOST_TARGET_BINS, _FEWEST_BINS, _MOST_BINS = 8, 4, 16


class MutualInfoSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Select the columns that together tell most about the target, and pass over their copies.

    X may be an array, or a pandas or polars frame with numbers, times, strings, categories and
    missing values. Being missing counts as a value. The target may be labels or measurements.

    Parameters
    ----------
    n_features_to_select : int
        How many columns to keep. If X has fewer, all are kept.
    criterion : {"cmim", "jmi", "mrmr", "mim"}
        The merit of a column x, where s runs over the columns already chosen. "cmim" is the least
        I(x; y | s), "jmi" the mean of those, "mrmr" is I(x; y) less the mean I(x; s), and "mim" is
        I(x; y) alone.

    Attributes
    ----------
    selected_ : ndarray of int
        The columns that are kept, in the order in which they were chosen.
    gains_ : ndarray
        The merit of each of those when it was chosen, in nats.
    scores_ : ndarray of shape (n_features_in_,)
        I(x; y) for every column, in nats, clipped at 0.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Notes
    -----
    Measurements are cut at their quantiles into 4 to 16 bins, and counts are adjusted for chance,
    so that ids and rare categories gain nothing. Strong links read lower than in `mutual_info`.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> a, b, noise = np.random.default_rng(1).normal(size=(3, 2_000))
    >>> X = np.column_stack([a, a + 0.01 * noise, noise, b])
    >>> ix.sklearn.MutualInfoSelector(2).fit(X, 2 * a + b).get_support()[2:].tolist()
    [False, True]
    """

    def __init__(
        self,
        n_features_to_select: int = 10,
        *,
        criterion: Literal["cmim", "jmi", "mrmr", "mim"] = "cmim",
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.criterion = criterion

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the columns of X."""
        wanted = check_count("n_features_to_select", self.n_features_to_select)
        check_choice("criterion", self.criterion, ("cmim", "jmi", "mrmr", "mim"))
        columns, target = self._read(X, y)
        features, outcome, relevance = _best_readings(columns, target)
        self.scores_ = relevance.clip(min=0)
        self.selected_, self.gains_ = _choose(features, outcome, relevance, wanted, self.criterion)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the chosen columns, in their order in X. A frame stays a frame, with its dtypes."""
        check_is_fitted(self)
        frame = as_frame(X)
        if frame is None or len(frame.shape) == 1:
            return super().transform(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return frame[:, self.get_support(indices=True).tolist()].to_native()

    def _read(self, X: Any, y: Any) -> tuple[tuple[Column, ...], Column]:
        check_unconverted(X, y)
        frame = as_frame(X)
        if frame is not None and len(frame.shape) == 2:
            validate_data(self, X, y, skip_check_array=True)
        else:
            # One string in a list would turn all its numbers into strings.
            mixed = isinstance(X, list) and np.asarray(X).dtype.kind in "US"
            X = np.array(X, object) if mixed else X
            X = validate_data(self, X, dtype=None, ensure_all_finite=False, ensure_min_samples=2)
            validate_data(BaseEstimator() if y is not None else self, X, y, skip_check_array=True)
        [columns], [targets] = read_paired({"X": X}, apart="X"), read_paired({"y": y})
        if len(columns) != self.n_features_in_:
            raise ValueError("X has a column of lists or arrays; give each value its own column")
        if len(targets) != 1 or len(targets[0]) != len(columns[0]):
            raise ValueError(
                f"y must be one column of {len(columns[0]):,} rows, like X; got {len(targets)} of "
                f"{len(targets[0]):,}"
            )
        if targets[0].missing is not None:
            raise ValueError("y has missing or NaN values; drop those rows")
        return columns, targets[0]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _codings(column: Column, bins: int) -> list[Coded]:
    """A column as classes. Integers with many values may be labels or measurements."""
    present = column if column.missing is None else column.take(~column.missing)
    if not len(present):
        return [(np.zeros(len(column), np.uint32), 1)]
    found = []
    if not column.is_labels and present.ranks.levels > bins:
        found.append((quantiles(present) * bins).astype(np.int64))
    if not found or column.kind is Kind.INTEGER:
        found.append(present.codes.astype(np.int64))
    if column.missing is not None:
        whole = np.full((len(found), len(column)), -1)
        whole[:, ~column.missing] = found
        found = list(whole)
    return [_native.encode(values) for values in found]


def _shared(features: list[Coded], other: Coded, given: Coded | None = None) -> NDArray[np.float64]:
    """I(feature; other | given) for each feature."""
    columns = [other, given or other, *features]
    problems = [(index, 0, 1 if given else None) for index in range(2, len(columns))]
    return np.array(_native.count_mutual_info(columns, problems, "adjusted"))


def _best_readings(
    columns: tuple[Column, ...], target: Column
) -> tuple[list[Coded], Coded, NDArray[np.float64]]:
    """The codings of the columns and the target that share most, and what each column shares."""
    n = len(target)
    outcomes = _codings(target, min(max(round(n ** (1 / 3) / 2), 2), _MOST_TARGET_BINS))
    # Two columns and the target make a table, whose cells must not be too empty.
    bins = int((n / _ROWS_PER_CELL / min(outcomes[0][1], _MOST_TARGET_BINS)) ** 0.5)
    bins = min(max(bins, _FEWEST_BINS), _MOST_BINS)
    # Fresh views, so that each column's ranks are freed once it is coded.
    codings = [_codings(column.take(slice(None)), bins) for column in columns]
    flat = [coded for found in codings for coded in found]
    outcome, shared = max(((o, _shared(flat, o)) for o in outcomes), key=lambda pair: pair[1].max())
    parts = np.split(shared, np.cumsum([len(found) for found in codings])[:-1])
    features = [found[part.argmax()] for found, part in zip(codings, parts, strict=True)]
    return features, outcome, np.array([part.max() for part in parts])


def _choose(
    features: list[Coded],
    outcome: Coded,
    relevance: NDArray[np.float64],
    wanted: int,
    criterion: str,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    from .._progress import bar

    left, merits = np.arange(len(features)), relevance.copy()
    selected: list[int] = []
    gains = []
    wanted = min(wanted, len(features))
    with bar("features", wanted) as progress:
        for step in range(wanted):
            if step and criterion != "mim":
                rest, last = [features[index] for index in left], features[selected[-1]]
                if criterion == "mrmr":
                    terms = relevance[left] - _shared(rest, last)
                else:
                    terms = _shared(rest, outcome, given=last)
                if criterion == "cmim" and step > 1:
                    merits[left] = np.minimum(merits[left], terms)
                else:
                    merits[left] += (terms - merits[left]) / step  # a running mean
            best = merits[left].argmax()
            selected.append(left[best])
            gains.append(merits[left[best]])
            left = np.delete(left, best)
            progress.update()
    return np.array(selected), np.array(gains)
