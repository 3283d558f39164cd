"""Times warpix beside the original elastix on a lung CT pair, and measures the landmark error of both."""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from metaimage import Difference, difference
from points import map_points, mean_distance, read_points
from programs import ROOT, Cost, ProgramError, ours, peer, run

SHARED = ROOT.parent / "shared"
LUNG = SHARED / "data" / "lung"

SECOND_STAGES = {
    "everyday": "bspline.txt",
    "dense": "bspline-dense.txt",
    "bending": "bspline-bending.txt",
    "large": "bspline.txt",
}
WORKLOADS = [*SECOND_STAGES, "apply"]
BACK_ENDS = ["native", "gpu", "opencl-cpu"]
ELASTIX = "elastix"  # the original, which takes the place of a back end in the table
FINAL_TRANSFORM = "TransformParameters.1.txt"

TINY_TRANSFORM = """\
(Transform "TranslationTransform")
(NumberOfParameters 3)
(TransformParameters 0 0 0)
(FixedImageDimension 3)
(MovingImageDimension 3)
(Size 8 8 8)
(FinalBSplineInterpolationOrder 1)
"""

COLUMNS = "{:<9} {:<10} {:>9} {:>15} {:>7} {:>8} {:>8} {:>14}  {}"
HEADINGS = (
    "workload",
    "run by",
    "median s",
    "least-most s",
    "ratio",
    "peak MB",
    "error mm",
    "difference",
    "device",
)
LEGEND = """\
Times are of whole processes; the ratio is elastix's median over that row's. The error is the mean landmark
distance. The difference is the largest between our result image and the one that the original transformix
makes from the same transform, with the count of voxels that differ by more than 1 in brackets.
"""


@dataclass
class Row:
    workload: str
    runner: str
    costs: list[Cost] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    difference: Difference | None = None
    device: str = ""

    @property
    def median(self) -> float:
        return statistics.median(cost.seconds for cost in self.costs)

    def text(self, baseline: float | None) -> str:
        times = [cost.seconds for cost in self.costs]
        return COLUMNS.format(
            self.workload,
            self.runner,
            f"{self.median:.3f}",
            f"{min(times):.3f}-{max(times):.3f}" if len(times) > 1 else "one run",
            f"{baseline / self.median:.1f}" if baseline else "-",
            f"{max(cost.peak_bytes for cost in self.costs) / 1e6:.0f}",
            f"{statistics.fmean(self.errors):.3f}" if self.errors else "-",
            f"{self.difference.largest} ({self.difference.voxels_above_one})" if self.difference else "-",
            self.device,
        )


