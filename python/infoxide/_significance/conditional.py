"""Prepares a conditional test: it is made on the residuals that the default estimate uses."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._estimators import Dependence
from .._estimators.common.detrending import detrend, has_strata, summarize
from .._estimators.common.diagnostics import is_smooth
from .._inputs import Options, categorical_of, numeric_of
from .kernels import hsic_statistic
from .neighbors import neighbor_statistic
from .resampling import Statistic

#: In up to this many numeric columns, rows have neighbours that are close in all of them.
_FEW_GIVEN = 2
_FEW_NEIGHBORS = 8


def without_trends(encodings: list[Dependence], shift: bool, options: Options) -> list[Dependence]:
    """The encodings of one problem, detrended, and all given the same few columns.

    There are none if the conditioning variables determine x or y.
    """
    given = encodings[0].given
    is_stratified = has_strata(given)
    is_exact = is_stratified and not (numeric_of(given) or shift)  # permutations within the classes
    if is_exact or not given:
        return encodings
    found = [detrend(problem, options, for_test=True) for problem in encodings]
    given = found[0].original.given  # now with the differences of close columns
    numeric = numeric_of(given)
    # Among the neighbours in a slow series, the fit's errors show more in place than shifted.
    most = 0 if shift and _is_continuous(encodings[0]) else _FEW_GIVEN
    if len(numeric) > most or not is_stratified:
        fits = np.vstack([each.followed for each in found])
        summary = summarize(fits, numeric if is_stratified else given)
        given = summary + (categorical_of(given) if is_stratified else ())
    left = (replace(each.original, variables=each.variables, given=given) for each in found)
    return [problem for problem in left if all(problem.variables)]


def further_statistics(
    encodings: list[Dependence], shift: bool, options: Options
) -> list["partial[Statistic]"]:
    """What the default test of residuals adds to the statistic with many neighbours.

    HSIC has more power for smooth dependence. Few neighbours see the fine dependence that the
    estimate shows, so that a clear estimate does not come with a large p-value. In a series they
    would be the rows just before and after, which show the regression's errors instead.
    """
    makers = [partial(neighbor_statistic, each, _FEW_NEIGHBORS, options) for each in encodings]
    smooth = [partial(hsic_statistic, each) for each in encodings if _is_continuous(each)]
    return smooth if shift else smooth + makers


def _is_continuous(problem: Dependence) -> bool:
    return all(is_smooth(column) for variable in problem.variables for column in variable)
