"""Registrations that should succeed and ones that cannot, made from the shared pairs."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pairs
from pairs import DATA, Pair
from poses import Pose, by_header, by_resampling, random_pose, rotation_about
from volumes import Array, Volume, read_grey

PRESETS = ["rigid", "accurate", "affine", "bspline"]
METHODS = [*PRESETS, "everyday"]
DEFORMABLE = ["accurate", "bspline", "everyday"]


# From a pair, a scratch folder and a source of chance.
Change: TypeAlias = Callable[[Pair, Path, np.random.Generator], Pair]


@dataclass(frozen=True)
class Trial:
    kind: str
    pair: str
    method: str
    change: Change
    is_hopeless: bool = False  # no transform is right


def _chunks(scratch: Path) -> Pair:
    """Their headers agree."""
    fixed, moving = (DATA / "formats" / f"{name}_chunk.nii.gz" for name in ("t1", "t2"))
    return pairs.aligned(fixed, moving, read_grey(moving, scratch))


SOLIDS: dict[str, Callable[[Path], Pair]] = {
    "lung": pairs.lung,
    "spine": pairs.spine,
    "brain": pairs.brain,
    "slab": partial(pairs.spine, names=("t1", "t2star")),
    **{name: partial(pairs.in_folder, DATA / "pairs" / name) for name in ("abdomen", "head-neck", "mouse")},
    "chunks": _chunks,
    "hippocampus": partial(pairs.in_folder, DATA / "pairs" / "hippocampus"),
}
PLANES: dict[str, Callable[[Path], Pair]] = {
    "histology": pairs.histology,
    "hands": partial(pairs.in_folder, DATA / "pairs" / "hands"),
    "stains": partial(pairs.histology, names=("PanCytokeratin", "HE")),
}
MOTION = {
    f"{name} {seed}": partial(pairs.motion, name, seed)
    for name in ("sliding", "contracting")
    for seed in range(3)
}
REAL = SOLIDS | PLANES
SOURCES = REAL | MOTION
ANATOMY = {"slab": "spine", "stains": "histology", "chunks": "brain", "hippocampus": "brain"}
# Two subjects of a symmetric shape: a mirror image of one is only a third subject.
SYMMETRIC = ("brain", "head-neck", "mouse")


def _smooth_noise(shape: tuple[int, ...], width: float, random: np.random.Generator) -> Array:
    squares = sum(own**2 for own in np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij", sparse=True))
    spectrum = np.fft.fftn(random.normal(size=shape)) * np.exp(-2 * (np.pi * width) ** 2 * squares)
    values = np.fft.ifftn(spectrum).real
    return np.asarray(values / values.std())


def _with_moving(pair: Pair, image: Volume, values: Array, scratch: Path) -> Pair:
    return replace(pair, moving=replace(image, values=values).write(scratch / "moving.mha"))


def _undoing(pair: Pair, pose: Pose, moving: Path) -> Pair:
    return replace(pair, moving=moving, score_of=lambda mapped: pair.score_of(pose.undo(mapped)))


def as_given(pair: Pair, _scratch: Path, _random: np.random.Generator) -> Pair:
    return pair


def posed(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    image = read_grey(pair.moving, scratch)
    pose = random_pose(image, int(random.integers(1000)))
    return _undoing(pair, pose, by_resampling(image, pose, scratch / "moving.mha"))


def degraded(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    """Reversed contrast, shading and noise."""
    image = read_grey(pair.moving, scratch)
    values = image.values.max() - image.values.astype(float)
    shading = 1 + 0.1 * _smooth_noise(values.shape, image.size.max() / 6, random)
    noise = random.normal(0, 0.25 * values.std(), values.shape)
    return _with_moving(pair, image, values * shading + noise, scratch)


def cropped(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    """A noisy part of the fixed image, to the whole."""
    image = read_grey(pair.fixed, scratch)
    first = (image.size * random.uniform(0.2, 0.35, len(image.size))).astype(int)
    values = image.values[tuple(map(slice, first[::-1], (first + image.size // 2)[::-1]))]
    part = Volume(
        values + random.normal(0, 0.2 * values.std(), values.shape), image.axes, image.points_of(first)
    )
    return pairs.aligned(part.write(scratch / "fixed.mha"), pair.fixed, part)


def in_wide_noise(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    """Two noisy copies of the fixed image, each with a third of the field of view along every axis."""
    image = read_grey(pair.fixed, scratch)
    step = int(np.ceil((image.values.size / 5e4) ** (1 / len(image.size))))
    small = Volume(
        image.values[(slice(None, None, step),) * len(image.size)], image.axes * step, image.origin
    )
    wide = np.pad(
        small.values.astype(float),
        [*zip(small.size[::-1], small.size[::-1], strict=True), (0, 0)],
        constant_values=np.median(small.values[0]),
    )
    fixed, moving = (
        Volume(
            wide + random.normal(0, 0.1 * small.values.std(), wide.shape),
            small.axes,
            small.points_of(-small.size),
        ).write(scratch / name)
        for name in ("fixed.mha", "moving.mha")
    )
    return pairs.aligned(fixed, moving, small)


def with_lesion(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    """The fixed image to a noisy copy that has a bright ball, a fifth of its size across."""
    image = read_grey(pair.fixed, scratch)
    centre = image.points_of(image.size * random.uniform(0.4, 0.6, len(image.size)))
    inside = np.linalg.norm(image.all_points() - centre, axis=-1) < np.mean(image.size * image.spacing) / 10
    values = np.where(inside[..., None], np.quantile(image.values, 0.999), image.values)
    values = values + random.normal(0, 0.1 * values.std(), values.shape)
    return _with_moving(pairs.aligned(pair.fixed, pair.fixed, image), image, values, scratch)


def guided(pair: Pair, scratch: Path, _random: np.random.Generator) -> Pair:
    """By every other pair of a motion pair's true points."""
    truth = json.loads((pair.fixed.parent / "truth.json").read_text())
    options: list[str | Path] = []
    for side in ("fixed", "moving"):
        points = truth[f"{side}_points"][::2]
        np.savetxt(scratch / f"{side}.txt", points, header=f"point\n{len(points)}", comments="")
        options += [f"--{side}-points", scratch / f"{side}.txt"]
    return replace(pair, options=tuple(options))


