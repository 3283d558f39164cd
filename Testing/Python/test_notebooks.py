"""Arrays of other libraries, what a result shows of itself, and progress."""

import numpy as np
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
