"""What earlier releases have stored still opens, and gives what it gave."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

STORED = Path(os.environ.get("WARPIX_SHARED", Path(__file__).parents[3] / "shared"), "data/stored")
IMAGES = {
    "accurate": "moving.mha",
    "bspline": "moving.mha",
    "group": "series.mha",
    "imagej": "moving.tif",
    "microns": "moving.nrrd",
    "rigid": "moving.mha",
}


@pytest.fixture(params=["36a5789"])
def release(request, tmp_path, monkeypatch):
    if not (STORED / request.param).is_dir():
        pytest.skip(f"{STORED / request.param} is absent.")
    monkeypatch.chdir(shutil.copytree(STORED / request.param, tmp_path / "release"))
    monkeypatch.setenv("WARPIX_DEVICE", "native")


@pytest.mark.usefixtures("release")
@pytest.mark.parametrize("name", IMAGES)
def test_a_result_folder_gives_its_image(name):
    subprocess.run(
        ["warpix", "transform", name, "--image", IMAGES[name], "--order", "3", "-o", "now.mha"], check=True
    )
    now, then = sitk.ReadImage("now.mha"), sitk.ReadImage(f"{name}/expected.mha")
    for part in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection", "GetPixelID"):
        assert getattr(now, part)() == getattr(then, part)()
    expected = sitk.GetArrayFromImage(then)
    # Processors with and without fused multiply-add round differently.
    tolerance = 1 if expected.dtype.kind in "iu" else 1e-5 * np.abs(expected).max()
    np.testing.assert_allclose(sitk.GetArrayFromImage(now).astype(float), expected, atol=tolerance)


@pytest.mark.usefixtures("release")
def test_a_cohorts_job_stays_finished():
    files = {path: path.stat().st_mtime_ns for path in Path("cohort/anna").iterdir()}
    subprocess.run(["warpix", "batch", "jobs.csv", "-o", "cohort"], check=True)
    assert {path: path.stat().st_mtime_ns for path in files} == files

    subprocess.run(["warpix", "batch", "jobs.csv", "-o", "cohort", "--report"], check=True)
    assert {path.name for path in files if path.stat().st_mtime_ns != files[path]} == {".starts", "job.json"}
    assert Path("cohort/anna/report.html").is_file()
