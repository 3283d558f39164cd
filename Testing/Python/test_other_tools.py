"""The files of ANTs, FSL, FreeSurfer and NiftyReg, as antspyx and nitransforms read and write them."""

import codecs
import warnings
from pathlib import Path

import nibabel as nib
import nitransforms as nt
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from nitransforms.io.lta import FSLinearTransform, VolumeGeometry
from test_chains import mapped, points_in, run, through, voxels_of, wavy
from warpix import Transform

with warnings.catch_warnings(action="ignore"):
    import ants

pytestmark = [pytest.mark.usefixtures("native_folder"), pytest.mark.filterwarnings("ignore:Reference space")]

FLIP = np.array([-1, -1, 1])
IN_RAS = np.array([[1.04, 0.08, 0, 1], [-0.03, 0.97, 0.05, -2], [0.02, 0, 1.02, 2.5], [0, 0, 0, 1]])
IMAGES = "--fixed", "fixed.nii", "--moving", "moving.nii"


@pytest.fixture(params=["mirrored fixed", "mirrored moving"])
def pair(request, fixed, moving):
    """Both are oblique, and one is left-handed."""
    images = (fixed[::-1], moving) if request.param == "mirrored fixed" else (fixed, moving[:, :, ::-1])
    for name, image in zip(IMAGES[1::2], images, strict=True):
        sitk.WriteImage(image, name)
    return images


def by_nitransforms(transform, points):
    return np.asarray(transform.map(points * FLIP)) * FLIP


def by_ants(points, files, inverted=None):
    table = pd.DataFrame(points, columns=list("xyz")[: points.shape[1]])
    return ants.apply_transforms_to_points(
        points.shape[1], table, files, inverted or [False] * len(files)
    ).to_numpy()


def resampled(*arguments, image="moving.nii"):
    run("transform", *arguments, "--image", image, "--order", "1", "-o", "out.nii")
    return nib.load("out.nii").get_fdata()


def resampled_by_ants(files, inverted=None, onto="fixed.nii", image="moving.nii"):
    images = ants.image_read(onto), ants.image_read(image)
    result = ants.apply_transforms(*images, files, whichtoinvert=inverted or [False] * len(files)).numpy()
    assert result.max() > 200
    return pytest.approx(result, abs=0.02)


def write_lta(name, type_code):
    fixed, moving = nib.load("fixed.nii"), nib.load("moving.nii")
    lta = FSLinearTransform.from_ras(IN_RAS)
    # FreeSurfer's source is the moving image, whereas from_ras() would record the fixed one.
    lta.structarr["src"] = np.asanyarray(VolumeGeometry.from_image(moving))
    lta.structarr["dst"] = np.asanyarray(VolumeGeometry.from_image(fixed))
    if type_code == 0:
        lta.structarr["type"] = 0
        lta.structarr["m_L"] = np.linalg.inv(IN_RAS @ fixed.affine) @ moving.affine
    Path(name).write_text(lta.to_string() + "subject bert\nfscale 0.100000\n")


def test_their_matrices_are_read(pair):
    truth = nt.Affine(IN_RAS, reference="fixed.nii")
    truth.to_filename("flirt.mat", fmt="fsl", moving="moving.nii")
    truth.to_filename("ants.tfm", fmt="itk")
    np.savetxt("aladin.txt", IN_RAS, "%.7g")
    write_lta("voxels.lta", 0)
    write_lta("ras.lta", 1)
    points, image = points_in(pair[0]), resampled_by_ants(["ants.tfm"])
    wanted = by_nitransforms(truth, points)
    # All but NiftyReg's know the grid of the result.
    for given in ["flirt.mat", *IMAGES], ["voxels.lta"], ["ras.lta"], ["niftyreg:aladin.txt", *IMAGES[:2]]:
        assert mapped(points, *given) == pytest.approx(wanted, abs=1e-4), given
        assert resampled(*given) == image, given
    assert resampled("[voxels.lta,1]", image="fixed.nii").shape == pair[1].GetSize()
    # Each of FLIRT's matrices takes the next pair of images.
    nt.Affine(IN_RAS, reference="moving.nii").to_filename("second.txt", fmt="fsl", moving="fixed.nii")
    both = (
        "flirt.mat",
        "niftyreg:aladin.txt",
        "[flirt:second.txt,1]",
        *IMAGES,
        "--fixed",
        "moving.nii",
        "--moving",
        "fixed.nii",
    )
    assert mapped(points, *both) == pytest.approx(wanted, abs=1e-4)
    loaded = Transform.load("second.txt", format="flirt", fixed="moving.nii", moving=nib.load("fixed.nii"))
    assert loaded.map_points(points) == pytest.approx(wanted, abs=1e-4)


