"""The alignment of a series."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import Error
from ._image import FilePath, Image, Numbers, from_native, pixel_type_of, read_options
from ._inputs import remembered
from ._lazy import by_path
from ._libraries import (
    as_image,
    check_spacing_is_used,
    has_x_first,
    in_kind,
    is_in_memory,
    is_path,
    kind_of,
    native_grid_of,
    on_grid,
    refuse_array_beside_nibabel,
    result_kind_of,
    source_of,
)
from ._messages import collecting, warn
from ._parameters import Parameters, overrides_of
from ._progress import Progress, progress_callback
from ._report import Report
from ._transform import Transform


def _inputs_of(images: list[Any], spacing: Numbers | None) -> list[Path | _core.Source]:
    """One image is the whole series, and several are its frames."""
    if len(images) == 1 and spacing is not None and kind_of(images[0]) == "array":
        axes = len(as_image(images[0]).size) - 1
        if np.size(spacing) in (1, axes):
            spacing = (*np.broadcast_to(spacing, axes), 1.0)
    names = ["<the series>"] if len(images) == 1 else [f"frame {number}" for number in range(len(images))]
    return [
        Path(image) if is_path(image) else source_of(image, name, spacing)
        for image, name in zip(images, names, strict=True)
    ]


class SeriesResult:
    """What register_series() gives.

    transform: for other channels of the series, and for points whose last coordinate is a frame's time.
    table: the columns of motion.tsv as arrays, from which pandas makes a DataFrame.
    """

    _series: tuple[Callable[[], list[Path | _core.Source]], _core.ReadOptions] | None = None
    _make_image: Callable[[], Image] | None = None

    def __init__(self, outcome: _core.SeriesOutcome, kind: str, warnings: list[str]) -> None:
        plain_kind = "array" if kind == "tensor" else kind
        self.transform = Transform(outcome.transform, (plain_kind, plain_kind))
        self.table: dict[str, NDArray[Any]] = {"frame": np.arange(len(outcome.verdicts))}
        self.table |= {title: np.array(values) for title, values in outcome.columns}
        self.table["verdict"] = np.array(outcome.verdicts)
        if outcome.files:
            self.table["file"] = np.array([str(file) for file in outcome.files])
        self.verdict: str = outcome.verdict
        self.warnings = warnings
        self.device: str = outcome.device
        self.seconds: float = outcome.seconds
        self.transform_file, self.image_file = outcome.transform_file, outcome.image_file
        self._image = None if outcome.image is None else from_native(outcome.image)
        self._mean = None if outcome.mean is None else from_native(outcome.mean)
        self._kind = kind

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_series": None}

    @cached_property
    def image(self) -> Any:
        """The aligned series, of the kind that was given."""
        if self._image is None and self._make_image:
            self._image = self._make_image()
        if self._image is None:
            raise Error(
                "The aligned series is too large to keep in memory. Give output=, and read image_file."
            )
        return in_kind(self._kind, self._image)

    @cached_property
    def mean(self) -> Any:
        """That of the aligned frames. A stack of neighbours has none."""
        return None if self._mean is None else in_kind(self._kind, self._mean)

    def report(self, *, threads: int = 0) -> Report:
        """The page of `warpix series --report`, with plots of the table. Nothing is written."""
        if self._series is None:
            raise Error("A result that was pickled no longer knows its series. Make the report before that.")
        inputs, reading = self._series
        numbers = [(title, own.tolist()) for title, own in self.table.items() if own.dtype.kind == "f"]
        verdicts, files = (np.asarray(self.table.get(title, [])).tolist() for title in ("verdict", "file"))
        run = _core.Run(self.device, self.seconds, self.warnings, [])
        figures, page, _ = _core.report_of_series(
            self.transform._native, inputs(), reading, numbers, verdicts, files, run, threads
        )
        return Report(figures, page)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {word}" for word, count in Counter(self.table["verdict"]).most_common())
        steps = self.table["framewise_displacement"][1:]
        return (
            f"<warpix.SeriesResult: {self.verdict}; frames: {counts}; "
            f"framewise displacement {steps.mean():.3g} on average, at most {steps.max():.3g}; "
            f"{self.seconds:.3g} s on {self.device}>"
        )


def _beside_frames(given: Any, role: str, grid: Callable[[], _core.Grid], kind: str) -> Path | _core.Source:
    if is_path(given := by_path(given)):
        return Path(given)
    if kind_of(given) == "array":
        given = on_grid(given, grid(), has_x_first(kind), "reference")
    refuse_array_beside_nibabel(kind, kind_of(given))
    return source_of(given, f"<the {role}>")


def register_series(
    series: Any,
    reference: Any = "mean",
    preset: str = _core.DEFAULT_SERIES_PRESET,
    *,
    anchor: int | None = None,
    mask: Any = None,
    overrides: Parameters | None = None,
    radius: float | None = None,
    spacing: Numbers | None = None,
    channel: int | None = None,
    voxel_size: Numbers | str | None = None,
    orientation: str | None = None,
    order: int | None = None,
    dtype: DTypeLike | None = None,
    format: str | None = None,
    output: FilePath | None = None,
    device: str | None = None,
    threads: int = 0,
    progress: Progress | bool | None = None,
) -> SeriesResult:
    """Aligns the frames of a series, as `warpix series` does, whose options the keywords are.

    series: an image whose last axis counts the frames, which is an array's first; a folder with a file for
        each; or a list of frames.
    reference: "mean", "neighbour", the number of a frame, or an image.
    mask: on the reference. A bare array, here or as the reference, lies on the grid of a frame.
    spacing: of bare arrays, x first. That between the frames may be left out.
    output: a folder for the files of `warpix series`. Without it nothing is written.
    progress: True for a bar, or a function of the share that is done. An exception from it ends the job.
    """
    images = [remembered(by_path(own)) for own in (series if isinstance(series, list | tuple) else [series])]
    if isinstance(series, list | tuple) and len(images) < 2:
        raise Error(f"The list has {len(images)} frames. Give two or more, or one image of the whole series.")
    check_spacing_is_used(spacing, *images)
    refuse_array_beside_nibabel(*map(kind_of, images))
    inputs, reading = _inputs_of(images, spacing), read_options(channel, voxel_size, orientation)
    kind = kind_of(images[0])
    frame_grid = partial(_core.frame_grid_of, inputs, reading)
    is_word = isinstance(reference, str | Integral)
    image = None if is_word else _beside_frames(reference, "reference", frame_grid, kind)
    has_grid = not is_word and kind_of(reference) != "array"
    mask_grid = partial(native_grid_of, reference) if has_grid else frame_grid
    options = _core.ApplyOptions(None, None, order, pixel_type_of(dtype), None, device, threads)
    with progress_callback(progress, "Aligning") as tell, collecting(tell) as listener:
        outcome = _core.align_series(
            inputs,
            str(reference) if is_word else "mean",
            image,
            anchor,
            None if mask is None else _beside_frames(mask, "mask", mask_grid, kind),
            preset,
            overrides_of(overrides),
            reading,
            radius,
            options,
            format,
            output,
            _core.KeptImage.always if all(map(is_in_memory, images)) else _core.KeptImage.if_small,
            listener,
        )
    result = SeriesResult(outcome, result_kind_of(images[0]), listener.warnings)
    result._series = partial(_inputs_of, images, spacing), reading
    if outcome.image_file:
        result._make_image = partial(Image.read, outcome.image_file.absolute())
    warn(result.warnings)
    return result
