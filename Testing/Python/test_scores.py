"""A cohort's scores, its reports and its index page."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from bs4 import BeautifulSoup
from conftest import BLOBS, SHIFT
from test_batch import PAIR, cluster_of, summary
from test_reports import TRUTH

sys.path.append(str(Path(__file__).parents[1] / "Interop"))
from browser import browser

pytestmark = pytest.mark.filterwarnings("ignore::warpix.JobWarning")


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(1) as cluster:
        yield cluster


@pytest.fixture
def run(cluster, folder, monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE", "native")

    def run(jobs, **options):
        results = warpix.register_many(
            jobs, "out", "affine.txt", scheduler=cluster, progress=False, **options
        )
        return {result.name: result for result in results}

    return run


def landmarks_off_by(error):
    points = np.array([at for at, _ in BLOBS]) + SHIFT + (error, 0, 0)
    np.savetxt(f"off{error}.txt", points, header=f"point\n{len(points)}", comments="")
    return {"fixed_landmarks": "fixed-points.txt", "moving_landmarks": f"off{error}.txt"}


def stamps(pattern):
    return {path: path.stat().st_mtime_ns for path in Path("out").glob(pattern)}


def test_a_finished_cohort_is_scored_without_registering_again(run):
    run([PAIR | {"name": "a"}, PAIR])
    assert "dice" not in summary()["a"]
    registered = stamps("*/[Te]*")
    jobs = [PAIR | TRUTH | {"name": "a"}, PAIR | landmarks_off_by(1)]
    results = run(jobs)
    assert all(result.skipped and result.succeeded for result in results.values())
    assert not stamps("**/*.html")

    wanted = warpix.report("fixed.mha", "moving.mha", "out/a", **TRUTH).figures
    row = summary()["a"]
    assert float(row["dice"]) == results["a"].dice == wanted["dice"]["mean"]["after"]
    assert float(row["hausdorff95_before"]) == wanted["hausdorff95"]["mean"]["before"]
    assert float(row["surface_distance"]) == wanted["meanSurfaceDistance"]["mean"]["after"]
    assert float(row["landmark_error_p95"]) == wanted["landmarkError"]["percentile95"]["after"]
    assert float(summary()["0002"]["landmark_error"]) == pytest.approx(1, abs=0.2)
    assert summary()["0002"]["dice"] == ""

    scored = stamps("*/job.json")
    assert run(jobs) == results and stamps("*/job.json") == scored
    run(jobs[1:])
    assert summary()["a"] == row

    sitk.WriteImage(sitk.ReadImage("moving.mha") > 20, "moving-labels.mha")
    assert run(jobs)["a"].dice < results["a"].dice - 0.2
    Path("moving-labels.mha").write_text("damaged")
    lost = run(jobs)["a"]
    assert (lost.verdict, lost.dice, lost.transform_file) == ("error", None, results["a"].transform_file)
    assert "moving-labels.mha" in lost.message
    assert stamps("*/[Te]*") == registered


def test_labels_are_read_as_the_images_are(run):
    for side in ("fixed", "moving"):
        for name in (side, f"{side}-labels"):
            sitk.WriteImage(sitk.ReadImage(f"{name}.mha"), f"{name}.nii")
            array = sitk.GetArrayFromImage(sitk.ReadImage(name.replace("moving", "fixed") + ".mha"))
            warpix.Image(np.roll(array, 2 * (side == "moving"), 2), channels=False).save(f"{name}.tif")
    job = {column: f"{column.replace('_', '-')}.tif" for column in (*PAIR, "fixed_labels", "moving_labels")}
    small, large = (run([job], voxel_size=(size,) * 3, orientation="RAS")["0001"] for size in (1, 3))
    assert large.surface_distance_before == pytest.approx(3 * small.surface_distance_before)
    assert large.dice > 0.95 > large.dice_before


def test_a_table_with_half_a_pair_or_a_page_of_the_users_begins_nothing(run):
    with pytest.raises(warpix.Error, match="column moving_labels: the row has fixed_labels alone"):
        run([PAIR | {"fixed_labels": "fixed-labels.mha"}])
    with pytest.raises(warpix.Error, match=r"A job is named index\.html"):
        run([PAIR | {"name": "Index.html"}], report=True)
    Path("out/index.html").write_text("<title>Notes</title>")
    with pytest.raises(warpix.Error, match="which warpix did not write"):
        run([PAIR], report=True)
    assert [path.name for path in Path("out").iterdir()] == ["index.html"]
    run([PAIR])
    assert Path("out/index.html").read_text() == "<title>Notes</title>"


def test_the_index_lists_the_worst_first_and_moves_with_its_folder(run, folder):
    odd = "<img src=x onerror=alert(1)> 50% #1?&amp;'肺"
    errors = {"good": 0, odd: 2, "javascript:fair": 1, "worse": -9}
    jobs = [PAIR | landmarks_off_by(error) | {"name": name} for name, error in errors.items()]
    jobs.append(PAIR | {"name": "lost", "moving": "<script>alert(1)<"})
    results = run(jobs, report=True)
    assert results["worse"].verdict == "worse" and "landmark error rose" in results["worse"].message
    assert folder.name not in results["good"].report_file.read_text() + Path("out/index.html").read_text()

    def listed():
        page = BeautifulSoup(Path("out/index.html").read_text(), "html.parser")
        return {own.td.text: own.a and unquote(own.a["href"]) for own in page("tbody")}

    order = ["lost", "worse", odd, "javascript:fair", "good"]
    assert list(listed().items()) == [("lost", None), *((name, f"{name}/report.html") for name in order[1:])]

    # Without the option, what is there still follows the scores.
    jobs[0] |= landmarks_off_by(1.5)
    run(jobs)
    assert list(listed())[3] == "good" and listed()["good"]
    assert json.loads(Path("out/good/report.json").read_text())["landmarkError"]["mean"]["after"] > 1

    if not shutil.which("chromium"):
        pytest.skip("The rest needs Chromium.")
    index = Path("out").rename("moved") / "index.html"
    with browser() as page:
        page.load(index)
        assert "<script>alert(1)<" in page.run("document.body.innerText")
        assert page.run("document.images.length + document.scripts.length") == 0
        assert (page.problems(), page.requests()) == ([], [index.resolve().as_uri()])
        links = page.run("[...document.querySelectorAll('tbody a')].map((link) => link.href)")
    files = [Path(unquote(link.removeprefix("file://"))) for link in links]
    assert len(files) == 4 and all(file.is_file() and file.parents[1].name == "moved" for file in files)


def test_the_command_takes_the_columns_and_the_option(folder):
    cells = PAIR | TRUTH | {"parameters": "affine.txt"}
    Path("jobs.csv").write_text(f"{';'.join(cells).replace('_', ' ').title()}\n{';'.join(cells.values())}\n")
    subprocess.run(["warpix", "batch", "jobs.csv", "-o", "out", "--report", "--device", "native"], check=True)
    assert float(summary()["0001"]["dice"]) > 0.8
    assert 'href="0001/report.html"' in Path("out/index.html").read_text()
