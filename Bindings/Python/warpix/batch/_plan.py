"""From rows to jobs, with every check that needs no image.

A fault of the table stops everything. A file that is absent stops only its job.
"""

import functools
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import _core
from .._core import Error
from .._libraries import is_path
from .._parameters import Parameters, read_parameters, text_of, words_of
from ._inputs import files_in, files_of
from ._job import Job, Preset, Stage, folder_key_of, name_of_number
from ._summary import SUMMARY
from ._table import FILE_COLUMNS, TRUTH_COLUMNS, Row

MOST_SHOWN = 20
USUAL_PRESET = Preset(_core.DEFAULT_PRESET)


def _path_of(cell: Any, base: Path) -> Path:
    """As written if that exists, and else as Windows, macOS or a shell would have meant it."""
    if not is_path(cell):
        raise Error(
            f"this {type(cell).__name__} is no path. Workers read files, so save it and give its name."
        )
    text = os.fsdecode(cell)
    if re.search(r"[\x00-\x1f]", text):
        raise Error(f"{text!r} has a line break or another control character. Remove it.")
    meant = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (Path's raises for an unknown user)
    spellings = (text, meant, unicodedata.normalize("NFC", meant), unicodedata.normalize("NFD", meant))
    return base / next((spelling for spelling in spellings if os.path.lexists(base / spelling)), meant)


def presets_in(text: str) -> list[Preset]:
    """Of "rigid,affine". Empty unless it holds nothing else, as a file's name may have commas too."""
    names = [name.strip().lower() for name in text.split(",")]
    return list(map(Preset, names)) if set(names) <= set(_core.preset_names()) else []


def _stages_of(cell: Any, base: Path) -> tuple[Stage, ...]:
    def stage_of(stage: Any) -> Stage:
        if isinstance(stage, Mapping):
            text_of(stage)  # refuses what no parameter file can hold
            return {key: words_of(values) for key, values in stage.items()}
        is_preset = isinstance(stage, str) and stage.lower() in _core.preset_names()
        if is_preset and (isinstance(stage, Preset) or not (base / stage).is_file()):
            return str(stage.lower())
        return _path_of(stage, base)

    if isinstance(cell, str) and not os.path.lexists(base / cell):
        parts = [part.strip() for part in re.split(r"[|;\n]", cell) if part.strip()]
        cell = []
        for part in parts:
            cell += presets_in(part) if "," in part and presets_in(part) else [part]
    return tuple(map(stage_of, cell if isinstance(cell, list | tuple) else [cell]))


def _name_of(cell: object) -> str:
    name = unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ")
    # A transform file names its predecessor between quotation marks.
    if re.search(r'^\.|[/\\"\x00-\x1f\x7f-\x9f]', name) or name.casefold() == SUMMARY:
        raise Error(
            f"{name!r} cannot name a job's folder. Choose a name without slashes, quotation marks and "
            f"control characters, that does not start with a dot and is not {SUMMARY}."
        )
    if len(name.encode(errors="replace")) > 255:
        raise Error("the name is too long for a folder. Shorten it to 255 bytes.")
    return name


def _absence_of(path: Path) -> str:
    try:
        path.stat()
    except (OSError, ValueError) as problem:
        if re.search(r"/[A-Za-z]:/", str(path)):
            return f"{path} has a drive of Windows in it. Give the path that the file has on this machine."
        return f"cannot read {path}: {getattr(problem, 'strerror', problem)}. Check its name and its folder."
    return "" if path.is_file() or path.is_dir() else f"{path} is no regular file. Save it as one."


def _problem_of_stage(path: Path) -> str:
    if absence := _absence_of(path):
        return f"{absence} Put | between stages. The presets are {', '.join(_core.preset_names())}."
    try:
        read_parameters(path)
    except Error as problem:
        return str(problem)
    return ""


def _identity_of(path: Path) -> tuple[int, int] | None:
    """The same through links, second mounts and file systems that ignore case."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _endangered_inputs(jobs: Sequence[Job], output: Path, table: Path | None) -> Iterator[str]:
    identity_of = functools.cache(_identity_of)
    owners = {identity_of(job.folder): job for job in jobs if identity_of(job.folder)}
    inputs = {
        file: f"{job.place}, column {column}"
        for job in jobs
        for column, file in (*files_of(job), *files_in(job.truth.items()))
    }
    for file, place in (inputs | ({table.absolute(): str(table)} if table else {})).items():
        if not identity_of(file):
            continue
        if identity_of(file) == identity_of(output / SUMMARY):
            yield f"{place}: the summary would overwrite {file}. Rename it, or choose another output folder."
        real = file.resolve()
        for folder in (real, *real.parents, file.parent):
            if owner := owners.get(identity_of(folder)):
                yield (
                    f"{place}: the input {file} lies in the folder where the job {owner.name} writes. "
                    "Choose another output folder."
                )
                break


class _Planner:
    def __init__(self, table: Path | None, output: Path, parameters: Any, overrides: Parameters) -> None:
        self.faults: list[str] = []
        self._table, self._output = table and table.absolute(), output
        self._base = self._table.parent if self._table else Path.cwd()
        self._overrides = {key: words_of(values) for key, values in overrides.items()}
        self._places: dict[str, str] = {}
        self._problem_of_stage = functools.cache(_problem_of_stage)
        self._usual_stages = _stages_of(USUAL_PRESET if parameters is None else parameters, Path.cwd())
        for stage in self._usual_stages:
            if isinstance(stage, Path) and (problem := self._problem_of_stage(stage)):
                raise Error(f"The parameters for all jobs: {problem}")

    def _folder_of(self, cell: object, place: str) -> Path:
        name = _name_of(cell)
        first = self._places.setdefault(folder_key_of(name), place)
        if first != place:
            raise Error(
                f"{name!r} would share its folder with the job of {first}. Give each a name of its own."
            )
        folder = self._output / name
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise Error(f"{folder} is a link or a file. Remove it, or give the job another name.")
        return folder

    def job_of(self, row: Row, number: int) -> Job | None:
        if row.problem:
            self.faults.append(f"{row.place}, {row.problem}")
            return None
        folder, files, stages = self._output / name_of_number(number), {}, self._usual_stages
        faults, problems = {}, {}
        for column, cell in ({"fixed": None, "moving": None} | row.cells).items():
            try:
                if cell is None:
                    raise Error("the cell is empty. Name an image, or remove the row.")
                if (column, cell) == ("initial", _core.IDENTITY) and not (self._base / cell).exists():
                    files[column] = Path(cell)
                elif column in FILE_COLUMNS + TRUTH_COLUMNS:
                    files[column] = _path_of(cell, self._base)
                    problems[column] = _absence_of(files[column])
                elif column == "name":
                    folder = self._folder_of(cell, row.place)
                else:
                    stages = _stages_of(cell, self._base)
                    found = (self._problem_of_stage(stage) for stage in stages if isinstance(stage, Path))
                    problems[column] = next(filter(None, found), "")
            except (Error, OSError, UnicodeError) as fault:
                faults[column] = str(fault)
        for pair in (TRUTH_COLUMNS[:2], TRUTH_COLUMNS[2:]):
            for column, partner in (pair, pair[::-1]):
                if partner in row.cells and column not in row.cells:
                    faults[column] = f"the row has {partner} alone. Give both, or neither."
        if not stages and "parameters" not in faults:
            faults["parameters"] = "the job has none. Fill the cell, or give parameters for all jobs."
        self.faults += [f"{row.place}, column {column}: {text}" for column, text in faults.items()]
        placed = (f"{row.place}, column {column}: {text}" for column, text in problems.items() if text)
        if faults:
            return None
        return Job(
            row.place,
            self._table,
            folder,
            "name" in row.cells,
            {column: path for column, path in files.items() if column in FILE_COLUMNS},
            stages,
            self._overrides,
            " ".join(placed),
            truth={column: path for column, path in files.items() if column in TRUTH_COLUMNS},
        )


def _refuse(faults: list[str]) -> None:
    if len(faults) > MOST_SHOWN:
        faults[MOST_SHOWN:] = [f"And {len(faults) - MOST_SHOWN} more."]
    if faults:
        raise Error("\n".join(faults))


def plan_jobs(
    rows: Sequence[Row],
    table: Path | None,
    output: Path,
    parameters: Any,
    overrides: Parameters,
    warn: Callable[[str], None],
) -> list[Job]:
    """Paths in rows start from the table's folder, and all others from the working folder."""
    planner = _Planner(table, output, parameters, overrides)
    jobs = [job for number, row in enumerate(rows, 1) if (job := planner.job_of(row, number))]
    _refuse(planner.faults)
    if parameters is not None and rows and all("parameters" in row.cells for row in rows):
        warn(
            "The parameters for all jobs have no effect, as each row has its own. Empty its cell to use them."
        )
    return jobs


def check_inputs_survive(jobs: Sequence[Job], output: Path, table: Path | None) -> None:
    _refuse(list(_endangered_inputs(jobs, output, table)))
