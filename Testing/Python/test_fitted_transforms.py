"""AffineLogTransform, AffineDTITransform, SplineKernelTransform and WeightedCombinationTransform as stages.

Testing/Interop/record_transforms.py renews the record of itk-elastix that judges them.
"""

import json
import os
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix

pytestmark = pytest.mark.usefixtures("native_folder")

RECORD = Path(__file__).with_name("recorded_transforms.json")
SIZES, SPACING, ORIGIN = {2: (60, 52), 3: (26, 24, 20)}, (1.2, 1.4, 1.6), (100, -60, 30)
COMMON = {
    "Registration": "MultiResolutionRegistration",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "NumberOfResolutions": 1,
    "Interpolator": "BSplineInterpolator",
    "BSplineInterpolationOrder": 3,
    "Metric": "AdvancedNormalizedCorrelation",
    "HowToCombineTransforms": "Compose",
    "WriteResultImage": "false",
}
STEADY = {"Optimizer": "StandardGradientDescent", "ImageSampler": "Grid", "MaximumNumberOfIterations": 12}
RANDOM = {
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "Random",
    "NumberOfSpatialSamples": 500,
    "NewSamplesEveryIteration": "true",
    "MaximumNumberOfIterations": 300,
}
LOG, DTI = {"Transform": "AffineLogTransform", "SP_a": 30}, {"Transform": "AffineDTITransform", "SP_a": 30}
SPLINE = {"Transform": "SplineKernelTransform", "SP_a": 200}
COMBINATION = {
    "Transform": "WeightedCombinationTransform",
    "SubTransforms": "turn.txt first.txt second.txt",
    "AutomaticScalesEstimation": "true",
    "SP_a": 20,
}
LANDMARKS, TARGETS, INITIAL = ["-fp", "landmarks.txt"], ["-mp", "targets.txt"], ["-t0", "shift.txt"]
CASES = {
    "log2": (2, LOG, []),
    "log3": (3, LOG | {"AutomaticTransformInitialization": "true"}, []),
    "dti2": (2, DTI | {"Scales": "-1 900 -1 -1 700 2 -1"}, []),
    "dti3": (3, DTI, INITIAL),
    "plate2": (2, SPLINE | {"SplineRelaxationFactor": 20}, LANDMARKS),
    "plate3": (3, SPLINE, LANDMARKS + TARGETS + INITIAL),
    "volume3": (3, SPLINE | {"SplineKernelType": "VolumeSpline", "SplineRelaxationFactor": 50}, LANDMARKS),
    "elastic3": (3, SPLINE | {"SplineKernelType": "ElasticBodySpline", "SplinePoissonRatio": 0.2}, LANDMARKS),
    "reciprocal3": (3, SPLINE | {"SplineKernelType": "ElasticBodyReciprocalSpline"}, LANDMARKS + TARGETS),
    "weights2": (2, COMBINATION | {"HowToCombineTransforms": "Add"}, INITIAL),
    "weights3": (3, COMBINATION, []),
    "shares3": (3, COMBINATION | {"NormalizeCombinationWeights": "true"}, INITIAL),
}
WEIGHTS = 0.5, 0.7, -0.2


def write_keys(name, keys):
    words = {key: " ".join(map(str, np.ravel(value))) for key, value in keys.items()}
    quoted = {key: re.sub(r"(?<!\S)[A-Za-z/]\S*", r'"\g<0>"', text) for key, text in words.items()}
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text("".join(f"({key} {text})\n" for key, text in quoted.items()))


def write_points(name, points):
    np.savetxt(name, points, "%.6f", header=f"point\n{len(points)}", comments="")


def run(*words, device="native", works=True):
    Path("out").mkdir(exist_ok=True)
    environment = os.environ | {
        "WARPIX_DEVICE": device,
        "WARPIX_REQUIRE_DEVICE": str(int(device != "native")),
    }
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == works, done.stdout + done.stderr
    return done.stdout + done.stderr


