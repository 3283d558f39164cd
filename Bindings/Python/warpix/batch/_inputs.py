"""The files that a job reads, and whether they have changed."""

import functools
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from .._core import Error
from .._parameters import read_parameters
from ._job import Job

Stamp: TypeAlias = tuple[int, ...]
DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)[ \t]*(.*?)\s*$", re.MULTILINE | re.IGNORECASE)


def is_whole(path: Path) -> bool:
    """A file, or a Zarr folder, whose files are too many to be listed."""
    return path.is_file() or any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def stamp_of(path: Path) -> Stamp:
    """Cheap. It starts with the size. It changes with the content, but on a copy too."""
    if path.is_dir():
        return tuple(map(sum, zip(*map(stamp_of, _files_below(path)), strict=True)))
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@functools.lru_cache(maxsize=4096)
def digest_of(path: Path, stamp: Stamp) -> str:
    """The stamp is for the cache, by which a cohort's atlas is read once."""
    if path.is_dir():
        parts = ((part.relative_to(path), digest_of.__wrapped__(part, ())) for part in _files_below(path))
        return hashlib.sha256(os.fsencode("".join(f"{name} {own}\n" for name, own in parts))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=4096)
def _names_in(path: Path, stamp: Stamp) -> list[str]:
    """A transform file names its predecessor and its field, and a parameter file its rigidity images."""
    try:
        entries = read_parameters(path)
    except Error:  # the file is of another kind, or the job explains it
        return []
    return [name for key in entries if key.endswith(("FileName", "ImageName")) for name in entries[key]]


def _parts_of(path: Path, has_keys: bool) -> list[Path]:
    if path.is_dir():
        return [] if is_whole(path) else sorted(part for part in path.iterdir() if part.is_file())
    if pair := re.fullmatch(r"(.*)\.(hdr|img)(\.gz)?", path.name):
        return [path.with_name(pair[1] + ending) for ending in (".hdr", ".img", ".hdr.gz", ".img.gz")]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        with path.open("rb") as file:
            header = file.read(1 << 20)
        if not (entry := DATA_FILE.search(header)) or entry[1].upper() == b"LOCAL":
            return []
        if b"%" in entry[1]:  # a numbered file for each slice
            return sorted(path.parent.glob(re.sub(r"%\d*d", "*", os.fsdecode(entry[1].split()[0]))))
        names = header[entry.end() :].split(b"\n") if entry[1].startswith(b"LIST") else [entry[1]]
        return [path.parent / os.fsdecode(name.strip()) for name in names if name.strip()]
    named = map(Path, _names_in(path, stamp_of(path)) if has_keys else [])
    places = ((name.absolute(), path.parent / name, path.parent / name.name) for name in named)
    return [place for choices in places for place in choices if place.is_file()]


def files_of(job: Job) -> Iterator[tuple[str, Path]]:
    """Those that its registration reads."""
    stages = (("parameters", stage) for stage in job.stages if isinstance(stage, Path))
    return files_in([*job.files.items(), *stages])


def files_in(cells: Iterable[tuple[str, Path]]) -> Iterator[tuple[str, Path]]:
    """Each that exists, with its column. A folder of slices counts, and so do its files."""
    waiting = list(cells)
    seen = set()
    while waiting:
        column, path = waiting.pop()
        try:
            if not (path.is_file() or path.is_dir()) or (entry := path.parent.resolve() / path.name) in seen:
                continue
            seen.add(entry)
            yield column, path
            waiting += [(column, part) for part in _parts_of(path, column in ("initial", "parameters"))]
        except (OSError, ValueError, NotImplementedError):
            continue  # the job explains what it cannot read
