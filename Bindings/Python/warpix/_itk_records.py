"""Matrices and the transforms of SimpleITK and ITK as the records of an ITK file, which the core reads."""

import sys
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Error

# The type, the parameters and the fixed parameters.
Record = tuple[str, NDArray[np.float64], NDArray[np.float64]]


class SimpleItkTransform(Protocol):
    def Downcast(self) -> Any: ...  # noqa: N802


def _record(
    name: str, axes: int, parameters: ArrayLike = (), fixed: ArrayLike = (), order: str = ""
) -> Record:
    own, others = (np.asarray(values, np.float64).flatten() for values in (parameters, fixed))
    return f"{name}_double_{axes}_{axes}{order}", own, others


def affine_record(matrix: ArrayLike) -> Record:
    rows = np.asarray(matrix, np.float64)
    axes = rows.shape[-1] - 1 if rows.ndim == 2 else 0
    if axes not in (2, 3, 4) or len(rows) not in (axes, axes + 1):
        raise Error(
            f"The matrix has the shape {rows.shape}. Give 3 x 3 for 2-D images, and 4 x 4 for 3-D ones."
        )
    if not np.isfinite(rows).all():
        raise Error("The matrix is not finite. Give numbers.")
    if len(rows) > axes and not np.allclose(rows[axes], np.eye(axes + 1)[axes], rtol=0, atol=1e-6):
        raise Error(
            f"The last row of the matrix is {rows[axes].tolist()}, and not zeros and a one. Give a "
            "homogeneous matrix, with the translation in its last column."
        )
    return _record("AffineTransform", axes, [*rows[:axes, :axes].ravel(), *rows[:axes, axes]])


def is_simpleitk(thing: object) -> bool:
    sitk = sys.modules.get("SimpleITK")
    return sitk is not None and isinstance(thing, sitk.Transform)


def _parts_of(transform: Any) -> list[Record]:
    sitk, own, axes = sys.modules["SimpleITK"], transform.Downcast(), transform.GetDimension()
    if isinstance(own, sitk.CompositeTransform):
        return [
            part for n in range(own.GetNumberOfTransforms()) for part in _parts_of(own.GetNthTransform(n))
        ]
    if own.GetTransformEnum() == sitk.sitkIdentity:
        return []
    is_field = isinstance(own, sitk.DisplacementFieldTransform)
    # GetParameters() makes a Python object of each number.
    parameters = sitk.GetArrayFromImage(own.GetDisplacementField()) if is_field else own.GetParameters()
    order = f"_{own.GetOrder()}" if isinstance(own, sitk.BSplineTransform) else ""
    return [_record(own.GetName(), axes, parameters, own.GetFixedParameters(), order)]


def _parts_of_itk(transform: Any) -> list[Record]:
    itk = sys.modules["itk"]
    name, precision, axes, _, *order = transform.GetTransformTypeAsString().split("_")
    if name == "CompositeTransform":
        own = itk.down_cast(transform)
        return [
            part for n in range(own.GetNumberOfTransforms()) for part in _parts_of_itk(own.GetNthTransform(n))
        ]
    if name == "IdentityTransform":
        return []
    parameters = itk.array_from_vnl_vector(
        transform.GetParameters(), ttype=itk.F if precision == "float" else itk.D
    )
    fixed = list(transform.GetFixedParameters())
    return [_record(name, int(axes), parameters, fixed, "".join(f"_{word}" for word in order))]


def records_of(transform: Any) -> list[Record]:
    if is_simpleitk(transform):
        axes, parts = transform.GetDimension(), _parts_of(transform)
    else:
        axes, parts = transform.GetInputSpaceDimension(), _parts_of_itk(transform)
    return [_record("CompositeTransform", axes), *(parts or [_record("IdentityTransform", axes)])]