class Scene:
    """The files of a pair of images, with transforms to combine. SimpleITK gives their maps."""

    def __init__(self, dimension):
        self.dimension, self.random = dimension, np.random.default_rng(dimension)
        self.size, self.spacing, self.origin = SIZES[dimension], SPACING[:dimension], ORIGIN[:dimension]
        self.extent = (np.array(self.size) - 1) * self.spacing
        self.centre = self.origin + self.extent / 2
        self.probes, self.landmarks = self.within(8, 0.6), self.within(12, 0.9)
        self.blobs = self.within(40, 0.8)
        self.shift = np.array([0.4, -0.3, 0.2][:dimension])
        self.write("shift.txt", "Translation", self.shift)
        self.write("identity.txt", "Translation", 0 * self.shift)
        self.turn = self.affine("turn.txt", 0.06)
        self.first = self.spline("first.txt")
        before = self.affine("before.txt", 0.04)
        self.second = sitk.CompositeTransform([self.spline("second.txt", "before.txt"), before])

    def within(self, count, share):
        return self.centre + share * self.extent * self.random.uniform(-0.5, 0.5, (count, self.dimension))

    def write(self, name, kind, parameters, initial="NoInitialTransform", **keys):
        keys |= {"Transform": f"{kind}Transform", "NumberOfParameters": len(parameters)}
        keys |= {"TransformParameters": parameters, "InitialTransformParametersFileName": initial}
        keys |= {"FixedImageDimension": self.dimension, "MovingImageDimension": self.dimension}
        keys |= {
            "Size": self.size,
            "Spacing": self.spacing,
            "Origin": self.origin,
            "UseDirectionCosines": "true",
        }
        keys |= {"ResampleInterpolator": "FinalBSplineInterpolator", "Resampler": "DefaultResampler"}
        write_keys(name, {"HowToCombineTransforms": "Compose", "ResultImagePixelType": "float"} | keys)

    def affine(self, name, strength):
        matrix = np.eye(self.dimension) + self.random.normal(0, strength, (self.dimension,) * 2)
        own = sitk.AffineTransform(matrix.ravel(), self.random.normal(0, 0.7, self.dimension), self.centre)
        self.write(name, "Affine", own.GetParameters(), CenterOfRotationPoint=self.centre)
        return own

    def spline(self, name, initial="NoInitialTransform"):
        own = sitk.BSplineTransform(self.dimension)
        own.SetTransformDomainOrigin(self.centre - self.extent)
        own.SetTransformDomainPhysicalDimensions(2 * self.extent)
        own.SetTransformDomainMeshSize([3] * self.dimension)
        own.SetParameters(self.random.normal(0, 2.5, own.GetNumberOfParameters()))
        nodes = own.GetCoefficientImages()[0]
        grid = {
            "GridSize": nodes.GetSize(),
            "GridSpacing": nodes.GetSpacing(),
            "GridOrigin": nodes.GetOrigin(),
        }
        self.write(name, "BSpline", own.GetParameters(), initial, GridIndex=[0] * self.dimension, **grid)
        return own

    def voxels(self):
        grid = sitk.PhysicalPointSource(sitk.sitkVectorFloat64, self.size, self.origin, self.spacing)
        return sitk.GetArrayFromImage(grid).reshape(-1, self.dimension)

    def combined(self, points, weights=WEIGHTS):
        parts = self.turn, self.first, self.second
        return points + sum(
            w * (mapped(part, points) - points) for w, part in zip(weights, parts, strict=True)
        )

    def truth(self, keys, flags):
        """A map that the stage's transform can be, or come close to."""
        if keys["Transform"] == "SplineKernelTransform":
            return lambda points: mapped(self.first, points)
        if keys["Transform"] != "WeightedCombinationTransform":
            return lambda points: mapped(self.turn, points)
        shift = self.shift * ("-t0" in flags)
        if keys["HowToCombineTransforms"] == "Add":
            return lambda points: self.combined(points) + shift
        return lambda points: self.combined(points + shift)

    def write_pair(self, truth):
        for name, points in ("fixed.mha", truth(self.voxels())), ("moving.mha", self.voxels()):
            values = sum(100 * np.exp(-((points - at) ** 2).sum(1) / 14) for at in self.blobs)
            image = sitk.GetImageFromArray(values.reshape(self.size[::-1]).astype(np.float32))
            image.SetOrigin(self.origin)
            image.SetSpacing(self.spacing)
            sitk.WriteImage(image, name)
        write_points("probes.txt", self.probes)
        write_points("landmarks.txt", self.landmarks)
        write_points("targets.txt", (self.landmarks + truth(self.landmarks)) / 2)


