"""Pairs of different kinds, and how a displacement field scores on each."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from points import read_points
from programs import run
from volumes import Array, Volume, read_grey
from workloads import SHARED

DATA = SHARED / "data"
SIDES = ("fixed", "moving")


@dataclass(frozen=True)
class Pair:
    fixed: Path
    moving: Path
    measure: str
    targets: Array  # points of the fixed image
    score_of: Callable[[Array], float]  # of where those go
    options: tuple[str | Path, ...] = ()  # of warpix register

    def score(self, field: Volume) -> float:
        return self.score_of(self.mapped(field))

    def mapped(self, field: Volume) -> Array:
        return np.asarray(self.targets + field.linear(self.targets))

    def meets(self, score: float, target: float) -> bool:
        return score >= target if "Dice" in self.measure else score <= target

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


def lung(_scratch: Path, names: tuple[str, str] = SIDES) -> Pair:
    fixed, moving = (DATA / "lung" / f"{name}.mha" for name in names)
    points = [np.array(read_points(DATA / "lung" / f"{name}-landmarks.txt")) for name in names]
    return _with_landmarks(fixed, moving, points, "mm", 1)


def masked_lung(scratch: Path) -> Pair:
    fixed, moving = (DATA / "lung" / f"{side}-mask.mha" for side in SIDES)
    return replace(lung(scratch), options=("--fixed-mask", fixed, "--moving-mask", moving))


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


def spine_in_view(scratch: Path) -> Pair:
    """Swapped. T1 shows a longer cord than T2, so only the part that lies within T2 counts."""
    fixed, moving = (read_grey(DATA / "spine" / f"{name}_cord.nii.gz", scratch) for name in ("t1", "t2"))
    seen = replace(moving, values=np.ones_like(moving.values)).nearest(fixed.all_points())
    maps = [replace(fixed, values=fixed.values * seen[..., None]), moving]
    return _with_labels(DATA / "spine/t1.nii.gz", DATA / "spine/t2.nii.gz", maps, [1])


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


def in_folder(folder: Path, scratch: Path, unit: str = "mm", length: float = 1) -> Pair:
    """Its truth.json has points, or the labels to score."""
    fixed, moving = (next(folder.glob(f"{side}.*")) for side in SIDES)
    truth = json.loads((folder / "truth.json").read_text())
    if "labels" not in truth:
        return _with_landmarks(
            fixed, moving, [np.array(truth[f"{side}_points"]) for side in SIDES], unit, length
        )
    maps = [read_grey(folder / f"{side}_labels.mha", scratch) for side in SIDES]
    return _with_labels(fixed, moving, maps, truth["labels"])


def hands(scratch: Path) -> Pair:
    folder = DATA / "pairs" / "hands"
    return in_folder(folder, scratch, "px", read_grey(folder / "moving.mha", scratch).spacing[0])


def motion(name: str, seed: int, scratch: Path, kept: Path | None = None) -> Pair:
    """Making them takes SimpleITK, so they may be kept in a folder, by their seeds."""
    folder = (kept or scratch) / str(seed)
    if not (folder / name).is_dir():
        run([sys.executable, SHARED / "tools" / "make-motion-pairs", folder, str(seed)])
    return in_folder(folder / name, scratch, "mm" if name == "sliding" else "px")


def nuclei(size: tuple[int, ...], scratch: Path) -> Pair:
    folder = scratch / "nuclei"
    run([sys.executable, SHARED / "tools" / "make-nuclei-pair", folder, *map(str, size)])
    points = [np.array(read_points(folder / f"{side}-points.txt")) for side in SIDES]
    return _with_landmarks(folder / "fixed.mha", folder / "moving.mha", points, "voxels", 1)


def least_jacobian(field: Volume) -> float:
    """By differences between neighbouring voxels, which see a fold of one voxel too."""
    dimension, rows = len(field.size), 16

    def least_in(values: Array) -> float:
        inner = (slice(0, -1),) * dimension
        first = values[inner]
        columns = [
            values[(*inner[axis + 1 :], slice(1, None), *inner[:axis])] - first + field.axes[:, axis]
            for axis in range(dimension)
        ]
        return float((np.linalg.det(np.stack(columns, axis=-1)) / np.linalg.det(field.axes)).min())

    return min(least_in(field.values[row : row + rows + 1]) for row in range(0, field.size[-1] - 1, rows))
