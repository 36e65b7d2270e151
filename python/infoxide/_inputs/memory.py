"""Whether a variable's rows are independent, merely sorted, or a series with memory.

A screen clears independent rows in microseconds. The rest takes milliseconds, once for a column.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .column_types import one_encoding
from .columns import (
    Column,
    Variable,
    class_codes,
    joint_codes,
    normal_scores,
    numeric_of,
    quantiles,
)
from .containers import Kind
from .totals import is_monotone, unrelated_sums
from .trends import REVIVAL, Floats, autocorrelation, trends

#: The square of the screen's threshold for one column. Its false alarms are 1 in 700.
_CLEAR = 14.5
#: The memory of a wider variable is judged on this many columns.
_MOST_COLUMNS, _MOST_REGRESSORS = 8, 64
#: Trends are fitted to at most this many rows.
_MOST_ROWS = 8192
#: A smaller autocorrelation is weak: it can hardly bias an estimate.
_WEAK = 0.5
#: A flexible curve leaves about that much of a random walk, so it must leave less.
_WEAK_AROUND_CURVE = 0.3
#: Among many series one is long by chance, so a lone one must be this much longer.
_LONE_FACTOR = 2
#: In a sample with fewer memory lengths than the first, memory is long; with the second, short.
_FEW_LENGTHS, _MANY_LENGTHS = 30, 80
_SHORT_LAGS = 8
_SHORTEST_RUN = 4
#: Differences with the first autocorrelation are differenced again. The second is that of noise.
_SMOOTH, _WHITE, _FEWEST_DIFFERENCED = 0.7, 0.2, 30
#: An oscillation's memory counts up to this multiple of the lag at which it first falls.
_MOST_REVIVALS = 12
#: What a curve or a season leaves is too little to matter, below this share of the variance.
_NEGLIGIBLE = 0.002


class Memory(NamedTuple):
    """What the order of a variable's rows shows."""

    #: Twice the lag at which the autocorrelation has fallen by a factor of e. For sorted rows,
    #: that of what the trend leaves.
    window: int = 0
    is_long: bool = False  # as long as the sample, as in a random walk
    is_sorted: bool = False
    #: For sorted rows, the window with the trend left in.
    span: int = 0


NO_MEMORY = Memory()


def has_order(variable: Variable) -> bool:
    """Whether some column is serially correlated. Independent rows need no further look."""
    return bool(_ordered(variable))


def _ordered(variable: Variable) -> list[Column]:
    threshold = math.sqrt(_CLEAR + 2 * math.log(len(variable) or 1))
    return [column for column in variable if column.serial_score > threshold]


def sort_keys(columns: Sequence[Column]) -> Variable:
    """The joint class of the columns by which the rows are listed class by class, if any are.

    A later key of a sort comes in runs only within the classes of the earlier ones.
    """
    counts = {column: _count_runs(column) for column in _ordered(tuple(columns))}
    coarse = [column for column, runs in counts.items() if _SHORTEST_RUN * runs <= len(column)]
    keys: Variable = ()
    for column in sorted(coarse, key=counts.__getitem__)[:_MOST_COLUMNS]:
        joint = joint_codes([*keys, column])
        if _count_runs(joint) == joint.classes:
            keys = (joint,)
    return keys


def _levels(column: Column) -> NDArray[np.uint32]:
    return column.codes if column.is_categorical else column.ranks.level_of_rows()


def _count_runs(column: Column) -> int:
    return 1 + int(np.count_nonzero(np.diff(_levels(column))))


def _is_integrated(column: Column) -> bool:
    """Whether it is white noise summed up to three times, which may be as smooth as a trend.

    The differences of a curve stay smooth, and those of noise around it alternate in sign. A sorted
    sample has white gaps too, so a monotone column must have been summed more than once.
    """
    if column.is_categorical or len(column) < _FEWEST_DIFFERENCED:
        return False
    values = _values([column])[0, :_MOST_ROWS]
    least = max(_noise(len(values)) - 0.5, -_WHITE)  # differenced noise has -0.5
    for order in (1, 2, 3):
        values = np.diff(values)
        ranks = quantiles(Column(column.name, values, Kind.CONTINUOUS))
        first, second = autocorrelation(ranks[None])[0, 1:3]
        if first < _SMOOTH:
            is_white = first > least and second < _WHITE + min(first, 0)
            is_round_off = 2 * np.count_nonzero(abs(values) > 1e-12) < len(values)
            return bool(is_white and not is_round_off and (order > 1 or not is_monotone(column)))
    return False


