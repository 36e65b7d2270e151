"""Dependence between paired samples, from the row means of their two kernels and their product."""

from functools import partial
from typing import Any, Literal

import numpy as np

from .._backends import (
    Array,
    Backend,
    Bandwidth,
    Call,
    Kernel,
    KernelChoice,
    Means,
    linear,
    log_power_mean,
    log_power_mean_gradient,
    ragged,
    read_kernels,
    small_tensors_as_arrays,
)
from .._backends.short_batches import short_batch
from .._inputs import check_choice, check_flag, read_options
from ._conditional_hsic import as_classes, conditional_hsic

_EACH_AND_BOTH = [(0,), (1,), (0, 1)]
# Below this share of a kernel's mean square, its HSIC with itself is mostly rounding error.
_FLAT = 1e-13
# So is a centred Gram matrix whose entries are all below this share of the largest before.
_CENTRING_ERROR = 1e-14


@ragged()
def hsic(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    unbiased: bool = True,
    kernel: KernelChoice = "gaussian",
    bandwidth: Bandwidth = "median",
    batched: bool = False,
    mask: Any = None,
    backend: Backend = "auto",
) -> Array:
    r"""The Hilbert-Schmidt independence criterion: 0 in the population only under independence.

    $$\mathrm{HSIC}(x, y) = \operatorname{tr}(K C L C) / n^2,$$

    where $K$ and $L$ are the Gram matrices of x and y, and $C$ centres them. The default is the
    unbiased form of this. Its size depends on the bandwidths: for a p-value, use
    `infoxide.independence_test`.

    Parameters
    ----------
    x, y : array_like or Tensor, shape (n, ...)
        Paired samples. Either may be categorical, or a `precomputed` Gram matrix.
    given : array_like or Tensor of classes, optional
        The result is then $\sum_c (n_c / n) \mathrm{HSIC}(x, y \mid c)$, which is 0 in the
        population only if x and y are independent within each class. With a model's output, a
        protected attribute and the true class, that is equalised odds. Bandwidths come from all the
        rows. The U-statistic leaves classes of fewer than 4 rows out of the sum, and out of n.
    unbiased : bool, default True
        The U-statistic, which needs 4 rows and can be negative. Otherwise the formula above.
    kernel : {"gaussian", "linear", "cosine"} or tuple, default "gaussian"
        For continuous columns; a tuple has one for each variable. The linear kernel is the inner
        product, and sees only linear dependence. The cosine kernel scales the rows to length 1.
    bandwidth : float, str, array or tuple, default "median"
        The width s of the Gaussian kernel ``exp(-|u - v|**2 / (2 * s**2))``, or a rule of
        `select_bandwidth`, or a tuple with one for each variable.
    batched : bool, default False
        Whether the first axis lists separate problems. A sample may then be a list
        of problems, with any number of rows in each.
    mask : array or tensor of shape (problems, rows), optional
        True or 1 for the rows of a padded batch that count, like an ``attention_mask``. For two
        samples that are not paired, a tuple gives a mask for each.
    backend : {"auto", "native", "torch"}, default "auto"
        Rust, or torch operations. "auto" takes Rust for arrays and CPU tensors.

    Returns
    -------
    float, ndarray or Tensor
        Tensors with too few rows, such as an epoch's last batch, give 0 and a warning.

    References
    ----------
    Gretton et al. (2007). A kernel statistical test of independence. NeurIPS.

    Song et al. (2012). Feature selection via dependence maximization. JMLR 13, 1393.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> round(ix.kernel.hsic(x, x**2), 3), round(ix.kernel.hsic(x, noise), 3)
    (0.03, 0.0)
    >>> group = np.arange(1000) % 2  # a confounder
    >>> x, y = x + 3 * group, noise + 3 * group
    >>> round(ix.kernel.hsic(x, y), 2), round(abs(ix.kernel.hsic(x, y, given=group)), 2)
    (0.05, 0.0)
    """
    least = 4 if check_flag("unbiased", unbiased) else 1
    samples = {"x": x, "y": y}
    if given is not None:
        if isinstance(bandwidth, tuple | list) and len(bandwidth) == 2:
            bandwidth = (*bandwidth, None)
        if isinstance(kernel, tuple | list) and len(kernel) == 2:
            kernel = (*kernel, kernel[0])
        samples["given"] = as_classes(given)
    call, variables = read_kernels(samples, bandwidth, batched, backend, kernel=kernel)
    variables = list(map(linear.centred, variables))
    if given is not None:
        return conditional_hsic(call, variables, bool(unbiased), least)
    if (zero := short_batch(call, variables, least)) is not None:
        return zero
    term = Means(variables, None, _EACH_AND_BOTH, bool(unbiased))
    if variables[0].is_linear or variables[1].is_linear:
        return call.result(_hsic(unbiased, linear.hsic_means(call, term)))
    return call.reduce_to_result(
        [term], partial(_hsic, unbiased), partial(_hsic_gradient, unbiased)
    )


