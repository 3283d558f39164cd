"""Folders of TIFF or PNG planes, and palette images, judged by Pillow and tifffile."""

import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix

pytestmark = [pytest.mark.usefixtures("native_folder"), pytest.mark.filterwarnings("error:.*planes")]
COLOURS = np.random.default_rng(2).integers(0, 256, (256, 3), "u1")
LABELS = np.kron(np.array([[0, 1, 2], [3, 0, 1]], "u1"), np.ones((5, 7), "u1"))


def noise(shape, dtype="u1"):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype)


def write(names, planes, **options):
    Path("planes").mkdir(exist_ok=True)
    for name, plane in zip(names, planes, strict=True):
        if name.lower().endswith(".png"):
            PIL.Image.fromarray(plane).save(f"planes/{name}")
        else:
            tifffile.imwrite(f"planes/{name}", plane, **options)


def expect(path, array):
    np.testing.assert_array_equal(warpix.Image.read(path).array, array, strict=True)


def refused(cause):
    with pytest.raises(warpix.Error, match=f"planes.*{cause}"):
        warpix.Image.read("planes")


def as_labels(path):
    sitk.WriteTransform(sitk.TranslationTransform(2), "still.tfm")
    subprocess.run(
        ["warpix", "transform", "still.tfm", "--image", path, "--labels", "-o", "out.mha"], check=True
    )
    return sitk.GetArrayFromImage(sitk.ReadImage("out.mha"))


def palette_png(path, indices, colours, **options):
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    picture.save(path, **options)


@pytest.mark.parametrize("ending", ["tif", "TIFF", "png"])
@pytest.mark.parametrize(("shape", "dtype"), [((12, 6, 7), "u2"), ((12, 6, 7, 3), "u1")])
def test_planes_stack_in_natural_order(ending, shape, dtype):
    array = noise(shape, dtype)
    write([f"run3 plane{number}.{ending}" for number in range(1, 13)], array)
    Path("planes/notes.txt").write_text("Twelve planes")
    Path(f"planes/._plane1.{ending}").write_text("from macOS")
    expect("planes", array)
    assert warpix.Image.read("planes").is_colour == (len(shape) == 4)


@pytest.mark.parametrize(
    "names",
    [
        ["a.tif", "B.tif", "c.tif"],
        ["z10.tif", "z20.tif", "z30.tif"],
        ["8_liver.tif", "9_liver.tif", "10_kidney.tif"],
        ["z1_0959.tif", "z2_0000.tif", "z3_0001.tif"],
    ],
)
def test_other_ways_to_name_planes(names):
    write(names, noise((3, 6, 7)))
    expect("planes", noise((3, 6, 7)))


def test_planes_keep_their_pixel_size():
    facts = {"unit": "um", "spacing": 3}
    write(["1.tif", "2.tif"], noise((2, 6, 7)), imagej=True, resolution=(2, 4), metadata=facts)
    np.testing.assert_allclose(warpix.Image.read("planes").spacing, (0.0005, 0.00025, 0.003))


def test_names_may_count_channels():
    array = noise((3, 2, 6, 7))
    write([f"z{z:03}_c{c}.tif" for z in range(3) for c in range(2)], array.reshape(-1, 6, 7))
    expect("planes", np.moveaxis(array, 1, -1))
    Path("planes/z001_c1.tif").unlink()
    refused("3 slices of 2 channels")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["z1.tif", "z2.tif", "z4.tif", "z5.tif"], "jump from 2 to 4"),
        (["dapi1.tif", "dapi2.tif", "gfp1.tif", "gfp2.tif"], "one stack"),
        (["t1_z1.tif", "t1_z2.tif", "t2_z1.tif", "t2_z2.tif"], "one stack"),
        (["z1.tif", "z2.tif", "z1.png", "z2.png"], "one stack"),
    ],
)
def test_names_of_no_one_stack_are_refused(names, cause):
    write(names, noise((4, 6, 7)))
    refused(cause)


def test_a_stray_picture_and_sparse_numbers_are_reported():
    write(["z1.tif", "z2.tif", "z5.tif", "overview.tif"], noise((4, 6, 7)))
    with pytest.warns(Warning, match="overview.tif is left out|from 2 to 5") as caught:
        expect("planes", noise((4, 6, 7))[:3])
    assert len(caught) == 2


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (noise((6, 8)), "planes differ"),
        (noise((6, 7), "u2"), "planes differ"),
        (noise((2, 6, 7)), "is a stack"),
    ],
)
def test_an_odd_plane_is_refused(odd, cause):
    write(["1.tif", "2.tif", "3.tif"], [noise((6, 7)), odd, noise((6, 7))])
    refused(f"(?=.*2.tif).*{cause}")


@pytest.mark.parametrize("ending", ["tif", "png"])
def test_a_damaged_plane_is_named(ending):
    write([f"1.{ending}", f"2.{ending}"], noise((2, 30, 40)))
    spoilt = Path(f"planes/2.{ending}")
    spoilt.write_bytes(spoilt.read_bytes()[:-100])
    refused(f"2.{ending}.*cut short")


def test_a_dicom_folder_may_have_a_preview():
    write(["preview.png"], noise((1, 9, 9)))
    sitk.WriteImage(sitk.GetImageFromArray(noise((2, 6, 7))), "planes/scan.dcm")
    expect("planes", noise((2, 6, 7)))


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_a_label_map_is_its_indices(bits):
    palette_png("a.png", LABELS, COLOURS[:4], bits=bits)
    expect("a.png", LABELS)
    tifffile.imwrite("a.tif", LABELS, colormap=COLOURS.T.astype("u2") * 257)
    expect("a.tif", LABELS)


def test_a_picture_is_its_colours():
    indices = noise((30, 40))
    palette_png("a.png", indices, COLOURS)
    expect("a.png", COLOURS[indices])
    palette_png("a.png", indices, COLOURS, transparency=5)
    expect("a.png", np.asarray(PIL.Image.open("a.png").convert("RGBA")))
    tifffile.imwrite("a.tif", indices, colormap=COLOURS.T.astype("u2") * 257)
    with tifffile.TiffFile("a.tif") as file:
        expect("a.tif", file.pages[0].colormap.T[indices])


def test_a_grey_palette_gives_grey_values():
    greys = np.array([9, 200, 70, 255], "u1")
    palette_png("a.png", LABELS, np.repeat(greys, 3))
    expect("a.png", greys[LABELS])


def test_imagejs_look_up_table_is_only_for_show():
    tifffile.imwrite("a.tif", noise((30, 40)), imagej=True, colormap=COLOURS.T.astype("u2") * 256)
    expect("a.tif", noise((30, 40)))


def test_planes_with_palettes_of_their_own_are_their_colours():
    Path("planes").mkdir()
    for number in range(2):
        palette_png(f"planes/{number}.png", LABELS, COLOURS[number:])
    expect("planes", np.stack([COLOURS[LABELS], COLOURS[LABELS + 1]]))


def test_labels_are_indices_on_request():
    palette_png("a.png", noise((30, 40)), COLOURS)
    np.testing.assert_array_equal(as_labels("a.png"), noise((30, 40)))


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_grey_of_few_bits_spans_to_white_unless_it_is_labels(bits):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    labels = LABELS % 2**bits
    rows = np.packbits((labels[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(labels), -1), axis=1)
    head = b"IHDR" + struct.pack(">2I5B", *labels.shape[::-1], bits, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes())
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(pixels) + chunk(b"IEND"))
    expect("a.png", np.asarray(PIL.Image.open("a.png").convert("L")))
    np.testing.assert_array_equal(as_labels("a.png"), labels)
