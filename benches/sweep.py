"""Times the calls and options that have no plain version, to find steep growth and slow interfaces.

    python benches/sweep.py [--match REGEX] [--scale 10] [--all]

Each call runs on every kind of data at its size and at four times that, and through every container
at its size. A row has the longest time, the steepest growth (4 is linear), and the slowest
container against arrays.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import Ridge

import infoxide as ix
from inputs import (
    CONTAINERS,
    DATA,
    best_time,
    both,
    classes,
    counts,
    features,
    only_x,
    sample,
    scalars,
    table,
)

GROWTH = 4
PATIENCE = 0.3  # seconds: a slower call is not tried on more rows


def nullable(array):
    return CONTAINERS["pandas"](array).convert_dtypes(convert_integer=False)


def mixed(array):
    frame = CONTAINERS["pandas"](array)
    return frame.astype({"c0": np.float32}) if array.ndim == 2 else frame


FRAMES = {"nullable": nullable, "mixed": mixed}


class Call(NamedTuple):
    run: Callable
    arguments: Callable
    size: int = 2000


def triple(x, y):
    first, second = scalars(x, y)
    return first, np.roll(first, 1), second + np.roll(second, 1)


def weighted(arguments):
    return lambda x, y: (*arguments(x, y), np.random.default_rng(2).exponential(size=len(x)))


def grouped(arguments):
    return lambda x, y: (*arguments(x, y), np.arange(len(x)) // 10)


def keyword(function, name):
    """`function`, with its last argument as this keyword."""
    return lambda *data: function(*data[:-1], **{name: data[-1]})


def with_row_options(name, function, arguments):
    return {
        f"{name}, weights": Call(keyword(function, "weights"), weighted(arguments)),
        f"{name}, groups": Call(keyword(function, "groups"), grouped(arguments)),
        f"{name}, theiler": Call(partial(function, theiler=10), arguments),
    }


def one_column(x, y):
    return (x[:, 0].copy(),)


def three_columns(x, y):
    return x[:, :3].copy(), y[:, :3].copy()


def scores(x, y):
    """A symmetric matrix with as many columns as x has rows."""
    return (abs((x + y) @ (x + y).T),)


def joint(x, y):
    """A table of counts with as many rows as x."""
    return (np.hstack([abs(x), abs(y), np.ones((len(x), 1))]),)


def losses(x, y):
    """Those of 100 runs, on pairs of rows."""
    trained = np.random.default_rng(2).integers(2, size=(100, len(x)))
    errors = np.random.default_rng(3).random((100, len(x), 2))
    return errors * np.where(trained[..., None] == [0, 1], 0.5, 1), trained


def many_columns(x, y):
    """100 rows, of as many columns as x has rows."""
    return np.random.default_rng(2).choice(x[:, 0], (100, len(x))), y[:100, 0].copy()


def with_gradient(measure):
    def run(x, y):
        x = torch.tensor(np.asarray(x, float), requires_grad=True)
        measure(x, torch.tensor(np.asarray(y, float))).backward()

    return run


def fit(learner, **options):
    return lambda *data: learner(**options).fit(*data)


knn_mutual_info = partial(ix.mutual_info, method="knn")
FEW = {"n_resamples": 19}
CALLS = {
    "estimate, mutual_info": Call(partial(ix.estimate, ix.mutual_info), scalars),
    "estimate, knn": Call(partial(ix.estimate, ix.mutual_info, method="knn"), both),
    "estimate, gaussian": Call(partial(ix.estimate, ix.mutual_info, method="gaussian"), both),
    "estimate, entropy": Call(partial(ix.estimate, ix.entropy), one_column),
    "estimate, divergence": Call(partial(ix.estimate, ix.divergence), scalars),
    "standard_error": Call(partial(ix.standard_error, ix.mutual_info), scalars),
    "normalized, correlation": Call(partial(ix.mutual_info, normalized="correlation"), scalars),
    "normalized, min": Call(
        partial(ix.mutual_info, normalized="min", method="discrete"),
        lambda x, y: classes(classes(x, x)[1], y),
    ),
    "normalized, scores": Call(partial(ix.mutual_info_scores, normalized="y"), classes),
    **with_row_options("mutual_info", ix.mutual_info, scalars),
    **with_row_options("mutual_info, knn", knn_mutual_info, both),
    **with_row_options("mutual_info, counts", partial(ix.mutual_info, method="discrete"), counts),
    **with_row_options("entropy", ix.entropy, one_column),
    **with_row_options("divergence", ix.divergence, scalars),
    **with_row_options("mutual_info_scores", ix.mutual_info_scores, features),
    "mutual_info_scores, many columns": Call(ix.mutual_info_scores, many_columns, 1000),
    "mutual_info, knn, many columns": Call(knn_mutual_info, many_columns, 1000),
    "kernel.hsic, many columns": Call(ix.kernel.hsic, many_columns, 1000),
    "jensen_shannon": Call(ix.jensen_shannon, scalars),
    "drift_scores": Call(ix.drift_scores, both),
    "drift_scores, pvalue": Call(partial(ix.drift_scores, pvalue=True, **FEW), three_columns),
    "partial_information": Call(ix.partial_information, triple),
    "partial_information, classes": Call(
        ix.partial_information, lambda x, y: [classes(x, v[:, None])[1] for v in triple(x, y)]
    ),
    "interaction_information": Call(ix.interaction_information, triple),
    "o_information": Call(partial(ix.o_information, method="knn"), table),
    "search_subsets": Call(
        partial(ix.search_subsets, sizes=3), lambda x, y: (np.hstack([x, y, y[::-1]])[:, :20],)
    ),
    "mutual_info_gap": Call(
        ix.mutual_info_gap, lambda x, y: (np.hstack([x, x[::-1]]), y[:, :3].copy())
    ),
    "transfer_entropy": Call(ix.transfer_entropy, scalars),
    "lagged_mutual_info": Call(partial(ix.lagged_mutual_info, lags=range(5)), scalars),
    "active_information_storage": Call(ix.active_information_storage, one_column),
    "independence_test": Call(partial(ix.independence_test, **FEW), both, 500),
    "two_sample_test": Call(partial(ix.two_sample_test, **FEW), both, 500),
    "prune_network, dpi": Call(ix.prune_network, scores, 200),
    "prune_network, clr": Call(partial(ix.prune_network, method="clr"), scores, 200),
    "information_bottleneck": Call(partial(ix.information_bottleneck, beta=0.05), joint, 30),
    "bottleneck_curve": Call(ix.bottleneck_curve, joint, 10),
    "value_of_information": Call(
        lambda utility: ix.value_of_information([0.1, 0.5], utility=utility), joint, 30
    ),
    "generalization_bound": Call(ix.generalization_bound, losses, 200),
    "wasserstein, unequal": Call(ix.wasserstein, lambda x, y: (x, y[::3].copy()), 300),
    "kernel.cka, linear": Call(partial(ix.kernel.cka, kernel="linear"), both),
    "kernel.cka, unbiased": Call(ix.kernel.cka, both),
    "kernel.hsic, given": Call(
        lambda x, y, z: ix.kernel.hsic(x, y, given=ix.labels(z)),
        lambda x, y: (x, y, classes(x, y)[1]),
    ),
    "kernel.euclidean_divergence": Call(ix.kernel.euclidean_divergence, three_columns),
    "kernel.lutwak_divergence": Call(ix.kernel.lutwak_divergence, both),
    "kernel.squared_loss_mutual_info": Call(ix.kernel.squared_loss_mutual_info, both, 500),
    "kernel.select_bandwidth, neighbors": Call(
        partial(ix.kernel.select_bandwidth, rule="neighbors"), only_x
    ),
    "kernel.cka, gradient": Call(with_gradient(ix.kernel.cka), both, 500),
    "kernel.squared_loss_mutual_info, gradient": Call(
        with_gradient(ix.kernel.squared_loss_mutual_info), both, 500
    ),
    "matrix.conditional_divergence, gradient": Call(
        with_gradient(lambda x, y: ix.matrix.conditional_divergence(x, y, y, x)), three_columns
    ),
    "wasserstein, gradient": Call(with_gradient(ix.wasserstein), both, 300),
    "matrix.entropy, linear": Call(partial(ix.matrix.entropy, kernel="linear"), only_x),
    "matrix.task_divergences": Call(
        lambda x, y: ix.matrix.task_divergences([(x[k::4], y[k::4]) for k in range(4)]),
        three_columns,
    ),
    "sklearn.MutualInfoSelector": Call(
        fit(ix.sklearn.MutualInfoSelector, n_features_to_select=3),
        lambda x, y: (np.hstack([x, x[::-1], np.roll(x, 1, 0)]), y[:, 0].copy()),
    ),
    "sklearn.CorEx": Call(fit(ix.sklearn.CorEx), lambda x, y: (np.hstack([x, y]),)),
    "sklearn.PRI": Call(fit(ix.sklearn.PRI), only_x, 200),
    "sklearn.usable_information": Call(partial(ix.sklearn.usable_information, Ridge()), features),
}


def seconds(call, arguments):
    """A quick call gets a second try, since the first may have loaded a library."""
    first = best_time(call.run, arguments)
    return min(first, best_time(call.run, arguments)) if first < PATIENCE else first


def times(call, kind):
    """Seconds through each container, and on more rows."""
    arrays = call.arguments(*sample(kind, call.size))
    found = {"float64": seconds(call, arrays)}
    if found["float64"] < PATIENCE:
        found["more rows"] = seconds(call, call.arguments(*sample(kind, GROWTH * call.size)))
    if kind in ("tied", "wide") and found["float64"] < PATIENCE and max(a.ndim for a in arrays) < 3:
        for name, pack in (CONTAINERS | FRAMES).items():
            found.setdefault(name, seconds(call, list(map(pack, arrays))))
    return found


def worst(found, names):
    """The largest ratio to arrays of float64, and where it is."""
    ratios = {
        f"{kind}, {name}".removesuffix(", more rows"): taken / each["float64"]
        for kind, each in found.items()
        for name, taken in each.items()
        if name in names
    }
    return f"{max(ratios.values()):.1f} ({max(ratios, key=ratios.get)})" if ratios else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="a regular expression for the calls' names")
    parser.add_argument("--all", action="store_true", help="print every time")
    parser.add_argument("--scale", type=int, default=1, help="a factor on every size")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, call in CALLS.items():
        if not re.search(options.match, name):
            continue
        call = call._replace(size=call.size * options.scale)
        found = {kind: times(call, kind) for kind in DATA}
        longest = max(each["float64"] for each in found.values())
        ratios = worst(found, ["more rows"]), worst(found, CONTAINERS | FRAMES)
        print(f"| `{name}` | {call.size:,} | {longest * 1e3:.3g} ms | {' | '.join(ratios)} |")
        for kind, each in found.items() if options.all else ():
            print(f"    {kind}: {', '.join(f'{k} {t * 1e3:.3g}' for k, t in each.items())}")


if __name__ == "__main__":
    main()
