"""Parameter files whose images exceed the device's memory."""

from pathlib import Path

import numpy as np
import pytest
import warpix
from conftest import RIGID

VOXELS = 160 * 40 * 40  # of each image; a level of both takes 8 bytes for each, and all together 16
STAGE = RIGID | {"MaximumNumberOfIterations": 5, "WritePyramidImagesAfterEachResolution": True}
STAGE |= {"Interpolator": "LinearInterpolator", "ResultImagePixelType": "float", "WriteResultImage": False}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives the warnings, the log, and then the levels and some mapped points."""
    monkeypatch.chdir(tmp_path)
    z, y, x = np.mgrid[:160, :40, :42]
    scene = (500 + 200 * np.sin(x / 3) * np.sin(y / 4) + 200 * np.sin(z / 2)).astype(np.int16)

    def run(pyramid, device, bytes_per_voxel=999, threads=2):
        monkeypatch.setenv("WARPIX_DEVICE_MEMORY", str(bytes_per_voxel * VOXELS))
        stage = STAGE | {
            f"{side}ImagePyramid": f"{side}{pyramid}ImagePyramid" for side in ("Fixed", "Moving")
        }
        result = warpix.register(
            scene[..., :40], scene[..., 2:], stage, device=device, threads=threads, output="out"
        )
        levels = [warpix.Image.read(path).array for path in sorted(Path("out").glob("*Pyramid*.mhd"))]
        assert len(levels) == 4
        points = result.transform.map_points([[0, 0, 0], [39, 39, 159]])
        return " ".join(result.warnings), Path("out/elastix.log").read_text(), [*levels, points]

    return run


@pytest.mark.filterwarnings("ignore::warpix.JobWarning")
@pytest.mark.parametrize(
    ("pyramid", "bytes_per_voxel", "leaves_at"),
    [("Smoothing", 14, None), ("Smoothing", 6, 0), ("Recursive", 6, 1)],
)
def test_what_fits_stays_on_the_device(run, pyramid, bytes_per_voxel, leaves_at):
    said, log, values = run(pyramid, "opencl-cpu", bytes_per_voxel)
    for own, expected in zip(values, run(pyramid, "native")[2], strict=True):
        np.testing.assert_allclose(own, expected, atol=0.01)
    if leaves_at is None:
        assert "not for the whole images" in log and "computed by the CPU" not in log and not said
    else:
        assert f"Stage 0 from resolution {leaves_at} on cannot" in said and said.count("cannot") == 1
        assert "need 2.1 MiB of memory, and 1.5 MiB are free" in said
