"""The penalties on meshes, against their formulas in double and a record of itk-elastix.

Testing/Interop/record_flagged.py renews the record.
"""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from flagged import (
    COMMON,
    DEVICES,
    STEADY,
    STOCHASTIC,
    assert_rows_as_recorded,
    attempt,
    errors_of,
    mapped,
    register,
    write_image,
    write_keys,
    write_points,
)

CENTRE = np.array([300.0, -200.0, 100.0])
GRID = (
    (26, 24, 22),
    CENTRE - (22, 28, 26),
    (2, 2, 2.2),
    sitk.Euler3DTransform((0, 0, 0), 0.1, 0, 0.1).GetMatrix(),
)
SHAPE = {"Metric": "AdvancedNormalizedCorrelation StatisticalShapePenalty", "NormalizedShapeModel": "false"}
VOLUME = {"Metric": "AdvancedNormalizedCorrelation MissingStructurePenalty"}
SPLINE = {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 10}
AFFINE = {"Transform": "AffineTransform", "Scales": 300}
MODEL = {"-fp": "ball.vtk", "-mean": "mean.txt", "-covariance": "covariance.txt"}
MESH = {"-fmeshA1": "ball.vtk"}


def ball(rings=7, around=10):
    """The points and the triangles of a unit sphere."""
    tilt, turn = np.meshgrid(
        np.arange(1, rings + 1) * np.pi / (rings + 1), np.arange(around) * 2 * np.pi / around
    )
    points = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], -1)
    own = np.arange(around * rings).reshape(around, rings)
    next_, poles = np.roll(own, -1, 0), np.full((around, 2), (own.size, own.size + 1))
    corners = [
        (own[:, :-1], own[:, 1:], next_[:, 1:]),
        (own[:, :-1], next_[:, 1:], next_[:, :-1]),
        (poles[:, 0], own[:, 0], next_[:, 0]),
        (poles[:, 1], next_[:, -1], own[:, -1]),
    ]
    triangles = np.vstack([np.stack(three, -1).reshape(-1, 3) for three in corners])
    return np.vstack([points.reshape(-1, 3), (0, 0, 1), (0, 0, -1)]), triangles


UNIT, TRIANGLES = ball()
BALL = CENTRE + 9 * UNIT


