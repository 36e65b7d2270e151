"""Whether a model of tied columns misses some dependence, judged by draws from it."""

from itertools import combinations

import numpy as np

from ..._inputs import Variable, categorical_of, joint_codes, numeric_of, take
from .cross_fitting import Rows
from .diagnostics import values_repeat
from .encoding import MOST_CODED, features
from .moments import symmetric_whitener
from .screening import classes_differ, pair_strengths, rows_for_power, shows_nonlinear_dependence
from .views import Matrix, Views

#: The samples from the model that the data are compared with.
DRAWS = 3
#: The leading shared directions that are tested for curvature.
MOST_SHARED = 6
#: A model is seldom exact, and more rows would reject it for a few thousandths of a nat.
_TESTED_ROWS = 3000
#: The columns that are tested for slopes that differ by class, and for joint effects of classes.
_MOST_SLOPES, _MOST_CROSSED = 10, 10


def rows_to_test(views: Views) -> Rows:
    """The first fold's fitted rows lead, since on others the fit's error would look like a miss."""
    fold, is_weighted = views.folds[0], views.structure.weights is not None
    rows = fold.fitted if is_weighted else np.append(fold.fitted, fold.held_out)
    return rows[: max(_TESTED_ROWS, rows_for_power(max(map(len, views.variables))))]


def misses_dependence(
    views: Views, variable: Variable, rows: Rows, residuals: Matrix, shared: Matrix, axes: Matrix
) -> bool:
    """Whether one variable, x, tells the true residuals of the other from the model's.

    `residuals` stacks the true ones and then the drawn ones. `shared` has the combinations of x
    that predict them along `axes`.
    """
    x = features(variable, integers_as_classes=False)[rows]
    white_x, white = _whitened(x), _whitened(residuals)
    pairs = [(white_x, white)]
    if axes.size and rows_for_power(max(map(len, views.variables))):
        # Curvature is likeliest in the shared directions, and stands out among those alone.
        shared, along = _whitened(shared), _whitened(residuals @ axes)
        pairs += [(shared, along), (white_x, along)]
        x = np.hstack([x, shared])
    return bool(
        _classes_matter(variable, rows, x, white)
        or any(shows_nonlinear_dependence(a, b[0], b[1:]) for a, b in pairs)
        or pair_strengths(x, white[0], white[1:]).max() > 1
    )


def _classes_matter(variable: Variable, rows: Rows, x: Matrix, residuals: Matrix) -> bool:
    """Whether the true residuals differ by class, in their means, variances or slopes on x.

    Their means are also compared among combinations of classes. A sum's parity shows only there.
    """
    if not (classes := take(categorical_of(variable) + repeating(variable), rows)):
        return False
    true, drawn = residuals[0], residuals[1:]
    moments = np.hstack([true, true**2 - np.mean(drawn**2, axis=0)])
    numbers = x[:, : min(len(numeric_of(variable)), _MOST_SLOPES), None]
    slopes = (numbers * true[:, None, :_MOST_SLOPES]).reshape(len(rows), -1)
    crossed = [*combinations(classes[:_MOST_CROSSED], 2), *[classes] * (len(classes) > 2)]
    tests = (classes, moments), (classes, slopes), (map(joint_codes, crossed), true)
    return any(any(classes_differ(columns, values)) for columns, values in tests)


def repeating(variable: Variable) -> Variable:
    found = tuple(filter(values_repeat, numeric_of(variable)))
    return found if len(found) <= MOST_CODED else ()


def ridge_whitener(inputs: Matrix, ridge: float = 0) -> Matrix:
    covariance = (inputs.T @ inputs).astype(float) / len(inputs)
    ridge += 1e-5 * covariance.trace() + 1e-30  # float32's round-off
    return symmetric_whitener(covariance + ridge * np.eye(len(covariance))).astype(np.float32)


def _whitened(inputs: Matrix) -> Matrix:
    """Along the last axis, with a ridge that keeps a rare class from being stretched far."""
    flat = inputs.reshape(-1, inputs.shape[-1])
    return inputs @ ridge_whitener(flat, 0.05 * float(np.square(flat).mean(axis=0).max()))