def masked(pair: Pair, _scratch: Path, _random: np.random.Generator) -> Pair:
    return replace(pair, options=("--fixed-mask", DATA / "lung" / "fixed-mask.mha"))


def wrongly_turned(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    """The centres meet, and there is no search for a better start."""
    fixed, image = (read_grey(path, scratch) for path in (pair.fixed, pair.moving))
    rotation = rotation_about(random.normal(size=len(image.size)), random.uniform(np.pi / 3, np.pi))
    pose = Pose(rotation, fixed.centre - rotation @ image.centre)
    start = scratch / "start.txt"
    start.write_text(
        f'(Transform "TranslationTransform")\n(NumberOfParameters {len(rotation)})\n'
        f"(TransformParameters{' 0' * len(rotation)})\n"
    )
    turned = _undoing(pair, pose, by_header(image, pose, scratch / "moving.mha"))
    return replace(turned, options=("--initial", start))


def mirrored(pair: Pair, scratch: Path, _random: np.random.Generator) -> Pair:
    image = read_grey(pair.moving, scratch)
    normal = image.axes[:, 0] / image.spacing[0]
    pose = Pose(np.eye(len(normal)) - 2 * np.outer(normal, normal), 2 * (normal @ image.centre) * normal)
    flipped = replace(image, values=image.values[..., ::-1, :]).write(scratch / "moving.mha")
    return _undoing(pair, pose, flipped)


def own_mirror(pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    return mirrored(pairs.aligned(pair.fixed, pair.fixed, read_grey(pair.fixed, scratch)), scratch, random)


def other_anatomy(other: str, pair: Pair, scratch: Path, _random: np.random.Generator) -> Pair:
    """It is given the fixed image's size and place."""
    fixed, image = (read_grey(path, scratch) for path in (pair.fixed, REAL[other](scratch).moving))
    axes = (
        image.axes * np.linalg.norm(fixed.size * fixed.spacing) / np.linalg.norm(image.size * image.spacing)
    )
    placed = Volume(image.values, axes, fixed.centre - axes @ (image.size - 1) / 2)
    return _with_moving(pair, placed, image.values, scratch)


def noise(width: float, pair: Pair, scratch: Path, random: np.random.Generator) -> Pair:
    image = read_grey(pair.fixed, scratch)
    return _with_moving(pair, image, _smooth_noise(image.values.shape, width, random), scratch)


def trials() -> Iterator[Trial]:
    """Where a pair does not get all methods, they take turns."""
    presets, methods = cycle(PRESETS), cycle(METHODS)
    for name in REAL:
        yield from (Trial("as given", name, method, as_given) for method in METHODS)
        yield from (Trial("turned and shifted", name, method, posed) for method in islice(presets, 2))
        yield from (Trial("reversed, shaded and noisy", name, own, degraded) for own in islice(methods, 3))
        yield from (Trial("a crop", name, method, cropped) for method in islice(presets, 3))
        yield Trial("small, in wide noise", name, next(presets), in_wide_noise)
        yield Trial("a lesion in one image", name, next(methods), with_lesion)
        yield from (Trial("a wrong turn", name, method, wrongly_turned) for method in islice(methods, 3))
        mirror = own_mirror if name in SYMMETRIC else mirrored
        yield from (Trial("a mirror image", name, method, mirror) for method in islice(methods, 3))
        kin = SOLIDS if name in SOLIDS else PLANES
        others = [other for other in kin if ANATOMY.get(other, other) != ANATOMY.get(name, name)]
        for other in islice(cycle(others), len(name), len(name) + 3):
            yield Trial("another anatomy", name, next(methods), partial(other_anatomy, other), True)
        yield from (Trial("noise", name, next(methods), partial(noise, width), True) for width in (0, 3))
    yield from (Trial("a mask", "lung", method, masked) for method in METHODS)
    for name in MOTION:
        yield from (Trial("one part moves far", name, method, as_given) for method in DEFORMABLE)
        yield from (Trial("the same, with points", name, method, guided) for method in DEFORMABLE[:2])
