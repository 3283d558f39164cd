"""A transform holds in the coordinates that it was fitted in, and images are read in those."""

import json
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix
import warpix.elastix
from test_dicom import enhanced

pytestmark = pytest.mark.usefixtures("native_folder")

SHAPE = (14, 26, 28)
STEP = np.array([2, -1, 1])  # in voxels, x first
MICRONS, CORNER = np.array([25.0, 20, 50]), np.array([500.0, -250, 1000])
SHIFT_KEYS = {
    "Transform": "TranslationTransform",
    "Metric": "AdvancedMeanSquares",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "Full",
    "NumberOfResolutions": 1,
    "MaximumNumberOfIterations": 150,
    "ResultImageFormat": "mha",
}


def blobs(step=(0, 0, 0)):
    at = np.moveaxis(np.indices(SHAPE)[::-1], 0, -1) - np.asarray(step)
    centres = [(9, 9, 6), (18, 11, 7), (12, 17, 6)]
    return sum(1000 * np.exp(-(((at - centre) / (3, 3, 2)) ** 2).sum(-1)) for centre in centres).astype("<u2")


FIXED, MOVING = blobs(), blobs(STEP)


def run(*arguments, status=0):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def write_keys(path, keys):
    words = {
        key: f'"{value}"' if isinstance(value, str) else " ".join(map(str, np.ravel(value)))
        for key, value in keys.items()
    }
    Path(path).write_text("".join(f"({key} {value})\n" for key, value in words.items()))
    return path


def write_nrrd(name, array, space="left-posterior-superior", unit="um"):
    axes = " ".join(f"({','.join(map(str, row))})" for row in np.diag(MICRONS))
    header = (
        f"NRRD0004\ntype: ushort\ndimension: 3\nspace: {space}\nsizes: 28 26 14\nspace directions: {axes}\n"
        f'endian: little\nencoding: raw\nspace units: "{unit}" "{unit}" "{unit}"\n'
        f"space origin: ({','.join(map(str, CORNER))})\n\n"
    )
    Path(f"{name}.nrrd").write_bytes(header.encode() + array.tobytes())
    return f"{name}.nrrd"


def write_imagej(name, array):
    metadata = {"axes": "ZYX" if array.ndim == 3 else "ZCYX", "spacing": MICRONS[2], "unit": "micron"}
    tifffile.imwrite(f"{name}.tif", array, imagej=True, resolution=1 / MICRONS[:2], metadata=metadata)
    return f"{name}.tif"


def write_plain(name, array):
    tifffile.imwrite(f"{name}.tif", array, photometric="minisblack")
    return f"{name}.tif"


def pair(write):
    return write("fixed", FIXED), write("moving", MOVING)


def register(fixed, moving, *options):
    return run(
        "warpix", "register", fixed, moving, "-p", write_keys("p.txt", SHIFT_KEYS), "-o", "out", *options
    )


def elastix(fixed, moving, *options):
    Path("out").mkdir(exist_ok=True)
    return run(
        "elastix", "-f", fixed, "-m", moving, "-p", write_keys("p.txt", SHIFT_KEYS), "-out", "out", *options
    )


def debian_elastix(fixed, moving, transformix):
    keys = {"Registration": "MultiResolutionRegistration"} | SHIFT_KEYS
    Path("out").mkdir()
    run(
        Path(transformix).with_name("elastix"),
        "-f",
        fixed,
        "-m",
        moving,
        "-p",
        write_keys("p.txt", keys),
        "-out",
        "out",
    )


def stored(key, file="out/TransformParameters.0.txt"):
    return np.array(re.search(rf"\({key} ([^)]*)\)", Path(file).read_text())[1].split(), float)


def assert_shift(voxel, file="out/TransformParameters.0.txt"):
    np.testing.assert_allclose(stored("TransformParameters", file) / voxel, STEP, atol=0.05)


