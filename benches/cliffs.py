"""Times each default call on one sample in many forms, to find those that are far slower.

    python benches/cliffs.py [--match REGEX] [--rows 3000] [--correlation 0.5]

A line has the call's time on continuous float64 arrays, and its slowest forms as multiples of that.
"""

import argparse
import re
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import torch

import infoxide as ix

#: Times below this many seconds count as this, since fixed costs decide them.
NEGLIGIBLE = 1e-3


def last_column(change):
    def form(table):
        *others, last = table.T
        return pd.DataFrame(dict(enumerate([*others, change(last)])))

    return form


def counts(table):
    return np.floor(np.exp(table))


FORMS = {
    "float32": lambda table: table.astype(np.float32),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "tensors": lambda table: torch.tensor(table, dtype=torch.float32),
    "integers": lambda table: (100 * table).astype(int),
    "rounded": partial(np.round, decimals=1),
    "half zeros": partial(np.maximum, 0),
    "counts": counts,
    "integer counts": lambda table: counts(table).astype(int),
    "0/1 floats": lambda table: (table > 0).astype(float),
    "booleans": lambda table: table > 0,
    "a column of words": last_column(lambda column: column.round().astype(str)),
    "a column of integers": last_column(lambda column: (30 * column).astype(int)),
    "a skewed column": last_column(np.exp),
    "a heavy-tailed column": last_column(lambda column: np.sinh(2 * column)),
    "a column with an outlier": last_column(lambda column: np.r_[1e12, column[1:]]),
}


def on(call, *widths, **options):
    """The call on consecutive parts of a table."""
    return partial(call, **options), widths


def conditional(call, **options):
    return lambda x, y, z: call(x, y, given=z, **options)


def two_samples(call):
    return lambda table: call(table[::2], table[1::2])


CALLS = {
    "entropy": on(ix.entropy, 1),
    "entropy, 4": on(ix.entropy, 4),
    "divergence": on(two_samples(ix.divergence), 1),
    "divergence, 4": on(two_samples(ix.divergence), 4),
    "mutual_info": on(ix.mutual_info, 1, 1),
    "mutual_info, 3 + 3": on(ix.mutual_info, 3, 3),
    "mutual_info, given 2": on(conditional(ix.mutual_info), 1, 1, 2),
    "total_correlation": on(ix.total_correlation, 4),
    "mutual_info_scores": on(ix.mutual_info_scores, 30, 1),
    "mutual_info_scores, given": on(conditional(ix.mutual_info_scores), 6, 1, 1),
    "mutual_info_matrix": on(ix.mutual_info_matrix, 16),
    "lagged_mutual_info": on(ix.lagged_mutual_info, 1, 1, lags=range(10)),
    "transfer_entropy": on(ix.transfer_entropy, 1, 1),
    "transfer_entropy, history 5": on(ix.transfer_entropy, 1, 1, history=5),
    "active_information_storage": on(ix.active_information_storage, 1),
    "independence_test": on(ix.independence_test, 1, 1, n_resamples=99),
    "independence_test, given": on(conditional(ix.independence_test, n_resamples=99), 1, 1, 1),
    "two_sample_test": on(two_samples(partial(ix.two_sample_test, n_resamples=99)), 3),
    "o_information": on(ix.o_information, 4),
    "partial_information": on(ix.partial_information, 1, 1, 1),
    "search_subsets": on(ix.search_subsets, 10),
    "infer_network": on(ix.infer_network, 3, max_lag=2),
    "kernel.hsic": on(ix.kernel.hsic, 3, 3),
    "kernel.mmd_squared": on(two_samples(ix.kernel.mmd_squared), 3),
}


def seconds(call, arguments):
    """The CPU time of the better of two calls, or NaN if the data are refused."""
    times = []
    while len(times) < 2 and sum(times) < 1:
        start = time.process_time()
        try:
            call(*arguments)
        except (ValueError, TypeError):
            return np.nan
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="a regular expression for the calls' names")
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--correlation", type=float, default=0.5, help="of any two columns")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    ix.entropy(pl.DataFrame({"word": ["a", "b"] * 9}))  # loads what frames need
    rng = np.random.default_rng(0)
    own, shared = rng.normal(size=(options.rows, 32)), rng.normal(size=(options.rows, 1))
    table = own * (1 - options.correlation) ** 0.5 + shared * options.correlation**0.5
    for name, (call, widths) in CALLS.items():
        if not re.search(options.match, name):
            continue
        parts = np.split(table, np.cumsum(widths), axis=1)[:-1]
        call(*parts)  # loads whatever it imports
        plain = seconds(call, parts)
        found = {
            form: seconds(call, [make(part) for part in parts]) / max(plain, NEGLIGIBLE)
            for form, make in FORMS.items()
        }
        slowest = sorted((form for form in found if found[form] > 0), key=found.get)[:-4:-1]
        shown = ", ".join(f"{form} {found[form]:.1f}x" for form in slowest)
        print(f"| `{name}` | {plain * 1e3:.3g} ms | {shown} |", flush=True)


if __name__ == "__main__":
    main()
