"""Curved densities: each column's mean and log scale are sums of terms in the earlier columns."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..common.moments import FLAT, Floats, spans, whitener
from ..common.redundancy import ROUND_OFF
from .flow import DeterminedError, Flow, UnsuitedError

_KNOTS = np.array([0.03, 0.1, 0.22, 0.36, 0.5, 0.64, 0.78, 0.9, 0.97])
_MOST_VARIABLES, _MOST_TERMS = 80, 12
#: A term with f features must raise twice the log likelihood by 2 f plus this.
_PENALTY = 12.0
_PRODUCT_ROWS = 2000


def _orthonormal(features: Floats, fitted: int) -> Floats:
    centred = features - features[:, :fitted].mean(axis=1, keepdims=True)
    centred /= np.sqrt((centred[:, :fitted] ** 2).sum(axis=1, keepdims=True)).clip(1e-100)
    return whitener(centred[:, :fitted] @ centred[:, :fitted].T) @ centred


def _spline(column: Floats, fitted: int) -> Floats:
    """An orthonormal basis of quadratic splines, which go on straight beyond the fitted range."""
    ordered = np.sort(column[:fitted])
    knots = ordered[(_KNOTS[:: 1 if fitted > 500 else 2] * fitted).astype(int), None]
    inside = column.clip(ordered[0], ordered[-1])
    outward = np.where(knots < ordered[fitted // 2], knots - inside, inside - knots).clip(0)
    curves = np.vstack([(inside - ordered[fitted // 2]) ** 2, outward**2])
    return _orthonormal(np.vstack([column, curves]), fitted)


class _Terms:
    """Blocks of features, among which regressions choose by forward selection."""

    def __init__(self, variables: list[Floats], fitted: int) -> None:
        lines = [_orthonormal(each, fitted) for each in variables]
        curves = [_spline(each[0], fitted) if len(each) == 1 else each[:0] for each in variables]
        self.count, self.fitted = len(variables), fitted
        self.features = np.vstack(lines + curves)
        self.sizes = np.array([len(block) for block in lines + curves])
        self.block_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.seen = self.features[:, :fitted]
        self.gram = self.seen @ self.seen.T

    def explained(self, targets: Floats, variables: slice) -> Floats:
        """The share of each target's variance that each variable's spline explains."""
        centred = targets - targets.mean(axis=1, keepdims=True)
        shares = (self.seen @ centred.T) ** 2 / (centred**2).sum(axis=1)
        return np.array(
            [shares[at].sum(axis=0) for at in spans(self.sizes)[self.count :][variables]]
        )

    def choose(self, target: Floats, allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The features of the blocks that predict `target`, among the allowed variables' own."""
        centred = target - target.mean()
        products, total = self.seen @ centred, (centred**2).sum()

        def fit(chosen: NDArray[np.bool_]) -> tuple[float, Floats]:
            """The penalised deviance, and the residual's product with each feature."""
            gram = self.gram[np.ix_(chosen, chosen)] + 1e-9 * np.eye(chosen.sum())
            weights = np.linalg.solve(gram, products[chosen])
            error = max(total - weights @ products[chosen], FLAT * total)
            penalty = 2 * chosen.sum() / max(1 - 2 * chosen.sum() / self.fitted, 1e-9)
            return self.fitted * np.log(error) + penalty, products - self.gram[:, chosen] @ weights

        chosen, open_blocks = np.zeros(len(products), bool), np.tile(allowed, 2)
        every_line = np.append(allowed, allowed & False)[self.block_of]
        deviance, left = fit(chosen)
        for _ in range(_MOST_TERMS):
            gains = np.bincount(self.block_of, left**2, len(self.sizes)) * open_blocks
            best = [
                self.block_of == part + gains[part : part + self.count].argmax()
                for part in (0, self.count)
            ]
            trials = [chosen | more & open_blocks[self.block_of] for more in (*best, every_line)]
            fits = [fit(trial) for trial in trials]
            winner = int(np.argmin([each[0] for each in fits]))
            if fits[winner][0] > deviance - _PENALTY:
                break
            chosen, (deviance, left) = trials[winner], fits[winner]
        return chosen

    def for_mean(self, target: Floats, allowed: NDArray[np.bool_]) -> Floats:
        """The chosen features, and then the products of two columns that the residual asks for."""
        features = self.features[self.choose(target, allowed)]
        is_column = np.append(allowed & (self.sizes[: self.count] == 1), allowed & False)
        columns = self.features[is_column[self.block_of]]
        seen = columns[:, : self.fitted]
        for _ in range(_MOST_TERMS * (len(columns) > 1)):
            weighted = seen * (target - self.predict(target, features, 1.0)[: self.fitted])
            squares = np.triu((weighted @ seen.T) ** 2 / (weighted**2 @ seen.T**2 + 1e-300), 1)
            first, second = np.unravel_index(squares.argmax(), squares.shape)
            if not squares[first, second] > _PENALTY + 4 * np.log(len(columns)):
                break
            features = np.vstack([features, columns[first] * columns[second] * self.fitted**0.5])
        return features

    def predict(self, target: Floats, features: Floats, weights: Floats | float) -> Floats:
        """Weighted least squares on some features, at every row."""
        design = np.vstack([np.full(features.shape[1], self.fitted**-0.5), features])
        weighted = design[:, : self.fitted] * weights
        gram = weighted @ design[:, : self.fitted].T
        gram += 1e-10 * np.diag(np.diagonal(gram))
        return np.linalg.solve(gram, weighted @ target) @ design


