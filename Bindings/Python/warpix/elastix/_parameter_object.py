"""itk-elastix's list of parameter maps."""

from __future__ import annotations

from typing import Any

from .._image import FilePath
from .._parameters import Parameters, words_of
from ._default_maps import default_map
from ._maps import ParameterMap, chosen, maps_in, printed, read_maps, write_maps
from ._objects import ItkObject


class ParameterObject(ItkObject):
    """A list of maps from keys to tuples of strings. Where a method takes an index first, it is optional."""

    def __init__(self) -> None:
        self._maps: list[ParameterMap] = []

    @staticmethod
    def GetDefaultParameterMap(
        transformName: str, numberOfResolutions: int = 4, finalGridSpacingInPhysicalUnits: float = 10.0
    ) -> ParameterMap:
        return default_map(transformName, numberOfResolutions, finalGridSpacingInPhysicalUnits)

    def GetNumberOfParameterMaps(self) -> int:
        return len(self._maps)

    def GetParameterMap(self, index: int) -> ParameterMap:
        """The map itself, so changes to it count."""
        return self._maps[index]

    def GetParameterMaps(self) -> tuple[ParameterMap, ...]:
        return tuple(maps_in(self._maps))

    def AddParameterMap(self, parameterMap: Parameters) -> None:
        self._maps.append(ParameterMap(parameterMap))

    def SetParameterMap(self, *arguments: Any) -> None:
        *index, parameters = arguments
        if index:
            self._maps[index[0]] = ParameterMap(parameters)
        else:
            self.SetParameterMaps(parameters)

    def SetParameterMaps(self, parameterMaps: Any) -> None:
        self._maps = maps_in(parameterMaps)

    def GetParameter(self, index: int, key: str) -> tuple[str, ...]:
        try:
            return words_of(self._maps[index][key])
        except KeyError:
            return ()

    def HasParameter(self, *arguments: Any) -> bool:
        *index, key = arguments
        return any(key in parameters for parameters in chosen(self._maps, index))

    def SetParameter(self, *arguments: Any) -> None:
        *index, key, values = arguments
        for parameters in chosen(self._maps, index):
            parameters[key] = values

    def RemoveParameter(self, *arguments: Any) -> None:
        *index, key = arguments
        for parameters in chosen(self._maps, index):
            parameters.erase(key)

    def AddParameterFile(self, parameterFileName: FilePath) -> None:
        self._maps += read_maps(parameterFileName)

    def ReadParameterFile(self, parameterFileName: Any) -> None:
        self._maps = read_maps(parameterFileName)

    ReadParameterFiles = ReadParameterFile

    def WriteParameterFile(self: Any, *arguments: Any) -> None:
        """The last argument names the files for the maps before it, so a call on the class works too."""
        *_, maps, paths = self, *arguments
        write_maps(maps, paths)

    WriteParameterFiles = WriteParameterFile

    def __str__(self) -> str:
        return printed(self._maps)


def convert_to_parameter_value(value: object) -> str:
    return words_of(value)[0]


def convert_to_parameter_map(d: Parameters) -> ParameterMap:
    return ParameterMap(d)


def dict_to_parameter_object(d: Any) -> Any:
    """From a dictionary or a list of them. A parameter object stays as it is."""
    return d if hasattr(d, "GetNumberOfParameterMaps") else ParameterObject.New(parameter_maps=d)
