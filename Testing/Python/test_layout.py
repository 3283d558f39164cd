"""Holds the source to the layers that docs/architecture.md lists."""

import graphlib
import re
import subprocess
from pathlib import Path, PurePosixPath

import pytest

PROJECT = Path(__file__).parents[2]
LAYOUT = (PROJECT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("\n## ")[0]
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)


def listed_layers():
    """From the lowest up. In a row, a bare name lies beside the first."""
    layers = []
    for cell in re.findall(r"^\| (`.*?) \|", LAYOUT, re.MULTILINE):
        names = re.findall(r"`(.*?)`", cell)
        layers += [
            PurePosixPath(name) if "/" in name else PurePosixPath(names[0]).parent / name for name in names
        ]
    return layers


LAYERS = listed_layers()
SHARED_HEADERS = re.findall(r"`(\w+\.h)`", LAYOUT)
SOURCES = {
    PurePosixPath(path.relative_to(PROJECT)): path.read_text()
    for top in {layer.parts[0] for layer in LAYERS}
    for path in (PROJECT / top).rglob("*")
    if path.suffix in (".h", ".cpp", ".cl")
}


def includes_of(sources, path):
    """A kernel's class is generated from its .cl file, and counts as that."""
    for name in INCLUDE.findall(sources[path]):
        candidates = map(
            PurePosixPath, (name, f"include/{name}", f"{path.parent}/{name}", name.removesuffix(".h"))
        )
        yield from [candidate for candidate in candidates if candidate in sources][:1]


def folder_of(path):
    """A public header that the library's lower layers share counts as Common/Base."""
    if path.parts[0] == "include" and path.name in SHARED_HEADERS:
        return PurePosixPath("Common/Base")
    return path.parent


def layer_of(folder):
    return max(place for place, layer in enumerate(LAYERS) if folder.is_relative_to(layer))


def edges(sources):
    return [(path, included) for path in sources for included in includes_of(sources, path)]


def upward_includes(sources):
    return [
        f"{path} includes {included}"
        for path, included in edges(sources)
        if layer_of(folder_of(included)) > layer_of(folder_of(path))
    ]


def check_for_cycles(sources):
    folders = graphlib.TopologicalSorter()
    for path, included in edges(sources):
        if folder_of(path) != folder_of(included):
            folders.add(folder_of(path), folder_of(included))
    folders.prepare()


def with_include(path, included):
    return SOURCES | {PurePosixPath(path): SOURCES[PurePosixPath(path)] + f'#include "{included}"\n'}


def test_no_include_goes_up_a_layer():
    assert upward_includes(SOURCES) == []
    assert upward_includes(with_include("Common/Base/Log.h", "Common/IO/Files.h"))
    assert upward_includes(with_include("Components/Filters/Mean.h", "warpix/Registration.h"))


def test_no_folders_include_each_other():
    check_for_cycles(SOURCES)
    with pytest.raises(graphlib.CycleError):
        check_for_cycles(with_include("Components/Metrics/Term.h", "Components/Metrics/Dense/DenseTerm.h"))


def test_components_see_no_paths_and_print_nothing():
    forbidden = re.compile(r"Common/IO/|filesystem|<fstream>|<iostream>|fmt::print|printf\(")
    components = {path: text for path, text in SOURCES.items() if path.parts[0] == "Components"}
    assert len(components) > 100
    assert [str(path) for path, text in components.items() if forbidden.search(text)] == []


def lacks_a_header_of_fmt(text):
    """fmt 9 forgives both, and fmt 12 neither."""
    return "<fmt/core.h>" in text or ("fmt::join" in text and "<fmt/ranges.h>" not in text)


def test_sources_include_what_a_newer_fmt_needs():
    tests = {path: path.read_text() for path in PROJECT.glob("Testing/**/*") if path.suffix in (".h", ".cpp")}
    assert lacks_a_header_of_fmt('#include <fmt/format.h>\nauto text = fmt::join(words, " ");')
    assert [str(path) for path, text in (SOURCES | tests).items() if lacks_a_header_of_fmt(text)] == []


def test_only_the_factory_compares_the_names_of_components():
    page = subprocess.run(["warpix", "components"], capture_output=True, text=True, check=True).stdout
    cells = [row.split("|")[2] for row in page.splitlines() if row.startswith("|")][2:]
    names = "|".join(
        {
            name
            for cell in cells
            if not cell.startswith(" *") or "**" in cell
            for name in re.findall(r"\b[A-Z]\w+", cell)
        }
    )
    comparison = re.compile(
        rf'([=!]= |\b(find|count|contains|starts_with|ends_with)\([^;"]*("\w+"\), )?)"({names})"'
    )
    assert comparison.search('name == "Adam"')
    assert comparison.search('count(keys.list<std::string>("Metric"), "MIND")')
    outside = {path: text for path, text in SOURCES.items() if not path.is_relative_to("Components/Factory")}
    assert [
        f"{path}: {found[0]}" for path, text in outside.items() for found in comparison.finditer(text)
    ] == []


def test_no_two_types_share_a_name():
    """The linker would take the inline members of one for both."""
    headers = [
        text for path, text in SOURCES.items() if path.suffix == ".h" and "\nnamespace warpix {" in text
    ]
    names = [
        name
        for text in headers
        for name in re.findall(r"^(?:struct|class) (\w+) (?:final )?[{:]", text, re.MULTILINE)
    ]
    assert len(names) > 200
    assert {name for name in names if names.count(name) > 1} == set()
