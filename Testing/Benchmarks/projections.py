"""Times a 2D-3D file of the model zoo, unedited, on the lung CT and an X-ray image of it at a known pose."""

import argparse
import math
import re
import statistics
import zlib
from array import array
from itertools import product
from pathlib import Path

from bench import ITK_ELASTIX, ITK_PYTHON, devices_named
from programs import figures_after, run
from workloads import (
    BACK_ENDS,
    LUNG,
    SHARED,
    default_back_ends,
    elastix_arguments,
    launch,
    median_and_range,
    positive,
    run_benchmark,
)

ZOO = SHARED / "data" / "zoo" / "Par0013"
POSE = (0.03, -0.02, 0.04, 3.0, -2.0, 4.0)
DETECTOR_MM = 292
COLUMNS = "{:<13} {:>26} {:>7} {:>9}  {}"

# The source and the detector of the zoo's files.
XRAY = """\
(Transform "EulerTransform")
(NumberOfParameters 6)
(TransformParameters {pose})
(CenterOfRotationPoint 0 0 0)
(FixedImageDimension 3)
(MovingImageDimension 3)
(Size {size} {size} 1)
(Spacing {pixel} {pixel} 1)
(Origin -145.498 -146.889 381.766)
(ResampleInterpolator "FinalRayCastInterpolator")
(FocalPoint 0.54 -0.85 -813.234)
(PreParameters -0.009475 -0.006807 -0.030067 0 0 0)
(Threshold 1000)
(ResultImageFormat "mha")
(ResultImagePixelType "float")
"""


def make_pair(size: int, scratch: Path) -> list[Path]:
    """The files' threshold is for a scale on which air is 0."""
    header, last_line, packed = (LUNG / "moving.mha").read_bytes().partition(b"ElementDataFile = LOCAL\n")
    voxels = array("h", (value + 1024 for value in array("h", zlib.decompress(packed))))
    volume, transform = scratch / "volume.mha", scratch / "pose.txt"
    volume.write_bytes(re.sub(rb"CompressedData.*\n", b"", header) + last_line + voxels.tobytes())
    transform.write_text(XRAY.format(pose=" ".join(map(str, POSE)), size=size, pixel=DETECTOR_MM / size))
    launch("native", "transformix", ["-in", volume, "-tp", transform], scratch / "xray")
    return [scratch / "xray" / "result.mha", volume]


def moved(pose: list[float], corner: tuple[int, ...]) -> list[float]:
    point = [float(value) for value in corner]
    for axis in 1, 0, 2:
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = math.cos(pose[axis]), math.sin(pose[axis])
        point[a], point[b] = cos * point[a] - sin * point[b], sin * point[a] + cos * point[b]
    return [value + shift for value, shift in zip(point, pose[3:], strict=True)]


def error_of(folder: Path) -> float:
    """The mean miss at the corners of a cube of 100 mm."""
    text = (folder / "TransformParameters.0.txt").read_text()
    pose = [float(word) for word in re.findall(r"\(TransformParameters ([^)]*)", text)[0].split()]
    corners = product((-50, 50), repeat=3)
    return statistics.fmean(math.dist(moved(pose, at), moved(list(POSE), at)) for at in corners)


def print_table(options: argparse.Namespace, scratch: Path) -> None:
    pair, stage = make_pair(options.size, scratch), ZOO / f"Par0013{options.file}_singleImage.txt"
    back_ends = options.back_ends or default_back_ends(scratch)
    print(f"{stage.name} on {options.size} x {options.size} pixels\n")
    print(COLUMNS.format("run by", "whole s", "ratio", "error mm", "device"), flush=True)
    folder, baseline = scratch / "out", None
    if options.with_itk_elastix:
        folder.mkdir()
        output = run([ITK_PYTHON, Path(__file__).with_name("itk_peer.py"), folder, *pair, stage]).output
        baseline = figures_after("seconds", output)[0]
        cells = median_and_range([baseline]), "1.0", f"{error_of(folder):.4f}", output.splitlines()[-1]
        print(COLUMNS.format(ITK_ELASTIX, *cells), flush=True)
    for back_end in back_ends:
        # The first run fills the program cache.
        runs = range(options.repeats + 1)
        seconds = [
            launch(back_end, "elastix", elastix_arguments(pair, [stage]), folder).seconds for _ in runs
        ][1:]
        ratio = f"{baseline / statistics.median(seconds):.1f}" if baseline else "-"
        cells = (
            median_and_range(seconds),
            ratio,
            f"{error_of(folder):.4f}",
            devices_named(folder / "elastix.log"),
        )
        print(COLUMNS.format(back_end, *cells), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--file", default="Powell_NGC", help="the optimizer and metric in its name (default: Powell_NGC)")
    add("--size", type=positive, default=256, help="pixels along each side of the X-ray image (default: 256)")
    add("--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one")
    add("--repeats", type=positive, default=3, help="timed runs of warpix (default: 3)")
    add("--with-itk-elastix", action="store_true", help="time it too, as make bench has installed it")
    return parser.parse_args()


if __name__ == "__main__":
    chosen = parse_options()
    run_benchmark(lambda scratch: print_table(chosen, scratch))
