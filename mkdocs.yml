site_name: Leadline
site_description: Bayesian optimization for evaluations that take minutes to days
strict: true
use_directory_urls: false  # so that site/index.html opens from a disk

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

nav:
  - index.md
  - Getting started:
      - Tune a function: tutorial.md
      - command.md
      - lab.md
  - User guide:
      - spaces.md
      - studies.md
      - real-problems.md
      - goals.md
      - earlier-studies.md
      - early-stopping.md
      - running.md
      - storage.md
      - clusters.md
      - sheets.md
      - plots.md
      - toolbox.md
      - extending.md
  - Other libraries:
      - scikit-learn.md
      - optuna.md
      - boosting.md
      - trackers.md
      - migrating.md
  - Background:
      - search.md
      - benchmarks.md
      - performance.md
      - storage-internals.md
      - wrong-tool.md
  - reference.md
  - contributing.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences

hooks: [docs/formulas.py, docs/options.py]
exclude_docs: |
  *.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            filters: ["!^_"]
