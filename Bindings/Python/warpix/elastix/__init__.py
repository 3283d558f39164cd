"""Stands in for itk-elastix, so that `import warpix.elastix as itk` is a script's one change.

Results are of the kind of image that was given. Names that are not here, such as imread, come from itk. Any
other public name in this file would hide one of those.
"""

from ._filters import ElastixRegistrationMethod, TransformixFilter
from ._functions import (
    elastix_registration_method,
    transformix_deformation_field,
    transformix_filter,
    transformix_jacobian,
    transformix_pointset,
)
from ._other_names import names_of as _names_of
from ._parameter_object import (
    ParameterObject,
    convert_to_parameter_map,
    convert_to_parameter_value,
    dict_to_parameter_object,
)

__all__ = [
    "ElastixRegistrationMethod",
    "ParameterObject",
    "TransformixFilter",
    "convert_to_parameter_map",
    "convert_to_parameter_value",
    "dict_to_parameter_object",
    "elastix_registration_method",
    "transformix_deformation_field",
    "transformix_filter",
    "transformix_jacobian",
    "transformix_pointset",
]

__getattr__ = _names_of("itk")
