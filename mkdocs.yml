# The manual as a site: `make docs` builds it into site/, and needs no network.
site_name: crosspgs
strict: true
use_directory_urls: false # so that the pages also open as files
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the internet
  navigation_depth: 2
extra_css: [site.css]
hooks: [scripts/equations.py]
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Guide:
      - guide/getting-started.md
      - guide/biobank.md
      - guide/published-gwas.md
      - guide/ancestries.md
      - guide/validation.md
      - guide/family-history.md
      - guide/sharing.md
      - guide/downstream.md
      - guide/own-analysis.md
      - guide/association.md
      - guide/risk.md
      - guide/records.md
      - guide/genomes.md
      - guide/new-people.md
      - guide/person.md
      - guide/cluster.md
      - guide/uk-biobank.md
      - guide/all-of-us.md
  - Reference:
      - reference/parameters.md
      - reference/inputs.md
      - reference/genotypes.md
      - reference/genomes.md
      - reference/gwas.md
      - reference/weights.md
      - reference/risk-inputs.md
      - reference/records.md
      - reference/family-history.md
      - reference/outputs.md
      - reference/outputs-downstream.md
      - reference/outputs-association.md
      - reference/outputs-records.md
      - reference/outputs-family.md
      - reference/outputs-sharing.md
      - reference/outputs-person.md
      - reference/platforms.md
      - reference/python.md
      - glossary.md
  - Methods:
      - methods/cross-prediction.md
      - methods/cohort.md
      - methods/gwas.md
      - methods/prediction.md
      - methods/external-gwas.md
      - methods/blending.md
      - methods/evaluation.md
      - methods/downstream.md
      - methods/association.md
      - methods/records.md
      - methods/family-history.md
      - methods/new-people.md
      - methods/risk.md
      - methods/screening.md
      - methods/risk-reporting.md
  - Evidence and design:
      - benchmarks.md
      - experiments.md
      - architecture.md
