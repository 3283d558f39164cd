"""The pictures of a result in Jupyter: one image in magenta and the other in green, so grey is a match."""

import base64
import html
import struct
import warnings
import zlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._inputs import Inputs
from ._libraries import source_of

Slice: TypeAlias = NDArray[np.floating[Any]]
GAP = 4  # between slices, in pixels


def _grey(native: _core.Image) -> Slice:
    width, height = native.grid.size[:2]
    channels: Slice = native.array().reshape(height, width, -1)
    return np.asarray(channels[..., : 3 if native.is_colour else None].mean(axis=-1))


def _side_by_side(slices: Sequence[Slice]) -> Slice:
    height = max(len(own) for own in slices)
    padded = []
    for own in slices:
        above = (height - len(own)) // 2
        padded.append(np.pad(own, ((above, height - len(own) - above), (GAP, 0)), constant_values=np.nan))
    return np.hstack(padded)[:, GAP:]


def _range_of(values: Slice) -> tuple[float, float]:
    """Without outliers, even where most of the image is background."""
    known = values[np.isfinite(values)]
    if not known.size:
        return 0, 1
    low = float(np.percentile(known, 0.5))
    return low, float(np.percentile(known[known > low], 99.5)) if known.max() > low else low + 1


def _bytes_of(values: Slice, low: float, high: float) -> NDArray[np.uint8]:
    """Few greys keep a notebook small."""
    shares = np.nan_to_num((values - low) / (high - low)).clip(0, 1)
    return np.asarray(4 * np.round(63 * shares), np.uint8)


def _png_of(colours: NDArray[np.uint8]) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, _ = colours.shape
    steps = np.diff(colours, axis=1, prepend=np.uint8(0)).reshape(height, -1)
    rows = np.pad(steps, ((0, 0), (1, 0)), constant_values=1)  # which names the filter "Sub"
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def _figure(title: str, magenta: NDArray[np.uint8], green: NDArray[np.uint8]) -> str:
    data = base64.b64encode(_png_of(np.stack([magenta, green, magenta], axis=-1))).decode()
    return (
        '<div style="display: inline-block; margin: 0 8px 4px 0">'
        f'{title}<br><img alt="{title}" src="data:image/png;base64,{data}"></div>'
    )


def _pictures(transform: _core.Transform, inputs: Inputs) -> str:
    sides = [
        _core.Side([source_of(image, name, inputs.spacing)], [], None, reading)
        for image, name, reading in (
            (inputs.fixed, "<fixed image>", inputs.fixed_reading),
            (inputs.moving, "<moving image>", inputs.moving_reading),
        )
    ]
    preview = _core.preview(transform, sides[0], sides[1], inputs.reading)
    before, after = (
        [_side_by_side(list(map(_grey, side))) for side in zip(*pairs, strict=True)]
        for pairs in (preview.before, preview.after)
    )
    is_shared = np.isfinite(after[0] + after[1])
    ranges = [_range_of(own[is_shared] if is_shared.mean() > 0.1 else own) for own in after]
    if not np.isfinite(after[1]).any():
        ranges[1] = _range_of(before[1])
    # Images of one kind share a range, so that a perfect match has no tint.
    if np.ptp(ranges, axis=0).sum() < 0.25 * np.ptp(ranges[0]):
        ranges[1] = ranges[0]
    figures = [
        _figure(title, _bytes_of(pair[0], *ranges[0]), _bytes_of(pair[1], *ranges[1]))
        for title, pair in (("Before", before), ("After", after))
    ]
    first, second = (
        ("first frame", "middle frame") if preview.is_groupwise else ("fixed image", "moving image")
    )
    legend = f"The {first} is magenta and the {second} green."
    if preview.is_part:
        legend += " They are large, so only their middle is shown."
    return f"{''.join(figures)}<div>{legend}</div>"


def page_of(summary: str, transform: _core.Transform, inputs: Inputs | None) -> str:
    """Whatever has become of the inputs, the summary shows."""
    pictures = ""
    if inputs is not None:
        try:
            with warnings.catch_warnings(action="ignore"):  # the registration has given them
                pictures = _pictures(transform, inputs)
        except Exception as problem:  # a lazy array may raise anything
            pictures = f"<div>There is no picture: {html.escape(str(problem))}</div>"
    return f'<div><pre style="white-space: pre-wrap">{html.escape(summary)}</pre>{pictures}</div>'
