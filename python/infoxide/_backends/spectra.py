"""Spectra and entropies of Hadamard products of Gram matrices, on either backend.

Spectra take float64 points: near alpha = 1, rounding is amplified by 1 / |alpha - 1|.
"""

import math
import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from .. import _native
from . import linear, native_spectrum
from .call import Call
from .kernel import Array, Kernel, Means, Subsets
from .memory import require_memory

_NUMPY = Call([], "auto")
_CHECKED_ROWS = 64
_INDEFINITE = f"{_native.NOT_SEMIDEFINITE}, and compute them in float32 or float64"
_LEAST_ROUNDING = 16  # in units of epsilon times the largest eigenvalue


def normalized_kernel(call: Call, variable: Kernel) -> Kernel:
    """Scales a kernel as the primitives below need. A precomputed one gets a unit diagonal.

    A linear one is only rescaled as a whole, since its diagonal holds the rows' lengths.
    """
    variable = linear.rescaled(call, variable)
    if (matrix := variable.matrix) is None:
        return variable
    if not variable.is_linear:
        diagonal = matrix.diagonal(0, -2, -1)
        if call.concrete and not (diagonal > 0).all():
            raise ValueError(
                "a precomputed Gram matrix must have a positive diagonal, but one entry is "
                f"{diagonal.min().item():g}; pass similarities, not distances, and no rows of zeros"
            )
        scales = diagonal**-0.5
        matrix = matrix * scales[..., None] * scales[..., None, :]
    if call.concrete:
        # Low-rank methods and order 2 never see the whole spectrum, so look at that of a few rows.
        step = math.ceil(variable.n / _CHECKED_ROWS)
        corner = call.detach(matrix)[..., ::step, ::step]
        least = min(call.xp.linalg.eigvalsh(corner).min() / corner.shape[-1], 1 - abs(matrix).max())
        if least < _native.INDEFINITE:
            raise ValueError(_INDEFINITE)
    # Only one triangle is read, so this shares the gradient between the two.
    return variable._replace(matrix=(matrix + matrix.swapaxes(-1, -2)) / 2)


def _any_linear(variables: Sequence[Kernel]) -> bool:
    return any(variable.is_linear for variable in variables)


def is_exact(call: Call, variables: Sequence[Kernel], alpha: float) -> bool:
    """Whether `spectral_entropies` is exact whatever its tolerance."""
    small = variables[0].n <= _native.EXACT_UP_TO or _any_linear(variables)
    return small or alpha == 2 or not call.native or any_needs_gradient(call, variables)


def any_needs_gradient(call: Call, variables: Sequence[Kernel]) -> bool:
    if not (call.tensors and call.xp.is_grad_enabled()):
        return False
    return any(getattr(part, "requires_grad", False) for each in variables for part in each)


def _eigenvalues(call: Call, variables: Sequence[Kernel], subsets: Subsets) -> Array:
    n, problems = variables[0].n, math.prod(variables[0].points.shape[:-2])
    if not call.native:
        if call.concrete and variables[0].points.is_cpu:
            require_memory((problems, len(variables) + 3 * len(subsets), n, n), 8)
        grams = [call.gram(variable) for variable in variables]
        products = [reduce(operator.mul, [grams[k] for k in subset]) for subset in subsets]
        return call.xp.linalg.eigvalsh(call.xp.stack(products, -3))
    if any_needs_gradient(call, variables):
        from . import native_spectrum_autograd

        return native_spectrum_autograd.eigenvalues(variables, subsets)
    at_once = min(problems * len(subsets), _native.num_threads())
    require_memory((at_once + len(variables), n, n), 4)
    return call.array(native_spectrum.eigenvalues(variables, subsets))


def _shares(call: Call, variables: Sequence[Kernel], values: Array) -> Array:
    xp, n = call.xp, values.shape[-1]
    precomputed = any(variable.matrix is not None for variable in variables)
    if precomputed and call.concrete and (values < _native.INDEFINITE * n).any():
        raise ValueError(_INDEFINITE)
    rounding = max(n, _LEAST_ROUNDING) * xp.finfo(values.dtype).eps
    values = values * (values > rounding * xp.amax(call.detach(values), -1)[..., None])
    return values / values.sum(-1)[..., None]


