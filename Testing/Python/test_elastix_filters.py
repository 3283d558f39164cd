"""The classes of itk-elastix and SimpleElastix, and what their scripts pass to them."""

import pickle
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
import warpix
import warpix.elastix as itk
import warpix.simpleelastix as sitk
from conftest import RIGID

pytestmark = pytest.mark.usefixtures("native_folder")

OFFSET = np.array([2.0, -1.0])
POINTS = np.array([[9.0, 8], [30, 9], [10, 23], [29, 24], [20, 15]])
SHIFTING = RIGID | {"Transform": "TranslationTransform", "NumberOfResolutions": 1}
GRID = {"Size": [40, 32], "Spacing": [1, 1], "Origin": [0, 0], "Direction": [1, 0, 0, 1]}
LINK = "InitialTransformParameterFileName"


def hill(shift=(0, 0), centre=(19, 15)):
    y, x = np.mgrid[:32, :40]
    x0, y0 = np.add(centre, shift)
    return (100 * np.exp(-((x - x0) ** 2) / 60 - (y - y0) ** 2 / 30)).astype("f4")


def shift_map(offset):
    return GRID | {
        "Transform": "TranslationTransform",
        "NumberOfParameters": 2,
        "TransformParameters": offset,
    }


def point_file(name, points):
    np.savetxt(name, points, "%f", header=f"point\n{len(points)}", comments="")
    return name


def mapped(transforms, points=POINTS):
    name = point_file("in.txt", points)
    return itk.transformix_pointset(hill(), transforms, fixed_point_set_file_name=name, reduce_output=True)


@pytest.fixture
def pair():
    pytest.importorskip("itk")
    return itk.image_from_array(hill()), itk.image_from_array(hill(OFFSET))


@pytest.mark.parametrize("key", [LINK, "InitialTransformParametersFileName"])
def test_cutting_the_link_to_the_initial_file_leaves_the_inverse(key):
    itk.ParameterObject.WriteParameterFile(shift_map(OFFSET), "forward.txt")
    stage = SHIFTING | {"Metric": "DisplacementMagnitudePenalty"}
    _, found = itk.elastix_registration_method(
        hill(), hill(), parameter_object=stage, initial_transform_parameter_file_name="forward.txt"
    )
    assert (found.GetNumberOfParameterMaps(), found.GetParameter(0, key)) == (1, ("forward.txt",))
    np.testing.assert_allclose(mapped(found), POINTS, atol=0.05)
    found.SetParameter(0, key, "NoInitialTransform")
    np.testing.assert_allclose(mapped(pickle.loads(pickle.dumps(found))), POINTS - OFFSET, atol=0.05)


def test_point_tables_have_the_moving_index_and_go_to_the_working_folder():
    moving = warpix.Image(hill(), (0.5, 2), (5, -4))
    name = point_file("in.txt", [[10, 13]])
    itk.transformix_filter(moving, shift_map(OFFSET), fixed_point_set_file_name=name)
    assert "OutputIndexMoving = [ 14 8 ]" in Path("outputpoints.txt").read_text()


def test_the_registration_method_takes_several_images_and_masks():
    others = hill(centre=(22, 17)), hill(-OFFSET, (22, 17))
    stage = SHIFTING | {"Registration": "MultiMetricMultiResolutionRegistration", "Metric0Weight": 0}
    stage |= {"Metric": ["AdvancedMeanSquares"] * 2, "ImageSampler": ["RandomCoordinate"] * 2}
    stage |= {f"{side}ImagePyramid": [f"{side}SmoothingImagePyramid"] * 2 for side in ("Fixed", "Moving")}
    method = itk.ElastixRegistrationMethod["any", "types"].New(hill(), hill(OFFSET), parameter_object=stage)
    method.AddFixedImage(others[0])
    method.AddMovingImage(others[1])
    for image in hill(), others[0]:
        method.AddFixedMask(image > 5)
    method.UpdateLargestPossibleRegion()
    assert (method.GetNumberOfFixedImages(), method.GetNumberOfFixedMasks()) == (2, 2)
    np.testing.assert_allclose(mapped(method.GetTransformParameterObject()), POINTS - OFFSET, atol=0.05)


