"""Several transforms as one, by the command and in Python. SimpleITK maps the points and resamples."""

import pickle
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import BSPLINE, RIGID
from warpix import Transform

pytestmark = pytest.mark.usefixtures("native_folder")


def run(*arguments, status=0):
    done = subprocess.run(["warpix", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def mapped(points, *arguments):
    np.savetxt("in.txt", points, header=f"point\n{len(points)}", comments="")
    run("transform", *arguments, "--points", "in.txt", "-o", "out.txt")
    return np.loadtxt("out.txt", skiprows=2, ndmin=2)


def through(points, *transforms):
    for transform in transforms:
        points = np.array([transform.TransformPoint(point) for point in points])
    return points


def voxels_of(image):
    grid = image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()
    return sitk.GetArrayFromImage(sitk.PhysicalPointSource(sitk.sitkVectorFloat64, *grid))


def points_in(image, count=40):
    """Up to the outer faces of its voxels."""
    indices = np.random.default_rng(1).uniform(-0.499, np.array(image.GetSize()) - 0.501, (count, 3))
    return np.array([image.TransformContinuousIndexToPhysicalPoint(index) for index in indices])


def wavy(image, height=1.2):
    """It moves the border too."""
    field = sitk.GetImageFromArray(height * np.sin(voxels_of(image)[..., [1, 2, 0]] / 6), isVector=True)
    field.CopyInformation(image)
    return field


def saved(name, item):
    (sitk.WriteImage if isinstance(item, sitk.Image) else sitk.WriteTransform)(item, name)
    return sitk.DisplacementFieldTransform(sitk.Image(item)) if isinstance(item, sitk.Image) else item


@pytest.fixture
def affine():
    matrix = [1.04, 0.08, 0, -0.03, 0.97, 0.05, 0.02, 0, 1.02]
    return saved("affine.mat", sitk.AffineTransform(matrix, (1, -0.5, 0.7), (0, 20, 22)))


@pytest.fixture
def warp(fixed):
    return saved("warp.mha", wavy(fixed))


@pytest.fixture
def other(moving):
    return saved("other.mha", wavy(moving, -0.8))


def test_points_go_through_the_first_transform_first(affine, warp, fixed):
    points = points_in(fixed)
    wanted = through(points, warp, affine)
    assert mapped(points, "warp.mha", "[affine.mat,0]") == pytest.approx(wanted, abs=1e-6)
    for back in (
        ["warp.mha", "affine.mat", "--inverse"],
        ["[affine.mat,1]", "[", "warp.mha,", "1", "]"],
        ["inverse:affine.mat", "inverse:warp.mha"],
    ):
        assert mapped(wanted, *back) == pytest.approx(points, abs=1e-6), back


def test_an_inverted_field_in_the_middle_is_exact_up_to_its_border(affine, warp, other, fixed):
    inner = points_in(fixed, 300)
    start, end = through(inner, warp, affine.GetInverse()), through(inner, other)
    chain = "affine.mat", "[warp.mha,1]", "other.mha"
    assert mapped(start, *chain) == pytest.approx(end, abs=1e-6)
    is_clear = np.abs(end - inner).max(1) > 0  # beyond a field's border, a point may have two origins
    assert mapped(end[is_clear], *chain, "--inverse") == pytest.approx(start[is_clear], abs=1e-6)


def test_a_point_that_an_inverted_member_skips_is_nan():
    field = sitk.GetImageFromArray(np.full((4, 4, 4, 3), (1.0, 0, 0)), isVector=True)
    shift = Transform.from_field(field)
    with pytest.warns(warpix.JobWarning, match="1 of 2 points have no inverse.*are: 0"):
        points = (shift @ shift.inverse()).map_points([[0, 1, 1], [2, 1, 1]])
    np.testing.assert_allclose(points, [[np.nan] * 3, [2, 1, 1]])


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_each_frame_is_resampled_once(affine, warp, other, fixed, moving, device):
    sitk.WriteImage(sitk.JoinSeries([moving, moving * 2]), "series.mha")
    sitk.WriteImage(grid := fixed[2:-2, 2:-2, 2:-2], "grid.mha")
    chain = "[warp.mha,1]", "other.mha", "affine.mat"
    run(
        "transform",
        *chain,
        "--image",
        "series.mha",
        "--like",
        "grid.mha",
        "--order",
        "1",
        "--device",
        device,
        "-o",
        "out.mha",
    )
    # A field this gentle is inverted by iteration.
    target = inner = voxels_of(grid)
    for _ in range(20):
        field = sitk.GetImageFromArray(inner - target, isVector=True)
        field.CopyInformation(grid)
        whole = sitk.CompositeTransform([warp, first := sitk.DisplacementFieldTransform(field)])
        miss = sitk.TransformToDisplacementField(
            whole,
            sitk.sitkVectorFloat64,
            grid.GetSize(),
            grid.GetOrigin(),
            grid.GetSpacing(),
            grid.GetDirection(),
        )
        inner = inner - sitk.GetArrayFromImage(miss)
    wanted = sitk.GetArrayFromImage(
        sitk.Resample(moving, grid, sitk.CompositeTransform([affine, other, first]))
    )
    assert wanted.max() > 200
    np.testing.assert_allclose(
        sitk.GetArrayFromImage(sitk.ReadImage("out.mha")), [wanted, 2 * wanted], atol=0.01
    )


def test_results_lie_on_the_first_grid_and_follow_the_last_settings(affine, fixed, moving):
    stage = RIGID | {"MaximumNumberOfIterations": 20}
    there = warpix.register(fixed, moving, stage | {"DefaultPixelValue": 7}, output="there").transform
    warpix.register(moving, fixed, stage | {"DefaultPixelValue": -3}, output="back")
    sitk.WriteImage(fixed[:8], "part.mha")
    for chain, grid, outside in (
        (["there", "back"], fixed, -3),
        (["[there,1]", "affine.mat", "[there,0]"], moving, 7),
        (["there", "affine.mat", "there", "--inverse"], moving, 7),
    ):
        run("transform", *chain, "--image", "part.mha", "-o", "out.mha")
        result = sitk.ReadImage("out.mha")
        np.testing.assert_allclose(voxels_of(result), voxels_of(grid), atol=1e-9)
        assert np.median(sitk.GetArrayFromImage(result)) == outside
    labels = (moving > 120) + 6 * (moving > 220)
    assert set(np.unique(sitk.GetArrayFromImage((there @ affine).apply(labels, labels=True)))) == {0, 1, 7}


def test_a_chain_that_is_listed_backwards_is_warned_of(fixed, moving):
    to_t1 = Transform.from_matrix(np.eye(4), fixed=fixed, moving=moving)
    to_epi = Transform.from_matrix(np.eye(4), fixed=moving, moving=moving[::2])
    with warnings.catch_warnings(action="error"):
        to_epi @ to_t1
    with pytest.warns(warpix.JobWarning, match="may be backwards"):
        to_t1 @ to_epi


def write_stage(name, shift, **keys):
    keys = {"Transform": '"TranslationTransform"', "NumberOfParameters": 3, "FixedImageDimension": 3} | keys
    keys["TransformParameters"] = " ".join(map(str, shift))
    Path(name).write_text("".join(f"({key} {value})\n" for key, value in keys.items()))


def test_a_member_that_adds_keeps_its_own_argument(affine, warp, fixed):
    Path("added.txt").write_text(
        '(Transform "DeformationFieldTransform")\n(DeformationFieldFileName "warp.mha")\n'
        '(DeformationFieldInterpolationOrder 1)\n(FixedImageDimension 3)\n(HowToCombineTransforms "Add")\n'
        '(InitialTransformParametersFileName "affine.mat")\n(NumberOfParameters 0)\n'
    )
    middle = points_in(fixed)
    start, end = (
        through(middle, affine.GetInverse()),
        through(middle, affine) + through(middle, warp) - middle,
    )
    chain = Transform.chain(["affine.mat", "added.txt"])
    assert chain.map_points(start) == pytest.approx(end, abs=1e-6)
    assert chain.inverse().map_points(end) == pytest.approx(start, abs=1e-6)


def test_members_in_other_coordinates_meet_in_the_images_own(affine, fixed, moving):
    stage = RIGID | {"UseDirectionCosines": False, "MaximumNumberOfIterations": 20}
    blind = warpix.register(fixed, moving, stage).transform
    indices = np.random.default_rng(0).uniform(0, 20, (9, 3))
    reached = (
        blind.map_points(fixed.GetOrigin() + indices * fixed.GetSpacing()) - moving.GetOrigin()
    ) / moving.GetSpacing()
    start = [fixed.TransformContinuousIndexToPhysicalPoint(index) for index in indices]
    end = [moving.TransformContinuousIndexToPhysicalPoint(index) for index in reached]
    assert (affine @ blind).map_points(start) == pytest.approx(through(end, affine))

    grid = {"Size": "9 9 9", "Spacing": "2 2 2", "Origin": "0 0 0"}
    grid |= {f"MovingImage{key}": value for key, value in grid.items()}
    units = {f"{side}ImageUnits": "0.001 0.001 0.001" for side in ("Fixed", "Moving")}
    write_stage("microns.txt", (500, 0, 0), ImageCoordinates='"ITK"', **grid, **units)
    assert mapped(start, "microns.txt", "affine.mat") == pytest.approx(
        through(np.add(start, (0.5, 0, 0)), affine)
    )


def test_the_log_of_a_member_names_the_images_that_its_file_does_not_record(affine, folder):
    Path("blind.txt").write_text(Path("affine.txt").read_text() + '(UseDirectionCosines "false")\n')
    command = ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-p", "blind.txt", "-out", "."]
    subprocess.run(command, check=True, capture_output=True)
    file, points = Path("TransformParameters.0.txt"), [[1, 20, 25], [-4, 9, 30]]
    wanted = mapped(points, file, "affine.mat")
    file.write_text(file.read_text().replace("// For warpix:", "//"))
    assert mapped(points, file, "affine.mat") == pytest.approx(wanted)
    Path("elastix.log").unlink()
    assert "moving image's direction" in run("export", file, "affine.mat", "-o", "x.tfm", status=1)


def test_wrong_chains_are_refused(affine, warp):
    saved("flat.tfm", sitk.TranslationTransform(2))
    saved("singular.tfm", sitk.AffineTransform([1, 0, 0, 0, 1, 0, 0, 0, 0], (0, 0, 0)))
    for arguments, status, words in (
        (["affine.mat", "flat.tfm", "-o", "x.tfm"], 1, "flat.tfm, is 2-D"),
        (["affine.mat", "[singular.tfm,1]", "-o", "x.tfm"], 1, "singular"),
        (["affine.mat", "[absent.mat,1]", "-o", "x.tfm"], 2, "absent.mat"),
        (["warp.mha", "[affine.mat,1]", "-o", "affine.mat"], 1, "affine.mat"),
        (["warp.mha", "affine.mat", "-o", "x.mat"], 1, "not linear"),
        (["affine.mat", "--format", "ants", "-o", "x.txt"], 1, "Use .mat"),
        (["affine.mat", "--jacobian", "-o", "x.tfm"], 1, "A Jacobian is an image"),
        (["affine.mat", "-o", "x.lta"], 1, "--fixed and --moving"),
    ):
        assert words in run("export", *arguments, status=status)
    assert not list(Path().glob("x.*"))
    Path("affine.mat").rename("inverse:named.mat")
    assert mapped([[1, 2, 3]], "inverse:named.mat") == pytest.approx(through([[1.0, 2, 3]], affine))


def test_the_jacobians_of_a_chain_and_of_its_inverse(affine, fixed):
    spline = sitk.BSplineTransformInitializer(fixed, (2, 2, 2))
    spline.SetParameters(np.random.default_rng(0).normal(0, 1.5, spline.GetNumberOfParameters()))
    saved("spline.tfm", spline)
    sitk.WriteImage(grid := fixed[6:-6:4, 6:-6:4, 6:-6:4], "grid.mha")

    def determinants(points):
        steps = [
            through(points + step, spline, affine) - through(points - step, spline, affine)
            for step in np.eye(3) * 1e-4
        ]
        return np.linalg.det(np.stack(steps, 1) / 2e-4)

    def exported(*flags):
        run("export", "spline.tfm", "affine.mat", "--like", "grid.mha", *flags, "-o", "out.mha")
        return sitk.GetArrayFromImage(sitk.ReadImage("out.mha"))

    points = voxels_of(grid).reshape(-1, 3)
    assert exported("--jacobian").ravel() == pytest.approx(determinants(points), abs=1e-4)
    origins = points + exported("--inverse").reshape(-1, 3)
    assert through(origins, spline, affine) == pytest.approx(points, abs=1e-4)
    assert exported("--jacobian", "--inverse").ravel() == pytest.approx(1 / determinants(origins), abs=1e-4)


def test_a_transform_composes_like_its_matrix(affine):
    euler = sitk.Euler3DTransform((1, 2, 3), 0.1, -0.2, 0.3, (4, 5, 6))
    a, b = Transform.from_simpleitk(euler), Transform.load("affine.mat")
    assert a.parameters.tolist() == [0.1, -0.2, 0.3, 4, 5, 6] and a.center.tolist() == [1, 2, 3]
    assert (a.matrix @ [7, 8, 9, 1])[:3] == pytest.approx(euler.TransformPoint((7, 8, 9)))
    for product in a @ b.inverse(), euler @ b.inverse(), Transform.chain(["[affine.mat,1]", euler]):
        assert product.matrix == pytest.approx(a.matrix @ np.linalg.inv(b.matrix))
    assert repr(a.inverse()) == "<warpix.Transform in 3-D: inverse of (EulerTransform)>"
    plane = [[0, -1, 5], [1, 0, 2], [0, 0, 1]]
    assert Transform.from_matrix(plane).map_points([1, 0]).tolist() == [5, 3]
    for wrong in np.transpose(plane), np.eye(2), np.full((4, 4), np.nan):
        with pytest.raises(warpix.Error, match="matrix"):
            Transform.from_matrix(wrong)
    with pytest.raises(warpix.Error, match="one dimension"):
        a @ Transform.from_matrix(plane)


def test_simpleitk_transforms_and_fields_serve_as_they_are(affine, warp, fixed, moving):
    spline = sitk.BSplineTransformInitializer(fixed, (2, 2, 2), 2)
    spline.SetParameters(np.random.default_rng(0).normal(0, 1, spline.GetNumberOfParameters()))
    whole = sitk.CompositeTransform([sitk.Transform(), sitk.CompositeTransform([affine, spline]), warp])
    points = points_in(fixed)
    assert Transform.from_simpleitk(whole).map_points(points) == pytest.approx(through(points, whole))
    field = Transform.from_field(wavy(fixed))
    assert field.matrix is None and field.map_points(points) == pytest.approx(through(points, warp))
    with pytest.raises(warpix.Error, match="a vector in each voxel"):
        Transform.from_field(fixed)
    still = warpix.register(fixed, moving, BSPLINE | {"MaximumNumberOfIterations": 0}, initial=affine)
    assert still.transform.map_points(points) == pytest.approx(through(points, affine))


@pytest.mark.filterwarnings("ignore:.*have no inverse")
def test_a_chain_is_saved_pickled_and_loaded(affine, warp, other, fixed):
    grid = fixed[3:-3, 3:-3, 3:-3]
    start = Transform.from_simpleitk(affine, fixed=grid)
    chain = other @ Transform.load("warp.mha").inverse() @ start
    points = points_in(grid)
    assert np.array_equal(pickle.loads(pickle.dumps(chain)).map_points(points), chain.map_points(points))
    voxels = voxels_of(grid).reshape(-1, 3)[::17]
    for name in "run.1", "chain.tfm", "chain.h5", "chain.nii.gz":
        assert chain.save(name).is_file() and Path(name).is_dir() == (name == "run.1")
        assert Transform.load(name).map_points(voxels) == pytest.approx(chain.map_points(voxels), abs=1e-4)
    assert through(points, sitk.ReadTransform("chain.h5")) == pytest.approx(chain.map_points(points), abs=0.2)
    # Without any grid for its results, the field covers the other image.
    back = (Transform.load("warp.mha").inverse() @ affine).save("gridless")
    assert Transform.load(back).map_points(through(points, warp, affine.GetInverse())) == pytest.approx(
        points, abs=0.2
    )
    run("export", "warp.mha", "--inverse", "-o", "back.nii")
    assert mapped(through(points, warp), "back.nii") == pytest.approx(points, abs=0.2)
    Path("older.tfm").mkdir()
    assert start.save("older.tfm").name == "TransformParameters.0.txt"
