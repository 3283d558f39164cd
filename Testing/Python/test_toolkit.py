"""Device images, own kernels, filters and features from Python, judged by NumPy."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import warpix
from numpy.lib.stride_tricks import sliding_window_view
from warpix import features, filters

RANDOM = np.random.default_rng(8)
OPENCL = warpix.Device.choices()[0]


@pytest.fixture(params=["native", OPENCL])
def device(request):
    return warpix.Device(request.param)


def windows(array, shape):
    return sliding_window_view(np.pad(array, [(length // 2,) * 2 for length in shape], "edge"), shape)


def test_own_kernel():
    device = warpix.Device(OPENCL)
    kernels = warpix.KernelManager(device)
    source = """__kernel void blend(__global PIXEL* to, __global const int* from, long pitch,
                                    float2 line, int width) {
        const int x = get_global_id(0), y = get_global_id(1);
        if (x < width) to[y * width + x] += from[y * pitch + x] * line.x + line.y; }"""
    kernels.load_source(source, defines={"PIXEL": "float"})
    values = np.arange(35, dtype=np.int32).reshape(5, 7)
    image, matrix = (
        warpix.DeviceImage.zeros((7, 5), device=device),
        warpix.DeviceMatrix(values, device, pitched=True),
    )
    image.set_pixel((6, 1), 100)
    kernels.launch("blend", (7, 5), image, matrix, matrix.pitch, np.float32([2, 0.5]), 7, group=(4, 1))
    np.testing.assert_array_equal(image + image, 4 * values + 1 + 200 * (values == 13))
    assert (device.transfers().uploads, device.transfers().downloads) == (2, 1)
    with pytest.raises(warpix.Error, match="was given a matrix of int"):
        kernels.launch("blend", (7, 5), matrix, matrix, 1, np.float32([2, 0.5]), 7)
    with pytest.raises(warpix.Error, match="PIXEL"):
        kernels.load_source(source)


def test_matrices(device):
    values = RANDOM.integers(0, 99, (2, 5, 7), np.int16)
    matrix = warpix.DeviceMatrix(values, device, pitched=True)
    values[1, 2:4, 3:6] = -1
    matrix.write(values[1, 2:4, 3:6], at=(1, 2, 3))
    np.testing.assert_array_equal(matrix, values)
    np.testing.assert_array_equal(matrix.read((2, 3), at=(3, 4)), values[0, 3:, 4:])
    with pytest.raises(warpix.Error, match="does not fit"):
        matrix.read((3, 6, 7))


def test_filters(device):
    array, kernel = RANDOM.random((9, 13), np.float32), RANDOM.random((5, 3))
    image = warpix.DeviceImage(warpix.Image(array, spacing=(2, 1)), device)
    np.testing.assert_allclose(filters.mean(image, (2, 1)), windows(array, (3, 5)).mean((2, 3)), atol=1e-5)
    flipped = (windows(array, (5, 3)) * kernel[::-1, ::-1]).sum((2, 3))
    np.testing.assert_allclose(filters.convolve(image, kernel), flipped, atol=1e-5)
    np.testing.assert_allclose(filters.convolve(image, "cube"), windows(array, (3, 3)).sum((2, 3)), atol=1e-5)
    bell = np.exp(-(np.arange(-4, 5) ** 2) / 2)
    np.testing.assert_allclose(
        filters.gaussian(image, (2, 0)), windows(array, (1, 9))[:, :, 0] @ bell / bell.sum(), atol=1e-5
    )
    assert filters.mean(array, 1, dtype=np.uint8).dtype == np.uint8


def test_distances(device):
    first, second = RANDOM.random((11, 5)), RANDOM.random((7, 5))
    expected = np.abs(first[:, None] - second).sum(2)
    queries = warpix.DeviceMatrix(first.astype(np.float32), device)
    distances = features.pairwise_distances(queries, second, "cityblock")
    np.testing.assert_allclose(distances, expected, atol=1e-5)
    np.testing.assert_array_equal(np.ravel(features.row_maxima(distances).indices), expected.argmax(1))
    np.testing.assert_array_equal(np.ravel(features.row_minima(distances).indices), expected.argmin(1))
    np.testing.assert_allclose(
        np.ravel(features.nearest_neighbours(queries, second, "dot").values),
        (first @ second.T).max(1),
        atol=1e-5,
    )
    with pytest.raises(warpix.Error, match="Choose from: euclidean"):
        features.pairwise_distances(first, second, "cosine")


def test_feature_pipeline(device):
    array, bank, weights = (
        RANDOM.random((12, 16), np.float32),
        RANDOM.normal(size=(5, 3, 3)),
        RANDOM.random((2, 20)),
    )
    assignments, responses = features.apply_filter_bank(
        warpix.DeviceImage(array, device), bank.astype(np.float32)
    )
    blocks = features.normalise_blocks(features.cell_histograms(assignments, responses, 5, cell=4))
    scores = features.score_windows(blocks, (2, 1), weights, bias=1)

    strength = np.abs(np.einsum("yxij,fij->yxf", windows(array, (3, 3)), bank))
    cells = (strength * (strength == strength.max(2, keepdims=True))).reshape(3, 4, 4, 4, 5).sum((1, 3))
    joined = sliding_window_view(cells, (2, 2, 5)).reshape(2, 3, 20)
    joined = joined / np.linalg.norm(joined, axis=2, keepdims=True)
    np.testing.assert_allclose(
        scores, joined[:, :-1] @ weights[0] + joined[:, 1:] @ weights[1] + 1, atol=1e-4
    )


def test_threads_may_share_a_device(device):
    def smoothed(value):
        return filters.mean(warpix.DeviceImage(np.full((40, 50), value, np.float32), device), 2).pixel((3, 4))

    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_allclose(list(threads.map(smoothed, range(60))), range(60), atol=1e-4)


def test_the_stub_describes_the_extension(tmp_path):
    """To renew it, run this command with the package's _core.pyi as its output."""
    pytest.importorskip("nanobind")
    command = [
        sys.executable,
        "-m",
        "nanobind.stubgen",
        "-q",
        "-m",
        "warpix._core",
        "-o",
        tmp_path / "stub.pyi",
    ]
    subprocess.run(command, check=True)
    assert (tmp_path / "stub.pyi").read_text() == Path(warpix.__file__).with_name("_core.pyi").read_text()
