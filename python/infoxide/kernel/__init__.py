"""Dependence measures, divergences and entropies built from sums of kernel values.

Arrays and frames give a float. Tensors give a differentiable tensor on their own device. The values
depend on the bandwidth, and do not estimate Shannon's quantities.
"""

from ._dependence import cka, hsic, quadratic_mutual_info
from ._divergence import cs_divergence, lutwak_divergence, mmd_squared
from ._kernels import precomputed, select_bandwidth
from ._parzen import euclidean_divergence, quadratic_entropy
from ._squared_loss import squared_loss_mutual_info

__all__ = [
    "cka",
    "cs_divergence",
    "euclidean_divergence",
    "hsic",
    "lutwak_divergence",
    "mmd_squared",
    "precomputed",
    "quadratic_entropy",
    "quadratic_mutual_info",
    "select_bandwidth",
    "squared_loss_mutual_info",
]
