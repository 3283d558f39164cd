"""A worker of the local cluster. It reads its way to the scheduler from stdin, and ends when stdin does."""

import asyncio
import logging
import os
import pickle
import sys
import threading
from contextlib import suppress

from .._core import Device, Error


def _open_device() -> None:
    """It stays open for the jobs, which also explain any trouble."""
    with suppress(Error):
        Device()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


async def _serve(jobs_at_once: int, scratch: str) -> None:
    # Dask loads while the device opens and the scheduler starts.
    import dask.config

    from . import _task  # noqa: F401
    from ._cluster import private_worker

    logging.disable(logging.ERROR)
    dask.config.set({"distributed.worker.profile.enabled": False})
    try:
        address, security = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    threading.Thread(target=_end_with_parent, daemon=True).start()
    async with private_worker(address, security, jobs_at_once, scratch) as worker:
        print("ready", flush=True)
        await worker.finished()


def main() -> None:
    threading.Thread(target=_open_device).start()
    asyncio.run(_serve(int(sys.argv[1]), sys.argv[2]))


if __name__ == "__main__":
    main()
