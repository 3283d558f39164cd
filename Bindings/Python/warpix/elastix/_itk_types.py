"""Transforms, fields, points and meshes in the types that itk-elastix has for them."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._image import Image
from .._libraries import in_kind
from .._transform import Transform


def _vector_image(field: Image) -> Any:
    """An itk.Image of vectors, where in_kind() gives an itk.VectorImage."""
    itk, axes = importlib.import_module("itk"), len(field.size)
    image_type = itk.Image[itk.Vector[itk.F, axes], axes]
    image = itk.image_from_array(field.array, ttype=(image_type,))
    image.SetSpacing(field.spacing)
    image.SetOrigin(field.origin)
    image.SetDirection(itk.matrix_from_array(np.ascontiguousarray(field.direction)))
    return image


def field_in_kind(kind: str, field: Image) -> Any:
    return _vector_image(field) if kind == "itk" else in_kind(kind, field)


def _itk_transform_of(type_name: str, parameters: list[float], fixed: list[float]) -> Any:
    itk = importlib.import_module("itk")
    name, _, axes, _, *order = type_name.split("_")
    if name == "BSplineTransform":
        arguments: tuple[Any, ...] = itk.D, int(axes), int(order[0]) if order else 3
    else:
        arguments = (itk.D,) if f"{axes}D" in name else (itk.D, int(axes))
    transform = getattr(itk, name)[arguments].New()
    if fixed:
        transform.SetFixedParameters(itk.OptimizerParameters[itk.D](fixed))
    transform.SetParametersByValue(itk.OptimizerParameters[itk.D](parameters))
    return transform


def itk_link_of(transform: Transform, link: int) -> Any:
    return _itk_transform_of(*_core.itk_records_of(transform._native, link)[0])


def itk_composite_of(transform: Transform) -> Any:
    itk = importlib.import_module("itk")
    composite = itk.CompositeTransform[itk.D, transform.dimension].New()
    for record in _core.itk_records_of(transform._native, None):
        composite.AddTransform(_itk_transform_of(*record))
    return composite


def rows_in(points: Any) -> Any:
    """Of a point set of ITK or its container. Anything else stays as it is."""
    held = points.GetPoints() if hasattr(points, "GetPoints") else points
    if not hasattr(held, "ElementAt"):
        return held
    return np.array([tuple(held.GetElement(index)) for index in range(held.Size())], np.float64)


def moved_mesh(mesh: Any, transform: Transform) -> Any:
    """It shares its cells and its data with the given one."""
    itk = importlib.import_module("itk")
    moved = type(mesh).New()
    moved.Graft(mesh)
    if mesh.GetNumberOfPoints() > 0:
        rows: NDArray[Any] = itk.array_from_vector_container(mesh.GetPoints())
        mapped = transform.map_points(rows).astype(rows.dtype)
        moved.SetPoints(itk.vector_container_from_array(mapped.ravel()))
    return moved
