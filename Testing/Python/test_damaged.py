"""A damaged file is read or refused. It never ends or stalls the caller, nor takes much memory."""

import ctypes
import os
import random
import re
import select
import shutil
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix

pytestmark = pytest.mark.usefixtures("native_folder")

ROUNDS = int(os.environ.get("WARPIX_TEST_MUTATIONS", "8"))
PIDFD_OPEN = 434  # conda's Python has no os.pidfd_open
SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
VOLUME = np.random.default_rng(1).integers(0, 99, (3, 34, 37), "u1")
VOLUMES = "mha mhd nii nii.gz hdr nrrd nhdr h5 mnc vtk gipl gipl.gz mrc dcm tif lsm pic".split()
PLANES = "png jpg jp2 bmp".split()
DICOM = "MR_small_RLE MR_small_jp2klossless MR_small_jpeg_ls_lossless SC_rgb_jpeg_dcmtk".split()
DICOM += "liver_1frame image_dfl rtdose".split()
WORDS = [*b"0 -1 30000 2147483647 99999999999 1e308 nan %s%n".split(), b"", b"x" * 300, b"7 " * 3000]

# ru_maxrss would count the memory of the process that starts this one.
READ_ALL = """
import re, resource, sys, warnings, warpix
warnings.simplefilter("ignore")
for name in sys.argv[1:]:
    print(name, flush=True)
    try:
        warpix.Transform.load(name) if "transform" in name else warpix.Image.read(name).array
    except warpix.Error as error:
        assert name in str(error), error
        print("refused")
    own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    assert max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) < 400_000, "memory"
"""


def run(script, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600, **options)
    assert done.returncode == 0, (done.returncode, done.stdout[-200:], done.stderr[-2000:])
    return done


def refusals_among(names):
    return run(READ_ALL, *names).stdout.count("refused")


def mutated(whole, generator):
    data = bytearray(whole)
    reach = min(len(data), generator.choice([64, 400, 1500, len(data)]))
    numbers = list(re.finditer(rb"(?<=[ (,\\])[\w.+-]+(?=[\s),\\])", whole[:1500]))
    kind = generator.randrange(5)
    if kind == 0:
        return data[: generator.randrange(len(data))]
    if kind == 1 and numbers:
        found = generator.choice(numbers)
        return data[: found.start()] + generator.choice(WORDS) + data[found.end() :]
    for _ in range(generator.choice([1, 2, 6])):
        at = generator.randrange(reach)
        patch = generator.choice([b"\0", b"\x7f", b"\xff\x7f", b"\xff\xff\xff\x7f", generator.randbytes(1)])
        data[at : at + len(patch)] = patch
    return data


def whole_file(kind):
    name = Path("whole", f"a.{kind}")
    name.parent.mkdir()
    if kind in DICOM:
        return Path(shutil.copy(SAMPLES / f"{kind}.dcm", "whole/a.dcm"))
    if kind.startswith("transform"):
        spline = sitk.BSplineTransformInitializer(sitk.GetImageFromArray(VOLUME), [1, 1, 1])
        chain = sitk.CompositeTransform([sitk.AffineTransform(3), spline])
        sitk.WriteTransform(sitk.AffineTransform(3) if kind.endswith("mat") else chain, name)
    else:
        warpix.Image(VOLUME[0] if kind in PLANES else VOLUME).save(name)
    return name


@pytest.mark.parametrize(
    "kind", [*VOLUMES, *PLANES, *DICOM, "transform.tfm", "transform.mat", "transform.h5"]
)
def test_mutations(kind):
    whole, generator = whole_file(kind), random.Random(kind)
    names = [Path(shutil.copytree("whole", str(number)), whole.name) for number in range(ROUNDS + 1)]
    names[0].write_bytes(whole.read_bytes()[:20])
    for name in names[1:]:
        name.write_bytes(mutated(whole.read_bytes(), generator))
    said = run(READ_ALL, *names, whole).stdout
    assert said.split()[1] == "refused"
    assert said.endswith(f"{whole}\n")


def test_metaimage_slices_in_files_of_their_own():
    header = "NDims = 3\nDimSize = 37 34 3\nElementType = MET_UCHAR\n"
    for number, plane in enumerate(VOLUME):
        plane.tofile(f"s {2 * number + 1:02}.raw")
    np.savetxt("text", VOLUME.reshape(3, -1), "%d")
    for rest in (
        "ElementDataFile = s %02d.raw 1 5 2",
        "ElementDataFile = LIST 2D\ns 01.raw\ns 03.raw\ns 05.raw",
        "BinaryData = False\nElementDataFile = text",
    ):
        Path("a.mhd").write_text(f"{header}{rest}\n")
        np.testing.assert_array_equal(warpix.Image.read("a.mhd").array, VOLUME)
    Path("s 03.raw").write_bytes(bytes(1257))
    Path("a.mhd").write_text(f"{header}ElementDataFile = s %02d.raw 1 5 2\n")
    with pytest.raises(warpix.Error, match=r"s 03\.raw.*cut short"):
        warpix.Image.read("a.mhd")


