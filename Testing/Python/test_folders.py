"""Output folders hold one run, lose nothing of the user's, and keep their names out of reports."""

import json
import os
import shutil
import signal
import stat
import struct
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
import warpix.elastix as elastix

pytestmark = pytest.mark.filterwarnings("ignore::warpix.JobWarning")

SHIFT = {
    "Transform": "TranslationTransform",
    "Metric": "AdvancedMeanSquares",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "RandomCoordinate",
    "NewSamplesEveryIteration": True,
    "NumberOfResolutions": 1,
    "NumberOfSpatialSamples": 300,
    "MaximumNumberOfIterations": 100,
    "ResultImageFormat": "mhd",
    "ResultImagePixelType": "float",
}
BARE = SHIFT | {"WriteResultImage": False, "WriteIterationInfo": False}
ONE_STAGE = {"TransformParameters.0.txt", "elastix.log"}
STORED = Path(os.environ.get("WARPIX_SHARED", Path(__file__).parents[3] / "shared"), "data/stored/36a5789")


def spot(shift=0):
    y, x = np.mgrid[:40, :40]
    return (200 * np.exp(-((x - 20 - shift) ** 2 / 60 + (y - 19) ** 2 / 30))).astype(np.float32)


@pytest.fixture(autouse=True)
def _study(tmp_path, monkeypatch):
    (tmp_path / "Roe, Ann v1.2 b").mkdir()
    monkeypatch.chdir(tmp_path / "Roe, Ann v1.2 b")
    monkeypatch.setenv("WARPIX_DEVICE", "native")
    for name, shift in ("fixed", 0), ("right", 2), ("left", -3):
        warpix.Image(spot(shift)).save(f"{name}.mha")
    warpix.Image(0 * spot()).save("blank.mha")
    write_stage("shift.txt", SHIFT)
    write_stage("bare.txt", BARE)
    Path("point.txt").write_text("point\n1\n20 20\n")


def write_stage(name, keys):
    elastix.ParameterObject().WriteParameterFile(keys, name)


