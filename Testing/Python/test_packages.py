"""What `cmake --install` and the Debian package give, used from outside the project and without root."""

import os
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
PROGRAMS = ("bin/warpix", "lib/warpix/bin/elastix", "lib/warpix/bin/transformix")
MODULE = "lib/warpix/warpix_formats.so"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    scratch = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", scratch / "first")
    return (scratch / "first").rename(scratch / "moved here")


@pytest.fixture
def project(folder, fixed, moving):
    """The example, beside a pair in a format of warpix_formats.so."""
    for name, image in ("fixed", fixed), ("moving", moving):
        sitk.WriteImage(image, f"{name}.hdf5")
    return shutil.copytree(PROJECT / "Examples/Installed", folder / "project")


def expect_it_registers(program, ending):
    assert "Verdict: ok" in run(program, f"fixed.{ending}", f"moving.{ending}", ending)
    run("warpix", "export", f"{ending}/TransformParameters.0.txt", "-o", f"{ending}.tfm")
    centre = (0, 21, 26)
    assert np.allclose(sitk.ReadTransform(f"{ending}.tfm").TransformPoint(centre), centre + SHIFT, atol=0.3)


def test_only_the_public_headers_are_installed(prefix):
    assert files_in(prefix / "include") == files_in(PROJECT / "include") | {"OpenCL/OpenCLSetup.h"}


def test_a_project_elsewhere_finds_the_package_and_registers(prefix, project):
    run("cmake", "-S", project, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    compiling, linking = run("cmake", "--build", "build", "--verbose").splitlines()
    assert "ITK" not in compiling + Path("build/CMakeCache.txt").read_text()
    assert f"{PROJECT}/" not in compiling + linking
    for ending in "mha", "hdf5":
        expect_it_registers("build/register_pair", ending)
    run("build/register_pair", "fixed.mha", "moving.mha", "opencl", "CPU")
    assert "OpenCL CPU" in Path("opencl/elastix.log").read_text()
    assert "pthread" in Path("register_pair_opencl.log").read_text()


def test_the_itk_filters_and_all_of_the_library_link_from_the_package(prefix, project):
    shutil.copy(PROJECT / "Examples/ItkPipeline.cpp", project / "RegisterPair.cpp")
    lists = project / "CMakeLists.txt"
    whole = "set_property(TARGET register_pair PROPERTY LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE,warpix::warpix)\n"
    lists.write_text(lists.read_text().replace("::warpix", "::itk") + whole)
    run("cmake", "-S", project, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "--whole-archive" in run("cmake", "--build", "build", "--verbose")
    assert "left a peak of" in run("build/register_pair")


def test_a_project_takes_the_source_as_a_subdirectory(project):
    lists = project / "CMakeLists.txt"
    lists.write_text(
        re.sub(r"find_package\(.*\)", f'add_subdirectory("{PROJECT}" warpix)', lists.read_text())
    )
    run("cmake", "-S", project, "-B", "build", "-G", "Ninja")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("build/CMakeCache.txt").read_text()
    assert not Path("build/warpix/Testing").exists()

    # Compiling the library again would take minutes, so the project's own steps get the one that is built.
    *steps, linking = run("ninja", "-C", "build", "-t", "commands", "register_pair").splitlines()
    assert " -O2 " in next(step for step in steps if re.search(r"warpix_core\.dir/\S*Toolkit", step))
    for file in "libwarpix_core.a", "bin/warpix_formats.so":
        Path("build/warpix", file).symlink_to(BUILD / file)
    for step in next(step for step in steps if step.endswith("project/RegisterPair.cpp")), linking:
        run("sh", "-c", step, cwd="build")
    expect_it_registers("build/register_pair", "hdf5")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("Debian's dpkg-dev is not installed.")
    if "CONDA_BUILD_SYSROOT" in os.environ:
        pytest.skip("This build has conda's libraries.")
    scratch = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch, umask=0o077)
    (file,) = scratch.glob("warpix_*.deb")
    run("dpkg-deb", "--extract", file, scratch / "root")
    return file, scratch / "root"


def test_the_deb_shares_no_file_with_debians_elastix(package):
    ours = {f"/{file}" for file in files_in(package[1])}
    theirs = set(run("dpkg-query", "--listfiles", "elastix").splitlines())
    assert "/usr/bin/elastix" in theirs
    assert not ours & theirs
    assert {file for file in ours if file.startswith("/usr/bin/")} == {"/usr/bin/warpix"}


def test_the_deb_names_its_licence(package):
    assert "License: Apache-2.0\n" in (package[1] / "usr/share/doc/warpix/copyright").read_text()


def test_the_deb_is_roots_and_open_to_all(package):
    rights = {tuple(line.split()[:2]) for line in run("dpkg-deb", "--contents", package[0]).splitlines()}
    assert rights == {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")}


def test_the_deb_depends_on_the_package_of_each_library_that_it_loads(package):
    file, root = package
    headers = run("readelf", "--dynamic", *(root / "usr" / name for name in (*PROGRAMS, MODULE)))
    libraries = set(re.findall(r"NEEDED.*\[(.*)\]", headers))
    depends = re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "--field", file, "Depends"))
    provided = {Path(path).name for path in run("dpkg-query", "--listfiles", *depends).splitlines()}
    assert len(libraries) > 20
    assert libraries <= provided
    assert not [name for name in depends if name.endswith("-dev") or name == "elastix"]


@pytest.mark.usefixtures("project")
def test_the_programs_of_the_deb_run_and_find_their_module(package, fixed):
    warpix, elastix, transformix = (package[1] / "usr" / name for name in PROGRAMS)
    run(elastix, "-f", "fixed.hdf5", "-m", "moving.hdf5", "-p", "affine.txt", "-out", ".")
    run(transformix, "-in", "moving.hdf5", "-tp", "TransformParameters.0.txt", "-out", ".")
    run(warpix, "transform", "TransformParameters.0.txt", "--image", "moving.hdf5", "-o", "result.tif")
    for name in "result.0.mhd", "result.mhd", "result.tif":
        result = sitk.GetArrayFromImage(sitk.ReadImage(name))
        assert np.corrcoef(result.ravel(), sitk.GetArrayFromImage(fixed).ravel())[0, 1] > 0.99
