"""Registration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack, cast, overload

from numpy.typing import ArrayLike

from . import _core
from ._core import Error
from ._image import FilePath, Image, Numbers, from_native, size_text
from ._inputs import Inputs, reading_of, remembered
from ._itk_records import SimpleItkTransform, is_simpleitk
from ._lazy import by_path
from ._libraries import (
    check_spacing_is_used,
    has_x_first,
    in_kind,
    is_in_memory,
    is_path,
    kind_of,
    on_grid,
    refuse_array_beside_nibabel,
    result_kind_of,
    source_of,
)
from ._messages import Listener, collecting, warn
from ._parameters import Parameters, overrides_of, text_of
from ._preview import page_of
from ._progress import Progress, progress_callback
from ._report import Report, ReportOptions, report_of
from ._transform import Transform, rows_of

ImageT = TypeVar("ImageT")
Stages: TypeAlias = FilePath | Parameters | Sequence[FilePath | Parameters]
Values: TypeAlias = list[Callable[[], object]]  # each makes an input that is no file, here or on a worker


class Result(Generic[ImageT]):
    """What register() gives. It refers to its images, for its picture and its report, but copies none."""

    _make_image: Callable[[], Image] | None = None
    _inputs: Inputs | None = None  # not after pickling
    _history: Sequence[Any] = ()  # of its stages, for the summary and the report

    def __init__(
        self, outcome: _core.Outcome, kinds: tuple[str, str], warnings: list[str], inputs: Inputs
    ) -> None:
        self.transform = Transform(outcome.transform, kinds)
        self.verdict: str = outcome.verdict
        self.warnings = warnings
        self.device: str = outcome.device
        self.seconds: float = outcome.seconds
        self.transform_file = outcome.transform_file
        self.image_file = outcome.image_file
        self._history = _core.history_of(outcome)
        self._image = None if outcome.image is None else from_native(outcome.image)
        self._kind = result_kind_of(inputs.moving)
        self._inputs = inputs

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_inputs"}

    def _facts(self) -> dict[str, str]:
        grid = self.transform._native.result_grid()
        return {
            "Verdict": self.verdict,
            "Stages": ", ".join(name for name, *_ in self._history),
            "Size": size_text(grid.size) if grid else "",
            "Device": self.device,
            "Time": f"{self.seconds:.2f} s",
        }

    def __repr__(self) -> str:
        facts = list(filter(None, self._facts().values()))
        if count := len(self.warnings):
            facts.append(f"{count} warning{'s' * (count > 1)}")
        return f"<warpix.Result {'; '.join(facts)}>"

    def __str__(self) -> str:
        facts = [*self._facts().items(), *(("Warning", text) for text in self.warnings)]
        return "\n".join(f"{name + ':':9}{text}" for name, text in facts if text)

    def _repr_html_(self) -> str:
        return page_of(str(self), self.transform._native, self._inputs)

    @cached_property
    def image(self) -> ImageT:
        """The moving image on the fixed image's grid."""
        if self._image is None and self._make_image:
            self._image = self._make_image()
        if self._image is None:
            raise Error("This result has kept no image. Use result.transform.apply(moving).")
        return cast("ImageT", in_kind(self._kind, self._image))

    def report(self, **options: Unpack[ReportOptions]) -> Report:
        """As warpix.report(), with the images and the fixed mask that were registered."""
        if self._inputs is None:
            raise Error("A pickled result has no images. Use warpix.report(fixed, moving, result).")
        return report_of(self._inputs, self.transform, self, options)


class Reading(TypedDict, total=False):
    """The keywords that say how the images of a registration are read."""

    channel: int | None
    voxel_size: Numbers | str | None
    orientation: str | None
    fixed_channel: int | None
    fixed_voxel_size: Numbers | str | None
    fixed_orientation: str | None
    moving_channel: int | None
    moving_voxel_size: Numbers | str | None
    moving_orientation: str | None


