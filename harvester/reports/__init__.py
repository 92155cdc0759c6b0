"""Answers that take more than a look-up: a URL's history, what differs between two times, the archive's health."""
