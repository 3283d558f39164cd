"""`warpix series` under known motion: an fMRI run beside ants.motion_correction, and serial sections.

An error is the mean distance, over the tissue and all frames, of the point of the specimen that a result
shows from the right one. One turn and shift of the whole series costs nothing.
"""

import argparse
import gzip
import importlib.util
import shutil
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from poses import rotation_about
from presets import two_cores
from programs import ours, run
from scipy import ndimage
from volumes import Array, Volume, read_grey
from workloads import SHARED, default_back_ends, environment_of, run_benchmark

COLUMNS = "{:<10} {:<34} {:<12} {:>9} {:>9}"
BRAIN = SHARED / "data/brain/a_t1.nii.gz"
KIDNEY = SHARED / "data/histology/kidney_HE.jpg"


@dataclass(frozen=True)
class Series:
    path: Path
    points: Array  # in the tissue
    truths: list[Callable[[Array], Array]]  # from each frame's points to the specimen's

    def error_of(self, mapped: Array) -> float:
        """`mapped` has the points in each frame."""
        shown = np.array([truth(own) for truth, own in zip(self.truths, mapped, strict=True)])
        here, there = self.points - self.points.mean(0), shown - shown.mean((0, 1))
        left, _, right = np.linalg.svd(here.T @ there.mean(0))
        return float(np.linalg.norm(there - here @ left @ right, axis=-1).mean())


def rigid(rotation: Array, shift: Array, centre: Array) -> Callable[[Array], Array]:
    return lambda points: (points - centre) @ rotation.T + centre + shift


def sampled(image: Volume, points: Array, order: int = 1) -> Array:
    indices = np.moveaxis(image.indices_of(points), -1, 0)[::-1]
    return np.asarray(ndimage.map_coordinates(image.values[..., 0], indices, order=order, mode="nearest"))


def write_series(frames: Array, spacing: float, path: Path) -> Path:
    axes = np.diag([*[spacing] * (frames.ndim - 1), 1.0])
    Volume(frames[..., None], axes, np.zeros(frames.ndim)).write(path.with_suffix(".mha"))
    run([ours("warpix"), "filter", "copy", "--pixel-type", "int16", path.with_suffix(".mha"), path])
    path.with_suffix(".mha").unlink()
    return path


def make_run(count: int, seed: int, folder: Path) -> Series:
    """A head that wanders by some millimetres and degrees, with jerks, under noise of 3% of its signal."""
    random, spacing = np.random.default_rng(seed), 2.3
    brain = read_grey(BRAIN, folder)
    grid = Volume(np.empty((60, 96, 96, 1)), spacing * np.eye(3), np.zeros(3))
    values = ndimage.gaussian_filter(10 * brain.values.astype("f4"), (*[spacing / 2.355] * 3, 0))
    brain = Volume(values, brain.axes, brain.origin + grid.centre - brain.centre)
    steps = random.normal(size=(count, 6)) * np.where(random.random((count, 1)) < 0.03, 1.2, 0.08)
    motion = np.cumsum(steps, axis=0)
    truths = [
        rigid(rotation_about(own[3:], np.radians(np.linalg.norm(own[3:]))), own[:3], grid.centre)
        for own in motion - motion.mean(0)
    ]
    points = grid.all_points()
    still = sampled(brain, points)
    inside = still > 0.2 * still.max()

    def frame(number: int) -> Array:
        noise = np.random.default_rng([seed, number]).normal(0, 0.03 * still[inside].mean(), still.shape)
        return np.abs(sampled(brain, truths[number](points)) + noise).astype("i2")

    with ThreadPoolExecutor() as pool:
        frames = np.array(list(pool.map(frame, range(count))))
    return Series(
        write_series(frames, spacing, folder / "run.nii"), random.choice(points[inside], 100), truths
    )


