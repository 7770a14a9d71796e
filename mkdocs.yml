site_name: jaxorg
site_dir: build/site
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/site/hooks.py]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: ["docs/site/hooks.py:RuntimeDocstrings"]
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_", "!^(examples|usual|validate)$"]
            show_root_heading: true
            show_source: false
nav:
  - Home: README.md
  - Manual:
      - docs/tutorial.md
      - docs/studies.md
      - docs/gradients.md
      - docs/inference.md
      - docs/som.md
      - docs/coming-from.md
      - docs/cortex.md
      - docs/scale.md
      - docs/commands.md
      - docs/formats.md
  - Models:
      - docs/models.md
      - docs/models/hebbian.md
      - docs/models/infomax.md
      - docs/models/competitive.md
      - docs/models/bcm.md
      - docs/models/columns.md
      - docs/models/gcal.md
      - docs/models/retinotopy.md
      - docs/models/cooperative.md
      - docs/models/binding.md
      - docs/models/assemblies.md
      - docs/corrections.md
      - Gallery: figures/README.md
      - figures/findings.md
  - Reviews:
      - docs/reviews/linsker.md
      - docs/reviews/arbib.md
      - docs/reviews/intrator.md
      - docs/reviews/malsburg.md
      - docs/reviews/anderson.md
  - Extending:
      - docs/writing-a-model.md
      - docs/cortical-models.md
      - docs/architecture.md
      - docs/contributing.md
  - Speed:
      - docs/performance.md
      - docs/timings.md
  - API reference:
      - jaxorg: api/jaxorg.md
      - jaxorg.models: api/models.md
      - jaxorg.stimuli: api/stimuli.md
      - jaxorg.parts: api/parts.md
      - jaxorg.measures: api/measures.md
      - jaxorg.analysis: api/analysis.md
      - jaxorg.theory: api/theory.md
      - jaxorg.cortex: api/cortex.md
      - jaxorg.fields: api/fields.md
      - jaxorg.binding: api/binding.md
      - jaxorg.io: api/io.md
      - jaxorg.plots: api/plots.md
      - jaxorg.watch: api/watch.md
      - jaxorg.backend: api/backend.md
  - Changelog: CHANGELOG.md
