"""A small neural network in NumPy, for the density models and the two-sample classifier."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cross_fitting import Rows

Matrix = NDArray[np.float32]
#: From the outputs at some rows: each row's loss, and its gradient by the outputs.
Loss = Callable[[Matrix, Rows], tuple[Matrix, Matrix]]

_BATCH, _CHUNK = 256, 2048
_STEPS_PER_CHECK, _PATIENCE = 25, 6
_AVERAGED_STEPS = 20
_MOST_DIRECT = 100_000  # weights in the linear map, which is left out beyond that
#: Weight decay and an L1 penalty, per unit of the learning rate.
_DECAY, _LASSO = 0.1, 0.03


class Network:
    """Two hidden SiLU layers beside a linear map. Its outputs start at 0.

    With `degrees`, one for each input and each output, an output depends only on the inputs of
    lower degree, as in MADE (Germain et al. 2015).
    """

    def __init__(
        self,
        widths: tuple[int, int, int],
        random: "np.random.Generator",
        degrees: tuple[NDArray[Any], NDArray[Any]] | None = None,
    ) -> None:
        inputs, hidden, outputs = widths
        direct = inputs if inputs * outputs <= _MOST_DIRECT else 0
        self._random = random
        self._shapes = [(inputs, hidden), (hidden, hidden), (hidden, outputs), (direct, outputs)]
        self._shapes += [(1, hidden), (1, hidden), (1, outputs)]
        self._parameters = np.zeros(sum(map(math.prod, self._shapes)), np.float32)
        self._mask = np.ones_like(self._parameters)
        masks, layers = self._layers(self._mask), self._layers(self._parameters)
        if degrees is not None:
            first, last = degrees[0][:, None], degrees[1]
            middle = np.linspace(first.min(), last.max(), hidden, endpoint=False).astype(int)
            masks[0][:], masks[1][:] = first <= middle, middle[:, None] <= middle
            masks[2][:], masks[3][:] = middle[:, None] < last, first[:direct] < last
        for layer, mask in zip(layers[:2], masks[:2], strict=True):
            layer[:] = random.standard_normal(layer.shape) * mask / np.sqrt(mask.sum(0).clip(1))
        layers[4][:] = random.uniform(-1, 1, hidden)

    def _layers(self, flat: Matrix) -> Sequence[Matrix]:
        ends = pairwise(accumulate(map(math.prod, self._shapes), initial=0))
        return [flat[a:b].reshape(shape) for (a, b), shape in zip(ends, self._shapes, strict=True)]

    def losses(self, inputs: Matrix, loss: Loss, rows: Rows) -> Matrix:
        layers = self._layers(self._parameters)
        chunks = np.array_split(rows, 1 + len(rows) // _CHUNK)
        return np.concatenate([loss(_forward(layers, inputs[at])[0], at)[0] for at in chunks])

    def train(
        self, inputs: Matrix, loss: Loss, training: Rows, validation: Rows, steps: int, rate: float
    ) -> None:
        """Adam, which leaves the running average of the weights that did best on `validation`."""
        current, best, average = self._parameters.copy(), self._parameters.copy(), self._parameters
        gradient, momentum, power = np.zeros((3, len(current)), np.float32)
        layers, gradients = self._layers(current), self._layers(gradient)
        least = self.losses(inputs, loss, validation).sum() / len(validation)
        failures = 1  # a network that finds nothing stops sooner
        for step in range(1, steps + 1):
            rows = training[self._random.integers(len(training), size=min(_BATCH, len(training)))]
            outputs, trace = _forward(layers, inputs[rows])
            _backward(layers, trace, loss(outputs, rows)[1], gradients)
            gradient *= self._mask
            momentum += 0.1 * (gradient - momentum)
            power += max(0.01, 1 / step) * (gradient * gradient - power)
            pace = rate * min(1, 3.1 - 3 * step / steps)
            current -= pace * momentum / np.sqrt(power + 1e-8)
            current -= pace * _DECAY * current + current.clip(-pace * _LASSO, pace * _LASSO)
            average += (current - average) * (1 / _AVERAGED_STEPS)
            if step % _STEPS_PER_CHECK == 0 or step == steps:
                score = self.losses(inputs, loss, validation).sum() / len(validation)
                failures = 0 if score < least - 1e-4 else failures + 1
                if score < least:
                    least, best = score, average.copy()
                if failures == _PATIENCE:
                    break
        self._parameters = best


def _silu(values: Matrix) -> tuple[Matrix, Matrix]:
    """Its values and derivatives."""
    gate = 0.5 + 0.5 * np.tanh(0.5 * values)
    values *= gate
    return values, gate + values * (1 - gate)


def _forward(layers: Sequence[Matrix], inputs: Matrix) -> tuple[Matrix, Sequence[Matrix]]:
    # With one input or one output, `dot` is ten times as fast as `@`.
    first, first_derivatives = _silu(inputs.dot(layers[0]) + layers[4])
    second, second_derivatives = _silu(first @ layers[1] + layers[5])
    second += first
    outputs = second @ layers[2] + inputs[:, : len(layers[3])] @ layers[3] + layers[6]
    return outputs, (inputs, first, first_derivatives, second, second_derivatives)


def _backward(
    layers: Sequence[Matrix], trace: Sequence[Matrix], upstream: Matrix, into: Sequence[Matrix]
) -> None:
    inputs, first, first_derivatives, second, second_derivatives = trace
    direct = inputs[:, : len(into[3])]
    by_sum = upstream.dot(layers[2].T)
    by_second = by_sum * second_derivatives
    by_first = (by_sum + by_second @ layers[1].T) * first_derivatives
    pairs = (inputs, by_first), (first, by_second), (second, upstream), (direct, upstream)
    for (before, after), weights in zip(pairs, into[:4], strict=True):
        np.matmul(before.T, after, out=weights)
    for after, biases in zip((by_first, by_second, upstream), into[4:], strict=True):
        after.sum(axis=0, out=biases[0])