def call(command, status=0):
    done = subprocess.run(command.split(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    return done.stdout


def register(moving, stages, more="", status=0):
    return call(f"warpix register fixed.mha {moving} -p {stages} -o out {more}", status)


def contents(folder="out"):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def results():
    return {name: data for name, data in contents().items() if not name.endswith(".log")}


def shift_of(transform):
    return warpix.Transform.load(transform).map_points([[20, 20]])[0, 0] - 20


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def start(shift):
    return warpix.register(spot(), spot(shift), SHIFT).transform


def field(shift, name="field.mha"):
    """In double, with values that no float has."""
    sitk.WriteImage(sitk.GetImageFromArray(np.full((40, 40, 2), [shift, 1000 / 3]), isVector=True), name)
    return warpix.Transform.load(name)


def test_a_rerun_removes_all_that_warpix_wrote_and_nothing_else():
    switches = ("PyramidImagesAfterEachResolution", "TransformParametersEachResolution")
    lavish = SHIFT | {f"Write{name}": True for name in switches}
    lavish |= {"ITKTransformOutputFileNameExtension": "tfm", "ResultImageName": "warped"}
    warpix.register("fixed.mha", "right.mha", [lavish, SHIFT, SHIFT], initial=start(1), output="out")
    call("warpix report out")
    own = {"result.notes.txt", "result.0.mha.bak", "result.7.mha", "field.1.mha", "IterationInfo.0.R9.txt"}
    for name in own:
        Path("out", name).write_text("mine")
    warpix.Image(spot(5)).save("out/result.2.mhd")  # the header may well be as it was
    assert "result.7.mha stays" in register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE | own | {"result.2.mhd", "result.2.raw"}
    assert not Path("out/initial").exists()


def test_a_rerun_keeps_a_report_of_the_users():
    register("right.mha", "bare.txt")
    Path("out/report.html").write_text("<title>Notes</title>")
    Path("out/report.json").write_text('{"verdict": "fine"}')
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE | {"report.html", "report.json"}


def test_leftovers_stay_while_they_are_inputs():
    warpix.register("fixed.mha", "right.mha", [SHIFT, SHIFT], initial=start(1), output="out")
    register("out/result.1.mhd", "bare.txt", "--initial out/initial/TransformParameters.0.txt")
    assert contents().keys() == ONE_STAGE | {
        "result.1.mhd",
        "result.1.raw",
        "initial/TransformParameters.0.txt",
    }
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE


def test_the_reports_inputs_stay_too():
    write_stage("labels.txt", SHIFT | {"ResultImagePixelType": "unsigned char"})
    register("right.mha", "labels.txt")
    register(
        "left.mha", "bare.txt", "--report --fixed-labels out/result.0.mhd --moving-labels out/result.0.mhd"
    )
    assert {"result.0.mhd", "result.0.raw"} < contents().keys()


def test_elastix_deletes_nothing_and_a_later_run_still_knows_the_leftovers():
    register("right.mha", "shift.txt shift.txt", "--report")
    names = contents().keys()
    told = call("elastix -f fixed.mha -m left.mha -p bare.txt -out out")
    assert all(f"report.{ending} describes an earlier run" in told for ending in ("html", "json"))
    assert contents().keys() == names
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE


def test_a_saved_transform_replaces_a_whole_registration_unless_it_is_its_own():
    own = warpix.register("fixed.mha", "right.mha", [SHIFT, SHIFT], initial=start(1), output="out")
    call("warpix report out")
    Path("out/notes.txt").write_text("mine")
    before = contents()
    assert own.transform.save("out").samefile(own.transform_file)
    assert contents() == before
    with pytest.warns(warpix.JobWarning, match="held a registration"):
        start(-3).save("out")
    assert contents().keys() == {"TransformParameters.0.txt", "notes.txt"}
    assert shift_of("out") == pytest.approx(-3, abs=0.1)


def test_a_saved_transform_replaces_no_other_programs_registration():
    start(1).save("out")
    Path("out/elastix.log").write_text("elastix is started at noon.")
    before = contents()
    with pytest.raises(warpix.Error, match="another program's registration"):
        start(-3).save("out")
    assert contents() == before


def test_a_rerun_removes_the_later_files_of_a_saved_transform():
    warpix.register(spot(), spot(2), [SHIFT, SHIFT]).transform.save("out")
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE


@pytest.mark.skipif(not STORED.is_dir(), reason=f"{STORED} is absent.")
@pytest.mark.parametrize("name", ["accurate", "bspline", "rigid", "microns"])
def test_a_rerun_clears_a_folder_whose_log_lists_no_files(name):
    shutil.copytree(STORED / name, "out", copy_function=shutil.copyfile)
    Path("out").chmod(0o700)
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE | {"expected.mha"}


def test_failed_reruns_leave_the_earlier_run_whole_and_reportable():
    warpix.register("fixed.mha", "right.mha", BARE, initial=start(1), output="out")
    before, log = results(), contents()["elastix.log"]
    wild = SHIFT | {"Optimizer": "StandardGradientDescent", "SP_a": 1e9}
    with pytest.raises(warpix.Error, match="Too many samples"):
        warpix.register("fixed.mha", "left.mha", [SHIFT, wild], initial=start(-1), output="out")
    register("blank.mha", "shift.txt", status=1)
    register("left.mha", "absent.txt", status=1)
    assert results() == before
    assert contents().keys() - before.keys() == {"elastix.log", "elastix.1.log"}
    assert contents()["elastix.1.log"] == log
    assert "absent.txt" in Path("out/elastix.log").read_text()
    assert "elastix.1.log" in call("warpix report out")
    assert json.loads(Path("out/report.json").read_text())["files"]["moving"] == "right.mha"
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE


def test_a_failed_transformix_keeps_the_earlier_log():
    register("right.mha", "bare.txt")
    call("transformix -tp out/TransformParameters.0.txt -def point.txt -out out")
    log = contents()["transformix.log"]
    Path("out/transformix.1.log").write_text("mine")
    call("transformix -tp absent.txt -def point.txt -out out", 1)
    assert (contents()["transformix.1.log"], contents()["transformix.2.log"]) == (b"mine", log)


def test_an_initial_transform_replaces_no_other_run():
    warpix.register("fixed.mha", "right.mha", BARE, output="out/initial")
    before = contents("out/initial")
    warpix.register("fixed.mha", "left.mha", BARE, initial=start(-1), output="out")
    assert contents("out/initial") == before
    assert shift_of("out") == pytest.approx(-3, abs=0.1)


def test_a_busy_folder_is_refused_until_its_run_is_killed():
    write_stage("endless.txt", BARE | {"MaximumNumberOfIterations": 10**6})
    Path("out").mkdir()
    command = "elastix -f fixed.mha -m right.mha -p endless.txt -threads 1 -out out"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as first:
        try:
            next(line for line in first.stdout if line.startswith("Resolution"))
            first.send_signal(signal.SIGSTOP)
            assert "is busy" in register("left.mha", "bare.txt", status=1)
            assert "is busy" in call("elastix -f fixed.mha -m left.mha -p bare.txt -out out/.", 1)
            with pytest.raises(warpix.Error, match="is busy"):
                start(1).save("out")
            assert contents().keys() == {"elastix.log"}
            assert b"right.mha" in contents()["elastix.log"]
            assert b"is busy" not in contents()["elastix.log"]
        finally:
            first.kill()
    register("left.mha", "bare.txt")
    assert contents().keys() == ONE_STAGE


def test_a_folder_is_busy_for_another_thread_too():
    os.mkfifo("pipe.txt")
    points = {"fixed_points": "pipe.txt", "moving_points": "point.txt"}

    def first():
        with pytest.raises(warpix.Error, match=r"pipe\.txt"):
            warpix.register("fixed.mha", "right.mha", BARE, output="out", **points)

    thread = threading.Thread(target=first)
    thread.start()
    with Path("pipe.txt").open("w") as pipe:  # returns once the first run reads it
        pipe.write("point\nnone\n")
        with pytest.raises(warpix.Error, match="is busy"):
            warpix.register("fixed.mha", "left.mha", BARE, output="out")
    thread.join()
    warpix.register("fixed.mha", "left.mha", BARE, output="out")


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("a.mhd", "a.raw"),
        ("a.nhdr", "a.raw"),
        ("a.hdr", "a.img"),
        ("a.img", "a.hdr"),
        ("a.hdr.gz", "a.img.gz"),
    ],
)
def test_an_image_replaces_only_its_own_second_file(name, other):
    register("right.mha", "bare.txt")
    command = f"warpix transform out --image right.mha -o {name}"
    Path(other).write_text("mine")
    assert f"Move or delete {other}" in call(command, 1)
    with pytest.raises(warpix.Error, match="Move or delete"):
        warpix.Image(spot()).save(name)
    assert Path(other).read_text() == "mine"
    Path(other).unlink()
    call(command)
    call(command)


