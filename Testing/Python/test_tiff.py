"""TIFF files in and out, judged by tifffile and by the formats' specifications."""

import os
import struct
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix

pytestmark = [pytest.mark.usefixtures("native_folder"), pytest.mark.filterwarnings("error:.*a[.]tif")]
DATA = Path(os.environ.get("WARPIX_SHARED", Path(__file__).parents[3] / "shared"), "data")
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
GREY = {"photometric": "minisblack"}


def noise(shape, dtype="u2"):
    random = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 100, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def read(path="a.tif"):
    return warpix.Image.read(path)


def saved(array, **options):
    tifffile.imwrite("a.tif", array, **options)
    return read()


def expect(image, array, spacing=None):
    np.testing.assert_array_equal(image.array, array, strict=True)
    if spacing:
        np.testing.assert_allclose(image.spacing, spacing, rtol=1e-6)


def refused(cause, path="a.tif"):
    with pytest.raises(warpix.Error, match=f"{path}.*{cause}"):
        read(path)


def overwrite(page=0, **tags):
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        for name, value in tags.items():
            file.pages[page].tags[name].overwrite(value)


def copy(source, target):
    subprocess.run(["warpix", "filter", "copy", source, target], check=True)


def in_order(series, order="TZYXCS"):
    """A series of tifffile's, with the axes as warpix has them."""
    axes = series.axes.replace("Q", "Z")
    return series.asarray().transpose([axes.index(letter) for letter in order if letter in axes])


@pytest.mark.parametrize("dtype", [*TYPES, "f2"])
@pytest.mark.parametrize("order", "<>")
def test_every_sample_type(dtype, order):
    array = noise((2, 37, 45), dtype)
    wanted = array.astype("f4") if dtype == "f2" else array
    for options in {}, {"tile": (16, 32)}, {"rowsperstrip": 5, "compression": "lzw"}, {"bigtiff": True}:
        expect(saved(array, byteorder=order, **GREY, **options), wanted)
    if dtype not in ("i8", "u8"):  # for which tifffile has no predictor
        expect(saved(array, byteorder=order, compression="zlib", predictor=True, **GREY), wanted)


def test_half_floats_keep_their_extremes():
    array = np.array([[0, -0.0, 6e-8, -6e-5, 65504, np.inf, -np.inf, np.nan]], "f2")
    expect(saved(array), array.astype("f4"))


@pytest.mark.parametrize("bits", [1, 2, 4, 6, 10, 12, 14])
def test_packed_samples(bits):
    """Rows run from the highest bit down, and are padded to whole bytes."""
    array = (noise((9, 13)) >> (16 - bits)).astype("u1" if bits <= 8 else "u2")
    rows = np.packbits((array[..., None] >> np.arange(bits)[::-1] & 1).reshape(9, -1), axis=1)
    tifffile.imwrite("a.tif", rows, metadata=None)
    overwrite(ImageWidth=13, BitsPerSample=bits)
    expect(read(), array)


@pytest.mark.parametrize("compression", ["packbits", "lzw", "zlib", "lzma", "zstd", "lerc"])
@pytest.mark.parametrize("planar", [False, True])
def test_compressions_and_layouts(compression, planar):
    array = noise((2, 37, 45, 5))
    stored = np.moveaxis(array, -1, 1) if planar else array
    options = {"compression": compression, "planarconfig": "separate" if planar else "contig", **GREY}
    for chunks in {"tile": (32, 16)}, {"rowsperstrip": 7, "predictor": compression != "lerc"}:
        image = saved(stored, **options, **chunks)
        expect(image, array)
        assert not image.is_colour


def test_a_missing_codec_is_named():
    tifffile.imwrite("a.tif", noise((32, 32), "u1"), compression="jpegxl")
    refused("JPEG XL")


def test_complex_pixels_are_refused():
    tifffile.imwrite("a.tif", np.ones((4, 5), "c8"))
    refused("complex")


@pytest.mark.parametrize("chunks", [{"tile": (32, 32)}, {"rowsperstrip": 16}])
def test_jpeg_gives_rgb(chunks):
    image = saved(noise((50, 70, 3), "u1"), compression="jpeg", **chunks)
    expect(image, tifffile.imread("a.tif"))
    assert image.is_colour


def test_plain_ycbcr_gives_rgb():
    colours = PIL.Image.fromarray(noise((20, 30, 3), "u1"))
    colours.convert("YCbCr").save("a.tif")
    np.testing.assert_allclose(read().array, np.asarray(colours), atol=4)