def assert_aligned(image):
    array = sitk.GetArrayFromImage(sitk.ReadImage(image)) if isinstance(image, str) else np.asarray(image)
    np.testing.assert_allclose(array.astype(float), FIXED, atol=25)


def assert_applies(image, *options, transform="out"):
    run("warpix", "transform", transform, "--image", image, "-o", "applied.mha", *options)
    assert_aligned("applied.mha")


@pytest.mark.parametrize("write", [write_nrrd, write_imagej])
def test_register_fits_in_stated_units_and_records_that(write):
    fixed, moving = pair(write)
    assert "WARNING" not in register(fixed, moving)
    assert_shift(MICRONS / 1000)
    assert_applies(moving)
    run("transformix", "-tp", "out/TransformParameters.0.txt", "-in", moving, "-out", "out")
    assert_aligned("out/result.mha")


@pytest.mark.parametrize(("write", "voxel"), [(write_nrrd, MICRONS), (write_imagej, 1)])
def test_elastix_keeps_itks_units_and_says_so(write, voxel, debian_transformix):
    fixed, moving = pair(write)
    assert f"{moving} states voxels of 0.025 x 0.02 x 0.05 mm" in elastix(fixed, moving)
    assert_shift(voxel)
    assert_applies(moving)
    run(debian_transformix, "-tp", "out/TransformParameters.0.txt", "-in", moving, "-out", "out")
    assert_aligned("out/result.mha")


def test_the_elastix_module_keeps_itks_units():
    fixed, moving = pair(write_nrrd)
    maps = warpix.elastix.ParameterObject()
    maps.AddParameterFile(write_keys("p.txt", SHIFT_KEYS))
    with pytest.warns(warpix.JobWarning, match="states voxels"):
        image, found = warpix.elastix.elastix_registration_method(fixed, moving, maps)
    np.testing.assert_allclose(
        np.array(found.GetParameter(0, "TransformParameters"), float) / MICRONS, STEP, atol=0.05
    )
    assert_aligned(image)
    assert_aligned(warpix.elastix.transformix_filter(moving, found))


@pytest.mark.parametrize("program", [register, elastix])
def test_a_new_registration_has_the_true_axes(program):
    twin = sitk.GetImageFromArray(FIXED)
    twin.SetSpacing(MICRONS)
    twin.SetOrigin(CORNER * (1, -1, 1))
    twin.SetDirection(np.diag([1.0, -1, 1]).ravel())
    sitk.WriteImage(twin, "fixed.mha")
    program("fixed.mha", write_nrrd("moving", MOVING, "left-anterior-superior", "mm"))
    assert_shift(MICRONS * (1, -1, 1))
    assert_applies("moving.nrrd")


def write_las(name, array):
    return write_nrrd(name, array, "left-anterior-superior")


@pytest.mark.parametrize("write", [write_nrrd, write_imagej, write_las])
class TestATransformOfTheOriginal:
    @pytest.fixture(autouse=True)
    def _fitted(self, native_folder, write, debian_transformix):
        self.fixed, self.moving = pair(write)
        debian_elastix(self.fixed, self.moving, debian_transformix)

    def test_does_not_move(self):
        assert_applies(self.moving)
        assert_applies(self.moving, "--like", self.fixed)
        transform, image = pickle.loads(
            pickle.dumps((warpix.Transform.load("out"), warpix.Image.read(self.moving)))
        )
        assert_aligned(transform.apply(image))
        run("warpix", "report", "out")
        assert json.loads(Path("out/report.json").read_text())["verdict"] == "ok"

    @pytest.mark.parametrize("ending", ["tfm", "nii.gz"])
    def test_is_exported_in_stated_units(self, ending):
        run("warpix", "export", "out", "-o", f"logged.{ending}")
        assert_applies(self.moving, "--like", self.fixed, transform=f"logged.{ending}")
        Path("out/elastix.log").unlink()
        assert "--fixed" in run("warpix", "export", "out", "-o", f"unknown.{ending}")
        run(
            "warpix", "export", "out", "--fixed", self.fixed, "--moving", self.moving, "-o", f"named.{ending}"
        )
        assert_applies(self.moving, "--like", self.fixed, transform=f"named.{ending}")

    def test_is_continued_in_its_coordinates(self):
        shutil.move("out", "first")
        said = register(self.fixed, self.moving, "--initial", "first/TransformParameters.0.txt")
        assert "as it was for the initial transform" in said
        np.testing.assert_allclose(stored("TransformParameters") / stored("Spacing"), 0, atol=0.05)
        assert_applies(self.moving)