def test_pixels_of_another_header_are_kept_and_replaced_ones_go():
    image = warpix.Image(spot())
    for name in "a.mhd", "b.mhd":
        sitk.WriteImage(sitk.GetImageFromArray(spot()), name, useCompression=True)
    image.save("a.nhdr")
    with pytest.raises(warpix.Error, match=r"a\.raw"):
        image.save("a.mhd")
    Path("b.zraw").chmod(0o600)
    image.save("b.mhd")
    assert (Path("b.zraw").exists(), mode_of("b.raw")) == (False, 0o600)


def test_a_named_folder_names_its_standard_files():
    Path("out").mkdir()
    for name in "result.0.raw", "result.raw", "report.json":
        Path("out", name).touch()
    register("right.mha", "shift.txt", "--report")
    call("transformix -tp out/TransformParameters.0.txt -in right.mha -out out")
    assert contents()["result.raw"] == contents()["result.0.raw"] != b""


def test_a_saved_field_replaces_only_that_of_a_transform():
    Path("out").mkdir()
    Path("out/field.0.mha").write_text("mine")
    with pytest.raises(warpix.Error, match=r"field\.0\.mha"):
        field(1).save("out")
    Path("out/field.0.mha").unlink()
    field(1).save("out")
    assert shift_of(field(2).save("out")) == pytest.approx(2)


@pytest.mark.parametrize(("option", "name"), [("-o scan.html", "scan.json"), ("", "out/report.html")])
def test_a_report_replaces_only_a_report(option, name):
    register("right.mha", "bare.txt")
    Path(name).write_text("{}")
    assert name in call(f"warpix report out {option}", 1)
    Path(name).unlink()
    call(f"warpix report out {option}")
    call(f"warpix report out {option}")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_give_way_and_their_targets_stay(link):
    Path("out").mkdir()
    Path("mine").write_text("mine")
    for name in "elastix.log", "elastix_opencl.log", "result.0.raw", "TransformParameters.0.txt":
        link(Path("mine").absolute(), Path("out", name))
    register("right.mha", "shift.txt", "--device auto")
    assert Path("mine").read_text() == "mine"


