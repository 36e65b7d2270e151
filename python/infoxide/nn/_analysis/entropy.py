"""The matrix-based entropy of a model's layers."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ... import _native, matrix
from ..._backends import Array, Call, Precomputed, linear
from ..._backends.kernel import KERNELS, KernelName
from ..._backends.spectra import entropy_of
from ..._inputs import check_choice, check_flag, read_options
from ..._utils.tables import Table, table_of
from .. import _checks
from .activations import Layers, described
from .pooling import Pooling, PoolingRule
from .stream import Loader, Rows, batches, check_finite, recorder

_AT_ONCE = 32  # prompts whose products are held together
_LEAST_TRACE = 1e-20  # below this, float32 products may have underflowed


def layer_entropy(
    model: nn.Module,
    loader: Loader,
    *,
    layers: Layers | None = None,
    per_prompt: bool | None = None,
    kernel: KernelName = "linear",
    alpha: float = 1,
    pooling: PoolingRule = "auto",
    axis: int | None = None,
    base: float | None = None,
) -> Table:
    r"""Each layer's matrix-based entropy and effective rank, for each prompt or over the data.

    The entropy is $S = -\sum_k p_k \log p_k$, for the eigenvalues p of the Gram matrix of a layer's
    output over their sum, as in `infoxide.matrix.entropy`. The effective rank $e^S$ is the number
    of directions in use. The output is not centred, so one very long token or a large common
    offset brings it near 1. The model and torch's random state are left as they were.

    Parameters
    ----------
    model, loader, layers
        As in `layer_similarity`.
    per_prompt : bool, optional
        Whether each sample gets an entropy of its own, over its tokens or pixels. Otherwise there
        is one, over all samples. The default is True for token ids, or where there is a mask.
    kernel : {"linear", "cosine", "gaussian"}
        The cosine kernel ignores the lengths of the rows.
    alpha : float
        The order of Renyi's entropy.
    pooling, axis
        As in `layer_similarity`. Pooling applies only over the data.
    base : float, optional
        The base of the logarithm. The default gives nats, and 2 gives bits.

    Returns
    -------
    structured array
        With the columns ``layer``, ``entropy`` and ``effective_rank``, and per prompt also
        ``prompt``: the sample's place in the loader. ``pandas.DataFrame`` takes it, and
        `infoxide.plot.layer_entropy` draws it.

    Notes
    -----
    The entropy is at most the log of the number of rows, so compare prompts of similar length.
    Over the data, memory stops growing once the rows outnumber a layer's columns, unless the kernel
    is Gaussian.

    References
    ----------
    Roy and Vetterli (2007). The effective rank: a measure of effective dimensionality. EUSIPCO.

    Examples
    --------
    >>> import torch, infoxide as ix
    >>> model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.AvgPool1d(4))
    >>> table = ix.nn.layer_entropy(model, torch.randn(5000, 8).split(100))
    >>> table["layer"].tolist(), table["effective_rank"].round().tolist()
    (['0', '1'], [8.0, 2.0])
    """
    check_choice("kernel", kernel, KERNELS)
    pool, layer_outputs = Pooling(pooling, axis), recorder(model, layers)
    unit = read_options(alpha=alpha, base=base).nats_per_unit
    by_prompt: dict[str, list[Tensor]] = defaultdict(list)
    over_data: dict[str, _Scatter] = defaultdict(partial(_Scatter, kernel))
    for batch in batches(loader):
        mask = batch.mask()
        if per_prompt is None:
            per_prompt = pooling == "auto" and (
                mask is not None or _checks.holds_ids(batch.tensors[0])
            )
        if check_flag("per_prompt", per_prompt) and pooling not in ("auto", "tokens"):
            raise ValueError(
                f"pooling={pooling!r} leaves one row of a prompt; drop per_prompt=True"
            )
        if per_prompt:
            keep = partial(_prompt_entropies, pool, mask, kernel, alpha)
            for name, values in layer_outputs.run(batch, keep=keep)[0].items():
                by_prompt[name].append(values)
        else:
            for name, output in layer_outputs.run(batch)[0].items():
                label = described(name)
                over_data[name].add(label, check_finite(label, pool.rows(label, output, mask)))

    def row(value: float) -> dict[str, float]:
        return {"entropy": value / unit, "effective_rank": math.exp(value)}

    return table_of(
        [{"layer": name} | row(each.entropy(alpha)) for name, each in over_data.items()]
        or [
            {"layer": name, "prompt": k} | row(value)
            for name, parts in by_prompt.items()
            for k, value in enumerate(torch.cat(parts).tolist())
        ]
    )


def _prompt_entropies(
    pool: Pooling, mask: Tensor | None, kernel: KernelName, alpha: float, name: str, output: Tensor
) -> Tensor:
    tokens = pool.positions(described(name), output, mask)
    # Orders below 1 would weigh the rounding of float32 products.
    if tokens.is_cpu and kernel != "gaussian" and alpha >= 1:
        rows = linear.unit_rows(Call([tokens], "auto"), tokens) if kernel == "cosine" else tokens
        values = _eigenvalues(rows.numpy(force=True), None if mask is None else mask.numpy())
        if values is not None:
            return torch.from_numpy(entropy_of(values, alpha))
    try:
        return matrix.entropy(tokens, kernel=kernel, alpha=alpha, batched=True, mask=mask).cpu()
    except ValueError as error:
        error.add_note(f"Here x stands for the output of {described(name)}.")
        raise


@np.errstate(all="ignore")
def _eigenvalues(tokens: Array, mask: Array | None) -> Array | None:
    """Each prompt's, up to a factor, from products in the layer's own precision.

    None if they leave its range. It is several times as fast as `infoxide.matrix.entropy`.
    """
    values = np.zeros((len(tokens), min(tokens.shape[1:])))
    for start in range(0, len(tokens), _AT_ONCE):
        matrices = []
        for k, rows in enumerate(tokens[start : start + _AT_ONCE], start):
            rows = rows if mask is None else rows[mask[k]]
            products = rows @ rows.T if len(rows) <= rows.shape[1] else rows.T @ rows
            trace = float(products.trace())
            if not _LEAST_TRACE < trace < math.inf:
                return None
            matrices.append(np.multiply(products, len(products) / trace, dtype=np.float64))
        for row, found in zip(values[start:], _native.eigenvalues(matrices), strict=False):
            row[: len(found)] = found
    return values


class _Scatter:
    """A layer's rows, which become X' X once that is smaller, since it has the same spectrum."""

    def __init__(self, kernel: KernelName) -> None:
        self.kernel, self.rows = kernel, Rows()
        self.products: Tensor | None = None

    def add(self, name: str, rows: Tensor) -> None:
        self.rows.add({name: rows})
        if self.kernel != "gaussian" and self.rows.count >= rows.shape[1]:
            self._fold()

    def _fold(self) -> Tensor:
        [rows] = self.rows.take().values()
        call = Call([rows], "auto")
        rows = rows.to(call.double)
        rows = linear.unit_rows(call, rows) if self.kernel == "cosine" else rows
        if self.products is None:
            self.products = rows.new_zeros(rows.shape[1], rows.shape[1])
        return self.products.addmm_(rows.T, rows)

    def entropy(self, alpha: float) -> float:
        if self.products is None:
            [rows] = self.rows.take().values()
            return float(matrix.entropy(rows, kernel=self.kernel, alpha=alpha))
        products = self._fold() if self.rows.count else self.products
        return float(matrix.entropy(Precomputed(products), kernel="linear", alpha=alpha))