def _causes_first(terms: _Terms, seen: Floats) -> list[int]:
    """An order in which columns predict later ones better than the other way round."""
    own = slice(len(seen))
    sizes = np.log(
        abs(seen - np.median(seen, axis=1, keepdims=True)) + 0.01 * seen.std(axis=1)[:, None]
    )
    # Twice the normal log likelihood that a column's mean gains, and that its scale gains.
    gains = -np.log1p(-terms.explained(seen, own).clip(0, 1 - FLAT))
    gains += 1.5 * terms.explained(sizes, own) * sizes.var(axis=1)
    some = seen[:, :_PRODUCT_ROWS] - seen.mean(axis=1, keepdims=True)
    norms = some**2 @ some.T**2
    for index, column in enumerate(some):  # and that the best product of two others gains
        shares = np.triu((some * column @ some.T) ** 2 / (norms * (column**2).sum()), 1)
        shares[index] = shares[:, index] = 0
        if shares.max() * some.shape[1] > 100:
            pair = list(np.unravel_index(shares.argmax(), shares.shape))
            gains[pair, index] -= np.log1p(-min(shares.max(), 1 - FLAT))
    leads = (gains - gains.T - 30 / terms.fitted).clip(0)
    order, left = [], list(range(len(seen)))
    while left:
        order.append(left.pop(leads[np.ix_(left, left)].sum(axis=0).argmin()))
    return order


def straighten(flow: Flow) -> Flow:
    """Standardise each column given the context and the columns before it, in a learned order.

    The columns in that order are kept as the inputs of a network that may refine the result.
    """
    variables, rows = [*flow.values[:, None], *flow.context], flow.fitted
    if len(variables) > _MOST_VARIABLES:
        raise UnsuitedError(f"takes at most {_MOST_VARIABLES} columns")
    terms = _Terms(variables, rows)
    allowed = np.arange(len(variables)) >= len(flow.values)
    order = _causes_first(terms, flow.seen)
    residuals, logs = np.empty((2, *flow.values.shape))
    parameters = 0
    for place, index in enumerate(order):
        column = flow.values[index]
        for_mean = terms.for_mean(column[:rows], allowed)
        residual = column - terms.predict(column[:rows], for_mean, 1.0)
        if np.median(abs(residual)) < ROUND_OFF * np.median(abs(column - np.median(column))):
            raise DeterminedError
        log_scale = np.zeros_like(column)
        for_scale = terms.features[terms.choose(_log_sizes(residual[:rows]), allowed)]
        for _ in range(3 if len(for_scale) else 0):
            working = log_scale[:rows] + _log_sizes((residual * np.exp(-log_scale))[:rows])
            log_scale = terms.predict(working, for_scale, 1.0)
            log_scale = log_scale.clip(log_scale[:rows].min(), log_scale[:rows].max())
            precisions = np.exp(2 * (log_scale[:rows].min() - log_scale[:rows]))
            residual = column - terms.predict(column[:rows], for_mean, precisions)
        residuals[place], logs[place] = residual * np.exp(-log_scale), -log_scale
        parameters += len(for_mean) + len(for_scale)
        allowed[index] = True
    ordered = replace(flow, logs=flow.logs[order], inputs=flow.values[order])
    return ordered.then(residuals, logs, parameters)


def _log_sizes(residuals: Floats) -> Floats:
    """The log of each one's size, softened near 0, where it would be mostly noise."""
    sizes = abs(residuals)
    return np.log(sizes + 0.3 * np.median(sizes) + 1e-300)
