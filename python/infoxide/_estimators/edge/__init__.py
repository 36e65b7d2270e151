"""EDGE: dependence from an ensemble of hashed grids, in linear time."""

from .method import EDGE

__all__ = ["EDGE"]
