"""How many neighbours hold as much evidence as k independent ones of equal weight."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._inputs import RowStructure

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
        if structure.groups is not None and structure.times is None:
            # A row's neighbours must all lie outside its group.
            outside = 1 - np.bincount(structure.groups).max() / rows
            most = max(round(most * outside), min(round(wanted), most))
        return _native.neighbors_in_clumps(axes, classes, sampling, wanted, most)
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
