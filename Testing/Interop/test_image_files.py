"""Images must have the geometry and the values that SimpleITK or nibabel gives them."""

import gzip
import itertools
import random
import shutil
import unittest
from pathlib import Path
from typing import Any

import dicom
import nibabel as nib
import numpy as np
import numpy.typing as npt
import SimpleITK as sitk  # noqa: N813
from judge import ProgramTest, scene

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
Array = npt.NDArray[Any]
TO_LPS = np.diag([-1.0, -1, 1, 1])

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def affine_of(image: sitk.Image) -> Array:
    """From the first three indices to LPS."""
    axes = image.GetDimension()
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing())[:3, :3]
    affine[:3, 3] = image.GetOrigin()[:3]
    return affine


def oblique(skew: float = 0, shift: float = 0) -> Array:
    affine = affine_of(scene(3))
    affine[:3, 1] = (affine[:3, 1] + skew * affine[:3, 0] / 1.5) / np.hypot(1, skew)
    affine[0, 3] += shift
    return affine


class ImageTest(ProgramTest):
    def copy(self, name: str | Path, output: str = "copy.mha", status: int | tuple[int, ...] = 0) -> str:
        return self.call("warpix", "filter", "copy", str(name), output, status=status)

    def copied(self, name: str | Path) -> sitk.Image:
        self.console = self.copy(name)
        return self.read("copy.mha")

    def assert_says(self, console: str, *parts: str) -> None:
        for part in parts:
            self.assertIn(part, console)

    def assert_refused(self, name: str | Path, *parts: str) -> None:
        self.assert_says(self.copy(name, "refused.mha", status=1), str(name), *parts)
        self.assertFalse((self.folder / "refused.mha").exists())

    def assert_equals_itk(self, got: sitk.Image, wanted: sitk.Image) -> None:
        self.assertEqual(got.GetSize(), wanted.GetSize())
        for part in sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection:
            np.testing.assert_allclose(part(got), part(wanted), rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(sitk.GetArrayFromImage(got), sitk.GetArrayFromImage(wanted), rtol=1e-6)

    def assert_equals_nibabel(self, got: sitk.Image, name: str | Path) -> None:
        wanted: Any = nib.load(self.folder / name)
        np.testing.assert_allclose(affine_of(got), TO_LPS @ wanted.affine, atol=1e-5)
        np.testing.assert_allclose(sitk.GetArrayFromImage(got).T, wanted.get_fdata(), rtol=1e-6)

    def register(self, fixed: str, moving: str) -> str:
        return self.call("warpix", "register", fixed, moving, "--preset", "rigid", "-o", "out")


@unittest.skipUnless(DATA.is_dir(), "needs ../shared")
class PublicFiles(ImageTest):
    def test_every_format(self) -> None:
        files = sorted((DATA / "formats").iterdir())
        self.assertGreater(len(files), 15)
        for file in files:
            with self.subTest(file.name):
                if file.suffix in (".svs", ".tif", ".tiff"):  # which ITK misreads, and test_tiff.py judges
                    continue
                if file.suffix == ".zarr":  # which the manual does not list
                    self.assertIn(f"Cannot read {file}", self.copy(file, status=1))
                    continue
                if file.suffix == ".dcm":  # a dose, which ITK does not scale
                    continue
                if file.name.startswith("nifti2"):
                    self.assert_equals_nibabel(self.copied(file), file)
                else:
                    self.assert_equals_itk(self.copied(file), sitk.ReadImage(str(file)))
                self.assertNotIn("WARNING", self.console)

    def test_compressed_dicom_folder(self) -> None:
        folder = DATA / "dicom" / "abdomen_ct_jpeg2000"
        wanted = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
        self.assert_equals_itk(self.copied(folder), wanted)

    def test_tilted_and_uneven_dicom_folder(self) -> None:
        folder = DATA / "dicom" / "head_ct_gantry_tilt"
        self.assert_refused(folder, "unevenly", "1.14 mm from 14.dcm to 15.dcm", "tilt of 18.5 degrees")
        (self.folder / "even").mkdir()
        files = [shutil.copy(folder / f"{number}.dcm", self.folder / "even") for number in (12, 13, 14)]
        volume = self.copied("even")
        self.assertIn("tilt of 18.5 degrees", self.console)
        for number, file in enumerate(files):
            one = sitk.ReadImage(str(file))
            corner = volume.TransformIndexToPhysicalPoint((511, 511, number))
            np.testing.assert_allclose(corner, one.TransformIndexToPhysicalPoint((511, 511, 0)), atol=1e-4)
            np.testing.assert_array_equal(
                sitk.GetArrayFromImage(volume)[number], sitk.GetArrayFromImage(one)[0]
            )


class Nifti(ImageTest):
    def nifti(
        self,
        name: str = "a.nii",
        shape: tuple[int, ...] = (20, 24, 16),
        sform: tuple[Array, int] | None = None,
        qform_code: int = 1,
        header: nib.Nifti1Header | None = None,
        **fields: object,
    ) -> str:
        """Field by field, since nibabel would mend what it saves."""
        header = nib.Nifti1Header() if header is None else header
        header.set_data_shape(shape)
        header.set_data_dtype("i2")
        header.set_qform(oblique(), qform_code)
        header.set_sform(*(sform or (oblique(), 1)))
        header["vox_offset"] = header.single_vox_offset
        for field, value in fields.items():
            header[field] = value
        values = np.resize(sitk.GetArrayFromImage(scene(3)) - 7, np.prod(shape)).astype(
            header.get_data_dtype()
        )
        content = header.binaryblock + bytes(4) + values.tobytes()
        (self.folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return name

    def test_headers_mean_what_they_do_to_itk(self) -> None:
        cases: list[dict[str, Any]] = [
            {"sform": (oblique(shift=5), sform_code), "qform_code": qform_code}
            for sform_code, qform_code in itertools.product(range(5), range(3))
        ]
        cases += [{"xyzt_units": units} for units in (1, 3)]
        cases += [{"sform": (oblique(skew, 5), 1)} for skew in (5e-5, 1e-3, 0.3)]
        cases += [{"pixdim": [1, -1.5, 1, 2, 1, 1, 1, 1], "sform": (oblique(), code)} for code in (0, 1)]
        cases += [
            {"shape": shape} for shape in ((5, 4), (5, 4, 1), (5, 4, 3, 1), (5, 4, 3, 1, 3), (5, 4, 3, 2, 1))
        ]
        cases += [
            {"shape": (5, 4, 3, 2), "xyzt_units": 18, "toffset": 30, "pixdim": [1, 1.5, 1, 2, 500, 0, 0, 0]},
            {"shape": (5, 4, 3, 2), "pixdim": [1, 1.5, 1, 2, 0, 0, 0, 0]},
            {"shape": (5, 4, 3, 1, 3), "intent_code": 1007},
            {"shape": (5, 4, 1, 1, 2), "intent_code": 1007},
            {"sform": (oblique() @ np.diag([2, 1, 1, 1]), 1), "qform_code": 0},
            {"scl_slope": 0.25, "scl_inter": -3},
            {"scl_slope": np.nan, "scl_inter": np.nan},
        ]
        for case in cases:
            with self.subTest(str(case)):
                self.assert_equals_itk(self.copied(self.nifti(**case)), self.read("a.nii"))

    def test_second_version(self) -> None:
        for order, name in ("<", "a.nii"), (">", "a.nii.gz"):
            self.nifti(
                name, (40000, 2, 2), header=nib.Nifti2Header(endianness=order), scl_slope=2, scl_inter=1
            )
            self.assert_equals_nibabel(self.copied(name), name)
        nib.save(nib.Nifti2Pair(np.arange(24.0).reshape(2, 3, 4), oblique()), self.folder / "pair.img")
        self.assert_equals_nibabel(self.copied("pair.hdr"), "pair.hdr")

    def test_all_components_are_scaled_and_displacements_are_turned(self) -> None:
        for intent, signs in (1007, [1, 1, 1]), (1006, [-1, -1, 1]):
            self.nifti(shape=(5, 4, 3, 1, 3), intent_code=intent, scl_slope=0.5, scl_inter=1)
            stored: Any = nib.load(self.folder / "a.nii")
            wanted = (stored.get_fdata()[:, :, :, 0] * signs).transpose(2, 1, 0, 3)
            np.testing.assert_array_equal(sitk.GetArrayFromImage(self.copied("a.nii")), wanted)

    def test_fields_of_any_intent_are_transforms(self) -> None:
        for intent, shift in (0, (1, 2, 3)), (1006, (-1, -2, 3)), (1007, (1, 2, 3)):
            field = nib.Nifti1Image(np.broadcast_to([1.0, 2, 3], (4, 4, 4, 1, 3)), np.eye(4))
            field.header["intent_code"] = intent
            nib.save(field, self.folder / "field.nii")
            self.assert_maps_like("field.nii", sitk.TranslationTransform(3, shift), [(-1, -2, 1)])

    def test_ants_1675_skewed_sform(self) -> None:
        for skew in 2e-4, 1e-3, 1e-2:
            self.nifti(sform=(oblique(skew), 1), qform_code=0)
            self.assert_equals_nibabel(self.copied("a.nii"), "a.nii")
        self.register("a.nii", "a.nii")
        result: Any = nib.load(self.folder / "out" / "result.0.nii")
        np.testing.assert_allclose(result.affine, oblique(1e-2), atol=1e-5)
        self.assertEqual(self.read("out/result.0.nii").GetSize(), (20, 24, 16))
        self.assert_refused(self.nifti(sform=(oblique(0.2), 1), qform_code=0), "skewed", "11.3 degrees")
        self.assert_says(self.copy(self.nifti(sform=(oblique(0.2), 1))), "11.3 degrees", "The qform is used")

    def test_ants_1804_qform_and_sform_differ(self) -> None:
        for code, used, shift in (1, "sform", 5), (2, "qform", 0):
            console = self.register(self.nifti("fixed.nii", sform=(oblique(shift=5), code)), self.nifti())
            self.assert_says(
                console, "WARNING: fixed.nii: its qform and sform differ by up to 5 mm", f"The {used} is used"
            )
            self.assertEqual(console.count("WARNING"), 1)
            np.testing.assert_allclose(
                affine_of(self.read("out/result.0.nii")), TO_LPS @ oblique(shift=shift), atol=1e-5
            )

    def test_a_spacing_that_contradicts_the_sform_is_reported(self) -> None:
        self.assert_says(
            self.copy(self.nifti(pixdim=[1, -1.5, 1, 2, 1, 1, 1, 1])), "WARNING", "pixdim is used"
        )
        self.assert_equals_nibabel(
            self.copied(self.nifti(pixdim=[1, 0, 1, 2, 1, 1, 1, 1], qform_code=0)), "a.nii"
        )

    def test_impossible_headers(self) -> None:
        no_sform = {"sform": (oblique(), 0)}
        cases: list[tuple[dict[str, Any], str]] = [
            ({"dim": [3, 32767, 32767, 32767, 1, 1, 1, 1]}, "cut short"),
            ({"name": "a.nii.gz", "dim": [3, 32767, 32767, 32767, 1, 1, 1, 1]}, "cut short"),
            ({"dim": [3, 5, -4, 3, 1, 1, 1, 1]}, "impossible"),
            ({"dim": [9, 5, 4, 3, 1, 1, 1, 1]}, "no valid NIfTI"),
            ({"dim": [6, 2, 2, 2, 2, 2, 2, 1]}, "6 axes"),
            ({"pixdim": [1, 0, 1, 1, 1, 1, 1, 1], **no_sform}, "spacing of axis 1 is 0"),
            ({"pixdim": [1, 1, np.nan, 1, 1, 1, 1, 1], **no_sform}, "spacing of axis 2 is nan"),
            ({"qoffset_x": np.inf, **no_sform}, "origin is not finite"),
            ({"quatern_b": np.nan, **no_sform}, "singular"),
            ({"sform": (np.diag([1.0, 1, 0, 1]), 1), "qform_code": 0}, "singular"),
            ({"vox_offset": 1e30}, "offset"),
            ({"datatype": 1}, "pixel type"),
        ]
        for case, cause in cases:
            with self.subTest(str(case)):
                self.assert_refused(self.nifti(**case), cause)


class OtherFormats(ImageTest):
    def test_a_format_that_drops_geometry_says_so(self) -> None:
        self.save("volume.mha", scene(3, sitk.sitkUInt8))
        self.assert_says(self.copy("volume.mha", "a.vtk"), "WARNING: a.vtk", "keep the image's direction,")
        self.assert_says(self.copy("volume.mha", "a.tif"), "origin and direction")
        self.assertNotIn("WARNING", self.copy("volume.mha", "a.nrrd"))
        self.save("plain.mha", sitk.Image([5, 4], sitk.sitkUInt8))
        self.assertNotIn("WARNING", self.copy("plain.mha", "a.png"))

    def test_damaged_files_never_crash(self) -> None:
        """Many changes give another valid file, so either status will do."""
        self.save(
            "plane.mha", sitk.GetImageFromArray(np.random.default_rng(1).integers(0, 99, (34, 37), "u1"))
        )
        for name, reach in ("a.png", 150), ("a.jpg", 900), ("a.dcm", 1100), ("a.h5", 10**6):
            self.copy("plane.mha", name)
            whole = (self.folder / name).read_bytes()
            refusals = 0
            for _ in range(20):
                damaged = bytearray(whole)
                for place in random.sample(range(min(reach, len(whole))), 5):
                    damaged[place] = random.choice([0, 57, 255])
                (self.folder / name).write_bytes(damaged)
                refusals += f"Cannot read {name}" in self.copy(name, status=(0, 1))
            self.assertGreater(refusals, 3, name)

    def test_random_images_read_back(self) -> None:
        generator = np.random.default_rng(1)
        types = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
        for number, ending in enumerate([".mha", ".mhd", ".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr"] * 5):
            name = f"{number}{ending}"
            axes, channels = random.choice([(2, 1), (2, 3), (3, 1), (3, 1), (3, 2), (4, 1)])
            shape = [random.randint(2, 6) for _ in range(axes)] + [channels] * (channels > 1)
            values = generator.uniform(0, 127, shape).astype(random.choice(types))
            image = sitk.GetImageFromArray(values, isVector=channels > 1)
            direction = np.eye(axes)
            direction[:3, :3] = np.linalg.qr(generator.normal(size=(min(axes, 3),) * 2))[0]
            image.SetDirection((direction * [random.choice([-1, 1]), 1, 1, 1][:axes]).ravel().tolist())
            image.SetSpacing(generator.uniform(0.1, 9, axes).tolist())
            image.SetOrigin(generator.uniform(-900, 900, axes).tolist())
            with self.subTest(f"{ending} {values.dtype} {shape}"):
                self.copy(self.save("given.nrrd", image), name)
                self.assert_equals_itk(self.read(name), image)
                self.assert_equals_itk(self.copied(name), image)
                self.assertEqual(self.read("copy.mha").GetPixelID(), image.GetPixelID())


class DicomFolder(ImageTest):
    volume = sitk.GetArrayFromImage(scene(3, sitk.sitkInt16)) - 20

    def slices(self, affine: Array) -> list[dicom.Elements]:
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        return [
            dicom.ct_slice(pixels)
            | {
                dicom.INSTANCE_NUMBER: ("IS", str(random.randrange(100))),
                dicom.POSITION: dicom.decimals((affine @ [0, 0, number, 1])[:3]),
                dicom.ORIENTATION: dicom.decimals((affine[:3, :2] / spacing[:2]).T.ravel()),
                dicom.PIXEL_SPACING: dicom.decimals([spacing[1], spacing[0]]),
            }
            for number, pixels in enumerate(self.volume)
        ]

    def series(
        self, slices: list[dicom.Elements], syntax: str = dicom.EXPLICIT, has_preamble: bool = True
    ) -> str:
        """The names are out of order."""
        shutil.rmtree(self.folder / "series", ignore_errors=True)
        (self.folder / "series").mkdir()
        for number, elements in enumerate(slices):
            (self.folder / "series" / f"IM{number * 7 % 23}").write_bytes(
                dicom.file_of(elements, syntax, has_preamble)
            )
        return "series"

    def assert_is_volume(self, got: sitk.Image, affine: Array, values: Array = volume) -> None:
        np.testing.assert_allclose(affine_of(got), affine, atol=1e-6)
        np.testing.assert_allclose(sitk.GetArrayFromImage(got), values)

    def test_slices_are_sorted_by_position(self) -> None:
        encodings: list[dict[str, Any]] = [{}, {"syntax": dicom.IMPLICIT}, {"has_preamble": False}]
        for options in encodings:
            self.assert_is_volume(self.copied(self.series(self.slices(oblique()), **options)), oblique())
            self.assertNotIn("WARNING", self.console)
        names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(self.path("series"))
        self.assert_equals_itk(self.read("copy.mha"), sitk.ReadImage(names))
        self.assertEqual(self.copied(self.series(self.slices(oblique())[:1])).GetSize(), (20, 24, 1))

    def test_each_slice_is_rescaled(self) -> None:
        for slopes in [1.0, 1000.0] * 8, [1.0, 0.25] * 8:
            slices = self.slices(oblique())
            for elements, slope in zip(slices, slopes, strict=True):
                elements |= {dicom.SLOPE: dicom.decimals([slope]), dicom.INTERCEPT: dicom.decimals([-1024])}
            wanted = self.volume * np.reshape(slopes, (-1, 1, 1)) - 1024
            self.assert_is_volume(self.copied(self.series(slices)), oblique(), wanted)

    def test_stray_files_are_left_out(self) -> None:
        slices = self.slices(oblique())
        other: dicom.Elements = {dicom.SERIES_UID: ("UI", "1.2.9")}
        scout = slices[0] | other | {dicom.IMAGE_TYPE: ("CS", "ORIGINAL\\PRIMARY\\LOCALIZER")}
        screenshot = dicom.ct_slice(self.volume[0, :4]) | other
        report = {tag: value for tag, value in scout.items() if tag < 0x00280000}
        self.series([*slices, scout, screenshot, report, slices[3]])
        for name in "notes.txt", "._IM0.dcm":
            self.save(f"series/{name}", "no image")
        self.save("series/empty", "")
        (self.folder / "series" / "more").mkdir()
        self.assert_is_volume(self.copied("series/"), oblique())
        self.assert_says(self.console, "without a position are left out: 2", "copies of other files")

    def test_a_tilted_series_registers_to_its_upright_twin(self) -> None:
        tilted = oblique()
        tilted[:3, 2] += 0.5 * tilted[:3, 1]
        self.assert_is_volume(self.copied(self.series(self.slices(tilted))), tilted)
        self.assertIn("gantry tilt of 14.0 degrees", self.console)
        self.save(
            "upright.mha",
            sitk.Resample(self.read("copy.mha"), scene(3), sitk.Transform(), sitk.sitkBSpline, -20),
        )
        self.register("series", "upright.mha")
        centre = (tilted @ [10, 12, 8, 1])[:3].tolist()
        self.assert_maps_like("out/TransformParameters.0.txt", sitk.Transform(), [centre], 0.15)
        self.call("warpix", "transform", "out/TransformParameters.0.txt", "--image", "series/", "-o", "out/")
        self.assertEqual(self.read("out/series.mha").GetSize(), (20, 24, 16))

    def test_what_is_no_volume_is_refused(self) -> None:
        slices = self.slices(oblique())

        def changed(elements: dicom.Elements) -> list[dicom.Elements]:
            return [*slices[:-1], slices[-1] | elements]

        cases = [
            (slices[:5] + slices[6:], ["missing", "4 mm from IM5 to IM12"]),
            (changed({dicom.POSITION: dicom.decimals((oblique() @ [1, 0, 15, 1])[:3])}), ["out of line"]),
            (changed({dicom.POSITION: slices[0][dicom.POSITION]}), ["repeated slices", "IM0"]),
            (
                changed({dicom.SERIES_UID: ("UI", "1.2.9"), dicom.DESCRIPTION: ("LO", "Late")}),
                ["2 series", "Late"],
            ),
            (changed({dicom.ORIENTATION: dicom.decimals([1, 0, 0, 0, 1, 0])}), ["differ in orientation"]),
            (changed({dicom.PIXEL_SPACING: dicom.decimals([2, 2])}), ["pixel spacing"]),
            (changed(dicom.ct_slice(self.volume[0, :4])), ["differ in size"]),
            (changed({dicom.IMAGE_TYPE: ("CS", "ORIGINAL\\PRIMARY\\M\\MOSAIC")}), ["mosaic"]),
            (changed({dicom.PIXELS: ("OW", bytes(100))}), ["IM13", "damaged"]),
            ([dicom.ct_slice(pixels) for pixels in self.volume], ["no position"]),
            ([], ["without DICOM images"]),
        ]
        for given, parts in cases:
            with self.subTest(parts[0]):
                self.assert_refused(self.series(given), *parts)
        last = self.folder / self.series(slices) / "IM13"
        last.write_bytes(last.read_bytes()[:-100])
        self.assert_refused("series", "IM13", "cut short")
        self.assert_refused(".", "subfolder")


class Colour(ImageTest):
    def test_colour_registers_on_its_luminance_and_warps_in_colour(self) -> None:
        grey = sitk.GetArrayFromImage(sitk.GaussianSource(sitk.sitkUInt8, [64, 64], [7, 4], [30, 34], 250))
        colours = np.stack([grey // 4, grey, 255 - grey], axis=-1)
        self.save("fixed.png", sitk.GetImageFromArray(colours, isVector=True))
        self.save("moving.png", sitk.GetImageFromArray(np.roll(colours, (2, 3), (0, 1)), isVector=True))
        self.register("fixed.png", "moving.png")
        self.assert_maps_like(
            "out/TransformParameters.0.txt", sitk.TranslationTransform(2, (3, 2)), [(30, 34)], 0.1
        )
        self.call(
            "warpix",
            "transform",
            "out/TransformParameters.0.txt",
            "--image",
            "moving.png",
            "-o",
            "warped.png",
        )
        for name in "warped.png", "out/result.0.png":
            np.testing.assert_allclose(
                sitk.GetArrayFromImage(self.read(name))[:60, :60], colours[:60, :60] * 1.0, atol=4
            )
