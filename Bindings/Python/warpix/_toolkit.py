"""Images and matrices on a device, and one's own kernels. The manual's toolkit page holds here too."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import host_array
from ._core import Device, Error
from ._image import FilePath, Image, from_native, plain_array
from ._libraries import kind_of, native_image_of, refuse_array_beside_nibabel

Defines: TypeAlias = Mapping[str, object]


@functools.cache
def default_device() -> Device:
    """The queue of all that names no other: what WARPIX_DEVICE names, else the best GPU, else the CPU."""
    return Device()


class DeviceImage:
    """An image whose pixels are copied between the host and the device only when the other side asks."""

    def __init__(self, image: Any, device: Device | None = None) -> None:
        """From any kind of image."""
        if not isinstance(image, _core.DeviceImage):
            image = _core.DeviceImage(device or default_device(), native_image_of(image))
        self._native: _core.DeviceImage = image

    @staticmethod
    def zeros(
        size: Sequence[int], dtype: DTypeLike = np.float32, *, channels: int = 1, device: Device | None = None
    ) -> DeviceImage:
        """`size` has x first."""
        pixel_type = _core.pixel_type(np.dtype(dtype).name)
        return DeviceImage(_core.DeviceImage(device or default_device(), size, pixel_type, channels))

    @property
    def device(self) -> Device:
        return self._native.device()

    @property
    def size(self) -> tuple[int, ...]:
        return tuple(self._native.grid().size)

    def to_image(self) -> Image:
        """A copy on the host."""
        return from_native(self._native.to_host())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._native.to_host().array(), dtype)

    def pixel(self, index: Sequence[int], channel: int = 0) -> float:
        """`index` has x first."""
        return self._native.pixel(index, channel)

    def set_pixel(self, index: Sequence[int], value: float, channel: int = 0) -> None:
        self._native.set_pixel(index, value, channel)

    def fill(self, value: float) -> None:
        self._native.fill(value)

    def move_to(self, device: Device) -> None:
        self._native.move_to(device)

    def __add__(self, other: DeviceImage) -> DeviceImage:
        return DeviceImage(_core.add(self._native, other._native))

    def __sub__(self, other: DeviceImage) -> DeviceImage:
        return DeviceImage(_core.subtract(self._native, other._native))

    def __mul__(self, other: DeviceImage) -> DeviceImage:
        return DeviceImage(_core.multiply(self._native, other._native))


def _in_three(values: Sequence[int], filler: int) -> list[int]:
    if len(values) not in (2, 3):
        raise Error(
            f"A matrix has rows and columns, and may have slices before them, unlike {tuple(values)}."
        )
    return [filler, *values][-3:]


class DeviceMatrix:
    """A 2-D or 3-D array on a device. Shapes and places are in NumPy's order."""

    def __init__(
        self, values: ArrayLike | _core.DeviceMatrix, device: Device | None = None, *, pitched: bool = False
    ) -> None:
        if isinstance(values, _core.DeviceMatrix):
            self._native, self._axes = values, 2
            return
        array = plain_array(values)
        self._native = _core.DeviceMatrix(
            device or default_device(), _in_three(array.shape, 1), array.dtype.name, pitched
        )
        self._axes = array.ndim
        self.write(array)

    @property
    def device(self) -> Device:
        return self._native.device()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape()[-self._axes :])

    @property
    def pitch(self) -> int:
        """The elements from one row to the next."""
        return self._native.pitch()

    def write(self, values: ArrayLike, at: Sequence[int] = (0, 0)) -> None:
        array = np.ascontiguousarray(plain_array(values))
        self._native.write(array, _in_three(array.shape, 1), _in_three(at, 0))

    def read(self, shape: Sequence[int] | None = None, at: Sequence[int] = (0, 0)) -> NDArray[Any]:
        wanted = self.shape if shape is None else shape
        return np.reshape(self._native.read(_in_three(wanted, 1), _in_three(at, 0)), wanted)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)

    def zero(self) -> None:
        self._native.zero()

    def move_to(self, device: Device) -> None:
        self._native.move_to(device)


@dataclass(frozen=True)
class LocalMemory:
    """The argument for a __local pointer."""

    bytes: int


def _argument_of(value: object) -> _core.KernelArgument:
    if isinstance(value, DeviceImage | DeviceMatrix):
        return _core.KernelArgument(value._native)
    if isinstance(value, LocalMemory):
        return _core.KernelArgument.local(value.bytes)
    if isinstance(value, int | np.integer):
        return _core.KernelArgument(int(value))
    if isinstance(value, float | np.floating):
        return _core.KernelArgument(float(value))
    if isinstance(value, np.ndarray | np.void):
        return _core.KernelArgument.of_bytes(value.tobytes())
    raise TypeError(
        f"A kernel takes no {type(value).__name__}. Give a DeviceImage, a DeviceMatrix or a number."
    )


def _options_of(defines: Defines | None, folders: Sequence[FilePath]) -> _core.ProgramOptions:
    texts = {name: str(int(it) if isinstance(it, bool) else it) for name, it in (defines or {}).items()}
    return _core.ProgramOptions(texts, folders)


class KernelManager:
    """Builds OpenCL C 1.2, and launches its kernels by name. It needs an OpenCL device."""

    def __init__(self, device: Device | None = None) -> None:
        self._native = _core.KernelManager(device or default_device())

    def load_source(
        self, source: str, *, defines: Defines | None = None, include_folders: Sequence[FilePath] = ()
    ) -> None:
        self._native.load_source(source, _options_of(defines, include_folders))

    def load_file(
        self, path: FilePath, *, defines: Defines | None = None, include_folders: Sequence[FilePath] = ()
    ) -> None:
        self._native.load_file(path, _options_of(defines, include_folders))

    @property
    def kernel_names(self) -> list[str]:
        return self._native.kernel_names()

    def launch(
        self, kernel: str, items: Sequence[int], *arguments: object, group: Sequence[int] = ()
    ) -> None:
        """`items` and `group` have x first. An array is passed as its bytes, for a vector or a struct."""
        self._native.launch(kernel, _core.Launch(items, group), list(map(_argument_of, arguments)))

    def move_to(self, device: Device) -> None:
        self._native.move_to(device)


def on_device(image: Any, device: Device | None = None) -> _core.DeviceImage:
    return (image if isinstance(image, DeviceImage) else DeviceImage(image, device))._native


def weights_on(device: Device, weights: Any, image: Any, stacked: int = 0) -> _core.DeviceImage:
    """A bare array has the image's axis order after its first `stacked` axes, and no channels."""
    if kind_of(weights) != "array":
        refuse_array_beside_nibabel(kind_of(weights), kind_of(image))
        return on_device(weights, device)
    weights = host_array(weights)
    if kind_of(image) == "nibabel":
        weights = weights.transpose(*range(stacked), *reversed(range(stacked, weights.ndim)))
    return on_device(Image(weights, channels=False), device)


def per_axis(values: Any) -> list[Any]:
    return list(np.atleast_1d(host_array(values)).tolist())


def member_named(members: Any, name: str, what: str) -> Any:
    """Of a native enumeration."""
    if name not in members.__members__:
        raise Error(f"There is no {what} {name!r}. Choose from: {', '.join(members.__members__)}.")
    return members[name]
