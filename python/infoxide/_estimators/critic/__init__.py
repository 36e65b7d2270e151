"""Dependence from a small network that learns which rows belong together."""

from .method import FEWEST_ROWS, Critic, check_effort, is_near_ceiling

__all__ = ["FEWEST_ROWS", "Critic", "check_effort", "is_near_ceiling"]
