"""An image as an array with its place in the world."""

from __future__ import annotations

import copyreg
import os
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import host_array
from ._core import Error
from ._lazy import by_path, chunk_of, is_lazy, reader_of
from ._messages import warn

FilePath: TypeAlias = str | os.PathLike[str]
Numbers: TypeAlias = float | Sequence[float] | NDArray[Any]
MOST_AXES = 5


def plain_array(values: ArrayLike) -> NDArray[Any]:
    """In one of the pixel types, and in this machine's byte order."""
    array = host_array(values)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind not in "iuf" or array.dtype.itemsize > 8:
        raise Error(f"The array holds {array.dtype}. Give integers or real numbers.")
    is_half = array.dtype.kind == "f" and array.dtype.itemsize == 2
    return array.astype(np.float32 if is_half else array.dtype.newbyteorder("="), copy=False)


def _plain_type(array: Any) -> np.dtype[Any]:
    return plain_array(np.empty(0, array.dtype)).dtype


def unloaded(values: Any) -> NDArray[Any]:
    """A lazy array as it is, and any other as NumPy's."""
    if not is_lazy(values):
        return plain_array(values)
    _plain_type(values)
    if np.isnan(values.shape).any():
        raise Error(f"An array has the shape {values.shape}. Call its compute_chunk_sizes() first.")
    return cast("NDArray[Any]", values)


def _looks_like_colour(array: NDArray[Any]) -> bool:
    if len(array.shape) < 3 or array.shape[-1] not in (3, 4):
        return False
    if array.dtype == np.uint8:
        return True
    raise Error(
        f"The last axis of an array of shape {array.shape} may be x or the channels. "
        "Say which, by warpix.Image(array, channels=False) or channels=True."
    )


def _per_axis(name: str, values: Numbers, axes: int) -> tuple[float, ...]:
    array = host_array(values).astype(float)
    if array.shape not in ((), (axes,)) or not np.isfinite(array).all():
        raise Error(f"The {name} of a {axes}-D image is {values}. Give {axes} finite numbers, x first.")
    return tuple(np.broadcast_to(array, axes).tolist())


class Image:
    """`array` is indexed [z, y, x], and then by channel. All else has x first, in ITK's LPS space.

    Voxel i lies at origin + direction @ (spacing * i). Without `channels`, a last axis of 3 or 4 bytes
    is taken for colour.

    An array of Zarr, Dask or the like stays as it is, and jobs read it by slices. `levels` are smaller
    copies of such an array, which then need not be computed.
    """

    _tags: _core.Tags | None = None  # what its file says of the grid, which results keep
    levels: tuple[NDArray[Any], ...] = ()

    def __init__(
        self,
        array: Any,
        spacing: Numbers = 1.0,
        origin: Numbers = 0.0,
        direction: ArrayLike | None = None,
        *,
        channels: bool | None = None,
        levels: Sequence[Any] = (),
    ) -> None:
        self.array = unloaded(array)
        self.has_channels = _looks_like_colour(self.array) if channels is None else channels
        self.is_colour = self.has_channels and self.array.dtype == np.uint8 and self.array.shape[-1] in (3, 4)
        axes = len(self.array.shape) - self.has_channels
        if not 1 <= axes <= MOST_AXES or 0 in self.array.shape:
            raise Error(
                f"An array of shape {self.array.shape} is no image. Give 1 to {MOST_AXES} filled axes."
            )
        self.spacing = _per_axis("spacing", spacing, axes)
        self.origin = _per_axis("origin", origin, axes)
        if min(self.spacing) <= 0:
            raise Error(
                f"The spacing is {self.spacing}. Give numbers above 0, and flip axes by the direction."
            )
        matrix = np.eye(axes) if direction is None else host_array(direction).astype(float)
        if matrix.size != axes * axes or not abs(np.linalg.det(matrix.reshape(axes, axes))) > 1e-6:
            raise Error(f"The direction is {matrix.tolist()}. Give a {axes}x{axes} matrix of unit columns.")
        self.direction: NDArray[np.float64] = matrix.reshape(axes, axes)
        self.levels = tuple(map(unloaded, levels))
        for level in self.levels:
            shape, whole = level.shape, self.array.shape
            is_within = len(shape) == len(whole) and all(
                0 < a <= b for a, b in zip(shape, whole, strict=True)
            )
            if not is_within or shape[axes:] != whole[axes:] or level.dtype != self.array.dtype:
                raise Error(
                    f"A level of {level.dtype} and shape {shape} is no smaller copy of an array of "
                    f"{self.array.dtype} and shape {whole}. Give all the same type, axes and channels."
                )

    @property
    def size(self) -> tuple[int, ...]:
        """The voxels along each axis, x first."""
        return self.array.shape[: len(self.spacing)][::-1]

    @staticmethod
    def read(
        path: FilePath,
        *,
        channel: int | None = None,
        voxel_size: Numbers | str | None = None,
        orientation: str | None = None,
        labels: bool | None = None,
    ) -> Image:
        """From any file, or folder of slices, that the programs read.

        channel: the only one to read; the first is 0.
        voxel_size: for a file that states none: in mm and x first, or text such as "0.5,0.5,2um".
        orientation: where x, y and z run to in a file that does not say, such as "RAS".
        labels: whether a palette image is its indices. By default its pixels decide.
        """
        return from_native(opened(path, read_options(channel, voxel_size, orientation, labels)).read())

    def save(self, path: FilePath) -> None:
        """The name's ending selects the format."""
        warn(_core.write_image(native_source_of(self, "the image"), path))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(_loaded(self), dtype)
        return array.copy() if copy else array

    def __repr__(self) -> str:
        parts = [f"{size_text(self.size)} {'lazy ' * is_lazy(self.array)}{self.array.dtype}"]
        if self.has_channels:
            parts.append("colour" if self.is_colour else f"{self.array.shape[-1]} channels")
        parts += [f"spacing {_numbers_text(self.spacing)}", f"origin {_numbers_text(self.origin)}"]
        if not np.allclose(self.direction, np.eye(len(self.size)), atol=1e-6):
            parts.append(f"direction ({', '.join(map(_numbers_text, self.direction.round(3)))})")
        if self.levels:
            parts.append(f"{1 + len(self.levels)} levels")
        return f"<warpix.Image {', '.join(parts)}>"


