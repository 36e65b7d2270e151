"""Estimates from a fitted normal distribution."""

from .method import Gaussian

__all__ = ["Gaussian"]
