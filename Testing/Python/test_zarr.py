"""OME-Zarr and lazy arrays, judged by zarr-python, ome-zarr-models and the format's specification."""

import json
import os
import pickle
import signal
import subprocess
from pathlib import Path

import dask.array as da
import numcodecs
import numpy as np
import pytest
import tifffile
import warpix
import zarr
from conftest import RIGID, SHIFT
from ome_zarr_models.v04.image import Image as ValidImage

pytestmark = pytest.mark.usefixtures("native_folder")
KINDS = {"t": ("time", "millisecond"), "c": ("channel", None)}


def noise(shape, dtype="u2"):
    return np.random.default_rng(1).integers(0, 120, shape).astype(dtype)


def placing(scale, translation=None):
    steps = [{"type": "scale", "scale": list(scale)}]
    return steps + ([{"type": "translation", "translation": list(translation)}] if translation else [])


def store(path, levels, axes="zyx", places=None, version="0.4", unit="micrometer", whole=None, **options):
    places = places or [placing([2**number] * len(axes)) for number in range(len(levels))]
    kinds = [(name, *KINDS.get(name, ("space", unit))) for name in axes]
    multiscale = {
        "axes": [{"name": name, "type": kind} | ({"unit": own} if own else {}) for name, kind, own in kinds],
        "datasets": [{"path": f"s{at}", "coordinateTransformations": own} for at, own in enumerate(places)],
    } | ({"coordinateTransformations": whole} if whole else {})
    if version == "0.4":
        group = zarr.create_group(path, zarr_format=2)
        group.attrs["multiscales"] = [multiscale | {"version": version}]
    else:
        group = zarr.create_group(path, attributes={"ome": {"version": version, "multiscales": [multiscale]}})
    for number, level in enumerate(levels):
        group.create_array(f"s{number}", data=level, **{"chunks": (16,) * level.ndim} | options)
    return group


def read(path="a.zarr"):
    return warpix.Image.read(path)


def refused(cause, path="a.zarr"):
    with pytest.raises(warpix.Error, match=cause):
        read(path)


