"""Sphinx's settings. `make docs` builds the manual."""

import waldvision

project, release = "waldvision", waldvision.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseEstimator,ClassifierMixin,Sequence,tuple,BaseException,Generic",
    # These serve the library's other modules, or scikit-learn.
    "exclude-members": "detect_in,note_lines,table,"
    "get_metadata_routing,set_fit_request,set_score_request",
}
napoleon_use_ivar = True
# Words in a description of a type, such as "images", are no references.
suppress_warnings = ["ref.python"]
