"""Registers two real series groupwise, and compares the variance over time with what elastix leaves.

With --scaling it times PCAMetric2 on longer and longer synthetic series instead.
"""

import argparse
import math
import random
import sys
import tempfile
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from programs import ProgramError
from workloads import BACK_ENDS, ELASTIX, SHARED, launch

Settings = Mapping[str, str]
Series = Sequence[Sequence[float]]  # each voxel's values over time

DATA = SHARED / "data" / "series"
OUTSIDE = -30000
# Both programs draw random samples, so they end this far apart by chance.
MARGIN = 1.03

COMMON: Settings = {
    "Registration": '"MultiResolutionRegistration"',
    "FixedImagePyramid": '"FixedSmoothingImagePyramid"',
    "MovingImagePyramid": '"MovingSmoothingImagePyramid"',
    "Interpolator": '"ReducedDimensionBSplineInterpolator"',
    "ResampleInterpolator": '"FinalReducedDimensionBSplineInterpolator"',
    "Resampler": '"DefaultResampler"',
    "Optimizer": '"AdaptiveStochasticGradientDescent"',
    "AutomaticParameterEstimation": '"true"',
    "NumberOfSamplesForExactGradient": "4096",
    "ImageSampler": '"RandomCoordinate"',
    "NewSamplesEveryIteration": '"true"',
    "SubtractMean": '"true"',
    "HowToCombineTransforms": '"Compose"',
    "UseDirectionCosines": '"true"',
    "DefaultPixelValue": str(OUTSIDE),
    "ResultImageFormat": '"mha"',
    "ResultImagePixelType": '"float"',
}
VARIANCE: Settings = {"Metric": '"VarianceOverLastDimensionMetric"'}
PCA: Settings = {"Metric": '"PCAMetric2"'}
CELLS: Settings = {
    "NumberOfResolutions": "3",
    "ImagePyramidSchedule": "8 8 0 4 4 0 1 1 0",
    "NumberOfSpatialSamples": "2048",
    "MaximumNumberOfIterations": "100",
    "FinalGridSpacingInVoxels": "32",
}
SPINE: Settings = {
    # Debian's elastix has 4-D images only in this type.
    "FixedInternalImagePixelType": '"short"',
    "MovingInternalImagePixelType": '"short"',
    "NumberOfResolutions": "1",
    "ImagePyramidSchedule": "1 1 0 0",
    "NumberOfSpatialSamples": "1024",
    "MaximumNumberOfIterations": "100",
    "FinalGridSpacingInPhysicalUnits": "24 24 48 1",
}
SHIFTS: Settings = {"Transform": '"TranslationStackTransform"'}
SPLINES: Settings = {"Transform": '"BSplineStackTransform"'}


@dataclass(frozen=True)
class Case:
    name: str
    file: str
    stages: tuple[Settings, ...]


CASES = (
    Case(
        "cells, variance",
        "pc12-unreg.tif",
        ({**CELLS, **VARIANCE, **SHIFTS}, {**CELLS, **VARIANCE, **SPLINES}),
    ),
    Case("cells, PCA", "pc12-unreg.tif", ({**CELLS, **PCA, **SPLINES},)),
    Case("spine, variance", "spine_fmri.nii.gz", ({**SPINE, **VARIANCE, **SPLINES},)),
    Case("spine, PCA", "spine_fmri.nii.gz", ({**SPINE, **PCA, **SHIFTS},)),
)

FRAMES = (30, 100, 300)
SIZE = (48, 48, 24)
SCALING: Settings = {
    **PCA,
    "NumberOfResolutions": "1",
    "ImagePyramidSchedule": "1 1 1 0",
    "NumberOfSpatialSamples": "2048",
    "MaximumNumberOfIterations": "100",
    "FinalGridSpacingInVoxels": "12",
}

COLUMNS = "{:<16} {:<10} {:>9} {:>9} {:>14}"


def read_series(path: Path) -> Series:
    header, _, pixels = path.read_bytes().partition(b"ElementDataFile = LOCAL\n")
    size = header.partition(b"DimSize =")[2].splitlines()[0].split()
    values = array("f", pixels)
    voxels = len(values) // int(size[-1])
    return [values[voxel::voxels] for voxel in range(voxels)]


def variance_sum(series: Series, voxels: Sequence[int]) -> float:
    return math.fsum(
        math.hypot(*series[voxel]) ** 2 - math.fsum(series[voxel]) ** 2 / len(series[voxel])
        for voxel in voxels
    )


def seconds_of(runner: str, image: Path, stages: tuple[Settings, ...], scratch: Path) -> float:
    arguments: list[str | Path] = ["-f", image, "-m", image]
    for number, stage in enumerate(stages):
        file = scratch / f"stage{number}.txt"
        file.write_text("".join(f"({key} {value})\n" for key, value in {**COMMON, **stage}.items()))
        arguments += ["-p", file]
    return launch(runner, "elastix", arguments, scratch / "out").seconds


