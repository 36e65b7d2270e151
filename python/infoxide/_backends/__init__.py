"""The primitives of the kernel and matrix measures, in Rust and in torch.

A formula reads its arguments with `read_paired` or `read_two_samples`, which give it a `Call` and
its `Variable`s. It then uses the call's primitives and `call.xp`, and so serves arrays and tensors.
"""

from .arguments import read_paired, read_two_data_sets, read_two_samples
from .call import Call
from .logarithms import log_power_mean, log_power_mean_slopes
from .variable import BACKENDS, Array, Backend, Bandwidth, Means, Precomputed, Variable

__all__ = [
    "BACKENDS",
    "Array",
    "Backend",
    "Bandwidth",
    "Call",
    "Means",
    "Precomputed",
    "Variable",
    "log_power_mean",
    "log_power_mean_slopes",
    "read_paired",
    "read_two_data_sets",
    "read_two_samples",
]
