"""Cohorts, on real schedulers and workers on the loopback interface."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import BLOBS, RIGID, SHIFT
from distributed import Client, LocalCluster
from warpix.batch import __main__ as program
from warpix.batch import _local, _summary, _table, _task

PAIR = {"fixed": "fixed.mha", "moving": "moving.mha"}
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
LOOPBACK_FLAGS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
BATCH = ["warpix", "batch"]

# In every new process. A job named crash... kills its worker. One named slow... lasts while "hold" exists,
# and one named near... until the first crash, and then long enough to meet another.
SABOTAGE = """
import os, signal, time
import warpix._register as module
real = module.run_registration

def register(fixed, moving, stages, options, kept):
    output = options["output"]
    hold, starts = output.parents[1] / "hold", output.parents[1] / "starts"
    with starts.open("a") as file:
        print(output.name, os.getpid(), file=file)
    if output.name.startswith("crash"):
        while "near" not in starts.read_text():
            time.sleep(0.05)
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGKILL)
    while output.name.startswith("slow") and hold.exists():
        time.sleep(0.05)
    if output.name.startswith("near"):
        time.sleep(100 if starts.read_text().count(output.name) == 1 else 1)
    return real(fixed, moving, stages, options, kept)

module.run_registration = register
"""


@pytest.fixture(autouse=True)
def _native(monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE", "native")


def cluster_of(workers, **options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        processes=False,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs=LOOPBACK | options,
    )


@pytest.fixture(scope="module")
def client():
    """Its worker is in this process, which makes it quick."""
    with cluster_of(1) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def run(client, folder):
    def run(jobs, parameters=None, output="out"):
        results = warpix.register_many(jobs, output, parameters, scheduler=client, progress=False)
        return {result.name: result for result in results}

    return run


@pytest.fixture
def mask(folder, fixed):
    sitk.WriteImage(fixed > 0.01, "mask.mha")


@pytest.fixture
def sabotage(folder, monkeypatch):
    hooks = folder / "hooks"
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.syspath_prepend(hooks)
    monkeypatch.setenv("PYTHONPATH", str(hooks), prepend=os.pathsep)
    for name in ("hold", "starts"):
        (folder / name).touch()


def table_of(*names):
    rows = "".join(f"{name},fixed.mha,moving.mha,affine.txt\n" for name in names)
    Path("jobs.csv").write_text(f"name,fixed,moving,parameters\n{rows}")
    return "jobs.csv"


def summary(output="out"):
    with Path(output, "summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def verdicts():
    return {name: row["verdict"] for name, row in summary().items()}


def starts_of(name):
    """The processes that began the job."""
    return [int(pid) for job, pid in map(str.split, Path("starts").read_text().splitlines()) if job == name]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_command_does_what_it_can_and_gives_the_results_of_register(mask):
    Path("cut.mha").write_bytes(Path("moving.mha").read_bytes()[:2000])
    Path("jobs.csv").write_text(
        "name,fixed,moving,parameters,fixed_mask\n"
        "absent,fixed.mha,nothing.mha\n"
        "cut,fixed.mha,cut.mha\n"
        "=1+1,fixed.mha,moving.mha,affine.txt|bspline.txt,mask.mha\n"
        "plain,fixed.mha,moving.mha\n"
    )
    Path("elsewhere").mkdir()
    command = [*BATCH, "../jobs.csv", "-p", "../affine.txt", "-o", "../out"]
    done = subprocess.run(command, cwd="elsewhere", capture_output=True, text=True)
    assert done.returncode == 1 and "4 of 4 jobs" in done.stdout
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [" Job absent", " Job cut"]
    rows = summary()
    assert verdicts() == {"absent": "error", "cut": "error", "'=1+1": "ok", "plain": "ok"}
    assert "line 2, column moving" in rows["absent"]["message"] and "cut.mha" in rows["cut"]["message"]
    assert "native" in rows["plain"]["device"] and float(rows["plain"]["seconds"]) > 0
    points = np.array([at for at, _ in BLOBS], float)
    mapped = warpix.Transform.load(Path("out", rows["plain"]["transform_file"])).map_points(points)
    assert np.abs(mapped - points - SHIFT).max() < 0.5
    stages = ["affine.txt", "bspline.txt"]
    alone = warpix.register(**PAIR, parameters=stages, fixed_mask="mask.mha", output="alone")
    assert Path("out/=1+1", alone.image_file.name).read_bytes() == alone.image_file.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--help", 0, "warpix batch jobs.csv -o out"),
        ("jobs.csv", 2, "--output"),
        ("jobs.csv -o out --threads -1", 2, "at least 0"),
        ("none.csv -o out", 1, "ERROR: Cannot read none.csv"),
        ("fixed.mha -o out", 1, "has no header"),
        ("jobs.csv -o out -p none.txt", 1, "none.txt"),
        ("jobs.csv -o fixed.mha", 1, "Cannot make the folder"),
        ("jobs.csv -o out --device tpu", 1, "A device is one of"),
        ("jobs.csv -o out --scheduler pigeon://127.0.0.1:1", 1, "Cannot reach a Dask scheduler"),
    ],
)
def test_command_lines(folder, arguments, status, words):
    table_of("a")
    done = subprocess.run([*BATCH, *arguments.split()], capture_output=True, text=True)
    assert done.returncode == status
    assert words in done.stdout + done.stderr and "Traceback" not in done.stderr


def test_a_script_needs_no_guard_and_may_have_an_event_loop_as_notebooks_do(folder):
    Path("script.py").write_text(f"""
