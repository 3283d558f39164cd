"""register() and its transforms, judged by a known shift, SimpleITK and Debian's transformix."""

import gc
import os
import signal
import subprocess
import threading
import time
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import BLOBS, BSPLINE, RIGID, SHIFT

POINTS = np.array([at for at, _ in BLOBS], float)
ENDLESS = RIGID | {"MaximumNumberOfIterations": 1_000_000}
pytestmark = pytest.mark.filterwarnings("error::warpix.JobWarning")


def through_file(read):
    def convert(image, name):
        sitk.WriteImage(image, name)
        return read(name)

    return convert


def by_hand(image, _):
    return warpix.Image(
        sitk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin(), image.GetDirection()
    )


def itk_read(name):
    return pytest.importorskip("itk").imread(name)


# Each library reads and writes files itself, so no conversion of ours judges another.
KINDS = {
    "path": (through_file(Path), warpix.Image.save),
    "Image": (by_hand, warpix.Image.save),
    "SimpleITK": (lambda image, _: image, sitk.WriteImage),
    "nibabel": (through_file(nibabel.load), nibabel.save),
    "ITK": (through_file(itk_read), lambda image, name: pytest.importorskip("itk").imwrite(image, name)),
}


def assert_same_image(image, expected, tolerance):
    assert image.GetSize() == expected.GetSize()
    for part in ("GetSpacing", "GetOrigin", "GetDirection"):
        np.testing.assert_allclose(getattr(image, part)(), getattr(expected, part)(), atol=1e-4)
    np.testing.assert_allclose(
        sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(expected), atol=tolerance
    )


def shifted(moving, fixed):
    return sitk.Resample(moving, fixed, sitk.TranslationTransform(3, SHIFT), sitk.sitkBSpline)


@pytest.fixture(scope="module")
def result(fixed, moving):
    return warpix.register(fixed, moving, [RIGID, BSPLINE])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_image_keeps_its_geometry(kind, folder, fixed, moving):
    convert, save = KINDS[kind]
    result = warpix.register(fixed, convert(moving, "m.nii"), RIGID)
    np.testing.assert_allclose(result.transform.map_points(POINTS), POINTS + SHIFT, atol=0.05)
    save(result.image, "result.nii")
    assert_same_image(sitk.ReadImage("result.nii"), shifted(moving, fixed), 3)
    back = warpix.register(convert(fixed, "f.nii"), moving, RIGID)
    assert_same_image(back.image, shifted(moving, fixed), 3)


@pytest.mark.parametrize("kind", ["SimpleITK", "nibabel", "ITK"])
@pytest.mark.parametrize(
    ("shape", "channels"), [((5, 6), False), ((4, 5, 6, 2), True), ((3, 4, 5, 6), False)]
)
def test_planes_vectors_and_series_go_there_and_back(kind, shape, channels, folder):
    image = sitk.GetImageFromArray(np.random.default_rng(1).random(shape, np.float32), isVector=channels)
    axes = image.GetDimension()
    image.SetSpacing([0.5, 2, 3, 4][:axes])
    image.SetOrigin([7, -8, 9, 0][:axes])
    convert, save = KINDS[kind]
    theirs = convert(image, "in.nii")
    ours = warpix.as_image(theirs)
    assert (ours.spacing, ours.origin, ours.has_channels) == (image.GetSpacing(), image.GetOrigin(), channels)
    np.testing.assert_array_equal(ours, sitk.GetArrayFromImage(image))
    save(warpix.filters.copy(theirs), "out.nii")
    assert_same_image(warpix.filters.copy(sitk.ReadImage("out.nii")), image, 0)


def test_bare_arrays_take_a_spacing_and_lend_their_grid_to_masks_and_labels(fixed):
    array = sitk.GetArrayFromImage(fixed)
    later = np.roll(array, 2, axis=2).astype(">f4")
    result = warpix.register(array, later, RIGID, spacing=(0.5, 1, 2), fixed_mask=array > 20)
    np.testing.assert_allclose(result.transform.map_points([7, 17, 20]), [8, 17, 20], atol=0.05)
    assert isinstance(result.image, np.ndarray)
    assert np.mean(result.transform.apply(later > 100, labels=True) != (array > 100)) < 1e-3
    with pytest.raises(warpix.Error, match="does not say where it lies"):
        result.transform.apply(later[1:])


