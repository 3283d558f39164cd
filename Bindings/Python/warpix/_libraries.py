"""Images of other libraries, to and from ours. None is imported unless the caller has done so."""

import importlib
import os
import sys
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import is_array, is_tensor
from ._core import Error
from ._image import (
    Image,
    Numbers,
    grid_of,
    native_source_of,
    opened,
    placed_on,
    read_options,
    to_native,
    unloaded,
)
from ._lazy import by_path, is_lazy
from ._messages import warn

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MILLIMETRES_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
SECONDS_PER_UNIT = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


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
    if not hasattr(result, "__array__"):  # numpy.asarray() takes an itk.VectorImage for one object
        result.__array_interface__ = itk.array_view_from_image(result).__array_interface__
    return result


def with_axes_reversed(array: NDArray[Any], axes: int) -> NDArray[Any]:
    """Between nibabel's order and ours. Any channels stay last."""
    return np.asarray(array).transpose(*reversed(range(axes)), *range(axes, len(array.shape)))


def _warn_of_other_form(image: Any) -> None:
    if not hasattr(image, "get_qform") or not (image.header["qform_code"] and image.header["sform_code"]):
        return
    size = (*image.shape, 1, 1)[:3]
    corners = np.array([(*np.multiply(corner, np.subtract(size, 1)), 1) for corner in np.ndindex(2, 2, 2)])
    shift = np.linalg.norm(corners @ (image.get_qform() - image.get_sform()).T, axis=1).max()
    if shift >= min(image.header.get_zooms()[:3]) / 10:
        warn(
            [
                f"{image.get_filename() or 'A nibabel image'}: its qform and sform differ by up to "
                f"{shift:.3g} mm. Its affine is used, as in nibabel, so the same file by its path may lie "
                "elsewhere. Copy the right one over the other."
            ]
        )


def _forms_of(image: Any) -> tuple[int, int, list[float] | None, bool]:
    """The codes, and the way from the sform's world, which is nibabel's, to the qform's."""
    (qform, qform_code), (sform, sform_code) = image.get_qform(coded=True), image.get_sform(coded=True)
    if not (qform_code and sform_code) or np.allclose(qform, sform, atol=1e-3) or not np.linalg.det(sform):
        return qform_code, sform_code, None, not sform_code
    to_qform = RAS_TO_LPS @ qform @ np.linalg.inv(sform) @ RAS_TO_LPS
    return qform_code, sform_code, to_qform[:3].ravel().tolist(), False


def _set_forms(result: Any, forms: tuple[int, int, list[float] | None, bool]) -> None:
    qform_code, sform_code, to_other, follows_qform = forms
    own = other = result.affine.copy()
    if to_other:
        other = RAS_TO_LPS @ np.vstack([np.reshape(to_other, (3, 4)), [0, 0, 0, 1]]) @ RAS_TO_LPS @ own
    if qform_code or sform_code:
        result.set_qform(own if follows_qform else other, qform_code)
        result.set_sform(other if follows_qform else own, sform_code)


def _from_nibabel(image: Any) -> Image:
    _warn_of_other_form(image)
    array = np.asanyarray(image.dataobj)
    if isinstance(array, np.memmap):  # its file may change
        array = np.array(array)
    channels = array.dtype.names is not None or array.ndim == 5
    if array.dtype.names is not None:
        array = np.stack([array[name] for name in array.dtype.names], axis=-1)
    if array.ndim - channels == 4 and array.shape[3] == 1:  # one time point is a volume, as in a file
        array = array[:, :, :, 0]
    axes = array.ndim - channels
    if image.affine is None or axes > 4:
        raise Error("The nibabel image has no affine, or more than four axes. Pass it as a warpix.Image.")
    is_nifti = hasattr(image.header, "get_xyzt_units")
    unit, time_unit = image.header.get_xyzt_units() if is_nifti else ("mm", "unknown")
    seconds = SECONDS_PER_UNIT.get(time_unit)
    affine = RAS_TO_LPS @ image.affine * MILLIMETRES_PER_UNIT.get(unit, 1.0)
    steps, origin = np.eye(4), np.zeros(4)
    steps[:3, :3], origin[:3] = affine[:3, :3], affine[:3, 3]
    if axes == 4:
        steps[3, 3] = float(image.header.get_zooms()[3] or 1.0) * (seconds or 1.0)
    spacing = np.linalg.norm(steps, axis=0)[:axes]
    ordered = with_axes_reversed(array, axes)
    result = Image(ordered, spacing, origin[:axes], steps[:axes, :axes] / spacing, channels=channels)
    result._tags = _core.Tags(_forms_of(image) if is_nifti else None, (3, seconds) if axes == 4 else None)
    return result


def _to_nibabel(image: Image) -> Any:
    axes = len(image.size)
    inside = min(axes, 3)
    affine = np.eye(4)
    affine[:inside, :inside] = (image.direction * image.spacing)[:inside, :inside]
    affine[:inside, 3] = image.origin[:inside]
    array = with_axes_reversed(image.array, axes)
    if image.is_colour and array.dtype == np.uint8:
        colours = [(name, np.uint8) for name in "RGBA"[: array.shape[-1]]]
        array = np.ascontiguousarray(array).view(colours)[..., 0]
    elif image.has_channels:  # NIfTI keeps them on its fifth axis
        array = array.reshape(*image.size, *[1] * (4 - axes), -1)
    result = sys.modules["nibabel"].Nifti1Image(array, RAS_TO_LPS @ affine, dtype=array.dtype)
    forms, time = (image._tags.forms, image._tags.time) if image._tags else (None, None)
    if forms:
        _set_forms(result, forms)
    seconds = time[1] if time and axes == 4 else None
    time_unit = next(
        (name for name, size in SECONDS_PER_UNIT.items() if size == seconds), "sec" if seconds else None
    )
    result.header.set_xyzt_units("mm", time_unit)
    if array.ndim == 5:
        result.header.set_intent("vector")
    if axes == 4:
        result.header["pixdim"][4] = image.spacing[3] / SECONDS_PER_UNIT.get(time_unit or "", 1.0)
    return result


