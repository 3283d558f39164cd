"""Pyramidal TIFF out, and Aperio slides in, judged by tifffile and imagecodecs."""

import subprocess
import warnings
import xml.etree.ElementTree as ET
from itertools import pairwise
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
import warpix
from planes import hills

pytestmark = pytest.mark.usefixtures("native_folder")
APERIO = "Aperio Image Library v12.0.15\r\n600x400 [0,0 600x400] (240x240)|AppMag = 20|MPP = 0.4990|Left = 25"


def noise(shape, dtype="u2"):
    return np.random.default_rng(1).integers(0, 250, shape).astype(dtype)


def tissue(shape=(400, 600)):
    rows, columns = np.indices(shape)
    waves = [np.sin(rows / (9 + 4 * channel)) * np.cos(columns / (23 - 5 * channel)) for channel in range(3)]
    return (128 + 100 * np.stack(waves, -1)).astype("u1")


def boxes_of(array, y):
    """The four pixels of each box, along a new first axis. An odd side repeats its last pixel."""
    planes = np.moveaxis(array, (y, y + 1), (0, 1))
    planes = np.pad(planes, [(0, n % 2 * (axis < 2)) for axis, n in enumerate(planes.shape)], mode="edge")
    return np.stack([np.moveaxis(planes[i::2, j::2], (0, 1), (y, y + 1)) for i in (0, 1) for j in (0, 1)])


@pytest.mark.parametrize(
    ("shape", "dtype", "axes"),
    [
        ((301, 1101), "u2", "YX"),
        ((301, 1101, 3), "u1", "YXS"),
        ((3, 1101, 45), "f4", "ZYX"),
        ((2, 3, 35, 1101, 2), "i2", "TZYXC"),
    ],
)
def test_ome_tiff_has_tiles_and_levels_of_means(shape, dtype, axes):
    array, has_channels = noise(shape, dtype), axes[-1] in "SC"
    spacing = (0.0005, 0.00025, 0.003, 1.5)[: len(shape) - has_channels]
    warpix.Image(array, spacing, channels=has_channels).save("a.ome.tif")
    with tifffile.TiffFile("a.ome.tif") as file:
        assert file.is_bigtiff
        assert file.pages[0].is_tiled
        (series,) = file.series
        levels = [level.asarray().transpose([level.axes.index(a) for a in axes]) for level in series.levels]
        facts = ET.fromstring(file.ome_metadata).find("{*}Image/{*}Pixels").attrib
    assert (facts["PhysicalSizeX"], facts["PhysicalSizeY"], facts["PhysicalSizeXUnit"]) == (
        "0.5",
        "0.25",
        "µm",
    )
    assert len(levels) == 3
    np.testing.assert_array_equal(levels[0], array, strict=True)
    for finer, level in pairwise(levels):
        means = boxes_of(finer, axes.index("Y")).mean(0)
        np.testing.assert_allclose(level, means, atol=1e-4 if dtype == "f4" else 0.5)
    image = warpix.Image.read("a.ome.tif")
    np.testing.assert_array_equal(image.array, array, strict=True)
    np.testing.assert_allclose(image.spacing, spacing)


def still(size, *lines):
    Path("still.txt").write_text(
        '(Transform "TranslationTransform")\n(NumberOfParameters 2)\n(TransformParameters 0 0)\n'
        f"(FixedImageDimension 2)\n(MovingImageDimension 2)\n(Size {size})\n(Spacing 1 1)\n(Origin 0 0)\n"
        + "\n".join(lines)
    )
    return "still.txt"


def test_levels_of_a_label_map_hold_the_commonest_label():
    labels = (noise((140, 220)) * 7).repeat(5, 0).repeat(5, 1)
    tifffile.imwrite("a.tif", labels)
    warp = ["warpix", "transform", still("1100 700"), "--labels", "--image", "a.tif", "-o", "b.ome.tif"]
    subprocess.run(warp, check=True)
    warpix.Image(labels).save("c.ome.tif")
    boxes = boxes_of(labels, 0)
    most = (boxes[:, None] == boxes).sum(0).max(0)
    for name in ("b.ome.tif", "c.ome.tif"):
        np.testing.assert_array_equal((boxes == tifffile.imread(name, level=1)).sum(0), most)


def test_a_tif_with_huge_planes_is_a_pyramid_and_is_not_held_in_memory(monkeypatch):
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "40M")
    array = noise((300, 400), "u1")
    tifffile.imwrite("a.tif", array)
    keys = (
        '(FinalBSplineInterpolationOrder 0) (ResultImagePixelType "unsigned char") (ResultImageFormat "tif")'
    )
    transform = still("8300 8200", keys.replace(") ", ")\n"), '(CompressResultImage "true")')
    subprocess.run(["transformix", "-in", "a.tif", "-tp", transform, "-out", "."], check=True)
    with tifffile.TiffFile("result.tif") as file:
        assert file.is_ome
        assert file.series[0].levels[-1].shape == (257, 260)
        np.testing.assert_array_equal(file.asarray(), np.pad(array, ((0, 7900), (0, 7900))))


