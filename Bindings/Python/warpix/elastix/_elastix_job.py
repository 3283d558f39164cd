"""A registration as both of elastix's Python packages describe it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .. import _core
from .._core import Error
from .._image import FilePath
from .._libraries import in_kind, native_grid_of
from .._messages import warn
from .._register import Options, run_registration
from .._transform import Transform
from ._chains import external_map, imported, link_count, maps_of, transform_of
from ._default_maps import USUAL_STAGES, default_map
from ._images import taken, type_of
from ._itk_types import rows_in
from ._logs import LoggedJob, messages_to
from ._maps import LINK_KEY, OLD_LINK_KEY, ParameterMap, maps_in

FILE_FIELDS = (
    "initial_transform_parameter_file_name",
    "fixed_point_set_file_name",
    "moving_point_set_file_name",
)


class Registered(NamedTuple):
    image: Any
    transform: Transform
    maps: list[ParameterMap]


def _one_of(what: str, *ways: Any) -> Any:
    given = [way for way in ways if way is not None and not (isinstance(way, str) and not way)]
    if len(given) > 1:
        raise Error(f"The {what} is given in {len(given)} ways. Give one.")
    return given[0] if given else None


def _all_taken(images: Sequence[Any]) -> list[Any] | None:
    return [taken(image)[0] for image in images] or None


@dataclass
class ElastixJob(LoggedJob):
    fixed_images: list[Any] = field(default_factory=list)
    moving_images: list[Any] = field(default_factory=list)
    fixed_masks: list[Any] = field(default_factory=list)
    moving_masks: list[Any] = field(default_factory=list)
    fixed_points: Any = None
    moving_points: Any = None
    fixed_point_set_file_name: FilePath = ""
    moving_point_set_file_name: FilePath = ""
    initial_transform_parameter_file_name: FilePath = ""
    initial_transform_parameter_object: Any = None
    initial_transform: Any = None
    external_initial_transform: Any = None
    parameter_object: Any = None
    result_type: _core.PixelType | None = None  # by default the fixed image's

    def run(self) -> Registered:
        self.check_log()
        if not (self.fixed_images and self.moving_images):
            raise Error("A registration needs a fixed and a moving image. Set both.")
        fixed = [taken(image)[0] for image in self.fixed_images]
        moving, kinds = zip(*map(taken, self.moving_images), strict=True)
        stages = self._stages()
        initial, initial_maps = self._initial(fixed[0])
        options = Options(
            fixed_mask=_all_taken(self.fixed_masks),
            moving_mask=_all_taken(self.moving_masks),
            fixed_points=_one_of(
                "fixed point set", rows_in(self.fixed_points), self.fixed_point_set_file_name
            ),
            moving_points=_one_of(
                "moving point set", rows_in(self.moving_points), self.moving_point_set_file_name
            ),
            initial=initial,
            output=self.output_directory or None,
            threads=self.number_of_threads,
        )
        with messages_to(self.console()):
            result = run_registration(
                fixed,
                moving,
                stages,
                options,
                _core.KeptImage.always,
                acts_as_elastix=True,
                usual_type=self.result_type or type_of(fixed[0]),
            )
        self._copy_log()
        warn(result.warnings)
        maps = maps_of(result.transform, link_count(result.transform) - len(stages))
        if path := self.initial_transform_parameter_file_name:
            maps[0][LINK_KEY if LINK_KEY in maps[0] else OLD_LINK_KEY] = os.fspath(path)
        assert result._image is not None
        return Registered(in_kind(kinds[0], result._image), result.transform, initial_maps + maps)

    def _stages(self) -> list[ParameterMap]:
        given = self.parameter_object
        stages = list(map(default_map, USUAL_STAGES)) if given is None else maps_in(given)
        for stage in stages:
            stage.erase("ResultImagePixelType")  # as in both packages
        return stages

    def _initial(self, fixed: Any) -> tuple[Transform | FilePath | None, list[ParameterMap]]:
        """With the maps that stand for it in the result. A file has none, since the first stage names it."""
        path, maps = self.initial_transform_parameter_file_name, self.initial_transform_parameter_object
        given = _one_of(
            "initial transform", path, maps, self.initial_transform, self.external_initial_transform
        )
        if given is None or path:
            return given, []
        if maps is not None:
            return transform_of(maps, len(native_grid_of(fixed).size)), maps_in(maps)
        transform = imported(given)
        if given is self.external_initial_transform or "field" in _core.stages_of(transform._native):
            return transform, [external_map(transform)]
        return transform, maps_of(transform)

    def _copy_log(self) -> None:
        """elastix.log is the folder's record of its files, so it keeps its name."""
        if self.log_to_file and self.log_file_name not in ("", "elastix.log"):
            text = Path(self.output_directory, "elastix.log").read_text(errors="replace")
            _core.write_text(Path(self.output_directory, self.log_file_name), text)
