"""Spectra and entropies of Hadamard products of Gram matrices, on either backend.

Spectra take float64 points: near alpha = 1, rounding is amplified by 1 / |alpha - 1|.
"""

import math
from collections.abc import Sequence

from .. import _native
from . import native_spectrum
from .call import Call
from .memory import require_memory
from .variable import Array, Subsets, Variable

_CHECKED_ROWS = 64
_LEAST_ROUNDING = 16  # in units of epsilon times the largest eigenvalue


def unit_diagonal(call: Call, variable: Variable) -> Variable:
    """Scales a precomputed matrix as the other kernels are. The primitives below need that."""
    if variable.matrix is None:
        return variable
    diagonal = variable.matrix.diagonal(0, -2, -1)
    if call.concrete and not (diagonal > 0).all():
        raise ValueError(
            "a precomputed Gram matrix must have a positive diagonal, but one entry is "
            f"{diagonal.min().item():g}; pass similarities, not distances, and drop all-zero rows"
        )
    scales = diagonal**-0.5
    matrix = variable.matrix * scales[..., None] * scales[..., None, :]
    if call.concrete:
        # Low-rank methods and order 2 never see the whole spectrum, so look at that of a few rows.
        step = math.ceil(variable.n / _CHECKED_ROWS)
        corner = call.detach(matrix)[..., ::step, ::step]
        least = min(call.xp.linalg.eigvalsh(corner).min() / corner.shape[-1], 1 - abs(matrix).max())
        if least < _native.INDEFINITE:
            raise ValueError(_native.NOT_SEMIDEFINITE)
    # Only one triangle is read, so this shares the gradient between the two.
    return variable._replace(matrix=(matrix + matrix.swapaxes(-1, -2)) / 2)


def is_exact(call: Call, variables: Sequence[Variable], alpha: float) -> bool:
    """Whether `spectral_entropies` is exact whatever its tolerance."""
    small = variables[0].n <= _native.EXACT_UP_TO
    return small or alpha == 2 or not call.native or _needs_gradient(call, variables)


def _needs_gradient(call: Call, variables: Sequence[Variable]) -> bool:
    if not (call.tensors and call.xp.is_grad_enabled()):
        return False
    return any(getattr(part, "requires_grad", False) for each in variables for part in each)


def _eigenvalues(call: Call, variables: Sequence[Variable], subsets: Subsets) -> Array:
    n, problems = variables[0].n, math.prod(variables[0].points.shape[:-2])
    if not call.native:
        if call.concrete and variables[0].points.is_cpu:
            require_memory((problems, len(variables) + 3 * len(subsets), n, n), 8)
        grams = [call.gram(variable) for variable in variables]
        products = [
            math.prod([grams[k] for k in rest], start=grams[first]) for first, *rest in subsets
        ]
        return call.xp.linalg.eigvalsh(call.xp.stack(products, -3))
    if _needs_gradient(call, variables):
        from . import native_spectrum_autograd

        require_memory((problems, len(variables) + 4 * len(subsets), n, n), 8)
        return native_spectrum_autograd.eigenvalues(variables, subsets)
    at_once = min(problems * len(subsets), _native.num_threads())
    require_memory((at_once + len(variables), n, n), 4)
    return call.array(native_spectrum.eigenvalues(variables, subsets))


def spectrum(call: Call, variables: Sequence[Variable], subsets: Subsets) -> Array:
    """The eigenvalues of each subset's product, in no order: (..., subsets, n), summing to 1.

    Those within rounding of 0 are 0, and pass no gradient.
    """
    xp, n = call.xp, variables[0].n
    values = _eigenvalues(call, variables, subsets)
    precomputed = any(variable.matrix is not None for variable in variables)
    if precomputed and call.concrete and (values < _native.INDEFINITE * n).any():
        raise ValueError(_native.NOT_SEMIDEFINITE)
    rounding = max(n, _LEAST_ROUNDING) * xp.finfo(values.dtype).eps
    values = values * (values > rounding * xp.amax(call.detach(values), -1)[..., None])
    return values / values.sum(-1)[..., None]


def _renyi(call: Call, shares: Array, alpha: float) -> Array:
    """Written so that nothing cancels near alpha = 1, and nothing underflows far above it."""
    xp, order = call.xp, alpha - 1
    top = xp.amax(call.detach(shares), -1)[..., None]
    logs = xp.log(xp.where(shares > 0, shares, top) / top)
    if order == 0:
        return -xp.log(top[..., 0]) - (shares * logs).sum(-1)
    return -xp.log(top[..., 0]) - xp.log1p((shares * xp.expm1(order * logs)).sum(-1)) / order


def _quadratic(call: Call, variables: Sequence[Variable], subsets: Subsets) -> Array:
    """The sum of squared eigenvalues is that of squared entries, and so needs no matrix."""
    squared = [
        v._replace(bandwidth=v.bandwidth / math.sqrt(2))
        if v.matrix is None
        else v._replace(matrix=v.matrix * v.matrix)
        for v in variables
    ]
    return -call.xp.log(call.row_means(squared, None, subsets).mean(-1))


def spectral_entropies(
    call: Call,
    variables: Sequence[Variable],
    subsets: Subsets,
    alpha: float,
    tol: float,
    weights: Sequence[float],
) -> Array:
    """The Renyi entropy of each subset's product: (subsets, ...).

    Large problems may be estimated. A sum with `weights` of these sizes is then within `tol`.
    """
    if alpha == 2:
        return _quadratic(call, variables, subsets)
    if tol == 0 or is_exact(call, variables, alpha):
        return _renyi(call, spectrum(call, variables, subsets), alpha).swapaxes(0, -1)
    return call.array(
        native_spectrum.approximate_entropies(variables, subsets, weights, alpha, tol)[0]
    )
