"""What presets get right with no option, and the ways to steer them."""

import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from planes import CENTRE, deformed, hills, moved, turn

DATA = Path(__file__).resolve().parents[3] / "shared/data"
STORED = Path(__file__).resolve().parents[2] / "Data/presets"
PRESETS = ["translation", "rigid", "similarity", "affine", "bspline", "accurate"]
SCENE = hills(1)
PROBES = CENTRE + np.array([[-20, -15], [18, -10], [0, 22]])
DISC = (np.linalg.norm(np.indices((96, 96)).T - CENTRE, axis=-1) < 30).astype(np.float32)
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared")
pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("error::warpix.JobWarning"),
]


def error_of(result, wanted, points=PROBES):
    return np.linalg.norm(result.transform.map_points(points) - wanted, axis=1).max()


def command(*options, moving=None, status=0):
    warpix.Image(SCENE).save("f.mha")
    warpix.Image(moved(SCENE, np.eye(2), (4, -3)) if moving is None else moving).save("m.mha")
    arguments = ["warpix", "register", "f.mha", "m.mha", "-o", "out", *options]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_in(folder):
    return [warpix.read_parameters(path) for path in sorted(Path(folder).glob("TransformParameters.?.txt"))]


def test_the_default_is_accurate():
    moving = moved(SCENE, turn(2), (4, -3))
    command(moving=moving)
    named = warpix.register(SCENE, moving, "accurate").transform.map_points(PROBES)
    assert np.array_equal(warpix.register(SCENE, moving).transform.map_points(PROBES), named)
    assert np.allclose(warpix.Transform.load("out").map_points(PROBES), named, atol=1e-4)


@pytest.mark.parametrize(
    ("preset", "matrix"),
    [
        ("translation", np.eye(2)),
        ("Rigid", turn(2.5)),
        ("similarity", 1.1 * turn(-2)),
        ("affine", turn(1.5) @ [[1.06, 0.04], [0, 0.97]]),
        ("bspline", turn(3)),
    ],
)
def test_each_finds_its_kind_of_motion(preset, matrix):
    result = warpix.register(SCENE, moved(SCENE, matrix, (9, -6)), preset)
    assert error_of(result, (PROBES - CENTRE) @ matrix.T + CENTRE + (9, -6)) < 0.25


@pytest.mark.parametrize("preset", PRESETS)
def test_an_aligned_crop_stays(preset):
    crop = warpix.Image(SCENE[14:54, 40:84], origin=(40, 14))
    assert error_of(warpix.register(crop, warpix.Image(SCENE), preset), [[60, 30]], [[60, 30]]) < 0.3


def test_rigid_is_precise_on_a_smooth_noisy_image():
    smooth, random = hills(2, size=192, count=12, width=22), np.random.default_rng(0)
    pair = [own + random.normal(0, 0.03 * smooth.max(), own.shape) for own in (smooth, np.roll(smooth, 5, 1))]
    assert error_of(warpix.register(*pair, "rigid"), [[101, 96]], [[96, 96]]) < 0.3


@needs_data
@pytest.mark.parametrize(("other", "least"), [("t2", 0.73), ("t2star", 0.75)])
@pytest.mark.parametrize("preset", ["translation", "rigid", "bspline"])
def test_spines_gain_on_their_headers(preset, other, least):
    """The headers give a Dice of 0.72 and 0.39."""
    spine = DATA / "spine"
    transform = warpix.register(spine / "t1.nii.gz", spine / f"{other}.nii.gz", preset).transform
    found = transform.apply(spine / f"{other}_cord.nii.gz", order=0).array > 0
    wanted = warpix.Image.read(spine / "t1_cord.nii.gz").array > 0
    assert 2 * (found & wanted).sum() / (found.sum() + wanted.sum()) > least


@needs_data
def test_a_slab_that_fits_as_well_elsewhere_is_unmatched():
    """It is turned and sampled in thick slices again, which leaves too little to place it by."""
    slab = sitk.ReadImage(DATA / "spine/t2star.nii.gz")
    # Rounding decides which poor pose wins, and so which of the checks objects to it.
    causes = []
    for height in (-11.075, -11.375, -10.475, -11.675):
        pose = sitk.VersorRigid3DTransform((0.27326, -0.34218, 0.05598, 0.89728), (18.204, 18.209, height))
        grid = (124, 114, 13), pose.GetInverse(), sitk.sitkBSpline, (-29.818, 28.693, -27.767)
        turned = sitk.Resample(slab, *grid, slab.GetSpacing(), slab.GetDirection(), 272.3)
        with pytest.warns(warpix.JobWarning, match="do not correspond"):
            result = warpix.register(DATA / "spine/t1.nii.gz", turned)
        assert result.verdict == "unmatched"
        causes += result.warnings
    assert any("a placing far" in cause for cause in causes)


