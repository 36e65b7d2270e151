"""Past a limit, or short of memory, a call is refused and the process lives on."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")

# Each would take minutes or many gigabytes, if it started.
REFUSALS = {
    "ix.entropy(np.broadcast_to(1.0, 2**31))": "the limit is 2,147,483,647",
    "ix.entropy(normal(1_000_001), method='kde')": "to 1,000,000 rows",
    "ix.independence_test(normal(99), normal(99), n_resamples=10**9)": "at most 100,000,000",
    "ix.mutual_info_matrix(normal((20, 20_000)))": "20,000 columns would take",
    "ix.mutual_info_matrix(normal((20, 20_000)), method='knn')": "20,000 columns would take",
    "ix.matrix.gram(normal(30_000))": "30,000 x 30,000 would take",
    "ix.matrix.entropy(normal(30_000), tol=0)": "30,000 x 30,000 would take",
    "ix.wasserstein(*normal((2, 10_001, 2)))": "past the limit",
    "ix.wasserstein(normal((5 * 10**6, 2)), normal((20, 2)))": "20 rows would take",
    "ix.entropy(normal((10**6, 2)), method=ix.KNN(k=900_000))": "more memory than this process",
}
CAPPED = """
import resource, sys, numpy as np, infoxide as ix
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
normal = np.random.default_rng(1).standard_normal
for call in sys.argv[1:]:
    try:
        print(eval(call))
    except (MemoryError, ValueError) as error:
        print(error)
"""


def run(*arguments):
    # Each further thread would take address space, by the size of the machine.
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def test_refusals_come_at_once_under_two_gigabytes():
    for message, expected in zip(run("-c", CAPPED, *REFUSALS), REFUSALS.values(), strict=True):
        assert expected in message


def test_ten_million_rows_fit_in_two_gigabytes():
    [value] = run("-c", CAPPED, "ix.mutual_info(*normal((2, 10**7)))")
    assert float(value) == pytest.approx(0, abs=0.001)


def test_heavy_calls_raise_memory_error_instead_of_aborting():
    lines = run(Path(__file__).with_name("stress.py"), "memory", "--quick")
    assert sum("up to   0 MB" not in line for line in lines) > 15, "the caps must bite"


def test_repeated_calls_keep_nothing():
    assert len(run(Path(__file__).with_name("stress.py"), "leaks", "--quick")) > 20