def test_transforms_go_to_and_from_itk(pair):
    start = itk.Euler2DTransform[itk.D].New()
    start.SetCenter([19, 15])
    start.SetAngle(0.1)
    bspline = RIGID | {
        "Transform": "BSplineTransform",
        "MaximumNumberOfIterations": 10,
        "MaximumStepLength": 0.02,
    }
    image_type = itk.Image[itk.F, 2]
    method = itk.ElastixRegistrationMethod[image_type, image_type].New(
        *pair, parameter_object=[SHIFTING, bspline], initial_transform=start
    )
    method.Update()
    found = method.GetTransformParameterObject()
    assert type(method.GetOutput()) is image_type
    assert found.GetNumberOfParameterMaps() == method.GetNumberOfTransforms() == 3
    links = [method.ConvertToItkTransform(method.GetNthTransform(n)) for n in range(3)]
    assert [link.GetNameOfClass() for link in links] == [
        "BSplineTransform",
        "TranslationTransform",
        "Euler2DTransform",
    ]
    np.testing.assert_allclose(links[2].TransformPoint([3, 4]), start.TransformPoint([3, 4]))
    whole = itk.CompositeTransform[itk.D, 2].cast(
        method.ConvertToItkTransform(method.GetCombinationTransform())
    )
    np.testing.assert_allclose([whole.TransformPoint(point) for point in POINTS], mapped(found), atol=1e-5)
    again = itk.transformix_filter(pair[1], GRID, combination_transform=whole)
    np.testing.assert_allclose(np.asarray(again), np.asarray(method.GetOutput()), atol=1e-3)


def test_an_external_field_stays_with_the_result():
    field = sitk.GetImageFromArray(np.broadcast_to([1.0, 0.5], (32, 40, 2)).copy(), isVector=True)
    _, found = itk.elastix_registration_method(
        hill(), hill(OFFSET), SHIFTING, external_initial_transform=sitk.DisplacementFieldTransform(field)
    )
    assert found.GetParameter(0, "Transform") == ("ExternalTransform",)
    own = np.float64(found.GetParameter(1, "TransformParameters"))
    np.testing.assert_allclose(own, OFFSET - [1, 0.5], atol=0.05)
    np.testing.assert_allclose(mapped(found), POINTS + OFFSET, atol=0.05)
    with pytest.raises(warpix.Error, match="only in memory"):
        found.WriteParameterFiles(["0.txt", "1.txt"])


def test_meshes_and_fields_have_itks_types(pair):
    mesh, shift = itk.Mesh[itk.F, 2].New(), itk.TranslationTransform[itk.D, 2].New()
    for number, point in enumerate(POINTS):
        mesh.SetPoint(number, point.tolist())
    shift.SetOffset(OFFSET.tolist())
    transformix = itk.TransformixFilter.New(pair[1], GRID, transform=shift, input_mesh=mesh)
    transformix.Update()
    for own, expected in (transformix.GetOutputMesh(), POINTS + OFFSET), (mesh, POINTS):
        assert type(own) is type(mesh)
        np.testing.assert_array_equal([own.GetPoint(number) for number in range(len(POINTS))], expected)
    field = itk.transformix_deformation_field(pair[1], shift_map(OFFSET))
    assert type(field) is itk.Image[itk.Vector[itk.F, 2], 2]
    np.testing.assert_array_equal(np.asarray(field), np.broadcast_to(OFFSET, (32, 40, 2)))
    matrices, _ = itk.transformix_jacobian(pair[1], shift_map(OFFSET))
    np.testing.assert_array_equal(np.asarray(matrices), np.broadcast_to([1, 0, 0, 1], (32, 40, 4)))
    assert not list(Path().iterdir())


def test_a_spline_is_placed_on_points_in_memory(pair):
    targets, sets = np.add(POINTS, [[1, 0], [0, 1], [-1, 0.5], [0.5, -1], [2, -2]]), []
    for rows in POINTS, targets:
        sets.append(itk.PointSet[itk.F, 2].New())
        for number, point in enumerate(rows):
            sets[-1].SetPoint(number, point.tolist())
    stage = itk.ParameterObject.GetDefaultParameterMap("spline", 1)
    points = {"fixed_points": sets[0].GetPoints(), "moving_points": sets[1].GetPoints()}
    stage["MaximumNumberOfIterations"] = 0
    with pytest.raises(warpix.Error, match="needs landmarks in the fixed image"):
        itk.elastix_registration_method(*pair, stage)
    _, found = itk.elastix_registration_method(
        *pair, stage, initial_transform_parameter_object=shift_map(OFFSET), **points
    )
    np.testing.assert_allclose(mapped(found), targets, atol=1e-5)
    _, refined = itk.elastix_registration_method(*pair, [stage, SHIFTING], **points)
    assert refined.GetParameter(0, "Transform") == ("SplineKernelTransform",)
    last = np.float64(refined.GetParameter(1, "TransformParameters"))
    np.testing.assert_allclose(mapped(refined), targets + last, atol=1e-5)


