"""The table of all jobs' verdicts."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from .. import _core
from .._core import Error
from ._job import RESULT_FILES, SCORES, JobResult
from ._record import read_record, result_in
from ._scores import with_scores

Line: TypeAlias = tuple[Mapping[str, object], JobResult]  # a job's inputs by column, and its result
SUMMARY = "summary.csv"
TITLES = ("name", "verdict", "message", "device", "seconds", "fixed", "moving", *RESULT_FILES)
# Where semicolons separate, a cell begins after each, even between quotation marks. East Asia has wide signs.
FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def _cell_of(value: object) -> str:
    """On one line, and with the apostrophe by which a spreadsheet knows that text is no formula."""
    text = " ".join(("" if value is None else str(value)).replace("\t", " ").splitlines())
    text = FORMULA.sub(r"\1'", text)
    # The module csv cannot be told to quote semicolons.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"]', text) else text


def check_summary_replaceable(output: Path) -> None:
    """Its titles tell warpix's own, even after a spreadsheet has saved it."""
    path = output / SUMMARY
    if not path.exists():
        return
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            header = file.readline(1000)
        titles = tuple(re.findall(r"\w+", header))
        if not header or (titles[: len(TITLES)] == TITLES and set(titles[len(TITLES) :]) <= SCORES.keys()):
            return
    raise Error(
        f"The summary would overwrite {path}, which is not as warpix writes it. Rename it, or choose another "
        "output folder."
    )


def lines_of_other_jobs(output: Path, names: Collection[str]) -> Iterator[Line]:
    """The finished jobs that the folder holds besides those named."""
    for folder in sorted(output.iterdir()):
        record = None if folder.name in names or folder.is_symlink() else read_record(folder)
        if record and (result := result_in(folder, record, skipped=True)):
            images = {key: folder.resolve() / str(record.row[key]) for key in ("fixed", "moving")}
            yield (
                {key: os.path.normpath(path) for key, path in images.items()},
                with_scores(result, folder, record),
            )


def in_utf8(text: str) -> str:
    """Which a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    _core.write_text(path, in_utf8("\n".join([*lines, ""])))


def write_summary(output: Path, lines: Sequence[Line]) -> None:
    """A score has its column only if some job has that score."""
    scores = (title for title in SCORES if any(getattr(result, title) is not None for _, result in lines))
    titles = (*TITLES, *scores)
    text = [",".join(titles)]
    for inputs, result in lines:
        values = {**vars(result), **inputs}
        for title in RESULT_FILES:
            values[title] = values[title] and f"{result.name}/{values[title].name}"
        text.append(",".join(_cell_of(values[title]) for title in titles))
    write_lines(output / SUMMARY, text)