def test_levels_that_ome_describes_as_images_are_no_other_images():
    def write(*steps):
        with tifffile.TiffWriter("a.ome.tif") as file:
            for step in steps:
                file.write(noise((200, 300))[::step, ::step], tile=(32, 32))

    write(1, 2)
    with pytest.warns(Warning, match="2 images"):
        warpix.Image.read("a.ome.tif")
    write(1, 2, 4)
    with warnings.catch_warnings(action="error"):
        warpix.Image.read("a.ome.tif")


def tiles_of(picture, encode):
    padded = np.pad(picture, ((0, 239), (0, 239), (0, 0)))
    for top in range(0, picture.shape[0], 240):
        for left in range(0, picture.shape[1], 240):
            yield encode(np.ascontiguousarray(padded[top : top + 240, left : left + 240]))


def write_slide(picture, encode=None, **options):
    """As a scanner does: the picture, a thumbnail, the levels, the label and the photograph of the whole."""
    plain = {"photometric": "rgb", "metadata": None, "description": "Aperio Image Library"}
    with tifffile.TiffWriter("a.svs") as file:
        for step, text in ((1, APERIO), (4, "Aperio Image Library")):
            level = np.ascontiguousarray(picture[::step, ::step])
            data = {"data": tiles_of(level, encode), "shape": level.shape, "dtype": "u1"} if encode else {}
            file.write(**({"data": level} | data | plain | {"description": text} | options), tile=(240, 240))
            if step == 1:
                file.write(picture[::2, ::2], **plain, compression="jpeg")
        file.write(noise((90, 80, 3), "u1"), **plain, subfiletype=1, compression="lzw")
        file.write(noise((200, 640, 3), "u1"), **plain, subfiletype=9, compression="jpeg")


def read_slide():
    image = warpix.Image.read("a.svs")
    assert image.is_colour
    np.testing.assert_allclose(image.spacing, 0.000499)
    return image.array


@pytest.mark.filterwarnings("error:.*a[.]svs")
@pytest.mark.parametrize(
    "options",
    [
        {"compression": "jpeg"},
        {"compression": "jpeg", "compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)},
        {"compression": 33003},
        {"compression": 33005, "compressionargs": {"level": 40}},
        {"compression": 34712, "iccprofile": bytes(1000)},
    ],
)
def test_a_slide_is_its_picture(options):
    write_slide(tissue(), **options)
    np.testing.assert_array_equal(read_slide(), tifffile.imread("a.svs"), strict=True)


def test_a_tile_that_the_scanner_left_empty_is_zero():
    write_slide(tissue(), compression="jpeg")
    picture = tifffile.imread("a.svs")
    picture[:240, 240:480] = 0
    with tifffile.TiffFile("a.svs", mode="r+") as file:
        sizes = file.pages[0].tags["TileByteCounts"]
        sizes.overwrite([0 if tile == 1 else size for tile, size in enumerate(sizes.value)])
    np.testing.assert_array_equal(read_slide(), picture)


def test_aperios_jpeg_2000_in_ycbcr_gives_rgb():
    to_ycbcr = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])

    def encode(tile):
        stored = np.rint(tile @ to_ycbcr.T + (0, 128, 128)).astype("u1")
        return imagecodecs.jpeg2k_encode(stored, codecformat="j2k", mct=False, reversible=True)

    write_slide(tissue(), encode, compression=33003)
    np.testing.assert_allclose(read_slide().astype(int), tissue(), atol=1)


@pytest.mark.parametrize("dtype", ["u2", "i2"])
@pytest.mark.parametrize("chunks", [{"tile": (32, 48)}, {"rowsperstrip": 30}])
def test_jpeg_2000_in_ome_tiff(dtype, chunks):
    array = noise((2, 70, 100), dtype) * 100 - (dtype == "i2") * 9000
    tifffile.imwrite("a.ome.tif", array, compression="jpeg2000", metadata={"axes": "ZYX"}, **chunks)
    np.testing.assert_array_equal(warpix.Image.read("a.ome.tif").array, array, strict=True)


@pytest.mark.parametrize(
    "encode",
    [
        lambda tile: imagecodecs.jpeg2k_encode(tile)[:300],
        lambda tile: imagecodecs.jpeg2k_encode(tile[:100]),
        lambda tile: imagecodecs.jpeg2k_encode(tile[..., 0]),
        lambda tile: tile.tobytes()[:300],
    ],
)
def test_damaged_jpeg_2000_is_refused(encode):
    write_slide(tissue(), encode, compression=33005)
    with pytest.raises(warpix.Error, match=r"a\.svs.*damaged"):
        warpix.Image.read("a.svs")


def test_a_slides_result_is_ome_tiff_and_replaces_an_earlier_one():
    grey = np.clip(hills(1, (100, 150)).repeat(4, 0).repeat(4, 1) / 5, 0, 255).astype("u1")
    write_slide(np.stack([grey] * 3, -1), compression="jpeg")
    tifffile.imwrite("a.tif", grey)
    for name in ("a.tif", "a.svs"):
        subprocess.run(["warpix", "register", name, name, "-o", "out", "--preset", "rigid"], check=True)
    assert [path.name for path in Path("out").glob("result*")] == ["result.0.ome.tif"]
    assert tifffile.imread("out/result.0.ome.tif", level=1).shape == (200, 300, 3)
    subprocess.run(["warpix", "transform", "out", "--image", "a.svs", "-o", "all/"], check=True)
    assert tifffile.imread("all/a.ome.tif").shape == (400, 600, 3)
