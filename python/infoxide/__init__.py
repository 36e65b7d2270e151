"""Entropy, mutual information, total correlation and divergences, estimated from samples."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._batch import mutual_info_matrix, mutual_info_scores
from ._config import set_num_threads, show_config
from ._inputs import labels
from ._native import __version__
from ._population import divergence, entropy, mutual_info, total_correlation
from ._solve import EstimateWarning

__all__ = [
    "EstimateWarning",
    "__version__",
    "divergence",
    "entropy",
    "labels",
    "mutual_info",
    "mutual_info_matrix",
    "mutual_info_scores",
    "set_num_threads",
    "show_config",
    "total_correlation",
]

# Loaded on first use, so that importing infoxide loads no extra.
_SUBPACKAGES = ("datasets", "kernel", "matrix", "nn", "plot", "sklearn")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        if name in _SUBPACKAGES:
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
