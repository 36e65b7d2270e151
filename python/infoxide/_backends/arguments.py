"""Turns a measure's arguments into variables with their kernels."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from . import bandwidths
from .call import Call
from .samples import read_sample
from .variable import Bandwidth, Precomputed, Variable


def read_paired(
    samples: Mapping[str, Any],
    bandwidth: Bandwidth,
    batched: bool = False,
    backend: str = "auto",
    *,
    least: int = 1,
    double: bool = False,
) -> tuple[Call, list[Variable]]:
    """Variables observed on the same rows, by the names under which errors should cite them.

    They must have `least` rows or more. With `double`, float32 tensors are computed in float64.
    """
    choices = bandwidth if isinstance(bandwidth, tuple | list) else [bandwidth] * len(samples)
    if len(choices) != len(samples):
        raise ValueError(
            f"bandwidth has {len(choices)} entries, but needs one for each of {', '.join(samples)}"
        )
    call, variables = _read(samples, choices, batched, backend, least, double)
    for name, variable in zip(samples, variables):  # noqa: B905
        if variable.n != variables[0].n:
            raise ValueError(
                f"{next(iter(samples))} has {variables[0].n} rows and {name} has {variable.n}; "
                "they must be paired row by row"
            )
    for k, (points, _, codes, _) in enumerate(variables):
        if points.shape[-1]:
            width = bandwidths.choose(call, choices[k], points, variables)
            variables[k] = Variable(points, width, codes)
    return call, variables


def read_two_samples(
    x: Any,
    y: Any,
    bandwidth: Bandwidth,
    batched: bool = False,
    backend: str = "auto",
    *,
    least: int = 1,
) -> tuple[Call, Variable, Variable]:
    """Two samples of one variable. A rule sees them pooled."""
    if isinstance(x, Precomputed) or isinstance(y, Precomputed):
        raise TypeError(
            "a divergence needs the kernel between x and y too, so it cannot take precomputed Gram "
            "matrices; pass the samples"
        )
    call, (first, second) = _read({"x": x, "y": y}, [bandwidth], batched, backend, least, False)
    if first.dims != second.dims or (first.codes is None) != (second.codes is None):
        raise ValueError(
            f"x has {_columns(first)} and y has {_columns(second)}; they must be samples of the "
            "same variable"
        )
    if not first.dims:
        return call, first, second
    pooled = first.points
    if isinstance(bandwidth, str):
        pooled = call.xp.concatenate([first.points, second.points], axis=-2)
    width = bandwidths.choose(call, bandwidth, pooled)
    return call, *(Variable(each.points, width, each.codes) for each in (first, second))


def _columns(variable: Variable) -> str:
    return f"{variable.dims} measured columns" + ("" if variable.codes is None else " with labels")


def _read(
    samples: Mapping[str, Any],
    choices: Iterable[Any],
    batched: bool,
    backend: str,
    least: int,
    double: bool,
) -> tuple[Call, list[Variable]]:
    torch: Any = sys.modules.get("torch")
    held = [each.matrix if isinstance(each, Precomputed) else each for each in samples.values()]
    tensors = [each for each in (*held, *choices) if torch and isinstance(each, torch.Tensor)]
    call = Call(tensors, backend)
    single = call.native and not double and call.dtype is not None and call.dtype.itemsize < 8
    dtype = torch.float32 if single else call.double
    variables = [read_sample(call, name, each, batched, dtype) for name, each in samples.items()]
    for name, variable in zip(samples, variables, strict=True):
        if variable.n < least:
            raise ValueError(
                f"{name} has {variable.n} rows, and this measure needs at least {least}"
            )
        if variable.points.shape[:-2] != variables[0].points.shape[:-2]:
            raise ValueError(
                f"{next(iter(samples))} has {len(variables[0].points)} problems and {name} has "
                f"{len(variable.points)}; with batched=True the first axes must match"
            )
    return call, variables
