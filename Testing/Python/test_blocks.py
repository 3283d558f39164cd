"""A small memory cap sends small images the way of large ones: overviews, and then blocks."""

import os
import pty
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("error::warpix.JobWarning")
PLANE, VOLUME = (520, 600), (60, 72, 80)
QUICK = {"BlockIterations": 25}
WIDE = {"BlockGridSpacing": 4, "BlockIterations": 18}  # as on large images


@pytest.fixture(autouse=True)
def small_cap(native_folder, monkeypatch):
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "4M")


def texture(shape, widths=(1.5, 4, 10), seed=0):
    random = np.random.default_rng(seed)
    layers = [ndimage.gaussian_filter(random.normal(size=shape), width) for width in widths]
    return 1000 + 100 * sum(layer / layer.std() for layer in layers)


def truth(points, ripple=0.8):
    """A bend, and ripples that an overview's nodes miss. Points have x first."""
    others = np.roll(points, 1, axis=-1)
    return points + 1.5 + 2.5 * np.sin(others / 40) + ripple * np.sin(others / 3.5)


@cache
def pair(shape=PLANE, widths=(1.5, 4, 10), ripple=0.8):
    moving = texture(shape, widths)
    there = truth(np.stack(np.indices(shape)[::-1], -1).astype(float), ripple)
    fixed = ndimage.map_coordinates(moving, np.moveaxis(there, -1, 0)[::-1], mode="mirror")
    return fixed.astype(np.uint16), moving.astype(np.uint16)


def probes(shape=PLANE, low=0.15, high=0.85):
    return np.random.default_rng(1).uniform(low, high, (500, len(shape))) * shape[::-1]


def error_of(result, points=None, ripple=0.8):
    points = probes() if points is None else points
    return np.linalg.norm(result.transform.map_points(points) - truth(points, ripple), axis=1).mean()


def register(fixed, moving, *stages, overrides=QUICK, output="out", **options):
    return warpix.register(fixed, moving, *stages, overrides=overrides, output=output, **options)


def log():
    return Path("out/elastix.log").read_text()


def field_of(result):
    """With y first in its values too."""
    return np.moveaxis(result.transform.displacements().array[..., ::-1], -1, 0)


def determinants(field):
    slopes = np.stack([np.stack(np.gradient(component), -1) for component in field], -2)
    return np.linalg.det(slopes + np.eye(len(field)))


def save_pair():
    for name, image in zip(("fixed.mha", "moving.mha"), pair(), strict=True):
        warpix.Image(image).save(name)
    return ["warpix", "register", "fixed.mha", "moving.mha", "-o", "out"]


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
@pytest.mark.parametrize("overrides", [QUICK, WIDE], ids=["narrow", "wide"])
def test_blocks_find_what_the_overview_cannot(device, overrides):
    refined = register(*pair(), overrides=overrides, device=device)
    assert "The refinement ended at 600x520 voxels" in log()
    assert int(re.findall(r"of (\d+) blocks were tried", log())[-1]) >= 6
    assert error_of(refined) < 0.15
    assert refined.verdict == "ok"
    assert np.abs(refined.image.astype(float) - pair()[0])[20:-20, 20:-20].mean() < 8
    assert sorted(path.name for path in Path("out").glob("[Tfb]*")) == [
        "TransformParameters.0.txt",
        "TransformParameters.1.txt",
        "field.1.mha",
    ]


def test_the_user_names_the_finest_voxels():
    assert error_of(register(*pair(), overrides={"FinestVoxelSize": 4})) > 0.4
    assert "refinement" not in log()
    register(*pair(), overrides=QUICK | {"FinestVoxelSize": 2})
    assert "The refinement ended at 300x260 voxels, of size 2." in log()


def test_no_iterations_take_no_steps_in_blocks_either():
    result = register(*pair(), overrides={"1:MaximumNumberOfIterations": 0})
    assert "refinement" not in log()
    assert not sitk.GetArrayFromImage(sitk.ReadImage("out/field.1.mha")).any()
    assert result.verdict == "ok"


def test_a_sampled_metric_is_refined_too():
    metrics = ["AdvancedNormalizedCorrelation", "TransformDiffusionPenalty"]
    assert error_of(register(*pair(), overrides={"1:Metric": metrics})) < 0.45


