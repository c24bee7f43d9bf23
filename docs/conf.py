"""Settings for Sphinx. `make docs` builds the site into build/docs."""

import re
import sys
from pathlib import Path
from typing import Any

import tinytensor

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tools"))

import generate_manual  # noqa: E402

generate_manual.write_pages(HERE)

project = html_title = "tinytensor"
release = tinytensor.__version__
extensions = ["myst_nb", "sphinx_copybutton"]
default_role = "code"  # docstrings put code in single backticks
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
toc_object_entries_show_parents = "hide"
myst_heading_anchors = 3
nb_execution_mode = "cache"
nb_execution_cache_path = str(HERE.parent / "build" / "notebooks")
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_merge_streams = True
nb_render_markdown_format = "myst"


def _unlink_sources(app: Any, page: str, text: list[str]) -> None:
    """A link into the repository works in a clone but not in the site, so there it becomes text."""

    def replace(link: re.Match[str]) -> str:
        target = (HERE / page).parent.joinpath(link[2]).resolve()
        return link[1] if target.exists() and HERE.resolve() not in target.parents else link[0]

    text[0] = re.sub(r"\[([^]]*)\]\((\.\./[^)#]*)[^)]*\)", replace, text[0])


def setup(app: Any) -> None:
    app.connect("source-read", _unlink_sources)
