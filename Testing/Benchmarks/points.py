"""Point files, and their mapping by the original transformix, which shares no code with warpix."""

import math
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from programs import peer, run

Point = tuple[float, ...]


def _point(text: str) -> Point:
    return tuple(float(word) for word in text.split())


def read_points(path: Path) -> list[Point]:
    return [_point(line) for line in path.read_text().splitlines()[2:] if line.strip()]


def write_points(path: Path, points: Sequence[Point]) -> Path:
    rows = [" ".join(map(str, point)) for point in points]
    path.write_text("\n".join(["point", str(len(rows)), *rows, ""]))
    return path


def map_points(transform: Path, points: Sequence[Point]) -> list[Point]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_points(folder / "points.txt", points)
        run([peer("transformix"), "-def", folder / "points.txt", "-tp", transform, "-out", folder])
        output = (folder / "outputpoints.txt").read_text()
    return [_point(text) for text in re.findall(r"OutputPoint = \[(.*?)\]", output)]


def distances(first: Sequence[Point], second: Sequence[Point]) -> list[float]:
    return [math.dist(a, b) for a, b in zip(first, second, strict=True)]


def mean_distance(first: Sequence[Point], second: Sequence[Point]) -> float:
    return statistics.fmean(distances(first, second))
