"""What becomes of an image's values where nobody has chosen: types, labels and the background."""

import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import warpix
import warpix.elastix as elastix

pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("ignore::warpix.JobWarning"),
]

SHARED = Path(__file__).resolve().parents[3] / "shared/data"
Y, X = np.mgrid[:48, :48]
HILL = np.exp(-((X - 22) ** 2 / 60 + (Y - 25) ** 2 / 40))
NOISE = np.random.default_rng(1).normal(size=HILL.shape)
LABELS = np.select([HILL > 0.6, HILL > 0.2], [41, 2]).astype(np.uint8)
STILL = {
    "Transform": "TranslationTransform",
    "Metric": "AdvancedMeanSquares",
    "Optimizer": "StandardGradientDescent",
    "ImageSampler": "Full",
    "NumberOfResolutions": 1,
    "MaximumNumberOfIterations": 0,
    "ResultImageFormat": "mha",
}
PADDED = STILL | {"DefaultPixelValueFromBackground": True}
# The last columns of this grid lie beyond an image at the origin, and its voxels between that one's.
ASIDE = warpix.Image(HILL, origin=(6.5, 0.5))


def saved(image, name):
    warpix.as_image(image).save(name)
    return name


def read(name):
    return warpix.Image.read(name).array


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def run_elastix(moving, keys=STILL):
    elastix.ParameterObject().WriteParameterFile(keys, "keys.txt")
    images = "-f", saved(HILL, "fixed.mha"), "-m", saved(moving, "moving.mha")
    return run("elastix", *images, "-p", "keys.txt", "-out", ".")


def transformix(image, program="transformix"):
    run(program, "-in", saved(image, "in.mha"), "-tp", "TransformParameters.0.txt", "-out", ".")
    return read("result.mha")


def edit(old, new, name="TransformParameters.0.txt"):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@pytest.fixture
def shift():
    return warpix.register(ASIDE, HILL, PADDED).transform


def is_taken_for_labels(image):
    image = warpix.as_image(image)
    plane = warpix.register(warpix.Image(HILL[:4, :5], 1.0, channels=False), HILL, STILL).transform
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        plane.apply(warpix.Image(image.array, channels=image.has_channels))
    return any("label map" in str(one.message) for one in told)


@pytest.mark.parametrize(
    "moving",
    [HILL.astype("f4"), HILL * 1e-3, (HILL * 60000).astype("u2"), (HILL * -2e6).astype("i4")],
    ids=lambda image: image.dtype.name,
)
def test_no_values_are_lost_without_a_type(moving):
    result = warpix.register(HILL, moving, STILL, output="out")
    for image in (result.image, read(result.image_file)):
        assert image.dtype == moving.dtype
        np.testing.assert_allclose(image, moving, atol=np.abs(moving).max() * 1e-4)
    assert "would destroy" in run_elastix(moving)
    np.testing.assert_array_equal(read("result.0.mha"), result.image)
    np.testing.assert_array_equal(transformix(moving), result.image)


def test_elastix_keeps_short_where_that_does_no_harm():
    assert "WARNING" not in run_elastix((HILL * 250).astype("f4"))
    assert read("result.0.mha").dtype == np.int16
    assert transformix(HILL * 250).dtype == np.int16
    np.testing.assert_allclose(transformix(HILL), HILL, atol=1e-4)
    run_elastix(HILL, STILL | {"ResultImagePixelType": "short"})
    assert read("result.0.mha").dtype == transformix(HILL).dtype == np.int16


def test_a_hot_voxel_does_not_hide_a_narrow_range():
    moving = HILL.astype("f4")
    moving[0, 0] = 900
    run_elastix(moving)
    assert read("result.0.mha").dtype == np.float32


def test_the_module_elastix_gives_the_fixed_type_unless_that_destroys():
    maps = elastix.ParameterObject()
    maps.AddParameterMap(STILL)
    fixed = (HILL * 200).astype("u1")
    assert elastix.elastix_registration_method(fixed, HILL * 200, maps)[0].dtype == np.uint8
    with pytest.warns(warpix.JobWarning, match="would destroy"):
        np.testing.assert_allclose(elastix.elastix_registration_method(fixed, HILL, maps)[0], HILL, atol=1e-4)