def test_fax_and_min_is_white_keep_the_stored_values():
    bits = noise((20, 30), "u1") > 128
    PIL.Image.fromarray(bits).save("a.tif", compression="group4")
    expect(read(), bits.astype("u1"))
    expect(saved(noise((5, 6)), photometric="miniswhite"), noise((5, 6)))


@pytest.mark.parametrize(
    ("samples", "options", "is_colour"),
    [
        (3, {"photometric": "rgb"}, True),
        (4, {"photometric": "rgb"}, True),
        (3, GREY, False),
        (4, {"photometric": "separated"}, False),
        (2, {"extrasamples": ["unassalpha"], **GREY}, True),
    ],
)
def test_only_colours_are_colours(samples, options, is_colour):
    array = noise((6, 7, samples), "u1")
    image = saved(array, planarconfig="contig", **options)
    expect(image, array)
    assert image.is_colour == is_colour


def test_absent_tiles_are_zero():
    tile = noise((16, 16))
    image = saved(iter([tile, None, None, tile]), shape=(32, 32), dtype="u2", tile=(16, 16))
    expect(image, np.kron(np.eye(2, dtype="u2"), tile))


@pytest.mark.parametrize("options", [{}, {"tile": (2, 16, 16), "compression": "zlib"}])
def test_a_page_may_be_a_volume(options):
    array = noise((5, 20, 30))
    expect(saved(array, volumetric=True, **GREY, **options), array)


@pytest.mark.parametrize("code", range(1, 9))
@pytest.mark.parametrize("options", [{}, {"tile": (16, 16)}])
def test_pictures_stand_upright(code, options):
    array = noise((20, 37))
    upright = [array, array[:, ::-1], array[::-1, ::-1], array[::-1]]
    upright += [array.T, np.rot90(array, -1), array[::-1, ::-1].T, np.rot90(array)]
    image = saved(array, extratags=[(274, "H", 1, code)], resolution=(2, 4), resolutionunit=3, **options)
    expect(image, upright[code - 1], (5, 2.5) if code < 5 else (2.5, 5))


@pytest.mark.parametrize("kind", ["subifds", "marked", "unmarked"])
def test_levels_are_no_slices(kind):
    array = noise((2, 64, 90))
    with tifffile.TiffWriter("a.tif") as file:
        file.write(array, subifds=2 if kind == "subifds" else None, metadata=None)
        for step in 2, 4:
            file.write(array[:, ::step, ::step], subfiletype=int(kind != "unmarked"), metadata=None)
    expect(read(), array)


def test_a_thumbnail_may_come_first():
    with tifffile.TiffWriter("a.tif") as file:
        file.write(noise((8, 8, 3), "u1"), subfiletype=1, metadata=None)
        file.write(noise((2, 30, 50)), metadata=None)
    expect(read(), noise((2, 30, 50)))


@pytest.mark.parametrize("shapes", [[(30, 50), (31, 48)], [(6, 7), (6, 7), (30, 90)]])
def test_pages_of_different_sizes_are_refused(shapes):
    for shape in shapes:
        tifffile.imwrite("a.tif", noise(shape), append=True)
    refused("pages differ")


def test_planes_that_were_added_one_by_one_are_a_stack():
    for plane in noise((5, 6, 7)):
        tifffile.imwrite("a.tif", plane, append=True)
    expect(read(), noise((5, 6, 7)))


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "ZYXC", "TZYX", "ZTCYX", "TYX", "CYX"])
def test_tifffiles_own_axes(axes):
    array = noise([{"T": 2, "Z": 5, "C": 3, "Y": 6, "X": 7}[letter] for letter in axes])
    options = {"planarconfig": "contig"} if axes.endswith("C") else {}
    image = saved(array, metadata={"axes": axes, "gain": np.nan}, **GREY, **options)
    expect(image, array.transpose([axes.index(letter) for letter in "TZYXC" if letter in axes]))
    assert image.has_channels == ("C" in axes)


def test_three_slices_that_tifffile_stored_as_colours():
    array = noise((3, 6, 7))
    expect(saved(array, photometric="rgb", planarconfig="separate", metadata={"axes": "ZYX"}), array)


