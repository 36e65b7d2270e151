"""Chooses among the estimators. None of them imports this."""

from .rule import Auto, Recorder

__all__ = ["Auto", "Recorder"]