def test_a_transform_of_a_recent_elastix_has_the_true_axes():
    fixed, moving = pair(write_las)
    keys = {
        "Transform": "TranslationTransform",
        "NumberOfParameters": 3,
        "TransformParameters": STEP * MICRONS * (1, -1, 1),
    }
    grid = sitk.ReadImage(fixed)
    keys |= {
        "Size": grid.GetSize(),
        "Spacing": grid.GetSpacing(),
        "Origin": grid.GetOrigin(),
        "Direction": grid.GetDirection(),
    }
    write_keys("recent.txt", keys | {"InitialTransformParameterFileName": "NoInitialTransform"})
    assert_applies(moving, transform="recent.txt")
    run("warpix", "export", "recent.txt", "--fixed", fixed, "--moving", moving, "-o", "x.tfm")
    assert_applies(moving, "--like", fixed, transform="x.tfm")


def test_a_hyperstack_is_stacked_as_the_original_saw_it(debian_transformix):
    fixed, moving = (
        write_imagej(name, np.stack([own, own // 2], 1))
        for name, own in (("fixed", FIXED), ("moving", MOVING))
    )
    debian_elastix(fixed, moving, debian_transformix)
    run("warpix", "transform", "out", "--image", moving, "-o", "applied.mha")
    now, then = (sitk.GetArrayFromImage(sitk.ReadImage(name)) for name in ("applied.mha", "out/result.0.mha"))
    np.testing.assert_allclose(now.astype(float), then.clip(0), atol=1)
    assert "Register them again" in run("warpix", "export", "out", "-o", "x.tfm", status=1)


def test_a_transform_of_one_channel_moves_all_of_a_hyperstack(debian_transformix):
    debian_elastix(*pair(write_imagej), debian_transformix)
    result = warpix.Transform.load("out").apply(write_imagej("both", np.stack([MOVING // 2, MOVING], 1)))
    assert_aligned(result.array[..., 1])


@pytest.mark.parametrize("combination", ["Compose", "Add"])
def test_an_export_of_elastixs_chain_needs_no_images(combination):
    spline = SHIFT_KEYS | {
        "Transform": "BSplineTransform",
        "FinalGridSpacingInVoxels": 8,
        "MaximumNumberOfIterations": 3,
    }
    write_nrrd("fixed", FIXED)
    elastix(
        "fixed.nrrd",
        write_nrrd("moving", np.roll(MOVING, 1, 0) // 2),
        "-p",
        write_keys("q.txt", spline | {"HowToCombineTransforms": combination}),
    )
    Path("out/elastix.log").unlink()
    run("warpix", "export", "out", "-o", "field.mha")
    points = CORNER + MICRONS * np.array([[9, 9, 6], [18, 11, 7]])
    exports = [sitk.DisplacementFieldTransform(sitk.ReadImage("field.mha", sitk.sitkVectorFloat64))]
    if combination == "Compose":
        run("warpix", "export", "out", "-o", "chain.tfm")
        exports.append(sitk.ReadTransform("chain.tfm"))
    for export in exports:
        mapped = [export.TransformPoint(point / 1000) for point in points]
        np.testing.assert_allclose(mapped, warpix.Transform.load("out").map_points(points) / 1000, atol=1e-5)


def test_a_transform_of_itks_images_suits_their_files():
    fixed, moving = pair(write_nrrd)
    warpix.register(sitk.ReadImage(fixed), sitk.ReadImage(moving), SHIFT_KEYS).transform.save("out")
    assert_applies(moving)
    assert_aligned(
        sitk.GetArrayFromImage(
            warpix.register(fixed, moving, SHIFT_KEYS).transform.apply(sitk.ReadImage(moving))
        )
    )


def test_files_without_a_voxel_size_follow_their_image():
    sitk.WriteImage(sitk.GetImageFromArray((FIXED > 20).astype("u1")), "drawn.nii")
    said = register(
        write_imagej("fixed", FIXED),
        write_plain("moving", MOVING),
        "--fixed-mask",
        "drawn.nii",
        "--moving-mask",
        write_plain("mask", np.ones(SHAPE, "u1")),
    )
    assert "moving.tif states no voxel size" in said
    assert_shift(MICRONS / 1000)
    assert_applies("moving.tif")
    assert_applies(write_plain("cropped", MOVING[:, :, :-1]))


def test_a_given_voxel_size_and_orientation_are_recorded():
    twin = nib.Nifti1Image(
        FIXED.T, np.array([[0, 0, 0.05, 0], [-0.025, 0, 0, 0], [0, 0.02, 0, 0], [0, 0, 0, 1]])
    )
    assert nib.aff2axcodes(twin.affine) == ("P", "S", "R")
    nib.save(twin, "fixed.nii")
    said = register(
        "fixed.nii", write_plain("moving", MOVING), "--voxel-size", "25,20,50um", "--orientation", "psr"
    )
    assert "WARNING" not in said
    np.testing.assert_allclose(stored("TransformParameters"), [-0.05, 0.05, -0.02], atol=0.002)
    assert_applies("moving.tif")
    run("warpix", "transform", "out", "--inverse", "--image", "fixed.nii", "-o", "back.nii")
    np.testing.assert_allclose(nib.load("back.nii").affine, twin.affine, atol=1e-6)


def test_a_given_voxel_size_replaces_a_wrong_one_for_good():
    fixed, moving = pair(write_imagej)
    assert "The given size, 1 x 2 x 3 mm, is used" in register(fixed, moving, "--voxel-size", "1,2,3")
    assert_shift(np.array([1, 2, 3]))
    assert_applies(moving)


@pytest.mark.parametrize("text", ["0.5,0.5,2um", "0.5 x 0.5 x 2 µm", "500nm,500nm,0.002mm", "5e-4,5e-4,2e-3"])
def test_a_voxel_size_may_have_units(text):
    np.testing.assert_allclose(
        warpix.Image.read(write_plain("a", FIXED), voxel_size=text).spacing, [5e-4, 5e-4, 2e-3]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"voxel_size": "0,5um"}, "decimal point"),
        ({"voxel_size": "1um,1,1"}, "no voxel size"),
        ({"voxel_size": "1,1,1 parsec"}, "no voxel size"),
        ({"voxel_size": (1, 2)}, "has 2 values"),
        ({"voxel_size": -1}, "above 0"),
        ({"orientation": "RAL"}, "no orientation"),
        ({"orientation": "RA"}, "no orientation"),
        ({"channel": 1}, "has no channel 1"),
    ],
)
def test_impossible_options_are_refused(options, cause):
    with pytest.raises(warpix.Error, match=cause):
        warpix.Image.read(write_plain("a", FIXED), **options)


def test_a_channel_is_chosen_in_every_front_end():
    fixed, moving = write_imagej("fixed", FIXED), write_imagej("moving", np.stack([FIXED, MOVING], 1))
    assert "--channel" in run(
        "warpix", "register", fixed, moving, "-p", write_keys("p.txt", SHIFT_KEYS), "-o", "none", status=1
    )
    register(fixed, moving, "--channel", 1)
    assert_shift(MICRONS / 1000)
    assert_applies(moving, "--channel", 1)
    run("warpix", "report", "out")
    assert json.loads(Path("out/report.json").read_text())["verdict"] == "ok"
    assert_aligned(warpix.register(fixed, warpix.Image.read(moving), SHIFT_KEYS, moving_channel=1).image)
    np.testing.assert_array_equal(warpix.Image.read(moving, channel=1).array, MOVING)
    Path("jobs.csv").write_text(f"name,fixed,moving\na,{fixed},{moving}\n")
    for channel, wanted in (0, 0), (1, STEP):
        run("warpix", "batch", "jobs.csv", "-o", "cohort", "-p", "p.txt", "--moving-channel", channel)
        found = stored("TransformParameters", "cohort/a/TransformParameters.0.txt")
        np.testing.assert_allclose(found / MICRONS * 1000, wanted, atol=0.05)


@pytest.mark.parametrize("program", [register, elastix])
def test_a_mask_of_one_slice_serves_a_plane(program):
    planes = {"fixed": np.hstack([FIXED[6], FIXED[6]]), "moving": np.hstack([MOVING[7], blobs(-STEP)[5]])}
    for name, plane in planes.items():
        sitk.WriteImage(sitk.GetImageFromArray(plane), f"{name}.mha")
    mask = np.hstack([np.ones((26, 28), "u1"), np.zeros((26, 28), "u1")])
    sitk.WriteImage(sitk.GetImageFromArray(mask[None]), "mask.mha")
    program("fixed.mha", "moving.mha", "-fMask" if program is elastix else "--fixed-mask", "mask.mha")
    np.testing.assert_allclose(stored("TransformParameters"), STEP[:2], atol=0.05)


@pytest.mark.parametrize("codes", [(1, 4), (0, 2), (3, 0)])
def test_nifti_results_keep_the_grids_codes_and_the_series_time(codes):
    affine = nib.affines.from_matvec(np.diag([2.0, 2, 3]), [4, 5, 6])
    fixed, series = nib.Nifti1Image(FIXED.T, affine), nib.Nifti1Image(np.stack([MOVING.T] * 2, -1), affine)
    fixed.set_qform(affine, codes[0])
    fixed.set_sform(affine, codes[1])
    series.header.set_zooms((2, 2, 3, 800))
    series.header.set_xyzt_units("mm", "msec")
    for name, image in ("fixed", fixed), ("moving", series.slicer[..., 0]), ("series", series):
        nib.save(image, f"{name}.nii")
    register("fixed.nii", "moving.nii", "--set", "ResultImageFormat=nii")
    run("warpix", "transform", "out", "--image", "series.nii", "-o", "applied.nii.gz")
    run("warpix", "transform", "out", "--inverse", "--image", "fixed.nii", "-o", "back.nii")
    for code in "qform_code", "sform_code":
        assert nib.load("back.nii").header[code] == nib.load("moving.nii").header[code]
    warpix.Transform.load("out").apply(warpix.Image.read("series.nii")).save("saved.nii")
    held = warpix.register(fixed, series.slicer[..., 0], SHIFT_KEYS).transform.apply(series)
    for result in nib.load("out/result.0.nii"), nib.load("applied.nii.gz"), nib.load("saved.nii"), held:
        assert (result.header["qform_code"], result.header["sform_code"]) == codes
        np.testing.assert_allclose(result.affine, affine, atol=1e-5)
        if result.ndim == 4:
            assert (result.header.get_zooms()[3], result.header.get_xyzt_units()[1]) == (
                pytest.approx(800),
                "msec",
            )


def write_planes(name, array, **options):
    Path(name).mkdir()
    for number, plane in enumerate(array):
        tifffile.imwrite(f"{name}/z{number}.tif", plane, **options)
    return name


@pytest.mark.parametrize(
    "calibration",
    [
        {"imagej": True, "resolution": 1 / MICRONS[:2], "metadata": {"unit": "micron"}},
        {"resolution": 1e4 / MICRONS[:2], "resolutionunit": "centimeter"},
    ],
)
def test_planes_keep_their_pixel_size_and_lack_only_their_distance(calibration):
    planes = write_planes("planes", MOVING, **calibration)
    assert "planes states no slice spacing" in register(write_imagej("fixed", FIXED), planes)
    assert_shift(MICRONS / 1000)
    assert_applies(planes)
    others = write_planes("others", FIXED, **calibration)
    register(others, write_plain("moving", MOVING), "--set", "MaximumNumberOfIterations=0")
    np.testing.assert_allclose(stored("Spacing")[:2], MICRONS[:2] / 1000, rtol=1e-6)
    np.testing.assert_allclose(stored("MovingImageSpacing"), stored("Spacing"))


def write_picture(name, array, dpi):
    """A PNG file has no size."""
    if dpi is None:
        sitk.WriteImage(sitk.GetImageFromArray(array), f"{name}.png")
        return f"{name}.png"
    tifffile.imwrite(f"{name}.tif", array, resolution=(dpi, dpi), resolutionunit="inch")
    return f"{name}.tif"


@pytest.mark.parametrize("dpi", [(72, None), (None, 96), (72, 96), (None, 300), (50800, 72), (50800, None)])
def test_a_picture_without_a_size_has_the_pixels_of_its_partner(dpi):
    fixed, moving = write_picture("fixed", FIXED[6], dpi[0]), write_picture("moving", MOVING[7], dpi[1])
    assert "states no voxel size" in register(fixed, moving)
    np.testing.assert_allclose(stored("TransformParameters") / stored("Spacing"), STEP[:2], atol=0.05)
    run("warpix", "export", "out", "-o", "x.tfm")
    for transform in "out", "x.tfm":
        result = warpix.Transform.load(transform).apply(moving, like=fixed)
        np.testing.assert_allclose(result.array.astype(float), FIXED[6], atol=25)


def test_a_shrunk_picture_keeps_its_scale_beside_the_original():
    small = write_picture("small", FIXED[6, ::2, ::2], 25.4 / 2)
    assert "WARNING" not in register(small, write_picture("moving", MOVING[7], None))
    np.testing.assert_allclose(stored("TransformParameters"), STEP[:2], atol=0.1)


@pytest.mark.parametrize("dpi", [72, 300])
def test_a_painted_label_map_follows_its_image(dpi):
    register(write_picture("fixed", FIXED[6], 50800), write_picture("moving", MOVING[7], 50800))
    labels = write_picture("labels", (MOVING[7] > 300).astype("u1"), dpi)
    result = warpix.Transform.load("out").apply(labels, labels=True)
    np.testing.assert_array_equal(result.array, FIXED[6] > 300)


@pytest.mark.parametrize("ending", ["h5", "nrrd"])
def test_an_export_moves_a_file_without_a_voxel_size(ending):
    fixed, moving = write_imagej("fixed", FIXED), write_plain("moving", MOVING)
    register(fixed, moving)
    run("warpix", "export", "out", "-o", f"x.{ending}")
    assert_applies(moving, "--like", fixed, transform=f"x.{ending}")
    # This one holds the change of units itself.
    elastix(fixed, moving)
    run("warpix", "export", "out", "-o", f"x.{ending}")
    assert_applies(moving, "--like", fixed, transform=f"x.{ending}")


def test_a_transform_of_frames_that_were_stacked_backwards_is_exported(debian_transformix):
    fixed, moving = pair(
        lambda name, array: enhanced(array, -2.0 * np.arange(len(array)), name=f"{name}.dcm")
    )
    debian_elastix(fixed, moving, debian_transformix)
    assert_applies(moving)
    run("warpix", "export", "out", "-o", "x.tfm")
    result = warpix.Transform.load("x.tfm").apply(moving, like=fixed)
    np.testing.assert_allclose(result.array.astype(float), warpix.Image.read(fixed).array, atol=25)
