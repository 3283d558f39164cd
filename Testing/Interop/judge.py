"""Runs warpix's programs in a scratch folder, for tests that SimpleITK judges."""

import os
import random
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

import SimpleITK as sitk  # noqa: N813

PROGRAMS = Path(os.environ["WARPIX_TEST_PROGRAMS"])
Point = Sequence[float]


def numbers(count: int, reach: float) -> list[float]:
    return [random.uniform(-reach, reach) for _ in range(count)]


def scene(dimension: int, pixel_type: int = sitk.sitkFloat32) -> sitk.Image:
    """A smooth blob on an oblique, anisotropic grid."""
    size = [20, 24, 16][:dimension]
    image = sitk.GaussianSource(pixel_type, size, [3.0] * dimension, [side / 2 for side in size], 200)
    turn = (
        sitk.Euler2DTransform((0, 0), 0.3)
        if dimension == 2
        else sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.1)
    )
    image.SetDirection(turn.GetMatrix())
    image.SetSpacing([1.5, 1.0, 2.0][:dimension])
    image.SetOrigin([-12.0, 7.0, 3.0][:dimension])
    return image


def disturbed(transform: sitk.Transform, reach: float = 0.1) -> sitk.Transform:
    transform.SetParameters([value + random.uniform(-reach, reach) for value in transform.GetParameters()])
    return transform


def bspline(image: sitk.Image, order: int = 3) -> sitk.Transform:
    return disturbed(sitk.BSplineTransformInitializer(image, [3, 4, 2][: image.GetDimension()], order), 1)


def field_of(transform: sitk.Transform, grid: sitk.Image) -> sitk.Image:
    return sitk.TransformToDisplacementField(
        transform,
        sitk.sitkVectorFloat64,
        grid.GetSize(),
        grid.GetOrigin(),
        grid.GetSpacing(),
        grid.GetDirection(),
    )


def points_around(image: sitk.Image) -> list[Point]:
    indices = [[random.uniform(-2, side + 1) for side in image.GetSize()] for _ in range(40)]
    return [image.TransformContinuousIndexToPhysicalPoint(index) for index in indices]


class ProgramTest(unittest.TestCase):
    def setUp(self) -> None:
        random.seed(1)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def path(self, name: str) -> str:
        return str(self.folder / name)

    def save(self, name: str, item: sitk.Image | sitk.Transform | str) -> str:
        if isinstance(item, str):
            (self.folder / name).write_text(item)
        elif isinstance(item, sitk.Image):
            sitk.WriteImage(item, self.path(name))
        else:
            sitk.WriteTransform(item, self.path(name))
        return name

    def read(self, name: str) -> sitk.Image:
        return sitk.ReadImage(self.path(name))

    def call(self, program: str, *arguments: str, status: int | tuple[int, ...] = 0) -> str:
        done = subprocess.run(
            [str(PROGRAMS / program), *arguments],
            cwd=self.folder,
            env=os.environ | {"WARPIX_DEVICE": "native", "WARPIX_REQUIRE_DEVICE": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertIn(done.returncode, status if isinstance(status, tuple) else [status], done.stdout)
        return done.stdout

    def assert_maps_like(
        self, name: str, judge: sitk.Transform, points: list[Point], tolerance: float = 1e-7
    ) -> None:
        rows = "".join(" ".join(map(str, point)) + "\n" for point in points)
        self.save("points.txt", f"point\n{len(points)}\n{rows}")
        self.call("warpix", "transform", name, "--points", "points.txt", "-o", "mapped.txt")
        got = (self.folder / "mapped.txt").read_text().split()[2:]
        wanted = [value for point in points for value in judge.TransformPoint(point)]
        self.assertLess(max(abs(float(a) - b) for a, b in zip(got, wanted, strict=True)), tolerance, name)

    def assert_same_image(self, got: sitk.Image, wanted: sitk.Image, tolerance: float) -> None:
        """SimpleITK refuses to subtract images whose grids or pixel types differ."""
        self.assertEqual(got.GetPixelID(), wanted.GetPixelID())
        extremes = sitk.MinimumMaximum(sitk.Cast(got, sitk.sitkFloat64) - sitk.Cast(wanted, sitk.sitkFloat64))
        self.assertLessEqual(max(map(abs, extremes)), tolerance)