@ragged()
@small_tensors_as_arrays
def cka(
    x: Any,
    y: Any,
    *,
    unbiased: bool | None = None,
    kernel: KernelChoice = "gaussian",
    bandwidth: Bandwidth = "median",
    batched: bool = False,
    mask: Any = None,
    backend: Backend = "auto",
) -> Array:
    r"""Centred kernel alignment: `hsic` on a scale whose maximum is 1.

    $$\mathrm{HSIC}(x, y) / \sqrt{\mathrm{HSIC}(x, x)\, \mathrm{HSIC}(y, y)}$$

    It is 0 if a variable is constant, or so nearly constant beside a fixed bandwidth that its
    kernel varies by rounding error alone.

    Parameters
    ----------
    x, y : array_like or Tensor, shape (n, ...)
        Paired samples. Either may be categorical, or a `precomputed` Gram matrix.
    unbiased : bool, optional
        Whether to use the unbiased HSIC, which needs 4 rows and can be negative. The default does
        wherever there are 4 rows. The biased form is near 1 for any two wide samples.
    kernel, bandwidth, batched, mask, backend
        As in `hsic`.

    Returns
    -------
    float, ndarray or Tensor

    References
    ----------
    Kornblith et al. (2019). Similarity of neural network representations revisited. ICML.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> round(ix.kernel.cka(x, 3 * x[:, ::-1] + 1), 9)
    1.0
    >>> round(ix.kernel.cka(x, x[:, :2], kernel="linear"), 1)  # sqrt(2 / 5)
    0.6
    """
    samples = {"x": x, "y": y}
    call, variables = read_kernels(samples, bandwidth, batched, backend, double=True, kernel=kernel)
    unbiased = variables[0].n >= 4 if unbiased is None else check_flag("unbiased", unbiased)
    least = 4 if unbiased else 1
    if (zero := short_batch(call, variables, least)) is not None:
        return zero
    variables = [_rescaled(call, variable) for variable in variables]
    means = linear.hsic_means(
        call, Means(variables, None, [*_EACH_AND_BOTH, (0, 0), (1, 1)], unbiased)
    )
    # Three criteria at once: between x and y, x and x, and y and y.
    criteria = _hsic(unbiased, (means[[0, 0, 1]], means[[1, 0, 1]], means[2:]))
    varies = criteria[1:] > _FLAT * call.detach(means)[3:].mean(-1)
    norms = call.xp.where(varies, criteria[1:], 1.0) ** 0.5
    alignment = criteria[0] * (varies / norms).prod(0)
    # Rounding can pass 1. The excess is removed as a constant, which leaves derivatives intact.
    return call.result(alignment - (call.detach(alignment) - 1).clip(min=0))