@pytest.mark.parametrize(
    ("moving", "keys"),
    [
        ((HILL * 60000).astype("i4"), {"ResultImageFormat": "png"}),
        (HILL, {"ResultImageFormat": "tif"}),
        (HILL, {"WriteResultImage": False}),
        ((HILL[..., None] * [250, 120, 60]).astype("u1"), {"ResultImageFormat": "gipl"}),
    ],
)
def test_output_does_not_change_what_is_returned(moving, keys):
    result = warpix.register(HILL, moving, STILL | keys, output="out")
    np.testing.assert_array_equal(
        result.image, warpix.register(HILL, moving, STILL | keys).image, strict=True
    )
    if result.image_file and moving.ndim == 2:
        np.testing.assert_allclose(read(result.image_file), result.image, atol=1e-6)


def test_check_accepts_a_format_whose_type_is_left_open():
    keys = STILL | {"ResultImageFormat": "png", "FixedImageDimension": 2}
    for more, status in ({}, 0), ({"ResultImagePixelType": "short"}, 1):
        elastix.ParameterObject().WriteParameterFile(keys | more, "keys.txt")
        run("warpix", "check", "keys.txt", status=status)
        images = [saved((HILL * 200).astype("u1"), "in.png")] * 2
        run("warpix", "register", *images, "-p", "keys.txt", "-o", "out", status=status)


def test_a_chosen_type_damages_no_other_image():
    warpix.register(HILL, HILL.astype("f4"), STILL | {"FinalBSplineInterpolationOrder": 0}, output=".")
    large = LABELS.astype("i4") + 2**25
    np.testing.assert_array_equal(transformix(large), large, strict=True)
    maps = elastix.ParameterObject()
    maps.AddParameterMap(STILL)
    fitted = elastix.elastix_registration_method(*[(HILL * 200).astype("u1")] * 2, maps)[1]
    fitted.WriteParameterFile(fitted.GetParameterMap(0), "TransformParameters.0.txt")
    np.testing.assert_allclose(transformix(HILL), HILL, atol=1e-4)


def test_a_format_that_cannot_hold_the_values_is_refused():
    with pytest.raises(warpix.Error, match=r"result\.png cannot hold the values of <moving image>"):
        warpix.register(HILL, HILL, STILL | {"ResultImageFormat": "png"}, output="out")


def cells(ids):
    seeds = np.random.default_rng(2).uniform(0, 128, (len(ids), 2, 1, 1))
    return np.asarray(ids)[np.linalg.norm(np.indices((128, 128)) - seeds, axis=1).argmin(axis=0)]


def speck():
    volume = np.zeros((60, 70, 80), np.uint8)
    volume[41, 13, 57] = 3
    return volume


WIDE = np.exp(-((np.indices((200, 200)) - 100) ** 2).sum(axis=0) / 3000)
LABEL_MAPS = {
    "mask": HILL > 0.5,
    "floats": LABELS.astype("f4"),
    "atlas": cells(np.arange(300, dtype="u2")),
    "huge": cells(np.arange(40, dtype="u8") * 2**40 + 1),
    "blocks": np.arange(256).reshape(16, 16).repeat(4, 0).repeat(4, 1),
    "layers": Y // 5,
    "no data": np.select([X < 20, Y < 30], [-999, 3], 40),
    "speck": speck(),
    "colours": np.array([[0, 0, 0], [128, 0, 0], [0, 128, 64]], "u1")[(HILL > 0.2) + 1 * (HILL > 0.6)],
}
IMAGES = {
    "fractions": (HILL > 0.5) * 0.5,
    "rounded": (HILL * 200).astype("u1"),
    "coarsely rounded": (WIDE * 20).astype("u1"),
    "stripped": ((100 + 3 * NOISE) * (HILL > 0.2)).astype("u1"),
    "counts": np.random.default_rng(3).poisson(2 * HILL + 1),
    "ramp": X,
    "phantom": np.select([HILL > 0.6, HILL > 0.2], [700, 40], -1000),
}


