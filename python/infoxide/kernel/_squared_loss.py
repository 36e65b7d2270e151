"""Squared-loss mutual information, by a least-squares fit of the density ratio."""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _native
from .._backends import (
    Array,
    Backend,
    Bandwidth,
    Call,
    Kernel,
    ragged,
    read_kernels,
    small_tensors_as_arrays,
)
from .._backends.bandwidths import standardized
from .._backends.native_gram import pack, values_of
from .._backends.short_batches import short_batch
from .._backends.spectra import any_needs_gradient
from .._inputs import Seed, read_options

_CENTRES = 200
_FOLDS = 5
_WIDTHS = [2.0**power for power in range(-5, 4)]  # times the root of the number of columns
_RIDGES = [10.0**power for power in range(-6, 1)]


@ragged()
@small_tensors_as_arrays
def squared_loss_mutual_info(
    x: Any,
    y: Any,
    *,
    bandwidth: Bandwidth = "cv",
    ridge: float | Literal["cv"] = "cv",
    rng: Seed = 0,
    batched: bool = False,
    mask: Any = None,
    backend: Backend = "auto",
) -> Array:
    r"""Half the Pearson divergence of the joint distribution from the product of its marginals.

    $$\mathrm{SMI} = \frac12 E_{p(x) p(y)} \left( \frac{p(x, y)}{p(x) p(y)} - 1 \right)^2$$

    The ratio is fitted by ridge regression on product kernels, which are centred at up to 200 of
    the rows (Suzuki and Sugiyama's LSMI). Time and memory are linear in n.

    Parameters
    ----------
    x, y : array_like or Tensor, shape (n, ...)
        Paired samples. Either may be categorical, or a `precomputed` Gram matrix.
    bandwidth : float, str, array or tuple, default "cv"
        "cv" standardises the columns, and chooses a width by 5-fold cross-validation. Anything
        else means what it does in `hsic`, and leaves the columns as they are.
    ridge : float or "cv", default "cv"
        The penalty on the squared coefficients.
    rng : int, Generator or None, default 0
        Draws the centres and the folds.
    batched, mask, backend
        As in `hsic`.

    Returns
    -------
    float, ndarray or Tensor
        Gradients treat what cross-validation chose as fixed.

    Notes
    -----
    The penalty biases the estimate downward, and more so under strong dependence: for Gaussians
    with a correlation of 0.5 or more, the ratio has infinite variance under the joint distribution.

    References
    ----------
    Suzuki et al. (2009). Mutual information estimation reveals global associations between stimuli
    and biological processes. BMC Bioinformatics 10.

    Examples
    --------
    >>> import infoxide as ix
    >>> coin = ["heads", "tails"] * 100
    >>> round(ix.kernel.squared_loss_mutual_info(coin, coin), 2)
    0.5
    """
    if not (0 < float(ridge) < math.inf if isinstance(ridge, Real) else str(ridge) == "cv"):
        raise ValueError(f'ridge must be a positive number or "cv"; got {ridge!r}')
    tune_width = isinstance(bandwidth, str) and bandwidth == "cv"
    ridges = _RIDGES if ridge == "cv" else [float(ridge)]
    tune = tune_width or len(ridges) > 1
    call, variables = read_kernels(
        {"x": x, "y": y},
        1.0 if tune_width else bandwidth,
        batched,
        backend,
        double=True,
    )
    if (zero := short_batch(call, variables, 2 * _FOLDS if tune else 1)) is not None:
        return zero
    if tune_width:
        variables = [_standard(call, variable) for variable in variables]
    widths = _WIDTHS if tune_width and any(variable.dims for variable in variables) else [1.0]
    options, order = read_options(rng=rng), np.arange(variables[0].n)
    if tune or len(order) > _CENTRES:
        order = options.generator("squared-loss centres").permutation(len(order))
    width, penalty = widths[0], ridges[0]
    if tune:
        width, penalty = _cross_validate(call, variables, order, widths, ridges)
    moments = _Moments.of(call, variables, width, slice(None), order[:_CENTRES])
    return call.result(((moments.mean * moments.fit(call, penalty)).sum(-1) - 1) / 2)


