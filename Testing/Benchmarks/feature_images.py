"""Makes feature images for the zoo's files with MultiResolutionRegistrationWithFeatures."""

from array import array
from collections.abc import Sequence
from pathlib import Path

from programs import ours, run

SIGMA_MM = 2
# The factors bring the features' spreads near each other, since the metric takes distances among them.
SLOPE, BEND = (2, 0, -2), (4, -8, 4)


def write_kernel(path: Path, taps: Sequence[float], axis: int) -> Path:
    size = " ".join(str(len(taps) if own == axis else 1) for own in range(3))
    header = f"NDims = 3\nDimSize = {size}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    path.write_bytes(header.encode() + array("f", taps).tobytes())
    return path


def six_features(image: Path, folder: Path) -> list[Path]:
    """The image, a smooth copy, and that copy's slopes along each axis and its bend along x."""
    features = [image, *(folder / f"{image.stem}-feature{number}.mha" for number in range(1, 6))]
    if features[-1].exists():
        return features

    def apply(*arguments: str | Path) -> None:
        run([ours("warpix"), "filter", *arguments, "--pixel-type", "float", "--device", "native"])

    apply("gaussian", "--sigma", str(SIGMA_MM), image, features[1])
    for feature, (taps, axis) in zip(
        features[2:], [(SLOPE, 0), (SLOPE, 1), (SLOPE, 2), (BEND, 0)], strict=True
    ):
        apply("convolve", "--kernel", write_kernel(folder / "kernel.mha", taps, axis), features[1], feature)
    return features
