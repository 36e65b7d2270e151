"""Figures. Each takes ``ax=`` and returns it."""

from .._extras import needs_extra

with needs_extra("plot", "infoxide.plot"):
    from ._tables import matrix, scores

__all__ = ["matrix", "scores"]
