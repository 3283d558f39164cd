"""Rows, from a table as spreadsheets save it or from dictionaries."""

import csv
import difflib
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core import Error

FILE_COLUMNS = ("fixed", "moving", "fixed_mask", "moving_mask", "fixed_points", "moving_points", "initial")
TRUTH_COLUMNS = ("fixed_landmarks", "moving_landmarks", "fixed_labels", "moving_labels")
COLUMNS = ("name", *FILE_COLUMNS, "parameters", *TRUTH_COLUMNS)
LARGEST_TABLE = 1 << 28
# Of OpenDocument and Excel's newer files, and of its older ones.
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Record = tuple[int, list[str]]  # the index of a row's first line, and its cells


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Any]  # those that are not empty
    problem: str = ""


def _letters_of(title: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(title)).casefold())


def _column_of(title: object) -> str | None:
    return next((column for column in COLUMNS if _letters_of(column) == _letters_of(title)), None)


def _check_titles(titles: Sequence[object], place: str, warn: Callable[[str], None]) -> None:
    """A cohort's table has columns of its own, such as age. A misspelt mask must not pass for one."""
    columns = [_column_of(title) for title in titles]
    for column in COLUMNS:
        if columns.count(column) > 1:
            raise Error(f"{place} has the column {column} twice. Keep one.")
    absent = {_letters_of(column): column for column in COLUMNS if column not in columns}
    others = [title for title, column in zip(titles, columns, strict=True) if not column]
    for title in others:
        for near in difflib.get_close_matches(_letters_of(title), absent, 1, 0.8):
            raise Error(
                f"{place}, column {title!r}: this is nearly the column {absent[near]}. "
                "Spell it so, or give it a title that is less alike."
            )
    if others:
        warn(f"{place}: columns without effect: {', '.join(map(repr, others))}. Known: {', '.join(COLUMNS)}.")


def _trimmed(cell: str) -> str:
    """Windows's "Copy as path" adds quotation marks, and web pages add marks of no width."""
    cell = re.sub(r"^[\s\0\u200b\u200e\u202a\ufeff]+|[\s\0\u200b\u200e\u202c\ufeff]+$", "", cell)
    return re.sub(r'^["“„]([^"]*)["”“]$', r"\1", cell)


def _text_of(table: Path, warn: Callable[[str], None]) -> str:
    from bs4.dammit import UnicodeDammit  # here, so that importing warpix stays quick

    try:
        with table.open("rb") as file:
            data = file.read(LARGEST_TABLE)
    except OSError as problem:
        raise Error(f"Cannot read {table}: {problem.strerror}. Check its name and permissions.") from None
    if data.startswith(WORKBOOK_MARKS) or len(data) == LARGEST_TABLE:
        raise Error(f"{table} is not a table in plain text. Save the sheet as CSV.")
    # Libraries that guess from the letters take UTF-8 with names such as JOÃO for Windows-1252.
    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"])
    if not str(text.original_encoding or "utf").startswith("utf"):
        warn(f"{table} is read as {text.original_encoding}. If names look wrong, save it as CSV UTF-8.")
    return text.unicode_markup or ""


def _records(table: Path, lines: Sequence[str], first: int, separator: str, strict: bool) -> Iterator[Record]:
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=strict)
    start = first
    try:
        for cells in reader:
            yield start, [_trimmed(cell) for cell in cells]
            start = first + reader.line_num
    except csv.Error:
        raise Error(
            f"{table}, line {start + 1}: a quotation mark is stray or unpaired. "
            "Put one at each end of its cell, and double those inside."
        ) from None


def _is_header(cells: Sequence[str]) -> bool:
    return {"fixed", "moving"} <= set(map(_letters_of, cells))


