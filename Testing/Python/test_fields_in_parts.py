"""A field that is too large for the memory cap, in every use, judged by SimpleITK and the uncapped run."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix

pytestmark = pytest.mark.usefixtures("native_folder")

SIZE = (1300, 1000)  # more than the report loads under a cap


def run(*arguments):
    done = subprocess.run(["warpix", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def values(image):
    return sitk.GetArrayFromImage(sitk.ReadImage(image) if isinstance(image, str) else image).astype(float)


@pytest.fixture
def itk(monkeypatch):
    """Writes a field and a pair that it aligns, sets the cap, and returns the field as ITK's transform."""
    y, x = np.mgrid[: SIZE[1] : 4.0, : SIZE[0] : 4.0]
    field = sitk.GetImageFromArray(np.stack([6 * np.sin(y / 70), 5 * np.cos(x / 90)], -1).astype("f4"), True)
    field.SetSpacing((4.02, 4.02))
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    moving = sitk.GetImageFromArray((100 * np.sin(x / 11) * np.cos(y / 13)).astype("f4"))
    transform = sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))
    sitk.WriteImage(field, "field.mha")
    sitk.WriteImage(moving, "moving.mha")
    sitk.WriteImage(sitk.Resample(moving, transform, sitk.sitkBSpline), "fixed.mha")
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "4M")
    return transform


def points_of(itk):
    points = np.random.default_rng(1).uniform(20, np.subtract(SIZE, 20), (50, 2))
    return points, np.array([itk.TransformPoint(point) for point in points])


@pytest.mark.parametrize("name", ["field.mha", "field.nii", "field.nii.gz", "field.nrrd"])
def test_an_image_is_resampled_as_by_itk(itk, name):
    sitk.WriteImage(sitk.Cast(itk.GetDisplacementField(), sitk.sitkVectorFloat32), name)
    run("transform", name, "--image", "moving.mha", "--like", "fixed.mha", "-o", "out.mha")
    assert np.abs(values("out.mha") - values("fixed.mha"))[12:-12, 12:-12].max() < 0.02


def test_it_outlives_its_file_and_is_saved_pickled_and_exported(itk):
    points, mapped = points_of(itk)
    transform = warpix.Transform.load("field.mha")
    Path("field.mha").unlink()
    saved = transform.save("saved")
    for own in (transform, pickle.loads(pickle.dumps(transform)), warpix.Transform.load(saved)):
        assert np.allclose(own.map_points(points), mapped, atol=1e-6)
        assert np.allclose(own.inverse().map_points(mapped), points, atol=1e-5)
    run("export", saved, "-o", "out.tfm")
    assert np.allclose(points_of(sitk.ReadTransform("out.tfm"))[1], mapped, atol=1e-4)


def test_the_report_of_overviews_has_the_whole_images_scores(itk, monkeypatch):
    for side, points in zip(("fixed", "moving"), points_of(itk), strict=True):
        np.savetxt(f"{side}.txt", points, header=f"index\n{len(points)}", comments="")
        image = sitk.ReadImage(f"{side}.mha")
        sitk.WriteImage((image > 30) + 2 * (image < -30), f"{side}-labels.mha")
    warpix.Transform.load("field.mha").save("out")
    command = ["report", "out"]
    for side in ("fixed", "moving"):
        command += [f"--{side}", f"{side}.mha", f"--{side}-landmarks", f"{side}.txt"]
        command += [f"--{side}-labels", f"{side}-labels.mha"]
    run(*command, "-o", "capped.html")
    monkeypatch.delenv("WARPIX_HOST_MEMORY")
    run(*command, "-o", "whole.html")
    capped, whole = (json.loads(Path(f"{name}.json").read_text()) for name in ("capped", "whole"))
    assert capped["landmarkError"] == whole["landmarkError"]
    assert capped["dice"]["mean"] == pytest.approx(whole["dice"]["mean"], abs=1e-4)
    assert capped["dice"]["mean"]["after"] > 0.95
    assert capped["jacobian"] == pytest.approx(whole["jacobian"], abs=1e-3)
    assert 0 < abs(capped["correlation"]["after"] - whole["correlation"]["after"]) < 0.01
