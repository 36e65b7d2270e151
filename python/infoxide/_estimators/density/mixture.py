"""Normal mixtures: k-means, then merging by likelihood, then expectation-maximisation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..common.moments import Floats
from .flow import LOG_ROOT_TWO_PI, Flow, UnsuitedError, fitting_cost

Indices = NDArray[np.intp]

_MOST_COMPONENTS, _MOST_COLUMNS = 24, 128
_KMEANS_STEPS, _EM_STEPS = 6, 12
#: Each covariance is drawn toward the pooled one by as much as this many rows would.
_PRIOR_ROWS = 0.5


@dataclass(frozen=True, eq=False)
class _Component:
    rows: float
    mean: Floats
    scatter: Floats
    prior: Floats

    @staticmethod
    def of(points: Floats, weights: Floats, prior: Floats) -> "_Component":
        kept = np.flatnonzero(weights > 1e-3)
        points, weights = points[kept], weights[kept]
        mean = weights @ points / weights.sum()
        scaled = (points - mean) * np.sqrt(weights)[:, None]
        return _Component(weights.sum(), mean, scaled.T @ scaled, prior)

    @cached_property
    def factor(self) -> Floats:
        scatter = self.scatter + _PRIOR_ROWS * self.prior
        return np.asarray(np.linalg.cholesky(scatter / (self.rows - 1 + _PRIOR_ROWS)), float)

    def terms(self, points: Floats, rows: int) -> Floats:
        """The weighted log density, in a term for each column."""
        residuals = (points - self.mean) @ np.linalg.inv(self.factor).T
        constant = math.log(self.rows / rows) / len(self.mean) - LOG_ROOT_TWO_PI
        return constant - np.log(np.diagonal(self.factor)) - residuals**2 / 2


def _kmeans(points: Floats, count: int, random: "np.random.Generator") -> NDArray[np.intp]:
    """Each point's cluster, from a greedy k-means++ start."""
    norms = (points**2).sum(axis=1)

    def distances(centres: Floats) -> Floats:
        return (norms - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None]).clip(1e-12)

    centres, nearest = points[:1], distances(points[:1])[0]
    while len(centres) < count:
        drawn = points[random.choice(len(points), 4, p=nearest / nearest.sum())]
        trials = np.minimum(distances(drawn), nearest)
        best = trials.sum(axis=1).argmin()
        centres, nearest = np.vstack([centres, drawn[best]]), trials[best]
    for _ in range(_KMEANS_STEPS):
        clusters = distances(centres).argmin(axis=0)
        members = (np.unique(clusters)[:, None] == clusters).astype(float)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return clusters


def _losses(rows: Floats, scatters: Floats, prior: Floats) -> Floats:
    """For each component: minus the log likelihood of as many new rows, up to a constant.

    It is infinite if the rows are too few to fit the component.
    """
    dims, losses = len(prior), np.full(len(rows), np.inf)
    rows = rows[is_usable := rows > 1.5 * dims + 5]
    factors = np.linalg.cholesky(scatters[is_usable] + _PRIOR_ROWS * prior)
    entropies = np.log(np.einsum("kii->ki", factors)).sum(axis=1) - np.log(rows)
    entropies -= dims / 2 * np.log(rows - 1 + _PRIOR_ROWS)
    costs = np.array([fitting_cost(dims, round(each)) for each in rows.tolist()])
    losses[is_usable] = rows * (entropies + 2 * costs)
    return losses


def _merge(components: list[_Component]) -> list[_Component]:
    """Join the two components that gain most by it, until no two do."""
    prior, count = components[0].prior, len(components)
    rows, means, scatters = map(
        np.array, zip(*((c.rows, c.mean, c.scatter) for c in components), strict=True)
    )
    losses, changes = _losses(rows, scatters, prior), np.zeros((count, count))

    def joined(a: Indices, b: Indices) -> tuple[Floats, Floats, Floats]:
        total, gaps = rows[a] + rows[b], means[b] - means[a]
        shifts = gaps * (rows[b] / total)[:, None]
        between = (gaps * rows[a, None])[:, :, None] * shifts[:, None]
        return total, means[a] + shifts, scatters[a] + scatters[b] + between

    def compare(a: Indices, b: Indices) -> None:
        total, _, scatter = joined(a, b)
        apart = losses[a] + losses[b]
        nearness = 1e12 / (1 + np.square(means[a] - means[b]).sum(axis=1))
        change = _losses(total, scatter, prior) - np.where(np.isinf(apart), 0, apart)
        changes[a, b] = np.where(
            np.isinf(apart), -nearness, change
        )  # a small one joins the nearest

    compare(*np.triu_indices(count, 1))
    left = list(range(count))
    while changes.min() < 0:
        a, b = np.divmod([changes.argmin()], count)
        rows[a], means[a], scatters[a] = joined(a, b)
        losses[a] = _losses(rows[a], scatters[a], prior)
        changes[[a, b]] = changes[:, [a, b]] = 0
        left = [each for each in left if each not in (a[0], b[0])]
        compare(a.repeat(len(left)), np.array(left, np.intp))
        left.append(a[0])
    return [_Component(rows[at], means[at], scatters[at], prior) for at in left]


def component_count(rows: int, dims: int) -> int:
    """The most that so many rows can support."""
    return min(rows // (6 * dims + 20), _MOST_COMPONENTS)


def fit_components(seen: Floats, count: int, random: "np.random.Generator") -> list[_Component]:
    """Up to `count` components, for (rows, columns) points of about unit variance."""
    rows, dims = seen.shape
    prior = np.zeros((dims, dims))
    clusters = _kmeans(seen, count, random)
    components = [_Component.of(seen, 1.0 * (clusters == k), prior) for k in np.unique(clusters)]
    prior += sum(each.scatter for each in components) / rows + 1e-12 * np.eye(dims)
    components, previous = _merge(components), -np.inf
    for _ in range(_EM_STEPS * (len(components) > 1)):
        logs = np.array([each.terms(seen, rows).sum(axis=1) for each in components])
        weights = np.exp(logs - logs.max(axis=0))
        likelihood = np.mean(logs.max(axis=0) + np.log(weights.sum(axis=0)))
        if likelihood < previous + 0.003:
            break
        weights /= weights.sum(axis=0)
        components = [_Component.of(seen, w, prior) for w in weights if w.sum() > 2]
        previous = likelihood
    return components


def mixture(flow: Flow) -> Flow:
    """End with a mixture of normal distributions."""
    dims, rows = flow.seen.shape
    count = component_count(rows, dims)
    if count < 2 or dims > _MOST_COLUMNS:
        raise UnsuitedError(
            f"needs twelve rows for each column, and at most {_MOST_COLUMNS} columns"
        )
    scales = flow.seen.std(axis=1, keepdims=True)
    points = np.ascontiguousarray(((flow.values - flow.seen.mean(axis=1)[:, None]) / scales).T)
    components = fit_components(points[:rows], count, np.random.default_rng(flow.seed))
    # A row's terms are those of its likeliest component, and the others add to the first term.
    terms, total = np.full(points.shape, -np.inf), np.full(len(points), -np.inf)
    for each in components:
        own = each.terms(points, rows)
        total = np.logaddexp(total, own.sum(axis=1))
        terms = np.where((own.sum(axis=1) > terms.sum(axis=1))[:, None], own, terms)
    terms[:, 0] += total - terms.sum(axis=1)
    parameters = len(components) * (dims * (dims + 3) / 2 + 1) - 1
    return flow.then(flow.values, terms.T - np.log(scales), parameters)