def test_colour_stays_colour():
    y, x = np.mgrid[:60, :70]
    colour = (np.exp(-((x - 30) ** 2 / 150 + (y - 28) ** 2 / 60))[..., None] * [250, 120, 60]).astype(
        np.uint8
    )
    result = warpix.register(colour, np.roll(colour, 3, axis=1), "rigid")
    assert result.image.dtype == np.uint8
    np.testing.assert_allclose(result.image.astype(int), colour, atol=6)


def test_saved_transform_gives_debians_transformix_the_same_image(result, folder, debian_transformix):
    last = result.transform.save("my results")
    assert last == Path("my results/TransformParameters.1.txt")
    subprocess.run(
        [debian_transformix, "-in", "moving.mha", "-tp", last, "-out", "."], check=True, capture_output=True
    )
    assert_same_image(result.image, sitk.ReadImage("result.mhd"), 0.05)
    loaded = warpix.Transform.load("my results")
    np.testing.assert_array_equal(loaded.map_points(POINTS), result.transform.map_points(POINTS))


def test_inverse_takes_labels_and_points_to_the_moving_image(result, folder, moving):
    warnings.filterwarnings("ignore", ".*have no inverse")  # at the border of the B-spline
    inverse = result.transform.inverse()
    np.testing.assert_allclose(inverse.map_points(result.transform.map_points(POINTS)), POINTS, atol=1e-5)
    labels, expected = inverse.apply("fixed-labels.mha", labels=True), warpix.Image.read("moving-labels.mha")
    assert set(np.unique(labels)) == {0, 1, 7}
    assert (labels.origin, labels.array.dtype) == (expected.origin, np.uint8)
    back = sitk.TranslationTransform(3, -SHIFT)
    nearest = sitk.Resample(sitk.ReadImage("fixed-labels.mha"), moving, back, sitk.sitkNearestNeighbor)
    assert np.sum(labels.array != expected.array) <= np.sum(sitk.GetArrayFromImage(nearest) != expected.array)
    for forward in (result.transform, warpix.register("fixed.mha", "moving.mha", RIGID).transform):
        saved = warpix.Transform.load(forward.inverse().save(f"inverse of {id(forward)}"))
        np.testing.assert_allclose(saved.map_points(forward.map_points(POINTS)), POINTS, atol=0.02)


def test_fields_agree_with_the_points(result, fixed):
    point = np.array(fixed.TransformIndexToPhysicalPoint((11, 15, 9)))
    mapped = result.transform.map_points([point, *(point + 1e-4 * np.eye(3))])
    np.testing.assert_allclose(
        result.transform.displacements().array[9, 15, 11], mapped[0] - point, atol=1e-4
    )
    determinant = np.linalg.det((mapped[1:] - mapped[0]) / 1e-4)
    assert result.transform.jacobian().array[9, 15, 11] == pytest.approx(determinant, abs=1e-3)


def test_output_folder_has_the_programs_files(folder):
    subprocess.run(
        "warpix register fixed.mha moving.mha -p affine.txt bspline.txt -o theirs".split(), check=True
    )
    result = warpix.register("fixed.mha", "moving.mha", ["affine.txt", "bspline.txt"], output="ours")
    assert (result.verdict, result.transform_file) == ("ok", Path("ours/TransformParameters.1.txt"))
    assert {file.name for file in Path("ours").iterdir()} == {file.name for file in Path("theirs").iterdir()}
    np.testing.assert_array_equal(result.image, warpix.Image.read("theirs/result.1.mhd"))


@pytest.mark.parametrize("output", [None, "out"])
def test_initial_transform_and_points(result, folder, fixed, moving, output):
    still = RIGID | {"MaximumNumberOfIterations": 0}
    resumed = warpix.register(fixed, moving, still, initial=result.transform, output=output).transform
    again = warpix.Transform.load(resumed.save("again"))
    np.testing.assert_allclose(again.map_points(POINTS), result.transform.map_points(POINTS), atol=1e-5)

    guided = RIGID | {"Registration": "MultiMetricMultiResolutionRegistration", "Metric0Weight": 0}
    guided["Metric"] = ["AdvancedMeanSquares", "CorrespondingPointsEuclideanDistanceMetric"]
    led = warpix.register(fixed, moving, guided, fixed_points=POINTS, moving_points=POINTS + 1)
    np.testing.assert_allclose(led.transform.map_points(POINTS), POINTS + 1, atol=0.3)


