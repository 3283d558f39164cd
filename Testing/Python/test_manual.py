"""Runs each block of the manual that follows the line <!-- example -->. A page's blocks share a folder."""

import re
import subprocess
from pathlib import Path

import pytest
from recipes import SETTINGS

PROJECT = Path(__file__).parents[2]
BLOCK = re.compile(r"^<!-- example -->\n```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RECIPES = PROJECT / "docs/recipes.md"
SECTIONS = dict(section.split("\n", 1) for section in RECIPES.read_text().split("\n## ")[1:])
PAGES = [
    page
    for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")))
    if "<!-- example -->\n" in page.read_text() and page != RECIPES
]


def run_blocks(text, name):
    blocks = BLOCK.findall(text)
    assert len(blocks) == text.count("<!-- example -->\n") > 0
    names = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "sh":
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
        else:
            exec(compile(code, name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, folder):
    run_blocks(page.read_text(), page.name)


@pytest.mark.parametrize("heading", SECTIONS)
def test_recipes_give_the_right_result(heading, native_folder, fixed, moving):
    with SETTINGS[heading](fixed, moving):
        run_blocks(SECTIONS[heading], RECIPES.name)
