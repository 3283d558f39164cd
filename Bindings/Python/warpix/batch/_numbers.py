"""The folders of rows without a name.

A row's position says nothing of which job it is: rows are inserted and sorted, and every table has a first
one. So a row goes where its job is recorded, and takes the number of its position only if that is free.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ._job import Job, folder_key_of, name_of_number
from ._locks import STARTS
from ._record import RECORD, Record, read_record, row_of, stamps_of_results, table_of


def _pair_of(row: dict[str, Any]) -> tuple[str, str]:
    return str(row["fixed"]), str(row["moving"])


@dataclass(frozen=True)
class Identity:
    """What tells a job without a name from others, as its record would have it."""

    row: dict[str, Any]
    table: str

    @classmethod
    def of(cls, job: Job) -> "Identity":
        return cls(row_of(job), table_of(job))

    def is_row_of(self, record: Record) -> bool:
        return record.row == self.row

    def may_replace(self, record: Record) -> bool:
        """The same row, or the same images in the same table, whose settings may have changed."""
        is_same_table = record.table in (None, self.table)
        return self.is_row_of(record) or (is_same_table and _pair_of(record.row) == _pair_of(self.row))


def _is_free(folder: Path) -> bool:
    """Results without a record are those of a killed job if one has started here, and else somebody's own."""
    if not os.path.lexists(folder):
        return True
    if folder.is_symlink() or not folder.is_dir() or os.path.lexists(folder / RECORD):
        return False
    return (folder / STARTS).exists() or not stamps_of_results(folder)


def numbered(jobs: Sequence[Job], output: Path, warn: Callable[[str], None]) -> list[Job]:
    """The jobs come with the folders of their positions."""
    waiting = {position: job for position, job in enumerate(jobs) if not job.is_named}
    if not waiting:
        return list(jobs)
    placed = list(jobs)
    taken = {folder_key_of(job.name) for job in jobs if job.is_named}

    def place(position: int, name: str) -> None:
        taken.add(name)
        placed[position] = replace(waiting.pop(position), folder=output / name)

    records: defaultdict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for folder in sorted(output.iterdir()):
        if folder.name.isdecimal() and not folder.is_symlink() and (record := read_record(folder)):
            records[_pair_of(record.row)][folder.name] = record
    identities = {position: Identity.of(job) for position, job in waiting.items()}
    # The surest claims come first, since a table may have the same images in several rows.
    for fits, may_move in itertools.product((Identity.is_row_of, Identity.may_replace), (False, True)):
        for position, job in list(waiting.items()):
            own = identities[position]
            for name, record in records[_pair_of(own.row)].items():
                if name not in taken and (may_move or name == job.name) and fits(own, record):
                    place(position, name)
                    break

    for position, job in list(waiting.items()):
        if job.name not in taken and _is_free(job.folder):
            place(position, job.name)
    spare = (name for name in map(name_of_number, itertools.count(1)) if name not in taken)
    for position in list(waiting):
        place(position, next(name for name in spare if not os.path.lexists(output / name)))

    if moved := [now for now, then in zip(placed, jobs, strict=True) if now.name != then.name]:
        warn(
            f"{moved[0].place} has the folder {moved[0].name} and not its row's number, since earlier jobs "
            f"keep their folders. That holds for {len(moved)} of the rows. Take the folders from the "
            "summary, or name the jobs."
        )
    return placed
