"""Archived pages in a browser, locked to one time. docs/replay.md explains how they are kept in."""