@needs_data
def test_a_thick_slab_as_the_fixed_image_is_ok():
    assert warpix.register(DATA / "spine/t2star.nii.gz", DATA / "spine/t1.nii.gz").verdict == "ok"


@needs_data
@pytest.mark.parametrize("preset", ["similarity", "bspline"])
def test_a_small_oblique_chunk_stays_near_its_header(preset):
    fixed, moving = (DATA / f"formats/{name}_chunk.nii.gz" for name in ("t1", "t2"))
    middle = [sitk.ReadImage(moving).TransformIndexToPhysicalPoint((29, 20, 8))]
    assert error_of(warpix.register(fixed, moving, preset), middle, middle) < 2


@pytest.mark.parametrize("shape", [(64, 64), (20, 24, 22)])
def test_bspline_cannot_be_made_to_fold(shape):
    pair = [hills(seed, size=shape, count=40, width=3) for seed in (3, 4)]
    loose = {"Metric1Weight": 0, "MaximumStepLength": 4, "FinalGridSpacingInVoxels": 5}
    stage = warpix.read_parameters(STORED / "bspline.txt") | loose | {"KeepStartIfBetter": False}
    free = {key: values for key, values in stage.items() if key != "MinimumJacobianDeterminant"}
    with warnings.catch_warnings(action="ignore"):
        held, folded = (warpix.register(*pair, own).transform.jacobian().array for own in (stage, free))
    assert folded.min() < 0 < 0.05 < held.min()
    assert held.max() > 2


@pytest.mark.parametrize("preset", PRESETS[1:])
def test_a_symmetric_shape_stays_upright(preset):
    plate = np.zeros((96, 96), np.uint8)
    plate[36:60, 24:72] = 1
    assert error_of(warpix.register(plate, np.roll(plate, 3, axis=1), preset), PROBES + np.array([3, 0])) < 1


@pytest.mark.parametrize("preset", ["translation", "affine", "accurate"])
def test_neighbouring_tiles_stay(preset):
    wide = hills(1, size=128, count=200)
    tiles = warpix.Image(wide[:70, :70]), warpix.Image(wide[40:, 40:], origin=(40, 40))
    assert error_of(warpix.register(*tiles, preset), [[55, 55]], [[55, 55]]) < 0.2


def test_a_stage_that_loses_keeps_its_start():
    wild = {"MaximumStepLength": 30, "MaximumNumberOfIterations": 3, "FinalStepLengthRatio": 1}
    assert error_of(warpix.register(SCENE, SCENE, "bspline", overrides=wild), PROBES) < 1e-3


def test_a_later_preset_searches_again():
    there = (PROBES - CENTRE) @ (0.8 * turn(2)).T + CENTRE
    result = warpix.register(SCENE, moved(SCENE, 0.8 * turn(2)), ["translation", "similarity"])
    assert error_of(result, there) < 0.25


def test_identity_keeps_the_headers_placing():
    moving = moved(SCENE, np.eye(2), (25, 0))
    still = {"MaximumNumberOfIterations": 0}
    assert (
        error_of(warpix.register(SCENE, moving, "rigid", overrides=still), PROBES + np.array([25, 0])) < 0.5
    )
    assert error_of(warpix.register(SCENE, moving, "rigid", overrides=still, initial="identity"), PROBES) == 0
    command(
        "--preset", "rigid", "--set", "MaximumNumberOfIterations=0", "--initial", "identity", moving=moving
    )
    assert set(map(float, stages_in("out")[0]["TransformParameters"])) == {0}


def test_presets_and_files_run_in_their_order():
    own = STORED / "similarity.txt"
    command("--preset", "translation,RIGID", "-p", own, "--preset", "bspline")
    kinds = [stage["Transform"][0].removesuffix("Transform") for stage in stages_in("out")]
    assert kinds == ["Translation", "Euler", "Similarity", "Affine", "BSpline"]


def test_a_key_is_set_in_all_stages_or_in_one():
    changes = ["1:NumberOfResolutions=3", "NumberOfResolutions=2", "FinalGridSpacingInPhysicalUnits=20,30"]
    command("--preset", "bspline", *(f"--set={change}" for change in changes))
    assert sorted(path.name[14:18] for path in Path("out").glob("IterationInfo.*")) == [
        f"{stage}.R{level}" for stage, levels in enumerate((2, 3)) for level in range(levels)
    ]
    assert np.allclose(np.array(stages_in("out")[1]["GridSpacing"], float), [20, 30], atol=0.1)


