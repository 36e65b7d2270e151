"""Estimates from the counts of classes."""

from .method import Discrete

__all__ = ["Discrete"]
