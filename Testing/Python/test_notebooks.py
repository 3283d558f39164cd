"""Arrays of other libraries, what a result shows of itself, and progress."""

import base64
import dataclasses
import io
import pickle
import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import RIGID

pytestmark = [
    pytest.mark.filterwarnings("error::warpix.JobWarning"),
    pytest.mark.usefixtures("native_folder"),
]


STEP = np.array([2, 0, 0])


class OnlyArray:
    def __init__(self, values):
        self._values = np.asarray(values)

    def __array__(self, dtype=None, copy=None):
        return np.array(self._values, dtype, copy=copy)


class OnlyDlpack:
    def __init__(self, values, device_type=1):
        self._values, self._device_type = np.asarray(values), device_type

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._device_type, 0


class WithGradient(OnlyArray):
    """Refuses to be read as PyTorch's tensors do."""

    requires_grad = True

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    def detach(self):
        return OnlyArray(self._values)


@pytest.fixture(scope="module")
def array(fixed):
    return sitk.GetArrayFromImage(fixed)


@pytest.mark.parametrize("wrap", [OnlyArray, OnlyDlpack, WithGradient])
def test_an_array_of_one_protocol_stands_wherever_numpys_does(wrap, array):
    later = np.asfortranarray(np.roll(array, 2, axis=2)).astype(np.float16)
    points, kernel = np.array([[9.0, 14, 8], [15, 17, 12]]), np.arange(6.0).reshape(1, 2, 3)

    def results(given):
        result = warpix.register(given(array), given(later), RIGID, fixed_mask=given(array > 20))
        guided = warpix.register(
            array, later, "translation", fixed_points=given(points), moving_points=given(points + STEP)
        )
        return [
            result.transform.map_points(given(points)),
            result.image,
            guided.image,
            result.transform.apply(given(later > 100), labels=True),
            result.transform.apply(given(later), like=given(array[1:]), spacing=given([1, 1, 1])),
            warpix.filters.convolve(given(later[::2]), given(kernel)),
            np.asarray(warpix.features.pairwise_distances(given(points), given(points))),
            warpix.Image(given(later), direction=given(np.eye(3))).array,
        ]

    found = results(wrap)
    np.testing.assert_allclose(found[0], points + STEP, atol=0.05)
    for own, expected in zip(found, results(np.asarray), strict=True):
        assert type(own) is np.ndarray
        np.testing.assert_array_equal(own, expected, strict=True)


def test_an_array_on_a_gpu_is_refused(array):
    with pytest.raises(warpix.Error, match=r"OnlyDlpack is on a GPU. Call its \.cpu\(\)"):
        warpix.register(array, OnlyDlpack(array, device_type=2))


def test_a_device_image_keeps_its_grid(fixed):
    assert warpix.as_image(warpix.DeviceImage(fixed)).spacing == fixed.GetSpacing()


def test_an_image_prints_its_grid():
    image = warpix.Image(np.zeros((4, 5, 3), np.uint8), (0.5, 2), (1, -0.0), [[0, 1], [-1, 0]])
    assert repr(image) == (
        "<warpix.Image 5x4 uint8, colour, spacing (0.5, 2), origin (1, 0), direction ((0, 1), (-1, 0))>"
    )


def pictures_of(result):
    found = re.findall('base64,(.*?)"', result._repr_html_())
    return [np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data)))).astype(int) for data in found]


def tint_of(picture):
    return np.abs(picture[..., 0] - picture[..., 1]).mean()


def test_a_result_prints_a_summary_whose_text_stays_text(folder, fixed, moving):
    Path("<b>.txt").write_text(f"{Path('affine.txt').read_text()}(NumberOfResolution 1)")
    with pytest.warns(warpix.JobWarning):
        result = warpix.register(fixed, moving, ["rigid", "<b>.txt"])
    assert re.fullmatch(
        r"<warpix.Result ok; preset rigid, <b>.txt; 28x34x22; the CPU .*; [\d.]+ s; 1 warning>",
        repr(result),
    )
    assert str(result).splitlines()[::5] == ["Verdict: ok", f"Warning: {result.warnings[0]}"]
    assert ("&lt;b&gt;" in result._repr_html_(), "<b>" in result._repr_html_()) == (True, False)


def test_the_picture_has_true_proportions_and_loses_its_tint(fixed, moving):
    before, after = pictures_of(warpix.register(fixed, moving, RIGID))
    x, y, z = np.multiply(fixed.GetSize(), fixed.GetSpacing())
    assert after.shape[1] / after.shape[0] == pytest.approx((2 * x + y) / max(y, z), rel=0.03)
    assert tint_of(after) < 1 < 8 < tint_of(before)


def test_the_picture_of_a_plane_lies_as_its_array_does():
    y, x = np.mgrid[:40, :80]
    colour = (np.exp(-((x - 20) ** 2 + (y - 12) ** 2) / 40)[..., None] * [250, 120, 60]).astype(np.uint8)
    before, after = pictures_of(warpix.register(colour, np.roll(colour, 4, axis=1), "translation"))
    assert before.shape == (200, 400, 3)
    for shown, column in ((before[..., 0], 20), (before[..., 1], 24), (after[..., 1], 20)):
        centre = np.argwhere(shown > 128).mean(axis=0)
        np.testing.assert_allclose((centre + 0.5) / 5 - 0.5, (12, column), atol=0.3)


def test_a_result_without_its_inputs_shows_its_summary(folder):
    result = warpix.register("fixed.mha", "moving.mha", RIGID)
    assert len(pictures_of(result)) == 2
    copy = pickle.loads(pickle.dumps(result))
    Path("moving.mha").unlink()
    for own in (result, copy):
        assert (pictures_of(own), "Verdict: ok" in own._repr_html_()) == ([], True)
    assert "moving.mha" in result._repr_html_()


class Endless:
    """A lazy image of 10 gigapixels, which counts what is read."""

    shape, dtype, chunks, read = (100_000, 100_000), np.dtype(np.uint8), (512, 512), 0

    def __getitem__(self, part):
        y, x = (np.arange(own.start, own.stop) // 500 for own in part)
        self.read += y.size * x.size
        return np.add.outer(y.astype(np.uint8), x.astype(np.uint8))


def test_the_picture_reads_little_of_a_huge_image(array):
    result, huge = warpix.register(array[11], array[11], "translation"), Endless()
    result._inputs = dataclasses.replace(result._inputs, fixed=huge, moving=huge)
    assert "only their middle is shown" in result._repr_html_()
    assert 0 < huge.read < 3e8


def test_progress_true_shows_a_bar(array, capsys):
    warpix.register(array, array, RIGID, progress=True)
    assert re.search(r"Registering: +0%.*Registering: 100%", capsys.readouterr().err, re.DOTALL)
    warpix.register_pairs([(array, array)] * 2, RIGID, progress=True)
    assert "Registering 2 pairs: 100%" in capsys.readouterr().err
    warpix.register(array, array, RIGID, progress=False)
    assert capsys.readouterr().err == ""
    with pytest.raises(TypeError, match="progress is a str"):
        warpix.register(array, array, RIGID, progress="yes")