@pytest.mark.parametrize("options", [{}, {"truncate": True, "byteorder": ">"}, {"compression": "zlib"}])
def test_a_hyperstack(options):
    array = noise((2, 5, 3, 6, 7), "u1")
    facts = {"axes": "TZCYX", "unit": "\\u00B5m", "spacing": 3, "finterval": 250, "tunit": "ms"}
    image = saved(array, imagej=True, resolution=(2, 4), metadata=facts, **options)
    expect(image, np.moveaxis(array, 2, -1), (0.0005, 0.00025, 0.003, 0.25))
    assert not image.is_colour


@pytest.mark.parametrize(
    ("facts", "spacing"),
    [
        ({"unit": "micron"}, (0.0005, 0.00025, 0.001)),
        ({"unit": "nm", "yunit": "um", "zunit": "mm", "spacing": -3}, (5e-7, 0.00025, 3)),
        ({"unit": "inch", "spacing": 2}, (12.7, 6.35, 50.8)),
        ({"axes": "TYXS", "unit": "mm", "spacing": 7, "finterval": 2, "tunit": "min"}, (0.5, 0.25, 120)),
    ],
)
def test_imagej_units(facts, spacing):
    array = noise((5, 6, 7, 3), "u1")
    image = saved(array, imagej=True, resolution=(2, 4), metadata={"axes": "ZYXS"} | facts)
    expect(image, array, spacing)
    assert image.is_colour


def test_imagej_calibration():
    array = noise((6, 7))
    signed = saved(array, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    expect(signed, (array.astype("i4") - 32768).astype("i2"))
    expect(saved(array, imagej=True, metadata={"cf": 0, "c0": 2, "c1": 0.5}), (2 + array / 2).astype("f4"))


def test_a_plane_that_kept_its_stacks_description():
    PIL.Image.fromarray(noise((6, 7))).save("a.tif", description="ImageJ=1.53t\nimages=9\nslices=9\n")
    with pytest.warns(Warning, match="holds one plane"):
        expect(read(), noise((6, 7)))


def test_a_metamorph_stack():
    array = noise((5, 6, 7))
    planes = (33629, "2I", 5, [1] * 10, True)
    tifffile.imwrite("a.tif", array, truncate=True, extratags=[planes])
    overwrite(ImageDescription="Exposure: 5 ms")
    expect(read(), array)


@pytest.mark.parametrize("axes", ["TCZYX", "TZCYX", "CTZYX", "CZTYX", "ZTCYX", "ZCTYX"])
def test_ome_dimension_orders(axes):
    array = noise([{"T": 2, "Z": 5, "C": 3, "Y": 6, "X": 7}[letter] for letter in axes])
    facts = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    facts |= {"PhysicalSizeZ": 3, "PhysicalSizeZUnit": "mm", "TimeIncrement": 2, "TimeIncrementUnit": "min"}
    image = saved(array, ome=True, metadata=facts, **GREY)
    expect(image, array.transpose([axes.index(letter) for letter in "TZYXC"]), (0.0005, 0.00025, 3, 120))


def ome_xml(blocks, slices=2):
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image ID="Image:0">'
        '<Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="7" SizeY="6" SizeC="1" SizeT="1" '
        f'SizeZ="{slices}">{blocks}</Pixels></Image></OME>'
    )


def test_ome_planes_lie_where_tiffdata_says():
    array = noise((5, 6, 7))
    blocks = '<TiffData IFD="3" FirstZ="0" PlaneCount="2"/><TiffData IFD="0" FirstZ="2"/>'
    expect(saved(array, description=ome_xml(blocks, 3), metadata=None), array[[3, 4, 0]])
    tifffile.imwrite("a.tif", array, description=ome_xml(blocks, 4), metadata=None)
    refused("lacks some of the planes")


def test_ome_gives_the_first_of_several_images():
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        file.write(noise((6, 7, 3), "u1"), photometric="rgb")
        file.write(noise((2, 20, 30)))
    with pytest.warns(Warning, match="2 images"):
        expect(read(), noise((6, 7, 3), "u1"))