def test_a_key_of_a_file_is_set_and_the_file_stays():
    text = (STORED / "translation.txt").read_text()
    Path("own.txt").write_text(text)
    command("-p", "own.txt", "--set", 'ResultImageName="a, b"')
    assert Path("out/a, b.0.mha").exists()
    assert Path("own.txt").read_text() == text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("MaximumNumberOfIteration=5", "nearest known key is MaximumNumberOfIterations"),
        ("1:MaximumNumberOfIterations=5", "the last stage is 0"),
        ("FinalGridSpacingInVoxels=4", "would have no effect"),
        ("RandomSeed=", "set to nothing"),
        ("RandomSeed", "KEY=VALUE"),
        ("MaximumStepLength=0", "MaximumStepLength"),
    ],
)
def test_a_change_that_cannot_count_is_refused(change, message):
    assert message in command("--preset", "rigid", "--set", change, status=1)


@pytest.mark.parametrize("preset", PRESETS[1:])
def test_points_tell_how_a_disc_is_turned(preset):
    there = (PROBES - CENTRE) @ turn(2).T + CENTRE
    assert (
        error_of(warpix.register(DISC, DISC, preset, fixed_points=PROBES, moving_points=there), there) < 0.5
    )


def test_one_point_leaves_the_turn_to_the_images():
    there = (PROBES - CENTRE) @ turn(2).T + CENTRE
    points = {"fixed_points": PROBES[:1], "moving_points": there[:1] + 1}
    assert error_of(warpix.register(SCENE, moved(SCENE, turn(2)), "rigid", **points), there) < 0.3


def test_a_wrong_pair_of_points_is_outvoted():
    points = CENTRE + np.random.default_rng(0).uniform(-25, 25, (7, 2))
    there = (points - CENTRE) @ turn(2).T + CENTRE
    result = warpix.register(DISC, DISC, "rigid", fixed_points=points, moving_points=[*there[:-1], (90, 5)])
    assert error_of(result, there, points) < 0.7


def test_points_may_mirror_an_image():
    there = PROBES * (-1, 1) + (95, 0)
    result = warpix.register(SCENE, SCENE[:, ::-1], "affine", fixed_points=PROBES, moving_points=there)
    assert error_of(result, [[65, 60]], [[30, 60]]) < 0.2
    assert result.verdict == "ok"


@pytest.mark.filterwarnings("ignore::warpix.JobWarning")
@pytest.mark.parametrize("preset", ["bspline", "accurate"])
def test_points_guide_a_deformable_stage(preset):
    fine = hills(1, count=1200, width=1)
    moving, points, there = deformed(fine, reach=13)
    guided = warpix.register(fine, moving, preset, fixed_points=points[::2], moving_points=there[::2])
    assert error_of(guided, there[::2], points[::2]) < 0.5
    assert error_of(warpix.register(fine, moving, preset), there[::2], points[::2]) > 2


def test_points_that_no_stage_reads_are_named():
    stage = warpix.read_parameters(STORED / "rigid.txt")
    stage["AutomaticTransformInitialization"] = False
    with pytest.warns(warpix.JobWarning, match="<(fixed|moving) points> has no effect"):
        warpix.register(SCENE, SCENE, stage, fixed_points=PROBES, moving_points=PROBES)


@pytest.mark.parametrize("preset", ["rigid", "bspline", "accurate"])
def test_a_second_pair_of_images_counts(preset):
    """Only that one tells how the disc is turned."""
    for name, image in (("disc", DISC), ("f", SCENE * DISC), ("m", moved(SCENE, turn(0.05)) * DISC)):
        warpix.Image(image).save(f"{name}.mha")
    options = ["--next-fixed", "f.mha", "--next-moving", "m.mha", "--initial", "identity", "--preset", preset]
    subprocess.run(["warpix", "register", "disc.mha", "disc.mha", *options, "-o", "out"], check=True)
    here = CENTRE + 0.8 * (PROBES - CENTRE)  # clear of the rim, which rests
    there = (here - CENTRE) @ turn(0.05).T + CENTRE
    assert np.abs(warpix.Transform.load("out").map_points(here) - there).max() < 0.48


@needs_data
def test_a_slab_whose_edges_fit_is_ok_although_its_start_was_close():
    pair = DATA / "pairs/abdomen"
    assert warpix.register(pair / "fixed.nii.gz", pair / "moving.nii.gz").verdict == "ok"


def test_a_ct_is_padded_with_air():
    moving = (moved(SCENE, np.eye(2), (9, 0)) * DISC - 1000).astype(np.int16)
    fixed = (moved(moving, np.eye(2), (-9, 0))).astype(np.int16)
    assert warpix.register(fixed, moving, "translation").image[0, -1] == -1000


def test_a_slab_of_thirteen_slices_is_compared_like_any_other():
    """Thirteen is the stride of a sample in the comparison."""
    slab = hills(1, (40, 40, 13), 60, 3)
    assert warpix.register(slab, slab, "translation", initial="identity", output="out").verdict == "ok"
    assert "correlate by 1.000" in Path("out/elastix.log").read_text()
