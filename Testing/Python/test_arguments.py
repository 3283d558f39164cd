"""Python takes each argument as it was meant, says what the programs say, and owns what it returns."""

import copy
import pickle
from pathlib import Path

import nibabel
import numpy as np
import pytest
import warpix
from conftest import BSPLINE, RIGID

pytestmark = [
    pytest.mark.usefixtures("native_folder"),
    pytest.mark.filterwarnings("ignore::warpix.JobWarning"),
]

Z, Y, X = np.mgrid[:20, :20, :20]
CUBE = np.exp(-((X - 8) ** 2 / 30 + (Y - 10) ** 2 / 14 + (Z - 12) ** 2 / 20)).astype("f4")
QUICK = RIGID | {"NumberOfResolutions": 1, "MaximumNumberOfIterations": 10}


def nifti(array):
    return nibabel.Nifti1Image(array, np.eye(4))


def test_an_array_beside_a_nibabel_image_has_its_order():
    fixed, moving, mask = nifti(CUBE), nifti(np.roll(CUBE, 2, axis=0)), (X < 9).astype("u1")
    result = warpix.register(fixed, moving, QUICK, fixed_mask=mask)
    expected = warpix.register(fixed, moving, QUICK, fixed_mask=nifti(mask)).image.get_fdata()
    np.testing.assert_array_equal(result.image.get_fdata(), expected)
    transform = pickle.loads(pickle.dumps(result.transform))
    np.testing.assert_allclose(transform.apply(moving.get_fdata()), expected, atol=1e-5)
    back = transform.inverse()
    np.testing.assert_array_equal(back.apply(CUBE), back.apply(fixed).get_fdata())
    kernel = np.array([1.0, 0, -1]).reshape(3, 1, 1)
    np.testing.assert_array_equal(
        warpix.filters.convolve(fixed, kernel).get_fdata(), warpix.filters.convolve(CUBE, kernel)
    )


def test_a_loaded_transform_refuses_a_transposed_array():
    slab = CUBE[:, :, :14]
    loaded = warpix.Transform.load(warpix.register(nifti(slab), nifti(slab), QUICK).transform.save("out"))
    with pytest.raises(warpix.Error, match=r"Pass the nibabel.*has x last"):
        loaded.apply(slab)
    with pytest.raises(warpix.Error, match=r"seems transposed.*\(14, 20, 20\)"):
        loaded.apply(slab, spacing=1)

    cube = warpix.Transform.load(warpix.register(nifti(CUBE), nifti(CUBE), QUICK).transform.save("cube"))
    with pytest.raises(warpix.Error, match="x first or last"):
        cube.apply(CUBE)

    wide = CUBE[10, :12]
    still = QUICK | {"MaximumNumberOfIterations": 0, "AutomaticTransformInitialization": False}
    Path("turn.tfm").write_text(
        "#Insight Transform File V1.0\nTransform: AffineTransform_double_2_2\n"
        "Parameters: 0 1 -1 0 0 19\nFixedParameters: 0 0\n"
    )
    turn = warpix.register(wide, np.rot90(wide), still, initial="turn.tfm").transform
    np.testing.assert_allclose(turn.apply(np.rot90(wide), spacing=1), wide, atol=1e-4)
    with pytest.raises(warpix.Error, match="seems transposed"):
        warpix.register(wide, wide, still).transform.apply(wide.T, spacing=1)


def test_an_array_with_no_order_to_follow_is_refused():
    image = nifti(CUBE)
    nibabel.save(image, "cube.nii")
    transform = warpix.register("cube.nii", image, QUICK).transform
    for call in (
        lambda: warpix.register(image, CUBE, QUICK),
        lambda: warpix.register(CUBE, CUBE, QUICK, fixed_mask=image),
        lambda: warpix.register("cube.nii", image, QUICK, fixed_mask=CUBE),
        lambda: transform.apply(image, like=CUBE),
        lambda: transform.apply(CUBE, spacing=1),
        lambda: transform.inverse().apply(CUBE),
        lambda: transform.displacements(CUBE),
    ):
        with pytest.raises(warpix.Error, match="beside a nibabel image"):
            call()


def test_an_image_does_not_follow_its_file():
    nibabel.save(nifti(CUBE), "cube.nii")
    image = warpix.as_image(nibabel.load("cube.nii"))
    with Path("cube.nii").open("r+b") as file:
        file.seek(352)
        file.write(bytes(CUBE.nbytes))
    np.testing.assert_array_equal(image.array, CUBE.T)


def test_a_result_outlives_the_next_run_in_its_folder():
    first = warpix.register(CUBE, CUBE, QUICK, output="out")
    warpix.register(CUBE, CUBE / 2, QUICK, output="out")
    assert first.image.max() == pytest.approx(1, abs=0.05)


def test_every_way_to_a_file_gives_its_warnings():
    image = nifti(CUBE)
    image.set_qform(np.eye(4), 1)
    image.set_sform(np.eye(4) + 3 * np.eye(4, k=3), 2)
    nibabel.save(image, "two.nii")
    transform = warpix.register(CUBE, CUBE, QUICK).transform
    for call in (
        warpix.Image.read,
        warpix.DeviceImage,
        warpix.filters.copy,
        transform.apply,
        transform.jacobian,
        lambda path: transform.apply(CUBE, like=path),
        lambda path: warpix.as_image(nibabel.load(path)),
    ):
        with pytest.warns(warpix.JobWarning, match="two.nii: its qform and sform differ") as told:
            call("two.nii")
        assert [one.filename for one in told] == [__file__]


def test_saving_and_filters_warn():
    with pytest.warns(warpix.JobWarning, match="does not keep the image's origin"):
        warpix.Image(CUBE, origin=5).save("cube.tif")
    with pytest.warns(warpix.JobWarning, match="8000 values .* were clipped"):
        warpix.filters.convolve(np.full(CUBE.shape, 100, "u1"), "cube")
    with pytest.warns(warpix.JobWarning, match="were clipped"):
        warpix.filters.copy(CUBE * 300, dtype="u1")


def test_a_spacing_that_nothing_takes_is_refused():
    transform = warpix.register(CUBE, CUBE, QUICK).transform
    for call in (warpix.as_image, transform.apply):
        with pytest.raises(warpix.Error, match="spacing= is for bare arrays"):
            call(warpix.Image(CUBE), spacing=2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize("directions", [True, False])
def test_results_and_transforms_are_copied_whole(clone, directions, fixed, moving):
    stages = [QUICK, BSPLINE | {"HowToCombineTransforms": "Add"}]
    result = warpix.register(fixed, moving, [keys | {"UseDirectionCosines": directions} for keys in stages])
    other = clone(result)
    assert (other.verdict, other.image.GetOrigin()) == (result.verdict, result.image.GetOrigin())
    np.testing.assert_array_equal(*(warpix.as_image(own.image).array for own in (other, result)))
    result.transform.displacements().save("field.mha")
    for transform in (result.transform, result.transform.inverse(), warpix.Transform.load("field.mha")):
        image = warpix.as_image(moving)
        np.testing.assert_array_equal(
            clone(transform).apply(clone(image)).array, transform.apply(image).array
        )
        points = [[1, 20, 25], [-3, 15, 30]]
        np.testing.assert_array_equal(clone(transform).map_points(points), transform.map_points(points))
