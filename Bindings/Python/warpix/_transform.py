"""The result of a registration, to apply, invert and save."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import host_array
from ._core import Error
from ._image import FilePath, Image, Numbers, from_native, pixel_type_of, unloaded
from ._itk_records import Record, affine_record, is_simpleitk, records_of
from ._lazy import by_path, folder_of
from ._libraries import (
    array_in_kind,
    as_image,
    check_spacing_is_used,
    has_x_first,
    in_kind,
    is_path,
    kind_of,
    native_grid_of,
    native_image_of,
    on_grid,
    refuse_array_beside_nibabel,
    result_kind_of,
    source_of,
    with_axes_reversed,
)
from ._messages import listening

ImageT = TypeVar("ImageT")
ARRAY_ORDER = "With spacing=, a bare array lies at the origin and has x last, whereas nibabel's have x first."


class ApplyOptions(TypedDict, total=False):
    labels: bool | None
    like: Any
    order: int | None
    dtype: DTypeLike | None
    default_value: float | None
    spacing: Numbers | None
    device: str | None
    threads: int


class Transform:
    """Takes images from the moving to the fixed grid, and so points from fixed to moving space.

    It comes from register(), load(), from_matrix() and the like. It never changes, and threads may share it.
    """

    def __init__(self, native: _core.Transform, kinds: tuple[str, str] = ("", "")) -> None:
        self._native = native
        self._kinds = kinds  # of the images that its results and its inputs were fitted as

    def __getstate__(self) -> tuple[Any, tuple[str, str]]:
        return self._native.packed(), self._kinds

    def __setstate__(self, state: tuple[Any, tuple[str, str]]) -> None:
        self._native, self._kinds = _core.Transform.unpacked(state[0]), state[1]

    @staticmethod
    def load(
        path: FilePath, *, fixed: Any = None, moving: Any = None, format: str | None = None
    ) -> Transform:
        """From a result folder, TransformParameters.N.txt, a field, or a file of ITK, ANTs, FSL or the like.

        fixed, moving: the images that a matrix of FLIRT was fitted to, its -ref and its -in.
        format: "flirt", "niftyreg" or "lta", where the file does not tell.
        """
        if format not in (None, *_core.MATRIX_FORMATS):
            raise Error(
                f"format is {format!r}. Give one of {_core.MATRIX_FORMATS}, or none for any other file."
            )
        with listening() as listener:
            native = _core.load_transform(path, format, _grid_of(fixed), _grid_of(moving), listener)
        return Transform(native, _kinds_of(fixed, moving))

    @staticmethod
    def from_matrix(matrix: ArrayLike, *, fixed: Any = None, moving: Any = None) -> Transform:
        """From a homogeneous matrix in LPS that takes fixed to moving points. Its last row may be left out.

        fixed, moving: images on whose grids its results, and those of its inverse, are to lie.
        """
        return _imported([affine_record(host_array(matrix))], "the matrix", fixed, moving)

    @staticmethod
    def from_simpleitk(transform: Any, *, fixed: Any = None, moving: Any = None) -> Transform:
        """From a linear transform, a B-spline, a field or a composite of those. See from_matrix()."""
        if not is_simpleitk(transform):
            raise TypeError(f"A {type(transform).__name__} is no transform of SimpleITK.")
        return _imported(records_of(transform), "the SimpleITK transform", fixed, moving)

    @staticmethod
    def from_field(field: Any, *, spacing: Numbers | None = None) -> Transform:
        """From an image of displacements along the LPS axes, x first, as displacements() gives it."""
        check_spacing_is_used(spacing, field)
        if kind_of(field) == "path":
            return Transform.load(by_path(field))
        if kind_of(field) == "array":
            field = Image(field, 1.0 if spacing is None else spacing, channels=True)
        return Transform(_core.field_transform(native_image_of(field)), (kind_of(field), ""))

    @staticmethod
    def chain(members: Iterable[Any]) -> Transform:
        """One transform of several, in the order of `warpix transform`: a point goes through the first first.

        A member is a Transform, a Result, a path for load(), or a transform of SimpleITK.
        """
        if is_path(members):
            raise TypeError("chain() takes a list of transforms. For a single file, use load().")
        own = [as_transform(member) for member in members]
        with listening() as listener:
            native = _core.join_transforms([member._native for member in own], listener)
        return Transform(native, (own[0]._kinds[0], own[-1]._kinds[1]))

    def __matmul__(self, first: Any) -> Transform:
        """As for matrices: a point goes through the right one first."""
        if not (isinstance(first, Transform) or is_simpleitk(first)):
            return NotImplemented
        return Transform.chain([first, self])

    def __rmatmul__(self, second: Any) -> Transform:
        return Transform.chain([self, second]) if is_simpleitk(second) else NotImplemented

    @property
    def dimension(self) -> int:
        return self._native.dimension

    @property
    def matrix(self) -> NDArray[np.float64] | None:
        """Homogeneous, in LPS, from fixed to moving points. None if the transform is not linear."""
        rows = _core.matrix_of(self._native)
        return None if rows is None else np.array(rows)

    @property
    def parameters(self) -> NDArray[np.float64]:
        """As in elastix's files: for a rigid transform the angles in radians, and then the translation.

        A linear chain or inverse has those of one affine transform. Any other chain has those of all its
        stages in turn, where a field and the inverse of a deformation have none.
        """
        return np.array(_core.parameters_of(self._native)[0])

    @property
    def center(self) -> NDArray[np.float64] | None:
        """The point that the parameters turn about. None if the transform is not linear."""
        center = _core.parameters_of(self._native)[1]
        return np.array(center) if center else None

    def inverse(self) -> Transform:
        """The other way. After register() its images lie on the moving image's grid."""
        return Transform(self._native.inverse(), self._kinds[::-1])

    def frame(self, number: int) -> Transform:
        """Of the transform of a series, that of one frame, for images and points without its last axis."""
        return Transform(_core.frame_of(self._native, number), self._kinds)

    def save(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        like: Any = None,
        fixed: Any = None,
        moving: Any = None,
    ) -> Path:
        """Writes a file as `warpix export` does, if the name ends like one, and returns its path.

        Any other name is a folder. It gets TransformParameters.N.txt for transformix, of which the last is
        returned.

        format: "itk", "ants", "flirt", "lta" or "niftyreg", where the ending does not tell.
        like: an image that gives the grid of a field.
        fixed, moving: the images of its results' side and of the other, if the transform does not know them.
        """
        with listening() as listener:
            if format is None and not _core.is_export_name(path):
                return self._native.save(path, self._grid_like(fixed if like is None else like), listener)
            grids = self._grid_like(like), _grid_of(fixed), _grid_of(moving)
            _core.export_transform(
                self._native, path, format, *grids, _files_of(like, fixed, moving), listener
            )
        return Path(path)

    @overload
    def apply(self, image: Any, *, output: FilePath, **options: Unpack[ApplyOptions]) -> Path: ...

    @overload
    def apply(self, image: FilePath, **options: Unpack[ApplyOptions]) -> Image: ...

    @overload
    def apply(self, image: ImageT, **options: Unpack[ApplyOptions]) -> ImageT: ...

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
        stages, grid = ", then ".join(_core.stages_of(self._native)), self._native.result_grid()
        what = f"inverse of ({stages})" if self._native.is_inverse else stages
        where = "" if grid is None else f"; results of {'x'.join(map(str, grid.size))} voxels"
        return f"<warpix.Transform in {self.dimension}-D: {what}{where}>"


