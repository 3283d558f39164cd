"""job.json, which a job writes last, and by which a later run knows that it is finished.

A rerun works in place, and the registration replaces the results only at its end. So the record stays true
until then. For a kill just after that, .replacing holds the stamps that the results had before the rerun.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from .. import _core
from .._core import Error
from ._inputs import digest_of, files_of, is_whole, stamp_of
from ._job import RESULT_FILES, Job, JobResult

RECORD = "job.json"
VERSION = 2  # a record without one is of version 1, which lacks the table and the checksums
REPLACING = ".replacing"
RESULT = re.compile(r"TransformParameters\.\d+\.(txt|toml)|(result|field)\.\d+\.\w+(\.\w+)?")
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Record:
    """Its paths start from the job's folder, so that a study may move as a whole."""

    row: dict[str, Any]
    inputs: dict[str, dict[str, Any]]  # the stamp and the sha256 of each
    outputs: dict[str, int]  # their sizes
    result: dict[str, Any]
    files: dict[str, str]
    table: str | None = None  # "" for dictionaries, and None if unknown
    checksums: dict[str, str] = field(default_factory=dict)  # tell the transform from another of its size
    scores: dict[str, Any] = field(default_factory=dict)  # see _scores.py


def near(path: Path, job: Job) -> str:
    if not path.is_absolute():
        return str(path)
    return os.path.relpath(path.resolve(), job.folder.parent.resolve() / job.name)


def row_of(job: Job) -> Any:
    row: dict[str, object] = {column: near(path, job) for column, path in job.files.items()}
    row["parameters"] = [near(stage, job) if isinstance(stage, Path) else stage for stage in job.stages]
    if job.overrides:
        row["overrides"] = job.overrides
    if job.reading:
        row["reading"] = job.reading
    return json.loads(json.dumps(row))


def table_of(job: Job) -> str:
    return near(job.table, job) if job.table else ""


def whole_files(files: Iterable[tuple[str, Path]], job: Job) -> dict[str, Path]:
    """By their names in a record."""
    return {near(path, job): path for _, path in files if is_whole(path)}


def describe_inputs(job: Job) -> dict[str, Any]:
    """For before the work, so that a file which changes meanwhile counts as changed."""
    return described(whole_files(files_of(job), job))


def described(files: Mapping[str, Path]) -> dict[str, Any]:
    inputs = {}
    for name, path in files.items():
        stamp = stamp_of(path)
        inputs[name] = {"stamp": stamp, "sha256": digest_of(path, stamp)}
    return inputs


def stamps_of_results(folder: Path) -> dict[str, list[int]]:
    results = (path for path in folder.iterdir() if RESULT.fullmatch(path.name) and is_whole(path))
    return {path.name: list(stamp_of(path)) for path in results}


def _checksum_of(path: Path) -> str:
    return digest_of(path, stamp_of(path))


def _json_in(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def read_record(folder: Path) -> Record | None:
    """None if it is absent, damaged or not for this warpix."""
    try:
        stored = _json_in(folder / RECORD)
        record = Record(**{key.name: stored[key.name] for key in fields(Record) if key.name in stored})
        if stored.get("version", 1) <= VERSION and record.row.keys() >= {"fixed", "moving"}:
            return record
    except DAMAGE:
        pass
    return None


def _check_replaceable(path: Path) -> None:
    if not (stored := _json_in(path)):
        return
    if not isinstance(stored, dict) or not stored.keys() & {"row", "inputs", "outputs"}:
        raise Error(f"{path} is not warpix's, and the job would replace it. Rename it or the job.")
    if stored.get("version", 1) not in range(VERSION + 1):
        raise Error(f"{path} is from a newer warpix. Use that one, or give the job another name.")


def _is_half_replaced(folder: Path) -> bool:
    return (folder / REPLACING).exists() and _json_in(folder / REPLACING) != stamps_of_results(folder)


@contextmanager
def replacing_results(folder: Path) -> Iterator[dict[str, list[int]]]:
    """Gives the stamps of the results that are there now."""
    _check_replaceable(folder / RECORD)
    before, mark = stamps_of_results(folder), folder / REPLACING
    if (folder / RECORD).exists() and not mark.exists():
        _core.write_text(mark, json.dumps(before))
    try:
        yield before
    except Error:
        if not _is_half_replaced(folder):
            mark.unlink(missing_ok=True)
        raise
    mark.unlink(missing_ok=True)


def write_record(job: Job, inputs: dict[str, Any], before: dict[str, list[int]], result: JobResult) -> None:
    """A file that is as it was `before` is not this run's, whatever its name."""
    written = [name for name, stamp in stamps_of_results(job.folder).items() if stamp != before.get(name)]
    record = Record(
        row_of(job),
        inputs,
        {name: stamp_of(job.folder / name)[0] for name in written},
        {key: getattr(result, key) for key in ("verdict", "message", "device", "seconds")},
        {key: path.name for key in RESULT_FILES if (path := getattr(result, key))},
        table_of(job),
        {path.name: _checksum_of(path) for path in [result.transform_file] if path},
    )
    save_record(job.folder, record)


def save_record(folder: Path, record: Record) -> None:
    _core.write_text(folder / RECORD, json.dumps({"version": VERSION} | vars(record), indent=1) + "\n")


def result_in(folder: Path, record: Record, *, skipped: bool) -> JobResult | None:
    """None unless the folder still holds the results that the record tells of."""
    try:
        if (
            not _is_half_replaced(folder)
            and all(stamp_of(folder / name)[0] == size for name, size in record.outputs.items())
            and all(_checksum_of(folder / name) == checksum for name, checksum in record.checksums.items())
        ):
            files: dict[str, Any] = {key: folder / name for key, name in record.files.items()}
            return JobResult(folder.name, **record.result, **files, skipped=skipped)
    except DAMAGE:
        pass
    return None


def are_unchanged(files: Mapping[str, Path], then: dict[str, Any]) -> bool:
    """Since they were described."""
    return files.keys() == then.keys() and all(
        path.exists()
        and (list(stamp_of(path)) == then[name]["stamp"] or _checksum_of(path) == then[name]["sha256"])
        for name, path in files.items()
    )


def recorded_result(job: Job, *, skipped: bool) -> JobResult | None:
    """None unless this very job ran to its end, on the files as they are now, and its results are there."""
    try:
        if (
            (record := read_record(job.folder))
            and record.row == row_of(job)
            and are_unchanged(whole_files(files_of(job), job), record.inputs)
        ):
            return result_in(job.folder, record, skipped=skipped)
    except DAMAGE:
        pass
    return None
