"""The programs that call elastix. pyelastix and nipype run as they are; the others' habits are acted out."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

os.environ.update(NO_ET="1", NIPYPE_NO_ET="1")  # or nipype asks a server for its newest version

import nibabel
import numpy as np
import pyelastix
import pytest
import SimpleITK as sitk  # noqa: N813
from conftest import BLOBS, BSPLINE, RIGID, SHIFT
from nipype.interfaces import elastix as nipype
from packaging.version import Version

BIN = Path(shutil.which("warpix")).parent
POINTS = np.array([at for at, _ in BLOBS], float)
PAIR = ("-f", "fixed.mha", "-m", "moving.mha")
EVERY_STAGE = {"WriteResultImage": True, "ResultImagePixelType": "float", "ErodeMask": False}
FIRST, LAST = "out/TransformParameters.0.txt", "out/TransformParameters.1.txt"


@pytest.fixture(autouse=True)
def _out(folder, monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE", "native")
    (folder / "out").mkdir()


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout
    assert done.stderr == ""  # ABBA never drains it
    return done.stdout


def stage(name, keys=RIGID, **changes):
    """Writes a parameter file, and gives the flag for it."""
    lines = []
    for key, values in (EVERY_STAGE | keys | changes).items():
        words = [str(v).lower() if isinstance(v, bool) else v for v in np.atleast_1d(values).tolist()]
        lines.append(f"({key} {' '.join(repr(word) for word in words)})\n".replace("'", '"'))
    Path(name).write_text("".join(lines))
    return "-p", name


def two_stages(**changes):
    """The first finds the answer, so the second takes short steps."""
    return *stage("rigid.txt", **changes), *stage("bspline.txt", BSPLINE, MaximumStepLength=0.05, **changes)


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def expect_aligned(path):
    assert np.corrcoef(voxels(path).ravel(), voxels("fixed.mha").ravel())[0, 1] > 0.99


def expect_shifted(points, by=SHIFT):
    np.testing.assert_allclose(np.array(points, float), POINTS + by, atol=0.4)


def expect_ours(log):
    assert "\nThis is warpix " in Path(log).read_text()


def table_of_points(points="fixed-points.txt", transform=LAST):
    call("transformix", "-def", points, "-tp", transform, "-out", "out")
    return Path("out/outputpoints.txt").read_text().splitlines()


def shift_in_hdf5(shift):
    """SlicerElastix's initial transform."""
    sitk.WriteTransform(sitk.TranslationTransform(3, shift), "start.h5")
    keys = {"InitialTransformParametersFileName": "NoInitialTransform", "HowToCombineTransforms": "Compose"}
    keys |= {"Transform": "File", "TransformFileName": Path("start.h5").resolve()}
    Path("start.txt").write_text("".join(f'({key} "{value}")\n' for key, value in keys.items()))
    return "-t0", "start.txt"


def masks(number=""):
    for name, least in ("fixed", 1), ("moving", 1e-4):
        sitk.WriteImage(sitk.ReadImage(f"{name}.mha") > least, f"{name}-mask.mha")
    return f"-fMask{number}", "fixed-mask.mha", f"-mMask{number}", "moving-mask.mha"


@pytest.mark.parametrize("program", ["elastix", "transformix"])
def test_each_callers_version_check(program):
    text = call(program, "--version")
    assert "version" in text and "error" not in text.lower()  # melastix, pyelastix
    assert Version(text.splitlines()[0].split(":")[-1]) >= Version("5.3")  # ClearMap, for its VTK points
    assert "warpix" in call(program, "--help")  # ABBA


@pytest.fixture
def pyelastix_on_ours(folder, monkeypatch):
    """It prefers /usr/bin to PATH. It deletes the logs, so the proof is the programs that it has chosen."""
    monkeypatch.setenv("ELASTIX_PATH", str(BIN))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert pyelastix.get_elastix_exes() == [str(BIN / "elastix"), str(BIN / "transformix")]


def spots(shift=(0, 0), dtype=np.float32):
    y, x = np.mgrid[:72, :88] - np.reshape(shift[::-1], (2, 1, 1))
    places = (26, 24, 7), (58, 30, 9), (40, 50, 6), (64, 52, 4)
    return sum(200 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * s**2)) for a, b, s in places).astype(dtype)


