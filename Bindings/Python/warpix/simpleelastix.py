"""Stands in for SimpleElastix, so that `import warpix.simpleelastix as sitk` is a script's one change.

Names that are not here, such as ReadImage, come from SimpleITK.
"""

from .elastix._maps import ParameterMap
from .elastix._other_names import names_of as _names_of
from .elastix._simple_filters import Elastix, ElastixImageFilter, Transformix, TransformixImageFilter
from .elastix._simple_maps import (
    GetDefaultParameterMap,
    PrintParameterMap,
    ReadParameterFile,
    VectorOfParameterMap,
    WriteParameterFile,
)

__all__ = [
    "Elastix",
    "ElastixImageFilter",
    "GetDefaultParameterMap",
    "ParameterMap",
    "PrintParameterMap",
    "ReadParameterFile",
    "Transformix",
    "TransformixImageFilter",
    "VectorOfParameterMap",
    "WriteParameterFile",
]

__getattr__ = _names_of("SimpleITK")
