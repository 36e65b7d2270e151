"""The Bregman divergence between two conditional distributions."""

from typing import Any, Literal

from .._backends import Array, Bandwidth, Call, read_paired
from .._inputs import as_frame, check_choice
from ._arguments import call_for, non_negative
from ._bregman import frobenius, logdet, von_neumann, with_ridge
from ._correntropy import centred_correntropy, measurements, width

_DIVERGENCES = {"von_neumann": von_neumann, "logdet": logdet, "frobenius": frobenius}


def conditional_divergence(
    x1: Any,
    y1: Any,
    x2: Any,
    y2: Any,
    *,
    divergence: Literal["von_neumann", "logdet", "frobenius"] = "von_neumann",
    matrix: Literal["correntropy", "covariance"] = "correntropy",
    bandwidth: Bandwidth = 1.0,
    symmetric: bool = False,
    ridge: float = 1e-9,
    batched: bool = False,
) -> Any:
    """How far the dependence of y on x in one data set is from that in another.

    It is the divergence between the two matrices of (x, y), less that between those of x alone.
    Each column is first standardised over both data sets together.

    Parameters
    ----------
    x1, y1, x2, y2 : array, frame or tensor
        Two data sets of the same columns. They may differ in their number of rows.
    divergence : {"von_neumann", "logdet", "frobenius"}
    matrix : {"correntropy", "covariance"}
        What stands for a data set: its `correntropy_matrix`, or its covariance.
    bandwidth : float, str or tensor
        The correntropy's, in standard deviations.
    symmetric : bool
        Whether to average the two directions.
    ridge : float
        Added to the diagonals, so that constant or repeated columns give a finite value.
    batched : bool
        Whether the first axis lists separate problems.

    Returns
    -------
    float, array or tensor
        Non-negative.

    Notes
    -----
    A change in the distribution of x alone can raise it too. Only LogDet on covariances, for a
    linear dependence, is free of that.

    Examples
    --------
    >>> import numpy as np
    >>> import infoxide as ix
    >>> a, b, e, f = np.random.default_rng(0).normal(size=(4, 500))
    >>> ix.matrix.conditional_divergence(a, a + e, b, b + f) < 0.01
    True
    >>> ix.matrix.conditional_divergence(a, a + e, b, f - b) > 0.1
    True
    """
    check_choice("divergence", divergence, _DIVERGENCES)
    check_choice("matrix", matrix, ("correntropy", "covariance"))
    ridge = non_negative("ridge", ridge)
    x2, y2 = _matched("x", x1, x2), _matched("y", y1, y2)
    call, pooled, rows, dims = _read({"x1": x1, "y1": y1}, {"x2": x2, "y2": y2}, bandwidth, batched)
    pooled = _standardized(call, pooled)
    parts = pooled[..., :rows, :], pooled[..., rows:, :]
    if matrix == "covariance":
        summaries = [_covariance(part) for part in parts]
    else:
        chosen = width(call, bandwidth, pooled)
        summaries = [centred_correntropy(call, part, chosen) for part in parts]
    first, second = (with_ridge(call, summary, ridge) for summary in summaries)

    def directed(p: Array, q: Array) -> Array:
        between = _DIVERGENCES[divergence]
        joint, marginal = (
            between(call, p, q),
            between(call, p[..., :dims, :dims], q[..., :dims, :dims]),
        )
        if call.concrete and not call.xp.isfinite(marginal).all():
            raise ValueError(
                "the columns of x vary in a direction in one data set but not in the other, so the "
                f"divergence is undefined at ridge={ridge:g}; pass a larger ridge"
            )
        return joint - marginal

    value = directed(first, second)
    return call.result((value + directed(second, first)) / 2 if symmetric else value)


def _matched(name: str, first: Any, second: Any) -> Any:
    """`second`, with its columns in the order of `first` if both are frames."""
    one, other = as_frame(first), as_frame(second)
    if one is None or other is None or one.columns == other.columns:
        return second
    if set(one.columns) != set(other.columns):
        raise ValueError(
            f"{name}1 has the columns {one.columns} and {name}2 has {other.columns}; they must be "
            "the same"
        )
    return other[:, [other.columns.index(column) for column in one.columns]].to_native()


def _read(
    first: dict[str, Any], second: dict[str, Any], bandwidth: Bandwidth, batched: bool
) -> tuple[Call, Array, int, int]:
    """The call, both data sets in one array, the rows of the first, and the columns of x."""
    call = call_for(*first.values(), *second.values(), bandwidth)
    sets = []
    for samples in (first, second):
        _, variables = read_paired(samples, 1.0, batched, least=2, double=True)
        parts = map(measurements, samples, variables)
        sets.append([call.array(part, call.double) for part in parts])
    for one, other, a, b in zip(first, second, *sets, strict=True):
        if (a.shape[:-2], a.shape[-1]) != (b.shape[:-2], b.shape[-1]):
            raise ValueError(
                f"{one} has shape {tuple(a.shape)} and {other} has {tuple(b.shape)}; they may "
                "differ only in their number of rows"
            )
    pooled = call.xp.concatenate([call.xp.concatenate(parts, axis=-1) for parts in sets], axis=-2)
    rows, dims = sets[0][0].shape[-2:]
    return call, pooled, rows, dims


def _standardized(call: Call, points: Array) -> Array:
    gaps = points - call.detach(points)[..., :1, :]
    # In units of its range, a column is safe to square.
    unit = call.xp.amax(abs(call.detach(gaps)), -2)[..., None, :]
    gaps = gaps / (unit + (unit == 0))
    gaps = gaps - gaps.mean(-2)[..., None, :]
    return gaps / ((gaps * gaps).mean(-2)[..., None, :] + (unit == 0)) ** 0.5


def _covariance(points: Array) -> Array:
    gaps = points - points.mean(-2)[..., None, :]
    return gaps.swapaxes(-1, -2) @ gaps / (points.shape[-2] - 1)