_CONVERTERS = {
    "SimpleITK": (_from_simpleitk, _to_simpleitk),
    "itk": (_from_itk, _to_itk),
    "nibabel": (_from_nibabel, _to_nibabel),
}


def is_path(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike)


def _is_on_device(image: object) -> bool:
    return isinstance(getattr(image, "_native", None), _core.DeviceImage)


def kind_of(image: object) -> str:
    """One of "array", "path" and the libraries' names, or else "warpix"."""
    if isinstance(image, np.ndarray):
        return "array"
    if is_path(by_path(image)):
        return "path"
    if isinstance(image, Image) or _is_on_device(image):
        return "warpix"
    libraries = (base.__module__.partition(".")[0] for base in type(image).__mro__)
    library = next((name for name in libraries if name in _CONVERTERS), None)
    if library and not getattr(image, "is_proxy", False):  # the dataobj of a nibabel image is an array
        return library
    return "array" if is_lazy(image) or is_array(image) else "warpix"


def result_kind_of(image: object) -> str:
    """For in_kind(). Of all bare arrays, only PyTorch's come back as they went in."""
    return "tensor" if is_tensor(image) else kind_of(image)


def is_in_memory(image: object) -> bool:
    if isinstance(image, Image):
        image = image.array
    return kind_of(image) != "path" and not (kind_of(image) == "array" and is_lazy(image))


def in_kind(kind: str, image: Image) -> Any:
    """Results come in the kind of image that was given, and as a warpix.Image for a path."""
    if kind in _CONVERTERS:
        importlib.import_module(kind)  # a result may have come from another process
        return _CONVERTERS[kind][1](image)
    return array_in_kind(kind, image.array) if kind in ("array", "tensor") else image


def array_in_kind(kind: str, array: NDArray[Any]) -> Any:
    return importlib.import_module("torch").from_numpy(array) if kind == "tensor" else array


def refuse_array_beside_nibabel(*kinds: str) -> None:
    """For arrays that lie on no image's grid, and so have no order to follow."""
    if "array" in kinds and "nibabel" in kinds:
        raise Error(
            "A bare array beside a nibabel image does not say where it lies, or whether x or z comes first. "
            "Give it as nibabel.Nifti1Image(array, affine), or as a warpix.Image."
        )


def has_x_first(owner: str, *others: str) -> bool:
    """Of a bare array on the grid of an image of the kind `owner`, among images of other kinds."""
    if owner == "path":
        refuse_array_beside_nibabel("array", *others)
    return owner == "nibabel"


def on_grid(values: Any, grid: _core.Grid, x_first: bool, owner: str) -> Image:
    """A further axis holds the channels."""
    array, axes = unloaded(values), len(grid.size)
    shape = tuple(grid.size if x_first else grid.size[::-1])
    if shape not in (array.shape, array.shape[:-1]):
        raise Error(
            f"An array of shape {array.shape} does not say where it lies in the {owner} image, which has the "
            f"shape {shape}. Give it as a warpix.Image."
        )
    return placed_on(grid, with_axes_reversed(array, axes) if x_first else array)


def check_spacing_is_used(spacing: Numbers | None, *images: object) -> None:
    if spacing is not None and "array" not in map(kind_of, images):
        raise Error("spacing= is for bare arrays, and these images have their own. Leave it out.")


def _image_of(image: Any, spacing: Numbers | None) -> Image:
    if isinstance(image, Image):
        return image
    if _is_on_device(image):
        return cast("Image", image.to_image())
    kind = kind_of(image)
    if kind == "path":
        return Image.read(image)
    if kind == "array":
        bare = Image(image, 1.0 if spacing is None else spacing)
        if spacing is None:
            bare._tags = grid_of(bare).unplaced().tags
        return bare
    if kind in _CONVERTERS:
        return _CONVERTERS[kind][0](image)
    raise TypeError(
        f"A {type(image).__name__} is no image. Give a path, an array of NumPy, PyTorch, Zarr or the like, "
        "a warpix.Image, or an image of SimpleITK, ITK or nibabel."
    )


def as_image(image: Any, spacing: Numbers | None = None) -> Image:
    """Any kind of image as a warpix.Image. `spacing` is for a bare array."""
    check_spacing_is_used(spacing, image)
    return _image_of(image, spacing)


def native_image_of(image: Any, spacing: Numbers | None = None) -> _core.Image:
    return opened(image).read() if kind_of(image) == "path" else to_native(_image_of(image, spacing))


def native_grid_of(image: Any, spacing: Numbers | None = None) -> _core.Grid:
    return opened(image).grid if kind_of(image) == "path" else grid_of(_image_of(image, spacing))


def source_of(
    image: Any, name: str, spacing: Numbers | None = None, labels: bool | None = None
) -> _core.Source:
    """For a job, which gives a file's warnings itself."""
    if kind_of(image) == "path":
        return _core.Source.open(by_path(image), read_options(labels=labels))
    return native_source_of(_image_of(image, spacing), name)
