"""Makes conda-forge's libraries fit for a wheel.

They need only an old glibc, but a newer libstdc++ than old systems have. So the wheel brings that too, under
names that keep it apart from the one that NumPy or PyTorch load into the same process.
"""

import io
import os
import re
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

# The file and its symbols' versions. A new name is as long as the old one, so nothing in a file moves.
PRIVATE_NAMES = {b"libstdc++.so.6": b"libstdcxx.so.6", b"GLIBCXX_": b"WARPIXX_", b"CXXABI_": b"WPXABI_"}
STB_GLOBAL, STB_GNU_UNIQUE = 1, 10


def renamed(text: bytes) -> bytes:
    for public, private in PRIVATE_NAMES.items():
        text = text.replace(public, private)
    return text


def with_private_runtime(binary: bytes) -> bytes:
    elf = ELFFile(io.BytesIO(binary))
    headers = {section.name: section.header for section in elf.iter_sections()}
    names, symbols = (
        slice(headers[name]["sh_offset"], headers[name]["sh_offset"] + headers[name]["sh_size"])
        for name in (".dynstr", ".dynsym")
    )
    changed = bytearray(binary)
    changed[names] = renamed(binary[names])
    # A process has one of each unique symbol, whatever its version, so two runtimes would mix their locales.
    for st_info in range(symbols.start + 4, symbols.stop, headers[".dynsym"]["sh_entsize"]):
        if binary[st_info] >> 4 == STB_GNU_UNIQUE:
            changed[st_info] = STB_GLOBAL << 4 | binary[st_info] & 15
    return bytes(changed)


def without_prefix(library: bytes, prefix: Path) -> bytes:
    """conda writes its prefix into paths, so the OpenCL loader would miss /etc/OpenCL/vendors."""
    folder = os.fsencode(prefix)
    return re.sub(
        re.escape(folder) + rb"[^\0]*",
        lambda text: text[0].replace(folder, b"").ljust(len(text[0]), b"\0"),
        library,
    )


def detach(binaries: list[Path], libraries: set[Path], prefix: Path, folder: Path) -> dict[Path, Path]:
    """Leads the binaries to changed copies of the prefix's libraries. Returns the original of each copy."""
    folder.mkdir()
    copies = {
        folder / os.fsdecode(renamed(os.fsencode(library.name))): library
        for library in libraries
        if library.resolve().is_relative_to(prefix)
    }
    for copy, library in copies.items():
        copy.write_bytes(with_private_runtime(without_prefix(library.read_bytes(), prefix)))
    for binary in binaries:
        binary.write_bytes(with_private_runtime(binary.read_bytes()))
        old = subprocess.check_output(["patchelf", "--print-rpath", binary], text=True).strip().split(":")
        new = [str(folder), *(entry for entry in old if entry.startswith("$ORIGIN"))]
        subprocess.check_call(["patchelf", "--force-rpath", "--set-rpath", ":".join(new), binary])
    return copies
