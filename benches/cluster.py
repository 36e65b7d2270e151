"""Times one MI matrix on two local threads, and on two Dask workers of one thread each."""

import argparse
import time

import numpy as np
from distributed import Client, LocalCluster

import infoxide as ix


def timed(table, executor=None):
    start = time.perf_counter()
    matrix = ix.mutual_info_matrix(table, executor=executor)
    return time.perf_counter() - start, matrix


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--columns", type=int, default=640)
    size = parser.parse_args()
    rng = np.random.default_rng(1)
    table = rng.normal(size=(size.rows, size.columns)) + rng.normal(size=(size.rows, 1))
    ix.set_num_threads(2)
    local, expected = timed(table)
    print(f"two local threads: {local:.1f} s", flush=True)
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        remote, found = timed(table, client.get_executor())
    print(f"two Dask workers: {remote:.1f} s, {local / remote:.0%} of that speed")
    print(f"same bits: {np.array_equal(found, expected)}")


if __name__ == "__main__":
    main()
