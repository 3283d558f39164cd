"""Registration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._core import Error
from ._image import FilePath, Image, Numbers, placed_on
from ._libraries import converter_to_kind_of, is_path, native_image_of
from ._messages import Progress, listening
from ._parameters import Parameters, text_of
from ._transform import Transform, rows_of

ImageT = TypeVar("ImageT")
Stages: TypeAlias = FilePath | Parameters | Sequence[FilePath | Parameters]


class Result(Generic[ImageT]):
    """What register() gives. It holds nothing of its inputs."""

    def __init__(
        self, outcome: _core.Outcome, converter: Callable[[_core.Image], ImageT], warnings: list[str]
    ) -> None:
        self.transform = Transform(outcome.transform)
        self.verdict: str = outcome.verdict
        self.warnings = warnings
        self.device: str = outcome.device
        self.seconds: float = outcome.seconds
        self.transform_file = outcome.transform_file
        self.image_file = outcome.image_file
        self._image = outcome.image
        self._converter = converter

    @cached_property
    def image(self) -> ImageT:
        """The moving image on the fixed image's grid."""
        if self._image is None:
            raise Error('The last stage has (WriteResultImage "false"). Use result.transform.apply(moving).')
        return self._converter(self._image)


class Options(TypedDict, total=False):
    """The keywords of register()."""

    fixed_mask: Any
    moving_mask: Any
    fixed_points: FilePath | ArrayLike | None
    moving_points: FilePath | ArrayLike | None
    initial: Transform | FilePath | None
    spacing: Numbers | None
    output: FilePath | None
    device: str | None
    threads: int
    progress: Progress | None


def _stage_of(stage: Any, name: str) -> Path | _core.Preset | _core.ParameterText:
    if isinstance(stage, Mapping):
        return _core.ParameterText(text_of(stage), name)
    if isinstance(stage, str) and stage in _core.preset_names():
        return _core.Preset(stage)
    if is_path(stage):
        return Path(stage)
    raise TypeError(f"{name} is a {type(stage).__name__}. Give a path, a preset or a dict.")


def _side_of(side: str, image: Any, mask: Any, points: Any, spacing: Numbers | None) -> _core.Side:
    def source_of(role: str, given: Any) -> Path | _core.Source:
        return (
            Path(given)
            if is_path(given)
            else _core.Source(native_image_of(given, spacing), f"<{side} {role}>")
        )

    def grid() -> _core.Grid:
        return _core.read_grid(source) if isinstance(source, Path) else source.grid

    source = source_of("image", image)
    if isinstance(mask, np.ndarray):  # a bare array lies on its image's grid
        if mask.shape != (shape := tuple(grid().size[::-1])):
            raise Error(
                f"A mask of shape {mask.shape} does not say where it lies in the {side} image, which has the "
                f"shape {shape}. Give it as a warpix.Image."
            )
        mask = placed_on(grid(), mask)
    if points is not None and not is_path(points):
        points = _core.PointSet(rows_of(points, len(grid().size)), f"<{side} points>")
    return _core.Side([source], [] if mask is None else [source_of("mask", mask)], points)


def run_registration(
    fixed: Any,
    moving: Any,
    parameters: Any,
    options: Options,
    kept: _core.KeptImage,
    acts_as_elastix: bool = False,
) -> Result[Any]:
    """The package's one way to a registration."""
    spacing, initial = options.get("spacing"), options.get("initial")
    stages = [parameters] if is_path(parameters) or isinstance(parameters, Mapping) else parameters
    with listening(options.get("progress"), depth=1) as listener:
        outcome = _core.register(
            _side_of("fixed", fixed, options.get("fixed_mask"), options.get("fixed_points"), spacing),
            _side_of("moving", moving, options.get("moving_mask"), options.get("moving_points"), spacing),
            [_stage_of(stage, f"parameters[{number}]") for number, stage in enumerate(stages)],
            initial._native if isinstance(initial, Transform) else initial,
            options.get("output"),
            options.get("device"),
            options.get("threads", 0),
            acts_as_elastix,
            kept,
            listener,
        )
    return Result(outcome, converter_to_kind_of(moving), listener.warnings)


@overload
def register(
    fixed: Any, moving: FilePath, parameters: Stages, **options: Unpack[Options]
) -> Result[Image]: ...


@overload
def register(
    fixed: Any, moving: ImageT, parameters: Stages, **options: Unpack[Options]
) -> Result[ImageT]: ...


def register(fixed: Any, moving: Any, parameters: Stages, **options: Unpack[Options]) -> Result[Any]:
    """Aligns `moving` with `fixed`, by parameter files, presets or dictionaries, in their order.

    An image is a path, a NumPy array, a warpix.Image, or an image of SimpleITK, ITK or nibabel. The
    result's image is of the moving one's kind.

    fixed_mask, moving_mask: images; only where they are not 0 counts.
    fixed_points, moving_points: point files or rows of world coordinates, for a metric of points.
    initial: a Transform or a transform file to start from.
    spacing: of images that are bare arrays, x first.
    output: a folder for the files and the log of `warpix register`. Without it nothing is written.
    device, threads: as --device and --threads.
    progress: called with the share of the iterations that is done. An exception from it ends the job.
    """
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(
            f"register() has no keyword {unknown[0]}. It has: {', '.join(Options.__annotations__)}."
        )
    if options.get("spacing") is not None and not any(isinstance(own, np.ndarray) for own in (fixed, moving)):
        raise Error("spacing= is for bare arrays, and these images have their own. Leave it out.")
    kept = _core.KeptImage.if_written if options.get("output") else _core.KeptImage.always
    return run_registration(fixed, moving, parameters, options, kept)
