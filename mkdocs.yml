site_name: napari-structured-edges
theme: readthedocs
strict: true

validation:
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            members_order: alphabetical
            show_bases: false
            show_source: false
