"""What headers say of place, units and values, judged by the formats' specifications and by nibabel."""

import gzip
import re
import struct
import subprocess
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

pytestmark = pytest.mark.usefixtures("native_folder")

VOXELS = np.arange(1, 61, dtype="<i2").reshape(3, 4, 5)
STEPS = np.array([[0, -2.0, 0], [0.9, 0, -2.4], [1.2, 0, 1.8]])  # a column for each axis
ORIGIN = np.array([10.0, -20, 30])
AFFINE = nib.affines.from_matvec(STEPS, ORIGIN)


def copy(source, target="copy.mha", status=0):
    done = subprocess.run(
        ["warpix", "filter", "copy", source, target], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def read(name):
    copy(name)
    return sitk.ReadImage("copy.mha")


def values_of(name):
    return sitk.GetArrayFromImage(read(name))


def assert_lies(image, steps, origin):
    axes = image.GetDimension()
    found = np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing()
    np.testing.assert_allclose(found, steps, rtol=1e-6, atol=1e-7 * np.abs(steps).max())
    np.testing.assert_allclose(image.GetOrigin(), origin, rtol=1e-6)


def vectors(*columns):
    return " ".join("none" if one is None else f"({', '.join(map(str, one))})" for one in columns)


def nrrd(name="in.nrrd", data=None, **fields):
    fields = {
        "type": "short",
        "dimension": 3,
        "sizes": "5 4 3",
        "endian": "little",
        "encoding": "raw",
    } | fields
    lines = "".join(f"{key.replace('_', ' ')}: {value}\n" for key, value in fields.items())
    rest = b"" if "data_file" in fields else b"\n" + (VOXELS.tobytes() if data is None else data)
    Path(name).write_bytes(f"NRRD0005\n# a remark: none\nunits:=cm\n{lines}".encode() + rest)
    return name


PLACED = {"space": "LPS", "space_directions": vectors(*STEPS.T), "space_origin": vectors(ORIGIN)}


@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("left-anterior-superior", (1, -1, 1)),
        ("LAS", (1, -1, 1)),
        ("right-anterior-superior", (-1, -1, 1)),
        ("scanner-xyz", (1, 1, 1)),
        ("3D-right-handed", (1, 1, 1)),
    ],
)
def test_nrrd_spaces(space, signs):
    assert_lies(read(nrrd(**PLACED | {"space": space})), np.diag(signs) @ STEPS, ORIGIN * signs)


@pytest.mark.parametrize(("space", "signs"), [("RAST", (-1, -1)), ("left-anterior-superior-time", (1, -1))])
def test_nrrd_spaces_with_time(space, signs):
    steps, origin = np.diag([0, 0, 0, 500.0]), np.r_[ORIGIN, 250]
    steps[:3, :3] = STEPS
    fields = {"space_directions": vectors(*steps.T), "space_origin": vectors(origin)}
    nrrd(dimension=4, sizes="5 2 3 2", space=space, space_units='"mm" "mm" "mm" "ms"', **fields)
    factors = np.r_[signs, 1, 1e-3]
    assert_lies(read("in.nrrd"), np.diag(factors) @ steps, origin * factors)
    copy("in.nrrd", "out.nii")
    header = nib.load("out.nii").header
    assert (header.get_xyzt_units(), header["pixdim"][4], header["toffset"]) == (("mm", "msec"), 500, 250)


@pytest.mark.parametrize(
    ("units", "factors"),
    [
        (("microns",) * 3, (1e-3,) * 3),
        (("\u00b5m", "\u03bcm", "Micrometres"), (1e-3,) * 3),
        (("nm", "cm", "m"), (1e-6, 10, 1e3)),
        (("\u00c5", "inch", ""), (1e-7, 25.4, 1)),
    ],
)
def test_nrrd_space_units_scale_the_world(units, factors):
    steps = np.diag([2.0, 3, 4])[[1, 2, 0]]
    fields = {"space_directions": vectors(*steps.T), "space_units": " ".join(f'"{unit}"' for unit in units)}
    image = read(nrrd(**PLACED | fields))
    assert_lies(image, np.diag(factors) @ steps, ORIGIN * factors)
    np.testing.assert_allclose(image.GetSpacing(), np.array(factors) @ steps)


def test_nrrd_unit_that_is_unknown_is_reported():
    assert '"furlong" is unknown' in copy(nrrd(**PLACED, space_units='"furlong" "mm" "mm"'))