def test_toml_is_written_by_ending_and_on_request():
    keys = {"A": [".5", "1.", "007", "-3"], "B": True, "C": "C:\\dir\tx", "D": "é // #", "E": "1" + "0" * 30}
    itk.ParameterObject.New(parameter_map=keys).WriteParameterFile("keys.toml")
    assert tomllib.loads(Path("keys.toml").read_text()) == keys | {"A": [0.5, 1, 7, -3], "E": 1e30}
    stage = SHIFTING | {"OutputTransformParameterFileFormat": "TOML"}
    image, _ = itk.elastix_registration_method(
        hill(), hill(OFFSET), [stage, stage], output_directory="out", log_file_name="own.log"
    )
    last = tomllib.loads(Path("out/TransformParameters.1.toml").read_text())
    assert (last["Size"], last["InitialTransformParametersFileName"]) == (
        [40, 32],
        "out/TransformParameters.0.toml",
    )
    assert "Final metric value" in Path("out/own.log").read_text()
    again = itk.transformix_filter(
        hill(OFFSET), transform_parameter_file_name="out/TransformParameters.1.toml"
    )
    np.testing.assert_allclose(again, image, atol=1e-4)
    np.testing.assert_allclose(warpix.Transform.load("out").map_points(POINTS), POINTS + OFFSET, atol=0.05)


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_whole_voxels_are_resampled_exactly(device):
    values = np.random.default_rng(1).random((9, 11, 13)) * 1000
    image = warpix.Image(values, (0.3, 0.7, 1.1), (-20.1, 5.3, 100.7))
    matrix = np.eye(4)
    matrix[:3, 3] = np.multiply(image.spacing, (2, -1, 0))
    expected = np.zeros_like(values)
    expected[:, 1:, :-2] = values[:, :-1, 2:]
    shift = warpix.Transform.from_matrix(matrix)
    np.testing.assert_array_equal(shift.apply(image, order=3, device=device), expected)
    np.testing.assert_array_equal((shift @ shift.inverse()).apply(image, order=5, device=device), values)
    matrix[0, 3] += 1e-3
    nearly = warpix.Transform.from_matrix(matrix).apply(image, order=3, device="native")
    assert 0.1 < np.abs(nearly.array - expected).max() < 10


def test_keys_that_only_elastix_uses_are_known():
    keys = SHIFTING | {"ReleaseMemoryBeforeResampling": True, "TPSMatrixInversionMethod": "QR"}
    assert warpix.register(hill(), hill(OFFSET), keys).warnings == []
    series = np.stack([hill()] * 3)
    keys = {"Transform": "TranslationTransform", "TransformParameters": [0.4, 0, 0], "Size": [40, 32, 3]}
    keys |= {"NumberOfParameters": 3, "ResampleInterpolator": "FinalReducedDimensionBSplineInterpolator"}
    keys |= {"FinalReducedDimensionBSplineInterpolationOrder": 0}
    np.testing.assert_array_equal(itk.transformix_filter(series, keys), series)


def test_a_simpleelastix_script_changes_its_import(capsys, debian_transformix):
    fixed, moving = (sitk.GetImageFromArray(hill(shift).astype("i2")) for shift in ((0, 0), OFFSET))
    maps, stage = sitk.VectorOfParameterMap(), sitk.GetDefaultParameterMap("translation", 1)
    maps.append(stage)
    stage["Transform"] = ["EulerTransform"]
    maps.push_back(stage)
    elastix = sitk.ElastixImageFilter()
    elastix.SetFixedImage(fixed).SetMovingImage(moving).SetParameterMap(maps)
    elastix.SetParameter("Metric", "AdvancedMeanSquares")
    elastix.SetParameter(1, "MaximumNumberOfIterations", "0")
    image = elastix.Execute()
    assert "Running elastix" in capsys.readouterr().out
    assert image.GetPixelID() == sitk.sitkFloat32
    found = elastix.GetTransformParameterMap()
    assert [own["Transform"] for own in found] == [("TranslationTransform",), ("EulerTransform",)]
    assert {path.name for path in Path().iterdir()} == {f"TransformParameters.{n}.txt" for n in (0, 1)}

    transformix = sitk.TransformixImageFilter()
    transformix.SetTransformParameterMap(found)
    transformix.SetMovingImage(moving).ComputeDeformationFieldOn().Execute()
    np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (transformix.GetResultImage(), image)))
    field = sitk.GetArrayFromImage(transformix.GetDeformationField())
    np.testing.assert_allclose(field, np.broadcast_to(OFFSET, field.shape), atol=0.1)
    Path("theirs").mkdir()
    command = [debian_transformix, *"-tp TransformParameters.1.txt -out theirs -def all".split()]
    subprocess.run(command, check=True, capture_output=True)
    np.testing.assert_allclose(warpix.Image.read("theirs/deformationField.nii"), field, atol=1e-4)
    short = sitk.Elastix(
        fixed, moving, sitk.ParameterMap(SHIFTING), fixed > 3, moving > 3, False, True, "out"
    )
    np.testing.assert_allclose(sitk.GetArrayFromImage(short), hill(), atol=3)
    assert Path("out/elastix.log").exists()
