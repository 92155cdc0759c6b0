"""Replays a run's pages in a browser that has no network, and finds what they lack."""
