"""The preset "accurate" on many kinds of pair, each beside its target, and beside elastix and ANTs SyN.

Every result is scored here, from its displacement field. The original transformix computes those of the
table if elastix is among the peers, and ours all others.
"""

import argparse
import importlib.util
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pairs
from pairs import DATA, Pair, least_jacobian
from parts import PARTS, Part, shared_points
from poses import posed
from programs import ours, run
from volumes import Volume, read_grey, read_mha
from workloads import (
    BACK_ENDS,
    ELASTIX,
    default_back_ends,
    elastix_arguments,
    environment_of,
    launch,
    median_and_range,
    positive,
    run_benchmark,
    stage_files,
)

ANTS = "ants"
PEERS = [ELASTIX, ANTS]
FLAGGED = 3  # the exit status of the verdicts "unmatched" and "diverged"

Case = TypeVar("Case")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Row:
    name: str
    source: Callable[[Path], Pair]
    target: float


MOTION_TARGETS = {"sliding": 1.0, "contracting": 2.5}
ROWS = [
    Row("nuclei-3d", partial(pairs.nuclei, (256, 256, 256)), 0.25),
    Row("nuclei-2d", partial(pairs.nuclei, (2048, 2048)), 0.20),
    Row("lung", pairs.lung, 1.30),
    Row("lung-masks", pairs.masked_lung, 1.30),
    Row("brain", pairs.brain, 0.750),
    Row("spine", pairs.spine, 0.90),
    Row("spine-swapped", partial(pairs.spine, names=("t1", "t2")), 0.90),
    Row("spine-swapped-in-view", pairs.spine_in_view, 0.90),
    Row("kidney", pairs.histology, 3.5),
    *(
        Row(name, partial(pairs.in_folder, DATA / "pairs" / name), target)
        for name, target in {
            "mouse": 0.880,
            "head-neck": 0.770,
            "abdomen": 0.648,
            "hippocampus": 0.757,
        }.items()
    ),
    Row("hands", pairs.hands, 2.3),
]


@dataclass(frozen=True)
class Result:
    field: Volume
    seconds: list[float]
    verdict: str = ""