def test_blocks_follow_noise_no_more_than_a_whole_level(monkeypatch):
    random = np.random.default_rng(0)
    fixed, moving = (random.normal(image, 120).astype(np.float32) for image in pair(ripple=0))
    in_blocks = register(fixed, moving)
    monkeypatch.delenv("WARPIX_HOST_MEMORY")
    whole = register(fixed, moving, overrides={})
    assert error_of(in_blocks, ripple=0) < 1.2 * error_of(whole, ripple=0)


def test_a_volume_is_refined():
    result = register(*pair(VOLUME))
    assert "The refinement ended at 80x72x60 voxels" in log()
    assert error_of(result, probes(VOLUME)) < 0.2
    assert determinants(field_of(result)).min() > 0.5


def test_volumes_of_one_slice_stay_in_their_plane():
    found = register(*(image[None] for image in pair())).transform.map_points(np.c_[probes(), np.zeros(500)])
    assert np.linalg.norm(found - np.c_[truth(probes()), np.zeros(500)], axis=1).mean() < 0.15


def test_no_row_or_column_shows_a_seam():
    field = field_of(register(*pair()))
    grid = np.stack(np.indices(PLANE)[::-1], -1).astype(float)
    misses = field - np.moveaxis((truth(grid) - grid)[..., ::-1], -1, 0)
    errors = np.linalg.norm(misses, axis=0)[20:-20, 20:-20]
    for axis in (0, 1):
        assert errors.mean(axis).max() < 2 * errors.mean()


def test_blocks_that_disagree_do_not_fold():
    """Only the broad shapes match, and the blocks are free to chase the rest."""
    broad = 3 * texture(PLANE, (10,))
    fixed, moving = ((broad + texture(PLANE, (2,), seed)).astype(np.float32) for seed in (1, 2))
    overrides = {"1:Metric1Weight": 0.001, "BlockIterations": 40}
    least = determinants(field_of(register(fixed, moving, overrides=overrides))).min()
    assert "refinement ended" in log()
    assert 0 < least < 0.2


def test_the_original_transformix_applies_the_result(debian_transformix):
    register(*pair())
    np.savetxt("points.txt", probes(), header="point\n500", comments="")
    command = [debian_transformix, "-def", "points.txt", "-tp", "out/TransformParameters.1.txt", "-out", "."]
    subprocess.run(command, check=True, capture_output=True)
    found = re.findall(r"OutputPoint = \[(.*?)\]", Path("outputpoints.txt").read_text())
    assert np.linalg.norm(np.loadtxt(found) - truth(probes()), axis=1).mean() < 0.15


def test_it_stops_where_finer_voxels_add_nothing():
    result = register(*pair(widths=(8, 16), ripple=0))
    assert re.search(r"The refinement stopped at 150x130 voxels, of size 4: finer levels add nothing", log())
    assert error_of(result, ripple=0) < 0.3


@pytest.mark.parametrize("filling", ["flat", "noise", "gaps", "mask"])
def test_empty_blocks_follow_their_neighbours(filling):
    fixed, moving = (image.astype(np.float32) for image in pair())
    mask = np.ones(PLANE, np.uint8)
    for seed, image in enumerate((fixed, moving)):
        noise = np.random.default_rng(seed).normal(1000, 2, PLANE)
        image[:290, :230] = {"flat": noise * 0 + 1000, "noise": noise, "gaps": noise * np.nan, "mask": image}[
            filling
        ][:290, :230]
    mask[:290, :230] = 0
    with pytest.warns(warpix.JobWarning, match="NaN") if filling == "gaps" else np.errstate():
        result = register(fixed, moving, fixed_mask=mask if filling == "mask" else None)
    assert re.search(r"600x520 voxels.* [1-9] are empty", log())
    assert error_of(result, probes(low=0.6)) < 0.15
    assert np.abs(np.gradient(field_of(result)[:, :250, :190], axis=(1, 2))).max() < 0.1


