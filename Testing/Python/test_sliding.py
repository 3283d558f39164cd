"""MultiBSplineTransformWithNormal, against a known motion and a record of itk-elastix.

Testing/Interop/record_flagged.py renews the record.
"""

import pickle
import shutil

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from flagged import (
    DEVICES,
    STEADY,
    STOCHASTIC,
    assert_rows_as_recorded,
    attempt,
    call,
    errors_of,
    leave_case,
    mapped,
    recorded,
    register,
    write_image,
    write_keys,
    write_points,
)

CENTRE = np.array([100.0, -50.0, 20.0])
SIZE, SPACING = np.array([28, 26, 22]), np.array([1.8, 2, 2.5])
GRID = SIZE.tolist(), CENTRE - (SIZE - 1) * SPACING / 2, SPACING, np.eye(3).ravel()
SLIDING = {
    "Transform": "MultiBSplineTransformWithNormal",
    "FinalGridSpacingInPhysicalUnits": 15,
    "Metric": "AdvancedMeanSquares",
}
LABELS = {"-labels": "labels.mha"}
PROBES = CENTRE + np.random.default_rng(0).uniform(-19, 19, (300, 3))


def within(points):
    return np.linalg.norm((points - CENTRE)[..., :2], axis=-1) < 13


def slid(points):
    """A rod moves along its axis and the rest the other way, while all swells."""
    return points + 0.04 * (points - CENTRE) + np.where(within(points), 2, -1.5)[..., None] * (0, 0, 1)


def texture(points):
    x, y, z = np.moveaxis(points - CENTRE, -1, 0)
    return 100 * (np.sin(x / 3.1 + z / 7) + np.sin(y / 3.7 - x / 8) + np.cos(z / 3.3 + y / 9))


@pytest.fixture(autouse=True)
def scene(native_folder):
    write_image("fixed.mha", GRID, lambda points: texture(slid(points)))
    write_image("moving.mha", GRID, texture)
    write_image("labels.mha", GRID, within, np.uint8)


def ball_and_slab(points):
    offsets = points - CENTRE[: points.shape[-1]]
    return np.where(np.linalg.norm(offsets - 3, axis=-1) < 12, 3, offsets[..., 0] > 4)


FILES = {
    "rod": (GRID, within),
    "plane": (GRID, lambda points: points[..., 2] > CENTRE[2]),
    "box": (GRID, lambda points: abs(points - CENTRE).max(-1) < 11),
    "ball and slab": (GRID, ball_and_slab),
    "flipped": (
        (GRID[0], np.add(CENTRE, (24, 25, -26)), SPACING, np.diag([-1.0, -1, 1]).ravel()),
        ball_and_slab,
    ),
    "oblique": ((*GRID[:3], sitk.Euler3DTransform((0, 0, 0), 0.1, -0.05, 0.15).GetMatrix()), ball_and_slab),
    "flat": ((GRID[0][:2], GRID[1][:2], SPACING[:2], (1, 0, 0, 1)), ball_and_slab),
}


def write_transform(name):
    """Writes given.txt with random parameters, and gives probes of which some lie beyond the labels."""
    (size, origin, spacing, direction), label_at = FILES[name]
    write_image("labels.mha", FILES[name][0], label_at, np.uint8)
    dimension, count = len(size), sitk.GetArrayFromImage(sitk.ReadImage("labels.mha")).max() + 1
    axes = np.reshape(direction, (dimension, dimension))
    random = np.random.default_rng(1)
    parameters = random.uniform(-3, 3, (1 + (dimension - 1) * int(count)) * 8**dimension)
    lists = {"TransformParameters": parameters, "GridSize": [8] * dimension, "GridSpacing": [11] * dimension}
    lists |= {
        "GridOrigin": origin - axes @ ([13] * dimension),
        "GridDirection": axes.T.ravel(),
    }
    lists |= {
        "Index": [0] * dimension,
        "Size": size,
        "Origin": origin,
        "Spacing": spacing,
        "Direction": axes.T.ravel(),
    }
    keys = {key: " ".join(map(str, values)) for key, values in lists.items()}
    keys |= {"Transform": SLIDING["Transform"], "NumberOfParameters": len(parameters)}
    keys |= {
        "FixedImageDimension": dimension,
        "MovingImageDimension": dimension,
        "ResultImagePixelType": "float",
    }
    write_keys("given.txt", keys | {"MultiBSplineTransformWithNormalLabels": "labels.mha"})
    return origin + random.uniform(-1, np.add(size, 0.5), (24, dimension)) * spacing @ axes.T


