"""Times each public estimate through each container, on awkward data, beside a plain version.

    python benches/every_call.py [--match REGEX] [--sizes 0 1 2] [--all]

A cell of the table has the range of ratios over the data and the containers, and our longest time.
The plain version pays for converting the container too, and for kernel sums on tensors it works in
float32, as infoxide does.
"""

import argparse
import re
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
import ot
from scipy.stats import gaussian_kde
from sklearn import feature_selection, metrics

import infoxide as ix
import plain
from inputs import (
    BUDGET,
    CONTAINERS,
    DATA,
    best_time,
    both,
    classes,
    counts,
    covariances,
    features,
    only_x,
    sample,
    scalars,
    single,
    table,
    three,
)


def unpack_all(*packed):
    arrays = [each.to_numpy() if hasattr(each, "to_numpy") else np.asarray(each) for each in packed]
    return [each.astype(float, copy=False) if each.dtype.kind == "f" else each for each in arrays]


class Call(NamedTuple):
    ours: Callable
    peer: Callable
    sizes: tuple[int, ...]
    #: Makes the arguments from x and y.
    arguments: Callable = both
    #: Whether the two must agree at the smallest size. The plain neighbours mishandle such data.
    same: bool = False
    in_single: bool = False


def knn(function):
    return partial(function, method="knn")


def columns(x):
    return x.T[..., None]


def transport(x, y):
    if x.shape[1] == 1:
        return ot.wasserstein_1d(x[:, 0], y[:, 0])
    return ot.emd2([], [], ot.dist(x, y, "euclidean"), numItermax=10**8)


@cache
def start_workers():
    feature_selection.mutual_info_regression(*features(*sample("wide", 100)), n_jobs=-1)


def sklearn_scores(name, arguments):
    def theirs(X, y):
        start_workers()
        return getattr(feature_selection, name)(X, y, n_jobs=-1 if X.size > 10_000 else None)

    return Call(getattr(ix.sklearn, name), theirs, LINEAR, arguments)


biased_cka = partial(ix.kernel.cka, unbiased=False)  # which its peer computes


def kernel_sum(ours, peer, arguments=both):
    return Call(ours, peer, QUADRATIC, arguments, same=True, in_single=ours is not biased_cka)


LINEAR, QUADRATIC, CUBIC = (100, 10_000, 1_000_000), (100, 10_000, 30_000), (100, 1000, 3000)
CALLS = {
    "entropy": Call(knn(ix.entropy), plain.entropy, LINEAR, only_x),
    "mutual_info": Call(knn(ix.mutual_info), plain.ksg, LINEAR),
    "mutual_info, given": Call(
        lambda x, y, z: ix.mutual_info(x, y, given=z, method="knn"),
        lambda x, y, z: plain.ksg(x, y, given=z),
        (100, 10_000, 100_000),
        three,
    ),
    "mutual_info, auto": Call(
        ix.mutual_info, lambda x, y: plain.ksg(x[:, None], y[:, None]), LINEAR, scalars
    ),
    "mutual_info, gaussian": Call(
        partial(ix.mutual_info, method="gaussian"), plain.gaussian_mutual_info, LINEAR
    ),
    "mutual_info, discrete": Call(
        partial(ix.mutual_info, method="discrete"), metrics.mutual_info_score, LINEAR, counts
    ),
    "entropy, kde": Call(
        partial(ix.entropy, method="kde"),
        lambda x: -np.log(gaussian_kde(x.T)(x.T)).mean(),
        (100, 10_000),
        lambda x, y: (x[:, :3].copy(),),
    ),
    "total_correlation": Call(
        knn(ix.total_correlation), lambda x: plain.ksg(*columns(x)), LINEAR, table
    ),
    "divergence": Call(knn(ix.divergence), plain.divergence, LINEAR),
    "mutual_info_scores": Call(
        ix.mutual_info_scores,
        lambda X, y: [plain.ksg(column, y[:, None]) for column in columns(X)],
        LINEAR,
        features,
    ),
    "mutual_info_matrix": Call(
        ix.mutual_info_matrix,
        lambda X: [plain.ksg(*pair) for pair in combinations(columns(X), 2)],
        LINEAR,
        table,
    ),
    "sklearn.mutual_info_regression": sklearn_scores("mutual_info_regression", features),
    "sklearn.mutual_info_classif": sklearn_scores("mutual_info_classif", classes),
    "kernel.select_bandwidth": Call(ix.kernel.select_bandwidth, plain.median, (100, 1000), only_x),
    "kernel.hsic": kernel_sum(partial(ix.kernel.hsic, unbiased=False), plain.hsic),
    "kernel.cka": kernel_sum(biased_cka, plain.cka),
    "kernel.quadratic_mutual_info": kernel_sum(
        ix.kernel.quadratic_mutual_info, plain.quadratic_mutual_info
    ),
    "kernel.mmd_squared": kernel_sum(partial(ix.kernel.mmd_squared, unbiased=False), plain.mmd),
    "kernel.cs_divergence": kernel_sum(ix.kernel.cs_divergence, plain.cs_divergence),
    "kernel.quadratic_entropy": kernel_sum(
        ix.kernel.quadratic_entropy, plain.quadratic_entropy, only_x
    ),
    "kernel.squared_loss_mutual_info": Call(
        partial(ix.kernel.squared_loss_mutual_info, bandwidth=3.0, ridge=0.01),
        partial(plain.squared_loss_mutual_info, width=3.0, ridge=0.01),
        (100, 10_000, 100_000),
        same=True,
    ),
    "matrix.gram": Call(ix.matrix.gram, plain.gram, CUBIC, only_x, same=True, in_single=True),
    "matrix.spectrum": Call(
        ix.matrix.spectrum, lambda x: plain.spectrum(plain.gram(x)), CUBIC, only_x, same=True
    ),
    "matrix.entropy": Call(
        ix.matrix.entropy, lambda x: plain.matrix_entropy(plain.gram(x)), CUBIC, only_x, same=True
    ),
    "matrix.mutual_info": Call(
        ix.matrix.mutual_info, plain.matrix_total_correlation, CUBIC, same=True
    ),
    "matrix.total_correlation": Call(
        ix.matrix.total_correlation, plain.matrix_total_correlation, CUBIC[:2], three, same=True
    ),
    "matrix.dual_total_correlation": Call(
        ix.matrix.dual_total_correlation,
        plain.matrix_dual_total_correlation,
        CUBIC[:2],
        three,
        same=True,
    ),
    "matrix.correntropy_matrix": Call(
        ix.matrix.correntropy_matrix,
        plain.correntropy_matrix,
        (100, 1000, 10_000),
        table,
        same=True,
    ),
    "matrix.conditional_divergence": Call(
        ix.matrix.conditional_divergence,
        plain.conditional_divergence,
        (100, 1000, 10_000),
        lambda x, y: [part[:, :2].copy() for part in (x, y, y[::-1], x)],
    ),
    "matrix.von_neumann_divergence": Call(
        ix.matrix.von_neumann_divergence,
        plain.von_neumann_divergence,
        (100,),
        covariances,
        same=True,
    ),
    "matrix.logdet_divergence": Call(
        ix.matrix.logdet_divergence, plain.logdet_divergence, (100,), covariances, same=True
    ),
    "matrix.frobenius_divergence": Call(
        ix.matrix.frobenius_divergence,
        lambda p, q: ((p - q) ** 2).sum(),
        (100,),
        covariances,
        same=True,
    ),
    "wasserstein": Call(ix.wasserstein, transport, (100, 1000, 1_000_000), same=True),
}


