title: When to look again
author: The rsm authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, benchmarks, examples, rsm, tests, README.md, "notebooks/*.py"]

execute:
  execute_notebooks: "off" # papermill runs them

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

bibtex_bibfiles: [book/references.bib]

html:
  use_multitoc_numbering: false

launch_buttons:
  binderhub_url: ""

sphinx:
  extra_extensions: [rsm.build.sphinx]
  config:
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    default_role: code
    napoleon_attr_annotations: false
    toc_object_entries: false
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_js_files: [widgets.js]
    myst_heading_anchors: 2
    nb_merge_streams: true
    nb_code_prompt_show: "Show the code"
    nb_code_prompt_hide: "Hide the code"
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
