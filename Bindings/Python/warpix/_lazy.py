"""Arrays that are read by slices: those of Zarr, Dask, xarray, h5py and the like."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import host_array
from ._core import Error


def is_lazy(array: object) -> bool:
    """Not those that lie in memory, nor nibabel's, whose slices have another type than the whole."""
    return (
        isinstance(getattr(array, "dtype", None), np.dtype)
        and all(hasattr(array, name) for name in ("shape", "__getitem__"))
        and not any(
            hasattr(type(array), name) for name in ("__array_interface__", "__cuda_array_interface__")
        )
        and not type(array).__module__.startswith("nibabel")
    )


def chunk_of(array: Any) -> list[int]:
    """Dask and xarray list the lengths of all chunks."""
    chunks = getattr(array, "chunks", None) or [1] * len(array.shape)
    return [int(np.max(lengths)) for lengths in chunks]


def _read(
    array: Any, dtype: np.dtype[Any], computes_here: bool, start: list[int], stop: list[int]
) -> NDArray[Any]:
    part = array[tuple(map(slice, start, stop))]
    values = host_array(part.compute(scheduler="synchronous") if computes_here else part)
    if values.shape != tuple(np.subtract(stop, start)) or not np.can_cast(values.dtype, dtype):
        raise Error(
            f"An array of {array.dtype} gives {values.dtype} of shape {values.shape} from {start} to {stop}. "
            "State the dtype and the chunks that it really has."
        )
    return np.ascontiguousarray(values, dtype)


def reader_of(array: Any, dtype: np.dtype[Any]) -> Any:
    """It is called from many threads, so Dask needs none of its own, unless a cluster holds the values."""
    dask, distributed = sys.modules.get("dask"), sys.modules.get("distributed")
    is_graph = dask is not None and dask.is_dask_collection(array)
    return partial(_read, array, dtype, is_graph and not (distributed and distributed.futures_of(array)))


def folder_of(node: Any) -> Path | None:
    """Of an array or a group of Zarr that lies on a disk."""
    zarr = sys.modules.get("zarr")
    is_node = zarr is not None and isinstance(node, zarr.Array | zarr.Group)
    root = getattr(node.store, "root", None) if is_node else None
    return root / node.path if isinstance(root, Path) else None


def by_path(image: Any) -> Any:
    """A Zarr group as its folder, and all else as it is."""
    if "zarr" not in sys.modules or not isinstance(image, sys.modules["zarr"].Group):
        return image
    if (folder := folder_of(image)) is None:
        raise Error(
            f"The Zarr group {image.store_path} is in no local folder. Give one of its arrays, or a "
            "warpix.Image of that."
        )
    return folder