def test_our_matrices_are_read(pair):
    ours = warpix.register("fixed.nii", "moving.nii", "rigid", output="rigid").transform
    points = points_in(pair[0])
    for flags, transform, (fixed, moving) in (
        ([], ours, IMAGES[1::2]),
        (["--inverse"], ours.inverse(), IMAGES[:0:-2]),
    ):
        wanted = pytest.approx(transform.map_points(points), abs=1e-4)
        for name, theirs, *more in (
            ("flirt.mat", "fsl", "--format", "flirt"),
            ("out.lta", "fs"),
            ("ants.mat", "itk"),
            ("itk.txt", "itk"),
        ):
            run("export", "rigid", *flags, *more, "-o", name)
            read = nt.linear.load(name, fmt=theirs, reference=fixed, moving=moving)
            assert by_nitransforms(read, points) == wanted, name
        lta = FSLinearTransform.from_filename("out.lta")
        assert lta["src"].as_affine() == pytest.approx(nib.load(moving).affine, abs=1e-4)
        assert lta["dst"].as_affine() == pytest.approx(nib.load(fixed).affine, abs=1e-4)
        assert by_ants(points, ["ants.mat"]) == wanted
        assert resampled("rigid", *flags, "--default-value", "0", image=moving) == resampled_by_ants(
            ["ants.mat"], None, fixed, moving
        )
        transform.save("aladin.txt", format="niftyreg")
        assert nib.affines.apply_affine(np.loadtxt("aladin.txt"), points * FLIP) * FLIP == wanted


def test_the_sform_counts_where_itk_takes_the_qform(fixed, moving):
    for name, image in zip(IMAGES[1::2], (fixed, moving), strict=True):
        sitk.WriteImage(image, "plain.nii")
        own = nib.load("plain.nii")
        own.set_sform(nib.affines.from_matvec(np.diag([-1, 1, 1]), (3, 4, 5)) @ own.affine, "aligned")
        nib.save(own, name)
    truth = nt.Affine(IN_RAS, reference="fixed.nii")
    truth.to_filename("flirt.mat", fmt="fsl", moving="moving.nii")
    run("export", "flirt.mat", *IMAGES, "--format", "niftyreg", "-o", "aladin.txt")
    run("export", "flirt.mat", *IMAGES, "-o", "out.lta")
    assert nt.linear.load("out.lta", fmt="fs").matrix == pytest.approx(np.loadtxt("aladin.txt"), abs=1e-4)
    assert np.loadtxt("aladin.txt") == pytest.approx(IN_RAS, abs=1e-4)


def test_planes():
    turn = np.array([[0.8, -0.6, 3], [0.6, 0.8, -2], [0, 0, 1]])
    plane = warpix.Image(np.zeros((5, 7), np.float32), (2, 3), (4, -1), [[0, 1], [1, 0]])
    ours, points = Transform.from_matrix(turn, fixed=plane, moving=plane), np.array([[1.0, 2], [-3, 8]])
    assert by_ants(points, [str(ours.save("ants.mat"))]) == pytest.approx(ours.map_points(points), abs=1e-5)
    assert Transform.load(ours.save("out.lta")).matrix == pytest.approx(turn)
    for name in "flirt", "niftyreg":
        file = ours.save("matrix.txt", format=name)
        assert Transform.load(file, format=name, fixed=plane, moving=plane).matrix == pytest.approx(turn)


def test_matrices_as_people_save_them(pair):
    nt.Affine(IN_RAS, reference="fixed.nii").to_filename("flirt.mat", fmt="fsl", moving="moving.nii")
    write_lta("ras.lta", 1)
    images = {"fixed": "fixed.nii", "moving": "moving.nii"}
    wanted = pytest.approx(Transform.load("flirt.mat", **images).matrix, abs=1e-5)
    hexadecimal = "".join("  ".join(map(float.hex, row)) + "  \n" for row in np.loadtxt("flirt.mat"))
    for ending, text in (
        ("mat", Path("flirt.mat").read_text()),
        ("mat", hexadecimal),
        ("lta", Path("ras.lta").read_text()),
    ):
        windows = text.replace("\n", " \t\r\n") + "\r\n"
        for data in text.rstrip().encode(), codecs.BOM_UTF8 + windows.encode(), windows.encode("utf-16"):
            Path(f"saved.{ending.upper()}").write_bytes(data)
            assert Transform.load(f"saved.{ending.upper()}", **images).matrix == wanted


