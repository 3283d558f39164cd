"""Runs published parameter files, in full and unedited, in warpix and in the original elastix."""

import argparse
import os
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from feature_images import six_features
from points import Point, map_points, mean_distance, read_points
from programs import ProgramError
from workloads import BACK_ENDS, ELASTIX, SHARED, default_back_ends, launch, positive, run_benchmark

DATA = SHARED / "data"
TRANSFORM = "TransformParameters.0.txt"


@dataclass(frozen=True)
class Pair:
    name: str
    fixed: Path
    moving: Path
    fixed_points: Path
    moving_points: Path
    affine: Path  # the parameter file that gives a B-spline its start


LUNG = Pair(
    "lung",
    DATA / "lung/fixed.mha",
    DATA / "lung/moving.mha",
    DATA / "lung/fixed-landmarks.txt",
    DATA / "lung/moving-landmarks.txt",
    SHARED / "workloads/affine.txt",
)
KIDNEY = Pair(
    "kidney",
    DATA / "histology/kidney_HE.jpg",
    DATA / "histology/kidney_PanCytokeratin.jpg",
    DATA / "histology/kidney_HE_points.txt",
    DATA / "histology/kidney_PanCytokeratin_points.txt",
    DATA / "zoo/default/Parameters_Affine.txt",
)
FIXED_MASK = DATA / "lung/fixed-mask.mha"


@dataclass(frozen=True)
class Case:
    file: str  # in the zoo
    pair: Pair = LUNG
    follows_affine: bool = False
    extra: Literal["mask", "points", "features"] | None = None

    @property
    def name(self) -> str:
        return Path(self.file).stem

    @property
    def inputs(self) -> list[Path]:
        masks = [FIXED_MASK] if self.extra == "mask" else []
        pair = self.pair
        images = [pair.fixed, pair.moving, pair.fixed_points, pair.moving_points, pair.affine]
        return [DATA / "zoo" / self.file, *images, *masks]


CASES = [
    Case("default/Parameters_Translation.txt"),
    Case("default/Parameters_Rigid.txt"),
    Case("Par0019/Parameters_RigidAMS.txt"),
    Case("Par0049/Par0049_stdTL-advanced.txt", follows_affine=True),
    Case("Par0035/Par0035.SPREAD.NMI.af.0.txt"),
    Case("Par0009/Parameters.Par0009.affine.txt"),
    Case("Par0009/Parameters.Par0009.elastic.txt", follows_affine=True),
    Case("Par0003/Par0003.bs-R3-ug.txt", follows_affine=True, extra="mask"),
    Case("Par0007/Parameters.MI.Coarse.Bspline_tuned.txt", follows_affine=True),
    Case("Par0015/Parameters.Par0015.expB.phantom.NC_EDM.bspline.txt", follows_affine=True, extra="points"),
    Case("Par0027/Parameters0027_Spline_MultiParametric.txt", follows_affine=True),
    Case("Par0035/Par0035.SPREAD.MI.bs.1.FASGD.txt", follows_affine=True),
    Case("Par0015/Parameters.Par0015.expA.patient.LNC.bspline.txt", follows_affine=True, extra="mask"),
    Case("Par0005/Par0005.aMI-PCA.txt", follows_affine=True, extra="features"),
    Case("default/Parameters_Affine.txt", KIDNEY),
    Case("Par0039/par_pairwise/par_real_data/par_pairwise_T1MOLLI-HEART.txt", KIDNEY, follows_affine=True),
]

COLUMNS = "{:<47} {:<7} {:<10} {:>8} {:>8} {:>8} {:>8}"
HEADINGS = ("file", "pair", "run by", "seconds", "ratio", "start", "error")
LEGEND = """\
Times are medians of whole processes; the ratio is elastix's time over that row's. The start and the error are
mean landmark distances before and after the run, in mm for the lung and in pixels for the kidney. B-splines
follow one affine transform, the same in every row. A file that takes points gets every second landmark, and
is judged by the others.
"""