@pytest.mark.parametrize("ending", ["nii", "nii.gz"])
def test_the_gaps_of_a_nifti_file_are_left_out(ending):
    for name, image in zip("fm", pair(), strict=True):
        holed = np.where(np.random.default_rng(ord(name)).random(PLANE) < 0.02, np.nan, image).astype(
            np.float32
        )
        sitk.WriteImage(sitk.GetImageFromArray(holed), f"{name}.{ending}")
    assert error_of(register(f"f.{ending}", f"m.{ending}")) < 0.15


def test_threads_leave_the_transform_as_it_is():
    fields = [field_of(register(*pair(), threads=threads)) for threads in (1, 2)]
    np.testing.assert_array_equal(*fields)


def test_a_turned_image_of_other_voxels_is_refined():
    fixed, moving = (sitk.GetImageFromArray(image) for image in pair())
    pose = sitk.Euler2DTransform((300, 260), 0.7, (20, -30))
    fixed.SetOrigin((-100, 50))
    fixed.SetDirection((0, -1, 1, 0))
    grid = sitk.Image(1000, 900, sitk.sitkUInt16)
    grid.SetSpacing((0.8, 0.9))
    grid.SetOrigin((-120, -110))
    result = register(fixed, sitk.Resample(moving, grid, pose, sitk.sitkBSpline))
    here = np.array([fixed.TransformContinuousIndexToPhysicalPoint(point) for point in probes()])
    there = np.array([pose.TransformPoint(point) for point in result.transform.map_points(here)])
    assert np.linalg.norm(there - truth(probes()), axis=1).mean() < 0.2


def test_each_block_uses_the_channel_that_has_its_detail():
    images = []
    for image in pair():
        left, right = image.copy(), image.copy()
        left[:, 300:] = right[:, :300] = 1000
        images.append(warpix.Image(np.stack([left, right], -1), channels=True))
    result = register(*images)
    assert error_of(result, probes(high=0.4)) < 0.15
    assert error_of(result, probes(low=0.6)) < 0.15
    assert result.image.array.shape == (*PLANE, 2)


def test_points_are_still_met():
    here = np.array([[150.0, 140], [450, 130], [300, 400], [301, 200]])
    there = truth(here) + np.array([[0, 0], [0, 0], [0, 0], [4, 0]])
    result = register(*pair(), fixed_points=here, moving_points=there)
    assert np.linalg.norm(result.transform.map_points(here) - there, axis=1).max() < 1
    assert error_of(result) < 0.2


def test_it_follows_a_deformable_start():
    start = register(*pair(), "bspline", overrides={}, output=None).transform
    result = register(*pair(), initial=start)
    assert error_of(result) < 0.15
    stored = warpix.Transform.load("out/TransformParameters.1.txt")
    np.testing.assert_allclose(stored.map_points(probes()), result.transform.map_points(probes()), atol=1e-3)


def test_a_spline_goes_on_as_a_field():
    overrides = QUICK | {
        "1:BlockVoxelSizes": [2, 1],
        "1:BlockGridSpacing": 4,
        "1:MaximumVoxelsPerBlock": 70_000,
    }
    assert error_of(register(*pair(), "bspline", overrides=overrides)) < 0.2


@pytest.mark.parametrize("preset", ["translation", "rigid", "affine"])
def test_a_linear_preset_stays_linear(preset):
    moving = pair()[1]
    result = register(np.roll(moving, (-7, 5), (0, 1)), moving, preset, overrides={})
    assert "first registered at 150x130" in log()
    assert not list(Path("out").glob("field*"))
    assert result.image.shape == PLANE
    np.testing.assert_allclose(result.transform.map_points(probes()) - probes(), [[-5, 7]] * 500, atol=0.2)


@pytest.mark.parametrize(
    ("stages", "overrides"),
    [
        (["rigid"], {"ImagePyramidSchedule": [2, 2], "NumberOfResolutions": 1}),
        (
            [
                [
                    "rigid",
                    {
                        "Transform": "TranslationTransform",
                        "Metric": "AdvancedMeanSquares",
                        "Optimizer": "Adam",
                        "ImageSampler": "Random",
                        "MaximumNumberOfIterations": 1,
                    },
                ]
            ],
            {},
        ),
    ],
)
def test_what_counts_the_images_own_voxels_gets_them(stages, overrides):
    register(*pair(), *stages, overrides=overrides)
    assert "first registered" not in log()


