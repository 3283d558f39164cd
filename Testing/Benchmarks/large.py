"""The default preset on large pairs of nuclei: error, time and the host's memory, beside their targets.

The original transformix maps the points. A pair and its result take up to 26 GB in the temporary folder.
"""

import argparse
import math
import re
import shutil
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from points import map_points, mean_distance, read_points
from presets import two_cores
from programs import ours, run
from workloads import SHARED, default_back_ends, environment_of, pair_in, run_benchmark

COLUMNS = "{:<16} {:<24} {:>13} {:>11} {:>13} {:>12} {:>16}"
MOST_ERROR = 0.3


@dataclass(frozen=True)
class Case:
    size: tuple[int, ...]
    back_end: str
    seconds: float | None = None  # the targets
    gigabytes: float | None = None
    caps: dict[str, str] = field(default_factory=dict)


CASES = {
    "cube": Case((1024, 1024, 1024), "gpu", 10, 8),
    "light-sheet": Case((2048, 2048, 1024), "gpu", 45, 8, {"WARPIX_DEVICE_MEMORY": "8G"}),
    "slide": Case((30_000, 30_000), "gpu", 20, 4),
    "two-cores": Case((512, 512, 512), "native", 180, 0.6, {"WARPIX_HOST_MEMORY": "400M"}),
    # With the first two, these show how the time grows.
    "small": Case((736, 736, 736), "gpu"),
    "middling": Case((1280, 1280, 1280), "gpu"),
}


def make_pair(case: Case, seed: int, folder: Path) -> list[Path]:
    run([sys.executable, SHARED / "tools/make-nuclei-pair", folder, *map(str, case.size), f"--seed={seed}"])
    if len(case.size) > 2:
        return pair_in(folder)
    for image in pair_in(folder):
        run([sys.executable, Path(__file__).with_name("slide.py"), image, *map(str, case.size)])
        image.unlink()
    return [image.with_suffix(".tif") for image in pair_in(folder)]


def beside(figure: str, target: float | None) -> str:
    return figure if target is None else f"{figure} ({target:g})"


def measure(case: Case, seed: int, folder: Path) -> str:
    pair, out = make_pair(case, seed, folder), folder / "out"
    environment = environment_of(case.back_end) | case.caps
    if case.back_end != "native":  # fills the program cache
        run([ours("warpix"), "register", *pair, "-o", out], environment)
        shutil.rmtree(out)
    with two_cores() if case.back_end == "native" else nullcontext():
        cost = run([ours("warpix"), "register", *pair, "-o", out], environment)
    here, there = (read_points(folder / f"{side}-points.txt") for side in ("fixed", "moving"))
    error = mean_distance(map_points(out / "TransformParameters.1.txt", here), there)
    (finest,) = re.findall(r"^The refinement \w+ at (\S+)", cost.output, re.MULTILINE)
    return COLUMNS.format(
        "x".join(map(str, case.size)),
        ", ".join(
            [case.back_end.replace("native", "two cores"), *(f"cap {cap}" for cap in case.caps.values())]
        ),
        beside(f"{error:.3f}", MOST_ERROR),
        beside(f"{cost.seconds:.1f}", case.seconds),
        beside(f"{cost.peak_bytes / 1e9:.2f}", case.gigabytes),
        f"{cost.seconds / math.prod(case.size) * 1e9:.1f}",
        finest,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, help="default: all that this machine can run")
    parser.add_argument("--seed", type=int, default=0, help="of the pairs")
    options = parser.parse_args()

    def body(scratch: Path) -> None:
        back_ends = [] if options.cases else default_back_ends(scratch)
        print(COLUMNS.format("voxels", "run by", "error", "whole s", "host GB", "s/gigavoxel", "refined to"))
        for name in options.cases or [name for name, case in CASES.items() if case.back_end in back_ends]:
            print(measure(CASES[name], options.seed, scratch / name), flush=True)
            shutil.rmtree(scratch / name)

    run_benchmark(body)


if __name__ == "__main__":
    main()
