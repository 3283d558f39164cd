"""Makes the changes of docs/adding-a-metric.md in a copy of the source, and runs the result."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from conftest import SHIFT

PROJECT = Path(__file__).parents[2]
BUILD = Path(shutil.which("warpix")).parents[1]
PAGE = (PROJECT / "docs/adding-a-metric.md").read_text()
CHANGES = re.findall(r"^`(\S+)`:\n\n```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def run(command, place):
    done = subprocess.run(command, shell=True, cwd=place, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def change(path, language, text):
    if language == "diff":
        before, after = (re.sub(r"(?m)^.", "", lines) for lines in (re.sub(r"(?m)^\+.*\n", "", text), text))
        assert path.read_text().count(before) == 1
        text = path.read_text().replace(before, after)
    path.write_text(text)


def to_compile(copy, name):
    """The library has one object for a folder, so a file of it can only be replaced with its neighbours."""
    source = copy / name
    if not (PROJECT / name).exists():
        return source
    whole = source.with_suffix(".cxx")
    whole.write_text("".join(f'#include "{file}"\n' for file in sorted(source.parent.glob("*.cpp"))))
    return whole


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Only what changes is compiled. The linker takes that before its namesakes in the library."""
    copy = tmp_path_factory.mktemp("metric")
    for folder in ("Common", "Components", "OpenCL", "include"):
        shutil.copytree(PROJECT / folder, copy / folder)
    for name, language, text in CHANGES:
        change(copy / name, language, text)
    commands = run("ninja -t commands bin/warpix", BUILD).splitlines()

    def command(part):
        return next(line for line in commands if part in line)

    names = [name for name, _, _ in CHANGES]
    added = "".join(f"{name};" for name in names if name.endswith("Math.h"))
    embedding = (
        command("-DNAMES=")
        .replace(f"-DROOT={PROJECT} ", f"-DROOT={copy} ")
        .replace("-DNAMES=", f"-DNAMES={added}")
    )
    run(re.sub(r"-DOUTPUT=\S+", f"-DOUTPUT={copy}/Embedded.cpp", embedding), BUILD)
    compiling = (
        command("warpix_core.dir/generated/")
        .partition(" -MD ")[0]
        .replace(f"-I{PROJECT} ", f"-I{copy} ")
        .replace("-Winvalid-pch", "")
    )
    sources = [to_compile(copy, name) for name in [*names, "Embedded.cpp"] if name.endswith(".cpp")]
    for source in sources:
        run(f"{compiling} -O0 -Werror -c {source} -o {source}.o", BUILD)
    objects = " ".join(f"{source}.o" for source in sources)
    run(command(" -o bin/warpix ").replace(" -o bin/warpix ", f" {objects} -o {copy}/warpix "), BUILD)
    return copy


def first_value(output):
    return float(Path(output, "IterationInfo.0.R0.txt").read_text().splitlines()[1].split()[1])


def test_it_is_listed_with_its_key(copy):
    assert "| HuberLoss | `HuberThreshold` 10 |" in run("./warpix components", copy)


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_it_has_the_value_of_its_formula_and_finds_the_shift(copy, folder, fixed, moving, device):
    unsmoothed = "".join(
        f'({side}ImagePyramid "{side}ShrinkingImagePyramid")\n' for side in ("Fixed", "Moving")
    )
    Path("huber.txt").write_text((copy / "huber.txt").read_text() + unsmoothed)
    command = re.search(r"```sh\n(.*)\n```", PAGE)[1]
    run(f"{copy}/{command} --device {device}", folder)
    found = re.search(r"\(TransformParameters (.*)\)", Path("out/TransformParameters.0.txt").read_text())[1]
    assert np.allclose(np.array(found.split(), float), SHIFT, atol=0.2)

    warped = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, defaultPixelValue=np.nan))
    sizes = np.abs(warped.astype(float) - sitk.GetArrayFromImage(fixed))
    losses = np.where(sizes < 25, sizes**2 / 2, 25 * (sizes - 12.5))
    assert first_value("out") == pytest.approx(np.nanmean(losses), rel=1e-3)