def field_of(folder: Path, runner: str, scratch: Path) -> Volume:
    transform, as_mha = max(folder.glob("TransformParameters.?.txt")), folder / "as-mha.txt"
    lines = [line for line in transform.read_text().splitlines() if "ResultImageFormat" not in line]
    as_mha.write_text("\n".join([*lines, '(ResultImageFormat "mha")', ""]))
    launch(runner, "transformix", ["-tp", as_mha, "-def", "all"], scratch / "field")
    return read_mha(scratch / "field" / "deformationField.mha")


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace
    back_ends: list[str]
    peers: list[str]
    scratch: Path

    def each(self, work: Callable[[Case, Path], Answer], cases: Iterable[Case]) -> Iterator[Answer]:
        """Side by side, each in a folder of its own."""

        def apart(case: Case) -> Answer:
            with tempfile.TemporaryDirectory(dir=self.scratch) as own:
                return work(case, Path(own))

        with ThreadPoolExecutor(self.options.jobs) as pool:
            yield from pool.map(apart, cases)

    def register(self, pair: Pair, back_end: str, scratch: Path, runs: int = 1, judge: str = "") -> Result:
        folder, costs = scratch / "out", []
        command = [ours("warpix"), "register", pair.fixed, pair.moving, *pair.options, "-o", folder]
        command += ["--preset", self.options.preset, *(f"--set={change}" for change in self.options.set)]
        for _ in range(runs):
            shutil.rmtree(folder, ignore_errors=True)
            costs.append(run(command, environment_of(back_end), (0, FLAGGED)))
        (verdict,) = re.findall(r"^Verdict: +(\w+)", costs[-1].output, re.MULTILINE)
        return Result(field_of(folder, judge or back_end, scratch), [cost.seconds for cost in costs], verdict)

    def measure(self, runner: str, pair: Pair, scratch: Path) -> Result:
        folder = scratch / "out"
        if runner == ANTS:
            grey = [
                read_grey(path, scratch).write(scratch / f"{side}.mha")
                for side, path in enumerate((pair.fixed, pair.moving))
            ]
            folder.mkdir(exist_ok=True)
            output = run([sys.executable, Path(__file__).with_name("ants_peer.py"), *grey, folder]).output
            return Result(read_mha(folder / "field.mha"), [float(output.split()[-1])])
        if runner == ELASTIX:
            arguments = elastix_arguments([pair.fixed, pair.moving], stage_files("everyday", None, scratch))
            seconds = launch(ELASTIX, "elastix", arguments, folder).seconds
            return Result(field_of(folder, ELASTIX, scratch), [seconds])
        repeats = self.options.repeats
        compiling = runner != "native" and repeats > 1
        result = self.register(pair, runner, scratch, compiling + repeats, ELASTIX * (ELASTIX in self.peers))
        return replace(result, seconds=result.seconds[-repeats:])

    def lines_of(self, row: Row, scratch: Path) -> str:
        pair, lines = row.source(scratch), []
        for runner in self.back_ends + ([] if pair.options else self.peers):
            result = self.measure(runner, pair, scratch)
            score, jacobian = pair.score(result.field), least_jacobian(result.field)
            program = {ELASTIX: "elastix, everyday", ANTS: "ANTs SyN"}.get(runner, f"warpix, {runner}")
            is_met = pair.meets(round(score, 3), row.target) and jacobian > 0
            lines.append(
                f"| {row.name} | {pair.measure} | {pair.score_of(pair.targets):.3f} | {program} "
                f"| {score:.3f} | {row.target:g}, {'met' if is_met else 'missed'} | {jacobian:.3f} "
                f"| {result.verdict} | {median_and_range(result.seconds, 2)} |"
            )
        return "\n".join(lines)

    def print_table(self, rows: list[Row]) -> None:
        print("| Pair | Measure | Before | Program | Score | Target | Least Jacobian | Verdict | Seconds |")
        print("|---" * 9 + "|")
        for lines in self.each(self.lines_of, rows):
            print(lines, flush=True)

    def print_turns(self, rows: list[Row]) -> None:
        back_end, seeds = self.back_ends[-1], range(self.options.trials)

        def turned(pair: Pair, image: Volume, seed: int, own: Path) -> float:
            pose = posed(image, seed, own / "posed.mha")
            field = self.register(replace(pair, moving=own / "posed.mha"), back_end, own).field
            return pair.score_of(pose.undo(pair.mapped(field)))

        print(f"\n| Pair, on {back_end} | Unturned | Trials within 10% | Median (range) |\n|---|---|---|---|")
        for row in rows:
            pair = row.source(self.scratch)
            if pair.options:  # a mask would have to turn too
                continue
            unturned = pair.score(self.register(pair, back_end, self.scratch).field)
            scores = list(self.each(partial(turned, pair, read_grey(pair.moving, self.scratch)), seeds))
            near = sum(pair.is_near(score, unturned) for score in scores)
            print(
                f"| {row.name} | {unturned:.3f} | {near} of {len(seeds)} | {median_and_range(scores)} |",
                flush=True,
            )

    def place(self, part: Part, pair: Pair, reference: Volume, seed: int, own: Path) -> tuple[bool, bool]:
        """Whether it misses the reference by under a slice or a 40th of the diagonal, and is flagged."""
        images = {
            side: read_grey(path, own)
            for side, path in zip(pairs.SIDES, (pair.fixed, pair.moving), strict=True)
        }
        tolerance = max(
            max(np.linalg.norm(own.size * own.spacing) / 40, *own.spacing) for own in images.values()
        )
        images[part.side] = part.cut(images[part.side], seed)
        pose = posed(images["moving"], seed, own / "posed.mha")
        cut = replace(pair, fixed=images["fixed"].write(own / "fixed.mha"), moving=own / "posed.mha")
        result = self.register(cut, self.back_ends[-1], own)
        points = shared_points(images["fixed"], images["moving"], reference)
        errors = pose.undo(points + result.field.linear(points)) - points - reference.linear(points)
        return bool(np.median(np.linalg.norm(errors, axis=1)) < tolerance), result.verdict != "ok"

    def print_parts(self, names: list[str]) -> None:
        """The reference is the result for the whole, unturned images."""
        print("\n| Part | Placed rightly or flagged | Right | Of those flagged | Wrong | Of those flagged |")
        print("|---" * 6 + "|")
        references: dict[tuple[Path, Path], Volume] = {}
        for name in names:
            part, seeds = PARTS[name], range(self.options.trials)
            pair = part.source(self.scratch)
            if (pair.fixed, pair.moving) not in references:
                references = {
                    (pair.fixed, pair.moving): self.register(pair, self.back_ends[-1], self.scratch).field
                }
            runs = Counter(
                self.each(partial(self.place, part, pair, references[pair.fixed, pair.moving]), seeds)
            )
            right = runs[True, False] + runs[True, True]
            print(
                f"| {name} | {right + runs[False, True]} of {len(seeds)} | {right} | {runs[True, True]} "
                f"| {len(seeds) - right} | {runs[False, True]} |",
                flush=True,
            )


def benchmark(options: argparse.Namespace, scratch: Path) -> None:
    peers = options.peers
    if ANTS in peers and importlib.util.find_spec(ANTS) is None:
        print("ANTs is left out. Install antspyx to have it.\n")
        peers = [peer for peer in peers if peer != ANTS]
    bench = Bench(options, options.back_ends or default_back_ends(scratch), peers, scratch)
    rows = [
        Row(f"{name} {seed}", partial(pairs.motion, name, seed, kept=options.motion_pairs), target)
        for name, target in MOTION_TARGETS.items()
        if name in options.pairs
        for seed in options.seeds
    ] + [row for row in ROWS if row.name in options.pairs]
    if rows and options.repeats:
        bench.print_table(rows)
    if rows and options.trials:
        bench.print_turns(rows)
    if options.parts and options.trials:
        bench.print_parts(options.parts)


def main() -> None:
    names = [*MOTION_TARGETS, *(row.name for row in ROWS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="*", choices=names, default=names)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="of sliding and contracting")
    parser.add_argument(
        "--motion-pairs", type=Path, help="has those two in SEED/, from make-motion-pairs FOLDER/SEED SEED"
    )
    parser.add_argument("--back-ends", nargs="+", choices=BACK_ENDS, help="by default native, and any GPU")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--repeats", type=int, default=3, help="of our timed runs; 0 leaves the table out")
    parser.add_argument(
        "--trials", type=positive, help="from turned and shifted starts, on the last back end"
    )
    parser.add_argument("--parts", nargs="*", choices=list(PARTS), default=list(PARTS), help="for the trials")
    parser.add_argument("--jobs", type=positive, default=1, help="cases at a time; spoils the seconds")
    parser.add_argument("--preset", default="accurate")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="as in warpix register"
    )
    run_benchmark(partial(benchmark, parser.parse_args()))


if __name__ == "__main__":
    main()
