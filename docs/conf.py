from importlib.metadata import version as installed_version

from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style
from pybtex.style.labels import BaseLabelStyle


class KeyLabels(BaseLabelStyle):
    def format_labels(self, sorted_entries):
        return (entry.key for entry in sorted_entries)


class KeyedStyle(Style):
    """Label each entry with its key, which is what a reader sees in `help()`."""

    default_label_style = KeyLabels


register_plugin("pybtex.style.formatting", "keyed", KeyedStyle)

project = "coalitional-games"
release = installed_version(project)
html_title = project
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["outputs.css"]

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxcontrib.bibtex"]
exclude_patterns = ["_build", "results/tables", "reference/route-table.md"]
myst_enable_extensions = ["deflist", "dollarmath"]
myst_heading_anchors = 3

bibtex_bibfiles = ["references.bib"]
bibtex_default_style = "keyed"
bibtex_reference_style = "author_year"

nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 300  # a first run compiles
nb_merge_streams = True
nb_output_stderr = "remove"  # progress bars

autodoc_member_order = "bysource"
autodoc_typehints = "none"
default_role = "py:obj"  # a name in single backticks becomes a link
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_google_docstring = False
