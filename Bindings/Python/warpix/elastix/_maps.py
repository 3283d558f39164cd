"""Parameter maps, and their files."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from .. import _core
from .._core import Error
from .._image import FilePath
from .._libraries import is_path
from .._parameters import read_parameters, text_of, words_of
from .._transform import Transform

LINK_KEY, OLD_LINK_KEY = "InitialTransformParameterFileName", "InitialTransformParametersFileName"
NO_LINK = "NoInitialTransform"
_OTHER_SPELLING = {LINK_KEY: OLD_LINK_KEY, OLD_LINK_KEY: LINK_KEY}


class ParameterMap(dict[str, Any]):
    """From keys to tuples of strings, whatever values are put in.

    Scripts name the initial transform's file by either spelling of its key, so the two stand for each other.
    """

    external: Transform | None = None  # of an ExternalTransform

    def __init__(self, entries: Any = ()) -> None:
        super().__init__((key, words_of(values)) for key, values in dict(entries).items())
        self.external = getattr(entries, "external", None)

    def __setitem__(self, key: str, values: object) -> None:
        super().__setitem__(key, words_of(values))
        if (other := _OTHER_SPELLING.get(key)) and other in self:
            super().__setitem__(other, self[key])

    def __missing__(self, key: str) -> Any:
        if (other := _OTHER_SPELLING.get(key)) and other in self:
            return self[other]
        raise KeyError(key)

    def asdict(self) -> dict[str, Any]:
        return dict(self)

    def has_key(self, key: str) -> bool:
        return key in self

    def erase(self, key: str) -> None:
        self.pop(key, None)

    def size(self) -> int:
        return len(self)


def maps_in(given: Any) -> list[ParameterMap]:
    """Copies of a map, of several, or of those in a parameter object, which may be itk-elastix's own."""
    if hasattr(given, "GetNumberOfParameterMaps"):
        given = [given.GetParameterMap(index) for index in range(given.GetNumberOfParameterMaps())]
    maps = [given] if hasattr(given, "items") or not isinstance(given, Iterable) else list(given)
    if not all(hasattr(own, "items") for own in maps):
        raise TypeError(
            f"A {type(given).__name__} holds no parameter maps. Give a ParameterObject, a dict or a list "
            "of dicts."
        )
    return [ParameterMap(own) for own in maps]


def chosen(maps: list[ParameterMap], index: Sequence[int]) -> list[ParameterMap]:
    """For methods whose first argument, an index, is optional."""
    return [maps[index[0]]] if index else maps


def printed(maps: Iterable[ParameterMap]) -> str:
    texts = (textwrap.indent(text_of(own), "  ") for own in maps)
    return "".join(f"ParameterMap {index}: \n{text}" for index, text in enumerate(texts))


def _listed(paths: Any) -> list[FilePath]:
    return [paths] if is_path(paths) else list(paths)


def read_maps(paths: Any) -> list[ParameterMap]:
    return [ParameterMap(read_parameters(path)) for path in _listed(paths)]


def write_maps(given: Any, paths: Any) -> None:
    """The file of a transform names the one before it."""
    maps, paths = maps_in(given), _listed(paths)
    if len(maps) != len(paths):
        raise Error(f"There are {len(maps)} parameter maps and {len(paths)} file names. Give one for each.")
    if any(own.external for own in maps):
        raise Error(
            "An ExternalTransform is only in memory. To get it as a file, register with an output directory."
        )
    for own, before in zip(maps[1:], paths, strict=False):
        if "TransformParameters" in own:
            own[OLD_LINK_KEY] = os.fspath(before)  # every elastix reads this spelling
    for path, text in zip(paths, [text_of(own) for own in maps], strict=True):
        _core.write_parameters(path, text)
