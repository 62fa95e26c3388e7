"""Sphinx's settings for the manual's site. `make site` builds it."""

import importlib
import re
from importlib.metadata import version as installed
from pathlib import Path

project = "abio-env"
release = installed(project)
html_title = f"{project} {release}"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 3  # as GitHub makes them, so that one link serves both
default_role = "code"  # docstrings put names in single backticks

autodoc_default_options = {"undoc-members": True}
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
autodoc_mock_imports = ["openenv"]  # it cannot be installed beside the MCP SDK
python_use_unqualified_type_names = True

# Autodoc rewrites the annotations of pydantic's base class, after which no model can be defined.
for module in re.findall(r"automodule:: (\S+)", Path(__file__).with_name("api.md").read_text()):
    if not module.endswith("openenv"):
        importlib.import_module(module)