import asyncio, sys, warpix
assert "dask" not in sys.modules
print("began")
async def cell():
    print(warpix.register_many([{PAIR}], "out", "affine.txt", progress=print)[0].verdict)
asyncio.run(cell())
""")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["began", "0.0", "1.0", "ok"], "")


def test_a_rerun_does_only_what_changed(run, moving, mask):
    for name in ("same", "touched", "pixels"):
        sitk.WriteImage(moving, f"{name}.mhd")
    shutil.copy("affine.txt", "own.txt")
    warpix.register(**PAIR, parameters=["affine.txt", "bspline.txt"], output="first")
    jobs = {name: PAIR | {"name": name} for name in ("cut", "lost", "record", "row", "fewer")}
    jobs |= {name: PAIR | {"name": name, "moving": f"{name}.mhd"} for name in ("same", "touched", "pixels")}
    jobs["file"] = PAIR | {"name": "file", "parameters": "own.txt"}
    jobs["keys"] = PAIR | {"name": "keys", "parameters": RIGID}
    jobs["chain"] = PAIR | {"name": "chain", "initial": "first/TransformParameters.1.txt"}
    jobs["fewer"]["parameters"] = ["affine.txt", "bspline.txt"]
    first = run(jobs.values(), "affine.txt")
    assert all(result.finished and not result.skipped for result in first.values())
    rows = summary()
    assert all(result.skipped for result in run(jobs.values(), "affine.txt").values())
    assert summary() == rows

    Path("touched.raw").touch()
    before = Path("pixels.raw").stat()
    Path("pixels.raw").write_bytes(bytes(4) + Path("pixels.raw").read_bytes()[:-4])
    os.utime("pixels.raw", ns=(before.st_atime_ns, before.st_mtime_ns))
    for name in ("own.txt", "first/TransformParameters.0.txt"):
        Path(name).write_text(Path(name).read_text() + "(RandomSeed 1)\n")
    os.truncate(first["cut"].image_file, 100)
    first["lost"].transform_file.unlink()
    Path("out/record/job.json").write_text("[]")
    Path("out/fewer/notes.txt").write_text("mine")
    jobs["row"]["fixed_mask"] = "mask.mha"
    jobs["keys"]["parameters"] = RIGID | {"RandomSeed": 1}
    del jobs["fewer"]["parameters"]
    second = run(jobs.values(), "affine.txt")
    assert {name for name, result in second.items() if result.skipped} == {"same", "touched"}
    assert second["fewer"].verdict == "ok" and not list(Path("out/fewer").glob("*.1.*"))
    assert Path("out/fewer/notes.txt").exists()


def files_in(folder):
    """But for logs and hidden files."""
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if ".log" not in path.name}


def test_a_failed_rerun_loses_nothing(run):
    Path("late.txt").write_text(Path("affine.txt").read_text() + '(RequiredRatioOfValidSamples "x")')
    job = PAIR | {"name": "a", "parameters": "affine.txt"}
    run([job])
    before = files_in("out/a")
    for change in ({"moving": "none.mha"}, {"moving": "affine.txt"}, {"parameters": "bspline.txt|late.txt"}):
        with pytest.warns(warpix.JobWarning, match=r"Job a \(error\).* keeps an earlier run's results"):
            assert not run([job | change])["a"].transform_file
        assert files_in("out/a") == before
    assert run([job])["a"].skipped


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_rerun_that_is_cut_short_never_passes_for_the_earlier_run(run, monkeypatch, is_replaced):
    """The rerun adds a stage, so the files of the earlier record keep their very bytes."""
    run([PAIR], "affine.txt")
    with monkeypatch.context() as patch, pytest.warns(warpix.JobWarning, match="ZeroDivisionError"):
        patch.setattr(_task, "write_record" if is_replaced else "run_registration", lambda *_: 1 / 0)
        run([PAIR], "affine.txt|bspline.txt")
    result = run([PAIR], "affine.txt")["0001"]
    assert result.verdict == "ok" and result.skipped != is_replaced
    assert run([PAIR], "affine.txt")["0001"].skipped


def test_another_transform_of_the_same_size_is_not_the_jobs(run):
    transform = run([PAIR], "affine.txt")["0001"].transform_file
    text = transform.read_text()
    transform.write_text(text.replace("(Size 28", "(Size 29"))
    assert not run([PAIR], "affine.txt")["0001"].skipped and transform.read_text() == text


def test_a_record_of_version_1_is_read_and_a_newer_one_is_kept(run):
    run([PAIR], "affine.txt")
    path = Path("out/0001/job.json")
    record = json.loads(path.read_text())
    path.write_text(json.dumps({key: record[key] for key in ("row", "inputs", "outputs", "result", "files")}))
    assert run([PAIR], "affine.txt")["0001"].skipped
    path.write_text(json.dumps(record | {"version": 3}))
    with pytest.warns(warpix.JobWarning, match="from a newer warpix"):
        run([PAIR | {"name": "0001"}], "affine.txt")


def test_users_own_files_stay(run):
    own = ["a/result.0.png", "a/report.json", "a/.warpix-backup/notes", "b/job.json", "0003/result.0.mhd"]
    for name in own:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text('{"mine": 1}')
    with pytest.warns(warpix.JobWarning) as told:
        results = run([PAIR | {"name": "a"}, PAIR | {"name": "b"}, PAIR], "affine.txt")
    assert {name: job.verdict for name, job in results.items()} == {"a": "ok", "b": "error", "0001": "ok"}
    assert "job.json is not warpix's" in str(told[-1].message)
    assert all(Path("out", name).read_text() == '{"mine": 1}' for name in own)
    Path("out/a/result.0.png").unlink()
    assert run([PAIR | {"name": "a"}], "affine.txt")["a"].skipped

    Path("out/summary.csv").write_text("name,age\n")
    with pytest.raises(warpix.Error, match="not as warpix writes it"):
        run([PAIR], "affine.txt")
    assert Path("out/summary.csv").read_text() == "name,age\n"


def test_a_number_stays_with_its_job(run):
    def folders(table, *rows):
        Path(table).write_text("fixed,moving,parameters\n" + "".join(f"fixed.mha,{row}\n" for row in rows))
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            results = run(table, "affine.txt")
        is_told = any("not its row's number" in str(warning.message) for warning in told)
        assert is_told != (list(results) == [f"{n + 1:04}" for n in range(len(rows))])
        return [(int(name), job.skipped) for name, job in results.items()]

    for name in "abcd":
        shutil.copy("moving.mha", f"{name}.mha")
    shutil.copy("affine.txt", "other.txt")
    assert folders("one.csv", "a.mha", "b.mha") == [(1, False), (2, False)]
    assert folders("one.csv", "c.mha", "b.mha", "a.mha") == [(3, False), (2, True), (1, True)]
    assert folders("two.csv", "d.mha", "b.mha,other.txt") == [(4, False), (5, False)]
    assert [Path(row["moving"]).stem for row in summary().values()] == list("dbabc")
    assert summary()["0001"]["transform_file"] == "0001/TransformParameters.0.txt"
    assert folders("one.csv", "a.mha,other.txt", "b.mha", "c.mha") == [(1, False), (2, True), (3, True)]
    assert folders("one.csv", "b.mha,other.txt", "b.mha", "b.mha") == [(5, True), (2, True), (6, False)]


def test_a_running_batch_has_its_folder_and_its_cluster_to_itself(sabotage, run):
    site = ["env", "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True"]
    with started(*site, *BATCH, table_of("slow"), "-o", "out") as batch:
        wait_until(lambda: starts_of("slow") or batch.poll() is not None)
        with pytest.raises(warpix.Error, match="Another batch is running"):
            run([PAIR], "affine.txt")
        assert verdicts() == {"slow": "pending"}
        stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
        for process in map(psutil.Process, (batch.pid, *starts_of("slow"))):
            (port,) = (port.laddr for port in process.net_connections() if port.status == "LISTEN")
            with socket.create_connection(port, 60) as plain, pytest.raises(ssl.SSLError, match="REQUIRED"):
                stranger.wrap_socket(plain, suppress_ragged_eofs=False).recv(1)
        Path("hold").unlink()
        assert batch.wait(120) == 0, batch.stdout.read()
    assert sorted(path.name for path in Path("out").iterdir()) == ["slow", "summary.csv"]


def test_a_job_that_diverges_keeps_its_files_and_fails_the_batch(client, folder):
    keys = {"Transform": "TranslationTransform", "Optimizer": "StandardGradientDescent", "SP_a": 1e6}
    stage = RIGID | keys | {"NumberOfResolutions": 1, "MaximumNumberOfIterations": 1}
    Path("affine.txt").write_text(warpix._parameters.text_of(stage))
    with pytest.warns(warpix.JobWarning, match=r"Jobs a, b \(diverged\)") as told:
        results = warpix.register_many(table_of("a", "b"), "out", scheduler=client)
    assert all(job.finished and not job.succeeded and job.transform_file.exists() for job in results)
    assert {warning.filename for warning in told} == {__file__}
    again = subprocess.run([*BATCH, "jobs.csv", "-o", "out"], capture_output=True, text=True)
    assert again.returncode == 1 and "2 finished earlier" in again.stdout
    *warned, error = again.stderr.splitlines()
    assert warned == [f"WARNING: {warning.message}" for warning in told]
    assert error.startswith("ERROR: These jobs did not align their images: a, b.")
    assert not warpix.JobResult("a", "unmatched").succeeded


def test_the_stages_of_a_job(run, client, monkeypatch):
    def register(_fixed, _moving, stages, options, _kept):
        seen[options["output"].name] = [getattr(stage, "name", None) or f"<{stage}>" for stage in stages]
        raise warpix.Error("Not needed.")

    seen = {}
    monkeypatch.setattr(_task, "run_registration", register)
    shutil.copy("affine.txt", "affine")
    Path("Rigid").mkdir()
    Path("jobs.csv").write_text(
        "name,fixed,moving,parameters\nnone,fixed.mha,moving.mha\nown,fixed.mha,moving.mha,Rigid|affine;BSPLINE"
    )
    with pytest.warns(warpix.JobWarning):
        run("jobs.csv")
    assert seen == {"none": ["<accurate>"], "own": ["<rigid>", "affine", "<bspline>"]}
    monkeypatch.setattr(sys, "argv", "batch jobs.csv -o out --preset Affine --preset bspline".split())
    warpix.register_many(**vars(program._arguments()) | {"scheduler": client})
    assert seen["none"] == ["<affine>", "<bspline>"]
    Path("jobs.csv").write_text(
        'name,fixed,moving,parameters\nnone,fixed.mha,moving.mha\nown,fixed.mha,moving.mha,"rigid, affine"'
    )
    monkeypatch.setattr(sys, "argv", "batch jobs.csv -o more --preset rigid,Affine -p bspline.txt".split())
    warpix.register_many(**vars(program._arguments()) | {"scheduler": client})
    assert seen == {"none": ["<rigid>", "<affine>", "bspline.txt"], "own": ["<rigid>", "<affine>"]}


def test_no_column_is_silently_unused(client, folder):
    metrics = {"Metric": ["AdvancedMeanSquares", "CorrespondingPointsEuclideanDistanceMetric"]}
    stage = RIGID | metrics | {"Registration": "MultiMetricMultiResolutionRegistration", "Unheard": 1}
    Path("points.txt").write_text(warpix._parameters.text_of(stage))
    Path("jobs.csv").write_text(
        "fixed,,moving,fixed_points,moving_points,parameters,age\n"
        "fixed.mha,mask.mha,moving.mha,fixed-points.txt,moving-points.txt,points.txt,71\n"
    )
    with pytest.warns(warpix.JobWarning) as told:
        (result,) = warpix.register_many("jobs.csv", "out", "rigid", scheduler=client)
    assert result.verdict == "ok" and {warning.filename for warning in told} == {__file__}
    expected = [
        "without effect: 'age'",
        "column 2: it has no title",
        "for all jobs have no effect",
        "Unheard",
    ]
    assert all(words in str(warning.message) for words, warning in zip(expected, told, strict=True))


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_of_the_summary_is_a_formula(tmp_path, separator):
    texts = ["=1", " +1", "x;=1;-1", 'x;"@1', "x\t=1", "x\n=1", "x\r=1", "x,=1", "x; \uff1d1", "a;b"]
    lines = [({"fixed": text, "moving": text}, warpix.JobResult(text, "error", text)) for text in texts]
    _summary.write_summary(tmp_path, lines)
    with (tmp_path / "summary.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for line in file for cell in next(csv.reader([line], delimiter=separator))]
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@\uff1d"))]
    assert len(rows := summary(tmp_path)) == len(texts) - 2 and rows["a;b"]["message"] == "a;b"


def test_a_study_may_move(run, folder, tmp_path_factory):
    run(table_of("a"))
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("moved") / "study")
    result = run(copy / "jobs.csv", output=copy / "out")["a"]
    assert result.skipped and result.image_file.parent == copy / "out" / "a"


@pytest.mark.filterwarnings("ignore:Job crash")
def test_a_job_that_kills_its_worker_is_the_only_one_blamed(sabotage):
    table = table_of("near", "crash", "later", "last")
    results = warpix.register_many(table, "out", jobs_per_worker=2, progress=False)
    assert [result.verdict for result in results] == ["ok", "crashed", "ok", "ok"]
    assert len(set(starts_of("crash"))) == 3
    assert starts_of("near")[0] == starts_of("crash")[0] and len(starts_of("near")) == 2


def test_workers_that_cannot_start_are_an_error(folder, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(warpix.Error, match="A worker does not start"):
        warpix.register_many(table_of("a"), "out", progress=False)
    assert verdicts() == {"a": "pending"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_interruption_loses_nothing_finished(sabotage, run, ending):
    with started(*BATCH, table_of("quick", "slow"), "-o", "out", "--jobs-per-worker", "2") as batch:
        wait_until(lambda: starts_of("slow") and Path("out/quick/job.json").exists())
        for process in map(psutil.Process, (batch.pid, *starts_of("slow"))):
            assert {port.laddr.ip for port in process.net_connections()} == {"127.0.0.1"}
        batch.send_signal(ending)
        assert "Traceback" not in batch.communicate(timeout=60)[0] and batch.returncode == -ending
    wait_until(lambda: has_ended(starts_of("slow")[0]))
    assert verdicts()["slow"] == "pending" and (verdicts()["quick"] == "ok" or ending == signal.SIGKILL)
    assert [(job.verdict, job.skipped) for job in run("jobs.csv").values()] == [("ok", True), ("ok", False)]


def test_a_scheduler_by_address_outlives_a_worker_and_its_own_end_is_an_error(sabotage):
    with ExitStack() as stack:
        # With no allowance, Dask gives up every task of a worker that dies, as it does after four deaths.
        cluster = stack.enter_context(cluster_of(0, allowed_failures=0))
        address = cluster.scheduler_address
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, *LOOPBACK_FLAGS]
        for _ in range(2):
            stack.enter_context(started(*worker, "--nthreads", "1", "--no-nanny"))
        with started(*BATCH, table_of("slow", "a", "b", "c"), "-o", "out", "--scheduler", address) as batch:
            wait_until(lambda: starts_of("slow"))
            os.kill(starts_of("slow")[0], signal.SIGKILL)
            Path("hold").unlink()
            assert batch.wait(120) == 0, batch.stdout.read()
        assert set(verdicts().values()) == {"ok"} and len(set(starts_of("slow"))) == 2

        Path("hold").touch()
        with started(*BATCH, table_of("a", "slow2"), "-o", "out", "--scheduler", address) as batch:
            wait_until(lambda: starts_of("slow2"))
            cluster.close()
            said = batch.communicate(timeout=120)[0]
        assert batch.returncode == 1 and "finished jobs are kept" in said and "Traceback" not in said
        assert verdicts() == {"a": "ok", "slow2": "pending", "b": "ok", "c": "ok", "slow": "ok"}


def test_the_manuals_slurm_example_runs_through_a_stand_in(folder, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "batch.md").read_text()
    Path("slurm.py").write_text(re.search(r"```python\n(from dask_jobqueue.*?)```", page, re.DOTALL)[1])
    tools = {
        "sbatch": 'cp "$1" script.$$; setsid bash script.$$ &>log.$$ </dev/null & echo Submitted job $!',
        "scancel": 'kill -KILL -- "-$1"',
    }
    for name, body in tools.items():
        Path(name).write_text(f"#!/bin/bash\n{body}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS", repr(LOOPBACK))
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__WORKER_EXTRA_ARGS", repr(LOOPBACK_FLAGS))
    table_of("a", "b", "c")
    subprocess.run([sys.executable, "slurm.py"], check=True, timeout=240)
    assert [row["verdict"] for row in summary("cohort").values()] == ["ok"] * 3
    scripts = [script.read_text() for script in folder.glob("script.*")]
    assert len(scripts) == 2
    for words in ("#SBATCH --gres=gpu:1", "--nthreads 4", "tls://127.0.0.1:", "--host 127.0.0.1"):
        assert all(words in script for script in scripts)


@pytest.mark.parametrize(
    ("present", "device", "jobs", "expected"),
    [
        (["gpu:0", "gpu:1", "opencl-cpu:0"], "auto", 99, (["gpu:0", "gpu:1"], 16, 8)),
        (["gpu:0", "gpu:1"], "gpu:1", 99, (["gpu:1"], 32, 16)),
        (["gpu:0", "gpu:1"], "gpu", 1, (["gpu:0"], 1, 16)),
        (["gpu:0"], "native", 99, (["native"], 8, 16)),
        (["opencl-cpu:0"], "auto", 3, (["auto"], 3, 16)),
    ],
)
def test_there_is_a_worker_for_each_gpu(monkeypatch, present, device, jobs, expected):
    class Device(str):
        choices = staticmethod(lambda: [*present, "native"])

    monkeypatch.setattr(_local, "Device", Device)
    monkeypatch.setattr(_local, "distinct_gpus", lambda: [int(gpu[4:]) for gpu in present if gpu[0] == "g"])
    monkeypatch.setattr(_local, "host_memory", lambda: 1 << 40)
    monkeypatch.setattr("dask.system.CPU_COUNT", 16)
    assert _local.layout_for(jobs, device, 0, None) == _local.Layout(*expected)


@pytest.mark.parametrize(
    ("at_once", "expected"),
    [(None, (["gpu:0", "gpu:1"], 1, 8, 32 << 20)), (4, (["gpu:0", "gpu:1"], 4, 8, 8 << 20))],
)
def test_the_jobs_share_the_cap_on_memory(monkeypatch, at_once, expected):
    monkeypatch.setenv("WARPIX_HOST_MEMORY", "64M")
    monkeypatch.setattr(_local, "MEMORY_OF_A_JOB", 30 << 20)
    monkeypatch.setattr(_local, "distinct_gpus", lambda: [0, 1, 2])
    monkeypatch.setattr("dask.system.CPU_COUNT", 16)
    layout = _local.layout_for(99, "gpu", 0, at_once)
    assert layout == _local.Layout(*expected)
    with _local.local_workers(layout) as workers:
        assert workers[0]._environment["WARPIX_HOST_MEMORY"] == str(expected[3])


def test_a_cap_on_the_device_keeps_the_jobs_few(monkeypatch):
    monkeypatch.setenv("WARPIX_DEVICE_MEMORY", "1G")
    monkeypatch.setattr(_local, "distinct_gpus", lambda: [0])
    monkeypatch.setattr(_local, "host_memory", lambda: 1 << 40)
    monkeypatch.setattr("dask.system.CPU_COUNT", 16)
    assert _local.layout_for(99, "gpu", 0, None).jobs_per_worker == 4


TABLE = """\
name,fixed,moving,parameters,fixed_mask
Zoë 1,fixed.mha,"scans/é, 1.mha",affine.txt|rigid,mask.mha
"""
SEMICOLONS = TABLE.replace(",", ";").replace("; 1", ", 1")
SAVED = [
    *(TABLE.replace("\n", "\r\n").encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
    TABLE.replace("\n", "\r"),
    TABLE.replace("ë ", "e\u0308\xa0").replace("é", "e\u0301"),
    TABLE.replace("scans/", "scans\\"),
    TABLE.replace("|", " ; ").replace(",fixed", ", fixed"),
    TABLE.replace("fixed.mha", '"""fixed.mha"""'),
    TABLE.replace("name,fixed,", "NAME ,Fixed,").replace("fixed_mask", "Fixed Mask"),
    SEMICOLONS,
    SEMICOLONS.replace(";", "\t"),
    "sep=:\n" + SEMICOLONS.replace(";", ":"),
    'Study "7", March;\n,,\n' + TABLE.replace("\n", "\n,,,,\n \n"),
    "".join(f",{line},,\n" for line in TABLE.splitlines()),
    TABLE.replace("mask\n", 'mask,"age\n(years)"\n').replace("mask.mha", "mask.mha,71"),
    f"```csv\n{TABLE}```",
]


@pytest.mark.filterwarnings("ignore::warpix.JobWarning")
def test_tables_as_spreadsheets_save_them(run, mask):
    Path("scans").mkdir()
    shutil.copy("moving.mha", "scans/é, 1.mha")
    Path("jobs.csv").write_text(TABLE)
    assert run("jobs.csv")["Zoë 1"].finished
    for saved in SAVED:  # a job is skipped only if its row is the same
        Path("jobs.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        assert [(name, job.skipped) for name, job in run("jobs.csv").items()] == [("Zoë 1", True)], saved


@pytest.mark.parametrize("code", ["utf-8", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_only_a_table_that_is_not_unicode_gets_a_warning(tmp_path, code):
    (tmp_path / "jobs.csv").write_bytes("name,fixed,moving\nJOÃO,SÃO.mha,b.mha\n".encode(code))
    told = []
    (row,) = _table.read_rows(tmp_path / "jobs.csv", told.append)
    assert row.cells == {"name": "JOÃO", "fixed": "SÃO.mha", "moving": "b.mha"}
    assert ["windows-1252" in text for text in told] == ([True] if code == "cp1252" else [])


HEAD = "name,fixed,moving,parameters\na,fixed.mha,moving.mha,rigid\n"
BAD_NAMES = ["A", "a.", "..", "../b", "/b", "b\\c", ".b", "Summary.csv", "b\x1b[0m", '"b""c"', "b" * 256]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no header"),
        ("PK\x03\x04", "Save the sheet as CSV"),
        ("fixed,moving\n", "no jobs"),
        ("fixed,moving,Fixed\n", "line 1 has the column fixed twice"),
        ("Title\nfixed,moving,fixed_msk\n", "line 2, column 'fixed_msk': .* nearly the column fixed_mask"),
        (
            HEAD + "\nb,,moving.mha,|\n",
            "line 4, column fixed: the cell is empty.*\n.*line 4, column parameters",
        ),
        (HEAD + "b,fixed.mha,a,b.mha,rigid\n", "line 3, column 5"),
        (HEAD + 'b,"fixed.mha,moving.mha\nc,d,e\n', "line 3: a quotation mark"),
        (HEAD + 'b,"fixed\n.mha",moving.mha,rigid\n', "line 3, column fixed"),
        *((f"{HEAD}{name},fixed.mha,moving.mha,rigid\n", "line 3, column name") for name in BAD_NAMES),
    ],
    ids=lambda value: ascii(value[-40:]),
)
def test_a_faulty_table_begins_nothing(tmp_path, text, words):
    (tmp_path / "jobs.csv").write_text(text)
    with pytest.raises(warpix.Error, match=words):
        warpix.register_many(tmp_path / "jobs.csv", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["jobs.csv"]


def test_inputs_are_never_overwritten(run, folder):
    image = run(table_of("a"))["a"].image_file
    Path("link.mha").symlink_to(image)
    Path("header.mhd").write_text(f"ElementDataFile = {image}\n")
    Path("out/away").symlink_to(folder)
    shutil.copy("jobs.csv", "summary.csv")
    before = {path: path.read_bytes() for path in (image, Path("summary.csv"))}
    for moving in (image, "link.mha", "header.mhd"):
        with pytest.raises(warpix.Error, match=r"jobs\[1\], column moving: .* where the job a writes"):
            run([PAIR | {"name": "a"}, PAIR | {"moving": moving}], "rigid")
    for output in (".", "new/.."):
        with pytest.raises(warpix.Error, match="the summary would overwrite"):
            run("summary.csv", output=output)
    with pytest.raises(warpix.Error, match="is a link"):
        run(table_of("away"))
    assert {path: path.read_bytes() for path in before} == before


def test_python_callers_mistakes(run, moving):
    with pytest.raises(warpix.Error, match=r"jobs\[0\], column moving: .* is no path"):
        run([PAIR | {"moving": moving}], "rigid")
    with pytest.raises(TypeError, match=r"jobs\[0\] is a tuple"):
        run([("fixed.mha", "moving.mha")], "rigid")
    with pytest.warns(warpix.JobWarning, match="without effect: 'age'"):
        assert run([PAIR | {"age": 3, "initial": float("nan")}], "affine.txt")["0001"].verdict == "ok"
