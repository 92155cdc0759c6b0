"""A site's database, recorded as insertions and deletions of rows, and restored as of any time."""
