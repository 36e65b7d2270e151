"""Small tensors that need no gradient are measured as arrays: a step costs a third in NumPy."""

from contextlib import suppress
from functools import wraps
from typing import Any, cast

from .._inputs import is_tensor
from .call import Call
from .ragged import Measure

_SMALL = 2**14  # entries, beyond which torch's threads may pay


def small_tensors_as_arrays(measure: Measure) -> Measure:
    """For a measure whose formula has many steps. Its samples are the positional arguments."""

    @wraps(measure)
    def wrapper(*samples: Any, **options: Any) -> Any:
        if samples and all(map(is_tensor, samples)) and not _may_hold_tensors(options):
            call = Call(samples, options.get("backend", "auto"))
            if call.native and all(_is_small_constant(call, each) for each in samples):
                with suppress(ValueError):  # tensors have errors of their own, and fewer
                    value = measure(*[each.numpy(force=True) for each in samples], **options)
                    return call.xp.asarray(value, dtype=call.dtype, device=call.device)
        return measure(*samples, **options)

    return cast(Measure, wrapper)


def _may_hold_tensors(options: dict[str, Any]) -> bool:
    return not all(isinstance(each, str | int | float | None) for each in options.values())


def _is_small_constant(call: Call, tensor: Any) -> bool:
    torch = call.xp
    return (
        type(tensor) is torch.Tensor
        and tensor.dtype in (torch.float32, torch.float64)
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and tensor.numel() <= _SMALL
        and not (tensor.requires_grad and torch.is_grad_enabled())
    )
