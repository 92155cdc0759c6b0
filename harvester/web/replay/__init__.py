"""Archived pages in a browser, locked to one time. docs/reference/replay.md explains how they are kept in."""
