"""The programs that jobs announce, and `warpix cache`, which compiles them ahead."""

import stat
import subprocess
from pathlib import Path

import pytest
import SimpleITK as sitk  # noqa: N813
import warpix

DEVICE = ("--device", warpix.Device.choices()[0])
BRIEFLY = ("--set", "MaximumNumberOfIterations=2")


def run(*arguments, **options):
    return subprocess.run(["warpix", *arguments], capture_output=True, text=True, **options)


def opencl_log_of(*arguments):
    done = run("register", "fixed.mha", "moving.mha", *arguments, *BRIEFLY, *DEVICE, "-o", "out")
    assert done.returncode in (0, 3), done.stderr
    log = Path("out/elastix_opencl.log").read_text()
    assert "Resample.cl" in log
    return log


def flatten_pair():
    for name in "fixed.mha", "moving.mha":
        plane = sitk.GetArrayFromImage(sitk.ReadImage(name)).max(0).repeat(4, 0).repeat(4, 1)
        sitk.WriteImage(sitk.GetImageFromArray(plane), name)


@pytest.mark.parametrize(
    ("preset", "dimension"), [*((name, 2) for name in warpix._core.preset_names()), ("accurate", 3)]
)
def test_a_preset_asks_for_no_program_that_it_has_not_announced(folder, preset, dimension):
    if dimension == 2:
        flatten_pair()
    log = opencl_log_of("--preset", preset)
    assert [line for line in log.splitlines() if "Nothing has announced" in line] == []


def test_a_shared_cache_serves_a_run_whose_own_cannot_be_written(folder, monkeypatch):
    flatten_pair()
    filling = ("cache", "-p", "affine.txt", "--dimension", "2", *DEVICE, "-o", "shared")
    done = run(*filling, umask=0o077)
    assert done.returncode == 0, done.stderr
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path().glob("shared/*.bin")} == {0o644}
    assert stat.S_IMODE(Path("shared").stat().st_mode) == 0o755
    assert "Compiling 0 of" in run(*filling).stdout

    monkeypatch.setenv("WARPIX_SHARED_CACHE", "shared")
    monkeypatch.setenv("WARPIX_CACHE_DIR", "affine.txt/cache")
    log = opencl_log_of("-p", "affine.txt")
    assert "Compiled" not in log
    assert "Cannot write" not in log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "affine.txt/cache"], "cannot be written"),
        (["-o", "open"], "chmod o-w"),
        (["-p", "fixed-points.txt"], "fixed-points.txt"),
    ],
)
def test_filling_says_why_it_cannot(folder, arguments, cause):
    Path("open").mkdir()
    Path("open").chmod(0o777)
    done = run("cache", *arguments, *DEVICE)
    assert done.returncode == 1
    assert cause in done.stderr
