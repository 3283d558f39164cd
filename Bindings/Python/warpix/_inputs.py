"""What a result remembers of its inputs, for its picture and its report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _core
from ._image import Numbers, read_options
from ._libraries import is_path


def reading_of(options: Mapping[str, Any], prefix: str = "") -> _core.ReadOptions:
    return read_options(*(options.get(prefix + key) for key in ("channel", "voxel_size", "orientation")))


def remembered(image: Any) -> Any:
    """The working folder may change."""
    return Path(image).absolute() if is_path(image) else image


@dataclass(frozen=True, eq=False)
class Inputs:
    """The caller's own objects and no copies, so they show later changes. source_of() opens each."""

    fixed: Any
    moving: Any
    fixed_mask: Any  # None without one; a bare array has become an Image on the fixed grid
    spacing: Numbers | None  # of bare arrays
    reading: _core.ReadOptions  # for the sides that have none of their own
    fixed_reading: _core.ReadOptions
    moving_reading: _core.ReadOptions
