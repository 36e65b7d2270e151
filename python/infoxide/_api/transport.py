"""The Wasserstein distance, by sorting or by the network simplex method."""

import math
from typing import Any

import numpy as np

from .. import _native
from .._backends import Array, Call, read_two_samples, small_tensors_as_arrays
from .._backends.native_gram import values_of
from .._inputs import check_flag, check_range
from .._utils.memory import require_bytes

_MAX_PAIRS = 100_000_000
_BYTES_PER_PAIR = 20  # the distances, their powers, and those of a subsample
_BYTES_PER_ROW = 320
#: A high power hides all but the longest distances, so the order is raised by steps. Past the
#: largest, the same plan is optimal to 11 digits.
_FIRST_ORDER, _LARGEST_ORDER = 8, 2**41


@small_tensors_as_arrays
def wasserstein(x: Any, y: Any, *, p: float = 1, root: bool = True, batched: bool = False) -> Array:
    r"""The Wasserstein distance between two samples, with Euclidean distance as the ground metric.

    $$W_p = \left( \min_\pi \sum_{i, j} \pi_{ij} \|x_i - y_j\|^p \right)^{1/p},$$

    over the plans $\pi$ that give each row of x the mass $1 / n$, and each of y $1 / m$.

    Tensors give a differentiable tensor on their own device, though the plan is always found on
    the CPU.

    Parameters
    ----------
    x, y : array_like or Tensor, shapes (n, ...) and (m, ...)
        Two samples of the same numeric columns. With more than one column, n * m is at most 1e8.
    p : float, default 1
        The order, 1 or more: moving unit mass by a distance r costs ``r ** p``.
    root : bool, default True
        Whether to return the distance. Otherwise it is the least mean cost, its p-th power.
    batched : bool, default False
        Whether the first axis lists separate problems. The result is then a vector.

    Returns
    -------
    float, ndarray or Tensor

    Notes
    -----
    The plan is the exact optimum. Two samples of one distribution in d > 2 dimensions are still
    about ``n ** (-1 / d)`` apart, so compare with a baseline from shuffled rows.

    References
    ----------
    Peyré and Cuturi (2019). Computational optimal transport. Foundations and Trends in Machine
    Learning 11, 355.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> round(ix.wasserstein(x, x + [6, 8], p=2), 9)
    10.0
    """
    check_flag("root", root)
    check_range("p", p, minimum=1)
    call, first, second = read_two_samples(x, y, 1.0, batched)
    if not call.concrete and not call.xp.compiler.is_compiling():
        raise ValueError(
            "the transport solver reads values, which torch.func hides; use batched=True in place "
            "of vmap, and torch.autograd for gradients"
        )
    if first.codes is not None:
        raise ValueError(
            "x and y hold categories, which have no distances; pass numbers, or one-hot floats"
        )
    if first.dims > 1 and first.n * second.n > _MAX_PAIRS:
        raise ValueError(
            f"exact transport between {first.n:,} and {second.n:,} rows is past the limit of "
            f"{_MAX_PAIRS:,} pairs; use fewer rows, or ix.kernel.mmd_squared"
        )
    sources, targets = (call.array(each.points, call.double) for each in (first, second))
    if not batched:
        return call.result(_distance(call, sources, targets, float(p), root))
    problems = zip(sources, targets, strict=True)
    return call.result(call.xp.stack([_distance(call, *each, float(p), root) for each in problems]))


def _distance(call: Call, x: Array, y: Array, p: float, root: bool) -> Array:
    sources, targets, masses = map(call.array, _plan(values_of(x), values_of(y), p))
    gaps = x[sources] - y[targets]
    # Powers are taken of lengths up to 1, and never of 0, where their derivative can be infinite.
    unit = abs(call.detach(gaps)).max()
    if unit == 0:
        return (gaps * gaps).sum()
    squares = ((gaps / unit) ** 2).sum(-1)
    longest, moved = call.detach(squares).max(), squares > 0
    cost = (masses[moved] * (squares[moved] / longest) ** (p / 2)).sum()
    unit = unit * longest**0.5
    return unit * cost ** (1 / p) if root else unit**p * cost


def _plan(x: Array, y: Array, p: float) -> tuple[Array, Array, Array]:
    """The moves of an optimal plan: their rows in x and in y, and their shares of the mass."""
    # Whole masses keep the plan free of rounding.
    total = math.lcm(len(x), len(y))
    if x.shape[1] == 1:
        return _plan_on_line(x[:, 0].argsort(), y[:, 0].argsort(), total)
    if len(x) < len(y):
        targets, sources, masses = _plan(y, x, p)
        return sources, targets, masses
    what = f"exact transport between {len(x):,} and {len(y):,} rows"
    require_bytes((_BYTES_PER_PAIR * len(y) + _BYTES_PER_ROW) * len(x), what, "use fewer rows")
    lengths, p = _relative_distances(x, y), min(p, _LARGEST_ORDER)
    order = min(p, _FIRST_ORDER)
    while True:
        sources, targets, masses = _native.transport_plan(lengths if p == 1 else lengths**order).T
        masses, moves = masses / math.gcd(len(x), len(y)), lengths[sources, targets]
        # No optimal move, at this order or a higher one, costs more than this whole plan. If some
        # pairs do, by far, then their costs hid the others' from the solver: cap them, and repeat.
        longest = moves.max()
        cap = longest and longest * (2 * masses @ (moves / longest) ** order) ** (1 / order)
        is_settled = cap >= 1e-4 ** (1 / order)
        if cap == 0 or (is_settled and order == p):
            return sources, targets, masses / total
        order = min(p, 2 * order) if is_settled else order
        np.minimum(lengths, cap, out=lengths)
        lengths /= min(cap, 1)


def _plan_on_line(sources: Array, targets: Array, total: int) -> tuple[Array, Array, Array]:
    """From the rows in ascending order. A move ends wherever a row's mass does, on either side."""
    if len(sources) == len(targets):
        return sources, targets, np.full(total, 1 / total)
    supply, demand = total // len(sources), total // len(targets)
    starts = np.concatenate([np.arange(0, total, supply), np.arange(0, total, demand)])
    starts.sort(kind="stable")
    masses = np.diff(starts, append=total)
    starts = starts[masses > 0]
    return sources[starts // supply], targets[starts // demand], masses[masses > 0] / total


def _relative_distances(x: Array, y: Array) -> Array:
    """All distances, as shares of the longest."""
    _, exponent = np.frexp(max(abs(x).max(), abs(y).max()))
    lengths = np.empty((len(x), len(y)))
    # The largest squares nearly overflow, so that the smallest do not underflow.
    x, y = (np.ldexp(each, 490 - exponent, dtype=float) for each in (x, y))
    _native.distances(x, y, lengths)
    lengths /= lengths.max() or 1
    return lengths
