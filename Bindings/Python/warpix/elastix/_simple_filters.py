"""SimpleElastix's two filters, and their functions. Their images are of float, as that package's are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from .. import _core
from .._core import Error
from .._image import FilePath
from .._libraries import in_kind
from ._default_maps import USUAL_STAGES, default_map
from ._elastix_job import FILE_FIELDS, ElastixJob, Registered
from ._image_lists import with_image_lists
from ._logs import LOG_FIELDS, LoggedJob
from ._maps import ParameterMap, maps_in, write_maps
from ._objects import with_settings
from ._parameter_object import ParameterObject
from ._simple_maps import HolderOfMaps
from ._transformix_job import PRODUCT_FIELDS, Transformed, TransformixJob

ResultT = TypeVar("ResultT")
JobT = TypeVar("JobT", bound=LoggedJob)


def _made(result: ResultT | None) -> ResultT:
    if result is None:
        raise Error("The filter has not computed that. Ask for it, and call Execute() first.")
    return result


def _with_folder(job: JobT) -> JobT:
    """Scripts run side by side in one working folder, so a job claims that only for a log."""
    is_unset = job.output_directory in ("", ".")
    return replace(
        job, output_directory=("." if job.log_to_file else "") if is_unset else job.output_directory
    )


@with_image_lists(gives_all=True)
@with_settings(*LOG_FIELDS, *FILE_FIELDS, "number_of_threads")
class ElastixImageFilter(HolderOfMaps):
    def __init__(self) -> None:
        self._job = ElastixJob(".", log_to_console=True, result_type=_core.PixelType.float32)
        self._maps = list(map(default_map, USUAL_STAGES))
        self._done: Registered | None = None

    GetDefaultParameterMap = staticmethod(ParameterObject.GetDefaultParameterMap)
    SetParameterMaps, AddParameterMap = HolderOfMaps._set_maps, HolderOfMaps._add_map
    GetParameterMap = GetParameterMaps = HolderOfMaps._get_maps
    GetNumberOfParameterMaps = HolderOfMaps._count_maps
    SetParameter, AddParameter = HolderOfMaps._set_key, HolderOfMaps._add_to_key
    GetParameter, RemoveParameter = HolderOfMaps._get_key, HolderOfMaps._remove_key

    def SetParameterMap(self, maps: Any, *more: Any) -> Self:
        """Takes a map, several, or the arguments of GetDefaultParameterMap()."""
        return self._set_maps(default_map(maps, *more) if isinstance(maps, str) else maps)

    def Execute(self) -> Any:
        job = replace(_with_folder(self._job), parameter_object=self._maps)
        self._done = job.run()
        is_wanted = all(own.get("WriteFinalTransformParameters") != ("false",) for own in self._maps)
        # An initial file, or one before it, may have one of these names.
        if is_wanted and not job.output_directory and not job.initial_transform_parameter_file_name:
            write_maps(self._done.maps, [f"TransformParameters.{n}.txt" for n in range(len(self._maps))])
        return self.GetResultImage()

    def GetResultImage(self) -> Any:
        return _made(self._done).image

    def GetTransformParameterMap(self, index: int | None = None) -> Any:
        maps = self.GetTransformParameterMaps()
        return maps if index is None else maps[index]

    def GetTransformParameterMaps(self) -> tuple[ParameterMap, ...]:
        return tuple(maps_in(_made(self._done).maps))


@with_settings(*LOG_FIELDS, *PRODUCT_FIELDS, "moving_image", "number_of_threads")
class TransformixImageFilter(HolderOfMaps):
    def __init__(self) -> None:
        self._job = TransformixJob(".", log_to_console=True, result_type=np.float32)
        self._maps = []
        self._done: Transformed | None = None

    SetTransformParameterMap = SetTransformParameterMaps = HolderOfMaps._set_maps
    GetTransformParameterMap = GetTransformParameterMaps = HolderOfMaps._get_maps
    AddTransformParameterMap = HolderOfMaps._add_map
    GetNumberOfTransformParameterMaps = HolderOfMaps._count_maps
    SetTransformParameter, AddTransformParameter = HolderOfMaps._set_key, HolderOfMaps._add_to_key
    GetTransformParameter, RemoveTransformParameter = HolderOfMaps._get_key, HolderOfMaps._remove_key

    def Execute(self) -> Any:
        """Gives None without a moving image."""
        job = replace(_with_folder(self._job), transform_parameter_object=self._maps)
        self._done = job.run(usual_folder=".")
        return None if self._done.image is None else self.GetResultImage()

    def GetResultImage(self) -> Any:
        done = _made(self._done)
        return in_kind(done.kind, _made(done.image))

    def GetDeformationField(self) -> Any:
        done = _made(self._done)
        return in_kind(done.kind or "SimpleITK", _made(done.fields.get(_core.Field.displacements)))


def Elastix(fixedImage: Any, movingImage: Any, *more: Any) -> Any:
    """Then, each optional: maps or a default's name; two masks; logToConsole, logToFile, outputDirectory."""
    elastix, rest = ElastixImageFilter(), list(more)
    elastix.SetFixedImage(fixedImage).SetMovingImage(movingImage).LogToConsoleOff()
    if rest and isinstance(rest[0], str | dict | list | tuple):
        elastix.SetParameterMap(rest.pop(0))
    if rest and not isinstance(rest[0], int):
        elastix.SetFixedMask(rest.pop(0)).SetMovingMask(rest.pop(0))
    setters = elastix.SetLogToConsole, elastix.SetLogToFile, elastix.SetOutputDirectory
    for setter, value in zip(setters[: len(rest)], rest, strict=True):
        setter(value)
    return elastix.Execute()


def Transformix(
    movingImage: Any, parameterMap: Any, logToConsole: bool = False, outputDirectory: FilePath = "."
) -> Any:
    transformix = TransformixImageFilter()
    transformix.SetMovingImage(movingImage).SetTransformParameterMap(parameterMap)
    return transformix.SetLogToConsole(logToConsole).SetOutputDirectory(outputDirectory).Execute()
