"""Races infoxide against its peers in one run, and prints the table of ratios."""

import os
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest

BUDGET = float(os.environ.get("BENCH_SECONDS", 1))  # seconds of repeats for each contender
ROWS, PEAKS = [], []
ALONE = """
import time, numpy as np, infoxide as ix
def kilobytes(field):
    return int(next(line.split()[1] for line in open("/proc/self/status") if field in line))
{setup}
open("/proc/self/clear_refs", "w").write("5")  # resets the peak
before, start = kilobytes("VmRSS"), time.perf_counter()
{call}
print(time.perf_counter() - start, (kilobytes("VmHWM") - before) * 1024 / 1e9)
"""


def pytest_addoption(parser):
    parser.addoption("--no-peers", action="store_true", help="time infoxide alone")


def timed(call):
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def repeats(seconds):
    return int(min(BUDGET / seconds, 200))


def best_time(call):
    """The best of as many calls as fit the budget, and the value."""
    time.sleep(0.2)  # let the last contender's threads stop spinning
    with warnings.catch_warnings(action="ignore"):
        first, value = timed(call)
        again = max(repeats(first), first < 5 * BUDGET)
        return min([first] + [timed(call)[0] for _ in range(again)]), value


@pytest.fixture
def race(benchmark, request):
    """`race(work, ours, peers, target=, atol=, share=)` adds one row to the table.

    `ours` and each value of `peers` take no arguments. With `atol`, every peer's result must be
    that close to ours. Peers that do only a `share` of the work have their times scaled up.
    """

    def run(work, ours, peers, *, target=None, atol=None, share=1):
        time.sleep(0.2)
        first, value = timed(ours)
        benchmark.pedantic(ours, rounds=max(repeats(first), 2))
        times = {}
        for name, peer in ({} if request.config.getoption("--no-peers") else peers).items():
            seconds, theirs = best_time(peer)
            times[name] = seconds / share
            if atol is not None:
                np.testing.assert_allclose(value, theirs, rtol=0, atol=atol, err_msg=name)
        benchmark.extra_info.update(work=work, peers=times, target=target)
        ROWS.append((work, benchmark.stats["min"], times, target))

    return run


@pytest.fixture
def alone(benchmark):
    """`alone(work, setup, call, gigabytes=)` runs code in a new process, and notes its peak."""
    if sys.platform != "linux":
        pytest.skip("reads the peak memory from /proc")

    def run(work, setup, call, *, gigabytes):
        command = [sys.executable, "-c", ALONE.format(setup=setup, call=call)]
        printed = benchmark.pedantic(subprocess.check_output, (command,))
        seconds, peak = map(float, printed.split())
        goal = f"target {gigabytes} GB" + (", missed" if peak > gigabytes else "")
        PEAKS.append(f"{work}: {show(seconds)} cold, {peak:.2f} GB beyond its input ({goal})")

    return run


def show(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def show_ratio(ratio):
    return f"{ratio:.2g}x" if ratio < 10 else f"{ratio:.0f}x"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(
        "\n| work | infoxide | fastest peer | its time | ratio | other peers |\n" + "|---" * 6 + "|"
    )
    below = []
    for work, ours, times, target in ROWS:
        cells = [work, show(ours), "", "", "", ""]
        if times:
            peer, *others = sorted(times, key=times.get)
            ratio = times[peer] / ours
            rest = ", ".join(f"{name} {show_ratio(times[name] / ours)}" for name in others)
            cells[2:] = [peer, show(times[peer]), show_ratio(ratio), rest]
            below += [f"below its goal of {target}x: {work}"] * (ratio < (target or 0))
        write(f"| {' | '.join(cells)} |")
    write("\n".join(["", *PEAKS, *below]))