class Options(Reading, total=False):
    """The keywords of register()."""

    fixed_mask: Any
    moving_mask: Any
    fixed_points: FilePath | ArrayLike | None
    moving_points: FilePath | ArrayLike | None
    initial: Transform | SimpleItkTransform | FilePath | None
    overrides: Parameters | None
    spacing: Numbers | None
    output: FilePath | None
    device: str | None
    threads: int
    scheduler: Any
    progress: Progress | bool | None


def _stage_of(stage: Any, name: str) -> Path | _core.Preset | _core.ParameterText:
    if isinstance(stage, Mapping):
        return _core.ParameterText(text_of(stage), name)
    if (
        isinstance(stage, str)
        and stage.lower() in _core.preset_names()
        and (stage.islower() or not Path(stage).exists())
    ):
        return _core.Preset(stage)
    if is_path(stage):
        return Path(stage)
    raise TypeError(f"{name} is a {type(stage).__name__}. Give a path, a preset or a dict.")


def _listed(images: Any) -> list[Any]:
    if not isinstance(images, list | tuple):
        return [by_path(images)]
    if not images:
        raise Error("A list of images is empty. Give at least one for each side.")
    return list(map(by_path, images))


def _side_of(
    side: str, images: list[Any], options: Mapping[str, Any], kinds: tuple[str, str], values: Values
) -> tuple[_core.Side, Any]:
    """With its first mask, placed."""
    mask, points, spacing = options.get(f"{side}_mask"), options.get(f"{side}_points"), options.get("spacing")

    def input_of(role: str, given: Any) -> Path | _core.Source:
        if is_path(given):
            return Path(given)
        values.append(partial(source_of, given, f"<{side} {role}>", spacing))
        return cast("_core.Source", values[-1]())

    def grid() -> _core.Grid:
        return (_core.Source.open(source) if isinstance(source, Path) else source).grid

    def placed(own: Any) -> Any:
        if kind_of(image) == "array":
            refuse_array_beside_nibabel("array", kind_of(own))
        if kind_of(own) != "array":
            return own
        return on_grid(own, grid(), has_x_first(kind_of(image), *kinds), side)

    image, *others = images
    source = input_of("image", image)
    further = [input_of(f"image {number}", other) for number, other in enumerate(others, 1)]
    masks = [] if mask is None else list(map(placed, _listed(mask)))
    if points is not None and not is_path(points):
        points = _core.PointSet(rows_of(points, len(grid().size)), f"<{side} points>")
    native = _core.Side(
        [source, *further],
        [input_of(f"mask {number}" if number else "mask", own) for number, own in enumerate(masks)],
        points,
        reading_of(options, f"{side}_"),
    )
    return native, masks[0] if masks else None


def _workers_for(options: Options, values: Values, listener: Listener) -> AbstractContextManager[Any]:
    if options.get("scheduler") is None:
        return nullcontext()
    from .batch._spread import spreading  # imports Dask

    if isinstance(initial := options.get("initial"), Transform):
        values = [*values, partial(getattr, initial, "_native")]
    device, threads = options.get("device"), options.get("threads", 0)
    return spreading(options["scheduler"], values, device, threads, listener.info)


