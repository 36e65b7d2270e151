"""The primitives of the kernel and matrix measures, in Rust and in torch.

A formula reads its arguments with `read_kernels` or `read_two_samples`, which give it a `Call` and
its `Kernel`s. It then uses the call's primitives and `call.xp`, and so serves arrays and tensors.
"""

from .arguments import read_kernels, read_two_data_sets, read_two_samples
from .call import Call
from .kernel import BACKENDS, Array, Backend, Bandwidth, Kernel, KernelChoice, Means, Precomputed
from .logarithms import log_power_mean, log_power_mean_gradient
from .ragged import ragged
from .small_tensors import small_tensors_as_arrays

__all__ = [
    "BACKENDS",
    "Array",
    "Backend",
    "Bandwidth",
    "Call",
    "Kernel",
    "KernelChoice",
    "Means",
    "Precomputed",
    "log_power_mean",
    "log_power_mean_gradient",
    "ragged",
    "read_kernels",
    "read_two_data_sets",
    "read_two_samples",
    "small_tensors_as_arrays",
]
