"""DICOM files have the values that pydicom gives them, at the places that PS3.3 gives them."""

import itertools
from pathlib import Path

import numpy as np
import pydicom
import pytest
import warpix
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, pack_bits

pytestmark = pytest.mark.usefixtures("native_folder")

SHARED = Path(__file__).resolve().parents[3] / "shared"
SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
VOXELS = np.random.default_rng(1).integers(0, 4000, (6, 4, 5)).astype("<u2")
AXIAL, OBLIQUE = [1, 0, 0, 0, 1, 0], [0.6, 0.8, 0, 0, 0, -1]
START = np.array([-8.0, 6, 10])
PLACE = {"PixelSpacing": [0.5, 0.75], "ImagePositionPatient": list(START), "ImageOrientationPatient": OBLIQUE}
NORMAL = np.cross(OBLIQUE[:3], OBLIQUE[3:])


def item(**tags):
    made = Dataset()
    made.update({name: value for name, value in tags.items() if value is not None})
    return made


def saved(kind, pixels, name="a.dcm", syntax=uid.ExplicitVRLittleEndian, **tags):
    bits = 8 * pixels.itemsize
    header = {"Rows": pixels.shape[-2], "Columns": pixels.shape[-1], "BitsAllocated": bits}
    header |= {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}
    header |= {"NumberOfFrames": len(pixels) if pixels.ndim == 3 else None}
    if pixels.dtype.kind == "f":
        header["FloatPixelData" if bits == 32 else "DoubleFloatPixelData"] = pixels.tobytes()
    else:
        header |= {"BitsStored": bits, "HighBit": bits - 1, "PixelData": pixels.tobytes()}
        header["PixelRepresentation"] = int(pixels.dtype.kind == "i")
    file = item(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(), SeriesInstanceUID="1.2", **header | tags)
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax
    Path(name).parent.mkdir(exist_ok=True)
    file.save_as(name, enforce_file_format=True)
    return name


def enhanced(pixels, heights, kind=uid.EnhancedMRImageStorage, macros=None, **tags):
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=PLACE["PixelSpacing"], SliceThickness=2)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=OBLIQUE)],
    )
    frames = [
        item(PlanePositionSequence=[item(ImagePositionPatient=list(np.round(START + z * NORMAL, 6)))], **own)
        for z, own in zip(heights, macros or itertools.repeat({}), strict=False)
    ]
    return saved(
        kind, pixels, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=frames, **tags
    )


def dose(pixels, offsets, **tags):
    own = {"GridFrameOffsetVector": offsets, "DoseGridScaling": "2.5e-4", "FrameIncrementPointer": 0x3004000C}
    return saved(uid.RTDoseStorage, pixels, Modality="RTDOSE", **PLACE | own | tags)


def expect(name, values, heights, cosines=OBLIQUE):
    """Each plane of `values` is there, at its height along the normal, in whatever order."""
    image = warpix.Image.read(name)
    axes = (np.array(image.direction) * image.spacing)[:3, :3]
    np.testing.assert_allclose(axes[:, :2].T, np.reshape(cosines, (2, 3)) * [[0.75], [0.5]], atol=1e-6)
    assert image.array.shape[-3] == len(heights)
    for number, height in enumerate(heights):
        index = np.linalg.solve(axes, START + height * np.cross(cosines[:3], cosines[3:]) - image.origin[:3])
        np.testing.assert_allclose(index, [0, 0, round(index[2])], atol=1e-5)
        assert index[2] > -0.5
        np.testing.assert_allclose(image.array[..., round(index[2]), :, :], values[..., number, :, :])
    return image


def expect_refusal(name, cause):
    with pytest.raises(warpix.Error, match=f"{name}.*{cause}"):
        warpix.Image.read(name)


@pytest.mark.parametrize("step", [None, 0, -2.5])
@pytest.mark.parametrize("kind", [uid.SecondaryCaptureImageStorage, uid.MRImageStorage, uid.CTImageStorage])
def test_a_slice_has_one_place_alone_and_in_a_folder(kind, step):
    for z in range(3):
        place = PLACE | {"ImagePositionPatient": list(np.round(START + 2 * z * NORMAL, 6))}
        name = saved(kind, VOXELS[z], f"series/{2 - z}", SpacingBetweenSlices=step, **place)
        expect(name, VOXELS[z : z + 1], [2 * z])
    expect("series", VOXELS, [0, 2, 4])


