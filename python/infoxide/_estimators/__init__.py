"""The estimators, one file or folder for each method."""

from .._inputs import Unanswerable
from .base import Answer, Dependence, Method
from .discrete import Discrete
from .gaussian import Gaussian
from .knn import KNN

METHODS: tuple[type[Method], ...] = (KNN, Gaussian, Discrete)

__all__ = [
    "KNN",
    "METHODS",
    "Answer",
    "Dependence",
    "Discrete",
    "Gaussian",
    "Method",
    "Unanswerable",
]
