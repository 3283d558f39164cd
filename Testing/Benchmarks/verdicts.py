"""How often the verdict flags a bad registration, and a good one.

Landmarks or labels say which a run is. One that ends between the two is listed, and does not count.
"""

import argparse
import re
import subprocess
import tempfile
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pairs import Pair
from programs import ours, run
from trials import MOTION, REAL, SOURCES, Trial, trials
from volumes import read_mha
from workloads import positive, run_benchmark, stage_files


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    truth: str  # "good", "bad" or "between"
    verdict: str
    score: float

    @property
    def is_flagged(self) -> bool:
        """A transform may fold somewhere and still be good at the landmarks; "folded" is then no mistake."""
        return self.verdict != "ok" and (self.verdict, self.truth) != ("folded", "good")


def register(pair: Pair, method: str, scratch: Path) -> tuple[str, float]:
    """The verdict and the score."""
    stages: list[str | Path] = ["--preset", method]
    if method == "everyday":
        stages = ["-p", *stage_files(method, None, scratch)]
    folder = scratch / "out"
    done = subprocess.run(
        [ours("warpix"), "register", pair.fixed, pair.moving, *pair.options, *stages, "-o", folder],
        capture_output=True,
        text=True,
        check=False,
    )
    verdict = re.search(r"^Verdict: +(\w+)", done.stdout, re.MULTILINE)
    if not verdict:
        return "refused", np.nan
    transform = max(folder.glob("TransformParameters.?.txt"))
    run([ours("warpix"), "export", transform, "-o", scratch / "field.mha", "--device", "native"])
    return verdict[1], pair.score(read_mha(scratch / "field.mha"))


def linear_scores(name: str, scratch: Path) -> list[float]:
    """What a rigid and an affine map achieve on a pair, the better first."""
    own = Path(tempfile.mkdtemp(dir=scratch))
    pair = REAL[name](own)
    scores = (register(pair, method, own)[1] for method in ("rigid", "affine"))
    return sorted(scores, reverse="Dice" in pair.measure)


def truth_of(trial: Trial, pair: Pair, score: float, linear: dict[str, list[float]]) -> str:
    """A real pair is held against its linear scores; other truths are exact."""
    if trial.is_hopeless or np.isnan(score):
        return "bad"
    if trial.pair in MOTION or "voxels" in pair.measure:
        is_good, is_bad = score < 2.5, score > 5
    elif "Dice" in pair.measure:
        is_good, is_bad = score > 0.8 * linear[trial.pair][0], score < 0.4 * linear[trial.pair][1]
    else:
        is_good, is_bad = score < 2 * linear[trial.pair][0], score > 2.5 * linear[trial.pair][1]
    # A label that lies in the plane of a mirror stays where it is.
    return "good" if is_good and "mirror" not in trial.kind else "bad" if is_bad else "between"


def pair_of(trial: Trial, seed: int, scratch: Path) -> Pair:
    random = np.random.default_rng([seed, zlib.crc32(f"{trial.kind} {trial.pair} {trial.method}".encode())])
    return trial.change(SOURCES[trial.pair](scratch), scratch, random)


def attempt(trial: Trial, seed: int, linear: dict[str, list[float]], scratch: Path) -> Outcome:
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        pair = pair_of(trial, seed, Path(own))
        verdict, score = register(pair, trial.method, Path(own))
    return Outcome(trial, truth_of(trial, pair, score, linear), verdict, score)


def print_table(outcomes: list[Outcome]) -> None:
    print("| Runs | Good | Of those flagged | Bad | Of those flagged | Between |\n" + "|---" * 6 + "|")
    for kind in [*dict.fromkeys(outcome.trial.kind for outcome in outcomes), "all"]:
        own = [outcome for outcome in outcomes if kind in (outcome.trial.kind, "all")]
        runs = Counter(outcome.truth for outcome in own)
        flagged = Counter(outcome.truth for outcome in own if outcome.is_flagged)
        print(
            f"| {kind} | {runs['good']} | {flagged['good']} "
            f"| {runs['bad']} | {flagged['bad']} | {runs['between']} |"
        )
    print("\nMisjudged, or between:")
    for outcome in outcomes:
        if outcome.truth != ("bad" if outcome.is_flagged else "good"):
            trial = outcome.trial
            print(
                f"{trial.pair}, {trial.kind}, {trial.method}: "
                f"{outcome.truth} at {outcome.score:.3f}, {outcome.verdict}"
            )


def benchmark(options: argparse.Namespace, scratch: Path) -> None:
    with ThreadPoolExecutor(options.jobs) as pool:
        linear = dict(zip(REAL, pool.map(partial(linear_scores, scratch=scratch), REAL), strict=True))
        print_table(
            list(pool.map(partial(attempt, seed=options.seed, linear=linear, scratch=scratch), trials()))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=1, help="runs at a time")
    parser.add_argument("--seed", type=int, default=0, help="of the poses, the crops and the noise")
    run_benchmark(partial(benchmark, parser.parse_args()))


if __name__ == "__main__":
    main()
