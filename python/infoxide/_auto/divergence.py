"""The default estimator of divergence: counts in bins where they suffice, or else a classifier."""

from dataclasses import replace

from .._estimators import Critic, Divergence, Estimate, Histogram, Method
from .._estimators.ratio.binning import rare_share
from .._inputs import Kind, Options, as_categories, joint_codes

#: Joint classes are counted while at most this share of the rows is in classes too rare for that.
_FEW_RARE = 0.02


def _method(problem: Divergence) -> Method:
    columns = problem.pooled
    if len(columns) == 1:
        return Histogram()
    if any(column.kind is Kind.CONTINUOUS for column in columns):
        return Critic()
    joint = joint_codes(as_categories(columns))
    return Histogram() if rare_share(joint, problem.x_rows) <= _FEW_RARE else Critic()


def default_divergence(problem: Divergence, options: Options) -> Estimate:
    method = _method(problem)
    return replace(method.divergence(problem, options), method=method)


def default_jensen_shannon(problem: Divergence, options: Options) -> Estimate:
    method = _method(problem)
    return replace(method.jensen_shannon(problem, options), method=method)
