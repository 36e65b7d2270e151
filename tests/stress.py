"""Runs heavy calls under memory caps, interrupts, growth and repetition. Linux only.

    python tests/stress.py memory|interrupt|growth|leaks [--quick] [--only TEXT]

Each case runs in a forked child, since a fault would end or bloat the process.
"""

import argparse
import gc
import os
import re
import resource
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

# The allocator would otherwise take a gigabyte of address space at once, and no cap would bite.
os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")

import numpy as np
import scipy.linalg
import scipy.spatial
import scipy.special
import scipy.stats  # noqa: F401 (a library cannot be loaded under a cap)

import infoxide as ix

# Each call, on the columns x, y and z of X, with: X's width, the rows at which it takes about
# 200 MB, and those at which it is typically used.
CALLS = {
    "ix.mutual_info(x, y)": (2, 3_000_000, 100_000),
    "ix.mutual_info(x.round(1), y.round(1), method=ix.KNN(variant=2))": (2, 1_500_000, 20_000),
    "ix.mutual_info(x, y > 0, given=z > 0)": (3, 2_000_000, 100_000),
    "ix.mutual_info(x, y, given=z)": (3, 1_000_000, 10_000),
    "ix.mutual_info(X[:, :16], X[:, 16:], method='knn')": (32, 150_000, 2_000),
    "ix.mutual_info(X[:, :4], X[:, 4:], method='gaussian')": (8, 1_500_000, 100_000),
    "ix.mutual_info(X[:, :3], X[:, 3:], method='edge')": (6, 4_000_000, 100_000),
    "ix.mutual_info(x, y, method='kde')": (2, 250_000, 2_000),
    "ix.mutual_info(*map(ix.labels, (X.T * len(X) / 99).round()))": (2, 4_000_000, 100_000),
    "ix.mutual_info(X[:, :8], X[:, 8:], method=ix.Critic(0.01))": (16, 500_000, 1_000),
    "ix.entropy(X)": (3, 1_500_000, 20_000),
    "ix.divergence(X[::2], X[1::2])": (2, 2_000_000, 20_000),
    "ix.mutual_info_scores(X[:, 1:], x)": (100, 200_000, 5_000),
    "ix.mutual_info_matrix(X)": (30, 500_000, 2_000),
    "ix.lagged_mutual_info(x, y, lags=range(10))": (2, 1_000_000, 10_000),
    "ix.independence_test(x, y, n_resamples=99)": (2, 2_000_000, 1_000),
    "ix.independence_test(x, y, method='hsic', n_resamples=99)": (2, 200_000, 2_000),
    "ix.two_sample_test(X[::2], X[1::2], n_resamples=99)": (2, 100_000, 1_000),
    "ix.kernel.hsic(X[:, 1:], x)": (40, 400_000, 2_000),
    "ix.matrix.entropy(x)": (1, 500_000, 10_000),
    "ix.matrix.entropy(X)": (20, 8_000, 3_000),
    "ix.matrix.spectrum(X)": (20, 6_000, 300),
}
REFUSED, SPENT = 3, 4


def prepare(call, rows):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((rows, CALLS[call][0]))
    X += rng.standard_normal((rows, 1))
    names = {"ix": ix, "X": X, **dict(zip("xyz", X.T, strict=False))}
    code = compile(call, call, "eval")
    return lambda: eval(code, names)


def status(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def in_child(task, *arguments):
    """The exit code of a child that runs `task`."""
    if (child := os.fork()) == 0:
        try:
            os._exit(task(*arguments) or 0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def capped(run, megabytes, seconds):
    _ = ix.mutual_info(np.arange(99.0), np.sin(np.arange(99)))  # starts the threads
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + megabytes * 2**20,) * 2)
    signal.signal(signal.SIGPROF, lambda *_: os._exit(SPENT))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        run()
    except MemoryError:
        return REFUSED


def memory(call, quick):
    """With any amount of memory left, the call goes on or raises a MemoryError."""
    run, codes = prepare(call, CALLS[call][1]), {}
    for megabytes in (70, 140) if quick else [round(50 * 1.3**step) for step in range(12)]:
        codes[megabytes] = in_child(capped, run, megabytes, 0.2 if quick else 2)
        if codes[megabytes] in (0, SPENT):
            break
    crashes = [cap for cap, code in codes.items() if code not in (0, REFUSED, SPENT)]
    refused = max((cap for cap, code in codes.items() if code == REFUSED), default=0)
    print(f"refused up to {refused:3} MB, crashed at {crashes or 'no cap'}: {call}")
    return bool(crashes)


def interrupt(call, quick):
    """The longest wait for a signal handler, in the first seconds of a large call."""
    rows = CALLS[call][1] * (1 if quick else 4)
    run, times = prepare(call, rows), [time.thread_time()]

    def note(*_):
        times.append(time.thread_time())
        if times[-1] - times[0] > (0.5 if quick else 3):
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGPROF, note)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        run()
    except KeyboardInterrupt:
        pass
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    wait = np.diff([*times, time.thread_time()]).max()
    print(f"{wait:5.2f} s: {call}")
    megabytes = 8 * rows * CALLS[call][0] / 1e6
    return int(wait > 0.5 * max(megabytes / 100, 1))


def growth(call, quick):
    """What ten times the rows cost."""
    seconds, rows = [], CALLS[call][2]
    for run, repeats in (prepare(call, rows), 3), (prepare(call, 10 * rows), 1 if quick else 2):
        seconds.append(min(cpu_seconds(run) for _ in range(repeats)))
    print(f"{seconds[1] / seconds[0]:4.0f} times from {rows:7,} rows: {call}")


def cpu_seconds(run):
    start = time.process_time()
    run()
    return time.process_time() - start


def leaks(call, quick):
    """What repeated calls keep, once the caches are warm."""
    run, repeats = prepare(call, max(CALLS[call][2] // 100, 100)), 60 if quick else 10_000

    def after(calls):
        for _ in range(calls):
            run()
        gc.collect()
        sys._clear_type_cache()  # it keeps thousands of attribute names alive
        return np.array([sys.getallocatedblocks(), status("RssAnon")])

    gc.freeze()
    before = after(repeats // 2 if quick else 500)
    objects, size = after(repeats) - before
    print(f"{objects:4} objects and {size / 1e6:4.1f} MB after {repeats:,} calls: {call}")
    return int(objects >= repeats or size > 40e6)  # the allocator holds huge pages for a second


if __name__ == "__main__":
    checks = {check.__name__: check for check in (memory, interrupt, growth, leaks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", default="", help="the calls that contain this text")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    warnings.simplefilter("ignore", ix.EstimateWarning)
    _ = ix.kernel, ix.matrix, np.linalg.inv(np.eye(300))  # BLAS exits if its buffers are refused
    calls = [call for call in CALLS if options.only in call]
    sys.exit(sum(in_child(checks[options.check], call, options.quick) != 0 for call in calls))
