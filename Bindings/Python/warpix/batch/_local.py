"""The workers of the local cluster.

Dask's nannies start theirs by multiprocessing, which runs the user's script again in each, and hands them the
terminal's Ctrl-C. These are plain child processes.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice

from .._core import MEMORY_OF_A_JOB, Device, device_or_auto, distinct_gpus, host_memory, usual_jobs_at_once

MOST_FALSE_STARTS = 3


@dataclass(frozen=True)
class Layout:
    devices: list[str]  # a worker for each
    jobs_per_worker: int
    threads_per_worker: int
    memory_per_job: int | None = None  # its share of WARPIX_HOST_MEMORY

    @property
    def names(self) -> str:
        return ", ".join(self.devices).replace("auto", "native")  # "auto" is left only without a GPU


def layout_for(
    jobs: int,
    device: str | None,
    threads: int,
    jobs_per_worker: int | None,
    workers: int = 0,
    most_per_worker: int = sys.maxsize,
) -> Layout:
    """By default there is a worker for each GPU. More than that share them."""
    from dask.system import CPU_COUNT  # heeds control groups

    choice = device_or_auto(device)
    memory = host_memory()
    room = max(1, memory // MEMORY_OF_A_JOB)  # for so many jobs at once
    devices = [f"gpu:{gpu}" for gpu in distinct_gpus()] if choice in ("auto", "gpu") else []
    if not devices and choice != "native" and choice not in Device.choices():
        Device(choice)  # explains a wrong choice once, where each job would fall back to the CPU
    devices = list(islice(cycle(devices or [choice]), workers or min(len(devices) or 1, jobs, room)))
    threads = max(1, min(threads or CPU_COUNT, CPU_COUNT) // len(devices))
    if jobs_per_worker is None:
        jobs_per_worker = usual_jobs_at_once(devices[0].startswith("gpu"), threads, memory // len(devices))
    jobs_per_worker = min(jobs_per_worker, jobs, most_per_worker)
    share = max(1, memory // min(jobs, jobs_per_worker * len(devices)))
    return Layout(devices, jobs_per_worker, threads, share if os.environ.get("WARPIX_HOST_MEMORY") else None)


class LocalWorker:
    """A process, which is started again whenever it dies."""

    def __init__(self, device: str, layout: Layout, scratch: str) -> None:
        self.trouble = ""  # why it has given up
        jobs_at_once = str(layout.jobs_per_worker)
        self._command = [sys.executable, "-P", "-m", f"{__package__}._worker", jobs_at_once, scratch]
        self._environment = os.environ | {
            "WARPIX_DEVICE": device,
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path))),
            "WARPIX_HOST_MEMORY": str(layout.memory_per_job or ""),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._lock = threading.Lock()
        self._is_closed = False
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            self._command, bufsize=0, stdin=pipe, stdout=pipe, env=self._environment, start_new_session=True
        )

    def join_scheduler(self, address: str, security: object) -> None:
        """The credentials go through the pipe, since all users can see a command line."""
        invitation = pickle.dumps((address, security))
        threading.Thread(target=self._keep_alive, args=(invitation,), daemon=True).start()

    def _keep_alive(self, invitation: bytes) -> None:
        false_starts = 0
        while True:
            with self._process as process:
                assert process.stdin and process.stdout
                with suppress(BrokenPipeError):
                    process.stdin.write(invitation)
                false_starts = 0 if b"ready" in process.stdout.read() else false_starts + 1
            with self._lock:
                if self._is_closed:
                    return
                try:
                    if false_starts == MOST_FALSE_STARTS:
                        raise OSError(f"it ends with status {process.returncode}")
                    self._process = self._start()
                except OSError as problem:
                    self.trouble = f"A worker does not start: {problem}. See its messages above."
                    return

    def close(self) -> None:
        """Results are renamed into place, so a kill spoils none."""
        with self._lock:
            self._is_closed = True
            self._process.kill()
        self._process.wait()


@contextmanager
def local_workers(layout: Layout) -> Iterator[list[LocalWorker]]:
    with tempfile.TemporaryDirectory(prefix="warpix-") as scratch, ExitStack() as stack:
        workers = (LocalWorker(device, layout, scratch) for device in layout.devices)
        yield [stack.enter_context(closing(worker)) for worker in workers]
