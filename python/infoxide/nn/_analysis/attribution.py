"""Which of a layer's outputs a prediction needs, by an information bottleneck on that layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..._inputs import Seed, check_count, check_range, read_options
from ..._utils.progress import bar
from .. import _checks
from .._estimators.training import seeded
from .._model_state import device_of, undisturbed
from ..functional import gaussian_kl
from .activations import Batch, Inputs, activations, find_layers, leading_tensor

_OPEN = 5.0  # the mask's first logit, which lets nearly everything through
_LEAST_STD = 0.01  # of the layer's typical one, so that a constant unit has finite information
_REFERENCE_BATCH = 128


def bottleneck_attribution(
    model: nn.Module,
    layer: str | nn.Module,
    x: Inputs,
    reference: Inputs,
    *,
    target: Tensor | None = None,
    loss: Callable[[Tensor, Tensor], Tensor] | None = None,
    beta: float = 10.0,
    smoothing: float = 1.0,
    steps: int = 20,
    samples: int = 10,
    base: float | None = None,
    rng: Seed = 0,
) -> Tensor:
    r"""How much information each output of a layer must pass for the model's prediction.

    The layer's output $r$ becomes $z = m r + (1 - m) \epsilon$, where $\epsilon$ is normal noise
    with each entry's mean and variance over `reference`. For each input, the mask $m$ minimises

    $$\mathrm{loss} + \beta \operatorname{mean} \mathrm{KL}(p(z \mid r) \,\|\, p(\epsilon)),$$

    and each entry's KL divergence is the result. The model is left as it was.

    Parameters
    ----------
    model : torch.nn.Module
    layer : str or Module
        A submodule that runs once in a pass, or its name. In a convolutional network, take one
        from the middle.
    x : Tensor, tuple or dict of Tensors
        The inputs to explain, along the first axis, as in `activations`.
    reference : Tensor, tuple or dict of Tensors
        Typical inputs of the same size. A hundred or more give a steady noise.
    target : Tensor, optional
        The class to explain for each input. The default is the predicted one.
    loss : callable, optional
        ``loss(output, target)``, in place of the cross-entropy of logits. With it, the default
        `target` is the model's own output, as suits ``torch.nn.functional.mse_loss``.
    beta : float
        The price of information. A higher one gives a sparser map.
    smoothing : float
        If the layer gives (rows, channels, height, width), the mask is blurred by a Gaussian of
        this many cells.
    steps, samples : int
        The Adam steps for each input, and the least number of draws of noise in a step.
    base : float, optional
        The base of the logarithm. The default gives nats.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    Tensor
        In the shape of the layer's output. Sum over the channels for a map of an image.

    Notes
    -----
    The map shows a set of entries that is enough for the prediction. Where several carry the same
    evidence, it may keep only some of them.

    References
    ----------
    Schulz et al. (2020). Restricting the flow: information bottlenecks for attribution. ICLR.

    Examples
    --------
    >>> import torch, infoxide as ix
    >>> model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.Linear(20, 2, bias=False))
    >>> model[1].weight.data = 3 * torch.eye(2, 20).flip(1)  # it uses the last two features
    >>> x = torch.ones(1, 20).index_fill(1, torch.tensor(18), -1)
    >>> nats = ix.nn.bottleneck_attribution(model, "0", x, torch.randn(500, 20))
    >>> sorted(nats[0].topk(2).indices.tolist())
    [18, 19]
    """
    beta = check_range("beta", beta, minimum=0)
    smoothing = check_range("smoothing", smoothing, minimum=0)
    steps, copies = check_count("steps", steps), check_count("samples", samples)
    module = _one_layer(model, layer)
    options, batch, device = read_options(base=base, rng=rng), Batch.read(x), device_of(model)
    if not (loss is None or callable(loss)):
        raise TypeError(f"loss must be a function of the output and the target; got {loss!r}")
    if target is not None and _checks.tensor("target", target).shape[:1] != (batch.rows,):
        raise ValueError(f"target must have an entry for each of the {batch.rows} rows of x")
    with torch.inference_mode(False), torch.enable_grad():
        mean, std = _moments(model, module, Batch.read(reference))
        while copies in mean.shape:  # so that its length tells the axis of samples
            copies += 1
        maps = []
        with undisturbed(model), bar("attribution", batch.rows, unit="row") as progress:
            for row in range(batch.rows):
                inputs = batch.take([row] * copies, device)
                wanted = None if target is None else target[[row] * copies].to(device)
                mask = _Mask(mean, std, smoothing, seeded(options.generator("attribution")))
                cost = _read_loss(model, inputs, wanted, loss)
                with module.register_forward_hook(mask.mix):
                    maps.append(mask.fit(cost, beta, steps))
                if not maps[-1].isfinite().all():
                    raise ValueError(
                        f"row {row} of x gives NaN or infinite values in the layer, the loss or "
                        "its gradient; fill in or drop what is missing from x and target"
                    )
                progress.update()
    return torch.stack(maps) / options.nats_per_unit


class _Mask:
    """One input's mask. As a forward hook, it mixes the layer's output with noise."""

    def __init__(
        self, mean: Tensor, std: Tensor, smoothing: float, generator: torch.Generator
    ) -> None:
        self.mean, self.std, self.generator = mean, std, generator
        self.logits = torch.full_like(mean, _OPEN, requires_grad=True)
        is_image = mean.ndim == 3 and smoothing > 0
        self.blurs = [_blur(size, smoothing).to(mean) for size in mean.shape[1:] if is_image]
        self.standard = torch.zeros_like(mean)

    def closed(self) -> Tensor:
        """1 - m, which keeps its precision where m is near 1."""
        share = torch.sigmoid(-self.logits).clamp(min=1e-12)
        return self.blurs[0] @ share @ self.blurs[1].T if self.blurs else share

    def information(self) -> Tensor:
        closed = self.closed()
        return gaussian_kl((1 - closed) * self.standard, 2 * closed.log())

    def mix(self, module: nn.Module, inputs: Any, output: Any) -> Any:
        if not isinstance(output[0] if isinstance(output, tuple) else output, Tensor):
            raise TypeError("layer must return a tensor, or a tuple that starts with one")
        result = leading_tensor(output)
        axis = self._sample_axis(result)
        rows = result.detach().movedim(axis, 0)
        self.standard = (rows[0] - self.mean) / self.std
        noise = torch.randn(rows.shape, generator=self.generator, device="cpu").to(self.mean)
        mixed = self.mean + self.std * self.standard.lerp(noise, self.closed().to(noise))
        mixed = mixed.to(result.dtype).movedim(0, axis).contiguous()
        return (mixed, *output[1:]) if isinstance(output, tuple) else mixed

    def _sample_axis(self, result: Tensor) -> int:
        for axis in range(result.ndim):
            if result.movedim(axis, 0).shape[1:] == self.mean.shape:
                return axis
        raise ValueError(
            f"layer gives the shape {tuple(result.shape)} on x, but {tuple(self.mean.shape)} for "
            "each row of reference; pad or resize both to one size"
        )

    def fit(self, cost: Callable[[], Tensor], beta: float, steps: int) -> Tensor:
        optimizer = torch.optim.Adam([self.logits])
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = 1 - step / steps
            self.logits.grad = None
            if (loss := cost()).requires_grad:
                loss.backward(inputs=[self.logits])
            if self.logits.grad is None:
                raise ValueError("no gradient reaches layer from the model's output; take another")
            # Adam ignores the scale, except that a mean over a large layer could be below its eps.
            self.logits.grad *= self.logits.numel()
            (beta * self.information().sum()).backward()
            optimizer.step()
        return self.information().detach()


def _blur(size: int, width: float) -> Tensor:
    cells = torch.arange(size, dtype=torch.float32, device="cpu")
    return (-((cells[:, None] - cells) / width).square() / 2).softmax(1)


def _one_layer(model: nn.Module, layer: str | nn.Module) -> nn.Module:
    found = find_layers(model, layer) if isinstance(layer, str | nn.Module) else {}
    if len(found) != 1:
        raise ValueError(f"layer must be one submodule of the model, or its name; got {layer!r}")
    return next(iter(found.values()))


def _moments(model: nn.Module, module: nn.Module, reference: Batch) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation of each of the layer's outputs."""
    sums: Any = 0
    for start in range(0, reference.rows, _REFERENCE_BATCH):
        part = reference.take(slice(start, start + _REFERENCE_BATCH))
        output, *repeats = activations(model, module, part.kwargs or part.args).values()
        if repeats:
            raise ValueError("layer runs more than once in a pass; take one that runs once")
        exact = output.cpu().double()
        sums = sums + torch.stack([exact.sum(0), exact.square().sum(0)])
    mean, square = sums / reference.rows
    variance = (square - mean.square()).clamp(min=0)
    if not variance.mean() > 1e-12 * square.mean():
        raise ValueError("layer must vary over reference, and be finite; pass many typical inputs")
    std = variance.clamp(min=_LEAST_STD**2 * float(variance.mean())).sqrt()
    like = _checks.floats("the layer's output", output)
    return mean.to(like), std.to(like)


def _read_loss(
    model: nn.Module,
    inputs: Batch,
    target: Tensor | None,
    loss: Callable[[Tensor, Tensor], Tensor] | None,
) -> Callable[[], Tensor]:
    """A function that runs the model on `inputs`, and gives its loss."""

    def run() -> Tensor:
        fresh = inputs.take(slice(None))
        return _checks.floats("the output", leading_tensor(model(*fresh.args, **fresh.kwargs)))

    with torch.no_grad():
        clean = run()
    if loss is not None:
        return lambda: loss(run(), clean if target is None else target).mean()
    if clean.ndim != 2 or clean.shape[1] < 2:
        raise ValueError(
            f"the model gives the shape {tuple(clean.shape[1:])} for a row, not the logits of two "
            "or more classes; pass loss="
        )
    classes = clean.argmax(1) if target is None else target
    if classes.ndim != 1 or classes[0] not in range(clean.shape[1]):
        raise ValueError(
            f"target must hold classes from 0 to {clean.shape[1] - 1}; got {classes[0]}"
        )
    return lambda: nn.functional.cross_entropy(run(), classes.long())
