"""Loads pages in a browser that has no network of its own. Nothing here is imported by a plain harvest."""
