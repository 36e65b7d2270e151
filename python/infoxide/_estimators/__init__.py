"""The estimators, one file or folder for each method."""

from .._inputs import EstimationError
from .base import Method
from .chain import Chain
from .copula import Copula
from .critic import Critic
from .density import Density
from .detrended import Detrended
from .difference import Difference
from .discrete import Discrete
from .edge import EDGE
from .estimate import Estimate
from .gaussian import Gaussian
from .kde import KDE
from .kernel_cca import KernelCCA
from .knn import KNN
from .log_bilinear import LogBilinear
from .problems import Dependence, Divergence, Entropy, pose
from .ratio import Histogram
from .residual import Residual
from .subset import Subset

METHODS: tuple[type[Method], ...] = (
    KNN,
    EDGE,
    KDE,
    Gaussian,
    Discrete,
    Copula,
    LogBilinear,
    KernelCCA,
    Critic,
    Residual,
    Detrended,
    Subset,
    Chain,
)

__all__ = [
    "EDGE",
    "KDE",
    "KNN",
    "METHODS",
    "Chain",
    "Copula",
    "Critic",
    "Density",
    "Dependence",
    "Detrended",
    "Difference",
    "Discrete",
    "Divergence",
    "Entropy",
    "Estimate",
    "EstimationError",
    "Gaussian",
    "Histogram",
    "KernelCCA",
    "LogBilinear",
    "Method",
    "Residual",
    "Subset",
    "pose",
]
