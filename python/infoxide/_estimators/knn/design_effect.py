"""How many neighbours hold as much evidence as k independent ones of equal weight."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import RowStructure

_PROBES = 32
_CACHED = 1 << 14  # distances that are taken together
#: The ratio between the mean weights of heavy and light classes at which each needs its own k.
_UNEVEN = 3
#: A neighbourhood holds at most this share of the rows, since a larger one blurs all dependence.
_LARGEST_SHARE = 0.1


def effective_k(
    k: int,
    axes: Sequence["_native.Axis"],
    structure: RowStructure,
    sampling: "_native.Sampling | None",
    classes: Sequence[NDArray[np.uint32]] = (),
) -> int:
    """k times the design effect of the weights, and of dependent rows that lie close together.

    Neighbours are sought on these `axes`, among the rows that agree in all `classes`. A named
    method keeps its k under a Theiler window, as the published estimator does.
    """
    if sampling is None or not axes:
        return k
    rows = len(
        next(e for e in (structure.weights, structure.groups, structure.times) if e is not None)
    )
    most, wanted = max(int(_LARGEST_SHARE * rows), k), float(k)
    if structure.weights is not None:
        wanted *= _native.design_effect(axes, sampling)
    if structure.is_dependent and (structure.examined or structure.times is None):
        points = [axis.values() for axis in axes]
        return _in_clumps(wanted, most, points, classes, structure)
    return min(round(wanted), most)


def with_weighted_classes(
    problem: "_native._KsgProblem", k: int, grown_k: int, variant: int, structure: RowStructure
) -> tuple[float, float, NDArray[np.float64]] | None:
    """KSG where some classes weigh far more than others, as after balancing. Otherwise None.

    A row's neighbours are of its own class. In a light class it needs many, so that their box also
    holds a few of the heavy rows. In a heavy class, which is small, so many would blur it.
    """
    classes, weights = problem[2], structure.weights
    if classes is None or weights is None:
        return None
    of_class = (np.bincount(classes, weights) / np.bincount(classes).clip(min=1))[classes]
    is_heavy = of_class > 1
    if not 0 < is_heavy.sum() < len(weights):
        return None
    heavy, light = weights[is_heavy].mean(), weights[~is_heavy].mean()
    if heavy < _UNEVEN * light:
        return None
    most = max(int(_LARGEST_SHARE * len(weights)), k)
    (_, headroom, of_heavy), (_, _, of_light) = (
        _native.ksg([problem], min(max(round(2 * grown_k / each), 2 * k), most), variant, True)[0]
        for each in (heavy, light)
    )
    pointwise = np.where(is_heavy, np.asarray(of_heavy), np.asarray(of_light))
    return structure.mean(pointwise), headroom, pointwise


def _in_clumps(
    k: float,
    most: int,
    points: Sequence[NDArray[np.float64]],
    classes: Sequence[NDArray[np.uint32]],
    structure: RowStructure,
) -> int:
    """The number of neighbours that reaches to the middle of the k-th clump.

    A clump is a compact group, or one pass of a smooth series. Its size at some radius is measured
    around a few rows, as the number of rows within that radius on which they depend, beyond what
    so many independent rows would put there.
    """
    rows = len(points[0])
    positions = structure.positions(rows)
    probes = (2 * np.arange(_PROBES) + 1) * rows // (2 * _PROBES)
    if structure.times is None:  # a row's neighbours must all lie outside its group
        most = max(round(most * (1 - np.bincount(positions).max() / rows)), min(round(k), most))
    counts = np.unique(np.geomspace(1, most, 24).astype(int))
    clumps, at_once = np.zeros(len(counts)), max(_CACHED // rows, 1)
    for start in range(0, _PROBES, at_once):
        around = probes[start : start + at_once, None]
        distances = reduce(np.maximum, (abs(axis - axis[around]) for axis in points))
        for codes in classes:
            distances[codes != codes[around]] = np.inf
        dependent = abs(positions - positions[around]) <= structure.window
        owns = [np.sort(row[chosen]) for row, chosen in zip(distances, dependent, strict=True)]
        distances[dependent] = np.inf
        distances.partition(most - 1)
        for own, radii in zip(owns, np.sort(distances[:, :most])[:, counts - 1], strict=True):
            by_chance = counts * (len(own) - 1) / max(rows - len(own), 1)
            clumps += (np.maximum(own.searchsorted(radii), 1) - by_chance) / _PROBES
    needed = clumps.clip(min=1) * (k - 0.5) + 0.5
    enough = np.flatnonzero(needed <= counts)
    return min(round(needed[enough[0]]), most) if len(enough) else most