def run(*words, succeeds=True, **variables):
    done = subprocess.run(["warpix", *words], capture_output=True, text=True, env=os.environ | variables)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def content(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def pair(fixed, moving):
    """Without their directions, which OME-Zarr lacks."""
    own = warpix.as_image(fixed)
    shifted = warpix.Image(own.array, own.spacing, own.origin + SHIFT)
    return warpix.Image(own.array, own.spacing, own.origin), shifted


@pytest.mark.parametrize(
    ("version", "dtype", "options"),
    [
        ("0.4", ">u2", {"compressors": numcodecs.Blosc(), "order": "F"}),
        ("0.4", "?", {"chunk_key_encoding": {"name": "v2", "separator": "/"}}),
        ("0.5", "f2", {}),
        ("0.5", "i8", {"shards": (16, 16, 32, 32, 32)}),
    ],
)
def test_axes_and_place(version, dtype, options):
    array = noise((2, 3, 20, 37, 41), dtype)
    places = [placing([10, 1, 4, 0.5, 0.25], [5, 0, 8, -1, 2])]
    store(
        "a.zarr",
        [array],
        "tczyx",
        places,
        version,
        whole=placing([1, 1, 2, 2, 2], [0, 0, 1, 1, 1]),
        **options,
    )
    image = read("a.zarr/")
    np.testing.assert_array_equal(image.array, np.moveaxis(array, 1, -1))
    np.testing.assert_allclose(image.spacing, [0.0005, 0.001, 0.008, 0.01])
    np.testing.assert_allclose(image.origin, [0.005, -0.001, 0.017, 0.005])


def test_it_lies_as_the_same_ome_tiff():
    array = noise((1, 2, 5, 6, 7))
    store("a.zarr", [array], "tczyx", [placing([1, 1, 2000, 500, 250])], unit="nanometer")
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    tifffile.imwrite("a.ome.tif", array, metadata={"axes": "TCZYX"} | sizes)
    ours, tiff = read(), read("a.ome.tif")
    np.testing.assert_array_equal(ours.array, tiff.array, strict=True)
    np.testing.assert_allclose([ours.spacing, ours.origin], [tiff.spacing, tiff.origin])


def test_axes_go_by_their_names():
    array = noise((5, 6, 7))
    store("a.zarr", [array], "xyz", [placing([1, -2, 3])], unit=None)
    np.testing.assert_array_equal(read().array, array.T)
    assert read().spacing == (1, 2, 3) and read().direction[1, 1] == -1
    zarr.create_array("named", data=array, dimension_names=["c", "y", "x"])
    np.testing.assert_array_equal(read("named").array, np.moveaxis(array, 0, -1))
    zarr.create_array("plain", data=array, zarr_format=2)
    np.testing.assert_array_equal(read("plain").array, array)


@pytest.mark.parametrize("compressor", [numcodecs.BZ2(), numcodecs.Zlib(), numcodecs.GZip()])
def test_early_versions_and_codecs(compressor):
    array = noise((1, 1, 5, 6, 7))
    group = store("a.zarr", [array], "tczyx", compressors=compressor)
    for axes in ({}, {"axes": list("tczyx")}):
        group.attrs["multiscales"] = [{"datasets": [{"path": "s0"}]} | axes]
        np.testing.assert_array_equal(read().array, array[0, 0])


def test_paths_within_a_store():
    fine, coarse = noise((8, 8, 8)), noise((4, 4, 4))
    root = zarr.create_group("a.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3})
    store("a.zarr/0", [fine, coarse], places=[placing([1] * 3), placing([2] * 3, [0.5] * 3)])
    zarr.create_group("a.zarr/0/labels", zarr_format=2, attributes={"labels": ["cells"]})
    store("a.zarr/0/labels/cells", [fine // 50])
    np.testing.assert_array_equal(read().array, fine)
    np.testing.assert_array_equal(warpix.as_image(root["0"]).array, fine)
    np.testing.assert_array_equal(read("a.zarr/0/labels").array, fine // 50)
    level = read("a.zarr/0/s1")
    np.testing.assert_array_equal(level.array, coarse)
    np.testing.assert_allclose([level.spacing, level.origin], [[0.002] * 3, [0.0005] * 3])
    store("a.zarr/1", [coarse])
    with pytest.warns(warpix.JobWarning, match="several images"):
        read()
    root.attrs["plate"] = {"wells": [{"path": "B/3"}]}
    refused("is a plate.*a.zarr/B/3/0")


def test_missing_and_damaged_parts():
    array = noise((20, 20, 20))
    group = store("a.zarr", [array], fill_value=7)
    Path("a.zarr/s0/0.0.0").unlink()
    array[:16, :16, :16] = 7
    np.testing.assert_array_equal(read().array, array)
    os.truncate("a.zarr/s0/1.0.1", 20)
    refused(r'a\.zarr/s0: .*"1\.0\.1"')
    group.attrs["multiscales"] = [{"datasets": [{"path": "../b.zarr"}]}]
    refused("outside its folder")
    group.attrs["multiscales"] = [{"datasets": 3}]
    refused("a.zarr.*damaged")
    Path("a.zarr/.zattrs").write_text("{")
    refused("zattrs holds no JSON")
    assert "is a URL" in run(
        "register", "s3://bucket/a.zarr", "s3://bucket/b.zarr", "-o", "out", succeeds=False
    )


def test_a_missing_library_is_explained_before_any_work():
    warpix.Image(noise((6, 7))).save("a.mha")
    Path("shadow").mkdir()
    Path("shadow/tensorstore.py").write_text("raise ImportError('absent')")
    for variables in ({"PYTHONPATH": "shadow"}, {"WARPIX_PYTHON": "./absent"}):
        assert "pip install tensorstore" in run(
            "filter", "copy", "a.mha", "a.zarr", succeeds=False, **variables
        )
    assert sorted(map(str, Path().iterdir())) == ["a.mha", "shadow"]


def test_overlapping_parts_under_a_cap():
    array = noise((130, 250, 330))
    store("a.zarr", [array], version="0.5", chunks=(40, 60, 70))
    warpix.Image(array).save("a.mha")
    for name in ("zarr", "mha"):
        run("filter", "mean", f"a.{name}", f"b.{name}", "--radius", "1", WARPIX_HOST_MEMORY="24M")
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), read("b.mha").array, strict=True)


def test_a_result_is_a_valid_pyramid():
    array = noise((10, 40, 600, 2), "f4")
    warpix.Image(array, (0.001, 0.001, 0.002), (0.1, 0.2, 0.3), channels=True).save("a.ome.zarr")
    group = zarr.open_group("a.ome.zarr")
    attributes = ValidImage.from_zarr(group).attributes
    multiscale = attributes.multiscales[0]
    assert [(axis.name, axis.unit) for axis in multiscale.axes] == [
        ("c", None),
        *((n, "micrometer") for n in "zyx"),
    ]
    assert [channel.window.max for channel in attributes.omero.channels] == [119, 119]
    expected = np.moveaxis(array, -1, 0)
    scales = [[1, 2, 1, 1], [1, 2, 2, 2], [1, 4, 4, 4]]
    origins = [[0, 300, 200, 100], [0, 300, 200.5, 100.5], [0, 301, 201.5, 101.5]]
    for dataset, scale, origin in zip(multiscale.datasets, scales, origins, strict=True):
        assert dataset.coordinateTransformations[0].scale == scale
        assert dataset.coordinateTransformations[1].translation == origin
        z, y, x = scale[1] // 2, *scale[2:]
        means = expected.reshape(2, 10 // z, z, 40 // y, y, 600 // x, x).mean((2, 4, 6))
        np.testing.assert_allclose(group[dataset.path], means, rtol=1e-6)


def test_colours_frames_and_directions():
    warpix.Image(noise((6, 7, 3), "u1")).save("a.zarr")
    assert read().is_colour
    warpix.Image(noise((2, 5, 6, 7)), (1, 2, 3, 0.5)).save("a.zarr")
    assert read().spacing == (1, 2, 3, 0.5) and zarr.open_array("a.zarr/0").shape == (2, 5, 6, 7)
    with pytest.warns(warpix.JobWarning, match="does not keep the image's direction"):
        warpix.Image(noise((6, 7)), direction=[[0, 1], [1, 0]]).save("a.zarr")


def test_only_a_result_is_replaced():
    image = warpix.Image(noise((6, 7)))
    store("theirs.zarr", [image.array], "yx")
    Path("notes.zarr").mkdir()
    Path("notes.zarr/0").write_text("mine")
    for name in ("added.zarr", "input.zarr"):
        image.save(name)
    store("added.zarr/labels/cells", [image.array], "yx")
    before = content(".")
    for name in ("theirs.zarr", "notes.zarr", "added.zarr/"):
        with pytest.raises(warpix.Error, match="another name for the output"):
            image.save(name)
    assert "overwrite the input" in run("filter", "copy", "input.zarr/0", "input.zarr/", succeeds=False)
    assert content(".") == before

    Path("input.zarr").chmod(0o700)
    warpix.Image(np.zeros((2, 2))).save("input.zarr/")
    assert read("input.zarr").size == (2, 2) and Path("input.zarr").stat().st_mode & 0o777 == 0o700
    assert not list(Path().glob(".warpix*"))


def test_runs_from_zarr_to_zarr(pair):
    for name, image in zip(("fixed", "moving"), pair, strict=True):
        store(f"{name}.zarr", [image.array], places=[placing(image.spacing[::-1], image.origin[::-1])])
    run("register", "fixed.zarr/", "moving.zarr", "-o", "out", "--preset", "rigid")
    run("transform", "out", "--image", "moving.zarr", "-o", "again/")
    run("report", "out")
    for result in ("out/result.0.ome.zarr", "again/moving.zarr"):
        np.testing.assert_allclose(zarr.open_array(f"{result}/0"), pair[0].array, atol=4)
        multiscale = json.loads(Path(result, ".zattrs").read_text())["multiscales"][0]
        assert multiscale["axes"][0]["unit"] == "micrometer"
        steps = multiscale["datasets"][0]["coordinateTransformations"]
        assert steps == placing(pair[0].spacing[::-1], pair[0].origin[::-1])

    # A later run removes its predecessor's result, unless that has become the user's.
    warpix.register("fixed.zarr", "moving.zarr", RIGID | {"ResultImageFormat": "zarr"}, output="out")
    assert not Path("out/result.0.ome.zarr").exists()
    Path("out/result.0.zarr/notes.txt").write_text("mine")
    warpix.register("fixed.zarr", "moving.zarr", RIGID, output="out")
    assert Path("out/result.0.zarr/notes.txt").exists()


def test_a_cohort_notices_a_changed_chunk(pair):
    pair[0].save("fixed.zarr")
    pair[1].save("moving.zarr")

    def is_skipped():
        jobs = [{"fixed": "fixed.zarr", "moving": "moving.zarr", "name": "one"}]
        (job,) = warpix.register_many(jobs, "out", "rigid")
        assert job.image_file.name == "result.0.ome.zarr"
        return job.skipped

    assert not is_skipped() and is_skipped()
    zarr.open_array("moving.zarr/0")[0, 0, 0] = 1
    assert not is_skipped()


class Watched:
    def __init__(self, array, chunks=None, visit=None):
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.visit, self.sizes = visit, []

    def __getitem__(self, slices):
        if self.visit:
            self.visit()
        self.sizes.append(self.array[slices].size)
        return self.array[slices]


def like(image, array):
    return warpix.Image(array, image.spacing, image.origin)


def test_lazy_arrays_give_what_loaded_ones_do(pair):
    fixed, moving = pair
    mask = fixed.array > 5
    expected = warpix.register(fixed, moving, RIGID, fixed_mask=mask)
    stored = zarr.create_array("a.zarr", data=fixed.array, chunks=(8, 9, 10))
    lazy = pickle.loads(pickle.dumps([like(fixed, stored), like(moving, da.from_array(moving.array, 11))]))
    assert isinstance(lazy[1].array, da.Array)
    result = warpix.register(*lazy, RIGID, fixed_mask=da.from_array(mask, 7))
    np.testing.assert_array_equal(result.image.array, expected.image.array, strict=True)
    np.testing.assert_array_equal(result.transform.apply(lazy[1].array), expected.image.array)
    assert result.transform.apply(lazy[1], output="new/b.zarr") == Path("new/b.zarr")
    np.testing.assert_array_equal(zarr.open_array("new/b.zarr/0"), expected.image.array)
    with pytest.raises(warpix.Error, match="overwrite the input"):
        result.transform.apply(zarr.open_array("new/b.zarr/0"), output="new/b.zarr")


def test_a_large_lazy_array_is_read_once_and_in_parts(monkeypatch):
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "64M")
    array = Watched(noise((70, 200, 300, 2)), (32, 32, 32, 1))
    image = warpix.Image(array, channels=True)
    assert not array.sizes
    image.save("a.mha")
    assert max(array.sizes) < array.array.size / 20 and sum(array.sizes) == array.array.size
    np.testing.assert_array_equal(read("a.mha").array, array.array)


def test_a_large_result_waits_until_it_is_asked_for(pair, monkeypatch):
    fixed, moving = pair
    fine = warpix.Image(
        fixed.array.repeat(6, 0).repeat(6, 1).repeat(6, 2), np.divide(fixed.spacing, 6), fixed.origin
    )
    keys = RIGID | {"MaximumNumberOfIterations": 5, "NumberOfResolutions": 1}
    expected = warpix.register(fine, moving, keys)
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "64M")
    pickled = pickle.dumps(warpix.register(fine, like(moving, Watched(moving.array)), keys))
    assert len(pickled) < fine.array.nbytes / 10
    np.testing.assert_allclose(pickle.loads(pickled).image.array, expected.image.array, atol=0.1)


def test_an_arrays_exception_reaches_the_caller():
    def complain():
        raise LookupError("gone")

    values = noise((100, 200, 300))
    with pytest.raises(LookupError, match="gone"):
        warpix.register(Watched(values, visit=complain), values, "rigid")
    with pytest.raises(LookupError, match="gone"):
        warpix.Image(Watched(values, visit=complain)).save("a.zarr")
    with pytest.raises(KeyboardInterrupt):
        warpix.register(
            Watched(values[:9], visit=lambda: signal.raise_signal(signal.SIGINT)), values, "rigid"
        )
    with pytest.raises(warpix.Error, match="gives float64"):
        np.asarray(warpix.Image(da.from_array(values).map_blocks(np.float64, dtype="u1")))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kind", ["stated", "unstated", "lazy"])
def test_own_levels_are_read_and_lie_in_place(kind, monkeypatch):
    """The fixed image has none, so a level that is out of place would show as a shift."""
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "32M")
    y, x = np.ogrid[:1600, :1800]
    array = (np.sin(x / 47 + np.cos(y / 111)) * np.sin(y / 59 + x / 300) * 100 + 100).astype("f4")
    means = array.reshape(800, 2, 900, 2).mean((1, 3))
    if kind == "lazy":
        half = Watched(means)
        moving = warpix.Image(Watched(array), levels=[half])
    else:
        places = [placing([1, 1], [0, 0]), placing([2, 2], [1, 1])] if kind == "stated" else None
        moving = store(
            "a.zarr",
            [array, array[1::2, 1::2] if places else means],
            "yx",
            places,
            unit=None,
            chunks=(256, 256),
        )
    shift = warpix.register(array, moving, "rigid").transform.map_points([900, 800]) - [900, 800]
    assert np.abs(shift).max() < 0.1
    if kind == "lazy":
        assert half.sizes
    else:
        os.truncate("a.zarr/s1/1.1", 9)
        with pytest.raises(warpix.Error, match=r"a\.zarr/s1"):
            warpix.register(array, moving, "rigid")