def memory_of(variable: Variable, known: Variable = (), *, in_trials: bool = False) -> Memory:
    """The memory of what remains of a variable, once the `known` columns are regressed out.

    A level for each trial is memory, and not a sign of sorting.
    """
    if not (columns := _ordered(variable)):
        return NO_MEMORY
    if not known and len(columns) == 1 and (unlagged := columns[0].unlagged) is not None:
        return memory_of((unlagged,), in_trials=in_trials)
    key = tuple(columns[1:]), known, in_trials
    if key not in columns[0].memories:
        columns[0].memories[key] = _judge(columns, known, in_trials)
    return columns[0].memories[key]


def memory_within_runs(variable: Variable, known: Variable) -> Memory:
    """`memory_of`, given classes that come in runs. As around a trend, weak memory is ignored."""
    found = memory_of(variable, known)
    columns = _ordered(variable)[:_MOST_COLUMNS]
    is_weak = found.window and not _measure(_residuals(columns, known)[0], _WEAK)[0].window
    return (NO_MEMORY if is_weak else found)._replace(is_sorted=True)


def memories_beside_totals(variables: Sequence[Variable], known: Variable = ()) -> list[Memory]:
    """Each variable's, if they show a column that only rises to be a running total. Else none."""
    ordered = [tuple(_ordered(each)) for each in variables]
    if not (sums := unrelated_sums(ordered, _wanders)):
        return []
    own = ([column for column in each if column in sums] for each in ordered)
    series = (_residuals(c, known, by_ranks=False) if known else _forms(c) for c in own if c)
    return [_measure(each[0])[0] for each in series]


def _wanders(column: Column) -> bool:
    found = memory_of((column,))
    return found.window > 0 and not found.is_sorted and _is_integrated(column)


def _judge(columns: list[Column], known: Variable, in_trials: bool) -> Memory:
    columns = sorted(columns, key=lambda column: -column.serial_score)
    if not in_trials:
        keys = sort_keys(columns)
        columns = [
            column for column in columns if not is_monotone(column) or _is_integrated(column)
        ]
        if keys:
            rest = _of_series(columns, known + keys, in_trials)
            span = 2 * len(keys[0]) // keys[0].classes
            return Memory(0 if rest.is_long else rest.window, is_sorted=True, span=span)
    return _of_series(columns, known, in_trials)


