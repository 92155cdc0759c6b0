"""Checks an export by itself, with no archive. `files.check_file` is the way in."""
