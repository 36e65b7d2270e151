"""The estimators, one file or folder for each method."""

from .._inputs import Unanswerable
from .base import Answer, Dependence, Method
from .discrete import Discrete
from .gaussian import Gaussian

METHODS: tuple[type[Method], ...] = (Gaussian, Discrete)

__all__ = ["METHODS", "Answer", "Dependence", "Discrete", "Gaussian", "Method", "Unanswerable"]
