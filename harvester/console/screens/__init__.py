"""The console's screens. Each reads a form, calls `Sites` and fills a template."""