def mapped(transform, points):
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def prepare(case, *changes):
    """Returns the scene, where its probes should go, and the command."""
    dimension, keys, flags = CASES[case]
    keys = COMMON | {"ImagePyramidSchedule": [0] * dimension} | keys
    for change in changes:
        keys |= change
    scene = Scene(dimension)
    truth = scene.truth(keys, flags)
    scene.write_pair(truth)
    write_keys("stage.txt", keys)
    return (
        scene,
        truth(scene.probes),
        ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-out", "out", "-p", "stage.txt", *flags],
    )


def judged(case, manner):
    """Leaves what the recording script needs."""
    name = f"{case} {manner}"
    Path("case.json").write_text(json.dumps({"name": name, "flags": CASES[case][2]}))
    return json.loads(RECORD.read_text())[name]


def points_by(file, program="transformix"):
    run(program, "-tp", file, "-def", "probes.txt", "-out", "out")
    return np.float64(
        [
            row.split()
            for row in re.findall(r"OutputPoint = \[([^]]*)", Path("out/outputpoints.txt").read_text())
        ]
    )


def distances(points, others):
    return np.linalg.norm(points - np.array(others), axis=1)


def metric_values():
    return np.loadtxt("out/IterationInfo.0.R0.txt", skiprows=1, usecols=1)


FITTED = "out/TransformParameters.0.txt"
ON_DEVICE = "log3", "dti3", "plate3", "elastic3", "weights3", "shares3"


@pytest.mark.parametrize(
    ("case", "device"), [(case, "native") for case in CASES] + [(case, "opencl-cpu") for case in ON_DEVICE]
)
def test_takes_the_steps_of_elastix(case, device):
    *_, command = prepare(case, STEADY)
    judge = judged(case, "steady")
    run(*command, device=device)
    assert metric_values() == pytest.approx(judge["values"], abs=1e-4)
    assert distances(points_by(FITTED), judge["points"]).max() < 1e-3
    if device != "native":
        assert "Nothing has announced" not in Path("out/elastix_opencl.log").read_text()
    write_keys("theirs.txt", judge["transform"])
    assert distances(points_by("theirs.txt"), judge["points"]).max() < 1e-4


@pytest.mark.parametrize("case", CASES)
def test_ends_no_worse_than_elastix(case):
    scene, wanted, command = prepare(case, RANDOM)
    judge = judged(case, "random")
    run(*command)
    error = distances(points_by(FITTED), wanted).mean()
    assert error < 1.1 * distances(wanted, judge["points"]).mean() + 0.01
    assert error < distances(scene.probes, wanted).mean() / 3


@pytest.mark.parametrize("case", ["plate2", "elastic3"])
def test_elastix_reads_our_splines(case, debian_transformix):
    """That build lacks the other three transforms."""
    run(*prepare(case, STEADY)[2])
    assert distances(points_by(FITTED, debian_transformix), points_by(FITTED)).max() < 1e-3


@pytest.mark.parametrize("case", ["dti2", "plate2", "weights2"])
@pytest.mark.parametrize(
    "keys",
    [
        {
            "Optimizer": "QuasiNewtonLBFGS",
            "Metric": "LocalNormalizedCorrelation",
            "MaximumNumberOfIterations": 30,
        },
        {"Optimizer": "Powell", "MaximumStepLength": 0.1, "MaximumNumberOfIterations": 3},
        RANDOM | {"Optimizer": "PreconditionedStochasticGradientDescent"},
        RANDOM | {"ASGDParameterEstimationMethod": "DisplacementDistribution"},
    ],
    ids=["dense", "values", "preconditioned", "displacements"],
)
def test_serves_other_metrics_and_optimizers(case, keys):
    scene, wanted, command = prepare(case, STEADY, keys)
    run(*command)
    assert distances(points_by(FITTED), wanted).mean() < distances(scene.probes, wanted).mean() / 2


