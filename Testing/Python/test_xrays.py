"""2D-3D registration, against the recorded figures of itk-elastix and a volume with exact X-ray images."""

import json
import os
import subprocess
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
import xrays

DEVICE = warpix.Device.choices()[0]
RECORD = json.loads(xrays.RECORDED.read_text())
CORRELATION = xrays.stage("NormalizedGradientCorrelation")
CORNERS = 100 * (xrays.indices_of(np.array([2, 2, 2])) - 0.5)
on_both_back_ends = pytest.mark.parametrize("device", ["native", "opencl"])


@pytest.fixture(autouse=True)
def inputs(native_folder):
    xrays.write_inputs()
    Path("out").mkdir()


def run(*command, device="native"):
    choice = {} if device == "native" else {"WARPIX_DEVICE": DEVICE, "WARPIX_REQUIRE_DEVICE": "1"}
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | choice)


def register(keys, *more, device="native", fixed="xray0.mha", moving="volume.mha"):
    xrays.write_keys("keys.txt", keys)
    return run("elastix", "-f", fixed, "-m", moving, "-p", "keys.txt", "-out", "out", *more, device=device)


def pixels_of(done, path):
    assert done.returncode == 0, done.stdout + done.stderr
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def project(keys, device="native"):
    xrays.write_keys("keys.txt", keys)
    done = run("transformix", "-in", "volume.mha", "-tp", "keys.txt", "-out", "out", device=device)
    return pixels_of(done, "out/result.mha")


def assert_close(image, expected, share):
    np.testing.assert_allclose(image, expected, rtol=0, atol=share * np.max(expected))


def miss_between(pose, other):
    return np.linalg.norm(xrays.moved(pose, CORNERS) - xrays.moved(other, CORNERS), axis=-1).mean()


@on_both_back_ends
@pytest.mark.parametrize("name", xrays.PROJECTIONS)
def test_a_projection_is_that_of_itk_elastix(name, device):
    excess = np.subtract(xrays.lattice_of(project(xrays.PROJECTIONS[name], device)), RECORD[name])
    if name == "box":
        # Rounding makes itk-elastix skip the first plane of a ray now and then.
        excess[excess.argmax()] = 0
    assert np.abs(excess).max() < 1e-5 * max(RECORD[name])


@pytest.mark.parametrize("hidden", ["", "avx512,avx2"])
def test_a_projection_is_the_integral_along_each_ray(hidden, monkeypatch):
    monkeypatch.setenv("WARPIX_HIDE_FEATURES", hidden)
    pose = (0.8, 0.6, 0.55, 0, 3, 0)
    assert_close(project(xrays.projection(pose)), xrays.xray(pose, xrays.SOURCES[0]), 0.03)


@on_both_back_ends
@pytest.mark.parametrize("name", xrays.JOBS)
def test_values_steps_and_results_are_those_of_itk_elastix(name, device):
    job, expected = xrays.JOBS[name], RECORD[name]
    done = register(job.keys, *chain(*job.more.items()), device=device)
    assert_close(xrays.lattice_of(pixels_of(done, "out/result.0.mha")), expected["image"], 3e-3)
    figures = xrays.figures_in("out")
    assert figures["values"][0] == pytest.approx(expected["values"][0], rel=1e-4)
    assert figures["values"] == pytest.approx(expected["values"], rel=2e-3)
    assert miss_between(figures["pose"], expected["pose"]) < 0.03 * miss_between(
        np.zeros(6), expected["pose"]
    )
    assert "WARNING" not in done.stdout
    if device != "native":
        assert "Nothing has announced" not in Path("out/elastix_opencl.log").read_text()


def pattern_of(image, sigma, mask):
    windows = np.lib.stride_tricks.sliding_window_view(image, (7, 7))
    steps = windows - image[3:-3, 3:-3, None, None]
    return (steps**2 / (sigma**2 + steps**2)).sum((2, 3))[mask[3:-3, 3:-3]].sum()


@on_both_back_ends
@pytest.mark.parametrize("tries_factors", [False, True])
def test_pattern_intensity_is_its_formula(tries_factors, device):
    """itk-elastix cannot judge it, as it looks at one pixel only."""
    fixed, mask = (sitk.GetArrayFromImage(sitk.ReadImage(name))[0] for name in ("xray0.mha", "mask.mha"))
    projected = project(xrays.projection((0,) * 6))[0].astype(float)
    factors = np.arange(10) / 10 if tries_factors else [1]
    value = min(pattern_of(fixed - factor * projected, 70, mask > 0) for factor in factors)
    value -= pattern_of(fixed, 70, mask > 0)
    keys = {"Sigma": 70, "OptimizeNormalizationFactor": str(tries_factors).lower(), "ErodeMask": "false"}
    register(xrays.stage("PatternIntensity") | keys, "-fMask", "mask.mha", device=device)
    expected = value / 10 ** np.ceil(np.log10(abs(value)))
    assert xrays.figures_in("out")["values"][0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "metric", ["NormalizedGradientCorrelation", "GradientDifference", "PatternIntensity"]
)
def test_two_x_ray_images_give_the_true_pose(metric):
    done = register(xrays.stage(metric, 2) | {"MaximumNumberOfIterations": 200}, "-f1", "xray1.mha")
    assert done.returncode == 0, done.stdout
    assert miss_between(xrays.figures_in("out")["pose"], xrays.POSE) < 0.3


def test_the_transform_file_gives_the_result_again():
    """The transform finds its own centre, and the sums do not fit the usual pixel type."""
    keys = {
        key: value for key, value in CORRELATION.items() if not key.startswith(("Center", "ResultImageP"))
    }
    result = pixels_of(register(keys | {"Threshold": 0, "Scales": 1e6}), "out/result.0.mha")
    assert result.max() > 1e5
    file = "out/TransformParameters.0.txt"
    again = run("transformix", "-in", "volume.mha", "-tp", file, "-out", "out")
    assert_close(pixels_of(again, "out/result.mha"), result, 1e-5)
    assert_close(
        pixels_of(run("warpix", "transform", file, "--image", "volume.mha", "-o", "a.mha"), "a.mha"),
        result,
        1e-5,
    )


def test_no_report_takes_the_detector_for_a_slice_of_the_volume():
    assert register(CORRELATION).returncode == 0
    done = run("warpix", "report", "out")
    assert done.returncode == 1
    assert "makes no report" in done.stderr


@pytest.mark.parametrize(
    ("changes", "images", "cause"),
    [
        ({"Interpolator": "LinearInterpolator"}, {}, "compares projections"),
        ({"Metric": "AdvancedMeanSquares"}, {}, "which the Metric AdvancedMeanSquares cannot use"),
        ({"Transform": "BSplineTransform"}, {}, "does not suit the straight rays"),
        ({"Interpolator0FocalPoint": (0, 0)}, {}, "needs 3 numbers"),
        ({"Threshold": 5000}, {}, "is blank"),
        ({}, {"fixed": "volume.mha"}, "needs a fixed image of one slice"),
        ({}, {"moving": "xray1.mha"}, "Rays need a volume"),
    ],
)
def test_what_cannot_be_projected_is_refused(changes, images, cause):
    done = register(CORRELATION | changes, **images)
    assert done.returncode == 1
    assert cause in done.stdout + done.stderr
    assert not Path("out/TransformParameters.0.txt").exists()
