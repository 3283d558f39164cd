"""Measures transformix's peak memory on a 2 GB result under a cap, and checks the result's values."""

import argparse
import math
import random
import struct
import sys
import tempfile
from array import array
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, ProgramError, ours, run

SIZE = (1024, 1024, 512)  # of the result, in floats 1 mm apart
CAP = "400M"
MOST_PEAK_MB = 550
SAMPLES_PER_SLICE = 64

AMPLITUDE = 100
TOLERANCE = 1e-4 * 2 * AMPLITUDE
OUTSIDE = -1000
# The spline mirrors the image at its border, and so leaves the formula within this many voxels of it.
BORDER = 8

MATRIX = ((0.98, -0.17, 0.03), (0.17, 0.98, -0.05), (-0.02, 0.06, 1.01))
SHIFT = (80.3, -60.7, -20.1)
TRANSFORM = f"""\
(Transform "AffineTransform")
(NumberOfParameters 12)
(TransformParameters {" ".join(str(value) for row in (*MATRIX, SHIFT) for value in row)})
(CenterOfRotationPoint 0 0 0)
(FixedImageDimension 3)
(MovingImageDimension 3)
(Size {" ".join(map(str, SIZE))})
(FinalBSplineInterpolationOrder 3)
(DefaultPixelValue {OUTSIDE})
(ResultImagePixelType "float")
(ResultImageFormat "mhd")
"""

COLUMNS = "{:<10} {:>9} {:>10} {:>8} {:>8} {:>14}"


def wave(phase: float) -> float:
    return AMPLITUDE * math.sin(phase / 15)


@dataclass(frozen=True)
class Source:
    """A plane wave over the result's extent. Its value at the index (x, y, z) is wave(x + 2 y + 3 z)."""

    spacing: int

    @property
    def size(self) -> list[int]:
        return [length // self.spacing for length in SIZE]

    def write(self, path: Path) -> None:
        width, height, depth = self.size
        phases = memoryview(array("f", map(wave, range(width + 2 * height + 3 * depth))))
        with path.open("wb") as file:
            file.write(
                f"NDims = 3\nDimSize = {width} {height} {depth}\nElementSpacing ={f' {self.spacing}' * 3}\n"
                "ElementType = MET_FLOAT\nElementDataFile = LOCAL\n".encode()
            )
            for z in range(depth):
                file.writelines(phases[2 * y + 3 * z :][:width] for y in range(height))

    def expected(self, voxel: tuple[int, int, int]) -> float | None:
        """The result's value, or None where it is read near the source's border."""
        index = [
            (shift + sum(factor * at for factor, at in zip(row, voxel, strict=True))) / self.spacing
            for row, shift in zip(MATRIX, SHIFT, strict=True)
        ]
        depth = min(min(at, length - 1 - at) for at, length in zip(index, self.size, strict=True))
        if depth < -1:
            return OUTSIDE
        return wave(index[0] + 2 * index[1] + 3 * index[2]) if depth > BORDER else None


def largest_error(pixels: Path, source: Source) -> float:
    width, height, depth = SIZE
    chance = random.Random(1)
    errors = []
    with pixels.open("rb", buffering=0) as file:
        for z in range(depth):
            for _ in range(SAMPLES_PER_SLICE):
                x, y = chance.randrange(width), chance.randrange(height)
                expected = source.expected((x, y, z))
                if expected is not None:
                    file.seek(4 * (x + width * (y + height * z)))
                    errors.append(abs(struct.unpack("f", file.read(4))[0] - expected))
    return math.inf if any(map(math.isnan, errors)) else max(errors)


def measure(back_end: str, source: Source, folder: Path) -> bool:
    """Prints a row, and says whether it is within the limits."""
    image, pixels = folder / "source.mha", folder / "result.raw"
    cost = run(
        [ours("transformix"), "-in", image, "-tp", folder / "transform.txt", "-out", folder],
        {"WARPIX_DEVICE": back_end, "WARPIX_REQUIRE_DEVICE": "1", "WARPIX_HOST_MEMORY": CAP},
    )
    error = largest_error(pixels, source)
    megabytes = [round(size / 1e6) for size in (image.stat().st_size, pixels.stat().st_size, cost.peak_bytes)]
    pixels.unlink()
    print(COLUMNS.format(back_end, *megabytes, f"{cost.seconds:.1f}", f"{error:.4f}"), flush=True)
    return megabytes[-1] < MOST_PEAK_MB and error <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--back-ends", nargs="+", choices=["native", "gpu", "opencl-cpu"], default=["native"])
    back_ends = parser.parse_args().back_ends
    ours("transformix")
    print(f"Cubic resampling with WARPIX_HOST_MEMORY={CAP}. The error is against the source's formula.\n")
    print(
        COLUMNS.format("run by", "input MB", "result MB", "peak MB", "seconds", "largest error"), flush=True
    )
    passed: list[bool] = []
    # The system's temporary folder may be held in memory.
    with tempfile.TemporaryDirectory(prefix="memory-", dir=ROOT / "build") as scratch:
        folder = Path(scratch)
        (folder / "transform.txt").write_text(TRANSFORM)
        for source in (Source(spacing=4), Source(spacing=1)):
            source.write(folder / "source.mha")
            passed += [measure(back_end, source, folder) for back_end in back_ends]
    if not all(passed):
        sys.exit(f"A peak is not below {MOST_PEAK_MB} MB, or an error is above {TOLERANCE}.")


if __name__ == "__main__":
    try:
        main()
    except ProgramError as error:
        sys.exit(str(error))
