"""Image registration on the GPU or the CPU, from elastix's parameter files.

What `__all__` lists here and in the modules elastix, simpleelastix, features and filters is public.
"""

from . import features, filters
from ._core import Device, Error, Transfers
from ._core import version as __version__
from ._image import Image
from ._libraries import as_image
from ._messages import JobWarning
from ._pairs import register_pairs
from ._parameters import read_parameters
from ._register import Result, register
from ._report import Report, report
from ._series import SeriesResult, register_series
from ._toolkit import DeviceImage, DeviceMatrix, KernelManager, LocalMemory, default_device
from ._transform import Transform
from .batch._job import JobResult
from .batch._run import register_many

__all__ = [
    "Device",
    "DeviceImage",
    "DeviceMatrix",
    "Error",
    "Image",
    "JobResult",
    "JobWarning",
    "KernelManager",
    "LocalMemory",
    "Report",
    "Result",
    "SeriesResult",
    "Transfers",
    "Transform",
    "__version__",
    "as_image",
    "default_device",
    "features",
    "filters",
    "read_parameters",
    "register",
    "register_many",
    "register_pairs",
    "register_series",
    "report",
]
