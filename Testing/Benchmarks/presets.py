"""Times the default preset on each back end, and it and the everyday workload on two cores."""

import argparse
import os
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import figures_after, ours, run
from workloads import (
    BACK_ENDS,
    ELASTIX,
    LUNG,
    SHARED,
    default_back_ends,
    elastix_arguments,
    environment_of,
    launch,
    median_and_range,
    pair_in,
    positive,
    run_benchmark,
    stage_files,
)

PAIRS = {"lung": pair_in(LUNG), "brains": [SHARED / "data" / "brain" / f"{name}_t1.nii.gz" for name in "ab"]}
COLUMNS = "{:<9} {:<18} {:>24} {:>24}"


@contextmanager
def two_cores() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def print_accurate(back_end: str, label: str, repeats: int, scratch: Path) -> None:
    environment = environment_of(back_end)
    for name, pair in PAIRS.items():
        # This fills the program cache too.
        warm = run([ours("warpix_warm_jobs"), str(repeats), *pair, "accurate"], environment)
        command: list[str | Path] = [ours("warpix"), "register", *pair, "-o", scratch / name]
        whole = [run(command, environment).seconds for _ in range(repeats)]
        times = median_and_range(whole), median_and_range(figures_after("seconds", warm.output))
        print(COLUMNS.format(name, label, *times), flush=True)


def print_everyday(repeats: int, scratch: Path) -> None:
    arguments = elastix_arguments(PAIRS["lung"], stage_files("everyday", None, scratch))
    original = launch(ELASTIX, "elastix", arguments, scratch / "everyday").seconds
    own = [launch("native", "elastix", arguments, scratch / "everyday").seconds for _ in range(repeats)]
    ratio = original / statistics.median(own)
    print(f"\neveryday on two cores, s: {median_and_range(own)}; elastix {original:.1f}; ratio {ratio:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one")
    add("--repeats", type=positive, default=3, help="timed runs of each job (default: 3)")
    options = parser.parse_args()

    def body(scratch: Path) -> None:
        back_ends = options.back_ends or default_back_ends(scratch)
        print(COLUMNS.format("accurate", "run by", "whole s", "warm s"))
        for back_end in back_ends:
            if back_end != "native" or len(os.sched_getaffinity(0)) > 2:
                print_accurate(back_end, back_end, options.repeats, scratch)
        if "native" in back_ends:
            with two_cores():
                print_accurate("native", "native, two cores", options.repeats, scratch)
                print_everyday(options.repeats, scratch)

    run_benchmark(body)


if __name__ == "__main__":
    main()
