"""The page that lists a cohort's jobs, the worst first. It has no script, and all text in it is escaped."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from .._core import Error, without_folders
from ._job import UNFINISHED, VERDICTS, JobResult
from ._summary import SUMMARY, in_utf8, write_lines

INDEX = "index.html"
HEAD = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>warpix cohort</title>
"""
STYLE = """\
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { max-width: 1160px; margin: 0 auto; padding: 24px 20px; color: #1c2530; background: #f4f6f8;
       font: 15px/1.45 system-ui, "Segoe UI", Roboto, Arial, sans-serif; font-variant-numeric: tabular-nums; }
h1 { margin: 0; font-size: 22px; font-weight: 600; }
p { margin: 6px 0; }
a { color: #1f66b3; }
th, small, .note { color: #5d6978; font-size: 13px; font-weight: 400; }
table { width: 100%; margin-top: 14px; border: 1px solid #dde2e8; border-collapse: collapse;
        background: white; }
th, td { padding: 6px 12px; text-align: right; white-space: nowrap; }
th { position: sticky; top: 0; background: white; }
tbody { border-top: 1px solid #dde2e8; }
tr > :nth-child(-n + 2) { text-align: left; }
td:first-child { white-space: normal; overflow-wrap: anywhere; }
td.note { padding-top: 0; }
b { padding: 1px 8px; border-radius: 10px; color: #b3261e; background: #fdf0ef; font-size: 13px; }
b.ok { color: #1b7340; background: #eff8f2; }
b.folded, b.pending { color: #945a00; background: #fff7e6; }
</style>
</head>"""
COLUMNS = {
    "landmark_error": "Landmark error",
    "dice": "Dice",
    "surface_distance": "Surface distance",
    "hausdorff95": "95% Hausdorff",
    "mutual_information": "Mutual information",
}
WORST_FIRST = (*UNFINISHED, *reversed(VERDICTS))


def has_index(output: Path) -> bool:
    """Of warpix's own."""
    if not (output / INDEX).is_file():
        return False
    with (output / INDEX).open("rb") as file:
        return file.read(len(HEAD)) == HEAD.encode()


def check_index_replaceable(output: Path, names: Iterable[str]) -> None:
    if INDEX in map(str.casefold, names):
        raise Error(f"A job is named {INDEX}, as the cohort's page is. Give it another name.")
    if os.path.lexists(output / INDEX) and not has_index(output):
        raise Error(
            f"The cohort's page would overwrite {output / INDEX}, which warpix did not write. Rename it, or "
            "choose another output folder."
        )


def _place_of(result: JobResult) -> tuple[float, ...]:
    scores = ((-1, result.landmark_error), (1, result.dice), (1, result.mutual_information))
    ranks = (math.inf if score is None else sign * score for sign, score in scores)
    return WORST_FIRST.index(result.verdict), *ranks


def _badge(verdict: str, text: str) -> str:
    return f'<b class="{escape(verdict)}">{escape(text)}</b>'


def _number(score: float) -> str:
    return format(score, ".2g" if 0 < score < 0.01 else ".3f")  # microscopy counts in mm too


def _cell_of(result: JobResult, column: str) -> str:
    before, after = getattr(result, f"{column}_before"), getattr(result, column)
    earlier = "" if before is None else f"<small>{_number(before)} &rarr;</small> "
    return f"<td>{earlier}{'&ndash;' if after is None else _number(after)}</td>"


def _rows_of(result: JobResult, columns: Sequence[str]) -> str:
    name = escape(result.name)
    if result.report_file:
        name = f'<a href="{quote(os.fsencode(result.name), safe="")}/{result.report_file.name}">{name}</a>'
    cells = "".join(_cell_of(result, column) for column in columns)
    message = without_folders(in_utf8(result.message))  # as in the reports, which are passed on with it
    note = f'<tr><td class="note" colspan="{len(columns) + 2}">{escape(message)}</td></tr>'
    row = f"<tr><td>{name}</td><td>{_badge(result.verdict, result.verdict)}</td>{cells}</tr>"
    return f"<tbody>{row}{note if result.message else ''}</tbody>"


def write_index(output: Path, results: Iterable[JobResult]) -> None:
    results = sorted(results, key=_place_of)
    columns = [column for column in COLUMNS if any(getattr(own, column) is not None for own in results)]
    counts = Counter(result.verdict for result in results)
    titles = "".join(f"<th>{title}</th>" for title in ("Job", "Verdict", *map(COLUMNS.get, columns)))
    lines = [
        HEAD + STYLE,
        f"<h1>{len(results)} job{'' if len(results) == 1 else 's'}, the worst first</h1>",
        f"<p>{' '.join(_badge(verdict, f'{count} {verdict}') for verdict, count in counts.items())}</p>",
        '<p class="note">Scores are means, before and after, and distances are in the unit of the images. '
        f'<a href="{SUMMARY}">{SUMMARY}</a> has more.</p>',
        f"<table><thead><tr>{titles}</tr></thead>",
        *(_rows_of(result, columns) for result in results),
        "</table>",
    ]
    write_lines(output / INDEX, lines)
