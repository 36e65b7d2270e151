"""The estimators, one file or folder for each method."""

from .._inputs import Unanswerable
from .base import Answer, Dependence, Method
from .discrete import Discrete
from .edge import EDGE
from .gaussian import Gaussian
from .knn import KNN

METHODS: tuple[type[Method], ...] = (KNN, EDGE, Gaussian, Discrete)

__all__ = [
    "EDGE",
    "KNN",
    "METHODS",
    "Answer",
    "Dependence",
    "Discrete",
    "Gaussian",
    "Method",
    "Unanswerable",
]
