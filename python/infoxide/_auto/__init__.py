"""Chooses among the estimators. None of them imports this."""

from .contest import WIDE
from .rule import Auto, Recorder

__all__ = ["WIDE", "Auto", "Recorder"]
