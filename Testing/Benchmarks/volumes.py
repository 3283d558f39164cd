"""Images as NumPy arrays, by way of uncompressed .mha files."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from programs import ours, run

Array: TypeAlias = NDArray[Any]

_TYPES = {"CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4"}
_TYPES |= {"FLOAT": "f4", "DOUBLE": "f8"}


@dataclass(frozen=True)
class Volume:
    """`values` is indexed [z, y, x, channel]. Index i lies at origin + axes @ i, with x first."""

    values: Array
    axes: Array
    origin: Array

    @property
    def size(self) -> Array:
        return np.array(self.values.shape[-2::-1])

    @property
    def spacing(self) -> Array:
        return np.asarray(np.linalg.norm(self.axes, axis=0))

    @property
    def centre(self) -> Array:
        return self.points_of((self.size - 1) / 2)

    def points_of(self, indices: Array) -> Array:
        return np.asarray(indices @ self.axes.T + self.origin)

    def indices_of(self, points: Array) -> Array:
        return np.asarray((points - self.origin) @ np.linalg.inv(self.axes).T)

    def all_points(self) -> Array:
        return self.points_of(np.moveaxis(np.indices(self.values.shape[:-1])[::-1], 0, -1))

    def nearest(self, points: Array) -> Array:
        """The first channel, and 0 outside."""
        voxels = np.floor(self.indices_of(points) + 0.5).astype(int)
        inside = ((voxels >= 0) & (voxels < self.size)).all(axis=-1)
        voxels[~inside] = 0
        return np.asarray(self.values[(*np.moveaxis(voxels, -1, 0)[::-1], 0)] * inside)

    def linear(self, points: Array) -> Array:
        indices = self.indices_of(points)
        low = np.clip(np.floor(indices).astype(int), 0, self.size - 2)
        return np.asarray(
            sum(
                np.prod(np.where(corner, indices - low, 1 - indices + low), axis=1)[:, None]
                * self.values[tuple((low + corner).T[::-1])]
                for corner in product((0, 1), repeat=len(self.size))
            )
        )

    def write(self, path: Path) -> Path:
        """One channel, as floats."""
        header: dict[str, Iterable[object]] = {
            "NDims": [len(self.size)],
            "DimSize": self.size,
            "ElementSpacing": self.spacing,
            "Offset": self.origin,
            "TransformMatrix": (self.axes / self.spacing).T.ravel(),
            "ElementType": ["MET_FLOAT"],
            "ElementDataFile": ["LOCAL"],
        }
        text = "".join(f"{key} = {' '.join(map(str, words))}\n" for key, words in header.items())
        path.write_bytes(text.encode() + self.values.astype("<f4").tobytes())
        return path


def read_mha(path: Path) -> Volume:
    header = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header:
            key, _, words = file.readline().decode().partition("=")
            header[key.strip()] = words.split()
        values = np.fromfile(file, _TYPES[header["ElementType"][0].removeprefix("MET_")])
    size = [int(word) for word in header["DimSize"]]
    spacing, origin, direction = (
        np.array(header[key], float) for key in ("ElementSpacing", "Offset", "TransformMatrix")
    )
    return Volume(values.reshape(*size[::-1], -1), direction.reshape(len(size), -1).T * spacing, origin)


def read_grey(path: Path, scratch: Path) -> Volume:
    """Any format. Colour becomes luminance, with ITK's weights."""
    copy = scratch / "copy.mha"
    run([ours("warpix"), "filter", "copy", path, copy], {"WARPIX_DEVICE": "native"})
    volume = read_mha(copy)
    if volume.values.shape[-1] == 1:
        return volume
    return Volume(volume.values @ np.array([[0.2125], [0.7154], [0.0721]]), volume.axes, volume.origin)
