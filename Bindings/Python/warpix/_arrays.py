"""Arrays of any library that offers NumPy's protocols or DLPack. None is imported for that."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Error

HOST_MEMORY = (1, 3, 11)  # DLPack's device types: plain, and pinned by CUDA or ROCm


def is_array(thing: object) -> bool:
    return any(hasattr(thing, name) for name in ("__array__", "__array_interface__", "__dlpack__"))


def is_tensor(thing: object) -> bool:
    """Of PyTorch."""
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].Tensor)


def _converted(values: Any) -> NDArray[Any]:
    if getattr(values, "requires_grad", False):
        values = values.detach()
    if is_tensor(values) and values.is_floating_point() and values.element_size() < 4:
        values = values.float()  # NumPy has no bfloat16
    if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        return np.from_dlpack(values)
    array = np.asarray(values)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def host_array(values: Any) -> NDArray[Any]:
    """As numpy.asarray(), and like that without a copy where none is needed."""
    if not is_array(values):
        return np.asarray(values)
    name = type(values).__name__
    try:
        if not hasattr(values, "__dlpack_device__") or values.__dlpack_device__()[0] in HOST_MEMORY:
            return _converted(values)
    except (BufferError, RuntimeError, TypeError, ValueError) as problem:
        raise Error(f"The {name} cannot be read as an array: {problem}") from problem
    raise Error(f"The {name} is on a GPU. Call its .cpu(), or copy it to the host as its library does.")