def test_nrrd_without_a_space():
    image = read(
        nrrd(spacings="2 -3 4", units='"um" "um" "cm"', axis_mins="10 20 30", centerings="cell node ???")
    )
    assert_lies(image, np.diag([2e-3, -3e-3, 40]), (0.011, 0.020, 320))
    image = read(nrrd(axis_mins="0 0 1", axis_maxs="10 9 2", centers="cell node node"))
    assert_lies(image, np.diag([2, 3, 0.5]), (1, 0, 1))


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("kind", ["time", "list"])
def test_nrrd_axis_outside_the_space(place, kind):
    def among(others, one):
        return [*others[:place], one, *others[place:]]

    frames = np.stack([VOXELS, -VOXELS])
    fields = {
        "sizes": " ".join(among("543", "2")),
        "kinds": " ".join(among(["space"] * 3, kind)),
        "space_directions": vectors(*among(list(STEPS.T), None)),
    }
    if kind == "time":
        fields |= {
            "spacings": " ".join(among(["nan"] * 3, "2")),
            "units": " ".join(among(['""'] * 3, '"min"')),
        }
    image = read(nrrd(data=np.moveaxis(frames, 0, 3 - place).tobytes(), dimension=4, **PLACED | fields))
    np.testing.assert_array_equal(
        sitk.GetArrayFromImage(image), np.moveaxis(frames, 0, 0 if kind == "time" else 3)
    )
    assert_lies(image[:, :, :, 0] if kind == "time" else image, STEPS, ORIGIN)
    assert image.GetSpacing()[3:] == ((120,) if kind == "time" else ())


def test_nrrd_plane_in_a_volume_is_a_slice():
    image = read(nrrd(dimension=2, sizes="5 12", **PLACED | {"space_directions": vectors(*STEPS.T[:2])}))
    assert_lies(image, STEPS / [1, 1, 3], ORIGIN)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), VOXELS.reshape(1, 12, 5))


def test_nrrd_encodings_and_data_files():
    for number, plane in enumerate(VOXELS):
        Path(f"s{8 + number:02}.raw").write_bytes(b"title\n!" + plane.tobytes())
    Path("all.gz").write_bytes(gzip.compress(b"abc" + VOXELS.tobytes()))
    skips = {"line_skip": 1, "byte_skip": 1}
    for fields in (
        {"encoding": "hex", "endian": "big", "data": VOXELS.astype(">i2").tobytes().hex("\n", 7).encode()},
        {"encoding": "text", "data": ", ".join(map(str, VOXELS.ravel())).encode()},
        {"byte_skip": -1, "data": b"abc" + VOXELS.tobytes()},
        {"encoding": "gz", "byte_skip": 3, "data_file": "all.gz"},
        {"encoding": "gzip", "byte_skip": -1, "data_file": "./all.gz"},
        skips | {"data_file": "s%02d.raw 8 10 1"},
        skips | {"data_file": "LIST\ns08.raw\ns09.raw\ns10.raw"},
    ):
        np.testing.assert_array_equal(values_of(nrrd("in.nhdr", **fields)), VOXELS, str(fields))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"space": "upside-down"}, '"space" cannot be'),
        ({"sizes": "5 4"}, '"sizes" cannot be'),
        ({"sizes": "50000 40000 30000", "encoding": "ascii"}, "cut short"),
        ({"data_file": "s%d.raw 1 2000000000 1"}, "s1.raw"),
        (PLACED | {"space_directions": "(1,0,0) (1,0,0) (0,0,1)"}, "singular"),
        (PLACED | {"space_directions": "(1,0) (0,1) (0,0)"}, "cannot be"),
        ({"encoding": "bzip2"}, "bzip2"),
    ],
)
def test_nrrd_that_cannot_be_read(fields, cause):
    said = copy(nrrd(**fields), status=1)
    assert "in.nrrd" in said
    assert cause in said


def test_nrrd_result_serves_readers_with_and_without_units():
    copy(nrrd(**PLACED | {"space": "LAS"}, space_units='"um" "um" "um"'), "out.nhdr")
    turn = np.diag([1, -1, 1])
    assert 'space units: "um" "um" "um"' in Path("out.nhdr").read_text()
    assert_lies(sitk.ReadImage("out.nhdr"), turn @ STEPS, turn @ ORIGIN)
    assert_lies(read("out.nhdr"), turn @ STEPS / 1000, turn @ ORIGIN / 1000)
    copy(nrrd(**PLACED, space_units='"um" "mm" "mm"'), "out.nrrd")
    assert_lies(sitk.ReadImage("out.nrrd"), np.diag([1e-3, 1, 1]) @ STEPS, ORIGIN * [1e-3, 1, 1])


