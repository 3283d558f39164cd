"""The optimizers that Debian's elastix lacks or cannot judge row by row, against a record of itk-elastix.

Testing/Interop/record_optimizers.py renews the record.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import BLOBS, SHIFT

COMMON = {
    "Registration": "MultiResolutionRegistration",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "NumberOfResolutions": 1,
    "ImagePyramidSchedule": "0 0 0",
    "Transform": "EulerTransform",
    "AutomaticTransformInitialization": "true",
    "Scales": 100,
    "Interpolator": "BSplineInterpolator",
    "Metric": "AdvancedNormalizedCorrelation",
    "ImageSampler": "Grid",
    "BSplineInterpolationOrder": 3,
    "WriteResultImage": "false",
}
RANDOM = {"ImageSampler": "Random", "NumberOfSpatialSamples": 1000, "NewSamplesEveryIteration": "true"}
GAIN = {"SP_a": 400, "MaximumNumberOfIterations": 40, "ShowMetricValues": "true"}
CASES = {
    "Powell": {"MaximumStepLength": 1, "StepTolerance": 0.001, "MaximumNumberOfIterations": 2},
    "Simplex": {"InitialSimplexDelta": "2 2 2 2 2 2", "MaximumNumberOfIterations": 300},
    "ConjugateGradient": {"LineSearchGradientTolerance": 0.1, "MaximumNumberOfIterations": 6},
    "CMAEvolutionStrategy": {"ValueTolerance": 1e-6},
    "FullSearch": {"FullSearchSpace0": "z 5 1 4.1 1 turn 2 -0.1 0.15 0.1 x 3 0 3.1 1.5 y 4 -2 0 1"},
    "FiniteDifferenceGradientDescent": GAIN,
    "SimultaneousPerturbation": GAIN | {"Scales": 10, "NumberOfPerturbations": 3, "SP_a": 200},
    "PreconditionedStochasticGradientDescent": RANDOM
    | {"MaximumNumberOfIterations": 200, "Metric": "AdvancedMattesMutualInformation"},
}
DETERMINISTIC = "ConjugateGradient", "FullSearch", "FiniteDifferenceGradientDescent"
RECORD = Path(__file__).with_name("recorded_optimizers.json")
POINTS = np.array([at for at, _ in BLOBS], float)


def register(optimizer, device="native", *flags, **changes):
    keys = COMMON | {"Optimizer": optimizer} | CASES[optimizer] | changes
    quoted = {key: re.sub(r"(?<!\S)[A-Za-z]\S*", r'"\g<0>"', str(value)) for key, value in keys.items()}
    Path("stage.txt").write_text("".join(f"({key} {value})\n" for key, value in quoted.items()))
    Path("out").mkdir(exist_ok=True)
    return subprocess.run(
        ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-p", "stage.txt", "-out", "out", *flags],
        env=os.environ | {"WARPIX_DEVICE": device, "WARPIX_REQUIRE_DEVICE": str(int(device != "native"))},
        capture_output=True,
        text=True,
    )


def fitted(*arguments, **changes):
    done = register(*arguments, **changes)
    assert done.returncode == 0, done.stdout + done.stderr
    return Path("out/TransformParameters.0.txt").read_text()


def numbers(key, transform):
    return [float(word) for word in re.search(rf"\({key} ([^)]*)", transform)[1].split()]


def error_of(parameters, centre):
    motion = sitk.Euler3DTransform(centre, *parameters[:3], parameters[3:])
    return np.linalg.norm([motion.TransformPoint(at) - at - SHIFT for at in POINTS], axis=1).mean()


def column(name):
    names, *rows = (line.split("\t") for line in Path("out/IterationInfo.0.R0.txt").read_text().splitlines())
    return names if name is None else [float(row[names.index(name)]) for row in rows]


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
@pytest.mark.parametrize("optimizer", CASES)
def test_ends_no_worse_than_elastix(folder, optimizer, device):
    transform = fitted(optimizer, device)
    judge = json.loads(RECORD.read_text())[optimizer]
    centre = numbers("CenterOfRotationPoint", transform)
    ours, theirs = error_of(numbers("TransformParameters", transform), centre), error_of(judge["end"], centre)
    assert ours < 1.05 * theirs + 0.01
    assert column(None) == judge["columns"]
    if optimizer in DETERMINISTIC:
        assert column("2:Metric") == pytest.approx(judge["values"], abs=1e-4)
    if optimizer == "Powell":  # whose line searches may part at a jump of the metric
        assert column("2:Metric") == pytest.approx(judge["values"], abs=2e-3)
    if device != "native":
        assert "Nothing has announced" not in Path("out/elastix_opencl.log").read_text()


@pytest.mark.parametrize("optimizer", ["CMAEvolutionStrategy", "SimultaneousPerturbation"])
def test_only_the_seed_changes_a_random_search(folder, optimizer):
    def end(threads, seed):
        transform = fitted(
            optimizer, "native", "-threads", threads, MaximumNumberOfIterations=3, RandomSeed=seed
        )
        return numbers("TransformParameters", transform)

    assert end("1", 5) == end("2", 5) != end("2", 6)


def test_a_device_gives_each_metric_its_value_at_each_pose(folder):
    """The first metric takes all poses in one launch, and the penalty one after another."""
    several = {
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Metric": "AdvancedMattesMutualInformation DisplacementMagnitudePenalty",
        "Transform": "TranslationTransform",
        "BSplineInterpolationOrder": 1,
        "FullSearchSpace0": "x 0 -4 4 0.5 y 1 -4 4 0.5",  # more than a launch takes
    }
    fitted("FullSearch", **several)
    information = column("2:Metric0")
    fitted("FullSearch", warpix.Device.choices()[0], **several)
    assert column("2:Metric0") == pytest.approx(information, abs=1e-4)
    squares = np.square(column("FS0:x:0")) + np.square(column("FS1:y:1"))
    assert np.ptp(column("2:Metric1") - squares) < 1e-3


def test_a_full_search_passes_over_lost_overlap_and_writes_its_surface(folder):
    space = {
        "FullSearchSpace0": "x 3 -197.5 2.5 100 y 4 -1.5 0 1",
        "WriteOptimizationSurfaceEachResolution": "true",
    }
    assert numbers("TransformParameters", fitted("FullSearch", **space))[3] == pytest.approx(SHIFT[0])
    surface = sitk.GetArrayFromImage(sitk.ReadImage("out/OptimizationSurface.0.R0.mhd"))
    assert surface.shape == (2, 3)
    assert surface[:, 2] == pytest.approx(column("2:Metric")[2::3], abs=1e-6)


@pytest.mark.parametrize(
    ("optimizer", "changes"),
    [
        ("PreconditionedStochasticGradientDescent", {}),
        ("PreconditionedStochasticGradientDescent", {"JacobiTypePreconditioner": "true"}),
        ("ConjugateGradient", {"MaximumNumberOfIterations": 30}),
    ],
)
def test_fits_a_spline(folder, optimizer, changes):
    spline = {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 30}
    fitted(optimizer, Metric="AdvancedNormalizedCorrelation", **spline, **changes)
    mapping = [
        "transformix",
        "-def",
        "fixed-points.txt",
        "-tp",
        "out/TransformParameters.0.txt",
        "-out",
        "out",
    ]
    subprocess.run(mapping, check=True, capture_output=True)
    moves = re.findall(r"Deformation = \[([^]]*)", Path("out/outputpoints.txt").read_text())
    assert np.linalg.norm(np.loadtxt(moves) - SHIFT, axis=1).mean() < 0.3


def test_a_splines_parameters_are_numbered_axis_by_axis(folder):
    spline = {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 30}
    values = numbers("TransformParameters", fitted("FullSearch", FullSearchSpace0="one 190 2 2 1", **spline))
    assert np.flatnonzero(values).tolist() == [190]


@pytest.mark.parametrize(
    ("optimizer", "changes", "cause"),
    [
        ("FullSearch", {"NumberOfResolutions": 2, "ImagePyramidSchedule": "1 1 1 1 1 1"}, "FullSearchSpace1"),
        ("FullSearch", {"FullSearchSpace0": "x 3 0 1"}, "five values"),
        ("FullSearch", {"FullSearchSpace0": "x 3 0 1 0"}, "never leads"),
        ("FullSearch", {"FullSearchSpace0": "x 6 0 1 1"}, "0 to 5"),
        ("FullSearch", {"FullSearchSpace0": "x 3 0 1 1e-9"}, "longer steps"),
        ("FullSearch", {"FullSearchSpace0": "x 3 500 501 1"}, "samples"),
        ("Simplex", {"InitialSimplexDelta": "0 0 0 0 0 0"}, "never moves"),
        ("CMAEvolutionStrategy", {"NumberOfParents": 50}, "PopulationSize, 9"),
        ("ConjugateGradient", {"ConjugateGradientType": "Polak"}, "PolakRibiere"),
        (
            "Powell",
            {"Registration": "MultiMetricMultiResolutionRegistration", "UseRelativeWeights": "true"},
            "takes none",
        ),
    ],
)
def test_says_what_is_wrong(folder, optimizer, changes, cause):
    done = register(optimizer, **changes)
    assert done.returncode != 0
    assert cause in done.stdout + done.stderr
    assert not Path("out/TransformParameters.0.txt").exists()
