"""A histogram's log ratios for rows that are weighted, or depend on each other.

The rows are dealt into a few independent blocks. How much those vary gives the noise of the counts,
for a chi-square test like Rao and Scott's. A row's log ratio is too high where its own block is
counted, and too low by as much where that is left out. So it counts half.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Column, Options
from ..common.moments import Floats
from ..problems import Divergence
from .binning import CLEAR, binnings_of_both, has_new_category, sparse_starts
from .bounds import LogRatios, lies_beyond

#: More blocks would hardly measure the noise better.
_MOST_BLOCKS = 48
_WINDOWS_PER_BLOCK = 2
_TINY = 1e-300


def binned_log_ratios(
    problem: Divergence, column: Column, options: Options, *, full_reference: bool
) -> LogRatios:
    """With `full_reference`, every bin has enough of y to show how high the ratio is."""
    (ways, usual), structure = binnings_of_both(column, problem.x_rows), problem.structure
    cuts = np.unique(np.concatenate(ways.edges))
    cells, blocks = ways.bins(np.diff(cuts)), _blocks(problem, options)
    in_y = np.arange(problem.rows) >= problem.x_rows
    shape = 2, int(blocks.max()) + 1, len(cuts) - 1
    places = (in_y * shape[1] + blocks) * shape[2] + cells
    table = np.bincount(places, structure.weights, math.prod(shape)).reshape(shape)
    table = table / table.sum(axis=(1, 2), keepdims=True)  # the shares by sample, block and cell
    binnings = [cuts.searchsorted(edges[:-1]) for edges in ways.edges]
    best = _best_binning(table, binnings, problem)
    starts, is_apart, least = binnings[best], False, _TINY
    if full_reference:
        rows = structure.take(in_y).effective_rows(problem.y_rows)
        p, q = np.add.reduceat(table.sum(axis=1), binnings[min(best, usual)], axis=1)
        is_apart = lies_beyond(p[q == 0].sum(), min(problem.x_rows, rows))
        if column.is_categorical:
            is_apart, least = is_apart or has_new_category(column, problem.x_rows), 0.5 / rows
        else:
            starts = starts[sparse_starts(_effective_counts(np.add.reduceat(table[1], starts, 1)))]
    shares = np.add.reduceat(table, starts, axis=2)
    p, q = _half_left_out(shares)
    logs = np.log(np.maximum(p, _TINY)) - np.log(np.where(q > 0, q, least))
    bins = np.repeat(np.arange(len(starts)), np.diff(starts, append=shape[2]))
    return LogRatios(logs[blocks, bins[cells]], ~in_y, structure, bool(is_apart), is_whole=True)


def _blocks(problem: Divergence, options: Options) -> NDArray[np.intp]:
    """Each row's block, which joins some groups, stretches of a series or single rows at random."""
    units = problem.structure.blocks(problem.rows, _WINDOWS_PER_BLOCK * problem.structure.window)
    random, in_x = options.generator("histogram"), np.zeros(units.max() + 1, bool)
    in_x[units[: problem.x_rows]] = True
    blocks = np.empty(len(in_x), np.intp)
    for sample in (in_x, ~in_x):
        blocks[sample] = random.permutation(np.count_nonzero(sample)) % _MOST_BLOCKS
    return (blocks + ~in_x * (blocks[in_x].max() + 1))[units]


def _best_binning(table: Floats, binnings: list[NDArray[np.intp]], problem: Divergence) -> int:
    """As for plain rows, the Jensen-Shannon divergence chooses, less half its standard error."""
    rows, clearest, scores = np.array([problem.x_rows, problem.y_rows]), 0.0, [0.0]
    weights = (
        np.ones(problem.rows) if problem.structure.weights is None else problem.structure.weights
    )
    kish = np.array([w.sum() ** 2 / (w**2).sum() for w in np.split(weights, rows[:1])])
    inverses = (table.sum(axis=2) ** 2).sum(axis=1)  # of each sample's effective number of blocks
    if inverses.max() > 1 - 1e-9:
        return 0  # one block says nothing of the noise
    welch = inverses.sum() ** 2 / (inverses**3 / (1 - inverses)).sum()  # degrees of freedom
    for starts in binnings[1:]:
        shares, freedom = np.add.reduceat(table, starts, axis=2), max(len(starts) - 1, 1)
        p, q = shares.sum(axis=1)
        scale = np.sqrt(kish.sum() / np.maximum(kish[0] * p + kish[1] * q, _TINY))
        noise = (_deviations(shares[0]) - _deviations(shares[1])) * scale
        # The mean and half the variance of the chi-square distance, if the samples are alike.
        products = np.einsum("ak,bk->ab", noise, noise)
        mean = max(products.trace(), freedom * (1 / rows).sum())
        variance = (products**2).sum() - (products.diagonal() ** 2).sum()
        freedom = min(max(mean**2 / max(variance, _TINY), 1), freedom)
        ratio = (((p - q) * scale) ** 2).sum() / mean
        clearest = max(clearest, _f_score(ratio, freedom, freedom * max(welch, 1)))
        halves = _half_left_out(shares) + _TINY
        value = (shares * np.log(halves / halves.mean(axis=0))).sum() / 2
        scores.append(value - mean / math.sqrt(2 * freedom) / 8)
    return int(np.argmax(scores)) if clearest > CLEAR else 0


def _effective_counts(shares: Floats) -> Floats:
    """For each bin of one sample, the count of independent rows that would be as precise."""
    return shares.sum(axis=0) ** 2 / np.maximum((_deviations(shares) ** 2).sum(axis=0), _TINY)


def _deviations(shares: Floats) -> Floats:
    """Each block's part in the error of one sample's shares, as in the sandwich formula."""
    sizes = shares.sum(axis=1, keepdims=True)
    return (shares - sizes * shares.sum(axis=0)) / np.sqrt(np.maximum(1 - sizes, 1e-12))


def _half_left_out(shares: Floats) -> Floats:
    """For each sample and block, the bins' shares when that block counts half."""
    rest = shares.sum(axis=1, keepdims=True) - shares / 2
    return rest / rest.sum(axis=2, keepdims=True)


def _f_score(ratio: float, above: float, below: float) -> float:
    """A nearly standard normal form of an F statistic, by Paulson."""
    first, second, root = 2 / (9 * above), 2 / (9 * below), ratio ** (1 / 3)
    return ((1 - second) * root - 1 + first) / math.sqrt(first + second * root**2)
