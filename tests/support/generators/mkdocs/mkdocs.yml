site_name: Bakery handbook
site_url: http://site.invalid/
theme:
  name: material
  font: false
  features: [search.highlight, content.code.copy, navigation.footer]
markdown_extensions:
  - admonition
  - pymdownx.details
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - toc: {permalink: true}
nav: [index.md, guide.md, reference.md]