def launch(runner: str, program: str, arguments: Sequence[str | Path], folder: Path) -> Cost:
    """Runs elastix or transformix into an empty folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if runner == ELASTIX:
        return run([peer(program), *arguments, "-out", folder])
    environment = {"WARPIX_DEVICE": runner, "WARPIX_REQUIRE_DEVICE": "0" if runner == "native" else "1"}
    return run([ours(program), *arguments, "-out", folder], environment)


def devices_named(log: Path) -> str:
    names = re.findall(r" was computed by (.*)\.$", log.read_text(), re.MULTILINE)
    return " + ".join(dict.fromkeys(names))


def landmark_error(transform: Path) -> float:
    mapped = map_points(transform, read_points(LUNG / "fixed-landmarks.txt"))
    return mean_distance(mapped, read_points(LUNG / "moving-landmarks.txt"))


def default_back_ends(scratch: Path) -> list[str]:
    """Native, and the GPU if a tiny job runs on it."""
    transform = scratch / "tiny.txt"
    transform.write_text(TINY_TRANSFORM)
    try:
        launch("gpu", "transformix", ["-in", LUNG / "moving.mha", "-tp", transform], scratch / "tiny")
    except ProgramError as error:
        cause = re.search(r"^ERROR: (.*)", str(error), re.MULTILINE)
        print(f"The GPU is left out. A trial said: {cause[1] if cause else error}\n")
        return ["native"]
    return ["native", "gpu"]


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.back_ends: list[str] = options.back_ends or default_back_ends(scratch)

    @cached_property
    def large_pair(self) -> Path:
        folder = self.scratch / "large-pair"
        run(["bash", SHARED / "tools" / "make-large-pair", folder, peer("transformix")])
        return folder

    @cached_property
    def large_transform(self) -> Path:
        """The one transform that every row of the apply workload uses."""
        folder = self.scratch / "large-transform"
        launch(self.back_ends[-1], "elastix", self.registration_arguments("large", None), folder)
        return folder / FINAL_TRANSFORM

    def images(self, workload: str) -> Path:
        return self.large_pair if workload in ("large", "apply") else LUNG

    def parameter_file(self, name: str, seed: int | None) -> Path:
        original = SHARED / "workloads" / name
        if seed is None:
            return original
        seeded = self.scratch / f"seed-{seed}-{name}"
        seeded.write_text(f"{original.read_text()}\n(RandomSeed {seed})\n")
        return seeded

    def registration_arguments(self, workload: str, seed: int | None) -> list[str | Path]:
        images = self.images(workload)
        arguments: list[str | Path] = ["-f", images / "fixed.mha", "-m", images / "moving.mha"]
        for name in ("affine.txt", SECOND_STAGES[workload]):
            arguments += ["-p", self.parameter_file(name, seed)]
        return arguments

    def time(self, row: Row, program: str, arguments: Sequence[str | Path]) -> Path:
        """Adds timed runs to the row, and returns the folder of the last."""
        folder = self.scratch / f"{row.runner}-{program}"
        repeats = self.options.elastix_repeats if row.runner == ELASTIX else self.options.repeats
        if row.runner != ELASTIX and not row.costs:
            launch(row.runner, program, arguments, folder)  # fills the program cache
        row.costs += [launch(row.runner, program, arguments, folder) for _ in range(repeats)]
        row.device = devices_named(folder / f"{program}.log")
        return folder

    def judge_image(self, row: Row, result: Path, transform: Path) -> None:
        if row.runner == ELASTIX or self.options.skip_difference:
            return
        folder = self.scratch / f"{ELASTIX}-transformix"
        if row.workload != "apply" or self.options.skip_elastix:  # else the timed run has left it there
            moving = self.images(row.workload) / "moving.mha"
            launch(ELASTIX, "transformix", ["-in", moving, "-tp", transform], folder)
        row.difference = difference(result, folder / "result.mha")

    def measure_registration(self, row: Row) -> None:
        for seed in self.options.seeds or [None]:
            folder = self.time(row, "elastix", self.registration_arguments(row.workload, seed))
            row.errors.append(landmark_error(folder / FINAL_TRANSFORM))
        self.judge_image(row, folder / "result.1.mha", folder / FINAL_TRANSFORM)

    def measure_apply(self, row: Row) -> None:
        arguments: list[str | Path] = ["-in", self.large_pair / "moving.mha", "-tp", self.large_transform]
        folder = self.time(row, "transformix", arguments)
        self.judge_image(row, folder / "result.mha", self.large_transform)

    def print_rows(self, workload: str) -> None:
        baseline = None
        for runner in self.back_ends if self.options.skip_elastix else [ELASTIX, *self.back_ends]:
            row = Row(workload, runner)
            if workload == "apply":
                self.measure_apply(row)
            else:
                self.measure_registration(row)
            if runner == ELASTIX:
                baseline = row.median
            print(row.text(baseline).rstrip(), flush=True)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS, help="default: all")
    add("--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one")
    add("--repeats", type=positive, default=3, help="timed runs of warpix for each seed (default: 3)")
    add("--elastix-repeats", type=positive, default=1, help="the same for elastix (default: 1)")
    add("--seeds", nargs="+", type=int, help="values of RandomSeed; the error is their mean")
    add("--skip-elastix", action="store_true", help="do not time the original programs")
    add("--skip-difference", action="store_true", help="do not compare result images")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if not (LUNG.is_dir() and (SHARED / "workloads").is_dir()):
        sys.exit(f"The benchmark needs data/lung and workloads in {SHARED}, which are absent. Try make demo.")
    ours("elastix")
    with tempfile.TemporaryDirectory(prefix="warpix-bench-") as scratch:
        benchmark = Benchmark(options, Path(scratch))
        print(f"{LEGEND}CPU cores: {len(os.sched_getaffinity(0))}\n")
        print(COLUMNS.format(*HEADINGS), flush=True)
        for workload in options.workloads:
            benchmark.print_rows(workload)


if __name__ == "__main__":
    try:
        main()
    except ProgramError as error:
        sys.exit(str(error))
