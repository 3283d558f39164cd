"""itk-elastix's functions. Each takes the arguments of its filter's New()."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Error
from ._filters import ElastixRegistrationMethod, TransformixFilter
from ._parameter_object import ParameterObject


def elastix_registration_method(*args: Any, **kwargs: Any) -> tuple[Any, ParameterObject]:
    """Takes the fixed image, the moving image and the parameters. Gives the result and the transforms."""
    method = ElastixRegistrationMethod.New(*args, **kwargs)
    return method.GetOutput(), method.GetTransformParameterObject()


def transformix_filter(*args: Any, **kwargs: Any) -> Any:
    """Takes the moving image and the transforms, as those below do. Gives the image on the fixed grid."""
    return TransformixFilter.New(*args, **kwargs).GetOutput()


def _without_image(args: tuple[Any, ...], kwargs: dict[str, Any], **wanted: bool) -> TransformixFilter:
    """Writes files only into an output directory."""
    transformix = TransformixFilter.New(*args, **kwargs | wanted)
    transformix._done = transformix._job.run(resamples=False)
    return transformix


def transformix_deformation_field(*args: Any, **kwargs: Any) -> Any:
    return _without_image(args, kwargs, compute_deformation_field=True).GetOutputDeformationField()


def transformix_jacobian(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
    """The matrices, row by row in the channels, and their determinants."""
    done = _without_image(
        args, kwargs, compute_spatial_jacobian=True, compute_determinant_of_spatial_jacobian=True
    )
    return done.ComputeSpatialJacobianMatrixImage(), done.ComputeSpatialJacobianDeterminantImage()


def transformix_pointset(*args: Any, reduce_output: bool = False, **kwargs: Any) -> NDArray[Any]:
    """The words of outputpoints.txt, or with `reduce_output` the mapped points alone."""
    transformix = _without_image(args, kwargs)
    if not transformix.GetFixedPointSetFileName():
        raise Error("transformix_pointset() has no points. Give a fixed_point_set_file_name.")
    transform = transformix._result().transform
    words = np.loadtxt(transformix._job.point_table(transform).splitlines(), dtype=str, ndmin=2)
    if not reduce_output:
        return words
    first = list(words[0]).index("OutputPoint") + 3
    return words[:, first : first + transform.dimension].astype(np.float64)
