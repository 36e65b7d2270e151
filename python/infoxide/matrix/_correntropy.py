"""The centred correntropy matrix, in time linear in the rows."""

import math
from typing import Any

import numpy as np

from .._backends import (
    Array,
    Backend,
    Bandwidth,
    Call,
    Kernel,
    bandwidths,
    ragged,
    read_kernels,
    small_tensors_as_arrays,
)
from .._backends.memory import require_memory
from .._inputs import is_tensor, read

# With this many grid nodes in a bandwidth, the trapezoid rule is exact to rounding. So is leaving
# out the nodes beyond this reach.
_NODES = 3
_REACH = 18
_STRIP_ENTRIES = 1 << 18


def continuous_points(name: str, variable: Kernel) -> Array:
    if variable.codes is not None or variable.matrix is not None:
        raise TypeError(
            f"{name} is categorical or a Gram matrix, but this measure compares continuous "
            "columns; encode classes as one-hot floats"
        )
    return variable.points


def _refuse_own_origins(x: Any) -> None:
    """Times and huge integers are read from an origin for each column, which would hide offsets."""
    if is_tensor(x) and x.is_floating_point():
        return
    for block in read(x, "x"):
        values = block.values
        huge = values.dtype.kind in "iu" and max(-int(values.min()), int(values.max())) > 2**53
        if huge or block.time_unit is not None:
            raise TypeError(
                f"{block.name} holds times or integers beyond 2**53, and this measure subtracts "
                "one column from another; pass floats with one origin and one unit"
            )


def width(call: Call, bandwidth: Bandwidth, points: Array) -> Array:
    """One bandwidth for each problem. A rule sees all the entries as one column."""
    entries = points.reshape(*points.shape[:-2], -1, 1)
    chosen = call.xp.zeros_like(points[..., 0, 0]) + bandwidths.choose(call, bandwidth, entries)
    return chosen + (chosen == 0)


def centred_correntropy(call: Call, points: Array, bandwidth: Array) -> Array:
    """The (..., d, d) matrix of (..., n, d) float64 points."""
    n, dims = points.shape[-2:]
    with np.errstate(over="ignore"):
        positions = points.swapaxes(-1, -2) / bandwidth[..., None, None] * _NODES
        vmapped = call.is_vmapped(positions)
        if not vmapped and not call.xp.isfinite(2 * positions).all():
            raise ValueError("the values overflow when divided by the bandwidth; use a wider one")
    paired: Array = sum(_kernel_sums(call, strip, strip) for strip in _strips(positions, dims))
    if vmapped:  # the grid's size would depend on the values, so take every pair of rows
        unpaired = sum(_kernel_sums(call, positions[..., k, None], positions) for k in range(n))
    else:
        profiles = _profiles(call, positions)
        unpaired = profiles @ profiles.swapaxes(-1, -2) / (_NODES * math.sqrt(math.pi / 2))
    return paired / n - unpaired / n**2


def _kernel_sums(call: Call, first: Array, second: Array) -> Array:
    """The kernel between each column of `first` and each of `second`, summed over the last axis."""
    gaps = (first[..., None, :] - second[..., None, :, :]).clip(-2 * _REACH, 2 * _REACH)
    return call.xp.exp(gaps * gaps / (-2 * _NODES**2)).sum(-1)


def _strips(columns: Array, copies: int) -> list[Array]:
    """Ranges of the last axis, of which this many `copies` fit in the cache."""
    length = max(1, _STRIP_ENTRIES // (copies * math.prod(columns.shape[:-1])))
    return [columns[..., start : start + length] for start in range(0, columns.shape[-1], length)]


def _profiles(call: Call, positions: Array) -> Array:
    """For each column, the sum of a narrower Gaussian about each entry, at the nodes of a grid.

    The kernel between two entries is the integral of the product of their Gaussians, so the sum
    over all pairs from two columns is the inner product of the columns' profiles.
    """
    xp = call.xp
    cells = xp.round(call.detach(positions))
    # The grid skips the stretches that no entry reaches, so outliers cost nothing.
    occupied, which = xp.unique(cells, return_inverse=True)
    steps = xp.diff(occupied, prepend=occupied[:1]).clip(None, 2 * _REACH + 1)
    starts = call.array(steps.cumsum(0), xp.int64)
    count, size = math.prod(cells.shape[:-1]), int(starts[-1]) + 2 * _REACH + 1
    require_memory((count, size), 8)
    first = size * call.array(np.arange(count)).reshape(*cells.shape[:-1], 1)
    nodes, residues = (
        (starts[which.reshape(cells.shape)] + first).ravel(),
        (positions - cells).ravel(),
    )
    offsets = call.array(np.arange(2 * _REACH + 1))[:, None]
    profiles = call.array(np.zeros(count * size), call.double)
    for node, residue in zip(
        *(_strips(each, len(offsets)) for each in (nodes, residues)), strict=True
    ):
        gaps = (offsets - _REACH - residue) / _NODES
        places, heights = (node + offsets).ravel(), xp.exp(-gaps * gaps).ravel()
        if call.tensors:
            profiles = profiles.index_add(0, places, heights)
        else:
            np.add.at(profiles, places, heights)
    return profiles.reshape(*cells.shape[:-1], size)


@ragged()
@small_tensors_as_arrays
def correntropy_matrix(
    x: Any,
    *,
    bandwidth: Bandwidth = "median",
    batched: bool = False,
    mask: Any = None,
    backend: Backend = "auto",
) -> Any:
    r"""The centred correntropy between every two columns: a kernel analogue of the covariance.

    $$M_{ab} = \frac1n \sum_i k(x_{ia} - x_{ib}) - \frac1{n^2} \sum_{i, j} k(x_{ia} - x_{jb}),$$

    with the Gaussian kernel $k$.

    Parameters
    ----------
    x : array, frame or tensor of shape (n, d)
        Columns are compared value by value, so give them a common scale first.
    bandwidth : float, str or tensor
        One for all columns. A rule sees all the entries together.
    batched, mask
        As in `entropy`.
    backend : {"auto", "native", "torch"}
        Where a bandwidth rule runs. Second derivatives through a rule need ``"torch"``.

    Returns
    -------
    array or tensor of shape (d, d)
        Positive semidefinite, and near 0 between independent columns.

    References
    ----------
    Yu et al. (2020). Measuring the discrepancy between conditional distributions. IJCAI.

    Examples
    --------
    >>> import infoxide as ix
    >>> ix.matrix.correntropy_matrix([[0.0, 9.0], [9.0, 0.0]], bandwidth=1.0).round(9)
    array([[ 0.5, -0.5],
           [-0.5,  0.5]])
    """
    # The bandwidth is read here only if it is a tensor, which makes the result one too.
    placeholder = bandwidth if is_tensor(bandwidth) else 1.0
    call, (variable,) = read_kernels({"x": x}, placeholder, batched, backend, double=True)
    points = continuous_points("x", variable)
    _refuse_own_origins(x)
    return call.result(centred_correntropy(call, points, width(call, bandwidth, points)))
