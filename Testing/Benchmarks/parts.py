"""Pairs in which one image shows only a slab or a crop of what the other does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pairs
from pairs import DATA, Pair
from volumes import Array, Volume


@dataclass(frozen=True)
class Part:
    source: Callable[[Path], Pair]
    side: str  # that has the part
    kind: str = "as given"

    def cut(self, image: Volume, seed: int) -> Volume:
        """A slab is 9 slices along any axis, and a crop two fifths of each side. Both lie near the middle."""
        if self.kind == "as given":
            return image
        random = np.random.default_rng([seed, 1])
        size = np.maximum(image.size * 2 // 5, 9)
        if self.kind == "slab":
            size = np.where(np.arange(len(size)) == random.integers(len(size)), 9, image.size)
        first = ((image.size - size) * random.uniform(0.3, 0.7, len(size))).astype(int)
        values = image.values[tuple(map(slice, first[::-1], (first + size)[::-1]))]
        return Volume(values, image.axes, image.points_of(first))


def is_inside(image: Volume, points: Array) -> Array:
    indices = image.indices_of(points)
    return np.asarray(((indices >= 0) & (indices <= image.size - 1)).all(axis=1))


def shared_points(fixed: Volume, moving: Volume, reference: Volume) -> Array:
    """Points of the fixed image that the reference field takes into the moving one, the brighter half."""
    points = fixed.points_of(
        np.random.default_rng(0).uniform(size=(20000, len(fixed.size))) * (fixed.size - 1)
    )
    points = points[is_inside(moving, points + reference.linear(points))]
    return np.asarray(points[fixed.nearest(points) >= np.median(fixed.nearest(points))])


_VOLUMES: dict[str, Callable[[Path], Pair]] = {
    "lung": pairs.lung,
    "brain": pairs.brain,
    **{name: partial(pairs.in_folder, DATA / "pairs" / name) for name in ("abdomen", "head-neck", "mouse")},
}
PARTS = {
    "t2star-moving": Part(partial(pairs.spine, names=("t1", "t2star")), "moving"),
    "t2star-fixed": Part(partial(pairs.spine, names=("t2star", "t2")), "fixed"),
    **{
        f"{name}-{kind}-{side}": Part(source, side, kind)
        for name, source in _VOLUMES.items()
        for kind in ("slab", "crop")
        for side in pairs.SIDES
    },
}