def test_compressed_nrrd_is_one_gzip_member():
    values = np.random.default_rng(1).integers(0, 9, (1100, 2000), "u1")
    sitk.WriteImage(sitk.GetImageFromArray(values), "in.mha")
    Path("still.txt").write_text(
        '(Transform "TranslationTransform")\n(TransformParameters 0 0)\n(Size 2000 1100)\n'
        '(ResultImageFormat "nrrd")\n(ResultImagePixelType "unsigned char")\n(CompressResultImage "true")\n'
        "(FinalBSplineInterpolationOrder 0)\n"
    )
    subprocess.run(["transformix", "-in", "in.mha", "-tp", "still.txt", "-out", "."], check=True)
    packed = Path("result.nrrd").read_bytes().split(b"\n\n", 1)[1]
    assert zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(packed) == values.tobytes()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage("result.nrrd")), values)


@pytest.mark.parametrize(("unit", "factor"), [("um", 1e-3), ("cm", 10), ("?", 1)])
def test_metaimage_distance_units(unit, factor):
    Path("in.mha").write_bytes(
        f"NDims = 3\nDimSize = 5 4 3\nDistanceUnits = {unit}\nElementSpacing = 2 3 4\nOffset = 10 -20 30\n"
        "ElementType = MET_SHORT\nElementDataFile = LOCAL\n".encode()
        + VOXELS.tobytes()
    )
    assert_lies(read("in.mha"), np.diag([2, 3, 4]) * factor, ORIGIN * factor)


def mrc(order="<", axes=(1, 2, 3), starts=(0, 0, 0), origin=(0, 0, 0), cell=(20, 30, 40)):
    header = bytearray(1024)
    struct.pack_into(f"{order}10i6f3i", header, 0, 5, 4, 3, 1, *starts, 10, 10, 10, *cell, 90, 90, 90, *axes)
    struct.pack_into(f"{order}3f4s2s", header, 196, *origin, b"MAP ", b"DD" if order == "<" else b"\x11\x11")
    Path("in.mrc").write_bytes(header + VOXELS.astype(f"{order}i2").tobytes())
    return "in.mrc"


def test_mrc_is_in_angstroms():
    steps = np.diag([2e-7, 3e-7, 4e-7])
    for order in "<>":
        assert_lies(read(mrc(order, origin=ORIGIN)), steps, ORIGIN * 1e-7)
        assert_lies(read(mrc(order, (3, 1, 2), (1, 2, -3))), steps[:, [2, 0, 1]], steps @ [2, -3, 1])
    assert_lies(read(mrc(cell=(0, 0, 0))), np.eye(3), (0, 0, 0))
    assert "WARNING" not in copy(nrrd(spacings="2 3 4", axis_mins="0 0 0"), "out.mrc")
    assert_lies(sitk.ReadImage("out.mrc"), np.diag([2e7, 3e7, 4e7]), (1e7, 1.5e7, 2e7))


@pytest.mark.parametrize("slices", [1, 3])
def test_biorad_notes_give_the_voxel_size(slices):
    header = bytearray(76)
    struct.pack_into("<5Hih", header, 0, 5, 4, slices, 0, 255, 1, 1)
    struct.pack_into("<H8xhf", header, 54, 12345, 40, 1)
    notes = b"".join(
        struct.pack(
            "<hi5h80s", 0, 1, 0, 1, 20, 0, 0, f"AXIS_{2 + axis} 001 0.0e+00 {step:e} microns".encode()
        )
        for axis, step in enumerate((0.25, 0.5, 2))
    )
    Path("in.pic").write_bytes(header + VOXELS[:slices].astype("u1").tobytes() + notes)
    np.testing.assert_allclose(read("in.pic").GetSpacing(), (25e-5, 5e-4, 2e-3)[: 2 if slices == 1 else 3])


@pytest.mark.parametrize(
    ("chunk", "spacing"),
    [
        (b"sCAL\x010.0005\x000.00025", (0.5, 0.25)),
        (b"sCAL\x0125E-6\x005E-5", (0.025, 0.05)),
        (b"pHYs" + struct.pack(">2IB", 2835, 2835, 1), (1, 1)),  # 72 dpi
    ],
)
def test_png_scale(chunk, spacing):
    chunks = (
        b"IHDR" + struct.pack(">2I5B", 1, 1, 8, 0, 0, 0, 0),
        chunk,
        b"IDAT" + zlib.compress(bytes(2)),
        b"IEND",
    )
    packed = (struct.pack(f">I{len(one)}sI", len(one) - 4, one, zlib.crc32(one)) for one in chunks)
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
    np.testing.assert_allclose(read("in.png").GetSpacing(), spacing)


@pytest.mark.parametrize("step", [12, 0.5, 2.5e-4, 3e-6])
def test_png_of_itk_and_of_warpix_keeps_its_millimetres(step):
    image = sitk.Image([5, 4], sitk.sitkUInt8)
    image.SetSpacing((step, 2 * step))
    sitk.WriteImage(image, "in.mha")
    copy("in.mha", "out.png")
    np.testing.assert_allclose(read("out.png").GetSpacing(), image.GetSpacing())
    if step > 1e-4:
        np.testing.assert_allclose(sitk.ReadImage("out.png").GetSpacing(), image.GetSpacing())


