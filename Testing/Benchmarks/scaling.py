"""How warpix's time grows with threads and voxels, what starting costs, and which back end is better."""

import argparse
import itertools
import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from programs import Cost, ours, run
from workloads import (
    BACK_ENDS,
    FINAL_TRANSFORM,
    LUNG,
    SECOND_STAGES,
    default_back_ends,
    elastix_arguments,
    environment_of,
    large_pair,
    launch,
    median_and_range,
    pair_in,
    positive,
    run_benchmark,
    stage_files,
)

CACHES = "WARPIX_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"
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

    def enlarged_pair(self, times: float) -> list[Path]:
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
        runs: dict[str, list[str | Path]] = {"everyday": ["-p", *self.everyday], "accurate": []}
        for device, name in itertools.product(self.devices, runs):
            command = [ours("warpix"), "register", *pair_in(LUNG), *runs[name], "-o", self.scratch / "first"]
            seconds = []
            for _ in range(self.repeats):
                # The drivers keep caches of their own.
                folder = tempfile.mkdtemp(dir=self.scratch)
                empty = {cache: f"{folder}/{cache}" for cache in CACHES} | {"WARPIX_SHARED_CACHE": ""}
                seconds.append(run(command, environment_of(device) | empty).seconds)
            print(f"A first {name} run on {device}, with empty caches, s: {median_and_range(seconds)}")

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

    def jobs(self) -> dict[str, list[str | Path]]:
        """The arguments of warpix for each."""
        out = self.scratch / "choice"
        lung, small, large = pair_in(LUNG), self.enlarged_pair(1 / 27), pair_in(large_pair(self.scratch))
        jobs: dict[str, list[str | Path]] = {}
        for workload in SECOND_STAGES:
            pair, stages = large if workload == "large" else lung, stage_files(workload, None, self.scratch)
            jobs[workload] = ["register", *pair, "-p", *stages, "-o", out]
        for name, pair in ("lung", lung), ("small", small):
            for preset in "rigid", "affine", "bspline", "accurate":
                jobs[f"{preset}, {name}"] = ["register", *pair, "--preset", preset, "-o", out]
        for name, pair in ("10 lungs", self.enlarged_pair(10)), ("large", large):
            folder, result = self.scratch / f"transform of {name}", out / "image.mha"
            launch(self.devices[0], "elastix", elastix_arguments(pair, self.everyday), folder)
            jobs[f"apply, {name}"] = ["transform", folder / FINAL_TRANSFORM, "--image", pair[1], "-o", result]
        jobs["Gaussian, large"] = ["filter", "gaussian", "--sigma", "4", large[0], out / "image.mha"]
        return jobs

    def print_choices(self) -> None:
        """The last column is the time with no device chosen over that of the better back end."""
        columns = "{:<18} {:>7} {:>8} {:>8} {:>8} {:>6} {:>9}"
        print("\n" + columns.format("seconds", "threads", "native", "GPU", "default", "takes", "of better"))
        choices = (
            environment_of("native"),
            environment_of("gpu"),
            environment_of("native") | {"WARPIX_DEVICE": ""},
        )
        thread_counts = sorted({min(count, len(os.sched_getaffinity(0))) for count in (2, 4, 16)})
        for job, arguments in self.jobs().items():
            run([ours("warpix"), *arguments], environment_of("gpu"), (0, 3))  # fills the program cache
            for threads in thread_counts:
                command = [ours("warpix"), *arguments, "--threads", str(threads)]
                costs = [[run(command, choice, (0, 3)) for _ in range(self.repeats)] for choice in choices]
                native, gpu, default = (statistics.median(seconds_of(own)) for own in costs)
                taken = "native" if "too small" in costs[-1][0].output else "GPU"
                figures = (
                    f"{native:.2f}",
                    f"{gpu:.2f}",
                    f"{default:.2f}",
                    taken,
                    f"{default / min(native, gpu):.2f}",
                )
                print(columns.format(job, threads, *figures), flush=True)

    def print_all(self) -> None:
        self.print_starts()
        self.print_threads()
        self.print_growth()
        if "gpu" in self.devices:
            self.print_choices()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one"
    )
    parser.add_argument("--repeats", type=positive, default=3, help="timed runs of each job (default: 3)")
    chosen = parser.parse_args()
    run_benchmark(lambda scratch: Scaling(chosen, scratch).print_all())
