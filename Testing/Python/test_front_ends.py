"""All front ends go one way, and so give the same."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
import warpix.elastix as elastix
from conftest import BSPLINE, RIGID

pytestmark = pytest.mark.filterwarnings("ignore::warpix.JobWarning")


@pytest.fixture(autouse=True)
def _native(monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE", "native")


def written(name, keys):
    parameters = elastix.ParameterObject()
    parameters.WriteParameterFile(keys, name)
    return name


def run(program, fixed, moving, stage, output):
    """Gives its warnings."""
    Path(output).mkdir()
    arguments = {
        "elastix": ["-f", fixed, "-m", moving, "-p", stage, "-out", output],
        "warpix": ["register", fixed, moving, "-p", stage, "-o", output],
    }
    console = subprocess.run([program, *arguments[program]], check=True, capture_output=True, text=True)
    return re.findall(r"^WARNING: (.*)", console.stdout, re.MULTILINE)


def parameters_in(folder):
    return warpix.read_parameters(Path(folder, "TransformParameters.0.txt"))["TransformParameters"]


def test_transform_warnings_and_verdict_are_the_same(folder, fixed, moving):
    rough = BSPLINE | {"FinalGridSpacingInPhysicalUnits": 4.0, "MaximumStepLength": 3.0, "Misspelt": 1}
    stage = written(str(folder / "rough.txt"), rough | {"ResultImagePixelType": "float"})
    result = warpix.register(fixed, moving, stage)
    expected = parameters_in(result.transform.save("memory").parent)
    assert result.verdict != "ok" and len(result.warnings) >= 2
    assert result.device.startswith("the CPU") and result.seconds > 0

    for program in ("elastix", "warpix"):
        assert run(program, "fixed.mha", "moving.mha", stage, program) == result.warnings
        assert parameters_in(program) == expected
    on_disk = warpix.register("fixed.mha", "moving.mha", stage, output="python")
    assert (on_disk.verdict, on_disk.warnings) == (result.verdict, result.warnings)
    assert parameters_in("python") == expected
    (job,) = warpix.register_many(
        [{"name": "one", "fixed": "fixed.mha", "moving": "moving.mha"}], "cohort", stage, progress=False
    )
    assert (job.verdict, job.message, job.device) == (
        result.verdict,
        " ".join(result.warnings),
        result.device,
    )
    assert parameters_in("cohort/one") == expected
    maps = elastix.ParameterObject()
    maps.AddParameterFile(stage)
    image, transforms = elastix.elastix_registration_method(fixed, moving, maps)
    assert transforms.GetParameter(0, "TransformParameters") == expected
    for other in (image, sitk.ReadImage("elastix/result.0.mhd"), sitk.ReadImage("warpix/result.0.mhd")):
        np.testing.assert_array_equal(sitk.GetArrayFromImage(other), sitk.GetArrayFromImage(result.image))


def test_colour_comes_back_in_colour_but_from_elastix(folder):
    y, x = np.mgrid[:64, :64]
    colour = (np.exp(-((x - 30) ** 2 / 150 + (y - 28) ** 2 / 60))[..., None] * [250, 120, 60]).astype(
        np.uint8
    )
    moved, luminance = np.roll(colour, 3, axis=1), colour @ [0.2125, 0.7154, 0.0721]
    warpix.Image(colour).save("fixed.png")
    warpix.Image(moved).save("moving.png")
    keys = RIGID | {"Transform": "TranslationTransform", "ResultImagePixelType": "unsigned char"}
    stage = written("shift.txt", keys | {"ResultImageFormat": "png"})
    maps = elastix.ParameterObject()
    maps.AddParameterFile(stage)
    for program, expected in (("warpix", colour), ("elastix", luminance)):
        run(program, "fixed.png", "moving.png", stage, program)
        image = sitk.GetArrayFromImage(sitk.ReadImage(f"{program}/result.0.png"))
        np.testing.assert_allclose(image.astype(int), expected, atol=6)
    np.testing.assert_allclose(warpix.register(colour, moved, stage).image.astype(int), colour, atol=6)
    image, _ = elastix.elastix_registration_method(colour, moved, maps)
    np.testing.assert_allclose(image.astype(int), luminance, atol=6)


def test_a_format_without_such_colours_gets_the_luminance(folder):
    colour = np.random.default_rng(1).integers(0, 255, (32, 32, 3), np.uint8)
    warpix.Image(colour).save("colour.png")
    keys = RIGID | {
        "MaximumNumberOfIterations": 0,
        "ResultImagePixelType": "float",
        "ResultImageFormat": "gipl",
    }
    run("warpix", "colour.png", "colour.png", written("still.txt", keys), "out")
    image = sitk.GetArrayFromImage(sitk.ReadImage("out/result.0.gipl")).squeeze()
    np.testing.assert_allclose(image, colour @ [0.2125, 0.7154, 0.0721], atol=0.01)


def test_the_image_is_not_read_back(folder):
    result = warpix.register("fixed.mha", "moving.mha", RIGID | {"ResultImageFormat": "mha"}, output="out")
    expected = sitk.GetArrayFromImage(sitk.ReadImage(result.image_file))
    result.image_file.unlink()
    np.testing.assert_array_equal(result.image.array, expected)


IN_MEMORY = """
import resource, sys
import numpy as np
import warpix, warpix.elastix as elastix

resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
y, x = np.mgrid[:48, :48]
fixed = np.exp(-((x - 22) ** 2 / 90 + (y - 25) ** 2 / 40)).astype(np.float32)
moving, points = np.roll(fixed, 3, axis=1), np.array([[20.0, 25], [26, 21], [18, 29]])
keys = {
    "Transform": "TranslationTransform", "Optimizer": "AdaptiveStochasticGradientDescent",
    "Registration": "MultiMetricMultiResolutionRegistration",
    "ImageSampler": "Full", "NumberOfResolutions": 1,
    "Metric": ["AdvancedMeanSquares", "CorrespondingPointsEuclideanDistanceMetric"],
}
start = warpix.register(moving, fixed, "rigid").transform.inverse()
pairs = {"fixed_points": points, "moving_points": points + [3, 0]}
result = warpix.register(fixed, moving, keys, initial=start, **pairs)
np.testing.assert_allclose(result.transform.map_points(points), points + [3, 0], atol=0.1)
np.testing.assert_allclose(result.image, fixed, atol=0.03)

maps = elastix.ParameterObject()
maps.AddParameterMap(maps.GetDefaultParameterMap("translation", 1))
_, first = elastix.elastix_registration_method(fixed, moving, maps)
_, both = elastix.elastix_registration_method(fixed, moving, maps, initial_transform_parameter_object=first)
np.testing.assert_allclose(elastix.transformix_filter(moving, both), fixed, atol=0.03)
mapped = elastix.transformix_pointset(moving, both, fixed_point_set_file_name=sys.argv[1], reduce_output=True)
np.testing.assert_allclose(mapped, [[23, 25]], atol=0.1)
"""


def test_work_in_memory_makes_no_file(tmp_path):
    """No file may take a byte, and a folder's time would show one that came and went."""
    (tmp_path / "points.txt").write_text("point\n1\n20 25\n")
    os.utime(tmp_path, ns=(0, 0))
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    command = [sys.executable, "-B", "-c", IN_MEMORY, "points.txt"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | places, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert tmp_path.stat().st_mtime_ns == 0


def test_an_initial_transform_in_memory_acts_as_its_files_do(folder, fixed, moving):
    """A field loses its direction under (UseDirectionCosines "false")."""
    warpix.register(fixed, moving, BSPLINE).transform.displacements().save("field.mha")
    keys = RIGID | {"UseDirectionCosines": False, "MaximumNumberOfIterations": 5}
    results = [
        warpix.register(fixed, moving, keys, initial=own)
        for own in ("field.mha", warpix.Transform.load("field.mha"))
    ]
    np.testing.assert_array_equal(*(sitk.GetArrayFromImage(result.image) for result in results))
    flat = np.random.default_rng(1).random((20, 20))
    with pytest.raises(warpix.Error, match="initial transform is 3-D"):
        warpix.register(flat, flat, RIGID, initial=results[0].transform)
    with pytest.raises(warpix.Error, match="Give rows of 2 coordinates"):
        warpix.register(flat, flat, RIGID, fixed_points=[[1, 2, 3]], moving_points=[[1, 2, 3]])