def check(call):
    """Compares the values on few rows, which also loads whatever either side imports."""
    for kind in DATA:
        arrays = call.arguments(*sample(kind, call.sizes[0]))
        theirs = call.peer(*arrays)
        for pack in CONTAINERS.values():
            ours = call.ours(*map(pack, arrays))
            assert not call.same or np.allclose(ours, theirs, rtol=1e-4, atol=1e-4), kind


class Cell(NamedTuple):
    ratio: float
    seconds: float
    data: str
    container: str


def cells(call, size):
    """The largest size takes only the tied data, since the plain versions need minutes for more."""
    for kind in list(DATA)[: 1 if size == 2 else None]:
        arrays = call.arguments(*sample(kind, call.sizes[size]))
        peer_times = dict.fromkeys(CONTAINERS, best_time(call.peer, arrays))
        if call.in_single:
            peer_times["tensor"] = best_time(call.peer, list(map(single, arrays)))
        for container, pack in CONTAINERS.items():
            packed = list(map(pack, arrays))
            if container in ("float64", "tensor"):
                time.sleep(0.12)  # let the threads of the peer, or of NumPy, stop spinning
            theirs = peer_times[container] + best_time(unpack_all, packed, BUDGET / 10)
            seconds = min(best_time(call.ours, packed, BUDGET / 2) for _ in range(2))
            yield Cell(theirs / seconds, seconds, kind, container)


def summary(found):
    """The range of times, and the range of ratios."""
    times, ratios = ([getattr(cell, field) for cell in found] for field in ("seconds", "ratio"))
    low, high = (
        f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}" for ratio in (min(ratios), max(ratios))
    )
    return f"{low}-{high}x, {max(times) * 1e3:.3g} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="a regular expression for the calls' names")
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 1, 2], help="0 is the smallest")
    parser.add_argument("--all", action="store_true", help="print every ratio")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, call in CALLS.items():
        sizes = [size for size in options.sizes if size < len(call.sizes)]
        if not (sizes and re.search(options.match, name)):
            continue
        check(call)
        found = [list(cells(call, size)) for size in sizes]
        rows = " / ".join(f"{call.sizes[size]:,}" for size in sizes)
        print(f"| `{name}` | {rows} | {' | '.join(map(summary, found))} |", flush=True)
        for each in found if options.all else ():
            for kind, group in groupby(each, lambda cell: cell.data):
                shown = [f"{c.container} {c.ratio:.1f}x {c.seconds * 1e3:.3g} ms" for c in group]
                print(f"    {kind}: {', '.join(shown)}")


if __name__ == "__main__":
    main()
