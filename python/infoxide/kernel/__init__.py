"""Dependence measures, divergences and entropies built from sums of kernel values."""

from .._backends import Precomputed as precomputed

__all__ = ["precomputed"]
