"""The methods for a registration's images and masks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._objects import ClassT


def _methods_for(name: str, field: str, gives_all: bool) -> dict[str, Callable[..., Any]]:
    def held(self: Any) -> Any:
        return getattr(self._job, field)

    def put(self: Any, images: Any) -> Any:
        is_several = isinstance(images, list | tuple) or type(images).__name__ == "VectorOfImage"
        held(self)[:] = list(images) if is_several else [] if images is None else [images]
        return self

    def add(self: Any, image: Any) -> Any:
        held(self).append(image)
        return self

    def get(self: Any, index: int | None = None) -> Any:
        if index is not None:
            return held(self)[index]
        return tuple(held(self)) if gives_all else next(iter(held(self)), None)

    def remove(self: Any, index: int | None = None) -> Any:
        del held(self)[slice(None) if index is None else index]
        return self

    return {
        f"Set{name}": put,
        f"Add{name}": add,
        f"Get{name}": get,
        f"Remove{name}": remove,
        f"GetNumberOf{name}s": lambda self: len(held(self)),
    }


def with_image_lists(*, gives_all: bool) -> Callable[[ClassT], ClassT]:
    """Gives a class SetFixedImage, AddMovingMask and so on. Without an index, Get gives all or the first."""

    def add(target: ClassT) -> ClassT:
        for side in "Fixed", "Moving":
            for role in "Image", "Mask":
                for name, method in _methods_for(side + role, f"{side}_{role}s".lower(), gives_all).items():
                    setattr(target, name, method)
        return target

    return add
