"""The benchmarks' jobs on the lung pair, and how to run and score them."""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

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


def environment_of(back_end: str) -> dict[str, str]:
    return {"WARPIX_DEVICE": back_end, "WARPIX_REQUIRE_DEVICE": "0" if back_end == "native" else "1"}


def launch(
    runner: str,
    program: str,
    arguments: Sequence[str | Path],
    folder: Path,
    settings: Mapping[str, str] | None = None,
) -> Cost:
    """Runs elastix or transformix into an empty folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if runner == ELASTIX:
        return run([peer(program), *arguments, "-out", folder])
    return run([ours(program), *arguments, "-out", folder], {**environment_of(runner), **(settings or {})})


def stage_files(workload: str, seed: int | None, scratch: Path) -> list[Path]:
    originals = [SHARED / "workloads" / name for name in ("affine.txt", SECOND_STAGES[workload])]
    if seed is None:
        return originals
    seeded = [scratch / f"seed-{seed}-{original.name}" for original in originals]
    for original, copy in zip(originals, seeded, strict=True):
        copy.write_text(f"{original.read_text()}\n(RandomSeed {seed})\n")
    return seeded


def pair_in(folder: Path) -> list[Path]:
    return [folder / "fixed.mha", folder / "moving.mha"]


def elastix_arguments(pair: Sequence[Path], stages: Sequence[Path]) -> list[str | Path]:
    arguments: list[str | Path] = ["-f", pair[0], "-m", pair[1]]
    for stage in stages:
        arguments += ["-p", stage]
    return arguments


def large_pair(scratch: Path) -> Path:
    folder = scratch / "large-pair"
    if not folder.exists():
        run(["bash", SHARED / "tools" / "make-large-pair", folder, peer("transformix")])
    return folder


def median_and_range(values: Sequence[float], digits: int = 3) -> str:
    spread = f"{min(values):.{digits}f}-{max(values):.{digits}f}" if len(values) > 1 else "one run"
    return f"{statistics.median(values):.{digits}f} ({spread})"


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


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def run_benchmark(body: Callable[[Path], None]) -> None:
    """Gives the body a scratch folder, and turns a program's trouble into the exit status."""
    if not (LUNG.is_dir() and (SHARED / "workloads").is_dir()):
        sys.exit(f"The benchmark needs data/lung and workloads in {SHARED}, which are absent. Try make demo.")
    try:
        ours("elastix")
        with tempfile.TemporaryDirectory(prefix="warpix-bench-") as scratch:
            body(Path(scratch))
    except ProgramError as error:
        sys.exit(str(error))