@pytest.mark.parametrize("name", FILES)
def test_a_file_means_natively_what_it_does_in_elastix(name):
    probes = write_transform(name)
    write_points("probes.txt", probes)
    leave_case({}, name=name)
    np.testing.assert_allclose(mapped(probes, "given.txt") - probes, recorded(name), atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_images_fields_and_jacobians_follow_the_points(device):
    write_transform("ball and slab")
    write_image("ramp.mha", GRID, lambda points: points[..., 1])
    wanted = "-in", "ramp.mha", "-def", "all", "-jac", "all"
    done = call("transformix", "-tp", "given.txt", "-out", "out", *wanted, device=device)
    assert done.returncode == 0, done.stdout
    middle = np.s_[5:-5, 5:-5, 5:-5]
    voxels = sitk.GetArrayFromImage(sitk.PhysicalPointSource(sitk.sitkVectorFloat64, *GRID))[middle].reshape(
        -1, 3
    )
    field, ramp, jacobian = (
        sitk.GetArrayFromImage(sitk.ReadImage(f"out/{name}.mhd"))[middle]
        for name in ("deformationField", "result", "spatialJacobian")
    )
    ends = mapped(voxels, "given.txt")
    np.testing.assert_allclose(field.reshape(-1, 3), ends - voxels, atol=1e-4)
    np.testing.assert_allclose(ramp.ravel(), ends[:, 1], atol=0.01)
    slopes = [(mapped(voxels + 1e-5 * axis, "given.txt") - ends) / 1e-5 for axis in np.eye(3)]
    np.testing.assert_allclose(jacobian.ravel(), np.linalg.det(np.stack(slopes, 1)), atol=1e-3)


def test_it_survives_pickling_saving_and_a_move_with_its_labels():
    probes = write_transform("rod")
    transform = warpix.Transform.load("given.txt")
    ends = transform.map_points(probes)
    pickled = pickle.dumps(transform)
    transform.save("saved")
    shutil.move("labels.mha", "saved")
    np.testing.assert_array_equal(pickle.loads(pickled).map_points(probes), ends)
    with pytest.warns(UserWarning, match="used in its place"):
        np.testing.assert_allclose(mapped(probes, "saved"), ends, atol=1e-6)


ROWS = {
    "squares": {"SP_a": 0.02},
    "bending": {"Metric": "AdvancedNormalizedCorrelation TransformBendingEnergyPenalty", "SP_a": 3000},
}
COLUMNS = {"squares": ["2:Metric0", "4:||Gradient0||"], "bending": ["2:Metric"]}


@pytest.mark.parametrize(
    ("name", "device"), [("bending", "native"), *(("squares", device) for device in DEVICES)]
)
def test_each_iteration_is_that_of_elastix(name, device):
    write_image("labels.mha", GRID, ball_and_slab, np.uint8)
    if name == "squares":
        keys = {
            "Transform": "TranslationTransform",
            "NumberOfParameters": 3,
            "TransformParameters": "2 -1.3 1",
        }
        write_keys("initial.txt", keys)
    keys = STEADY | SLIDING | ROWS[name] | {"SampleGridSpacing": "3 3 3"}
    assert_rows_as_recorded(name, keys, LABELS, device, COLUMNS[name])


def error_of_last_run():
    return np.linalg.norm(mapped(PROBES) - slid(PROBES), axis=1).mean()


@pytest.mark.parametrize("device", DEVICES)
def test_a_rod_slides_no_worse_than_in_elastix(device):
    ours, theirs = errors_of("sliding", STOCHASTIC | SLIDING, LABELS, device, PROBES, slid(PROBES))
    assert ours < 1.05 * theirs
    register(STOCHASTIC | SLIDING | {"Transform": "BSplineTransform"}, {})
    assert error_of_last_run() > 2 * ours


@pytest.mark.parametrize(
    "keys",
    [
        {"Optimizer": "QuasiNewtonLBFGS", "ImageSampler": "Grid", "NewSamplesEveryIteration": "false"},
        {"Optimizer": "Adam", "Metric": "LocalNormalizedCorrelation", "MaximumStepLength": 0.3},
        {"ASGDParameterEstimationMethod": "DisplacementDistribution", "MaximumNumberOfIterations": 200},
        {"Optimizer": "PreconditionedStochasticGradientDescent"},
    ],
    ids=lambda keys: next(iter(keys.values())),
)
def test_other_optimizers_and_a_dense_metric_let_it_slide(keys):
    done = attempt(STOCHASTIC | SLIDING | {"MaximumNumberOfIterations": 30} | keys, LABELS)
    assert done.returncode == 0, done.stdout
    assert error_of_last_run() < 0.4


def test_a_later_stage_and_the_inverse_build_on_it():
    register(STOCHASTIC | SLIDING | {"MaximumNumberOfIterations": 50}, LABELS)
    clear = PROBES[abs(np.linalg.norm((PROBES - CENTRE)[:, :2], axis=1) - 13) > 3]
    back = warpix.Transform.load("out").inverse().map_points(mapped(clear))
    np.testing.assert_allclose(back, clear, atol=1e-6)
    shutil.move("out/TransformParameters.0.txt", "initial.txt")
    register(
        STOCHASTIC | SLIDING | {"Transform": "TranslationTransform", "MaximumNumberOfIterations": 50}, {}
    )
    assert abs(warpix.Transform.load("out").parameters[-3:]).max() < 0.2


@pytest.mark.parametrize(
    ("keys", "label_at", "words"),
    [
        ({}, None, "Give it with -labels"),
        ({}, lambda points: 0.5 * within(points), "holds the label 0.5"),
        ({}, lambda points: 300.0 * within(points), "holds the label 300"),
        ({"BSplineTransformSplineOrder": 2}, within, "must be 3"),
        ({"Metric": "AdvancedMeanSquares TransformRigidityPenalty"}, within, "a grid for each label"),
        ({"ITKTransformOutputFileNameExtension": "tfm"}, within, "ITK has no"),
    ],
)
def test_bad_input_is_explained(keys, label_at, words):
    write_image("labels.mha", GRID, label_at or within)
    done = attempt(STEADY | SLIDING | keys, LABELS if label_at else {})
    assert done.returncode == 1
    assert words in done.stdout


def test_labels_that_do_not_fit_are_noticed():
    write_transform("rod")
    write_image("labels.mha", (GRID[0], GRID[1] + 20, *GRID[2:]), ball_and_slab, np.uint8)
    assert (
        "with the 4 labels of" in call("transformix", "-tp", "given.txt", "-out", "out", "-def", "all").stdout
    )
    assert "nothing moves beyond it" in attempt(STEADY | SLIDING | ROWS["squares"], LABELS).stdout