def spectrum(call: Call, variables: Sequence[Kernel]) -> Array:
    """The eigenvalues of the kernels' product, in no order, as shares of their sum.

    Those within rounding of 0 are 0 or left out, and pass no gradient.
    """
    if _any_linear(variables):
        return _linear_spectrum(call, variables)
    values = _eigenvalues(call, variables, [list(range(len(variables)))])[..., 0, :]
    return _shares(call, variables, values)


def _linear_spectrum(call: Call, variables: Sequence[Kernel]) -> Array:
    values = linear.eigenvalues(call, variables)
    # Rows of zeros are all alike, which means one eigenvalue.
    empty = (call.detach(values) == 0).all(-1)[..., None]
    values = call.xp.concatenate([values[..., :-1], values[..., -1:] + empty], axis=-1)
    return _shares(call, variables, values)


def _renyi(call: Call, shares: Array, alpha: float) -> tuple[Array, Array]:
    """The entropy, and its derivative by each share that is not 0, as their sum stays 1.

    Written so that nothing cancels near alpha = 1, and nothing underflows far above it.
    """
    xp, order = call.xp, alpha - 1
    top = xp.amax(call.detach(shares), -1)[..., None]
    logs = xp.log(xp.where(shares > 0, shares, top) / top)
    terms = xp.expm1(order * logs) / order if order else logs
    mean = (shares * terms).sum(-1)[..., None]
    entropy = -xp.log(top) - (xp.log1p(order * mean) / order if order else mean)
    return entropy[..., 0], (mean - terms) * (alpha / (1 + order * mean))


def entropy_of(eigenvalues: Array, alpha: float) -> Array:
    """The Renyi entropy of a NumPy array of eigenvalues, along its last axis."""
    return _renyi(_NUMPY, _shares(_NUMPY, [], eigenvalues), alpha)[0]


def _squared(variables: Sequence[Kernel]) -> list[Kernel]:
    """The sum of squared eigenvalues is that of squared entries, so order 2 needs no matrix."""
    return [
        v._replace(bandwidth=v.bandwidth / math.sqrt(2))
        if v.matrix is None
        else v._replace(matrix=v.matrix * v.matrix)
        for v in variables
    ]


def spectral_entropies(
    call: Call,
    variables: Sequence[Kernel],
    subsets: Subsets,
    alpha: float,
    tol: float,
    weights: Sequence[float],
) -> Array:
    """The Renyi entropy of each subset's product: (subsets, ...).

    Large problems may be estimated. Their sum with these `weights` is then within `tol`.
    """
    if _any_linear(variables):
        each = [_linear_spectrum(call, [variables[k] for k in subset]) for subset in subsets]
        return call.xp.stack([_renyi(call, shares, alpha)[0] for shares in each])
    if alpha == 2:
        return -call.xp.log(call.row_means(_squared(variables), None, subsets).mean(-1))
    if tol == 0 or is_exact(call, variables, alpha):
        shares = _shares(call, variables, _eigenvalues(call, variables, subsets))
        return _renyi(call, shares, alpha)[0].swapaxes(0, -1)
    sizes = [max(abs(weight), 1) for weight in weights]
    found, _ = native_spectrum.approximate_entropies(variables, subsets, sizes, alpha, tol)
    return call.array(found)


def entropy_sum(
    call: Call,
    variables: Sequence[Kernel],
    subsets: Subsets,
    alpha: float,
    tol: float,
    weights: Sequence[float],
) -> Array:
    """The sum of the `spectral_entropies` with their weights.

    On the native backend it is a single autograd step, which matters for small batches.
    """
    fused = call.native and any_needs_gradient(call, variables) and not _any_linear(variables)
    if not fused or any(variable.matrix is not None for variable in variables):
        entropies = spectral_entropies(call, variables, subsets, alpha, tol, weights)
        return call.array(weights, call.double) @ entropies
    factors, n = np.array(weights, float), variables[0].n
    if alpha == 2:
        return call.reduce(
            [Means(_squared(variables), None, subsets)],
            lambda means: -factors @ np.log(means.mean(-1)),
            lambda means: [(np.ones_like(means).T * -factors / means.sum(-1).T).T],
        )
    from . import native_spectrum_autograd

    def summary(values: Array) -> tuple[Array, Array]:
        shares = _shares(_NUMPY, variables, values)
        entropies, gradient = _renyi(_NUMPY, shares, alpha)
        return entropies @ factors, gradient * (shares > 0) * (factors[:, None] / n)

    return native_spectrum_autograd.eigenvalues(variables, subsets, summary)
