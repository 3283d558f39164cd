"""The report of a registration, in memory."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from numpy.typing import ArrayLike

from . import _core
from ._core import Error
from ._image import FilePath, Numbers, read_options
from ._inputs import Inputs
from ._lazy import by_path
from ._libraries import (
    check_spacing_is_used,
    has_x_first,
    is_path,
    kind_of,
    on_grid,
    refuse_array_beside_nibabel,
    source_of,
)
from ._messages import warn
from ._transform import Transform, rows_of

if TYPE_CHECKING:
    from ._register import Result


class Report:
    """The figures and the page of `warpix report`. Jupyter shows the page.

    figures: what report.json holds.
    html: the page, which needs no other file.
    """

    def __init__(self, figures: str, page: str) -> None:
        self._json = figures
        self.figures: dict[str, Any] = json.loads(figures)
        self.html = page

    def save(self, path: FilePath) -> Path:
        """Writes the page, and the figures as a .json beside it. In a folder the page is report.html."""
        page = Path(path, "report.html") if Path(path).is_dir() else Path(path)
        _core.save_report(self._json, self.html, page)
        return page

    def _repr_html_(self) -> str:
        page = html.escape(self.html).encode("ascii", "xmlcharrefreplace").decode()  # in any host's encoding
        return (
            f'<iframe title="warpix report" sandbox="allow-scripts" srcdoc="{page}" '
            'style="width: 100%; height: 900px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        names = {"landmarkError": "landmark error", "dice": "Dice", "hausdorff95": "95% Hausdorff distance"}
        means = {name: self.figures[key]["mean"]["after"] for key, name in names.items() if self.figures[key]}
        scores = "".join(f", {name} {mean:.3g}" for name, mean in means.items() if mean is not None)
        return f"<warpix.Report: {self.figures['verdict']}{scores}>"


class ReportOptions(TypedDict, total=False):
    """The keywords that Result.report() and report() share."""

    fixed_labels: Any
    moving_labels: Any
    fixed_landmarks: FilePath | ArrayLike | None
    moving_landmarks: FilePath | ArrayLike | None
    fixed_mask: Any
    threads: int


def _input_of(given: Any, name: str, spacing: Numbers | None = None) -> Path | _core.Source:
    return Path(given) if is_path(given) else source_of(given, f"<{name}>", spacing)


def _side_of(
    side: str, inputs: Inputs, options: dict[str, Any]
) -> tuple[_core.Side, Path | _core.Source | None]:
    """With its labels."""
    image = getattr(inputs, side)
    source = _input_of(image, f"{side} image", inputs.spacing)

    def grid() -> _core.Grid:
        return (_core.Source.open(source) if isinstance(source, Path) else source).grid

    def placed(role: str) -> Path | _core.Source | None:
        if (given := by_path(options.get(f"{side}_{role}"))) is None:
            return None
        if kind_of(image) == "array":
            refuse_array_beside_nibabel("array", kind_of(given))
        if kind_of(given) == "array":
            kinds = map(kind_of, (image, inputs.fixed, inputs.moving))
            given = on_grid(given, grid(), has_x_first(*kinds), side)
        return _input_of(given, f"{side} {role}")

    points = options.get(f"{side}_landmarks")
    if points is not None and not is_path(points):
        points = _core.PointSet(rows_of(points, len(grid().size)), f"<{side} landmarks>")
    masks = [] if (mask := placed("mask")) is None else [mask]
    return _core.Side([source], masks, points, getattr(inputs, f"{side}_reading")), placed("labels")


def report_of(
    inputs: Inputs, transform: Transform, result: Result[Any] | None, options: ReportOptions
) -> Report:
    if unknown := sorted(options.keys() - ReportOptions.__optional_keys__):
        raise TypeError(f"report() has no keyword {unknown[0]}.")
    given: dict[str, Any] = {"fixed_mask": inputs.fixed_mask, **options}
    for kind in ("labels", "landmarks"):
        if (given.get(f"fixed_{kind}") is None) != (given.get(f"moving_{kind}") is None):
            raise Error(f"The {kind} of one image have no partner. Give both fixed_{kind} and moving_{kind}.")
    fixed, fixed_labels = _side_of("fixed", inputs, given)
    moving, moving_labels = _side_of("moving", inputs, given)
    run = _core.Run(result.device, result.seconds, result.warnings, result._history) if result else None
    threads = options.get("threads", 0)
    figures, page, warnings = _core.report(
        transform._native, fixed, moving, inputs.reading, fixed_labels, moving_labels, run, threads
    )
    warn(text for text in warnings if result is None or text not in result.warnings)
    return Report(figures, page)


def report(
    fixed: Any,
    moving: Any,
    transform: Transform | Result[Any] | FilePath,
    *,
    spacing: Numbers | None = None,
    channel: int | None = None,
    voxel_size: Numbers | str | None = None,
    orientation: str | None = None,
    fixed_channel: int | None = None,
    fixed_voxel_size: Numbers | str | None = None,
    fixed_orientation: str | None = None,
    moving_channel: int | None = None,
    moving_voxel_size: Numbers | str | None = None,
    moving_orientation: str | None = None,
    **options: Unpack[ReportOptions],
) -> Report:
    """Judges how well a transform aligns two images, as `warpix report` does. Nothing is written.

    transform: a Transform, a path for Transform.load(), or a Result, whose run the report then tells of too.
    fixed_labels, moving_labels: label maps of any kind of image. A bare array lies on its image's grid.
    fixed_landmarks, moving_landmarks: point files or rows of world coordinates, in the same order.
    fixed_mask: where the similarity and the Jacobian count.
    The other keywords are as in register().
    """
    from ._register import Result  # which imports this module

    result = transform if isinstance(transform, Result) else None
    if isinstance(transform, Result):
        transform = transform.transform
    elif not isinstance(transform, Transform):
        if not is_path(transform):
            raise TypeError(
                f"A {type(transform).__name__} is no transform. Give a Transform, a Result or a path."
            )
        transform = Transform.load(transform)
    fixed, moving = by_path(fixed), by_path(moving)
    check_spacing_is_used(spacing, fixed, moving)
    refuse_array_beside_nibabel(kind_of(fixed), kind_of(moving), *transform._kinds)
    readings = (
        read_options(channel, voxel_size, orientation),
        read_options(fixed_channel, fixed_voxel_size, fixed_orientation),
        read_options(moving_channel, moving_voxel_size, moving_orientation),
    )
    return report_of(Inputs(fixed, moving, None, spacing, *readings), transform, result, options)
