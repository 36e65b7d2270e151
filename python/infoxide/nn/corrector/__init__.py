"""The learned corrector of total correlation, and the corpus that trains it."""

from ._corpus import TraceCorpus
from ._corrector import CorrectedEstimate, TCCorrector
from ._families import gaussian_family, random_correlation
from ._traces import TraceSettings

__all__ = [
    "CorrectedEstimate",
    "TCCorrector",
    "TraceCorpus",
    "TraceSettings",
    "gaussian_family",
    "random_correlation",
]
