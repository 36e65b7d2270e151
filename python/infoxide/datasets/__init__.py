"""Seeded distributions whose entropy, dependence or divergence is known exactly.

Examples
--------
>>> from infoxide import datasets
>>> task = datasets.gaussian_pair(mutual_info=1.5, dim=3)
>>> x, y = task.sample(1000, rng=0)
>>> x.shape, task.quantity, task.value
((1000, 3), 'mutual_info', 1.5)
"""

from ._beyond_normal import beyond_normal
from ._gaussian import (
    gaussian,
    gaussian_common_cause,
    gaussian_equicorrelated,
    gaussian_pair,
    gaussian_shift,
    gaussian_two_pairs,
)
from ._mixed import gaussian_classes, noisy_labels, overlapping_classes, rectified, thresholded
from ._series import coupled_autoregression
from ._task import Task

__all__ = [
    "Task",
    "beyond_normal",
    "coupled_autoregression",
    "gaussian",
    "gaussian_classes",
    "gaussian_common_cause",
    "gaussian_equicorrelated",
    "gaussian_pair",
    "gaussian_shift",
    "gaussian_two_pairs",
    "noisy_labels",
    "overlapping_classes",
    "rectified",
    "thresholded",
]