def _find_header(lines: Sequence[str], table: Path) -> tuple[int, str]:
    """The header tells the separator too. What stands above it is a title."""
    declared = re.match(r'"?sep=([^"\n])', lines[0], re.IGNORECASE) if lines else None
    for separator in f"{declared[1] if declared else ''},;\t ":
        try:
            for line, cells in _records(table, lines[:1000], 0, separator, strict=False):
                if _is_header(cells):
                    return line, separator
        except (Error, ValueError):
            continue
    raise Error(
        f"{table} has no header with the columns fixed and moving. Begin it with a line such as "
        "name,fixed,moving,parameters and save it as CSV."
    )


def _cells_of(pairs: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    def is_empty(cell: object) -> bool:
        if isinstance(cell, float):  # an empty cell of pandas
            return math.isnan(cell)
        return cell is None or (isinstance(cell, str | list | tuple) and not cell)

    return {column: cell for title, cell in pairs if (column := _column_of(title)) and not is_empty(cell)}


def _job_records(table: Path, records: Iterable[Record], titles: list[str]) -> Iterator[Record]:
    """Without empty rows, a row of units, and the headers of joined tables."""

    def columns_of(cells: list[str]) -> dict[int, str]:
        return {at: column for at, cell in enumerate(cells) if (column := _column_of(cell))}

    columns = columns_of(titles)
    for line, cells in records:
        if _is_header(cells) and columns_of(cells) != columns:
            raise Error(
                f"{table}, line {line + 1}: a second header has other columns than the first. "
                "Give all rows the same columns."
            )
        if not _is_header(cells) and "".join(cells).strip("-`"):
            yield line, cells


def _without_row_numbers(records: list[Record], titles: list[str]) -> list[Record]:
    """R's write.table numbers the rows, and gives that column no title."""
    if all(len(cells) == len(titles) + 1 and cells[0].isdecimal() and cells[-1] for _, cells in records):
        numbers = [cells[0] for _, cells in records]
        # Names may be numbers too, and then the last cell is one too many.
        begins_with_file = _column_of(titles[0]) in FILE_COLUMNS + TRUTH_COLUMNS
        if begins_with_file or numbers == [str(row + 1) for row in range(len(records))]:
            return [(line, cells[1:]) for line, cells in records]
    return records


def read_rows(table: Path, warn: Callable[[str], None]) -> list[Row]:
    lines = io.StringIO(_text_of(table, warn).removesuffix("\x1a"), newline=None).readlines()
    line, separator = _find_header(lines, table)
    records = _records(table, lines, line, separator, strict=True)
    rows = []
    _, titles = next(records)
    _check_titles(list(filter(None, titles)), f"{table}, line {line + 1}", warn)
    untitled: set[int] = set()
    for line, cells in _without_row_numbers(list(_job_records(table, records, titles)), titles):
        untitled |= {at for at, cell in enumerate(cells[: len(titles)]) if cell and not titles[at]}
        problem = ""
        if any(cells[len(titles) :]):
            problem = (
                f"column {len(titles) + 1}: the row has more cells than the header. "
                f"Put quotation marks around a cell that holds {separator!r}."
            )
        given = _cells_of(zip(titles, cells, strict=False))
        # R writes NA for an empty cell. A name may be just that.
        given = {column: cell for column, cell in given.items() if cell != "NA" or column == "name"}
        rows.append(Row(f"{table}, line {line + 1}", given, problem))
    for at in sorted(untitled):
        warn(f"{table}, column {at + 1}: it has no title, so its cells have no effect. Give it one.")
    if not rows:
        raise Error(f"{table} has a header and no jobs. Add a row for each pair of images.")
    return rows


def rows_of(jobs: Iterable[Mapping[str, Any]], warn: Callable[[str], None]) -> list[Row]:
    rows = []
    titles: dict[object, None] = {}
    for number, job in enumerate(jobs):
        if not isinstance(job, Mapping):
            raise TypeError(
                f"jobs[{number}] is a {type(job).__name__}. Give dictionaries of fixed and moving, "
                'such as a DataFrame\'s to_dict("records").'
            )
        titles |= dict.fromkeys(job)
        rows.append(Row(f"jobs[{number}]", _cells_of(job.items())))
    _check_titles(list(titles), "jobs", warn)
    return rows