@pytest.mark.parametrize("name", LABEL_MAPS | IMAGES)
def test_label_maps_are_told_from_images(name):
    assert is_taken_for_labels((LABEL_MAPS | IMAGES)[name]) == (name in LABEL_MAPS)


def test_real_label_maps_are_told_from_real_images():
    folders = "brain", "lung", "spine", "histology", "pairs/*"
    paths = [
        path
        for name in folders
        for path in SHARED.glob(f"{name}/*")
        if path.suffix in (".gz", ".mha", ".jpg")
    ]
    if not paths:
        pytest.skip("../shared is not there.")
    labels = [path for path in paths if any(word in path.name for word in ("labels", "mask", "cord"))]
    assert [path for path in paths if is_taken_for_labels(path)] == labels


def test_labels_are_kept_unless_an_order_is_given(shift):
    with pytest.warns(warpix.JobWarning, match="label map"):
        kept = shift.apply(LABELS)
    assert set(kept.flat) == {0, 2, 41}
    np.testing.assert_array_equal(shift.apply(LABELS, order=0), kept)
    np.testing.assert_array_equal(shift.apply(LABELS, dtype="f4"), kept.astype("f4"), strict=True)
    for options in ({"order": 1}, {"labels": False}):
        assert len(set(shift.apply(LABELS, **options).flat)) > 3
    np.testing.assert_array_equal(warpix.register(ASIDE, LABELS, STILL).image, kept)
    assert (
        len(set(warpix.register(ASIDE, LABELS, STILL | {"FinalBSplineInterpolationOrder": 1}).image.flat)) > 3
    )
    assert len(np.unique(shift.apply(LABEL_MAPS["colours"]).reshape(-1, 3), axis=0)) == 3

    command = "warpix", "transform", shift.save("."), "--image", saved(LABELS, "in.nii.gz"), "-o", "out.mha"
    assert "in.nii.gz looks like a label map" in run(*command)
    np.testing.assert_array_equal(read("out.mha"), kept)
    assert "label map" not in run(*command, "--order", "1")
    assert len(set(read("out.mha").flat)) > 3


def test_recognised_labels_of_one_voxel_survive():
    dots = np.zeros(HILL.shape, "u2")
    dots[4:44:8, 4:44:5] = np.arange(1, 41).reshape(5, 8)
    result = warpix.register(warpix.Image(HILL, origin=0.4), dots, STILL)
    for image in result.image, result.transform.apply(dots):
        np.testing.assert_array_equal(image, dots)


def test_a_label_map_that_is_streamed_is_recognised(shift, monkeypatch):
    saved(np.tile(LABELS.astype("u4"), (1900, 1, 1)), "in.mha")
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "32M")
    run("warpix", "transform", shift.save("."), "--image", "in.mha", "-o", "out.mha")
    assert set(read("out.mha")[-1].flat) == {0, 2, 41}


def test_labels_go_into_no_lossy_format_and_no_type_too_small(shift):
    command = "warpix", "transform", shift.save("."), "--image", saved(LABELS, "in.png"), "-o", "out.jpg"
    for more in ([], ["--labels"], ["--order", "0"]):
        assert "lossy" in run(*command, *more, status=1)
    with pytest.raises(warpix.Error, match="lossy"):
        saved(LABELS, "out.jpg")
    assert not Path("out.jpg").exists()
    with pytest.raises(warpix.Error, match="cannot hold"):
        shift.apply(LABELS.astype("u2") * 100, dtype="u1")


