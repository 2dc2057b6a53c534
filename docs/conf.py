"""Builds the manual as a site: sphinx-build docs site"""

project = "fairpolicy"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["examples"]

myst_heading_anchors = 3
default_role = "code"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "exclude-members": ", ".join(
        f"set_{method}_request"
        for method in ("fit", "predict", "predict_proba", "decision_function", "score")
    )
}
autodoc_typehints = "none"
napoleon_use_ivar = True

html_theme = "alabaster"
html_show_copyright = False
html_theme_options = {"page_width": "1100px", "body_max_width": "auto"}


def setup(app):
    app.connect("autodoc-process-docstring", without_maintainers_notes)


def without_maintainers_notes(app, what, name, documented, options, lines):
    """A package's docstring maps its private parts."""
    if what == "module":
        lines.clear()
