"""One pair on Dask, with real schedulers and workers on the loopback interface."""

import asyncio
import os
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from distributed import Client, Security
from test_batch import cluster_of
from tornado.iostream import SSLIOStream
from warpix.batch import _piece

REGISTER = ["warpix", "register", "fixed.mha", "moving.mha"]

# In every new process. The first worker that comes to its second task dies in it.
SABOTAGE = """
import os, signal, sys
if "warpix.batch._worker" in sys.orig_argv:
    import warpix.batch._piece as module

    class RemoteJob(module.RemoteJob):
        def answer(self, *arguments):
            with open("tasks", "a+") as file:
                print(os.getpid(), file=file, flush=True)
                file.seek(0)
                if file.read().split().count(str(os.getpid())) == 2 and not os.path.exists("killed"):
                    open("killed", "w").close()
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().answer(*arguments)

    module.RemoteJob = RemoteJob
"""


def run(*arguments):
    return subprocess.run([*REGISTER, *arguments], capture_output=True, text=True, check=False)


def pixels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path)).astype(float)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A pair that takes the path of large ones, and its folder without a scheduler."""
    folder = tmp_path_factory.mktemp("pair")
    noise = np.random.default_rng(1).normal(size=(600, 620))
    scene = sitk.SmoothingRecursiveGaussian(sitk.GetImageFromArray(noise), 2) * 4000 + 5000
    y, x = np.mgrid[:600, :620]
    field = sitk.GetImageFromArray(np.stack([2 * np.sin(y / 25), 2 * np.cos(x / 30)], -1), isVector=True)
    warped = sitk.Resample(scene, sitk.DisplacementFieldTransform(field), sitk.sitkBSpline, 5000)
    for name, image in (("fixed", warped), ("moving", scene)):
        sitk.WriteImage(sitk.Cast(image, sitk.sitkUInt16), folder / f"{name}.mha")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WARPIX_DEVICE", "native")
        patch.setenv("WARPIX_HOST_MEMORY", "16M")
        done = run("-o", "alone")
        assert done.returncode == 0 and "blocks" in done.stdout, done.stdout + done.stderr
        yield folder / "alone"


@pytest.fixture(scope="module")
def client():
    """Its workers are in this process, which makes it quick."""
    with cluster_of(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def tamper(monkeypatch, change):
    """Every task passes through change() on its way to the core."""

    class RemoteJob(_piece.RemoteJob):
        def answer(self, task, *rest):
            return super().answer(change(task) or task, *rest)

    monkeypatch.setattr(_piece, "RemoteJob", RemoteJob)


def assert_same_as(alone, output):
    assert {path.name for path in Path(output).iterdir()} == {path.name for path in alone.iterdir()}
    assert Path(output, "field.1.mha").read_bytes() == (alone / "field.1.mha").read_bytes()
    assert abs(pixels(f"{output}/result.1.mha") - pixels(alone / "result.1.mha")).max() <= 1


def test_two_local_workers_give_the_same_although_one_is_killed(alone, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = run("-o", "two", "--scheduler", "local:2")
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    assert Path("killed").exists() and len(set(Path("tasks").read_text().split())) > 1
    assert_same_as(alone, "two")
    assert "The result image, on workers, was computed" in Path("two/elastix.log").read_text()


def test_a_run_that_ends_by_an_error_goes_on_from_its_finished_blocks(alone, client, monkeypatch):
    tasks = []

    def fail_once(task):
        tasks.append(task)
        if len(tasks) == 5:  # the workers have four threads, so one has ended
            raise warpix.Error("The disk is gone.")

    tamper(monkeypatch, fail_once)
    client.write_scheduler_file("scheduler.json")
    done = run("-o", "again", "--scheduler", "scheduler.json")
    assert done.returncode == 1 and "On a worker: The disk is gone." in done.stderr
    warpix.register("fixed.mha", "moving.mha", output="again", scheduler=client.scheduler.address)
    assert "Going on from" in Path("again/elastix.log").read_text()
    assert_same_as(alone, "again")


def test_arrays_and_an_initial_transform_reach_the_workers(alone, client, monkeypatch):
    fixed, moving = (pixels(f"{name}.mha") for name in ("fixed", "moving"))
    initial = warpix.Transform.load(alone / "TransformParameters.0.txt")
    options = {"fixed_mask": np.ones_like(fixed), "initial": initial, "spacing": 1}
    tasks = []
    tamper(monkeypatch, tasks.append)
    held = client.persist(dask.array.from_array(moving, 320))
    with dask.config.set(scheduler=client.get):
        spread = warpix.register(fixed, held, scheduler=client, **options)
    points = np.random.default_rng(0).uniform(0, 600, (99, 2))
    expected = warpix.register(fixed, dask.array.from_array(moving, 320), **options).transform.map_points(
        points
    )
    assert tasks and np.array_equal(spread.transform.map_points(points), expected)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda task: task.replace(warpix.__version__.encode(), b"9" * len(warpix.__version__), 1), "in 999"),
        (lambda task: task.replace(b"moving.mha", b"absent.mha"), "absent.mha is not there"),
        (lambda _: os.utime("moving.mha", (0, 0)), "moving.mha is not the one"),
    ],
)
def test_a_worker_with_another_version_or_other_inputs_is_an_error(alone, client, monkeypatch, change, words):
    tamper(monkeypatch, change)
    with pytest.raises(warpix.Error, match=words):
        warpix.register("fixed.mha", "moving.mha", scheduler=client)


@pytest.mark.parametrize(("scheduler", "words"), [("absent.json", "no file"), ("local:0", "no number")])
def test_a_wrong_scheduler_begins_nothing(alone, scheduler, words):
    with pytest.raises(warpix.Error, match=words):
        warpix.register("fixed.mha", "moving.mha", output="never", scheduler=scheduler)
    assert not Path("never").exists()


def test_a_broken_connection_leaves_the_others_open():
    """It takes OpenSSL 3.4 or later to fail."""
    security = Security.temporary()
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("client")["ssl_context"]

    def connection():
        ours, theirs = socket.socketpair()
        with ThreadPoolExecutor() as pool:
            peer = pool.submit(client.wrap_socket, theirs)
            return server.wrap_socket(ours, server_side=True), peer.result()

    async def write_in_vain():
        stream = SSLIOStream(broken)
        stream._ssl_accepting = False
        with pytest.raises(OSError, match="closed"):
            await stream.write(b"lost")

    (broken, gone), (sound, peer) = connection(), connection()
    gone.close()
    asyncio.run(write_in_vain())
    with sound, peer, pytest.raises(ssl.SSLWantReadError):
        sound.setblocking(False)
        sound.recv(1)