CT = (HILL * 1500 - 1000 + 5 * NOISE).astype("i2")
BACKGROUNDS = {
    "CT": (CT, -1000),
    "CT with a cone": (np.where(np.hypot(X - 23.5, Y - 23.5) > 23, -2048, CT), -1000),
    "CT that is mostly tissue": (np.where((X < 8) & (Y < 12), -1000, 40 + 10 * NOISE), -1000),
    "bright field": ((240 - 150 * HILL + NOISE).astype("u1"), 240),
    "bright field that tissue borders": (np.where(X > 18, 120 + 30 * NOISE, 240).clip(0, 240), 240),
    "colour": (([250, 240, 225] - HILL[..., None] * 150).astype("u1"), [250, 240, 225]),
    "MRI that tissue borders": ((300 + 60 * NOISE) * (X > 10), 0),
    "labels that border": (np.where(X > 4, 7, 0), 0),
}


@pytest.mark.parametrize("name", BACKGROUNDS)
def test_voxels_outside_get_the_images_own_background(name, shift):
    image, background = BACKGROUNDS[name]
    loaded = warpix.Transform.load(shift.save("out"))
    results = (
        warpix.register(ASIDE, image, PADDED).image[20, -1],
        shift.apply(image)[20, -1],
        shift.apply(image, order=0)[20, -1],
        loaded.apply(image, spacing=1)[20, -1],
        shift.inverse().apply(image)[20, 0],
    )
    np.testing.assert_allclose(results, [background] * len(results), atol=2)


def test_each_channel_has_its_background_on_a_device(shift):
    image, background = BACKGROUNDS["colour"]
    for order in (0, 1):
        result = shift.apply(image, order=order, device=warpix.Device.choices()[0])
        np.testing.assert_allclose(result[20, -1], background, atol=1)


def test_the_transform_file_has_the_moving_background(debian_transformix):
    result = warpix.register(ASIDE, CT, PADDED, output=".")
    assert result.image[20, -1] < -990
    assert transformix(CT, debian_transformix)[20, -1] == result.image[20, -1]
    assert (
        Path(result.transform.save("again")).read_text().count(f"DefaultPixelValue {result.image[20, -1]})")
        == 1
    )


def test_transformix_pads_each_image_with_its_own_background():
    warpix.register(ASIDE, CT, PADDED, output=".")
    maps = elastix.ParameterObject()
    maps.ReadParameterFile("TransformParameters.0.txt")
    for image, background in (HILL, 0), (CT, -1000), (np.where(X > 4, 7, 0).astype("u1"), 0):
        for result in transformix(image), elastix.transformix_filter(image, maps):
            assert result[20, -1] == pytest.approx(background, abs=2)
    edit("(DefaultPixelValue -", "(DefaultPixelValue -1")
    assert transformix(HILL)[20, -1] < -1000


def test_a_later_stage_pads_as_an_earlier_one_unless_it_says_how():
    cases = ({}, -1000), ({"DefaultPixelValue": 0}, 0), ({"DefaultPixelValueFromBackground": False}, 0)
    for keys, background in cases:
        result = warpix.register(ASIDE, CT, [PADDED, STILL | keys], output="out")
        for image in result.image, warpix.Transform.load("out").apply(CT, spacing=1):
            assert image[20, -1] == pytest.approx(background, abs=2)


def test_a_value_that_is_set_wins(shift):
    assert shift.apply(CT, default_value=7)[20, -1] == 7
    assert shift.apply((HILL * 200).astype("u1"), default_value=-1)[20, -1] == -1
    result = warpix.register(ASIDE, (HILL * 200).astype("u1"), PADDED | {"DefaultPixelValue": -7})
    assert result.image[20, -1] == result.transform.apply(CT)[20, -1] == -7
    assert warpix.register(ASIDE, CT, STILL).transform.apply(CT)[20, -1] == 0
    shift.save(".")
    edit("(DefaultPixelValue 0)", "(DefaultPixelValue 9)")
    assert warpix.Transform.load(".").apply(CT, spacing=1)[20, -1] == 9


@pytest.mark.parametrize("inverts", [False, True])
def test_an_image_that_misses_the_grid_warns(shift, inverts):
    transform = shift.inverse() if inverts else shift
    with pytest.warns(warpix.JobWarning, match="No voxel of"):
        transform.apply(warpix.Image(HILL, origin=(60, 0)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert transform.apply(warpix.Image(HILL[20:23, 20:23], origin=(9, 40))).array.any()
