"""Collects the notices of what a wheel holds, from the packages that it was built with."""

import gzip
import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Protocol

# A header of each library that is compiled in, and so has no file in the wheel. CMake sees to nanobind.
HEADERS = (
    "CL/cl.h",
    "CLI/CLI.hpp",
    "eigen3/Eigen/Core",
    "fmt/format.h",
    "nlohmann/json.hpp",
    "rapidjson/encodings.h",
    "toml++/toml.h",
    "xxhash.h",
)


class Package(NamedTuple):
    name: str
    version: str


class Packages(Protocol):
    distribution: str
    include: Path

    def owner_of(self, file: Path) -> Package: ...

    def notices_of(self, package: Package) -> dict[str, bytes]:
        """Each file's name and content."""


class Debian:
    distribution = "Debian"
    include = Path("/usr/include")

    def __init__(self) -> None:
        query = ("dpkg-query", "--show", "--showformat=${Package} ${Version}\n${db-fsys:Files}\n")
        # Some packages know their files under /lib, and others under /usr/lib.
        self.owners: dict[str, Package] = {}
        for line in os.fsdecode(subprocess.check_output(query)).split("\n"):
            if line and not line.startswith(" "):
                package = Package(*line.split(" ", 1))
            else:
                self.owners[line.strip().removeprefix("/usr")] = package

    def owner_of(self, file: Path) -> Package:
        return self.owners[str(file.resolve()).removeprefix("/usr")]

    def notices_of(self, package: Package) -> dict[str, bytes]:
        folder = Path("/usr/share/doc", package.name)
        texts = {path.name: path.read_bytes() for path in (*folder.glob("copyright"), *folder.glob("NOTICE"))}
        texts |= {path.stem: gzip.decompress(path.read_bytes()) for path in folder.glob("NOTICE.gz")}
        # Debian's notices only refer to the usual licences.
        return texts | {
            path.name: path.read_bytes()
            for path in Path("/usr/share/common-licenses").iterdir()
            if re.search(rf"{re.escape(str(path))}(?![\w-]|\.\d)".encode(), texts.get("copyright", b""))
        }


class Conda:
    distribution = "conda-forge"

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.include = prefix / "include"
        records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
        self.records = {Package(record["name"], record["version"]): record for record in records}
        self.owners = {
            prefix / file: package for package, record in self.records.items() for file in record["files"]
        }

    def owner_of(self, file: Path) -> Package:
        return self.owners[file.resolve()]

    def notices_of(self, package: Package) -> dict[str, bytes]:
        """Most stay in the package cache. GCC's are installed."""
        record = self.records[package]
        folder = Path(record["extracted_package_dir"], "info/licenses")
        files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
        files |= {
            Path(file).name: self.prefix / file for file in record["files"] if "share/licenses/" in file
        }
        return {name: path.read_bytes() for name, path in files.items()}


def write(folder: Path, libraries: dict[str, Path], packages: Packages) -> None:
    """`libraries` has the original of each file in warpix.libs."""
    parts: defaultdict[Package, list[str]] = defaultdict(list)
    for name, file in libraries.items():
        parts[packages.owner_of(file)].append(name)
    for header in HEADERS:
        parts[packages.owner_of(packages.include / header)].append("headers")

    index = [
        "warpix is under Apache-2.0. This wheel also holds nanobind, and parts of the packages below.",
        f"Each has its notices in the folder of its name, and its source at {packages.distribution}.",
        "",
    ]
    for package, names in sorted(parts.items()):
        texts = packages.notices_of(package)
        if not texts:
            raise SystemExit(
                f"The wheel would hold {package.name} without its licence, which is not on this machine. "
                "Install that package again, and keep its documentation or conda's package cache."
            )
        for file_name, text in texts.items():
            path = folder / package.name / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        index.append(f"{package.name} {package.version}: {' '.join(sorted(names))}")
    (folder / "NOTICE").write_text("\n".join(index) + "\n")
