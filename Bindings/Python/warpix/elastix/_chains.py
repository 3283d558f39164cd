"""Between transforms and their parameter maps."""

from __future__ import annotations

import os
from typing import Any

from .. import _core
from .._core import Error
from .._image import FilePath
from .._messages import listening
from .._parameters import text_of
from .._transform import Transform, from_itk_transform
from ._maps import LINK_KEY, NO_LINK, OLD_LINK_KEY, ParameterMap, maps_in

EXTERNAL = ("ExternalTransform",)


def link_count(transform: Transform) -> int:
    return len(_core.stages_of(transform._native))


def maps_of(transform: Transform, first: int = 0) -> list[ParameterMap]:
    """Of its links from that one on. They name no files."""
    maps = [ParameterMap(entries) for entries in _core.maps_of(transform._native, first)]
    for own in maps:
        if "ImageCoordinates" in own:  # else the older spelling tells which coordinates it has
            own[LINK_KEY] = own.pop(OLD_LINK_KEY)
    return maps


def imported(given: Any) -> Transform:
    return given if isinstance(given, Transform) else from_itk_transform(given)


def external_map(transform: Transform) -> ParameterMap:
    """For a transform that keys cannot express."""
    own = ParameterMap({"Transform": EXTERNAL, "NumberOfParameters": 0, LINK_KEY: NO_LINK})
    own.external = transform
    return own


def _identity_with(keys: ParameterMap, dimension: int) -> ParameterMap:
    own = ParameterMap(keys)
    own.update(
        Transform="TranslationTransform", HowToCombineTransforms="Compose", NumberOfParameters=dimension
    )
    own["TransformParameters"], own[LINK_KEY] = [0] * dimension, NO_LINK
    return own


def transform_of(
    given: Any, dimension: int | None = None, instead: Transform | None = None, file: FilePath = ""
) -> Transform:
    """Each map follows the one before it, whichever file it names. The last gives the grid.

    dimension: for maps that do not tell it.
    file: that of a single map, beside which its predecessors may lie.
    instead: replaces the maps' own transforms.
    """
    maps, first = maps_in(given), instead
    if first is None and maps and maps[0].get("Transform") == EXTERNAL:
        if (first := maps[0].external) is None:
            raise Error(
                "This copy of an ExternalTransform's map has lost its transform. Pass the map itself."
            )
        maps[0] = _identity_with(maps[0], first.dimension)
    elif first is not None:
        maps = [_identity_with(own, first.dimension) for own in maps[-1:]]
    if maps and (dimension := first.dimension if first else dimension):
        maps[-1].setdefault("FixedImageDimension", dimension)
    texts = [
        _core.ParameterText(text_of(own), os.fspath(file) or f"ParameterMap {index}")
        for index, own in enumerate(maps)
    ]
    with listening() as listener:
        return Transform(_core.transform_of_maps(texts, first._native if first else None, listener))
