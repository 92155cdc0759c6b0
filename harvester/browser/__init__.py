"""Starts Chromium, and tells when a page in it is at rest. Nothing here is imported by a plain harvest."""