def test_replaced_files_keep_their_mode_and_group():
    register("right.mha", "shift.txt", "--report")
    group = 4321 if os.geteuid() == 0 else max([os.getegid(), *os.getgroups()])
    modes = {path: (0o600, 0o660, 0o440)[n % 3] for n, path in enumerate(sorted(Path("out").iterdir()))}
    for path, mode in modes.items():
        os.chown(path, -1, group)
        path.chmod(mode)
    register("blank.mha", "shift.txt", status=1)
    register("left.mha", "shift.txt", "--report")
    assert {path: mode_of(path) for path in modes} == modes
    assert {path.stat().st_gid for path in modes} == {group}


def test_a_replaced_file_keeps_its_access_list():
    nobody = 2**32 - 1
    entries = (1, 6, nobody), (2, 4, 4321), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr("left.mha", "system.posix_acl_access", access)
    except OSError:
        pytest.skip("The file system has no access control lists.")
    warpix.Image(spot()).save("left.mha")
    assert os.getxattr("left.mha", "system.posix_acl_access") == access


def test_a_copied_folder_keeps_its_chain_and_its_initial_transform():
    still = BARE | {"MaximumNumberOfIterations": 0}
    warpix.register("fixed.mha", "right.mha", [still, still], initial=start(2), output="out")
    Path("out").rename("first")
    warpix.register("fixed.mha", "left.mha", [BARE, still], initial=start(-2), output="out")
    shutil.copytree("first", "copy", copy_function=shutil.copy)  # now it is the younger one
    assert shift_of("copy") == pytest.approx(2, abs=0.1)
    call("transformix -tp copy/TransformParameters.1.txt -def point.txt -out .")
    mapped = Path("outputpoints.txt").read_text().partition("OutputPoint = [")[2]
    assert float(mapped.split()[0]) == pytest.approx(22, abs=0.1)


def test_a_copied_folder_keeps_its_field():
    field(1).save("out")
    Path("out").rename("first")
    field(2).save("out")
    shutil.copytree("first", "copy", copy_function=shutil.copy)
    assert shift_of("copy") == pytest.approx(1)


def test_a_field_in_double_fits_its_checksum():
    far = warpix.Image(spot(), origin=(0, 333))
    warpix.register("fixed.mha", far, BARE, initial=field(0.1), output="out")
    assert shift_of("out") == pytest.approx(0, abs=0.1)


def test_a_changed_predecessor_is_an_error_but_for_elastix():
    register("right.mha", "bare.txt bare.txt")
    start(-1).save("other")
    shutil.copy("other/TransformParameters.0.txt", "out")
    last, words = "out/TransformParameters.1.txt", "may mix two runs"
    for command in (
        f"transform {last} --points point.txt -o mapped.txt",
        f"export {last} -o chain.tfm",
        "report out",
        f"register fixed.mha right.mha -p bare.txt --initial {last} -o next",
    ):
        assert words in call(f"warpix {command}", 1)
    with pytest.raises(warpix.Error, match=words):
        warpix.Transform.load(last)
    assert words in call(f"transformix -tp {last} -def point.txt -out next")
    assert words in call(f"elastix -f fixed.mha -m right.mha -p bare.txt -t0 {last} -out next")
    parameters = elastix.ParameterObject()
    parameters.ReadParameterFile("bare.txt")
    with pytest.warns(warpix.JobWarning, match=words):
        elastix.elastix_registration_method(
            spot(), spot(), parameters, initial_transform_parameter_file_name=last
        )


def test_a_report_shows_only_the_folders_that_were_typed(monkeypatch):
    study = Path.cwd()
    Path("scans").mkdir()
    Path("right.mha").rename("scans/right.mha")
    write_stage("odd.txt", BARE | {"NoSuchKey": 1})
    warpix.register(study / "fixed.mha", "scans/right.mha", study / "odd.txt", initial=start(1), output="out")

    def figures(folder):
        call(f"warpix report {folder}")
        for name in "report.html", "report.json":
            text = Path(folder, name).read_text()
            assert [word for word in ("Roe", "v1.2", study.parent.name) if word in text] == []
        return json.loads(Path(folder, "report.json").read_text())

    found = figures("out")
    assert (found["files"]["fixed"], found["files"]["moving"]) == ("fixed.mha", "scans/right.mha")
    assert found["warnings"][0].startswith("odd.txt")
    monkeypatch.chdir(study.parent)
    study.rename("moved")
    assert "elastix.log names fixed.mha; moved/fixed.mha is taken for it." in figures("moved/out")["warnings"]
