"""Archived pages in a browser, locked to one time. docs/web.md explains how they are kept in."""