@pytest.mark.parametrize("has_companion", [False, True])
def test_an_ome_set_of_files(has_companion):
    array = noise((2, 6, 7))

    def write(*names):
        blocks = [
            f'<TiffData FirstZ="{z}"><UUID FileName="{name}"/></TiffData>' for z, name in enumerate(names)
        ]
        text = ome_xml("".join(blocks))
        if has_companion:
            Path("set/all.companion.ome").write_text(text)
            text = '<OME><BinaryOnly MetadataFile="all.companion.ome"/></OME>'
        for name, plane in zip(names, array, strict=True):
            tifffile.imwrite(f"set/{name}", plane, description=text, metadata=None)

    Path("set").mkdir()
    write("b.tif", "a.tif")
    expect(read("set/a.tif"), array)
    Path("set/b.tif").unlink()
    refused("b.tif, which is missing", "set/a.tif")
    write("../b.tif", "a.tif")
    refused("outside its folder", "set/a.tif")


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_lsm(compression):
    array = noise((2, 3, 2, 6, 7))
    info = struct.pack(
        "<10i6d2H5Id", 0x0400494C, 512, 7, 6, 3, 2, 2, 2, 4, 3, 5e-7, 2.5e-7, 3e-6, *[0] * 10, 1.5
    )
    with tifffile.TiffWriter("a.tif") as file:
        for number, plane in enumerate(array.reshape(-1, 2, 6, 7)):
            tags = [] if number else [(34412, "B", 512, info.ljust(512, b"\0"))]
            options = {"planarconfig": "separate", "metadata": None}
            file.write(plane, extratags=tags, compression=compression, **GREY, **options)
            file.write(noise((3, 3, 4), "u1"), photometric="rgb", subfiletype=1, **options)
    # Zeiss keeps the two bit counts apart from their tag.
    data = Path("a.tif").read_bytes()
    inline, apart = struct.pack("<HHIHH", 258, 3, 2, 16, 16), struct.pack("<HHII", 258, 3, 2, len(data))
    assert inline in data
    Path("a.lsm").write_bytes(data.replace(inline, apart) + struct.pack("<2H", 16, 16))
    expect(read("a.lsm"), np.moveaxis(array, 2, -1), (0.0005, 0.00025, 0.003, 1.5))


@pytest.mark.parametrize(
    ("name", "spacing"),
    [
        ("formats/cmu_small_region.svs", (0.000499, 0.000499)),
        ("formats/multi-channel-z-series.ome.tif", (1, 1, 1)),
        ("formats/pyramid_bioformats.ome.tiff", (1, 1)),
        ("formats/pyramid_boxes.tiff", (25.4 / 72, 25.4 / 72)),
        ("formats/xyzc_8bit_spheres.tif", (0.001, 0.001, 0.002)),
        ("series/pc12-unreg.tif", (1, 1, 1)),
    ],
)
def test_other_programs_files(name, spacing):
    if not (DATA / name).exists():
        pytest.skip(f"{DATA / name} is absent.")
    with tifffile.TiffFile(DATA / name) as file:
        expect(read(DATA / name), in_order(file.series[0]), spacing)


