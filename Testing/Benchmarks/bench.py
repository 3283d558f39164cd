"""Times warpix beside elastix on a lung CT pair, and measures the landmark error of both."""

import argparse
import os
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from metaimage import Difference, difference
from programs import ROOT, Cost, figures_after, ours, run
from workloads import (
    BACK_ENDS,
    ELASTIX,
    FINAL_TRANSFORM,
    LUNG,
    WORKLOADS,
    default_back_ends,
    elastix_arguments,
    environment_of,
    landmark_error,
    large_pair,
    launch,
    median_and_range,
    pair_in,
    positive,
    run_benchmark,
    stage_files,
)

ITK_ELASTIX = "itk-elastix"
ITK_PYTHON = ROOT / "build" / ITK_ELASTIX / "bin" / "python"
PHASES = (
    "start-up",
    "reading",
    "pyramids",
    "step estimation",
    "iterations",
    "resampling",
    "writing",
    "other",
)

COLUMNS = "{:<9} {:<11} {:>24} {:>6} {:>22} {:>8} {:>8} {:>11}  {}"
HEADINGS = ("workload", "run by", "whole s", "ratio", "warm s", "peak MB", "error mm", "difference", "device")
PHASE_COLUMNS = "{:<9} {:<11}" + "".join(f" {{:>{max(len(phase), 7)}}}" for phase in PHASES)
LEGEND = """\
Times are medians, with their range. "Whole" is a process with its files, though for itk-elastix without
Python's imports. "Warm" is a further job in one process, from memory to memory. The ratio is elastix's whole
time over that row's. The error is the mean landmark distance. The difference is the largest between our
result and the original transformix's from the same transform, with the count of voxels above 1 in brackets.
"""


@dataclass
class Row:
    workload: str
    runner: str
    costs: list[Cost] = field(default_factory=list)
    warm_seconds: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    difference: Difference | None = None
    device: str = ""

    @property
    def median(self) -> float:
        return statistics.median(cost.seconds for cost in self.costs)

    def text(self, baseline: float | None) -> str:
        return COLUMNS.format(
            self.workload,
            self.runner,
            median_and_range([cost.seconds for cost in self.costs]),
            f"{baseline / self.median:.1f}" if baseline else "-",
            median_and_range(self.warm_seconds) if self.warm_seconds else "-",
            f"{max(cost.peak_bytes for cost in self.costs) / 1e6:.0f}",
            f"{statistics.fmean(self.errors):.3f}" if self.errors else "-",
            f"{self.difference.largest} ({self.difference.voxels_above_one})" if self.difference else "-",
            self.device,
        )


def devices_named(log: Path) -> str:
    names = re.findall(r" was computed by (.*)\.$", log.read_text(), re.MULTILINE)
    return " + ".join(dict.fromkeys(names))


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.back_ends: list[str] = options.back_ends or default_back_ends(scratch)
        self.profiles: list[str] = []

    @cached_property
    def large_transform(self) -> Path:
        """The one transform that every row of the apply workload uses."""
        folder = self.scratch / "large-transform"
        arguments = elastix_arguments(self.pair("large"), stage_files("large", None, self.scratch))
        launch(self.back_ends[-1], "elastix", arguments, folder)
        return folder / FINAL_TRANSFORM

    def pair(self, workload: str) -> list[Path]:
        return pair_in(large_pair(self.scratch) if workload in ("large", "apply") else LUNG)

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
            moving = self.pair(row.workload)[1]
            launch(ELASTIX, "transformix", ["-in", moving, "-tp", transform], folder)
        row.difference = difference(result, folder / "result.mha")

    def measure_registration(self, row: Row) -> None:
        pair = self.pair(row.workload)
        for seed in self.options.seeds or [None]:
            stages = stage_files(row.workload, seed, self.scratch)
            if row.runner == ITK_ELASTIX:
                folder = self.time_itk_elastix(row, [*pair, *stages])
            else:
                folder = self.time(row, "elastix", elastix_arguments(pair, stages))
            row.errors.append(landmark_error(folder / FINAL_TRANSFORM))
        if row.runner in BACK_ENDS:
            self.judge_image(row, folder / "result.1.mha", folder / FINAL_TRANSFORM)
            self.look_inside(row, pair, stages)

    def time_itk_elastix(self, row: Row, files: Sequence[Path]) -> Path:
        folder = self.scratch / ITK_ELASTIX
        folder.mkdir(exist_ok=True)
        for _ in range(self.options.elastix_repeats):
            cost = run([ITK_PYTHON, Path(__file__).with_name("itk_peer.py"), folder, *files])
            row.costs.append(Cost(figures_after("seconds", cost.output)[0], cost.peak_bytes))
        row.device = cost.output.splitlines()[-1]
        # Debian's transformix, which maps the landmarks, knows only the old spelling.
        transform = folder / FINAL_TRANSFORM
        transform.write_text(transform.read_text().replace("ParameterFileName", "ParametersFileName"))
        return folder

    def look_inside(self, row: Row, pair: Sequence[Path], stages: Sequence[Path]) -> None:
        """Times warm jobs, and the phases of a whole one."""
        environment = environment_of(row.runner)
        warm = run([ours("warpix_warm_jobs"), str(self.options.repeats), *pair, *stages], environment)
        row.warm_seconds = figures_after("seconds", warm.output)
        folder = self.scratch / "profile"
        whole = run(
            [ours("warpix"), "register", *pair, "-p", *stages, "-o", folder, "--profile"], environment
        )
        phases = [f"{figures_after(phase, whole.output)[0]:.0f}" for phase in PHASES]
        self.profiles.append(PHASE_COLUMNS.format(row.workload, row.runner, *phases))

    def measure_apply(self, row: Row) -> None:
        arguments: list[str | Path] = ["-in", self.pair("apply")[1], "-tp", self.large_transform]
        folder = self.time(row, "transformix", arguments)
        self.judge_image(row, folder / "result.mha", self.large_transform)

    def peers_of(self, workload: str) -> list[str]:
        if self.options.skip_elastix:
            return []
        if workload != "everyday":
            return [ELASTIX]
        if not (ITK_PYTHON.parents[1] / "requirements.txt").is_file():
            print(f"{ITK_ELASTIX} is left out: make bench has not installed it.")
            return [ELASTIX]
        return [ELASTIX, ITK_ELASTIX]

    def print_rows(self, workload: str) -> None:
        baseline = None
        for runner in [*self.peers_of(workload), *self.back_ends]:
            row = Row(workload, runner)
            if workload == "apply":
                self.measure_apply(row)
            else:
                self.measure_registration(row)
            if runner == ELASTIX:
                baseline = row.median
            print(row.text(baseline).rstrip(), flush=True)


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


def print_tables(options: argparse.Namespace, scratch: Path) -> None:
    benchmark = Benchmark(options, scratch)
    print(f"{LEGEND}CPU cores: {len(os.sched_getaffinity(0))}\n")
    print(COLUMNS.format(*HEADINGS), flush=True)
    for workload in options.workloads:
        benchmark.print_rows(workload)
    if benchmark.profiles:
        print("\nWhere the time of one whole run went, in ms, from warpix register --profile.\n")
        print(PHASE_COLUMNS.format("workload", "run by", *PHASES), *benchmark.profiles, "", sep="\n")


if __name__ == "__main__":
    chosen = parse_options()
    run_benchmark(lambda scratch: print_tables(chosen, scratch))
