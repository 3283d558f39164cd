"""SimpleElastix's functions for parameter maps, and its filters' methods for them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from .._core import Error
from .._image import FilePath
from .._parameters import Parameters, words_of
from ._default_maps import default_map
from ._maps import ParameterMap, chosen, maps_in, printed, read_maps, write_maps


class VectorOfParameterMap(list[ParameterMap]):
    """It takes copies, since scripts change one map and append it again."""

    def __init__(self, maps: Any = ()) -> None:
        super().__init__([ParameterMap() for _ in range(maps)] if isinstance(maps, int) else maps_in(maps))

    def append(self, parameters: Parameters) -> None:
        super().append(ParameterMap(parameters))

    push_back = append

    def size(self) -> int:
        return len(self)


def GetDefaultParameterMap(
    transform: str, numberOfResolutions: int = 4, finalGridSpacingInPhysicalUnits: float = 8.0
) -> ParameterMap:
    return default_map(transform, numberOfResolutions, finalGridSpacingInPhysicalUnits)


def ReadParameterFile(filename: FilePath) -> ParameterMap:
    return read_maps(filename)[0]


def WriteParameterFile(parameterMap: Parameters, filename: FilePath) -> None:
    write_maps(parameterMap, filename)


def PrintParameterMap(maps: Any) -> None:
    print(printed(maps_in(maps)))


class HolderOfMaps:
    """Each filter has its own names for these methods. Where one takes an index first, it is optional."""

    _maps: list[ParameterMap]

    ReadParameterFile = staticmethod(ReadParameterFile)
    WriteParameterFile = staticmethod(WriteParameterFile)

    def GetName(self) -> str:
        return type(self).__name__

    def PrintParameterMap(self, maps: Any = None) -> None:
        PrintParameterMap(self._maps if maps is None else maps)

    def _set_maps(self, maps: Any) -> Self:
        self._maps = maps_in(maps)
        return self

    def _add_map(self, parameters: Parameters) -> Self:
        self._maps.append(ParameterMap(parameters))
        return self

    def _get_maps(self) -> tuple[ParameterMap, ...]:
        return tuple(maps_in(self._maps))

    def _count_maps(self) -> int:
        return len(self._maps)

    def _set_key(self, *arguments: Any) -> Self:
        *index, key, values = arguments
        for own in chosen(self._maps, index):
            own[key] = values
        return self

    def _add_to_key(self, *arguments: Any) -> Self:
        *index, key, values = arguments
        for own in chosen(self._maps, index):
            own[key] = (*own.get(key, ()), *words_of(values))
        return self

    def _get_key(self, *arguments: Any) -> tuple[str, ...]:
        *index, key = arguments
        if len(maps := chosen(self._maps, index)) != 1:
            raise Error(f"There are {len(maps)} parameter maps. Give the index of one before {key}.")
        return words_of(maps[0].get(key, ()))

    def _remove_key(self, *arguments: Any) -> Self:
        *index, key = arguments
        for own in chosen(self._maps, index):
            own.erase(key)
        return self

    if TYPE_CHECKING:  # for the methods from with_settings()

        def __getattr__(self, name: str) -> Any: ...