def make_sections(slices: Array, bend: float, seed: int, folder: Path) -> Series:
    """Each is turned by any angle, shifted by up to a twentieth, and bent by `bend` pixels on average."""
    random, side = np.random.default_rng(seed), int(1.1 * np.hypot(*slices.shape[1:]))
    grid = Volume(np.empty((side, side, 1)), np.eye(2), np.zeros(2))
    points, origin = grid.all_points(), grid.centre - (np.array(slices.shape[:0:-1]) - 1) / 2
    background = np.median(slices[:, 0])

    def make_truth() -> Callable[[Array], Array]:
        turn = rotation_about(np.ones(2), random.uniform(-np.pi, np.pi))
        pose = rigid(turn, random.uniform(-side / 20, side / 20, 2), grid.centre)
        waves, phases = random.normal(0, 8 / side, (2, 6)), random.uniform(0, 2 * np.pi, 6)
        amounts = random.normal(0, bend / 1.25 / np.sqrt(3), (6, 2))
        return lambda at: pose(at) + np.sin(at @ waves + phases) @ amounts

    truths = [make_truth() for _ in slices]
    padded = [
        Volume(np.pad(own, 1, constant_values=background)[..., None], np.eye(2), origin - 1) for own in slices
    ]
    frames = np.array([sampled(own, truth(points), 3) for own, truth in zip(padded, truths, strict=True)])
    frames += random.normal(0, 0.02 * np.ptp(slices), frames.shape)
    tissue = np.abs(frames[0] - background) > 0.15 * np.ptp(slices)
    return Series(write_series(frames, 1, folder / "stack.nii"), random.choice(points[tissue], 300), truths)


def mapped_by(result: Path, series: Series) -> Array:
    count, (length, dimension) = len(series.truths), series.points.shape
    rows = np.column_stack([np.tile(series.points, (count, 1)), np.arange(count).repeat(length)])
    np.savetxt(result / "here.txt", rows, header=f"point\n{len(rows)}", comments="")
    run([ours("warpix"), "transform", result, "--points", result / "here.txt", "-o", result / "there.txt"])
    return np.loadtxt(result / "there.txt", skiprows=2)[:, :dimension].reshape(count, length, dimension)


def print_ours(name: str, series: Series, path: Path, options: str, back_end: str, repeats: int) -> None:
    out = path.with_name("out")
    seconds = []
    for _ in range(repeats + (back_end != "native")):  # a first run fills the program cache
        shutil.rmtree(out, ignore_errors=True)
        with two_cores() if back_end == "native" else nullcontext():
            command: list[str | Path] = [ours("warpix"), "series", path, "-o", out, *options.split()]
            seconds.append(run(command, environment_of(back_end)).seconds)
    error = series.error_of(mapped_by(out, series))
    where = back_end.replace("native", "two cores")
    median = statistics.median(seconds[-repeats:])
    print(COLUMNS.format(name, f"{path.name} {options}", where, f"{error:.4f}", f"{median:.2f}"), flush=True)


def print_ants(series: Series) -> None:
    points = series.path.with_name("points.npy")
    np.save(points, series.points)
    with two_cores():
        peer = Path(__file__).with_name("ants_motion.py")
        cost = run([sys.executable, peer, series.path, points], {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "2"})
    error = f"{series.error_of(np.load(points)):.4f}"
    print(COLUMNS.format("fMRI", "ants.motion_correction", "two cores", error, cost.output.split()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--back-ends", nargs="+", help="default: native, and gpu if there is one")
    parser.add_argument("--cases", nargs="+", choices=("fmri", "sections"), default=("fmri", "sections"))
    parser.add_argument("--frames", type=int, default=300, help="of the fMRI run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def body(scratch: Path) -> None:
        back_ends = options.back_ends or default_back_ends(scratch)
        print(COLUMNS.format("series", "run", "on", "error", "whole s"))
        if "fmri" in options.cases:
            series = make_run(options.frames, options.seed, scratch)
            packed = scratch / "run.nii.gz"
            packed.write_bytes(gzip.compress(series.path.read_bytes(), 1))
            for back_end in back_ends:
                for path in (series.path, packed):
                    print_ours("fMRI", series, path, "", back_end, 3)
            if importlib.util.find_spec("ants"):
                print_ants(series)
        if "sections" in options.cases:
            brain, kidney = (read_grey(path, scratch).values[..., 0].astype("f4") for path in (BRAIN, KIDNEY))
            stacks = {"brain": (brain[:, 90:110].swapaxes(0, 1), 1.5), "kidney": (np.array([kidney] * 20), 3)}
            for name, (slices, bend) in stacks.items():
                series = make_sections(slices, bend, options.seed, scratch)
                for back_end in back_ends:
                    for preset in ("rigid", "bspline", "accurate"):
                        words = f"--reference neighbour --preset {preset}"
                        print_ours(name, series, series.path, words, back_end, 1)

    run_benchmark(body)


if __name__ == "__main__":
    main()