def test_result_outlives_its_inputs(fixed, moving, folder):
    inputs = [by_hand(fixed, ""), by_hand(moving, "")]
    result = warpix.register(*inputs, RIGID)
    inputs[1].array[:] = 0
    del inputs
    array = result.image.array
    del result
    gc.collect()
    np.testing.assert_allclose(array, sitk.GetArrayFromImage(shifted(moving, fixed)), atol=3)


def test_error_has_the_programs_message(folder):
    Path("wrong.txt").write_text(Path("affine.txt").read_text().replace("AdvancedMean", "AdvancdMean"))
    command = "warpix register fixed.mha moving.mha -p wrong.txt -o out".split()
    printed = subprocess.run(command, capture_output=True, text=True).stderr
    with pytest.raises(warpix.Error, match="AdvancedMeanSquares") as caught:
        warpix.register("fixed.mha", "moving.mha", "wrong.txt")
    assert printed == f"ERROR: {caught.value}\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"moving": "absent.mha"}, "absent.mha"),
        ({"moving": os.fsdecode(b"caf\xe9.mha")}, r"caf\\xe9"),
        ({"moving": np.zeros((9, 9))}, "<moving image> is 2-D"),
        ({"moving": np.zeros((9, 9, 3))}, "may be x or the channels"),
        ({"moving": np.zeros((9, 9, 9), complex)}, "complex128"),
        ({"fixed_mask": np.zeros((22, 34, 28))}, "<fixed mask> is empty"),
        ({"fixed_mask": np.ones((2, 2, 2))}, "does not say where it lies"),
        ({"parameters": RIGID | {"ResultImageName": 'a") (b "c'}}, "quotation mark"),
        ({"parameters": RIGID | {"NumberOfResolutions": -1}}, r"parameters\[0\].*NumberOfResolutions"),
        ({"parameters": []}, "at least one"),
        ({"spacing": 2}, "for bare arrays"),
    ],
)
def test_bad_input_is_refused(fixed, moving, change, message):
    with pytest.raises(warpix.Error, match=message):
        warpix.register(**{"fixed": fixed, "moving": moving, "parameters": RIGID} | change)


def test_warnings_reach_the_caller(fixed, moving):
    with pytest.warns(warpix.JobWarning, match="NumberOfResolutions") as caught:
        result = warpix.register(fixed, moving, RIGID | {"NumberOfResolution": 2})
    assert (caught[0].filename, result.warnings) == (__file__, [str(caught[0].message)])


@pytest.mark.parametrize(("stages", "device"), [([RIGID, BSPLINE], "native"), ("affine", None)])
def test_progress_rises_from_zero_to_one(fixed, moving, stages, device):
    shares = []
    warpix.register(
        fixed, moving, stages, device=device or warpix.Device.choices()[0], progress=shares.append
    )
    assert (shares, shares[0], shares[-1]) == (sorted(set(shares)), 0, 1)
    assert np.diff(shares).max() < (0.1 if device else 0.5)


def test_progress_can_end_the_job(fixed, moving):
    with pytest.raises(ZeroDivisionError):
        warpix.register(fixed, moving, ENDLESS, progress=lambda share: share > 1e-4 and share / 0)


def test_ctrl_c_ends_the_job_and_other_threads_run_meanwhile(fixed, moving, folder):
    log = Path("out/elastix.log")

    def interrupt():
        while not (log.exists() and "Running elastix" in log.read_text()):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        warpix.register(fixed, moving, ENDLESS, output="out")
    assert [file.name for file in Path("out").iterdir() if file.suffix != ".log"] == []


def test_device_stays_open(folder):
    device = warpix.Device.choices()[0]
    for output in ("first", "second"):
        warpix.register("fixed.mha", "moving.mha", RIGID, device=device, output=output)
    programs = [
        Path(output, "elastix_opencl.log").read_text().count("the program") for output in ("first", "second")
    ]
    assert (programs[0] > 0, programs[1]) == (True, 0)
