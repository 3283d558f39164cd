"""The metrics of tissue, of rigid bodies and of correlated frames, against a record of itk-elastix.

Testing/Interop/record_metrics.py renews the record.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

RECORD = Path(__file__).with_name("recorded_metrics.json")
AIR = -1000
COMMON = {
    "Registration": "MultiMetricMultiResolutionRegistration",
    "NumberOfResolutions": 1,
    "ImagePyramidSchedule": "0 0 0",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "Interpolator": "BSplineInterpolator",
    "Transform": "BSplineTransform",
    "FinalGridSpacingInPhysicalUnits": 12,
    "WriteResultImage": "false",
}
SERIES = {
    "Registration": "MultiResolutionRegistration",
    "Interpolator": "ReducedDimensionBSplineInterpolator",
    "Transform": "TranslationStackTransform",
}
CASES = {
    "tissue": {"Metric": "SumSquaredTissueVolumeDifference", "TissueValue": -950, "SP_a": 100},
    "bodies": {
        "Metric": "AdvancedNormalizedCorrelation DistancePreservingRigidityPenalty",
        "Metric1Weight": 0.002,
        "SegmentedImageName": "bodies.mha",
        "PenaltyGridSpacingInVoxels": "2 2 1",
        "SP_a": 4e3,
    },
    "components": SERIES | {"Metric": "PCAMetric", "NumEigenValues": 2, "SP_a": 20},
    "correlations": SERIES | {"Metric": "SumOfPairwiseCorrelationCoefficientsMetric", "SP_a": 200},
}
STEPS = {"Optimizer": "StandardGradientDescent", "ImageSampler": "Grid", "MaximumNumberOfIterations": 5}
FIT = {
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "AutomaticParameterEstimation": "true",
    "ImageSampler": "RandomCoordinate",
    "NumberOfSpatialSamples": 1000,
    "NewSamplesEveryIteration": "true",
    "MaximumNumberOfIterations": 300,
}


def grid_of(size, spacing, angles=(0, 0, 0)):
    axes = sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix()
    origin = -np.reshape(axes, (3, 3)) @ (np.subtract(size, 1) * spacing) / 2
    return sitk.PhysicalPointSource(sitk.sitkVectorFloat64, size, origin, spacing, axes)


def write(name, grid, value_at):
    image = sitk.GetImageFromArray(value_at(sitk.GetArrayFromImage(grid)).astype(np.float32))
    image.CopyInformation(grid)
    sitk.WriteImage(image, name)


def write_points(points, partners):
    np.savetxt("points.txt", points, "%f", header=f"point\n{len(points)}", comments="")
    np.savetxt("partners.txt", partners)


def texture(at, seed):
    waves = np.random.default_rng(seed).normal(0, 0.25, (12, at.shape[-1]))
    return np.sin(at @ waves.T + np.arange(12)).mean(-1)


def breathe(at):
    """Shifts the middle as a whole, and stretches what surrounds it."""
    beyond = np.maximum(np.linalg.norm(at, axis=-1, keepdims=True) - 8, 0)
    return at + np.exp(-((beyond / 9) ** 2)) * [1.5, -1, 1.2]


def write_lungs(keeps_tissue):
    def density(at):
        return 400 + 500 * texture(at, 1)

    def growth(at):
        slopes = [(breathe(at + step) - breathe(at - step)) / 2e-3 for step in 1e-3 * np.eye(3)]
        return np.linalg.det(np.stack(slopes, -1)) if keeps_tissue else 1

    def labels(at):
        inside = np.linalg.norm(at, axis=-1) < 8
        return np.where(inside, 1 + (at[..., 0] > 1), 7 * (np.linalg.norm(at - 12, axis=-1) < 4))

    fixed = grid_of((26, 30, 22), (1.6, 1.4, 1.9), (0.1, -0.05, 0.1))
    write("fixed.mha", fixed, lambda at: AIR + growth(at) * density(breathe(at)))
    write("moving.mha", grid_of((40, 36, 34), (1.4, 1.6, 1.7), (0, 0.1, 0)), lambda at: AIR + density(at))
    write(
        "bodies.mha", grid_of((33, 31, 18), (1.366, 1.366, 2.1)), labels
    )  # whose rounding shows at the edges
    points = np.random.default_rng(2).uniform(-12, 12, (200, 3))
    write_points(points, breathe(points))


def write_series():
    """Seven frames, in which two patterns come and go."""
    shifts = np.random.default_rng(3).normal(0, 0.8, (7, 2))
    shifts -= shifts.mean(0)

    def value_at(at):
        frame = np.rint(at[..., 2] + 3).astype(int)
        place = at[..., :2] - shifts[frame]
        mixture = texture(place, 4) + 0.1 * frame * texture(place, 5)
        return 100 + 200 * mixture * np.exp(-((place / 18) ** 4).sum(-1))

    for name in "fixed.mha", "moving.mha":
        write(name, grid_of((40, 36, 7), (1.5, 1.5, 1)), value_at)
    points = np.column_stack([np.zeros((7, 2)), np.arange(7) - 3])
    write_points(points, points + np.pad(shifts, ((0, 0), (0, 1))))


def write_inputs(case):
    if "Transform" in CASES[case]:
        write_series()
    else:
        write_lungs(keeps_tissue=case == "tissue")


def register(keys, device="native", name="stage.txt"):
    quoted = {key: re.sub(r"(?<!\S)[A-Za-z]\S*", r'"\g<0>"', str(value)) for key, value in keys.items()}
    Path(name).write_text("".join(f"({key} {value})\n" for key, value in quoted.items()))
    Path("out").mkdir(exist_ok=True)
    return subprocess.run(
        ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-p", name, "-out", "out"],
        env=os.environ | {"WARPIX_DEVICE": device, "WARPIX_REQUIRE_DEVICE": str(int(device != "native"))},
        capture_output=True,
        text=True,
    )


def table_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    names, *rows = (line.split("\t") for line in Path("out/IterationInfo.0.R0.txt").read_text().splitlines())
    return dict(zip(names, np.array(rows, float).T, strict=True))


def miss_of(keys):
    table_of(register(keys, name="fit.txt"))
    mapping = ["transformix", "-def", "points.txt", "-tp", "out/TransformParameters.0.txt", "-out", "out"]
    subprocess.run(mapping, check=True, capture_output=True)
    found = np.loadtxt(re.findall(r"OutputPoint = \[([^]]*)", Path("out/outputpoints.txt").read_text()))
    return np.linalg.norm(found - np.loadtxt("partners.txt"), axis=1).mean()


@pytest.mark.parametrize(
    ("case", "device"), [*((case, "native") for case in CASES), ("bodies", "opencl-cpu")]
)
def test_agrees_with_elastix(native_folder, case, device):
    write_inputs(case)
    steps = table_of(register(COMMON | CASES[case] | STEPS, device, "steps.txt"))
    if device != "native":
        assert "Nothing has announced" not in Path("out/elastix_opencl.log").read_text()
    misses = [miss_of(COMMON | CASES[case] | FIT | {"RandomSeed": seed}) for seed in range(1, 6)]

    judge = json.loads(RECORD.read_text())[CASES[case]["Metric"]]
    for name, values in judge["steps"].items():
        assert steps[name] == pytest.approx(values, rel=1e-3, abs=1e-6), name
    assert np.mean(misses) < 1.05 * judge["miss"] + 0.01


def test_warns_of_labels_that_are_not_kept_rigid(native_folder):
    write_inputs("bodies")
    bodies = sitk.ReadImage("bodies.mha")
    for labels, is_rigid in (sitk.Minimum(bodies, 5), True), (255 * bodies, False):
        sitk.WriteImage(labels, "bodies.mha")
        done = register(COMMON | CASES["bodies"] | STEPS)
        assert table_of(done)["2:Metric1"].any() == is_rigid
        assert ("only those from 1 to 5" in done.stdout + done.stderr) != is_rigid


@pytest.mark.parametrize(
    ("case", "changes", "cause"),
    [
        ("tissue", {"AirValue": -950}, "no usable difference"),
        ("tissue", {"Transform": "TranslationStackTransform"}, "frame by frame"),
        (
            "tissue",
            {"Transform": "SplineKernelTransform", "SplineKernelType": "ThinPlateSpline"},
            "no Jacobian",
        ),
        ("bodies", {"SegmentedImageName": None}, "labels the rigid bodies"),
        ("bodies", {"SegmentedImageName": "absent.mha"}, "absent.mha"),
        ("bodies", {"PenaltyGridSpacingInVoxels": "2 0 2"}, "PenaltyGridSpacingInVoxels"),
        ("bodies", {"PenaltyGridSpacingInVoxels": 0.01}, "Raise PenaltyGridSpacingInVoxels"),
        ("components", {"NumEigenValues": 7}, "has 7 frames"),
    ],
)
def test_says_what_is_wrong(native_folder, case, changes, cause):
    write_inputs("components" if case == "tissue" else case)
    keys = COMMON | CASES[case] | STEPS | changes
    done = register({key: value for key, value in keys.items() if value is not None})
    assert done.returncode != 0
    assert cause in done.stdout + done.stderr
    assert not Path("out/TransformParameters.0.txt").exists()
