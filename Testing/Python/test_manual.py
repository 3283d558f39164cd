"""Runs each block of the manual that follows the line <!-- example -->. A page's blocks share a folder."""

import re
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
BLOCK = re.compile(r"^<!-- example -->\n```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")))
    if "<!-- example -->\n" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, folder):
    blocks = BLOCK.findall(page.read_text())
    assert len(blocks) == page.read_text().count("<!-- example -->\n")
    names = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "sh":
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
        else:
            exec(compile(code, page.name, "exec"), names)