def as_transform(given: Any) -> Transform:
    if isinstance(given, Transform):
        return given
    if isinstance(of_result := getattr(given, "transform", None), Transform):
        return of_result
    if is_path(given):
        return Transform.load(given)
    if is_simpleitk(given):
        return Transform.from_simpleitk(given)
    raise TypeError(
        f"A {type(given).__name__} is no transform. Give a warpix.Transform, a path, or a transform of "
        "SimpleITK. Transform.from_matrix() and from_field() take arrays."
    )


def from_itk_transform(transform: Any) -> Transform:
    """Of ITK or SimpleITK."""
    if not (is_simpleitk(transform) or hasattr(transform, "GetTransformTypeAsString")):
        raise TypeError(f"A {type(transform).__name__} is no transform of ITK or SimpleITK.")
    return _imported(records_of(transform), "the ITK transform", None, None)


def _grid_of(image: Any) -> _core.Grid | None:
    return None if image is None else native_grid_of(image)


def _kinds_of(fixed: Any, moving: Any) -> tuple[str, str]:
    return "" if fixed is None else kind_of(fixed), "" if moving is None else kind_of(moving)


def _imported(records: list[Record], name: str, fixed: Any, moving: Any) -> Transform:
    native = _core.itk_transform(records, name, _grid_of(fixed), _grid_of(moving))
    return Transform(native, _kinds_of(fixed, moving))


def _files_of(*images: Any) -> list[FilePath]:
    held: list[Any] = [image.array if isinstance(image, Image) else image for image in images]
    return [path for image in held if (path := image if is_path(image) else folder_of(image))]


def rows_of(points: ArrayLike, dimension: int) -> NDArray[np.float64]:
    array = np.array(host_array(points), dtype=np.float64, order="C")
    if array.shape[-1:] != (dimension,):
        raise Error(f"The points have the shape {array.shape}. Give rows of {dimension} coordinates.")
    return array.reshape(-1, dimension)
