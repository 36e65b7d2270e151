"""Trains one critic with early stopping, and scores rows that it never saw."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ._bounds import CLUB, Bound, ConditionalBound
from ._critics import GaussianCritic, SeparableCritic
from ._layers import MLP
from ._warm_start import warm_start

BATCH = 256
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 2000  # divided by the number of training rows
PATIENCE = 300  # steps without a gain, and at least half as many as led to the last one
TOLERANCE = 1e-3  # nats that count as a gain
AVERAGING = 100  # steps that the moving average of the weights spans, at most
VALIDATION_BLOCK = 1024
# A critic that picks a row's partner this often, among all held-out rows, lacks negatives.
SATURATED_SHARE = 0.25


class Rows(NamedTuple):
    x: Tensor
    y: Tensor

    def at(self, index: Tensor | slice) -> "Rows":
        return Rows(self.x[index], self.y[index])

    def to(self, device: torch.device) -> "Rows":
        return Rows(self.x.to(device), self.y.to(device))


@dataclass(frozen=True)
class Outcome:
    parts: NDArray[np.float64]  # the estimate on each equal part of the held-out rows
    history: list[float]  # the estimate on the validation rows, at each check
    saturated: bool


@contextmanager
def default_torch_state() -> Iterator[None]:
    """Undo the caller's modes: no gradients, autocast, and another default device."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
        # Only where needed, since this context slows every operation.
        nullcontext() if torch.empty(0).is_cpu else torch.device("cpu"),
    ):
        yield


def seeded(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**63)))


def train_and_score(
    kind: type[Bound],
    train: Rows,
    validation: Rows,
    held_out: Rows,
    *,
    parts: int,
    max_steps: int,
    generator: torch.Generator,
    device: torch.device,
    on_steps: Callable[[int], object],
) -> Outcome:
    x_dim, y_dim = train.x.shape[1], train.y.shape[1]
    make = GaussianCritic if issubclass(kind, ConditionalBound) else SeparableCritic
    critic = make(x_dim, y_dim, standardize=False, generator=generator)
    bound = kind(x_dim, y_dim, critic).float()
    unresolved = warm_start(bound, *train)
    bound, history = _train(
        bound.to(device), train.to(device), validation.to(device), max_steps, generator, on_steps
    )
    values, share = _score(bound, held_out.to(device), parts)
    return Outcome(values, history, unresolved or share > SATURATED_SHARE)


def _train(
    bound: Bound,
    train: Rows,
    validation: Rows,
    max_steps: int,
    generator: torch.Generator,
    on_steps: Callable[[int], object],
) -> tuple[Bound, list[float]]:
    """The best moving average of the weights, by the critic's own objective on `validation`."""
    batch = min(BATCH, len(train.x) // 2)
    interval = min(max(len(train.x) // batch, 10), 50)  # steps between checks: about an epoch
    batches = _batches(train, batch, generator)
    optimizer = _optimizer(bound, len(train.x))
    average, best = copy.deepcopy(bound).eval(), copy.deepcopy(bound).eval()
    best_objective, estimate = _validate(best, validation)
    history, step, last_gain, to_beat = [estimate], 0, 0, best_objective + TOLERANCE
    while step < max_steps and step - last_gain < max(PATIENCE, last_gain // 2):
        for rows in islice(batches, steps := min(interval, max_steps - step)):
            optimizer.zero_grad()
            bound.critic_loss(*rows).backward()
            torch.nn.utils.clip_grad_norm_(bound.parameters(), 10.0)
            optimizer.step()
            step += 1
            with torch.no_grad():
                for mean, value in zip(average.parameters(), bound.parameters(), strict=True):
                    mean.lerp_(value, 1 / (1 + min(step / 8, AVERAGING)))
        on_steps(steps)
        objective, estimate = _validate(average, validation)
        history.append(estimate)
        if objective > best_objective:
            best_objective = objective
            best.load_state_dict(average.state_dict())
        if objective > to_beat:
            last_gain, to_beat = step, objective + TOLERANCE
    return best, history


def _optimizer(bound: Bound, rows: int) -> torch.optim.Optimizer:
    """Weight decay draws the MLPs to zero, and so the critic to its Gaussian part."""
    decayed = [p for part in bound.modules() if isinstance(part, MLP) for p in part.parameters()]
    groups: list[dict[str, Any]] = [
        {"params": decayed, "weight_decay": min(WEIGHT_DECAY / rows, 3.0)},
        {"params": [p for p in bound.parameters() if p not in set(decayed)], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, LEARNING_RATE, fused=True)


def _batches(rows: Rows, batch: int, generator: torch.Generator) -> Iterator[Rows]:
    n = len(rows.x)
    while True:
        order = torch.randperm(n, generator=generator)[: n - n % batch]
        yield from map(rows.at, order.to(rows.x.device).split(batch))


@torch.no_grad()
def _validate(bound: Bound, rows: Rows) -> tuple[float, float]:
    """The objective and the estimate."""
    blocks = -(-len(rows.x) // VALIDATION_BLOCK)
    values = []
    for x, y in zip(rows.x.tensor_split(blocks), rows.y.tensor_split(blocks), strict=True):
        scores = bound.critic(x, y)
        values.append(torch.stack([bound.objective(scores), bound.estimate(scores)]))
    objective, estimate = torch.stack(values).mean(0).tolist()
    return objective, estimate


@torch.no_grad()
def _score(bound: Bound, rows: Rows, parts: int) -> tuple[NDArray[np.float64], float]:
    """The estimate on each part, with every held-out row as a negative, and the partners' share."""
    n = len(rows.x)
    values = []
    for part in range(parts):
        start, stop = part * n // parts, (part + 1) * n // parts
        size = stop - start
        x, y = (side.roll(-start, 0) for side in rows)
        if isinstance(bound, ConditionalBound):
            scores = bound.critic(x, y[:size])
            shares = scores.softmax(0).diagonal()
        else:
            scores = bound.critic(x[:size], y)
            shares = scores.softmax(1).diagonal()
        if isinstance(bound, CLUB):
            # It needs no more negatives, and sharing them would hide part of its variance.
            value = bound.estimate(scores[:size]) * size / (size - 1)
        else:
            value = bound.estimate(scores)
        values.append(torch.stack([value, shares.mean()]))
    estimates, shares = torch.stack(values).T.cpu().double()
    return estimates.numpy(), float(shares.mean())
