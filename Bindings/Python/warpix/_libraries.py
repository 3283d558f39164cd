"""Images of other libraries, to and from ours. None is imported unless the caller has done so."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import Error
from ._image import Image, Numbers, from_native, grid_of, to_native

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MILLIMETRES_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def _from_simpleitk(image: Any) -> Image:
    array = sys.modules["SimpleITK"].GetArrayFromImage(image)
    channels = array.ndim > image.GetDimension()
    return Image(array, image.GetSpacing(), image.GetOrigin(), image.GetDirection(), channels=channels)


def _to_simpleitk(image: Image) -> Any:
    result = sys.modules["SimpleITK"].GetImageFromArray(image.array, isVector=image.has_channels)
    result.SetSpacing(image.spacing)
    result.SetOrigin(image.origin)
    result.SetDirection(image.direction.ravel().tolist())
    return result


def _from_itk(image: Any) -> Image:
    itk = sys.modules["itk"]
    array = itk.array_from_image(image)
    origin = image.TransformIndexToPhysicalPoint(image.GetBufferedRegion().GetIndex())
    direction = itk.array_from_matrix(image.GetDirection())
    channels = array.ndim > image.GetImageDimension()
    return Image(array, tuple(image.GetSpacing()), tuple(origin), direction, channels=channels)


def _to_itk(image: Image) -> Any:
    itk = sys.modules["itk"]
    result = itk.image_from_array(image.array, is_vector=image.has_channels)
    result.SetSpacing(image.spacing)
    result.SetOrigin(image.origin)
    result.SetDirection(itk.matrix_from_array(np.ascontiguousarray(image.direction)))
    return result


def _from_nibabel(image: Any) -> Image:
    array = np.asanyarray(image.dataobj)
    channels = array.dtype.names is not None or array.ndim == 5
    if array.dtype.names is not None:
        array = np.stack([array[name] for name in array.dtype.names], axis=-1)
    if array.ndim - channels == 4 and array.shape[3] == 1:  # one time point is a volume, as in a file
        array = array[:, :, :, 0]
    axes = array.ndim - channels
    if image.affine is None or axes > 4:
        raise Error("The nibabel image has no affine, or more than four axes. Pass it as a warpix.Image.")
    unit = image.header.get_xyzt_units()[0] if hasattr(image.header, "get_xyzt_units") else "mm"
    affine = RAS_TO_LPS @ image.affine * MILLIMETRES_PER_UNIT.get(unit, 1.0)
    steps, origin = np.eye(4), np.zeros(4)
    steps[:3, :3], origin[:3] = affine[:3, :3], affine[:3, 3]
    if axes == 4:
        steps[3, 3] = image.header.get_zooms()[3] or 1.0
    spacing = np.linalg.norm(steps, axis=0)[:axes]
    ordered = array.transpose(*reversed(range(axes)), *range(axes, array.ndim))
    return Image(ordered, spacing, origin[:axes], steps[:axes, :axes] / spacing, channels=channels)


def _to_nibabel(image: Image) -> Any:
    axes = len(image.size)
    inside = min(axes, 3)
    affine = np.eye(4)
    affine[:inside, :inside] = (image.direction * image.spacing)[:inside, :inside]
    affine[:inside, 3] = image.origin[:inside]
    array = image.array.transpose(*reversed(range(axes)), *range(axes, image.array.ndim))
    if image.is_colour and array.dtype == np.uint8:
        colours = [(name, np.uint8) for name in "RGBA"[: array.shape[-1]]]
        array = np.ascontiguousarray(array).view(colours)[..., 0]
    elif image.has_channels:  # NIfTI keeps them on its fifth axis
        array = array.reshape(*image.size, *[1] * (4 - axes), -1)
    result = sys.modules["nibabel"].Nifti1Image(array, RAS_TO_LPS @ affine, dtype=array.dtype)
    result.header.set_xyzt_units("mm")
    if array.ndim == 5:
        result.header.set_intent("vector")
    if axes == 4:
        result.header["pixdim"][4] = image.spacing[3]
    return result


_CONVERTERS = {
    "SimpleITK": (_from_simpleitk, _to_simpleitk),
    "itk": (_from_itk, _to_itk),
    "nibabel": (_from_nibabel, _to_nibabel),
}


def _converters_of(image: object) -> tuple[Callable[[Any], Image], Callable[[Image], Any]] | None:
    libraries = (kind.__module__.partition(".")[0] for kind in type(image).__mro__)
    return next((_CONVERTERS[name] for name in libraries if name in _CONVERTERS), None)


def is_path(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike)


def as_image(image: Any, spacing: Numbers | None = None) -> Image:
    """Any kind of image as a warpix.Image. `spacing` is for a bare array."""
    if isinstance(image, Image):
        return image
    if is_path(image):
        return Image.read(image)
    if converters := _converters_of(image):
        return converters[0](image)
    if not isinstance(image, np.ndarray):
        raise TypeError(
            f"A {type(image).__name__} is no image. Give a path, a NumPy array, a warpix.Image, "
            "or an image of SimpleITK, ITK or nibabel."
        )
    return Image(image, 1.0 if spacing is None else spacing)


def native_image_of(image: Any, spacing: Numbers | None = None) -> _core.Image:
    return _core.read_image(image) if is_path(image) else to_native(as_image(image, spacing))


def native_grid_of(image: Any, spacing: Numbers | None = None) -> _core.Grid:
    return _core.read_grid(image) if is_path(image) else grid_of(as_image(image, spacing))


def converter_to_kind_of(model: object) -> Callable[[_core.Image], Any]:
    """Results come in the kind of image that was given, and as a warpix.Image for a path."""
    if isinstance(model, np.ndarray):
        return lambda native: native.array()
    if converters := _converters_of(model):
        return lambda native: converters[1](from_native(native))
    return from_native
