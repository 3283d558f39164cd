"""Compares uncompressed 16-bit .mha files, piece by piece so that memory stays small."""

import operator
import statistics
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_PIECE_BYTES = 1 << 20


@dataclass(frozen=True)
class Difference:
    largest: int
    voxels_above_one: int


def _read_size(file: BinaryIO) -> list[str]:
    """Reads the header, which leaves the file at its first voxel."""
    header = {}
    for line in file:
        key, _, value = line.decode().partition("=")
        header[key.strip()] = value.strip()
        if "ElementDataFile" in header:
            break
    if header["ElementType"] != "MET_SHORT" or header.get("CompressedData") == "True":
        raise ValueError(f"{file.name} does not hold uncompressed 16-bit values.")
    return header["DimSize"].split()


def _pieces(first: Path, second: Path) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    with first.open("rb") as a, second.open("rb") as b:
        if _read_size(a) != _read_size(b):
            raise ValueError(f"{first} and {second} differ in size.")
        while True:
            ours, theirs = array("h", a.read(_PIECE_BYTES)), array("h", b.read(_PIECE_BYTES))
            if len(ours) != len(theirs):
                raise ValueError(f"{first} or {second} is cut short.")
            if not ours:
                return
            yield ours, theirs


def difference(first: Path, second: Path) -> Difference:
    counts: Counter[int] = Counter()
    for ours, theirs in _pieces(first, second):
        counts.update(map(operator.sub, ours, theirs))
    return Difference(max(map(abs, counts)), sum(n for step, n in counts.items() if abs(step) > 1))


def mean_dice(first: Path, second: Path, labels: Sequence[int]) -> float:
    pairs: Counter[tuple[int, int]] = Counter()
    for ours, theirs in _pieces(first, second):
        pairs.update(zip(ours, theirs, strict=True))
    sizes: Counter[int] = Counter()
    for pair, count in pairs.items():
        for label in pair:
            sizes[label] += count
    return statistics.fmean(2 * pairs[label, label] / sizes[label] for label in labels)
