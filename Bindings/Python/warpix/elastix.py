"""The most used calls of itk-elastix, so that `import warpix.elastix as itk` is a script's main change.

Results are of the kind of image that was given. Names that are not here, such as imread, come from itk.
"""

from __future__ import annotations

import importlib
import logging
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Error
from ._image import FilePath, Image, pixel_type_of
from ._libraries import as_image, in_kind, is_path, result_kind_of
from ._messages import LOGGER, listening, warn
from ._parameters import dictionary_of, read_parameters, text_of, words_of
from ._register import Options, run_registration
from ._transform import Transform

__all__ = [
    "ParameterObject",
    "elastix_registration_method",
    "transformix_deformation_field",
    "transformix_filter",
    "transformix_jacobian",
    "transformix_pointset",
]

Map: TypeAlias = dict[str, Any]

COMMON_DEFAULTS: Map = {
    "AutomaticParameterEstimation": True,
    "CheckNumberOfSamples": True,
    "DefaultPixelValue": 0,
    "FinalBSplineInterpolationOrder": 3,
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "ImageSampler": "RandomCoordinate",
    "Interpolator": "LinearInterpolator",
    "MaximumNumberOfIterations": 256,
    "MaximumNumberOfSamplingAttempts": 8,
    "Metric": "AdvancedMattesMutualInformation",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "NewSamplesEveryIteration": True,
    "NumberOfSamplesForExactGradient": 4096,
    "NumberOfSpatialSamples": 2048,
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "Registration": "MultiResolutionRegistration",
    "ResampleInterpolator": "FinalBSplineInterpolator",
    "Resampler": "DefaultResampler",
    "ResultImageFormat": "nii",
    "WriteIterationInfo": False,
    "WriteResultImage": True,
}
OWN_DEFAULTS: dict[str, Map] = {
    "translation": {"Transform": "TranslationTransform", "AutomaticTransformInitialization": True},
    "rigid": {"Transform": "EulerTransform", "AutomaticScalesEstimation": True},
    "affine": {"Transform": "AffineTransform", "AutomaticScalesEstimation": True},
    "bspline": {
        "Transform": "BSplineTransform",
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Metric": ("AdvancedMattesMutualInformation", "TransformBendingEnergyPenalty"),
        "Metric0Weight": "1.0",
        "Metric1Weight": "1.0",
    },
    "spline": {"Transform": "SplineKernelTransform"},
    "groupwise": {
        "Transform": "BSplineStackTransform",
        "Metric": "VarianceOverLastDimensionMetric",
        "Interpolator": "ReducedDimensionBSplineInterpolator",
        "ResampleInterpolator": "FinalReducedDimensionBSplineInterpolator",
    },
}


def _map_of(parameters: Mapping[str, Any]) -> Map:
    return {key: words_of(values) for key, values in parameters.items()}


