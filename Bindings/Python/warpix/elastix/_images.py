"""The images that scripts pass."""

from typing import Any

from .. import _core
from .._image import pixel_type_of
from .._libraries import as_image, is_path, kind_of, result_kind_of


def taken(image: Any) -> tuple[Any, str]:
    """The image, converted once for all its uses, and the kind of its results. A filter gives its output."""
    if hasattr(image, "GetOutput"):
        image.Update()
        image = image.GetOutput()
    return as_image(image) if kind_of(image) in ("itk", "SimpleITK") else image, result_kind_of(image)


def type_of(image: Any) -> _core.PixelType | None:
    if is_path(image):
        return _core.Source.open(image).pixel_type
    return pixel_type_of(as_image(image).array.dtype)
