"""The Bregman divergence between two conditional distributions."""

from typing import Any, Literal

from .._backends import (
    Array,
    Backend,
    Bandwidth,
    ragged,
    read_two_data_sets,
    small_tensors_as_arrays,
)
from .._backends.bandwidths import standardized
from .._backends.short_batches import short_batch
from .._inputs import check_choice, check_flag, check_range
from ._bregman import frobenius, logdet, von_neumann, with_ridge
from ._correntropy import centred_correntropy, continuous_points, width

_DIVERGENCES = {"von_neumann": von_neumann, "logdet": logdet, "frobenius": frobenius}


@ragged(data_sets=2)
@small_tensors_as_arrays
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
    mask: Any = None,
    backend: Backend = "auto",
) -> Any:
    r"""How far the dependence of y on x in one data set is from that in another.

    $$D(M^1_{xy} \| M^2_{xy}) - D(M^1_x \| M^2_x)$$

    $M^k$ is the correntropy or covariance matrix of those columns in data set $k$, and $D$ is a
    matrix divergence. Each column is first standardised over both data sets together.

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
    batched, mask
        As in `entropy`. A tuple gives a mask for each data set.
    backend : {"auto", "native", "torch"}
        Where a bandwidth rule runs. Second derivatives through a rule need ``"torch"``.

    Returns
    -------
    float, array or tensor
        Non-negative.

    Notes
    -----
    A change in the distribution of x alone can raise it too. Only LogDet on covariances, for a
    linear dependence, is free of that.

    References
    ----------
    Yu et al. (2020). Measuring the discrepancy between conditional distributions. IJCAI.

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
    ridge, symmetric = check_range("ridge", ridge, minimum=0), check_flag("symmetric", symmetric)
    call, read = read_two_data_sets(
        {"x1": x1, "y1": y1}, {"x2": x2, "y2": y2}, bandwidth, batched, backend
    )
    x1, x2, y1, y2 = map(continuous_points, read, read.values())
    if (zero := short_batch(call, list(read.values()), 2)) is not None:
        return zero
    rows, dims = x1.shape[-2:]
    sets = [call.xp.concatenate(pair, axis=-1) for pair in [(x1, y1), (x2, y2)]]
    pooled = standardized(call, call.xp.concatenate(sets, axis=-2))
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


def _covariance(points: Array) -> Array:
    gaps = points - points.mean(-2)[..., None, :]
    return gaps.swapaxes(-1, -2) @ gaps / (points.shape[-2] - 1)
