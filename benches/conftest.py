"""Races infoxide against its peers in one run, and prints the table of ratios."""

import time
import warnings

import numpy as np
import pytest

BUDGET = 1.0  # seconds of repeats for each contender
ROWS = []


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
    """`race(work, ours, peers, target=, atol=)` adds one row to the table.

    `ours` and each value of `peers` take no arguments. With `atol`, every peer's result must be
    that close to ours.
    """

    def run(work, ours, peers, *, target=None, atol=None):
        time.sleep(0.2)
        first, value = timed(ours)
        benchmark.pedantic(ours, rounds=max(repeats(first), 2))
        times = {}
        for name, peer in ({} if request.config.getoption("--no-peers") else peers).items():
            times[name], theirs = best_time(peer)
            if atol is not None:
                np.testing.assert_allclose(value, theirs, rtol=0, atol=atol, err_msg=name)
        benchmark.extra_info.update(work=work, peers=times, target=target)
        ROWS.append((work, benchmark.stats["min"], times, target))

    return run


def show(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("\n| work | infoxide | fastest peer | its time | ratio | target |")
    write("|---|---|---|---|---|---|")
    for work, ours, times, target in ROWS:
        cells = [work, show(ours), "", "", "", ""]
        if times:
            peer = min(times, key=times.get)
            ratio = times[peer] / ours
            goal = "" if target is None else f"{target}x" + (" (missed)" if ratio < target else "")
            cells[2:] = [peer, show(times[peer]), f"{ratio:.1f}x", goal]
        write(f"| {' | '.join(cells)} |")
