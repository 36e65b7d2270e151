"""Bregman divergences between positive semidefinite matrices."""

import math
from typing import Any

import numpy as np

from .._backends import Array, Call, small_tensors_as_arrays
from .._inputs import check_aligned, check_range, is_tensor, read_numbers
from ._arguments import call_for
from ._eigenvalues import ROUNDING, positive_part

_SINGLE_ROUNDING = 1e-4  # asymmetry or a negative eigenvalue beyond this share is no rounding
_STRAY = 1e4  # weight in a null space counts if it is this many times the rounding


def _read(P: Any, Q: Any, ridge: float, largest: float = math.inf) -> tuple[Call, Array, Array]:
    """Two symmetric float64 matrices, or stacks of them, with `ridge` added to the diagonals."""
    call = call_for(P, Q)
    first, second = _symmetric(call, "P", P, largest), _symmetric(call, "Q", Q, largest)
    stacks = {tuple(matrix.shape[:-2]) for matrix in (first, second)} - {()}
    if first.shape[-1] != second.shape[-1] or len(stacks) > 1:
        raise ValueError(
            f"P has shape {tuple(first.shape)} and Q has {tuple(second.shape)}; pass matrices of "
            "one size, or equal stacks of them"
        )
    check_aligned({"P": P, "Q": Q})
    ridge = check_range("ridge", ridge, minimum=0)
    return call, with_ridge(call, first, ridge), with_ridge(call, second, ridge)


def with_ridge(call: Call, matrix: Array, ridge: float) -> Array:
    return matrix + call.array(ridge * np.eye(matrix.shape[-1]), call.double) if ridge else matrix


def _symmetric(call: Call, name: str, matrix: Any, most: float) -> Array:
    if not is_tensor(matrix):
        matrix = read_numbers(matrix, name)
    elif matrix.is_complex():
        raise TypeError(f"{name} must hold real numbers; got dtype {matrix.dtype}")
    if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2] or 0 in matrix.shape:
        raise ValueError(
            f"{name} must be a square matrix, such as a covariance or ix.matrix.correntropy_matrix "
            f"of the samples; got shape {tuple(matrix.shape)}"
        )
    matrix = call.array(matrix, call.double)
    if call.concrete:
        _check_entries(name, call.detach(matrix), most)
    half = matrix / 2
    return half + half.swapaxes(-1, -2)


def _check_entries(name: str, matrix: Array, most: float) -> None:
    sizes = abs(matrix)
    if not (largest := float(sizes.max())) < math.inf:
        raise ValueError(f"{name} holds NaN or infinity; every entry must be finite")
    if largest > most:
        raise ValueError(f"P or Q has an entry beyond {most:g}, which may overflow; rescale both")
    gaps = matrix - matrix.swapaxes(-1, -2)
    if matrix.ndim > 2:  # each has its own scale
        largest = call_for(matrix).xp.amax(sizes, (-2, -1), keepdims=True)
    if (gaps > _SINGLE_ROUNDING * largest).any():
        raise ValueError(f"{name} is not symmetric; pass ({name} + {name}.T) / 2 if it should be")


def _trace(matrix: Array) -> Array:
    return matrix.diagonal(0, -2, -1).sum(-1)


def von_neumann(call: Call, first: Array, second: Array) -> Array:
    xp = call.xp
    own = xp.linalg.eigvalsh(first)
    other, vectors = xp.linalg.eigh(call.detach(second))
    for name, values in (("P", own), ("Q", other)):
        if call.concrete and (values[..., 0] < -_SINGLE_ROUNDING * values[..., -1]).any():
            raise ValueError(
                f"{name} has the eigenvalue {values.min().item():g}, so it is not positive "
                "semidefinite; pass a covariance, correntropy or Gram matrix, or a larger ridge"
            )
    weights = ((call.detach(first) @ vectors) * vectors).sum(-2)
    kept, positive = positive_part(xp, other)
    if call.tensors:
        from ._logarithm import logarithm

        cross = (first * logarithm(second)).sum((-2, -1))
    else:
        cross = (weights * xp.log(positive)).sum(-1)
    own = positive_part(xp, own)[1]
    value = (own * xp.log(own)).sum(-1) - cross - _trace(first) + _trace(second)
    # Weight where `second` has none makes the divergence infinite.
    stray = xp.amax(weights * ~kept, -1)
    # A negative eigenvalue shows that the matrices were rounded more coarsely than to float64.
    largest = other[..., -1]
    rounding = (-other[..., 0] / (largest + (largest == 0))).clip(
        ROUNDING, _SINGLE_ROUNDING / _STRAY
    )
    return xp.where(stray > _STRAY * rounding * _trace(first), math.inf, value)


