"""Bends a brain scan by a known warp, lets warpix find that warp, and measures how close it came.

The original transformix makes the bent scan and maps the test points, so warpix does not judge itself.
"""

import itertools
import math
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from points import Point, distances, map_points, write_points
from programs import ROOT, ProgramError, ours, peer, run

SCAN = Path("/usr/share/mricron/templates/ch2.nii.gz")
FOLDER = ROOT / "build" / "demo"

# An ellipsoid within the scan's brain, in millimetres.
BRAIN_CENTRE = (0, 18, 18)
BRAIN_RADII = (60, 75, 50)

BENT_IMAGE = """\
(FixedImageDimension 3)
(MovingImageDimension 3)
(Size 150 180 120)
(Index 0 0 0)
(Spacing 1.2 1.2 1.5)
(Origin -90 -91 -71)
(Direction 1 0 0 0 1 0 0 0 1)
(UseDirectionCosines "true")
(ResampleInterpolator "FinalBSplineInterpolator")
(FinalBSplineInterpolationOrder 3)
(Resampler "DefaultResampler")
(DefaultPixelValue 0)
(ResultImageFormat "nii.gz")
(ResultImagePixelType "short")
"""


def write_known_warp() -> Path:
    """A turn and a shift of the head, and then a smooth random deformation."""
    rigid = FOLDER / "known-rigid.txt"
    rigid.write_text(f"""\
(Transform "EulerTransform")
(NumberOfParameters 6)
(TransformParameters 0.10 -0.07 0.09 6 -8 5)
(CenterOfRotationPoint 0 18 18)
{BENT_IMAGE}""")
    generator = random.Random(1)
    coefficients = [f"{generator.uniform(-12, 12):.3f}" for _ in range(3 * 11**3)]
    warp = FOLDER / "known-warp.txt"
    warp.write_text(f"""\
(Transform "BSplineTransform")
(NumberOfParameters {len(coefficients)})
(TransformParameters {" ".join(coefficients)})
(GridSize 11 11 11)
(GridIndex 0 0 0)
(GridSpacing 40 40 40)
(GridOrigin -200 -182 -182)
(GridDirection 1 0 0 0 1 0 0 0 1)
(InitialTransformParametersFileName "{rigid}")
(HowToCombineTransforms "Compose")
{BENT_IMAGE}""")
    return warp


def brain_points() -> list[Point]:
    steps = [step / 6 for step in range(-6, 7)]
    ball = [point for point in itertools.product(steps, repeat=3) if math.hypot(*point) <= 1]
    return [tuple(c + r * x for c, r, x in zip(BRAIN_CENTRE, BRAIN_RADII, p, strict=True)) for p in ball]


def summary(errors: Sequence[float]) -> str:
    return f"mean {statistics.fmean(errors):5.2f} mm, largest {max(errors):5.2f} mm"


def main() -> None:
    if not SCAN.is_file():
        raise ProgramError(f"{SCAN} does not exist. On Debian, install the package mricron-data.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)

    print(f"Bending {SCAN} by a known warp ...", flush=True)
    warp = write_known_warp()
    run([peer("transformix"), "-in", SCAN, "-tp", warp, "-out", FOLDER])
    bent = (FOLDER / "result.nii.gz").rename(FOLDER / "bent.nii.gz")

    results = FOLDER / "registered"
    arguments = ["register", str(bent), str(SCAN), "--preset", "bspline", "-o", str(results)]
    print("\n$ warpix", *arguments, flush=True)
    if subprocess.run([ours("warpix"), *arguments], check=False).returncode != 0:
        raise ProgramError("The registration did not succeed.")

    points = brain_points()
    truth = map_points(warp, points)
    found = map_points(results / "TransformParameters.1.txt", points)
    print(f"\nError against the known warp, at {len(points)} points in the brain:")
    print(f"  before  {summary(distances(points, truth))}")
    print(f"  after   {summary(distances(found, truth))}")

    landmarks: list[str | Path] = []
    for side, own in (("fixed", points), ("moving", truth)):
        landmarks += [f"--{side}-landmarks", write_points(FOLDER / f"{side}-landmarks.txt", own)]
    run([ours("warpix"), "report", results, *landmarks])
    print(f"To see it, open {results / 'report.html'} in a web browser.")


if __name__ == "__main__":
    try:
        main()
    except ProgramError as error:
        sys.exit(str(error))
