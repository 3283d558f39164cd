"""How warpix's time grows with threads and voxels, what starting costs, and when a GPU repays its start."""

import argparse
import os
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from programs import Cost, ours, run
from workloads import (
    BACK_ENDS,
    FINAL_TRANSFORM,
    LUNG,
    default_back_ends,
    elastix_arguments,
    large_pair,
    launch,
    median_and_range,
    pair_in,
    positive,
    run_benchmark,
    stage_files,
)

GRID = """\
(Transform "TranslationTransform")
(NumberOfParameters 3)
(TransformParameters 0 0 0)
(Size {size})
(Spacing {spacing})
(Origin {origin})
(ResultImagePixelType "short")
(ResultImageFormat "mha")
"""


def header_numbers(image: Path, key: str) -> list[float]:
    with image.open("rb") as file:
        line = next(line for line in file if line.startswith(key.encode()))
    return [float(word) for word in line.split()[2:]]


def seconds_of(costs: Sequence[Cost]) -> list[float]:
    return [cost.seconds for cost in costs]


class Scaling:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.repeats: int = options.repeats
        self.scratch = scratch
        self.back_ends: list[str] = options.back_ends or default_back_ends(scratch)
        self.devices = [back_end for back_end in self.back_ends if back_end != "native"]
        self.everyday = stage_files("everyday", None, scratch)

    def time(self, back_end: str, arguments: Sequence[str | Path], program: str = "elastix") -> list[Cost]:
        warm_ups = 0 if back_end == "native" else 1
        runs = range(warm_ups + self.repeats)
        return [launch(back_end, program, arguments, self.scratch / program) for _ in runs][warm_ups:]

    def enlarged_pair(self, times: int) -> list[Path]:
        """The lung pair with that many times its voxels."""
        folder = self.scratch / f"times-{times}"
        if folder.exists():
            return pair_in(folder)
        folder.mkdir()
        for image in pair_in(LUNG):
            size, spacing = header_numbers(image, "DimSize"), header_numbers(image, "ElementSpacing")
            finer = [round(length * times ** (1 / 3)) for length in size]
            steps = [
                step * (old - 1) / (new - 1) for step, old, new in zip(spacing, size, finer, strict=True)
            ]
            fields = {"size": finer, "spacing": steps, "origin": header_numbers(image, "Offset")}
            grid = folder / "grid.txt"
            grid.write_text(GRID.format(**{key: " ".join(map(str, row)) for key, row in fields.items()}))
            launch("native", "transformix", ["-in", image, "-tp", grid], folder / "made")
            (folder / "made" / "result.mha").rename(folder / image.name)
        return pair_in(folder)

    def print_starts(self) -> None:
        milliseconds = [1000 * run([ours("elastix"), "--version"]).seconds for _ in range(21)]
        print(f"Start to exit of elastix --version, ms: {median_and_range(milliseconds, 1)}")
        arguments = elastix_arguments(pair_in(LUNG), self.everyday)
        for device in self.devices:
            seconds = []
            for repeat in range(self.repeats):
                # The drivers keep caches of their own.
                empty = {
                    "WARPIX_CACHE_DIR": f"{self.scratch}/{device}-{repeat}",
                    "CUDA_CACHE_PATH": f"{self.scratch}/driver-{repeat}",
                    "POCL_CACHE_DIR": f"{self.scratch}/pocl-{repeat}",
                }
                seconds.append(launch(device, "elastix", arguments, self.scratch / "first", empty).seconds)
            print(f"A first everyday run on {device}, with empty caches, s: {median_and_range(seconds)}")

    def print_threads(self) -> None:
        columns = "{:<9} {:>24} {:>24} {:>9}"
        print(
            "\n"
            + columns.format(
                "native", "1 thread, s", f"{len(os.sched_getaffinity(0))} threads, s", "speed-up"
            )
        )
        for workload, folder in (("dense", LUNG), ("large", large_pair(self.scratch))):
            arguments = elastix_arguments(pair_in(folder), stage_files(workload, None, self.scratch))
            one, every = (
                seconds_of(self.time("native", [*arguments, *limit])) for limit in (["-threads", "1"], [])
            )
            gain = statistics.median(one) / statistics.median(every)
            print(
                columns.format(workload, median_and_range(one), median_and_range(every), f"{gain:.1f}"),
                flush=True,
            )

    def print_growth(self) -> None:
        columns = "{:<10} {:>7} {:>24} {:>7} {:>8} {:>7}"
        print("\n" + columns.format("everyday", "voxels", "seconds", "growth", "peak MB", "growth"))
        for back_end in self.back_ends:
            figures = []
            for times in (1, 3, 10):
                costs = self.time(back_end, elastix_arguments(self.enlarged_pair(times), self.everyday))
                seconds, peak = statistics.median(seconds_of(costs)), max(cost.peak_bytes for cost in costs)
                figures.append((seconds, peak))
                print(
                    columns.format(
                        back_end,
                        f"{times}x",
                        median_and_range(seconds_of(costs)),
                        f"{seconds / figures[0][0]:.1f}x",
                        f"{peak / 1e6:.0f}",
                        f"{peak / figures[0][1]:.1f}x",
                    ),
                    flush=True,
                )

    def shortened(self, share: float) -> list[Path]:
        copies = [self.scratch / f"short-{stage.name}" for stage in self.everyday]
        for stage, copy in zip(self.everyday, copies, strict=True):
            copy.write_text(
                re.sub(
                    r"(?<=MaximumNumberOfIterations )\d+",
                    lambda count: str(round(share * int(count[0]))),
                    stage.read_text(),
                )
            )
        return copies

    def print_break_even(self) -> None:
        columns = "{:<34}" + " {:>22}" * (1 + len(self.devices))

        def print_row(job: str, program: str, arguments: Sequence[str | Path]) -> None:
            rows = [
                self.time(back_end, [*arguments, "-threads", "2"], program)
                for back_end in ["native", *self.devices]
            ]
            print(columns.format(job, *(median_and_range(seconds_of(costs)) for costs in rows)), flush=True)

        print("\n" + columns.format("on 2 threads, s", "native", *self.devices))
        for share in (0.1, 0.25, 0.5, 1):
            print_row(
                f"everyday, {share:.0%} of the iterations",
                "elastix",
                elastix_arguments(pair_in(LUNG), self.shortened(share)),
            )
        for times in (3, 10):
            pair, folder = self.enlarged_pair(times), self.scratch / "transform"
            launch("native", "elastix", elastix_arguments(pair, self.everyday), folder)
            print_row(
                f"apply, {times}x the lung's voxels",
                "transformix",
                ["-in", pair[1], "-tp", folder / FINAL_TRANSFORM],
            )

    def print_all(self) -> None:
        self.print_starts()
        self.print_threads()
        self.print_growth()
        if self.devices:
            self.print_break_even()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one"
    )
    parser.add_argument("--repeats", type=positive, default=3, help="timed runs of each job (default: 3)")
    chosen = parser.parse_args()
    run_benchmark(lambda scratch: Scaling(chosen, scratch).print_all())
