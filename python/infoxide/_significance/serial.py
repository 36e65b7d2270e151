"""Tells whether rows depend on the rows before them."""

import math

import numpy as np

from .._inputs import Variable, complete_rows, normal_scores, take

_MOST_ROWS, _MOST_COLUMNS = 20_000, 32
_LAGS = (1, 2, 3)


def is_serial(variable: Variable) -> bool:
    """Whether some column's normal scores, or their sizes, are clearly autocorrelated."""
    middle = max(len(variable[0]) - _MOST_ROWS, 0) // 2
    columns = variable[:: math.ceil(len(variable) / _MOST_COLUMNS)]
    [columns] = complete_rows([columns], omit=True)
    if middle:
        # A stretch could miss a sorted column's few changes, and a stride a short memory.
        parts = slice(middle, middle + _MOST_ROWS), slice(None, None, middle // _MOST_ROWS * 2 + 3)
        return any(_is_correlated(take(columns, part)) for part in parts)
    return _is_correlated(columns)


def _is_correlated(columns: Variable) -> bool:
    n = len(columns[0])
    columns = tuple(c for c in columns if n > 2 * _LAGS[-1] and not c.is_constant)
    if not columns:
        return False
    scores = normal_scores(columns)
    series = np.hstack([scores, abs(scores)])
    series -= series.mean(axis=0)
    spread = np.square(series).sum(axis=0)
    clear = math.sqrt(16 + 2 * math.log(len(columns)))  # in standard errors
    for lag in _LAGS:
        products = series[lag:] * series[:-lag]
        # Two rare values that meet by chance make one huge product, and must not count for much.
        noise = np.maximum(spread / math.sqrt(n), abs(products).max(axis=0))
        if (abs(products.sum(axis=0)) > clear * noise + 1e-9).any():
            return True
    return False
