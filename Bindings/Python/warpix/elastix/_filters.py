"""itk-elastix's two filters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from .. import _core
from .._core import Error
from .._image import Image
from .._libraries import in_kind
from ._chains import link_count
from ._elastix_job import FILE_FIELDS, ElastixJob, Registered
from ._image_lists import with_image_lists
from ._itk_types import field_in_kind, itk_composite_of, itk_link_of, moved_mesh
from ._logs import LOG_FIELDS, LoggedJob
from ._objects import ItkObject, with_settings
from ._parameter_object import ParameterObject, dict_to_parameter_object
from ._transformix_job import PRODUCT_FIELDS, Transformed, TransformixJob


@with_settings(*LOG_FIELDS, "log_level", "number_of_threads")
class _Filter(ItkObject, ABC):
    """Each Update() runs it. Asking for a result runs it if it never has."""

    _job: LoggedJob

    @abstractmethod
    def Update(self) -> None: ...

    def UpdateLargestPossibleRegion(self) -> None:
        self.Update()

    def Modified(self) -> None:
        return

    def SetLogFileName(self, name: str) -> None:
        self._job.log_file_name, self._job.log_to_file = name, True

    def RemoveLogFileName(self) -> None:
        self._job.log_file_name, self._job.log_to_file = "", False

    def DisableOutput(self) -> None:
        self._job.log_to_console = self._job.log_to_file = False

    def SetNumberOfWorkUnits(self, count: int) -> None:
        self._job.number_of_threads = count


@with_image_lists(gives_all=False)
@with_settings(*FILE_FIELDS, "fixed_points", "moving_points", "parameter_object")
@with_settings("initial_transform_parameter_object", "initial_transform", "external_initial_transform")
class ElastixRegistrationMethod(_Filter):
    """Its output is the moving image on the fixed one's grid and in its pixel type.

    Where that type would destroy it, it keeps its own. A colour image gives its luminance.
    """

    _INPUTS = ("fixed_image", "moving_image", "parameter_object")
    _job: ElastixJob

    def __init__(self) -> None:
        self._job = ElastixJob()
        self._done: Registered | None = None
        self._transforms = ParameterObject()

    def SetParameterObject(self, parameters: Any) -> None:
        self._job.parameter_object = dict_to_parameter_object(parameters)

    def SetInput(self, *arguments: Any) -> None:
        *index, given = arguments
        (self.SetFixedImage, self.SetMovingImage, self.SetParameterObject)[index[0] if index else 0](given)

    def GetInput(self, index: int = 0) -> Any:
        return (self.GetFixedImage, self.GetMovingImage, self.GetParameterObject)[index]()

    def Update(self) -> None:
        self._done = self._job.run()
        self._transforms = ParameterObject.New(parameter_maps=self._done.maps)

    def _result(self) -> Registered:
        if self._done is None:
            self.Update()
        assert self._done is not None
        return self._done

    def GetOutput(self, index: int = 0) -> Any:
        return (self._result().image, self._transforms)[index]

    def GetTransformParameterObject(self) -> ParameterObject:
        self._result()
        return self._transforms

    def GetNumberOfTransforms(self) -> int:
        return 0 if self._done is None else link_count(self._done.transform)

    def GetNthTransform(self, n: int) -> Any:
        """As a transform of ITK. The last stage's is the first."""
        transform = self._result().transform
        if not 0 <= n < (count := link_count(transform)):
            raise Error(f"There is no transform {n}. Give 0 to {count - 1}.")
        return itk_link_of(transform, count - 1 - n)

    def GetCombinationTransform(self) -> Any:
        """The whole chain as an itk.CompositeTransform."""
        return itk_composite_of(self._result().transform)

    @staticmethod
    def ConvertToItkTransform(transform: Any) -> Any:
        """The two methods above give ITK's own already."""
        return transform


@with_settings(*PRODUCT_FIELDS, "moving_image", "transform")
@with_settings("transform_parameter_object", "transform_parameter_file_name")
class TransformixFilter(_Filter):
    """Its output is the moving image on the fixed grid, in its own pixel type. An array has spacing 1."""

    _INPUTS = ("moving_image", "transform_parameter_object")
    _job: TransformixJob

    def __init__(self) -> None:
        self._job = TransformixJob()
        self._done: Transformed | None = None
        self._mesh: Any = None

    def SetTransformParameterObject(self, parameters: Any) -> None:
        self._job.transform_parameter_object = dict_to_parameter_object(parameters)

    def SetInput(self, image: Any) -> None:
        self._job.moving_image = image

    def GetInput(self) -> Any:
        return self._job.moving_image

    def SetInputMesh(self, mesh: Any) -> None:
        self._mesh = mesh

    def SetExternalTransform(self, transform: Any) -> None:
        self._job.transform = transform

    SetCombinationTransform = SetExternalTransform

    def Update(self) -> None:
        self._done = self._job.run(usual_folder=".")

    def _result(self) -> Transformed:
        if self._done is None:
            self.Update()
        assert self._done is not None
        return self._done

    def GetOutput(self) -> Any:
        done = self._result()
        if done.image is None:
            raise Error("There is no result image without a moving image. Set one.")
        return in_kind(done.kind, done.image)

    def GetOutputMesh(self) -> Any:
        return None if self._mesh is None else moved_mesh(self._mesh, self._result().transform)

    def GetOutputDeformationField(self) -> Any:
        return field_in_kind(self._result().kind or "itk", self._field(_core.Field.displacements))

    def ComputeSpatialJacobianDeterminantImage(self) -> Any:
        return in_kind(self._result().kind or "itk", self._field(_core.Field.determinant))

    def ComputeSpatialJacobianMatrixImage(self) -> Any:
        """Row by row in the channels."""
        return in_kind(self._result().kind or "itk", self._field(_core.Field.matrix))

    def _field(self, field: _core.Field) -> Image:
        done = self._result()
        return done.fields.get(field) or done.transform._field(field, None, None)
