"""Made-up images of hills, and their motion."""

import numpy as np
from scipy import ndimage

CENTRE = np.array([47.5, 47.5])


def hills(seed, size=96, count=110, width=3.5):
    shape = (size, size) if isinstance(size, int) else size
    random, grid = np.random.default_rng(seed), np.moveaxis(np.indices(shape), 0, -1)
    tops = random.uniform(0.08, 0.92, (count, len(shape))) * shape
    return sum(
        random.uniform(200, 800) * np.exp(-((grid - top) ** 2).sum(-1) / width**2) for top in tops
    ).astype(np.float32)


def turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _sampled(image, points):
    return ndimage.map_coordinates(image, points.T[::-1].transpose(0, 2, 1), order=3, mode="nearest")


def _points_of(image):
    return np.stack(np.indices(image.shape)[::-1], -1).astype(float)


def moved(image, matrix, shift=(0, 0)):
    """What was at p is at matrix @ (p - CENTRE) + CENTRE + shift."""
    return _sampled(image, (_points_of(image) - CENTRE - shift) @ np.linalg.inv(matrix).T + CENTRE)


def deformed(image, reach):
    """Moves the middle to the right. Gives the image, some points there and at rest, and their partners."""

    def origin_of(points):
        distance = np.linalg.norm(points - CENTRE, axis=-1, keepdims=True)
        return points - np.array([reach, 0]) * np.clip((42 - distance) / 20, 0, 1)

    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ring = np.stack([np.cos(angles), np.sin(angles)], -1)
    there = CENTRE + np.concatenate([16 * ring, 44 * ring])
    return _sampled(image, origin_of(_points_of(image))), origin_of(there), there
