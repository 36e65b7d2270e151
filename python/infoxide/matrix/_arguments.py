"""Checks options, and names the variables that a measure's arguments hold."""

import math
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np

from .._backends import Call


def call_for(*arguments: Any) -> Call:
    """A call in torch if any of the arguments is a tensor, and else in NumPy."""
    torch: Any = sys.modules.get("torch")
    return Call([each for each in arguments if torch and isinstance(each, torch.Tensor)], "auto")


def number(name: str, value: Any, *, zero: bool = False) -> float:
    """A finite number above 0, or from 0 up if `zero` is allowed."""
    wanted = f"{name} must be a finite number {'from 0 up' if zero else 'above 0'}; got {value!r}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(wanted)
    if not (0 < float(value) < math.inf or (zero and value == 0)):
        raise ValueError(wanted)
    return float(value)


def members(name: str, argument: Any) -> dict[str, Any]:
    """A tuple of samples stands for their joint variable. Anything else is one sample."""
    if isinstance(argument, tuple) and argument and not np.isscalar(argument[0]):
        return {f"{name}[{k}]": member for k, member in enumerate(argument)}
    return {name: argument}


def groups(xs: Sequence[Any]) -> list[dict[str, Any]]:
    """The members of each positional argument."""
    if not xs:
        raise TypeError("pass at least one sample")
    return [members("x" if len(xs) == 1 else f"xs[{k}]", x) for k, x in enumerate(xs)]


def groups_or_columns(xs: Sequence[Any], batched: bool) -> list[dict[str, Any]]:
    """As `groups`, but a lone sample stands for its columns, and a lone tuple for its members."""
    found = groups(xs)
    if len(found) == 1:
        parts = found[0] if len(found[0]) > 1 else _columns(next(iter(found[0].values())), batched)
        found = [{name: part} for name, part in parts.items()]
    if len(found) < 2:
        raise ValueError("x has a single column; pass several samples, or one of several columns")
    return found


def _columns(x: Any, batched: bool) -> dict[str, Any]:
    frame = nw.from_native(x, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {f"x[{column.name!r}]": column.to_native() for column in frame.iter_columns()}
    x = x if hasattr(x, "reshape") else np.asarray(x)
    x = x.reshape(*x.shape[: 1 + batched], math.prod(x.shape[1 + batched :]))
    return {f"x[:, {j}]": x[..., j] for j in range(x.shape[-1])}
