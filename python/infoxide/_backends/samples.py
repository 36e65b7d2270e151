"""Reads one argument as points, labels or a Gram matrix."""

from typing import Any

import numpy as np

from .call import Call
from .variable import Precomputed, Variable


def read_sample(call: Call, name: str, data: Any, batched: bool, dtype: Any) -> Variable:
    if isinstance(data, Precomputed):
        matrix = call.array(data.matrix, call.double)
        return Variable(call.array(matrix[..., :0], dtype), matrix=matrix)
    data = data if hasattr(data, "requires_grad") else np.asarray(data)
    lead = data.shape[: 1 + batched]
    if "float" not in str(data.dtype):
        codes = np.unique(np.asarray(data), return_inverse=True)[1].reshape(lead)
        return Variable(call.array(np.empty((*lead, 0)), dtype), codes=call.array(codes))
    points = call.array(data, dtype)
    return Variable(points if points.ndim == 2 + batched else points.reshape(*lead, -1))
