"""Rebuild the weights of the shipped corrector. Run it again to resume after a kill."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from ._corpus import TraceCorpus
from ._corrector import PRETRAINED, TCCorrector

# All four bounds are no more accurate than these two, and take twice as long to estimate with.
SHIPPED_BOUNDS = ("infonce", "club")


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--problems", type=int, default=2000, help="size of the corpus (%(default)s)")
    add("--cache", type=Path, default=".corpus_cache", help="folder for shards (%(default)s)")
    add("--shard-size", type=int, default=200, help="problems that train at once (%(default)s)")
    add("--device", default="cpu", help="torch device for the critics (%(default)s)")
    add("--jobs", type=int, default=torch.get_num_threads(), help="processes (%(default)s)")


def processes(jobs: int) -> ProcessPoolExecutor:
    """Workers with one thread each, which suits small tensors better than shared threads."""
    return ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m infoxide.nn.corrector", description=__doc__)
    add_corpus_options(parser)
    parser.add_argument("--output", type=Path, default=PRETRAINED, help="(%(default)s)")
    options = parser.parse_args()
    try:
        options.output.parent.mkdir(parents=True, exist_ok=True)
        with processes(options.jobs) as executor:
            corpus = TraceCorpus.generate(
                options.problems,
                shard_size=options.shard_size,
                cache=options.cache,
                device=options.device,
                executor=executor,
            )
        TCCorrector.fit(corpus, bounds=SHIPPED_BOUNDS).save(options.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"wrote {options.output}")


if __name__ == "__main__":
    main()
