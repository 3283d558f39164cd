"""Applying a transform, as both of elastix's Python packages describe it."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from .. import _core
from .._core import Error
from .._image import FilePath, Image
from .._libraries import as_image, native_grid_of
from .._messages import listening
from .._transform import Transform
from ._chains import imported, transform_of
from ._images import taken
from ._logs import LoggedJob, messages_to
from ._maps import ParameterMap, maps_in, read_maps

PRODUCT_FIELDS = (
    "fixed_point_set_file_name",
    "compute_deformation_field",
    "compute_spatial_jacobian",
    "compute_determinant_of_spatial_jacobian",
)
FILE_STEMS = {
    _core.Field.displacements: "deformationField",
    _core.Field.determinant: "spatialJacobian",
    _core.Field.matrix: "fullSpatialJacobian",
}


class Transformed(NamedTuple):
    transform: Transform
    kind: str  # of the moving image; empty without one
    image: Image | None
    fields: dict[_core.Field, Image]


@dataclass
class TransformixJob(LoggedJob):
    moving_image: Any = None
    transform_parameter_object: Any = None
    transform_parameter_file_name: FilePath = ""
    transform: Any = None  # replaces the maps' transforms
    fixed_point_set_file_name: FilePath = ""
    compute_deformation_field: bool = False
    compute_spatial_jacobian: bool = False
    compute_determinant_of_spatial_jacobian: bool = False
    result_type: DTypeLike | None = None  # by default the moving image's

    def run(self, *, resamples: bool = True, usual_folder: FilePath = "") -> Transformed:
        """Without an output directory, points and fields go to `usual_folder`, if there is one."""
        self.check_log()
        log = io.StringIO()
        with messages_to(self.console()), messages_to(log if self.log_to_file else None):
            done = self._compute(resamples, self.output_directory or usual_folder)
        if self.log_to_file:
            _core.write_text(
                Path(self.output_directory, self.log_file_name or "transformix.log"), log.getvalue()
            )
        return done

    def point_table(self, transform: Transform) -> str:
        """The text of outputpoints.txt."""
        with listening() as listener:
            return _core.point_table(
                transform._native, self.fixed_point_set_file_name, self._grid(), listener
            )

    def _grid(self) -> _core.Grid | None:
        return None if self.moving_image is None else native_grid_of(taken(self.moving_image)[0])

    def _maps(self) -> list[ParameterMap]:
        path, given = self.transform_parameter_file_name, self.transform_parameter_object
        if path and given is not None:
            raise Error("There is both a transform parameter file and a parameter object. Give one.")
        if not (maps := read_maps(path) if path else maps_in(given or ())):
            raise Error("There are no transform parameters. Pass those that the registration returned.")
        return maps

    def _transform(self, maps: list[ParameterMap], image: Any) -> Transform:
        dimension = None if image is None or "Size" in maps[-1] else len(native_grid_of(image).size)
        instead = None if self.transform is None else imported(self.transform)
        return transform_of(maps, dimension, instead, self.transform_parameter_file_name)

    def _compute(self, resamples: bool, folder: FilePath) -> Transformed:
        image, kind = (None, "") if self.moving_image is None else taken(self.moving_image)
        maps = self._maps()
        transform, ending = self._transform(maps, image), maps[-1].get("ResultImageFormat", ("mhd",))[0]
        is_asked = {
            _core.Field.displacements: self.compute_deformation_field,
            _core.Field.determinant: self.compute_determinant_of_spatial_jacobian,
            _core.Field.matrix: self.compute_spatial_jacobian,
        }
        fields = {field: transform._field(field, None, None) for field in is_asked if is_asked[field]}
        result = None
        if resamples and image is not None:
            threads = self.number_of_threads
            result = transform.apply(as_image(image), labels=False, dtype=self.result_type, threads=threads)
        if folder:
            Path(folder).mkdir(parents=True, exist_ok=True)
            for field, values in fields.items():
                values.save(Path(folder, f"{FILE_STEMS[field]}.{ending}"))
        if folder and (points := self.fixed_point_set_file_name):
            with listening() as listener:
                _core.write_output_points(transform._native, points, self._grid(), folder, listener)
        if self.output_directory and result is not None:
            result.save(Path(folder, f"result.{ending}"))
        return Transformed(transform, kind, result, fields)
