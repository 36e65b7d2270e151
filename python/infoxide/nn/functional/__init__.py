"""Stateless, differentiable functions of tensors."""

from ._bounds import club, donsker_varadhan, infonce, js, js_objective, l1out, mine, nwj, smile, wdm
from ._f_divergence import f_divergence
from ._posteriors import minibatch_total_correlation

__all__ = [
    "club",
    "donsker_varadhan",
    "f_divergence",
    "infonce",
    "js",
    "js_objective",
    "l1out",
    "mine",
    "minibatch_total_correlation",
    "nwj",
    "smile",
    "wdm",
]