def test_unclear_and_damaged_matrices_are_refused(fixed):
    for name in IMAGES[1::2]:
        sitk.WriteImage(fixed, name)
    write_lta("ras.lta", 1)
    rows, lta = "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", Path("ras.lta").read_text()
    for name, text, flags, words in (
        ("a.txt", rows, IMAGES, "niftyreg:a.txt or as flirt:a.txt"),
        ("a.mat", rows, IMAGES[:2], "its -in as --moving"),
        ("a.mat", rows[:-3], IMAGES, "number 16 is missing"),
        (
            "a.mat",
            rows.replace("0 1 0", "0 nan 0", 1),
            IMAGES,
            'a.mat:2: the matrix needs four rows of four numbers, but number 6 is "nan"',
        ),
        ("a.mat", rows * 2, IMAGES, "the text goes on"),
        ("a.mat", rows.replace("0 0 0 1", "5 0 0 1"), IMAGES, "transpose"),
        ("a.mat", rows.replace("1", "0", 1), IMAGES, "singular"),
        ("a.lta", lta.replace("type      = 1", "type = 14"), (), "lta_convert"),
        ("a.lta", lta.replace("nxforms   = 1", "nxforms = 2"), (), "holds 2 transforms"),
        ("a.lta", lta[: lta.index("cras")], (), '"cras" is missing'),
        (
            "a.lta",
            lta.replace("type      = 1", "type = 0").replace("valid = 1", "valid = 0"),
            (),
            "RAS_TO_RAS",
        ),
    ):
        Path(name).write_text(text)
        assert words in run("export", name, *flags, "-o", "out.tfm", status=1)


def test_the_warp_and_the_affine_of_ants_work_as_a_pair(pair):
    images = map(ants.image_read, IMAGES[1::2])
    quick = {
        "aff_iterations": (10,),
        "aff_shrink_factors": (2,),
        "aff_smoothing_sigmas": (0,),
        "reg_iterations": (4,),
    }
    fit = ants.registration(*images, "SyN", outprefix="ants", **quick)
    there, back = fit["fwdtransforms"], fit["invtransforms"]
    inverted = f"[{back[0]},1]", back[1]
    points = points_in(pair[0])
    assert np.abs(by_ants(points, there[:1]) - points).max() > 0.1
    assert mapped(points, *there) == pytest.approx(by_ants(points, there), abs=1e-4)
    assert mapped(points, *inverted) == pytest.approx(by_ants(points, back, [True, False]), abs=1e-4)
    assert resampled(*there) == resampled_by_ants(there)
    wanted = resampled_by_ants(back, [True, False], "moving.nii", "fixed.nii")
    assert resampled(*inverted, "--like", "moving.nii", image="fixed.nii") == wanted


def test_all_three_read_the_exports_of_accurate(pair):
    bent = sitk.Resample(pair[1], sitk.DisplacementFieldTransform(wavy(pair[1])))
    sitk.WriteImage(bent, "moving.nii")
    ours = warpix.register("fixed.nii", "moving.nii", output="accurate").transform
    for flags, transform, image in ([], ours, pair[0]), (["--inverse"], ours.inverse(), pair[1]):
        run("export", "accurate", *flags, "-o", "out.h5")
        run("export", "accurate", *flags, "-o", "field.nii")
        voxels = voxels_of(image).reshape(-1, 3)[::13]
        with warnings.catch_warnings(action="ignore"):
            exact = transform.map_points(voxels)
        voxels, wanted = (
            voxels[np.isfinite(exact[:, 0])],
            pytest.approx(exact[np.isfinite(exact[:, 0])], abs=1e-3),
        )
        assert through(voxels, sitk.ReadTransform("out.h5")) == wanted
        assert by_ants(voxels, ["out.h5"]) == wanted and by_ants(voxels, ["field.nii"]) == wanted
        assert by_nitransforms(nt.manip.load("out.h5", fmt="itk"), voxels) == wanted
        assert (
            by_nitransforms(
                nt.DenseFieldTransform(nt.io.itk.ITKDisplacementsField.from_filename("field.nii")), voxels
            )
            == wanted
        )
    run("export", "accurate", "-o", "out.h5")
    # Between the voxels, nitransforms interpolates cubically.
    points = points_in(pair[0], 300)
    wanted = ours.map_points(points)
    assert through(points, sitk.ReadTransform("out.h5")) == pytest.approx(wanted, abs=1e-9)
    assert by_nitransforms(nt.manip.load("out.h5", fmt="itk"), points) == pytest.approx(wanted, abs=0.1)
    axes = np.reshape(sitk.ReadTransform("out.h5").GetFixedParameters()[9:], (3, 3))
    assert axes.T @ axes == pytest.approx(np.eye(3), abs=1e-6)
    assert resampled("accurate", "--default-value", "0") == resampled_by_ants(["out.h5"])
