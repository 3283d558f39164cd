"""Writes DICOM slices element by element, as the standard lays them out."""

import struct
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

Elements = dict[int, tuple[str, bytes | str]]

IMAGE_TYPE, MODALITY, DESCRIPTION = 0x00080008, 0x00080060, 0x0008103E
SERIES_UID, INSTANCE_NUMBER, POSITION, ORIENTATION = 0x0020000E, 0x00200013, 0x00200032, 0x00200037
PIXEL_SPACING, INTERCEPT, SLOPE, PIXELS = 0x00280030, 0x00281052, 0x00281053, 0x7FE00010
CT_STORAGE = "1.2.840.10008.5.1.4.1.1.2"
EXPLICIT, IMPLICIT = "1.2.840.10008.1.2.1", "1.2.840.10008.1.2"


def decimals(values: Sequence[float] | npt.NDArray[np.float64]) -> tuple[str, str]:
    return "DS", "\\".join(f"{value:.10g}" for value in values)


def short(value: int) -> tuple[str, bytes]:
    return "US", struct.pack("<H", value)


def ct_slice(pixels: npt.NDArray[np.int16]) -> Elements:
    """All but the place of the slice."""
    return {
        IMAGE_TYPE: ("CS", "ORIGINAL\\PRIMARY\\AXIAL"),
        0x00080016: ("UI", CT_STORAGE),
        0x00080018: ("UI", "1.2.3.4"),
        MODALITY: ("CS", "CT"),
        SERIES_UID: ("UI", "1.2.3"),
        0x00280002: short(1),
        0x00280004: ("CS", "MONOCHROME2"),
        0x00280010: short(pixels.shape[0]),
        0x00280011: short(pixels.shape[1]),
        0x00280100: short(16),
        0x00280101: short(16),
        0x00280102: short(15),
        0x00280103: short(1),
        PIXELS: ("OW", pixels.astype("<i2").tobytes()),
    }


def encoded(elements: Elements, syntax: str) -> bytes:
    data = b""
    for tag, (kind, value) in sorted(elements.items()):
        content = value.encode() if isinstance(value, str) else value
        content += (b"\0" if kind == "UI" else b" ") * (len(content) % 2)
        data += struct.pack("<HH", tag >> 16, tag & 0xFFFF)
        if syntax == IMPLICIT:
            data += struct.pack("<I", len(content))
        else:
            data += kind.encode() + struct.pack("<xxI" if kind in ("OB", "OW") else "<H", len(content))
        data += content
    return data


def file_of(elements: Elements, syntax: str, has_preamble: bool) -> bytes:
    if not has_preamble:
        return encoded(elements, IMPLICIT)
    meta: Elements = {
        0x00020001: ("OB", b"\0\1"),
        0x00020002: elements[0x00080016],
        0x00020003: elements[0x00080018],
        0x00020010: ("UI", syntax),
    }
    meta[0x00020000] = "UL", struct.pack("<I", len(encoded(meta, EXPLICIT)))
    return bytes(128) + b"DICM" + encoded(meta, EXPLICIT) + encoded(elements, syntax)
