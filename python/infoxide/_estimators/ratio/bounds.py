"""Lower bounds on divergences, from each row's held-out log ratio of the two densities."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._inputs import RowStructure
from ..common.moments import Floats
from ..estimate import Estimate

LOG_TWO = math.log(2)
NO_OVERLAP = (
    "part of x lies where y has no rows, so this is a lower bound, and the true divergence may be "
    "far higher, or infinite; ix.jensen_shannon is always finite"
)
#: The weight of the classifier's probabilities, in a mixture with a fair coin's.
_TRUSTS = (1.0, 0.95, 0.8, 0.6)


def largest_log_ratio(reference_rows: float) -> float:
    """A larger ratio would rest on the few reference rows that happen to lie there."""
    return math.log(2 + reference_rows / 8)


def lies_beyond(share: float, rows: float) -> bool:
    """Whether so much of x lies beyond all of y that a bound is far from the truth."""
    return share > 0.15 and share * rows >= 10


@dataclass(frozen=True)
class LogRatios:
    """log(p / q) at the rows of both samples, from a model that has not seen them."""

    values: Floats
    in_x: NDArray[np.bool_]
    structure: RowStructure
    #: Whether x has values that y should have shown, and did not.
    has_new_values: bool
    #: Whether these are all the rows, and not a part of a very large sample.
    is_whole: bool

    def _mean(self, terms: Floats, sample: NDArray[np.bool_]) -> float:
        return self.structure.take(sample).mean(terms[sample])

    def _error(self, terms: Floats) -> float:
        """The standard error of the sum of the two samples' means of `terms`."""
        weights = self.structure.weights
        share = float(np.average(self.in_x, weights=weights))
        own, other = (terms - self._mean(terms, each) for each in (self.in_x, ~self.in_x))
        return self.structure.standard_error(np.where(self.in_x, own / share, other / (1 - share)))

    def divergence(self, alpha: float) -> Estimate:
        """Donsker and Varadhan's bound, or its form for Renyi's orders (Birrell et al. 2021).

        As in InfoNCE, one row of x joins those of y, which keeps the logarithm from overshooting.
        """
        in_x, in_y, weights = self.in_x, ~self.in_x, self.structure.take(~self.in_x).weights
        y_rows = RowStructure(weights=weights).effective_rows(int(in_y.sum()))
        most = largest_log_ratio(y_rows)
        least = -largest_log_ratio(in_x.sum()) / (1 - alpha) if alpha < 1 else -math.inf
        logs = self.values.clip(least, most / max(alpha, 1))
        ratios = np.exp(alpha * logs)
        total = y_rows * self._mean(ratios, in_y)
        log_norms = np.log((total + ratios) / (y_rows + 1))
        if alpha == 1:
            own, pointwise = logs, (logs - log_norms)[in_x]
            value = self.structure.take(in_x).mean(pointwise)
        else:
            powers, pointwise = np.exp((alpha - 1) * logs), None
            own = alpha / (alpha - 1) * powers / (mean := self._mean(powers, in_x))
            value = alpha / (alpha - 1) * math.log(mean) - self._mean(log_norms, in_x)
        norm = math.exp(self._mean(log_norms, in_x))
        error = self._error(np.where(in_x, own, -ratios / norm))
        beyond = self._mean(self.values > self.values[in_y].max(), in_x)
        is_apart = lies_beyond(beyond, min(y_rows, in_x.sum()))
        is_apart |= self.has_new_values and alpha >= 1
        return lower_bound(value, error, pointwise if self.is_whole else None, bool(is_apart))

    def jensen_shannon(self) -> Estimate:
        """log 2 less the classifier's cross-entropy, with its confidence tempered if that helps.

        On a series, one held-out stretch that is confidently misjudged could cancel all the rest.
        """
        reach = math.log(len(self.values))
        signed = np.where(self.in_x, self.values, -self.values).clip(-reach)
        tempered = [np.log1p(trust * np.tanh(signed / 2)) / 2 for trust in _TRUSTS]
        values = [self._mean(each, self.in_x) + self._mean(each, ~self.in_x) for each in tempered]
        value, terms = max(values), tempered[np.argmax(values)]
        return Estimate(max(value, 0), self._error(terms), "lower bound", limits=(0, LOG_TWO))


def lower_bound(value: float, error: float, pointwise: Floats | None, is_apart: bool) -> Estimate:
    """A divergence's estimate, which is never negative."""
    if value <= 0:
        value, pointwise = 0.0, None if pointwise is None else np.zeros_like(pointwise)
    return Estimate(
        value,
        error,
        "lower bound",
        is_apart,
        pointwise=pointwise,
        limits=(0, math.inf),
        warnings=(NO_OVERLAP,) * is_apart,
    )
