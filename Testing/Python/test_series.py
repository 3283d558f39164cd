"""`warpix series` and register_series, on series whose motion is known."""

import json
import pickle
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk  # noqa: N813
import tifffile
import warpix
from frames import (
    HEAD_CENTRE,
    HEAD_SIZE,
    HEAD_SPACING,
    Sections,
    Specimen,
    head_run,
    head_under,
    noisy,
    points_of,
    turn,
)
from PIL import Image as Picture
from warpix import Transform, register_series

pytestmark = [pytest.mark.usefixtures("native_folder"), pytest.mark.filterwarnings("error")]
PARAMETERS = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
RUN, MOTION = head_run()
INNER = (..., *[slice(4, -4)] * 3)


def run(*arguments, status=0):
    done = subprocess.run(["warpix", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def saved_run(name="bold.nii.gz", frames=RUN, seconds=2.0):
    image = nib.Nifti1Image(frames.T, np.diag([*(np.array(HEAD_SPACING) * [-1, -1, 1]), 1]))
    image.header.set_zooms((*HEAD_SPACING, seconds))
    image.header.set_xyzt_units("mm", "sec")
    nib.save(image, name)
    return name


def table_in(folder):
    return pd.read_csv(f"{folder}/motion.tsv", sep="\t")


def assert_motion(table, expected, within=0.03):
    found = pd.DataFrame(table)[PARAMETERS].to_numpy()
    assert np.abs((found - expected) * [1, 1, 1, 30, 30, 30]).max() < within


def mapped(points, *arguments):
    np.savetxt("in.txt", points, header=f"point\n{len(points)}", comments="")
    run("transform", *arguments, "--points", "in.txt", "-o", "out.txt")
    return np.loadtxt("out.txt", skiprows=2, ndmin=2)


@pytest.fixture(scope="module")
def sections():
    return Sections()


def test_the_table_has_the_motion_as_fmriprep_names_it():
    run("series", saved_run(), "-o", "out", "--reference", "0")
    table = table_in("out")
    assert list(table) == ["frame", *PARAMETERS, "framewise_displacement", "score", "verdict"]
    assert_motion(table, MOTION)
    power = np.abs(np.diff(table[PARAMETERS], axis=0)) @ [1, 1, 1, 50, 50, 50]
    assert table.framewise_displacement[1:].to_numpy() == pytest.approx(power, abs=1e-5)
    assert Path("out/motion.tsv").read_text().splitlines()[1].split("\t")[7] == "n/a"
    assert set(table.verdict) == {"ok"}

    aligned, given = nib.load("out/aligned.nii.gz"), nib.load("bold.nii.gz")
    assert aligned.header.get_zooms() == given.header.get_zooms()
    assert np.allclose(aligned.affine, given.affine)
    assert (aligned.get_fdata().T - head_under(MOTION[0]))[INNER].std() < 7 < np.std(RUN - RUN[0]) / 5
    assert np.allclose(nib.load("out/mean.nii.gz").get_fdata(), aligned.get_fdata().mean(-1), atol=1e-3)


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_frames_meet_at_their_mean(device, monkeypatch):
    monkeypatch.setenv("WARPIX_REQUIRE_DEVICE", str(int(device != "native")))
    result = register_series(RUN, spacing=HEAD_SPACING, device=device)
    assert ("native" in result.device) == (device == "native")
    assert np.abs(pd.DataFrame(result.table)[PARAMETERS].mean()).max() < 1e-3
    points = HEAD_CENTRE + np.random.default_rng(0).uniform(-25, 25, (20, 3))
    shown = [
        (result.transform.frame(number).map_points(points) - HEAD_CENTRE - own[:3]) @ turn(own[3:])
        for number, own in enumerate(MOTION)
    ]
    assert np.std(shown, axis=0).max() < 0.03
    assert result.image.shape == RUN.shape
    assert np.allclose(result.mean, result.image.mean(0), atol=1e-3)


def test_the_threads_and_a_cap_on_memory_change_nothing(monkeypatch):
    long = np.tile(RUN, (5, 1, 1, 1))
    usual = register_series(long, spacing=HEAD_SPACING)
    alone = register_series(long, spacing=HEAD_SPACING, threads=1)
    assert np.array_equal(usual.transform.parameters, alone.transform.parameters)
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "10M")
    run("series", saved_run("long.nii", long), "-o", "out")
    assert_motion(table_in("out"), pd.DataFrame(usual.table)[PARAMETERS].to_numpy(), 1e-3)


def test_another_image_gives_the_pose_the_grid_and_any_contrast():
    size, spacing, far = (50, 50, 50), 2.0, np.array([200.0, -80, 40])
    points = (points_of(size, spacing) - 49) @ turn([0.5, 0, 0.9])
    other = warpix.Image(noisy(900 - head_under(np.zeros(6), points)), spacing, far)
    result = register_series(warpix.Image(RUN, (*HEAD_SPACING, 1.5)), other)
    assert (result.image.size, result.image.spacing) == ((*size, len(RUN)), (2, 2, 2, 1.5))
    inside = np.linalg.norm(points, axis=-1) < 30
    assert (result.image.array - head_under(np.zeros(6), points))[:, inside].std() < 8


def test_a_mask_keeps_out_what_moves_otherwise():
    still = points_of(HEAD_SIZE)[..., 0] > 14
    frames = np.where(still, noisy([head_under(MOTION[0])] * len(RUN)), RUN)
    mask = points_of(HEAD_SIZE)[..., 0] < 12
    assert_motion(register_series(frames, 0, spacing=HEAD_SPACING, mask=mask).table, MOTION, 0.2)
    assert_motion(register_series(frames, 0, spacing=HEAD_SPACING, mask=~mask & still).table, 0, 0.2)


def test_the_transform_serves_other_channels_points_and_transformix(debian_transformix):
    run("series", saved_run(), "-o", "out", "--reference", "0")
    aligned = nib.load("out/aligned.nii.gz").get_fdata()
    # A tool may drop the repetition time.
    run("transform", "out", "--image", saved_run("echo.nii", 2 * RUN, seconds=1), "-o", "echo-aligned.nii")
    assert np.allclose(nib.load("echo-aligned.nii").get_fdata(), 2 * aligned, atol=0.01)
    assert "has 5 frames" in run(
        "transform", "out", "--image", saved_run("short.nii", RUN[1:]), "-o", "s.nii"
    )

    here = np.add(HEAD_CENTRE, [10, -5, 8])
    there = turn(MOTION[3, 3:]) @ (here - HEAD_CENTRE) + HEAD_CENTRE + MOTION[3, :3]
    assert mapped([[*there, 6]], "out", "--inverse")[0] == pytest.approx([*here, 6], abs=0.05)
    assert mapped([here], "out", "--frame", "3")[0] == pytest.approx(there, abs=0.05)
    run("export", "out", "--frame", "3", "-o", "third.tfm")
    assert sitk.ReadTransform("third.tfm").TransformPoint(here) == pytest.approx(there, abs=0.05)
    assert "no frame 6" in run("export", "out", "--frame", "6", "-o", "x.tfm", status=1)
    assert "--frame N" in run("transform", "out", "--image", "out/mean.nii.gz", "-o", "x.nii", status=1)

    stored = Path("out/TransformParameters.0.txt").read_text()
    Path("short.txt").write_text(
        stored.replace('InternalImagePixelType "float"', 'InternalImagePixelType "short"')
    )
    command = [debian_transformix, "-in", "bold.nii.gz", "-tp", "short.txt", "-out", "."]
    subprocess.run(command, check=True, capture_output=True)
    assert np.abs(nib.load("result.nii.gz").get_fdata() - aligned).T[INNER].max() < 3  # it truncates twice


@pytest.mark.parametrize(
    "titles", ["x,y,frame", "x (px),y (px),Frame", "POSITION_X,POSITION_Y,FRAME,POSITION_Z"]
)
def test_a_table_of_tracks_names_its_frames(titles):
    shifts = np.array([[0, 0], [2.5, -1], [4, 3.25]])
    register_series(warpix.Image(drifting(shifts), (1, 1, 30)), 0, output="out")
    rest = ",0" * (titles.count(",") - 2)
    rows = [f"{40 + x},{50 + y},{frame}{rest}" for frame, (x, y) in enumerate(shifts)]
    Path("tracks.csv").write_text("\n".join([titles, rows[2], f"nan,nan,1{rest}", rows[0], rows[1], ""]))
    run("transform", "out", "--inverse", "--points", "tracks.csv", "-o", "aligned.csv")
    expected = [[40, 50, 2], [np.nan, np.nan, 1], [40, 50, 0], [40, 50, 1]]
    np.testing.assert_allclose(pd.read_csv("aligned.csv").to_numpy()[:, :3], expected, atol=0.05)
    Path("tracks.csv").write_text(f"{titles}\n1,2,3{rest}\n")
    assert "from 0 to 2" in run("transform", "out", "--points", "tracks.csv", "-o", "aligned.csv", status=1)


def test_a_chain_with_transforms_of_one_frame_resamples_once():
    motion = register_series(warpix.Image(RUN, (*HEAD_SPACING, 2)), 0).transform
    size, spacing = (20, 22, 18), 3.5
    points = points_of(size, spacing) + 15
    field = Transform.from_field(warpix.Image(np.sin(points[..., ::-1] / 15), spacing, 15, channels=True))
    shift = Transform.from_matrix(np.column_stack([np.eye(3), [2, -1, 3]]))
    chain = pickle.loads(pickle.dumps(Transform.chain([field, shift, motion])))
    reached = points + np.sin(points[..., ::-1] / 15) + [2, -1, 3]
    image = chain.apply(warpix.Image(RUN, (*HEAD_SPACING, 2)))
    assert image.size == (*size, len(RUN))
    assert (image.array - head_under(np.zeros(6), reached - HEAD_CENTRE)).std() < 7
    point = [40, 45, 42, 4]
    assert chain.inverse().map_points(chain.map_points(point)) == pytest.approx(point, abs=1e-4)
    like = warpix.Image(np.zeros((5, 6, 7)), 8, 20)
    assert (motion @ shift).apply(warpix.Image(RUN, (*HEAD_SPACING, 2)), like=like).size == (
        7,
        6,
        5,
        len(RUN),
    )
    with pytest.raises(warpix.Error, match="Save each"):
        chain.save("chain")


def drifting(shifts, side=96, fading=1.0):
    specimen = Specimen((900, 900), 10, seed=3)
    frames = [specimen(points_of((side, side)) - own) * fading**n for n, own in enumerate(shifts)]
    return noisy(frames, 15)


@pytest.mark.parametrize("reference", ["mean", 0, "neighbour"])
def test_a_drift_with_jumps_and_bleaching_is_followed(reference):
    shifts = np.cumsum(np.random.default_rng(4).normal([0.5, -0.2], 0.5, (60, 2)), axis=0)
    shifts[40:] -= [20, -14]
    table = register_series(drifting(shifts, fading=0.98), reference, "translation").table
    errors = np.column_stack([table["trans_x"], table["trans_y"]]) - shifts
    assert np.abs(errors - errors.mean(0)).max() < 0.1
    assert not table["rot_z"].any()


@pytest.mark.parametrize("preset", ["similarity", "affine"])
def test_a_stretch_is_found_and_stored(preset):
    specimen, points = Specimen((36, 30), 10), points_of((96, 96)) - 47.5
    stretch = np.array([[1.06, 0.03], [0.03, 0.97]]) if preset == "affine" else 1.05 * np.eye(2)
    matrix = turn(3.1) @ stretch
    frames = noisy([specimen(points), specimen(points @ np.linalg.inv(matrix).T)])
    table = register_series(frames, 0, preset, output="out").table
    assert (table["scale_x"][1], table["rot_z"][1]) == pytest.approx((stretch[0, 0], 3.1), abs=2e-3)
    assert Transform.load("out").frame(1).matrix[:2, :2] == pytest.approx(matrix, abs=2e-3)


@pytest.mark.parametrize(("preset", "reference"), [("bspline", "mean"), ("accurate", 0)])
def test_deformable_presets_serve(preset, reference):
    specimen, points = Specimen((36, 30), 10), points_of((80, 80)) - 39.5
    frames = noisy([specimen(points + size * np.sin(points[..., ::-1] / 9)) for size in (0, 1.5, -1.5)])
    result = register_series(frames, reference, preset, output="out")
    assert (result.image - specimen(points)).std() < 9 < (frames - specimen(points)).std() / 4
    stiff = register_series(frames[:2], 0, preset, overrides={"Metric1Weight": 1e4}).image
    assert (stiff[1] - specimen(points)).std() > 20
    loaded = Transform.load("out")
    assert np.allclose(loaded.apply(warpix.Image(frames)).array, result.image, atol=0.01)
    one = Transform.load(loaded.frame(1).save("one"))
    assert np.abs(one.apply(warpix.Image(frames[1])).array - result.image[1])[5:-5, 5:-5].max() < 0.01


def test_twenty_sections_end_within_a_pixel(sections):
    shares = []
    result = register_series(sections.images, "neighbour", progress=shares.append)
    assert shares == sorted(shares)
    errors = sections.errors_of(result.transform)
    assert errors.mean() < 0.7
    assert errors.max() < 1
    assert np.allclose(result.image[0], sections.images[0], atol=0.01)
    assert result.mean is None


def test_a_deformable_preset_undoes_what_sets_a_section_apart():
    bent = Sections(10, bend=1.5)
    spreads = {}
    for preset in ("rigid", "bspline"):
        transform, points = (
            register_series(bent.images, "neighbour", preset).transform,
            points_of((7, 7), 7) + 35,
        )
        shown = [bent.shown(transform.frame(number).map_points(points), number) for number in range(10)]
        spreads[preset] = np.linalg.norm(np.diff(shown, axis=0), axis=-1).mean()
    assert spreads["bspline"] < spreads["rigid"] / 3


def test_an_affine_stack_keeps_a_specimen_that_tapers():
    specimen, points = Specimen((40, 34), 12), points_of((96, 96)) - 47.5
    scales = np.linspace(1, 0.8, 14) * (1 + 0.03 * (np.arange(14) == 6))
    table = register_series(noisy([specimen(points / own) for own in scales]), "neighbour", "affine").table
    assert table["scale_x"] == pytest.approx(1 + 0.03 * (np.arange(14) == 6), abs=0.012)


def test_torn_and_empty_sections_are_passed_over_and_named(sections):
    images = sections.images.copy()
    images[3, :, 56:] = 20
    images[8] = noisy(np.full(images[8].shape, 20))
    images[12, :, 56:] = np.roll(images[12], (5, 9), (0, 1))[:, 56:]
    images[13] = 0
    with pytest.warns(warpix.JobWarning) as heard:
        result = register_series(images, "neighbour", anchor=0)
    assert ["frame 3, frame 12." in str(heard[0].message), "frame 8, frame 13." in str(heard[1].message)] == [
        True
    ] * 2
    flagged = {number: word for number, word in enumerate(result.table["verdict"]) if word != "ok"}
    assert flagged == {3: "torn", 8: "empty", 12: "torn", 13: "empty"}
    assert np.delete(sections.errors_of(result.transform), [8, 12, 13]).max() < 1.2
    assert result.verdict == "ok"


def test_frames_that_do_not_belong_together_are_unmatched():
    points = points_of((96, 96)) - 47.5
    one, other = (Specimen((900, 900), 8, seed)(points) for seed in (1, 2))
    tifffile.imwrite("two.tif", noisy([one] * 5 + [other] * 5), photometric="minisblack")
    assert "breaks at frame 5" in run("series", "two.tif", "-o", "out", "--reference", "neighbour", status=3)
    assert "over a quarter" in run("series", "two.tif", "-o", "out", "--reference", "0", "--report", status=3)
    assert list(table_in("out").verdict) == ["ok"] * 5 + ["unmatched"] * 5
    assert json.loads(Path("out/report.json").read_text())["verdict"] == "unmatched"


def test_a_folder_may_have_files_of_any_size_and_lack_some(sections):
    Path("slides").mkdir(), Path("markers").mkdir()
    names = ["s1.jpg", "s2.png", "s3.png", "s5.png", "s6.png", "s10.png"]
    for number, name in enumerate(names):
        grey = np.pad(255 - sections.images[number] / 5, ((0, 3 * number), (0, 9 * (number % 2))), "edge")
        colours = (np.clip(grey, 0, 255)[..., None] * [1, 0.8, 0.9]).astype("u1")
        Picture.fromarray(colours).save(f"slides/{name}", quality=98)
        Picture.fromarray(colours[..., 1]).save(f"markers/{Path(name).stem}.png")
    Path("slides/notes.txt").write_text("stained on Monday")
    assert "gaps" in run("series", "slides", "-o", "out", "--reference", "neighbor", "--report")
    assert list(table_in("out").file) == names
    aligned = tifffile.imread("out/aligned.tif")
    assert aligned.shape == (6, 127, 121, 3)
    assert np.abs(np.diff(aligned[..., 0].astype(int), axis=0)).mean() < 3
    run("transform", "out", "--image", "markers", "-o", "markers.tif")
    assert np.abs(tifffile.imread("markers.tif")[1:].astype(int) - aligned[1:, ..., 1]).max() <= 1


def test_volumes_lie_where_their_own_headers_say():
    Path("scans").mkdir(), Path("echoes").mkdir()
    for number in range(3):
        for folder, factor in (("scans", 1), ("echoes", 2)):
            warpix.Image(factor * RUN[number], HEAD_SPACING, (4 * number, 0, 0)).save(
                f"{folder}/={number}.nii"
            )
    run("series", "scans", "-o", "out", "--reference", "0")
    assert_motion(table_in("out"), MOTION[:3] + np.outer([0, 4, 8], np.eye(6)[0]))
    assert list(table_in("out").file) == ["'=0.nii", "'=1.nii", "'=2.nii"]
    aligned = warpix.Image.read("out/aligned.nii").array
    assert (aligned - head_under(MOTION[0]))[INNER].std() < 7
    run("transform", "out", "--image", "echoes", "-o", "echoes.nii")
    assert np.allclose(warpix.Image.read("echoes.nii").array, 2 * aligned, atol=0.01)
    run("series", *sorted(map(str, Path("scans").iterdir())), "-o", "listed", "--reference", "0")
    assert table_in("listed").equals(table_in("out"))


def test_one_channel_is_compared_and_all_are_kept():
    shifts = np.array([[0, 0], [2.5, -1], [4, 3.25]])
    both = np.stack([drifting(-shifts), drifting(shifts)], axis=1).clip(0).astype("u2")
    tifffile.imwrite("cells.tif", both, imagej=True, metadata={"axes": "TCYX"})
    run("series", "cells.tif", "-o", "out", "--channel", "1", "--reference", "0", "--order", "1")
    assert table_in("out")[["trans_x", "trans_y"]].to_numpy() == pytest.approx(shifts, abs=0.03)
    with tifffile.TiffFile("out/aligned.tif") as file:
        assert (file.series[0].axes, file.series[0].shape, file.series[0].dtype) == ("TCYX", both.shape, "u2")


def test_slices_of_an_oblique_volume_keep_its_header():
    shifts = np.array([[0, 0], [2.5, -1], [4, 3.25]])
    volume = warpix.Image(drifting(shifts), (1, 1, 3), (5, 6, 7), turn([0.3, 0.2, 0.1]))
    result = register_series(volume, 0, output="out")
    assert np.allclose(result.image.direction, volume.direction)
    assert np.allclose(result.image.origin, volume.origin)
    assert np.diff(result.image.array, axis=0)[:, 8:-8, 8:-8].std() < 25
    assert np.allclose(Transform.load("out").apply(volume).array, result.image.array, atol=0.01)


def test_gaps_hot_pixels_and_single_slices_do_no_harm():
    shifts = np.array([[0, 0], [2.5, -1], [4, 3.25]])
    frames = drifting(shifts)
    frames[np.random.default_rng(0).random(frames.shape) < 0.02] = np.nan
    frames[:, 5::17, 3::19] = 65535
    for series in (frames, frames[:, None]):
        table = register_series(series, 0).table
        assert np.column_stack([table["trans_x"], table["trans_y"]]) == pytest.approx(shifts, abs=0.05)


def test_python_gives_back_its_kind_tells_its_progress_and_reports():
    shares = []
    result = register_series(nib.load(saved_run()), np.int64(0), progress=shares.append)
    assert (shares[0], shares[-1], sorted(shares)) == (0, 1, shares)
    assert (result.image.shape, result.mean.shape) == (RUN.T.shape, HEAD_SIZE)
    assert_motion(result.table, MOTION)
    assert "6 ok" in repr(result)
    figures = result.report().figures
    assert figures["motion"]["rot_y"] == pytest.approx(result.table["rot_y"])
    assert figures["correlation"]["after"] > 0.99 > figures["correlation"]["before"]
    assert pickle.loads(pickle.dumps(result)).table.keys() == result.table.keys()
    assert_motion(register_series(list(RUN), RUN[0], spacing=HEAD_SPACING).table, MOTION)
    assert sorted(Path().iterdir()) == [Path("bold.nii.gz")]


def test_an_exception_from_progress_leaves_the_earlier_results(sections):
    register_series(RUN, output="out")
    before = Path("out/motion.tsv").read_text()

    def stop(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register_series(sections.images[:4], "neighbour", "bspline", output="out", progress=stop)
    assert Path("out/motion.tsv").read_text() == before


def test_a_rerun_leaves_nothing_of_the_run_before():
    run("series", saved_run(), "-o", "out", "--preset", "affine", "--report")
    Path("out/notes.txt").touch()
    run("series", "bold.nii.gz", "-o", "out", "--reference", "neighbour", "--format", "nrrd")
    expected = {"aligned.nrrd", "TransformParameters.0.txt", "motion.tsv", "elastix.log", "notes.txt"}
    assert {path.name for path in Path("out").iterdir()} == expected
    assert "out/aligned.nrrd" in run("series", "out/aligned.nrrd", "-o", "out", status=1)
    run("report", "out")
    assert json.loads(Path("out/report.json").read_text())["motion"]["verdict"] == ["ok"] * len(RUN)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("plane.mha", "is no series"),
        ("single.mha", "only one frame"),
        ("flat.mha", "nothing to align"),
        ("bold.nii.gz --reference 6", "no frame 6"),
        ("bold.nii.gz --reference median", "Give mean, neighbour"),
        ("bold.nii.gz --reference plane.mha", "Give a 3-D image as the reference"),
        ("bold.nii.gz --reference flat.mha", "one value throughout"),
        ("bold.nii.gz --mask flat.mha", "covers nothing"),
        ("bold.nii.gz --anchor 2", "Only a stack of neighbours"),
        ("bold.nii.gz --channel 1", "no channel 1"),
        ("bold.nii.gz --set Metric1Weight=1", "only a deformable stage"),
        ("bold.nii.gz --preset bspline --set Metric1Wieght=1", "no key"),
        ("bold.nii.gz --preset bspline --set Transform=AffineTransform", "cannot be set"),
        ("bold.nii.gz --preset bspline --set ResultImageFormat=mha", "cannot be set"),
        ("bold.nii.gz --preset bspline --set AutomaticScalesEstimation=true", "AutomaticScalesEstimation"),
        ("bold.nii.gz --format png", "PNG"),
        ("bold.nii.gz --radius -1", "radius"),
        ("plane.mha flat.mha", "The frames differ"),
    ],
)
def test_errors_say_what_to_do(arguments, words):
    saved_run()
    for name, values in {"plane": RUN[0, 9], "single": RUN[:1], "flat": np.zeros((5, 20, 20), "f4")}.items():
        warpix.Image(values).save(f"{name}.mha")
    assert words in run("series", *arguments.split(), "-o", "out", status=1)
    assert {path.name for path in Path().glob("out/*")} <= {"elastix.log"}


def test_a_preset_on_a_series_names_the_command():
    assert "warpix series" in run("register", saved_run(), "bold.nii.gz", "-o", "out", status=1)