def test_a_result_beyond_the_memory_gets_a_format_that_streams():
    sitk.WriteImage(sitk.Image(3000, 3000, sitk.sitkUInt8), "f.nii.gz")
    moving = sitk.GetImageFromArray(pair()[1].astype(float))
    sitk.WriteImage(moving, "m.mha")
    arguments = [
        "warpix",
        "register",
        "f.nii.gz",
        "m.mha",
        "-o",
        "out",
        "--preset=translation",
        "--initial=identity",
    ]
    arguments += ["--set=MaximumNumberOfIterations=0", "--set=FinalBSplineInterpolationOrder=0"]
    refused = subprocess.run(
        [*arguments, "--set=ResultImageFormat=nii.gz"], capture_output=True, text=True, check=False
    )
    assert "would take 68 MB of memory" in refused.stderr
    assert "Running elastix" not in refused.stdout
    subprocess.run(arguments, capture_output=True, check=True)
    assert sitk.ReadImage("out/result.0.nii").GetSize() == (3000, 3000)


def test_a_pyramid_is_read_and_not_computed():
    """The coarse levels of these files show a shift that the full ones lack."""
    for name, shift in (("fixed.tif", 0), ("moving.tif", 3)):
        image = pair()[1]
        with tifffile.TiffWriter(name) as file:
            file.write(image, tile=(64, 64), subifds=1)
            file.write(np.roll(image[::4, ::4], shift, 1), tile=(64, 64), subfiletype=1)
    result = register("fixed.tif", "moving.tif", "translation", overrides={})
    np.testing.assert_allclose(result.transform.map_points([[300, 260]]), [[312, 260]], atol=0.2)


class StopError(Exception):
    pass


def stop_in_the_last_level(share):
    if share > 0.7:
        raise StopError


@pytest.mark.parametrize("lost_bytes", [0, 100])
def test_the_same_command_goes_on_from_the_finished_blocks(lost_bytes):
    command = [*save_pair(), "--set", "BlockIterations=25"]
    wanted = register("fixed.mha", "moving.mha", output="whole")
    with pytest.raises(StopError):
        register("fixed.mha", "moving.mha", progress=stop_in_the_last_level)
    blocks = Path("out/blocks.unfinished")
    blocks.write_bytes(blocks.read_bytes()[: blocks.stat().st_size - lost_bytes])
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert re.search(r"Going on from \d+ finished blocks at 600x520", said)
    assert Path("out/field.1.mha").read_bytes() == Path("whole/field.1.mha").read_bytes()
    assert not blocks.exists()
    assert error_of(wanted) < 0.15


@pytest.mark.parametrize("change", ["image", "key"])
def test_blocks_of_another_run_are_not_used(change):
    fixed, moving = pair()
    with pytest.raises(StopError):
        register(fixed, moving, progress=stop_in_the_last_level)
    register(fixed + (change == "image"), moving, overrides={"BlockIterations": 25 + (change == "key")})
    assert "Going on" not in log()


def test_a_file_of_the_user_is_not_taken_for_blocks():
    Path("out").mkdir()
    Path("out/blocks.unfinished").write_text("notes")
    with pytest.raises(warpix.Error, match=r"blocks\.unfinished: warpix did not write it"):
        register(*pair())
    assert Path("out/blocks.unfinished").read_text() == "notes"


def test_progress_rises_through_the_blocks():
    shares = []
    register(*pair(), progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    assert sum(0.5 < share < 1 for share in shares) >= 3


def test_a_terminal_shows_the_time_left():
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([*save_pair(), "--set=BlockIterations=9"], stdout=terminal), suppress(OSError):
        os.close(terminal)
        while text := os.read(screen, 4096):
            shown += text
    os.close(screen)
    assert re.search(r"Block 1 of \d+ at 600x520, about \d+ s left", shown.decode())


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("FinestVoxelSize=0", "must be a length above 0"),
        ("1:OverviewVoxelSize=2", "must be the same in all stages"),
        ("BlockIterations=0", "must be at least 1"),
        ("MaximumVoxelsPerBlock=10", "must be from 16384"),
    ],
)
def test_a_wrong_key_is_refused(change, complaint):
    done = subprocess.run([*save_pair(), "--set", change], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert complaint in done.stderr
