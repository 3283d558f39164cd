"""Registration."""

from __future__ import annotations

import tempfile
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
from ._transform import Transform, file_of

ImageT = TypeVar("ImageT")
Stages: TypeAlias = FilePath | Parameters | Sequence[FilePath | Parameters]


class Result(Generic[ImageT]):
    """What register() gives. It holds nothing of its inputs."""

    def __init__(
        self, outcome: _core.Outcome, converter: Callable[[_core.Image], ImageT], warnings: list[str]
    ) -> None:
        self.transform = Transform(outcome.transform, outcome.moving_grid)
        self.verdict: str = outcome.verdict
        self.warnings = warnings
        self.transform_file = outcome.transform_file
        self.image_file = outcome.image_file
        self._image = outcome.image
        self._converter = converter

    @cached_property
    def image(self) -> ImageT:
        """The moving image on the fixed image's grid."""
        if self._image is not None:
            return self._converter(self._image)
        if self.image_file is None:
            raise Error('The last stage has (WriteResultImage "false"). Use result.transform.apply(moving).')
        return self._converter(_core.read_image(self.image_file))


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


def _add_stages(job: _core.Job, stages: Any) -> None:
    for number, stage in enumerate([stages] if is_path(stages) or isinstance(stages, Mapping) else stages):
        if isinstance(stage, Mapping):
            job.add_text(text_of(stage), f"parameters[{number}]")
        elif isinstance(stage, str) and stage in _core.preset_names():
            job.add_preset(stage)
        elif is_path(stage):
            job.add_file(stage)
        else:
            raise TypeError(
                f"parameters[{number}] is a {type(stage).__name__}. Give a path, a preset or a dict."
            )


def _point_file(points: Any, path: Path) -> Path | None:
    if points is None or is_path(points):
        return None if points is None else Path(points)
    rows = np.atleast_2d(np.asarray(points, dtype=float))
    np.savetxt(path, rows, header=f"point\n{len(rows)}", comments="")
    return path


def _mask_on(mask: Any, job: _core.Job, image: Path) -> Any:
    """A bare array of the image's shape lies on that image's grid."""
    if not isinstance(mask, np.ndarray):
        return mask
    grid = job.grid_of(image)
    if mask.shape != tuple(grid.size[::-1]):
        raise Error(
            f"A mask of shape {mask.shape} does not say where it lies in {image}, which has the shape "
            f"{tuple(grid.size[::-1])}. Give it as a warpix.Image."
        )
    return placed_on(grid, mask)


def _side(
    job: _core.Job, side: str, image: Any, mask: Any, spacing: Numbers | None
) -> tuple[Path, Path | None]:
    def named(role: str, given: Any) -> Path:
        return (
            Path(given) if is_path(given) else job.hold(f"<{side} {role}>", native_image_of(given, spacing))
        )

    name = named("image", image)
    return name, None if mask is None else named("mask", _mask_on(mask, job, name))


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
    output, initial, spacing = options.get("output"), options.get("initial"), options.get("spacing")
    if spacing is not None and not any(isinstance(image, np.ndarray) for image in (fixed, moving)):
        raise Error("spacing= is for bare arrays, and these images have their own. Leave it out.")
    job = _core.Job(output, options.get("device"), options.get("threads", 0))
    with (
        tempfile.TemporaryDirectory(prefix="warpix-") as scratch,
        listening(options.get("progress")) as listener,
    ):
        job.set_fixed(
            *_side(job, "fixed", fixed, options.get("fixed_mask"), spacing),
            _point_file(options.get("fixed_points"), Path(scratch, "fixed_points.txt")),
        )
        job.set_moving(
            *_side(job, "moving", moving, options.get("moving_mask"), spacing),
            _point_file(options.get("moving_points"), Path(scratch, "moving_points.txt")),
        )
        _add_stages(job, parameters)
        if initial is not None:
            job.set_initial(file_of(initial, Path(output or scratch, "initial")))
        return Result(job.run(listener), converter_to_kind_of(moving), listener.warnings)
