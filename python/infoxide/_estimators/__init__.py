"""The estimators, one file or folder for each method."""

from .._inputs import Unanswerable
from .base import Answer, Dependence, Method

METHODS: tuple[type[Method], ...] = ()

__all__ = ["METHODS", "Answer", "Dependence", "Method", "Unanswerable"]
