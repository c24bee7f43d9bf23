"""Runs the examples in the manual, and builds it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```(?:python|\{code-cell\}[^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    str(page.relative_to(ROOT)): blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if page.parent.name != "course" and (blocks := EXAMPLE.findall(page.read_text("utf-8")))
}


def python(*args, cwd):
    done = subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_page(page, folder):
    script = folder / "page.py"
    script.write_text("from __future__ import annotations\n" + "\n".join(PAGES[page]), "utf-8")
    return python(script, cwd=folder)


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"README.md"}))
def test_the_examples_of_a_page_run(page, tmp_path):
    run_page(page, tmp_path)


def test_the_example_in_the_readme_learns(tmp_path):
    assert run_page("README.md", tmp_path) == "True\n"


def test_the_site_builds_with_no_broken_link_and_can_be_searched(tmp_path):
    options = ["-W", "-q", "-D", "nb_execution_mode=off"]  # other tests run the notebooks
    python("-m", "sphinx", *options, ROOT / "docs", tmp_path / "site", cwd=tmp_path)
    assert '"tinytensor.nn"' in (tmp_path / "site/searchindex.js").read_text("utf-8")