def test_the_spacing_comes_from_whichever_element_has_it():
    region = item(
        PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, PhysicalDeltaX=0.03, PhysicalDeltaY=0.02
    )
    for kind, tags in [
        (
            uid.DigitalXRayImageStorageForPresentation,
            {"PixelSpacing": [0.2, 0.3], "ImagerPixelSpacing": [9, 9]},
        ),
        (uid.ComputedRadiographyImageStorage, {"ImagerPixelSpacing": [0.2, 0.3]}),
        (uid.SecondaryCaptureImageStorage, {"NominalScannedPixelSpacing": [0.2, 0.3]}),
        (uid.RTImageStorage, {"ImagePlanePixelSpacing": [0.2, 0.3]}),
        (uid.UltrasoundImageStorage, {"SequenceOfUltrasoundRegions": [region]}),
    ]:
        np.testing.assert_allclose(warpix.Image.read(saved(kind, VOXELS[0], **tags)).spacing[:2], [0.3, 0.2])


@pytest.mark.parametrize("dtype", ["<u2", "<i2", "<u4", "<i4"])
def test_a_dose_is_in_gray(dtype):
    limits = np.iinfo(dtype)
    stored = np.linspace(limits.min, limits.max, 60).astype(dtype).reshape(3, 4, 5)
    expect(dose(stored, [0, 3, 6], syntax=uid.ImplicitVRLittleEndian), stored * 2.5e-4, [0, 3, 6])


def test_a_dose_lies_at_its_offsets():
    gray = VOXELS * 2.5e-4
    for offsets in [0, -2, -4], [0, 4, 2]:
        expect(dose(VOXELS[:3], offsets), gray, offsets)
    expect(dose(VOXELS[:3], [10, 7, 4], ImageOrientationPatient=AXIAL), gray, [0, -3, -6], AXIAL)
    for offsets in None, [0]:
        expect(dose(VOXELS[0], offsets, FrameIncrementPointer=None), gray, [0])
    expect_refusal(dose(VOXELS[:4], [0, 2, 4, 9]), "unevenly spaced")
    expect_refusal(dose(VOXELS[:3], [5, 7, 9]), "neither 0 nor")
    expect_refusal(dose(VOXELS[:3], [0, 2]), "places 2 of its 3 frames")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
def test_a_planning_systems_dose():
    file = pydicom.dcmread(SHARED / "data/formats/aria_rtdose.dcm")
    image = warpix.Image.read(file.filename)
    np.testing.assert_allclose(image.array, file.pixel_array * file.DoseGridScaling)
    np.testing.assert_allclose([*image.origin, *image.spacing], [*file.ImagePositionPatient, 2.5, 2.5, 2.5])


@pytest.mark.parametrize(
    "kind",
    [uid.EnhancedMRImageStorage, uid.EnhancedPETImageStorage, uid.LegacyConvertedEnhancedCTImageStorage],
)
@pytest.mark.parametrize("heights", [[0, 3, 6], [6, 3, 0], [3, 6, 0]])
def test_each_frame_has_its_own_place_and_scale(kind, heights):
    slopes, intercepts = np.array([1, 0.25, 300]), np.array([0, -1024, 7])
    macros = [
        {"PixelValueTransformationSequence": [item(RescaleSlope=float(a), RescaleIntercept=float(b))]}
        for a, b in zip(slopes, intercepts, strict=True)
    ]
    values = VOXELS[:3] * slopes[:, None, None] + intercepts[:, None, None]
    expect(enhanced(VOXELS[:3], heights, kind, macros, syntax=uid.ImplicitVRLittleEndian), values, heights)


