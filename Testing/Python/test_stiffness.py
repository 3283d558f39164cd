"""The preset "accurate" finds out from the images how stiff to be."""

import re
from pathlib import Path

import numpy as np
import pytest
import warpix
from planes import hills
from scipy import ndimage

pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("ignore::warpix.JobWarning"),
]
BACK_ENDS = ["native", "opencl-cpu"]
ROWS, COLUMNS = GRID = np.indices((200, 200), float)
NO_RIVAL = {"1:RivalResolutions": 0}
NO_POOLING = {
    "1:NoisyPenaltyFactor": 1,
    "1:NoisyLocalCorrelationRadius": 1,
    "1:NoisyLocalContrastFloor": 0.045,
    "1:NoisyUpdateSmoothingInCells": 0.7,
    "1:NoisyAdamEpsilon": 0.1,
}


def grain(seed, width):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=ROWS.shape), width)
    return values / values.std()


def register(fixed, moving, **options):
    images = (np.asarray(image, np.float32) for image in (fixed, moving))
    return warpix.register(*images, initial="identity", **options)


def error_of(result, shifts, where):
    """`shifts` has y first."""
    found = np.moveaxis(result.transform.displacements().array[..., ::-1], -1, 0)
    return np.linalg.norm(found - shifts, axis=0)[where].mean()


def ring_pair():
    """A bright ring around a dark hole shrinks by more than its thickness, in resting surroundings."""
    away = GRID - 100
    radius = np.hypot(*away)

    def picture(inner, outer):
        parts = np.select(
            [radius < inner, radius < outer, radius < 62], [20, 160, 70], 110 + 30 * grain(1, 5)
        )
        return ndimage.gaussian_filter(parts, 1.2)

    shifts = away / np.maximum(radius, 1) * np.interp(radius, [42, 52], [-16, -10])
    return picture(42, 52), picture(26, 42), shifts, (radius > 42) & (radius < 52)


@pytest.mark.parametrize("device", BACK_ENDS)
def test_a_part_that_moves_far_is_followed_without_folds(device):
    fixed, moving, shifts, ring = ring_pair()
    result = register(fixed, moving, device=device)
    assert error_of(result, shifts, ring) < 2.5
    assert error_of(result, 0, np.hypot(*(GRID - 100)) > 72) < 0.6
    assert result.transform.jacobian().array.min() > 0
    if device == "native":
        assert error_of(register(fixed, moving, overrides=NO_RIVAL), shifts, ring) > 8


def test_a_rival_that_matches_by_chance_is_turned_down():
    shared = grain(1, 2) + grain(2, 6)
    # Each image has broad structure of its own, which coarse levels take for motion.
    fixed, moving = shared + 2 * grain(3, 7), shared + 2 * grain(4, 7)
    result = register(fixed, moving, output="out")
    taken = re.search(r"rival fit is taken at ([\d.]+)%", Path("out/elastix.log").read_text())[1]
    assert float(taken) < 10
    supple = register(
        fixed,
        moving,
        overrides=NO_RIVAL
        | {"1:Metric1Weight": [0.36, 0.54, 0.35, 0.07], "1:LocalCorrelationRadius": [3, 3, 1, 1]},
    )
    assert error_of(result, 0, ...) < 0.6 * error_of(supple, 0, ...)


def waves():
    return np.stack([1.5 * np.sin(COLUMNS / 25), np.cos(ROWS / 20 + COLUMNS / 40)])


@pytest.mark.parametrize("device", BACK_ENDS)
def test_noise_is_not_followed(device):
    scene, shifts, inner = hills(1, 200, 200), waves(), (slice(30, -30),) * 2
    fixed, moving = ndimage.map_coordinates(scene, GRID + shifts) + 50 * grain(1, 0), scene + 50 * grain(2, 0)
    assert error_of(register(fixed, moving, device=device), shifts, inner) < 0.3
    if device == "native":
        assert error_of(register(fixed, moving, overrides=NO_POOLING), shifts, inner) > 0.5


def test_clean_images_keep_the_stages_own_settings():
    scene = grain(1, 2)
    register(ndimage.map_coordinates(scene, GRID + waves(), mode="nearest"), scene, output="out")
    assert not re.search(r"Noisy keys [1-9]", Path("out/elastix.log").read_text())


@pytest.mark.parametrize("side", ["fixed_mask", "moving_mask"])
def test_a_thin_mask_does_not_soften_the_deformation(side):
    shared, shifts = grain(1, 2) + grain(2, 5), waves()
    fixed = ndimage.map_coordinates(shared, GRID + shifts, mode="nearest") + 0.3 * grain(3, 1.5)
    moving, band = shared + 0.3 * grain(4, 1.5), np.abs(np.hypot(*(GRID - 100)) - 60) < 2
    masked = {side: band.astype(np.uint8)}
    error = error_of(register(fixed, moving, **masked), shifts, band)
    assert error < 1.15 * error_of(register(fixed, moving), shifts, band)
    assert error < 0.9 * error_of(
        register(fixed, moving, overrides={"1:ScaleToWholeImage": False}, **masked), shifts, band
    )


@pytest.mark.parametrize(
    "change", [{"RivalResolutions": 9}, {"RivalPenaltyFactor": 0}, {"NoisyLocalCorrelationRadius": 0}]
)
def test_a_wrong_key_is_refused_by_its_name(change):
    with pytest.raises(warpix.Error, match=f"{next(iter(change))} .*must be from"):
        register(grain(1, 2), grain(1, 2), overrides=change)


def test_the_rival_serves_another_metric():
    fixed, moving, shifts, ring = ring_pair()
    keys = {
        "1:Metric": ["AdvancedNormalizedCorrelation", "TransformDiffusionPenalty"],
        "1:ImageSampler": "Full",
    }
    assert error_of(register(fixed, moving, overrides=keys), shifts, ring) < 4
