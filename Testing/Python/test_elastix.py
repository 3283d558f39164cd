"""warpix.elastix, called as itk-elastix's examples call that package."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
import warpix.elastix as elastix
from conftest import SHIFT


@pytest.fixture
def registered(folder, fixed, moving):
    parameters = elastix.ParameterObject.New()
    parameters.AddParameterMap(parameters.GetDefaultParameterMap("rigid", 2))
    parameters.AddParameterFile("bspline.txt")
    parameters.SetParameter("ResultImageFormat", "mha")
    return elastix.elastix_registration_method(
        fixed, moving, parameter_object=parameters, log_to_console=False
    )


def test_default_maps_run_and_have_itk_elastixs_values(fixed, moving):
    bspline = elastix.ParameterObject.GetDefaultParameterMap("bspline", 3, 8.0)
    assert bspline["GridSpacingSchedule"] == ("2", "1.4142135623730951", "1")
    assert bspline["FinalGridSpacingInPhysicalUnits"] == ("8.000000",)
    assert (len(bspline), bspline["WriteResultImage"], bspline["NumberOfResolutions"]) == (
        27,
        ("true",),
        ("3",),
    )
    image, transforms = elastix.elastix_registration_method(sitk.Cast(fixed, sitk.sitkInt16), moving)
    names = [transforms.GetParameter(index, "Transform")[0] for index in range(3)]
    assert names == ["TranslationTransform", "AffineTransform", "BSplineTransform"]
    assert image.GetPixelID() == sitk.sitkInt16
    np.testing.assert_allclose(np.float64(transforms.GetParameter(0, "TransformParameters")), SHIFT, atol=0.2)


def test_transformix_filter_repeats_the_result_and_heeds_edits(registered, moving):
    image, transforms = registered
    again = elastix.transformix_filter(moving, transforms)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(again), sitk.GetArrayFromImage(image))
    transforms.SetParameter("FinalBSplineInterpolationOrder", "0")
    transforms.SetParameter(1, "Size", ["20", "21", "22"])
    labels = elastix.transformix_filter("moving-labels.mha", transform_parameter_object=transforms)
    assert (labels.size, set(np.unique(labels))) == ((20, 21, 22), {0, 1, 7})


def test_fields_and_points_are_debians(registered, moving, debian_transformix):
    _, transforms = registered
    transforms.SetParameter(1, "InitialTransformParametersFileName", "0.txt")
    transforms.WriteParameterFile(["0.txt", "1.txt"])
    Path("theirs").mkdir()
    command = [debian_transformix, *"-tp 1.txt -out theirs -def all -jac all -jacmat all".split()]
    subprocess.run(command, check=True, capture_output=True)
    fields = (
        elastix.transformix_deformation_field(moving, transforms),
        *elastix.transformix_jacobian(moving, transforms),
    )
    for ours, name in zip(
        fields, ("deformationField", "fullSpatialJacobian", "spatialJacobian"), strict=True
    ):
        np.testing.assert_allclose(
            sitk.GetArrayFromImage(ours), warpix.Image.read(f"theirs/{name}.mha"), atol=1e-3
        )
    points = elastix.transformix_pointset(
        moving, transforms, fixed_point_set_file_name="fixed-points.txt", reduce_output=True
    )
    subprocess.run([*command[:5], "-def", "fixed-points.txt"], check=True, capture_output=True)
    np.testing.assert_allclose(points, np.loadtxt("theirs/outputpoints.txt", usecols=(30, 31, 32)), atol=1e-5)


def test_a_script_changes_its_import(folder, capsys):
    pytest.importorskip("itk")
    itk = elastix
    fixed, moving = itk.imread("fixed.mha", itk.F), itk.imread("moving.mha", itk.F)
    parameters = itk.ParameterObject.New()
    parameters.ReadParameterFile("affine.txt")
    image, transforms = itk.elastix_registration_method(
        fixed,
        moving,
        parameter_object=parameters,
        output_directory="out/",
        log_to_console=True,
        log_to_file=True,
    )
    assert type(image) is type(fixed)
    assert np.abs(itk.array_from_image(image) - itk.array_from_image(fixed)).mean() < 1
    assert "Running elastix with parameter file 0" in capsys.readouterr().out
    written = warpix.read_parameters("out/TransformParameters.0.txt")
    assert written["TransformParameters"] == transforms.GetParameterMap(0)["TransformParameters"]