def write_points(path: Path, points: Sequence[Point]) -> Path:
    rows = [" ".join(map(str, point)) for point in points]
    path.write_text("\n".join(["point", str(len(rows)), *rows, ""]))
    return path


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.back_ends: list[str] = options.back_ends or default_back_ends(scratch)

    def start_of(self, case: Case) -> Path | None:
        if not case.follows_affine:
            return None
        pair, folder = case.pair, self.scratch / f"start-{case.pair.name}"
        if not folder.exists():
            launch("native", "elastix", ["-f", pair.fixed, "-m", pair.moving, "-p", pair.affine], folder)
        return folder / TRANSFORM

    def file_of(self, case: Case) -> Path:
        published = DATA / "zoo" / case.file
        if self.options.iterations is None:
            return published
        text = re.sub(
            r"(?<=\(MaximumNumberOfIterations )[^)]*", str(self.options.iterations), published.read_text()
        )
        shortened = self.scratch / published.name
        shortened.write_text(text)
        return shortened

    def arguments_of(self, case: Case) -> list[str | Path]:
        pair = case.pair
        arguments: list[str | Path] = ["-p", self.file_of(case)]
        for flag, image in (("-f", pair.fixed), ("-m", pair.moving)):
            if case.extra != "features":
                arguments += [flag, image]
                continue
            for number, feature in enumerate(six_features(image, self.scratch)):
                arguments += [f"{flag}{number}", feature]
        if case.extra == "mask":
            arguments += ["-fMask", FIXED_MASK]
        if case.extra == "points":
            for flag, file in (("-fp", pair.fixed_points), ("-mp", pair.moving_points)):
                arguments += [flag, write_points(self.scratch / file.name, read_points(file)[::2])]
        start = self.start_of(case)
        return [*arguments, "-t0", start] if start else arguments

    @staticmethod
    def error_of(case: Case, transform: Path | None) -> float:
        judged = slice(1, None, 2) if case.extra == "points" else slice(None)
        points = read_points(case.pair.fixed_points)[judged]
        mapped = map_points(transform, points) if transform else points
        return mean_distance(mapped, read_points(case.pair.moving_points)[judged])

    def measure(self, case: Case, runner: str) -> tuple[float, float]:
        """The seconds and the error."""
        arguments, folder = self.arguments_of(case), self.scratch / runner
        if runner not in (ELASTIX, "native"):
            launch(runner, "elastix", arguments, folder)  # fills the program cache
        repeats = 1 if runner == ELASTIX else self.options.repeats
        times = [launch(runner, "elastix", arguments, folder).seconds for _ in range(repeats)]
        return statistics.median(times), self.error_of(case, folder / TRANSFORM)

    def print_rows(self, case: Case) -> bool:
        """Whether every run succeeded."""
        start = self.error_of(case, self.start_of(case))
        baseline = None
        succeeded = True
        for runner in self.back_ends if self.options.skip_elastix else [ELASTIX, *self.back_ends]:
            try:
                seconds, error = self.measure(case, runner)
            except ProgramError as problem:
                print(f"{case.name}, run by {runner}: {problem}", flush=True)
                succeeded = False
                continue
            if runner == ELASTIX:
                baseline = seconds
            ratio = f"{baseline / seconds:.1f}" if baseline else "-"
            figures = (f"{seconds:.2f}", ratio, f"{start:.2f}", f"{error:.2f}")
            print(COLUMNS.format(case.name, case.pair.name, runner, *figures), flush=True)
        return succeeded

    def print_table(self, cases: Sequence[Case]) -> None:
        print(f"{LEGEND}CPU cores: {len(os.sched_getaffinity(0))}\n")
        print(COLUMNS.format(*HEADINGS), flush=True)
        if unfinished := [case.name for case in cases if not self.print_rows(case)]:
            sys.exit(f"These did not run everywhere: {', '.join(unfinished)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--files", nargs="+", default=[""], metavar="TEXT", help="those whose name holds one; default: all")
    add("--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one")
    add("--repeats", type=positive, default=3, help="timed runs of warpix (default: 3)")
    add("--iterations", type=positive, help="at each resolution, in place of the file's")
    add("--skip-elastix", action="store_true", help="do not run the original elastix")
    add("--list-inputs", action="store_true", help="only print the data files that the runs read")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cases = [case for case in CASES if any(text in case.file for text in options.files)]
    if not cases:
        sys.exit("No file has such a name. They are:\n" + "\n".join(case.file for case in CASES))
    inputs = sorted({path for case in cases for path in case.inputs})
    if options.list_inputs:
        print(*inputs, sep="\n")
        return
    if absent := [str(path) for path in inputs if not path.is_file()]:
        sys.exit("The benchmark needs these files, which are absent:\n" + "\n".join(absent))
    run_benchmark(lambda scratch: Benchmark(options, scratch).print_table(cases))


if __name__ == "__main__":
    main()
