"""The information bottleneck of a discrete joint table, by Tishby's iteration."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import check_count, check_range, read_numbers, read_options
from .._utils.tables import Table, table_of
from .._utils.warnings import warn

Floats = NDArray[np.float64]

_TINY = 1e-300  # stands for a probability of 0 under a logarithm
_USUAL_CLUSTERS = 256
_NUMBERS = ("input_info", "label_info", "label_entropy")
# With few clusters, a small beta freezes the first assignment. These are tried on the way to it.
_WARM_BETAS = (0.4, 0.2, 0.1, 0.05)


@dataclass(frozen=True, eq=False)
class BottleneckSolution:
    """A code T of X that keeps information about Y.

    Attributes
    ----------
    input_info, label_info : float
        I(X;T) and I(T;Y).
    label_entropy : float
        H(Y).
    encoder : ndarray of shape (values of x, clusters)
        p(t | x). Clusters may be copies of one another, or unused.
    decoder : ndarray of shape (clusters, values of y)
        p(y | t).

    Examples
    --------
    >>> import infoxide as ix
    >>> ix.information_bottleneck([[1, 0], [0, 1]], beta=0.5).encoder.round()
    array([[1., 0.],
           [0., 1.]])
    """

    input_info: float
    label_info: float
    label_entropy: float
    encoder: Floats = field(repr=False)
    decoder: Floats = field(repr=False)


def information_bottleneck(
    joint: Any,
    *,
    beta: float,
    clusters: int | None = None,
    base: float | None = None,
    tol: float = 1e-10,
    max_iter: int = 20_000,
) -> BottleneckSolution:
    r"""Maximise $I(T; Y) - \beta I(X; T)$ over the codes $T$ of a discrete $X$.

    Parameters
    ----------
    joint : array_like of shape (values of x, values of y)
        Counts or probabilities, such as ``pandas.crosstab(x, y)``.
    beta : float
        The price of information about X. From 1 up, a constant code is best. Tishby's own beta is
        the reciprocal of this one.
    clusters : int, optional
        The most values that T takes. The default is one for each value of x, up to 256 or twice
        the number of values of y, whichever is more.
    base : float, optional
        The base of the logarithm. The default gives nats, and 2 gives bits.
    tol : float
        Stop when a step gains less than this many nats.
    max_iter : int
        The most steps. It warns if they run out.

    Returns
    -------
    BottleneckSolution

    Notes
    -----
    No step lowers the objective, and the result is a local maximum. The start is the finest code,
    which `beta` then merges, so nothing is random. If `clusters` does not allow that code, starts
    that were softened at a larger beta are tried too.

    References
    ----------
    Tishby, Pereira and Bialek (1999). The information bottleneck method. Allerton Conference.

    Examples
    --------
    >>> import infoxide as ix
    >>> code = ix.information_bottleneck([[1, 0], [1, 0], [0, 1], [0, 1]], beta=0.5, base=2)
    >>> round(code.input_info, 6), round(code.label_info, 6)  # of the 2 bits in x
    (1.0, 1.0)
    """
    unit, joint = read_options(base=base).nats_per_unit, _read_joint(joint)
    beta, tol = max(check_range("beta", beta, minimum=0), 1e-12), check_range("tol", tol, minimum=0)
    if clusters is None:
        clusters = max(_USUAL_CLUSTERS, 2 * joint.shape[1])
    clusters = min(check_count("clusters", clusters), len(joint))
    iterate = partial(_iterate, joint, tol=tol, max_iter=check_count("max_iter", max_iter))
    conditional = _rows_to_one(joint)
    rows = _farthest_rows(conditional, joint.sum(1), 1 if beta >= 1 else clusters + 1)
    decoder = 0.999 * conditional[rows[:clusters]] + 0.001 * joint.sum(0)
    starts = [(np.ones(len(decoder)), decoder)]
    for warm in _WARM_BETAS:  # each adds a start, and anneals the earlier ones
        if len(rows) > clusters and warm > beta:
            cooled = [iterate(warm, *start, tol=max(tol, 1e-6))[0] for start in starts]
            starts[1:] = [(joint.sum(1) @ each.encoder, each.decoder) for each in cooled]
    best, settled = max(
        (iterate(beta, *start) for start in starts),
        key=lambda found: found[0].label_info - beta * found[0].input_info,
    )
    if not settled:
        warn([f"the iteration at beta={beta:g} had not settled; raise max_iter from {max_iter}"])
    numbers: dict[str, Any] = {name: max(getattr(best, name), 0.0) / unit for name in _NUMBERS}
    return replace(best, **numbers)


def _iterate(
    joint: Floats, beta: float, shares: Floats, decoder: Floats, *, tol: float, max_iter: int
) -> tuple[BottleneckSolution, bool]:
    """From p(t) and p(y | t): the solution in nats, and whether it converged."""
    from scipy.special import entr

    conditional, inputs = _rows_to_one(joint), joint.sum(1)
    label_entropy, best = float(entr(joint.sum(0)).sum()), -np.inf
    for _ in range(max_iter):
        logits = conditional @ np.log(decoder.clip(_TINY)).T
        logits -= logits.max(1)[:, None]
        logits /= beta
        logits += np.log(shares.clip(_TINY))
        logits -= logits.max(1)[:, None]
        encoder = np.exp(logits)
        encoder /= (totals := encoder.sum(1))[:, None]
        shares, decoder = inputs @ encoder, _rows_to_one(encoder.T @ joint)
        row_entropies = np.log(totals) - np.einsum("ij,ij->i", encoder, logits)
        input_info = float(entr(shares).sum() - inputs @ row_entropies)
        label_info = float(label_entropy - shares @ entr(decoder).sum(1))
        previous, best = best, label_info - beta * input_info
        if settled := best - previous <= tol:
            break
    return BottleneckSolution(input_info, label_info, label_entropy, encoder, decoder), settled


def bottleneck_curve(joint: Any, betas: Iterable[float] | None = None, **options: Any) -> Table:
    r"""The most that a code can tell about Y, for each amount that it keeps of X.

    $$\max_{p(t \mid x)} I(T; Y) \quad \text{subject to} \quad I(X; T) \le R$$

    Each point is the local maximum that `information_bottleneck` finds at one beta.

    Parameters
    ----------
    joint, **options
        As in `information_bottleneck`.
    betas : iterable of float, optional
        The default is 40 values from 0.001 to 1.

    Returns
    -------
    structured array
        The columns ``beta``, ``input_info``, ``label_info`` and ``label_entropy``, as
        `infoxide.plot.bottleneck_curve` takes them.

    References
    ----------
    Tishby, Pereira and Bialek (1999). The information bottleneck method. Allerton Conference.

    Examples
    --------
    >>> import infoxide as ix
    >>> ix.bottleneck_curve([[1, 0], [0, 1]], [0.5, 1], base=2)["label_info"].round(3)
    array([1., 0.])
    """
    rows = []
    if not isinstance(betas, Iterable | None):
        raise TypeError(f"betas must list numbers; got {betas!r}")
    joint = read_numbers(joint, "joint")
    for beta in np.linspace(0.001**0.5, 1, 40) ** 2 if betas is None else betas:
        found = information_bottleneck(joint, beta=beta, **options)
        rows.append({"beta": float(beta)} | {name: getattr(found, name) for name in _NUMBERS})
    if not rows:
        raise ValueError("betas is empty; pass at least one")
    return table_of(rows)


def _read_joint(joint: Any) -> Floats:
    table = read_numbers(joint, "joint")
    if table.ndim != 2:
        raise ValueError(
            f"joint must have a row for each value of x and a column for each value of y; its "
            f"shape is {table.shape}; count samples first, as pandas.crosstab(x, y) does"
        )
    if not (np.isfinite(table).all() and (table >= 0).all() and table.any()):
        raise ValueError("joint must hold finite counts or probabilities from 0 up, and not all 0")
    table = table / table.max()
    return table / table.sum()


def _rows_to_one(table: Floats) -> Floats:
    """Each row as a distribution. An empty row takes that of the whole table."""
    table = np.where(table.any(1, keepdims=True), table, table.sum(0))
    return table / table.sum(1)[:, None]


def _farthest_rows(conditional: Floats, weights: Floats, count: int) -> list[int]:
    """Distinct rows, each with the most weighted distance from those before it."""
    chosen, gaps = [int(weights.argmax())], np.full(len(weights), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, np.square(conditional - conditional[chosen[-1]]).sum(1))
        if not (weights * gaps).any():
            break
        chosen.append(int((weights * gaps).argmax()))
    return chosen
