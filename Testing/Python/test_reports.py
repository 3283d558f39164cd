"""Reports in memory: their distances against SciPy's, and their figures against the command's."""

import json
import pickle
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from bs4 import BeautifulSoup
from conftest import BLOBS, SHIFT
from scipy import ndimage

TRUTH = {
    f"{side}_{kind}": f"{side}-{file}"
    for side in ("fixed", "moving")
    for kind, file in (("labels", "labels.mha"), ("landmarks", "points.txt"))
}
SCORES = ("landmarkError", "dice", "meanSurfaceDistance", "hausdorff95")

pytestmark = pytest.mark.usefixtures("native_folder")


def distances_between(first, second, spacing):
    """As in MedPy. The erosion takes what is beyond the border for background."""
    own, other = (inside & ~ndimage.binary_erosion(inside) for inside in (first, second))
    pairs = ((own, other), (other, own))
    return np.concatenate([ndimage.distance_transform_edt(~to, spacing[::-1])[start] for start, to in pairs])


def shift_by(*shift):
    sitk.WriteTransform(sitk.TranslationTransform(len(shift), shift), "shift.tfm")
    return "shift.tfm"


def patches(shape, count, seed):
    """Regions that touch each other and the border, with background among them."""
    seeds = np.zeros(shape, np.int32)
    random = np.random.default_rng(seed)
    seeds.flat[random.choice(seeds.size, count, replace=False)] = np.arange(1, count + 1)
    nearest = seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1])]
    return np.where(nearest % 5 == 0, 0, nearest * 1000 - 3001)


def report_on(fixed, moving, transform, spacing, direction=None):
    fixed, moving = (warpix.Image(labels, spacing, 0, direction) for labels in (fixed, moving))
    return warpix.report(fixed, moving, transform, fixed_labels=fixed, moving_labels=moving)


@pytest.mark.parametrize(("shape", "spacing"), [((40, 50), (0.7, 2.0)), ((14, 18, 22), (0.5, 1.25, 3.0))])
def test_surface_distances_are_scipys(shape, spacing):
    fixed, moving, axes = patches(shape, 12, 1), patches(shape, 12, 2), len(shape)
    fixed[..., 0] = moving[..., 0] = 7  # the shift takes it out of the image
    direction = np.eye(axes)
    direction[:2, :2] = [[0.6, 0.8], [0.8, -0.6]]
    warped = np.zeros_like(moving)
    warped[..., :-2] = moving[..., 2:]
    with pytest.warns(warpix.JobWarning, match=r"leaves no voxel of 1 of the 11 labels \(7\)"):
        transform = shift_by(*direction[:, 0] * 2 * spacing[0])
        figures = report_on(fixed, moving, transform, spacing, direction).figures
    labels = sorted(set(fixed.flat) - {0})
    for key, measure in (("meanSurfaceDistance", np.mean), ("hausdorff95", lambda d: np.percentile(d, 95))):
        assert figures[key]["labels"] == labels
        for when, other in (("before", moving), ("after", warped)):
            wanted = [
                measure(distances_between(fixed == label, other == label, spacing))
                if label in other
                else None
                for label in labels
            ]
            assert figures[key]["each"][when] == pytest.approx(wanted)
            assert figures[key]["mean"][when] == pytest.approx(np.mean([d for d in wanted if d is not None]))


def test_surfaces_go_on_across_parts_and_are_sampled_if_memory_is_short(monkeypatch):
    y, x = np.ogrid[:1100, :2000]
    fixed, moving = (np.uint8(np.sin(x / side) + np.sin(y / 17) > 0.3) for side in (19, 20))
    fixed[5:9, 5:9] = moving[8:11, 6:9] = 2
    wanted = distances_between(fixed == 1, moving == 1, (1, 2))
    whole = report_on(fixed, moving, shift_by(0, 0), (1, 2)).figures
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "16M")
    sampled = report_on(fixed, moving, "shift.tfm", (1, 2)).figures
    for key, value in (("meanSurfaceDistance", wanted.mean()), ("hausdorff95", np.percentile(wanted, 95))):
        assert whole[key]["each"]["after"][0] == pytest.approx(value)
        assert sampled[key]["each"]["after"][0] == pytest.approx(value, rel=0.02)
        assert sampled[key]["each"]["after"][1] == whole[key]["each"]["after"][1]
    assert sampled["meanSurfaceDistance"] != whole["meanSurfaceDistance"]
    assert sampled["dice"] == whole["dice"]


