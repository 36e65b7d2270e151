"""Threads, forks and interrupts."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infoxide as ix

_rng = np.random.default_rng(0)
X = _rng.normal(size=(20_000, 6)) + _rng.normal(size=(20_000, 1))
LABELS = _rng.integers(30, size=(2, 300_000))
CALLS = [
    lambda: ix.mutual_info(X[:, 0], X[:, 1].round(1)),
    lambda: ix.mutual_info(X[:5000, :2], X[:5000, 2], given=X[:5000, 3] > 0),
    lambda: ix.mutual_info(*LABELS),
    lambda: ix.mutual_info(X[:, :3], X[:, 3:], method="gaussian"),
    lambda: ix.mutual_info(X[:3000, 0], X[:3000, 1], method="kde"),
    lambda: ix.total_correlation(X[:, :3], method="edge"),
    lambda: ix.entropy(X[:, :2]),
    lambda: ix.divergence(X[:9000, :2], X[9000:, 2:4]),
    lambda: ix.mutual_info_matrix(X[:3000]).tolist(),
]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture(autouse=True)
def _restore_threads():
    yield
    ix.set_num_threads(None)


def at_threads(count):
    ix.set_num_threads(count)
    return [call() for call in CALLS]


def start(code):
    script = "import os, resource, signal, numpy as np, infoxide as ix\n" + textwrap.dedent(code)
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)


def test_every_thread_count_gives_the_same_bits():
    assert at_threads(1) == at_threads(2) == at_threads(5)


def test_python_threads_may_call_at_once():
    expected = at_threads(3)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda call: call(), CALLS * 2)) == expected * 2


def test_global_random_state_is_neither_read_nor_set():
    def with_seed(seed):
        np.random.seed(seed)  # noqa: NPY002
        return at_threads(1), np.random.random()  # noqa: NPY002

    (first, after), (second, _) = with_seed(1), with_seed(2)
    assert first == second
    assert after == np.random.RandomState(1).random()


@posix
def test_a_forked_child_can_estimate_after_its_parent():
    code = """
        ix.set_num_threads(3)
        x, y = np.random.default_rng(1).normal(size=(2, 50_000))
        value = ix.mutual_info(x, y)
        if os.fork() == 0:
            signal.alarm(60)
            print(ix.mutual_info(x, y) == value, flush=True)
            os._exit(0)
        os.wait()
    """
    assert start(code).communicate()[0] == "True\n"


@posix
@pytest.mark.parametrize(
    "call",
    [
        "ix.mutual_info(x[:, :16], x[:, 16:], method='knn')",
        "ix.mutual_info(x[:, 0], x[:, 1], method='kde')",
        "ix.mutual_info_matrix(x.reshape(-1, 1000))",
        "ix.mutual_info(x[:50_000, :16], x[:50_000, 16:], method=ix.Critic(effort=50))",
        "ix.kernel.hsic(x[:, :16], x[:, 16:])",
        "ix.matrix.entropy(x[:100_000])",
        "ix.wasserstein(x[:, :2], x[:50, 2:4])",
        "ix.independence_test(x[:5000, 0], x[:5000, 1], n_resamples=10**7)",
    ],
)
def test_ctrl_c_stops_a_long_call_and_leaves_the_library_usable(call):
    """Each call would take minutes. The signal comes after a second of its CPU time."""
    code = f"""
        ix.set_num_threads(2)
        x = np.random.default_rng(1).random((400_000, 32))
        signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 1)
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
        try:
            {call}
        except KeyboardInterrupt:
            print(round(abs(ix.mutual_info(x[:5000, 0], x[:5000, 1])), 1))
    """
    assert start(code).communicate()[0] == "0.0\n"