def pair(header, dtype="i2", values=VOXELS, **fields):
    """Field by field, since nibabel would mend what it saves."""
    header.set_data_shape(values.shape[::-1])
    header.set_data_dtype(dtype)
    for field, value in fields.items():
        header[field] = value
    Path("in.hdr").write_bytes(header.binaryblock)
    Path("in.img").write_bytes(values.astype(header.get_data_dtype()).tobytes())
    return "in.hdr"


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (nib.nifti1.Nifti1PairHeader, {"scl_slope": 0, "scl_inter": 100}),
        (nib.nifti1.Nifti1PairHeader, {"scl_slope": np.inf, "scl_inter": 100}),
        (nib.nifti1.Nifti1PairHeader, {"scl_slope": 0, "cal_max": 9, "glmax": 60}),
        (nib.nifti1.Nifti1PairHeader, {"scl_slope": -2, "scl_inter": 3}),
        (nib.Spm2AnalyzeHeader, {"scl_slope": 0.5, "scl_inter": -7}),
        (nib.Spm2AnalyzeHeader, {"scl_slope": 0, "scl_inter": -7}),
        (nib.Spm2AnalyzeHeader, {"scl_slope": 0, "cal_min": 2, "cal_max": 9, "glmin": 1, "glmax": 60}),
    ],
)
@pytest.mark.parametrize("order", "<>")
def test_scaling_is_that_of_nibabel(kind, fields, order):
    name = pair(kind(endianness=order), **fields)
    np.testing.assert_allclose(values_of(name), nib.load(name).get_fdata().T, rtol=1e-6)


def test_scaled_wide_integers_keep_their_digits():
    values = VOXELS.astype("i4") + 2**30
    name = pair(nib.nifti1.Nifti1PairHeader(), "i4", values, scl_slope=0.5, scl_inter=0)
    np.testing.assert_array_equal(values_of(name), values / 2)


def test_analyze_names_its_unit():
    name = pair(nib.AnalyzeHeader(), vox_units=b"um", pixdim=[0, 2, 3, 4, 0, 0, 0, 0])
    assert_lies(read(name), np.diag([2e-3, 3e-3, 4e-3]), (0, 0, 0))


def nifti(qform_code, sform_code, sform=AFFINE, values=VOXELS):
    image = nib.Nifti1Image(values.T, None)
    image.header.set_qform(AFFINE, qform_code)
    image.header.set_sform(sform, sform_code)
    return image


@pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 4), (2, 2), (1, 3)])
def test_nifti_keeps_its_codes(codes):
    nib.save(nifti(*codes), "in.nii")
    copy("in.nii", "out.nii.gz")
    result = nib.load("out.nii.gz")
    assert (result.header["qform_code"], result.header["sform_code"]) == codes
    np.testing.assert_allclose(result.affine, nib.load("in.nii").affine, atol=1e-5)


@pytest.mark.parametrize(("code", "stretch"), [(1, 1), (1, -1), (4, 1), (2, 1.2)])
def test_nifti_keeps_both_matrices(code, stretch):
    turn = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.3, -0.2, 2.9), (4, 5, -6))
    sform = turn @ np.diag([1, stretch, 1, 1]) @ AFFINE
    nib.save(nifti(1, code, sform), "in.nii")
    assert re.search("qform and sform differ.*keep both", copy("in.nii", "out.nii"))
    header = nib.load("out.nii").header
    np.testing.assert_allclose(header.get_qform(), AFFINE, atol=1e-4)
    np.testing.assert_allclose(header.get_sform(), sform, atol=1e-4)
    assert (header["qform_code"], header["sform_code"]) == (1, code)


@pytest.mark.parametrize("unit", ["sec", "msec", "usec", "unknown"])
@pytest.mark.parametrize("between", ["between.nii", "between.nrrd"])
def test_series_keeps_its_time(unit, between):
    series = nifti(1, 1, values=np.stack([VOXELS] * 2))
    series.header.set_xyzt_units("mm", unit)
    series.header["pixdim"][4], series.header["toffset"] = 800, 40
    nib.save(series, "in.nii")
    copy("in.nii", between)
    copy(between, "out.nii")
    header = nib.load("out.nii").header
    seconds = {"msec": 1e-3, "usec": 1e-6}.get(unit)
    if seconds and between.endswith(".nrrd"):  # in ITK's numbers, which are seconds
        unit, wanted = "sec", (800 * seconds, 40 * seconds)
    else:
        wanted = 800, 40
    assert header.get_xyzt_units() == ("mm", unit)
    np.testing.assert_allclose((header["pixdim"][4], header["toffset"]), wanted, rtol=1e-6)