@pytest.mark.usefixtures("pyelastix_on_ours")
@pytest.mark.parametrize(
    ("kind", "dtype"), [("RIGID", np.uint8), ("AFFINE", np.uint16), ("BSPLINE", np.float32)]
)
def test_pyelastix_registers_arrays(kind, dtype, capsys):
    fixed, moving = (pyelastix.Image(spots(shift, dtype)) for shift in ((0, 0), (3, -2)))
    fixed.sampling = moving.sampling = (0.5, 0.75)
    fixed.origin = moving.origin = (-4, 10)
    settings = pyelastix.get_default_params(kind)
    settings.MaximumNumberOfIterations = 200
    result, field = pyelastix.register(moving, fixed, settings, verbose=0)
    assert (result.dtype, result.sampling, result.origin) == (dtype, [0.5, 0.75], [-4, 10])
    assert np.abs(np.asarray(result, float) - fixed).mean() < 1
    assert [np.median(np.asarray(axis)[fixed > 40]) for axis in field] == pytest.approx([2.25, -1], abs=0.15)
    assert "error" not in capsys.readouterr().out.lower()


@pytest.mark.usefixtures("pyelastix_on_ours")
def test_pyelastix_registers_a_group():
    shifts = np.array([(-2, 1), (0, 0), (2, -1), (1, 1), (-1, -1)])
    settings = pyelastix.get_default_params()
    settings.NumberOfResolutions, settings.MaximumNumberOfIterations = 2, 200
    result, fields = pyelastix.register([spots(shift) for shift in shifts], None, settings, verbose=0)
    assert np.asarray(result).std(axis=0).mean() < 0.5
    found = [[np.median(np.asarray(axis)[spots() > 40]) for axis in field[:2]] for field in fields]
    np.testing.assert_allclose(found, shifts, atol=0.3)


def test_pyelastix_reads_progress_from_a_few_lines(capsys):
    lines = call("elastix", *PAIR, *two_stages(), "-out", "out").splitlines()
    progress = pyelastix.Progress()
    for line in lines:
        progress.update(line)
    shown = re.findall(r"resolution (\d), iter (\d+)", capsys.readouterr().out)
    assert shown == [("0", "149"), ("1", "149"), ("0", "19")]
    assert len(lines) < 30


@pytest.mark.usefixtures("pyelastix_on_ours")
def test_pyelastix_raises_and_shows_our_error(capsys):
    settings = pyelastix.get_default_params()
    settings.Metric = "AdvancedMeanSqares"
    with pytest.raises(RuntimeError):
        pyelastix.register(spots(), spots(), settings, verbose=0)
    assert "AdvancedMeanSquares" in capsys.readouterr().out


@pytest.fixture
def nipype_run():
    for name in "fixed", "moving":
        sitk.WriteImage(sitk.ReadImage(f"{name}.mha"), f"{name}.nii.gz")
    _, fixed_mask, _, moving_mask = masks()
    registration = nipype.Registration(
        fixed_image="fixed.nii.gz",
        moving_image="moving.nii.gz",
        parameters=list(two_stages(ResultImageFormat="nii.gz")[1::2]),
        fixed_mask=fixed_mask,
        moving_mask=moving_mask,
        initial_transform=shift_in_hdf5(SHIFT / 2)[1],
    )
    outputs = registration.run().outputs
    expect_ours("elastix.log")
    return outputs


def test_nipype_registers_and_warps_an_image(nipype_run):
    for file in nipype_run.warped_files:
        expect_aligned(file)
    warp = nipype.ApplyWarp(moving_image="moving.nii.gz", transform_file=nipype_run.transform[1])
    assert np.array_equal(voxels(warp.run().outputs.warped_file), voxels(nipype_run.warped_file))
    expect_ours("transformix.log")


def test_nipype_warps_points_and_meshes(nipype_run):
    def warped(file):
        warp = nipype.PointsWarp(points_file=file, transform_file=nipype_run.transform[1])
        return Path(warp.run().outputs.warped_file).read_text()

    expect_shifted(
        [words.split() for words in re.findall(r"OutputPoint = \[(.*?)\]", warped("fixed-points.txt"))]
    )
    head = "# vtk DataFile Version 3.0\nmesh\nASCII\nDATASET POLYDATA\nPOINTS 4 float"
    np.savetxt("mesh.vtk", POINTS, header=head, footer="POLYGONS 1 4\n3 0 1 2", comments="")
    points, cells = warped("mesh.vtk").split("POINTS 4 float")[1].split("POLYGONS")
    expect_shifted(np.reshape(points.split(), (4, 3)))
    assert cells.split() == list("143012")
    expect_ours("transformix.log")


