site_name: napari-structured-edges
theme: readthedocs
strict: true

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Home: index.md
  - tutorial.md
  - annotating.md
  - library.md
  - command.md
  - lines.md
  - tables.md
  - labels.md
  - large.md
  - formats.md
  - figures.md
  - architecture.md
  - reference.md

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            force_inspection: true  # The fields of Settings enter its docstring on import.
            docstring_style: numpy
            docstring_section_style: list
            members_order: alphabetical
            show_bases: false
            show_source: false
