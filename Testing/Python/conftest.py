"""A small pair with a known answer, for the tests of the Python package."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

SHIFT = np.array([2.5, -1.5, 3.0])  # from a fixed point to its moving partner
BLOBS = [((4, 16, 24), 5.0), ((-4, 27, 29), 3.5), ((6, 26, 17), 4.0), ((-5, 15, 33), 3.0)]
RIGID = {
    "Transform": "EulerTransform",
    "Metric": "AdvancedMeanSquares",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "RandomCoordinate",
    "AutomaticScalesEstimation": True,
    "NewSamplesEveryIteration": True,
    "NumberOfResolutions": 2,
    "NumberOfSpatialSamples": 1000,
    "MaximumNumberOfIterations": 150,
}
BSPLINE = RIGID | {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 14.0}
BSPLINE |= {"NumberOfResolutions": 1, "MaximumNumberOfIterations": 20, "MaximumStepLength": 0.1}


def scene(size, spacing, origin, angles, shift=0):
    grid = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat64, size, origin, spacing, sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix()
    )
    points = sitk.GetArrayFromImage(grid) - shift
    values = sum(300 * np.exp(-((points - at) ** 2).sum(-1) / (2 * width**2)) for at, width in BLOBS)
    image = sitk.GetImageFromArray(values.astype(np.float32))
    image.CopyInformation(grid)
    return image


@pytest.fixture(scope="session")
def fixed():
    return scene((28, 34, 22), (1.4, 1.1, 1.9), (-16, 4, 3), (0.1, -0.05, 0.1))


@pytest.fixture(scope="session")
def moving():
    """On another oblique grid, so that a wrong axis order or sign in a conversion spoils the answer."""
    return scene((36, 30, 27), (1.2, 1.5, 1.7), (-22, 3, 6), (-0.1, 0.05, -0.12), SHIFT)


@pytest.fixture
def folder(tmp_path, monkeypatch, fixed, moving):
    """The working folder, with the files that the manual's examples use."""
    monkeypatch.chdir(tmp_path)
    for name, image, shift in (("fixed", fixed, 0), ("moving", moving, SHIFT)):
        sitk.WriteImage(image, f"{name}.mha")
        sitk.WriteImage((image > 120) + 6 * (image > 220), f"{name}-labels.mha")
        points = np.array([at for at, _ in BLOBS]) + shift
        np.savetxt(f"{name}-points.txt", points, "%f", header=f"point\n{len(points)}", comments="")
    for name, keys in (("affine", RIGID | {"Transform": "AffineTransform"}), ("bspline", BSPLINE)):
        words = {key: str(value).lower() if isinstance(value, bool) else value for key, value in keys.items()}
        Path(f"{name}.txt").write_text("".join(f'({key} "{word}")\n' for key, word in words.items()))
    return tmp_path


@pytest.fixture
def native_folder(tmp_path, monkeypatch):
    """An empty working folder, and the native back end."""
    monkeypatch.setenv("WARPIX_DEVICE", "native")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def debian_transformix():
    ours = Path(shutil.which("warpix")).parent
    others = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder) != ours)
    return shutil.which("transformix", path=others) or pytest.skip("Debian's transformix is not on PATH.")
