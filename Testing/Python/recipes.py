"""For each recipe of the manual: what makes its inputs, yields while it runs, and judges its result."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix
from conftest import BLOBS
from frames import HEAD_SPACING, Sections, head_run, points_of

SETTINGS = {}  # by the recipe's heading
CENTRES = np.array([at for at, _ in BLOBS], float)
WAVES = np.random.default_rng(0).normal(0, 0.35, (3, 12))


def setting_of(heading):
    return lambda function: SETTINGS.setdefault(heading, contextmanager(function))


def drawn(name, grid, values_at):
    """Saves an image on the grid of another, from a function of the voxels' places."""
    places = grid.GetSize(), grid.GetOrigin(), grid.GetSpacing(), grid.GetDirection()
    values = values_at(sitk.GetArrayFromImage(sitk.PhysicalPointSource(sitk.sitkVectorFloat64, *places)))
    image = sitk.GetImageFromArray(values)
    image.CopyInformation(grid)
    sitk.WriteImage(image, name)
    return image


def distances(points):
    return np.linalg.norm(points[..., None, :] - CENTRES, axis=-1)


def anatomy(points):
    """A ball with a texture."""
    waves = np.sin(points @ WAVES + np.arange(WAVES.shape[1])).sum(-1)
    radius = np.linalg.norm(points - CENTRES.mean(0), axis=-1)
    return ((200 + 20 * waves) / (1 + np.exp(radius - 15))).astype(np.float32)


def regions(points):
    return np.where(distances(points).min(-1) < 5, 10 + 10 * distances(points).argmin(-1), 0).astype(np.uint8)


def bent(points):
    """From a subject to the atlas. No matrix does that."""
    return points + np.array([2, -1.5, -2]) + 0.8 * np.sin(points[..., [1, 2, 0]] / 7)


def values_in(name):
    return sitk.GetArrayFromImage(sitk.ReadImage(name))


@setting_of("EPI to T1 to a template in one resampling")
def epi_to_template(fixed, moving):
    template = sitk.GetArrayFromImage(drawn("template.nii.gz", fixed, anatomy))
    drawn("regions.nii.gz", fixed, regions)
    drawn("t1.nii.gz", moving, lambda points: anatomy(bent(points)))
    turn = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.05, -0.04, 0.3).GetMatrix(), (3, 3))

    def in_template(points):
        return bent((points - CENTRES[0]) @ turn + CENTRES[0] + (-2, 3, 1))

    epi = drawn("epi.nii.gz", moving, lambda points: anatomy(in_template(points)))
    sitk.WriteImage(sitk.JoinSeries([epi, epi * 2]), "bold.nii.gz")
    wanted = sitk.GetArrayFromImage(drawn("truth.nii", moving, lambda points: regions(in_template(points))))
    yield
    for scale, frame in enumerate(values_in("bold-in-template.nii.gz"), 1):
        assert np.abs(frame / scale - template)[template > 50].mean() < 6
    got = values_in("regions-in-epi.nii.gz")
    assert (got == wanted)[(got > 0) | (wanted > 0)].mean() > 0.8


@setting_of("Cell positions into an atlas")
def cells_into_atlas(fixed, moving):
    drawn("atlas.nii.gz", fixed, anatomy)
    drawn("annotation.nii.gz", fixed, regions)
    drawn("sample.nii.gz", moving, lambda points: anatomy(bent(points)))
    cells = CENTRES
    for _ in range(20):
        cells = cells + CENTRES - bent(cells)
    pd.DataFrame([*cells, (90, 0, 0)], columns=["x", "y", "z"]).assign(name=list("abcde")).to_csv(
        "cells.csv", index=False
    )
    yield
    table = pd.read_csv("cells-in-atlas.csv")
    assert table["name"].tolist() == list("abcde") and table["region"].tolist() == [10, 20, 30, 40, 0]
    assert np.abs(table[["atlas_x", "atlas_y", "atlas_z"]].to_numpy()[:4] - CENTRES).max() < 1


@setting_of("A group template")
def group_template(_fixed, _moving):
    def head(x, y, width, height):
        """An ellipse with a hole."""
        down, across = (np.mgrid[:64, :64].T - (y, x)).T / np.reshape((height, width), (2, 1, 1))
        outer, inner = np.hypot(across, down), np.hypot(across - 0.3, down)
        return np.float32(200 / (1 + np.exp(30 * (outer - 1))) - 100 / (1 + np.exp(30 * (inner - 0.35))))

    shapes = [(28, 30, 14, 19), (34, 31, 20, 17), (33, 35, 17, 22), (33, 32, 21, 22)]
    scans = [head(*shape) for shape in shapes]
    Path("subjects").mkdir()
    for number, scan in enumerate(scans):
        sitk.WriteImage(sitk.GetImageFromArray(scan), f"subjects/{number}.nii.gz")
    yield
    template, typical = values_in("template.nii.gz"), head(*np.mean(shapes, axis=0))
    sharp, plain, best = (np.square(np.gradient(own)).sum() for own in (template, np.mean(scans, 0), typical))
    assert sharp > 0.9 * best > 1.5 * plain
    error, *others = (np.abs(own - typical).mean() for own in (template, *scans))
    assert error < min(others) / 5


@setting_of("Motion correction")
def motion_correction(*_):
    frames, motion = head_run()
    for name, factor in (("bold", 1), ("echo-2", 0.5)):
        warpix.Image(factor * frames, (*HEAD_SPACING, 2)).save(f"{name}.nii.gz")
    yield
    table = pd.read_csv("motion/motion.tsv", sep="\t")
    steps = np.abs(np.diff(motion, axis=0)) @ [1, 1, 1, 50, 50, 50]
    assert np.allclose(table.framewise_displacement[1:], steps, rtol=0.05)
    inner = (..., *[slice(4, -4)] * 3)
    for name in ("motion/aligned.nii.gz", "echo-2-aligned.nii.gz"):
        assert values_in(name)[inner].std(0).mean() < 6 < frames[inner].std(0).mean() / 4
    assert Path("motion/report.html").is_file()


@setting_of("Sections to a volume")
def sections_to_a_volume(*_):
    sections = Sections(8, bend=1)
    Path("sections").mkdir()
    for number, image in enumerate(sections.images):
        tifffile.imwrite(f"sections/section-{number + 1}.tif", image)
    found = points_of((3, 3), 12).reshape(-1, 2) + 44
    cells = pd.DataFrame(np.tile(found, (8, 1)) * 0.002, columns=["x", "y"])
    cells.assign(frame=np.arange(8).repeat(9)).to_csv("cells.csv", index=False)
    yield
    volume = warpix.Image.read("volume/aligned.tif")
    assert np.allclose(volume.spacing, (0.002, 0.002, 0.02))
    assert np.abs(np.diff(volume.array, axis=0)).mean() < np.abs(np.diff(sections.images, axis=0)).mean() / 5
    placed = pd.read_csv("cells-in-volume.csv")[["x", "y"]].to_numpy().reshape(8, 9, 2) / 0.002
    shown = [sections.shown(found, number) for number in range(8)]
    assert np.linalg.norm(placed - sections.centre - shown, axis=-1).mean() < 1
