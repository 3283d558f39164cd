"""Distances and dense descriptors, as on the manual's features page.

Arguments may be on the host. Results stay on the device, and numpy.asarray() fetches them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import host_array
from ._core import Device, Error
from ._image import FilePath
from ._libraries import is_path, kind_of, refuse_array_beside_nibabel
from ._toolkit import DeviceImage, DeviceMatrix, default_device, member_named, on_device, per_axis, weights_on

__all__ = [
    "Extremes",
    "FeatureGrid",
    "apply_filter_bank",
    "cell_histograms",
    "default_filters",
    "nearest_neighbours",
    "normalise_blocks",
    "pairwise_distances",
    "row_maxima",
    "row_minima",
    "score_windows",
]

Distance: TypeAlias = Literal["euclidean", "squared", "cityblock", "dot", "chi_squared", "intersection"]
Lengths: TypeAlias = int | Sequence[int]
Matrix: TypeAlias = DeviceMatrix | ArrayLike


class Extremes(NamedTuple):
    """One column each."""

    values: DeviceMatrix
    indices: DeviceMatrix


class FeatureGrid:
    """A descriptor for each cell or block."""

    def __init__(self, native: _core.FeatureGrid) -> None:
        self._native = native
        self.size = tuple(native.grid.size)
        self.features = DeviceMatrix(native.features)


def _matrix(values: Matrix, device: Device | None = None) -> _core.DeviceMatrix:
    if not isinstance(values, DeviceMatrix):
        values = DeviceMatrix(np.asarray(host_array(values), np.float32), device)
    return values._native


def _compared(
    first: Matrix, second: Matrix, distance: Distance
) -> tuple[_core.DeviceMatrix, _core.DeviceMatrix, _core.Distance]:
    device = next((matrix.device for matrix in (first, second) if isinstance(matrix, DeviceMatrix)), None)
    return _matrix(first, device), _matrix(second, device), member_named(_core.Distance, distance, "distance")


def _extremes(native: _core.RowExtremes) -> Extremes:
    return Extremes(DeviceMatrix(native.values), DeviceMatrix(native.indices))


def pairwise_distances(first: Matrix, second: Matrix, distance: Distance = "euclidean") -> DeviceMatrix:
    return DeviceMatrix(_core.pairwise_distances(*_compared(first, second, distance)))


def nearest_neighbours(queries: Matrix, candidates: Matrix, distance: Distance = "euclidean") -> Extremes:
    return _extremes(_core.nearest_neighbours(*_compared(queries, candidates, distance)))


def row_minima(matrix: Matrix) -> Extremes:
    return _extremes(_core.row_minima(_matrix(matrix)))


def row_maxima(matrix: Matrix) -> Extremes:
    return _extremes(_core.row_maxima(_matrix(matrix)))


def default_filters(
    size: Sequence[int] = (3, 3), count: int = 256, device: Device | None = None
) -> DeviceImage:
    return DeviceImage(_core.default_filters(device or default_device(), size, count))


def apply_filter_bank(image: Any, filters: Any = None) -> tuple[DeviceImage, DeviceImage]:
    """Each pixel's strongest filter, and its response. An array of filters is indexed [filter, y, x]."""
    source = on_device(image)
    if filters is None:
        filters = default_filters([3] * len(source.grid().size), device=source.device())
    strongest = _core.apply_filter_bank(source, weights_on(source.device(), filters, image, stacked=1))
    return DeviceImage(strongest.assignments), DeviceImage(strongest.responses)


def cell_histograms(
    assignments: Any, weights: Any, bins: int, cell: Lengths = 8, start: Lengths = 0
) -> FeatureGrid:
    refuse_array_beside_nibabel(kind_of(assignments), kind_of(weights))
    chosen = on_device(assignments)
    summands = on_device(weights, chosen.device())
    return FeatureGrid(_core.cell_histograms(chosen, summands, bins, per_axis(cell), per_axis(start)))


def normalise_blocks(cells: FeatureGrid, block: Lengths = 2, epsilon: float = 1e-3) -> FeatureGrid:
    return FeatureGrid(_core.normalise_blocks(cells._native, per_axis(block), epsilon))


def score_windows(
    blocks: FeatureGrid, window: Sequence[int], weights: FilePath | Matrix, bias: float = 0
) -> DeviceImage:
    """`window` counts blocks. `weights` has a row for each of them, or is a file with the bias too."""
    given: Any = weights
    device = blocks.features.device
    if is_path(given):
        if bias != 0:
            raise Error(f"{given} has the bias too. Leave out bias=.")
        classifier = _core.LinearClassifier.read(device, given, window, blocks.features.shape[1])
    else:
        classifier = _core.LinearClassifier(window, _matrix(given, device), bias)
    return DeviceImage(_core.score_windows(blocks._native, classifier))
