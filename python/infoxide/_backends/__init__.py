"""The primitives of the kernel and matrix measures, in Rust and in torch.

A formula reads its arguments with `read_paired` or `read_two_samples`, which give it a `Call` and
its `Variable`s. It then uses the call's primitives and `call.xp`, and so serves arrays and tensors.
"""

from .arguments import read_paired, read_two_samples
from .call import Call
from .variable import Array, Backend, Bandwidth, Precomputed, Variable

__all__ = [
    "Array",
    "Backend",
    "Bandwidth",
    "Call",
    "Precomputed",
    "Variable",
    "read_paired",
    "read_two_samples",
]
