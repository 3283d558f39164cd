"""Runs the commands of docs/tutorial.md, but for the installation, and holds them to what the page says."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def blocks(language):
    after_install = PAGE.partition("\n## Install\n")[2].partition("\n## ")[2]
    found = re.findall(rf"^```{language}\n(.*?)^```", after_install, re.MULTILINE | re.DOTALL)
    assert found
    return found


def stated(key):
    """Before and after, from the page's table. The last digit may be off by one."""
    cells = re.search(rf"^\| `{key}` \|.*\| (\S+) \| (\S+) \|$", PAGE, re.MULTILINE).groups()
    return [pytest.approx(float(cell), abs=1.5 * 0.1 ** len(cell.partition(".")[2])) for cell in cells]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """The folder in which the commands have run. It also gets what they printed, as console.txt."""
    place = tmp_path_factory.mktemp("tutorial")
    script = "".join(blocks("sh"))
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=place, capture_output=True, text=True
    )
    console = done.stdout + done.stderr
    assert done.returncode == 0, console
    (place / "console.txt").write_text(console)
    return place


def test_the_console_shows_what_the_page_does(place):
    console = (place / "console.txt").read_text()
    assert "WARNING" not in console
    for lines in blocks("text"):
        assert lines in console


@pytest.mark.parametrize("key", ["landmarkError", "dice"])
def test_the_report_has_the_stated_figures(place, key):
    mean = json.loads((place / "out/report.json").read_text())[key]["mean"]
    assert [mean["before"], mean["after"]] == stated(key)


def test_the_atlas_has_the_stated_overlap(place):
    known, found = (sitk.ReadImage(place / name) for name in ("fixed-labels.nii.gz", "atlas.nii.gz"))
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(known, found)
    labels = np.unique(sitk.GetArrayFromImage(known))[1:]
    assert np.mean([overlap.GetDiceCoefficient(int(label)) for label in labels]) == stated("dice")[1]


def test_the_points_come_back(place):
    known, found = (
        np.loadtxt(place / f"{name}-points.csv", delimiter=",", skiprows=1) for name in ("fixed", "found")
    )
    assert np.linalg.norm(found - known, axis=1).max() < float(re.search(r"lies within (\S+) mm", PAGE)[1])
