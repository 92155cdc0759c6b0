"""Copies of an archive in a folder or in S3: making them, checking them, and mending the archive from them."""
