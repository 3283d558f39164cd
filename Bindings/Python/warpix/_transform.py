"""The result of a registration, to apply, invert and save."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import Error
from ._image import FilePath, Image, Numbers, from_native, pixel_type_of, placed_on
from ._libraries import converter_to_kind_of, native_grid_of, native_image_of
from ._messages import listening

ImageT = TypeVar("ImageT")


class Transform:
    """Takes images from the moving to the fixed grid, and so points from fixed to moving space.

    It comes from register(), load() or inverse(), never changes, and may be shared between threads.
    """

    def __init__(self, native: _core.Transform) -> None:
        self._native = native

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
        return Transform(self._native.inverse())

    def save(self, folder: FilePath) -> Path:
        """Writes TransformParameters.N.txt for transformix, and returns the last of them."""
        with listening() as listener:
            return self._native.save(folder, listener)

    @overload
    def apply(
        self,
        image: FilePath,
        *,
        labels: bool = ...,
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
        labels: bool = ...,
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
        labels: bool = False,
        like: Any = None,
        order: int | None = None,
        dtype: DTypeLike | None = None,
        default_value: float | None = None,
        spacing: Numbers | None = None,
        device: str | None = None,
        threads: int = 0,
    ) -> Any:
        """Resamples an image, with the options of `warpix transform`. The result is of the same kind.

        A bare array without `spacing` is taken to lie on the grid of the registered image of its side.
        """
        converter = converter_to_kind_of(image)
        if isinstance(image, np.ndarray) and spacing is None:
            image = self._placed(image)
        grid = None if like is None else native_grid_of(like, spacing)
        options = _core.ApplyOptions(
            grid, labels, order, pixel_type_of(dtype), default_value, device, threads
        )
        with listening() as listener:
            return converter(self._native.apply(native_image_of(image, spacing), options, listener))

    def map_points(self, points: ArrayLike) -> NDArray[np.float64]:
        """World coordinates, x first, with a point in each row. One without an inverse becomes NaN."""
        with listening() as listener:
            mapped: NDArray[np.float64] = self._native.map_points(rows_of(points, self.dimension), listener)
        return mapped.reshape(np.shape(points))

    def displacements(self, like: Any = None, *, device: str | None = None) -> Image:
        """At each voxel, the vector to the point that it maps to."""
        return self._field(_core.Field.displacements, like, device)

    def jacobian(self, like: Any = None, *, device: str | None = None) -> Image:
        """The determinant at each voxel: the growth of volume, and at most 0 where the transform folds."""
        return self._field(_core.Field.determinant, like, device)

    def _field(self, field: _core.Field, like: Any, device: str | None) -> Image:
        options = _core.ApplyOptions(None if like is None else native_grid_of(like), device=device)
        with listening() as listener:
            return from_native(self._native.field(field, options, listener))

    def _placed(self, array: NDArray[Any]) -> Image:
        side, grid = "fixed" if self._native.is_inverse else "moving", self._native.inverse().result_grid()
        shape = tuple(grid.size[::-1]) if grid else None
        if grid is None or shape not in (array.shape, array.shape[:-1]):
            known = f"has the shape {shape}" if grid else "is not known here"
            raise Error(
                f"An array of shape {array.shape} does not say where it lies, and the {side} image {known}. "
                "Give spacing=, or a warpix.Image."
            )
        return placed_on(grid, array)

    def __repr__(self) -> str:
        return f"<warpix.Transform in {self.dimension}-D{', inverted' if self._native.is_inverse else ''}>"


def rows_of(points: ArrayLike, dimension: int) -> NDArray[np.float64]:
    array = np.array(points, dtype=np.float64, order="C")
    if array.shape[-1:] != (dimension,):
        raise Error(f"The points have the shape {array.shape}. Give rows of {dimension} coordinates.")
    return array.reshape(-1, dimension)
