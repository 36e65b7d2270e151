"""The default and the tests on series, groups, trials, copies and weights.

Usage: python benches/significance/dependent_rows.py {bias,size,alarms,cost} [--sets N]
"""

import math
import time
from functools import partial

import numpy as np
from scipy.signal import butter, filtfilt, lfilter
from studies import run

import infoxide as ix

RESAMPLES, LEVEL = 39, 0.05
DEPENDENT_NATS = -math.log(0.6)


def series(rng, memory, *shape):
    """AR(1) series of unit variance, with time along the first axis."""
    noise = rng.normal(size=(shape[0] + 1_000, *shape[1:]))
    return lfilter([math.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[1_000:]


def estimate(x, y, **options):
    """A refusal counts as 0."""
    try:
        return ix.mutual_info(x, y, **options)
    except ValueError:
        return 0.0


def errors(rng):
    """For each kind of data: the error when x and y are independent, and when they are not."""
    subject, drawn = np.arange(200).repeat(10), rng.integers(2_000, size=2_000)
    pairs = {
        f"AR(0.95), 50 memory lengths, {d} + {d} columns": (series(rng, 0.95, 1_000, 2, d), {})
        for d in (1, 3, 10)
    }
    pairs["AR(0.99), 50 memory lengths"] = series(rng, 0.99, 5_000, 2, 1), {}
    smooth = filtfilt(*butter(4, 0.02), rng.normal(size=(3_500, 2, 1)), axis=0)[500:-500]
    pairs["smooth series, 70 memory lengths"] = smooth, {}
    visits = rng.normal(size=(200, 2, 1))[subject] + 0.05 * rng.normal(size=(2_000, 2, 1))
    pairs["200 subjects of 10 rows"] = visits, {"groups": subject}
    pairs["a bootstrap of 2,000 rows"] = rng.normal(size=(2_000, 2, 1))[drawn], {}
    found = {}
    for kind, (both, options) in pairs.items():
        x, y = both[:, 0], both[:, 1]
        found[f"{kind}: independent"] = estimate(x, y, **options)
        dependent = np.column_stack([0.8 * x[:, 0] + 0.6 * y[:, 0], y[:, 1:]])
        found[f"{kind}: 0.51 nats"] = estimate(x, dependent, **options) - DEPENDENT_NATS
    for d in (1, 3):
        walks = rng.normal(size=(2, 1_000, d)).cumsum(axis=1)
        found[f"random walks, {d} + {d} columns: independent"] = estimate(*walks)
    totals = rng.poisson(3, (2, 2_000)).cumsum(axis=1)
    found["running totals: independent"] = estimate(*totals)
    noisy = rng.normal(size=(2, 1_000)).cumsum(axis=1) + 6 * rng.normal(size=(2, 1_000))
    found["random walks under heavy noise: independent"] = estimate(*noisy)
    few = np.arange(20).repeat(30)
    trait, effect = rng.normal(size=(2, 20))[:, few]
    found["a trait of 20 subjects, not stated: independent"] = estimate(
        trait, effect + rng.normal(size=600)
    )
    sites = 5 * rng.normal(size=(2, 4))[:, few % 4] + rng.normal(size=(2, 600))
    found["4 groups with strong effects: independent"] = estimate(*sites, groups=few % 4)
    rows = np.r_[np.arange(3_000), rng.integers(60, size=2_880)]
    found["an oversampled class: independent"] = estimate(rng.normal(size=3_000)[rows], rows < 60)
    return found


def pvalues(rng):
    test = partial(ix.independence_test, n_resamples=RESAMPLES, rng=rng)
    compare = partial(ix.two_sample_test, n_resamples=RESAMPLES, rng=rng)
    subject = np.arange(40).repeat(rng.integers(3, 15, 40))
    visits = rng.normal(size=(2, 40))[:, subject] + 0.3 * rng.normal(size=(2, len(subject)))
    angle = np.arange(360) * 2 * np.pi / 24
    season = np.column_stack([np.sin(angle), np.cos(angle)])
    evoked = 2 * np.exp(-((np.arange(40) - 20) ** 2) / 50)
    trials = map(ix.trials, evoked + series(rng, 0.5, 40, 10, 2).T)
    transfer = ix.transfer_entropy(*trials, method="knn", pvalue=True, n_resamples=RESAMPLES)
    half = subject < 20
    results = {
        "AR(0.9) series": test(*series(rng, 0.9, 300, 2).T),
        "random walks": test(*rng.normal(size=(2, 300)).cumsum(axis=1)),
        "a shared season, given": test(*(2 * season + series(rng, 0.7, 360, 2)).T, given=season),
        "40 subjects of 3 to 14 rows": test(*visits, groups=subject),
        "a bootstrap": test(*rng.normal(size=(200, 2))[rng.integers(200, size=400)].T),
        "transfer entropy, 10 trials with an evoked response": transfer,
        "two samples, AR(0.9) of 1,000 rows": compare(*series(rng, 0.9, 1_000, 2).T),
        "two samples, AR(0.9) of 300 rows": compare(*series(rng, 0.9, 300, 2).T),
        "two samples, 20 subjects each": compare(
            visits[0, half], visits[0, ~half], groups=(subject[half], subject[~half])
        ),
    }
    return {kind: result.pvalue for kind, result in results.items()}


def alarms(rng):
    """Whether the search for memory changes a result on independent rows."""
    found = {}
    for rows in (50, 500):
        x, y = rng.normal(size=(2, rows))
        for name, call in (
            ("mutual information", partial(ix.mutual_info, x, y)),
            ("entropy", partial(ix.entropy, x)),
        ):
            found[f"{name}, {rows} rows"] = call() != call(theiler=0)
    return found


def seconds(call, repeats):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return time.process_time() - start


def costs(rng):
    """Ratios of processor time."""
    found = {}
    for rows in (100, 1_000, 20_000):
        call, repeats = partial(ix.mutual_info, *rng.normal(size=(2, rows))), 20_000 // rows
        checked, unchecked = (seconds(partial(call, theiler=w), repeats) for w in (None, 0))
        found[f"the search for memory, {rows:,} rows"] = checked / unchecked
    call = partial(ix.mutual_info, *series(rng, 0.99, 20_000, 2).T, method="knn")
    found["a window of 200, 20,000 rows"] = seconds(partial(call, theiler=200), 1) / seconds(
        call, 1
    )
    return found


STUDIES = {
    "bias": (errors, lambda v: f"{v.mean():+.3f} | {v.std():.3f}", 20),
    "size": (pvalues, lambda v: f"{np.mean(v <= LEVEL):.1%}", 1_000),
    "alarms": (alarms, lambda v: f"{v.mean():.2%}", 2_000),
    "cost": (costs, lambda v: f"{np.median(v):.2f}", 15),
}


if __name__ == "__main__":
    run(STUDIES, __doc__)