def test_headers_that_claim_gigabytes_or_overrun_their_parser():
    meta = "ObjectType = Image\nNDims = 3\nDimSize = 2000 2000 500\nElementType = MET_UCHAR\n"
    nrrd = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2000 2000 500\n"
    small = meta.replace("2000 2000 500", "2 2 2")
    files = {
        "list.mhd": meta + "ElementDataFile = LIST\n" + "1.raw\n" * 500,
        "pattern.mhd": meta + "ElementDataFile = %d.raw 1 500 1\n",
        "text.mhd": meta + "BinaryData = False\nElementDataFile = 1.raw\n",
        "format.mhd": small + "ElementDataFile = %s%s%n 1 2 1\n",
        "axes.mhd": small.replace("= 3", "= 30000") + "TransformMatrix = 1\nElementDataFile = 1.raw\n",
        "name.mhd": f"Comment = {'x' * 490}\n{'y' * 490} = 1\n{small}ElementDataFile = 1.raw\n",
        "text.nhdr": nrrd + "encoding: ascii\ndata file: 1.raw\n",
        "skip.nhdr": nrrd + "encoding: gzip\nbyte skip: -1\ndata file: 1.raw\n",
        "pattern.nhdr": nrrd + "encoding: raw\ndata file: %d.raw 1 500 1\n",
        "format.nhdr": nrrd.replace("2000 2000 500", "2 2 2") + "encoding: raw\ndata file: %d%s%s%n 1 2 1\n",
        "line.nhdr": f"{nrrd}encoding: {'x' * 5000}\ndata file: 1.raw\n",
        "a.vtk": "# vtk DataFile Version 3.0\nt\nBINARY\nDATASET STRUCTURED_POINTS\n"
        "DIMENSIONS 1000 1000 900\n"
        f"POINT_DATA 900000000\nSCALARS s unsigned_char 1\nLOOKUP_TABLE default\n{'x' * 100000}",
    }
    Path("1.raw").write_text("1 2 3 4 5 6 7 8")
    for name, text in files.items():
        Path(name).write_text(text)
    for name in "MR_small_RLE", "MR_small_jp2klossless", "SC_rgb_jpeg_dcmtk", "CT_small":
        file = pydicom.dcmread(SAMPLES / f"{name}.dcm")
        file.Rows = file.Columns = 30000
        file.save_as(f"{name}.dcm")
    warpix.Image(VOLUME).save("a.mrc")
    Path("a.mrc").write_bytes(struct.pack("<3i", 2000, 2000, 500) + Path("a.mrc").read_bytes()[12:])
    names = [name for name in Path().iterdir() if name.suffix != ".raw"]
    assert refusals_among(names) == len(names)


@pytest.fixture
def pair(native_folder):
    """A sound file, and one on which the GDCM of ITK 5.2 and of 5.4 crashes."""
    warpix.Image(VOLUME).save("good.dcm")
    file = pydicom.dcmread(SAMPLES / "SC_rgb_rle.dcm")
    file.BitsAllocated = 12
    file.save_as("bad.dcm")


HOST = """
import os, pathlib, resource, signal, time, warpix
def read_both(_=None):
    assert warpix.Image.read("good.dcm").array.shape == (3, 34, 37)
    try:
        warpix.Image.read("bad.dcm")
    except warpix.Error as error:
        assert "bad.dcm" in str(error) and "library gave up" in str(error), error
    else:
        raise AssertionError
def children():
    return [int(pid) for task in pathlib.Path("/proc/self/task").iterdir()
            for pid in (task / "children").read_text().split()]
"""


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize(
    "script",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN); read_both(); read_both()",
        "os.closerange(0, 3); warpix.Image.read('good.dcm'); assert os.open('/', 0) == 0; read_both()",
        "warpix.Image.read('good.dcm'); os.closerange(3, 99); read_both()",
        "import concurrent.futures as f; list(f.ThreadPoolExecutor(4).map(read_both, range(8)))",
        "warpix.Image.read('good.dcm'); pid = os.fork(); read_both()\n"
        "assert not pid or not os.waitpid(pid, 0)[1]",
        "warpix.Image.read('good.dcm'); os.kill(children()[0], signal.SIGKILL); read_both()",
        "resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)\n"
        "read_both()",
        "before = os.listdir('/proc/self/fd'); read_both(); read_both()\n"
        "assert os.listdir('/proc/self/fd') == before and not children()",
    ],
)
def test_any_host_outlives_a_crash_in_silence(script):
    done = run(HOST + script)
    assert done.stdout + done.stderr == ""
    assert sorted(os.listdir()) == ["bad.dcm", "good.dcm"]  # noqa: PTH208


@pytest.mark.usefixtures("pair")
def test_the_reader_ends_with_its_host():
    script = HOST + "warpix.Image.read('good.dcm'); print(*children(), flush=True); time.sleep(600)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as host:
        reader = ctypes.CDLL(None).syscall(PIDFD_OPEN, int(host.stdout.readline()), 0)
        host.kill()
    assert select.select([reader], [], [], 60)[0]
