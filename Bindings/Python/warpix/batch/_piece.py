"""What a worker does for a block of a pair, or for a tile of its result."""

import pickle
import threading
from contextlib import nullcontext
from typing import Any

from dask.system import CPU_COUNT
from distributed import get_worker, worker_client

from .._core import RemoteJob
from . import _tls  # noqa: F401

# A worker's pieces. One is read while another has the GPU; more would only take memory.
MOST_AT_ONCE = 4


class Pair:
    """Dask gives each worker one copy, and keeps that until the registration ends. It opens the inputs once.

    values: pickled functions, which give the inputs that are no files. Only workers need their libraries.
    has_futures: whether the cluster itself holds some of their pixels.
    """

    def __init__(self, values: bytes, has_futures: bool, device: str | None, threads: int) -> None:
        self._values, self._has_futures, self._device, self._threads = values, has_futures, device, threads
        self._lock = threading.Lock()
        self._job: RemoteJob | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Pair, (self._values, self._has_futures, self._device, self._threads)

    def answer(self, task: bytes) -> bytes:
        threads = max(1, (self._threads or CPU_COUNT) // min(get_worker().state.nthreads, MOST_AT_ONCE))
        # Reading those takes further tasks, for which this one must free its thread.
        with worker_client() if self._has_futures else nullcontext():
            return self._opened().answer(task, self._device, threads)

    def _opened(self) -> RemoteJob:
        with self._lock:
            if self._job is None:
                self._job = RemoteJob([make() for make in pickle.loads(self._values)])
            return self._job