@pytest.mark.parametrize("case", ["log2", "dti2", "log3", "dti3"])
def test_starts_where_a_search_ends(case):
    search = {"AutomaticTransformInitialization": "true", "AutomaticTransformInitializationMethod": "Robust"}
    keys = search | {"MaximumNumberOfIterations": 0}
    scene, _, command = prepare(case, STEADY, keys)
    if scene.dimension == 2:
        turn = sitk.Similarity2DTransform(1.1, 2.0, (1, -1), scene.centre)
    else:
        turn = sitk.Similarity3DTransform(1.1, (0.6, -0.48, 0.64), 0.9, (1, -1, 0.5), scene.centre)
    write_points("targets.txt", mapped(turn, scene.landmarks))
    run(*command[:9], *LANDMARKS, *TARGETS)
    own = points_by(FITTED)
    write_keys("stage.txt", COMMON | STEADY | keys | {"Transform": "SimilarityTransform"})
    run(*command[:9], *LANDMARKS, *TARGETS)
    assert distances(own, points_by(FITTED)).max() < 1e-4
    assert distances(own, mapped(turn, scene.probes)).max() < 1


@pytest.mark.parametrize("case", ["log2", "dti2", "plate2", "weights2"])
def test_a_later_stage_follows_it(case):
    _, wanted, command = prepare(case, RANDOM, {"ITKTransformOutputFileNameExtension": "tfm"})
    write_keys("later.txt", COMMON | STEADY | {"Transform": "TranslationTransform", "SP_a": 10})
    console = run(*command, "-p", "later.txt")
    ends = warpix.Transform.load("out").map_points(np.loadtxt("probes.txt", skiprows=2))
    assert distances(ends, wanted).mean() < distances(points_by(FITTED), wanted).mean() + 0.1
    if case in ("log2", "dti2"):
        exported = mapped(
            sitk.ReadTransform("out/TransformParameters.0.tfm"), np.loadtxt("probes.txt", skiprows=2)
        )
        assert distances(exported, points_by(FITTED)).max() < 1e-5
    else:
        assert "TransformParameters.0.tfm is not written" in console


def write_combination(scene, name, files, weights, **keys):
    scene.write(name, "WeightedCombination", weights, SubTransforms=files, **keys)


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
@pytest.mark.parametrize("initial", ["turn.txt", "first.txt"])  # after which only the host can evaluate it
def test_a_combination_is_applied_and_inverted(initial, device):
    scene = Scene(2)
    before = scene.turn if initial == "turn.txt" else scene.first
    scene.write_pair(lambda points: scene.combined(mapped(before, points)))
    files, weights = ["turn.txt", "first.txt", "second.txt"], 3 * np.array(WEIGHTS)
    write_combination(scene, "mean.txt", files, weights, initial=initial, NormalizeCombinationWeights="true")
    run(
        "transformix",
        "-tp",
        "mean.txt",
        "-in",
        "moving.mha",
        "-def",
        "all",
        "-jac",
        "all",
        "-out",
        "out",
        device=device,
    )

    def read(name):
        return sitk.GetArrayFromImage(sitk.ReadImage(name))

    field = read("out/deformationField.mhd")
    assert (
        distances(scene.voxels() + field.reshape(-1, 2), scene.combined(mapped(before, scene.voxels()))).max()
        < 1e-4
    )
    inner = slice(8, -8), slice(8, -8)
    assert read("out/result.mhd")[inner] == pytest.approx(read("fixed.mha")[inner], abs=0.5)
    derivatives = np.stack(np.gradient(field, *scene.spacing[::-1], axis=(0, 1))[::-1], -1)
    assert read("out/spatialJacobian.mhd")[inner] == pytest.approx(
        np.linalg.det(np.eye(2) + derivatives)[inner], abs=2e-3
    )

    transform = pickle.loads(pickle.dumps(warpix.Transform.load("mean.txt")))
    ends = scene.combined(mapped(before, scene.probes))
    assert distances(transform.inverse().map_points(ends), scene.probes).max() < 1e-6
    run(
        "warpix",
        "transform",
        "mean.txt",
        "--image",
        "fixed.mha",
        "--inverse",
        "--like",
        "moving.mha",
        "-o",
        "back.mha",
        device=device,
    )
    assert read("back.mha")[inner] == pytest.approx(read("moving.mha")[inner], abs=0.5)


