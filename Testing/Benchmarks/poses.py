"""Turns and shifts a moving image, to see whether a registration still finds it."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from programs import ours, run
from volumes import Array, Volume


@dataclass(frozen=True)
class Pose:
    """Takes a point p to rotation @ p + shift."""

    rotation: Array
    shift: Array

    def undo(self, points: Array) -> Array:
        return np.asarray((points - self.shift) @ self.rotation)


def rotation_about(axis: Array, angle: float) -> Array:
    """In 2-D the axis only tells the dimension."""
    cross = np.cross(np.eye(3), axis / np.linalg.norm(axis) if len(axis) == 3 else (0, 0, 1))
    rotation = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return np.asarray(rotation[: len(axis), : len(axis)])


def random_pose(image: Volume, seed: int) -> Pose:
    """Up to 90 degrees about any axis through the centre, or any angle in 2-D; then a third of the size."""
    random = np.random.default_rng(seed)
    dimension = len(image.size)

    def direction(length: int) -> Array:
        vector = random.normal(size=length)
        return np.asarray(vector / np.linalg.norm(vector))

    axis, angle = (
        (direction(3), random.uniform(0, np.pi / 2))
        if dimension == 3
        else ((0, 0, 1), random.uniform(-np.pi, np.pi))
    )
    rotation, centre = rotation_about(np.array(axis[:dimension]), angle), image.centre
    return Pose(rotation, centre - rotation @ centre + image.axes @ (direction(dimension) * image.size / 3))


def posed(image: Volume, seed: int, path: Path) -> Pose:
    """Writes the image in a random pose. Even seeds change the header, and odd ones the voxels."""
    pose = random_pose(image, seed)
    (by_resampling if seed % 2 else by_header)(image, pose, path)
    return pose


def by_header(image: Volume, pose: Pose, path: Path) -> Path:
    return Volume(image.values, pose.rotation @ image.axes, pose.rotation @ image.origin + pose.shift).write(
        path
    )


def by_resampling(image: Volume, pose: Pose, path: Path) -> Path:
    """Onto the image's own grid, widened until nothing is cut off. The margin gets the border's median."""
    corners = np.array(list(product((0, 1), repeat=len(image.size)))) * (image.size - 1)
    reached = np.vstack([corners, image.indices_of(image.points_of(corners) @ pose.rotation.T + pose.shift)])
    low, high = np.floor(reached.min(axis=0)), np.ceil(reached.max(axis=0))
    border = np.concatenate([image.values.take((0, -1), axis).ravel() for axis in range(len(image.size))])
    keys = {
        "Transform": ['"TranslationTransform"'],
        "NumberOfParameters": [len(low)],
        "TransformParameters": 0 * low,
        "FixedImageDimension": [len(low)],
        "MovingImageDimension": [len(low)],
        "Size": (high - low + 1).astype(int),
        "Spacing": image.spacing,
        "Origin": image.points_of(low),
        "Direction": (image.axes / image.spacing).T.ravel(),
        "DefaultPixelValue": [np.median(border)],
    }
    grid = path.with_suffix(".txt")
    grid.write_text("".join(f"({key} {' '.join(map(str, words))})\n" for key, words in keys.items()))
    posed = by_header(image, pose, path.with_suffix(".posed.mha"))
    run([ours("warpix"), "transform", grid, "--image", posed, "-o", path], {"WARPIX_DEVICE": "native"})
    return path