class ParameterObject:
    """A list of maps from keys to tuples of strings. Where a method takes an index first, it is optional."""

    def __init__(self) -> None:
        self._maps: list[Map] = []

    @classmethod
    def New(cls) -> ParameterObject:
        return cls()

    @staticmethod
    def GetDefaultParameterMap(name: str, resolutions: int = 4, grid_spacing: float = 10.0) -> Map:
        if name not in OWN_DEFAULTS:
            raise Error(
                f"There is no default parameter map {name!r}. Choose from: {', '.join(OWN_DEFAULTS)}."
            )
        parameters = {**COMMON_DEFAULTS, **OWN_DEFAULTS[name], "NumberOfResolutions": resolutions}
        if name in ("bspline", "groupwise"):
            parameters["FinalGridSpacingInPhysicalUnits"] = f"{grid_spacing:f}"
            parameters["GridSpacingSchedule"] = [
                math.pow(2, level / 2) for level in reversed(range(resolutions))
            ]
        return _map_of(dict(sorted(parameters.items())))

    def GetNumberOfParameterMaps(self) -> int:
        return len(self._maps)

    def GetParameterMap(self, index: int) -> Map:
        return dict(self._maps[index])

    def GetParameterMaps(self) -> tuple[Map, ...]:
        return tuple(dict(parameters) for parameters in self._maps)

    def AddParameterMap(self, parameters: Mapping[str, Any]) -> None:
        self._maps.append(_map_of(parameters))

    def SetParameterMap(self, *arguments: Any) -> None:
        *index, parameters = arguments
        if index:
            self._maps[index[0]] = _map_of(parameters)
        else:
            self.SetParameterMaps([parameters] if hasattr(parameters, "items") else parameters)

    def SetParameterMaps(self, maps: Sequence[Mapping[str, Any]]) -> None:
        self._maps = [_map_of(parameters) for parameters in maps]

    def _chosen(self, index: Sequence[int]) -> list[Map]:
        return [self._maps[index[0]]] if index else self._maps

    def GetParameter(self, index: int, key: str) -> tuple[str, ...]:
        return tuple(self._maps[index].get(key, ()))

    def HasParameter(self, *arguments: Any) -> bool:
        *index, key = arguments
        return any(key in parameters for parameters in self._chosen(index))

    def SetParameter(self, *arguments: Any) -> None:
        *index, key, values = arguments
        for parameters in self._chosen(index):
            parameters[key] = words_of(values)

    def RemoveParameter(self, *arguments: Any) -> None:
        *index, key = arguments
        for parameters in self._chosen(index):
            parameters.pop(key, None)

    def AddParameterFile(self, path: FilePath) -> None:
        self._maps.append(read_parameters(path))

    def ReadParameterFile(self, paths: Any) -> None:
        self._maps = [read_parameters(path) for path in ([paths] if is_path(paths) else paths)]

    ReadParameterFiles = ReadParameterFile

    def WriteParameterFile(self, *arguments: Any) -> None:
        """Takes the files for this object's maps, or a map and its file, or maps and their files."""
        *given, paths = arguments
        maps, paths = (given[0] if given else self._maps), ([paths] if is_path(paths) else paths)
        maps = [maps] if hasattr(maps, "items") else maps
        if len(maps) != len(paths):
            raise Error(
                f"There are {len(maps)} parameter maps and {len(paths)} file names. Give one for each."
            )
        for parameters, path in zip(maps, paths, strict=True):
            _core.write_text(path, text_of(parameters))

    WriteParameterFiles = WriteParameterFile

    def __str__(self) -> str:
        return "\n".join(f"ParameterMap {index}:\n{text_of(own)}" for index, own in enumerate(self._maps))


def _maps_in(parameter_object: Any) -> list[Map]:
    """Also of itk's own class."""
    count = parameter_object.GetNumberOfParameterMaps()
    return [_map_of(parameter_object.GetParameterMap(index)) for index in range(count)]


def _transform_of(parameter_object: Any) -> Transform:
    """Each map follows the one before it, whichever file it names."""
    maps = enumerate(_maps_in(parameter_object))
    texts = [_core.ParameterText(text_of(own), f"ParameterMap {index}") for index, own in maps]
    with listening() as listener:
        return Transform(_core.Transform.from_maps(texts, listener))


@contextmanager
def _console(is_on: bool) -> Iterator[None]:
    handler, level = logging.StreamHandler(sys.stdout), LOGGER.level
    if is_on:
        LOGGER.addHandler(handler)
        LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        if is_on:
            LOGGER.removeHandler(handler)
            LOGGER.setLevel(level)


def _type_of(image: Any) -> _core.PixelType | None:
    if is_path(image):
        return _core.Source.open(image).pixel_type
    return pixel_type_of(as_image(image).array.dtype)


