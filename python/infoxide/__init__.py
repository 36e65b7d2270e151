"""Entropy, mutual information, total correlation and divergences, estimated from samples."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._api.config import set_num_threads, show_config
from ._api.densities import divergence, entropy
from ._api.dependence import mutual_info, total_correlation
from ._api.estimate import estimate
from ._api.standard_error import standard_error
from ._estimators import (
    EDGE,
    KDE,
    KNN,
    Chain,
    Copula,
    Critic,
    Density,
    Detrended,
    Discrete,
    Estimate,
    Gaussian,
    Histogram,
    KernelCCA,
    LogBilinear,
    Residual,
    Subset,
)
from ._inputs import continuous, labels, trials
from ._native import __version__
from ._utils.warnings import EstimateWarning

__all__ = [
    "EDGE",
    "KDE",
    "KNN",
    "BottleneckSolution",
    "Chain",
    "Copula",
    "Critic",
    "Density",
    "Detrended",
    "Discrete",
    "Estimate",
    "EstimateWarning",
    "Gaussian",
    "GeneralizationBound",
    "Histogram",
    "InformationValue",
    "KernelCCA",
    "LogBilinear",
    "Network",
    "PartialInformation",
    "Residual",
    "Significance",
    "SignificanceResult",
    "Subset",
    "SubsetSearch",
    "__version__",
    "active_information_storage",
    "bottleneck_curve",
    "continuous",
    "divergence",
    "drift_scores",
    "dual_total_correlation",
    "entropy",
    "estimate",
    "generalization_bound",
    "independence_test",
    "infer_network",
    "information_bottleneck",
    "interaction_information",
    "jensen_shannon",
    "labels",
    "lagged_mutual_info",
    "mutual_info",
    "mutual_info_gap",
    "mutual_info_matrix",
    "mutual_info_scores",
    "o_information",
    "partial_information",
    "prune_network",
    "search_subsets",
    "select_method",
    "set_num_threads",
    "show_config",
    "standard_error",
    "total_correlation",
    "transfer_entropy",
    "trials",
    "two_sample_test",
    "value_of_information",
    "wasserstein",
]

# Loaded on first use, so that importing infoxide is quick and loads no extra.
if TYPE_CHECKING:
    from . import datasets as datasets
    from . import interop as interop
    from . import kernel as kernel
    from . import matrix as matrix
    from . import nn as nn
    from . import plot as plot
    from . import sklearn as sklearn
    from ._api.bottleneck import BottleneckSolution, bottleneck_curve, information_bottleneck
    from ._api.disentanglement import mutual_info_gap
    from ._api.drift import drift_scores, jensen_shannon
    from ._api.generalization import GeneralizationBound, generalization_bound
    from ._api.higher_order import (
        PartialInformation,
        dual_total_correlation,
        interaction_information,
        o_information,
        partial_information,
    )
    from ._api.networks import Network, infer_network
    from ._api.pairwise import mutual_info_matrix, mutual_info_scores
    from ._api.pruning import prune_network
    from ._api.selection import select_method
    from ._api.subset_search import SubsetSearch, search_subsets
    from ._api.time_series import active_information_storage, lagged_mutual_info, transfer_entropy
    from ._api.transport import wasserstein
    from ._api.value_of_information import InformationValue, value_of_information
    from ._significance import Significance, SignificanceResult, independence_test, two_sample_test
else:
    _LATER = {
        "._api.bottleneck": ("BottleneckSolution", "bottleneck_curve", "information_bottleneck"),
        "._api.disentanglement": ("mutual_info_gap",),
        "._api.drift": ("drift_scores", "jensen_shannon"),
        "._api.generalization": ("GeneralizationBound", "generalization_bound"),
        "._api.higher_order": (
            "PartialInformation",
            "dual_total_correlation",
            "interaction_information",
            "o_information",
            "partial_information",
        ),
        "._api.networks": ("Network", "infer_network"),
        "._api.pairwise": ("mutual_info_matrix", "mutual_info_scores"),
        "._api.pruning": ("prune_network",),
        "._api.selection": ("select_method",),
        "._api.subset_search": ("SubsetSearch", "search_subsets"),
        "._api.time_series": (
            "active_information_storage",
            "lagged_mutual_info",
            "transfer_entropy",
        ),
        "._api.transport": ("wasserstein",),
        "._api.value_of_information": ("InformationValue", "value_of_information"),
        "._significance": (
            "Significance",
            "SignificanceResult",
            "independence_test",
            "two_sample_test",
        ),
    }

    def __getattr__(name: str) -> object:
        if name in ("datasets", "interop", "kernel", "matrix", "nn", "plot", "sklearn"):
            return import_module(f".{name}", __name__)
        for module, names in _LATER.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(module, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        # Without the subpackages that need an extra, which tools that fetch every name would load.
        return sorted({*globals(), *__all__, "datasets", "interop", "kernel", "matrix"})
