"""Four pairs of different kinds, and how a displacement field scores on each."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from points import read_points
from volumes import Array, Volume, read_grey
from workloads import SHARED

DATA = SHARED / "data"


@dataclass(frozen=True)
class Pair:
    fixed: Path
    moving: Path
    measure: str
    targets: Array  # points of the fixed image
    score_of: Callable[[Array], float]  # of where those go

    def score(self, field: Volume) -> float:
        return self.score_of(self.mapped(field))

    def mapped(self, field: Volume) -> Array:
        return np.asarray(self.targets + field.linear(self.targets))

    def is_near(self, score: float, reference: float) -> bool:
        """No more than a tenth worse."""
        return score >= 0.9 * reference if "Dice" in self.measure else score <= 1.1 * reference


@dataclass(frozen=True)
class LabelledPair(Pair):
    """Its targets are all voxels."""

    def mapped(self, field: Volume) -> Array:
        return np.asarray(self.targets + field.values)


def _with_landmarks(fixed: Path, moving: Path, points: list[Array], unit: str, length: float) -> Pair:
    def error(mapped: Array) -> float:
        return float(np.linalg.norm(mapped - points[1], axis=1).mean() / length)

    return Pair(fixed, moving, f"landmark error ({unit})", points[0], error)


def _with_labels(fixed: Path, moving: Path, maps: list[Volume], labels: list[int]) -> Pair:
    def dice(mapped: Array) -> float:
        first, second = maps[0].values.astype(int).ravel(), maps[1].nearest(mapped).astype(int).ravel()
        counts = [
            np.bincount(own, minlength=max(labels) + 1)[labels]
            for own in (first[first == second], first, second)
        ]
        return float(np.mean(2 * counts[0] / (counts[1] + counts[2])))

    return LabelledPair(fixed, moving, "Dice", maps[0].all_points(), dice)


def lung(_scratch: Path, names: tuple[str, str] = ("fixed", "moving")) -> Pair:
    fixed, moving = (DATA / "lung" / f"{name}.mha" for name in names)
    points = [np.array(read_points(DATA / "lung" / f"{name}-landmarks.txt")) for name in names]
    return _with_landmarks(fixed, moving, points, "mm", 1)


def brain(scratch: Path, names: tuple[str, str] = ("a", "b")) -> Pair:
    fixed, moving = (DATA / "brain" / f"{name}_t1.nii.gz" for name in names)
    maps = [read_grey(DATA / "brain" / f"{name}_labels.nii.gz", scratch) for name in names]
    return _with_labels(
        fixed, moving, maps, [int(word) for word in (DATA / "brain" / "eval_labels.txt").read_text().split()]
    )


def spine(scratch: Path, names: tuple[str, str] = ("t2", "t1")) -> Pair:
    fixed, moving = (DATA / "spine" / f"{name}.nii.gz" for name in names)
    return _with_labels(
        fixed, moving, [read_grey(DATA / "spine" / f"{name}_cord.nii.gz", scratch) for name in names], [1]
    )


def histology(scratch: Path, names: tuple[str, str] = ("HE", "PanCytokeratin")) -> Pair:
    files = [DATA / "histology" / f"kidney_{name}.jpg" for name in names]
    grids = [read_grey(file, scratch) for file in files]
    pixels = [np.array(read_points(DATA / "histology" / f"kidney_{name}_points.txt")) for name in names]
    points = [grid.points_of(own) for grid, own in zip(grids, pixels, strict=True)]
    return _with_landmarks(files[0], files[1], points, "px", grids[1].spacing[0])


def aligned(fixed: Path, moving: Path, part: Volume) -> Pair:
    """Two images whose headers agree, scored in the middle of a part that both show."""
    points = part.points_of(np.random.default_rng(0).uniform(0.3, 0.7, (100, len(part.size))) * part.size)
    return _with_landmarks(fixed, moving, [points, points], "voxels", part.spacing.max())


def in_folder(folder: Path, scratch: Path, names: tuple[str, str] = ("fixed", "moving")) -> Pair:
    """Its truth.json has points, or the labels to score."""
    fixed, moving = (next(folder.glob(f"{name}.*")) for name in names)
    truth = json.loads((folder / "truth.json").read_text())
    if "labels" not in truth:
        return _with_landmarks(fixed, moving, [np.array(truth[f"{name}_points"]) for name in names], "mm", 1)
    maps = [read_grey(folder / f"{name}_labels.mha", scratch) for name in names]
    return _with_labels(fixed, moving, maps, truth["labels"])


PAIRS: dict[str, Callable[[Path], Pair]] = {
    "lung": lung,
    "brain": brain,
    "spine": spine,
    "histology": histology,
}


def least_jacobian(field: Volume) -> float:
    """By differences between neighbouring voxels, which see a fold of one voxel too."""
    dimension = len(field.size)
    inner = tuple(slice(0, length - 1) for length in field.size[::-1])
    columns = [
        np.diff(field.values, axis=dimension - 1 - axis)[inner] + field.axes[:, axis]
        for axis in range(dimension)
    ]
    return float((np.linalg.det(np.stack(columns, axis=-1)) / np.linalg.det(field.axes)).min())