SAMPLES = {
    "strips": {"rowsperstrip": 7, "metadata": None},
    "tiles": {"tile": (16, 16), "compression": "zlib", "predictor": True, "bigtiff": True},
    "jpeg": {"compression": "jpeg", "rowsperstrip": 8},
    "imagej": {"imagej": True, "truncate": True, "metadata": {"axes": "ZCYX", "unit": "um"}},
    "ome": {"ome": True, "compression": "lzw", "metadata": {"axes": "ZCYX"}},
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_file_that_is_cut_short_is_refused(kind):
    whole = saved(noise((3, 2, 20, 24), "u1"), **GREY, **SAMPLES[kind]).array
    data = Path("a.tif").read_bytes()
    for length in range(4, len(data), 37):
        Path("a.tif").write_bytes(data[:length])
        try:
            image = read()
        except warpix.Error:
            continue
        expect(image, whole)  # only padding is gone


def test_a_size_that_the_file_cannot_hold_is_refused():
    for options in {}, {"compression": "zlib"}, {"tile": (16, 16)}:
        tifffile.imwrite("a.tif", noise((16, 16)), metadata=None, **options)
        for side in 40, 60000:
            overwrite(ImageWidth=side, ImageLength=side)
            refused("damaged")


MUTATE = """
import random, re, sys, warnings
from pathlib import Path
import warpix
warnings.simplefilter("ignore")
data, chance, refusals = Path("a.tif").read_bytes(), random.Random(1), 0
for _ in range(int(sys.argv[1])):
    spoilt = bytearray(data)
    for _ in range(chance.choice((1, 2, 8))):
        spoilt[chance.randrange(4, len(data))] = chance.choice((0, 1, 127, 255, chance.randrange(256)))
    Path("b.tif").write_bytes(spoilt)
    try:
        warpix.Image.read("b.tif")
    except warpix.Error:
        refusals += 1
print(refusals, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_is_quiet_and_cheap(kind):
    tifffile.imwrite("a.tif", noise((2, 2, 9, 18), "u1") // 128, **GREY, **SAMPLES[kind])
    done = subprocess.run([sys.executable, "-c", MUTATE, "600"], capture_output=True, text=True, check=True)
    refusals, peak_kilobytes = map(int, done.stdout.split())
    assert not done.stderr
    assert refusals > 20
    assert peak_kilobytes < 300_000


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_results_keep_their_axes_and_steps(dtype, name):
    array, spacing = noise((2, 5, 6, 7, 3), dtype), (0.0005, 0.00025, 0.003, 1.5)
    image = warpix.Image(array, spacing, channels=True)
    image.is_colour = False
    if name == "a.ome.tif" and dtype in ("i8", "u8"):
        with pytest.raises(warpix.Error, match="OME-TIFF cannot hold"):
            image.save(name)
        return
    image.save(name)
    expect(read(name), array, spacing)
    with tifffile.TiffFile(name) as file:
        expect(image, in_order(file.series[0]))
        # ImageJ reads on from the first plane.
        assert file.series[0].dataoffset == file.pages[0].dataoffsets[0]
        if name == "a.tif":
            facts = file.imagej_metadata
            assert facts["unit"] == "cm"
            steps = [10 / count for count in file.pages[0].resolution]
            steps += [10 * facts["spacing"], facts["finterval"]]
        else:
            facts = ET.fromstring(file.ome_metadata).find("{*}Image/{*}Pixels").attrib
            assert {facts[f"PhysicalSize{axis}Unit"] for axis in "XYZ"} == {"µm"}
            steps = [float(facts[f"PhysicalSize{axis}"]) / 1000 for axis in "XYZ"]
            steps += [float(facts["TimeIncrement"])]
    np.testing.assert_allclose(steps, spacing, rtol=1e-6)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tiff"])
@pytest.mark.parametrize("samples", [3, 4])
def test_colours_stay_colours(name, samples):
    array = noise((2, 6, 7, samples), "u1")
    tifffile.imwrite("a.tif", array, photometric="rgb")
    copy("a.tif", name)
    assert read(name).is_colour
    expect(read(name), array)
    expect(read(name), tifffile.imread(name))


@pytest.mark.parametrize("ending", ["tif", "ome.tif"])
def test_a_result_may_be_compressed(ending):
    array = noise((600, 700)) >> 14
    tifffile.imwrite("a.tif", array)
    Path("still.txt").write_text(
        '(Transform "TranslationTransform")\n(NumberOfParameters 2)\n(TransformParameters 0 0)\n'
        "(FixedImageDimension 2)\n(MovingImageDimension 2)\n(Size 700 600)\n(Spacing 1 1)\n(Origin 0 0)\n"
        '(FinalBSplineInterpolationOrder 0)\n(ResultImagePixelType "unsigned short")\n'
        f'(ResultImageFormat "{ending}")\n(CompressResultImage "true")\n'
    )
    subprocess.run(["transformix", "-in", "a.tif", "-tp", "still.txt", "-out", "."], check=True)
    np.testing.assert_array_equal(tifffile.imread(f"result.{ending}"), array, strict=True)
    assert Path(f"result.{ending}").stat().st_size < array.nbytes / 2


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_itk_reads_a_result_as_it_reads_the_input(name):
    array = noise((5, 6, 7))
    warpix.Image(array, (0.7, 0.3, 2)).save("a.mha")
    copy("a.mha", name)
    np.testing.assert_allclose(sitk.ReadImage(name).GetSpacing()[:2], (0.7, 0.3), rtol=1e-6)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(name)), array)
    saved(array, imagej=True, resolution=(2, 4), metadata={"axes": "ZYX", "unit": "um", "spacing": 3})
    copy("a.tif", name)
    assert sitk.ReadImage(name).GetSpacing() == sitk.ReadImage("a.tif").GetSpacing()
    expect(read(name), array, (0.0005, 0.00025, 0.003))


def test_a_film_without_a_pixel_size_stays_one():
    saved(noise((5, 6, 7)), imagej=True, metadata={"axes": "TYX", "finterval": 0.25})
    copy("a.tif", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        assert file.series[0].axes == "TYX"
        assert file.imagej_metadata["finterval"] == 0.25
        assert "unit" not in file.imagej_metadata
        assert file.pages[0].resolutionunit == tifffile.RESUNIT.NONE
