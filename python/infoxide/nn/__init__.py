"""Neural estimators and losses, for PyTorch."""

from .._extras import needs_extra

with needs_extra("torch", "infoxide.nn"):
    from . import functional
    from ._bounds import CLUB, JS, MINE, NWJ, SMILE, WDM, Bound, InfoNCE, L1Out
    from ._critics import GaussianCritic, JointCritic, SeparableCritic
    from ._estimate import Estimate
    from ._f_divergence import FDivergence
    from ._losses import (
        CauchySchwarzLoss,
        ClusteringLoss,
        CorrentropyLoss,
        DMILoss,
        ErrorEntropyLoss,
        IndependenceLoss,
        MaxEntropyLoss,
    )
    from ._one_call import mutual_info, total_correlation
    from ._total_correlation import TotalCorrelation
    from .corrector import TCCorrector, TraceCorpus, TraceSettings

__all__ = [
    "CLUB",
    "JS",
    "MINE",
    "NWJ",
    "SMILE",
    "WDM",
    "Bound",
    "CauchySchwarzLoss",
    "ClusteringLoss",
    "CorrentropyLoss",
    "DMILoss",
    "ErrorEntropyLoss",
    "Estimate",
    "FDivergence",
    "GaussianCritic",
    "IndependenceLoss",
    "InfoNCE",
    "JointCritic",
    "L1Out",
    "MaxEntropyLoss",
    "SeparableCritic",
    "TCCorrector",
    "TotalCorrelation",
    "TraceCorpus",
    "TraceSettings",
    "functional",
    "mutual_info",
    "total_correlation",
]
