"""The estimators, one file or folder for each method."""

from .._inputs import Unanswerable
from .base import Answer, Dependence, Method
from .discrete import Discrete
from .edge import EDGE
from .gaussian import Gaussian
from .kde import KDE
from .knn import KNN

METHODS: tuple[type[Method], ...] = (KNN, EDGE, KDE, Gaussian, Discrete)

__all__ = [
    "EDGE",
    "KDE",
    "KNN",
    "METHODS",
    "Answer",
    "Dependence",
    "Discrete",
    "Gaussian",
    "Method",
    "Unanswerable",
]