def test_nipype_analyses_a_warp(nipype_run):
    outputs = nipype.AnalyzeWarp(transform_file=nipype_run.transform[1]).run().outputs
    expect_ours("transformix.log")
    inside = voxels("fixed.mha") > 100
    np.testing.assert_allclose(voxels(outputs.disp_field)[inside].mean(0), SHIFT, atol=0.2)
    np.testing.assert_allclose(voxels(outputs.jacdet_map)[inside], 1, atol=0.1)
    np.testing.assert_allclose(voxels(outputs.jacmat_map)[inside].mean(0), np.eye(3).ravel(), atol=0.05)


class Python2Text(str):
    """EditTransform calls decode() on its patterns, so on Python 3 it stops before it edits any file."""

    def __mod__(self, key):
        return Python2Text(str(self) % key)

    def decode(self, _):
        return str(self)


@pytest.mark.parametrize("number", [0, 1])
def test_nipype_edits_a_transform(nipype_run, number, fixed):
    reference = sitk.Shrink(fixed[2:, 4:, 1:], (2, 1, 1))
    sitk.WriteImage(reference, "reference.nii.gz")
    edit = nipype.EditTransform(
        transform_file=nipype_run.transform[number],
        reference_image="reference.nii.gz",
        interpolation="nearest",
        output_type="unsigned char",
        output_format="nii",
    )
    edit._pattern = Python2Text(edit._pattern)
    assert edit.run().outputs.output_file == nipype_run.transform[number]
    call("transformix", "-in", "moving-labels.mha", "-tp", nipype_run.transform[number], "-out", "out")
    result, wanted = nibabel.load("out/result.nii"), nibabel.load("reference.nii.gz")
    assert (result.shape, result.get_data_dtype()) == (wanted.shape, np.uint8)
    np.testing.assert_allclose(result.affine, wanted.affine, atol=1e-3)
    labels = sitk.Resample(
        sitk.ReadImage("fixed-labels.mha"), reference, interpolator=sitk.sitkNearestNeighbor
    )
    assert set(np.unique(result.dataobj)) == {0, 1, 7}
    assert np.mean(voxels("out/result.nii") != sitk.GetArrayFromImage(labels)) < 0.02
    # An edit of the first file is no reason to refuse the second.
    assert "WARNING" not in call("transformix", "-def", "all", "-tp", nipype_run.transform[1], "-out", "out")


def test_slicer_elastix_loads_the_composite_the_image_and_the_field():
    stages = two_stages(ITKTransformOutputFileNameExtension="h5", WriteITKCompositeTransform=True)
    call("elastix", *PAIR, *masks(), *shift_in_hdf5(SHIFT / 2), *stages, "-out", "out")
    call("transformix", "-tp", LAST, "-out", "out", "-in", "moving.mha", "-def", "all")
    expect_aligned("out/result.mhd")
    field = sitk.DisplacementFieldTransform(
        sitk.ReadImage("out/deformationField.mhd", sitk.sitkVectorFloat64)
    )
    for transform in sitk.ReadTransform("out/TransformParameters.1-Composite.h5"), field:
        expect_shifted([transform.TransformPoint(point) for point in POINTS])


