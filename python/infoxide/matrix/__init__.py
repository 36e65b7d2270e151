"""Entropy, dependence and divergence from the eigenvalues of kernel matrices.

Arrays and frames give a float. Tensors give a differentiable tensor on their own device. The values
depend on the bandwidth, are capped at log n, and do not estimate Shannon's quantities.
"""

from ._bregman import frobenius_divergence, logdet_divergence, von_neumann_divergence
from ._conditional import conditional_divergence
from ._correntropy import correntropy_matrix
from ._gram import gram, spectrum
from ._renyi import dual_total_correlation, entropy, mutual_info, total_correlation
from ._tasks import task_divergences, task_relatedness

__all__ = [
    "conditional_divergence",
    "correntropy_matrix",
    "dual_total_correlation",
    "entropy",
    "frobenius_divergence",
    "gram",
    "logdet_divergence",
    "mutual_info",
    "spectrum",
    "task_divergences",
    "task_relatedness",
    "total_correlation",
    "von_neumann_divergence",
]
