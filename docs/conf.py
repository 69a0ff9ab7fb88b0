"""Sphinx's settings for the site, which ``make docs`` builds."""

import sinkrank

project = "sinkrank"
release = sinkrank.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"sinkrank {release}"
html_show_copyright = False
html_copy_source = False

myst_heading_anchors = 4
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_filename_map = {  # some file systems ignore case, and would confuse the class Balance with the function
    f"{module.__name__}.{name}": f"{module.__name__}.{name}-class"
    for module in (sinkrank, sinkrank.axioms)
    for name in module.__all__
    if isinstance(getattr(module, name), type)
}
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # the usual style mangles two names on one line
napoleon_use_param = False
napoleon_use_rtype = False  # or Sphinx tries to link each word of a type, such as "games" in a shape

# These lack a leading underscore only because other packages of the library call them.
INTERNAL_METHODS = {
    "Comparisons": "games_of_players times by_part as_games within of_rows without_absent_players",
    "PointClouds": "scores embedded pulled_back",
    "RakedWeights": "style",
    "Ratings": "held_at linear_predictor",
}


def is_internal(app, what, name, item, is_skipped, options):
    owner = getattr(item, "__qualname__", "").partition(".")[0]
    return True if name in INTERNAL_METHODS.get(owner, "").split() else None


def without_private_constructors(app, what, name, item, options, signature, returns):
    """Results are made by the library, so a class shows its signature only if it documents parameters."""
    is_result = isinstance(item, type) and "Parameters\n" not in (item.__doc__ or "")
    return ("", None) if signature and is_result else None


def with_prompts_highlighted(app, page, source):
    source[0] = source[0].replace("```python\n>>>", "```pycon\n>>>").replace("\n\n```\n", "\n```\n")


def setup(app):
    app.connect("autodoc-skip-member", is_internal)
    app.connect("autodoc-process-signature", without_private_constructors)
    app.connect("source-read", with_prompts_highlighted)