def test_a_result_has_the_commands_figures_and_writes_only_when_asked(folder):
    result = warpix.register("fixed.mha", "moving.mha", "affine.txt", fixed_mask="fixed.mha", output="out")
    before = set(folder.rglob("*"))
    report = result.report(**TRUTH)
    assert set(folder.rglob("*")) == before
    flags = [word for key, file in TRUTH.items() for word in (f"--{key.replace('_', '-')}", file)]
    subprocess.run(["warpix", "report", "out", *flags], check=True)
    wanted = json.loads(Path("out/report.json").read_text())
    assert report.figures.keys() == wanted.keys()
    for key in (*SCORES, "mutualInformation", "correlation", "overlap"):
        assert report.figures[key].get("mean", report.figures[key]) == pytest.approx(
            wanted[key].get("mean", wanted[key]), abs=1e-4
        )
    assert report.figures["files"] == wanted["files"] | {"transform": None}
    (stage,), (logged,) = report.figures["run"]["stages"], wanted["run"]["stages"]
    assert stage | {"levels": 0} == logged | {"levels": 0}
    for level, logged_level in zip(stage["levels"], logged["levels"], strict=True):
        assert level["metric"] == pytest.approx(logged_level["metric"], abs=1e-6)
    assert folder.name not in report.html
    assert BeautifulSoup(report._repr_html_(), "html.parser").iframe["srcdoc"] == report.html

    assert report.save("new/page.html").read_text() == report.html
    assert json.loads(Path("new/page.json").read_text()) == report.figures
    Path("notes.json").write_text("[]")
    for name, text in (("notes.html", "did not write"), ("fixed.mha", "End its name with .html")):
        with pytest.raises(warpix.Error, match=text):
            report.save(name)
    assert Path("notes.json").read_text() == "[]"

    copy = pickle.loads(pickle.dumps(result))
    with pytest.raises(warpix.Error, match=r"warpix\.report\(fixed, moving, result\)"):
        copy.report()
    assert warpix.report("fixed.mha", "moving.mha", copy, fixed_mask="fixed.mha", **TRUTH).html == report.html


def test_images_and_labels_may_be_of_any_kind(folder):
    points = np.array([at for at, _ in BLOBS], float)
    landmarks = {"fixed_landmarks": points, "moving_landmarks": points + SHIFT}
    wanted = warpix.report("fixed.mha", "moving.mha", shift_by(*SHIFT), **TRUTH).figures
    assert wanted["landmarkError"]["max"] == pytest.approx({"before": np.linalg.norm(SHIFT), "after": 0})

    def as_nibabel(path):
        sitk.WriteImage(sitk.ReadImage(path), f"{path}.nii")
        return nibabel.load(f"{path}.nii")

    for read, array_of in (
        (sitk.ReadImage, sitk.GetArrayFromImage),
        (as_nibabel, nibabel.Nifti1Image.get_fdata),
    ):
        fixed, moving = map(read, ("fixed.mha", "moving.mha"))
        labels = {key: read(TRUTH[key]) for key in ("fixed_labels", "moving_labels")}
        for given in (labels, {key: array_of(image) for key, image in labels.items()}):
            figures = warpix.report(fixed, moving, "shift.tfm", **given, **landmarks).figures
            for key in SCORES:
                assert figures[key]["each"]["after"] == pytest.approx(wanted[key]["each"]["after"], abs=1e-4)

    inverse = warpix.Transform.load(shift_by(*-SHIFT)).inverse()
    assert warpix.report("fixed.mha", "moving.mha", inverse, **TRUTH).figures["dice"] == wanted["dice"]


@pytest.mark.filterwarnings("ignore:.*have no inverse")
def test_a_chain_with_an_inverse_is_judged_as_it_maps_points(folder):
    bent = warpix.register("moving.mha", "fixed.mha", ["affine.txt", "bspline.txt"]).transform
    points = np.array([at for at, _ in BLOBS], float)
    for transform in (bent.inverse(), warpix.Transform.chain([shift_by(1, 0, 2), bent.inverse()])):
        landmarks = {"fixed_landmarks": points, "moving_landmarks": transform.map_points(points)}
        errors = warpix.report("fixed.mha", "moving.mha", transform, **landmarks).figures["landmarkError"]
        assert errors["max"]["after"] < 0.02 < 3 < errors["max"]["before"]


def test_bare_arrays_keep_the_spacing_of_their_registration():
    y, x = np.ogrid[:40, :50]
    fixed, moving = (100 * np.exp(-((x - at) ** 2 + (y - 20) ** 2) / 60) for at in (22, 25))
    for how in ({"spacing": (2, 0.5)}, {"voxel_size": (2, 0.5)}):
        result = warpix.register(fixed, moving, "rigid", **how)
        figures = result.report(fixed_labels=fixed > 50, moving_labels=moving > 50).figures
        wanted = distances_between(fixed > 50, moving > 50, (2, 0.5)).mean()
        assert figures["meanSurfaceDistance"]["mean"] == pytest.approx({"before": wanted, "after": 0})
    for options, text in (
        ({"fixed_labels": fixed > 50}, "Give both fixed_labels and moving_labels"),
        ({"fixed_labels": fixed.T > 50, "moving_labels": moving > 50}, "does not say where it lies"),
        ({"fixed_landmarks": [[1, 2]], "moving_landmarks": [[1, 2], [3, 4]]}, "holds 1 points"),
    ):
        with pytest.raises(warpix.Error, match=text):
            result.report(**options)
