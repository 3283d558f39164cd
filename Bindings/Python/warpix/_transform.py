"""The result of a registration, to apply, invert and save."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import host_array
from ._core import Error
from ._image import FilePath, Image, Numbers, from_native, pixel_type_of, unloaded
from ._lazy import folder_of
from ._libraries import (
    array_in_kind,
    as_image,
    check_spacing_is_used,
    has_x_first,
    in_kind,
    is_path,
    kind_of,
    native_grid_of,
    on_grid,
    refuse_array_beside_nibabel,
    result_kind_of,
    source_of,
    with_axes_reversed,
)
from ._messages import listening

ImageT = TypeVar("ImageT")
ARRAY_ORDER = "With spacing=, a bare array lies at the origin and has x last, whereas nibabel's have x first."


class Transform:
    """Takes images from the moving to the fixed grid, and so points from fixed to moving space.

    It comes from register(), load() or inverse(), never changes, and may be shared between threads.
    """

    def __init__(self, native: _core.Transform, kinds: tuple[str, str] = ("", "")) -> None:
        self._native = native
        self._kinds = kinds  # of the images that its results and its inputs were fitted as

    def __getstate__(self) -> tuple[Any, tuple[str, str]]:
        return self._native.packed(), self._kinds

    def __setstate__(self, state: tuple[Any, tuple[str, str]]) -> None:
        self._native, self._kinds = _core.Transform.unpacked(state[0]), state[1]

    @staticmethod
    def load(path: FilePath) -> Transform:
        """From TransformParameters.N.txt or the folder with the last of them, an ITK transform or a field."""
        with listening() as listener:
            return Transform(_core.Transform.load(path, listener))

    @property
    def dimension(self) -> int:
        return self._native.dimension

    def inverse(self) -> Transform:
        """The other way. After register() its images lie on the moving image's grid."""
        return Transform(self._native.inverse(), self._kinds[::-1])

    def save(self, folder: FilePath) -> Path:
        """Writes TransformParameters.N.txt for transformix, and returns the last of them."""
        with listening() as listener:
            return self._native.save(folder, listener)

    @overload
    def apply(
        self,
        image: Any,
        *,
        output: FilePath,
        labels: bool | None = ...,
        like: Any = ...,
        order: int | None = ...,
        dtype: DTypeLike | None = ...,
        default_value: float | None = ...,
        spacing: Numbers | None = ...,
        device: str | None = ...,
        threads: int = ...,
    ) -> Path: ...

    @overload
    def apply(
        self,
        image: FilePath,
        *,
        labels: bool | None = ...,
        like: Any = ...,
        order: int | None = ...,
        dtype: DTypeLike | None = ...,
        default_value: float | None = ...,
        spacing: Numbers | None = ...,
        device: str | None = ...,
        threads: int = ...,
    ) -> Image: ...

    @overload
    def apply(
        self,
        image: ImageT,
        *,
        labels: bool | None = ...,
        like: Any = ...,
        order: int | None = ...,
        dtype: DTypeLike | None = ...,
        default_value: float | None = ...,
        spacing: Numbers | None = ...,
        device: str | None = ...,
        threads: int = ...,
    ) -> ImageT: ...

    def apply(
        self,
        image: Any,
        *,
        output: FilePath | None = None,
        labels: bool | None = None,
        like: Any = None,
        order: int | None = None,
        dtype: DTypeLike | None = None,
        default_value: float | None = None,
        spacing: Numbers | None = None,
        device: str | None = None,
        threads: int = 0,
    ) -> Any:
        """Resamples an image, with the options of `warpix transform`. The result is of the same kind.

        A label map is recognised and keeps its labels, unless `order` or `labels` is given. A bare array
        without `spacing` lies on the grid of the registered image of its side, in that image's axis order.

        output: a file to write instead, in parts if its format allows. Its path is then the result.
        """
        check_spacing_is_used(spacing, image, like)
        kind, result_kind, x_first = kind_of(image), result_kind_of(image), False
        image = unloaded(image) if kind == "array" else image
        if spacing is not None:
            refuse_array_beside_nibabel(kind, *self._kinds)
            if kind == "array" and like is None:
                self._refuse_transposed(image, spacing)
        elif kind == "array":
            x_first = has_x_first(self._kinds[1], *self._kinds)
            image = self._placed(image, x_first)
        if not x_first:
            refuse_array_beside_nibabel(kind, kind_of(like))
        options = _core.ApplyOptions(
            self._grid_like(like, spacing),
            labels,
            order,
            pixel_type_of(dtype),
            default_value,
            device,
            threads,
        )
        with listening() as listener:
            source = source_of(image, "the image", spacing, labels)
            if output is not None:
                self._native.write(source, options, output, _files_of(image, like), listener)
                return Path(output)
            result = from_native(self._native.apply(source, options, listener))
        if x_first:
            return array_in_kind(result_kind, with_axes_reversed(result.array, self.dimension))
        return in_kind(result_kind, result)

    def _registered(self, moving: Any, channel: int | None, spacing: Any, device: Any) -> Image:
        """The image that register() has not made."""
        source = source_of(moving, "the image", spacing)
        source = source if channel is None else source.channel(channel)
        with listening() as listener:
            return from_native(self._native.apply(source, _core.ApplyOptions(None, device=device), listener))

    def map_points(self, points: ArrayLike) -> NDArray[np.float64]:
        """World coordinates, x first, with a point in each row. One without an inverse becomes NaN."""
        with listening() as listener:
            mapped: NDArray[np.float64] = self._native.map_points(rows_of(points, self.dimension), listener)
        return mapped.reshape(host_array(points).shape)

    def displacements(self, like: Any = None, *, device: str | None = None) -> Image:
        """At each voxel, the vector to the point that it maps to."""
        return self._field(_core.Field.displacements, like, device)

    def jacobian(self, like: Any = None, *, device: str | None = None) -> Image:
        """The determinant at each voxel: the growth of volume, and at most 0 where the transform folds."""
        return self._field(_core.Field.determinant, like, device)

    def _field(self, field: _core.Field, like: Any, device: str | None) -> Image:
        options = _core.ApplyOptions(self._grid_like(like), device=device)
        with listening() as listener:
            return from_native(self._native.field(field, options, listener))

    def _grid_like(self, like: Any, spacing: Numbers | None = None) -> _core.Grid | None:
        refuse_array_beside_nibabel(kind_of(like), *self._kinds)
        return None if like is None else native_grid_of(like, spacing)

    def _placed(self, array: NDArray[Any], x_first: bool) -> Image:
        side, grid = "fixed" if self._native.is_inverse else "moving", self._native.inverse().result_grid()
        if grid is None:
            raise Error(
                f"An array of shape {array.shape} does not say where it lies, and the {side} image is not "
                f"known here. Pass the nibabel or other image itself, or a warpix.Image. {ARRAY_ORDER}"
            )
        # A file records the moving grid, but not whether its arrays had x first.
        if side == "moving" and not self._kinds[1] and array.shape[: self.dimension] == tuple(grid.size):
            raise Error(
                f"An array of shape {array.shape} may have x first or last. Pass the nibabel or other image "
                f"itself, or a warpix.Image. {ARRAY_ORDER}"
            )
        return on_grid(array, grid, x_first, side)

    def _refuse_transposed(self, array: NDArray[Any], spacing: Numbers) -> None:
        """A file does not tell in which axis order its transform was fitted, but its grid may."""
        grid = self._native.result_grid()
        if grid is None:
            return
        size, shape = tuple(grid.size), array.shape[: self.dimension]
        if shape != size or shape == size[::-1]:
            return
        # An image that is turned by a right angle has that shape too, and then the transform lands in it.
        indices = (np.array(list(np.ndindex((8,) * self.dimension))) + 0.5) / 8 * size - 0.5
        points = grid.origin + indices * grid.spacing @ np.transpose(grid.direction)
        reached = self.map_points(points) / as_image(array, spacing).spacing[: self.dimension] + 0.5
        as_given, transposed = (((reached >= 0) & (reached < end)).all(1).sum() for end in (size[::-1], size))
        if as_given <= transposed:
            raise Error(
                f"An array of shape {array.shape} seems transposed: the transform's grid has the shape "
                f"{size[::-1]}. {ARRAY_ORDER} Pass the nibabel image itself, or a warpix.Image."
            )

    def __repr__(self) -> str:
        return f"<warpix.Transform in {self.dimension}-D{', inverted' if self._native.is_inverse else ''}>"


def _files_of(*images: Any) -> list[FilePath]:
    held: list[Any] = [image.array if isinstance(image, Image) else image for image in images]
    return [path for image in held if (path := image if is_path(image) else folder_of(image))]


def rows_of(points: ArrayLike, dimension: int) -> NDArray[np.float64]:
    array = np.array(host_array(points), dtype=np.float64, order="C")
    if array.shape[-1:] != (dimension,):
        raise Error(f"The points have the shape {array.shape}. Give rows of {dimension} coordinates.")
    return array.reshape(-1, dimension)