def test_maps_of_floats_and_segmentations_of_bits():
    for dtype in "<f4", "<f8":
        values = (VOXELS[:3] / 7).astype(dtype)
        assert (
            expect(enhanced(values, [3, 0, 6], uid.ParametricMapStorage), values, [3, 0, 6]).array.dtype
            == dtype
        )
    mask = (VOXELS[:3] % 2).astype("u1")
    bits = {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelData": pack_bits(mask)}
    expect(enhanced(mask, [4, 2, 0], uid.SegmentationStorage, **bits), mask, [4, 2, 0])


def test_a_segmentation_may_leave_out_empty_frames():
    def of(*segments):
        return [{"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=at)]} for at in segments]

    mask = (VOXELS[:3] % 2).astype("u1")
    (a, b, c), none = mask, 0 * mask[0]
    name = enhanced(mask, [6, 2, 0], uid.SegmentationStorage, of(1, 1, 1), SegmentationType="FRACTIONAL")
    expect(name, np.array([c, b, none, a]), [0, 2, 4, 6])
    name = enhanced(mask, [0, 2, 4], uid.SegmentationStorage, of(2, 2, 1), SegmentationType="FRACTIONAL")
    expect(name, np.array([[none, none, c], [a, b, none]]), [0, 2, 4])


def test_time_points_become_a_fourth_axis():
    def at(times):
        stamps = [{"FrameAcquisitionDateTime": f"202001011200{2.5 * time:09.6f}"} for time in times]
        return [
            {"FrameContentSequence": [item(TemporalPositionIndex=time, **stamp)]}
            for time, stamp in zip(times, stamps, strict=True)
        ]

    name = enhanced(VOXELS, [2, 0, 0, 2, 2, 0], macros=at([3, 1, 2, 1, 2, 3]))
    assert expect(name, VOXELS[[[1, 3], [2, 4], [5, 0]]], [0, 2]).spacing[3] == 2.5
    expect_refusal(enhanced(VOXELS[:3], [0, 2, 0], macros=at([1, 1, 2])), "no regular series")
    expect_refusal(enhanced(VOXELS[:4], [0, 2, 0, 2], macros=at([1, 1, 2, 3])), "different time points")
    expect_refusal(enhanced(VOXELS[:4], [0, 2, 0, 2]), "nothing tells them apart")


def test_frames_on_no_grid_are_refused():
    expect_refusal(enhanced(VOXELS[:3], [0, 2, 7]), "5 mm from frame 2 of a.dcm to frame 3")
    turned = {"PlaneOrientationSequence": [item(ImageOrientationPatient=AXIAL)]}
    expect_refusal(enhanced(VOXELS[:2], [0, 2], macros=[{}, turned]), "differ in orientation")


@pytest.mark.parametrize("step", [3, -3])
def test_nuclear_medicine_has_its_place_with_the_detector(step):
    detector = item(ImagePositionPatient=list(START), ImageOrientationPatient=OBLIQUE)
    tags = {"PixelSpacing": [0.5, 0.75], "DetectorInformationSequence": [detector], "SliceVector": [1, 2, 3]}
    name = saved(uid.NuclearMedicineImageStorage, VOXELS[:3], SpacingBetweenSlices=step, **tags)
    expect(name, VOXELS, [0, step, 2 * step])


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
def test_minc_units_which_the_module_reads_too():
    file = SHARED / "data/formats/minc2_small.mnc"
    Path("a.mnc").write_bytes(file.read_bytes().replace(b"mm\0", b"um\0"))
    large, small = warpix.Image.read(file), warpix.Image.read("a.mnc")
    np.testing.assert_allclose(
        np.multiply([small.spacing, small.origin], 1000), [large.spacing, large.origin]
    )


def test_stored_bits_tables_and_negatives():
    noisy = VOXELS[0] | 0xA000
    table = item(LUTDescriptor=[4, 2000, 16])
    table.add_new("LUTData", "US", [5, 900, 70, 60000])
    for pixels, tags in [
        (noisy, {"BitsStored": 12, "HighBit": 11}),
        (noisy.view("<i2"), {"BitsStored": 12, "HighBit": 11, "RescaleSlope": 2, "RescaleIntercept": -9}),
        (VOXELS[0] % 6 + 1999, {"ModalityLUTSequence": [table]}),
        (VOXELS[0], {"PhotometricInterpretation": "MONOCHROME1", "RescaleSlope": 0.5, "RescaleIntercept": 0}),
    ]:
        file = pydicom.dcmread(saved(uid.CTImageStorage, pixels, **tags))
        np.testing.assert_array_equal(
            warpix.Image.read("a.dcm").array[0], apply_modality_lut(file.pixel_array, file)
        )
    negative = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12, "HighBit": 11}
    name = saved(uid.ComputedRadiographyImageStorage, VOXELS[0], **negative)
    np.testing.assert_array_equal(warpix.Image.read(name).array[0], 4095 - VOXELS[0])


@pytest.mark.parametrize(
    "name",
    """CT_small MR_small_implicit MR_small_bigendian MR_small_RLE MR_small_padded MR_small_jp2klossless
    image_dfl ExplVR_BigEnd rtdose_expb rtdose_rle SC_rgb_rle_16bit_2frame SC_rgb_small_odd liver_1frame
    SC_rgb_small_odd_big_endian SC_ybr_full_422_uncompressed SC_rgb_jpeg_dcmtk examples_palette
    examples_jpeg2k examples_overlay""".split(),
)
def test_pydicoms_samples(name):
    file = pydicom.dcmread(SAMPLES / f"{name}.dcm")
    wanted = apply_modality_lut(file.pixel_array, file) * float(file.get("DoseGridScaling", 1))
    if file.PhotometricInterpretation == "PALETTE COLOR":
        wanted = apply_color_lut(file.pixel_array, file) >> 8
    rounding = 3 if file.PhotometricInterpretation.startswith("YBR_FULL") else 0
    np.testing.assert_allclose(np.squeeze(warpix.Image.read(file.filename).array), wanted, atol=rounding)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2"])
@pytest.mark.parametrize("slices", [1, 3])
def test_results_read_back_in_place(dtype, slices):
    values = (VOXELS[:slices].astype(int) - 2000).astype(dtype)
    direction = np.array([OBLIQUE[:3], OBLIQUE[3:], -NORMAL]).T
    warpix.Image(values, spacing=(0.75, 0.5, 2), origin=START, direction=direction).save("a.dcm")
    expect("a.dcm", values, [0, -2, -4][:slices])
