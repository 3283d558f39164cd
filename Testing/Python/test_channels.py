"""Presets use all channels and all images that they are given."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
import warpix
from PIL import Image
from planes import CENTRE, hills, moved, turn

STORED = Path(__file__).resolve().parents[2] / "Data/presets"
SCENE, OTHER = (np.minimum(hills(seed) / 1200, 1) for seed in (1, 2))
PROBES = CENTRE + np.array([[-20, -15], [18, -10], [0, 22]])
# No descent finds this without the search.
TURN, SHIFT = turn(2.2), np.array([4, -3])
THERE = (PROBES - CENTRE) @ TURN.T + CENTRE + SHIFT
EMPTY = np.zeros_like(SCENE)
Y, X = np.indices(SCENE.shape)
DISC = 1 / (1 + np.exp(np.hypot(X - CENTRE[0], Y - CENTRE[1]) - 30))
pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("error::warpix.JobWarning"),
]


def turned(image):
    return moved(image, TURN, SHIFT)


def noise(seed):
    return np.random.default_rng(seed).normal(0, 5, SCENE.shape)


def hyperstack(name, *channels):
    tifffile.imwrite(f"{name}.tif", np.array(channels, np.float32), imagej=True, metadata={"axes": "CYX"})
    return f"{name}.tif"


def picture(name, *colours):
    Image.fromarray(np.dstack(colours).clip(0, 255).round().astype(np.uint8)).save(f"{name}.png")
    return f"{name}.png"


def isoluminant(name, scene, *alpha):
    return picture(name, 40 + 160 * scene, 150 - 160 * scene * 0.2125 / 0.7154, EMPTY + 90, *alpha)


def assert_found(result, there=THERE):
    assert result.verdict == "ok"
    assert np.abs(result.transform.map_points(PROBES) - there).max() < 0.6


def run(*arguments, status=0):
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("preset", ["rigid", "bspline", "accurate"])
def test_colours_of_one_luminance_register(preset):
    assert_found(
        warpix.register(isoluminant("f", SCENE), isoluminant("m", turned(SCENE), EMPTY + 255), preset)
    )


@pytest.mark.parametrize("preset", ["rigid", "accurate"])
@pytest.mark.parametrize(
    "firsts",
    [(EMPTY, EMPTY), (EMPTY + np.nan, EMPTY), (noise(1), noise(2)), (DISC, turned(DISC))],
    ids=["empty", "NaN", "noise", "round"],
)
def test_a_first_channel_that_tells_no_turn_is_outvoted(firsts, preset):
    fixed, moving = hyperstack("f", firsts[0], SCENE), hyperstack("m", firsts[1], turned(SCENE))
    assert_found(warpix.register(fixed, moving, preset))


def test_one_channel_that_corresponds_is_enough_and_none_is_not():
    assert_found(
        warpix.register(hyperstack("f", OTHER, SCENE), hyperstack("m", hills(3), turned(SCENE)), "rigid")
    )
    with pytest.warns(warpix.JobWarning, match="do not correspond"):
        result = warpix.register(hyperstack("f", SCENE, OTHER), hyperstack("m", hills(3), hills(4)), "rigid")
    assert result.verdict == "unmatched"


@pytest.mark.parametrize("given", ["colours", "hyperstack", "list"])
def test_each_channel_moves_its_own_part(given):
    """The bands of one tell x, and those of the other y."""

    def bands(name, x, y):
        across, down = (100 + 50 * np.sin(own / 3.1) + 40 * np.sin(own / 5.3) for own in (x, y))
        if given == "colours":
            return picture(name, across, EMPTY, down)
        return hyperstack(name, across, down) if given == "hyperstack" else [across, down]

    def displaced(x, y):
        return x + 2 * np.sin(y / 25), y + 2 * np.cos(x / 30)

    result = warpix.register(bands("f", *displaced(X, Y)), bands("m", X, Y), initial="identity")
    assert_found(result, np.transpose(displaced(*PROBES.T)))


def test_channels_that_add_nothing_change_nothing():
    images = {"f": (200 * SCENE).round(), "m": (200 * turned(SCENE)).clip(0, 255).round()}
    alone = warpix.register(*images.values()).transform.map_points(PROBES)
    for files in (
        [picture(name, own, own, own) for name, own in images.items()],
        [hyperstack(name, EMPTY, own, 3 * own + 1, noise(ord(name))) for name, own in images.items()],
    ):
        np.testing.assert_allclose(warpix.register(*files).transform.map_points(PROBES), alone, atol=1e-3)


def test_one_channel_meets_each_of_several():
    assert_found(warpix.register(SCENE, hyperstack("m", OTHER, turned(SCENE)), "rigid"))
    assert_found(warpix.register(isoluminant("f", SCENE), turned(SCENE), "rigid"))
    assert_found(warpix.register([OTHER, SCENE], turned(SCENE), "rigid"))


def test_other_counts_are_refused_unless_a_channel_is_chosen():
    fixed, moving = hyperstack("f", SCENE, OTHER), hyperstack("m", turned(SCENE), OTHER, DISC)
    assert "--channel" in run("warpix", "register", fixed, moving, "-o", "out", status=1)
    assert_found(warpix.register(fixed, moving, "rigid", channel=0))
    with pytest.raises(warpix.Error, match="empty"):
        warpix.register([], moving)


def test_a_mask_holds_for_all_channels():
    """Most of each image rests, and the masked part is shifted."""
    inside = np.hypot(X - CENTRE[0], Y - CENTRE[1]) < 27
    shifted = [np.where(DISC > 0.3, moved(own, np.eye(2), (2, 1)), own) for own in (SCENE, OTHER, hills(3))]
    fixed, moving = hyperstack("f", SCENE, OTHER, hills(3)), hyperstack("m", *shifted)
    result = warpix.register(fixed, moving, "translation", fixed_mask=inside.astype(np.uint8))
    assert np.abs(result.transform.map_points(PROBES) - PROBES - (2, 1)).max() < 0.1


def test_the_penalty_keeps_its_number():
    fixed, moving = hyperstack("f", SCENE, OTHER), hyperstack("m", turned(SCENE), turned(OTHER))
    warpix.register(fixed, moving, output="out", overrides={"1:Metric1Weight": 5})
    table = np.genfromtxt("out/IterationInfo.1.R0.txt", names=True, delimiter="\t")
    total = (table["2Metric0"] + table["2Metric2"]) / 2 + 5 * table["2Metric1"]
    np.testing.assert_allclose(table["2Metric"], total, atol=1e-4)


def test_parameter_files_read_one_channel():
    fixed, moving = hyperstack("f", SCENE, OTHER), hyperstack("m", turned(SCENE), turned(OTHER))
    for stages in (["-p", STORED / "rigid.txt"], ["--preset", "rigid", "-p", STORED / "rigid.txt"]):
        assert "--channel" in run("warpix", "register", fixed, moving, *stages, "-o", "out", status=1)
    fixed = picture("f", 200 * SCENE, 200 * OTHER, EMPTY)
    moving = picture("m", 200 * turned(SCENE), 200 * turned(OTHER), EMPTY)
    assert_found(warpix.register(fixed, moving, ["rigid", STORED / "rigid.txt"], output="out"))
    assert "Metric2" in Path("out/IterationInfo.0.R0.txt").read_text()
    assert "Metric2" not in Path("out/IterationInfo.1.R0.txt").read_text()


def test_the_result_the_report_and_a_batch_take_channels():
    channels = np.array([EMPTY + 7, SCENE, OTHER])
    fixed, moving = hyperstack("f", *channels), hyperstack("m", *map(turned, channels))
    run("warpix", "register", fixed, moving, "--preset", "rigid", "-o", "out")
    assert np.abs(tifffile.imread("out/result.0.tif") - channels)[:, DISC > 0.5].mean() < 0.01
    run("warpix", "report", "out")
    assert json.loads(Path("out/report.json").read_text())["verdict"] == "ok"
    Path("jobs.csv").write_text(f"name,fixed,moving\na,{fixed},{moving}\n")
    run("warpix", "batch", "jobs.csv", "-o", "cohort", "--preset", "rigid")
    assert np.array_equal(tifffile.imread("cohort/a/result.0.tif"), tifffile.imread("out/result.0.tif"))