def lines_of(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def head_of(points, kind="POLYDATA"):
    title = "# vtk DataFile Version 3.0\nmesh\nASCII"
    return f"{title}\nDATASET {kind}\nPOINTS {len(points)} double\n{lines_of(points)}"


def section_of(keyword, cells):
    return f"{keyword} {len(cells)} {sum(len(cell) + 1 for cell in cells)}\n" + lines_of(
        [len(c), *c] for c in cells
    )


def write_mesh(name, points, cells=TRIANGLES):
    Path(name).write_text(head_of(points) + section_of("POLYGONS", cells))


def points_in(name):
    count, rest = re.search(r"POINTS (\d+) \w+(.*)", Path(name).read_text(), re.DOTALL).groups()
    return np.array(rest.split()[: 3 * int(count)], float).reshape(-1, 3)


def bent(points, amounts):
    """A family of smooth maps, of which the model knows the first five modes."""
    x, y, z = np.moveaxis(points - CENTRE, -1, 0) / 9
    modes = (
        (x, 0 * x, 0 * x),
        (0 * x, y, -z / 2),
        (np.sin(y), 0 * x, 0 * x),
        (1 + 0 * x, 0 * x, np.cos(x)),
        (z, x, y),
    )
    return points + sum(amount * np.stack(mode, -1) for amount, mode in zip(amounts, modes, strict=True))


def described(points, is_normalised):
    if not is_normalised:
        return points.ravel()
    centred = points - points.mean(0)
    size = np.sqrt((centred**2).sum(1).mean())
    return np.r_[centred.ravel() / size, points.mean(0), size]


TRUTH = np.array([1.5, -1, 1.2, 0.8, -0.6])


def write_model(is_normalised=False, dimension=3, count=12, noise=0):
    random = np.random.default_rng(1)
    shapes = [
        bent(BALL, TRUTH + random.normal(size=5)) + random.normal(0, noise, BALL.shape) for _ in range(count)
    ]
    rows = np.array([described(shape[:, :dimension], is_normalised) for shape in shapes])
    np.savetxt("mean.txt", rows.mean(0))
    np.savetxt("covariance.txt", np.cov(rows.T), "%.12g")
    return rows.mean(0), np.cov(rows.T)


def texture(points):
    x, y, z = np.moveaxis(points - CENTRE[: points.shape[-1]], -1, 0)[[0, 1, -1]]
    return 100 * (np.sin(x / 3.1 + z / 7) + np.sin(y / 3.7 - x / 8) + np.cos(z / 3.3 + y / 9))


@pytest.fixture(autouse=True)
def scene(native_folder):
    write_image("fixed.mha", GRID, lambda points: texture(bent(points, TRUTH)))
    write_image("moving.mha", GRID, texture)
    write_mesh("ball.vtk", BALL)


def start_from_a_turn():
    keys = {
        "Transform": "EulerTransform",
        "NumberOfParameters": 6,
        "TransformParameters": "0.1 0 -0.05 1 -1 0.5",
    }
    write_keys("initial.txt", keys | {"CenterOfRotationPoint": lines_of([CENTRE]).strip()})


NORMALISED = {
    "NormalizedShapeModel": "true",
    "BaseVariance": 0.001,
    "CentroidYVariance": 2,
    "SizeVariance": -1,
}
ROWS = {
    "full covariance": SHAPE | SPLINE | {"BaseVariance": -1, "SP_a": 2},
    "modes": SHAPE
    | AFFINE
    | {"ShapeModelCalculation": 1, "ShrinkageIntensity": 0.2, "BaseVariance": 9, "SP_a": 0.2},
    "cut off": SHAPE | SPLINE | {"BaseVariance": 20, "CutOffValue": 2.5, "CutOffSharpness": 1, "SP_a": 20},
    # elastix's gradient of a normalised shape is not that of its value, so only the images move this one.
    "normalised": SHAPE
    | SPLINE
    | NORMALISED
    | {"ShapeModelCalculation": 2, "Metric1Weight": 0, "SP_a": 2000},
    "volumes": VOLUME | SPLINE | {"Metric1Weight": 1e-4, "SP_a": 50},
    "added volumes": VOLUME | AFFINE | {"HowToCombineTransforms": "Add", "Metric1Weight": 1e-3, "SP_a": 0.5},
}


# A device takes seconds to compile the kernels of each further transform.
@pytest.mark.parametrize(
    ("name", "device"),
    [(name, "native") for name in ROWS]
    + [(name, DEVICES[1]) for name in ("cut off", "normalised", "volumes")],
)
def test_each_iteration_is_that_of_elastix(name, device):
    write_model(name == "normalised", count=300 if name == "full covariance" else 12, noise=0.1)
    write_mesh("bowl.vtk", CENTRE + 4 + 7 * UNIT * (1 + 0.6 * np.sin(5 * UNIT[:, :1])), TRIANGLES[:90])
    start_from_a_turn()
    flags = MESH | {"-fmeshB1": "bowl.vtk"} if "volumes" in name else MODEL
    columns = ["2:Metric1"] if name == "normalised" else ["2:Metric1", "4:||Gradient1||"]
    assert_rows_as_recorded(name, STEADY | ROWS[name], flags, device, columns)


@pytest.mark.parametrize("device", DEVICES)
def test_a_shape_in_noise_ends_no_worse_than_in_elastix(device):
    write_model()
    noise = np.random.default_rng(2).normal(0, 250, GRID[0][::-1])
    write_image("moving.mha", GRID, lambda points: texture(points) + noise)
    keys = STOCHASTIC | SHAPE | SPLINE | {"ShapeModelCalculation": 1, "BaseVariance": 1, "Metric0Weight": 1}
    answers = bent(BALL, TRUTH)
    ours, theirs = errors_of("shape", keys | {"Metric1Weight": 0.002}, MODEL, device, BALL, answers)
    assert ours < 1.05 * theirs
    register(keys | {"Metric1Weight": 0}, MODEL, device)
    assert np.linalg.norm(mapped(BALL) - answers, axis=1).mean() > 1.5 * ours


@pytest.mark.parametrize("device", DEVICES)
def test_a_cavity_closes_no_worse_than_in_elastix(device):
    def closed(points):
        radius = np.linalg.norm(points - CENTRE, axis=-1, keepdims=True)
        return CENTRE + (points - CENTRE) / radius * np.maximum(
            radius - 9 * np.exp(-(((radius - 9) / 9) ** 2)), 0
        )

    write_image(
        "fixed.mha", GRID, lambda points: texture(closed(points)) * (abs(closed(points) - CENTRE).sum(-1) > 0)
    )
    keys = STOCHASTIC | VOLUME | SPLINE | {"Metric0Weight": 1, "FinalGridSpacingInPhysicalUnits": 6}
    probes = np.vstack([BALL, CENTRE + 12 * UNIT])
    ours, theirs = errors_of("cavity", keys | {"Metric1Weight": 2e-5}, MESH, device, probes, closed(probes))
    assert ours < 1.05 * theirs
    register(keys | {"Metric1Weight": 0}, MESH, device)
    assert np.linalg.norm(mapped(probes) - closed(probes), axis=1).mean() > 1.2 * ours


def assert_one_step_follows(value_of, points, keys, flags):
    """Only the penalty counts, so the step of an affine transform is its gradient."""
    dimension = points.shape[1]
    once = {"Scales": 1, "Metric0Weight": 0, "Metric1Weight": 1, "SP_a": 1e-5, "MaximumNumberOfIterations": 1}
    centre = {
        "CenterOfRotationPoint": lines_of([CENTRE[:dimension]]).strip(),
        "ImagePyramidSchedule": "0 " * dimension,
    }
    table = register(STEADY | AFFINE | once | centre | keys, flags)
    assert table["2:Metric1"][0] == pytest.approx(value_of(points), 1e-4)
    levers = np.c_[points - CENTRE[:dimension], np.ones(len(points))]
    nudges = 1e-5 * np.eye((dimension + 1) * dimension).reshape(-1, dimension + 1, dimension)
    slopes = [
        (value_of(points + levers @ nudge) - value_of(points - levers @ nudge)) / 2e-5 for nudge in nudges
    ]
    steps = np.linalg.lstsq(levers, mapped(points) - points)[0].ravel()
    np.testing.assert_allclose(-steps / 1e-5, slopes, atol=1e-3 * np.abs(slopes).max())


def flatten_scene():
    for name in "fixed.mha", "moving.mha":
        write_image(name, ((30, 28), CENTRE[:2] - 25, (2, 2), (1, 0, 0, 1)), texture)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_normalised_shape_is_pulled_along_its_gradient(dimension):
    if dimension == 2:
        flatten_scene()
    mean, covariance = write_model(True, dimension)
    variances = np.r_[[0.001] * (len(mean) - dimension - 1), [10, 2, 10][:dimension], covariance[-1, -1]]
    inverse = np.linalg.inv((covariance + np.diag(variances)) / 2)

    def value_of(points):
        difference = described(points, True) - mean
        return np.sqrt(difference @ inverse @ difference)

    assert_one_step_follows(value_of, BALL[:, :dimension], SHAPE | NORMALISED, MODEL)


def test_eigenvectors_stand_for_a_covariance_and_need_no_shrinkage():
    mean, covariance = write_model()
    values, vectors = (part[..., -5:] for part in np.linalg.eigh(covariance))
    np.savetxt("values.txt", values)
    np.savetxt("vectors.txt", vectors)
    flags = {"-fp": "ball.vtk", "-mean": "mean.txt", "-evectors": "vectors.txt", "-evalues": "values.txt"}

    def value_of(points):
        return np.linalg.norm((points.ravel() - mean) @ vectors / np.sqrt(values))

    assert_one_step_follows(value_of, BALL, SHAPE | {"ShrinkageIntensity": 0}, flags)


def test_a_list_of_points_is_a_contour_in_2d():
    flatten_scene()
    contour = CENTRE[:2] + np.array([(-6, -5), (7, -4), (9, 3), (0, 8), (-7, 4)])
    write_points("contour.txt", contour)

    def value_of(points):
        return np.linalg.det(np.stack([points, np.roll(points, -1, 0)], 1) - CENTRE[:2]).sum()

    assert_one_step_follows(value_of, contour, VOLUME, {"-fmeshA1": "contour.txt"})


CUBE = CENTRE + 4 * np.array([(x, y, z) for z in (0, 1) for y in (0, 1) for x in (0, 1)])
FACES = np.array([(0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)])


def binary_cube(cells):
    head = b"# vtk DataFile Version 5.1\nmesh\nBINARY\nDATASET POLYDATA\nPOINTS 8 float\n"
    return head + struct.pack(">24f", *CUBE.ravel()) + b"\nMETADATA\nINFORMATION 0\n\n" + cells


CUBES = {
    "polygons": head_of(CUBE)
    + section_of("VERTICES", [[0]])
    + section_of("POLYGONS", FACES)
    + "POINT_DATA 8\n",
    "strips": head_of(CUBE) + section_of("TRIANGLE_STRIPS", FACES[:, [0, 1, 3, 2]]),
    "grid": head_of(CUBE, "UNSTRUCTURED_GRID") + section_of("CELLS", FACES) + "CELL_TYPES 6\n9 9 9 7 7 7\n",
    "offsets": head_of(CUBE) + "POLYGONS 7 24\nOFFSETS vtktypeint64\n0 4 8 12 16 20 24\n"
    f"CONNECTIVITY vtktypeint64\n{lines_of(FACES)}",
    "binary": binary_cube(b"POLYGONS 6 30\n" + np.c_[[4] * 6, FACES].astype(">i4").tobytes() + b"\n"),
    "binary offsets": binary_cube(
        b"POLYGONS 7 24\nOFFSETS vtktypeint64\n"
        + np.arange(0, 25, 4).astype(">i8").tobytes()
        + b"\nCONNECTIVITY vtktypeint64\n"
        + FACES.astype(">i8").tobytes()
    ),
}


@pytest.mark.parametrize("form", CUBES)
def test_each_form_of_vtk_gives_six_times_the_volume(form):
    Path("cube.vtk").write_bytes(CUBES[form] if "binary" in form else CUBES[form].encode())
    table = register(STEADY | VOLUME | AFFINE | {"SP_a": 1e-6}, {"-fmeshA1": "cube.vtk"})
    assert table["2:Metric1"][0] == pytest.approx(6 * 4**3)


@pytest.mark.parametrize("device", DEVICES)
def test_result_meshes_follow_the_transform_and_keep_their_data(device):
    data = "POINT_DATA 8\nSCALARS side int\nLOOKUP_TABLE default\n0 0 0 0 1 1 1 1\n"
    Path("cube.vtk").write_text(head_of(CUBE) + section_of("POLYGONS", FACES) + data)
    start_from_a_turn()
    keys = STEADY | ROWS["volumes"] | {"Metric": VOLUME["Metric"] + " PolydataDummyPenalty"}
    keys |= {"NumberOfResolutions": 2, "ImagePyramidSchedule": "1 1 1 0 0 0", "MaximumNumberOfIterations": 2}
    keys |= {"WriteResultMeshAfterEachResolution": "true", "WriteResultMeshAfterEachIteration": "true false"}
    table = register(keys, MESH | {"-fmeshA2": "ball.vtk", "-fmeshB2": "cube.vtk"}, device)
    assert not table["2:Metric2"].any()
    tags = "R0", "R1", "R0.It0000000", "R0.It0000001"
    names = {f"resultmesh{mesh}.0.{tag}.vtk" for mesh in ("A1", "A2", "B2") for tag in tags}
    assert {path.name for path in Path("out").glob("*.vtk")} == names
    np.testing.assert_allclose(points_in("out/resultmeshB2.0.R1.vtk"), mapped(CUBE), atol=1e-5)
    assert (
        abs(points_in("out/resultmeshA1.0.R0.It0000000.vtk") - points_in("out/resultmeshA1.0.R0.vtk")).max()
        > 0.01
    )
    assert Path("out/resultmeshB2.0.R1.vtk").read_text().endswith(data)

    done = attempt(keys, {"-fmeshA1": "out/resultmeshA1.0.R1.vtk"})
    assert done.returncode == 1
    assert "resultmeshA1.0.R1.vtk" in done.stdout


def test_keys_name_the_files_for_python():
    write_model()
    keys = STEADY | ROWS["modes"]
    register(keys, MODEL)
    files = {
        "FixedMeshFileName": "ball.vtk",
        "ShapeMeanFileName": "mean.txt",
        "ShapeCovarianceFileName": "covariance.txt",
    }
    write_keys("named.txt", COMMON | keys | files)
    result = warpix.register("fixed.mha", "moving.mha", "named.txt")
    np.testing.assert_allclose(result.transform.map_points(BALL), mapped(BALL), atol=1e-5)


def test_a_mesh_of_the_wrong_number_is_noticed():
    done = attempt(STEADY | ROWS["volumes"], {"-fmeshA0": "ball.vtk"})
    assert done.returncode == 0
    assert '"-fmeshA0 ball.vtk" has no effect' in done.stdout
    assert "MissingStructurePenalty has no mesh" in done.stdout


@pytest.mark.parametrize(
    ("keys", "flags", "text", "words"),
    [
        (SHAPE, {"-fp": "ball.vtk"}, "", "-fp, -mean and -covariance"),
        (SHAPE | {"NormalizedShapeModel": "true"}, MODEL, "", "mean.txt holds 216 numbers"),
        (SHAPE | {"BaseVariance": 0}, MODEL, "", "must be positive"),
        (SHAPE, MODEL | {"-covariance": "mean.txt"}, "", "needs 216 rows of 216"),
        (SHAPE, MODEL | {"-covariance": "bad.vtk"}, lines_of(np.tri(216, dtype=int)), "not symmetric"),
        (SHAPE, MODEL | {"-covariance": "bad.vtk"}, lines_of(-np.eye(216, dtype=int)), "negative eigenvalue"),
        (SHAPE, MODEL | {"-mean": "bad.vtk"}, "1 2\n3 nan", "bad.vtk:2"),
        (VOLUME, {"-fmeshA1": "absent.vtk"}, "", "absent.vtk"),
        (VOLUME, {"-fmeshA1": "ball.stl"}, "", "legacy VTK"),
        (VOLUME, {"-fmeshA1": "bad.vtk"}, head_of(CUBE), "has no polygons"),
        (VOLUME, {"-fmeshA1": "bad.vtk"}, head_of(CUBE) + "POLYGONS 1 4\n3 0 1 8", "do not fit"),
        (VOLUME, {"-fmeshA1": "bad.vtk"}, head_of(CUBE) + "POLYGONS 2 8\n3 0 1 2", "cut short"),
        (
            VOLUME | {"WriteResultMeshAfterEachResolution": "true", "ResultMeshFormat": "obj"},
            MESH,
            "",
            '"vtk"',
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_is_explained(keys, flags, text, words):
    write_model()
    Path("bad.vtk").write_text(text)
    done = attempt(STEADY | AFFINE | keys, flags)
    assert done.returncode == 1
    assert words in done.stdout
    assert not Path("out/TransformParameters.0.txt").exists()


@pytest.mark.parametrize(
    "transform", ["AffineDTITransform", "SplineKernelTransform", "MultiBSplineTransformWithNormal"]
)
def test_other_transforms_shrink_a_mesh_by_what_the_penalty_says(transform):
    write_points("landmarks.txt", CENTRE + 3 * (CUBE - CUBE.mean(0)))
    write_image("labels.mha", GRID, lambda points: points[..., 0] > CENTRE[0] + 0.3, np.uint8)
    keys = STEADY | VOLUME | SPLINE | {"Transform": transform, "SplineKernelType": "ThinPlateSpline"}
    keys |= {"Metric0Weight": 0, "Metric1Weight": 1, "SP_a": 1e-4}
    keys |= {"Scales": "100 " * 12} if transform == "AffineDTITransform" else {}
    flags = {"SplineKernelTransform": {"-fp": "landmarks.txt"}, "AffineDTITransform": {}}
    flags = MESH | flags.get(transform, {"-labels": "labels.mha"})
    values = register(keys, flags)["2:Metric1"]
    assert values[-1] < 0.995 * values[0]
    register(keys | {"MaximumNumberOfIterations": 3}, flags)
    corners = (mapped(BALL) - mapped(BALL).mean(0))[TRIANGLES]
    assert abs(np.linalg.det(corners)).sum() == pytest.approx(values[-1], 1e-4)
