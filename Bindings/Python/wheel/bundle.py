"""Makes a wheel that holds its libraries and their notices, from one that does not.

Usage: bundle.py PLAIN_WHEEL OUTPUT_FOLDER
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import conda_libraries
import notices


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def only(folder: Path, pattern: str = "*") -> Path:
    (path,) = folder.glob(pattern)
    return path


def unpack(wheel: Path, folder: Path) -> Path:
    output_of("wheel", "unpack", wheel, "--dest", folder)
    return only(folder)


def pack(tree: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    output_of("wheel", "pack", tree, "--dest-dir", folder)


def binaries_in(tree: Path) -> list[Path]:
    return [path for path in tree.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]


def libraries_of(binaries: list[Path]) -> set[Path]:
    return set(map(Path, re.findall(r" => (/.*) \(0x", output_of("ldd", *binaries))))


def without_hash(name: str) -> str:
    """auditwheel puts one into the name of each library that it copies."""
    return re.sub(r"-[0-9a-f]{8}\.", ".", name, count=1)


def bundle(plain: Path, output: Path, scratch: Path) -> None:
    tree = unpack(plain, scratch / "plain")
    binaries = binaries_in(tree)
    libraries = libraries_of(binaries)
    origins = {library.resolve().name: library for library in libraries}

    repair = ["auditwheel", "repair", "--zip-compression-level=0"]
    packages: notices.Packages = notices.Debian()
    if "CONDA_BUILD_SYSROOT" in os.environ:  # conda's compilers are in use
        prefix = Path(os.environ["CONDA_PREFIX"]).resolve()
        packages = notices.Conda(prefix)
        copies = conda_libraries.detach(binaries, libraries, prefix, scratch / "lib")
        origins = {copy.name: library for copy, library in copies.items()}
        pack(tree, scratch / "detached")
        plain = only(scratch / "detached")
        repair += ["--only-plat", "--plat=manylinux_2_28_x86_64"]  # no older system than it was built for

    output_of(*repair, "--wheel-dir", scratch / "repaired", plain)
    tree = unpack(only(scratch / "repaired"), scratch / "whole")
    bundled = {copy.name: origins[without_hash(copy.name)] for copy in (tree / "warpix.libs").iterdir()}
    notices.write(only(tree, "*.dist-info") / "licenses", bundled, packages)
    pack(tree, output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        bundle(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
