"""Runs `elastix` with further flags, and leaves the case for Testing/Interop/record_flagged.py."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import SimpleITK as sitk  # noqa: N813
import warpix

DEVICES = "native", warpix.Device.choices()[0]
COMMON = {
    "Registration": "MultiMetricMultiResolutionRegistration",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "Interpolator": "BSplineInterpolator",
    "HowToCombineTransforms": "Compose",
    "WriteResultImage": "false",
}
# Every iteration is the same in any program.
STEADY = {
    "NumberOfResolutions": 1,
    "ImagePyramidSchedule": "0 0 0",
    "ImageSampler": "Grid",
    "BSplineInterpolationOrder": 3,
    "Optimizer": "StandardGradientDescent",
    "MaximumNumberOfIterations": 4,
    "SP_alpha": 0,
}
STOCHASTIC = {
    "NumberOfResolutions": 2,
    "ImageSampler": "RandomCoordinate",
    "NumberOfSpatialSamples": 2000,
    "NewSamplesEveryIteration": "true",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "MaximumNumberOfIterations": 300,
}


def recorded(name):
    return json.loads(Path(__file__).with_name("recorded_flagged.json").read_text())[name]


def write_keys(name, keys):
    quoted = {key: re.sub(r"(?<!\S)[A-Za-z]\S*", r'"\g<0>"', str(value)) for key, value in keys.items()}
    Path(name).write_text("".join(f"({key} {value})\n" for key, value in quoted.items()))


def write_points(name, points):
    np.savetxt(name, points, "%.9f", header=f"point\n{len(points)}", comments="")


def write_image(name, grid, value_at, dtype=np.float32):
    """`grid` holds the size, origin, spacing and direction."""
    points = sitk.PhysicalPointSource(sitk.sitkVectorFloat64, *grid)
    image = sitk.GetImageFromArray(value_at(sitk.GetArrayFromImage(points)).astype(dtype))
    image.CopyInformation(points)
    sitk.WriteImage(image, name)


def call(*words, device="native"):
    environment = {"WARPIX_DEVICE": device, "WARPIX_REQUIRE_DEVICE": str(int(device != "native"))}
    Path("out").mkdir(exist_ok=True)
    return subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)


def attempt(keys, flags, device="native"):
    write_keys("stage.txt", COMMON | keys)
    words = [word for pair in flags.items() for word in pair]
    words += ["-t0", "initial.txt"] if Path("initial.txt").exists() else []
    images = "-f", "fixed.mha", "-m", "moving.mha"
    return call("elastix", *images, "-p", "stage.txt", "-out", "out", *words, device=device)


def register(keys, flags, device="native"):
    """Gives the columns of the first level's table."""
    done = attempt(keys, flags, device)
    assert done.returncode == 0, done.stdout
    assert "no effect" not in done.stdout
    assert device == "native" or "Nothing has announced" not in Path("out/elastix_opencl.log").read_text()
    names, *rows = (line.split("\t") for line in Path("out/IterationInfo.0.R0.txt").read_text().splitlines())
    return dict(zip(names, np.array(rows, float).T, strict=True))


def mapped(points, transform="out/TransformParameters.0.txt"):
    return warpix.Transform.load(transform).map_points(points)


def leave_case(keys, **case):
    write_keys("judged.txt", COMMON | keys)
    Path("case.json").write_text(json.dumps(case))


def assert_rows_as_recorded(name, keys, flags, device, columns):
    leave_case(keys, name=name, flags=flags, columns=columns)
    table = register(keys, flags, device)
    for column, values in recorded(name).items():
        assert np.ptp(values) > 0.01 * np.abs(values).max()
        np.testing.assert_allclose(table[column], values, 1e-3, err_msg=column)


def errors_of(name, keys, flags, device, probes, answers):
    """The mean distance of the mapped probes from their answers: ours, and the recorded one."""
    leave_case(keys, name=name, flags=flags)
    write_points("probes.txt", probes)
    np.savetxt("answers.txt", answers)
    register(keys, flags, device)
    return np.linalg.norm(mapped(probes) - answers, axis=1).mean(), recorded(name)