def elastix_registration_method(
    fixed_image: Any,
    moving_image: Any,
    parameter_object: Any = None,
    *,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    fixed_point_set_file_name: FilePath | None = None,
    moving_point_set_file_name: FilePath | None = None,
    initial_transform_parameter_file_name: FilePath | None = None,
    initial_transform_parameter_object: Any = None,
    output_directory: FilePath | None = None,
    number_of_threads: int = 0,
    log_to_console: bool = False,
    log_to_file: bool = False,
) -> tuple[Any, ParameterObject]:
    """The moving image on the fixed one's grid and in its pixel type, and the transforms.

    Where that type would destroy it, it keeps its own. A colour image gives its luminance.
    An output directory always gets elastix.log.
    """
    if log_to_file and not output_directory:
        raise Error("log_to_file needs an output_directory. Give one.")
    if parameter_object is None:
        maps = [ParameterObject.GetDefaultParameterMap(name) for name in ("translation", "affine", "bspline")]
    else:
        maps = _maps_in(parameter_object)
    for parameters in maps:
        parameters.pop("ResultImagePixelType", None)  # as in itk-elastix
    initial: Transform | FilePath | None = initial_transform_parameter_file_name or None
    if initial_transform_parameter_object is not None:
        if initial:
            raise Error("There is both an initial transform file and an initial transform object. Give one.")
        initial = _transform_of(initial_transform_parameter_object)
    options = Options(
        fixed_mask=fixed_mask,
        moving_mask=moving_mask,
        fixed_points=fixed_point_set_file_name or None,
        moving_points=moving_point_set_file_name or None,
        initial=initial,
        output=output_directory or None,
        threads=number_of_threads,
    )
    with _console(log_to_console):
        result = run_registration(
            fixed_image,
            moving_image,
            maps,
            options,
            _core.KeptImage.always,
            acts_as_elastix=True,
            usual_type=_type_of(fixed_image),
        )
        warn(result.warnings)
    transforms = ParameterObject()
    transforms.SetParameterMaps([dictionary_of(entries) for entries in result.transform._native.maps()])
    return result.image, transforms


def _delivered(image: Image, model: Any, folder: FilePath | None, stem: str, parameter_object: Any) -> Any:
    """In the model's kind. A folder gets it too, under transformix's name."""
    if folder:
        (ending,) = _maps_in(parameter_object)[-1].get("ResultImageFormat", ("mhd",))
        image.save(Path(folder, f"{stem}.{ending}"))
    return in_kind(result_kind_of(model), image)


def transformix_filter(
    moving_image: Any,
    transform_parameter_object: Any,
    *,
    output_directory: FilePath | None = None,
    log_to_console: bool = False,
    number_of_threads: int = 0,
) -> Any:
    """The image on the fixed grid, in its own pixel type. An array has spacing 1."""
    with _console(log_to_console):
        result = _transform_of(transform_parameter_object).apply(
            as_image(moving_image), labels=False, threads=number_of_threads
        )
    return _delivered(result, moving_image, output_directory, "result", transform_parameter_object)


def transformix_deformation_field(
    moving_image: Any,
    transform_parameter_object: Any,
    *,
    output_directory: FilePath | None = None,
    log_to_console: bool = False,
) -> Any:
    with _console(log_to_console):
        field = _transform_of(transform_parameter_object).displacements()
    return _delivered(field, moving_image, output_directory, "deformationField", transform_parameter_object)


def transformix_jacobian(
    moving_image: Any,
    transform_parameter_object: Any,
    *,
    output_directory: FilePath | None = None,
    log_to_console: bool = False,
) -> tuple[Any, Any]:
    """The matrices, row by row in the channels, and their determinants."""
    with _console(log_to_console):
        transform = _transform_of(transform_parameter_object)
        matrices, determinants = transform._field(_core.Field.matrix, None, None), transform.jacobian()
    return (
        _delivered(
            matrices, moving_image, output_directory, "fullSpatialJacobian", transform_parameter_object
        ),
        _delivered(
            determinants, moving_image, output_directory, "spatialJacobian", transform_parameter_object
        ),
    )


def transformix_pointset(
    moving_image: Any,
    transform_parameter_object: Any,
    *,
    fixed_point_set_file_name: FilePath,
    output_directory: FilePath | None = None,
    reduce_output: bool = False,
    log_to_console: bool = False,
) -> NDArray[Any]:
    """The words of outputpoints.txt, or with `reduce_output` the mapped points alone."""
    with _console(log_to_console), listening() as listener:
        transform = _transform_of(transform_parameter_object)
        table = transform._native.point_table(fixed_point_set_file_name, listener)
    if output_directory:
        _core.write_text(Path(output_directory, "outputpoints.txt"), table)
    words = np.loadtxt(table.splitlines(), dtype=str, ndmin=2)
    if not reduce_output:
        return words
    first = list(words[0]).index("OutputPoint") + 3
    return words[:, first : first + transform.dimension].astype(np.float64)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    if name in ("ElastixRegistrationMethod", "TransformixFilter"):
        raise AttributeError(
            f"warpix.elastix has no {name}. Use elastix_registration_method() or transformix_filter()."
        )
    try:
        return getattr(importlib.import_module("itk"), name)
    except ImportError as problem:
        raise AttributeError(f"{name} is ITK's own. Install itk, or use warpix.Image.") from problem
