"""From a public call to its number, or to its whole `Estimate`."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, ParamSpec

import numpy as np
from numpy.typing import NDArray

from .._estimators import Estimate, Method, pose
from .._estimators.estimate import as_correlation
from .._estimators.examine import estimate_on_rows
from .._inputs import Options, Sample
from .._utils.warnings import warn
from .standard_error import standard_error

_Arguments = ParamSpec("_Arguments")
#: On a few hundred rows, EDGE's estimates vary by about this factor more.
_NOISIER_THAN_KSG = 1.3


@dataclass(slots=True)
class Unit:
    """What a value is given in. Calling it converts from nats."""

    #: The nats in one unit, perhaps for each entry of a matrix. None for the correlation scale.
    nats: Any
    is_share: bool = False  # of an entropy, and so from 0 to 1

    def __call__(self, value: Any) -> Any:
        if self.nats is None:
            return as_correlation(value)
        return np.clip(value / self.nats, 0, 1) if self.is_share else value / self.nats


@dataclass(slots=True)
class Posed:
    """A call whose input has been read, and that only remains to be estimated."""

    solve: Callable[[Options], Estimate]  # in nats, with `pointwise` on the complete rows
    options: Options
    #: With its missing values, to put `pointwise` back on the caller's rows: see `usable_rows`.
    sample: Sample | None = None
    #: From values on lagged rows to values on the caller's.
    place: Callable[[Any], Any] | None = None
    #: In place of the unit that `options` give.
    normalized: Unit | None = None

    @property
    def unit(self) -> Unit:
        return self.normalized or Unit(self.options.nats_per_unit)

    def on_original_rows(self, pointwise: NDArray[Any]) -> NDArray[np.float64]:
        """Rows that were left out get NaN."""
        usable = self.sample and self.sample.usable_rows(self.options.omit_missing)
        if usable is not None:
            complete, pointwise = pointwise, np.full(len(usable), np.nan)
            pointwise[usable] = complete
        return self.place(pointwise) if self.place else pointwise


def population(pose_of: Callable[_Arguments, Posed]) -> Callable[_Arguments, float]:
    """Make a public function that returns a number, and that `estimate` can take."""

    @wraps(pose_of)
    def number(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> float:
        call = pose_of(*args, **kwargs)
        found = call.solve(call.options)
        if found.warnings:
            warn(found.warnings)
        return float(call.unit(found.value))

    number.__annotations__ = {**pose_of.__annotations__, "return": float}
    vars(number)["pose"] = pose_of
    return number


def exactly_zero(options: Options) -> Estimate:
    return Estimate(0.0, 0.0, limits=(0.0, 0.0))


def posed_dependence(sample: Sample, method: Method, options: Options) -> Posed:
    """The dependence among some variables, given the last."""
    if (problem := pose(sample, options)) is None:
        return Posed(exactly_zero, options, sample)
    solve = partial(estimate_on_rows, method, method.best_dependence, problem)
    return Posed(solve, options, sample)


def pose_call(quantity: Any, data: Sequence[Any], options: dict[str, Any]) -> Posed:
    if not hasattr(quantity, "pose"):
        raise TypeError(
            "quantity must be a function that estimates one number, such as ix.mutual_info or "
            f"ix.entropy; got {getattr(quantity, '__name__', quantity)!r:.80}. For any other, see "
            "ix.standard_error"
        )
    call: Posed = quantity.pose(*data, **options)
    return call


def estimate(quantity: Callable[..., float], *data: Any, **options: Any) -> Estimate:
    r"""Estimate a quantity, with its standard error and confidence interval.

    Parameters
    ----------
    quantity : function
        One that estimates a single number: `mutual_info`, `entropy`, `divergence`,
        `total_correlation`, `transfer_entropy` at one lag, and the like.
    *data, **options
        Its arguments.

    Returns
    -------
    Estimate
        Its `value` is what ``quantity(*data, **options)`` returns.

    Notes
    -----
    The standard error is $s / \sqrt{n}$, for $n$ independent pointwise values with standard
    deviation $s$, and allows for groups and autocorrelation. For a method that has none, it comes
    from `standard_error`, which takes longer, or from that of ``"knn"`` if the rows are too few to
    divide. Where `kind` says that the value is a bound, the confidence interval is open on the
    other side.

    Examples
    --------
    >>> import numpy as np, infoxide as ix
    >>> x, noise = np.random.default_rng(1).normal(size=(2, 2_000))
    >>> found = ix.estimate(ix.mutual_info, x, 0.8 * x + 0.6 * noise)
    >>> low, high = found.confidence_interval()
    >>> low < -np.log(0.6) < high, found.pointwise.shape
    (np.True_, (2000,))
    """
    call = pose_call(quantity, data, options)
    found = call.solve(replace(call.options, pointwise=True))
    warn(found.warnings)
    if found.pointwise is not None:
        found = replace(found, pointwise=call.on_original_rows(found.pointwise))
    found = _in_unit(found, call.unit)
    if math.isnan(found.stderr):
        found = replace(found, stderr=_error_without_formula(quantity, data, options))
    return found


def _error_without_formula(quantity: Any, data: Sequence[Any], options: dict[str, Any]) -> float:
    """From subsamples or, where those are too small for the method, from KSG's formula."""
    with suppress(ValueError):
        return float(standard_error(quantity, *data, **options))
    with suppress(TypeError, ValueError):
        call = pose_call(quantity, data, options | {"method": "knn"})
        found = call.solve(replace(call.options, pointwise=True))
        return _NOISIER_THAN_KSG * _in_unit(found, call.unit).stderr
    return math.nan


def _in_unit(found: Estimate, unit: Unit) -> Estimate:
    """Pointwise values are kept only if the unit is a mere factor."""
    low, high = (float(unit(found.value + sign * found.stderr)) for sign in (-1, 1))
    stderr, pointwise = (high - low) / 2, None
    if unit.nats is not None and found.pointwise is not None:
        stderr, pointwise = found.stderr / unit.nats, found.pointwise / unit.nats
    return replace(
        found,
        value=float(unit(found.value)),
        stderr=stderr,
        pointwise=pointwise,
        limits=(float(unit(found.limits[0])), float(unit(found.limits[1]))),
        in_nats=found if unit.nats is None and not math.isnan(stderr) else None,
    )
