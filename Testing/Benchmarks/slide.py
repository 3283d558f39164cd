"""Saves a MetaImage plane of 16 bits beside itself, as a tiled, deflated and pyramidal TIFF."""

import argparse
import os
from pathlib import Path

import numpy as np
import tifffile

TILE = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("width", type=int)
    parser.add_argument("height", type=int)
    options = parser.parse_args()

    start = options.image.stat().st_size - 2 * options.width * options.height
    levels = [np.fromfile(options.image, "<u2", offset=start).reshape(options.height, options.width)]
    while min(levels[-1].shape) > 2 * TILE:
        height, width = (length // 2 * 2 for length in levels[-1].shape)
        sums = np.full((height // 2, width // 2), 2, np.uint32)
        for y, x in np.ndindex(2, 2):
            sums += levels[-1][y:height:2, x:width:2]
        levels.append((sums // 4).astype(np.uint16))
    with tifffile.TiffWriter(options.image.with_suffix(".tif"), bigtiff=True) as file:
        for number, level in enumerate(levels):
            file.write(
                level,
                tile=(TILE, TILE),
                compression="zlib",
                compressionargs={"level": 1},
                maxworkers=os.cpu_count(),
                subifds=len(levels) - 1 if number == 0 else None,
                subfiletype=0 if number == 0 else 1,
                metadata=None,
            )


if __name__ == "__main__":
    main()
