"""Estimates from Parzen densities."""

from .method import KDE

__all__ = ["KDE"]