@ragged()
def quadratic_mutual_info(
    x: Any,
    y: Any,
    *,
    divergence: Literal["cs", "euclidean"] = "cs",
    bandwidth: Bandwidth = "median",
    base: float | None = None,
    batched: bool = False,
    mask: Any = None,
    backend: Backend = "auto",
) -> Array:
    r"""A divergence between Parzen estimates of the joint density and the product of its marginals.

    $$I_{CS} = \frac12 \log \frac{V_J V_M}{V_C^2}, \qquad I_{ED} = V_J + V_M - 2 V_C$$

    Here $V_J = \int p(x, y)^2$, $V_M = \int p(x)^2 p(y)^2$ and $V_C = \int p(x, y) p(x) p(y)$.

    Parameters
    ----------
    x, y : array_like or Tensor, shape (n, ...)
        Paired samples. Either may be categorical, or a `precomputed` Gram matrix.
    divergence : {"cs", "euclidean"}, default "cs"
        "cs" is the Cauchy-Schwarz form, $I_{CS}$; some authors omit the half. "euclidean" is
        $I_{ED}$ without the Gaussian's constant, which is the biased `hsic`. It has no logarithm,
        so no `base`.
    base : float, optional
        The base of the logarithm. The default gives nats, and 2 gives bits.
    bandwidth, batched, mask, backend
        As in `hsic`.

    Returns
    -------
    float, ndarray or Tensor
        Never negative, but for rounding.

    References
    ----------
    Principe (2010). Information Theoretic Learning. Springer.

    Examples
    --------
    >>> import infoxide as ix
    >>> coin = ["heads", "tails"] * 50
    >>> round(ix.kernel.quadratic_mutual_info(coin, coin, base=2), 9)
    0.5
    """
    check_choice("divergence", divergence, ("cs", "euclidean"))
    if divergence == "euclidean":
        if base is not None:
            raise ValueError('divergence="euclidean" has no logarithm; leave base out')
        return hsic(x, y, unbiased=False, bandwidth=bandwidth, batched=batched, backend=backend)
    unit = read_options(base=base).nats_per_unit
    call, variables = read_kernels({"x": x, "y": y}, bandwidth, batched, backend)
    term = Means(variables, None, _EACH_AND_BOTH, log=True)
    return call.reduce_to_result([term], _cauchy_schwarz, _cauchy_schwarz_gradient, 1 / unit)


def _rescaled(call: Call, variable: Kernel) -> Kernel:
    """A Gram matrix that is centred and safe to square, or 0 if only rounding would be left."""
    if variable.matrix is None:
        return linear.centred(linear.rescaled(call, variable))
    centred: Array = linear.centred(variable).matrix
    before, after = (
        call.xp.amax(abs(call.detach(each)), (-2, -1))[..., None, None]
        for each in (variable.matrix, centred)
    )
    varies = after > _CENTRING_ERROR * before
    return variable._replace(matrix=centred * varies / call.xp.where(varies, after, 1.0))


def _cauchy_schwarz(logs: Array) -> Array:
    return log_power_mean(logs).sum(0) / 2 - log_power_mean(logs[0] + logs[1])


def _cauchy_schwarz_gradient(logs: Array) -> list[Array]:
    gradient = log_power_mean_gradient(logs) / 2
    gradient[:2] -= log_power_mean_gradient(logs[0] + logs[1])
    return [gradient]


def _hsic_weights(unbiased: bool, means: Array) -> tuple[float, Array]:
    """HSIC is linear in the row means of K * L and of L. Gives their weights, from K's means."""
    n, total = means.shape[-1], means.sum(-1)[..., None]
    if not unbiased:
        return 1 / n, total / n**2 - 2 / n * means
    weight = (n - 1) / (n * (n - 3))
    return weight, (total - 2 * (n - 1) * means) * (weight / (n - 2))


def _hsic(unbiased: bool, means: Array) -> Array:
    """HSIC from the row means of K, L and K * L, which skip the diagonal if `unbiased`."""
    first, second, joint = means
    joint_weight, weights = _hsic_weights(unbiased, first)
    return (joint_weight * joint + weights * second).sum(-1)


def _hsic_gradient(unbiased: bool, means: Array) -> list[Array]:
    gradient = np.empty_like(means)
    gradient[2], gradient[1::-1] = _hsic_weights(unbiased, means[:2])
    return [gradient]
