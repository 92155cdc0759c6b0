"""The screens of the web interface. Each reads its request, calls the library and fills a template."""