def test_the_zoos_combinations_are_found_in_a_moved_study():
    """As those of Par0029: means of an identity and several runs' results, named on another machine."""
    scene = Scene(3)
    write_points("probes.txt", scene.probes)
    files = ["identityTP.txt", "run21/TransformParameters.0.txt", "run23/TransformParameters.0.txt"]
    for file, source in zip(files, ["identity.txt", "first.txt", "turn.txt"], strict=True):
        Path("study", file).parent.mkdir(parents=True, exist_ok=True)
        Path("study", file).write_text(Path(source).read_text())
    keys = {"Transform": "WeightedCombinationTransform", "NumberOfParameters": 3}
    keys |= {
        "TransformParameters": [0.5, 0.25, 0.25],
        "SubTransforms": [f"/elsewhere/old/{file}" for file in files],
    }
    keys |= {"AutomaticScalesEstimation": "true", "FixedImageDimension": 3, "MovingImageDimension": 3}
    write_keys(
        "study/mean.txt", keys | {"Size": scene.size, "Spacing": scene.spacing, "Origin": scene.origin}
    )
    wanted = scene.combined(scene.probes, (0.25, 0.25, 0))
    assert distances(points_by("study/mean.txt"), wanted).max() < 1e-5
    warpix.Transform.load("study/mean.txt").save("saved")
    assert distances(points_by("saved/TransformParameters.0.txt"), wanted).max() < 1e-5

    # One namesake must not stand for the results of two runs.
    for file in files[1:]:
        Path("study", file).replace("study/TransformParameters.0.txt")
    assert "run23/TransformParameters.0.txt, which is not found" in run(
        "warpix", "check", "study/mean.txt", works=False
    )


@pytest.mark.parametrize(
    ("files", "weights", "words"),
    [
        (["first.txt", "mean.txt"], [1, 1], "none of them names itself"),
        (["first.txt", "turn.txt"], [1, 1, 1], "a combination of 2 SubTransforms"),
        (["first.txt", "turn.txt"], [1, -1], "must have a positive sum"),
    ],
)
def test_a_faulty_combination_is_refused(files, weights, words):
    write_combination(Scene(2), "mean.txt", files, weights, NormalizeCombinationWeights="true")
    assert words in run("transformix", "-tp", "mean.txt", "-def", "all", "-out", "out", works=False)


@pytest.mark.parametrize(
    ("case", "keys", "words"),
    [
        ("log2", {"Scales": 1000}, "this transform needs 6"),
        ("plate2", {"Metric": "TransformBendingEnergyPenalty"}, "has no second derivative"),
        ("log2", SPLINE, "needs landmarks in the fixed image"),
        ("weights2", {"AutomaticScalesEstimation": "false", "Scales": 1}, "one for each of the 3"),
        ("weights2", {"SubTransforms": FITTED}, "would overwrite the input"),
    ],
)
def test_a_faulty_stage_is_refused(case, keys, words):
    *_, command = prepare(case, STEADY, keys)
    Path("out").mkdir()
    Path(FITTED).write_text(Path("turn.txt").read_text())
    assert words in run(*command, works=False)
    assert Path(FITTED).read_text() == Path("turn.txt").read_text()