def register(runner: str, image: Path, stages: tuple[Settings, ...], scratch: Path) -> tuple[Series, float]:
    seconds = seconds_of(runner, image, stages, scratch)
    return read_series(scratch / "out" / f"result.{len(stages) - 1}.mha"), seconds


def compare(case: Case, back_ends: list[str], scratch: Path) -> bool:
    image = DATA / case.file
    before, _ = register("native", image, ({**case.stages[0], "MaximumNumberOfIterations": "0"},), scratch)
    results = {ELASTIX: register(ELASTIX, image, case.stages, scratch)}
    for back_end in back_ends:
        if back_end != "native":  # builds the kernels
            brief = tuple({**stage, "MaximumNumberOfIterations": "1"} for stage in case.stages)
            register(back_end, image, brief, scratch)
        results[back_end] = register(back_end, image, case.stages, scratch)

    seen_by_all = [
        voxel
        for voxel in range(len(before))
        if all(OUTSIDE not in series[voxel] for series, _ in results.values())
    ]
    start = variance_sum(before, seen_by_all)
    left = {name: variance_sum(series, seen_by_all) / start for name, (series, _) in results.items()}
    for name, (_, seconds) in results.items():
        speed_up = results[ELASTIX][1] / seconds
        print(
            COLUMNS.format(case.name, name, f"{seconds:.2f}", f"{speed_up:.1f}", f"{left[name]:.4f}"),
            flush=True,
        )
    return all(left[back_end] <= MARGIN * left[ELASTIX] for back_end in back_ends)


def write_waves(path: Path, frames: int) -> None:
    """Each frame has a shift and a contrast of its own, and noise."""
    chance = random.Random(1)
    noise = [chance.gauss(500, 5) for _ in range(10_000)]
    pixels = array("f")
    for frame in range(frames):
        shifts = [chance.gauss(0, 1) for _ in SIZE]
        xs, ys, zs = (
            [math.sin((index + shift) / 4) for index in range(size)]
            for size, shift in zip(SIZE, shifts, strict=True)
        )
        gain = 100 + 30 * math.sin(frame / 7)
        for z in zs:
            for y in ys:
                start = chance.randrange(len(noise) - len(xs))
                pixels.extend([gain * x * y + 100 * (x + y) * z + noise[i] for i, x in enumerate(xs, start)])
    size = " ".join(map(str, (*SIZE, frames)))
    header = f"NDims = 4\nDimSize = {size}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    path.write_bytes(header.encode() + pixels.tobytes())


def show_scaling(back_ends: list[str], scratch: Path) -> None:
    print("Seconds of a whole process, and how they grow from the fewest frames to the most.\n")
    row = "{:<10} {:<10}" + " {:>10}" * (len(FRAMES) + 1)
    print(row.format("transform", "run by", *(f"{frames} frames" for frames in FRAMES), "growth"), flush=True)
    images = [scratch / f"{frames}.mha" for frames in FRAMES]
    for image, frames in zip(images, FRAMES, strict=True):
        write_waves(image, frames)
    for name, transform in (("shifts", SHIFTS), ("B-splines", SPLINES)):
        stages = ({**SCALING, **transform},)
        for back_end in back_ends:
            seconds_of(back_end, images[0], stages, scratch)  # builds the kernels
            times = [seconds_of(back_end, image, stages, scratch) for image in images]
            growth = f"{times[-1] / times[0]:.1f}"
            print(row.format(name, back_end, *(f"{own:.2f}" for own in times), growth), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--back-ends", nargs="+", choices=BACK_ENDS, default=["native"])
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    back_ends = arguments.back_ends
    if arguments.scaling:
        with tempfile.TemporaryDirectory(prefix="warpix-groupwise-") as scratch:
            show_scaling(back_ends, Path(scratch))
        return
    if absent := sorted({case.file for case in CASES if not (DATA / case.file).is_file()}):
        sys.exit(f"The benchmark needs {' and '.join(absent)} in {DATA}.")
    print("The variance over time as a share of the unregistered one, where all results show every frame.\n")
    print(COLUMNS.format("case", "run by", "seconds", "speed-up", "variance left"), flush=True)
    with tempfile.TemporaryDirectory(prefix="warpix-groupwise-") as scratch:
        passed = [compare(case, back_ends, Path(scratch)) for case in CASES]
    if not all(passed):
        sys.exit(f"warpix leaves over {MARGIN} times the variance that elastix does.")


if __name__ == "__main__":
    try:
        main()
    except ProgramError as error:
        sys.exit(str(error))