def run_registration(
    fixed: Any,
    moving: Any,
    parameters: Any,
    options: Options,
    kept: _core.KeptImage,
    acts_as_elastix: bool = False,
    usual_type: _core.PixelType | None = None,
) -> Result[Any]:
    """The package's one way to a registration. The caller gives the result's warnings."""
    if is_simpleitk(initial := options.get("initial")):
        initial = Transform.from_simpleitk(initial)
        options = options | {"initial": initial}
    stages = [parameters] if is_path(parameters) or isinstance(parameters, Mapping) else parameters
    fixed, moving = _listed(fixed), _listed(moving)
    kinds = kind_of(fixed[0]), kind_of(moving[0])
    refuse_array_beside_nibabel(*map(kind_of, fixed + moving))
    values: Values = []
    fixed_side, fixed_mask = _side_of("fixed", fixed, options, kinds, values)
    moving_side, _ = _side_of("moving", moving, options, kinds, values)
    with (
        progress_callback(options.get("progress"), "Registering") as tell,
        collecting(tell) as listener,
        _workers_for(options, values, listener) as workers,
    ):
        outcome = _core.register(
            fixed_side,
            moving_side,
            [_stage_of(stage, f"parameters[{number}]") for number, stage in enumerate(stages)],
            initial._native if isinstance(initial, Transform) else cast("FilePath | None", initial),
            options.get("output"),
            options.get("device"),
            options.get("threads", 0),
            acts_as_elastix,
            kept,
            usual_type,
            overrides_of(options.get("overrides")),
            reading_of(options),
            workers,
            listener,
        )
    inputs = Inputs(
        remembered(fixed[0]),
        remembered(moving[0]),
        remembered(fixed_mask),
        options.get("spacing"),
        *(reading_of(options, prefix) for prefix in ("", "fixed_", "moving_")),
    )
    return Result(outcome, kinds, listener.warnings, inputs)


def checked_registration(fixed: Any, moving: Any, parameters: Any, options: Options) -> Result[Any]:
    check_spacing_is_used(options.get("spacing"), *_listed(fixed), *_listed(moving))
    first = _listed(moving)[0]
    fits = is_in_memory(first) and is_in_memory(_listed(fixed)[0])
    kept = _core.KeptImage.always if fits else _core.KeptImage.if_small
    result = run_registration(fixed, moving, parameters, options, kept)
    if result._image is None:
        channel = options.get("moving_channel")
        result._make_image = partial(
            result.transform._registered,
            remembered(first),
            options.get("channel") if channel is None else channel,
            *map(options.get, ("spacing", "device")),
        )
    return result


@overload
def register(
    fixed: Any,
    moving: list[Any] | tuple[Any, ...],
    parameters: Stages = _core.DEFAULT_PRESET,
    **options: Unpack[Options],
) -> Result[Any]: ...


@overload
def register(
    fixed: Any, moving: FilePath, parameters: Stages = _core.DEFAULT_PRESET, **options: Unpack[Options]
) -> Result[Image]: ...


@overload
def register(
    fixed: Any, moving: ImageT, parameters: Stages = _core.DEFAULT_PRESET, **options: Unpack[Options]
) -> Result[ImageT]: ...


def register(
    fixed: Any, moving: Any, parameters: Stages = _core.DEFAULT_PRESET, **options: Unpack[Options]
) -> Result[Any]:
    """Aligns `moving` with `fixed`, by parameter files, presets or dictionaries, in their order.

    An image is a path, an array of NumPy, PyTorch, Zarr or the like, a warpix.Image, or an image of
    SimpleITK, ITK or nibabel. The result's image is of the moving one's kind. A side may be a list of images,
    which pair up in their order, or each with the other side's one. The result is then of the first.

    fixed_mask, moving_mask: images; only where they are not 0 counts.
    fixed_points, moving_points: point files or rows of world coordinates, which place and guide a preset.
    initial: a Transform, one of SimpleITK or a file to start from, or "identity" for the images' own placing.
    overrides: keys to change in all stages; "1:Metric1Weight" is a key of stage 1 alone.
    spacing: of images that are bare arrays, x first.
    channel, voxel_size, orientation: as in Image.read(). With fixed_ or moving_ in front, for one image.
    output: a folder for the files and the log of `warpix register`. Without it nothing is written.
    device, threads: as --device and --threads.
    scheduler: runs the blocks of a large pair, and the tiles of its result, on Dask. It is an address, a
        scheduler file, a Client or a cluster; or "local" for a worker on each GPU here, or "local:N" for N.
    progress: True for a bar, or a function of the share of the work that is done, from 0 to 1. An exception
        from it ends the job.
    """
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(
            f"register() has no keyword {unknown[0]}. It has: {', '.join(Options.__annotations__)}."
        )
    result = checked_registration(fixed, moving, parameters, options)
    warn(result.warnings)
    return result