def test_slicer_elastix_gets_lines_within_a_resolution_and_can_cancel():
    endless = stage("long.txt", NumberOfResolutions=1, MaximumNumberOfIterations=10**6)
    with subprocess.Popen(
        ["elastix", *PAIR, *endless, "-out", "out"], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            iterations = (int(line.split("\t")[0]) for line in run.stdout if "\t" in line)
            assert next(iterations) < next(iterations) < 10**6 - 1
        finally:
            run.kill()
    assert [file.name for file in Path("out").iterdir()] == ["elastix.log"]


@pytest.fixture
def chain():
    """Two stages, and results in elastix's default format."""
    call("elastix", *PAIR, "-out", "out", "-threads", "2", *two_stages())
    return [Path(FIRST), Path(LAST)]


def test_melastix_takes_no_other_file_for_an_image_or_a_stage(chain):
    assert sorted(Path("out").glob("TransformParameters.*")) == chain
    images = sorted(file.name for file in Path("out").glob("result*.*") if file.suffix != ".raw")
    assert images == ["result.0.mhd", "result.1.mhd"]
    Path("applied").mkdir()
    call("transformix", "-in", "moving.mha", "-out", "applied", "-tp", LAST)
    assert {file.name for file in Path("applied").iterdir()} == {
        "result.mhd",
        "result.raw",
        "transformix.log",
    }


def test_melastix_parses_each_line_of_a_transform_file(chain):
    for file in chain:
        numbers = {}
        for line in file.read_text().splitlines():
            if entry := re.fullmatch(r"\((\w+) ([\d\. -]+)\)", line):
                numbers[entry[1]] = [float(word) for word in entry[2].split()]
            else:
                assert re.fullmatch(r'|//.*|\(\w+( "[^"()]*")+\)', line)
        assert [len(numbers["TransformParameters"])] == numbers["NumberOfParameters"]


@pytest.mark.usefixtures("chain")
def test_melastix_reads_the_log_and_the_points():
    head = Path("out/elastix.log").read_text().split("== start of ")[0]
    assert [Path(name).name for name in re.findall(r"^-f  +(.*)", head, re.M)] == ["fixed.mha"]
    assert [Path(name).name for name in re.findall(r"^-p  +(.*)", head, re.M)] == ["rigid.txt", "bspline.txt"]
    rows = [dict(re.findall(r"; (\w+) = \[ (.*?) \]", line)) for line in table_of_points()]
    assert list(rows[0]) == ["InputIndex", "InputPoint", "OutputIndexFixed", "OutputPoint", "Deformation"]
    expect_shifted([row["OutputPoint"].split() for row in rows])


def relink(file, predecessor):
    """melastix and ClearMap know only this spelling of the key."""
    key = "InitialTransformParametersFileName"
    text, count = re.subn(rf"\({key} .*\)", f'({key} "{predecessor}")', file.read_text())
    assert count == 1
    file.write_text(text)


def test_melastix_and_clearmap_rewrite_and_move_a_chain(chain):
    """A caller that writes back what it has parsed may round the numbers."""
    first = Path("first.txt")
    first.write_text(re.sub(r"-?\d+\.\d+", lambda number: f"{float(number[0]):f}", chain[0].read_text()))
    chain[0].unlink()
    relink(chain[1], first.resolve())
    expect_shifted([line.split()[30:33] for line in table_of_points()])


@pytest.mark.usefixtures("chain")
def test_melastix_and_clearmap_invert_by_the_displacement_penalty():
    Path("inverse").mkdir()
    penalty = stage("inverse.txt", Metric="DisplacementMagnitudePenalty", MaximumNumberOfIterations=500)
    call("elastix", "-f", "fixed.mha", "-m", "fixed.mha", "-t0", LAST, *penalty, "-out", "inverse")
    inverse = Path("inverse/TransformParameters.0.txt")
    relink(inverse, "NoInitialTransform")
    expect_shifted([line.split()[30:33] for line in table_of_points("moving-points.txt", inverse)], 0)


def test_clearmap_registers_with_landmarks_and_finds_no_word_of_failure(fixed):
    metrics = ["AdvancedMeanSquares", "CorrespondingPointsEuclideanDistanceMetric"]
    stages = two_stages(Registration="MultiMetricMultiResolutionRegistration", Metric=metrics, NoSuchKey=1)
    points = "-mp", "moving-points.txt", "-fp", "fixed-points.txt"
    assert "WARNING" in call("elastix", "-threads", "2", *PAIR, *stages, *points, "-out", "out")
    assert not re.search("Errors occurred|fail", Path("out/elastix.log").read_text(), re.I)
    expect_aligned("out/result.1.mhd")

    rows = [line.split() for line in table_of_points()]
    expect_shifted([row[30:33] for row in rows])
    for row in rows:
        assert tuple(map(int, row[22:25])) == fixed.TransformPhysicalPointToIndex(
            [float(x) for x in row[30:33]]
        )


def test_clearmap_warps_a_tiff_stack():
    stack = voxels("fixed.mha").astype(np.uint16)
    for name, shift in ("fixed", 0), ("moving", 2):
        sitk.WriteImage(sitk.GetImageFromArray(np.roll(stack, shift, 2)), f"{name}.tif")
    call("elastix", "-m", "moving.tif", "-f", "fixed.tif", *stage("rigid.txt"), "-out", "out")
    call("transformix", "-in", "moving.tif", "-out", "out", "-tp", FIRST)
    expect_aligned("out/result.mhd")


@pytest.mark.usefixtures("chain")
def test_clearmap_sends_and_gets_binary_points():
    head = b"# vtk DataFile Version 3.0\npoints\nBINARY\nDATASET POLYDATA\nPOINTS 4 double\n"
    Path("points.vtk").write_bytes(head + POINTS.astype(">f8").tobytes())
    call("transformix", "-def", "points.vtk", "-out", "out", "-tp", LAST)
    before, data = Path("out/outputpoints.vtk").read_bytes().split(b"POINTS 4 double\n")
    assert b"\nBINARY\n" in before
    expect_shifted(np.frombuffer(data, ">f8", 12).reshape(4, 3))


def two_channels(**changes):
    """Each component is named once per channel."""
    parts = {"Metric": "AdvancedMeanSquares", "ImageSampler": "RandomCoordinate"}
    parts |= {f"{side}ImagePyramid": f"{side}SmoothingImagePyramid" for side in ("Fixed", "Moving")}
    parts |= {"Interpolator": "LinearInterpolator"}
    keys = {key: [name, name] for key, name in parts.items()}
    return stage("channels.txt", Registration="MultiMetricMultiResolutionRegistration", **keys, **changes)


@pytest.mark.parametrize("ending", ["tif", "mhd"])
def test_abba_registers_two_channels_of_a_section(ending):
    for name, shift in ("fixed", (0, 0)), ("moving", (3, -2)):
        for channel in 0, 1:
            sitk.WriteImage(sitk.GetImageFromArray(spots(shift) ** (1 - channel / 2)), f"{name}{channel}.tif")
    images = "-f0", "fixed0.tif", "-f1", "fixed1.tif", "-m0", "moving0.tif", "-m1", "moving1.tif"
    call("elastix", "-threads", "1", *images, *two_channels(ResultImageFormat=ending), "-out", "out")
    call("transformix", "-threads", "1", "-in", "moving0.tif", "-tp", FIRST, "-out", "out")
    assert np.abs(voxels(f"out/result.{ending}") - spots()).mean() < 0.5


@pytest.mark.usefixtures("chain")
def test_abba_splits_points_at_single_blanks():
    fields = [line.split(";")[4].split(" ") for line in table_of_points()]
    assert fields[0][:4] == ["", "OutputPoint", "=", "["]
    expect_shifted([field[4:7] for field in fields])


@pytest.mark.parametrize("kind", ["Euler", "Affine", "BSpline"])
def test_abba_meets_only_the_keys_that_the_original_writes(kind, debian_transformix):
    """Its converter warns of each key that it does not know."""
    settings = stage("stage.txt", BSPLINE, Transform=f"{kind}Transform", WriteResultImage=False)
    keys = []
    for program in "elastix", Path(debian_transformix).with_name("elastix"):
        subprocess.run([program, *PAIR, *settings, "-out", "out"], check=True, capture_output=True)
        lines = Path(FIRST).read_text().splitlines()
        assert lines[0] == f'(Transform "{kind}Transform")'
        entries = [line for line in lines if line[:2] not in ("", "//")]
        keys.append({re.fullmatch(r"\((\S+)\s(.+)(\))", entry)[1] for entry in entries})
    assert keys[0] <= keys[1]


def test_abba_is_not_blocked_by_the_messages_of_a_bad_run():
    Path("cut.tif").write_bytes(b"II*\0" + bytes(range(200)))
    command = ["elastix", "-f", "cut.tif", "-m", "cut.tif", *two_stages(), "-out", "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "cut.tif" in done.stdout
    assert done.stderr == ""
    assert not list(Path("out").glob("result*"))  # it and elastixWrapper ignore the exit status


def test_elastix_wrapper_passes_numbered_channels_and_replaces_the_library_path():
    images = "-f0", "fixed.mha", "-m0", "moving.mha", "-f1", "fixed.mha", "-m1", "moving.mha"
    flags = *images, *masks(0), *masks(1), *two_channels(ResultImageFormat="tif"), "-threads", "2"
    environment = os.environ | {"LD_LIBRARY_PATH": str(BIN.parent / "lib")}
    call(BIN / "elastix", "-out", "out", *flags, *shift_in_hdf5(SHIFT / 2), env=environment)
    expect_aligned("out/result.0.tif")
    assert Path(FIRST).is_file()