def _cholesky(call: Call, name: str, matrix: Array) -> Array:
    singular = ValueError(
        f"{name} is singular or indefinite, and the LogDet divergence needs positive definite "
        "matrices; pass a larger ridge, or use the von Neumann divergence"
    )
    try:
        factor = call.xp.linalg.cholesky(matrix)
    except call.xp.linalg.LinAlgError as error:
        raise singular from error
    least = ROUNDING * matrix.shape[-1] * matrix.diagonal(0, -2, -1)
    if call.concrete and (factor.diagonal(0, -2, -1) ** 2 <= least).any():
        raise singular
    return factor


def logdet(call: Call, first: Array, second: Array) -> Array:
    own, other = _cholesky(call, "P", first), _cholesky(call, "Q", second)
    # Rows of one scale keep the general solver from pivoting on units.
    units = other.diagonal(0, -2, -1)[..., None]
    ratio = call.xp.linalg.solve(other / units, own / units)
    logs = call.xp.log(own.diagonal(0, -2, -1) / units[..., 0])
    with np.errstate(over="ignore"):
        return (ratio * ratio).sum((-2, -1)) - 2 * logs.sum(-1) - first.shape[-1]


def frobenius(call: Call, first: Array, second: Array) -> Array:
    return ((first - second) ** 2).sum((-2, -1))


@small_tensors_as_arrays
def von_neumann_divergence(P: Any, Q: Any, *, ridge: float = 0.0) -> Any:
    r"""The von Neumann divergence, $\operatorname{tr}(P \log P - P \log Q - P + Q)$, in nats.

    Parameters
    ----------
    P, Q : array or tensor of shape (..., d, d)
        Positive semidefinite matrices. Leading axes list separate problems.
    ridge : float
        Added to both diagonals.

    Returns
    -------
    float, array or tensor
        0 only for equal matrices, and infinite if P has weight where Q has none.

    References
    ----------
    Tsuda, Rätsch and Warmuth (2005). Matrix exponentiated gradient updates for on-line learning and
    Bregman projection. JMLR 6, 995.

    Examples
    --------
    >>> import infoxide as ix
    >>> round(ix.matrix.von_neumann_divergence([[1, 0], [0, 0]], [[0.5, 0], [0, 0.5]]), 4)
    0.6931
    """
    call, first, second = _read(P, Q, ridge, largest=1e300)
    return call.result(von_neumann(call, first, second))


@small_tensors_as_arrays
def logdet_divergence(P: Any, Q: Any, *, ridge: float = 0.0) -> Any:
    r"""The LogDet divergence, $\operatorname{tr}(Q^{-1} P) - \log\det(Q^{-1} P) - d$.

    It is twice the KL divergence between centred Gaussians with these covariances.

    Parameters
    ----------
    P, Q : array or tensor of shape (..., d, d)
        Positive definite matrices. Leading axes list separate problems.
    ridge : float
        Added to both diagonals.

    Returns
    -------
    float, array or tensor

    References
    ----------
    Yu et al. (2020). Measuring the discrepancy between conditional distributions. IJCAI.

    Examples
    --------
    >>> import infoxide as ix
    >>> round(ix.matrix.logdet_divergence([[2.0]], [[1.0]]), 4)
    0.3069
    """
    call, first, second = _read(P, Q, ridge)
    return call.result(logdet(call, first, second))


@small_tensors_as_arrays
def frobenius_divergence(P: Any, Q: Any) -> Any:
    r"""The Frobenius divergence, $\sum_{i, j} (P_{ij} - Q_{ij})^2$.

    Parameters
    ----------
    P, Q : array or tensor of shape (..., d, d)
        Symmetric matrices. Leading axes list separate problems.

    Returns
    -------
    float, array or tensor

    Examples
    --------
    >>> import infoxide as ix
    >>> ix.matrix.frobenius_divergence([[1, 0], [0, 1]], [[1, 2], [2, 1]])
    8.0
    """
    call, first, second = _read(P, Q, 0.0, largest=1e150)
    return call.result(frobenius(call, first, second))
