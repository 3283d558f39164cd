"""Filters in 1 to 5 dimensions, with replicated edges.

A DeviceImage gives a DeviceImage, and any other image one of its own kind. Values for each axis have x
first, and one value serves all. The result has the input's pixel type unless `dtype` gives another.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from . import _core
from ._image import from_native, pixel_type_of
from ._libraries import in_kind, result_kind_of
from ._messages import warn
from ._toolkit import DeviceImage, member_named, on_device, per_axis, weights_on

__all__ = ["convolve", "copy", "gaussian", "mean"]


def _like(image: Any, filtered: tuple[_core.DeviceImage, list[str]]) -> Any:
    result, warnings = filtered
    warn(warnings)
    if isinstance(image, DeviceImage):
        return DeviceImage(result)
    return in_kind(result_kind_of(image), from_native(result.to_host()))


def mean(image: Any, radius: int | Sequence[int], *, dtype: DTypeLike | None = None) -> Any:
    return _like(image, _core.mean(on_device(image), per_axis(radius), pixel_type_of(dtype)))


def gaussian(
    image: Any,
    sigma: float | Sequence[float],
    *,
    dtype: DTypeLike | None = None,
    kind: Literal["sampled", "itk_recursive"] = "sampled",
) -> Any:
    """`sigma` is in the units of the spacing."""
    shape = member_named(_core.GaussianKind, kind, "Gaussian")
    return _like(image, _core.gaussian(on_device(image), per_axis(sigma), pixel_type_of(dtype), shape))


def convolve(image: Any, kernel: Any, *, dtype: DTypeLike | None = None) -> Any:
    """`kernel` is an image, or one of the windows "cross", "cube", "mean" and "gauss"."""
    source = on_device(image)
    if isinstance(kernel, str) and kernel in _core.WindowKind.__members__:
        weights = _core.window(source.device(), _core.WindowKind[kernel], len(source.grid().size))
    else:
        weights = weights_on(source.device(), kernel, image)
    return _like(image, _core.convolve(source, weights, pixel_type_of(dtype)))


def copy(image: Any, *, dtype: DTypeLike | None = None) -> Any:
    return _like(image, _core.copy(on_device(image), pixel_type_of(dtype)))