class _Moments(NamedTuple):
    """Sums over some rows of the kernels K and L between the centres and them."""

    n: int
    joint: Array  # the row sums of K * L
    first: Array  # K @ K.T
    second: Array  # L @ L.T

    @classmethod
    def of(
        cls, call: Call, variables: list[Kernel], width: Array, rows: Array, centres: Array
    ) -> "_Moments":
        centres = call.array(centres)
        rows = rows if isinstance(rows, slice) else call.array(rows)
        widened = [each._replace(bandwidth=each.bandwidth * width) for each in variables]
        pairs = [(each.take(centres), each.take(rows)) for each in widened]
        n, batched = pairs[0][1].n, variables[0].points.ndim == 3
        if (
            call.native
            and not any_needs_gradient(call, widened)
            and all(each.matrix is None for each in variables)
        ):
            found = _native.ridge_moments([pack(*pair) for pair in pairs])
            return cls(
                n,
                *map(call.array, map(np.stack, zip(*found, strict=True)) if batched else found[0]),
            )
        first, second = (
            call.gram(*pair) if each.matrix is None else each.matrix[..., centres, :][..., rows]
            for each, pair in zip(variables, pairs, strict=True)
        )
        squares = (block @ block.swapaxes(-2, -1) for block in (first, second))
        return cls(n, (first * second).sum(-1), *squares)

    @property
    def mean(self) -> Array:
        """The basis functions' means under the joint distribution."""
        return self.joint / self.n

    @property
    def square(self) -> Array:
        """The means of their products under the product of the marginals."""
        return self.first * self.second / self.n**2

    def fit(self, call: Call, ridge: Array) -> Array:
        """The coefficients of the ratio. The leading axes of `ridge` broadcast."""
        square, mean, ridge = self.square, self.mean, call.array(ridge, call.double)
        size, shape = mean.shape[-1], np.broadcast_shapes(ridge.shape, mean.shape[:-1])
        if call.native and not getattr(square, "requires_grad", False):
            ridges = (values_of(ridge) + np.zeros(shape)).ravel().tolist()
            matrices, targets = (
                values_of(square).reshape(-1, size, size),
                values_of(mean).reshape(-1, size),
            )
            if (found := _native.ridge_solutions(matrices, ridges, targets)) is not None:
                return call.array(found.reshape(*shape, size))
        system = square + ridge[..., None, None] * call.array(np.eye(size), call.double)
        target = call.xp.broadcast_to(mean, (*shape, size))
        return call.xp.linalg.solve(system, target[..., None])[..., 0]

    def loss(self, coefficients: Array) -> Array:
        """Half the squared error of that ratio, less a constant."""
        pushed = (self.square @ coefficients[..., None])[..., 0]
        return (coefficients * (pushed / 2 - self.mean)).sum(-1)


def _standard(call: Call, variable: Kernel) -> Kernel:
    if not variable.dims:
        return variable
    return Kernel(standardized(call, variable.points), math.sqrt(variable.dims), variable.codes)


def _cross_validate(
    call: Call, variables: list[Kernel], order: Array, widths: list[float], ridges: list[float]
) -> tuple[Array, Array]:
    """For each problem, the factor on the bandwidths and the ridge with the least held-out loss."""
    penalties = np.reshape(ridges, (-1, 1) if variables[0].points.ndim == 3 else -1)
    losses = []
    with call.no_gradients():
        for width in widths:
            folds = [
                _Moments.of(call, variables, width, order[k::_FOLDS], order[:_CENTRES])
                for k in range(_FOLDS)
            ]
            total = [sum(parts) for parts in zip(*folds, strict=True)]
            loss = 0
            for fold in folds:
                rest = _Moments(*(whole - part for whole, part in zip(total, fold, strict=True)))
                loss = loss + fold.loss(rest.fit(call, penalties))
            losses.append(loss)
    best = call.xp.concatenate(losses).argmin(0)
    return (
        call.array(widths, call.double).take(best // len(ridges)),
        call.array(ridges, call.double).take(best % len(ridges)),
    )
