"""Series with known motion. Each frame is computed from a formula, so no resampler has a part in them."""

import numpy as np
from scipy.spatial.transform import Rotation


class Specimen:
    """An uneven ellipsoid, full of waves. Calling it gives its values at points."""

    def __init__(self, radii, wavelength, seed=0):
        random = np.random.default_rng(seed)
        self.radii = np.array(radii, float)
        self.waves = random.normal(size=(len(radii), 24))
        self.waves *= 2 * np.pi / wavelength * random.uniform(0.3, 1, 24) / np.linalg.norm(self.waves, axis=0)
        self.phases = random.uniform(0, 7, 24)

    def __call__(self, points):
        reach = np.linalg.norm(points / self.radii, axis=-1) + 0.1 * np.sin(
            3 * points[..., 0] / self.radii[0] + 1
        )
        texture = np.sin((points @ self.waves + self.phases).astype("f4")).sum(-1)
        return 20 + (500 + 40 * texture) / (1 + np.exp(np.minimum(25 * (reach - 1), 50)))


def points_of(size, spacing=1.0):
    """Indexed [z, y, x], with x first in each point."""
    return np.moveaxis(np.indices(size[::-1])[::-1], 0, -1) * np.array(spacing, float)


def turn(angles):
    """As elastix's Euler transform."""
    if np.size(angles) == 1:
        return Rotation.from_euler("z", np.ravel(angles)[0]).as_matrix()[:2, :2]
    return Rotation.from_euler("ZXY", np.array(angles)[[2, 0, 1]]).as_matrix()


def noisy(values, deviation=5, seed=0):
    return (values + np.random.default_rng(seed).normal(0, deviation, np.shape(values))).astype("f4")


HEAD_SIZE, HEAD_SPACING = (36, 40, 24), (3.0, 2.5, 4.0)
HEAD_CENTRE = (np.array(HEAD_SIZE) - 1) / 2 * HEAD_SPACING
HEAD = Specimen((40, 38, 36), 24)


def head_under(motion, points=None):
    """Shifted by the first three values, and turned about the centre by the others."""
    points = points_of(HEAD_SIZE, HEAD_SPACING) - HEAD_CENTRE if points is None else points
    return HEAD((points - motion[:3]) @ turn(motion[3:]))


def head_run(count=6):
    """With each frame's motion. The first is at rest."""
    motion = np.random.default_rng(1).normal(size=(count, 6)) * [1.5, 1.5, 1.5, 0.03, 0.03, 0.03]
    motion[0] = 0
    return noisy([head_under(own) for own in motion]), motion


class Sections:
    """Cut from one specimen. All but the first are turned by any angle and shifted, and all are bent."""

    def __init__(self, count=20, bend=0.4, side=112):
        random = np.random.default_rng(2)
        self.centre = np.full(2, (side - 1) / 2)
        self.angles = random.uniform(-np.pi, np.pi, count) * (np.arange(count) > 0)
        self.shifts = random.uniform(-6, 6, (count, 2)) * (np.arange(count) > 0)[:, None]
        self.phases, self.bend = random.uniform(0, 7, (count, 2)), bend
        specimen = Specimen((side / 2.8, side / 3.4, 400), 9)
        specimen.waves[2] /= 8
        points = points_of((side, side))
        self.images = noisy(
            [
                specimen(np.dstack([self.shown(points, number), np.full((side, side), number)]))
                for number in range(count)
            ]
        )

    def shown(self, points, number):
        """Where a section's points lie in the specimen."""
        own = (points - self.centre - self.shifts[number]) @ turn(self.angles[number])
        return own + self.bend * np.sin(own[..., ::-1] / 12 + self.phases[number])

    def errors_of(self, transform):
        """Each section's mean distance from the truth."""
        points = points_of((7, 7), 7) - 21
        errors = []
        for number in range(len(self.images)):
            there = transform.frame(number).map_points(points + self.centre)
            errors.append(np.linalg.norm(self.shown(there, number) - points, axis=-1).mean())
        return np.array(errors)
