"""Stateless, differentiable functions of tensors."""

from ._bounds import club, donsker_varadhan, infonce, js, js_objective, l1out, mine, nwj, smile, wdm
from ._classification import cauchy_schwarz_loss, dmi_loss, max_entropy_loss
from ._clustering import clustering_loss
from ._corex import corex_objective, gaussian_kl
from ._correntropy import correntropy_loss, residual_offset
from ._f_divergence import f_divergence
from ._multitask import multitask_penalty
from ._posteriors import minibatch_total_correlation
from ._residuals import error_entropy_loss, independence_loss

__all__ = [
    "cauchy_schwarz_loss",
    "club",
    "clustering_loss",
    "corex_objective",
    "correntropy_loss",
    "dmi_loss",
    "donsker_varadhan",
    "error_entropy_loss",
    "f_divergence",
    "gaussian_kl",
    "independence_loss",
    "infonce",
    "js",
    "js_objective",
    "l1out",
    "max_entropy_loss",
    "mine",
    "minibatch_total_correlation",
    "multitask_penalty",
    "nwj",
    "residual_offset",
    "smile",
    "wdm",
]
