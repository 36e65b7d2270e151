"""EDGE's default estimator in plain NumPy, for a million rows without ties: the peer to race.

It takes the same steps on the same number of grids, with other random offsets. It leaves out
the search for non-Gaussian pairs of columns, which favours it.
"""

import numpy as np
from scipy.special import digamma, ndtr

STEP, POINTS, SAMPLE_ROWS, GRIDS, SPAN = 1 / 120, 1000, 1 << 15, 6, 2.4
SCORES = (np.arange(POINTS) - (POINTS - 1) / 2) * STEP


def lattice_codes(column, rows):
    ranks = (ndtr(SCORES[:-1] + STEP / 2) * len(rows)).astype(int)
    return np.searchsorted(np.sort(column[rows])[ranks], column, "right").astype(np.int16)


def cell_counts(codes, widths, shifts, split):
    """The counts of the occupied cells of x, of y, and of both."""
    keys, sizes = 0, []
    for column, width, shift in zip(codes, widths, shifts, strict=True):
        scores = SCORES.clip(-3.4, 3.4) if len(codes) > 2 else SCORES
        cells = ((scores - scores[0]) / width + shift).astype(np.intp)
        sizes.append(int(cells[-1]) + 1)
        keys = keys * sizes[-1] + cells.take(column)
    if np.prod(sizes, dtype=float) <= 16 * len(keys):
        counts = np.bincount(keys)
        keys = np.flatnonzero(counts > 0)
        counts = counts[keys]
    else:  # where sorting is quicker than so large a table
        keys, counts = np.unique(keys, return_counts=True)
    sides = [np.bincount(side, counts) for side in np.divmod(keys, np.prod(sizes[split:]))]
    return [side[side > 0].astype(np.intp) for side in sides] + [counts]


def entropies(tables):
    """The corrected entropy of the same columns on each grid."""
    profiles = [np.bincount(counts, minlength=4)[1:] for counts in tables]
    n = tables[0].sum()
    sizes = [np.flatnonzero(profile) + 1 for profile in profiles]
    sums = [(p[s - 1] * s) @ digamma(s) for p, s in zip(profiles, sizes, strict=True)]
    ones, twos, threes = np.add([profile[:3] for profile in profiles], [1e-9, 1, 0]).T
    dispersion = np.clip(1.5 * np.sum(threes * ones / twos) / twos.sum() - 1, 1e-3, 1.6)
    position = (np.arange(24)[:, None] + 0.5) / 24
    decay = (1 + np.expm1(12 * position**2) * 2 * twos / ones * dispersion) ** (-1 / dispersion)
    return digamma(n) + (ones * np.sum(decay * position, axis=0) - sums) / n


def finest_width(sample, stretches, n):
    fine, width = STEP, 1.5
    for _ in range(7):
        middle = np.sqrt(fine * width)
        cells = (sample * (STEP / middle / stretches[:, None])).astype(np.int64)
        keys = int(POINTS * STEP / middle / stretches.min() + 1) ** np.arange(len(cells)) @ cells
        alone = np.count_nonzero(np.unique(keys, return_counts=True)[1] == 1) / len(keys)
        limit = min(middle * len(cells) / 2, 0.35)
        fine, width = (middle, width) if alone > limit else (fine, middle)
    dims, tried = sample.shape
    many = min(1 << 17, n)
    return width / (many / tried) ** (1 / (dims + 1)) / (n / many) ** (0.5 / dims)


def to_zero_width(widths, binned, hidden, doubt):
    corrected = binned + hidden
    smooth = np.polyfit(widths**2, corrected, 1)[1]
    loss, gain = np.polyfit(widths, binned, 1), np.polyfit(widths, hidden, 1)
    sharp = loss[1] + np.clip(gain[0] / max(-loss[0], 1e-12), 0, 1) ** 2 * gain[1]
    sharp = smooth + (sharp - smooth) * max(1 - 0.6 * widths[0], 0.5)
    extrapolated = np.clip(np.polyfit(widths, corrected, 2)[2], *sorted([smooth, sharp]))
    steady = corrected[GRIDS // 2 :].mean()
    step = extrapolated - steady
    return steady if abs(step) <= doubt else extrapolated - doubt**4 / step**3


def mutual_info(x, y):
    rng = np.random.default_rng(0)
    n, split = x.shape
    rows = rng.choice(n, min(n, SAMPLE_ROWS), replace=False)
    codes = [lattice_codes(column, rows) for column in (*x.T, *y.T)]
    sample = np.array([column[rows] for column in codes])
    covariance = np.cov(SCORES[sample])
    stretches = np.sqrt(np.maximum(np.diag(np.linalg.inv(covariance)) ** -0.5, 0.1))
    stretches /= np.exp(np.log(stretches).mean())
    widths = finest_width(sample, stretches, n) * np.geomspace(1, SPAN, GRIDS)

    tables = [cell_counts(codes, w * stretches, rng.random(len(codes)), split) for w in widths]
    of_x, of_y, joint = map(entropies, zip(*tables, strict=True))

    def gaussian(width):
        blurred = covariance + np.diag((width * stretches) ** 2 / 12)
        parts = blurred[:split, :split], blurred[split:, split:], blurred
        return np.dot([np.linalg.slogdet(part)[1] for part in parts], [0.5, 0.5, -0.5])

    hidden = np.array([gaussian(0) - gaussian(width) for width in widths])
    alone = np.count_nonzero(tables[0][2] == 1) / n
    doubt = np.hypot(12 * np.sqrt(alone / n), 0.1 * alone)
    return to_zero_width(widths, of_x + of_y - joint, hidden, doubt)
