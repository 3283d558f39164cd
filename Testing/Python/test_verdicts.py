"""The verdict "unmatched": what gets it, what does not, and how each front end tells it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import warpix
from planes import CENTRE, hills, moved, turn

pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("error::warpix.JobWarning"),
]

SCENE = hills(1)
NOISE = np.random.default_rng(0).normal(size=(2, 96, 96)).astype(np.float32)
DISTANCE = np.linalg.norm(np.indices((96, 96)).T - CENTRE, axis=-1)
SOLID = hills(1, size=(30, 34, 32), count=150, width=2.5)
# Its halves differ only in faint detail.
NEARLY_SYMMETRIC = SCENE + SCENE[:, ::-1] + 0.4 * hills(2)
SAMPLED = {
    "Transform": "AffineTransform",
    "Metric": "AdvancedMattesMutualInformation",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "RandomCoordinate",
    "AutomaticScalesEstimation": True,
    "NewSamplesEveryIteration": True,
    "NumberOfResolutions": 1,
    "NumberOfSpatialSamples": 1000,
    "MaximumNumberOfIterations": 40,
    "MaximumStepLength": 0.2,
    "RequiredRatioOfValidSamples": 0.01,
}
SMOOTH = hills(3, count=14, width=10)
SLID = np.where(DISTANCE < 26, np.roll(SCENE, 12, axis=1), SCENE)


@pytest.mark.parametrize(
    ("fixed", "moving", "stages", "cause"),
    [
        (SCENE, NOISE[0], "rigid", "by chance"),
        (SCENE, hills(5), "accurate", "by chance"),
        (SCENE, hills(5), "bspline", "by chance"),
        (SCENE, moved(SCENE, turn(2)), "translation", "by chance"),
        (SOLID, SOLID[::-1, ::-1], SAMPLED, "by chance"),
        (SCENE, SCENE[::-1], "affine", "mirror image"),
        (NEARLY_SYMMETRIC, NEARLY_SYMMETRIC[:, ::-1], "accurate", "mirror image"),
        (NEARLY_SYMMETRIC, NEARLY_SYMMETRIC[:, ::-1], SAMPLED, "mirror image"),
        (SCENE, np.hstack([SCENE[:, :48], hills(5)[:, 48:]]), "rigid", "about half"),
        (SCENE, SLID, "bspline", r"in a part, as around the fixed image's voxel \([2-6]\d, [2-6]\d\)"),
    ],
    ids=[
        "noise",
        "another",
        "another B-spline",
        "turned",
        "turned solid",
        "mirror",
        "symmetric",
        "symmetric, by a file",
        "half",
        "slid",
    ],
)
def test_what_does_not_correspond_is_unmatched(fixed, moving, stages, cause):
    with pytest.warns(warpix.JobWarning, match=f"do not correspond.*{cause}"):
        result = warpix.register(fixed, moving, stages)
    assert result.verdict == "unmatched"
    assert result.image.shape == fixed.shape


@pytest.mark.parametrize(
    ("fixed", "moving", "stages"),
    [
        (SCENE, np.abs(SCENE - 400) + 20 * NOISE[0], "accurate"),
        (SCENE, np.where(DISTANCE < 12, 1500, SCENE), "bspline"),
        (SCENE * (DISTANCE < 14) + 10 * NOISE[0], SCENE * (DISTANCE < 14) + 10 * NOISE[1], "rigid"),
        (1.0 * (DISTANCE < 30), 1.0 * (DISTANCE < 33), "accurate"),
        (SMOOTH + 150 * NOISE[0], SMOOTH + 150 * NOISE[1], "rigid"),
        (SOLID, -SOLID, SAMPLED),
        (SCENE[40:52, 40:50], SCENE[40:52, 40:50], "rigid"),
    ],
    ids=[
        "another contrast",
        "a lesion",
        "small in noise",
        "plain shapes",
        "smooth and noisy",
        "reversed solid",
        "tiny",
    ],
)
def test_what_corresponds_is_ok(fixed, moving, stages):
    assert warpix.register(fixed, moving, stages).verdict == "ok"


@pytest.mark.parametrize("side", ["fixed_mask", "moving_mask"])
def test_only_what_a_mask_keeps_is_judged(side):
    moving = np.where(DISTANCE < 17, SCENE, hills(5))
    assert warpix.register(SCENE, moving, SAMPLED, **{side: DISTANCE < 16}).verdict == "ok"
    with pytest.warns(warpix.JobWarning, match="do not correspond"):
        warpix.register(SCENE, moving, SAMPLED)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 8, reason="needs eight cores")
def test_many_threads_give_the_same_verdict():
    """They compare the images beside the work on the result."""
    assert warpix.register(SOLID, -SOLID, SAMPLED, threads=8).verdict == "ok"
    with pytest.warns(warpix.JobWarning, match="by chance"):
        assert warpix.register(SOLID, SOLID[::-1, ::-1], SAMPLED, threads=8).verdict == "unmatched"


def run(*arguments):
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout.splitlines()


@pytest.fixture
def _files(native_folder):
    warpix.Image(SCENE).save("f.mha")
    warpix.Image(NOISE[0]).save("noise.mha")


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize(("moving", "verdict", "status"), [("f.mha", "ok", 0), ("noise.mha", "unmatched", 3)])
def test_warpix_register_ends_with_it(moving, verdict, status):
    code, lines = run("warpix", "register", "f.mha", moving, "--preset", "rigid", "-o", "out", "--profile")
    assert (code, lines[-1].split()) == (status, ["Verdict:", verdict])
    assert Path("out/result.0.mha").exists()
    run("warpix", "report", "out")
    assert json.loads(Path("out/report.json").read_text())["verdict"] == verdict


@pytest.mark.usefixtures("_files")
def test_elastix_tells_it_and_keeps_its_exit_code():
    stage = Path(__file__).resolve().parents[2] / "Data/presets/rigid.txt"
    code, lines = run("elastix", "-f", "f.mha", "-m", "noise.mha", "-p", stage, "-out", ".")
    assert code == 0
    assert "Verdict:      unmatched" in lines


@pytest.mark.usefixtures("_files")
def test_the_report_judges_a_run_that_has_no_verdict():
    run("warpix", "register", "f.mha", "noise.mha", "--preset", "rigid", "-o", "out")
    Path("out/elastix.log").unlink()
    run("warpix", "report", "out", "--fixed", "f.mha", "--moving", "noise.mha")
    assert json.loads(Path("out/report.json").read_text())["verdict"] == "unmatched"


@pytest.mark.usefixtures("_files")
def test_a_cohort_fails_by_it_and_heeds_changed_keys():
    Path("jobs.csv").write_text(
        "name,fixed,moving,initial\ngood,f.mha,f.mha,identity\nbad,f.mha,noise.mha,\n"
    )
    cohort = ["warpix", "batch", "jobs.csv", "--preset", "rigid", "-o", "out"]
    assert run(*cohort)[0] == 1
    assert [line.split(",")[1] for line in Path("out/summary.csv").read_text().splitlines()[1:]] == [
        "ok",
        "unmatched",
    ]
    assert "The start comes from" not in Path("out/good/elastix.log").read_text()
    run(*cohort, "--set", "ResultImageFormat=nrrd")
    assert sorted(path.name for path in Path("out").glob("*/result.*")) == ["result.0.nrrd"] * 2