def size_text(size: Sequence[int]) -> str:
    return "x".join(map(str, size))


def _numbers_text(numbers: Sequence[float]) -> str:
    return f"({', '.join(f'{number + 0.0:.6g}' for number in numbers)})"


def voxel_size_of(size: Numbers | str | None) -> list[float]:
    if isinstance(size, str):
        return _core.parse_voxel_size(size)
    return [] if size is None else host_array(size).ravel().astype(float).tolist()


def read_options(
    channel: int | None = None,
    voxel_size: Numbers | str | None = None,
    orientation: str | None = None,
    labels: bool | None = None,
) -> _core.ReadOptions:
    return _core.ReadOptions(channel, voxel_size_of(voxel_size), orientation or "", labels)


def opened(path: FilePath, options: _core.ReadOptions | None = None) -> _core.Source:
    """Reads the header, and gives its warnings."""
    source = _core.Source.open(by_path(path), options or read_options())
    warn(source.warnings)
    return source


def grid_of(image: Image) -> _core.Grid:
    return _core.Grid(image.size, image.spacing, image.origin, image.direction.tolist(), image._tags)


def _loaded(image: Image) -> NDArray[Any]:
    return to_native(image).array().reshape(image.array.shape) if is_lazy(image.array) else image.array


def _channels_of(image: Image) -> int:
    return image.array.shape[-1] if image.has_channels else 1


def to_native(image: Image) -> _core.Image:
    if is_lazy(image.array):
        return native_source_of(image, "the image").read()
    return _core.Image(
        np.ascontiguousarray(image.array), grid_of(image), _channels_of(image), image.is_colour
    )


def native_source_of(image: Image, name: str) -> _core.Source:
    if not is_lazy(image.array):
        return _core.Source(to_native(image), name)
    dtype = _plain_type(image.array)
    levels = [
        (level.shape, chunk_of(level), reader_of(level, dtype)) for level in (image.array, *image.levels)
    ]
    pixel_type = _core.pixel_type(dtype.name)
    return _core.Source.lazy(levels, grid_of(image), pixel_type, _channels_of(image), image.is_colour, name)


def placed_on(grid: _core.Grid, array: NDArray[Any]) -> Image:
    """An axis beyond the grid's holds the channels."""
    image = Image(
        array, grid.spacing, grid.origin, grid.direction, channels=len(array.shape) > len(grid.size)
    )
    image._tags = grid.tags
    return image


def pixel_type_of(dtype: DTypeLike | None) -> _core.PixelType | None:
    return None if dtype is None else _core.pixel_type(np.dtype(dtype).name)


def from_native(native: _core.Image) -> Image:
    image = placed_on(native.grid, native.array())
    image.is_colour = native.is_colour
    return image


copyreg.pickle(
    _core.Grid, lambda grid: (_core.Grid, (grid.size, grid.spacing, grid.origin, grid.direction, grid.tags))
)
copyreg.pickle(_core.Image, lambda native: (to_native, (from_native(native),)))