def _of_series(columns: list[Column], known: Variable, in_trials: bool) -> Memory:
    if not columns:
        return NO_MEMORY
    columns = columns[:: -(-len(columns) // _MOST_COLUMNS)]
    forms = _residuals(columns, known) if known else _forms(columns)
    whole, length = _measure(forms[0])
    if not whole.window:
        return NO_MEMORY
    n = len(columns[0])
    stride = min(max(length // 16, 1), -(-n // _MOST_ROWS))
    # A series that holds each value for a while, as a Markov chain does, has steps and no noise.
    steps = not in_trials and not any(map(_holds_its_values, columns))
    wanders = whole.is_long and not known and any(map(_is_integrated, columns))
    windows, span = [], whole.window
    for series in forms:
        part = _standardized(series[:, ::stride][:, :_MOST_ROWS])
        for kind, left, _, may_be_walk in trends(part, steps=steps):
            # Ranks turn any drift into a nearly exact line, so only the values count here.
            if kind != "steps" and series is forms[-1]:
                left = left * (left.var(axis=1, keepdims=True) > _NEGLIGIBLE)
            rest, length = _measure(
                left, least=_WEAK_AROUND_CURVE if kind == "curve" and whole.is_long else _WEAK
            )
            if _MANY_LENGTHS * length * stride <= n and (
                rest.window or not (wanders or may_be_walk())
            ):
                windows.append(rest.window * stride)
                span = n if kind == "season" else span
        if 0 in windows:
            break
    if not windows:
        return whole
    # A trend with strong memory around it, as in a year of weather, may be memory too.
    return Memory(min(windows), whole.is_long and 0 not in windows, True, span)


def _holds_its_values(column: Column) -> bool:
    """Whether equal values follow each other more often than they come four rows apart."""
    levels = _levels(column)
    first, second = (np.count_nonzero(levels[lag:] != levels[:-lag]) for lag in (1, 4))
    return bool(2 * first < len(levels) and second > 1.3 * first)


def _standardized(series: Floats) -> Floats:
    series = series - series.mean(axis=1, keepdims=True)
    return series / np.maximum(series.std(axis=1, keepdims=True), 1e-300)


def _values(columns: Variable | list[Column]) -> Floats:
    """As they are, in units of their extremes. Categories take their normal scores."""
    rows = [normal_scores([c])[:, 0] if c.is_categorical else c.floats() for c in columns]
    return _standardized(np.array([row / (abs(row).max() or 1) for row in rows]))


def _forms(columns: list[Column]) -> list[Floats]:
    """The columns as ranks, which are robust, and as they are, which keeps a curve smooth.

    A column whose memory is in its scale alone stands for its distance from the median.
    """
    forms = [_standardized(np.array([quantiles(c) for c in columns])), _values(columns)]
    in_scale = _strengths(autocorrelation(forms[0])) < _noise(len(columns[0]))
    forms[0][in_scale] = forms[1][in_scale] = abs(forms[0][in_scale])
    return forms


def _residuals(columns: list[Column], known: Variable, *, by_ranks: bool = True) -> list[Floats]:
    """What least squares on `known` leaves, of the normal scores or, if less, of the values."""
    known = one_encoding(known, _SHORTEST_RUN) + sort_keys(known)
    classes = class_codes(known)
    numeric = numeric_of(known)[:_MOST_REGRESSORS]
    found = []
    for series in (normal_scores([*columns, *numeric]).T, _values([*columns, *numeric])):
        series = _standardized(series)
        if classes is not None:
            sizes = np.bincount(classes)
            series -= np.array([np.bincount(classes, row) / sizes for row in series])[:, classes]
        left, terms = series[: len(columns)], series[len(columns) :]
        if len(terms):
            left = left - left @ terms.T @ np.linalg.pinv(terms @ terms.T, 1e-13) @ terms
        found.append(left)
    closer = (found[1].var(axis=1) < found[0].var(axis=1) / 2) | (not by_ranks)
    left = np.where(closer[:, None], found[1], found[0])
    left *= left.var(axis=1, keepdims=True) > 1e-20  # less is round-off
    return [left.clip(*np.quantile(left, [0.005, 0.995], axis=1)[:, :, None])]


def _noise(n: int) -> float:
    """An autocorrelation that independent rows seldom reach."""
    return 3 / math.sqrt(n)


def _strengths(correlations: Floats) -> Floats:
    return abs(correlations[:, 1 : _SHORT_LAGS + 1]).max(axis=1)


def _measure(series: Floats, least: float = 0.0) -> tuple[Memory, int]:
    """The longest memory among some series, and the lag at which it first falls by a factor of e.

    Autocorrelations below `least` do not count.
    """
    n = series.shape[1]
    correlations = autocorrelation(series)
    window, length, strong = 0, 0, []
    for each, strength in zip(correlations, _strengths(correlations), strict=True):
        # Memory may show only at the multiples of a period, as in a seasonal autoregression.
        period = 1
        if (peak := each[1:].max()) > max(_WEAK, 2 * _noise(n), strength / REVIVAL):
            period = 1 + int((each[1:] >= REVIVAL * peak).argmax())
            each, strength = each[::period], peak
        if strength < max(least, _noise(n)):
            continue
        high = abs(each) > max(strength / math.e, _noise(n))
        first = int(np.append(high, False).argmin())
        # An oscillation passes through 0 and comes back, so the lags that follow must be low too.
        lags, highs = np.arange(len(high)), np.concatenate([[0], high.cumsum()])
        quiet = highs[np.minimum(2 * lags + _SHORT_LAGS, len(high))] == highs[lags]
        last = min(int(np.append(quiet, True).argmax()), _MOST_REVIVALS * first)
        first, last = period * first, period * last
        window = max(window, 2 * last)
        length = max(length, first)
        strong += [first] if strength >= _WEAK else []
    typical = max(np.median(strong), max(strong) / _LONE_FACTOR) if strong else 0
    return Memory(window, bool(_FEW_LENGTHS * typical > n)), length
