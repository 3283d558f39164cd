"""One batch at a time in a cohort's folder, and one worker at a time in a job's."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._core import Error

BUSY = ".warpix-batch.lock"  # a file, since a lock on the folder itself does not reach other machines
STARTS = ".starts"


@contextmanager
def holding_cohort(output: Path) -> Iterator[None]:
    """The lock ends with the process, so a killed batch leaves the folder free."""
    with (output / BUSY).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A batch that has just ended may have removed the file that is open here.
            is_free = os.path.samestat(os.fstat(file.fileno()), (output / BUSY).stat())
        except (BlockingIOError, FileNotFoundError):
            is_free = False
        except OSError:  # some file servers have no locks
            is_free = True
        if not is_free:
            raise Error(f"Another batch is running in {output}. Wait for its end, or choose another folder.")
        try:
            yield
        finally:
            (output / BUSY).unlink(missing_ok=True)


@contextmanager
def holding_job(folder: Path) -> Iterator[BinaryIO]:
    """Gives the file of starts. Waits for a worker that is still at the job, as after Ctrl-C on a cluster."""
    folder.mkdir(exist_ok=True)
    with (folder / STARTS).open("a+b", buffering=0) as starts:
        with suppress(OSError):  # as above
            fcntl.flock(starts, fcntl.LOCK_EX)
        starts.seek(0)
        try:
            yield starts
        finally:
            starts.truncate(0)
